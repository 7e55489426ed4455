"""Small things that pyarrow lacks."""

import functools
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobweb.support.validation import require_shallow

_ROWS_PER_PIECE = 100  # a piece of a column takes about as much memory as so many rows
_FAMILIES = {
    **{bool: "flag", int: "number", float: "number"},
    **{date: "date", datetime: "date", time: "time", timedelta: "span"},
}


def single(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def ordinary(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """The same cells in a type that most of Arrow's functions take."""
    held = column.type
    if pa.types.is_run_end_encoded(held):
        return ordinary(pc.run_end_decode(column))
    if getattr(held, "extension_name", "").startswith("pandas."):
        stored = single(column).storage
        return (
            period_starts(stored, held.freq) if held.extension_name == "pandas.period" else stored
        )
    return column.cast(pa.large_string()) if held == pa.string_view() else column


def period_starts(ordinals: pa.Array, frequency: str) -> pa.Array:
    """When each of pandas' periods begins."""
    import pandas as pd

    known = ordinals.fill_null(0).to_numpy()
    starts = pd.PeriodIndex.from_ordinals(known, freq=frequency).to_timestamp().to_numpy()
    return pa.array(starts.astype("datetime64[us]"), mask=np.asarray(ordinals.is_null()))


def decoded(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One array, with no dictionary in the way."""
    is_coded = pa.types.is_dictionary(column.type)
    return single(column.cast(column.type.value_type) if is_coded else column)


def lacks(cells: pa.Array | pa.ChunkedArray, mark: bytes) -> bool:
    """Whether no text has this byte, which is far quicker to tell than where one has."""
    if cells.type not in (pa.string(), pa.large_string()):
        return False
    chunks = cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]
    return not any(mark in bytes(chunk.buffers()[2] or b"") for chunk in chunks)


def is_numeric(held: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(held) or pa.types.is_floating(held) or pa.types.is_decimal(held)
    )


def is_date(held: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(held) or pa.types.is_date(held))


def is_text(held: pa.DataType) -> bool:
    return held in (pa.string(), pa.large_string(), pa.string_view())


def mixed_array(cells: Sequence[Any], spell: Callable[[Any], str] = str) -> pa.Array:
    """Python values as an array. A mix of types becomes a union, so each cell keeps its own."""
    types = set(map(type, cells)) - {type(None)}
    families = sorted({_FAMILIES.get(each, "words") for each in types})
    if len(families) > 1:
        codes = [
            families.index(_FAMILIES.get(type(c), "words")) if c is not None else 0 for c in cells
        ]
        children = [
            mixed_array(
                [c if at == own else None for c, at in zip(cells, codes, strict=True)], spell
            )
            for own in range(len(families))
        ]
        return pa.UnionArray.from_sparse(pa.array(codes, pa.int8()), children, families)
    if types == {date, datetime}:
        cells = [datetime.combine(c, time()) if type(c) is date else c for c in cells]
    if families != ["words"] or types == {str}:
        try:
            return pa.array(cells)
        except (OverflowError, pa.ArrowInvalid):
            pass  # integers too long for 64 bits keep their digits as text
    return pa.array([None if c is None else spell(c) for c in cells], pa.string())


def fields_of(
    path: tuple[Any, ...], column: pa.Array, is_whole: Callable[[Any], bool] = lambda path: False
) -> Iterator[tuple[tuple[Any, ...], pa.Array]]:
    """A column or, if it is a struct, each of its innermost fields, with the keys to it."""
    column = ordinary(column)
    if not pa.types.is_struct(column.type) or is_whole(path):
        yield path, column
        return
    require_shallow(len(path))
    for field, part in zip(column.type, column.flatten(), strict=True):
        yield from fields_of((*path, field.name), part, is_whole)


class Scatterer:
    """Spreads values over some rows of a column. The gaps of sparse columns share their memory."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._nulls = functools.cache(functools.partial(pa.nulls, length))

    def __call__(self, rows: Sequence[int], values: pa.Array) -> pa.Array | pa.ChunkedArray:
        if len(rows) == self._length:
            return values
        if len(rows) * _ROWS_PER_PIECE > self._length:
            places = np.full(self._length, -1)
            places[rows] = np.arange(len(rows))
            return values.take(pa.array(places, mask=places < 0))
        nulls = self._nulls(values.type)
        pieces = []
        end = 0
        for place, row in enumerate(rows):
            pieces += [nulls[end:row], values[place : place + 1]]
            end = row + 1
        return pa.chunked_array([*pieces, nulls[end:]])
