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
from cobweb.tables.nested import Opener
from cobweb.tables.read_context import ReadContext

_WIDE = 100  # columns; in a narrower table, holes cost little
_MOST_SPARSE = 1000  # columns, for their numbers to be read as numbers


@dataclass(frozen=True)
class Chunk:
    raw: pa.Table  # every column and cell as it came
    lines: NDArray[np.int64]  # where each row starts in the file
    unit: str  # what `lines` counts: line, row or record
    origin: ReadContext
    unread: Collection[Hashable]
    layout: Callable[[], Schema]
    original: Any = None  # as in `Batch`

    def __len__(self) -> int:
        return len(self.lines)

    @cached
    def frame(self) -> Frame:
        """The rows as a table that any tree takes."""
        columns = zip(self.raw.column_names, self.raw.columns, strict=True)
        held = {name: column for name, column in columns if name not in self.unread}
        sparse = {n for n, c in held.items() if len(held) > _WIDE and c.null_count > 0.99 * len(c)}
        rare = {name for name in sparse if held[name].null_count < len(self)}
        if len(rare) > _MOST_SPARSE:  # every concept has room for every column of numbers
            self.origin.as_names |= rare
            self.origin.notify("there are so many rare columns that each is read as categories")
        cells = [_cells(name, _as_shown(column), name in sparse) for name, column in held.items()]
        opener = Opener(self.origin.nesting(), sees_all=True)
        return Frame(len(self), [part for column in cells for part in opener(column)], self.origin)

    @cached
    def values(self) -> pa.Table:
        """The rows as the source's layout reads them, which learns from them as it does."""
        with self.naming_lines():
            return typed_table(self.layout(), self.frame)

    def where(self, row: int) -> str:
        """The place of a row of this chunk in the file, such as "line 12"."""
        return f"{self.unit} {self.lines[row]}"

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        """Make a complaint about a cell of `frame` name its place in the file."""
        try:
            yield
        except CellError as error:
            place = f"{self.where(error.row)}, column {error.column!r}"
            raise BadRowError(f"{place}: {error.value} {error.reason}", error.row) from None

    def head(self, length: int) -> "Chunk":
        return replace(self, raw=self.raw[:length], lines=self.lines[:length])

    def emptied(self, names: Collection[Hashable]) -> "Chunk":
        """With holes in these columns, to save memory."""
        columns = zip(self.raw.column_names, self.raw.columns, strict=True)
        raw = {name: pa.nulls(len(self)) if name in names else cells for name, cells in columns}
        return replace(self, raw=pa.table(raw), original=None)


def _cells(name: str, column: pa.ChunkedArray, is_sparse: bool) -> Cells:
    if not is_sparse:
        return ArrowCells((name,), column)
    return ArrowCells((name,), column.drop_null(), np.flatnonzero(column.is_valid()))


def _as_shown(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Going through text gives 5.1 for a 32-bit 5.1, and not 5.099999904."""
    return column.cast(pa.string()).cast(pa.float64()) if column.type == pa.float32() else column


def joined(chunks: Sequence[Chunk]) -> Chunk:
    """Chunks of one file as one. A later chunk has every column of an earlier one."""
    if len(chunks) == 1:
        return chunks[0]
    columns = {}
    for name in chunks[-1].raw.column_names:
        parts = [c.raw[name] if name in c.raw.schema.names else pa.nulls(len(c)) for c in chunks]
        held = {part.type for part in parts} - {pa.null()} or {pa.null()}
        if len(held) == 1 and not pa.types.is_union(common := held.pop()):
            tables = [pa.table([part.cast(common)], [name]) for part in parts]
            columns[name] = pa.concat_tables(tables)[name]
        else:
            columns[name] = mixed_array([cell for part in parts for cell in part.to_pylist()])
    lines = np.concatenate([chunk.lines for chunk in chunks])
    return replace(chunks[-1], raw=pa.table(columns), lines=lines)
