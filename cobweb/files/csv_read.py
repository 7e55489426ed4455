"""CSV and its relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cobweb.errors import CobwebError
from cobweb.files import options
from cobweb.files.batch import BadRowError, Batch, Request, idle_batch, matches
from cobweb.files.footer import NOTE
from cobweb.files.formula_guard import unguarded
from cobweb.files.header import SAMPLE_ROWS, Header, find_header, table_rows
from cobweb.files.streams import count_lines, split_lines

_SEPARATORS = "\t;|,"  # the comma is last because a decimal comma can pass for it
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[\r\n]')

Record = tuple[int, list[str]]  # the line a row starts on, and its cells


def read_delimited(blocks: Iterator[str], request: Request, usual: str) -> Iterator[Batch]:
    """Batches of text cells. `usual` is the separator to assume if the text shows none."""
    csv.field_size_limit(max(csv.field_size_limit(), 4 * options.MAX_LINE))
    text = ""
    for block in blocks:
        text += block
        lines = split_lines(text)
        options.check_limit(len(text) - len(block), options.MAX_LINE, "the header", "characters")
        if _has_data(lines, request, usual):
            break
        yield idle_batch()
    if not text.strip():
        return
    request.form.has_hint = bool(_EXCEL_HINT.match(text))
    request.form.line_end = "\r\n" if split_lines(text)[0].endswith("\r\n") else "\n"
    lines, separator = _settle_separator(split_lines(text), request, usual)
    padded = _has_padded_quotes("".join(lines[: 2 * SAMPLE_ROWS]), separator)
    if not (sample := _sample(lines, separator, padded)):
        return
    bare = [(at, unguarded(pa.array(cells, pa.string())).to_pylist()) for at, cells in sample]
    header = find_header(bare, request, "line")
    line = header.first_line
    width = _usual_width(sample)[0]
    if line > (start := max((at for at, _ in sample if at < line), default=line)):
        line = start + 1 + sum(map(count_lines, dict(sample)[start]))  # names may span lines
    width = max(width, header.positions[-1] + 1)
    unfinished = ""
    for block in chain(["".join(lines[line - 1 :])], blocks):
        text = unfinished + block
        whole = _whole_rows(text)
        grid = _parse_quickly(whole, separator, width, line)
        unfinished = text[len(whole) :]
        if grid is None or (unfinished and not _is_well_formed(unfinished + '"', separator)):
            records, unfinished = _parse_exactly(split_lines(text), separator, line)
            try:
                grid = _grid(records, header, separator)
            except BadRowError as error:
                yield _table_rows(_grid(records[: error.row], header, separator), header, request)
                raise
        line += count_lines(text) - count_lines(unfinished)
        subject = f"the row on line {line}, where a quote is left open,"
        options.check_limit(len(unfinished), options.MAX_LINE, subject, "characters")
        yield _table_rows(grid, header, request)
    if unfinished:
        raise _open_quote(line)


def _table_rows(grid: Batch, header: Header, request: Request) -> Batch:
    raw = pa.table(list(map(unguarded, grid.raw.columns)), grid.raw.column_names)
    return table_rows(replace(grid, raw=raw), header, request)


def _has_data(lines: list[str], request: Request, usual: str) -> bool:
    """Whether enough has arrived to tell the header: two rows of the table's width."""
    lines, separator = _settle_separator(lines, request, usual)
    sample = _sample(lines, separator)
    if len(sample) == 1:
        return request.options.header is False or request.was_headless(len(sample[0][1]))
    return len(sample) > 2 or (len(sample) == 2 and len(sample[0][1]) >= len(sample[1][1]))


def _settle_separator(lines: list[str], request: Request, usual: str) -> tuple[list[str], str]:
    chosen = request.options.separator
    if lines and (hint := _EXCEL_HINT.match(lines[0])) and hint[1].isascii():
        return ["\n", *lines[1:]], chosen or hint[1]
    if chosen:
        return lines, chosen

    def fit(separator: str) -> tuple[float, bool]:
        """The share of rows that split alike, and whether the first is one of them."""
        sample = _sample(lines, separator)
        width, count = _usual_width([record for record in sample if len(record[1]) > 1])
        first_agrees = bool(sample) and len(sample[0][1]) == width
        is_plausible = first_agrees or count > max(1, len(sample) / 4)
        return (count / len(sample), first_agrees) if is_plausible else (0, False)

    fits = {separator: fit(separator) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    return lines, best if fits[best][0] else usual


def _usual_width(records: list[Record]) -> tuple[int, int]:
    return max(Counter(len(c) for _, c in records).most_common(1), default=(0, 0))


def _records(
    lines: Iterable[str], separator: str, first_line: int, padded: bool
) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded)
    line = first_line
    for cells in reader:
        yield line, cells
        line = first_line + reader.line_num


