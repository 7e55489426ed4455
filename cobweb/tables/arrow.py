"""Helpers for Arrow arrays and types, where pyarrow has none."""

import functools
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobweb.support.validation import require_shallow

_CHUNK_COST = 100  # a chunk of a ChunkedArray takes about as much memory as this many rows
# The types of one family can share an array. Any other type is of the family "words".
_FAMILIES = {
    bool: "flag",
    int: "number",
    float: "number",
    date: "date",
    datetime: "date",
    time: "time",
    timedelta: "span",
}


def contiguous(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column as one contiguous array."""
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def with_plain_type(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """The same cells in a type that most of Arrow's functions take."""
    dtype = column.type
    if pa.types.is_run_end_encoded(dtype):
        return with_plain_type(pc.run_end_decode(column))
    if getattr(dtype, "extension_name", "").startswith("pandas."):
        stored = contiguous(column).storage
        if dtype.extension_name == "pandas.period":
            return period_starts(stored, dtype.freq)
        return stored
    if isinstance(dtype, pa.FixedShapeTensorType):
        return contiguous(column).storage
    return column.cast(pa.large_string()) if dtype == pa.string_view() else column


def period_starts(ordinals: pa.Array, frequency: str) -> pa.Array:
    """When each of pandas' periods begins."""
    import pandas as pd

    known = ordinals.fill_null(0).to_numpy()
    starts = pd.PeriodIndex.from_ordinals(known, freq=frequency).to_timestamp().to_numpy()
    return pa.array(starts.astype("datetime64[us]"), mask=np.asarray(ordinals.is_null()))


def decoded(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column as one array, without dictionary encoding."""
    is_coded = pa.types.is_dictionary(column.type)
    return contiguous(column.cast(column.type.value_type) if is_coded else column)


def lacks(cells: pa.Array | pa.ChunkedArray, mark: bytes) -> bool:
    """Whether this is text in which no cell has the byte. That is far quicker than a search."""
    if cells.type not in (pa.string(), pa.large_string()):
        return False
    chunks = cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]
    return not any(mark in bytes(chunk.buffers()[2] or b"") for chunk in chunks)


def is_numeric(dtype: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(dtype) or pa.types.is_floating(dtype) or pa.types.is_decimal(dtype)
    )


def is_number_list(dtype: pa.DataType) -> bool:
    is_list = pa.types.is_list(dtype) or pa.types.is_large_list(dtype)
    return bool(is_list or pa.types.is_fixed_size_list(dtype)) and is_numeric(dtype.value_type)


def is_date(dtype: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(dtype) or pa.types.is_date(dtype))


def is_text(dtype: pa.DataType) -> bool:
    return dtype in (pa.string(), pa.large_string(), pa.string_view())


def mixed_array(cells: Sequence[Any], spell: Callable[[Any], str] = str) -> pa.Array:
    """Python values as an array. A mix of types becomes a union, so each cell keeps its own."""
    types = set(map(type, cells)) - {type(None)}
    families = sorted({_FAMILIES.get(each, "words") for each in types})
    if len(families) > 1:
        return _union_array(cells, families, spell)
    if types == {date, datetime}:
        cells = [datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells]
    if families != ["words"] or types == {str}:
        try:
            return pa.array(cells)
        except (OverflowError, pa.ArrowInvalid):
            pass  # integers too long for 64 bits keep their digits as text
    return pa.array([None if cell is None else spell(cell) for cell in cells], pa.string())


def _union_array(
    cells: Sequence[Any], families: list[str], spell: Callable[[Any], str]
) -> pa.Array:
    """A sparse union, with a child array for each family of types."""
    codes = [
        0 if cell is None else families.index(_FAMILIES.get(type(cell), "words")) for cell in cells
    ]
    children = []
    for family in range(len(families)):
        own = [cell if code == family else None for cell, code in zip(cells, codes, strict=True)]
        children.append(mixed_array(own, spell))
    return pa.UnionArray.from_sparse(pa.array(codes, pa.int8()), children, families)


def fields_of(
    path: tuple[Any, ...], column: pa.Array, stays_nested: Callable[[tuple[Any, ...]], bool]
) -> Iterator[tuple[tuple[Any, ...], pa.Array]]:
    """A column or, if it is a struct, each of its innermost fields, with the keys to it."""
    column = with_plain_type(column)
    if not pa.types.is_struct(column.type) or stays_nested(path):
        yield path, column
        return
    require_shallow(len(path))
    for field, part in zip(column.type, column.flatten(), strict=True):
        yield from fields_of((*path, field.name), part, stays_nested)


class Scatterer:
    """Spreads values over some rows of a column. The gaps of sparse columns share their memory."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._nulls = functools.cache(functools.partial(pa.nulls, length))

    def __call__(self, rows: Sequence[int], values: pa.Array) -> pa.Array | pa.ChunkedArray:
        if len(rows) == self._length:
            return values
        if len(rows) * _CHUNK_COST > self._length:
            indices = np.full(self._length, -1)
            indices[rows] = np.arange(len(rows))
            return values.take(pa.array(indices, mask=indices < 0))
        nulls = self._nulls(values.type)
        chunks = []
        end = 0
        for index, row in enumerate(rows):
            chunks += [nulls[end:row], values[index : index + 1]]
            end = row + 1
        return pa.chunked_array([*chunks, nulls[end:]])
