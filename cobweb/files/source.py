"""A table that is open for reading, as a stream of raw and typed chunks."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cobweb.errors import CellError, CobwebError
from cobweb.files.cells import BadRowError, Batch, Request, clean_value, no_such_column
from cobweb.files.columns import ColumnReader, Habits
from cobweb.files.formats import Input
from cobweb.files.furniture import refuse_repeated_header, without_footnotes
from cobweb.files.layout import ColumnLayout, Layout
from cobweb.files.limits import check_width
from cobweb.files.options import ReadOptions
from cobweb.files.streams import StoppedError
from cobweb.files.totals import TotalsCheck


@dataclass(frozen=True)
class Chunk:
    """Some rows of a table, in order."""

    raw: pa.Table  # every column and cell as it came
    values: pa.Table  # typed for the engine, without the ignored columns
    lines: NDArray[np.int64]  # where each row starts in the file
    unit: str  # what `lines` counts: line, row or record
    layout: Layout  # as settled once these rows were read
    names: Mapping[str, str]  # for each column of `raw`, its name in `values` and `layout`

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, row: int) -> str:
        """The place of a row of this chunk in the file, such as "line 12"."""
        return f"{self.unit} {self.lines[row]}"

    def values_at(self, rows: NDArray[np.int64]) -> "Chunk":
        """These rows, in this order, without their raw cells."""
        values = self.values.take(rows) if self.values.num_columns else self.values[: len(rows)]
        return replace(self, raw=values.select([]), values=values, lines=self.lines[rows])


@contextmanager
def open_table(
    path: str | os.PathLike[str],
    options: ReadOptions | None = None,
    layout: Layout | None = None,
    *,
    new_columns: bool = True,
    follow_until: threading.Event | None = None,
) -> Iterator["Source"]:
    """Open a file, or standard input for `-`, and settle its columns on the first chunk.

    Without `new_columns`, those that `layout` lacks are passed through untyped.

    With `follow_until`, a pipe is followed live until it ends or the event is set, and can be read
    only once. Opening does not wait for it, so there are no columns until the first rows come.
    """
    with ExitStack() as cleanup:
        stream = Input(os.fspath(path), follow_until, cleanup)
        yield Source(stream, options or ReadOptions(), layout or Layout(), new_columns)


class Source:
    """An open table. Make one with `open_table`."""

    def __init__(
        self, stream: Input, options: ReadOptions, saved: Layout, new_columns: bool
    ) -> None:
        self.name, self.is_live = stream.name, stream.is_live
        self.declared = options.kinds  # the kind of each column that an option names
        self.notices: list[str] = []  # grows while reading; each appears once
        self.rows: int | None = None  # known after a whole pass
        if options.missing is not None:
            saved = replace(saved, missing=tuple(map(clean_value, options.missing)))
        self._saved = replace(saved, keep_case=saved.keep_case or options.keep_case)
        self._input, self._options, self._new_columns = stream, options, new_columns
        self._request = Request(options, tuple(saved.columns), self._notify)
        self._habits = Habits(options, self._notify, default_holes=saved.missing is None)
        self._types: dict[str, pa.DataType] = {}
        self._names: dict[str, str] = {}
        self._readers: dict[str, ColumnReader] = {}
        self._started = False
        self._first: Chunk | None = None
        self._rest = stream.batches(self._request) if stream.is_live else self._read()
        if not stream.is_live:
            first = next(self._rest, None)
            if first is None or not first.raw.num_columns:
                raise CobwebError(f"{self.name} has no rows of data")
            self._first_batch = first
            self._meet_columns(first)
            if not set(options.kinds) <= {*self._names, *saved.columns}:
                self.raw_schema()  # a key that an option names may come late in JSON Lines
            self._check_names()
            self._first = self._chunk(first)

    @property
    def columns(self) -> list[str]:
        """The file's column names. JSON Lines may bring more as it goes."""
        return list(self._types)

    @property
    def names(self) -> dict[str, str]:
        """For each of `columns`, its name in the layout."""
        return dict(self._names)

    @property
    def layout(self) -> Layout:
        """All that is settled so far, including saved columns that this file lacks."""
        columns = dict(self._saved.columns)
        for column, name in self._names.items():
            if column in self._readers:
                columns[name] = self._readers[column].layout
            else:
                columns.setdefault(name, ColumnLayout("ignored"))
        return replace(self._saved, columns=columns)

    @property
    def progress(self) -> float | None:
        """How far the current pass is, from 0 to 1. None for a live pipe."""
        return self._input.progress

    def is_reading(self, path: str | os.PathLike[str]) -> bool:
        """Whether `path` is the input, under any name or as redirected standard input."""
        own = self._input.identity
        return own is not None and Path(path).is_file() and os.path.samestat(own, Path(path).stat())

    def column_layout(self, column: str) -> ColumnLayout | None:
        """How one of `columns` is read, or None if it is not typed."""
        return self._readers[column].layout if column in self._readers else None

    def ignore(self, names: Iterable[str]) -> None:
        """Stop typing these columns, and keep none of their values in the layout."""
        unwanted = set(names)
        self._readers = {c: r for c, r in self._readers.items() if r.name not in unwanted}
        self._first = None

    def without_ignored(self, chunk: Chunk) -> Chunk:
        """A chunk that was read before `ignore`, as it would be read now."""
        typed = {reader.name for reader in self._readers.values()}
        values = chunk.values.select([name for name in chunk.values.column_names if name in typed])
        return replace(chunk, values=values, layout=self.layout)

    def chunks(self) -> Iterator[Chunk]:
        """A pass over every row. Starting another pass ends the one before."""
        if self._input.is_live:
            if self._started:
                raise CobwebError("a live stream can be read only once")
            self._started = True
            with suppress(StoppedError):
                for batch in self._rest:
                    yield from self._up_to_a_bad_row(batch)
            return
        totals, rows = TotalsCheck(), 0
        for batch in self._batches():
            chunk = self._chunk(batch) if self._first is None else self._first
            self._first = None
            if summary := totals.find(chunk.raw, chunk.values):
                row, does = summary
                raise CobwebError(f"{chunk.where(row)} {does} the rows above it; remove that row")
            rows += len(chunk)
            yield chunk
        if self.rows not in (None, rows):
            raise CobwebError(f"{self.name} changed while it was being read")
        self.rows = rows

    def raw_schema(self) -> pa.Schema:
        """Types that hold every chunk's raw cells. For JSON, finding them may take a pass."""
        if self.rows is None and not self._input.is_live and self._habits.dialect == "json":
            for batch in self._batches():
                self._meet_columns(batch)
            self._first = None  # it lacks the columns that came later
        return pa.schema(self._types)

    def _batches(self) -> Iterator[Batch]:
        first = self._first_batch
        if first.dialect == "excel" or first.unit == "record":
            return iter([first])  # these formats are read whole
        batches = self._read() if self._started else chain([first], self._rest)
        self._started = True
        return batches

    def _read(self) -> Iterator[Batch]:
        return without_footnotes(self._input.batches(self._request), self._notify)

    def _notify(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    def _up_to_a_bad_row(self, batch: Batch) -> Iterator[Chunk]:
        """A live stream cannot be read again, so the good rows come before the error."""
        try:
            yield self._chunk(batch)
        except BadRowError as error:
            if error.row:
                good = replace(batch, raw=batch.raw[: error.row], lines=batch.lines[: error.row])
                yield from self._up_to_a_bad_row(good)
            raise

    def _chunk(self, batch: Batch) -> Chunk:
        size = len(batch.lines)
        if size:
            refuse_repeated_header(batch)
            is_first = not self._types
            self._meet_columns(batch)
            if is_first and self._types:
                self._check_names()
        present = dict(zip(batch.raw.column_names, batch.raw.columns, strict=True))
        raw = pa.table({column: present.get(column, pa.nulls(size)) for column in self._types})
        try:
            for column, reader in self._readers.items():
                reader.survey(raw[column])
            values = {reader.name: reader.read(raw[c]) for c, reader in self._readers.items()}
        except CellError as error:
            place = f"{batch.unit} {batch.lines[error.row]}, column {error.column!r}"
            raise BadRowError(f"{place}: {error.value} {error.reason}", error.row) from None
        typed = pa.table(values) if values else raw.select([])
        return Chunk(raw, typed, batch.lines, batch.unit, self.layout, self.names)

    def _meet_columns(self, batch: Batch) -> None:
        self._habits.dialect = batch.dialect
        for field in batch.raw.schema:
            if field.name not in self._types:
                self._add_column(field.name, batch.raw.schema)
            self._types[field.name] = _common_type(self._types.get(field.name), field.type)
        check_width(len(self._types))

    def _add_column(self, column: str, neighbours: pa.Schema) -> None:
        saved, options = self._saved, self._options
        name = column
        if column not in saved.columns:
            alike = [known for known in saved.columns if known.casefold() == column.casefold()]
            if len(alike) == 1 and alike[0] not in [*neighbours.names, *self._names.values()]:
                name = alike[0]
                self._notify(f"column {column!r} is read as the model's {name!r}")
        if name in saved.columns and name in self._names.values():
            raise CobwebError(f"two columns are named {name!r} but for letter case; rename one")
        self._names[column] = name
        declared = options.kinds.get(column, options.kinds.get(name))
        layout = saved.columns.get(name, ColumnLayout())
        if layout.kind is None and not self._new_columns:
            return
        if declared == "ignored" or (layout.kind == "ignored" and not declared):
            return
        if declared and layout.kind not in (None, declared):
            raise CobwebError(
                f"--{declared} {name!r} does not fit the model, where that column is {layout.kind}"
            )
        layout = replace(
            layout,
            kind=layout.kind or declared,
            holes=layout.holes if saved.missing is None else saved.missing,
            join_case=False if saved.keep_case else layout.join_case,
        )
        self._readers[column] = ColumnReader(name, layout, self._habits)

    def _check_names(self) -> None:
        here, saved = {*self._names, *self._names.values()}, self._saved.columns
        for name in self._options.kinds:
            if name not in here and name not in saved:
                raise no_such_column(name, self._names, self.name)
        used = [name for name, column in saved.items() if column.kind != "ignored"]
        absent = [name for name in used if name not in here]
        listed = ", ".join(map(repr, absent[:5])) + (" and more" if absent[5:] else "")
        if used and absent == used:
            raise CobwebError(f"{self.name} shares no column with the model, which has {listed}")
        if absent:
            self._notify(f"{self.name} lacks the model's {listed}; those cells count as holes")


def _common_type(earlier: pa.DataType | None, later: pa.DataType) -> pa.DataType:
    if earlier in (None, pa.null(), later):
        return later
    if later == pa.null():
        return earlier
    return pa.float64() if {earlier, later} == {pa.int64(), pa.float64()} else pa.string()
