"""From a tree to a `Clustering`."""

import warnings
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from cobweb.clustering.choosing import CONSIDERED, other_choices, scores_by_k
from cobweb.clustering.estimating import estimate
from cobweb.clustering.evidence import Evidence
from cobweb.clustering.fitting import Fitter
from cobweb.clustering.mixture import likeliest
from cobweb.clustering.naming import words_for
from cobweb.clustering.pieces import pieces_of
from cobweb.clustering.placing import Placer, Placing
from cobweb.clustering.result import Clustering, Group, Predictor
from cobweb.clustering.search import Search, concepts_for
from cobweb.clustering.stability import stability_of
from cobweb.clustering.starts import Map, frontier
from cobweb.clustering.terms import Terms
from cobweb.engine import ROOT, Floats, Hierarchy, Ints, Summaries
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

MAX_GROUP_CELLS = 200_000_000  # groups times values, numbers and searched leaves


def cut(model: Model, k: int | None) -> Clustering:
    model.require_rows()
    hierarchy, leaves = model.hierarchy, model.hierarchy.leaves()
    wanted = 1 if k is None else min(whole("k", k, 1, MAX_CONCEPTS), len(leaves))
    pieces = pieces_of(hierarchy, leaves, wanted)
    cells = len(model.schema.slot_value) + 3 * len(hierarchy.origins) + len(pieces.rows)
    if wanted * cells > MAX_GROUP_CELLS:
        raise LimitError(f"{wanted:,} groups are too many for a tree with so many distinct values")

    terms = Terms.of(model, pieces)
    narrow, narrowed = terms.narrowed(pieces)
    searched = pieces._replace(summaries=narrowed(pieces.summaries))
    search = Search(Fitter(narrow, searched), Map(narrow, searched), model.schema.options.seed)

    def concepts(groups: int) -> Summaries:
        return narrowed(hierarchy.summaries(frontier(hierarchy, concepts_for(groups))))

    scores = {}
    if k is None:
        most = min(CONSIDERED, len(leaves))
        scores = scores_by_k(search.fitter, search.ladder(most, concepts(most)))
        k = wanted = max(scores, key=scores.__getitem__)
    starts = concepts(wanted)
    fit = search.best(wanted, starts)

    totals, placer = terms.no_totals(wanted), Placer(hierarchy, leaves, terms)
    add_up(terms.limits.apply(pieces.summaries), search.fitter.scaled(fit.shares), totals)
    mixture = estimate(terms, totals, fit.factors, search.fitter.answered(fit.shares))
    is_whole = np.array_equal(pieces.rows, hierarchy.sizes(leaves))
    placing = placer.place(mixture if is_whole else placer.refitted(mixture, fit.factors))

    labels = likeliest(placing.mixture.losses(pieces.summaries))
    stability = cache(partial(stability_of, search, starts, labels, wanted))
    groups, order = _groups(model, leaves, placing, stability)
    if len(groups) < k:
        message = (
            f"made {counted(len(groups), 'group')}, not {k}: the tree has no more distinct leaves"
        )
        warnings.warn(message, CobwebWarning, stacklevel=3)
    predictor = Predictor(groups[0]._profile.schema, hierarchy.origins, placing.mixture, order)
    return Clustering(groups, predictor, scores, other_choices(scores) if scores else [])


def _groups(
    model: Model, leaves: Ints, placing: Placing, stability: Callable[[], Floats]
) -> tuple[list[Group], Ints]:
    """The groups, largest first, and the label of each."""
    hierarchy, schema = model.hierarchy, model.schema.copy()
    origins, sizes = hierarchy.origins, placing.totals.sizes

    def profile(summaries: Summaries, place: int, members: Ints) -> Profile:
        quartiles = quartiles_of(model, sample_of(model, members)) if schema.reshaped else None
        return Profile.among(schema, origins, summaries, place, quartiles)

    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    places = _by_label(placing.labels, len(sizes))
    members = [leaves[places[label]] for label in order]
    overall = profile(hierarchy.summaries(np.array([ROOT])), 0, leaves)
    profiles = list(map(partial(profile, _as_summaries(placing.totals)), order, members))
    skipped = placing.mixture.sections.features(schema)
    words = words_for(Describer(overall), profiles, Evidence(model, members), skipped)
    concepts, concept_labels = _whole_concepts(hierarchy, leaves, placing.labels)
    concept_places, groups = _by_label(concept_labels, len(sizes)), []
    for number, label in enumerate(order):
        typical = members[number][
            [_typical(hierarchy, members[number], placing.losses[places[label]])]
        ]
        group = Group(
            number,
            words[number],
            (overall, profiles[number], profile(hierarchy.summaries(typical), 0, typical)),
            concepts[concept_places[label]],
            partial(lambda label: float(stability()[label]), label),
        )
        groups.append(group)
    return groups, order


def _by_label(labels: Ints, count: int) -> list[Ints]:
    """The places that have each label."""
    return np.split(np.argsort(labels, kind="stable"), starts_of(labels, count)[1:-1])


def _typical(hierarchy: Hierarchy, leaves: Ints, losses: Floats) -> int:
    """The likeliest among the fuller leaves, since a row with few cells has little to lose."""
    cells = hierarchy.cells(leaves) / hierarchy.sizes(leaves)
    return int(np.where(cells >= np.median(cells) - 1e-9, losses.round(7), np.inf).argmin())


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
