"""Copying a table of any kind with predictions in place of its missing values."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cobweb.engine import Ints
from cobweb.parse.words import MISSING_WORDS, clean_value
from cobweb.privacy.identifiers import is_mask
from cobweb.schema.inference import ReadColumn
from cobweb.schema.kinds.base import is_known
from cobweb.schema.kinds.numeric import Numeric
from cobweb.tables.arrow import (
    contiguous,
    is_date,
    is_numeric,
    is_text,
    mixed_array,
    with_plain_type,
)
from cobweb.tables.cells import ColumnPath
from cobweb.tables.frames import Table, labels_of, library_of
from cobweb.values import Value, text_of


class Fill(NamedTuple):
    """The cells to write into one column."""

    path: ColumnPath  # the column's name in the table, then any keys within its cells
    rows: Ints  # ascending
    cells: list[Any]
    masked: int = 0  # cells that stay missing, since their likeliest value is a mask


def missing_in(column: ReadColumn, length: int) -> Ints:
    """The rows for which no feature of the column is known."""
    known = np.zeros(length, bool)
    known[slice(None) if column.cells.rows is None else column.cells.rows] = _is_known(column)
    return np.flatnonzero(~known)


def surely_missing(column: ReadColumn, length: int) -> Ints:
    """Like `missing_in`, but without words such as NA that may be real values."""
    missing = missing_in(column, length)
    if column.kind.could_hold_words(column.context):
        for word, rows in _rows_by_missing_word(column).items():
            missing = np.setdiff1d(missing, rows)
            column.context.notes.kept_words[word] += len(rows)
    return missing


def _rows_by_missing_word(column: ReadColumn) -> dict[str, Ints]:
    """The rows of each word that was read as missing only by default."""
    cells = column.cells
    places = np.flatnonzero(~_is_known(column))
    if column.context.missing is not None or cells.numbers is not None or not len(places):
        return {}
    found: defaultdict[str, list[int]] = defaultdict(list)
    for place, cell in zip(places.tolist(), cells.at(places), strict=True):
        if isinstance(cell, str) and clean_value(cell) in MISSING_WORDS:
            row = place if cells.rows is None else int(cells.rows[place])
            found[clean_value(cell)].append(row)
    return {word: np.array(rows) for word, rows in found.items()}


def example_in(column: ReadColumn) -> Any:
    """The first known cell, whose form the filled cells take."""
    cells = column.cells
    known = np.logical_or.reduce([is_known(part) for part in column.parts])
    if known.any():
        return cells[int(known.argmax())]
    return "" if cells.text is not None or isinstance(cells.first_value(), str) else None


def fill_for(
    column: ReadColumn,
    rows: Ints,
    predictions: list[Value],
    bounds: Mapping[Any, str] | None = None,
) -> Fill:
    """Spell predictions as the column does. A mask stands for private details, so is left out.

    `bounds` has the text for numbers that were learned as limits, in case no cell shows it.
    """
    example = example_in(column)
    is_real = [not _holds_mask(value) for value in predictions]
    spellings = _spellings_in(column, predictions)
    if bounds and (example is None or isinstance(example, str)):
        spellings = {**bounds, **spellings}
    cells = [
        (spellings and spellings.get(value)) or column.kind.cell_for(value, example, column.context)
        for value in compress(predictions, is_real)
    ]
    if type(example) is int:
        cells = [int(cell) if type(cell) is float and cell.is_integer() else cell for cell in cells]
    return Fill(column.cells.path, rows[is_real], cells, masked=len(rows) - len(cells))


def _spellings_in(column: ReadColumn, numbers: list[Any]) -> dict[Any, Any]:
    """The commonest cell for each of these numbers, such as <80 for 80, if the column has one."""
    if not (isinstance(column.kind, Numeric) and column.kind.has_spellings):
        return {}
    own = np.asarray(column.parts[0])
    wanted = np.unique(numbers)
    nearest = wanted[np.searchsorted((wanted[1:] + wanted[:-1]) / 2, own)]
    places = np.flatnonzero(np.isclose(own, nearest, rtol=1e-11, atol=0))
    counts = Counter(zip(nearest[places].tolist(), column.cells.at(places), strict=True))
    return dict(pair for pair, _ in reversed(counts.most_common()))


def _holds_mask(prediction: object) -> bool:
    values = prediction if isinstance(prediction, list | tuple | frozenset) else [prediction]
    return any(map(is_mask, values))


def _is_known(column: ReadColumn) -> NDArray[np.bool]:
    """By cell. A word or an unreadable cell is no blank, and so stays as it came."""
    parts = [*column.parts, column.strays.cells] if column.strays else column.parts
    return np.asarray(np.logical_or.reduce([is_known(part) for part in parts]))


def with_fills(table: Table, fills: list[Fill]) -> Table:
    """Copy a table with these cells filled in. A list of rows is filled in place.

    A column keeps its type if that can hold the cells.
    """
    fills = [fill for fill in fills if fill.cells]
    match library_of(table):
        case "pandas":
            table = table.copy()
            for fill in fills:
                name = fill.path[0]
                rows, cells = _whole_cells(fill, table[name].tolist)
                table[name] = _fill_pandas(table[name], rows, cells)
        case "polars":
            for fill in fills:
                series = table[fill.path[0]]
                rows, cells = _whole_cells(fill, series.to_list)
                table = table.with_columns(_fill_polars(series, rows, cells))
        case "pyarrow":
            for fill in fills:
                name = fill.path[0]
                column = table.column(name)
                rows, cells = _whole_cells(fill, column.to_pylist)
                filled = _fill_arrow(contiguous(column), rows, cells)
                table = table.set_column(table.schema.names.index(name), name, filled)
        case "numpy":
            numeric = all(isinstance(cell, int | float) for fill in fills for cell in fill.cells)
            keeps_type = (numeric and table.dtype.kind != "U") or table.dtype.kind == "M"
            table = table.astype(table.dtype if keeps_type else object)
            if np.ma.isMaskedArray(table):
                table.soften_mask()
            for fill in fills:
                rows, cells = _whole_cells(fill, table[:, fill.path[0]].tolist)
                table[rows, fill.path[0]] = _rounded(cells, table.dtype.kind in "iu")
        case None:
            for fill in fills:
                for row, cell in zip(fill.rows.tolist(), fill.cells, strict=True):
                    key, *inner = fill.path
                    table[row][key] = holding(table[row].get(key), inner, cell)
    return table


def _whole_cells(fill: Fill, column: Callable[[], list[Any]]) -> tuple[Ints, list[Any]]:
    """A fill's rows, and what each is to hold in the table's own column."""
    if len(fill.path) == 1:
        return fill.rows, fill.cells
    outer = column()
    pairs = zip(fill.rows.tolist(), fill.cells, strict=True)
    return fill.rows, [holding(outer[row], fill.path[1:], cell) for row, cell in pairs]


def holding(outer: Any, keys: Sequence[Any], cell: Any) -> Any:
    """A copy of nested mappings, with the cell at the end of these keys."""
    if not keys:
        return cell
    if not isinstance(outer, Mapping):
        is_nan = outer != outer  # also NaT, and the NaN of any type of number
        if outer is not None and not is_nan:
            return outer  # a value where others have a mapping must not be lost
        outer = {}
    return {**outer, keys[0]: holding(outer.get(keys[0]), keys[1:], cell)}


def _rounded(cells: list[Any], to_integers: bool) -> list[Any]:
    return [round(cell) if to_integers and isinstance(cell, float) else cell for cell in cells]


def _fill_pandas(series: Any, rows: Ints, cells: list[Any]) -> Any:
    import pandas as pd

    values: Any = _rounded(cells, series.dtype.kind in "iu")
    are_sets = isinstance(values[0], list | tuple | set | frozenset)
    if are_sets and not isinstance(series.dtype, pd.ArrowDtype):
        return pd.Series(_replaced(series.tolist(), rows, cells), series.index, object)
    if isinstance(series.dtype, pd.CategoricalDtype):
        by_label = dict(zip(labels_of(series.cat.categories), series.cat.categories, strict=True))
        values = [by_label.get(value, value) for value in values]
        new = [value for value in dict.fromkeys(values) if value not in series.cat.categories]
        series = series.cat.add_categories(new)
    elif isinstance(series.dtype, pd.PeriodDtype):
        values = pd.PeriodIndex(values, dtype=series.dtype)
    elif series.dtype.kind == "m" and isinstance(values[0], dt.timedelta):
        values = pd.to_timedelta(values).as_unit(series.dt.unit)
    elif isinstance(series.dtype, pd.ArrowDtype):
        array = _fill_arrow(contiguous(pa.array(series.array)), rows, cells)
        return pd.Series(pd.arrays.ArrowExtensionArray(array), series.index)
    elif series.dtype.kind == "f" and not isinstance(values[0], str | bool | dt.date):
        values = pd.array(values, dtype=series.dtype)
    elif series.dtype.kind == "M" and isinstance(values[0], dt.datetime):
        moments = pd.to_datetime(values, utc=True)
        values = moments.tz_convert(series.dt.tz).as_unit(series.dt.unit)
    try:
        filled = series.copy()
        filled.iloc[rows] = values
    except TypeError:
        filled = series.astype(object)
        filled.iloc[rows] = values
    return filled


def _fill_polars(series: Any, rows: Ints, cells: list[Any]) -> Any:
    import polars as pl

    if series.dtype in (pl.Object, pl.Int128):  # Arrow has no type for these
        mixed = _replaced(series.to_list(), rows, _rounded(cells, series.dtype.is_integer()))
        return pl.Series(series.name, mixed, series.dtype)
    filled = pl.Series(series.name, _fill_arrow(series.to_arrow(), rows, cells))
    fits = series.dtype == pl.Enum and set(cells) <= set(series.dtype.categories)
    return filled.cast(series.dtype) if fits else filled


def _fill_arrow(column: pa.Array, rows: Ints, cells: list[Any]) -> pa.Array:
    column_type = column.type
    if pa.types.is_run_end_encoded(column_type):
        return pc.run_end_encode(
            _fill_arrow(with_plain_type(column), rows, cells), column_type.run_end_type
        )
    if column_type == pa.string_view():
        return _fill_arrow(with_plain_type(column), rows, cells).cast(pa.string()).cast(column_type)
    if getattr(column_type, "extension_name", "") == "pandas.period":
        return pa.array(_fill_pandas(column.to_pandas(), rows, cells).array)
    if pa.types.is_dictionary(column_type):
        filled = _fill_arrow(column.dictionary_decode(), rows, cells)
        levels = pa.concat_arrays([column.dictionary.cast(filled.type), filled])
        levels = pc.unique(levels).drop_null()
        codes = pc.index_in(filled, levels)
        if len(levels) == len(column.dictionary):
            codes = codes.cast(column_type.index_type)
        return pa.DictionaryArray.from_arrays(codes, levels, ordered=column_type.ordered)
    with suppress(pa.ArrowException):
        if not pa.types.is_union(column_type):
            values = pa.array(_rounded(cells, pa.types.is_integer(column_type)))
            if pa.types.is_decimal(column_type):  # only a float is rounded to the column's places
                values = values.cast(pa.float64())
            if column.null_count == len(column) and not _could_hold(column_type, values.type):
                column_type = values.type
                column = pa.nulls(len(column), column_type)
            sources = np.arange(len(column))
            sources[rows] = len(column) + np.arange(len(values))
            return pa.concat_arrays([column, values.cast(column_type, safe=False)]).take(sources)
    mixed = _replaced(column.to_pylist(), rows, cells)
    return mixed_array(mixed, lambda cell: text_of(cell) or str(cell))


def _replaced(column: list[Any], rows: Ints, cells: list[Any]) -> list[Any]:
    for row, cell in zip(rows.tolist(), cells, strict=True):
        column[row] = cell
    return column


def _could_hold(column_type: pa.DataType, fill_type: pa.DataType) -> bool:
    """Whether a column of nothing but missing values should keep its type."""
    if pa.types.is_floating(fill_type):
        return not pa.types.is_null(column_type)
    return any(test(column_type) and test(fill_type) for test in (is_text, is_date, is_numeric))
