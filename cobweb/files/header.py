"""Finding where the table starts in a grid of cells, for delimited text and workbooks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobweb.errors import CobwebError
from cobweb.files.batch import Batch, Request, as_text, clean_names, first_true
from cobweb.files.options import check_width
from cobweb.parse.dates import parse_date
from cobweb.parse.numbers import parse_number
from cobweb.parse.words import ERROR_CELLS, MISSING_MARKS, clean_name, name_at

SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 30
_VOTING_COLUMNS = 200
_MARKS = {*MISSING_MARKS, *ERROR_CELLS}
_FEWEST_TO_COMPARE = 5  # rows, to tell a second row of names from them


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
    has_header = options.header
    at = _table_start(rows)
    if has_header is False:
        at = next((above for above in range(at) if len(rows[above]) > 1), at)
    elif max(named) > 1 or named[at]:
        has_header = True
        at = named.index(max(named)) if max(named) > 1 else at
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
    top, end = (
        _header_rows(rows, [line for line, _ in sample], at, request) if has_header else (at, at)
    )
    if top:
        start = sample[top][0]
        request.notify(
            f"the table starts on {unit} {start}; what is above it is skipped as a title"
        )
    if end - top > 1:
        request.notify(
            f"{unit}s {sample[top][0]} to {sample[end - 1][0]} are read as the header; "
            "give --header if it is only one"
        )
    used = {place for row in rows[top:] for place, cell in enumerate(row) if cell}
    width = max(map(len, rows[top : max(end, top + 1)]))
    positions = sorted(used & set(range(width))) if has_header else list(range(width))
    while (
        positions[-1] and positions[-1] not in used and name_at(positions[-1]) not in request.known
    ):
        positions.pop()
    labels = (_labels(rows[top:end]) if has_header else []) + [""] * width
    names = clean_names(
        [labels[at] if at in used else "" for at in range(positions[-1] + 1)], request.notify
    )
    # A title of several cells may yet be a row of names, so it is written back.
    is_next_to = has_header and top and sample[top - 1][0] == sample[top][0] - 1
    title = rows[top - 1] if is_next_to else []
    request.form.title_rows = int(sum(bool(title[p]) for p in positions if p < len(title)) > 1)
    request.form.header_rows = [
        [cells[place] if place < len(cells) else "" for place in positions]
        for _, cells in sample[top - request.form.title_rows : end]
    ]
    first_line = sample[end - 1][0] + 1 if has_header else line
    return Header([names[place] for place in positions], positions, first_line)


def _header_rows(
    rows: list[list[str]], lines: list[int], at: int, request: Request
) -> tuple[int, int]:
    """Where a header that includes this row starts and ends. Survey tools write two or three."""
    if request.options.header:
        return at, at + 1
    if at and lines[at - 1] == lines[at] - 1 and _heads_groups(rows[at - 1], rows[at], request):
        return at - 1, at + 1
    end = at + 1
    if end < len(rows) and _continues_header(rows[at], rows[end], rows[end + 1 :], request):
        end += 1
    while end < len(rows) and rows[end][0].startswith('{"ImportId":'):  # as Qualtrics adds
        end += 1
    return at, end


def _heads_groups(above: list[str], row: list[str], request: Request) -> bool:
    """Whether a row is no title, since it spans the names below it or they need it."""
    names = list(filter(None, row))
    # A blank first name alone is that of an index, unless the row above spans the table too.
    pairs = list(zip(above, row, strict=False))
    fills_gaps = any(top and not name for top, name in pairs[0 if any(above[2:]) else 1 :])
    is_merged = any(top and top == name for top, name in pairs)
    is_needed = fills_gaps or is_merged or len(set(names)) < len(names)
    tops = list(filter(None, above))
    is_broad = len(tops) > len(names) / 2 and not any(map(_is_of_a_title, tops))
    return len(tops) > 1 and (is_needed or is_broad or _are_known(above, row, request))


def _is_of_a_title(cell: str) -> bool:
    """As in "Exported:,2024-01-31"."""
    return cell.endswith(":") or _is_number_or_date(cell)


def _continues_header(
    first: list[str], row: list[str], below: list[list[str]], request: Request
) -> bool:
    """Whether a second row is like none of the records below it."""
    votes = _Votes(row, below)
    if _are_known(first, row, request):
        return True
    has_groups = "" in first[1:] or len(set(first)) < len(first)
    is_unlike = votes.words_over_numbers > 1 or (votes.words_over_numbers and votes.unseen)
    is_unlike = is_unlike or votes.for_names >= (2 if has_groups else max(3, votes.columns / 2))
    return bool(is_unlike) and not votes.for_data and len(below) >= _FEWEST_TO_COMPARE


def _are_known(top: list[str], row: list[str], request: Request) -> bool:
    """Whether the model has names that only these two rows make together."""
    return not {*request.known}.isdisjoint({*_labels([top, row])} - {*top, *row})


def _labels(rows: list[list[str]]) -> list[str]:
    """A name that spans several columns is joined to the name below it."""
    if len(rows) == 1:
        return rows[0]
    pairs = list(zip_longest(*rows[:2], fillvalue=""))
    groups = [top for top, _ in pairs]
    for at in range(1, len(groups)):
        groups[at] = groups[at] or groups[at - 1]
    spans = Counter(group for group, pair in zip(groups, pairs, strict=True) if any(pair))
    return [
        ": ".join(dict.fromkeys(filter(None, [group, name])))
        if name and spans[group] > 1
        else top or name
        for group, (top, name) in zip(groups, pairs, strict=True)
    ]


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
        below = [r[:_VOTING_COLUMNS] for r in below if r != row]
        row = row[:_VOTING_COLUMNS]
        typed = set(filter(_is_number_or_date, {cell for cells in [row, *below] for cell in cells}))
        series = _is_series([cell for cell in row if cell in typed])
        self.columns = sum(map(bool, row))
        for top, *rest in zip_longest(row, *below, fillvalue=""):
            counts = Counter(cell for cell in rest if cell and cell not in _MARKS)
            if not top or top in _MARKS or (series and top in typed):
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
    raw = grid.raw.select(header.positions).rename_columns(header.names)
    lines = grid.lines
    if blank.true_count:
        request.notify("blank rows are skipped")
        raw = raw.filter(pc.invert(blank))
        lines = lines[~np.asarray(blank)]
    return Batch(raw, lines, grid.dialect, grid.unit)


def _is_blank(column: pa.ChunkedArray) -> pa.Array:
    return pc.equal(pc.utf8_trim_whitespace(as_text(column)), "").fill_null(True)
