"""Whole-array work on `Rows` and `Summaries`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobweb.kernel.layout import KNOWN, M2, MEAN, MISSING, Floats, Ints, Rows, Summaries

Hashes = NDArray[np.uint64]

_BLOCK_CELLS = 1 << 15  # so many fit in the cache


def owners_of(starts: Ints) -> Ints:
    """For each listed slot, which row or summary it belongs to."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def starts_of(owners: Ints, length: int) -> Ints:
    """The inverse of `owners_of`."""
    return np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=length))])


def sums(labels: Ints, amounts: Floats | Ints, length: int) -> Floats:
    """The total amount for each label from 0 to `length` - 1."""
    return np.bincount(labels, amounts, length).astype(np.float64, copy=False)


def slices(length: int, step: int) -> list[slice]:
    """Consecutive runs of `step` places, which cover so many."""
    return [slice(start, start + step) for start in range(0, length, step)]


def largest(amounts: Floats | Ints, most: int) -> Ints:
    """The places of the largest amounts that are not 0, in their order."""
    descending = np.argsort(-amounts, kind="stable")
    return np.sort(descending[: min(most, np.count_nonzero(amounts))])


def gathered(starts: Ints, selection: slice | Ints) -> tuple[Ints, slice | Ints]:
    """For some rows or summaries: their own starts, and where their slots are."""
    begins = starts[:-1][selection]
    ends = starts[1:][selection]
    new_starts = np.concatenate([[0], np.cumsum(ends - begins)])
    if isinstance(selection, slice):
        cells = slice(begins[0], ends[-1]) if len(begins) else slice(0)
        return new_starts, cells
    shifts = np.repeat(begins - new_starts[:-1], ends - begins)
    return new_starts, shifts + np.arange(new_starts[-1])


def take(rows: Rows, selection: slice | Ints) -> Rows:
    """Some of the rows, in the types the kernel is compiled for."""
    starts, cells = gathered(rows.starts, selection)
    return Rows(starts, rows.slots[cells].astype(np.int32), rows.numbers[selection])


def after(rows: Rows, done: int) -> Rows:
    """All but the first rows, with no copy of their cells."""
    start = rows.starts[done]
    return Rows(rows.starts[done:] - start, rows.slots[start:], rows.numbers[done:])


def stacked(parts: Sequence[Rows]) -> Rows:
    """The rows of several parts, one after another."""
    slots = np.concatenate([part.slots for part in parts])
    numbers = np.concatenate([part.numbers for part in parts])
    return Rows(_joined_starts(parts), slots, numbers)


def _joined_starts(parts: Sequence[Rows | Summaries]) -> Ints:
    return np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)]))


def picked(summaries: Summaries, selection: slice | Ints) -> Summaries:
    """Some of the summaries."""
    starts, cells = gathered(summaries.starts, selection)
    sizes, _, slots, counts, moments = summaries
    return Summaries(sizes[selection], starts, slots[cells], counts[cells], moments[selection])


def renumbered(summaries: Summaries, new_slots: Ints) -> Summaries:
    """Summaries with other slots. Those that become MISSING are dropped."""
    slots = new_slots[summaries.slots]
    kept = slots != MISSING
    starts = np.concatenate([[0], np.cumsum(kept)])[summaries.starts]
    return summaries._replace(starts=starts, slots=slots[kept], counts=summaries.counts[kept])


def with_slot(summaries: Summaries, slot: int, counts: Floats) -> Summaries:
    """Summaries that each have so many of a slot that none had."""
    gains = counts > 0
    ends = summaries.starts[1:][gains]
    return summaries._replace(
        starts=summaries.starts + np.concatenate([[0], np.cumsum(gains)]),
        slots=np.insert(summaries.slots, ends, slot),
        counts=np.insert(summaries.counts, ends, counts[gains]),
    )


