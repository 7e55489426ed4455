"""From labelled leaves to `Group` objects: their profiles, words and concepts."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from cobweb.clustering.group import Group
from cobweb.clustering.group_sample import GroupSample
from cobweb.clustering.leaf_labels import LeafLabels
from cobweb.clustering.names import words_for
from cobweb.engine import ROOT, Floats, Hierarchy, Ints, Summaries
from cobweb.engine.arrays import starts_of
from cobweb.engine.mixture import SufficientStats
from cobweb.mixture.indicators import Categories
from cobweb.model import Model
from cobweb.views.description import Describer
from cobweb.views.heaps import HeapCounter
from cobweb.views.leaf_samples import quartiles_of, sample_of
from cobweb.views.leaf_vectors import drawn_texts
from cobweb.views.profile import Profile, weighted_among
from cobweb.views.wild import WildFinder


class GroupBuilder:
    """Makes the groups of one tree. They share a copy of its schema, as that is now."""

    def __init__(self, model: Model, leaves: Ints, categories: Categories) -> None:
        self._model = model
        self._categories = categories
        self.schema = model.schema.copy()
        self.overall = self._profile(model.hierarchy.summaries(np.array([ROOT])), 0, leaves)

    def siblings(
        self,
        labelled: LeafLabels,
        order: Sequence[int],
        stability: Callable[[], Floats],
        earlier: Sequence[Group | None],
        parent: Group | None = None,
    ) -> list[Group]:
        """A group for each label in `order`. It may go on from that at its place in `earlier`."""
        hierarchy = self._model.hierarchy
        places = by_label(labelled.labels, labelled.mixture.k)
        members = [labelled.leaves[places[label]] for label in order]
        summaries = _as_summaries(labelled.stats)
        profiles = list(map(partial(self._profile, summaries), order, members))
        walls = labelled.mixture.walls
        paths = [walls.path(label) for label in order] if walls else []
        words = words_for(
            Describer(parent._profile, baseline="parent") if parent else Describer(self.overall),
            profiles,
            GroupSample(self._model, members, self._categories),
            labelled.mixture.sections.features(self.schema),
            [group.name if group else "" for group in earlier],
            [{question.feature(self.schema) for question, _ in path} for path in paths],
        )
        groups = []
        for place, label in enumerate(order):
            leaf = _typical(hierarchy, members[place], labelled.losses[places[label]])
            typical = self._profile(hierarchy.summaries(leaf), 0, leaf)
            for column in self._model.schema.with_vectors:
                for text in drawn_texts(hierarchy, column, leaf):
                    typical.texts[column.name] = text
            own_stability = partial(_stability_at, stability, label)
            group = Group(words[place], (self.overall, profiles[place], typical), own_stability)
            groups.append(with_given_name(group, earlier[place]))
        return groups

    def _profile(self, summaries: Summaries, place: int, leaves: Ints) -> Profile:
        model = self._model
        quartiles = None
        if self.schema.with_transform:
            quartiles = quartiles_of(model, sample_of(model, leaves))
        profile = Profile.among(self.schema, model.hierarchy.origins, summaries, place, quartiles)
        profile.heaps = HeapCounter.of(model).among(leaves)
        profile.tame = WildFinder.of(model).among(leaves, profile.moments, profile.heaps)
        profile.weighted = weighted_among(model, leaves)
        return profile


def with_given_name(group: Group, earlier: Group | None) -> Group:
    """A name that a user gave to the earlier group lasts."""
    if earlier and earlier.is_renamed:
        group.name = earlier.name
        group.is_renamed = True
    return group


def by_label(labels: Ints, count: int) -> list[Ints]:
    """The places that have each label."""
    return np.split(np.argsort(labels, kind="stable"), starts_of(labels, count)[1:-1])


def whole_concepts(hierarchy: Hierarchy, leaves: Ints, labels: Ints) -> list[Ints]:
    """By label: the ids of the highest concepts that lie within that group, largest first."""
    below_root = hierarchy.preorder()[1:]
    lowest = np.full(hierarchy.index_limit, labels.max())
    highest = np.zeros(hierarchy.index_limit, np.int64)
    lowest[leaves] = labels
    highest[leaves] = labels
    parents = hierarchy.parents(below_root)
    heights = hierarchy.heights(below_root)
    for height in range(hierarchy.height):
        level = np.flatnonzero(heights == height)
        np.minimum.at(lowest, parents[level], lowest[below_root[level]])
        np.maximum.at(highest, parents[level], highest[below_root[level]])
    is_pure = lowest == highest
    is_highest = is_pure[below_root] & ~is_pure[parents]
    tops = hierarchy.largest_first(np.array([ROOT]) if is_pure[ROOT] else below_root[is_highest])
    return [hierarchy.ids(tops[places]) for places in by_label(lowest[tops], labels.max() + 1)]


def _stability_at(stability: Callable[[], Floats], label: int) -> float:
    return float(stability()[label])


def _typical(hierarchy: Hierarchy, leaves: Ints, losses: Floats) -> Ints:
    """The likeliest among the fuller leaves, since a row with few cells has little to lose."""
    cells = hierarchy.cells(leaves) / hierarchy.sizes(leaves)
    is_full = cells >= np.median(cells) - 1e-9
    return leaves[[np.where(is_full, losses.round(7), np.inf).argmin()]]


def _as_summaries(stats: SufficientStats) -> Summaries:
    owners, slots = np.nonzero(stats.counts.T)
    counts = stats.counts[slots, owners].astype(np.int64)
    starts = starts_of(owners, len(stats.sizes))
    return Summaries(stats.sizes, starts, slots, counts, stats.moments)
