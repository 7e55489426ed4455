"""Any library's table, or any rows, as a `Frame`: named columns of raw cells."""

import reprlib
import sys
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from cobweb.errors import CobwebError
from cobweb.parse.words import PANDAS_INDEX
from cobweb.support.validation import MAX_COLUMNS, require_at_most
from cobweb.tables.arrow import fields_of
from cobweb.tables.cells import (
    ArrowCells,
    CategoricalCells,
    Cells,
    Coded,
    ColumnPath,
    ObjectCells,
    SparseCells,
    dotted,
)
from cobweb.tables.nested import ColumnBuilder, Nesting, Unnester, is_variable, require_distinct
from cobweb.tables.read_context import ReadContext

Row = Mapping[Any, Any]
Table = Any  # a pandas, polars or pyarrow frame, a 2-D numpy array, a Frame or an iterable of rows
Library = Literal["pandas", "polars", "pyarrow", "numpy", "scipy", "cobweb"]

_MAX_DENSE_COLUMNS = 100  # a wider sparse matrix is one column of bags
SPARSE_COLUMN = "values"  # the name of that column
# By numpy's letter, the one type that all floats, all durations and all dates are given.
_COMMON_DTYPES: dict[str, DTypeLike] = {"f": float, "m": "timedelta64[us]", "M": "datetime64[us]"}


@dataclass(frozen=True)
class Frame:
    """A table's columns of raw cells, with the context in which to read them."""

    length: int
    columns: list[Cells]
    read_context: ReadContext

    def __len__(self) -> int:
        return self.length

    @property
    def names(self) -> dict[Hashable, None]:
        """The columns' names, as an ordered set."""
        return {cells.name: None for cells in self.columns}

    def with_empty(self, names: Iterable[Hashable]) -> "Frame":
        """This frame with more columns, in which no row has a cell."""
        empty = [ObjectCells((name,), [], np.empty(0, np.int64)) for name in names]
        return replace(self, columns=[*self.columns, *empty])

    def head(self, length: int) -> "Frame":
        columns = [cells.head(length) for cells in self.columns]
        return replace(self, length=min(length, self.length), columns=columns)


def library_of(table: object) -> Library | None:
    """Whose table of columns this is, found without importing any library."""
    if isinstance(table, Frame):
        return "cobweb"
    if isinstance(table, np.ndarray):
        return "numpy"
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(table, pandas.DataFrame):
        return "pandas"
    polars = sys.modules.get("polars")
    if polars and isinstance(table, polars.DataFrame):
        return "polars"
    sparse = sys.modules.get("scipy.sparse")
    if sparse and sparse.issparse(table):
        return "scipy"
    return "pyarrow" if isinstance(table, pa.Table | pa.RecordBatch) else None


def is_arrow_stream(table: object) -> bool:
    """Whether this is another library's table or reader that Arrow can take, such as DuckDB's."""
    is_column = getattr(type(table), "ndim", None) is not None or hasattr(type(table), "dtype")
    is_lazy = hasattr(type(table), "collect") or isinstance(table, pa.ChunkedArray)
    streams = hasattr(type(table), "__arrow_c_stream__") and library_of(table) is None
    return streams and not is_column and not is_lazy


def as_learned(table: Table, columns: Collection[Hashable]) -> Table:
    """A wide matrix, sparse or not, in the form in which a tree with these columns learned it."""
    library = library_of(table)
    learned_sparse = SPARSE_COLUMN in columns and 0 not in columns
    if library == "numpy" and table.shape[-1] > _MAX_DENSE_COLUMNS and learned_sparse:
        from scipy import sparse

        return in_memory(sparse.csr_array(table))
    learned_dense = 0 in columns and SPARSE_COLUMN not in columns
    if library == "cobweb" and learned_dense and SPARSE_COLUMN in table.names:
        bags, *others = table.columns
        if isinstance(bags, SparseCells):
            return replace(table, columns=[*frame_of(bags.dense(), Nesting()).columns, *others])
    return table


def in_memory(table: Table) -> Table:
    """The table as columns that `library_of` knows, or else as a list of rows."""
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
    if matrix.shape[1] <= _MAX_DENSE_COLUMNS:
        return matrix.toarray()
    return Frame(matrix.shape[0], [SparseCells((SPARSE_COLUMN,), matrix)], ReadContext())


