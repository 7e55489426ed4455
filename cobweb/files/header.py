"""Finding where the table starts in a grid of cells, for delimited text and workbooks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobweb.errors import CobwebError
from cobweb.files.cells import Batch, Request, as_text, clean_names, first_true
from cobweb.files.limits import check_width
from cobweb.schema.spelling.dates import parse_date
from cobweb.schema.spelling.numbers import parse_number
from cobweb.schema.spelling.words import HOLES, clean_name, name_at

SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 30
_VOTING_COLUMNS = 200


@dataclass(frozen=True)
class Header:
    names: list[str]
    positions: list[int]  # where each named column is in a row
    first_line: int  # rows from this line on are data


def find_header(sample: Sequence[tuple[int, Sequence[str]]], request: Request, unit: str) -> Header:
    """`sample` has the first rows that are not blank, each after its line number."""
    check_width(max(len(cells) for _, cells in sample))
    rows = [[clean_name(cell) for cell in cells] for _, cells in sample]
    if not any(rows[_table_start(rows)]):
        raise CobwebError(f"{unit} {sample[0][0]} holds only invisible characters, not a table")
    options = request.options
    known = {name.casefold() for name in [*request.known, *request.named]}
    named = [_known_names(row, known) for row in rows[:_MAX_TITLE_ROWS]]
    has_header, at = options.header, _table_start(rows)
    if has_header is False:
        at = next((above for above in range(at) if len(rows[above]) > 1), at)
    elif max(named) > 1 or named[at]:
        has_header, at = True, named.index(max(named)) if max(named) > 1 else at
    elif len(rows[at]) > 1 and sorted(filter(None, rows[at])) == sorted(request.known):
        has_header = True
    line = sample[at][0]
    if has_header is None:
        votes = _Votes(rows[at], rows[at + 1 :])
        has_header = False if request.was_headless(len(rows[at])) else votes.verdict()
        # What looks like a title may be a header that is too short for its rows.
        is_doubtful = at and sample[at - 1][0] == line - 1 and not votes.for_names
        if has_header is None or is_doubtful or (at and not has_header):
            above = f" ({unit} {sample[at - 1][0]} has too few cells to be names)" if at else ""
            raise CobwebError(
                f"{unit} {line} could be data or column names{above}; "
                "give --no-header if it is data, or --header if it is names"
            )
        if not has_header:
            request.notify(f"{unit} {line} is read as data; give --header if it is column names")
    if at:
        request.notify(f"the table starts on {unit} {line}; what is above it is skipped as a title")
    used = {place for row in rows[at:] for place, cell in enumerate(row) if cell}
    width = len(rows[at])
    positions = sorted(used & set(range(width))) if has_header else list(range(width))
    while (
        positions[-1] and positions[-1] not in used and name_at(positions[-1]) not in request.known
    ):
        positions.pop()
    labels = [cell if has_header else "" for cell in rows[at]]
    names = clean_names(labels[: positions[-1] + 1])
    return Header([names[place] for place in positions], positions, line + has_header)


def _known_names(row: list[str], known: set[str]) -> int:
    """How many cells are known column names. A name like 0 is as likely a value, so is no sign."""
    return sum(cell.casefold() in known and not cell.isdecimal() for cell in row)


def _table_start(rows: list[list[str]]) -> int:
    """The first row that is not a title. A title fills few of the table's columns."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = min(max(filled[:_MAX_TITLE_ROWS]), sorted(map(len, rows))[len(rows) * 3 // 4])
    # An index column often has no name.
    spans = [count + (not row[0]) for count, row in zip(filled, rows, strict=True)]
    top = range(min(len(rows), _MAX_TITLE_ROWS))
    broad = next((at for at in top if spans[at] > usual / 2), 0)
    full = next((at for at in top if spans[at] >= usual), broad)
    if full > broad:
        votes = _Votes(rows[full], rows[full + 1 :])
        if (votes.words_over_numbers or votes.unseen > 1) and not votes.for_data:
            return full
    return broad


class _Votes:
    """What each column says of whether a row names the rows below it or is one of them."""

    def __init__(self, row: list[str], below: list[list[str]]) -> None:
        self.words_over_numbers = self.unseen = self.numbers = self.repeats = 0
        row, below = row[:_VOTING_COLUMNS], [r[:_VOTING_COLUMNS] for r in below if r != row]
        typed = set(filter(_is_number_or_date, {cell for cells in [row, *below] for cell in cells}))
        series = _is_series([cell for cell in row if cell in typed])
        self.columns = sum(map(bool, row))
        for top, *rest in zip_longest(row, *below, fillvalue=""):
            counts = Counter(cell for cell in rest if cell and cell not in HOLES)
            if not top or top in HOLES or (series and top in typed):
                continue
            if top in typed:
                self.numbers += 1
            elif sum(counts[cell] for cell in counts if cell in typed) > 0.8 * counts.total():
                self.words_over_numbers += 1
            elif top in counts:
                self.repeats += 1
            elif len(counts) <= counts.total() / 2 and counts:
                self.unseen += 1
        self.for_names = self.words_over_numbers + self.unseen + (series and not self.repeats)
        self.for_data = self.numbers + self.repeats

    def verdict(self) -> bool | None:
        """True for names, False for data, None where it would be a guess."""
        if self.for_names >= self.for_data:
            return True
        if self.words_over_numbers:
            return None if self.repeats else True
        return False if self.repeats and self.for_data >= 0.75 * self.columns else None


def _is_number_or_date(text: str) -> bool:
    return bool(parse_number(text) or parse_date(text))


def _is_series(cells: list[str]) -> bool:
    """Whether numbers run as column names do: rising years, or 0, 1, 2 and so on."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 5 for cell in cells):
        return False
    numbers = list(map(int, cells))
    are_years = all(1800 <= early < late <= 2200 for early, late in pairwise(numbers))
    return are_years or (len(numbers) > 3 and numbers == list(range(len(numbers))))


def table_rows(grid: Batch, header: Header, request: Request) -> Batch:
    """The named columns of a grid of data rows, without its blank rows."""
    blank = pa.repeat(True, len(grid.lines))
    named = set(header.positions)
    for place, column in enumerate(grid.raw.columns):
        if place not in named and (stray := pc.invert(_is_blank(column))).true_count:
            raise CobwebError(
                f"{grid.unit} {grid.lines[first_true(stray)]} has a value in column {place + 1}, "
                "which has no name; name the column or clear the cell"
            )
        if blank.true_count:
            blank = pc.and_(blank, _is_blank(column))
    raw, lines = grid.raw.select(header.positions).rename_columns(header.names), grid.lines
    if blank.true_count:
        request.notify("blank rows are skipped")
        raw, lines = raw.filter(pc.invert(blank)), lines[~np.asarray(blank)]
    return Batch(raw, lines, grid.dialect, grid.unit)


def _is_blank(column: pa.ChunkedArray) -> pa.Array:
    return pc.equal(pc.utf8_trim_whitespace(as_text(column)), "").fill_null(True)
