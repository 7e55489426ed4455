"""river models. They take text, numbers, dates and holes, with no scaling or encoding."""

import itertools
import math
import reprlib
import warnings
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, TypeVar

from cobweb.clustering import Clustering, Group, cut
from cobweb.errors import CellError, CobwebError, CobwebWarning
from cobweb.learning.ingest import learn_one
from cobweb.model import Model
from cobweb.prediction.api import has_learned
from cobweb.prediction.one_row import chances_for, number_for, value_for
from cobweb.schema.options import Options
from cobweb.support.validation import MAX_CONCEPTS, importing, whole
from cobweb.support.versions import VersionedAttributes
from cobweb.tables.frames import Row, cells_of
from cobweb.tree import ConceptTree
from cobweb.values import UnusableError, Value, plain

with importing("river"):
    from river import base

__all__ = ["TARGET", "CobwebClassifier", "CobwebClusterer", "CobwebRegressor"]

Guess = TypeVar("Guess")

DEFAULT_CAP = 20_000  # without a window, an endless stream would fill the memory
WINDOW = 2000  # rows; a stream may drift, so older ones are forgotten
TARGET = ("target",)  # not text or a number, since a feature of any such name may yet arrive


def _options(max_concepts: int | None, given: dict[str, Any]) -> Options:
    """There is a window unless it is None, or a tight cap would pool its rows."""
    options = Options.checked(max_concepts=max_concepts)
    window = given.get(
        "window", WINDOW if (options.max_concepts or math.inf) > 2 * WINDOW else None
    )
    cap = None if window and max_concepts == DEFAULT_CAP else max_concepts
    return Options.checked(max_concepts=cap, **given | {"window": window})


class CobwebClusterer(VersionedAttributes, base.Clusterer):
    """Divide a stream into `n_clusters` groups or, given None, the clearest number.

    The tree is cut when it is asked about, if the rows have grown by the factor `growth` since the
    last cut. The groups keep their numbers. `options` are those of `ConceptTree`.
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
        self.options = options
        self.tree = ConceptTree(**vars(_options(max_concepts, options)))
        self._groups: dict[int, Group] = {}
        self._clustering: Clustering | None = None
        self._numbers: list[int] = []  # for each of the clustering's groups
        self._rows_until_cut = 1

    def learn_one(self, x: Row) -> None:
        model = self.tree.model
        with model.lock:
            withheld = len((schema := model.schema).withheld)
            learn_one(model, x)
        self._rows_until_cut -= 1
        # The latest cut must not go on holding values that the tree has lost or masked.
        has_lost = schema is not model.schema or (
            len(schema.withheld) > withheld and self._has_cut_values_of(schema.withheld)
        )
        if has_lost and self._clustering:
            self.refresh()

    def _cut_if_due(self) -> None:
        if self._rows_until_cut <= 0:
            self.refresh()

    def _has_cut_values_of(self, values: dict[int, Value]) -> bool:
        held = self._clustering._predictor.schema.slot_value if self._clustering else []
        return any(held[slot : slot + 1] == [value] for slot, value in values.items())

    def __getstate__(self) -> dict[str, Any]:
        if self._clustering and self.tree.options.window:  # or it might hold long-forgotten rows
            self._cut_if_due()
        return super().__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of format 1 also has recent rows, which must not be passed on."""
        state = {"_groups" if n == "groups" else n: v for n, v in state.items() if n != "_recent"}
        super().__setstate__(state)

    @property
    def groups(self) -> dict[int, Group]:
        """By the number that `predict_one` gives."""
        self._cut_if_due()
        return self._groups

    @property
    def centers(self) -> dict[int, dict[Hashable, Value]]:
        """By cluster: each column's mean, or its commonest value."""
        return {number: group.centre for number, group in self.groups.items()}

    def predict_one(self, x: Row) -> int:
        """The row's cluster in the latest cut; 0 before any row is learned."""
        self._cut_if_due()
        return self._numbers[self._clustering.predict([x])[0]] if self._clustering else 0

    def refresh(self) -> None:
        """Cut the tree now, without waiting for the schedule."""
        with warnings.catch_warnings(), self.tree.model.lock:
            # Early in a stream, there are bound to be fewer groups than were asked for.
            warnings.simplefilter("ignore", CobwebWarning)
            new = cut(self.tree.model, self.n_clusters, self._clustering)
        self._numbers = self._numbers_for(new)
        self._clustering = new
        self._groups = dict(sorted(zip(self._numbers, new.groups, strict=True)))
        for number, group in self._groups.items():
            group.number = number
        self._rows_until_cut = math.ceil(self.tree.root.count * (self.growth - 1))

    def _numbers_for(self, new: Clustering) -> list[int]:
        """Groups that join leave a gap in the numbers, until a new group fills it."""
        kept = [None if g.forerunner is None else self._numbers[g.forerunner] for g in new.groups]
        unused = (number for number in itertools.count() if number not in kept)
        return [next(unused) if number is None else number for number in kept]


class _Predictor(VersionedAttributes):
    """The tree has y in its column `TARGET`. A row whose y is None is learned all the same."""

    _kind: ClassVar[str]

    def __init__(self, *, max_concepts: int | None = DEFAULT_CAP, **options: Any) -> None:
        self.max_concepts = max_concepts
        self.options = options
        given = _options(max_concepts, {"effort": "quick"} | options)
        self.tree = ConceptTree(**vars(given.with_target(TARGET, self._kind)))

    def learn_one(self, x: Row, y: Any) -> None:
        row = dict(x if type(x) is dict else cells_of(x, 0))
        if TARGET in row:
            raise CobwebError(f"the name {TARGET!r} is kept for the label; rename that feature")
        try:
            row[TARGET] = y if type(y) is str else plain(y)
        except UnusableError as reason:
            raise CobwebError(f"the label {reprlib.repr(y)} {str(reason).split(';')[0]}") from None
        try:
            with self.tree.model.lock:
                learn_one(self.tree.model, row)
        except CellError as error:
            if error.column != TARGET:
                raise
            raise CobwebError(f"the label {error.value} {error.reason}") from None

    def _guess(self, guess: Callable[[Model, Row, Hashable], Guess], x: Row, blank: Guess) -> Guess:
        """`blank` while the tree has no row with a label."""
        with (model := self.tree.model).lock:
            try:
                return guess(model, x, TARGET)
            except CobwebError:
                if TARGET in model.schema.by_name and has_learned(model, model.schema[TARGET]):
                    raise
                return blank


class CobwebRegressor(_Predictor, base.Regressor):
    """Predict a number from the nearest rows. `options` are those of `ConceptTree`."""

    _kind = "numeric"

    def predict_one(self, x: Row) -> float:
        """0 while the tree has no row with a number."""
        return self._guess(number_for, x, 0.0)


class CobwebClassifier(_Predictor, base.Classifier):
    """Predict a label from the nearest rows. `options` are those of `ConceptTree`."""

    _kind = "nominal"

    @property
    def _multiclass(self) -> bool:
        return True

    def predict_one(self, x: Row, **kwargs: Any) -> Any:
        """The likeliest label; or None, if no row in the tree has one."""
        return self._guess(value_for, x, None)

    def predict_proba_one(self, x: Row, **kwargs: Any) -> dict[Any, float]:
        """Each label seen so far, with its probability; or none, if no row in the tree has one."""
        return self._guess(chances_for, x, {})
