"""Odd rows: those with a cell that the rest of the row makes very unlikely."""

import math
import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from cobweb.engine import Floats, Ints, Rows
from cobweb.engine.arrays import take
from cobweb.model import Model
from cobweb.parse.dates import spell_duration
from cobweb.parse.words import spelling
from cobweb.prediction.api import has_learned
from cobweb.prediction.misspellings import misspellings_in
from cobweb.prediction.oddness import judge_for
from cobweb.prediction.precision import at_precision
from cobweb.prediction.surprise import score_cells
from cobweb.schema.distributions import Normal, Uneven
from cobweb.schema.encode import encode_read
from cobweb.schema.features import Column
from cobweb.schema.inference import ReadColumn, names_for, read_frame
from cobweb.schema.kinds.clock import Clock
from cobweb.schema.kinds.date import Date
from cobweb.schema.kinds.numeric import Numeric
from cobweb.schema.write_back import missing_in
from cobweb.support.validation import MAX_ROWS, whole
from cobweb.tables.frames import Frame, Table, frame_of, in_memory
from cobweb.tables.read_context import ReadContext
from cobweb.values import Value, is_number
from cobweb.views.concept import describer_of

MAX_CANDIDATES = 2000  # cells of each column that are predicted; of more, the most surprising
MAX_REPEATS = 3  # rows with one value in one column, after which that complaint fades
REPEAT_COST = 2.0  # bits, each time that their number doubles
_WHOLE_MINUTE = re.compile(r":\d\d:00$")


class OddRow(NamedTuple):
    """A row and its oddest cell, as `ConceptTree.odd_rows` lists them.

    Attributes
    ----------
    row : int
        The row's position in the table, from 0.
    column : hashable
        The name of the cell's column.
    value : object
        What the cell holds. Text with a bound, a multiple or one of several units is as written.
    expected : object
        What the rest of the row predicts for it, to the column's own precision; or the value that
        it misspells.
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
    """The names of the columns whose cells can be odd."""
    return [column.name for column in model.schema.columns if is_checkable(column, carried)]


def is_checkable(column: Column, carried: bool) -> bool:
    """Whether its cells can be odd: they are single values, and it counts or `carried` is set."""
    return bool(column.stated) and not column.is_multivalued and (carried or column.weight > 0)


def odd_rows_in(model: Model, frame: Frame, n: int, names: Collection[Hashable]) -> list[OddRow]:
    """At most n rows, each with its oddest cell in these columns, the oddest first."""
    read = read_frame(model.schema, frame, learning=False)
    rows = encode_read(model.schema, frame, read)
    candidates = _candidate_rows(model, rows, max(MAX_CANDIDATES, n))
    by_row: dict[int, OddRow] = {}
    for cells in read:
        column = model.schema[cells.name]
        if column.name not in names or not has_learned(model, column):
            continue
        for odd in _odd_cells(model, cells, rows, candidates[column], n):
            bits_to_beat = by_row[odd.row].bits if odd.row in by_row else 0
            if odd.bits > bits_to_beat:
                by_row[odd.row] = odd
    return oddest(by_row.values(), n)


def oddest(odd_rows: Iterable[OddRow], n: int) -> list[OddRow]:
    """The n that are most worth listing, the oddest first. A complaint fades as it is repeated."""
    ranked = sorted(odd_rows, key=lambda odd: (-odd.bits, odd.row))
    repeats = np.array(repeats_among(ranked))
    costs = REPEAT_COST * np.log2((repeats + 1) / MAX_REPEATS).clip(0)
    worth = np.array([odd.bits for odd in ranked]) - costs
    return [ranked[place] for place in np.sort(np.lexsort((repeats, -worth))[:n])]


def repeats_among(odd_rows: Iterable[OddRow]) -> list[int]:
    """For each row, how many earlier ones have the same value in the same column."""
    seen: Counter[tuple[Hashable, str]] = Counter()
    repeats = []
    for odd in odd_rows:
        complaint = (odd.column, str(odd.value))
        repeats.append(seen[complaint])
        seen[complaint] += 1
    return repeats


def format_odd_row(model: Model, odd: OddRow) -> tuple[str, str]:
    """The cell and what was expected, as text for a report."""
    column = model.schema[odd.column]
    kind = column.kind
    value = spelling(odd.value)
    expected = spelling(odd.expected)
    if isinstance(kind, Clock | Date) and all(map(_WHOLE_MINUTE.search, (value, expected))):
        return value.removesuffix(":00"), expected.removesuffix(":00")
    overall = describer_of(model).overall.distribution(column)
    if not (isinstance(overall, Normal) and isinstance(odd.expected, int | float)):
        return value, expected

    def text_of(number: float) -> str:
        if not isinstance(kind, Numeric):
            return f"{number:,.12g}"
        if kind.span:
            is_text = isinstance(odd.value, str) and math.isfinite(odd.bits)
            return spell_duration(number, odd.value) if is_text else kind.exact_text(number)
        return f"{number:,.12g}{kind.suffix if kind.mixes_units else ''}"

    # The standard deviation of a column with typos is the typos'.
    spread = overall.resolution(odd.expected) if isinstance(overall, Uneven) else overall.std
    tolerance = spread / 10
    if is_number(odd.value):
        value = text_of(odd.value)
        tolerance = min(abs(odd.value - odd.expected) / 50, tolerance)
    elif math.isfinite(odd.bits):  # text may lie close to what was expected
        tolerance = 0 if isinstance(kind, Numeric) and kind.span else abs(odd.expected) / 100
    return value, f"about {text_of(_rounded(odd.expected, tolerance))}"


def _rounded(number: float, tolerance: float) -> float:
    """The number to two digits, or to as many more as keep it within the tolerance."""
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
    judge = judge_for(model, column)
    if unreadable := dict(islice(_unreadable_cells(read), n)):
        guesses = judge.guesses(take(rows, np.array(list(unreadable))))
        predictions = at_precision(model, column, guesses)
        for (row, cell), expected in zip(unreadable.items(), predictions, strict=True):
            yield OddRow(row, column.name, cell, expected, math.inf)

    n_rows = len(rows.numbers)
    cells = read.as_arrow(n_rows)
    misspelt = misspellings_in(model, column, cells)
    candidates = np.union1d(candidates, np.array(list(misspelt)[:MAX_CANDIDATES], np.int64))
    candidates = np.setdiff1d(candidates, missing_in(read, n_rows))
    guesses, bits = judge.predict_and_score(take(rows, candidates))
    found = []
    for row, value, expected, own_bits in zip(
        candidates.tolist(),
        cells.take(candidates).to_pylist(),
        at_precision(model, column, guesses),
        bits.tolist(),
        strict=True,
    ):
        if row in misspelt:
            meant = misspelt[row]
            found.append(OddRow(row, column.name, value, meant.value, max(own_bits, meant.bits)))
        elif value != expected:
            found.append(OddRow(row, column.name, value, expected, own_bits))
    for odd in oddest(found, n):
        learned = _learned_values(model, column, take(rows, np.array([odd.row])))
        yield odd._replace(value=learned[0] if learned else _as_written(read, odd))


def _as_written(read: ReadColumn, odd: OddRow) -> Any:
    """The cell's own text, where its owner would not know it by its number."""
    if not (isinstance(read.kind, Numeric) and read.kind.has_spellings):
        return odd.value
    rows = read.cells.rows
    cell = read.cells[odd.row if rows is None else int(np.searchsorted(rows, odd.row))]
    return cell if isinstance(cell, str) else odd.value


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
