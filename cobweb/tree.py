"""The public front of the engine."""

import io
import operator
import os
from collections.abc import Hashable
from pathlib import Path
from typing import Any, Self, SupportsIndex, Unpack

from numpy.typing import NDArray

from cobweb.clustering import Clustering, cut
from cobweb.engine import ROOT, Floats, Ints
from cobweb.errors import CobwebError
from cobweb.learning import absorb, forget, ingest, prune, refine, stream
from cobweb.model import Model
from cobweb.persistence import validation
from cobweb.persistence.model_file import bytes_of, copy_of, read_model, write_model
from cobweb.prediction import api, surprise
from cobweb.prediction.anomalies import OddRow, odd_rows
from cobweb.prediction.similar import SimilarLeaf, similar
from cobweb.schema.options import OptionKeywords, Options, show_options
from cobweb.schema.schema import Schema
from cobweb.support.files import replacing
from cobweb.support.text import counted
from cobweb.tables.frames import Row, Table
from cobweb.values import Value
from cobweb.views.assignment import Assignment
from cobweb.views.concept import Concept, most_informative, overview_html
from cobweb.views.graph import ConceptGraph


class ConceptTree:
    """A hierarchy of concepts, learned a row at a time. Threads may share one.

    >>> tree = ConceptTree()
    >>> _ = tree.learn_many([{"colour": "red", "kg": 1.0}, {"colour": "blue", "kg": 9.0}])
    >>> tree[tree.classify({"kg": 8.5}).leaf].describe(1)
    'kg 9, overall 5.0'

    docs/api.md explains each option.
    """

    def __init__(self, **options: Unpack[OptionKeywords]) -> None:
        self._wrap(Model(Schema(Options.checked(**options))))

    show_options(__init__)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        return cls.__new__(cls)._wrap(model)

    def _wrap(self, model: Model) -> Self:
        self.model = model
        self._graph = ConceptGraph.over(model)
        return self

    # Learning

    def learn_one(self, row: Row) -> Assignment:
        """Learn a row, and report its path in the tree as it is afterwards."""
        with self.model.lock:
            ingest.learn_one(self.model, row)
            return Assignment._of_latest(self.model)

    def learn_many(self, table: Table) -> Ints:
        """Learn rows in order, going on from what is known, and return their leaves' ids."""
        return stream.learn_many(self.model, table)

    def fit(self, table: Table) -> Self:
        """Start afresh and learn the whole table in a seeded shuffle, leaving out identifiers."""
        with self.model.lock:
            fresh = ingest.fitted(*ingest.whole_table(table, self.options))
            ingest.warn_of_screening(fresh.schema)
            self.model.replace_state(fresh)
        return self

    def forget(self, table: Table) -> Self:
        """Take learned rows out, as if they had never been counted: all of them, or none."""
        with self.model.editing():
            forget.forget(self.model, table)
        return self

    def refine(self) -> Self:
        """Move misplaced subtrees to where they fit best, undoing the effects of arrival order."""
        with self.model.editing():
            refine.refine(self.model)
        return self

    def absorb(self, other: "ConceptTree") -> Self:
        """Take in all that another tree has learned. This tree's options apply."""
        if not isinstance(other, ConceptTree):
            raise CobwebError(f"only a ConceptTree can be absorbed; found {type(other).__name__}")
        # With a copy, two trees that absorb each other never wait for each other's lock.
        copy = copy_of(other.model)
        with self.model.editing():
            absorb.absorb(self.model, copy)
        return self

    # Asking

    def classify(self, row: Row) -> Assignment:
        """Follow the likeliest child at each level, without learning."""
        with self.model.lock:
            return Assignment(self.model.queries.path(self.model.query_one(row)))

    def classify_many(self, table: Table) -> Ints:
        """The id of the leaf that `classify` would reach for each row."""
        with self.model.lock:
            return self.model.queries.leaves(self.model.query(table))

    def basic_level(self, row: Row | Assignment) -> Concept:
        """The most informative concept on a row's path."""
        with self.model.lock:
            leaf = (row if isinstance(row, Assignment) else self.classify(row)).leaf
            return self[most_informative(self.model, self[leaf].path)]

    def cut(self, k: int | None = None, *, like: Clustering | None = None) -> Clustering:
        """Divide the rows into k flat groups or, by default, the clearest number up to 12.

        Groups that are `like` earlier ones go on from those, and keep their numbers and names.
        """
        if like is not None and not isinstance(like, Clustering):
            raise CobwebError(f"like must be a Clustering; found {type(like).__name__}")
        with self.model.lock:
            return cut(self.model, like.k if like and k is None else k, like)

    def predict_column(self, table: Table, column: Hashable = None) -> NDArray[Any]:
        """A guess for each row, by default of the target. The column itself is never read."""
        with self.model.lock:
            return api.predict_column(self.model, table, column)

    def predict_column_proba(
        self, table: Table, column: Hashable = None
    ) -> tuple[list[Value], Floats]:
        """A nominal column's values, and [row, value]: their probabilities."""
        with self.model.lock:
            return api.predict_column_proba(self.model, table, column)

    def predict_interval(
        self, table: Table, column: Hashable = None, level: float = 0.9
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """The low and high ends between which this share of the true numbers lie."""
        with self.model.lock:
            return api.predict_interval(self.model, table, column, level)

    def relevance(self, column: Hashable = None) -> dict[Hashable, float]:
        """Each other column's share in the guesses for this one, the largest first."""
        with self.model.lock:
            return api.relevance(self.model, column)

    def impute(self, table: Table) -> Table:
        """A copy of the table, of the same kind, with its holes filled."""
        with self.model.lock:
            return api.impute(self.model, table)

    def similar(self, row: Row, n: int = 5, column: Hashable = None) -> list[SimilarLeaf]:
        """The nearest leaves, by what matters to a column: by default the target, or else all."""
        with self.model.lock:
            return similar(self.model, row, n, column)

    def odd_rows(self, table: Table, n: int = 20, carried: bool = False) -> list[OddRow]:
        """The rows to check, oddest first. Each comes with its oddest cell."""
        with self.model.lock:
            return odd_rows(self.model, table, n, carried)

    def surprise(self, table: Table) -> Floats:
        """For each row, the mean of `surprise_by_cell`. High is unusual."""
        with self.model.lock:
            return surprise.surprise(self.model, table)

    def surprise_by_cell(self, row: Row) -> dict[Hashable, float]:
        """How many bits of surprise each known cell is, given the others; the highest first."""
        with self.model.lock:
            return surprise.surprise_by_cell(self.model, row)

    # Looking

    @property
    def graph(self) -> ConceptGraph:
        """A live, read-only networkx graph of ids, with the node attribute "count"."""
        return self._graph

    @property
    def root(self) -> Concept:
        return self[ROOT]

    def __getitem__(self, concept_id: SupportsIndex) -> Concept:
        if concept_id not in self:
            raise KeyError(f"the tree has no concept {concept_id!r}")
        return Concept(self.model, self._graph, operator.index(concept_id))

    def __contains__(self, concept_id: object) -> bool:
        return isinstance(concept_id, SupportsIndex) and operator.index(concept_id) in self._graph

    __iter__ = None  # ids have gaps, so Python must not iterate by counting up from 0

    @property
    def options(self) -> Options:
        return self.model.schema.options

    @property
    def columns(self) -> dict[Hashable, str]:
        """How each column is used: nominal, numeric, ordinal, date, carried or ignored."""
        with self.model.lock:
            return self.model.schema.roles()

    @property
    def kinds(self) -> dict[Hashable, str]:
        """Each stored column's kind, carried or not: nominal, numeric, ordinal or date."""
        with self.model.lock:
            return {column.name: column.kind.name for column in self.model.schema.columns}

    @property
    def left_out(self) -> dict[Hashable, str]:
        """The columns that were taken for identifiers, each with the reason."""
        return dict(self.model.schema.left_out)

    @property
    def metadata(self) -> dict[str, Any]:
        """Any JSON data to be saved with the tree."""
        return self.model.metadata

    def check(self) -> None:
        """Raise InvariantError if the tree breaks any of its own rules."""
        with self.model.lock:
            validation.check(self.model)

    def __repr__(self) -> str:
        size = counted(self.root.count, "row")
        concepts = counted(len(self._graph), "concept")
        return f"<ConceptTree of {size} in {concepts}>"

    def _repr_html_(self) -> str:
        with self.model.lock:
            return overview_html(self.root, repr(self)[1:-1])

    # Keeping

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file. If that fails, an earlier file stays whole."""
        with self.model.lock, replacing(path, may_be_model=True) as file:
            write_model(self._to_keep(), file)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        with Path(path).open("rb") as file:
            return cls.from_model(read_model(file, os.fspath(path)))

    def __getstate__(self) -> bytes:
        with self.model.lock:
            return bytes_of(self._to_keep())

    def _to_keep(self) -> Model:
        if prune.may_have_unused_values(self.model):
            prune.drop_unused_values(self.model)
        return self.model

    def __setstate__(self, state: bytes) -> None:
        self._wrap(read_model(io.BytesIO(state), "the pickled tree"))
