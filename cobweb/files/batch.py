"""Cells as a format holds them, and their text."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cobweb.errors import CobwebError, unknown_column
from cobweb.files.options import ReadOptions, check_width
from cobweb.parse.words import PADDING, clean_name, clean_value, name_at
from cobweb.tables.arrow import decoded, is_date, is_numeric, is_text, mixed_array
from cobweb.values import text_of

CELLS_PER_BATCH = 1_000_000  # for the formats that are not read in blocks of text


@dataclass(frozen=True)
class Batch:
    """Rows as a format gave them."""

    raw: pa.Table
    lines: NDArray[np.int64]
    dialect: str  # the separator of delimited text, else the name of the format
    unit: str = "line"  # what `lines` counts
    original: Any = None  # where `raw` is flattened: the JSON records' texts, or the Parquet table

    def rows(self, part: slice) -> "Batch":
        original = None if self.original is None else self.original[part]
        return replace(self, raw=self.raw[part], lines=self.lines[part], original=original)


class BadRowError(CobwebError):
    """A row that cannot be read. `row` is its place in the batch, so those before can be kept."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row


@dataclass
class Form:
    """What the readers note of a file, so that it can be written as it came."""

    encoding: str = "utf-8"
    line_end: str = "\n"
    has_hint: bool = False  # Excel's sep= line
    sheet: str | None = None
    workbook: BinaryIO | None = None
    sheet_columns: list[int] = field(default_factory=list)  # from 0, for each of the table's
    header_rows: list[list[Any]] = field(default_factory=list)
    title_rows: int = 0  # how many of those stand above the names
    footnotes: pa.Table | None = None
    sheet_rows: list[int] = field(default_factory=list)  # from 1, for each record and footnote
    bags: set[str] = field(default_factory=set)  # nested columns that are not flattened
    opened: set[str] = field(default_factory=set)  # those that the model knows by their fields
    paths: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of each flattened column

    def headings(self, names: list[str], is_alike: bool) -> list[list[Any]]:
        """The rows above the data. Only the input's own format keeps the input's own."""
        if not is_alike or not self.header_rows:
            return [names]
        added = names[len(self.header_rows[0]) :]
        return [
            [*row, *(added if at == self.title_rows else [""] * len(added))]
            for at, row in enumerate(self.header_rows)
        ]


@dataclass(frozen=True)
class Request:
    """What the reader of a format is told."""

    options: ReadOptions
    known: Collection[str]  # column names from a saved layout
    named: Collection[str]  # and from options
    notify: Callable[[str], None]
    form: Form

    def was_headless(self, width: int) -> bool:
        """Whether the saved layout came from a file of this width that had no header."""
        return bool(self.known) and set(self.known) <= set(map(name_at, range(width)))


def idle_batch() -> Batch:
    return Batch(pa.table({}), np.empty(0, np.int64), "")


def clean_names(names: Sequence[str], notify: Callable[[str], None] | None = None) -> list[str]:
    """Trimmed and composed column names. A column with no name is called by its position.

    A repeated name gets a number, as it does in pandas. With no one to notify, it is an error.
    """
    check_width(len(names))
    cleaned = [clean_name(name) or name_at(at) for at, name in enumerate(names)]
    taken = set(cleaned)
    seen = Counter[str]()
    for at, name in enumerate(cleaned):
        if seen[name]:
            if notify is None:
                raise CobwebError(f"two columns are named {name!r}; rename one")
            while f"{name}.{seen[name]}" in taken:
                seen[name] += 1
            taken.add(numbered := f"{name}.{seen[name]}")
            cleaned[at] = numbered
            notify(
                f"more than one column is named {name!r}; the others are {name + '.1'!r} and so on"
            )
        seen[name] += 1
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
    return mixed_array(cells, _spell)


def _spell(cell: object) -> str:
    return str(cell) if (text := text_of(cell)) is None else text


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Each cell as a CSV file would spell it, whatever its type."""
    cells = decoded(column)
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
    if is_text(kind) or is_numeric(kind) or is_date(kind) or kind in (pa.bool_(), pa.null()):
        return cells.cast(pa.string())
    return pa.array([None if c is None else _spell(c) for c in cells.to_pylist()], pa.string())


def tidy(text: pa.Array) -> pa.Array:
    """`clean_value` for each cell."""
    text = pc.utf8_trim(text, PADDING)
    accented = pc.invert(pc.string_is_ascii(text)).fill_null(False)
    if not accented.true_count:
        return text
    composed = [clean_value(cell) for cell in text.filter(accented).to_pylist()]
    return pc.replace_with_mask(text, accented, pa.array(composed, pa.string()))


def matches(text: pa.Array, pattern: str) -> pa.Array:
    """Which cells the pattern matches in full. Null stays null."""
    return pc.match_substring_regex(text, f"^(?:{pattern})$")


def first_true(mask: pa.Array) -> int:
    return int(pc.index(mask, True).as_py())