def tabulated(summaries: Summaries, slots: Ints) -> Floats:
    """[summary, one of these slots]: the share of its rows that have the value."""
    length = len(summaries.sizes)
    width = len(slots) + 1
    places = np.full(max(slots.max(initial=0), summaries.slots.max(initial=0)) + 1, width - 1)
    places[slots] = np.arange(len(slots))
    row_starts = np.repeat(np.arange(length) * width, np.diff(summaries.starts))
    cells = row_starts + places[summaries.slots]
    counts = sums(cells, summaries.counts, length * width).reshape(length, width)
    return counts[:, :-1] / summaries.sizes[:, None]


def summaries_of_rows(rows: Rows, origins: Floats) -> Summaries:
    """Each row as a summary of itself. Missing values and those never seen are left out."""
    length, width = rows.numbers.shape
    seen = rows.slots > MISSING
    known = ~np.isnan(rows.numbers)
    moments = np.zeros((length, 3, len(origins)))
    moments[:, KNOWN, :width] = known
    moments[:, MEAN, :width] = np.where(known, rows.numbers - origins[:width], 0)
    starts = np.concatenate([[0], np.cumsum(seen)])[rows.starts]
    slots = rows.slots[seen].astype(np.int32)
    return Summaries(np.ones(length), starts, slots, np.ones(len(slots), np.int64), moments)


def weighed(summaries: Summaries, factors: Floats) -> Summaries:
    """As if each summary's rows came so many times. Its counts are then not for the kernel."""
    moments = summaries.moments.copy()
    moments[:, [KNOWN, M2]] *= factors[:, None, None]
    counts: Any = summaries.counts * factors[owners_of(summaries.starts)]
    return summaries._replace(sizes=summaries.sizes * factors, counts=counts, moments=moments)


