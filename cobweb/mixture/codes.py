"""Telling a code, such as a patient's or a school's number, from an amount.

Rows with nearly the same amount are nearly as alike as rows with the very same. Rows with the same
code are alike too, but the next code is a stranger. "Low" and "high" mean nothing for such a
number, so the groups only carry it.
"""

from collections.abc import Hashable
from functools import cache, partial

import numpy as np

from cobweb.engine import M2, Floats, Ints
from cobweb.engine.arrays import largest, sums, tabulated
from cobweb.mixture.dependence import MOST_COLUMNS, MOST_VALUES
from cobweb.mixture.sample import LeafSample
from cobweb.model import Model
from cobweb.privacy.headings import heading_of
from cobweb.schema.kinds.numeric import Numeric

SERIAL = 1 / 3  # of a code's values are one more than another
UNEVENNESS = 0.15  # the Kolmogorov-Smirnov distance of a code from equally common values
LEAST_JUMP = 0.1  # of another column's variance
LEAST_DEVIATE = 6  # standard errors; many pairs of columns are tried


def codes_among(model: Model, sample: LeafSample) -> list[Hashable]:
    """The columns that are codes. One that an option names is what the user says it is."""
    named = model.schema.options.named()
    is_exact = (sample.known > 0) & (sample.summaries.moments[:, M2] == 0)
    numbers = np.where(is_exact, sample.means + model.hierarchy.origins, np.nan).round(6)
    others = cache(partial(_other_columns, model, sample, numbers))
    codes = []
    for column in model.schema.columns:
        is_number = isinstance(column.kind, Numeric)
        if not is_number or column.name in named or heading_of(column.name).is_amount:
            continue
        own = numbers[:, column.features[0].position]
        leaves = np.flatnonzero(~np.isnan(own))
        if (own[leaves] % 1).any():
            continue
        values, blocks = np.unique(own[leaves], return_inverse=True)
        is_counted_from_one = bool(len(values)) and values[0] in (0, 1)
        if _are_serial(values, np.bincount(blocks)) and any(
            _jumps(cells[leaves], blocks, must_be_fixed=not is_counted_from_one)
            for cells in others()
        ):
            codes.append(column.name)
    return codes


def _are_serial(values: Floats, counts: Ints) -> bool:
    """Whether many values follow on from each other, repeat, and are about equally common."""
    if not MOST_VALUES < len(values) < counts.sum() or np.mean(np.diff(values) == 1) < SERIAL:
        return False
    evenly = np.arange(1, len(values) + 1) / len(values)
    return bool(np.abs(np.cumsum(counts) / counts.sum() - evenly).max() <= UNEVENNESS)


def _other_columns(model: Model, sample: LeafSample, numbers: Floats) -> list[Floats]:
    """By leaf: the best filled numbers as ranks, and the commonest values as 0 or 1."""
    schema = model.schema
    summaries = sample.summaries
    is_weighted = np.array([feature.weight > 0 for feature in schema.features])
    counts = sums(summaries.slots, summaries.counts, len(schema.slot_value))
    slots = largest(counts * is_weighted[schema.slot_feature], MOST_COLUMNS)
    columns = list(tabulated(summaries, slots).T)
    positions = [c.features[0].position for c in schema.columns if c.weight > 0]
    measured = numbers[:, [position for position in positions if position >= 0]]
    for cells in measured.T[largest((~np.isnan(measured)).sum(axis=0), MOST_COLUMNS)]:
        columns.append(np.where(np.isnan(cells), np.nan, np.sort(cells).searchsorted(cells)))
    return columns


def _jumps(cells: Floats, blocks: Ints, must_be_fixed: bool) -> bool:
    """Whether a column differs far more from one block of rows to the next than within a block.

    This is von Neumann's (1941) mean square successive difference, of the blocks' means. Where rows
    repeat a person, other columns jump with that person's height too. But a height neither starts
    at 1 nor leaves another column *fixed* within each block, as the person's number does.
    """
    is_known = ~np.isnan(cells)
    cells = cells[is_known]
    owners = blocks[is_known]
    sizes = np.bincount(owners)
    n_blocks = np.count_nonzero(sizes)
    repeats = len(cells) - n_blocks
    if min(repeats, n_blocks) <= MOST_VALUES or not np.ptp(cells):
        return False
    cells = (cells - cells.mean()) / cells.std()
    means = np.bincount(owners, cells) / np.maximum(sizes, 1)
    within = np.sum((cells - means[owners]) ** 2) / repeats
    if must_be_fixed and within > 1e-9:
        return False
    inverses = 1 / sizes[sizes > 0]
    precisions = 1 / (inverses[1:] + inverses[:-1])
    squares = precisions * np.diff(means[sizes > 0]) ** 2
    between = np.sort(squares)[:-2].mean()  # a band, such as of ages, has two edges
    unseen = 3 * np.mean((cells * cells) ** 2) / repeats  # a rare value may miss every repeat
    error = np.sqrt(3 / n_blocks + 2 / repeats)  # of the log of `between / within`
    is_beyond_chance = between > (within + unseen) * np.exp(LEAST_DEVIATE * error)
    return bool(is_beyond_chance and between - within > 2 * LEAST_JUMP * precisions.mean())
