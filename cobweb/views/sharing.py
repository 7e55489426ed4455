"""The filter that stands between a tree's statistics and whatever is made to be passed on.

A shared output is given only the schema and the profiles that come out of a `Filter`.
`privacy/sharing.py` has the rule, and `clustering/shared.py` applies the filter to groups.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, MISSING, ROOT, Floats, Ints
from cobweb.engine.arrays import sums
from cobweb.model import Model
from cobweb.privacy.identifiers import RARE
from cobweb.privacy.sharing import (
    LEAST_ROWS,
    LEAST_SHARE,
    OTHER,
    Mask,
    are_common,
    are_few,
    rounded,
    rounded_outward,
    shown_parts,
)
from cobweb.schema.features import Feature
from cobweb.schema.kinds.date import Date
from cobweb.schema.kinds.numeric import Numeric
from cobweb.schema.kinds.ordinal import Ordinal
from cobweb.schema.schema import Schema
from cobweb.schema.transform import RobustTransform
from cobweb.values import Value
from cobweb.views.leaf_samples import positions_of
from cobweb.views.profile import Profile

FINE = 0.01  # of a spread: how finely a figure that may be one row's own number is given


def is_from_rows(schema: Schema, feature: Feature, value: Value) -> bool:
    """Whether a counted value is the rows' own, unlike an hour, a weekday or a scale's level."""
    kind = schema[feature.column].kind
    if isinstance(kind, Date) or (isinstance(kind, Ordinal) and value in kind.levels):
        return False
    return feature.kind.may_identify or feature.kind.is_multivalued


def shareable_slots(profiles: Sequence[Profile]) -> Mask:
    """By slot: whether its value may be shown, given the profiles of the groups that are."""
    schema = profiles[0].schema
    is_shareable = np.array([True, *(not is_from_rows(schema, *pair) for pair in schema.values())])
    for profile in profiles:
        is_shareable[profile.slots[are_common(profile.counts, profile.rows)]] = True
    is_shareable[[feature.slots[RARE] for feature in schema.features if RARE in feature.slots]] = 0
    return is_shareable


class Filter:
    """Lets everything through, for one's own use. `SharingFilter` holds things back.

    Attributes
    ----------
    schema : Schema
        That of what comes out. Its features have the same indexes and positions as before.
    origins : ndarray
        From which the means that come out are measured.
    slots : ndarray
        For each slot that goes in, the one that comes out, which may be MISSING.
    """

    shows_rows = True

    def __init__(self, overall: Profile) -> None:
        self.schema = overall.schema
        self.origins = overall.origins
        self.slots: Ints = np.arange(len(overall.schema.slot_value))

    def profile(self, profile: Profile, withheld: Mask | None = None) -> Profile:
        """What may be shown of some rows, without the numbers at the `withheld` positions."""
        return profile

    def rests_on_few(self, profile: Profile) -> Mask:
        """By position: whether the mean of these rows would give a few of their numbers away."""
        return are_few(profile.moments[KNOWN])

    def ranges(self, ranges: Floats) -> Floats:
        """What may be shown of [lowest | highest, position]."""
        return ranges


class SharingFilter(Filter):
    """Keeps the values that are common in one of some groups, and counts the others as `pool`.

    The first of the `profiles` is that of all rows. `ranges` is [lowest | highest, position], and
    is infinite where it is not known.
    """

    shows_rows = False

    def __init__(self, profiles: Sequence[Profile], ranges: Floats, pool: str = OTHER) -> None:
        overall = profiles[0]
        self._ends = _possible_point_masses(overall, ranges)
        known = overall.moments[KNOWN]
        self._is_scarce = known < LEAST_ROWS
        self.schema = _without_values(overall.schema)
        for feature in self.schema.with_transform:
            plain, transformed = positions_of(feature)
            assert feature.transform is not None
            feature.transform = _blurred(feature.transform, known[plain], known[transformed])

        # The engine measures from the first row's numbers.
        means = overall.origins + overall.moments[MEAN]
        self.origins = np.where(self._is_scarce, 0, rounded(means, overall.stds))

        # In the order of their arrival, values would tell which the first rows had.
        values = list(overall.schema.values())
        shareable = np.flatnonzero(shareable_slots(profiles))[1:].tolist()
        self.slots = np.full(len(values) + 1, MISSING, np.int64)
        for slot in sorted(shareable, key=lambda slot: repr(values[slot - 1][1])):
            feature, value = values[slot - 1]
            self.slots[slot] = self.schema.add_value(self.schema.features[feature.index], value)
        for feature in overall.schema.features:
            own = np.array(list(feature.slots.values()), np.int64)
            hidden = own[self.slots[own] == MISSING]
            # A row may have several members, so their counts cannot be added up.
            if len(hidden) and not feature.kind.is_multivalued:
                shared_feature = self.schema.features[feature.index]
                self.slots[hidden] = self.schema.add_value(shared_feature, pool)

    def profile(self, profile: Profile, withheld: Mask | None = None) -> Profile:
        counts = sums(self.slots[profile.slots], profile.counts, 1).astype(np.int64)
        counts[MISSING] = 0
        if profile.rows < LEAST_ROWS:
            counts[:] = 0
        slots = np.flatnonzero(counts)

        moments = profile.moments.copy()
        moments[MEAN] += profile.origins - self.origins
        is_withheld = are_few(moments[KNOWN])
        if withheld is not None:
            is_withheld |= withheld
        is_trimmed = self._trim_to_ends(moments)
        for feature in self.schema.with_transform:
            plain, transformed = positions_of(feature)
            # Beside a point mass such as 0, a mean would give the few other numbers away.
            if is_withheld[transformed] and not is_withheld[plain]:
                is_trimmed[plain] = self._trim_to_point_mass(moments, feature)
                is_withheld[plain] = not is_trimmed[plain]
            is_withheld[transformed] |= is_withheld[plain]
        moments[:, is_withheld | (moments[KNOWN] == 0)] = 0
        quartiles = {
            position: _rounded_quartiles(three)
            for position, three in profile.quartiles.items()
            if not is_withheld[position]
        }
        shared = Profile(
            self.schema, self.origins, profile.rows, slots, counts[slots], moments, quartiles
        )
        shared.withheld = is_withheld | is_trimmed
        shared.lacks_rows = profile.rows < LEAST_ROWS
        shared.sample = profile.sample
        return shared

    def rests_on_few(self, profile: Profile) -> Mask:
        moments = profile.moments.copy()
        moments[MEAN] += profile.origins - self.origins
        return are_few(moments[KNOWN]) | self._trim_to_ends(moments)

    def _trim_to_ends(self, moments: Floats) -> Mask:
        """Where nearly all cells are at an end of the range, leave out the others. Say where."""
        is_trimmed = np.zeros(moments.shape[1], bool)
        varies = moments[M2] > (1e-6 * np.ptp(self._ends, axis=0)) ** 2  # by more than rounding
        for end in self._ends - self.origins:
            others = _effective_cells(moments, end)
            at = varies & are_few(others) & (others <= LEAST_SHARE * moments[KNOWN])
            moments[KNOWN, at] -= others[at]
            moments[MEAN, at] = end[at]
            moments[M2, at] = 0
            is_trimmed |= at
        return is_trimmed

    def _trim_to_point_mass(self, moments: Floats, feature: Feature) -> bool:
        """If nearly all cells are at a point mass, leave out the others. Say whether it did."""
        plain, transformed = positions_of(feature)
        cells, others = moments[KNOWN, [plain, transformed]]
        masses = feature.transform.point_masses if feature.transform else ()
        if len(masses) != 1 or not are_few(others) or others > LEAST_SHARE * cells:
            return False
        moments[:, plain] = cells - others, masses[0] - self.origins[plain], 0
        return True

    def ranges(self, ranges: Floats) -> Floats:
        return np.where(self._is_scarce, 0, rounded_outward(ranges))


def _effective_cells(moments: Floats, end: Floats) -> Floats:
    """How many cells make up the distance of a mean from an end, by Kish's (1965) effective size.

    It is exact if those cells are equal, and otherwise lower.
    """
    gap = moments[MEAN] - end
    total = moments[KNOWN] * gap
    with np.errstate(all="ignore"):
        return np.asarray(np.rint(total**2 / (moments[M2] + total * gap)))


def _possible_point_masses(overall: Profile, ranges: Floats) -> Floats:
    """The ends of the columns that have no transform to name their point masses; else NaN.

    A flag is left alone if both its values are common, as a category would be.
    """
    schema = overall.schema
    ends = np.full(ranges.shape, np.nan)
    for column in schema.columns:
        feature = column.features[0]
        is_declared_plain = column.name in schema.options.plain
        if isinstance(column.kind, Numeric) and not (feature.transform or is_declared_plain):
            ends[:, feature.position] = ranges[:, feature.position]
    ends[~np.isfinite(ends)] = np.nan
    known, means, m2 = overall.moments[[KNOWN, MEAN, M2]]
    below, above = abs(ends - overall.origins - means)
    is_flag = np.isclose(m2, known * below * above, rtol=1e-9, atol=0)  # the most that it can be
    are_both_common = known * np.minimum(below, above) > (LEAST_ROWS - 0.5) * (below + above)
    return np.where(is_flag & are_both_common, np.nan, ends)


def _without_values(schema: Schema) -> Schema:
    empty = schema.copy()
    for feature in empty.features:
        feature.slots.clear()
    del empty.slot_feature[1:]
    del empty.slot_value[1:]
    return empty


def _blurred(transform: RobustTransform, cells: float, ordinary_cells: float) -> RobustTransform:
    """Nearly the same transform. Its edge and its fences were fitted to single rows' numbers."""
    if cells < LEAST_ROWS:
        return RobustTransform(0.0, 1.0, 0, 0.0, 1.0)
    edge, unit = rounded([transform.edge, transform.unit], FINE * transform.unit).tolist()
    fences = [transform.low, transform.high]
    low, high = rounded(fences, FINE * (transform.high - transform.low)).tolist()
    point_masses = () if are_few(cells - ordinary_cells) else transform.point_masses
    return replace(transform, edge=edge, unit=unit, low=low, high=high, point_masses=point_masses)


