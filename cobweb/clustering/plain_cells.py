"""Some rows as the plain cells that a rule or a database can test."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, MEAN, Floats, Ints, Summaries
from cobweb.engine.arrays import largest, tabulated
from cobweb.privacy.identifiers import is_mask
from cobweb.privacy.sharing import Mask
from cobweb.schema.features import Column, Feature
from cobweb.schema.kinds.date import Date
from cobweb.schema.kinds.ordinal import Ordinal
from cobweb.schema.schema import Schema
from cobweb.values import Value

MAX_VALUES = 60  # of a column: the commonest
_SECONDS_PER_DAY = 86_400


class CategoryCells(NamedTuple):
    """One column of categories, sets or text."""

    name: Hashable
    values: list[Value]
    one_hot: Floats  # [row, value]: 1 if the row has the value, or else 0
    is_multivalued: bool


class NumberCells(NamedTuple):
    """One column of numbers, or of dates in seconds."""

    name: Hashable
    numbers: Floats  # NaN where missing
    is_date: bool


PlainCells = CategoryCells | NumberCells


def plain_cells_of(
    schema: Schema, origins: Floats, rows: Summaries, columns: list[Column], is_shareable: Mask
) -> list[PlainCells]:
    """The rows' cells in each of these columns that can be tested, and that is not constant.

    Only the values whose slots are shareable can be tested.
    """
    slot_counts = np.bincount(rows.slots, rows.counts, len(schema.slot_value)) * is_shareable
    plain: list[PlainCells] = []
    for column in columns:
        # An ordinal column is tested by its levels, not by their ranks.
        feature = column.features[-1] if isinstance(column.kind, Ordinal) else column.features[0]
        is_date = isinstance(column.kind, Date)
        is_only_a_part = bool(feature.label) and feature is column.features[0]
        if feature.kind.is_counted and not is_only_a_part:
            slots = _testable_slots(schema, feature, slot_counts)
            values = [schema.slot_value[slot] for slot in slots]
            one_hot = (tabulated(rows, slots) > 0.5).astype(float)
            plain.append(CategoryCells(column.name, values, one_hot, column.is_multivalued))
        elif feature.kind.takes_numbers or is_date:
            position = feature.position
            is_mostly_known = 2 * rows.moments[:, KNOWN, position] > rows.sizes
            means = rows.moments[:, MEAN, position] + origins[position]
            numbers = np.where(is_mostly_known, means, np.nan)
            plain.append(_as_ticks(NumberCells(column.name, numbers, is_date)))
    return [cells for cells in plain if _varies(cells)]


def _as_ticks(cells: NumberCells) -> PlainCells:
    """Numbers that are all one value are a category, since a row can only have it or not."""
    is_known = ~np.isnan(cells.numbers)
    if cells.is_date or not is_known.any() or vary(cells.numbers):
        return cells
    number = float(f"{cells.numbers[is_known][0]:.12g}")
    value = int(number) if number.is_integer() else number
    return CategoryCells(cells.name, [value], is_known[:, None].astype(float), is_multivalued=False)


def _testable_slots(schema: Schema, feature: Feature, slot_counts: Floats | Ints) -> Ints:
    """A feature's commonest slots, except masks, which no real cell would equal."""
    slots = np.array(list(feature.slots.values()), int)
    slots = slots[largest(slot_counts[slots], MAX_VALUES)]
    return slots[[not is_mask(schema.slot_value[slot]) for slot in slots]]


def _varies(cells: PlainCells) -> bool:
    if isinstance(cells, CategoryCells):
        return bool(cells.one_hot.size and np.ptp(cells.one_hot, axis=0).any())
    return vary(cells.numbers)


def vary(numbers: Floats) -> bool:
    """Whether the known numbers are not all the same."""
    return len(np.unique(numbers[~np.isnan(numbers)])) > 1


def thresholds(numbers: Floats, n: int) -> Floats:
    """Round numbers that lie between the cells, near n evenly spaced quantiles."""
    known = np.sort(numbers[~np.isnan(numbers)])
    distinct = np.unique(known)
    quantiles = known[np.arange(1, n + 1) * len(known) // (n + 1)]
    # A threshold lies just below the distinct value of each of these ranks.
    ranks = np.searchsorted(distinct, quantiles)
    if len(distinct) <= n:  # with so few values, try just above each too
        ranks = np.concatenate([ranks, ranks + 1])
    ranks = np.unique(ranks.clip(1, len(distinct) - 1))
    return np.array([_roundest(distinct[rank - 1], distinct[rank]) for rank in ranks])


def _roundest(low: float, high: float) -> float:
    """A number above `low` and at most `high`, with the fewest digits."""
    for digits in range(1, 17):
        for near in ((low + high) / 2, high):
            number = float(f"{near:.{digits}g}")
            if low < number <= high:
                return number
    return high


def midnights(seconds: Floats) -> Floats:
    """The midnights before these moments, each once."""
    return np.unique(seconds - seconds % _SECONDS_PER_DAY)
