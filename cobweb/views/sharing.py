"""The filter that stands between a tree's statistics and whatever is made to be passed on.

A shared output is given only the schema and the profiles that come out of a `Filter`.
`privacy/sharing.py` has the rule, and `clustering/shared.py` applies the filter to groups.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cobweb.engine import KNOWN, MEAN, MISSING, ROOT, Floats, Ints
from cobweb.engine.arrays import sums
from cobweb.model import Model
from cobweb.privacy.identifiers import RARE
from cobweb.privacy.sharing import (
    FINE,
    LEAST_ROWS,
    OTHER,
    Mask,
    are_common,
    are_few,
    rounded,
    rounded_outward,
    rounded_quartiles,
    shown_parts,
)
from cobweb.schema.features import Column, Feature, vectors_of
from cobweb.schema.kinds.date import Date
from cobweb.schema.kinds.ordinal import Ordinal
from cobweb.schema.kinds.words import IN_FIGURES
from cobweb.schema.schema import Schema
from cobweb.schema.transform import RobustTransform
from cobweb.schema.vectors import Axes
from cobweb.values import Value
from cobweb.views.heaps import HeapCounter, Heaps
from cobweb.views.leaf_samples import positions_of
from cobweb.views.profile import Profile


def is_from_rows(schema: Schema, feature: Feature, value: Value) -> bool:
    """Whether a counted value is the rows' own, unlike an hour, a weekday or a scale's level."""
    kind = schema[feature.column].kind
    if feature is schema[feature.column].words:
        return value != IN_FIGURES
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

    def ranges(self, ranges: Floats) -> Floats:
        """What may be shown of [lowest | highest, position]."""
        return ranges


class SharingFilter(Filter):
    """Keeps the values that are common in one of some groups, and counts the others as `pool`.

    The first of the `profiles` is that of all rows. A column of vectors keeps the directions of the
    others' means, and of any `landmarks` that it has, as [landmark, axis].
    """

    shows_rows = False

    def __init__(
        self,
        profiles: Sequence[Profile],
        pool: str = OTHER,
        landmarks: Mapping[Hashable, Floats] = {},
    ) -> None:
        overall = profiles[0]
        known = overall.moments[KNOWN]
        self._is_scarce = known < LEAST_ROWS
        self.schema = _without_values(overall.schema)
        self._with_rare_codes: list[int] = []  # the indexes of features
        for feature in self.schema.with_transform:
            plain, transformed = positions_of(feature)
            fitted = feature.transform
            assert fitted is not None
            feature.transform = _blurred(fitted, known[plain], known[transformed])
            if fitted.sentinels and not feature.transform.sentinels:
                self._with_rare_codes.append(feature.index)
        for column in self.schema.with_vectors:
            self.schema.set_axes(
                column, _shared_axes(column, profiles, landmarks.get(column.name, []))
            )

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
        # The shared schema does not know a rare code, which would pass for an amount.
        coded = [profile.schema.features[index] for index in self._with_rare_codes]
        amounts = profile.tamed.without_codes(coded)
        # A transformed feature tells what the plain one does, so neither is shown in full alone.
        trimmed = amounts.trimmed
        is_exposed = trimmed.moments[KNOWN] < amounts.moments[KNOWN]
        is_withheld = by_column(self.schema, is_exposed) & ~is_exposed
        if withheld is not None:
            is_withheld |= by_column(self.schema, withheld)
        is_withheld |= trimmed.moments[KNOWN] == 0
        is_few = profile.rows < LEAST_ROWS
        whole = profile.without_codes(coded)
        shared = self._without(whole, trimmed, is_withheld, is_few)
        if whole.weighted and trimmed.weighted:
            by_weight = self._without(
                whole.weighted.profile, trimmed.weighted.profile, is_withheld, is_few
            )
            shared.weighted = whole.weighted._replace(profile=by_weight)
        return shared

    def _without(
        self, profile: Profile, trimmed: Profile, is_withheld: Mask, is_few: bool
    ) -> Profile:
        """The trimmed profile in the filter's terms, without the numbers that are withheld."""
        counts = sums(self.slots[profile.slots], profile.counts, 1).astype(profile.counts.dtype)
        counts[MISSING] = 0
        if is_few:
            counts[:] = 0
        slots = np.flatnonzero(counts)
        shift = profile.origins - self.origins
        moments = trimmed.moments.copy()
        moments[MEAN] += shift
        moments[:, is_withheld] = 0
        quartiles = {
            position: rounded_quartiles(three, profile.weighted is not None)
            for position, three in trimmed.quartiles.items()
            if not is_withheld[position]
        }
        shared = Profile(
            self.schema, self.origins, profile.rows, slots, counts[slots], moments, quartiles
        )
        values, heap_counts = trimmed.heaps
        shared.heaps = Heaps(values + shift, np.where(is_withheld, 0, heap_counts))
        shared.withheld = profile.withheld + profile.moments[KNOWN] - moments[KNOWN]
        shared.withheld_rows = profile.rows if is_few else profile.withheld_rows
        shared.sample = profile.sample
        return shared

    def ranges(self, ranges: Floats) -> Floats:
        return np.where(self._is_scarce, 0, rounded_outward(ranges))


