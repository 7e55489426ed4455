"""Choosing the number of groups, and whether their numbers share correlations.

The rule: take the k whose groups tell most about the rows, divided by the square root of k, unless
clear gaps part still more groups. Fisher divides category utility by k itself, which here would
nearly always prefer two.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cobweb.mixture.em import EM, Fit, entropy
from cobweb.mixture.m_step import shrinkage
from cobweb.mixture.search import Search
from cobweb.mixture.separation import valleys

MAX_GROUPS = 100  # unless the caller says otherwise
MIN_ROWS = 5  # in a group, or a tenth of a tiny table
LADDER = 8  # every k up to here is tried
PROMISING = 0.8  # of the best score; while k scores so much, half as many again are tried
AS_MUCH = 0.95  # for each nat
MAX_SUBGROUPS = 4
SWALLOWED = 0.5  # of the score of groups without factors
ENTROPY_WEIGHT = 0.5
SKIP_REWARD = 0.2  # more weight for sections, or those who skip one would not earn a group
NUMBER_PARAMETERS = 1.3  # a mean and a shrunk variance, which partly stand in for a factor


class Selection(NamedTuple):
    search: Search  # with factors or without, as the fit is
    fit: Fit
    scores: dict[int, float]  # for each k that was tried
    has_gaps: bool | None = None  # if the search has shown that already

    def are_distinct(self) -> bool:
        if self.has_gaps is not None:
            return self.has_gaps
        return any(_valleys(self.search, self.fit))


def fit_k(search: Search, k: int) -> Selection:
    """The best mixture of k groups. Up to `LADDER`, it is the one that `choose_k` considers."""

    def best(search: Search) -> Selection:
        most = min(LADDER, len(search.em.sample.rows))
        if 2 <= k <= most:
            fit = bounded(search, 0).ladder(most)[k - 2]
            if not fit.unused:
                return Selection(search, fit, {})
        return Selection(search, search.best(k), {})

    return _with_factors_unless_swallowed(best, search)


def choose_k(search: Search, max_groups: int, min_share: float) -> Selection:
    """The mixture that the rule chooses. Where the columns are independent, only gaps count."""
    search = bounded(search, min_share)
    em = search.em
    most = min(max_groups, len(em.sample.rows), int(em.rows / search.min_rows + 1e-9))
    is_dependent = search.projection.has_dependent_columns()
    return _with_factors_unless_swallowed(lambda each: _choose(each, most, is_dependent), search)


def bounded(search: Search, min_share: float) -> Search:
    """The same search, in which a group needs some rows, and this share of all."""
    rows = search.em.rows
    min_rows = max(min(MIN_ROWS, rows / 10), min_share * rows)
    return Search(search.em, search.projection, search.starts, min_rows)


def _choose(search: Search, most: int, is_dependent: bool) -> Selection:
    fits, scores = _candidates(search, most)
    k = _best_first(scores)[0] if scores and is_dependent else 1
    # Lumping many distinct groups is arbitrary, unless the lumps tell more for each nat.
    least = AS_MUCH * per_nat(search.em, fits[k], scores[k]) if k > 1 else 0
    for finer in sorted((each for each in scores if each > k), reverse=True):
        is_telling = per_nat(search.em, fits[finer], scores[finer]) > max(least, 0)
        if is_telling and all(_valleys(search, fits[finer])):
            k = finer
            break
    fit = fits[k] if k > 1 else search.em.one_group()
    return Selection(search, fit, {1: 0.0} | dict(sorted(scores.items())))


def _with_factors_unless_swallowed(
    select: Callable[[Search], Selection], search: Search
) -> Selection:
    """Factors keep correlated columns from counting many times over. But they may absorb the very
    direction along which the groups lie, and they leave nothing of a cloud to slice.
    """
    chosen = select(search)
    fit = chosen.fit
    if fit.k == 1 or not search.has_factors or chosen.are_distinct():
        return chosen
    plain = search.without_factors()
    plain_score = score(plain.em, plain.quick(fit.k), plain.em.one_group())
    is_swallowed = score(search.em, fit, search.em.one_group()) < SWALLOWED * plain_score
    return select(plain) if is_swallowed else chosen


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
        if is_dependent or all(_valleys(search, fit)):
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
    gain += SKIP_REWARD * (em.skipping_loss(one_group) - em.skipping_loss(fit))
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

    probes = search.ladder(min(most, LADDER))
    probed = list(map(consider, probes))
    thrifts = [per_nat(em, *pair) for pair in zip(probes, probed, strict=True)]
    while probes and probes[-1].k < most and probed[-1] > 0:
        if probed[-1] < PROMISING * max(probed) and thrifts[-1] < AS_MUCH * max(thrifts):
            break
        (start,) = search.started(min(most, probes[-1].k * 3 // 2), 1)
        probes.append(em.improve(start, 2))
        probed.append(consider(probes[-1]))
        thrifts.append(per_nat(em, probes[-1], probed[-1]))
    if len(probes) < LADDER:
        return fits, scores
    # Try every k between the probes that lead, and their neighbours, by merging down.
    leaders = probed.index(max(probed)), thrifts.index(max(thrifts))
    fit = probes[min(max(leaders) + 1, len(probes) - 1)]
    while fit.k > max(probes[max(min(leaders) - 1, 0)].k, LADDER) + 1:
        fit = search.merged(fit, 1)
        consider(fit)
    return fits, scores


def per_nat(em: EM, fit: Fit, its_score: float) -> float:
    """What the groups tell for each nat that it takes to name a row's group, and one more."""
    label_entropy = float(entropy(em.sample.rows @ fit.resp / em.rows))
    return its_score * math.sqrt(fit.k) / (1 + label_entropy)


def _best_first(scores: dict[int, float]) -> list[int]:
    return sorted(scores, key=lambda k: (-scores[k], k))


def _valleys(search: Search, fit: Fit) -> Iterator[bool]:
    return valleys(search.projection, fit.resp, search.em.sample.rows)


def _parameters_per_group(em: EM, fit: Fit) -> float:
    """A value's share counts for less as it is shrunk toward that of all rows."""
    spec = em.spec
    free = np.where(spec.slot_weights > 0, 1 - spec.slot_shares, 0)
    shares = free @ (1 - shrinkage(spec, em.stats(fit.resp).counts)[:, 0])
    numbers = (
        np.count_nonzero(spec.weights) + len(spec.circles.across) + len(spec.point_masses.plain)
    )
    return float(1 + shares + em.answers.given.shape[1] + NUMBER_PARAMETERS * numbers)
