"""From a tree to a `Clustering`."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from cobweb.clustering.build_groups import groups_of
from cobweb.clustering.leaf_labels import Placer
from cobweb.clustering.predictor import GroupPredictor
from cobweb.clustering.result import Clustering
from cobweb.clustering.surrogates import Surrogates
from cobweb.clustering.warm_start import LabelMatch, earlier_resp, match_labels
from cobweb.engine import Summaries
from cobweb.engine.mixture import accumulate_stats
from cobweb.errors import LimitError, warn
from cobweb.mixture.dependence import dependent_slots
from cobweb.mixture.em import Fitter
from cobweb.mixture.features import FeatureSpec
from cobweb.mixture.m_step import m_step
from cobweb.mixture.model import likeliest
from cobweb.mixture.sample import sample_leaves
from cobweb.mixture.search import Search, concepts_for
from cobweb.mixture.selection import CONSIDERED, other_choices, scores_by_k
from cobweb.mixture.stability import stability_of
from cobweb.mixture.starts import PCAInit, frontier
from cobweb.model import Model
from cobweb.support.text import counted
from cobweb.support.validation import MAX_CONCEPTS, whole

MAX_GROUP_CELLS = 200_000_000  # groups times values, numbers and searched leaves


def cut(model: Model, k: int | None, like: Clustering | None = None) -> Clustering:
    """Without a k it is chosen, even if the groups are to be `like` earlier ones."""
    model.require_rows()
    hierarchy = model.hierarchy
    leaves = model.hierarchy.leaves()
    wanted = 1 if k is None else min(whole("k", k, 1, MAX_CONCEPTS), len(leaves))
    pieces = sample_leaves(hierarchy, leaves, wanted)
    cells = len(model.schema.slot_value) + 3 * len(hierarchy.origins) + len(pieces.rows)
    if wanted * cells > MAX_GROUP_CELLS:
        raise LimitError(
            f"{wanted:,} groups are too many for a tree with so many leaves and values"
        )

    terms = FeatureSpec.of(model, pieces)
    narrow, narrowed = terms.narrowed(pieces)
    searched = pieces._replace(summaries=narrowed(pieces.summaries))
    restates = dependent_slots(narrow, searched)
    narrow = replace(narrow, slot_weights=narrow.slot_weights * ~restates)
    search = Search(Fitter(narrow, searched), PCAInit(narrow, searched), model.schema.options.seed)

    def concepts(groups: int) -> Summaries:
        return narrowed(hierarchy.summaries(frontier(hierarchy, concepts_for(groups))))

    scores = {}
    if k is None:
        most = min(CONSIDERED, len(leaves))
        scores = scores_by_k(search.fitter, search.ladder(most, concepts(most)))
        k = wanted = max(scores, key=scores.__getitem__)
    starts = concepts(wanted)
    fit = search.best(wanted, starts)
    heirs = LabelMatch()
    if like is not None:
        were = earlier_resp(like._predictor, model, pieces.summaries)
        fit, heirs = match_labels(search.fitter, fit, were, like.groups)

    totals = terms.no_totals(wanted)
    placer = Placer(hierarchy, leaves, terms)
    accumulate_stats(terms.limits.apply(pieces.summaries), search.fitter.scaled(fit.shares), totals)
    mixture = m_step(terms, totals, fit.factors, search.fitter.answered(fit.shares))
    is_whole = np.array_equal(pieces.rows, hierarchy.sizes(leaves))
    placing = placer.place(mixture if is_whole else placer.refitted(mixture, fit.factors))

    labels = likeliest(placing.mixture.losses(pieces.summaries))
    stability = cache(partial(stability_of, search, starts, labels, wanted))
    groups, order = groups_of(model, leaves, placing, stability, heirs)
    if len(groups) < k:
        message = (
            f"made {counted(len(groups), 'group')}, not {k}: the tree has no more distinct leaves"
        )
        warn(message)
    predictor = GroupPredictor(groups[0]._profile.schema, hierarchy.origins, placing.mixture, order)
    return Clustering(
        groups,
        predictor,
        scores,
        other_choices(scores) if scores else [],
        Surrogates(predictor, groups, pieces),
    )
