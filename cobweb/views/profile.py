"""What a set of rows looks like, column by column."""

import copy
import math
import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, Floats, Ints, Summaries
from cobweb.model import Model
from cobweb.privacy.sharing import LEAST_SHARE, are_few
from cobweb.schema.distributions import Circular, Normal, Shares, Summary, Uneven
from cobweb.schema.features import Column, Feature
from cobweb.schema.schema import Schema
from cobweb.schema.transform import RobustTransform
from cobweb.support.locks import cached
from cobweb.support.text import as_count
from cobweb.support.versions import arguments_in, keys, stored_fields
from cobweb.values import Value
from cobweb.views.heaps import HeapCounter, Heaps
from cobweb.views.leaf_samples import QUARTILE_ROWS, Quartiles, RowSample, quartiles_of
from cobweb.views.wild import Tame, WildFinder

Distribution = Summary | dict[str, Summary]  # by label, for a column of several features

_LEAST_REMAINDER = 1e-6  # of a sum of squares; if a subtraction leaves less, rounding spoils it
_KEYS = keys("schema", "origins", "rows", "slots", "counts", "moments", "quartiles")


class Weighted(NamedTuple):
    """The same rows by weight."""

    profile: "Profile"  # whose rows and counts are sums of weights
    squares: float  # the sum of the squared weights; for counts, just their sum
    are_counts: bool

    def state(self) -> list[Any]:
        return [self.profile.state(), self.squares, self.are_counts]


def weighted_among(model: Model, leaves: Ints) -> Weighted | None:
    """For the rows of these leaves, if they have weights."""
    hierarchy = model.hierarchy
    if not (hierarchy.is_weighted and len(leaves)):
        return None
    profile = Profile.among(model.schema, hierarchy.origins, hierarchy.weighted_total(leaves), 0)
    profile.heaps = HeapCounter.of(model).among(leaves, by_weight=True)
    profile.tame = WildFinder.of(model).among(leaves, profile.moments, profile.heaps, True)
    return Weighted(profile, float(hierarchy.squared_weights(leaves).sum()), hierarchy.has_counts)


