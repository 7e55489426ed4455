"""What a set of rows looks like, column by column."""

import copy
import math
import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, Floats, Ints, Summaries
from cobweb.model import Model
from cobweb.privacy.sharing import LEAST_SHARE
from cobweb.schema.distributions import Circular, Normal, Shares, Summary, Uneven
from cobweb.schema.features import Column, Feature
from cobweb.schema.schema import Schema
from cobweb.schema.transform import RobustTransform
from cobweb.support.locks import cached
from cobweb.support.versions import arguments_in, keys, stored_fields
from cobweb.values import Value
from cobweb.views.heaps import HeapCounter, Heaps
from cobweb.views.leaf_samples import QUARTILE_ROWS, Quartiles, RowSample, quartiles_of

Distribution = Summary | dict[str, Summary]  # by label, for a column of several features

_LEAST_REMAINDER = 1e-6  # of a sum of squares; if a subtraction leaves less, rounding spoils it
_KEYS = keys("schema", "origins", "rows", "slots", "counts", "moments", "quartiles")


class Profile:
    """The statistics of some rows, with their columns' names and units put back."""

    def __init__(
        self,
        schema: Schema,
        origins: Floats,
        rows: int,
        slots: Ints,
        counts: Ints,
        moments: Floats,
        quartiles: Quartiles | None = None,
    ) -> None:
        self.schema = schema
        self.origins = origins
        self.rows = rows
        self.slots = slots
        self.counts = counts
        self.moments = moments
        self.quartiles = quartiles or {}
        self.sample: RowSample | None = None  # of the rows, while they are being described
        # What a filter has left out: by position, so many numbers; and so many whole rows.
        self.withheld: Floats = np.zeros(moments.shape[1])
        self.withheld_rows = 0
        self._count_heaps: Callable[[], Heaps] | None = None  # which takes time
        self._summaries: dict[int, Summary] = {}

    @classmethod
    def among(
        cls,
        schema: Schema,
        origins: Floats,
        summaries: Summaries,
        place: int,
        quartiles: Quartiles | None = None,
    ) -> "Profile":
        """The profile of one of these summaries."""
        sizes, starts, slots, counts, moments = summaries
        cells = slice(starts[place], starts[place + 1])
        return cls(
            schema,
            origins,
            int(sizes[place]),
            slots[cells],
            counts[cells],
            moments[place],
            quartiles,
        )

    @classmethod
    def of(cls, model: Model, index: int) -> "Profile":
        """The profile of the concept at this index."""
        hierarchy = model.hierarchy
        schema = model.schema
        find_leaves = partial(hierarchy.sample, QUARTILE_ROWS, index)
        quartiles = quartiles_of(model, find_leaves()) if schema.with_transform else None
        summaries = hierarchy.summaries(np.array([index]))
        profile = cls.among(schema, hierarchy.origins, summaries, 0, quartiles)
        profile.sample = RowSample(hierarchy, find_leaves)
        owner = weakref.proxy(model)  # which may remember this profile
        profile._count_heaps = lambda: HeapCounter.of(owner).under(np.array([index]))
        return profile

    def with_sample(self, sample: RowSample) -> "Profile":
        """A copy that has a sample of its rows. A profile that is kept must not hold the tree."""
        profile = copy.copy(self)
        profile.sample = sample
        return profile

    def state(self) -> dict[str, Any]:
        withheld = [self.withheld, self.withheld_rows]
        return stored_fields(self, _KEYS) | {"heaps": list(self.heaps), "withheld": withheld}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Profile":
        profile = cls(**arguments_in(state, _KEYS))
        if "heaps" in state:
            profile.heaps = Heaps(*state["heaps"])
            profile.withheld, profile.withheld_rows = state["withheld"]
        return profile

    @cached
    def heaps(self) -> Heaps:
        """They are set by whoever knows the rows' leaves."""
        return self._count_heaps() if self._count_heaps else Heaps.none(self.moments[KNOWN])

    @cached
    def trimmed(self) -> "Profile":
        """Without the few numbers that a mean would give away, alone or among many equal ones."""
        is_exposed = self.heaps.are_exposed
        if not is_exposed.any():
            return copy.copy(self)
        heaps = self.heaps.trimmed()
        usual = np.where(heaps.known > 0, heaps.usual_values, 0)
        moments = np.where(is_exposed, [heaps.known, usual, np.zeros(len(usual))], self.moments)
        quartiles = {
            at: [float(usual[at] + self.origins[at])] * 3 if is_exposed[at] else three
            for at, three in self.quartiles.items()
        }
        trimmed = Profile(
            self.schema, self.origins, self.rows, self.slots, self.counts, moments, quartiles
        )
        trimmed.heaps = heaps
        return trimmed

    @property
    def lacks_rows(self) -> bool:
        """Whether a filter has left out some whole rows."""
        return self.withheld_rows > 0

    @property
    def stds(self) -> Floats:
        """By position: the standard deviation, or 0 with no cells."""
        return np.asarray(np.sqrt(self.moments[M2] / np.maximum(self.moments[KNOWN], 1)))

    def is_withheld(self, feature: Feature) -> bool:
        """Whether a filter has left too little of this feature for it to stand for the rows."""
        if self.lacks_rows and self.withheld_rows == self.rows:
            return True
        if feature.kind.is_counted:
            return False
        known, _, squares = self.moments[:, feature.position]
        withheld = self.withheld[feature.position]
        return bool(squares == 0 and withheld > LEAST_SHARE * (known + withheld))

    def filled(self, feature: Feature) -> float:
        """The share of the rows that have a value. One that a filter has left out is no blank."""
        feature = self.schema.by_name[feature.column].words or feature  # nor is a word
        known = self.summary(feature).known
        if feature.kind.is_counted:
            rows = self.rows - self.withheld_rows
            return known / rows if rows else 1.0
        return float(known + self.withheld.item(feature.position)) / max(self.rows, 1)

    @cached
    def tallies(self) -> dict[int, dict[int, int]]:
        """Feature index -> slot -> count, commonest first.

        Ties go by the values' text, since slots are numbered in the order in which rows came.
        """
        values = self.schema.slot_value
        pairs = sorted(
            zip(self.slots.tolist(), self.counts.tolist(), strict=True),
            key=lambda pair: (-pair[1], str(values[pair[0]]), isinstance(values[pair[0]], str)),
        )
        tallies: dict[int, dict[int, int]] = defaultdict(dict)
        for slot, count in pairs:
            tallies[self.schema.slot_feature[slot]][slot] = count
        return dict(tallies)

    def summary(self, feature: Feature) -> Summary:
        """A feature's distribution. That of one with no label sums up its column's others too."""
        if feature.index not in self._summaries:
            column = self.schema.by_name[feature.column]
            summary = self._shares(feature) if feature.kind.is_counted else self._normal(feature)
            if not feature.label and len(column.features) > 1:
                summary = column.kind.summarise([summary, *map(self.summary, column.features[1:])])
            self._summaries[feature.index] = summary
        return self._summaries[feature.index]

    def _shares(self, feature: Feature) -> Summary:
        tally = self.tallies.get(feature.index, {})
        return Shares([(self.schema.slot_value[slot], n) for slot, n in tally.items()], self.rows)

    def _normal(self, feature: Feature) -> Normal:
        position = feature.position
        if position >= self.moments.shape[1] or not self.moments[KNOWN, position]:
            return Normal(0, np.nan, np.nan)
        known, mean, squares = self.moments[[KNOWN, MEAN, M2], position].tolist()
        mean += float(self.origins[position])
        plain = Normal(int(known), mean, math.sqrt(squares / known))
        transform = feature.transform
        if not (feature.transformed and transform and transform.is_needed):
            return plain
        reshaped = self._normal(feature.transformed)
        if transform.sentinels:
            masses = np.array(transform.point_masses)
            counts = self.heaps.counts_at(masses - self.origins[position], position)
            plain = _without_sentinels(plain, reshaped, transform, counts)
        if transform.turn:
            mean = float(transform.inverse(reshaped.mean)) if reshaped.count else plain.mean
            std = reshaped.std * transform.unit if reshaped.count else plain.std
            return Circular(plain.count, mean, std, reshaped, codes=plain.codes)
        if not transform.is_uneven:
            return plain
        quartiles = self.quartiles.get(position, [plain.mean] * 3)  # a sample may miss rare cells
        return Uneven(
            plain.count, plain.mean, plain.std, tuple(quartiles), reshaped, codes=plain.codes
        )

    def known(self, column: Column) -> int:
        """How many of the rows have a value in this column."""
        return max(self.summary(feature).known for feature in column.stated)

    def distribution(self, column: Column) -> Distribution:
        """The column's one summary, or else one for each of its labelled features."""
        by_label = {feature.label: self.summary(feature) for feature in column.stated}
        return by_label.get("", by_label)

    def distributions(self) -> dict[Hashable, Distribution]:
        return {column.name: self.distribution(column) for column in self.schema.columns}

    def _has_values(self, feature: Feature) -> bool:
        summary = self.summary(feature)
        return summary.known > (sum(summary.codes.values()) if isinstance(summary, Normal) else 0)

    def usual_row(self) -> dict[Hashable, Value]:
        """The commonest value or the mean of each column that has any."""
        row = {}
        for column in self.schema.columns:
            features = column.predicted
            if all(map(self._has_values, features)):
                parts = [feature.kind.usual(self.summary(feature)) for feature in features]
                row[column.name] = column.kind.value_of(*parts)
        return row


