"""Reading a sheet of an Excel or OpenDocument workbook, once it is found small enough to load."""

import datetime as dt
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from typing import Any, BinaryIO
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
)
from python_calamine import SheetVisibleEnum as Visibility

from cobweb.errors import CobwebError
from cobweb.files import options
from cobweb.files.batch import Batch, Form, Request, column_of
from cobweb.files.excel_formats import are_durations, cell_formats, elapsed
from cobweb.files.excel_hidden import Hidden, hidden_in_opendocument, sheet_members
from cobweb.files.header import SAMPLE_ROWS, find_header, table_rows


def read_workbook(file: BinaryIO, request: Request) -> Iterator[Batch]:
    """One batch with the table on the chosen sheet, or none if the sheet is empty."""
    try:
        hidden_by_sheet = _scan(file)
        file.seek(0)
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(file), request)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise CobwebError(f"cannot read the file as a workbook: {error}") from error
    if sheet is None or sheet.start is None:
        return
    request.form.sheet = sheet.name
    request.form.workbook = file
    options.check_width(sheet.width)
    options.check_limit(sheet.width * sheet.height, options.MAX_CELLS, "the sheet", "cells")
    rows = sheet.to_python(preserve_errors=True)
    top = sheet.start[0] + 1
    _unmerge(rows, sheet, None)
    texts = ([str(_cell_value(cell)) if cell != "" else "" for cell in row] for row in rows)
    filled = ((number, row) for number, row in enumerate(texts, top) if "".join(row).strip())
    sample = list(islice(filled, SAMPLE_ROWS))
    if not sample:
        return
    header = find_header(sample, request, "row")
    first_record = header.first_line - top
    _unmerge(rows, sheet, first_record)
    above = [row for row in rows[:first_record] if any(str(cell).strip() for cell in row)]
    headings = above[len(above) - len(request.form.header_rows) :]
    request.form.header_rows = [
        [_cell_value(row[column]) for column in header.positions] for row in headings
    ]
    rows = rows[first_record:]
    cells = [[_cell_value(row[column]) for row in rows] for column in range(sheet.width)]
    _find_durations(cells, request.form, header.first_line, sheet.start[1])
    columns = {str(place): column_of(column) for place, column in enumerate(cells)}
    grid = Batch(pa.table(columns), np.arange(len(rows)) + header.first_line, "excel", "row")
    table = table_rows(grid, header, request)
    request.form.sheet_rows = table.lines.tolist()
    request.form.sheet_columns = [sheet.start[1] + column for column in header.positions]
    if sheet.name in hidden_by_sheet:
        hidden_by_sheet[sheet.name].note_in(request, header.names)
    else:
        request.notify(
            "any hidden columns of this workbook are read like the others; "
            "save it as .xlsx to have them left out"
        )
    yield table


def _cell_value(value: Any) -> Any:
    """A cell from calamine, with whole floats as integers, errors as text and blanks as None."""
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, CellError):
        return value.value
    return None if value == "" else value


def _find_durations(columns: list[list[Any]], form: Form, top: int, left: int) -> None:
    """Turn times into durations, in place, where their format shows that they are no times of day.

    calamine does so only for formats such as [h]:mm. `top` counts from 1, and `left` from 0.
    """
    first_rows = {}  # by column of times: the sheet's first row that has one
    for place, cells in enumerate(columns):
        if dt.time in set(map(type, cells)) or elapsed(next(filter(None, cells), None)):
            moments = {row: c for row, c in enumerate(cells) if isinstance(c, dt.time | dt.date)}
            if all(elapsed(moment) is not None for moment in moments.values()):
                first_rows[place] = top + min(moments)
    if not first_rows:
        return
    rows = sorted(set(first_rows.values()))
    wanted = replace(form, sheet_rows=rows, sheet_columns=list(range(left, left + len(columns))))
    with closing(cell_formats(wanted, notify=lambda notice: None)) as formats:
        by_row = dict(zip(rows, formats, strict=False))
    for place, row in first_rows.items():
        spans = list(map(elapsed, columns[place]))
        number_format = by_row[row][place].number_format if row in by_row else None
        if are_durations([span for span in spans if span is not None], number_format):
            pairs = zip(columns[place], spans, strict=True)
            columns[place] = [cell if span is None else span for cell, span in pairs]


def _unmerge(rows: list[list[Any]], sheet: CalamineSheet, across_from: int | None) -> None:
    """Copy each merged cell's value down its rows and, from this row on, across its columns.

    Titles and notes are often merged across a row that holds nothing else, and stay as they are.
    """
    top, left = sheet.start or (0, 0)
    with suppress(CalamineError):  # the format has no such list
        for (first_row, first_column), (last_row, last_column) in sheet.merged_cell_ranges:
            row = first_row - top
            column = first_column - left
            if not (0 <= row < len(rows) and 0 <= column < sheet.width):
                continue
            is_record = across_from is not None and row >= across_from
            spreads = is_record and sum(cell != "" for cell in rows[row]) > 1
            if not spreads and first_column != last_column:
                continue
            end = min(last_column - left + 1, sheet.width)
            for cells in rows[row : last_row - top + 1]:
                cells[column:end] = [rows[row][column]] * (end - column)


