"""Checking rows and tables against a schema, and turning them into `Rows`."""

import reprlib
from array import array
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from cobweb.errors import CellError, CobwebError
from cobweb.kernel.layout import HOLE, Floats, Ints, Rows
from cobweb.limits import MAX_MAGNITUDE, MAX_VALUES
from cobweb.schema.columns import DATE_RANGE, Column, Schema, kind_of
from cobweb.schema.frames import Coded, Frame, FrameColumn, frame_of, library_of
from cobweb.schema.values import UnusableError, Value, plain

Row = Mapping[Any, Any]
Table = Any  # a pandas, polars or pyarrow frame, a 2-D numpy array or an iterable of rows


def encode(
    schema: Schema,
    table: Table,
    *,
    learning: bool,
    skip: Collection[Hashable] = (),
    first_row: int = 0,
) -> Rows:
    """Encode a whole table. If `learning`, the schema grows, unless this raises."""
    extent = schema.extent
    encoder = _Encoder(schema, learning, schema.ignored.union(skip) if skip else schema.ignored)
    try:
        if learning and not schema.columns and schema.options.named():
            schema.options.refuse_near_misses(names_in(table))
        if type(table) is list or library_of(table) is None:
            return encoder.rows(rows_of(table), first_row)
        frame = frame_of(table)
        if not learning:
            schema.require_any_of(frame.names)
        return encoder.frame(frame)
    except BaseException:
        if learning:
            schema.shrink_to(extent)
        raise


def rows_of(table: Table) -> Iterable[Row]:
    if type(table) is list:
        return table
    if hasattr(table, "compute"):
        raise CobwebError("a Dask frame is not in memory; use cobweb.dask.fit, or compute() it")
    if hasattr(table, "collect"):
        raise CobwebError("a lazy frame is not in memory; collect() it first")
    if isinstance(table, Mapping):
        raise CobwebError(
            "a table is not a dict: put a single row in a list, or make a frame of columns"
        )
    if isinstance(table, str | bytes) or not isinstance(table, Iterable):
        raise CobwebError(
            "a table is a data frame, a 2-D array or an iterable of rows, such as "
            f"[{{'size': 3}}]; found a {type(table).__name__}"
        )
    return table


def cells_of(row: Row, number: int) -> Iterable[tuple[Any, Any]]:
    if type(row) is not dict and (library_of(row) or not hasattr(row, "items")):
        found = f"a whole {type(row).__name__}" if library_of(row) else reprlib.repr(row)
        raise CobwebError(
            f"a row is a mapping from column names to values; row {number} is {found}"
        )
    return row.items()


def names_in(table: Table) -> dict[Hashable, None]:
    """The column names of a frame or a collection of rows, in order."""
    if library_of(table):
        return dict.fromkeys(frame_of(table).names)
    rows = enumerate(rows_of(table))
    return {name: None for number, row in rows for name, _ in cells_of(row, number)}


def longest(rows: Rows) -> int:
    """The most slots in any row."""
    return len(rows.slots) if len(rows.starts) <= 2 else int(np.diff(rows.starts).max())


