"""Telling a column's kind from its first values."""

import pyarrow as pa
import pyarrow.compute as pc

from cobweb.files.cells import is_date, matches
from cobweb.files.dates import DateCells
from cobweb.files.numbers import LEADING_ZERO, NumberCells, plain_numbers, shared_unit

_TOO_LONG_FOR_A_FLOAT = r"\d{16,}"


def infer_kind(held_as: pa.DataType, text: pa.Array) -> str:
    """`text` has the column's known cells.

    A column of numbers or dates with stray words in it keeps that kind, so that reading it
    stops at the first of them and does not quietly make every number a name.
    """
    if pa.types.is_dictionary(held_as):
        return "nominal"
    if is_date(held_as):
        return "date"
    if pa.types.is_floating(held_as):
        return "numeric"
    tally = pc.value_counts(text)
    distinct, counts = tally.field("values"), tally.field("counts")
    if not pc.match_substring_regex(distinct, r"\d").true_count:
        return "nominal"
    if plain_numbers(distinct, ".") is None:
        numbers = NumberCells(distinct, shared_unit(text)).readable
    else:
        numbers = distinct.is_valid()
    if _prevail(numbers, counts):
        is_code = matches(distinct, LEADING_ZERO).true_count or (
            matches(distinct, _TOO_LONG_FOR_A_FLOAT).true_count > len(distinct) / 2
        )
        return "nominal" if is_code else "numeric"
    return "date" if _prevail(DateCells(distinct).readable(), counts) else "nominal"


def _prevail(readable: pa.Array, counts: pa.Array) -> bool:
    """Whether the values that are not readable are mere strays among those that are."""
    cells = pc.sum(counts).as_py()
    strays = cells - (pc.sum(counts.filter(readable)).as_py() or 0)
    are_rare = strays <= cells / 10 or (strays == 1 and cells > 2)
    words, others = readable.false_count, readable.true_count
    are_placeholders = words <= 3 and (others > 10 or (others > 3 * words and strays < cells / 2))
    return bool(are_rare or are_placeholders)
