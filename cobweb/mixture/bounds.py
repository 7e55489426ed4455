"""Keeping a few far-off numbers, such as typos, from claiming a group of their own."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import KNOWN, M2, MEAN, Floats, Summaries
from cobweb.mixture.sample import LeafSample

STRAYS = 0.006  # of the cells, at each end
_ROWS_FOR_A_STRAY = 50


class WinsorBounds(NamedTuple):
    """By position: where the bulk of the numbers ends. What lies beyond is drawn in to there."""

    low: Floats
    high: Floats
    give: Floats  # the scale of the logarithm that keeps such numbers in their order
    is_fenced: NDArray[np.bool_]  # the column has wild values, and those beyond count as holes

    @classmethod
    def of(
        cls, pieces: LeafSample, is_limited: NDArray[np.bool_], fences: Floats
    ) -> "WinsorBounds":
        """`fences` is [low | high, position], and infinite where no value is wild."""
        weights = pieces.known * pieces.rows[:, None]
        order = np.argsort(pieces.means, axis=0)
        numbers, weights = (np.take_along_axis(a, order, 0) for a in (pieces.means, weights))
        upto = np.cumsum(weights, axis=0)
        total = weights.sum(axis=0)
        strays = np.maximum(STRAYS * total, total >= _ROWS_FOR_A_STRAY) + 1e-6

        def ends(is_inside: NDArray[np.bool_]) -> tuple[Floats, Floats]:
            inside = np.where(is_inside & (weights > 0), numbers, np.nan)
            return np.fmin.reduce(inside), np.fmax.reduce(inside)

        first, last = ends((upto > strays) & (total - upto + weights > strays))
        reach = (last - first) / 4
        low, high = ends((numbers >= first - reach) & (numbers <= last + reach))
        # A pooled leaf's rows lie around its mean.
        moments = pieces.summaries.moments
        pooling = np.sqrt(moments[:, M2].sum(axis=0) / np.maximum(moments[:, KNOWN].sum(axis=0), 1))
        is_limited = is_limited & (total > 0)
        is_fenced = np.isfinite(fences[0])
        low, high = np.where(
            is_limited & ~is_fenced, [low - 3 * pooling, high + 3 * pooling], fences
        )
        return cls(
            low,
            high,
            np.where(is_limited, 1e-4 * (numbers[-1] - numbers[0]), 0) + 1e-150,
            is_fenced,
        )

    def apply(self, summaries: Summaries) -> Summaries:
        means = summaries.moments[:, MEAN]
        rows, positions = np.nonzero((means < self.low) | (means > self.high))
        if len(rows) == 0:
            return summaries
        numbers = means[rows, positions]
        give = self.give[positions]
        ends = numbers.clip(self.low[positions], self.high[positions])
        beyond = np.sign(numbers - ends) * give * np.log1p(abs(numbers - ends) / give)
        moments = summaries.moments.copy()
        moments[rows, MEAN, positions] = ends + beyond
        moments[rows, :, positions] *= ~self.is_fenced[positions, None]
        return summaries._replace(moments=moments)
