"""A table that is open for reading, as a stream of chunks of raw cells."""

import os
import threading
from collections.abc import Collection, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa

from cobweb.errors import CobwebError
from cobweb.files.batch import BadRowError, Batch, Form, Request, no_such_column
from cobweb.files.chunks import Chunk, joined
from cobweb.files.footer import (
    refuse_repeated_header,
    report_error_cells,
    without_footnotes,
    without_totals,
)
from cobweb.files.formats import Input
from cobweb.files.options import ReadOptions, check_width
from cobweb.files.streams import StoppedError
from cobweb.parse.words import PANDAS_INDEX, clean_name, clean_value, name_at
from cobweb.schema.options import Options
from cobweb.schema.schema import Schema
from cobweb.support.locks import cached
from cobweb.tables.frames import Frame
from cobweb.tables.nested import parts_column_of
from cobweb.tables.read_context import ReadContext


@contextmanager
def open_table(
    path: str | os.PathLike[str],
    options: ReadOptions | None = None,
    layout: Schema | None = None,
    *,
    named: Collection[Hashable] = (),
    bags: Collection[Hashable] = (),
    follow_until: threading.Event | None = None,
) -> Iterator["Source"]:
    """Open a file to read it in chunks, as the commands do. Use it in a `with` statement.

    Parameters
    ----------
    path : str or PathLike
        A file, a folder of Parquet files, or "-" for standard input.
    options : ReadOptions, optional
        Choices that settle how the file is read. By default they are worked out from it.
    layout : Schema, optional
        The `layout` of an earlier source, so that this file is read like that one.
    named : collection of str, default=()
        Columns that must be in the file or in the layout.
    bags : collection of str, default=()
        Columns whose mappings are kept whole, and not opened into dotted columns.
    follow_until : threading.Event, optional
        If given, a pipe is followed live until it ends or the event is set, and can be read only
        once. Opening does not wait for it, so there are no columns until the first rows come.

    Yields
    ------
    Source
        The open table.

    Raises
    ------
    CobwebError
        If the file cannot be read, has no rows, or could mean two things.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from cobweb.files import open_table
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "prices.csv")
    ...     _ = path.write_text("zip;price\\n02134;1.200,5\\n90210;2,5\\n")
    ...     with open_table(path) as source:
    ...         [chunk.values.to_pylist() for chunk in source.chunks()]
    [[{'zip': '02134', 'price': 1200.5}, {'zip': '90210', 'price': 2.5}]]
    """
    with ExitStack() as cleanup:
        stream = Input(os.fspath(path), follow_until, cleanup)
        yield Source(stream, options or ReadOptions(), layout or Schema(Options()), named, bags)