def by_column(schema: Schema, marks: Mask) -> Mask:
    """Extend marks by position from each plain or transformed feature to the other."""
    extended = marks.copy()
    for feature in schema.with_transform:
        plain, transformed = positions_of(feature)
        extended[plain] = marks[plain] or marks[transformed]
        extended[transformed] = extended[plain]
    return extended


def _without_values(schema: Schema) -> Schema:
    empty = schema.copy()
    for feature in empty.features:
        feature.slots.clear()
    del empty.slot_feature[1:]
    del empty.slot_value[1:]
    return empty


def _shared_axes(column: Column, profiles: Sequence[Profile], landmarks: Iterable[Floats]) -> Axes:
    axes = column.axis_positions
    known = np.array([profile.moments[KNOWN, axes.start] for profile in profiles])
    means = np.array([(profile.origins + profile.moments[MEAN])[axes] for profile in profiles])
    shown = np.vstack([means[1:][known[1:] >= LEAST_ROWS], *landmarks])
    return vectors_of(column).axes.shared(known[0], shown)


def _blurred(transform: RobustTransform, cells: float, ordinary_cells: float) -> RobustTransform:
    """Nearly the same transform. Its edge and its fences were fitted to single rows' numbers."""
    if cells < LEAST_ROWS:
        return RobustTransform(0.0, 1.0, 0, 0.0, 1.0)
    if are_few(cells - ordinary_cells):  # too few rows have the point masses to show them
        transform = replace(transform, has_wild=True, point_masses=(), sentinels=())
    if transform.turn:  # which is cut at one of a few fixed places
        return transform
    edge, unit = rounded([transform.edge, transform.unit], FINE * transform.unit).tolist()
    fences = [transform.low, transform.high]
    low, high = rounded(fences, FINE * (transform.high - transform.low)).tolist()
    return replace(transform, edge=edge, unit=unit, low=low, high=high)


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
        sharing = Filter(overall) if rows else SharingFilter([overall, *tops])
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
        profiles = {}
        if whole is not None and not whole.lacks_rows and is_shown.any():
            parts = [Profile.of(self._model, child) for child in children[is_shown].tolist()]
            rest = HeapCounter.of(self._model).under(children[~is_shown])
            is_withheld = _hidden_with(rest, [part.tamed.heaps for part in parts])
            is_withheld |= _hidden_below(Profile.of(self._model, index), whole, parts)
            for child, part, withheld in zip(children[is_shown], parts, is_withheld, strict=True):
                profiles[child] = self.filter.profile(part, withheld)
        for child in children:
            self._profiles.setdefault(int(hierarchy.ids(child)), profiles.get(child))


def _hidden_below(own: Profile, shared: Profile, parts: Sequence[Profile]) -> Mask:
    """[part, position]: what to leave out, given a whole's own profile and its shared one.

    The parts leave out by themselves the few wild numbers that the whole does. Where the whole
    keeps its wild numbers, those that the parts lack must not be few.
    """
    tamed_away = own.moments[KNOWN] - own.tamed.moments[KNOWN]
    wild = np.array([part.wild for part in parts])
    is_shown = shown_parts([*wild, own.wild - wild.sum(axis=0)])[:-1]
    return np.asarray((shared.withheld > tamed_away) | (~is_shown & (wild >= LEAST_ROWS)))


def _hidden_with(rest: Heaps, parts: Sequence[Heaps]) -> Mask:
    """[part, position]: what to leave out, lest subtraction expose the cells that are not shown.

    Those are the `rest`, and what is trimmed from the parts. The smallest part that covers them is
    left out with them or, if none does, every part.
    """
    whole = rest._replace(counts=np.array([part.counts for part in parts]))
    shown = whole.trimmed()
    hidden = rest._replace(counts=rest.counts + (whole.counts - shown.counts).sum(axis=0))
    covers = ~hidden._replace(counts=hidden.counts + shown.counts).are_exposed
    smallest = np.where(covers, shown.known, np.inf).argmin(axis=0)
    is_company = np.equal.outer(np.arange(len(parts)), smallest) | ~covers.any(axis=0)
    return np.asarray(is_company & hidden.are_exposed)
