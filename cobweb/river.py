"""river models, which take text, numbers, dates and missing values with no scaling or encoding."""

import itertools
import math
import reprlib
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, TypeVar

from cobweb.clustering import Clustering, Group
from cobweb.clustering.cut import Request, cut
from cobweb.clustering.moving import rows_worth_keeping
from cobweb.error_watch import ErrorWatch
from cobweb.errors import CellError, CobwebError, CobwebWarning
from cobweb.learning.ingest import learn_one
from cobweb.learning.row_weights import start_weighing
from cobweb.model import Model
from cobweb.prediction.api import has_learned
from cobweb.prediction.cache import drop_params
from cobweb.prediction.one_row import predict_number_one, predict_proba_one, predict_value_one
from cobweb.privacy.contacts import mask_for
from cobweb.schema.options import Options
from cobweb.schema.row_weights import MOST_WEIGHT
from cobweb.schema.schema import Schema
from cobweb.support.locks import cached
from cobweb.support.validation import MAX_CONCEPTS, importing, real, whole
from cobweb.support.versions import VersionedAttributes
from cobweb.tables.frames import Row, cells_of
from cobweb.tables.nested import MIN_BAG_KEYS
from cobweb.tree import ConceptTree
from cobweb.values import UnusableError, Value, plain

with importing("river"):
    from river import base

__all__ = ["BAG", "TARGET", "WEIGHT", "CobwebClassifier", "CobwebClusterer", "CobwebRegressor"]

Prediction = TypeVar("Prediction")

DEFAULT_CAP = 20_000  # without a window, an endless stream would fill the memory
WINDOW = 2000  # rows; a stream may drift, so older ones are forgotten
SHORTEST_WINDOW = 100  # rows, after a change
TARGET = ("target",)  # not text or a number, since a feature of any such name may yet arrive
WEIGHT = ("weight",)  # the column of `w`, once a row has had one other than 1
BAG = "(features)"  # the column of those features that are zero where they are absent
_JUDGED_AT = (8, 16, 32, 64)  # rows, after which a stream is searched for such features


def _stream_options(max_concepts: int | None, given: dict[str, Any]) -> Options:
    """The tree's options, with a window by default unless a tight cap would pool its rows."""
    cap = Options.checked(max_concepts=max_concepts).max_concepts
    has_room = cap is None or cap > 2 * WINDOW
    window = given.get("window", WINDOW if has_room else None)
    if window and max_concepts == DEFAULT_CAP:
        max_concepts = None  # the window bounds the memory
    return Options.checked(max_concepts=max_concepts, **given | {"window": window})


