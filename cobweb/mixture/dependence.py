"""Columns that only restate another, as a country does a city, or an age band an age.

Given the other, such a column has no likelihood of its own. If it counted, any table that had one
would fall into groups by it.
"""

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import M2, Ints
from cobweb.engine.arrays import largest, owners_of, sums
from cobweb.mixture.features import FeatureSpec
from cobweb.mixture.sample import LeafSample

MOST_COLUMNS = 60  # of categories, and again of numbers: the best filled
MOST_VALUES = 12  # of a column that restates
LEAST_REPEATS = 5  # leaves for each value of a category that is restated
SLIPS = 0.03  # of the cells outside a column's commonest value
MOST_SHARE = 1 / 3  # of all columns; if more follow one, they describe real kinds of rows


def dependent_slots(spec: FeatureSpec, sample: LeafSample) -> NDArray[np.bool_]:
    """By slot: whether its column follows from one that has at least twice as many values."""
    features, codes = _categories(spec, sample)
    values = codes.max(axis=1, initial=-1) + 1
    coarse = np.flatnonzero((values > 1) & (values <= MOST_VALUES))
    restates = np.zeros(len(features), bool)
    for parent in np.flatnonzero(values * LEAST_REPEATS <= (codes >= 0).sum(axis=1)):
        for child in coarse[2 * values[coarse] <= values[parent]]:
            restates[child] |= _follows(codes[child], codes[parent])
    is_exact = (sample.known > 0) & (sample.summaries.moments[:, M2] == 0)
    most = MOST_COLUMNS if len(coarse) else 0
    for position in largest(is_exact.sum(axis=0) * spec.weights, most):
        exact = np.flatnonzero(is_exact[:, position])
        numbers, steps = np.unique(sample.means[exact, position], return_inverse=True)
        for child in coarse[2 * values[coarse] <= len(numbers)]:
            restates[child] |= _is_banded(codes[child, exact], steps)
    columns = len(features) + np.count_nonzero(spec.weights)
    return np.isin(spec.slot_feature, features[restates & (restates.sum() <= MOST_SHARE * columns)])


def _categories(spec: FeatureSpec, sample: LeafSample) -> tuple[Ints, Ints]:
    """Features with one value to a row, and [feature, leaf]: its code, or -1 if it has no one."""
    summaries = sample.summaries
    owners = owners_of(sample.summaries.starts)
    is_whole = (summaries.counts == summaries.sizes[owners]) & (
        spec.slot_weights[summaries.slots] > 0
    )
    slots = summaries.slots[is_whole]
    owners = owners[is_whole]
    of_cell = spec.slot_feature[slots]
    features = []
    codes = []
    for feature in largest(sums(of_cell, np.ones(len(slots)), 0), MOST_COLUMNS):
        cells = np.flatnonzero(of_cell == feature)
        if np.diff(owners[cells]).all():
            features.append(feature)
            codes.append(np.full(len(sample.rows), -1))
            codes[-1][owners[cells]] = (np.cumsum(np.bincount(slots[cells]) > 0) - 1)[slots[cells]]
    return np.array(features, int), np.array(codes, int).reshape(-1, len(sample.rows))


def _follows(child: Ints, parent: Ints) -> bool:
    both = (child >= 0) & (parent >= 0)
    cells = parent[both] * MOST_VALUES + child[both]
    table = np.bincount(cells, minlength=(parent.max() + 1) * MOST_VALUES).reshape(-1, MOST_VALUES)
    return _are_few(len(cells) - table.max(axis=1).sum(), table.sum(axis=0), child)


def _is_banded(child: Ints, steps: Ints) -> bool:
    """Whether each value fills one stretch of a number, whose ranks are the steps."""
    is_known = child >= 0
    cells = steps[is_known] * MOST_VALUES + child[is_known]
    table = np.bincount(cells, minlength=(steps.max() + 1) * MOST_VALUES).reshape(-1, MOST_VALUES)
    table = table[table.any(axis=1)]
    usual = table.argmax(axis=1)
    # A stray cell with a step of its own makes two more changes.
    strays = (np.count_nonzero(np.diff(usual)) - len(np.unique(usual)) + 1) / 2
    return _are_few(strays + len(cells) - table.max(axis=1).sum(), table.sum(axis=0), child)


def _are_few(slips: float, counts: Ints, child: Ints) -> bool:
    """`counts` has the child's values, where the parent is known too."""
    others = counts.sum() - counts.max(initial=0)
    is_covered = 2 * counts.sum() > np.count_nonzero(child >= 0)
    return bool(is_covered and others >= 2 * LEAST_REPEATS and slips <= SLIPS * others)
