"""Some rows of a file, with their places in it."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cobweb.errors import CellError
from cobweb.files.batch import BadRowError
from cobweb.schema.encode import typed_table
from cobweb.schema.schema import Schema
from cobweb.support.locks import cached
from cobweb.tables.arrow import mixed_array
from cobweb.tables.cells import ArrowCells, Cells
from cobweb.tables.frames import Frame
from cobweb.tables.nested import Unnester
from cobweb.tables.read_context import ReadContext

_MAX_DENSE_COLUMNS = 100  # in a table this narrow, missing values cost little
_MAX_RARE_COLUMNS = 1000  # with more than this, all of them are read as nominal


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a file, as `Source.chunks` yields them. `len` gives their number.

    Attributes
    ----------
    raw : pyarrow.Table
        Every column and cell as it came.
    values : pyarrow.Table
        The rows as the source's layout reads them.
    frame : Frame
        The rows as a table that any tree takes.
    lines : ndarray of int
        Where each row starts in the file, counting from 1.
    unit : {"line", "row", "record"}
        What `lines` counts.
    """

    raw: pa.Table
    lines: NDArray[np.int64]
    unit: str
    read_context: ReadContext
    unread: Collection[Hashable]  # columns that `frame` leaves out
    layout: Callable[[], Schema]
    original: Any = None  # as in `Batch`

    def __len__(self) -> int:
        return len(self.lines)

    @cached
    def frame(self) -> Frame:
        """The rows as a table that any tree takes."""
        named = zip(self.raw.column_names, self.raw.columns, strict=True)
        columns = {name: column for name, column in named if name not in self.unread}
        sparse = _sparse_columns(columns)
        rare = {name for name in sparse if columns[name].null_count < len(self)}
        if len(rare) > _MAX_RARE_COLUMNS:  # every concept has room for every column of numbers
            self.read_context.forced_nominal |= rare
            self.read_context.notify(
                "there are so many rare columns that each is read as categories"
            )
        unnest = Unnester(self.read_context.nesting(), sees_all=True)
        cells = [
            _cells(name, _widen_float32(each), name in sparse) for name, each in columns.items()
        ]
        read_context = replace(self.read_context, lines=self.lines, unit=self.unit)
        return Frame(len(self), unnest.all(cells), read_context)

    @cached
    def values(self) -> pa.Table:
        """The rows as the source's layout reads them, which learns from them as it does."""
        with self.naming_lines():
            return typed_table(self.layout(), self.frame)

    def where(self, row: int) -> str:
        """Name the place of a row in the file.

        Parameters
        ----------
        row : int
            The row's index in this chunk.

        Returns
        -------
        str
            Such as "line 12".
        """
        return f"{self.unit} {self.lines[row]}"

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        """Within this block, an error about a cell of `frame` names its place in the file."""
        try:
            yield
        except CellError as error:
            place = f"{self.where(error.row)}, column {error.column!r}"
            raise BadRowError(f"{place}: {error.value} {error.reason}", error.row) from None

    def head(self, length: int) -> "Chunk":
        """Take the first rows.

        Parameters
        ----------
        length : int
            How many rows to keep.

        Returns
        -------
        Chunk
        """
        return replace(self, raw=self.raw[:length], lines=self.lines[:length])

    def take(self, places: NDArray[np.int64]) -> "Chunk":
        """Take some rows.

        Parameters
        ----------
        places : ndarray of int
            The rows' indices in this chunk.

        Returns
        -------
        Chunk
        """
        return replace(self, raw=self.raw.take(places), lines=self.lines[places], original=None)

    def emptied(self, names: Collection[Hashable]) -> "Chunk":
        """Make every value in some columns missing, to save memory.

        Parameters
        ----------
        names : collection of str
            The columns to empty.

        Returns
        -------
        Chunk
            A new chunk, with the same rows and columns.
        """
        columns = zip(self.raw.column_names, self.raw.columns, strict=True)
        raw = {name: pa.nulls(len(self)) if name in names else cells for name, cells in columns}
        return replace(self, raw=pa.table(raw), original=None)


def _sparse_columns(columns: dict[str, pa.ChunkedArray]) -> set[str]:
    """The columns of a wide table that are almost empty."""
    if len(columns) <= _MAX_DENSE_COLUMNS:
        return set()
    return {name for name, column in columns.items() if column.null_count > 0.99 * len(column)}


def _cells(name: str, column: pa.ChunkedArray, is_sparse: bool) -> Cells:
    if not is_sparse:
        return ArrowCells((name,), column)
    return ArrowCells((name,), column.drop_null(), np.flatnonzero(column.is_valid()))


def _widen_float32(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cast float32 to float64 by way of text, so that 5.1 does not become 5.099999904."""
    return column.cast(pa.string()).cast(pa.float64()) if column.type == pa.float32() else column


def joined(chunks: Sequence[Chunk]) -> Chunk:
    """Chunks of one file as one. A later chunk has every column of an earlier one."""
    if len(chunks) == 1:
        return chunks[0]
    columns = {}
    for name in chunks[-1].raw.column_names:
        parts = [
            chunk.raw[name] if name in chunk.raw.schema.names else pa.nulls(len(chunk))
            for chunk in chunks
        ]
        dtypes = {part.type for part in parts} - {pa.null()}
        common = next(iter(dtypes), pa.null())
        if len(dtypes) <= 1 and not pa.types.is_union(common):
            tables = [pa.table([part.cast(common)], [name]) for part in parts]
            columns[name] = pa.concat_tables(tables)[name]
        else:
            columns[name] = mixed_array([cell for part in parts for cell in part.to_pylist()])
    lines = np.concatenate([chunk.lines for chunk in chunks])
    return replace(chunks[-1], raw=pa.table(columns), lines=lines)
