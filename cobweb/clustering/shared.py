"""Groups and their mixtures as they may be passed on."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cache

import numpy as np

from cobweb.clustering.edit import pooled_profile
from cobweb.clustering.group import Group
from cobweb.clustering.names import HIGHLIGHTS
from cobweb.clustering.predictor import Division, GroupPredictor
from cobweb.engine import KNOWN, MEAN, MISSING, Floats, Ints
from cobweb.engine.mixture import ComponentParams
from cobweb.mixture.bounds import WinsorBounds
from cobweb.mixture.model import Mixture
from cobweb.privacy.sharing import FINE, LEAST_ROWS, TOO_FEW, Mask, are_few, rounded
from cobweb.schema.distributions import Levels, Normal, Trait
from cobweb.schema.kinds.base import Measured
from cobweb.views.description import Describer
from cobweb.views.heaps import Heaps
from cobweb.views.profile import Profile
from cobweb.views.sharing import Filter, by_column

_NEVER = 1e100  # nats: the loss of a component that no row reaches


def profiles_of(groups: Sequence[Group]) -> list[Profile]:
    """That of all rows, and then those of the groups and of all their subgroups."""
    parts = [part._profile for group in groups for part in group._with_descendants()]
    return [groups[0]._overall, *parts]


def for_own_use(group: Group) -> Group:
    """A copy in which even a group of few rows is described."""
    group = copy(group)
    group.subgroups = tuple(map(for_own_use, group.subgroups))
    if group._profile.rows < LEAST_ROWS:
        describer = Describer(group._overall, shows_rows=True)
        group.features = describer.traits(group._profile)
        group.highlights = group.features[:HIGHLIGHTS]
        group.description = describer.description(group._profile, group.highlights)
        if not group.is_renamed:
            group.name = describer.name(group._profile)
    return group


# The groups


def shared_groups(groups: Sequence[Group], sharing: Filter) -> list[Group]:
    """Copies that hold only what the filter lets through."""
    shared = [_shared_group(group, sharing) for group in groups]
    own = groups[0]._overall
    # A group's mean is set against that of all rows, so wild numbers that no group keeps go too.
    is_tamed = are_few(np.max([group._profile.wild for group in groups], axis=0))
    overall = _shared_whole(own, [each._profile for each in shared], sharing, is_tamed)
    for group in shared:
        for part in group._with_descendants():
            part._overall = overall
    # The heaps have served. Only those at point masses, which the schema shows, are passed on.
    masses = Heaps.empty(sharing.schema, sharing.origins).values
    for profile in profiles_of(shared):
        for each in _both_ways(profile):
            each.heaps = each.heaps.only(masses)
    return shared


def _shared_group(own: Group, sharing: Filter) -> Group:
    group = copy(own)
    vars(group).pop("centre", None)  # which is cached
    group.subgroups = tuple(_shared_group(part, sharing) for part in own.subgroups)
    parts = [part._profile for part in group.subgroups]
    group._profile = _shared_whole(own._profile, parts, sharing)
    group._typical = group._profile
    if own._profile.rows >= LEAST_ROWS:
        group.features = [_shared_trait(trait, own, group._profile) for trait in own.features]
        group.highlights = [group.features[own.features.index(each)] for each in own.highlights]
        return group
    group.features = []
    group.highlights = []
    group.description = TOO_FEW
    if not own.is_renamed and TOO_FEW not in own.name:
        group.name = TOO_FEW
    return group


def _shared_whole(
    own: Profile, parts: Sequence[Profile], sharing: Filter, as_parts: Mask | bool = False
) -> Profile:
    """Leave out the few rows or cells that the parts do, or subtraction would give them.

    At the positions `as_parts`, it lacks what they do even if that is many cells.
    """
    whole = sharing.profile(own)
    if not parts:
        return whole
    together = pooled_profile(parts)
    lacks_few = are_few(sum(part.withheld_rows for part in parts))
    rest = whole.heaps._replace(counts=whole.heaps.counts - together.heaps.counts)
    is_short = by_column(whole.schema, rest.are_exposed | (as_parts & (rest.known > 0)))
    for ours, theirs, *each_part in zip(*map(_both_ways, (whole, together, *parts)), strict=True):
        if lacks_few:
            ours.slots = theirs.slots
            ours.counts = theirs.counts
            ours.withheld_rows = sum(part.withheld_rows for part in each_part)
        ours.withheld += np.where(is_short, ours.moments[KNOWN] - theirs.moments[KNOWN], 0)
        ours.moments[:, is_short] = theirs.moments[:, is_short]
        ours.heaps.counts[:, is_short] = theirs.heaps.counts[:, is_short]
    return whole


def _both_ways(profile: Profile) -> list[Profile]:
    """By rows and, if they have weights, by weight."""
    return [profile, profile.weighted.profile] if profile.weighted else [profile]


def _shared_trait(trait: Trait, own: Group, shared: Profile) -> Trait:
    """A median is often one row's own number, so it is rounded."""
    features = own._profile.schema[trait.column].stated
    if not features:  # it is of vectors
        return trait
    kind = features[0].kind
    summary = own._profile.summary(features[0])
    if not (isinstance(kind, Measured) and isinstance(summary, Normal)):
        return trait
    if isinstance(summary, Levels) or isinstance(trait.value, str):
        return trait
    centre = shared.summary(shared.schema.features[features[0].index])
    assert isinstance(centre, Normal)
    number = centre.centre if centre.count else float(shared.origins[features[0].position])
    trait = replace(trait, value=kind.in_own_terms(number))
    if trait.inside != summary.centre:  # it gives shares
        return trait
    overall = rounded(trait.overall, FINE * min(abs(trait.overall), summary.std))
    return replace(trait, inside=number, overall=float(overall))