def frame_of(table: Table, nesting: Nesting, read_context: ReadContext | None = None) -> Frame:
    """The columns of any table, with those that are nested opened."""
    if isinstance(table, Frame):
        return table
    read_context = read_context or ReadContext()
    unnest = Unnester(nesting, read_context.infers_from_text)
    library = library_of(table)
    if library is None:
        builder = ColumnBuilder()
        length = 0
        for length, row in enumerate(rows_of(table), 1):
            builder.add_row(length - 1, cells_of(row, length - 1))
        return Frame(length, builder.columns(length, unnest), read_context)
    names = names_in(table)
    require_at_most(MAX_COLUMNS, len(names), "columns", "drop some")
    require_distinct(names)
    unopened = _cells_by_column(table, library, names, {*nesting.whole, *nesting.bags})
    columns = unnest.all(list(unopened))
    if len(columns) != len(names):
        require_distinct(cells.name for cells in columns)
    return Frame(len(table), columns, read_context)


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
    if type(table) is list and set(map(type, table)) == {dict}:
        return list(dict.fromkeys(chain.from_iterable(table)))
    rows = enumerate(rows_of(table))
    return list({name: None for number, row in rows for name, _ in cells_of(row, number)})


def rows_of(table: Table) -> Iterable[Row]:
    """The table itself if it is an iterable of rows. Otherwise raise an error that says why not."""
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
    """A row's (name, cell) pairs. `number` names the row in the error if it is no mapping."""
    if type(row) is not dict and (library_of(row) or not hasattr(row, "items")):
        found = f"a whole {type(row).__name__}" if library_of(row) else reprlib.repr(row)
        raise CobwebError(
            f"a row is a mapping from column names to values; row {number} is {found}"
        )
    return row.items()


def copies_of(table: Table) -> Iterator[dict[Any, Any]]:
    """A copy of each row, since an iterator may hand out one dict again and again."""
    return (dict(cells_of(row, number)) for number, row in enumerate(rows_of(table)))


# Each library's columns as raw cells.


def _cells_by_column(
    table: Table, library: Library, names: list[Hashable], whole: Collection[Hashable]
) -> Iterator[Cells]:
    """The cells of each column. Structs are split into their fields, unless named in `whole`."""

    def stays_nested(path: ColumnPath) -> bool:
        return dotted(path) in whole or is_variable(path[-1])

    for name, column in zip(names, _native_columns(table, library, names), strict=True):
        if isinstance(column, tuple):
            yield CategoricalCells((name,), *column)
        elif isinstance(column, list):
            yield ObjectCells((name,), column)
        else:
            fields = fields_of((name,), column, stays_nested)
            yield from (ArrowCells(path, array) for path, array in fields)


def _native_columns(table: Table, library: Library, names: list[Hashable]) -> Iterator[Any]:
    """Each column as an Arrow array, a list of objects, or the categories of pandas."""
    match library:
        case "pandas" if _is_one_block(table):  # making a Series of each column takes longer
            return map(_from_numpy, table.to_numpy().T)
        case "pandas":
            return (_from_pandas(series) for _, series in table.items())
        case "polars":
            return map(_from_polars, table)
        case "pyarrow":
            return map(table.column, names)
    array = np.asarray(table) if isinstance(table, np.matrix) else table
    return map(_from_numpy, array.T)


def _is_one_block(table: Table) -> bool:
    """Whether every column of a pandas frame has the same numeric numpy type."""
    dtypes = set(table.dtypes)
    if len(dtypes) != 1:
        return False
    dtype = dtypes.pop()
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def labels_of(categories: Any) -> list[Any]:
    """pandas categories as values. Intervals and periods go by their text."""
    import pandas as pd

    by_text = isinstance(categories, pd.IntervalIndex | pd.PeriodIndex)
    return list(map(str, categories) if by_text else categories)


def _from_pandas(series: Any) -> Any:
    import pandas as pd

    if isinstance(series.dtype, pd.CategoricalDtype):
        return Coded(labels_of(series.cat.categories), series.array.codes), series.cat.ordered
    if isinstance(series.dtype, np.dtype):
        return _from_numpy(series.to_numpy())
    if isinstance(series.dtype, pd.PeriodDtype):
        return _from_numpy(series.dt.to_timestamp().to_numpy())
    if isinstance(series.dtype, pd.SparseDtype | pd.IntervalDtype):
        return series.tolist()
    try:
        return pa.array(series.array)
    except pa.ArrowException:  # its cells can be refused if they are ever read
        return series.tolist()


def _from_polars(series: Any) -> Any:
    try:
        return series.to_list() if series.dtype.is_object() else series.to_arrow()
    except pa.ArrowException:
        return series.to_list()


def _from_numpy(array: NDArray[Any]) -> pa.Array | list[Any]:
    if np.ma.isMaskedArray(array) or array.dtype.kind not in "iubfmM":
        return array.tolist()
    dtype = _COMMON_DTYPES.get(array.dtype.kind, array.dtype.newbyteorder("="))
    return pa.array(np.ascontiguousarray(array, dtype))
