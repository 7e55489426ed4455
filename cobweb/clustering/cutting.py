"""From a tree to a `Clustering`."""

import warnings

import numpy as np

from cobweb.clustering.choosing import OVERSHOOT, scores_by_k
from cobweb.clustering.criterion import Criterion
from cobweb.clustering.partition import Partition, Pieces, settle
from cobweb.clustering.result import Clustering, Group, Predictor
from cobweb.clustering.search import FRONTIER, OVERSHOOTS, Search, frontier
from cobweb.engine import ROOT, Hierarchy, Ints, Summaries
from cobweb.engine.arrays import starts_of
from cobweb.engine.groups import Totals, add_up
from cobweb.errors import CobwebWarning, LimitError
from cobweb.model import Model
from cobweb.support.checks import whole
from cobweb.support.limits import MAX_CONCEPTS
from cobweb.support.text import counted
from cobweb.views.description import Describer
from cobweb.views.numbers import quartiles_of, sample_of
from cobweb.views.profile import Profile

LEAF_ROUNDS = 10
MAX_GROUP_CELLS = 200_000_000  # groups times values and numbers


def cut(model: Model, k: int | None) -> Clustering:
    model.require_rows()
    hierarchy, criterion = model.hierarchy, Criterion.of(model)
    leaves = hierarchy.leaves()
    wanted = 1 if k is None else min(whole("k", k, 1, MAX_CONCEPTS), len(leaves))
    if wanted * (len(criterion.slot_feature) + criterion.moments.size) > MAX_GROUP_CELLS:
        raise LimitError(f"{wanted:,} groups are too many for a tree with so many distinct values")

    def top(size: int) -> Summaries:
        return hierarchy.summaries(frontier(hierarchy, size))

    pieces = top(max(FRONTIER, max(OVERSHOOTS) * wanted))
    search, scores = Search(criterion, pieces, model.schema.options.seed), {}
    if k is None:
        scores = scores_by_k(search, top(OVERSHOOT))
        k = wanted = max(scores, key=scores.__getitem__)
    rough = search.best([top(times * wanted) for times in OVERSHOOTS], wanted)
    totals = criterion.no_totals(wanted)
    add_up(pieces, rough.labels, totals)
    every_leaf = Pieces(len(leaves), lambda selection: hierarchy.summaries(leaves[selection]))
    partition = settle(criterion, every_leaf, totals, LEAF_ROUNDS)

    clustering = _clustering(model, criterion, partition, leaves, scores)
    if len(clustering.groups) < k:
        found = counted(len(clustering.groups), "group")
        message = f"made {found}, not {k}: the tree has no more distinct leaves"
        warnings.warn(message, CobwebWarning, stacklevel=3)
    return clustering


def _clustering(
    model: Model, criterion: Criterion, partition: Partition, leaves: Ints, scores: dict[int, float]
) -> Clustering:
    hierarchy, schema = model.hierarchy, model.schema.copy()
    origins, sizes = hierarchy.origins, partition.totals.sizes

    def profile(summaries: Summaries, place: int, members: Ints) -> Profile:
        quartiles = quartiles_of(model, sample_of(model, members)) if schema.reshaped else None
        return Profile.among(schema, origins, summaries, place, quartiles)

    describer = Describer(profile(hierarchy.summaries(np.array([ROOT])), 0, leaves))
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    summaries = _as_summaries(partition.totals)
    concepts, concept_labels = _whole_concepts(hierarchy, leaves, partition.labels)
    groups = []
    for number, label in enumerate(order):
        members = np.flatnonzero(partition.labels == label)
        typical = leaves[members[[partition.losses[members].argmin()]]]
        groups.append(
            Group(
                number,
                describer,
                profile(summaries, label, leaves[members]),
                profile(hierarchy.summaries(typical), 0, typical),
                concepts[concept_labels == label],
            )
        )
    sharpness = criterion.cells / max(4 * partition.loss, criterion.cells / 50, 1e-9)
    centres = partition.centres._replace(base=np.where(sizes > 0, partition.centres.base, np.inf))
    predictor = Predictor(schema, origins, centres, order, sharpness, hierarchy.bounds)
    return Clustering(groups, predictor, scores)


def _as_summaries(totals: Totals) -> Summaries:
    owners, slots = np.nonzero(totals.counts.T)
    counts = totals.counts[slots, owners].astype(np.int64)
    starts = starts_of(owners, len(totals.sizes))
    return Summaries(totals.sizes, starts, slots, counts, totals.moments)


def _whole_concepts(hierarchy: Hierarchy, leaves: Ints, labels: Ints) -> tuple[Ints, Ints]:
    """The ids, largest first, and labels of the highest concepts that lie within one group."""
    below_root, used = hierarchy.preorder()[1:], hierarchy.index_limit
    lowest, highest = np.full(used, labels.max()), np.zeros(used, np.int64)
    lowest[leaves] = highest[leaves] = labels
    parents, heights = hierarchy.parents(below_root), hierarchy.heights(below_root)
    for height in range(hierarchy.height):
        level = np.flatnonzero(heights == height)
        np.minimum.at(lowest, parents[level], lowest[below_root[level]])
        np.maximum.at(highest, parents[level], highest[below_root[level]])
    pure = lowest == highest
    tops = np.array([ROOT]) if pure[ROOT] else below_root[pure[below_root] & ~pure[parents]]
    tops = hierarchy.largest_first(tops)
    return hierarchy.ids(tops), lowest[tops]