def _rounded_quartiles(quartiles: list[float]) -> list[float]:
    spread = quartiles[2] - quartiles[0]
    return list(rounded(quartiles, FINE * np.minimum(np.abs(quartiles), spread)).tolist())


class ShownConcepts:
    """The profiles of those concepts that may be shown, each beside its parent and its siblings.

    `given` has, by id, the filtered profiles of the root and of any concepts that are groups. If
    those leave something out, so do the concepts below them.
    """

    def __init__(self, model: Model, sharing: Filter, given: Mapping[int, Profile]) -> None:
        self._model = model
        self.filter = sharing
        self._profiles: dict[int, Profile | None] = dict(given)
        for concept_id, profile in given.items():
            if concept_id >= 0:
                sample = Profile.of(model, model.hierarchy.index_of(concept_id)).sample
                assert sample is not None
                self._profiles[concept_id] = profile.with_sample(sample)

    @classmethod
    def without_groups(cls, model: Model, rows: bool) -> "ShownConcepts":
        """The root's children stand in for groups."""
        overall = Profile.of(model, ROOT)
        tops = [Profile.of(model, child) for child in model.hierarchy.children(ROOT)]
        sharing = (
            Filter(overall) if rows else SharingFilter([overall, *tops], model.hierarchy.ranges)
        )
        return cls(model, sharing, {ROOT: sharing.profile(overall)})

    def profile(self, concept_id: int) -> Profile | None:
        """None if the concept's figures would give few rows away, alone or by subtraction."""
        hierarchy = self._model.hierarchy
        if concept_id not in self._profiles:
            index = hierarchy.index_of(concept_id)
            if self.filter.shows_rows:
                return Profile.of(self._model, index)
            self._divide(int(hierarchy.parents(index)))
        return self._profiles[concept_id]

    def _divide(self, index: int) -> None:
        hierarchy = self._model.hierarchy
        whole = self.profile(int(hierarchy.ids(index)))
        children = np.array(hierarchy.children(index))
        children = children[np.argsort(hierarchy.ids(children))]
        is_shown = shown_parts(hierarchy.sizes(children))
        known = hierarchy.moments(children)[:, KNOWN]
        # The children that are not shown count as one part, whose figures subtraction gives.
        rest = known[~is_shown].sum(axis=0)
        is_known = np.zeros(known.shape, bool)
        is_known[is_shown] = shown_parts(np.vstack([known[is_shown], rest * are_few(rest)]))[:-1]
        for place, child in enumerate(children.tolist()):
            profile = None
            if whole is not None and not whole.lacks_rows and is_shown[place]:
                withheld = (whole.withheld | ~is_known[place]) & (known[place] > 0)
                profile = self.filter.profile(Profile.of(self._model, child), withheld)
            self._profiles.setdefault(int(hierarchy.ids(child)), profile)
