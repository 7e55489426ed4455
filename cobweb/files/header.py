"""Finding where the table starts in a grid of cells, for delimited text and workbooks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobweb.errors import CobwebError
from cobweb.files.batch import Batch, Request, as_text, clean_names
from cobweb.files.options import check_width
from cobweb.parse.amounts import is_convertible, parse_amount
from cobweb.parse.dates import parse_date
from cobweb.parse.numbers import parse_number
from cobweb.parse.words import ERROR_CELLS, MISSING_MARKS, clean_name, name_at

SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 30
_VOTING_COLUMNS = 200
_MARKS = {*MISSING_MARKS, *ERROR_CELLS}
_MIN_ROWS_TO_COMPARE = 5  # to tell a second row of names from the records below it

Sample = Sequence[tuple[int, Sequence[str]]]  # the first rows that are not blank, by line number


@dataclass(frozen=True)
class Header:
    """A table's column names, and where its data is."""

    names: list[str]
    positions: list[int]  # where each named column is in a row
    first_line: int  # rows from this line on are data


def find_header(sample: Sample, request: Request, unit: str) -> Header:
    """Find a table's names and its first row of data. `unit` is what the line numbers count."""
    check_width(max(len(cells) for _, cells in sample))
    lines = [line for line, _ in sample]
    rows = [[clean_name(cell) for cell in cells] for _, cells in sample]
    first, has_header = _first_row(rows, lines, request, unit)
    if has_header:
        top, end = _header_span(rows, lines, first, request)
    else:
        top = first
        end = first
    if top:
        request.notify(
            f"the table starts on {unit} {lines[top]}; what is above it is skipped as a title"
        )
    if end - top > 1:
        request.notify(
            f"{unit}s {lines[top]} to {lines[end - 1]} are read as the header; "
            "give --header if it is only one"
        )
    names, positions = _name_columns(rows[top:end], rows[end:], request)

    # A title of several cells may yet be a row of names, so it is written back.
    title_rows = 0
    if has_header and _follows_directly(lines, top):
        title = _cells_at(rows[top - 1], positions)
        if sum(map(bool, title)) > 1:
            title_rows = 1
    request.form.title_rows = title_rows
    request.form.header_rows = [
        _cells_at(cells, positions) for _, cells in sample[top - title_rows : end]
    ]
    first_line = lines[end - 1] + 1 if has_header else lines[first]
    return Header(names, positions, first_line)


def _first_row(
    rows: list[list[str]], lines: list[int], request: Request, unit: str
) -> tuple[int, bool]:
    """The index of the first row below any titles, and whether it holds names."""
    first = _table_start(rows)
    if not any(rows[first]):
        raise CobwebError(f"{unit} {lines[0]} holds only invisible characters, not a table")
    if request.options.header is False:
        return next((above for above in range(first) if len(rows[above]) > 1), first), False

    # Names that the model or an option knows settle the matter.
    known = {name.casefold() for name in [*request.known, *request.named]}
    n_known = [_count_known_names(row, known) for row in rows[:_MAX_TITLE_ROWS]]
    if max(n_known) > 1:
        return n_known.index(max(n_known)), True
    row = rows[first]
    is_saved_header = len(row) > 1 and sorted(filter(None, row)) == sorted(request.known)
    if n_known[first] or is_saved_header or request.options.header is not None:
        return first, True

    votes = _Votes(row, rows[first + 1 :])
    has_header = False if request.was_headless(len(row)) else votes.verdict()
    has_title = first > 0
    # What looks like a title may be a header that is too short for its rows.
    title_may_be_header = _follows_directly(lines, first) and not votes.for_names
    if has_header is None or title_may_be_header or (has_title and not has_header):
        above = f" ({unit} {lines[first - 1]} has too few cells to be names)" if has_title else ""
        raise CobwebError(
            f"{unit} {lines[first]} could be data or column names{above}; "
            "give --no-header if it is data, or --header if it is names"
        )
    if not has_header:
        request.notify(
            f"{unit} {lines[first]} is read as data; give --header if it is column names"
        )
    return first, has_header