def _dense_features(rows: list[Row], named: Collection[Hashable]) -> set[Hashable] | None:
    """The features that stay columns, if the others are zero where they are absent. Else None.

    Those others are flags that are only ever 1, or many counts or weights that most rows lack. A
    measurement that is often missing differs in that it is seldom as small as 1, or may be 0.
    """
    cells = defaultdict[Hashable, list[Any]](list)
    for row in rows:
        for name, cell in row.items():
            cells[name].append(cell)
    sparse = {
        name: amounts
        for name, amounts in cells.items()
        if len(amounts) < len(rows) and name not in named and all(map(_is_amount, amounts))
        if 2 * len(amounts) <= len(rows) or set(amounts) == {1}
    }
    amounts = sorted(itertools.chain.from_iterable(sparse.values()))
    if len(sparse) < 2 or 2 * len(amounts) > len(sparse) * len(rows):
        return None
    are_flags = set(amounts) == {1}
    is_signed_measure = any(amount < 0 and amount % 1 for amount in amounts)
    are_counts = amounts[len(amounts) // 4] <= 1 and not is_signed_measure
    if are_flags or (are_counts and len(sparse) >= MIN_BAG_KEYS):
        return {*named, *(cells.keys() - sparse.keys())}
    return None


def _is_amount(cell: Any) -> bool:
    return isinstance(cell, Real) and 0 < abs(float(cell)) < math.inf


def _without_secrets(schema: Schema, row: Row) -> Row:
    """A row without what the tree would not hold: ignored columns and contact details."""
    kept = {name: cell for name, cell in cells_of(row, 0) if name not in schema.ignored}
    for name, cell in kept.items():
        if type(cell) is str and name not in schema.options.keep:
            kept[name] = mask_for(name, cell) or cell
    return kept


class _Stream(VersionedAttributes):
    """What all the models share: a tree, for which sparse features are gathered into one bag.

    The first rows are kept, and are learned again if they turn out to be sparse.
    """

    tree: ConceptTree
    _first_rows: list[Row] | None = None  # until they have been judged for the last time
    _dense: set[Hashable] | None = None  # if there is a bag, the features that are not in it

    def _start(self, given: dict[str, Any], checked: Options) -> None:
        # river's `clone` fails on an empty tuple.
        self.options: dict[str, Any] = {
            name: [] if isinstance(value, tuple) and not value else value
            for name, value in given.items()
        }
        self.tree = ConceptTree(**vars(checked))
        self._first_rows = []

    @property
    def _follows_changes(self) -> bool:
        """Whether the window may be shortened. One that the user chose may not."""
        return "window" not in self.options and bool(self.tree.model.schema.options.window)

    def _keep_latest(self, rows: int) -> None:
        """Drop the window's other rows, and what was fitted to them. It then fills again."""
        model = self.tree.model
        with model.editing():
            model.hierarchy.keep_latest(max(rows, SHORTEST_WINDOW))
            model.hierarchy.refresh_variances()
            drop_params(model)

    def _learn(self, row: Row, w: float) -> None:
        model = self.tree.model
        with model.lock:
            if w != 1 or model.schema.options.row_weight == WEIGHT:
                row = self._with_weight(row, w)
            is_learned = learn_one(model, row if self._dense is None else self._bagged(row))
            if self._first_rows is None or not is_learned:
                return
            rows = [*self._first_rows, _without_secrets(model.schema, row)]
            # A window's forgotten rows are not kept here either.
            is_last = len(rows) in (_JUDGED_AT[-1], self.tree.options.window)
            self._first_rows = None if is_last else rows
            if len(rows) in _JUDGED_AT:
                self._judge(rows)

    def _with_weight(self, row: Row, w: float) -> Row:
        model = self.tree.model
        name = model.schema.options.row_weight
        if name not in (None, WEIGHT):
            raise CobwebError(f"the rows have their weights in column {name!r}, so w must be 1")
        weight = real("w", w, 0, MOST_WEIGHT)
        if name is None:
            start_weighing(model, WEIGHT)
            if self._first_rows:
                self._first_rows = [{**earlier, WEIGHT: 1.0} for earlier in self._first_rows]
        return {**dict(cells_of(row, 0)), WEIGHT: weight}

    def _judge(self, rows: list[Row]) -> None:
        options = self.tree.options.without([BAG])
        dense = _dense_features(rows, options.named())
        if dense == self._dense:
            return
        self._dense = dense
        if dense is not None:
            options = replace(options, sets=(*options.sets, BAG), keep=(*options.keep, BAG))
        self.tree.model.replace_state(Model(Schema(options)))
        for row in rows:
            learn_one(self.tree.model, self._bagged(row))

    def _bagged(self, row: Row) -> Row:
        """The row as the tree has it."""
        if self._dense is None:
            return row
        columns = {}
        bag: dict[str, Any] = {}
        for name, cell in cells_of(row, 0):
            if name in self._dense or not isinstance(cell, Real):
                columns[name] = cell
            elif _is_amount(cell):
                bag[str(name)] = cell
        # Amounts that are all 1 add nothing, and a list is read more quickly.
        return columns | {BAG: list(bag) if set(bag.values()) <= {1} else bag}


class CobwebClusterer(_Stream, base.Clusterer):
    """Divide a stream into groups, which keep their numbers as it goes on.

    The groups come from the latest *cut* of the tree. The tree is cut only when the groups are
    asked for, and only if enough rows have come since the last cut.

    Parameters
    ----------
    n_clusters : int, optional
        The number of groups. By default, it is chosen, as by `ConceptTree.cut`.
    growth : float, default=1.2
        The factor by which the rows must grow before the next cut.
    max_concepts : int or None, default=20000
        The cap on the tree's size. The default applies only if there is no window, and 4,000 or
        less turns off the default window.
    **options
        Those of `cobweb.ConceptTree`. By default there is a `window` of 2,000 rows, so that the
        model follows changes; give `window=None` to keep all rows.

    Attributes
    ----------
    groups : dict of int to Group
        The groups, with their names and descriptions.
    centers : dict of int to dict
        Each group's means and commonest values.
    tree : ConceptTree
        The tree that is being learned.

    Examples
    --------
    >>> model = CobwebClusterer(n_clusters=2)
    >>> for x in [{"colour": "red", "kg": 1.0}, {"colour": "blue", "kg": 9.0}] * 10:
    ...     model.learn_one(x)
    >>> model.centers[model.predict_one({"kg": 8.5})]
    {'colour': 'blue', 'kg': 9.0}
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        growth: float = 1.2,
        max_concepts: int | None = DEFAULT_CAP,
        **options: Any,
    ) -> None:
        if n_clusters is not None:
            whole("n_clusters", n_clusters, 1, MAX_CONCEPTS)
        if not isinstance(growth, int | float) or not 1 < growth <= 1000:
            raise CobwebError(f"growth must be above 1 and at most 1000; found {growth!r}")
        self.n_clusters = n_clusters
        self.growth = growth
        self.max_concepts = max_concepts
        self._start(options, _stream_options(max_concepts, options))
        self._groups: dict[int, Group] = {}
        self._clustering: Clustering | None = None
        self._numbers: list[int] = []  # for each of the clustering's groups
        self._rows_until_cut = 1

    def learn_one(self, x: Row, w: float = 1.0) -> None:
        """Learn one row.

        Parameters
        ----------
        x : dict
            The row. Features may come and go.
        w : float, default=1.0
            Its weight. A row of weight 0 is not learned.
        """
        schema = self.tree.model.schema
        dense = self._dense
        self._learn(x, w)
        if self.tree.model.hierarchy.rows:  # all so far may have had the weight 0
            self._rows_until_cut -= 1
        if dense is not self._dense:  # the tree has other columns now
            self._clustering = None
            self._rows_until_cut = 0
        # The latest cut must not go on holding values that the tree has dropped.
        if schema is not self.tree.model.schema and self._clustering:
            self.refresh()

    def _cut_if_due(self) -> None:
        if self._rows_until_cut <= 0:
            self.refresh()

    def __getstate__(self) -> dict[str, Any]:
        if self._clustering and self.tree.options.window:  # or it might hold long-forgotten rows
            self._cut_if_due()
        return super().__getstate__()

    @property
    def groups(self) -> dict[int, Group]:
        """Each `Group`, by the number that `predict_one` gives."""
        self._cut_if_due()
        return self._groups

    @property
    def centers(self) -> dict[int, dict[Hashable, Value]]:
        """Each column's mean or commonest value, by group number."""
        return {number: group.centre for number, group in self.groups.items()}

    def predict_one(self, x: Row) -> int:
        """Predict a row's group in the latest cut.

        Parameters
        ----------
        x : dict
            The row. Features may come and go.

        Returns
        -------
        int
            The group's number; 0 before any row is learned.
        """
        self._cut_if_due()
        if not self._clustering:
            return 0
        position: int = self._clustering.predict([self._bagged(x)])[0]
        return self._numbers[position]

    def refresh(self) -> None:
        """Cut the tree now, without waiting for the schedule."""
        model = self.tree.model
        request = Request(self.n_clusters, self._clustering)
        with warnings.catch_warnings(), model.lock:
            # Early in a stream, there are bound to be fewer groups than were asked for.
            warnings.simplefilter("ignore", CobwebWarning)
            new = cut(model, request)
            if self._follows_changes:
                rows = rows_worth_keeping(model, new)
                if rows < model.hierarchy.rows:
                    self._keep_latest(rows)
                    new = cut(model, request)
        self._numbers = self._numbers_for(new)
        self._clustering = new
        self._groups = dict(sorted(zip(self._numbers, new.groups, strict=True)))
        for number, group in self._groups.items():
            group.number = number
        self._rows_until_cut = math.ceil(self.tree.root.rows * (self.growth - 1))

    def _numbers_for(self, new: Clustering) -> list[int]:
        """Each new group's number. Groups that merge leave a gap, until a new group fills it."""
        kept = [
            None if group.forerunner is None else self._numbers[group.forerunner]
            for group in new.groups
        ]
        unused = (number for number in itertools.count() if number not in kept)
        return [next(unused) if number is None else number for number in kept]


class _Predictor(_Stream):
    """What the classifier and the regressor share. The tree has y in its column `TARGET`."""

    _kind: ClassVar[str]
    _predict_in: ClassVar[Callable[[Model, Row, Hashable], Any]]

    def __init__(self, *, max_concepts: int | None = DEFAULT_CAP, **options: Any) -> None:
        self.max_concepts = max_concepts
        checked = _stream_options(max_concepts, {"effort": "quick"} | options)
        self._start(options, checked.with_target(TARGET, self._kind))

    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:
        """Learn one row.

        Parameters
        ----------
        x : dict
            The row. Features may come and go.
        y : str, number, bool, date or None
            Its target. A row whose y is None is learned all the same.
        w : float, default=1.0
            Its weight. A row of weight 0 is not learned.
        """
        row = dict(x if type(x) is dict else cells_of(x, 0))
        if TARGET in row:
            raise CobwebError(f"the name {TARGET!r} is kept for the label; rename that feature")
        try:
            row[TARGET] = y if type(y) is str else plain(y)
        except UnusableError as error:
            reason, _, _advice = str(error).partition(";")  # the advice is about columns
            raise CobwebError(f"the label {reprlib.repr(y)} {reason}") from None
        watch = self._watch
        guess = watch and watch.recall(x)
        if watch and guess is None and row[TARGET] is not None:
            guess = self._guess(x)
        try:
            self._learn(row, w)
        except CellError as error:
            if error.column != TARGET:
                raise
            raise CobwebError(f"the label {error.value} {error.reason}") from None
        if watch and guess is not None and row[TARGET] is not None and w:
            rows = watch.rows_since_rise(self._error(watch, guess, row[TARGET]))
            if rows is not None and rows < self.tree.model.hierarchy.rows:
                self._keep_latest(rows)

    @cached
    def _watch(self) -> ErrorWatch | None:
        return ErrorWatch() if self._follows_changes else None

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_watch", None)  # river's own pickles may not open with its later releases
        return state

    def _guess(self, x: Row) -> Any:
        """None if there is none. Learning will say what is wrong with a bad row."""
        try:
            return self._predict(type(self)._predict_in, x, None)
        except CobwebError:
            return None

    def _predict_and_remember(self, x: Row) -> Any:
        guess = self._predict(type(self)._predict_in, x, None)
        if watch := self._watch:
            watch.remember(x, guess)
        return guess

    def _error(self, watch: ErrorWatch, guess: Any, y: Any) -> float:
        return float(guess != y)

    def _predict(
        self, predict: Callable[[Model, Row, Hashable], Prediction], x: Row, default: Prediction
    ) -> Prediction:
        """Predict the target, or return `default` while no row in the tree has one."""
        model = self.tree.model
        with model.lock:
            try:
                return predict(model, self._bagged(x), TARGET)
            except CobwebError:
                if TARGET in model.schema.by_name and has_learned(model, model.schema[TARGET]):
                    raise
                return default


class CobwebRegressor(_Predictor, base.Regressor):
    """Predict a number from the nearest rows of a stream.

    Parameters
    ----------
    max_concepts : int or None, default=20000
        The cap on the tree's size. The default applies only if there is no window, and 4,000 or
        less turns off the default window.
    **options
        Those of `cobweb.ConceptTree`. By default there is a `window` of 2,000 rows, so that the
        model follows changes; give `window=None` to keep all rows. `effort` is "quick" by default.

    Attributes
    ----------
    tree : ConceptTree
        The tree that is being learned. Its column `TARGET` holds y.

    Examples
    --------
    >>> model = CobwebRegressor()
    >>> for x, y in [({"home": "flat"}, 10), ({"home": "house"}, 40)] * 20:
    ...     model.learn_one(x, y)
    >>> round(model.predict_one({"home": "house"}), -1)
    40.0
    """

    _kind = "numeric"
    _predict_in = predict_number_one

    def _error(self, watch: ErrorWatch, guess: Any, y: Any) -> float:
        return watch.scaled(abs(guess - y)) if isinstance(y, int | float) else 0.0

    def predict_one(self, x: Row) -> float:
        """Predict a row's number.

        Parameters
        ----------
        x : dict
            The row. Features may come and go.

        Returns
        -------
        float
            0 while no row in the tree has a number.
        """
        return float(self._predict_and_remember(x) or 0)


class CobwebClassifier(_Predictor, base.Classifier):
    """Predict a label from the nearest rows of a stream.

    Parameters
    ----------
    max_concepts : int or None, default=20000
        The cap on the tree's size. The default applies only if there is no window, and 4,000 or
        less turns off the default window.
    **options
        Those of `cobweb.ConceptTree`. By default there is a `window` of 2,000 rows, so that the
        model follows changes; give `window=None` to keep all rows. `effort` is "quick" by default.

    Attributes
    ----------
    tree : ConceptTree
        The tree that is being learned. Its column `TARGET` holds y.

    Examples
    --------
    >>> model = CobwebClassifier()
    >>> for x, y in [({"colour": "red"}, "cherry"), ({"colour": "green"}, "melon")] * 20:
    ...     model.learn_one(x, y)
    >>> model.predict_one({"colour": "green"})
    'melon'
    """

    _kind = "nominal"
    _predict_in = predict_value_one

    @property
    def _multiclass(self) -> bool:
        return True

    def predict_one(self, x: Row, **kwargs: Any) -> Any:
        """Predict a row's likeliest label.

        Parameters
        ----------
        x : dict
            The row. Features may come and go.
        **kwargs
            Ignored.

        Returns
        -------
        label
            None while no row in the tree has a label.
        """
        return self._predict_and_remember(x)

    def predict_proba_one(self, x: Row, **kwargs: Any) -> dict[Any, float]:
        """Predict the probability of each label seen so far.

        Parameters
        ----------
        x : dict
            The row. Features may come and go.
        **kwargs
            Ignored.

        Returns
        -------
        dict of label to float
            Empty while no row in the tree has a label.
        """
        chances: dict[Any, float] = self._predict(predict_proba_one, x, {})
        if chances and (watch := self._watch):
            watch.remember(x, max(chances, key=chances.__getitem__))
        return chances