def _choose_sheet(book: CalamineWorkbook, request: Request) -> CalamineSheet | None:
    """The sheet that the options name, or else the first visible one with a table."""
    wanted = request.options.sheet
    names = ", ".join(map(repr, book.sheet_names))

    def load(name: str) -> CalamineSheet:
        try:
            return book.get_sheet_by_name(name, load_merged_cells=True)
        except MergedCellsNotSupported:  # an OpenDocument sheet
            return book.get_sheet_by_name(name, load_merged_cells=False)

    if wanted is not None:
        if wanted not in book.sheet_names:
            raise CobwebError(f"there is no sheet {wanted!r}; --sheet takes one of {names}")
        return load(wanted)
    visible = [
        metadata.name for metadata in book.sheets_metadata if metadata.visible == Visibility.Visible
    ]
    # A cover sheet with a line or two of notes is passed over if a table follows it.
    chosen = None
    for sheet in map(load, visible):
        if sheet.height > 1 and sheet.width > 1:
            chosen = sheet
            break
        if chosen is None and sheet.height:
            chosen = sheet
    if chosen is not None and len(visible) > 1:
        request.notify(f"sheet {chosen.name!r} is read; --sheet picks among {names}")
    return chosen


# Measuring a workbook before it is loaded, since a small file can take vast memory.

_PIECE_SIZE = 1 << 22
_LONGEST_TAG = 1000
_REFERENCE = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')
_SHARED_USE = re.compile(rb'\bt="s"[^<>]*>\s*<(?:\w+:)?v>(\d{1,9})<')
_SHARED_START = re.compile(rb"<(?:\w+:)?si[ >/]")


def _scan(file: BinaryIO) -> dict[str, Hidden]:
    """Return what each sheet hides, or raise if loading the workbook would take too much memory.

    A sheet takes memory for every cell in its bounds, and for each use of a shared text. The
    bounds are those of the cells themselves: the stated <dimension> is often wrong.
    """
    if not zipfile.is_zipfile(file):
        return {}
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
        options.check_limit(size, options.MAX_WORKBOOK, "the workbook", "bytes unpacked")
        names = archive.namelist()
        if "content.xml" in names:
            with archive.open("content.xml") as content, suppress(ParseError):
                return hidden_in_opendocument(content)
        shared_lengths = []
        for name in names:
            if name.endswith("sharedStrings.xml"):
                shared_lengths += _shared_text_lengths(archive, name)
        hidden = {
            name: _scan_sheet(_pieces(archive, name), shared_lengths)
            for name in names
            if "worksheets/" in name and name.endswith(".xml")
        }
        members = sheet_members(archive)
    return {sheet: hidden[member] for sheet, member in members.items() if member in hidden}


def _scan_sheet(pieces: Iterator[bytes], shared_lengths: list[int]) -> Hidden:
    hidden = Hidden()
    columns: set[int] = set()
    rows: set[int] = set()
    text_size = 0
    for piece in pieces:
        hidden.find_in(piece)
        if cells := _REFERENCE.findall(piece):
            letters, digits = zip(*cells, strict=True)
            columns |= set(map(_column_number, set(letters)))
            numbers = list(map(int, set(digits)))
            rows |= {min(numbers), max(numbers)}
            area = (max(columns) - min(columns) + 1) * (max(rows) - min(rows) + 1)
            options.check_limit(area, options.MAX_CELLS, "a sheet", "cells")
        text_size += sum(
            shared_lengths[index]
            for index in map(int, _SHARED_USE.findall(piece))
            if index < len(shared_lengths)
        )
        options.check_limit(text_size, options.MAX_SHEET_TEXT, "a sheet", "bytes of text")
    return hidden


def _column_number(letters: bytes) -> int:
    """1 for column A, 27 for AA, and so on."""
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))


def _shared_text_lengths(archive: zipfile.ZipFile, name: str) -> list[int]:
    """The length of each shared text, with a little of its markup."""
    lengths = [0]
    for piece in _pieces(archive, name):
        rest, *begun = map(len, _SHARED_START.split(piece))
        lengths[-1] += rest
        lengths += begun
    return [max(length - len("<t></t></si>"), 0) for length in lengths[1:]]


def _pieces(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """A member's XML in pieces that end between tags.

    A cell that lies across two pieces goes uncounted, which makes little difference.
    """
    with archive.open(name) as member:
        carried = b""
        while piece := member.read(_PIECE_SIZE):
            piece, bracket, after = (carried + piece).rpartition(b"<")
            carried = bracket + after if len(after) < _LONGEST_TAG else b""
            yield piece if carried else piece + bracket + after
        yield carried
