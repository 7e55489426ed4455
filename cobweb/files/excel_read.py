"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO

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
from cobweb.files.batch import Batch, Request, column_of
from cobweb.files.header import SAMPLE_ROWS, find_header, table_rows


def read_workbook(file: BinaryIO, request: Request) -> Iterator[Batch]:
    try:
        check_size(file)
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
    texts = ([str(_cell(c)) if c != "" else "" for c in row] for row in rows)
    filled = ((number, row) for number, row in enumerate(texts, top) if "".join(row).strip())
    if not (sample := list(islice(filled, SAMPLE_ROWS))):
        return
    header = find_header(sample, request, "row")
    _unmerge(rows, sheet, header.first_line - top)
    above = [row for row in rows[: header.first_line - top] if any(str(c).strip() for c in row)]
    headings = above[len(above) - len(request.form.header_rows) :]
    request.form.header_rows = [[_cell(row[at]) for at in header.positions] for row in headings]
    rows = rows[header.first_line - top :]
    columns = {str(at): column_of([_cell(row[at]) for row in rows]) for at in range(sheet.width)}
    grid = Batch(pa.table(columns), np.arange(len(rows)) + header.first_line, "excel", "row")
    table = table_rows(grid, header, request)
    request.form.sheet_rows = table.lines.tolist()
    request.form.sheet_columns = [sheet.start[1] + at for at in header.positions]
    yield table


def _cell(value: Any) -> Any:
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, CellError):
        return value.value
    return None if value == "" else value


def _unmerge(rows: list[list[Any]], sheet: CalamineSheet, across_from: int | None) -> None:
    """Copy each merged cell's value down its rows and, from this row on, across its columns.

    Titles and notes are often merged across a row that holds nothing else, and stay as they are.
    """
    top, left = sheet.start or (0, 0)
    with suppress(CalamineError):  # the format has no such list
        for (first_row, first), (last_row, last) in sheet.merged_cell_ranges:
            row = first_row - top
            column = first - left
            if not (0 <= row < len(rows) and 0 <= column < sheet.width):
                continue
            is_record = across_from is not None and row >= across_from
            spreads = is_record and sum(cell != "" for cell in rows[row]) > 1
            end = min(last - left + 1, sheet.width) if spreads else column + 1
            for cells in rows[row : last_row - top + 1] if spreads or first == last else ():
                cells[column:end] = [rows[row][column]] * (end - column)


def _choose_sheet(book: CalamineWorkbook, request: Request) -> CalamineSheet | None:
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
    visible = [about.name for about in book.sheets_metadata if about.visible == Visibility.Visible]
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

_PIECE = 1 << 22
_REFERENCE = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')
_SHARED_USE = re.compile(rb'\bt="s"[^<>]*>\s*<(?:\w+:)?v>(\d{1,9})<')
_SHARED_START = re.compile(rb"<(?:\w+:)?si[ >/]")


def check_size(file: BinaryIO) -> None:
    """A sheet takes memory for every cell in its bounds, and for each use of a shared text.

    The bounds are those of the cells themselves: the stated <dimension> is often wrong.
    """
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
        options.check_limit(size, options.MAX_WORKBOOK, "the workbook", "bytes unpacked")
        names = archive.namelist()
        shared = [
            n
            for name in names
            if name.endswith("sharedStrings.xml")
            for n in _lengths(archive, name)
        ]
        for name in names:
            if "worksheets/" in name and name.endswith(".xml"):
                _check_sheet(_pieces(archive, name), shared)


def _check_sheet(pieces: Iterator[bytes], shared: list[int]) -> None:
    columns: set[int] = set()
    rows: set[int] = set()
    text = 0
    for piece in pieces:
        if cells := _REFERENCE.findall(piece):
            letters, numbers = map(set, zip(*cells, strict=True))
            columns |= set(map(_column_number, letters))
            rows |= {min(map(int, numbers)), max(map(int, numbers))}
            area = (max(columns) - min(columns) + 1) * (max(rows) - min(rows) + 1)
            options.check_limit(area, options.MAX_CELLS, "a sheet", "cells")
        text += sum(shared[at] for at in map(int, _SHARED_USE.findall(piece)) if at < len(shared))
        options.check_limit(text, options.MAX_SHEET_TEXT, "a sheet", "bytes of text")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**at for at, letter in enumerate(reversed(letters)))


def _lengths(archive: zipfile.ZipFile, name: str) -> list[int]:
    """Of each shared text, with a little of its markup."""
    lengths = [0]
    for piece in _pieces(archive, name):
        rest, *begun = map(len, _SHARED_START.split(piece))
        lengths[-1] += rest
        lengths += begun
    return [max(length - len("<t></t></si>"), 0) for length in lengths[1:]]


def _pieces(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """A cell that lies across two pieces goes uncounted, which makes little difference."""
    with archive.open(name) as member:
        held = b""
        while piece := member.read(_PIECE):
            piece, bracket, after = (held + piece).rpartition(b"<")
            held = bracket + after if len(after) < 100 else b""
            yield piece if held else piece + bracket + after
        yield held
