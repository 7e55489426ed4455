"""Putting guessed values into the holes of raw rows."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cobweb.files.cells import as_text, column_of, is_text, plain, tidy
from cobweb.files.columns import VALUE_TYPES
from cobweb.files.dates import spell_date
from cobweb.files.layout import ColumnLayout
from cobweb.files.source import Chunk


def fill_holes(chunk: Chunk, guesses: pa.Table | Mapping[str, Any]) -> pa.Table:
    """`chunk.raw` with its holes filled, each spelled as its column is. Known cells stay.

    `guesses` is typed like `chunk.values`, with a value for each row. A hole stays as it was
    where the guess is null or its column is absent.
    """
    table = guesses if isinstance(guesses, pa.Table) else pa.table(dict(guesses))
    usable = set(table.column_names) & set(chunk.values.column_names)
    raw = chunk.raw
    for at, column in enumerate(raw.column_names):
        name = chunk.names[column]
        layout = chunk.layout.columns[name]
        if name not in usable or layout.kind is None:
            continue
        known, guessed = plain(chunk.values[name]), plain(table[name])
        holes = pc.and_(known.is_null(), pc.invert(guessed.is_null(nan_is_null=True)))
        if holes.true_count:
            fills = guessed.filter(holes)
            is_nominal = layout.kind == "nominal"
            fills = (
                as_text(fills) if is_nominal else fills.cast(VALUE_TYPES[layout.kind], safe=False)
            )
            filled = _fill(plain(raw[column]), known, holes, fills, layout)
            raw = raw.set_column(at, column, filled)
    return raw


def _fill(
    cells: pa.Array, known: pa.Array, holes: pa.Array, fills: pa.Array, layout: ColumnLayout
) -> pa.Array:
    if is_text(cells.type):
        text = as_text(cells)
        return pc.replace_with_mask(text, holes, _spelled(fills, text, known, layout))
    if layout.kind == "numeric":
        places = 0 if pa.types.is_integer(cells.type) else layout.number.places
        places = cells.type.scale if pa.types.is_decimal(cells.type) else places
        fills = pa.array([round(value, places) for value in fills.to_pylist()])
    elif pa.types.is_date(cells.type):
        fills = pc.round_temporal(fills, unit="day")
    if cells.type != pa.null() and not pa.types.is_union(cells.type):
        try:
            lossy = layout.kind == "date"  # a guess may be finer than the column's unit of time
            return pc.replace_with_mask(cells, holes, fills.cast(cells.type, safe=not lossy))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            pass  # the guess is not of the column's type, so the column becomes a mixed one
    supply = iter(fills.to_pylist())
    pairs = zip(cells.to_pylist(), holes.to_pylist(), strict=True)
    return column_of([next(supply) if is_hole else cell for cell, is_hole in pairs])


def _spelled(fills: pa.Array, text: pa.Array, known: pa.Array, layout: ColumnLayout) -> pa.Array:
    if layout.kind == "numeric":
        return pa.array([layout.number.spell(value) for value in fills.to_pylist()])
    if layout.kind == "date":
        spelling = layout.date_format or "%Y-%m-%d"
        return pa.array([spell_date(_nearest(m, spelling), spelling) for m in fills.to_pylist()])
    chosen = pa.array(layout.spellings, pa.string())
    if pc.is_in(fills, chosen).false_count:  # booleans and codes, which reading respells
        return pc.coalesce(tidy(text.take(pc.index_in(fills, known))), fills)
    return fills


def _nearest(moment: datetime, spelling: str) -> datetime:
    """A spelling with no time of day drops it, so noon and later go to the next day."""
    return moment if "%M" in spelling else moment + timedelta(hours=12)
