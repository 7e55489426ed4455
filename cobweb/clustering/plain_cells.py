"""Some rows as the plain cells that a rule or a database can test."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, MEAN, Floats, Summaries
from cobweb.engine.arrays import largest, tabulated
from cobweb.privacy.identifiers import is_mask
from cobweb.schema.features import Column
from cobweb.schema.kinds.date import Date
from cobweb.schema.kinds.ordinal import Ordinal
from cobweb.schema.schema import Schema
from cobweb.values import Value

MOST_VALUES = 60  # of a column: the commonest


class CategoryCells(NamedTuple):
    name: Hashable
    values: list[Value]
    held: Floats  # [row, value]: 1 or 0
    is_multivalued: bool


class NumberCells(NamedTuple):
    name: Hashable
    numbers: Floats  # NaN for a hole
    is_date: bool


def cells_of(
    schema: Schema, origins: Floats, rows: Summaries, columns: list[Column]
) -> list[CategoryCells | NumberCells]:
    found: list[CategoryCells | NumberCells] = []
    counts = np.bincount(rows.slots, rows.counts, len(schema.slot_value))
    for column in columns:
        feature = column.features[-1 if isinstance(column.kind, Ordinal) else 0]
        if feature.kind.is_counted and not (feature.label and feature is column.features[0]):
            slots = np.array(list(feature.slots.values()), int)
            slots = slots[largest(counts[slots], MOST_VALUES)]
            slots = slots[[not is_mask(schema.slot_value[slot]) for slot in slots]]
            values = [schema.slot_value[slot] for slot in slots]
            held = tabulated(rows, slots) > 0.5
            found.append(
                CategoryCells(column.name, values, held.astype(float), column.is_multivalued)
            )
        elif feature.kind.takes_numbers or isinstance(column.kind, Date):
            known, means = rows.moments[:, [KNOWN, MEAN], feature.position].T
            numbers = np.where(2 * known > rows.sizes, means + origins[feature.position], np.nan)
            found.append(NumberCells(column.name, numbers, isinstance(column.kind, Date)))
    return [each for each in found if _varies(each)]


def cuts_of(numbers: Floats, most: int) -> Floats:
    """Round numbers that lie between the cells, at about even steps through them."""
    known = np.sort(numbers[~np.isnan(numbers)])
    distinct = np.unique(known)
    above = np.searchsorted(distinct, known[np.arange(1, most + 1) * len(known) // (most + 1)])
    above = np.unique(
        np.r_[above, above + 1].clip(1, len(distinct) - 1)
        if len(distinct) <= most
        else above.clip(1)
    )
    return np.array([_roundest(distinct[at - 1], distinct[at]) for at in above])


def days_of(seconds: Floats) -> Floats:
    """The midnights before these moments, each once."""
    return np.unique(seconds - seconds % 86_400)


def _roundest(low: float, high: float) -> float:
    """A number above the one and at most the other, with the fewest digits."""
    tries = (
        float(f"{end:.{digits}g}") for digits in range(1, 17) for end in ((low + high) / 2, high)
    )
    return next((number for number in tries if low < number <= high), high)


def _varies(cells: CategoryCells | NumberCells) -> bool:
    if isinstance(cells, CategoryCells):
        return bool(cells.held.size and np.ptp(cells.held, axis=0).any())
    return len(np.unique(cells.numbers[~np.isnan(cells.numbers)])) > 1