# Their mixtures


def shared_predictor(
    own: GroupPredictor, profiles: dict[int, Profile], overall: Profile, sharing: Filter
) -> GroupPredictor:
    """Nearly the same mixtures, in the filter's terms. `profiles` has the rows of each node."""
    bounds = _shared_bounds(own, sharing)

    @cache
    def shown(node: int) -> Profile | None:
        if node not in profiles:
            return None
        parts = filter(None, map(shown, own.children.get(node, ())))
        return _shared_whole(profiles[node], list(parts), sharing)

    def shared(mixture: Mixture, nodes: range, own_slots: Ints) -> Mixture:
        parts = list(map(shown, nodes))
        moved = _with_origins(mixture, own.origins, sharing, parts, overall.stds)
        return _without_small(_with_slots(moved, own_slots, sharing), parts)._replace(bounds=bounds)

    top = shared(own.mixture, range(own.mixture.k), np.arange(len(sharing.slots)))
    if top.walls:
        top = top._replace(walls=top.walls.within(sharing.schema, sharing.origins))
    divisions = tuple(
        Division(node, shared(mixture, own.children[node], own.narrowed_slots))
        for node, mixture in own.divisions
    )
    slots = np.arange(len(sharing.schema.slot_value) if divisions else 0)
    return GroupPredictor(sharing.schema, sharing.origins, top, own.members, divisions, slots)


def _shared_bounds(own: GroupPredictor, sharing: Filter) -> WinsorBounds:
    bounds = own.mixture.bounds
    ends = own.ranges
    is_bounded = np.isfinite(ends[0])
    finite = np.where(is_bounded, ends, 0)
    fences = rounded(ends, FINE * (finite[1] - finite[0]))
    is_range = is_bounded & ~bounds.is_fenced
    low, high = np.where(is_range, sharing.ranges(finite), fences) - sharing.origins
    return WinsorBounds(low, high, rounded(bounds.give, bounds.give), bounds.is_fenced)


def _with_origins(
    mixture: Mixture, old: Floats, sharing: Filter, parts: Sequence[Profile | None], stds: Floats
) -> Mixture:
    """Where a group's figures leave out cells, so does its component's mean, or it is rounded."""
    own = mixture.components
    means = own.means + old
    is_trimmed = np.zeros(len(old), bool)
    for place, part in enumerate(parts):
        coarse = rounded(means[place], stds)
        if part is None:
            means[place] = coarse
            continue
        is_heaped = np.isfinite(part.heaps.values).any(axis=0)
        is_known = part.moments[KNOWN] > 0
        lacks_cells = part.withheld > 0
        shown = np.where(is_heaped, part.moments[MEAN] + part.origins, means[place])
        means[place, lacks_cells] = np.where(is_known, shown, coarse)[lacks_cells]
        is_trimmed |= lacks_cells & is_heaped
    # A column that does not count has no use for its means, which may be those of a single cell.
    means = np.where(own.half_precision > 0, means - sharing.origins, 0)
    return mixture._replace(components=_with_rounded_spreads(own._replace(means=means), is_trimmed))


def _with_rounded_spreads(own: ComponentParams, positions: Mask) -> ComponentParams:
    """The cells that were trimmed have a part in every component's variance."""
    is_rounded = positions & (own.half_precision > 0)
    coarse = rounded(own.half_precision, own.half_precision / 10)
    ratios = np.divide(coarse, own.half_precision, out=np.ones(coarse.shape), where=is_rounded)
    return own._replace(
        by_number=np.where(is_rounded, own.by_number.round(1), own.by_number),
        half_precision=np.where(is_rounded, coarse, own.half_precision),
        scales=own.scales * np.sqrt(ratios),
    )


def _with_slots(mixture: Mixture, own_slots: Ints, sharing: Filter) -> Mixture:
    """Values that are counted together have the sum of their chances."""
    n_slots = len(sharing.schema.slot_value)
    losses = mixture.components.by_slot[own_slots]
    is_heeded = losses.any(axis=1) & (sharing.slots != MISSING)
    pooled = np.full((n_slots, mixture.k), -np.inf)
    np.logaddexp.at(pooled, sharing.slots[is_heeded], -losses[is_heeded])
    by_slot = np.where(np.isfinite(pooled), -pooled, 0)

    sections = mixture.sections
    if len(sections.slot_columns):
        slot_columns = np.full(n_slots, -1)
        slot_columns[sharing.slots] = sections.slot_columns[own_slots]
        slot_columns[MISSING] = -1
        sections = sections._replace(slot_columns=slot_columns)
    components = mixture.components._replace(by_slot=by_slot)
    return mixture._replace(components=components, sections=sections)


def _without_small(mixture: Mixture, parts: Sequence[Profile | None]) -> Mixture:
    """The component of a group of few rows would describe them. It is blanked, and gets no row."""
    is_small = np.array([part is None or part.rows < LEAST_ROWS for part in parts])
    if not is_small.any():
        return mixture
    own = mixture.components
    components = own._replace(
        base=np.where(is_small & ~is_small.all(), _NEVER, own.base),
        by_slot=np.where(is_small, 0, own.by_slot),
        by_number=np.where(is_small[:, None], 0, own.by_number),
        means=np.where(is_small[:, None], 0, own.means),
        half_precision=np.where(is_small[:, None], 0, own.half_precision),
        scales=np.where(is_small[:, None], 0, own.scales),
    )
    return mixture._replace(components=components, rates=np.where(is_small, 0.5, mixture.rates))
