"""Telling a code, such as a patient's or a school's number, from an amount.

Rows with nearly the same amount are nearly as alike as rows with the very same. Rows with the same
code are alike too, but the next code is a stranger. "Low" and "high" mean nothing for such a
number, so the groups only carry it. Where the signs are weaker, the user is told and decides.
"""

from collections.abc import Collection, Hashable, Iterator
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
LEAST_VALUES = 50  # for their spacing or their counts alone to suggest a code
LEAST_TIES = 15  # that chance would give, for it to be telling that there is none
SHAPE = 0.5  # the rank correlation between the counts of neighbouring values, which amounts pass


def codes_among(model: Model, sample: LeafSample) -> list[Hashable]:
    """The columns that are codes. One that an option names is what the user says it is."""
    numbers = _exact_numbers(model, sample)
    others = cache(partial(_other_columns, model, sample, numbers))
    codes = []
    for name, own in _whole_columns(model, numbers):
        leaves = np.flatnonzero(~np.isnan(own))
        values, blocks = np.unique(own[leaves], return_inverse=True)
        is_counted_from_one = bool(len(values)) and values[0] in (0, 1)
        if _are_serial(values, np.bincount(blocks)) and any(
            _jumps(cells[leaves], blocks, must_be_fixed=not is_counted_from_one)
            for cells in others()
        ):
            codes.append(name)
    return codes


def possible_codes(model: Model, sample: LeafSample, among: Collection[Hashable]) -> list[Hashable]:
    """Those of some columns that look like codes, by their headings or by their values alone."""
    found = []
    for name, own in _whole_columns(model, _exact_numbers(model, sample)):
        if name not in among:
            continue
        is_known = ~np.isnan(own)
        values, blocks = np.unique(own[is_known], return_inverse=True)
        if len(values) < 3 or values[0] < 0:
            continue
        counts = sums(blocks, sample.rows[is_known], 0)
        heading = heading_of(name)
        is_named_so = heading.is_coded or heading.is_id or heading.is_postcode
        is_numbered = heading.is_key or _are_listed(values, counts)
        if is_named_so or (is_numbered and not _has_shape(counts)) or _are_issued(values, counts):
            found.append(name)
    return found


def _exact_numbers(model: Model, sample: LeafSample) -> Floats:
    """[leaf, position]: NaN unless its rows have one and the same number."""
    is_exact = (sample.known > 0) & (sample.summaries.moments[:, M2] == 0)
    return np.where(is_exact, sample.means + model.hierarchy.origins, np.nan).round(6)


def _whole_columns(model: Model, numbers: Floats) -> Iterator[tuple[Hashable, Floats]]:
    """Those of whole numbers, unless an option names them or their heading says an amount."""
    named = model.schema.options.named()
    for column in model.schema.columns:
        is_number = isinstance(column.kind, Numeric)
        if is_number and column.name not in named and not heading_of(column.name).is_amount:
            own = numbers[:, column.features[0].position]
            if not (own % 1 > 0).any():
                yield column.name, own


def _are_listed(values: Floats, counts: Floats) -> bool:
    """Whether things of unequal sizes, such as villages, are numbered from 1 with few left out."""
    if len(values) < LEAST_VALUES or values[0] != 1 or len(values) < 0.75 * values[-1]:
        return False
    is_rounded = counts[values % 5 == 0].sum() > 0.3 * counts.sum()  # as people's estimates are
    # By chance alone, the root of a count has the variance 1/4, and a step between two has 1/2.
    steps = np.sort(np.diff(np.sqrt(counts)) ** 2)[:-2]  # an amount may be heaped at both ends
    return bool(steps.mean() > 1 and not is_rounded)


def _has_shape(counts: Floats) -> bool:
    """Whether how common a value is tells how common the next one is."""
    ranks = np.sort(counts).searchsorted(counts)
    return bool(np.mean(np.diff(ranks) ** 2) <= 2 * (1 - SHAPE) * ranks.var())


def _are_issued(values: Floats, counts: Floats) -> bool:
    """Whether each value comes once, in runs with breaks between, as serial numbers are given out.

    Whole amounts that lay as close would tie, about once in three times the usual gap.
    """
    if len(values) < LEAST_VALUES or counts.max() > 1:
        return False
    gaps = np.diff(values)
    usual = np.median(gaps)
    return bool(len(values) / (3 * usual) > LEAST_TIES and gaps.max() > 10 * usual)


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