def pooled(summaries: Summaries, labels: Ints, groups: int) -> Summaries:
    """The sums of the summaries that have each label from 0 to `groups` - 1."""
    stride = int(summaries.slots.max(initial=0)) + 1
    keys = np.repeat(labels.astype(np.int64), np.diff(summaries.starts)) * stride + summaries.slots
    if groups * stride <= 4 * len(keys):
        totals = sums(keys, summaries.counts, 0)
        keys = np.flatnonzero(totals)
        counts = totals[keys]
    else:
        keys, places = np.unique(keys, return_inverse=True)
        counts = sums(places, summaries.counts, len(keys))
    return Summaries(
        sizes=sums(labels, summaries.sizes, groups),
        starts=starts_of(keys // stride, groups),
        slots=(keys % stride).astype(np.int32),
        counts=counts.astype(summaries.counts.dtype),
        moments=pooled_moments(summaries.moments, labels, groups),
    )


def pooled_moments(moments: Floats, labels: Ints, groups: int) -> Floats:
    """The moments of all the rows that have each label from 0 to `groups` - 1."""
    width = moments.shape[2]
    cells = (labels[:, None].astype(np.int64) * width + np.arange(width)).ravel()

    def total(values: Floats) -> Floats:
        return sums(cells, values.ravel(), groups * width).reshape(groups, width)

    known = moments[:, KNOWN]
    means = moments[:, MEAN]
    # Measured from one member's own mean, equal numbers give exactly that mean and no spread.
    pivots = np.zeros(groups * width)
    pivots[cells[known.ravel() > 0]] = means[known > 0]
    gaps = means - pivots.reshape(groups, width)[labels]
    result = np.empty((groups, 3, width))
    result[:, KNOWN] = total(known)
    shifts = total(known * gaps) / np.maximum(result[:, KNOWN], 1e-300)
    result[:, MEAN] = pivots.reshape(groups, width) + shifts
    result[:, M2] = total(moments[:, M2] + known * (gaps - shifts[labels]) ** 2)
    return result


def concatenated(parts: Sequence[Summaries]) -> Summaries:
    """The summaries of several parts, one after another."""
    return Summaries(
        sizes=np.concatenate([part.sizes for part in parts]),
        starts=_joined_starts(parts),
        slots=np.concatenate([part.slots for part in parts]),
        counts=np.concatenate([part.counts for part in parts]),
        moments=np.concatenate([part.moments for part in parts]),
    )


def longest(rows: Rows) -> int:
    """The most slots in any row."""
    return len(rows.slots) if len(rows.starts) <= 2 else int(np.diff(rows.starts).max())


def column_blocks(numbers: Floats, positions: Sequence[int]) -> Iterator[tuple[slice, Floats]]:
    """Copies of these columns as [column, row], a few at a time, with their places among them."""
    step = max(1, _BLOCK_CELLS // max(len(numbers), 1))
    for first in range(0, len(positions), step):
        places = slice(first, first + step)
        yield places, np.ascontiguousarray(numbers.T[list(positions[places])])


def variances_of(numbers: Floats) -> Floats:
    """The variance of each column's known cells, to the last bit in any order of the rows."""
    variances = np.zeros(numbers.shape[1])
    for columns, ordered in column_blocks(numbers, range(numbers.shape[1] if len(numbers) else 0)):
        ordered.sort()
        is_missing = np.isnan(ordered)
        known = np.maximum(len(numbers) - is_missing.sum(axis=1), 1)
        ordered -= np.take_along_axis(ordered, known[:, None] // 2, axis=1)
        ordered[is_missing] = 0
        # Measured from the median, the mean is within a deviation of 0, so little is cancelled.
        means = ordered.sum(axis=1) / known
        variances[columns] = np.square(ordered, out=ordered).sum(axis=1) / known - means**2
    return variances


def ranges_of(rows: Rows) -> Floats:
    """[lowest | highest, numeric feature]; 0 where no row has a number."""
    ranges = np.empty((2, rows.numbers.shape[1]))
    for columns, numbers in column_blocks(rows.numbers, range(rows.numbers.shape[1])):
        ranges[0, columns] = np.fmin.reduce(numbers, axis=1)
        ranges[1, columns] = np.fmax.reduce(numbers, axis=1)
    return np.nan_to_num(ranges)


def evenly(length: int, most: int) -> Ints:
    """At most this many places, evenly spread, and the same when counted from the other end."""
    if length <= most:
        return np.arange(length)
    half = ((np.arange(most // 2) + 0.5) * length / (most // 2 * 2)).astype(np.int64)
    return np.concatenate([half, length - 1 - half[::-1]])


def owners_of_rows(sizes: Floats, most: int) -> Ints:
    """For at most this many rows, evenly spread: which of the concepts of these sizes has each."""
    ends = np.cumsum(sizes)
    return np.searchsorted(ends, evenly(int(ends[-1]), most), "right")


def owners_of_draws(weights: Floats, draws: int) -> Ints:
    """The same for so many draws from weights of any size: a systematic sample."""
    ends = np.cumsum(weights)
    return np.searchsorted((ends / ends[-1] * draws).round(6), np.arange(draws) + 0.5, "right")


def are_mixed(
    summaries: Summaries, by_slot: NDArray[np.bool_], by_position: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """By summary: whether its rows differ in any of these slots or numbers."""
    owners = owners_of(summaries.starts)
    sizes = summaries.sizes
    is_partial = (summaries.counts != sizes[owners]) & by_slot[summaries.slots]
    known = summaries.moments[:, KNOWN]
    squares = summaries.moments[:, M2]
    numbers_differ = ((squares > 0) | (known % sizes[:, None] > 0)) & by_position
    values_differ = sums(owners, is_partial.astype(float), len(sizes)) > 0
    return np.asarray(values_differ | numbers_differ.any(axis=1))


def mix_bits(values: Hashes | Ints | Floats) -> Hashes:
    """The last step of SplitMix64, on the values' bits."""
    bits = np.ascontiguousarray(values).view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(bits ^ (bits >> np.uint64(31)))
