"""Choosing the number of groups: the clearest elbow in the likelihood that noise could not give."""

import numpy as np

from cobweb.clustering.estimating import by_chance
from cobweb.clustering.fitting import NUMBER_PARAMETERS, Fit, Fitter
from cobweb.clustering.noise import NoiseTest
from cobweb.clustering.rivalry import are_slices
from cobweb.engine.groups import Totals

MOST_GROUPS = 12
CONSIDERED = MOST_GROUPS + 2  # an elbow is judged by what comes after it
SMALL_GAIN = 0.02  # nats a row
PLAIN_ELBOW = 4.0  # beyond this, sharper is no better, so the finer of two plain elbows wins
GOOD_SCORE = 1.5


def scores_by_k(fitter: Fitter, fits: list[Fit]) -> dict[int, float]:
    """For each k: how many times more the k-th group helps than any later one.

    Help is the gain in log likelihood, less one nat for each parameter. Scores lean toward more
    groups, whose gains are smaller. A k that noise could match scores 0, and if all do, 1 wins.
    """
    test, gains, real = NoiseTest(fitter, fits[0]), np.zeros(CONSIDERED), np.zeros(CONSIDERED)
    for added, fit in enumerate(fits[1:], 1):
        totals = fitter.totals(fit.shares)
        counted, measured = _parameters(fitter, totals)
        gains[added] = fits[0].loss - fit.loss - added * (counted + measured) / fitter.rows
        real[added] = added < MOST_GROUPS and test.is_passed(fit, totals, counted, gains[added])
    helps = np.diff(np.maximum.accumulate(gains), prepend=0)
    scores, small = {}, SMALL_GAIN + gains.max() / 200
    for k in range(2, min(MOST_GROUPS, len(fits)) + 1):
        elbow = min(helps[k - 1] / (helps[k:].max() + small), PLAIN_ELBOW)
        scores[k] = round(float(elbow * (k / 2) ** 0.25 * real[k - 1]), 6)
    best = max(scores, key=scores.__getitem__, default=0)
    if scores.get(best) and are_slices(fitter, fits, best):
        scores = dict.fromkeys(scores, 0.0)
    return {1: float(not any(scores.values()))} | scores


def other_choices(scores: dict[int, float]) -> list[int]:
    """Up to three further numbers of groups that did well, the best first."""
    best, *others = sorted(scores, key=lambda k: -scores[k])
    return [k for k in others if scores[k] >= min(GOOD_SCORE, 0.8 * scores[best])][:3]


def _parameters(fitter: Fitter, totals: Totals) -> tuple[float, float]:
    """What each group adds: shares, which count for less as they are shrunk, and numbers."""
    terms = fitter.terms
    free = (terms.slot_weights > 0) * (1 - terms.slot_shares)
    shares = free @ (1 - by_chance(terms, totals.counts)[:, 0]) + fitter.answers.given.shape[1] + 1
    numbers = np.count_nonzero(terms.weights) + len(terms.circles.across) + len(terms.aparts.twin)
    return float(shares), NUMBER_PARAMETERS * int(numbers)