class Profile:
    """The statistics of some rows, with their columns' names and units put back.

    The fields count each row once, as the rules for sharing must. If the rows are `weighted`,
    `summary` and `tallies` go by weight, but are scaled so that the rows still add up to `rows`.
    """

    def __init__(
        self,
        schema: Schema,
        origins: Floats,
        rows: float,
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
        self.withheld_rows: float = 0
        self.weighted: Weighted | None = None
        self.texts: dict[Hashable, str] = {}  # of one leaf, in the columns read by their meaning
        self._count_heaps: Callable[[], Heaps] | None = None  # which takes time
        self._find_tame: Callable[[Floats, Heaps], Tame | None] | None = None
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
            float(sizes[place]) if sizes[place] % 1 else int(sizes[place]),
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
        find_leaves = partial(hierarchy.weighted_sample, QUARTILE_ROWS, index)
        quartiles = quartiles_of(model, find_leaves()) if schema.with_transform else None
        summaries = hierarchy.summaries(np.array([index]))
        profile = cls.among(schema, hierarchy.origins, summaries, 0, quartiles)
        profile.sample = RowSample(model, find_leaves)
        owner = weakref.proxy(model)  # which may remember this profile
        profile._count_heaps = lambda: HeapCounter.of(owner).under(np.array([index]))
        profile._find_tame = lambda *whole: WildFinder.of(owner).under(index, *whole)
        if hierarchy.is_weighted:
            profile.weighted = weighted_among(model, hierarchy.leaves_under(index))
        return profile

    def with_sample(self, sample: RowSample) -> "Profile":
        """A copy that has a sample of its rows. A profile that is kept must not hold the tree."""
        profile = copy.copy(self)
        profile.sample = sample
        return profile

    @property
    def is_survey(self) -> bool:
        """Whether the rows have weights that are not counts."""
        return self.weighted is not None and not self.weighted.are_counts

    @property
    def weight(self) -> float:
        """That of all the rows."""
        return as_count(self.weighted.profile.rows) if self.weighted else self.rows

    @property
    def effective_rows(self) -> float:
        """So many rows of equal weight would give figures as sure as these (Kish, 1965)."""
        return self.weight**2 / self.weighted.squares if self.weighted else self.rows

    def scaled(self, rows: float) -> "Profile":
        """The figures by weight, as those of so many rows with no weights."""
        if self.weighted is None:
            return self
        own = self.weighted.profile
        factor = rows / own.rows
        counts: Any = own.counts * factor
        moments = own.moments * np.array([[factor], [1], [factor]])
        scaled = Profile(
            self.schema, self.origins, rows, own.slots, counts, moments, self.quartiles
        )
        scaled.heaps = own.heaps._replace(counts=own.heaps.counts * factor)
        scaled.withheld = own.withheld * factor
        scaled.withheld_rows = as_count(own.withheld_rows * factor)
        return scaled

    @property
    def by_weight(self) -> "Profile":
        """The profile whose fields are what `summary` and `tallies` tell."""
        return self._by_weight if self.weighted else self

    @cached
    def _by_weight(self) -> "Profile":
        return self.scaled(self.rows)

    @property
    def unweighted(self) -> "Profile":
        """The profile whose summaries count each row once."""
        return self._unweighted if self.weighted else self

    @cached
    def _unweighted(self) -> "Profile":
        plain = Profile(**arguments_in(stored_fields(self, _KEYS), _KEYS))
        plain.heaps = self.heaps
        return plain

    def state(self) -> dict[str, Any]:
        withheld = [self.withheld, self.withheld_rows]
        state = stored_fields(self, _KEYS) | {"heaps": list(self.heaps), "withheld": withheld}
        if self.tame:
            state["tame"] = list(self.tame)
        if self.texts:
            state["texts"] = self.texts
        return state | {"weighted": self.weighted.state()} if self.weighted else state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Profile":
        profile = cls(**arguments_in(state, _KEYS))
        profile.texts = state.get("texts", {})
        if "heaps" in state:
            profile.heaps = Heaps(*state["heaps"])
            profile.withheld, profile.withheld_rows = state["withheld"]
        if "tame" in state:
            profile.tame = Tame(*state["tame"])
        if "weighted" in state:
            by_weight, *rest = state["weighted"]
            profile.weighted = Weighted(cls.from_state(by_weight), *rest)
        return profile

    @cached
    def heaps(self) -> Heaps:
        """They are set by whoever knows the rows' leaves."""
        return self._count_heaps() if self._count_heaps else Heaps.none(self.moments[KNOWN])

    @cached
    def tame(self) -> Tame | None:
        """None if no number is wild. It is set as the heaps are."""
        return self._find_tame(self.moments, self.heaps) if self._find_tame else None

    @property
    def wild(self) -> Floats:
        """By position: how many numbers are wild."""
        return self.tame.wild if self.tame else np.zeros(self.moments.shape[1])

    @cached
    def tamed(self) -> "Profile":
        """Without the wild numbers of each column that has only a few."""
        is_few = are_few(self.wild)

        def tamed(each: Profile) -> tuple[Floats, Floats]:
            assert each.tame is not None
            moments = np.where(is_few, each.tame.moments, each.moments)
            return moments, np.where(is_few, each.tame.heap_counts, each.heaps.counts)

        return self._with_numbers(tamed) if is_few.any() else copy.copy(self)

    def without_codes(self, features: Sequence[Feature]) -> "Profile":
        """With blanks in place of these features' codes."""

        def blanked(each: Profile) -> tuple[Floats, Floats]:
            moments = each.moments.copy()
            counts = each.heaps.counts.copy()
            for feature in features:
                amounts = each._amounts(feature)
                if not amounts.codes:
                    continue
                at = feature.position
                mean = amounts.mean - each.origins[at]
                moments[:, at] = np.nan_to_num(
                    [amounts.count, mean, amounts.count * amounts.std**2]
                )
                codes = np.array(list(amounts.codes)) - each.origins[at]
                counts[:-1, at] *= ~np.isin(each.heaps.values[:, at], codes)
                counts[-1, at] = max(amounts.count - counts[:-1, at].sum(), 0)
            return moments, counts

        return self._with_numbers(blanked) if features else self

    def _with_numbers(self, change: Callable[["Profile"], tuple[Floats, Floats]]) -> "Profile":
        """A copy with other moments and counts of heaps, both by rows and by weight."""
        moments, counts = change(self)
        changed = Profile(
            self.schema, self.origins, self.rows, self.slots, self.counts, moments, self.quartiles
        )
        changed.heaps = self.heaps._replace(counts=counts)
        changed.withheld = self.withheld
        changed.withheld_rows = self.withheld_rows
        changed.sample = self.sample
        if self.weighted:
            by_weight = self.weighted.profile._with_numbers(change)
            changed.weighted = self.weighted._replace(profile=by_weight)
        return changed

    @cached
    def trimmed(self) -> "Profile":
        """Without the few numbers that a mean would give away, alone or among many equal ones."""
        if not self.heaps.are_exposed.any():
            return copy.copy(self)
        trimmed = self._trimmed_as(self.heaps)
        if self.weighted:
            trimmed.weighted = self.weighted._replace(
                profile=self.weighted.profile._trimmed_as(self.heaps)
            )
        return trimmed

    def _trimmed_as(self, unweighted: Heaps) -> "Profile":
        is_exposed = unweighted.are_exposed
        heaps = unweighted.trimmed(self.heaps.counts)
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

    def is_trimmed(self, feature: Feature) -> bool:
        """Whether a filter has left out some of its numbers, so that its mean is not the rows'."""
        return not feature.kind.is_counted and bool(self.withheld[feature.position] > 0)

    def lacks_mean(self, feature: Feature) -> bool:
        """Whether a filter has left at most its usual number, which says nothing of the mean."""
        return self.is_trimmed(feature) and not self.moments[M2, feature.position]

    def filled(self, feature: Feature) -> float:
        """The share of the rows that have a value. One that a filter has left out is no blank."""
        if self.weighted:
            return round(self.by_weight.filled(feature), 10)
        feature = self.schema.by_name[feature.column].words or feature  # nor is a word
        known = self.summary(feature).known
        if feature.kind.is_counted:
            rows = self.rows - self.withheld_rows
            return known / rows if rows else 1.0
        return float(known + self.withheld.item(feature.position)) / max(self.rows, 1)

    @cached
    def tallies(self) -> dict[int, dict[int, float]]:
        """Feature index -> slot -> count, commonest first.

        Ties go by the values' text, since slots are numbered in the order in which rows came.
        """
        if self.weighted:
            return self.by_weight.tallies
        values = self.schema.slot_value
        counts = self.counts.tolist()
        if self.counts.dtype.kind == "f":
            counts = list(map(as_count, counts))
        pairs = sorted(
            zip(self.slots.tolist(), counts, strict=True),
            key=lambda pair: (-pair[1], str(values[pair[0]]), isinstance(values[pair[0]], str)),
        )
        tallies: dict[int, dict[int, float]] = defaultdict(dict)
        for slot, count in pairs:
            tallies[self.schema.slot_feature[slot]][slot] = count
        return dict(tallies)

    def summary(self, feature: Feature) -> Summary:
        """A feature's distribution. That of one with no label sums up its column's others too."""
        if self.weighted:
            return self.by_weight.summary(feature)
        if feature.index not in self._summaries:
            column = self.schema.by_name[feature.column]
            summary = self._shares(feature) if feature.kind.is_counted else self._normal(feature)
            if not feature.label and len(column.features) > 1:
                # A set whose size a filter has left out still has its members counted.
                of_part = self._marked_summary if column.is_multivalued else self.summary
                summary = column.kind.summarise([summary, *map(of_part, column.features[1:])])
            self._summaries[feature.index] = summary
        return self._summaries[feature.index]

    def _shares(self, feature: Feature) -> Summary:
        tally = self.tallies.get(feature.index, {})
        return Shares([(self.schema.slot_value[slot], n) for slot, n in tally.items()], self.rows)

    def _amounts(self, feature: Feature) -> Normal:
        """The distribution of a feature's numbers as they are, with any codes set apart."""
        position = feature.position
        if position >= self.moments.shape[1] or not self.moments[KNOWN, position]:
            return Normal(0, np.nan, np.nan)
        known, mean, squares = self.moments[[KNOWN, MEAN, M2], position].tolist()
        mean += float(self.origins[position])
        plain = Normal(as_count(known), mean, math.sqrt(squares / known))
        transform = feature.transform
        if not (feature.transformed and transform and transform.sentinels):
            return plain
        masses = np.array(transform.point_masses)
        counts = self.heaps.counts_at(masses - self.origins[position], position)
        return _without_sentinels(plain, self._amounts(feature.transformed), transform, counts)

    def _normal(self, feature: Feature) -> Normal:
        plain = self._amounts(feature)
        transform = feature.transform
        if not (plain.known and feature.transformed and transform and transform.is_needed):
            return plain
        reshaped = self._amounts(feature.transformed)
        if transform.turn:
            mean = float(transform.inverse(reshaped.mean)) if reshaped.count else plain.mean
            std = reshaped.std * transform.unit if reshaped.count else plain.std
            return Circular(plain.count, mean, std, reshaped, codes=plain.codes)
        if not transform.is_uneven:
            return plain
        # A sample may miss rare cells.
        quartiles = self.quartiles.get(feature.position, [plain.mean] * 3)
        return Uneven(
            plain.count, plain.mean, plain.std, tuple(quartiles), reshaped, codes=plain.codes
        )

    def base(self, feature: Feature) -> float:
        """The rows on which a feature's mean or rate rests: a survey's, or a table's counts."""
        is_tabulated = self.weighted and self.weighted.are_counts
        summary = (self.scaled(self.weight) if is_tabulated else self.unweighted).summary(feature)
        return as_count(summary.count if isinstance(summary, Normal) else summary.known)

    def known(self, column: Column) -> float:
        """How many of the rows have a value in this column."""
        return max((self.summary(feature).known for feature in column.stated), default=0)

    def distribution(self, column: Column) -> Distribution:
        """The column's one summary, or else one for each of its labelled features.

        This is for users, so its counts are sums of weights. The weights' own counts each row once.
        """
        if column.weighs_rows:
            return self.unweighted.summary(column.features[0])
        profile = self.scaled(self.weight)
        by_label = {feature.label: profile._marked_summary(feature) for feature in column.stated}
        return by_label.get("", by_label)

    def _marked_summary(self, feature: Feature) -> Summary:
        summary = self.summary(feature)
        is_held = feature.position < len(self.withheld)
        if isinstance(summary, Normal) and is_held and self.is_trimmed(feature):
            return replace(summary, withheld=as_count(self.withheld.item(feature.position)))
        return summary

    def distributions(self) -> dict[Hashable, Distribution]:
        return {column.name: self.distribution(column) for column in self.schema.columns}

    def _has_values(self, feature: Feature) -> bool:
        summary = self.summary(feature)
        return summary.known > (sum(summary.codes.values()) if isinstance(summary, Normal) else 0)

    def usual_row(self) -> dict[Hashable, Value]:
        """The commonest value or the mean of each column that has any."""
        row: dict[Hashable, Value] = {}
        for column in self.schema.columns:
            features = column.predicted
            if column.stated and all(map(self._has_values, features)):
                parts = [feature.kind.usual(self.summary(feature)) for feature in features]
                row[column.name] = column.kind.value_of(*parts)
        return row | self.texts


def _without_sentinels(
    plain: Normal, reshaped: Normal, transform: RobustTransform, counts: Floats
) -> Normal:
    """The distribution of a column's amounts, given the cells counted at each point mass.

    A pooled leaf does not say which point masses it has, so the counts may fall short.
    """
    masses = np.array(transform.point_masses)
    at_masses = max(plain.count - reshaped.count, 0)
    are_exact = abs(counts.sum() - at_masses) <= 1e-11 * plain.count
    if not are_exact:
        shares = np.cumsum(counts + 1e-9) / (counts + 1e-9).sum()
        ends = shares * at_masses
        counts = np.diff(ends if at_masses % 1 else ends.round(), prepend=0)
    coded = np.where(np.isin(masses, transform.sentinels), counts, 0)
    codes = {mass: as_count(float(n)) for mass, n in zip(masses.tolist(), coded, strict=True) if n}
    count = as_count(plain.count - sum(codes.values()))
    if count <= 1e-11 * plain.count:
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
