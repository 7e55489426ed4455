"""pandas, polars, pyarrow and numpy tables, read a column at a time through Arrow."""

import sys
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from cobweb.errors import CobwebError
from cobweb.kernel.layout import Floats, Ints
from cobweb.limits import MAX_COLUMNS, require_at_most
from cobweb.schema.options import Kind

Library = Literal["pandas", "polars", "pyarrow", "numpy"]


class Coded(NamedTuple):
    """A column as its distinct cells and, for each row, which one it has; -1 is a hole."""

    cells: Sequence[Any]
    codes: Ints


class FrameColumn(NamedTuple):
    kind: Kind | None  # what its type says, if anything
    coded: Callable[[], Coded]
    numbers: Callable[[], Floats] | None = None  # for a numeric or date type; NaN is a hole


class Frame(NamedTuple):
    length: int
    names: list[Hashable]
    column: Callable[[int], FrameColumn]


def library_of(table: Any) -> Library | None:
    """Which library's table this is, found without importing any."""
    if isinstance(table, np.ndarray):
        return "numpy"
    if (pandas := sys.modules.get("pandas")) and isinstance(table, pandas.DataFrame):
        return "pandas"
    if (polars := sys.modules.get("polars")) and isinstance(table, polars.DataFrame):
        return "polars"
    if (pa := sys.modules.get("pyarrow")) and isinstance(table, pa.Table | pa.RecordBatch):
        return "pyarrow"
    return None


def frame_of(table: Any) -> Frame:
    match library_of(table):
        case "pandas":
            columns = [series for _, series in table.items()]
            frame = Frame(len(table), list(table.columns), lambda i: _pandas(columns[i]))
        case "polars":
            frame = Frame(len(table), table.columns, lambda i: _polars(table.to_series(i)))
        case "pyarrow":
            # What pandas stored of an unnamed index is no column.
            names = [name for name in table.schema.names if not name.startswith("__index_level_")]
            frame = Frame(len(table), names, lambda i: _arrow(table.column(names[i])))
        case _ if table.ndim == 2:
            table = np.asarray(table) if isinstance(table, np.matrix) else table
            frame = Frame(len(table), list(range(table.shape[1])), lambda i: _numpy(table[:, i]))
        case _:
            raise CobwebError(f"an array must have two dimensions; found shape {table.shape}")
    require_at_most(MAX_COLUMNS, len(frame.names), "columns", "drop some")
    for name, times in Counter(frame.names).items():
        if times > 1:
            raise CobwebError(f"the table has {times} columns named {name!r}")
    return frame


def labels_of(categories: Any) -> list[Any]:
    """pandas categories as values. Intervals and periods go by their text."""
    import pandas as pd

    by_text = isinstance(categories, pd.IntervalIndex | pd.PeriodIndex)
    return list(map(str, categories) if by_text else categories)


def _pandas(series: Any) -> FrameColumn:
    import pandas as pd
    import pyarrow as pa

    if isinstance(series.dtype, pd.CategoricalDtype):
        coded = Coded(labels_of(series.cat.categories), series.array.codes)
        return FrameColumn("nominal", lambda: _in_use(coded))
    if isinstance(series.dtype, np.dtype):
        return _numpy(series.to_numpy())
    if isinstance(series.dtype, pd.SparseDtype | pd.PeriodDtype | pd.IntervalDtype):
        return _objects(series.tolist())
    return _arrow(pa.array(series.array))


def _polars(series: Any) -> FrameColumn:
    return _objects(series.to_list()) if series.dtype.is_object() else _arrow(series.to_arrow())


def _numpy(array: Any) -> FrameColumn:
    import pyarrow as pa

    if np.ma.isMaskedArray(array):
        return _objects(array.tolist())
    if array.dtype.kind in "iuf":
        return FrameColumn(
            "numeric", lambda: _unique(array), lambda: array.astype(float, copy=False)
        )
    if array.dtype.kind == "M":
        return _arrow(pa.array(array.astype("datetime64[us]")))
    if array.dtype.kind == "b":
        return _arrow(pa.array(array))
    cells = list(array) if array.dtype.kind == "m" else array.tolist()
    return _objects(cells)


def _arrow(array: Any) -> FrameColumn:
    import pyarrow as pa

    kind = array.type
    if pa.types.is_dictionary(kind):
        return FrameColumn("nominal", lambda: _in_use(_dictionary(array)))
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return FrameColumn("numeric", lambda: _dictionary(array), lambda: _floats(array))
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        ticks = array.cast(pa.timestamp("us", getattr(kind, "tz", None)), safe=False).cast("int64")
        return FrameColumn("date", lambda: _dictionary(array), lambda: _floats(ticks) / 1e6)
    if kind in (pa.string(), pa.large_string(), pa.string_view(), pa.bool_()):
        return FrameColumn("nominal", lambda: _dictionary(array))
    return _objects(array.to_pylist())


def _floats(array: Any) -> Floats:
    return np.asarray(array.cast("float64", safe=False).to_numpy(zero_copy_only=False))


def _dictionary(array: Any) -> Coded:
    import pyarrow as pa

    array = array.dictionary_encode()
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    codes = array.indices
    if codes.null_count or codes.type != pa.int32():
        codes = codes.cast("int32").fill_null(-1)
    return Coded(array.dictionary.to_pylist(), codes.to_numpy())


def _in_use(coded: Coded) -> Coded:
    """Drop the categories that no row has."""
    used = np.zeros(len(coded.cells) + 1, bool)
    used[coded.codes] = True
    if used[:-1].all():
        return coded
    codes = np.append(np.cumsum(used[:-1]) - 1, -1)[coded.codes]
    return Coded([coded.cells[code] for code in np.flatnonzero(used[:-1]).tolist()], codes)


def _unique(array: Any) -> Coded:
    cells, codes = np.unique(array, return_inverse=True)
    return Coded(cells.tolist(), codes)


def _objects(cells: list[Any]) -> FrameColumn:
    def coded() -> Coded:
        # Only text is safe to share by equality: 1 == True, and a list has no hash.
        first: dict[str, int] = {}
        rows = [first.setdefault(c, row) if type(c) is str else row for row, c in enumerate(cells)]
        distinct = _unique(np.array(rows, np.int64))
        return Coded([cells[row] for row in distinct.cells], distinct.codes)

    return FrameColumn(None, coded)
