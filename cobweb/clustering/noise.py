"""Whether groups tell more about the columns than it takes to name a row's group.

Independent columns cannot give that, nor can slices of one cloud. The mixture's own likelihood will
not do alone, since it also gains from long tails and from any correlation that it does not model.
"""

from dataclasses import replace

import numpy as np

from cobweb.clustering.estimating import estimate
from cobweb.clustering.factors import Factors, leading_axes
from cobweb.clustering.fitting import Fit, Fitter
from cobweb.engine import KNOWN, M2, MEAN, Floats
from cobweb.engine.groups import Totals

LEAST_ROWS = 4.5  # in a group, or a tenth of a tiny table
_AXES = 24


class NoiseTest:
    def __init__(self, fitter: Fitter, whole: Fit) -> None:
        terms, totals = fitter.terms, fitter.totals(whole.shares)
        self._fitter, most = fitter, int(np.clip(fitter.rows // 10, 2, _AXES))
        self._unmeasured = replace(terms, weights=np.zeros(len(terms.weights)))
        self._unmeasured_loss = self._loss_without_numbers(whole, totals)
        self._axes = leading_axes(fitter.spread.within(whole.shares, totals), most)[1]
        self._pooled = _pooled_covariance(fitter)

    def is_passed(self, fit: Fit, totals: Totals, counted: float, gain: float) -> bool:
        """`counted` is the parameters that each group adds for counted features."""
        rows, charge = self._fitter.rows, 1.5 * (fit.mixture.k - 1) / self._fitter.rows
        naming = float(_entropy(totals.sizes / rows))
        doubt = float(self._fitter.pieces.rows @ _entropy(fit.shares)) / rows
        if totals.sizes.min() < min(LEAST_ROWS, rows / 10) or gain <= doubt + charge * counted / 3:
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
        terms, spread = self._fitter.terms, self._fitter.spread
        is_known = totals.moments[:, KNOWN, terms.correlated] > 0
        within = spread.within(fit.shares, totals) + self._pooled
        grains = (terms.grains / terms.variances)[terms.correlated]
        np.fill_diagonal(within, np.maximum(within.diagonal(), grains))
        variances, turns = np.linalg.eigh(self._axes.T @ within @ self._axes)
        centres = spread.standardised(totals.moments[:, MEAN]) * is_known
        shares = totals.sizes / totals.sizes.sum()
        gaps = (
            (centres - shares @ centres) @ self._axes @ turns / np.sqrt(variances.clip(0) + 0.002)
        )
        return float(np.linalg.slogdet(np.eye(len(turns)) + gaps.T * shares @ gaps)[1]) / 2


def _pooled_covariance(fitter: Fitter) -> Floats:
    """A leaf keeps no correlations. To be safe, its numbers are given those among the leaves."""
    terms, pieces, numbers = fitter.terms, fitter.pieces, fitter.spread.numbers
    squares = pieces.rows / pieces.summaries.sizes @ pieces.summaries.moments[:, M2] / fitter.rows
    if not (pooled := (squares / terms.variances)[terms.correlated]).any():
        return np.zeros((len(pooled), len(pooled)))
    among = numbers.T * pieces.rows @ numbers
    ratios = np.sqrt(pooled / np.maximum(among.diagonal(), 1e-9))
    np.fill_diagonal(among, 0)
    return np.asarray(among * ratios * ratios[:, None])


def _entropy(shares: Floats) -> Floats:
    return np.asarray(-(shares * np.log(np.maximum(shares, 1e-300))).sum(axis=-1))