def _without_sentinels(
    plain: Normal, reshaped: Normal, transform: RobustTransform, counts: Floats
) -> Normal:
    """The distribution of a column's amounts, given the cells counted at each point mass.

    A pooled leaf does not say which point masses it has, so the counts may fall short.
    """
    masses = np.array(transform.point_masses)
    at_masses = max(plain.count - reshaped.count, 0)
    are_exact = counts.sum() == at_masses
    if not are_exact:
        shares = np.cumsum(counts + 1e-9) / (counts + 1e-9).sum()
        counts = np.diff((shares * at_masses).round(), prepend=0)
    coded = np.where(np.isin(masses, transform.sentinels), counts, 0)
    codes = {mass: int(n) for mass, n in zip(masses.tolist(), coded, strict=True) if n}
    count = plain.count - sum(codes.values())
    if not count:
        return Normal(0, np.nan, np.nan, codes=codes)

    mean = plain.mean - coded @ (masses - plain.mean) / count
    all_squares = plain.count * (plain.std**2 + (plain.mean - mean) ** 2)
    squares = all_squares - coded @ (masses - mean) ** 2
    if not (are_exact and squares >= _LEAST_REMAINDER * all_squares):
        # A point on either side of the transformed mean. That is exact unless there is skew.
        sides = np.nan_to_num(reshaped.mean + reshaped.std * np.array([-1, 1]))
        numbers = np.append(transform.inverse(sides), masses)
        weights = np.append([reshaped.count / 2] * 2, counts - coded)
        mean = np.average(numbers, weights=weights)
        squares = weights @ (numbers - mean) ** 2
    return Normal(count, float(mean), math.sqrt(squares / count), codes=codes)
