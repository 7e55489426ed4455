"""Reading CSV and other delimited text.

Arrow parses each block that is regular. Python's `csv` takes the rest, and finds the line at fault.
"""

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
_SEP_LINE = re.compile(r'"?sep=([^"\r\n])"?[\r\n]')

Record = tuple[int, list[str]]  # the line a row starts on, and its cells


def read_delimited(blocks: Iterator[str], request: Request, default: str) -> Iterator[Batch]:
    """Batches of text cells. `default` is the separator to assume if the text shows none."""
    csv.field_size_limit(max(csv.field_size_limit(), 4 * options.MAX_LINE))
    text = ""
    for block in blocks:
        options.check_limit(len(text), options.MAX_LINE, "the header", "characters")
        text += block
        if _has_data(split_lines(text), request, default):
            break
        yield idle_batch()
    if not text.strip():
        return
    lines = split_lines(text)
    request.form.has_sep_line = bool(_SEP_LINE.match(text))
    request.form.line_end = "\r\n" if lines[0].endswith("\r\n") else "\n"
    lines, separator = _choose_separator(lines, request, default)
    padded = _has_padded_quotes("".join(lines[: 2 * SAMPLE_ROWS]), separator)
    sample = _sample(lines, separator, padded)
    if not sample:
        return
    unguarded_sample = [
        (line, unguarded(pa.array(cells, pa.string())).to_pylist()) for line, cells in sample
    ]
    header = find_header(unguarded_sample, request, "line")
    usual_width, _ = _usual_width(sample)
    width = max(usual_width, header.positions[-1] + 1)
    line = _first_data_line(sample, header)
    body = chain(["".join(lines[line - 1 :])], blocks)
    for grid in _parse_blocks(body, line, header, separator, width):
        raw = pa.table(list(map(unguarded, grid.raw.columns)), grid.raw.column_names)
        yield table_rows(replace(grid, raw=raw), header, request)


def _first_data_line(sample: list[Record], header: Header) -> int:
    """The line after the header's last row, whose names may span lines."""
    above = [(line, cells) for line, cells in sample if line < header.first_line]
    if not above:
        return header.first_line
    line, cells = above[-1]
    return line + 1 + sum(map(count_lines, cells))


def _parse_blocks(
    blocks: Iterable[str], line: int, header: Header, separator: str, width: int
) -> Iterator[Batch]:
    """A grid of cells for each block of the text that starts on `line`."""
    unfinished = ""  # a row whose quote is still open at the end of a block
    for block in blocks:
        text = unfinished + block
        whole = _whole_rows(text)
        grid = _parse_quickly(whole, separator, width, line)
        unfinished = text[len(whole) :]
        if grid is None or (unfinished and not _is_well_formed(unfinished + '"', separator)):
            records, unfinished = _parse_exactly(split_lines(text), separator, line)
            try:
                grid = _grid(records, header, separator)
            except BadRowError as error:
                yield _grid(records[: error.row], header, separator)
                raise
        line += count_lines(text) - count_lines(unfinished)
        subject = f"the row on line {line}, where a quote is left open,"
        options.check_limit(len(unfinished), options.MAX_LINE, subject, "characters")
        yield grid
    if unfinished:
        raise _open_quote(line)


def _has_data(lines: list[str], request: Request, default: str) -> bool:
    """Whether enough has arrived to tell the header: two rows of the table's width."""
    lines, separator = _choose_separator(lines, request, default)
    widths = [len(cells) for _, cells in _sample(lines, separator)]
    if len(widths) == 1:
        return request.options.header is False or request.was_headless(widths[0])
    return len(widths) > 2 or (len(widths) == 2 and widths[0] >= widths[1])


