"""Testing whether a column of numbers that all differ says anything about the other columns."""

import math
from collections.abc import Iterable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cobweb.engine import Floats, Ints
from cobweb.engine.arrays import evenly

_MOST_ROWS = 5000  # taken evenly by their numbers, and so alike in any order of the rows
_FALSE_ALARMS = 0.005  # the chance that a random key seems to say something


class Entries(NamedTuple):
    """One feature's cells: integer codes of categories or members, or floats."""

    rows: Ints
    values: Ints | Floats


def depends_on_any(numbers: Floats, others: Iterable[Entries]) -> bool:
    """Whether the rows that share a value of some feature have unusual ranks among the numbers.

    This is the test of Kruskal and Wallis, with Bonferroni's correction. It is made on the ranks,
    and on their distances from the middle, which show a relation that falls and then rises.
    """
    ranked = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
    ranked = ranked[evenly(len(ranked), _MOST_ROWS)]
    rank_of_row = np.full(len(numbers), -1)
    rank_of_row[ranked] = np.arange(len(ranked))
    line = np.linspace(-1, 1, len(ranked))
    scorings = [(scores - scores.mean()) / scores.std() for scores in (line, np.abs(line))]

    deviates = []
    for rows, values in others:
        ranks = rank_of_row[rows]
        is_used = (ranks >= 0) & ~np.isnan(values)
        if is_used.any():
            groups = _groups(values[is_used])
            deviates += [_deviate(scores, ranks[is_used], groups) for scores in scorings]
    return not deviates or max(deviates) > NormalDist().inv_cdf(1 - _FALSE_ALARMS / len(deviates))


def _groups(values: Ints | Floats) -> Ints:
    """A number for each category, or for each quarter of some floats. Ties stay together."""
    if values.dtype.kind == "f":
        quartiles = np.quantile(values, [0.25, 0.5, 0.75])
        values = quartiles.searchsorted(values, "left") + quartiles.searchsorted(values, "right")
    return np.unique(values, return_inverse=True)[1]


def _deviate(scores: Floats, ranks: Ints, groups: Ints) -> float:
    """The groups' chi-squared as a standard normal deviate, by Wilson and Hilferty's cube root."""
    sizes = np.bincount(groups)
    chi_squared = np.sum(np.bincount(groups, scores[ranks]) ** 2 / sizes)
    freedom = np.sum(1 - sizes / len(scores))
    if freedom < 0.5:  # nearly all rows have one value
        return 0.0
    variance = 2 / (9 * freedom)
    return float((np.cbrt(chi_squared / freedom) - 1 + variance) / math.sqrt(variance))
