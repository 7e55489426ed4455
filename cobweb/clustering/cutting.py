"""From a tree to a `Clustering`."""

import warnings
from dataclasses import replace
from functools import cache, partial

import numpy as np

from cobweb.clustering.choosing import CONSIDERED, other_choices, scores_by_k
from cobweb.clustering.digest import Digest
from cobweb.clustering.estimating import estimate
from cobweb.clustering.fitting import Fitter
from cobweb.clustering.following import Heirs, earlier_shares, follow
from cobweb.clustering.gathering import groups_of
from cobweb.clustering.mixture import likeliest
from cobweb.clustering.pieces import pieces_of
from cobweb.clustering.placing import Placer
from cobweb.clustering.predictor import Predictor
from cobweb.clustering.restating import restating_slots
from cobweb.clustering.result import Clustering
from cobweb.clustering.search import Search, concepts_for
from cobweb.clustering.stability import stability_of
from cobweb.clustering.starts import Map, frontier
from cobweb.clustering.terms import Terms
from cobweb.engine import Summaries
from cobweb.engine.groups import add_up
from cobweb.errors import CobwebWarning, LimitError
from cobweb.model import Model
from cobweb.support.checks import whole
from cobweb.support.limits import MAX_CONCEPTS
from cobweb.support.text import counted

MAX_GROUP_CELLS = 200_000_000  # groups times values, numbers and searched leaves


def cut(model: Model, k: int | None, like: Clustering | None = None) -> Clustering:
    """Without a k it is chosen, even if the groups are to be `like` earlier ones."""
    model.require_rows()
    hierarchy, leaves = model.hierarchy, model.hierarchy.leaves()
    wanted = 1 if k is None else min(whole("k", k, 1, MAX_CONCEPTS), len(leaves))
    pieces = pieces_of(hierarchy, leaves, wanted)
    cells = len(model.schema.slot_value) + 3 * len(hierarchy.origins) + len(pieces.rows)
    if wanted * cells > MAX_GROUP_CELLS:
        raise LimitError(
            f"{wanted:,} groups are too many for a tree with so many leaves and values"
        )

    terms = Terms.of(model, pieces)
    narrow, narrowed = terms.narrowed(pieces)
    searched = pieces._replace(summaries=narrowed(pieces.summaries))
    restates = restating_slots(narrow, searched)
    narrow = replace(narrow, slot_weights=narrow.slot_weights * ~restates)
    search = Search(Fitter(narrow, searched), Map(narrow, searched), model.schema.options.seed)

    def concepts(groups: int) -> Summaries:
        return narrowed(hierarchy.summaries(frontier(hierarchy, concepts_for(groups))))

    scores = {}
    if k is None:
        most = min(CONSIDERED, len(leaves))
        scores = scores_by_k(search.fitter, search.ladder(most, concepts(most)))
        k = wanted = max(scores, key=scores.__getitem__)
    starts = concepts(wanted)
    fit, heirs = search.best(wanted, starts), Heirs()
    if like is not None:
        were = earlier_shares(like._predictor, model, pieces.summaries)
        fit, heirs = follow(search.fitter, fit, were, like.groups)

    totals, placer = terms.no_totals(wanted), Placer(hierarchy, leaves, terms)
    add_up(terms.limits.apply(pieces.summaries), search.fitter.scaled(fit.shares), totals)
    mixture = estimate(terms, totals, fit.factors, search.fitter.answered(fit.shares))
    is_whole = np.array_equal(pieces.rows, hierarchy.sizes(leaves))
    placing = placer.place(mixture if is_whole else placer.refitted(mixture, fit.factors))

    labels = likeliest(placing.mixture.losses(pieces.summaries))
    stability = cache(partial(stability_of, search, starts, labels, wanted))
    groups, order = groups_of(model, leaves, placing, stability, heirs)
    if len(groups) < k:
        message = (
            f"made {counted(len(groups), 'group')}, not {k}: the tree has no more distinct leaves"
        )
        warnings.warn(message, CobwebWarning, stacklevel=3)
    predictor = Predictor(groups[0]._profile.schema, hierarchy.origins, placing.mixture, order)
    return Clustering(
        groups,
        predictor,
        scores,
        other_choices(scores) if scores else [],
        Digest(predictor, groups, pieces),
    )
