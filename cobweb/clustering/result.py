"""The snapshot that holds some groups, and all that can be done with it."""

import os
from collections import Counter
from collections.abc import Mapping
from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np

from cobweb.clustering import serialise
from cobweb.clustering.drift import Comparer, Comparison
from cobweb.clustering.group import Group
from cobweb.clustering.predictor import GroupPredictor
from cobweb.clustering.profile_table import profile_rows
from cobweb.clustering.rules import Rule
from cobweb.clustering.sql import Sql
from cobweb.clustering.surrogates import Surrogates
from cobweb.engine import Floats, Ints, Rows
from cobweb.engine.parallel import for_each_block
from cobweb.errors import CobwebError, ModelFileError
from cobweb.joint import JointClassification
from cobweb.mixture.selection import GOOD_SCORE
from cobweb.support.files import replacing, unsealed, write_sealed
from cobweb.support.text import Bar, counted, html_table, percent, printable
from cobweb.support.validation import whole
from cobweb.support.versions import Versioned
from cobweb.tables.frames import Row, Table, frame_of, in_memory
from cobweb.values import UnusableError

_CELLS_PER_BLOCK = 1 << 18
SHAKY = 0.6  # a stability below which a group may be an accident of the sample


class Clustering(Versioned):
    """Flat groups cut from a tree. Later learning leaves them alone."""

    def __init__(
        self,
        groups: list[Group],
        predictor: GroupPredictor,
        scores: dict[int, float],
        others: list[int],
        digest: Surrogates,
    ) -> None:
        self.groups = tuple(groups)  # largest first, unless they keep earlier numbers
        self.scores = scores  # for each k that `cut()` considered; empty if k was given
        self.other_choices = others  # of k that also did well, the best first
        self._predictor = predictor
        self._surrogates = digest

    def _state(self) -> dict[str, Any]:
        return {
            "groups": list(self.groups),
            "predictor": self._predictor.state(),
            "scores": self.scores,
            "other_choices": self.other_choices,
            "digest": self._surrogates.state(),
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        predictor = GroupPredictor.from_state(state["predictor"])
        digest = Surrogates(predictor, state["groups"], None, state["digest"])
        return cls(state["groups"], predictor, state["scores"], state["other_choices"], digest)

    def _to_json(self) -> dict[str, Any]:
        self._surrogates.complete()
        return serialise.to_json(self._state())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the groups to a file that holds no single row, and so can be shared."""
        if lone := [group.number for group in self.groups if group.size == 1]:
            raise CobwebError(f"group {lone[0]} is a single row, which its file would show")
        header = {"groups": self._to_json()}
        with replacing(path, may_be_model=not serialise.holds_tree(path)) as file:
            write_sealed(file, header)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open the groups that `save` or `cobweb cluster --model` wrote."""
        with (
            Path(path).open("rb") as file,
            unsealed(file, os.fspath(path), UnusableError) as (_, header, _),
        ):
            if header.get("groups") is None:
                raise ModelFileError(f"{path} holds a tree but no groups; cut it to get some")
            return cls._from_state(serialise.from_json(header["groups"]))

    def rename(self, names: Mapping[int, str]) -> Self:
        """A copy in which the groups of these numbers have these names."""
        if not isinstance(names, Mapping):
            raise CobwebError(f"give names as in {{0: 'Regulars'}}; found {names!r}")
        groups = list(map(copy, self.groups))
        renamed = type(self)(
            groups, self._predictor, self.scores, self.other_choices, self._surrogates
        )
        for number, name in names.items():
            group = renamed.groups[whole("a group's number", number, 0, self.k - 1)]
            if not isinstance(name, str) or not name.strip() or name != printable(name):
                raise CobwebError(f"a group's name must be a line of text; found {name!r}")
            group.name = name.strip()
            group.is_renamed = True
        for name, uses in Counter(group.name for group in renamed.groups).items():
            if uses > 1 and name in map(str.strip, names.values()):
                raise CobwebError(f"two groups would be named {name!r}")
        return renamed

    def compare(self, table: Table) -> Comparison:
        """What has changed between the rows that the groups were cut from, and these."""
        comparer = self._comparer()
        comparer.add(frame_of(in_memory(table), self._predictor.schema.nesting))
        return comparer.result()

    def _recount(self, sizes: Ints) -> None:
        """Take the sizes that `predict` gives for the tree's own rows, which a cap has pooled."""
        if sizes.sum() == self.groups[0]._overall.rows:
            for group, size in zip(self.groups, sizes.tolist(), strict=True):
                group.size = size

    def _comparer(self) -> Comparer:
        return Comparer(self.groups, self._predictor, self._surrogates.usual_fit)

    def profile(self) -> list[dict[str, Any]]:
        """A tidy table of every group by every column, beside the figure for all rows."""
        return list(profile_rows(self.groups))

    def rules(self) -> list[Rule]:
        """A few short rules for each group, each with its precision and coverage."""
        return self._surrogates.rules([group.name for group in self.groups])

    def to_sql(self) -> Sql:
        """A CASE expression that gives a row's group in a database. It has an `agreement`."""
        return self._surrogates.sql()

    @property
    def k(self) -> int:
        return len(self.groups)

    def __len__(self) -> int:
        return len(self.groups)

    def predict(self, table: Table) -> Ints:
        """Each row's group, from 0 to k - 1."""
        rows = self._predictor.encode(table)
        groups = np.empty(len(rows.numbers), np.int64)

        def task(part: Rows, block: slice) -> None:
            groups[block] = self._predictor.judge(part)[0]

        for_each_block(rows, _CELLS_PER_BLOCK, task)
        return groups

    def predict_proba(self, table: Table) -> Floats:
        """[row, group]: P(group | row)."""
        rows = self._predictor.encode(table)
        probabilities = np.empty((len(rows.numbers), self.k))

        def task(part: Rows, block: slice) -> None:
            probabilities[block] = self._predictor.probabilities(part)

        for_each_block(rows, _CELLS_PER_BLOCK, task)
        return probabilities

    def _best(self, rows: Rows) -> tuple[Ints, Floats]:
        """Each row's group and that group's probability, in little memory however large k is.

        The rows are those of the tree as it was when it was cut.
        """
        groups = np.empty(len(rows.numbers), np.int64)
        best = np.empty(len(rows.numbers))

        def task(part: Rows, block: slice) -> None:
            probabilities = self._predictor.probabilities(part)
            groups[block] = probabilities.argmax(axis=1)
            best[block] = probabilities.max(axis=1)

        for_each_block(rows, _CELLS_PER_BLOCK * 32 // (32 + self.k), task)
        return groups, best

    def classify(self, row: Row) -> JointClassification[int]:
        """The groups' numbers, ranked for one row."""
        (best,), (joints,) = self._predictor.judge(self._predictor.encode([row]))
        ranked = sorted(range(self.k), key=lambda group: (-joints[group], group != best))
        return JointClassification(ranked, joints[ranked])

    def __repr__(self) -> str:
        rows = sum(group.size for group in self.groups)
        return f"<Clustering of {counted(rows, 'row')} in {counted(self.k, 'group')}>"

    def __str__(self) -> str:
        lines = [
            f"{g.number}: {counted(g.size, 'row')} ({percent(g.share)}), "
            f"{f'{g.name}: ' * g.is_renamed}{g.description}"
            for g in self.groups
        ]
        return "\n".join(filter(None, [*lines, self.explain_stability(), self.explain_k()]))

    def _repr_html_(self) -> str:
        rows = [(g.number, f"{g.size:,}", Bar(g.share), g.name, g.description) for g in self.groups]
        header = ("group", "rows", "share", "name", "what sets it apart")
        notes = f"{self.explain_stability()} {self.explain_k()}".strip()
        return html_table(repr(self)[1:-1], header, rows, notes)

    def explain_stability(self) -> str:
        """How well the groups come back when the rows are resampled; empty for one group."""
        found = {
            group.number: each for group in self.groups if (each := group.stability) is not None
        }
        if len(found) < 2:
            return ""
        listed = ", ".join(f"{each:.2f}" for each in found.values())
        shaky = ", ".join(str(number) for number, each in found.items() if each < SHAKY)
        doubt = f" May be chance: {'groups' if ',' in shaky else 'group'} {shaky}." * bool(shaky)
        return f"Stability when rows are resampled, 1 at best: {listed}.{doubt}"

    def explain_k(self) -> str:
        """How the chosen k and those near it scored; empty if k was given."""
        if not self.scores:
            return ""
        if self.k == 1:
            return "One group: no split into more did clearly better than it would on noise."
        nearby = [
            k for k in self.scores if k > 1 and (abs(k - self.k) <= 3 or k in self.other_choices)
        ]
        listed = ", ".join(f"k={k} {self.scores[k]:.1f}" for k in nearby)
        doubt = ", though no number stands out" if self.scores[self.k] < GOOD_SCORE else ""
        others = ", ".join(map(str, self.other_choices))
        also = f" Other good choices: {others}." * bool(others)
        return f"Chose {self.k} groups{doubt}.{also} Scores, higher is clearer: {listed}."
