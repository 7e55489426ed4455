"""Cells as a format holds them, and their text."""

import json
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cobweb.errors import CobwebError, unknown_column
from cobweb.files.limits import check_width
from cobweb.files.options import ReadOptions

HOLES = ("?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "Null")
TIMESTAMP = pa.timestamp("us")
_PADDING = " \t\r\n\0\u00a0\u2009\u200b\u202f\u3000\ufeff"
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_FAMILIES = {bool: "flag", int: "number", float: "number", date: "date", datetime: "date"}


@dataclass(frozen=True)
class Batch:
    """Rows as a format gave them."""

    raw: pa.Table
    lines: NDArray[np.int64]
    dialect: str  # the separator of delimited text, else the name of the format
    unit: str = "line"  # what `lines` counts


class BadRowError(CobwebError):
    """A row that cannot be read. `row` is its place in the batch, so those before can be kept."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row


@dataclass(frozen=True)
class Request:
    """What the reader of a format is told."""

    options: ReadOptions
    known: Collection[str]  # column names from a saved layout
    notify: Callable[[str], None]

    def was_headless(self, width: int) -> bool:
        """Whether the saved layout came from a file of this width that had no header."""
        return set(self.known) == set(clean_names([""] * width))


def idle_batch() -> Batch:
    return Batch(pa.table({}), np.empty(0, np.int64), "")


def clean_name(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip(_PADDING).replace("\u00a0", " "))


def clean_value(text: str) -> str:
    """Cleaned like a name, and with plain letters and digits for full-width ones."""
    return clean_name(text).replace("\u202f", " ").translate(_FULL_WIDTH)


def clean_names(names: Sequence[str]) -> list[str]:
    """Trimmed and composed column names. A column with no name is called by its position."""
    check_width(len(names))
    cleaned = [clean_name(name) or f"column {at}" for at, name in enumerate(names, 1)]
    for name, count in Counter(cleaned).items():
        if count > 1:
            raise CobwebError(
                f"{count} columns are named {name!r}; rename one, "
                "or give --no-header if that row is data"
            )
    return cleaned


def no_such_column(name: Hashable, known: Collection[Hashable], where: str) -> CobwebError:
    """The error for a name that an option gives, which may be a list of names."""
    parts = [clean_name(part) for part in str(name).split(",")]
    if len(parts) > 1 and any(part in known for part in parts):
        return CobwebError(
            f"there is no column {name!r} in {where}; repeat the option for each column"
        )
    return unknown_column(name, known, where)


def column_of(cells: Sequence[Any]) -> pa.Array:
    """Python values as an array. A mix of types becomes a union, so each cell keeps its own."""
    types = set(map(type, cells)) - {type(None)}
    families = sorted({_FAMILIES.get(each, "text") for each in types})
    if len(families) > 1:
        codes = [
            families.index(_FAMILIES.get(type(c), "text")) if c is not None else 0 for c in cells
        ]
        children = [
            column_of([c if code == wanted else None for c, code in zip(cells, codes, strict=True)])
            for wanted in range(len(families))
        ]
        return pa.UnionArray.from_sparse(pa.array(codes, pa.int8()), children, families)
    if types == {date, datetime}:
        cells = [datetime.combine(c, time()) if type(c) is date else c for c in cells]
    if families != ["text"] or types == {str}:
        try:
            return pa.array(cells)
        except (OverflowError, pa.ArrowInvalid):
            pass  # integers too long for 64 bits keep their digits as text
    return pa.array([None if c is None else _spell(c) for c in cells], pa.string())


def _spell(cell: object) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One array, with no dictionary in the way."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def is_number(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def is_date(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Each cell as a CSV file would spell it, whatever its type."""
    cells = plain(column)
    kind = cells.type
    if pa.types.is_union(kind):
        return pc.coalesce(*(as_text(cells.field(at)) for at in range(kind.num_fields)))
    if pa.types.is_floating(kind):
        wide = cells.cast(pa.float64())
        whole = pc.and_(pc.equal(wide, pc.floor(wide)), pc.less(pc.abs(wide), 1e18))
        digits = pc.if_else(whole, wide, None).cast(pa.int64()).cast(pa.string())
        return pc.coalesce(digits, pc.if_else(pc.is_nan(wide), None, cells.cast(pa.string())))
    if pa.types.is_timestamp(kind):
        return pc.replace_substring_regex(cells.cast(pa.string()), r"( 00:00:00)?(\.0+)?$", "")
    if is_text(kind) or is_number(kind) or is_date(kind) or kind in (pa.bool_(), pa.null()):
        return cells.cast(pa.string())
    return pa.array([None if c is None else _spell(c) for c in cells.to_pylist()], pa.string())


def tidy(text: pa.Array) -> pa.Array:
    """`clean_value` for each cell."""
    text = pc.utf8_trim(text, _PADDING)
    accented = pc.invert(pc.string_is_ascii(text)).fill_null(False)
    if not accented.true_count:
        return text
    composed = [clean_value(cell) for cell in text.filter(accented).to_pylist()]
    return pc.replace_with_mask(text, accented, pa.array(composed, pa.string()))


def without(text: pa.Array, holes: Sequence[str]) -> pa.Array:
    """Null in place of empty cells and of `holes`."""
    return pc.if_else(pc.is_in(text, pa.array(["", *holes])), None, text)


def matches(text: pa.Array, pattern: str) -> pa.Array:
    """Which cells the pattern matches in full. Null stays null."""
    return pc.match_substring_regex(text, f"^(?:{pattern})$")


def first_true(mask: pa.Array) -> int:
    return int(pc.index(mask, True).as_py())


def commonest(values: pa.Array) -> Any:
    """The most frequent value that is not null, or None."""
    counts = pc.value_counts(values.drop_null())
    return counts[int(np.argmax(counts.field("counts")))]["values"].as_py() if len(counts) else None