class Source:
    """An open table. Make one with `open_table`.

    Attributes
    ----------
    name : str
        The path, or "standard input".
    format : str or None
        The format that the file's extension names, if it names one.
    is_live : bool
        Whether this is a pipe that is being followed.
    columns : list of str
        The file's column names.
    names : dict
        For each of `columns`, its name in the layout.
    layout : Schema
        How each column is read. Give it to `open_table` to read another file alike.
    rows : int or None
        The number of rows, known after a whole pass.
    progress : float or None
        How far the current pass is, from 0 to 1. None for a live pipe.
    notices : list of str
        Remarks on how the file is read. The list grows while reading, and has each one once.
    """

    def __init__(
        self,
        stream: Input,
        options: ReadOptions,
        saved: Schema,
        named: Collection[Hashable],
        bags: Collection[Hashable],
    ) -> None:
        self.name = stream.name
        self.is_live = stream.is_live
        self.format = stream.format
        self.form = Form()
        self.notices: list[str] = []
        self.rows: int | None = None
        self.unread: set[Hashable] = set()  # columns that the chunks' frames leave out
        self.read_context = ReadContext(
            missing=None if options.missing is None else tuple(map(clean_value, options.missing)),
            keep_case=bool(options.keep_case),
            given={"decimal": options.decimal, "day_first": options.day_first},
            nesting=lambda: saved.nesting._replace(whole={*named, *saved.options.named()}),
            notify=self.notify,
        )
        self._input = stream
        self._saved = saved
        self._named = named
        self._known = {*saved.roles(), *saved.options.named()} if saved.columns else set()
        known = [_heading(name, options.header) for name in self._known]
        self._request = Request(options, known, list(map(str, named)), self.notify, self.form)
        multivalued = (column.name for column in saved.columns if column.is_multivalued)
        self.form.bags = set(map(str, (*multivalued, *saved.options.sets, *bags)))
        self.form.opened = {str(name).partition(".")[0] for name in (*saved.by_name, *named)}
        self._types: dict[str, pa.DataType] = {}
        self._started = False
        self._first: Batch | None = None
        if stream.is_live:
            self._rest = stream.batches(self._request)
        else:
            self._rest = self._read()
            self._read_first_batch()

    def _read_first_batch(self) -> None:
        self._first = next(self._rest, None)
        if self._first is None or not self._first.raw.num_columns:
            raise CobwebError(f"{self.name} has no rows of data")
        self._register_columns(self._first)
        if not set(self._named) <= {*self._types, *self._known}:
            self.raw_schema()  # a key that an option names may come late in JSON Lines
        self._check_names()
        self._pass_over_hidden_columns()

    def _pass_over_hidden_columns(self) -> None:
        """Leave a workbook's hidden columns unread, unless an option or the model has them."""
        names = self.names
        for column in self.form.hidden_columns:
            if column not in self._named and names[column] not in self._known:
                self.unread.add(column)
                self.notify(
                    f"column {column!r} is hidden in the workbook, so it is not used; "
                    f"to learn it, unhide it or give --keep {column!r}"
                )

    @property
    def columns(self) -> list[str]:
        """The file's column names. JSON Lines may bring more as it goes."""
        return list(self._types)

    @property
    def names(self) -> dict[Hashable, Hashable]:
        """For each of `columns`, its name in the layout."""
        return self._saved.match(self._types)

    @property
    def layout(self) -> Schema:
        """How the first chunk's values are read, and those of any others that have been."""
        if self._first is not None and not self.read_context.notes:
            _ = self._chunk(self._first).values  # reading them settles the columns' kinds
        return self._own_layout.copy()

    @cached
    def _own_layout(self) -> Schema:
        return self._saved.copy()

    @property
    def progress(self) -> float | None:
        """How far the current pass is, from 0 to 1. None for a live pipe."""
        return self._input.progress

    def chunks(self) -> Iterator[Chunk]:
        """Make a pass over every row. Starting another pass ends the one before.

        Yields
        ------
        Chunk
            The next rows, in order. While a live pipe is silent, the chunks are empty.
        """
        if self._input.is_live:
            if self._started:
                raise CobwebError("a live stream can be read only once")
            self._started = True
            with suppress(StoppedError):
                for batch in self._rest:
                    yield from self._up_to_a_bad_row(batch)
            return
        batches = self._batches()
        if not self.rows:  # one whole pass is enough to check for totals
            batches = without_totals(batches, self._batches)
        rows = 0
        for batch in batches:
            rows += len(batch.lines)
            yield self._chunk(batch)
        if self.rows not in (None, rows):
            raise CobwebError(f"{self.name} changed while it was being read")
        self.rows = rows

    def _sample(self, size: int) -> Frame:
        """So many rows at random, after a whole pass. Reading them brings no further notices."""
        assert self.rows is not None
        is_chosen = np.zeros(self.rows, bool)
        is_chosen[np.random.default_rng(0).choice(self.rows, min(size, self.rows), False)] = True
        parts = []
        for chunk in self.chunks():
            parts.append(chunk.take(np.flatnonzero(is_chosen[: len(chunk)])))
            is_chosen = is_chosen[len(chunk) :]
        quiet = replace(self.read_context, notes={}, notify=lambda notice: None)
        return replace(joined(parts), read_context=quiet).frame

    def _headings(self) -> dict[Hashable, str]:
        """By column, its name as the file has it, padding and all."""
        rows = self.form.header_rows or [[".".join(path) for path in self.form.paths.values()]]
        return {clean_name(str(cell)): str(cell) for row in rows for cell in row}

    def raw_schema(self) -> pa.Schema:
        """Find types that hold every chunk's raw cells. For JSON, that may take a pass.

        Returns
        -------
        pyarrow.Schema
            A field for each of `columns`.
        """
        if self.rows is None and not self._input.is_live and self.read_context.dialect == "json":
            for batch in self._batches():
                self._register_columns(batch)
        return pa.schema(self._types)

    def _batches(self) -> Iterator[Batch]:
        """Start a pass. The first one goes on from the batch that was read on opening."""
        first = self._first
        assert first is not None
        if first.dialect == "excel" or first.unit == "record":
            return iter([first])  # these formats are read whole
        batches = self._read() if self._started else chain([first], self._rest)
        self._started = True
        return batches

    def _read(self) -> Iterator[Batch]:
        return without_footnotes(self._input.batches(self._request), self._request)

    def notify(self, notice: str) -> None:
        """Add a remark to `notices`, unless it is there already.

        Parameters
        ----------
        notice : str
            The remark.
        """
        if notice not in self.notices:
            self.notices.append(notice)

    def _up_to_a_bad_row(self, batch: Batch) -> Iterator[Chunk]:
        """Yield a batch's good rows before raising, since a live stream cannot be read again."""
        try:
            yield self._chunk(batch)
        except BadRowError as error:
            if error.row:
                yield self._chunk(batch.rows(slice(error.row)))
            raise

    def _chunk(self, batch: Batch) -> Chunk:
        size = len(batch.lines)
        if size:
            refuse_repeated_header(batch)
            report_error_cells(batch, self._request)
            is_first = not self._types
            self._register_columns(batch)
            if is_first and self._types:
                self._check_names()
        present = dict(zip(batch.raw.column_names, batch.raw.columns, strict=True))
        raw = pa.table({column: present.get(column, pa.nulls(size)) for column in self._types})
        return Chunk(
            raw,
            batch.lines,
            batch.unit,
            self.read_context,
            self.unread,
            lambda: self._own_layout,
            batch.original,
        )

    def _register_columns(self, batch: Batch) -> None:
        self.read_context.dialect = batch.dialect
        for field in batch.raw.schema:
            self._types[field.name] = _common_type(self._types.get(field.name), field.type)
            if field.name.startswith(PANDAS_INDEX):
                self.unread.add(field.name)
        check_width(len(self._types))

    def _check_names(self) -> None:
        """Check the file's columns against those that the options and the saved layout name."""
        names = self.names
        present = {*names, *names.values(), *map(parts_column_of, names)}
        for name in self._named:
            if name not in present and name not in self._known:
                raise no_such_column(name, names, self.name)
        for column, name in names.items():
            if column != name and isinstance(name, str) and name in self._saved.by_name:
                self.notify(f"column {column!r} is read as the model's {name!r}")
        stored = [column.name for column in self._saved.columns if not column.weighs_rows]
        expected = list({self._saved.parents.get(name, name): None for name in stored})
        absent = [name for name in expected if name not in present]
        listed = ", ".join(map(repr, absent[:5]))
        if len(absent) > 5:
            listed += " and more"
        if expected and absent == expected:
            raise CobwebError(f"{self.name} shares no column with the model, which has {listed}")
        if absent:
            self.notify(f"{self.name} lacks the model's {listed}; those cells count as holes")


def _heading(name: Hashable, has_header: bool | None) -> str:
    """What a file calls a column. An array's are numbered from 0, and a headless file's from 1."""
    return name_at(name) if type(name) is int and has_header is False else clean_name(str(name))


def _common_type(earlier: pa.DataType | None, later: pa.DataType) -> pa.DataType:
    """A type that holds the cells of both types."""
    if earlier in (None, pa.null(), later):
        return later
    if later == pa.null():
        return earlier
    return pa.float64() if {earlier, later} == {pa.int64(), pa.float64()} else pa.string()
