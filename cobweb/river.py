"""river models. They take text, numbers, dates and holes, with no scaling or encoding."""

import itertools
import math
import warnings
from collections import Counter, deque
from typing import Any, ClassVar

from cobweb.clustering import Clustering, Group
from cobweb.errors import CobwebError, CobwebWarning
from cobweb.schema.frames import Row, frame_of
from cobweb.schema.options import Options
from cobweb.schema.values import Value, cell_value, key_of, plain
from cobweb.support.checks import whole
from cobweb.support.extras import importing
from cobweb.support.limits import MAX_CONCEPTS
from cobweb.support.pickling import VersionedAttributes
from cobweb.tree import ConceptTree

with importing("river"):
    from river import base

__all__ = ["TARGET", "CobwebClassifier", "CobwebClusterer", "CobwebRegressor"]

DEFAULT_CAP = 20_000  # a stream has no end, so an uncapped tree would fill the memory
RECENT_ROWS = 256  # on which one cut's groups are matched with the next's
TARGET = ("target",)  # not text or a number, since a feature of any such name may yet arrive


class CobwebClusterer(VersionedAttributes, base.Clusterer):
    """Divide a stream into `n_clusters` groups or, given None, the clearest number.

    The tree is cut again whenever the rows have grown by the factor `growth`, and each new group
    takes the number of the old one that it overlaps most. `options` are those of `ConceptTree`.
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
        self.n_clusters, self.growth = n_clusters, growth
        self.max_concepts, self.options = max_concepts, options
        self.tree = ConceptTree(max_concepts=max_concepts, **options)
        self.groups: dict[int, Group] = {}  # by the number that `predict_one` gives
        self._clustering: Clustering | None = None
        self._numbers: list[int] = []  # for each of the clustering's groups
        self._recent: deque[Row] = deque(maxlen=RECENT_ROWS)
        self._rows_until_cut = 1

    def learn_one(self, x: Row) -> None:
        schema = self.tree._model.schema
        withheld = len(schema.withheld)
        self.tree.learn_one(x)
        self._recent.append(dict(x))
        self._rows_until_cut -= 1
        # The latest cut must not go on holding values that the tree has lost or masked.
        has_lost = schema is not self.tree._model.schema or (
            len(schema.withheld) > withheld and self._has_cut_values_of(schema.withheld)
        )
        if self._rows_until_cut <= 0 or has_lost:
            self.refresh()

    def _has_cut_values_of(self, values: dict[int, Value]) -> bool:
        held = self._clustering._predictor.schema.slot_value if self._clustering else []
        return any(held[slot : slot + 1] == [value] for slot, value in values.items())

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no cell that the tree may not."""
        schema = self.tree._model.schema
        rows: list[dict[Any, Any]] = [{} for _ in self._recent]
        for cells in frame_of(list(self._recent), schema.nesting).columns:
            column = schema.by_name.get(cells.name)
            if column and not column.is_several:
                for place, row in enumerate(range(len(rows)) if cells.rows is None else cells.rows):
                    feature, value = column.features[0], cell_value(cells[place])
                    if value is None or key_of(value) not in feature.vocabulary.withheld:
                        rows[row][cells.name] = schema.masked(feature, value)
        return super().__getstate__() | {"_recent": deque(rows, RECENT_ROWS)}

    def predict_one(self, x: Row) -> int:
        """The row's cluster in the latest cut; 0 before any row is learned."""
        return self._numbers[self._clustering.predict([x])[0]] if self._clustering else 0

    def refresh(self) -> None:
        """Cut the tree now, without waiting for the schedule."""
        with warnings.catch_warnings():
            # Early in a stream, there are bound to be fewer groups than were asked for.
            warnings.simplefilter("ignore", CobwebWarning)
            new = self.tree.cut(self.n_clusters)
        self._numbers, self._clustering = self._numbers_for(new), new
        self.groups = dict(sorted(zip(self._numbers, new.groups, strict=True)))
        for number, group in self.groups.items():
            group.number = number
        self._rows_until_cut = math.ceil(self.tree.root.count * (self.growth - 1))

    def _numbers_for(self, new: Clustering) -> list[int]:
        """Pass old numbers on, the largest overlap first. Other groups get the lowest unused."""
        inherited: dict[int, int] = {}
        if (old := self._clustering) is not None:
            # Typical rows speak for the groups that have not been seen lately.
            typical = [group.typical_row for group in (*old.groups, *new.groups)]
            overlaps: Counter[tuple[int, int]] = Counter()
            for rows in (list(self._recent), typical):  # apart, since only the first are nested
                overlaps.update(zip(new.predict(rows).tolist(), old.predict(rows), strict=True))
            for (group, earlier), _ in overlaps.most_common():
                if self._numbers[earlier] not in inherited.values():
                    inherited.setdefault(group, self._numbers[earlier])
        unused = (number for number in itertools.count() if number not in inherited.values())
        return [inherited[group] if group in inherited else next(unused) for group in range(new.k)]


class _Predictor(VersionedAttributes):
    """The tree has y in its column `TARGET`. A row whose y is None is learned all the same."""

    _kind: ClassVar[str]

    def __init__(self, *, max_concepts: int | None = DEFAULT_CAP, **options: Any) -> None:
        self.max_concepts, self.options = max_concepts, options
        given = Options.checked(max_concepts=max_concepts, **options)
        self.tree = ConceptTree(**vars(given.with_target(TARGET, self._kind)))
        self._has_labels = False

    def learn_one(self, x: Row, y: Any) -> None:
        if TARGET in x:
            raise CobwebError(f"the name {TARGET!r} is kept for the label; rename that feature")
        self.tree.learn_one({**x, TARGET: y})
        self._has_labels = self._has_labels or plain(y) is not None


class CobwebRegressor(_Predictor, base.Regressor):
    """Predict a number from the nearest rows. `options` are those of `ConceptTree`."""

    _kind = "numeric"

    def predict_one(self, x: Row) -> float:
        """0 before any number is learned."""
        return float(self.tree.predict_column([x])[0]) if self._has_labels else 0.0


class CobwebClassifier(_Predictor, base.Classifier):
    """Predict a label from the nearest rows. `options` are those of `ConceptTree`."""

    _kind = "nominal"

    @property
    def _multiclass(self) -> bool:
        return True

    def predict_proba_one(self, x: Row, **kwargs: Any) -> dict[Any, float]:
        """Each label seen so far, with its probability."""
        if not self._has_labels:
            return {}
        labels, chances = self.tree.predict_column_proba([x], TARGET)
        return dict(zip(labels, chances[0].tolist(), strict=True))
