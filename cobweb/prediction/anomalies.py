"""Odd rows: those with a cell that the rest of the row makes very unlikely."""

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
from cobweb.prediction.surprise import score_cells
from cobweb.schema.distributions import Normal
from cobweb.schema.encode import encode_read
from cobweb.schema.features import Column
from cobweb.schema.inference import ReadColumn, names_for, read_frame
from cobweb.schema.write_back import missing_in
from cobweb.support.validation import MAX_ROWS, whole
from cobweb.tables.frames import Frame, Table, frame_of, in_memory
from cobweb.tables.read_context import ReadContext
from cobweb.values import Value
from cobweb.views.concept import describer_of

MAX_CANDIDATES = 2000  # cells of each column that are predicted; of more, the most surprising


class OddRow(NamedTuple):
    """A row and its oddest cell, as `ConceptTree.odd_rows` lists them.

    Attributes
    ----------
    row : int
        The row's position in the table, from 0.
    column : hashable
        The name of the cell's column.
    value : object
        What the cell holds.
    expected : object
        What the rest of the row predicts for it.
    bits : float
        How much less likely `value` is than `expected`: 10 bits is about a thousand times. It is
        infinite for a cell that cannot be read.
    """

    row: int
    column: Hashable
    value: Any
    expected: Any
    bits: float


class OddRowReport(NamedTuple):
    """The outcome of a search for odd rows, for a report."""

    found: list[OddRow]  # the oddest first
    unit: str  # what their `row` counts, such as "line"
    rows: int  # that were looked at


def odd_rows(model: Model, table: Table, n: int, carried: bool) -> list[OddRow]:
    """At most n of a table's rows, the oddest first."""
    model.require_rows()
    table = in_memory(table)
    frame = frame_of(table, model.schema.nesting, ReadContext(passes_unreadable=True))
    if type(table) is not list:
        model.schema.require_any_of(names_for(model.schema, frame, learning=False).values())
    return odd_rows_in(model, frame, whole("n", n, 1, MAX_ROWS), checkable_columns(model, carried))


def checkable_columns(model: Model, carried: bool) -> list[Hashable]:
    """The columns whose cells can be odd: not sets or text, nor carried ones unless asked for."""
    return [c.name for c in model.schema.columns if not c.is_multivalued and (carried or c.weight)]


def odd_rows_in(model: Model, frame: Frame, n: int, names: Collection[Hashable]) -> list[OddRow]:
    """At most n rows, each with its oddest cell in these columns, the oddest first."""
    read = read_frame(model.schema, frame, learning=False)
    rows = encode_read(model.schema, frame, read)
    candidates = _candidate_rows(model, rows, max(MAX_CANDIDATES, n))
    oddest: dict[int, OddRow] = {}
    for cells in read:
        column = model.schema[cells.name]
        if column.name not in names or not has_learned(model, column):
            continue
        overall = describer_of(model).overall.distribution(column)
        for odd in _odd_cells(model, cells, rows, candidates[column], n):
            bits_to_beat = oddest[odd.row].bits if odd.row in oddest else 0
            if odd.bits > bits_to_beat:
                oddest[odd.row] = odd._replace(expected=column.kind.as_fill(odd.expected, overall))
    return sorted(oddest.values(), key=lambda odd: (-odd.bits, odd.row))[:n]


def format_odd_row(model: Model, odd: OddRow) -> tuple[str, str]:
    """The cell and what was expected, as text for a report."""
    overall = describer_of(model).overall.distribution(model.schema[odd.column])
    if not (isinstance(overall, Normal) and isinstance(odd.expected, int | float)):
        return spelling(odd.value), spelling(odd.expected)
    if odd.bits < math.inf:
        value = f"{odd.value:,.12g}"
        tolerance = min(abs(odd.value - odd.expected) / 50, overall.std / 10)
    else:  # the cell could not be read
        value = spelling(odd.value)
        tolerance = overall.std / 10
    return value, f"about {_rounded(odd.expected, tolerance):,.12g}"


def _rounded(number: float, tolerance: float) -> float:
    """The number as 0 or to two digits, or to as many more as keep it within the tolerance."""
    if abs(number) <= tolerance:
        return 0.0
    for digits in range(2, 13):
        rounded = float(f"{number:.{digits}g}")
        if abs(rounded - number) <= tolerance:
            return rounded
    return number


def _candidate_rows(model: Model, rows: Rows, limit: int) -> dict[Column, Ints]:
    """By column: all the rows or, if they are too many, those whose cells are most surprising."""
    columns = model.schema.columns
    n_rows = len(rows.numbers)
    if n_rows <= limit:
        return dict.fromkeys(columns, np.arange(n_rows))
    surprises = np.zeros((len(columns), n_rows), np.float32)

    def receive(block: slice, owners: Ints, places: Ints, bits: Floats) -> None:
        surprises[places, block.start + owners] = bits

    score_cells(model, rows, receive)
    return {
        column: np.argsort(-bits, kind="stable")[:limit]
        for column, bits in zip(columns, surprises, strict=True)
    }


def _odd_cells(
    model: Model, read: ReadColumn, rows: Rows, candidates: Ints, n: int
) -> Iterator[OddRow]:
    """A column's first n unreadable cells, and the n oddest of those in the candidate rows."""
    column = model.schema[read.name]
    predictor = predictor_for(model, column, leave_one_out=True)
    if unreadable := dict(islice(_unreadable_cells(read), n)):
        predictions = predictor.guesses(take(rows, np.array(list(unreadable)))).tolist()
        for (row, cell), expected in zip(unreadable.items(), predictions, strict=True):
            yield OddRow(row, column.name, cell, expected, math.inf)

    n_rows = len(rows.numbers)
    candidates = np.setdiff1d(candidates, missing_in(read, n_rows))
    cells = read.as_arrow(n_rows)
    predicted, scores = predictor.predict_and_score(take(rows, candidates))
    top = np.argsort(-scores, kind="stable")[:n]
    for row, expected, bits in zip(
        candidates[top].tolist(), predicted[top].tolist(), scores[top].tolist(), strict=True
    ):
        learned = _learned_values(model, column, take(rows, np.array([row])))
        value = learned[0] if learned else cells[row].as_py()
        yield OddRow(row, column.name, value, expected, bits)


def _unreadable_cells(read: ReadColumn) -> Iterator[tuple[int, Any]]:
    """The row and the content of each cell that its column's kind could not hold."""
    unreadable = read.context.notes.unreadable
    if not unreadable:
        return
    cells = read.cells
    values = read.context.cleaned_values(cells)
    codes = [code for code, value in enumerate(values) if value in unreadable]
    for place in np.flatnonzero(np.isin(cells.coded.codes, codes)).tolist():
        row = place if cells.rows is None else int(cells.rows[place])
        yield row, cells[place]


def _learned_values(model: Model, column: Column, row: Rows) -> list[Value]:
    """The row's counted values in a column, as the tree spells them; none if it lacks them."""
    slots = row.slots[model.hierarchy.slot_features(row.slots) == column.predicted[0].index]
    return [model.schema.slot_value[slot] for slot in slots if slot > 0]
