"""What the readers of all formats share: their request, the rows they return, and cells as text."""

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
    lines: NDArray[np.int64]  # where each row starts in the file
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
    has_sep_line: bool = False  # as Excel reads, such as "sep=;"
    sheet: str | None = None
    workbook: BinaryIO | None = None
    sheet_columns: list[int] = field(default_factory=list)  # from 0, for each of the table's
    hidden_columns: list[str] = field(default_factory=list)  # of the table, by name
    hidden_rows: set[int] = field(default_factory=set)  # among `sheet_rows`
    header_rows: list[list[Any]] = field(default_factory=list)
    title_rows: int = 0  # how many of those stand above the names
    footnotes: pa.Table | None = None
    sheet_rows: list[int] = field(default_factory=list)  # from 1, for each record and footnote
    bags: set[str] = field(default_factory=set)  # nested columns that are not flattened
    opened: set[str] = field(default_factory=set)  # those that the model knows by their fields
    paths: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of each flattened column

    def headings(self, names: list[str], is_same_format: bool) -> list[list[Any]]:
        """The rows to write above the data. Only the input's own format keeps the input's own."""
        if not is_same_format or not self.header_rows:
            return [names]
        added = names[len(self.header_rows[0]) :]
        blanks = [""] * len(added)
        return [
            row + (added if index == self.title_rows else blanks)
            for index, row in enumerate(self.header_rows)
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


def is_delimited(dialect: str) -> bool:
    """Whether a dialect is a separator, and not the name of a format."""
    return len(dialect) == 1


def idle_batch() -> Batch:
    """A batch of no rows, which hands control back while a live stream is silent."""
    return Batch(pa.table({}), np.empty(0, np.int64), "")


def clean_names(names: Sequence[str], notify: Callable[[str], None] | None = None) -> list[str]:
    """Trimmed and composed column names. A column with no name is called by its position.

    A repeated name gets a number, as it does in pandas. With no one to notify, it is an error.
    """
    check_width(len(names))
    cleaned = [clean_name(name) or name_at(index) for index, name in enumerate(names)]
    taken = set(cleaned)
    seen = Counter[str]()
    for index, name in enumerate(cleaned):
        if seen[name]:
            if notify is None:
                raise CobwebError(f"two columns are named {name!r}; rename one")
            while f"{name}.{seen[name]}" in taken:
                seen[name] += 1
            numbered = f"{name}.{seen[name]}"
            taken.add(numbered)
            cleaned[index] = numbered
            notify(
                f"more than one column is named {name!r}; the others are {name + '.1'!r} and so on"
            )
        seen[name] += 1
    return cleaned


def no_such_column(name: Hashable, known: Collection[Hashable], where: str) -> CobwebError:
    """The error for an unknown column in an option. It notices several names given as one."""
    parts = [clean_name(part) for part in str(name).split(",")]
    if len(parts) > 1 and any(part in known for part in parts):
        return CobwebError(
            f"there is no column {name!r} in {where}; repeat the option for each column"
        )
    return unknown_column(name, known, where)


def column_of(cells: Sequence[Any]) -> pa.Array:
    """Python values of any mix of types as an Arrow array."""
    return mixed_array(cells, _spell)


def _spell(cell: object) -> str:
    text = text_of(cell)
    return str(cell) if text is None else text


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Each cell as a CSV file would spell it, whatever its type."""
    cells = decoded(column)
    dtype = cells.type
    if pa.types.is_union(dtype):
        return pc.coalesce(*(as_text(cells.field(index)) for index in range(dtype.num_fields)))
    if pa.types.is_floating(dtype):
        floats = cells.cast(pa.float64())
        is_whole = pc.and_(pc.equal(floats, pc.floor(floats)), pc.less(pc.abs(floats), 1e18))
        as_integers = pc.if_else(is_whole, floats, None).cast(pa.int64()).cast(pa.string())
        as_floats = pc.if_else(pc.is_nan(floats), None, cells.cast(pa.string()))
        return pc.coalesce(as_integers, as_floats)
    if pa.types.is_timestamp(dtype):
        return pc.replace_substring_regex(cells.cast(pa.string()), r"( 00:00:00)?(\.0+)?$", "")
    if is_text(dtype) or is_numeric(dtype) or is_date(dtype) or dtype in (pa.bool_(), pa.null()):
        return cells.cast(pa.string())
    return pa.array(
        [None if cell is None else _spell(cell) for cell in cells.to_pylist()], pa.string()
    )


def tidy(text: pa.Array) -> pa.Array:
    """`clean_value` for each cell."""
    text = pc.utf8_trim(text, PADDING)
    not_ascii = pc.invert(pc.string_is_ascii(text)).fill_null(False)
    if not not_ascii.true_count:
        return text
    cleaned = [clean_value(cell) for cell in text.filter(not_ascii).to_pylist()]
    return pc.replace_with_mask(text, not_ascii, pa.array(cleaned, pa.string()))


def matches(text: pa.Array, pattern: str) -> pa.Array:
    """Which cells the pattern matches in full. Null stays null."""
    return pc.match_substring_regex(text, f"^(?:{pattern})$")
