"""Columns that follow from others, and so have no likelihood of their own.

A country follows from a city, an age band from an age, and a total from its parts. If they counted,
any table that had one would fall into groups by it.
"""

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import M2, Floats, Ints
from cobweb.engine.arrays import evenly, largest, tabulated
from cobweb.mixture.features import FeatureSpec
from cobweb.mixture.projection import MAX_VALUES
from cobweb.mixture.sample import LeafSample
from cobweb.privacy.sharing import Mask
from cobweb.support.locks import cached

MOST_COLUMNS = 60  # of numbers: the best filled
MOST_VALUES = 12  # of a column that cuts a number into bands
LEAST_REPEATS = 5  # leaves for each value of a category from which others follow
SLIPS = 0.03  # of the cells outside a column's commonest value
MOST_SHARE = 1 / 3  # of all columns; if more follow, they describe real kinds of rows
UNEXPLAINED = 1e-4  # of the variance of a total, as rounding may leave


def followers(
    spec: FeatureSpec, sample: LeafSample, categories: Mask, numbers: Ints
) -> tuple[Ints, Ints]:
    """The features of the categories that follow, and the positions of the numbers that do.

    `categories` marks the slots of the features that have one value to a row. `numbers` has the
    positions of the columns' own numbers, before any transform.
    """
    is_exact = (sample.known[:, numbers] > 0) & (sample.summaries.moments[:, M2, numbers] == 0)
    filled = largest(is_exact.sum(axis=0), MOST_COLUMNS)
    cells = np.where(is_exact, sample.means[:, numbers], np.nan)[:, filled]
    totals = numbers[filled[_totals(cells)]]

    table = _ValueTable(spec, sample, categories)
    follows = table.from_categories()
    for column in cells.T:
        follows |= table.from_number(column)
    if follows.sum() + len(totals) > MOST_SHARE * (len(follows) + len(numbers)):
        return table.features[:0], totals[:0]
    return table.features[follows], totals


class _ValueTable:
    """[leaf, value]: the commonest values of some features, those of each side by side.

    Each leaf *votes* 1 for its own value, and -1 for the others of that feature. A rule that tells
    from another column which leaves have a value *gains* the votes of those that it picks.
    """

    def __init__(self, spec: FeatureSpec, sample: LeafSample, is_wanted: Mask) -> None:
        leaves = np.bincount(sample.summaries.slots, minlength=len(spec.slot_feature))
        slots = largest(leaves * is_wanted, MAX_VALUES)
        slots = slots[np.argsort(spec.slot_feature[slots], kind="stable")]
        self.features, self._firsts, self._owners, self._lengths = np.unique(
            spec.slot_feature[slots], return_index=True, return_inverse=True, return_counts=True
        )
        self._has = (tabulated(sample.summaries, slots) == 1).astype(np.float32)
        self._known = self._by_feature(self._has.sum(axis=0))
        self._is_coarse = self._lengths <= MOST_VALUES

    def from_categories(self) -> Mask:
        """By feature: whether it follows from one with more values, or an earlier with as many."""
        together = self._has.T @ self._has
        votes = 2 * together - self._by_feature(together)[:, self._owners]
        gains = np.add.reduceat(np.maximum(votes, 0), self._firsts)
        hits = np.add.reduceat(together, self._firsts)
        ranks = np.argsort(np.argsort(-self._lengths, kind="stable"))
        is_parent = self._lengths * LEAST_REPEATS <= self._known
        may_follow = is_parent[:, None] & (ranks[:, None] < ranks)
        return np.asarray((may_follow & self._are_told(gains, hits)).any(axis=0))

    def from_number(self, cells: Floats) -> Mask:
        """By feature: whether each of its few values fills one stretch of a number."""
        order = np.argsort(cells)[: np.count_nonzero(~np.isnan(cells))]
        if not (self._is_coarse.any() and len(order)):
            return np.zeros(len(self.features), bool)
        wanted = self._is_coarse[self._owners]
        ends = np.flatnonzero(np.diff(cells[order], append=np.inf))
        running = self._coarse_votes[order].cumsum(axis=0)[ends]
        gains = np.zeros(len(wanted))
        # The best stretch starts where the running sum was lowest, as in Kadane's algorithm.
        gains[wanted] = (running - np.minimum.accumulate(running).clip(max=0)).max(axis=0)
        hits = (~np.isnan(cells)).astype(np.float32) @ self._has
        return self._is_coarse & self._are_told(gains, hits)

    @cached
    def _coarse_votes(self) -> Floats:
        votes = 2 * self._has - self._by_feature(self._has)[:, self._owners]
        return np.asarray(votes[:, self._is_coarse[self._owners]])

    def _are_told(self, gains: Floats, hits: Floats) -> Mask:
        """By feature. `hits` counts the leaves with each value that know the other column too."""
        both = self._by_feature(hits)
        others = both - np.maximum.reduceat(hits, self._firsts, axis=-1)
        slips = (both - self._by_feature(gains)) / 2  # each costs two values a vote
        is_covered = (2 * both > self._known) & (others >= 2 * LEAST_REPEATS)
        return np.asarray(is_covered & (slips <= SLIPS * others))

    def _by_feature(self, by_value: NDArray[np.generic]) -> Floats:
        """The sums along the last axis."""
        return np.asarray(np.add.reduceat(by_value, self._firsts, axis=-1))


def _totals(cells: Floats) -> list[int]:
    """The columns of [leaf, number] that are weighted sums of others.

    Such a column has a huge variance inflation factor, and the total has the largest.
    """
    columns = np.flatnonzero(2 * np.isnan(cells).sum(axis=0) < len(cells))
    cells = cells[:, columns]
    cells = cells[~np.isnan(cells).any(axis=1)]
    cells = cells[evenly(len(cells), LEAST_REPEATS * MOST_COLUMNS)]
    if len(columns) < 2 or len(cells) < LEAST_REPEATS * (len(columns) + 1):
        return []
    gaps = cells - np.median(cells, axis=0)
    is_varied = np.count_nonzero(gaps, axis=0) >= 2 * LEAST_REPEATS
    gaps = gaps[:, is_varied]
    others = columns[is_varied].tolist()
    # Each row is scaled to length 1. Sums still hold, and a few huge rows cannot feign one.
    scales = [np.median(abs(column[column != 0])) for column in gaps.T]
    points = np.column_stack([gaps / scales, np.ones(len(gaps))])
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    points /= np.linalg.norm(points, axis=0)
    totals = []
    while len(others) > 1:
        products = points.T @ points + 1e-9 * np.eye(len(others) + 1)
        inflation = np.linalg.inv(products).diagonal()[:-1]
        worst = int(np.flatnonzero(inflation >= 0.999 * inflation.max())[-1])
        if inflation[worst] * UNEXPLAINED < 1:
            break
        totals.append(others.pop(worst))
        points = np.delete(points, worst, axis=1)
    return totals
