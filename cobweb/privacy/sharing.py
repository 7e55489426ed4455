"""The rule for whatever is made to be passed on: what few rows share is never shared."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

LEAST_ROWS = 5  # behind any value or figure
LEAST_SHARE = 1 / 20  # of some group's rows, for a value
FINE = 0.01  # of a spread: how finely a figure that may be one row's own number is given
OTHER = "(other values)"  # stands for all those that are not shown
TOO_FEW = "too few rows to describe"

Mask = NDArray[np.bool_]
Numbers = NDArray[np.float64]


def are_common(counts: ArrayLike, rows: ArrayLike) -> Mask:
    """Whether values that so many of a group's `rows` have may be shown."""
    return np.asarray(np.asarray(counts) >= np.maximum(LEAST_ROWS, np.multiply(rows, LEAST_SHARE)))


def are_few(counts: ArrayLike) -> Mask:
    """Whether so many rows are some, but too few to be summed up."""
    return np.asarray(np.greater(counts, 0) & np.less(counts, LEAST_ROWS))


def shown_parts(sizes: ArrayLike) -> Mask:
    """Which parts of a whole may be summed up beside it. Each column of `sizes` is one whole.

    Subtraction gives the sum of the parts that are left out. If those have few rows even together,
    the smallest of the others is left out with them.
    """
    rows = np.asarray(sizes, float)
    is_few = are_few(rows)
    smallest = np.where(rows >= LEAST_ROWS, rows, np.inf).argmin(axis=0)
    is_smallest = np.equal.outer(np.arange(len(rows)), smallest) & (rows > 0)
    needs_company = are_few((rows * is_few).sum(axis=0))
    return np.asarray(~(is_few | (is_smallest & needs_company)))


def rounded(numbers: ArrayLike, precision: ArrayLike) -> Numbers:
    """Round to the largest power of ten within `precision`. Where that is 0, change nothing."""
    return _on_grid(np.rint, numbers, precision)


def rounded_quartiles(quartiles: Sequence[float], are_weighted: bool = False) -> list[float]:
    """Each is often one row's own number, unless all three are equal."""
    spread = quartiles[2] - quartiles[0]
    if are_weighted and not spread:  # all three may be one heavy row's number
        spread = np.inf
    return list(rounded(quartiles, FINE * np.minimum(np.abs(quartiles), spread)).tolist())


def rounded_outward(ranges: Numbers) -> Numbers:
    """Widen [lowest | highest, ...] to round numbers, since each end is some row's own."""
    low, high = ranges
    precision = (high - low) / 2
    return np.array([_on_grid(np.floor, low, precision), _on_grid(np.ceil, high, precision)])


def _on_grid(to_whole: np.ufunc, numbers: ArrayLike, precision: ArrayLike) -> Numbers:
    with np.errstate(all="ignore"):
        exponent = np.floor(np.log10(precision))
        # Only whole powers of ten are exact, so a fine grid divides where a coarse one multiplies.
        up = 10 ** np.maximum(exponent, 0)
        down = 10 ** np.maximum(-exponent, 0)
        on_grid = to_whole(np.multiply(numbers, down) / up) * up / down
    return np.where(np.isfinite(on_grid), on_grid, numbers) + 0.0  # never -0
