"""Copying a table of any kind with some holes filled."""

import datetime as dt
from collections.abc import Collection, Hashable
from typing import Any, NamedTuple

import numpy as np

from cobweb.kernel.layout import Ints
from cobweb.schema.encoding import Table, cells_of, rows_of
from cobweb.schema.frames import frame_of, library_of


class Fill(NamedTuple):
    column: Hashable
    rows: Ints  # ascending
    values: list[Any]


def fillable(table: Table) -> tuple[Table, Collection[Hashable] | None]:
    """A frame and its column names, or copies of some rows, which can take any column."""
    if library_of(table):
        return table, set(frame_of(table).names)
    return [dict(cells_of(row, number)) for number, row in enumerate(rows_of(table))], None


def with_fills(table: Table, fills: list[Fill]) -> Table:
    """Fill what `fillable` gave. A column keeps its type if that can hold the values."""
    match library_of(table):
        case "pandas":
            table = table.copy()
            for fill in fills:
                table[fill.column] = _pandas(table[fill.column], fill)
        case "polars":
            import polars as pl

            filled = (
                pl.Series(str(f.column), _arrow(table[f.column].to_arrow(), f)) for f in fills
            )
            table = table.with_columns(filled)
        case "pyarrow":
            for fill in fills:
                place = table.schema.names.index(fill.column)
                table = table.set_column(place, fill.column, _arrow(table.column(place), fill))
        case "numpy":
            numbers = all(isinstance(v, int | float) for fill in fills for v in fill.values)
            table = table.astype(table.dtype if numbers or table.dtype.kind == "M" else object)
            for fill in fills:
                table[fill.rows, fill.column] = _whole(fill.values, table.dtype.kind in "iu")
        case None:
            for fill in fills:
                for row, value in zip(fill.rows.tolist(), fill.values, strict=True):
                    table[row][fill.column] = value
    return table


def _whole(values: list[Any], wanted: bool) -> list[Any]:
    return [round(value) if wanted and isinstance(value, float) else value for value in values]


def _pandas(series: Any, fill: Fill) -> Any:
    import pandas as pd

    values: Any = _whole(fill.values, series.dtype.kind in "iu")
    if isinstance(series.dtype, pd.CategoricalDtype):
        new = [value for value in dict.fromkeys(values) if value not in series.cat.categories]
        series = series.cat.add_categories(new)
    elif series.dtype.kind == "f" and not isinstance(values[0], str | bool | dt.date):
        values = pd.array(values, dtype=series.dtype)
    elif series.dtype.kind == "M" and isinstance(values[0], dt.date):
        values = pd.DatetimeIndex(values, tz="UTC").tz_convert(series.dt.tz).as_unit(series.dt.unit)
    try:
        filled = series.copy()
        filled.iloc[fill.rows] = values
    except TypeError:
        filled = series.astype(object)
        filled.iloc[fill.rows] = values
    return filled


def _arrow(column: Any, fill: Fill) -> Any:
    import pyarrow as pa

    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _arrow(column.dictionary_decode(), fill).dictionary_encode()
    values = pa.array(_whole(fill.values, pa.types.is_integer(kind)))
    if column.null_count == len(column) and (values.type != pa.float64() or kind == pa.null()):
        kind = kind if pa.types.is_temporal(kind) or pa.types.is_large_string(kind) else values.type
        column = pa.nulls(len(column), kind)
    sources = np.arange(len(column))
    sources[fill.rows] = len(column) + np.arange(len(values))
    return pa.concat_arrays([column, values.cast(kind, safe=False)]).take(sources)
