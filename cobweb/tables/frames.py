"""Any table as named columns of raw cells. Nested mappings become dotted columns."""

import reprlib
import sys
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from cobweb.errors import CobwebError
from cobweb.parse.words import PANDAS_INDEX
from cobweb.support.validation import MAX_COLUMNS, require_at_most
from cobweb.tables.arrow import fields_of
from cobweb.tables.cells import (
    ArrowCells,
    CategoricalCells,
    Cells,
    Coded,
    ObjectCells,
    SparseCells,
    dotted,
)
from cobweb.tables.nested import Gatherer, Nesting, Opener, require_distinct
from cobweb.tables.read_context import ReadContext

Row = Mapping[Any, Any]
Table = Any  # a pandas, polars or pyarrow frame, a 2-D numpy array, a Frame or an iterable of rows
Library = Literal["pandas", "polars", "pyarrow", "numpy", "scipy", "cobweb"]

MOST_DENSE = 100  # columns; a wider sparse matrix is one column of bags, under this name:
SPARSE = "values"


@dataclass(frozen=True)
class Frame:
    length: int
    columns: list[Cells]
    origin: ReadContext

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
    return Frame(matrix.shape[0], [SparseCells((SPARSE,), matrix)], ReadContext())


def frame_of(table: Table, nesting: Nesting, origin: ReadContext | None = None) -> Frame:
    """The columns of any table, with those that are nested opened."""
    if isinstance(table, Frame):
        return table
    origin = origin or ReadContext()
    opener = Opener(nesting, origin.types_text)
    if (library := library_of(table)) is None:
        gathered = Gatherer()
        length = 0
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


# Each library's columns as raw cells.


def columns_of(
    table: Any, library: str, names: list[Hashable], whole: Collection[Hashable]
) -> Iterator[Cells]:
    for name, column in zip(names, _held_columns(table, library, names), strict=True):
        if isinstance(column, tuple):
            yield CategoricalCells((name,), *column)
        elif isinstance(column, list):
            yield ObjectCells((name,), column)
        else:
            fields = fields_of((name,), column, lambda path: dotted(path) in whole)
            yield from (ArrowCells(path, array) for path, array in fields)


def _held_columns(table: Any, library: str, names: list[Hashable]) -> Iterator[Any]:
    """Each column as an Arrow array, a list of objects, or the categories of pandas."""
    match library:
        case "pandas" if _is_one_block(table):  # making a Series of each column takes longer
            return map(_numpy, table.to_numpy().T)
        case "pandas":
            return (_pandas(series) for _, series in table.items())
        case "polars":
            return map(_polars, table)
        case "pyarrow":
            return map(table.column, names)
    return map(_numpy, (np.asarray(table) if isinstance(table, np.matrix) else table).T)


def _is_one_block(table: Any) -> bool:
    held = set(table.dtypes)
    return len(held) == 1 and isinstance(dtype := held.pop(), np.dtype) and dtype.kind in "iuf"


def labels_of(categories: Any) -> list[Any]:
    """pandas categories as values. Intervals and periods go by their text."""
    import pandas as pd

    by_text = isinstance(categories, pd.IntervalIndex | pd.PeriodIndex)
    return list(map(str, categories) if by_text else categories)


def _pandas(series: Any) -> Any:
    import pandas as pd

    if isinstance(series.dtype, pd.CategoricalDtype):
        return Coded(labels_of(series.cat.categories), series.array.codes), series.cat.ordered
    if isinstance(series.dtype, np.dtype):
        return _numpy(series.to_numpy())
    if isinstance(series.dtype, pd.PeriodDtype):
        return _numpy(series.dt.to_timestamp().to_numpy())
    if isinstance(series.dtype, pd.SparseDtype | pd.IntervalDtype):
        return series.tolist()
    try:
        return pa.array(series.array)
    except pa.ArrowException:  # its cells can be refused if they are ever read
        return series.tolist()


def _polars(series: Any) -> Any:
    try:
        return series.to_list() if series.dtype.is_object() else series.to_arrow()
    except pa.ArrowException:
        return series.to_list()


def _numpy(array: Any) -> Any:
    kind = array.dtype.kind
    if np.ma.isMaskedArray(array) or kind not in "iubfmM":
        return array.tolist()
    held: Any = {"f": float, "m": "m8[us]", "M": "M8[us]"}.get(kind, array.dtype.newbyteorder("="))
    return pa.array(np.ascontiguousarray(array, held))
