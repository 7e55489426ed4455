"""Any table as named columns of raw cells. Nested mappings become dotted columns."""

import reprlib
import sys
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from cobweb.errors import CobwebError
from cobweb.schema.cells import (
    Cells,
    ObjectCells,
)
from cobweb.schema.context import Origin
from cobweb.schema.libraries import columns_of
from cobweb.schema.nesting import Nesting
from cobweb.schema.opening import Gatherer, Opener, require_distinct
from cobweb.schema.sparse import SparseCells
from cobweb.schema.spelling.words import PANDAS_INDEX
from cobweb.support.limits import MAX_COLUMNS, require_at_most

Row = Mapping[Any, Any]
Table = Any  # a pandas, polars or pyarrow frame, a 2-D numpy array, a Frame or an iterable of rows
Library = Literal["pandas", "polars", "pyarrow", "numpy", "scipy", "cobweb"]

MOST_DENSE = 100  # columns; a wider sparse matrix is one column of bags, under this name:
SPARSE = "values"


@dataclass(frozen=True)
class Frame:
    length: int
    columns: list[Cells]
    origin: Origin

    def __len__(self) -> int:
        return self.length

    @property
    def names(self) -> dict[Hashable, None]:
        return {cells.name: None for cells in self.columns}

    def with_empty(self, names: Iterable[Hashable]) -> "Frame":
        empty = [ObjectCells((name,), [], np.empty(0, np.int64)) for name in names]
        return replace(self, columns=[*self.columns, *empty])

    def head(self, length: int) -> "Frame":
        columns = [cells.head(length) for cells in self.columns]
        return replace(self, length=min(length, self.length), columns=columns)


def library_of(table: Any) -> Library | None:
    """Whose table of columns this is, found without importing any library."""
    if isinstance(table, Frame):
        return "cobweb"
    if isinstance(table, np.ndarray):
        return "numpy"
    if (pandas := sys.modules.get("pandas")) and isinstance(table, pandas.DataFrame):
        return "pandas"
    if (polars := sys.modules.get("polars")) and isinstance(table, polars.DataFrame):
        return "polars"
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(table):
        return "scipy"
    return "pyarrow" if isinstance(table, pa.Table | pa.RecordBatch) else None


def is_arrow_stream(table: Any) -> bool:
    """Whether this is another library's table or reader that Arrow can take, such as DuckDB's."""
    is_column = getattr(type(table), "ndim", None) is not None or hasattr(type(table), "dtype")
    is_lazy = hasattr(type(table), "collect") or isinstance(table, pa.ChunkedArray)
    streams = hasattr(type(table), "__arrow_c_stream__") and library_of(table) is None
    return streams and not is_column and not is_lazy


def as_learned(table: Table, columns: Collection[Hashable]) -> Table:
    """A wide matrix, sparse or not, in the form in which a tree with these columns learned it."""
    library = library_of(table)
    has_bags = SPARSE in columns and 0 not in columns
    if library == "numpy" and table.shape[-1] > MOST_DENSE and has_bags:
        from scipy import sparse

        return in_memory(sparse.csr_array(table))
    if library == "cobweb" and 0 in columns and SPARSE not in columns and SPARSE in table.names:
        bags, *others = table.columns
        if isinstance(bags, SparseCells):
            return replace(table, columns=[*frame_of(bags.dense(), Nesting()).columns, *others])
    return table


def in_memory(table: Table) -> Table:
    """A table of columns that `library_of` knows, or a list of rows."""
    if type(table) is list:
        return table
    if library := library_of(table):
        return _from_sparse(table) if library == "scipy" else table
    if is_arrow_stream(table):
        return pa.RecordBatchReader.from_stream(table).read_all()
    return list(copies_of(table))


def _from_sparse(matrix: Any) -> Table:
    if matrix.ndim != 2:
        raise CobwebError(f"a matrix must have two dimensions; found shape {matrix.shape}")
    if matrix.shape[1] <= MOST_DENSE:
        return matrix.toarray()
    return Frame(matrix.shape[0], [SparseCells((SPARSE,), matrix)], Origin())


def frame_of(table: Table, nesting: Nesting, origin: Origin | None = None) -> Frame:
    """The columns of any table, with those that are nested opened."""
    if isinstance(table, Frame):
        return table
    origin = origin or Origin()
    opener = Opener(nesting, origin.types_text)
    if (library := library_of(table)) is None:
        gathered, length = Gatherer(), 0
        for length, row in enumerate(rows_of(table), 1):
            gathered.add_row(length - 1, cells_of(row, length - 1))
        return Frame(length, gathered.columns(length, opener), origin)
    names = names_in(table)
    require_at_most(MAX_COLUMNS, len(names), "columns", "drop some")
    require_distinct(names)
    held = columns_of(table, library, names, {*nesting.whole, *nesting.bags})
    columns = [part for cells in held for part in opener(cells)]
    if len(columns) != len(names):
        require_distinct(cells.name for cells in columns)
    return Frame(len(table), columns, origin)


def names_in(table: Table) -> list[Hashable]:
    """The names of a table's own columns, nested or not, in order."""
    match library_of(table):
        case "cobweb":
            return list(table.names)
        case "pandas" | "polars":
            return list(table.columns)
        case "pyarrow":
            return [name for name in table.schema.names if not name.startswith(PANDAS_INDEX)]
        case "numpy" if table.ndim != 2:
            raise CobwebError(f"an array must have two dimensions; found shape {table.shape}")
        case "numpy":
            return list(range(table.shape[1]))
    rows = enumerate(rows_of(table))
    return list({name: None for number, row in rows for name, _ in cells_of(row, number)})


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


def copies_of(table: Table) -> Iterator[dict[Any, Any]]:
    # An iterator may hand out one dict again and again.
    return (dict(cells_of(row, number)) for number, row in enumerate(rows_of(table)))
