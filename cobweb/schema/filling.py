"""Copying a table of any kind with some holes filled."""

import datetime as dt
import numbers
from collections.abc import Collection, Hashable, Iterable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from cobweb.kernel.layout import Ints
from cobweb.schema.encoding import Table, cells_of, rows_of
from cobweb.schema.frames import frame_of, labels_of, library_of
from cobweb.schema.values import date_of, plain, seconds_of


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

            for fill in fills:
                series = table[fill.column]
                filled = pl.Series(series.name, _arrow(series.to_arrow(), fill))
                fits = series.dtype == pl.Enum and set(fill.values) <= set(series.dtype.categories)
                table = table.with_columns(filled.cast(series.dtype) if fits else filled)
        case "pyarrow":
            for fill in fills:
                place = table.schema.names.index(fill.column)
                table = table.set_column(place, fill.column, _arrow(table.column(place), fill))
        case "numpy":
            numeric = all(isinstance(v, int | float) for fill in fills for v in fill.values)
            table = table.astype(table.dtype if numeric or table.dtype.kind == "M" else object)
            for fill in fills:
                table[fill.rows, fill.column] = _whole(fill.values, table.dtype.kind in "iu")
        case None:
            for fill in fills:
                values = _like((row.get(fill.column) for row in table), fill.values)
                for row, value in zip(fill.rows.tolist(), values, strict=True):
                    table[row][fill.column] = value
    return table


def _whole(values: list[Any], wanted: bool) -> list[Any]:
    return [round(value) if wanted and isinstance(value, float) else value for value in values]


def _like(cells: Iterable[Any], values: list[Any]) -> list[Any]:
    """Dates and numbers in the form that the column's first known cell has."""
    example = next((cell for cell in cells if plain(cell) is not None), None)
    return [_in_form_of(example, value) for value in values]


def _in_form_of(example: Any, value: Any) -> Any:
    if isinstance(value, float) and isinstance(example, Decimal):
        return Decimal(repr(value))
    if not isinstance(value, dt.datetime) or value.tzinfo:
        return value
    match example:
        case dt.datetime(tzinfo=zone):
            return value.replace(tzinfo=dt.UTC).astimezone(zone) if zone else value
        case dt.date():
            return date_of(seconds_of(value) + 12 * 3600).date()
        case str():
            return (value if ":" in example else _in_form_of(dt.date.min, value)).isoformat()
        case numbers.Real():
            return seconds_of(value)
    return value


def _pandas(series: Any, fill: Fill) -> Any:
    import pandas as pd

    typed = series.dtype.kind == "M" or isinstance(series.dtype, pd.CategoricalDtype)
    values: Any = fill.values if typed else _like(series, fill.values)
    values = _whole(values, series.dtype.kind in "iu")
    if isinstance(series.dtype, pd.CategoricalDtype):
        by_label = dict(zip(labels_of(series.cat.categories), series.cat.categories, strict=True))
        values = [by_label.get(value, value) for value in values]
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
    import pyarrow.compute as pc

    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    kind = column.type
    if pa.types.is_dictionary(kind):
        filled = _arrow(column.dictionary_decode(), fill)
        levels = pc.unique(
            pa.concat_arrays([column.dictionary.cast(filled.type), filled])
        ).drop_null()
        codes = pc.index_in(filled, levels)
        codes = codes.cast(kind.index_type) if len(levels) == len(column.dictionary) else codes
        return pa.DictionaryArray.from_arrays(codes, levels, ordered=kind.ordered)
    cells = (
        ()
        if pa.types.is_timestamp(kind) or pa.types.is_decimal(kind)
        else column.drop_null()[:1].to_pylist()
    )
    values = pa.array(_whole(_like(cells, fill.values), pa.types.is_integer(kind)))
    if column.null_count == len(column) and (values.type != pa.float64() or kind == pa.null()):
        kind = kind if pa.types.is_temporal(kind) or pa.types.is_large_string(kind) else values.type
        column = pa.nulls(len(column), kind)
    sources = np.arange(len(column))
    sources[fill.rows] = len(column) + np.arange(len(values))
    return pa.concat_arrays([column, values.cast(kind, safe=False)]).take(sources)
