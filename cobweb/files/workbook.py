"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError
from python_calamine import SheetVisibleEnum as Visibility

from cobweb.errors import CobwebError
from cobweb.files import limits
from cobweb.files.cells import Batch, Request, column_of
from cobweb.files.header import SAMPLE_ROWS, find_header, table_rows

_LAST_CELL = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')


def read_workbook(file: BinaryIO, request: Request) -> Iterator[Batch]:
    try:
        _check_size(file)
        file.seek(0)
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(file), request)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise CobwebError(f"cannot read the file as a workbook: {error}") from error
    if sheet is None or sheet.start is None:
        return
    limits.check_width(sheet.width)
    limits.check_limit(sheet.width * sheet.height, limits.MAX_CELLS, "the sheet", "cells")
    rows = sheet.to_python(preserve_errors=True)
    top = sheet.start[0] + 1
    texts = ([str(_cell(c)) if c != "" else "" for c in row] for row in rows)
    filled = ((number, row) for number, row in enumerate(texts, top) if "".join(row).strip())
    if not (sample := list(islice(filled, SAMPLE_ROWS))):
        return
    header = find_header(sample, request, "row")
    rows = rows[header.first_line - top :]
    columns = {str(at): column_of([_cell(row[at]) for row in rows]) for at in range(sheet.width)}
    grid = Batch(pa.table(columns), np.arange(len(rows)) + header.first_line, "excel", "row")
    yield table_rows(grid, header, request)


def _cell(value: Any) -> Any:
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, CellError):
        return value.value
    return None if value == "" else value


def _check_size(file: BinaryIO) -> None:
    """Look before loading, because a sheet takes memory for every cell in its bounds."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_limit(size, limits.MAX_WORKBOOK, "the workbook", "bytes unpacked")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as member:
                    corner = _LAST_CELL.search(member.read(4096))
                if corner:
                    width = sum((c - 64) * 26**at for at, c in enumerate(reversed(corner[1])))
                    limits.check_limit(width * int(corner[2]), limits.MAX_CELLS, "a sheet", "cells")


def _choose_sheet(book: CalamineWorkbook, request: Request) -> CalamineSheet | None:
    wanted, names = request.options.sheet, ", ".join(map(repr, book.sheet_names))
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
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
