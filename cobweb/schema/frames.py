"""Any table as named columns of raw cells. Nested mappings become dotted columns."""

import reprlib
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from cobweb.errors import CobwebError
from cobweb.schema import nesting
from cobweb.schema.cells import (
    ArrowCells,
    CategoricalCells,
    Cells,
    Coded,
    ObjectCells,
    SparseCells,
    dotted,
)
from cobweb.schema.context import Origin
from cobweb.schema.spelling.lists import decoded
from cobweb.schema.spelling.words import PANDAS_INDEX
from cobweb.support.arrow import fields_of
from cobweb.support.limits import MAX_COLUMNS, require_at_most, require_shallow

Row = Mapping[Any, Any]
Table = Any  # a pandas, polars or pyarrow frame, a 2-D numpy array, a Frame or an iterable of rows
Library = Literal["pandas", "polars", "pyarrow", "numpy", "scipy", "cobweb"]
Path = tuple[Any, ...]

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
    if (
        library == "numpy"
        and table.shape[-1] > MOST_DENSE
        and SPARSE in columns
        and 0 not in columns
    ):
        from scipy import sparse

        return in_memory(sparse.csr_array(table))
    if library == "cobweb" and 0 in columns and SPARSE not in columns and SPARSE in table.names:
        bags, *others = table.columns
        if isinstance(bags, SparseCells):
            return replace(table, columns=[*frame_of(bags.dense()).columns, *others])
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


def frame_of(table: Table, whole: Collection[Hashable] = (), origin: Origin | None = None) -> Frame:
    """The columns of any table. Those named in `whole` are not opened, even if nested."""
    if isinstance(table, Frame):
        return table
    opener = _Opener(whole, origin is not None and origin.types_text)
    if library_of(table) is None:
        gathered, length = _Gatherer(), 0
        for length, row in enumerate(rows_of(table), 1):
            gathered.add_row(length - 1, cells_of(row, length - 1))
        columns = gathered.columns(length, opener)
    else:
        length, names = len(table), names_in(table)
        require_at_most(MAX_COLUMNS, len(names), "columns", "drop some")
        require_distinct(names)
        columns = [part for cells in _columns(table, names, whole) for part in opener(cells)]
        if len(columns) != len(names):
            require_distinct(cells.name for cells in columns)
    return Frame(length, columns, origin or Origin())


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


def require_distinct(names: Iterable[Hashable]) -> None:
    for name, times in Counter(names).items():
        if times > 1:
            raise CobwebError(f"the table has {times} columns named {name!r}")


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


class _Gatherer:
    """Collects the cells of rows into columns, in which a row may have no cell."""

    def __init__(self, parent: Path = ()) -> None:
        self._parent = parent
        self._found: dict[Hashable, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))

    def add_row(self, row: int, cells: Iterable[tuple[Hashable, Any]]) -> None:
        found = self._found
        for name, cell in cells:
            rows, held = found[name]
            rows.append(row)
            held.append(cell)

    def columns(self, length: int, opener: "_Opener") -> list[Cells]:
        require_at_most(MAX_COLUMNS, len(self._found), "columns", "drop some")
        columns: list[Cells] = []
        for name, (rows, held) in self._found.items():
            places = None if len(rows) == length else np.array(rows)
            columns += opener(ObjectCells((*self._parent, name), held, places))
        require_distinct(cells.name for cells in columns)
        return columns


@dataclass(frozen=True)
class _Opener:
    whole: Collection[Hashable]
    finds_bags: bool  # it takes a whole table to tell them from other mappings

    def __call__(self, cells: Cells) -> list[Cells]:
        """Mappings as a column for each key, and one for any cells that are no mappings."""
        if cells.name in self.whole:
            return [cells]
        if not isinstance(cells, ObjectCells) or not any(
            issubclass(t, Mapping) for t in cells.types
        ):
            return parts_opened(cells, self.whole)
        held = cells.at(np.arange(len(cells)))
        if Counter in cells.types or (self.finds_bags and nesting.are_bags(held)):
            return [cells]
        require_shallow(len(cells.path))
        inner, others = _Gatherer(cells.path), _Gatherer(cells.path[:-1])
        for row, cell in zip(_rows_of(cells), held, strict=True):
            if isinstance(cell, Mapping) and not nesting.has_private_keys(cell):
                inner.add_row(row, cell.items())
            elif cell is not None and not (isinstance(cell, float) and np.isnan(cell)):
                others.add_row(row, [(cells.path[-1], cell)])
        return others.columns(-1, _Opener([cells.name], False)) + inner.columns(-1, self)


def parts_opened(cells: Cells, whole: Collection[Hashable]) -> list[Cells]:
    """A column that has lists of mappings as the columns that sum them up; any other as it is."""
    if not cells.may_hold_lists():
        return [cells]
    held = [decoded(c) if type(c) is str else c for c in cells.at(np.arange(len(cells)))]
    is_open = f"{cells.name}.{nesting.COUNT}" in whole
    if not is_open and not any(map(nesting.are_parts, held)):
        return [cells]
    apart, inner = (
        {str(name).removeprefix(f"{cells.name}.") for name in whole},
        _Gatherer(cells.path),
    )
    for row, cell in zip(_rows_of(cells), held, strict=True):
        if nesting.are_parts(cell) or (hasattr(cell, "__len__") and not len(cell)):
            inner.add_row(row, nesting.summary_of(cell, apart).items())
    columns = inner.columns(-1, _Opener((), False))
    for column in columns:
        column.parent = cells.name
    return columns


def _rows_of(cells: Cells) -> Iterable[int]:
    return range(len(cells)) if cells.rows is None else list(cells.rows.tolist())


def _columns(table: Table, names: list[Hashable], whole: Collection[Hashable]) -> Iterator[Cells]:
    for name, column in zip(names, _held_columns(table, names), strict=True):
        if isinstance(column, tuple):
            yield CategoricalCells((name,), *column)
        elif isinstance(column, list):
            yield ObjectCells((name,), column)
        else:
            fields = fields_of((name,), column, lambda path: dotted(path) in whole)
            yield from (ArrowCells(path, array) for path, array in fields)


def _held_columns(table: Table, names: list[Hashable]) -> Iterator[Any]:
    """Each column as an Arrow array, a list of objects, or the categories of pandas."""
    match library_of(table):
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