def _name_columns(
    header: list[list[str]], records: list[list[str]], request: Request
) -> tuple[list[str], list[int]]:
    """The names of the columns that are kept, and their positions. `header` may have no rows."""
    used = {column for row in header + records for column, cell in enumerate(row) if cell}
    if header:
        width = max(map(len, header))
        positions = sorted(used & set(range(width)))
        labels = _labels(header)
    else:
        positions = list(range(len(records[0])))
        labels = []
    # Empty columns at the right are dropped, unless the model knows them.
    last = positions[-1]
    while last and last not in used and name_at(last) not in request.known:
        positions.pop()
        last = positions[-1]
    labels = _cells_at(labels, range(last + 1))
    names = clean_names(
        [label if column in used else "" for column, label in enumerate(labels)], request.notify
    )
    return [names[column] for column in positions], positions


def _cells_at(row: Sequence[str], positions: Iterable[int]) -> list[str]:
    """A row's cells in these columns, with blanks where it is too short."""
    return [row[column] if column < len(row) else "" for column in positions]


def _follows_directly(lines: list[int], row: int) -> bool:
    """Whether another row stands on the line just above this one."""
    return row > 0 and lines[row - 1] == lines[row] - 1


def _header_span(
    rows: list[list[str]], lines: list[int], first: int, request: Request
) -> tuple[int, int]:
    """Where a header that includes this row starts and ends. Survey tools write two or three."""
    if request.options.header:
        return first, first + 1
    if _follows_directly(lines, first) and _heads_groups(rows[first - 1], rows[first], request):
        return first - 1, first + 1
    end = first + 1
    if end < len(rows) and _continues_header(rows[first], rows[end], rows[end + 1 :], request):
        end += 1
    while end < len(rows) and rows[end][0].startswith('{"ImportId":'):  # as Qualtrics adds
        end += 1
    return first, end


def _heads_groups(above: list[str], row: list[str], request: Request) -> bool:
    """Whether the row above is no title, since it spans the names below it or they need it."""
    groups = list(filter(None, above))
    if len(groups) < 2:
        return False
    names = list(filter(None, row))
    pairs = list(zip(above, row, strict=False))
    # A blank first name alone is that of an index, unless the row above spans the table too.
    start = 0 if any(above[2:]) else 1
    fills_gaps = any(group and not name for group, name in pairs[start:])
    is_merged = any(group and group == name for group, name in pairs)
    is_needed = fills_gaps or is_merged or len(set(names)) < len(names)
    is_broad = len(groups) > len(names) / 2 and not any(map(_belongs_in_title, groups))
    return is_needed or is_broad or _are_known(above, row, request)


def _belongs_in_title(cell: str) -> bool:
    """Whether a cell is like either of those in "Exported:,2024-01-31"."""
    return cell.endswith(":") or _is_number_or_date(cell)


def _continues_header(
    first: list[str], row: list[str], below: list[list[str]], request: Request
) -> bool:
    """Whether a second row is like none of the records below it."""
    if _are_known(first, row, request):
        return True
    votes = _Votes(row, below)
    if votes.for_data or row in below or len(below) < _MIN_ROWS_TO_COMPARE:
        return False
    has_groups = "" in first[1:] or len(set(first)) < len(first)
    if has_groups:
        return votes.for_names >= 2
    # A record may have a rare value or two, and a word or two such as "unknown" for its numbers.
    # In doubt the row is a record, since words then become holes and nothing is lost.
    words = [word for word in votes.words if not parse_amount(word, has_multiples=True)]
    has_units = any(is_convertible(word.strip("()[]")) for word in words)
    if votes.for_names > 1 and (has_units or len(words) > 2 * votes.like_values):
        return True
    return votes.unseen + max(len(words) - 1, 0) >= max(3, votes.columns / 2)


def _are_known(top: list[str], row: list[str], request: Request) -> bool:
    """Whether the model has names that only these two rows make together."""
    joined_names = set(_labels([top, row])) - {*top, *row}
    return not joined_names.isdisjoint(request.known)


def _labels(rows: list[list[str]]) -> list[str]:
    """Each column's label. A name that spans several columns is joined to the name below it."""
    if len(rows) == 1:
        return rows[0]
    pairs = list(zip_longest(*rows[:2], fillvalue=""))
    groups = [top for top, _ in pairs]
    for column in range(1, len(groups)):
        groups[column] = groups[column] or groups[column - 1]
    spans = Counter(group for group, pair in zip(groups, pairs, strict=True) if any(pair))
    labels = []
    for group, (top, name) in zip(groups, pairs, strict=True):
        if not name or spans[group] <= 1:
            labels.append(top or name)
        elif group and group != name:
            labels.append(f"{group}: {name}")
        else:
            labels.append(name)
    return labels