def _choose_separator(lines: list[str], request: Request, default: str) -> tuple[list[str], str]:
    """The lines, with any "sep=" line of Excel's made blank, and their separator."""
    chosen = request.options.separator
    stated = _SEP_LINE.match(lines[0]) if lines else None
    if stated and stated[1].isascii():
        return ["\n", *lines[1:]], chosen or stated[1]
    if chosen:
        return lines, chosen
    fits = {separator: _separator_fit(lines, separator) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    agreement, _ = fits[best]
    return lines, best if agreement else default


def _separator_fit(lines: list[str], separator: str) -> tuple[float, bool]:
    """The fraction of rows that split alike, and whether the first is one of them."""
    sample = _sample(lines, separator)
    width, count = _usual_width([(line, cells) for line, cells in sample if len(cells) > 1])
    first_agrees = bool(sample) and len(sample[0][1]) == width
    is_plausible = first_agrees or count > max(1, len(sample) / 4)
    return (count / len(sample), first_agrees) if is_plausible else (0, False)


def _usual_width(records: list[Record]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    widths = Counter(len(cells) for _, cells in records)
    return widths.most_common(1)[0] if widths else (0, 0)


def _records(
    lines: Iterable[str], separator: str, first_line: int, padded: bool
) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded)
    line = first_line
    for cells in reader:
        yield line, cells
        line = first_line + reader.line_num


def _sample(lines: list[str], separator: str, padded: bool = True) -> list[Record]:
    """The first rows that are not blank."""
    records = _records(lines, separator, 1, padded)
    filled = ((line, cells) for line, cells in records if "".join(cells).strip())
    return list(islice(filled, SAMPLE_ROWS))


def _has_padded_quotes(text: str, separator: str) -> bool:
    """Whether any cell has spaces before its opening quote."""
    return ' "' in text and bool(re.search(f'(?:^|[{re.escape(separator)}\r\n]) +"', text))


def _whole_rows(text: str) -> str:
    """The text up to its last line end outside quotes, if quotes are used only in pairs."""
    end = len(text)
    quotes = text.count('"') if '"' in text else 0  # looking is quicker than counting
    while quotes % 2:
        quote = text.rfind('"', 0, end)
        start = text.rfind("\n", 0, quote) + 1
        start = max(start, text.rfind("\r", start, quote) + 1)
        quotes -= text.count('"', start, end)
        end = start
    return text[:end]


def _is_well_formed(text: str, separator: str) -> bool:
    """Whether each quoted cell ends at its closing quote, as one opened by mistake would not."""
    ends = rf"\x{ord(separator):02x}\r\n"
    cell = f'(?: *"(?:[^"]|"")*" *| *(?:[^ "{ends}][^{ends}]*)?)'
    return bool(matches(pa.array([text]), f"{cell}(?:[{ends}]{cell})*").true_count)


def _parse_quickly(text: str, separator: str, width: int, first_line: int) -> Batch | None:
    """Parse with Arrow. None unless the text is whole rows of this width, with regular quotes."""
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
        # Some cells span lines, which moves the rows below them down.
        breaks = sum(
            np.asarray(pc.count_substring_regex(column, "\r\n?|\n")) for column in rows.columns
        )
        lines += np.cumsum(breaks) - breaks
    return Batch(rows, lines, separator)


def _parse_exactly(lines: list[str], separator: str, first_line: int) -> tuple[list[Record], str]:
    """Parse with `csv`. Return whole rows, and the text of a last row whose quote is still open."""
    padded = _has_padded_quotes("".join(lines), separator)
    # The last record is the added blank line, or else the open row that swallowed it.
    *records, (last_line, _) = _records([*lines, "\n"], separator, first_line, padded)
    starts = [line - first_line for line, _ in records] + [last_line - first_line]
    multiline = {
        start: "".join(lines[start:end]) for start, end in pairwise(starts) if end > start + 1
    }
    # A stray quote would otherwise swallow every row up to the next one.
    if multiline and not _is_well_formed("".join(multiline.values()), separator):
        for start, text in multiline.items():
            if not _is_well_formed(text, separator):
                raise _open_quote(first_line + start)
    for line, cells in records:
        start = line - first_line
        if start not in multiline and '"' in lines[start]:
            _restore_quotes(cells, lines[start], separator)
    return records, "".join(lines[last_line - first_line :])


def _restore_quotes(cells: list[str], line: str, separator: str) -> None:
    """Put the quotes back in each cell that goes on after them, like `"Hi" she said`."""
    mark = re.escape(separator)
    written = re.finditer(f'( *"(?:[^"]|"")*+")?([^{mark}\\r\\n]*){mark}?', line)
    for column, found in enumerate(islice(written, len(cells))):
        quoted, rest = found.groups()
        if quoted and rest.strip():
            cells[column] = quoted + rest


def _grid(records: list[Record], header: Header, separator: str) -> Batch:
    """The records as columns. A row may differ in width only if it is blank or a footnote.

    Blank cells past the last column are dropped.
    """
    width = header.positions[-1] + 1
    in_notes = False
    for row, (line, cells) in enumerate(records):
        if len(cells) != width:
            # Footnotes that a program adds under the table have no separators after them.
            if len(cells) == 1 and not in_notes and NOTE.match(cells[0]):
                in_notes = all(len(later) <= 1 for _, later in records[row:])
            misfits = cells if len(cells) < width else cells[width:]
            if not in_notes and "".join(misfits).strip():
                noun = "cells" if len(cells) > 1 else "cell"
                raise BadRowError(
                    f"line {line} has {len(cells)} {noun} where the table "
                    f"has {width}; mend the line, or give --separator if {separator!r} is wrong",
                    row,
                )
            cells[:] = (cells + [""] * width)[:width]
    flat = pa.array([cells for _, cells in records], pa.list_(pa.string())).flatten()
    columns = {
        str(column): flat.take(np.arange(column, len(flat), width)) for column in range(width)
    }
    return Batch(pa.table(columns), np.array([line for line, _ in records], np.int64), separator)


def _open_quote(line: int) -> CobwebError:
    return CobwebError(f'a quote opened on line {line} is not closed; close it, or write it as ""')
