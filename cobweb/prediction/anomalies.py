"""Odd rows: those with a cell that the rest of the row makes very unlikely."""

import math
import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from cobweb.engine import Ints, Rows
from cobweb.engine.arrays import take
from cobweb.model import Model
from cobweb.parse.dates import spell_duration
from cobweb.parse.words import spelling
from cobweb.prediction.api import has_learned
from cobweb.prediction.gates import Gate, gates_in
from cobweb.prediction.misspellings import misspellings_in
from cobweb.prediction.oddness import judge_for
from cobweb.prediction.precision import at_precision
from cobweb.prediction.suspects import suspects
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

FIRST_BATCH = 200  # of a column's cells, the most suspect; each further batch doubles their number
MAX_JUDGED = 3200  # cells of one column
MAX_REPEATS = 3  # rows with one complaint, after which it fades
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
    groups: Mapping[int, int]  # by `row`: the number of its group, if groups were given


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
    return column.is_single and (carried or column.weight > 0)


def odd_rows_in(model: Model, frame: Frame, n: int, names: Collection[Hashable]) -> list[OddRow]:
    """At most n rows, each with its oddest cell in these columns, the oddest first."""
    read = read_frame(model.schema, frame, learning=False)
    rows = encode_read(model.schema, frame, read)
    n_rows = len(rows.numbers)
    if n_rows <= FIRST_BATCH:
        ranked = dict.fromkeys(model.schema.columns, np.arange(n_rows))
    else:
        ranked = suspects(model, rows, max(MAX_JUDGED, n))
    gates = gates_in(model, read, rows)
    searches = {
        cells.name: _ColumnSearch(model, cells, rows, ranked[model.schema[cells.name]], n, gates)
        for cells in read
        if cells.name in names and has_learned(model, model.schema[cells.name])
    }
    found: list[OddRow] = []
    active = list(searches.values())
    while active:
        for search in active:
            search.judge_batch()
        found = oddest(_by_row(odd for each in searches.values() for odd in each.found), n)
        least_bits = found[-1].bits if len(found) == n else 0.0
        active = [search for search in active if search.may_find(least_bits)]
    return [searches[odd.column].spelled(odd) for odd in found]


def _by_row(cells: Iterable[OddRow]) -> Iterable[OddRow]:
    """The oddest cell of each row."""
    by_row: dict[int, OddRow] = {}
    for odd in cells:
        bits_to_beat = by_row[odd.row].bits if odd.row in by_row else 0
        if odd.bits > bits_to_beat:
            by_row[odd.row] = odd
    return by_row.values()


def oddest(odd_rows: Iterable[OddRow], n: int) -> list[OddRow]:
    """The n that are most worth listing, the oddest first. A complaint fades as it is repeated."""
    ranked = sorted(odd_rows, key=lambda odd: (-odd.bits, odd.row))
    repeats = np.array(_repeats(map(_complaint, ranked)))
    costs = REPEAT_COST * np.log2((repeats + 1) / MAX_REPEATS).clip(0)
    worth = np.array([odd.bits for odd in ranked]) - costs
    return [ranked[place] for place in np.sort(np.lexsort((repeats, -worth))[:n])]


def _complaint(odd: OddRow) -> Hashable:
    """That a column's number is too high, or too low; or that it has a certain other value."""
    if is_number(odd.value) and is_number(odd.expected):
        return odd.column, odd.value > odd.expected
    return odd.column, str(odd.value)


def repeats_among(odd_rows: Iterable[OddRow]) -> list[int]:
    """For each row, how many earlier ones have the same value in the same column."""
    return _repeats((odd.column, str(odd.value)) for odd in odd_rows)


def _repeats(keys: Iterable[Hashable]) -> list[int]:
    seen: Counter[Hashable] = Counter()
    repeats = []
    for key in keys:
        repeats.append(seen[key])
        seen[key] += 1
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
        return kind.in_unit(f"{number:,.12g}")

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


class _ColumnSearch:
    """Judges one column's cells in batches, the most suspect first, and keeps the n oddest."""

    def __init__(
        self, model: Model, read: ReadColumn, rows: Rows, ranked: Ints, n: int, gates: list[Gate]
    ) -> None:
        self._model = model
        self._read = read
        self._rows = rows
        self._n = n
        self._column = model.schema[read.name]
        self._gates = [gate for gate in gates if gate.skip.gate is self._column]
        self._judge = judge_for(model, self._column)
        self._cells = read.as_arrow(len(rows.numbers))
        self._misspelt = misspellings_in(model, self._column, self._cells)
        misspelt = np.array(list(self._misspelt)[:MAX_JUDGED], np.int64)
        passed_over = np.union1d(missing_in(read, len(rows.numbers)), misspelt)
        self._ranked = ranked[~np.isin(ranked, passed_over)]
        self._n_judged = 0
        self._latest_bits = 0.0  # the most in the later half of the cells that have been judged
        self.found = [*self._unreadable(), *self._judged(misspelt)]

    def judge_batch(self) -> None:
        end = min(max(2 * self._n_judged, FIRST_BATCH), len(self._ranked))
        judged = self._judged(self._ranked[self._n_judged : end])
        later = set(self._ranked[end // 2 : end].tolist())
        self._latest_bits = max((odd.bits for odd in judged if odd.row in later), default=0.0)
        self._n_judged = end
        self.found = oddest(self.found + judged, self._n)

    def may_find(self, bits: float) -> bool:
        """Whether cells are left, and the ranking has not yet ceased to bring any so odd."""
        return self._n_judged < len(self._ranked) and self._latest_bits >= bits

    def spelled(self, odd: OddRow) -> OddRow:
        """With the value as the tree spells it, or as it was written."""
        if math.isinf(odd.bits):
            return odd
        learned = _learned_values(self._model, self._column, take(self._rows, np.array([odd.row])))
        return odd._replace(value=learned[0] if learned else _as_written(self._read, odd))

    def _unreadable(self) -> Iterator[OddRow]:
        if cells := dict(islice(_unreadable_cells(self._read), self._n)):
            guesses = self._judge.guesses(take(self._rows, np.array(list(cells))))
            predictions = at_precision(self._model, self._column, guesses)
            for (row, cell), expected in zip(cells.items(), predictions, strict=True):
                yield OddRow(row, self._column.name, cell, expected, math.inf)

    def _judged(self, places: Ints) -> list[OddRow]:
        """Those of these rows' cells that are not what was expected."""
        if not len(places):
            return []
        name = self._column.name
        guesses, bits = self._judge.predict_and_score(take(self._rows, places))
        found = []
        for row, value, expected, own_bits in zip(
            places.tolist(),
            self._cells.take(places).to_pylist(),
            at_precision(self._model, self._column, guesses),
            bits.tolist(),
            strict=True,
        ):
            if meant := self._misspelt.get(row):
                found.append(OddRow(row, name, value, meant.value, max(own_bits, meant.bits)))
                continue
            for gate in self._gates:
                expected = gate.expected(row, value, expected)
            if value != expected:
                found.append(OddRow(row, name, value, expected, own_bits))
        return found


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
