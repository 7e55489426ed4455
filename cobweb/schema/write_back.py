"""Copying a table of any kind with guesses in its holes."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobweb.engine import Ints
from cobweb.parse.words import WORDS_FOR_HOLES, clean_value
from cobweb.privacy.identifiers import is_mask
from cobweb.schema.inference import ReadColumn
from cobweb.schema.kinds.base import is_known
from cobweb.tables.arrow import is_date, is_numeric, is_text, mixed_array, ordinary, single
from cobweb.tables.cells import Path
from cobweb.tables.frames import Table, labels_of, library_of
from cobweb.values import Value, text_of


class Fill(NamedTuple):
    path: Path  # the column's name in the table, then any keys within its cells
    rows: Ints  # ascending
    cells: list[Any]
    masked: int = 0  # holes that stay, since their likeliest value is a mask


def missing_in(column: ReadColumn, length: int) -> Ints:
    """The rows for which no feature of the column is known."""
    known = np.zeros(length, bool)
    known[slice(None) if column.cells.rows is None else column.cells.rows] = _known(column)
    return np.flatnonzero(~known)


def surely_missing(column: ReadColumn, length: int) -> Ints:
    """The holes, but for words such as NA that may be real values. --missing settles those."""
    holes = missing_in(column, length)
    if column.kind.could_hold_words(column.context):
        for word, rows in _words_in(column).items():
            holes = np.setdiff1d(holes, rows)
            column.context.notes.kept_words[word] += len(rows)
    return holes


def _words_in(column: ReadColumn) -> dict[str, Ints]:
    """The rows of each word that was read as a hole only by default."""
    cells = column.cells
    places = np.flatnonzero(~_known(column))
    if column.context.missing is not None or cells.numbers is not None or not len(places):
        return {}
    found: defaultdict[str, list[int]] = defaultdict(list)
    for place, cell in zip(places.tolist(), cells.at(places), strict=True):
        if isinstance(cell, str) and (word := clean_value(cell)) in WORDS_FOR_HOLES:
            found[word].append(place if cells.rows is None else int(cells.rows[place]))
    return {word: np.array(rows) for word, rows in found.items()}


def example_in(column: ReadColumn) -> Any:
    """The first known cell, whose form guesses take."""
    cells = column.cells
    known = _known(column)
    if known.any():
        return cells[int(known.argmax())]
    return "" if cells.text is not None or isinstance(cells.first_value(), str) else None


def fill_for(column: ReadColumn, rows: Ints, guesses: list[Value]) -> Fill:
    """A mask stands for someone else's details, so it is no value for a cell."""
    example = example_in(column)
    is_real = [not _holds_mask(guess) for guess in guesses]
    spelled = [column.kind.cell_for(g, example, column.context) for g in compress(guesses, is_real)]
    return Fill(column.cells.path, rows[is_real], spelled, len(rows) - len(spelled))


def _holds_mask(guess: Any) -> bool:
    return any(map(is_mask, guess if isinstance(guess, list | tuple | frozenset) else [guess]))


def _known(column: ReadColumn) -> Any:
    return np.logical_or.reduce([is_known(part) for part in column.parts])


def with_fills(table: Table, fills: list[Fill]) -> Table:
    """A column keeps its type if that can hold the cells. A list of rows is filled in place."""
    fills = [fill for fill in fills if fill.cells]
    match library_of(table):
        case "pandas":
            table = table.copy()
            for fill in fills:
                series = table[fill.path[0]]
                table[fill.path[0]] = _pandas(series, *_whole_cells(fill, series.tolist))
        case "polars":
            for fill in fills:
                series = table[fill.path[0]]
                table = table.with_columns(_polars(series, *_whole_cells(fill, series.to_list)))
        case "pyarrow":
            for fill in fills:
                place = table.schema.names.index(fill.path[0])
                column = table.column(fill.path[0])
                filled = _arrow(single(column), *_whole_cells(fill, column.to_pylist))
                table = table.set_column(place, fill.path[0], filled)
        case "numpy":
            numeric = all(isinstance(cell, int | float) for fill in fills for cell in fill.cells)
            keeps_type = (numeric and table.dtype.kind != "U") or table.dtype.kind == "M"
            table = table.astype(table.dtype if keeps_type else object)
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
    held = column()
    pairs = zip(fill.rows.tolist(), fill.cells, strict=True)
    return fill.rows, [holding(held[row], fill.path[1:], cell) for row, cell in pairs]


