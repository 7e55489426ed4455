"""From labelled leaves to `Group` objects: their profiles, words and concepts."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cobweb.clustering.group import Group
from cobweb.clustering.group_sample import GroupSample
from cobweb.clustering.leaf_labels import Placing
from cobweb.clustering.names import words_for
from cobweb.clustering.warm_start import LabelMatch
from cobweb.engine import ROOT, Floats, Hierarchy, Ints, Summaries
from cobweb.engine.arrays import starts_of
from cobweb.engine.mixture import SufficientStats
from cobweb.model import Model
from cobweb.views.description import Describer
from cobweb.views.leaf_samples import quartiles_of, sample_of
from cobweb.views.profile import Profile


def groups_of(
    model: Model, leaves: Ints, placing: Placing, stability: Callable[[], Floats], heirs: LabelMatch
) -> tuple[list[Group], Ints]:
    """The groups in the order of their numbers, and the label of each."""
    hierarchy = model.hierarchy
    schema = model.schema.copy()
    origins = hierarchy.origins
    sizes = placing.totals.sizes

    def profile(summaries: Summaries, place: int, members: Ints) -> Profile:
        quartiles = (
            quartiles_of(model, sample_of(model, members)) if schema.with_transform else None
        )
        return Profile.among(schema, origins, summaries, place, quartiles)

    order = heirs.numbered(sizes)
    places = _by_label(placing.labels, len(sizes))
    members = [leaves[places[label]] for label in order]
    overall = profile(hierarchy.summaries(np.array([ROOT])), 0, leaves)
    profiles = list(map(partial(profile, _as_summaries(placing.totals)), order, members))
    skipped = placing.mixture.sections.features(schema)
    words = words_for(
        Describer(overall),
        profiles,
        GroupSample(model, members),
        skipped,
        [heirs.name(label) for label in order],
    )
    concepts, concept_labels = _whole_concepts(hierarchy, leaves, placing.labels)
    concept_places = _by_label(concept_labels, len(sizes))
    groups = []
    for number, label in enumerate(order):
        typical = _typical(hierarchy, members[number], placing.losses[places[label]])
        group = Group(
            number,
            words[number],
            (overall, profiles[number], profile(hierarchy.summaries(typical), 0, typical)),
            concepts[concept_places[label]],
            partial(lambda label: float(stability()[label]), label),
        )
        groups.append(heirs.endowed(group, label))
    return groups, order


def _by_label(labels: Ints, count: int) -> list[Ints]:
    """The places that have each label."""
    return np.split(np.argsort(labels, kind="stable"), starts_of(labels, count)[1:-1])


def _typical(hierarchy: Hierarchy, leaves: Ints, losses: Floats) -> Ints:
    """The likeliest among the fuller leaves, since a row with few cells has little to lose."""
    cells = hierarchy.cells(leaves) / hierarchy.sizes(leaves)
    return leaves[[np.where(cells >= np.median(cells) - 1e-9, losses.round(7), np.inf).argmin()]]


def _as_summaries(totals: SufficientStats) -> Summaries:
    owners, slots = np.nonzero(totals.counts.T)
    counts = totals.counts[slots, owners].astype(np.int64)
    starts = starts_of(owners, len(totals.sizes))
    return Summaries(totals.sizes, starts, slots, counts, totals.moments)


def _whole_concepts(hierarchy: Hierarchy, leaves: Ints, labels: Ints) -> tuple[Ints, Ints]:
    """The ids, largest first, and labels of the highest concepts that lie within one group."""
    below_root = hierarchy.preorder()[1:]
    used = hierarchy.index_limit
    lowest = np.full(used, labels.max())
    highest = np.zeros(used, np.int64)
    lowest[leaves] = highest[leaves] = labels
    parents = hierarchy.parents(below_root)
    heights = hierarchy.heights(below_root)
    for height in range(hierarchy.height):
        level = np.flatnonzero(heights == height)
        np.minimum.at(lowest, parents[level], lowest[below_root[level]])
        np.maximum.at(highest, parents[level], highest[below_root[level]])
    pure = lowest == highest
    tops = np.array([ROOT]) if pure[ROOT] else below_root[pure[below_root] & ~pure[parents]]
    tops = hierarchy.largest_first(tops)
    return hierarchy.ids(tops), lowest[tops]
