"""Whether groups tell more about the columns than it takes to name a row's group.

Independent columns cannot give that, nor can slices of one cloud. The mixture's own likelihood will
not do alone, since it also gains from long tails and from any correlation that it does not model.
"""

from dataclasses import replace

import numpy as np

from cobweb.clustering.estimating import estimate
from cobweb.clustering.factors import Factors, leading_axes
from cobweb.clustering.fitting import Fit, Fitter, entropy
from cobweb.clustering.separation import Separation
from cobweb.engine.groups import Totals

LEAST_ROWS = 4.5  # in a group, or a tenth of a tiny table
DEEP_VALLEY = 5.0  # nats
DOUBT_CHARGE = 2.0  # nats that further groups must gain for each nat of doubt that they add
_AXES = 24


class NoiseTest:
    """Give it the fits in order, from the fewest groups."""

    def __init__(self, fitter: Fitter, whole: Fit) -> None:
        terms, totals = fitter.terms, fitter.totals(whole.shares)
        self._fitter, most = fitter, int(np.clip(fitter.rows // 10, 2, _AXES))
        self._unmeasured = replace(terms, weights=np.zeros(len(terms.weights)))
        self._unmeasured_loss = self._loss_without_numbers(whole, totals)
        self._axes = leading_axes(fitter.spread.within(whole.shares, totals), most)[1]
        self._has_seen_valley = False
        self._last_passed: Fit | None = None

    def is_passed(self, fit: Fit, totals: Totals, counted: float, gain: float) -> bool:
        """`counted` is the parameters that each group adds for counted features."""
        if self._only_slices(fit) or not self._beats_one_group(fit, totals, counted, gain):
            return False
        self._last_passed = fit
        return True

    def _only_slices(self, fit: Fit) -> bool:
        """Beside one real group, any slices of the rest would beat one group too."""
        if (last := self._last_passed) is None:
            return False
        doubt = self._fitter.doubt(fit) - self._fitter.doubt(last)
        return last.loss - fit.loss < DOUBT_CHARGE * doubt

    def _beats_one_group(self, fit: Fit, totals: Totals, counted: float, gain: float) -> bool:
        rows, charge = self._fitter.rows, 1.5 * (fit.mixture.k - 1) / self._fitter.rows
        naming = float(entropy(totals.sizes / rows))
        doubt = self._fitter.doubt(fit)
        if totals.sizes.min() < min(LEAST_ROWS, rows / 10) or gain <= doubt + charge * counted / 3:
            return False
        numbers = Separation(self._fitter, self._axes, fit, totals)
        by_others = self._unmeasured_loss - self._loss_without_numbers(fit, totals) + naming
        chance = charge * (counted + self._axes.shape[1]) + 2 * (naming / rows) ** 0.5
        if (surplus := numbers.told() + by_others - naming - chance) <= 0:
            return False
        if by_others >= naming / 3:
            return True
        # A long tail can give the numbers a surplus too, though rarely a large one.
        self._has_seen_valley = self._has_seen_valley or numbers.has_valley(
            DEEP_VALLEY - 2 * surplus
        )
        return self._has_seen_valley

    def _loss_without_numbers(self, fit: Fit, totals: Totals) -> float:
        """That of each row's group and other cells, for each row."""
        fitter, width = self._fitter, len(self._unmeasured.weights)
        factors = Factors(np.zeros((0, width)), np.ones(width))
        mixture = estimate(self._unmeasured, totals, factors, fitter.answered(fit.shares))
        losses = mixture.limited_losses(fitter.pieces.summaries, fitter.answers)
        return float(fitter.pieces.rows @ (losses * fit.shares).sum(axis=1)) / fitter.rows
