"""Choosing the number of groups: the clearest elbow in the likelihood that noise could not give."""

from dataclasses import replace

import numpy as np

from cobweb.clustering.estimating import by_chance, estimate
from cobweb.clustering.factors import Factors, leading_axes
from cobweb.clustering.fitting import Fit, Fitter
from cobweb.engine import KNOWN, MEAN, Floats
from cobweb.engine.groups import Totals

MOST_GROUPS = 12
CONSIDERED = MOST_GROUPS + 2  # an elbow is judged by what comes after it
LEAST_ROWS = 4.5  # in a group, unless the table is tiny
SMALL_GAIN = 0.02  # nats a row
PLAIN_ELBOW = 4.0  # beyond this, sharper is no better, so the finer of two plain elbows wins
GOOD_SCORE = 1.5
NUMBER_PARAMETERS = 1.3  # a mean and a shrunk variance, which partly stand in for a factor
_AXES = 24


def scores_by_k(fitter: Fitter, fits: list[Fit]) -> dict[int, float]:
    """For each k: how many times more the k-th group helps than any later one.

    Help is the gain in log likelihood, less one nat for each parameter. Scores lean toward more
    groups, whose gains are smaller. A k that noise could match scores 0, and if all do, 1 wins.
    """
    test, gains, real = _NoiseTest(fitter, fits[0]), np.zeros(CONSIDERED), np.zeros(CONSIDERED)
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


class _NoiseTest:
    """Whether groups tell more about the columns than it takes to name a row's group.

    Independent columns cannot give that, nor can slices of one cloud of numbers. The mixture's own
    likelihood will not do alone, since it also gains from long tails and from any correlation that
    its factors miss.
    """

    def __init__(self, fitter: Fitter, whole: Fit) -> None:
        terms = fitter.terms
        self._fitter = fitter
        self._unmeasured = replace(terms, weights=np.zeros(len(terms.weights)))
        totals = fitter.totals(whole.shares)
        self._unmeasured_loss = self._loss_without_numbers(whole, totals)
        most = int(np.clip(fitter.rows // 10, 2, _AXES))
        self._axes = leading_axes(fitter.spread.within(whole.shares, totals), most)[1]

    def is_passed(self, fit: Fit, totals: Totals, counted: float, gain: float) -> bool:
        rows, charge = self._fitter.rows, 1.5 * (fit.mixture.k - 1) / self._fitter.rows
        if totals.sizes.min() < min(LEAST_ROWS, rows / 10):
            return False
        naming = float(_entropy(totals.sizes / rows))
        doubt = float(self._fitter.pieces.rows @ _entropy(fit.shares)) / rows
        if gain <= doubt + charge * counted / 3:
            return False
        by_numbers = self._told_by_numbers(fit, totals)
        by_others = self._unmeasured_loss - self._loss_without_numbers(fit, totals) + naming
        # Groups that only numbers tell apart, and that blur, are likely the tails of skewed ones.
        blur = 3 * max(doubt - naming / 10, 0) * (by_others < naming / 3)
        chance = charge * (counted + 2 * self._axes.shape[1]) + 2 * (naming / rows) ** 0.5
        return bool(by_numbers + by_others > naming + blur + chance)

    def _loss_without_numbers(self, fit: Fit, totals: Totals) -> float:
        """That of each row's group and other cells, for each row."""
        fitter, width = self._fitter, len(self._unmeasured.weights)
        factors = Factors(np.zeros((0, width)), np.ones(width))
        mixture = estimate(self._unmeasured, totals, factors, fitter.answered(fit.shares))
        losses = mixture.limited_losses(fitter.pieces.summaries, fitter.answers)
        return float(fitter.pieces.rows @ (losses * fit.shares).sum(axis=1)) / fitter.rows

    def _told_by_numbers(self, fit: Fit, totals: Totals) -> float:
        """Half the log of how far the groups shrink the numbers' volume: Wilks's lambda."""
        terms, spread, axes = self._fitter.terms, self._fitter.spread, self._axes
        within = spread.within(fit.shares, totals)
        grains = (terms.grains / terms.variances)[terms.correlated]
        np.fill_diagonal(within, np.maximum(within.diagonal(), grains))
        variances, turns = np.linalg.eigh(axes.T @ within @ axes)
        is_known = totals.moments[:, KNOWN, terms.correlated] > 0
        centres = spread.standardised(totals.moments[:, MEAN]) * is_known
        shares = totals.sizes / totals.sizes.sum()
        gaps = (centres - shares @ centres) @ axes @ turns / np.sqrt(variances.clip(0) + 0.002)
        return float(np.linalg.slogdet(np.eye(len(turns)) + gaps.T * shares @ gaps)[1]) / 2


def _entropy(shares: Floats) -> Floats:
    return np.asarray(-(shares * np.log(np.maximum(shares, 1e-300))).sum(axis=-1))