def holding(outer: Any, keys: Sequence[Any], cell: Any) -> Any:
    """A copy of nested mappings, with the cell at the end of these keys."""
    if not keys:
        return cell
    if not isinstance(outer, Mapping):
        if outer is not None and outer == outer:
            return outer  # a value where others have a mapping must not be lost
        outer = {}
    return {**outer, keys[0]: holding(outer.get(keys[0]), keys[1:], cell)}


def _rounded(cells: list[Any], wanted: bool) -> list[Any]:
    return [round(cell) if wanted and isinstance(cell, float) else cell for cell in cells]


def _pandas(series: Any, rows: Ints, cells: list[Any]) -> Any:
    import pandas as pd

    values: Any = _rounded(cells, series.dtype.kind in "iu")
    if isinstance(values[0], list | tuple | set | frozenset) and not isinstance(
        series.dtype, pd.ArrowDtype
    ):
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
        array = _arrow(single(pa.array(series.array)), rows, cells)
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


def _polars(series: Any, rows: Ints, cells: list[Any]) -> Any:
    import polars as pl

    if series.dtype in (pl.Object, pl.Int128):  # Arrow has no type for these
        mixed = _replaced(series.to_list(), rows, _rounded(cells, series.dtype.is_integer()))
        return pl.Series(series.name, mixed, series.dtype)
    filled = pl.Series(series.name, _arrow(series.to_arrow(), rows, cells))
    fits = series.dtype == pl.Enum and set(cells) <= set(series.dtype.categories)
    return filled.cast(series.dtype) if fits else filled


def _arrow(column: pa.Array, rows: Ints, cells: list[Any]) -> pa.Array:
    held = column.type
    if pa.types.is_run_end_encoded(held):
        return pc.run_end_encode(_arrow(ordinary(column), rows, cells), held.run_end_type)
    if held == pa.string_view():
        return _arrow(ordinary(column), rows, cells).cast(pa.string()).cast(held)
    if getattr(held, "extension_name", "") == "pandas.period":
        return pa.array(_pandas(column.to_pandas(), rows, cells).array)
    if pa.types.is_dictionary(held):
        filled = _arrow(column.dictionary_decode(), rows, cells)
        levels = pa.concat_arrays([column.dictionary.cast(filled.type), filled])
        levels = pc.unique(levels).drop_null()
        codes = pc.index_in(filled, levels)
        codes = codes.cast(held.index_type) if len(levels) == len(column.dictionary) else codes
        return pa.DictionaryArray.from_arrays(codes, levels, ordered=held.ordered)
    with suppress(pa.ArrowException):
        if not pa.types.is_union(held):
            values = pa.array(_rounded(cells, pa.types.is_integer(held)))
            if pa.types.is_decimal(held):  # only a float is rounded to the column's places
                values = values.cast(pa.float64())
            if column.null_count == len(column) and not _could_hold(held, values.type):
                column = pa.nulls(len(column), held := values.type)
            sources = np.arange(len(column))
            sources[rows] = len(column) + np.arange(len(values))
            return pa.concat_arrays([column, values.cast(held, safe=False)]).take(sources)
    return mixed_array(_replaced(column.to_pylist(), rows, cells), lambda c: text_of(c) or str(c))


def _replaced(column: list[Any], rows: Ints, cells: list[Any]) -> list[Any]:
    for row, cell in zip(rows.tolist(), cells, strict=True):
        column[row] = cell
    return column


def _could_hold(held: pa.DataType, guessed: pa.DataType) -> bool:
    """Whether a column of nothing but holes should keep its type."""
    if pa.types.is_floating(guessed):
        return not pa.types.is_null(held)
    return any(test(held) and test(guessed) for test in (is_text, is_date, is_numeric))
