"""Excel and OpenDocument workbooks."""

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
from cobweb.files import limits
from cobweb.files.cells import Batch, Request, column_of
from cobweb.files.header import SAMPLE_ROWS, find_header, table_rows
from cobweb.files.sheet_size import check_size


def read_workbook(file: BinaryIO, request: Request) -> Iterator[Batch]:
    try:
        check_size(file)
        file.seek(0)
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(file), request)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise CobwebError(f"cannot read the file as a workbook: {error}") from error
    if sheet is None or sheet.start is None:
        return
    request.form.sheet, request.form.workbook = sheet.name, file
    limits.check_width(sheet.width)
    limits.check_limit(sheet.width * sheet.height, limits.MAX_CELLS, "the sheet", "cells")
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
            row, column = first_row - top, first - left
            if not (0 <= row < len(rows) and 0 <= column < sheet.width):
                continue
            is_record = across_from is not None and row >= across_from
            spreads = is_record and sum(cell != "" for cell in rows[row]) > 1
            end = min(last - left + 1, sheet.width) if spreads else column + 1
            for cells in rows[row : last_row - top + 1] if spreads or first == last else ():
                cells[column:end] = [rows[row][column]] * (end - column)


def _choose_sheet(book: CalamineWorkbook, request: Request) -> CalamineSheet | None:
    wanted, names = request.options.sheet, ", ".join(map(repr, book.sheet_names))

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
