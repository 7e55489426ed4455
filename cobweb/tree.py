"""`ConceptTree`, the public front of the library. It takes the lock and delegates."""

import io
import operator
import os
from collections.abc import Hashable
from typing import Any, Self, SupportsIndex, Unpack

from numpy.typing import NDArray

from cobweb.clustering import Clustering, paths
from cobweb.clustering.arrange import arrange
from cobweb.clustering.cut import Request, cut
from cobweb.engine import ROOT, Floats, Ints
from cobweb.errors import CobwebError, warn
from cobweb.learning import absorb, erase, forget, ingest, refine, row_lookup, stream
from cobweb.model import Model
from cobweb.persistence import validation
from cobweb.persistence.known_files import KnownFiles, turn_to_write
from cobweb.persistence.model_file import bytes_of, copy_of, read_model
from cobweb.prediction import api, filling, surprise
from cobweb.prediction.anomalies import OddRow, odd_rows
from cobweb.prediction.filling import Holes
from cobweb.prediction.similar import similar
from cobweb.schema.options import OptionKeywords, Options, show_options
from cobweb.schema.schema import Schema
from cobweb.support.text import counted
from cobweb.tables.frames import Row, Table
from cobweb.values import Value
from cobweb.views.assignment import Assignment
from cobweb.views.concept import Concept, most_informative, overview_html
from cobweb.views.graph import ConceptGraph


