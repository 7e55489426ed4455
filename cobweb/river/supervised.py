"""river's classifier and regressor."""

import reprlib
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, TypeVar

from river import base

from cobweb.errors import CellError, CobwebError
from cobweb.model import Model
from cobweb.prediction.api import has_learned
from cobweb.prediction.one_row import predict_number_one, predict_proba_one, predict_value_one
from cobweb.river.error_watch import ErrorWatch
from cobweb.river.stream import DEFAULT_CAP, Stream, stream_options
from cobweb.support.locks import cached
from cobweb.tables.frames import Row, cells_of
from cobweb.values import UnusableError, plain

Prediction = TypeVar("Prediction")

TARGET = ("target",)  # not text or a number, since a feature of any such name may yet arrive


class _Predictor(Stream):
    """What the classifier and the regressor share. The tree has y in its column `TARGET`."""

    _kind: ClassVar[str]
    _predict_in: ClassVar[Callable[[Model, Row, Hashable], Any]]

    def __init__(self, *, max_concepts: int | None = DEFAULT_CAP, **options: Any) -> None:
        self.max_concepts = max_concepts
        checked = stream_options(max_concepts, {"effort": "quick"} | options)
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