def _sample(lines: list[str], separator: str, padded: bool = True) -> list[Record]:
    records = _records(lines, separator, 1, padded)
    return list(islice((record for record in records if "".join(record[1]).strip()), SAMPLE_ROWS))


def _has_padded_quotes(text: str, separator: str) -> bool:
    return ' "' in text and bool(re.search(f'(?:^|[{re.escape(separator)}\r\n]) +"', text))


def _whole_rows(text: str) -> str:
    """The text up to its last line end outside quotes, if quotes are used only in pairs."""
    end = len(text)
    is_open = '"' in text and text.count('"') % 2
    while is_open:
        quote = text.rfind('"', 0, end)
        start = text.rfind("\n", 0, quote) + 1
        start = max(start, text.rfind("\r", start, quote) + 1)
        is_open = (is_open + text.count('"', start, end)) % 2
        end = start
    return text[:end]


def _is_well_formed(text: str, separator: str) -> bool:
    """Whether each quoted cell ends at its closing quote, as one opened by mistake would not."""
    ends = rf"\x{ord(separator):02x}\r\n"
    cell = f'(?: *"(?:[^"]|"")*" *| *(?:[^ "{ends}][^{ends}]*)?)'
    return bool(matches(pa.array([text]), f"{cell}(?:[{ends}]{cell})*").true_count)


def _parse_quickly(text: str, separator: str, width: int, first_line: int) -> Batch | None:
    """None unless the text is whole rows of this width, and its quotes are by the book."""
    if _has_padded_quotes(text, separator):
        return None
    if '"' in text and not _is_well_formed(text, separator):
        return None
    names = list(map(str, range(width)))
    # The added blank row is swallowed, and so missed in the count, if a quote is left open.
    data = (text + separator * (width - 1) + "\r\n").encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    rows = table[:-1]
    lines = np.arange(len(table) - 1) + first_line
    if len(rows) != count_lines(text):
        breaks = sum(np.asarray(pc.count_substring_regex(c, "\r\n?|\n")) for c in rows.columns)
        lines += np.cumsum(breaks) - breaks
    return Batch(rows, lines, separator)


def _parse_exactly(lines: list[str], separator: str, first_line: int) -> tuple[list[Record], str]:
    """Whole rows, and the text of a last row whose quote is still open."""
    padded = _has_padded_quotes("".join(lines), separator)
    *records, (last, _) = _records([*lines, "\n"], separator, first_line, padded)
    starts = [line - first_line for line, _ in records] + [last - first_line]
    spans = {at: "".join(lines[at:end]) for at, end in pairwise(starts) if end > at + 1}
    # A stray quote would otherwise swallow every row up to the next one.
    if spans and not _is_well_formed("".join(spans.values()), separator):
        broken = next(at for at, span in spans.items() if not _is_well_formed(span, separator))
        raise _open_quote(first_line + broken)
    for line, cells in records:
        if line - first_line not in spans and '"' in (text := lines[line - first_line]):
            _restore_quotes(cells, text, separator)
    return records, "".join(lines[last - first_line :])


def _restore_quotes(cells: list[str], line: str, separator: str) -> None:
    """A cell that goes on after its closing quote, like `"Hi" she said`, was never quoted."""
    mark = re.escape(separator)
    written = re.finditer(f'( *"(?:[^"]|"")*+")?([^{mark}\\r\\n]*){mark}?', line)
    for at, cell in zip(range(len(cells)), written, strict=False):
        if cell[1] and cell[2].strip():
            cells[at] = cell[1] + cell[2]


def _grid(records: list[Record], header: Header, separator: str) -> Batch:
    width = header.positions[-1] + 1
    in_notes = False
    for row, (line, cells) in enumerate(records):
        if len(cells) != width:
            # Footnotes that a program adds under the table have no separators after them.
            if len(cells) == 1 and not in_notes and NOTE.match(cells[0]):
                in_notes = all(len(later) <= 1 for _, later in records[row:])
            if not in_notes and "".join(cells if len(cells) < width else cells[width:]).strip():
                raise BadRowError(
                    f"line {line} has {len(cells)} cell{'s' * (len(cells) > 1)} where the table "
                    f"has {width}; mend the line, or give --separator if {separator!r} is wrong",
                    row,
                )
            cells[:] = (cells + [""] * width)[:width]
    rows = pa.array([cells for _, cells in records], pa.list_(pa.string())).flatten()
    columns = {str(at): rows.take(np.arange(at, len(rows), width)) for at in range(width)}
    return Batch(pa.table(columns), np.array([line for line, _ in records], np.int64), separator)


def _open_quote(line: int) -> CobwebError:
    return CobwebError(f'a quote opened on line {line} is not closed; close it, or write it as ""')