class ConceptTree:
    """A hierarchy of concepts, learned a row at a time by COBWEB.

    Each node is a *concept*: a summary of the rows below it. A new row walks down from the root,
    and at each concept the tree takes whichever of four operators (insert, create, merge or split)
    gives the highest category utility. `arrange` finds a few groups and subgroups, and the same
    tree predicts columns, fills in missing values and finds odd rows.

    A *row* is a mapping from column names to values. A *table* is a pandas, polars or pyarrow
    frame, an Arrow stream, a 2-D numpy array (whose columns are named 0, 1 and so on), a scipy
    sparse matrix or an iterable of rows. A missing value is None, NaN, `pd.NA`, `NaT` or an absent
    key. New columns and values may appear at any time. A question leaves out the columns that the
    tree does not know, but a frame or an array with no known column is an error.

    An option that takes *columns* takes one name, a list of names, or a mask of booleans. `fit`
    refuses a name that its table lacks. Other calls expect that column later, unless the first rows
    have it in other letter case. A column whose kind is not declared gets it from its cells.

    Bad input raises `CobwebError`, and leaves the tree as it was. Ctrl-C leaves a valid tree with
    the rows learned so far or, during `fit`, the earlier tree. Threads may share a tree: calls take
    turns, and a fork waits for the running one. A tree can be pickled and deep-copied.

    Parameters
    ----------
    objective : {"guesses", "information"}, default="guesses"
        The form of category utility. "guesses" is the gain in values guessed correctly, divided
        by the number of children. "information" is the gain in bits.
    acuity : float, default=1.0
        How small a difference between numbers still matters, as a share of the column's standard
        deviation. Lower values tell finer differences apart.
    weights : mapping of column to float, optional
        How much each column counts; 1 by default. A weight of 0 is the same as `carry`.
    max_concepts : int, optional
        A hard cap on the size of the tree, at least 3. A tree that outgrows it pools similar
        leaves. It also bounds the values and columns that are stored.
    window : int, optional
        Keep only the last so many rows, and so follow a stream that changes.
    seed : int, default=0
        Fixes the random choices of `fit` and `absorb`, and the resampling for stability.
    target : hashable, optional
        The column that the tree is learned for predicting. It is carried.
    row_weight : hashable, optional
        The column that has each row's weight: a survey's weights, or the counts of a frequency
        table. Sizes, shares, means, groups and predictions follow them. A row of weight 0 is not
        learned.
    effort : {"thorough", "quick"}, default="thorough"
        "quick" gives faster predictions that are slightly less accurate.
    vector : columns, optional
        Columns to read as vectors, such as embeddings, which are compared by direction.
    ordinal : mapping of column to list, optional
        Columns of ordered levels, each with its levels from the lowest to the highest.
    nominal : columns, optional
        Columns to read as categories.
    numeric : columns, optional
        Columns to read as numbers.
    date : columns, optional
        Columns to read as dates and times.
    clock : columns, optional
        Columns to read as times of day.
    sets : columns, optional
        Columns to read as sets of values, such as lists or "tent;rope;map".
    text : columns, optional
        Columns to read as free text, by their words.
    meaning : columns, optional
        Columns to read as free text, by the vectors that a sentence model gives them. This needs
        the extra `embed`, and downloads the model the first time.
    sentence_model : str or path, default="Xenova/all-MiniLM-L6-v2"
        The model for `meaning`: its name on the Hugging Face hub, or its folder.
    plain : columns, optional
        Columns of numbers or dates to compare as they are, with no transform for skew or outliers.
    carry : columns, optional
        Columns that are counted and can be predicted, but have no say in placing a row or in
        predicting another column. Carry a known label to see how it falls among the groups.
    ignore : columns, optional
        Columns that are never stored.
    keep : columns, optional
        Columns to use even if they look like identifiers, which are otherwise left out.

    Attributes
    ----------
    root : Concept
        The concept of all rows. `tree[id]` gives any other, and `id in tree` tests for one.
    graph : networkx.DiGraph
        A live, read-only graph of the concepts' ids.
    columns : dict
        How each column is used.
    kinds : dict
        The kind of each stored column.
    left_out : dict
        The columns that were taken for identifiers.
    options : Options
        The parameters above, checked.
    metadata : dict
        JSON data of your own, which is saved with the tree.
    model : cobweb.model.Model
        The state behind the tree. It is for extensions, such as cobweb's own estimators and
        command line, and is free to change between releases.

    See Also
    --------
    cobweb.reference : The algorithm in plain Python, which the compiled one is tested against.
    cobweb.export : The tree as a web page, a picture or a graph file.
    cobweb.sklearn : Estimators for scikit-learn.

    References
    ----------
    Fisher, D. H. (1987). Knowledge acquisition via incremental conceptual clustering. Machine
    Learning, 2, 139-172.

    Examples
    --------
    >>> from cobweb import ConceptTree, datasets
    >>> tree = ConceptTree(carry=["class"]).fit(datasets.load("penguins"))
    >>> tree.root.count
    344
    >>> tree.cut(3).k
    3
    >>> tree.predict_column([{"island": "Biscoe", "body_mass_g": 5500}], "class").tolist()
    ['Gentoo']
    """

    def __init__(self, **options: Unpack[OptionKeywords]) -> None:
        schema = Schema(Options.checked(**options))
        self._wrap(Model(schema))

    show_options(__init__)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """Wrap a `Model` in a tree, without copying it.

        Like the attribute `model`, this is for extensions, and is free to change between releases.

        Parameters
        ----------
        model : cobweb.model.Model
            It becomes the tree's `model`.

        Returns
        -------
        ConceptTree
        """
        return cls.__new__(cls)._wrap(model)

    def _wrap(self, model: Model) -> Self:
        self.model = model
        self._graph = ConceptGraph.over(model)
        self._files = KnownFiles()
        return self

    # Learning

    def learn_one(self, row: Row) -> Assignment:
        """Learn one row.

        A new column's kind is settled by its first value, so declare any column of strings that
        holds numbers, dates or another kind.

        Parameters
        ----------
        row : mapping
            From column names to values. Any of the columns may be missing.

        Returns
        -------
        Assignment
            The row's path in the tree as it is afterwards, and the operators that were taken.

        Examples
        --------
        >>> tree = ConceptTree()
        >>> _ = tree.learn_many([{"colour": "red"}, {"colour": "blue"}])
        >>> assignment = tree.learn_one({"colour": "red"})
        >>> assignment.path, assignment.operators
        ((0, 1), ('insert',))
        """
        with self.model.lock:
            if not ingest.learn_one(self.model, row):
                return Assignment._at_root()
            return Assignment._of_latest(self.model)

    def learn_many(self, table: Table) -> Ints:
        """Learn rows in order, going on from what the tree already knows.

        Parameters
        ----------
        table : table
            The rows. An iterator is read in chunks, so it need not fit in memory.

        Returns
        -------
        ndarray of shape (n_rows,)
            The id of each row's leaf at the time that it was learned.

        See Also
        --------
        fit : Start afresh, with the whole table in view.

        Examples
        --------
        >>> ConceptTree().learn_many([{"colour": "red"}, {"colour": "blue"}, {"colour": "red"}])
        array([1, 2, 1])
        """
        return stream.learn_many(self.model, table)

    def fit(self, table: Table) -> Self:
        """Start afresh and learn a whole table, in an order shuffled by `seed`.

        Since it sees every row, `fit` can tell when a column of strings holds numbers or dates. It
        leaves out identifiers, such as keys and e-mail addresses, with a `CobwebWarning`.

        Parameters
        ----------
        table : table
            The rows. It must have every column that an option names.

        Returns
        -------
        ConceptTree
            This tree.

        Examples
        --------
        >>> rows = [{"paid": "$1,200.50", "on": "31/01/2024", "zip": "90210"}, {"paid": "N/A"}]
        >>> ConceptTree().fit(rows).columns
        {'paid': 'numeric', 'on': 'date', 'zip': 'nominal'}
        """
        with self.model.lock:
            schema, frame = ingest.whole_table(table, self.options)
            fresh = ingest.fitted(schema, frame)
            ingest.warn_of_screening(fresh.schema)
            self.model.replace_state(fresh)
        return self

    def forget(self, table: Table) -> Self:
        """Take learned rows out, as if they had never been counted.

        The tree is not rebuilt, so its structure still reflects them. A few rows are found by a
        quick search. A call looks at every leaf if it is given many rows, or takes out the last row
        that had some value.

        Parameters
        ----------
        table : table
            The rows, each with all the cells that were learned.

        Returns
        -------
        ConceptTree
            This tree.

        Raises
        ------
        CobwebError
            If a row is not found, or `max_concepts` has pooled it. Then no row is taken out.

        Warns
        -----
        CobwebWarning
            If a row stays that is like a given one in every stored cell.

        Examples
        --------
        >>> tree = ConceptTree().fit([{"colour": "red"}, {"colour": "blue"}])
        >>> tree.forget([{"colour": "red"}]).root.count
        1
        """
        with self.model.editing():
            leaves_an_equal = forget.forget(self.model, table)
        if leaves_an_equal:
            warn(forget.CHOSE_AMONG_EQUALS)
        return self

    def refine(self) -> Self:
        """Move misplaced subtrees to where they fit best, to undo the effects of the rows' order.

        Returns
        -------
        ConceptTree
            This tree.
        """
        with self.model.editing():
            refine.refine(self.model)
        return self

    def absorb(self, other: "ConceptTree") -> Self:
        """Take in all that another tree has learned, under this tree's options.

        Parameters
        ----------
        other : ConceptTree
            It is left unchanged. Columns that both trees have must agree in kind and unit.

        Returns
        -------
        ConceptTree
            This tree.
        """
        if not isinstance(other, ConceptTree):
            raise CobwebError(f"only a ConceptTree can be absorbed; found {type(other).__name__}")
        # With a copy, two trees that absorb each other never wait for each other's lock.
        copy = copy_of(other.model)
        with self.model.editing():
            absorb.absorb(self.model, copy)
        return self

    # Asking

    def classify(self, row: Row) -> Assignment:
        """Follow the likeliest child at each level down to a leaf, without learning the row.

        In a tree that has been arranged, the path leads through the row's group and subgroups.

        Parameters
        ----------
        row : mapping
            From column names to values. Any of the columns may be missing.

        Returns
        -------
        Assignment
            The row's path, and how likely the other children were at each level.

        Examples
        --------
        >>> tree = ConceptTree().fit([{"colour": "red", "kg": 1.0}, {"colour": "blue", "kg": 9.0}])
        >>> tree[tree.classify({"kg": 8.5}).leaf].describe(1)
        'kg 9, overall 5.0'
        """
        with self.model.lock:
            encoded = self.model.query_one(row)
            return Assignment(paths.path_of(self.model, encoded))

    def classify_many(self, table: Table) -> Ints:
        """Find the leaf that `classify` would reach for each row.

        Parameters
        ----------
        table : table
            The rows. Columns that the tree does not know are left out.

        Returns
        -------
        ndarray of shape (n_rows,)
            The leaves' ids.
        """
        with self.model.lock:
            return paths.leaves_of(self.model, self.model.query(table))

    def basic_level(self, row: Row | Assignment) -> Concept:
        """Find the concept on a row's path that best balances being large with being distinctive.

        Parameters
        ----------
        row : mapping or Assignment
            A row, or the result of classifying or learning one.

        Returns
        -------
        Concept
        """
        with self.model.lock:
            assignment = row if isinstance(row, Assignment) else self.classify(row)
            path = self[assignment.leaf].path
            return self[most_informative(self.model, path)]

    def cut(
        self,
        k: int | None = None,
        *,
        like: Clustering | None = None,
        max_groups: int | None = None,
        min_share: float | None = None,
    ) -> Clustering:
        """Divide the rows into flat groups, without changing the tree.

        Parameters
        ----------
        k : int, optional
            The number of groups. There are fewer, with a warning, only if there are fewer distinct
            leaves. By default it is that of `like`. With neither, it is the k whose groups tell
            most about the rows, divided by the square root of k.
        like : Clustering, optional
            Earlier groups to bring up to date. They keep their numbers and names.
        max_groups : int, default=100
            The most groups that may be chosen.
        min_share : float, optional
            The least share of the rows that a chosen group may have.

        Returns
        -------
        Clustering
            A snapshot, which later learning leaves alone.

        See Also
        --------
        arrange : The same groups, with subgroups, made into concepts of the tree.

        Examples
        --------
        >>> rows = [{"colour": "red", "size": "S"}] * 30 + [{"colour": "blue", "size": "L"}] * 20
        >>> clustering = ConceptTree().fit(rows).cut(2)
        >>> [group.size for group in clustering.groups]
        [30, 20]
        >>> clustering.predict([{"colour": "blue"}])
        array([1])
        """
        request = Request.checked(k, like, max_groups, min_share)
        with self.model.lock:
            return cut(self.model, request)

    def arrange(
        self,
        k: int | None = None,
        like: Clustering | None = None,
        *,
        max_groups: int | None = None,
        min_share: float | None = None,
    ) -> Clustering:
        """Find groups and subgroups, and rebuild the tree so that each is one concept.

        Leaves keep their ids, and the groups are saved with the tree. Until the tree next changes,
        a row's path from `classify` leads through its group and its subgroups.

        Parameters
        ----------
        k : int, optional
            The number of groups, as for `cut`.
        like : Clustering, optional
            Earlier groups to bring up to date. They and their subgroups keep their numbers and
            names, and stay split or merged as they were.
        max_groups : int, default=100
            The most groups that may be chosen.
        min_share : float, optional
            The least share of the rows that a chosen group may have.

        Returns
        -------
        Clustering
            Each of its groups has a `concept` and `subgroups`.

        Examples
        --------
        >>> from cobweb import datasets
        >>> tree = ConceptTree(carry=["class"]).fit(datasets.load("penguins"))
        >>> clustering = tree.arrange()
        >>> row = {"flipper_length_mm": 225, "sex": "male"}
        >>> (label,) = clustering.predict_subgroup([row])
        >>> clustering[label].concept in tree.classify(row).path
        True
        """
        request = Request.checked(k, like, max_groups, min_share)
        with self.model.editing():
            return arrange(self._model_to_save(), request)

    def predict_column(self, table: Table, column: Hashable = None) -> NDArray[Any]:
        """Predict one column of each row from the row's other columns.

        Parameters
        ----------
        table : table
            The rows. If they have the column itself, it is never read.
        column : hashable, optional
            The column to predict; by default, the tree's `target`.

        Returns
        -------
        ndarray of shape (n_rows,)
            The likeliest values, or the expected numbers.

        Examples
        --------
        >>> rows = [{"colour": "red", "size": "S"}, {"colour": "blue", "size": "L"}] * 20
        >>> tree = ConceptTree(target="size").fit(rows)
        >>> tree.predict_column([{"colour": "blue"}, {"colour": "red"}]).tolist()
        ['L', 'S']
        """
        with self.model.lock:
            return api.predict_column(self.model, table, column)

    def predict_column_proba(
        self, table: Table, column: Hashable = None
    ) -> tuple[list[Value], Floats]:
        """Predict the probability of each value of a nominal, ordinal, set or text column.

        Parameters
        ----------
        table : table
            The rows. If they have the column itself, it is never read.
        column : hashable, optional
            The column to predict; by default, the tree's `target`.

        Returns
        -------
        values : list
            The column's values, sorted.
        probabilities : ndarray of shape (n_rows, n_values)
        """
        with self.model.lock:
            return api.predict_column_proba(self.model, table, column)

    def predict_interval(
        self, table: Table, column: Hashable = None, level: float = 0.9
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Predict an interval for a column of numbers, dates or ordinal levels.

        Parameters
        ----------
        table : table
            The rows. If they have the column itself, it is never read.
        column : hashable, optional
            The column to predict; by default, the tree's `target`.
        level : float, default=0.9
            The share of true values that should lie in their intervals, from 0.01 to 0.99.

        Returns
        -------
        low, high : ndarray of shape (n_rows,)
            The ends of each row's interval.
        """
        with self.model.lock:
            return api.predict_interval(self.model, table, column, level)

    def relevance(self, column: Hashable = None) -> dict[Hashable, float]:
        """Say how much the predictions of one column lose without each other column.

        Columns that can stand in for each other divide what is lost without them all.

        Parameters
        ----------
        column : hashable, optional
            The column to predict; by default, the tree's `target`.

        Returns
        -------
        dict of column to float
            Each column's share, the largest first. All are 0 if none predicts beyond chance.
        """
        with self.model.lock:
            return api.relevance(self.model, column)

    def impute(self, table: Table) -> Table:
        """Fill in a table's lost values with predictions, and leave the holes that are answers.

        A hole is an answer if it is an unticked box, or if another cell explains it, as "smokes:
        no" does a blank for cigarettes. A column of whole numbers gets whole numbers, and one that
        is a sum or a product of others follows its formula.

        Parameters
        ----------
        table : table
            It is left unchanged. A frame gains no column, but a mapping gains any key that at
            least 1% of the learned rows have.

        Returns
        -------
        table
            A filled copy, of the same type. In a column of strings, a fill is written as the other
            cells are.

        Warns
        -----
        CobwebWarning
            If it leaves holes that are answers. `explain_holes` lists their rows.

        Examples
        --------
        >>> rows = [{"colour": "red", "size": "S"}, {"colour": "blue", "size": "L"}] * 20
        >>> ConceptTree().fit(rows).impute([{"colour": "blue", "size": None}])
        [{'colour': 'blue', 'size': 'L'}]
        """
        with self.model.lock:
            return filling.impute(self.model, table)

    def explain_holes(self, table: Table) -> list[Holes]:
        """Say which missing values were lost, so that `impute` fills them, and which are answers.

        Parameters
        ----------
        table : table
            The rows. Columns that `impute` never fills, such as free text, are left out.

        Returns
        -------
        list of Holes
            One for each column and cause, with `column`, `rows` (their positions, from 0),
            `is_lost` and `reason`.

        Examples
        --------
        >>> rows = [{"smokes": "yes", "a_day": n} for n in [5, 10, 20] * 7]
        >>> rows += [{"smokes": "no"}] * 20
        >>> tree = ConceptTree().fit(rows)
        >>> for holes in tree.explain_holes([{"smokes": "no"}, {"smokes": "yes"}]):
        ...     print(holes.column, holes.rows, holes.reason)
        a_day [0] smokes is no
        a_day [1] lost
        """
        with self.model.lock:
            return filling.explain_holes(self.model, table)

    def similar(
        self, row: Any, n: int = 5, column: Hashable = None, *, table: Table | None = None
    ) -> list[Any]:
        """Find the leaves, or a table's rows, that are nearest to a query.

        A query that has only a vector, or a text that is read by its meaning, gets exactly the
        nearest by cosine. Any other is searched for down the tree, and gets nearly the nearest.

        Parameters
        ----------
        row : mapping, str, vector, or many of one of those
            The query. A row may lack any of the columns. A bare text or vector goes to the tree's
            one such column. Many queries are a table, a list, a series or a 2-D array.
        n : int, default=5
            How many to find, up to 1,000.
        column : hashable, optional
            Measure nearness by the columns that help to predict this one. By default it is the
            tree's `target` or, with none, all columns count.
        table : table or ndarray, optional
            The rows that were learned, or what `locate` gave for them. The hits are then its rows.

        Returns
        -------
        list of SimilarLeaf or of SimilarRow
            The nearest first, each with `leaf` (its id), `rows`, `values` and `distance`. Given a
            table, each has `row` (its position, from 0), `leaf` and `distance`. For many queries,
            there is such a list for each. It is empty for a query with no cell to compare.

        Examples
        --------
        >>> rows = [{"v": [1.0, 0.1]}, {"v": [0.1, 1.0]}, {"v": [-1.0, 0.5]}]
        >>> [hit.row for hit in ConceptTree().fit(rows).similar([0.0, 2.0], n=2, table=rows)]
        [1, 2]
        """
        with self.model.lock:
            leaf_ids = None if table is None else row_lookup.leaf_ids_of(self.model, table)
            return similar(self.model, row, n, column, leaf_ids)

    def locate(self, table: Table) -> Ints:
        """Find the leaf that holds each learned row.

        Parameters
        ----------
        table : table
            The rows, each with all the cells that were learned.

        Returns
        -------
        ndarray of shape (n_rows,)
            The leaves' ids; -1 for a row that is not in the tree, or that `max_concepts` pooled.

        See Also
        --------
        classify_many : The likeliest leaf of any row, which need not be the one that holds it.
        """
        with self.model.lock:
            return row_lookup.locate(self.model, table)

    def odd_rows(self, table: Table, n: int = 20, carried: bool = False) -> list[OddRow]:
        """List the rows to check: those with a cell that the rest of the row makes very unlikely.

        Parameters
        ----------
        table : table
            The rows. Columns that the tree does not know are left out.
        n : int, default=20
            The most rows to list.
        carried : bool, default=False
            Whether to judge the cells of carried columns too.

        Returns
        -------
        list of OddRow
            The oddest first, each with `row` (its position, from 0), and the `column`, `value`,
            `expected` value and `bits` of its oddest cell.
        """
        with self.model.lock:
            return odd_rows(self.model, table, n, carried)

    def surprise(self, table: Table) -> Floats:
        """Score how unusual each row is.

        Parameters
        ----------
        table : table
            The rows. Columns that the tree does not know are left out.

        Returns
        -------
        ndarray of shape (n_rows,)
            The mean of each row's `surprise_by_cell`, in bits. High is unusual.
        """
        with self.model.lock:
            return surprise.surprise(self.model, table)

    def surprise_by_cell(self, row: Row) -> dict[Hashable, float]:
        """Score how unexpected each known cell of a row is, given the others.

        Parameters
        ----------
        row : mapping
            From column names to values. Any of the columns may be missing.

        Returns
        -------
        dict of column to float
            Bits, the highest first. Each further bit means half as likely.
        """
        with self.model.lock:
            return surprise.surprise_by_cell(self.model, row)

    # Inspecting

    @property
    def graph(self) -> ConceptGraph:
        """A live, read-only `networkx.DiGraph` of concept ids, with the node attribute "count".

        Its `copy()` is an ordinary graph.
        """
        return self._graph

    @property
    def root(self) -> Concept:
        """The `Concept` that covers all rows."""
        return self[ROOT]

    def __getitem__(self, concept_id: SupportsIndex) -> Concept:
        """The `Concept` with this id. Raises KeyError if there is none."""
        if concept_id not in self:
            raise KeyError(f"the tree has no concept {concept_id!r}")
        return Concept(self.model, self._graph, operator.index(concept_id))

    def __contains__(self, concept_id: object) -> bool:
        return isinstance(concept_id, SupportsIndex) and operator.index(concept_id) in self._graph

    __iter__ = None  # ids have gaps, so Python must not iterate by counting up from 0

    @property
    def options(self) -> Options:
        """The checked options, as read-only attributes: `tree.options.acuity`."""
        return self.model.schema.options

    @property
    def columns(self) -> dict[Hashable, str]:
        """How each column is used: the name of its kind, or "parts", "carried" or "ignored"."""
        with self.model.lock:
            return self.model.schema.roles()

    @property
    def kinds(self) -> dict[Hashable, str]:
        """The name of each stored column's kind, such as "nominal", whether carried or not."""
        with self.model.lock:
            return {column.name: column.kind.name for column in self.model.schema.columns}

    @property
    def left_out(self) -> dict[Hashable, str]:
        """The columns that were taken for identifiers, each with the reason."""
        return dict(self.model.schema.left_out)

    @property
    def metadata(self) -> dict[str, Any]:
        """A dict for JSON data of your own, which is saved with the tree."""
        return self.model.metadata

    def check(self) -> None:
        """Check that the tree is consistent.

        Raises
        ------
        cobweb.errors.InvariantError
            If it breaks any of its own rules.
        """
        with self.model.lock:
            validation.check(self.model)

    def __repr__(self) -> str:
        concepts = counted(len(self._graph), "concept")
        return f"<ConceptTree of {self.root._size_text} in {concepts}>"

    def _repr_html_(self) -> str:
        with self.model.lock:
            return overview_html(self.root, repr(self)[1:-1])

    # Saving

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tree to a model file, which `load` opens.

        A leaf is usually one row, so share the file only with people who may see the table.

        Parameters
        ----------
        path : str or PathLike
            If writing fails, an earlier file of this name stays whole. If a command is writing
            that file, this waits for it to end.

        Raises
        ------
        CobwebError
            If the file has changed since this tree was loaded from it or last saved to it.
        """
        with turn_to_write(path), self.model.lock:
            self._files.write(self._model_to_save(), path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a model file that `save` or the command line wrote.

        Parameters
        ----------
        path : str or PathLike

        Returns
        -------
        ConceptTree

        Raises
        ------
        ModelFileError
            If the file is damaged, is not a model, or has a newer format.
        """
        files = KnownFiles()
        tree = cls.from_model(files.read(path))
        tree._files = files
        return tree

    def __getstate__(self) -> bytes:
        with self.model.lock:
            return bytes_of(self._model_to_save())

    def __setstate__(self, state: bytes) -> None:
        self._wrap(read_model(io.BytesIO(state), "the pickled tree"))

    def _model_to_save(self) -> Model:
        """The model, rid of all that no row holds any more."""
        erase.erase_if_due(self.model)
        return self.model
