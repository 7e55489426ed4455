"""Choosing the number of groups, and whether their numbers share correlations.

The rule: take the k whose groups tell most about the rows, divided by the square root of k.
Fisher divides category utility by k itself, which nearly always prefers two.
"""

import math
from typing import NamedTuple

import numpy as np

from cobweb.mixture.em import EM, Fit
from cobweb.mixture.m_step import shrinkage
from cobweb.mixture.search import Search
from cobweb.mixture.separation import valleys

MAX_GROUPS = 100  # unless the caller says otherwise
MIN_ROWS = 5  # in a group, or a tenth of a tiny table
LADDER = 8  # every k up to here is tried
PROMISING = 0.8  # of the best score; while k scores so much, half as many again are tried
MAX_SUBGROUPS = 4
CLEARLY_BETTER = 1.1  # times the gain
ENTROPY_WEIGHT = 0.5
NUMBER_PARAMETERS = 1.3  # a mean and a shrunk variance, which partly stand in for a factor


class Selection(NamedTuple):
    search: Search  # with factors or without, as the fit is
    fit: Fit
    scores: dict[int, float]  # for each k that was tried

    def are_distinct(self) -> bool:
        return any(valleys(self.search.projection, self.fit.resp, self.search.em.sample.rows))


def fit_k(search: Search, k: int) -> Selection:
    """The best mixture of k groups.

    Factors keep correlated columns from counting many times over. But they can absorb the very
    direction along which the groups lie, and they leave nothing of a cloud to slice. So they are
    dropped if their groups tell nothing, or if groups found without them are clearly likelier.
    """
    fit = search.best(k)
    if k == 1 or not search.has_factors:
        return Selection(search, fit, {})
    em = search.em
    one_group = em.one_group()
    plain = search.without_factors()
    plain_fit = plain.best(k, search.starts.main)
    plain_gain = one_group.loss - em.step(plain_fit.resp).loss
    if plain_gain > CLEARLY_BETTER * (one_group.loss - fit.loss) or score(em, fit, one_group) <= 0:
        return Selection(plain, plain_fit, {})
    return Selection(search, fit, {})


def choose_k(search: Search, max_groups: int, min_share: float) -> Selection:
    """The mixture with the best score. Independent columns without gaps give one group."""
    em = search.em
    min_rows = max(min(MIN_ROWS, em.rows / 10), min_share * em.rows)
    bounded = Search(em, search.projection, search.starts, min_rows)
    most = min(max_groups, len(em.sample.rows), int(em.rows / min_rows + 1e-9))
    fits, scores = _candidates(bounded, most)
    if not search.projection.has_dependent_columns():
        gapped = (
            k for k in _best_first(scores) if scores[k] > 0 and _all_distinct(search, fits[k])
        )
        k = next(gapped, 1)
        scores = {each: scores[each] if each == k else 0.0 for each in scores}
    else:
        if search.has_factors and max(scores.values(), default=0) <= 0:
            bounded = bounded.without_factors()
            fits, scores = _candidates(bounded, most)
        k = next(iter(_best_first(scores)), 1)
    chosen = fit_k(search, k)
    if k > 1 and bounded.too_small(chosen.fit):
        chosen = Selection(bounded, fits[k], {})
    return chosen._replace(scores={1: 0.0} | dict(sorted(scores.items())))


def choose_subgroups(search: Search) -> Fit | None:
    """The same rule for the rows of one group, in a quicker search. None if they have no parts."""
    em = search.em
    is_dependent = search.projection.has_dependent_columns()
    if not (is_dependent or search.starts.has_clumps):
        return None
    one_group = em.one_group()
    best = None
    best_score = 0.0
    for k in range(2, min(MAX_SUBGROUPS, int(em.rows / search.min_rows)) + 1):
        fit = search.quick(k)
        found = score(em, fit, one_group)
        if found <= best_score or search.too_small(fit):
            break
        if is_dependent or _all_distinct(search, fit):
            best = fit
            best_score = found
    return best


def score(em: EM, fit: Fit, one_group: Fit) -> float:
    """What the groups tell about a row, in nats, over the square root of their number.

    That is the gain in log likelihood over one group, less one nat for each parameter, as in AIC,
    and less half the entropy of a row's group, as in ICL (Biernacki, Celeux and Govaert, 2000).
    """
    penalty = (fit.k - 1) * _parameters_per_group(em, fit) / em.rows
    gain = one_group.loss - fit.loss - penalty - ENTROPY_WEIGHT * em.posterior_entropy(fit)
    return round(gain / math.sqrt(fit.k), 6)


def other_choices(scores: dict[int, float], chosen: int) -> list[int]:
    """Up to three further numbers of groups that scored nearly as well, the best first."""
    enough = max(0.9 * scores.get(chosen, 0), 1e-9)
    return [k for k in _best_first(scores) if k != chosen and scores[k] >= enough][:3]


def _candidates(search: Search, most: int) -> tuple[dict[int, Fit], dict[int, float]]:
    """Quick fits and their scores, by k. Those with too small a group are left out."""
    em = search.em
    one_group = em.one_group()
    fits: dict[int, Fit] = {}
    scores: dict[int, float] = {}

    def consider(fit: Fit) -> float:
        found = score(em, fit, one_group)
        if not search.too_small(fit) and found > scores.get(fit.k, -math.inf):
            fits[fit.k] = fit
            scores[fit.k] = found
        return found

    ladder = search.ladder(min(most, LADDER))
    if not ladder:
        return fits, scores
    probes = [(consider(fit), fit) for fit in ladder]
    latest, fit = probes[-1]
    while fit.k < most and latest > max(PROMISING * max(found for found, _ in probes), 0):
        (start,) = search.started(min(most, fit.k * 3 // 2), 1)
        fit = em.improve(start, 2)
        latest = consider(fit)
        probes.append((latest, fit))
    # Around a large k that leads, try every k, by merging down from the next that was tried.
    leader = int(np.argmax([found for found, _ in probes]))
    if probes[leader][1].k >= LADDER:
        fit = probes[min(leader + 1, len(probes) - 1)][1]
        while fit.k > probes[leader - 1][1].k + 1:
            fit = search.merged(fit, 1)
            consider(fit)
    return fits, scores


def _best_first(scores: dict[int, float]) -> list[int]:
    return sorted(scores, key=lambda k: (-scores[k], k))


def _all_distinct(search: Search, fit: Fit) -> bool:
    return all(valleys(search.projection, fit.resp, search.em.sample.rows))


def _parameters_per_group(em: EM, fit: Fit) -> float:
    """A value's share counts for less as it is shrunk toward that of all rows."""
    spec = em.spec
    free = np.where(spec.slot_weights > 0, 1 - spec.slot_shares, 0)
    shares = free @ (1 - shrinkage(spec, em.stats(fit.resp).counts)[:, 0])
    numbers = (
        np.count_nonzero(spec.weights) + len(spec.circles.across) + len(spec.point_masses.plain)
    )
    return float(1 + shares + em.answers.given.shape[1] + NUMBER_PARAMETERS * numbers)
