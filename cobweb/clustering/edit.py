"""Splitting and merging groups. No row leaves the subgroup that it was in."""

import re
from collections.abc import Sequence
from copy import copy

import numpy as np

from cobweb.clustering.group import Group
from cobweb.clustering.names import HIGHLIGHTS, Words
from cobweb.clustering.predictor import GroupPredictor, Nodes
from cobweb.engine import KNOWN, Summaries
from cobweb.engine.arrays import pooled
from cobweb.errors import CobwebError
from cobweb.support.text import as_count
from cobweb.views.description import Describer
from cobweb.views.leaf_samples import Quartiles
from cobweb.views.profile import Profile
from cobweb.views.wild import Tame


def split(
    groups: Sequence[Group], predictor: GroupPredictor, number: int
) -> tuple[list[Group], list[Nodes]]:
    """The groups and their nodes, with one replaced by its subgroups."""
    group = groups[number]
    if not group.subgroups:
        hint = "" if predictor.divisions else "; tree.arrange() finds them, and cut does not"
        raise CobwebError(f"group {number} has no subgroups{hint}")
    members = predictor.members
    parts = list(group.subgroups)
    if len(members[number]) == 1:  # or it was merged, and they were groups before
        parts = [promoted(subgroup, group, predictor) for subgroup in parts]
    nodes = list(predictor.parts_of(members[number]))
    return (
        [*groups[:number], parts[0], *groups[number + 1 :], *parts[1:]],
        [*members[:number], nodes[0], *members[number + 1 :], *nodes[1:]],
    )


def merge(
    groups: Sequence[Group], predictor: GroupPredictor, joined: Sequence[int]
) -> tuple[list[Group], list[Nodes]]:
    """The groups and their nodes, with those of these rising numbers made one."""
    if len(joined) < 2:
        raise CobwebError("merge takes two or more different groups")
    groups = list(groups)
    members = list(predictor.members)
    parts: list[Group] = []
    for number in joined:
        parts += groups[number].subgroups if len(members[number]) > 1 else [groups[number]]
    groups[joined[0]] = merged(parts, predictor)
    members[joined[0]] = tuple(node for number in joined for node in members[number])
    kept = [number for number in range(len(groups)) if number not in joined[1:]]
    return [groups[number] for number in kept], [members[number] for number in kept]


def promoted(subgroup: Group, parent: Group, predictor: GroupPredictor) -> Group:
    """A subgroup as a group: named by both, and compared with all rows."""
    group = copy(subgroup)
    name = subgroup.name if subgroup.is_renamed else f"{subgroup.name} (among {parent.name})"
    words = _words(name, group._profile, group._overall, predictor)
    group.is_renamed = subgroup.is_renamed or parent.is_renamed
    group.name, group.description, group.features, group.highlights = words
    return group


def merged(parts: Sequence[Group], predictor: GroupPredictor) -> Group:
    """One group, whose subgroups are these."""
    largest = max(parts, key=lambda part: part.size)
    profile = pooled_profile([part._profile for part in parts])
    name = " or ".join(_as_alternative(part.name) for part in parts)
    profiles = largest._overall, profile, largest._typical
    group = Group(_words(name, profile, largest._overall, predictor), profiles, lambda: None)
    group.size = as_count(sum(part.size for part in parts))
    group.subgroups = tuple(parts)
    group._concepts = np.concatenate([part._concepts for part in parts])
    return group


def _words(name: str, profile: Profile, overall: Profile, predictor: GroupPredictor) -> Words:
    describer = Describer(overall)
    skipped = predictor.mixture.sections.features(overall.schema)
    traits = [trait for _, trait in describer.found(profile, skipped=skipped)]
    highlights = traits[:HIGHLIGHTS]
    return Words(name, describer.description(profile, highlights), traits, highlights)


def _as_alternative(name: str) -> str:
    """In brackets if a comma or a denial could seem to reach the name beside it."""
    return f"({name})" if re.search(r",|\b(no|not|neither|other than) ", name) else name


def pooled_profile(profiles: Sequence[Profile]) -> Profile:
    """The profile of all their rows."""
    summaries = Summaries(
        sizes=np.array([profile.rows for profile in profiles], float),
        starts=np.cumsum([0, *(len(profile.slots) for profile in profiles)]),
        slots=np.concatenate([profile.slots for profile in profiles]),
        counts=np.concatenate([profile.counts for profile in profiles]),
        moments=np.array([profile.moments for profile in profiles]),
    )
    together = pooled(summaries, np.zeros(len(profiles), np.int64), 1)
    first = profiles[0]
    profile = Profile.among(first.schema, first.origins, together, 0, _pooled_quartiles(profiles))
    profile.heaps = first.heaps._replace(counts=np.sum([p.heaps.counts for p in profiles], axis=0))
    if any(part.tame for part in profiles):
        tame = [part.tame or Tame(part.wild, part.moments, part.heaps.counts) for part in profiles]
        profile.tame = Tame.pooled(tame)
    if parts := [part.weighted for part in profiles if part.weighted]:
        by_weight = pooled_profile([part.profile for part in parts])
        squares = sum(part.squares for part in parts)
        profile.weighted = parts[0]._replace(profile=by_weight, squares=squares)
    return profile


def _pooled_quartiles(profiles: Sequence[Profile]) -> Quartiles:
    """Only the parts' quartiles are known, so their rows are taken to lie evenly around those."""
    ranks = (np.arange(100) + 0.5) / 100
    quartiles = {}
    for position in {position for profile in profiles for position in profile.quartiles}:
        parts = [profile for profile in profiles if position in profile.quartiles]
        numbers = [np.interp(ranks, (0.25, 0.5, 0.75), part.quartiles[position]) for part in parts]
        known = [part.scaled(part.weight).moments[KNOWN, position] for part in parts]
        weights = np.repeat(known, len(ranks))
        found = np.quantile(
            np.concatenate(numbers), (0.25, 0.5, 0.75), method="inverted_cdf", weights=weights
        )
        quartiles[position] = found.tolist()
    return quartiles