def _count_known_names(row: list[str], known: set[str]) -> int:
    """How many cells are known column names. A name like 0 is as likely a value, so is no sign."""
    return sum(cell.casefold() in known and not cell.isdecimal() for cell in row)


def _table_start(rows: list[list[str]]) -> int:
    """The first row that is not a title. A title fills few of the table's columns."""
    filled = [sum(map(bool, row)) for row in rows]
    upper_quartile_width = sorted(map(len, rows))[len(rows) * 3 // 4]
    width = min(max(filled[:_MAX_TITLE_ROWS]), upper_quartile_width)
    # An index column often has no name, so a blank first cell counts as filled.
    spans = [count if row[0] else count + 1 for count, row in zip(filled, rows, strict=True)]
    candidates = range(min(len(rows), _MAX_TITLE_ROWS))
    broad = next((index for index in candidates if spans[index] > width / 2), 0)
    full = next((index for index in candidates if spans[index] >= width), broad)
    if full > broad:
        votes = _Votes(rows[full], rows[full + 1 :])
        if (votes.words_over_numbers or votes.unseen > 1) and not votes.for_data:
            return full
    return broad


class _Votes:
    """What each column says of whether a row names the rows below it or is one of them."""

    def __init__(self, row: list[str], below: list[list[str]]) -> None:
        # Each counts the columns in which the row's cell is:
        self.words_over_numbers = 0  # a word, above numbers or dates
        self.unseen = 0  # none of the few values that recur below it
        self.numbers = 0  # a number or a date
        self.repeats = 0  # a word that comes again below it
        self.like_values = 0  # text that could be one more of the texts below it
        self.words: set[str] = set()  # those that stand above numbers or dates
        below = [other[:_VOTING_COLUMNS] for other in below if other != row]
        row = row[:_VOTING_COLUMNS]
        typed = set(filter(_is_number_or_date, {cell for cells in [row, *below] for cell in cells}))
        is_series = _is_series([cell for cell in row if cell in typed])
        self.columns = sum(map(bool, row))
        for top, *rest in zip_longest(row, *below, fillvalue=""):
            counts = Counter(cell for cell in rest if cell and cell not in _MARKS)
            if not top or top in _MARKS or (is_series and top in typed):
                continue
            if top in typed:
                self.numbers += 1
            elif top in counts:
                self.repeats += 1
            elif sum(counts[cell] for cell in counts if cell in typed) > 0.8 * counts.total():
                self.words_over_numbers += 1
                self.words.add(top)
            elif counts:
                if len(counts) <= counts.total() / 2:
                    self.unseen += 1
                if _could_be_among(top, counts):
                    self.like_values += 1
        self.for_names = self.words_over_numbers + self.unseen
        if is_series and not self.repeats:
            self.for_names += 1
        self.for_data = self.numbers + self.repeats

    def verdict(self) -> bool | None:
        """True for names, False for data, None where the votes do not settle it."""
        if self.for_names >= self.for_data:
            return True
        if self.words_over_numbers:
            return None if self.repeats else True
        return False if self.repeats and self.for_data >= 0.75 * self.columns else None


def _is_number_or_date(text: str) -> bool:
    return bool(parse_number(text) or parse_date(text))


def _could_be_among(text: str, values: Iterable[str]) -> bool:
    """Whether a text is no question, and has at most one word more than some of these values."""
    most_words = max(len(value.split()) for value in values)
    return len(text.split()) <= most_words + 1 and not text.endswith("?")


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
    for position, column in enumerate(grid.raw.columns):
        if position not in named:
            _require_blank(grid, position)
        if blank.true_count:
            blank = pc.and_(blank, _is_blank(column))
    raw = grid.raw.select(header.positions).rename_columns(header.names)
    lines = grid.lines
    if blank.true_count:
        request.notify("blank rows are skipped")
        raw = raw.filter(pc.invert(blank))
        lines = lines[~np.asarray(blank)]
    return Batch(raw, lines, grid.dialect, grid.unit)


def _require_blank(grid: Batch, position: int) -> None:
    """Raise an error if a column that has no name has a value."""
    is_filled = pc.invert(_is_blank(grid.raw.column(position)))
    if is_filled.true_count:
        line = grid.lines[pc.index(is_filled, True).as_py()]
        raise CobwebError(
            f"{grid.unit} {line} has a value in column {position + 1}, "
            "which has no name; name the column or clear the cell"
        )


def _is_blank(column: pa.ChunkedArray) -> pa.Array:
    return pc.equal(pc.utf8_trim_whitespace(as_text(column)), "").fill_null(True)
