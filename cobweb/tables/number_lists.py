"""Reading a column whose cells are lists of numbers, with no loop in Python over the numbers."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cobweb.engine import Ints
from cobweb.tables.arrow import contiguous, is_number_list
from cobweb.tables.cells import ArrowCells, Cells
from cobweb.values import UnusableError, plain

NO_LIST = -1  # the length of a cell that is neither missing nor a list of numbers
_TEXTS_AT_ONCE = 1024  # their pieces take several times their memory
_NO_NUMBERS = np.empty(0, np.int8)


class NumberLists(NamedTuple):
    """The numbers of all the cells, one cell after another."""

    numbers: NDArray[Any]  # NaN for a hole within a list
    lengths: Ints  # by cell; 0 if it is missing or empty, or NO_LIST

    @classmethod
    def joined(cls, parts: list["NumberLists"]) -> "NumberLists":
        numbers = np.concatenate([_NO_NUMBERS, *(part.numbers for part in parts)])
        lengths = np.concatenate([np.empty(0, np.int64), *(part.lengths for part in parts)])
        return cls(numbers, lengths)


def number_lists(cells: Cells, is_hole: Callable[[Any], bool]) -> NumberLists:
    """Read lists, arrays, or text such as [0.1, 0.2]. `is_hole` judges any other value."""
    if isinstance(cells, ArrowCells) and is_number_list(cells.array.type):
        return _from_arrow(contiguous(cells.array))
    if cells.text is None:
        arrays = [_array_of(cell) for cell in cells.at(np.arange(len(cells)))]
        lengths = np.array([NO_LIST if array is None else len(array) for array in arrays], np.int64)
        filled = [array for array in arrays if array is not None and len(array)]
        lists = NumberLists(np.concatenate([_NO_NUMBERS, *filled]), lengths)
    else:
        starts = range(0, len(cells), _TEXTS_AT_ONCE)
        lists = NumberLists.joined([_from_text(cells.text[at:][:_TEXTS_AT_ONCE]) for at in starts])
    for place in np.flatnonzero(lists.lengths == NO_LIST).tolist():
        with suppress(UnusableError):
            if is_hole(plain(cells[place])):
                lists.lengths[place] = 0
    return lists


def _from_arrow(lists: pa.Array) -> NumberLists:
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy().astype(np.int64)
    numbers = lists.flatten()
    if pa.types.is_decimal(numbers.type):
        numbers = numbers.cast(pa.float64())
    return NumberLists(numbers.to_numpy(zero_copy_only=False), lengths)


def _from_text(texts: pa.Array) -> NumberLists:
    """Lists as JSON, numpy and PostgreSQL write them."""
    texts = texts.cast(pa.large_string())
    inner = pc.ascii_trim(pc.replace_substring(texts, ",", " "), "[](){} \t\r\n")
    # Text of one piece, such as NA or -999, may mark a hole.
    is_list = pc.match_substring_regex(inner, r"\s")
    pieces = pc.ascii_split_whitespace(pc.if_else(is_list, inner, None))
    has_fractions = pc.any(pc.match_substring(inner, ".")).as_py()
    with suppress(pa.ArrowInvalid):
        numbers, lengths = _from_arrow(pieces.cast(pa.list_(pa.float64())))
        lengths[(lengths == 0) & np.asarray(pc.not_equal(inner, "").fill_null(False))] = NO_LIST
        if not has_fractions and (np.abs(numbers) < 2**53).all() and not (numbers % 1).any():
            numbers = numbers.astype(np.int64)
        return NumberLists(numbers, lengths)
    if len(texts) == 1:
        return NumberLists(_NO_NUMBERS, np.array([NO_LIST]))
    half = len(texts) // 2
    return NumberLists.joined([_from_text(texts[:half]), _from_text(texts[half:])])


def _array_of(cell: Any) -> NDArray[Any] | None:
    """One cell's numbers, or None if it is no list of them."""
    if isinstance(cell, str):
        numbers, (length,) = _from_text(pa.array([cell.encode(errors="replace")]))
        return None if length == NO_LIST else numbers
    if not (isinstance(cell, list | tuple) or hasattr(cell, "__array__")):
        return None
    with suppress(TypeError, ValueError, OverflowError):
        array = np.asarray(cell)
        if array.dtype.kind == "O":  # it has a None or a Decimal
            array = array.astype(float)
        if array.ndim == 1 and array.dtype.kind in "fiu":
            return array
    return None
