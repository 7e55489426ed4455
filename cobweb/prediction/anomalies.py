"""The rows to check: those with a cell that the rest of the row makes very unlikely."""

import math
from collections.abc import Collection, Hashable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from cobweb.engine import Floats, Ints, Rows
from cobweb.engine.arrays import take
from cobweb.model import Model
from cobweb.parse.words import spelling
from cobweb.prediction.api import has_learned
from cobweb.prediction.estimators import predictor_for
from cobweb.prediction.surprise import by_cell
from cobweb.schema.distributions import Normal
from cobweb.schema.encode import encode_read
from cobweb.schema.features import Column
from cobweb.schema.inference import ReadColumn, names_for, read_frame
from cobweb.schema.write_back import missing_in
from cobweb.support.validation import MAX_ROWS, whole
from cobweb.tables.frames import Frame, Table, frame_of, in_memory
from cobweb.tables.read_context import ReadContext
from cobweb.views.concept import describer_of

JUDGED = 2000  # cells of each column; of more, only the most surprising are


class OddRow(NamedTuple):
    row: int  # its position in the table, from 0
    column: Hashable
    value: Any
    expected: Any
    bits: float  # by which the value is less likely than the expected one; inf if unreadable


class Checked(NamedTuple):
    found: list[OddRow]  # the oddest first
    unit: str  # what their `row` counts, such as "line"
    rows: int  # that were looked at


def odd_rows(model: Model, table: Table, n: int, carried: bool) -> list[OddRow]:
    model.require_rows()
    table = in_memory(table)
    frame = frame_of(table, model.schema.nesting, ReadContext(passes_unreadable=True))
    if type(table) is not list:
        model.schema.require_any_of(names_for(model.schema, frame, learning=False).values())
    return odd_rows_in(model, frame, whole("n", n, 1, MAX_ROWS), checkable(model, carried))


def checkable(model: Model, carried: bool) -> list[Hashable]:
    return [c.name for c in model.schema.columns if not c.is_multivalued and (carried or c.weight)]


def odd_rows_in(model: Model, frame: Frame, n: int, names: Collection[Hashable]) -> list[OddRow]:
    """At most n, each with its oddest cell in these columns, the oddest first."""
    read = read_frame(model.schema, frame, learning=False)
    rows = encode_read(model.schema, frame, read)
    worst = dict[int, OddRow]()
    suspects = _suspects(model, rows, max(JUDGED, n))
    for cells in read:
        column = model.schema[cells.name]
        if column.name not in names or not has_learned(model, column):
            continue
        places = suspects.get(column, np.arange(len(frame)))
        overall = describer_of(model).overall.distribution(column)
        for odd in _odd_cells(model, cells, rows, places, n):
            if odd.bits > (worst[odd.row].bits if odd.row in worst else 0):
                worst[odd.row] = odd._replace(expected=column.kind.as_fill(odd.expected, overall))
    return sorted(worst.values(), key=lambda odd: (-odd.bits, odd.row))[:n]


def worded(model: Model, odd: OddRow) -> tuple[str, str]:
    """The cell, and what was expected."""
    value = spelling(odd.value)
    expected = spelling(odd.expected)
    is_read = odd.bits < math.inf
    overall = describer_of(model).overall.distribution(model.schema[odd.column])
    if isinstance(overall, Normal) and isinstance(odd.expected, int | float):
        value = f"{odd.value:,.12g}" if is_read else value
        gap = abs(odd.value - odd.expected) if is_read else math.inf
        expected = f"about {_rounded(odd.expected, min(gap / 50, overall.std / 10)):,.12g}"
    return value, expected


def _rounded(expected: float, most_off: float) -> float:
    """To 0 or to two digits, or as many more as it takes."""
    figures = (float(f"{expected:.{digits}g}") for digits in range(2, 13))
    return next((f for f in (0.0, *figures) if abs(f - expected) <= most_off), expected)


def _odd_cells(
    model: Model, read: ReadColumn, rows: Rows, places: Ints, n: int
) -> Iterator[OddRow]:
    """A column's first n unreadable cells, and the n oddest of those in these places."""
    column = model.schema[read.name]
    length = len(rows.numbers)
    predictor = predictor_for(model, column, spares_own=True)
    if slips := dict(islice(_unreadable(read), n)):
        guesses = predictor.guesses(take(rows, np.array(list(slips)))).tolist()
        for (at, value), guess in zip(slips.items(), guesses, strict=True):
            yield OddRow(at, column.name, value, guess, math.inf)
    places = np.setdiff1d(places, missing_in(read, length))
    values = read.as_arrow(length)
    expected, bits = predictor.judged(take(rows, places))
    top = np.argsort(-bits, kind="stable")[:n]
    for at, guess, odds in zip(*(a[top].tolist() for a in (places, expected, bits)), strict=True):
        value = _value_at(model, column, take(rows, np.array([at]))) or [values[at].as_py()]
        yield OddRow(at, column.name, value[0], guess, odds)


def _unreadable(read: ReadColumn) -> Iterator[tuple[int, Any]]:
    """Each cell that its column's kind could not hold, with its row."""
    cells = read.cells
    unreadable = read.context.notes.unreadable
    if unreadable:
        codes = [c for c, v in enumerate(read.context.cleaned_values(cells)) if v in unreadable]
        for place in np.flatnonzero(np.isin(cells.coded.codes, codes)).tolist():
            yield place if cells.rows is None else int(cells.rows[place]), cells[place]


def _value_at(model: Model, column: Column, row: Rows) -> list[Any]:
    """A counted value as the tree holds it, in a list that is empty if it does not."""
    slots = row.slots[model.hierarchy.slot_features(row.slots) == column.guessed[0].index]
    return [model.schema.slot_value[slot] for slot in slots if slot > 0]


def _suspects(model: Model, rows: Rows, most: int) -> dict[Column, Ints]:
    """By column, if the rows are too many to judge them all."""
    if len(rows.numbers) <= most:
        return {}
    bits = np.zeros((len(model.schema.columns), len(rows.numbers)), np.float32)

    def receive(block: slice, owners: Ints, columns: Ints, found: Floats) -> None:
        bits[columns, block.start + owners] = found

    by_cell(model, rows, receive)
    return {
        column: np.argsort(-each, kind="stable")[:most]
        for column, each in zip(model.schema.columns, bits, strict=True)
    }