class _Encoder:
    def __init__(self, schema: Schema, learning: bool, skipped: Collection[Hashable]) -> None:
        self.schema, self.learning, self.skipped = schema, learning, skipped

    def rows(self, rows: Iterable[Row], first_row: int) -> Rows:
        starts, slots = array("q", [0]), array("i")
        number_ends, positions, numbers = array("q", [0]), array("i"), array("d")
        known, skipped, learning = self.schema.by_name, self.skipped, self.learning
        for number, row in enumerate(rows, first_row):
            for name, cell in cells_of(row, number):
                if skipped and name in skipped:
                    continue
                if (column := known.get(name)) is not None:  # the two usual cases, quickly
                    if type(cell) is str and (slot := column.slots.get(cell)):
                        slots.append(slot)
                        continue
                    usual = type(cell) is float or type(cell) is int
                    if usual and column.kind == "numeric" and abs(cell) <= MAX_MAGNITUDE:
                        positions.append(column.position)
                        numbers.append(cell)
                        continue
                elif not learning:
                    continue
                try:
                    if (value := plain(cell)) is None:
                        continue
                    column = column or self.schema.add_column(name, kind_of(value))
                    if column.kind == "nominal":
                        slots.append(self.schema.slot_of(column, value, self.learning))
                    else:
                        numbers.append(column.number_of(value))
                        positions.append(column.position)
                except UnusableError as reason:
                    raise CellError(name, number, reprlib.repr(cell), str(reason)) from None
            starts.append(len(slots))
            number_ends.append(len(numbers))

        matrix = np.empty((len(starts) - 1, len(self.schema.numeric)))
        if matrix.size:
            matrix.fill(np.nan)
            owners = (
                0 if len(matrix) == 1 else np.repeat(np.arange(len(matrix)), np.diff(number_ends))
            )
            matrix[owners, positions] = numbers
        return Rows(np.frombuffer(starts, np.int64), np.frombuffer(slots, np.int32), matrix)

    def frame(self, frame: Frame) -> Rows:
        nominal: list[tuple[Column, list[Value | None], Ints]] = []
        numeric: list[tuple[Column, Floats]] = []
        for place, name in enumerate(frame.names):
            column = self.schema.by_name.get(name)
            if name in self.skipped or (column is None and not self.learning):
                continue
            source = frame.column(place)
            numbers = self._plain_numbers(name, source)
            if numbers is not None:
                if not np.isnan(numbers).all():
                    assert source.kind is not None
                    numeric.append((column or self.schema.add_column(name, source.kind), numbers))
                continue
            coded = source.coded()
            values = _convert(name, coded, coded.cells, plain)
            if (first := next((value for value in values if value is not None), None)) is None:
                continue
            column = column or self.schema.add_column(name, source.kind or kind_of(first))
            if column.kind == "nominal":
                narrow = np.min_scalar_type(-1 - len(values))
                nominal.append((column, values, coded.codes.astype(narrow)))
            else:
                table = np.array([*_convert(name, coded, values, column.number_of), None], float)
                numeric.append((column, table[coded.codes]))

        matrix = np.full((frame.length, len(self.schema.numeric)), np.nan)
        for column, numbers in numeric:
            matrix[:, column.position] = numbers
        slots = self._slots(frame.length, nominal)
        return Rows(np.arange(frame.length + 1) * len(nominal), slots.ravel(), matrix)

    def _plain_numbers(self, name: Hashable, source: FrameColumn) -> Floats | None:
        """A column's numbers, if its type is its kind and it needs no check cell by cell."""
        known = self.schema.by_name.get(name)
        kind = known.kind if known else self.schema.options.declared_kind(name) or source.kind
        if source.numbers is None or kind != source.kind:
            return None
        numbers = source.numbers()
        least, most = DATE_RANGE if kind == "date" else (-MAX_MAGNITUDE, MAX_MAGNITUDE)
        return None if ((numbers < least) | (numbers > most)).any() else numbers

    def _slots(self, length: int, nominal: list[tuple[Column, list[Value | None], Ints]]) -> Ints:
        """[row, nominal column]: slots, in the narrowest type that holds them."""
        schema, lookups = self.schema, []
        # The earliest slots are the quickest, so columns of few values go first.
        nominal.sort(key=lambda item: len(item[1]))
        for column, values, _ in nominal:
            if self.learning and len(values) > MAX_VALUES and not column.slots:
                schema.require_room(column, len(set(values) - {None}))
            slots = [
                HOLE if v is None else schema.slot_of(column, v, self.learning) for v in values
            ]
            lookups.append([*slots, HOLE])
        narrow = np.min_scalar_type(-1 - max(schema.extent))
        matrix = np.empty((length, len(nominal)), narrow)
        for place, (lookup, (_, _, codes)) in enumerate(zip(lookups, nominal, strict=True)):
            matrix[:, place] = np.array(lookup, narrow).take(codes)
        return matrix


def _convert(name: Hashable, coded: Coded, cells: Iterable[Any], conversion: Any) -> list[Any]:
    """Apply a conversion to a column's distinct cells, blaming a failure on the first such row."""
    converted = []
    for code, cell in enumerate(cells):
        try:
            converted.append(None if cell is None else conversion(cell))
        except UnusableError as reason:
            row = int(np.argmax(coded.codes == code))
            raise CellError(name, row, reprlib.repr(coded.cells[code]), str(reason)) from None
    return converted
