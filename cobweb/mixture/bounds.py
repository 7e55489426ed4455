"""Keeping one far-off number from outvoting the rest of its row.

Which numbers are outliers is for a column's transform to say. Those count as missing here. A side
that has had none is bounded by the range that has been learned, so only a query can lie beyond.
Thus a few old dates do not make an outlier of next month's.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import MEAN, Floats, Summaries


class WinsorBounds(NamedTuple):
    """By position: where the ordinary numbers end. What lies beyond is drawn in to there."""

    low: Floats
    high: Floats
    give: Floats  # the scale of the logarithm that keeps such numbers in their order
    is_fenced: NDArray[np.bool_]  # [low | high, position]: outliers lie there, and count as missing

    @classmethod
    def of(cls, ranges: Floats, is_bounded: NDArray[np.bool_], fences: Floats) -> "WinsorBounds":
        """Both are [low | high, position]. The fences are infinite where there is no outlier."""
        is_fenced = np.array([ranges[0] < fences[0], ranges[1] > fences[1]])
        low, high = np.where(is_bounded & ~is_fenced, ranges, fences)
        give = np.where(is_bounded, 1e-4 * (ranges[1] - ranges[0]), 0) + 1e-150
        return cls(low, high, give, is_fenced)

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
        is_fenced = self.is_fenced[(numbers > ends).astype(int), positions]
        moments[rows[is_fenced], :, positions[is_fenced]] = 0
        return summaries._replace(moments=moments)
