"""Each library's columns as raw cells."""

from collections.abc import Collection, Hashable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from cobweb.schema.cells import (
    ArrowCells,
    CategoricalCells,
    Cells,
    Coded,
    ObjectCells,
    dotted,
)
from cobweb.support.arrow import fields_of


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
