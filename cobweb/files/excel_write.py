"""Writing an Excel workbook of one sheet."""

import functools
import math
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, repeat
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.format import Format

from cobweb.errors import LimitError
from cobweb.files.batch import as_text
from cobweb.files.excel_formats import PLAIN, CellFormat, cell_formats
from cobweb.files.sinks import Sink, require_same_columns
from cobweb.files.source import Source
from cobweb.support.sheets import write_text
from cobweb.tables.arrow import decoded, is_numeric

MAX_ROWS = 1_048_575  # below the header
MAX_CELL = 32_767  # UTF-16 code units
_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
_INEXACT = 10**15  # Excel keeps 15 digits


@contextmanager
def sheet_sink(file: BinaryIO, source: Source) -> Iterator[Sink]:
    """A sink that builds a workbook in a scratch folder, and copies it to `file` at the end."""
    _check_rows(source.rows or 0)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        draft = Path(scratch, "draft.xlsx")
        book = xlsxwriter.Workbook(draft, {"constant_memory": True, "tmpdir": scratch})
        book.use_zip64()
        sheet = _Sheet(book, source)
        try:
            yield sheet.write
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            sheet.close()
        with draft.open("rb") as finished:
            shutil.copyfileobj(finished, file)


def _check_rows(rows: int) -> None:
    if rows > MAX_ROWS:
        raise LimitError(f"an Excel sheet holds {MAX_ROWS:,} rows; write .csv or .parquet instead")


class _Sheet:
    """A worksheet that is written a row at a time."""

    def __init__(self, book: xlsxwriter.Workbook, source: Source) -> None:
        self._source = source
        try:
            self._sheet = book.add_worksheet(source.form.sheet)
        except xlsxwriter.exceptions.InvalidWorksheetName:  # other programs allow longer ones
            self._sheet = book.add_worksheet("Sheet1")
        self._add_format = functools.cache(functools.partial(_add_format, book))
        self._input_formats = cell_formats(source.form, source.notify)
        self._input_rows = iter(source.form.sheet_rows)
        self._is_same_format = source.read_context.dialect == "excel"
        self._names: list[str] = []
        self._row = 0
        self._layout_names = source.names

    def write(self, table: pa.Table) -> None:
        _check_rows(self._row + len(table))
        if not self._names:
            self._names = table.column_names
            self._write_header()
        require_same_columns(self._names, table)
        for cells in zip(*map(self._cells, self._names, table.columns), strict=True):
            self._row += 1
            if next(self._input_rows, None) in self._source.form.hidden_rows:
                self._sheet.set_row(self._row, options={"hidden": True})
            formats = chain(next(self._input_formats, ()), repeat(PLAIN))
            for index, (cell, cell_format) in enumerate(zip(cells, formats, strict=False)):
                if cell is None and cell_format.formula:
                    self._write_formula(index, cell_format)
                else:
                    self._write_cell(index, cell, cell_format.number_format)

    def close(self) -> None:
        """Close the scratch file of rows, which XlsxWriter leaves open if it is abandoned."""
        self._sheet.row_data_fh.close()
        self._input_formats.close()

    def _write_header(self) -> None:
        for index, name in enumerate(self._names):
            width = min(max(len(name) + 2, 12), 40)
            is_hidden = name in self._source.form.hidden_columns
            self._sheet.set_column(index, index, width, options={"hidden": is_hidden})
        headings = self._source.form.headings(self._names, self._is_same_format)
        for row, heading in enumerate(headings):
            self._row = row
            for index, cell in enumerate(heading):
                self._write_cell(index, cell)
        self._sheet.freeze_panes(len(headings), 0)

    def _cells(self, name: str, column: pa.ChunkedArray) -> list[Any]:
        """A column as Python values. A CSV file's bare digits become numbers, unless nominal."""
        cells = decoded(column)
        if cells.type == pa.float32():
            cells = as_text(cells).cast(pa.float64())
        elif pa.types.is_timestamp(cells.type):
            cells = cells.cast(pa.timestamp("us", cells.type.tz), safe=False)
        elif pa.types.is_time64(cells.type):
            cells = cells.cast(pa.time64("us"), safe=False)
        dtype = cells.type
        is_typed = is_numeric(dtype) or pa.types.is_temporal(dtype) or dtype == pa.bool_()
        if is_typed or pa.types.is_union(dtype):
            return list(cells.to_pylist())
        texts = as_text(cells).to_pylist()
        if len(self._source.read_context.dialect) > 1:  # its format could have held a number
            return list(texts)
        if name not in self._layout_names:  # an added column, such as the label of a subgroup
            return list(texts)
        notes = self._source.read_context.notes.get(self._layout_names.get(name))
        if notes is None or notes.kind is None:
            fraction = ""
        elif decimal := notes.kind.sheet_decimal():
            fraction = f"([{decimal}][0-9]+)?"
        else:
            return list(texts)
        bare = re.compile(f" *-?(0|[1-9][0-9]*){fraction} *")
        return [
            Decimal(text.replace(",", ".")) if text and bare.fullmatch(text) else text
            for text in texts
        ]

    def _write_formula(self, index: int, cell_format: CellFormat) -> None:
        """Write a formula that has no saved value, if it is in its own place and names no sheet.

        Anywhere else it would mean something different.
        """
        if cell_format.place == (self._row, index) and "!" not in cell_format.formula:
            self._sheet.write_formula(
                self._row,
                index,
                cell_format.formula,
                self._add_format(cell_format.number_format),
                "",
            )
        else:
            self._source.notify(
                f"column {self._names[index][:60]!r} has formulas with no value, which are written "
                "as blanks; if they should have one, open the workbook and save it first"
            )

    def _write_cell(self, index: int, cell: Any, number_format: str | None = None) -> None:
        is_nan = isinstance(cell, (float, np.floating)) and math.isnan(cell)
        if cell is None or cell == "" or is_nan:
            return
        if isinstance(cell, bool):
            self._sheet.write_boolean(self._row, index, cell)
        elif _fits_a_number(cell) or (self._is_same_format and isinstance(cell, int)):
            self._sheet.write_number(self._row, index, float(cell), self._add_format(number_format))
        elif isinstance(cell, time | timedelta) or (isinstance(cell, date) and _fits_a_date(cell)):
            self._sheet.write_datetime(
                self._row, index, cell, self._add_format(number_format or _default_format(cell))
            )
        elif self._is_same_format and cell in _ERRORS:
            self._sheet.write_formula(self._row, index, f"={cell}", None, cell)
        else:
            self._write_text(index, str(cell))

    def _write_text(self, index: int, text: str) -> None:
        if len(text) > MAX_CELL // 2 and len(text.encode("utf-16-le")) > 2 * MAX_CELL:
            raise LimitError(
                f"row {self._row + 1}, column {self._names[index][:60]!r}: an Excel cell holds "
                f"{MAX_CELL:,} characters; write .csv or .parquet instead"
            )
        write_text(self._sheet, self._row, index, text)


def _add_format(book: xlsxwriter.Workbook, number_format: str | None) -> Format | None:
    return book.add_format({"num_format": number_format}) if number_format else None


def _default_format(cell: date | time | timedelta) -> str:
    if not isinstance(cell, date):
        return "hh:mm:ss" if isinstance(cell, time) else "[h]:mm:ss"
    has_time = isinstance(cell, datetime) and cell.time() != datetime.min.time()
    return "yyyy-mm-dd hh:mm:ss" if has_time else "yyyy-mm-dd"


def _fits_a_date(cell: date) -> bool:
    """Whether Excel can hold the date. It has no zones, and its calendar errs before March 1900."""
    return (cell.year, cell.month) > (1900, 2) and not getattr(cell, "tzinfo", None)


def _fits_a_number(cell: object) -> bool:
    if isinstance(cell, int | Decimal):
        return -_INEXACT < cell < _INEXACT
    return isinstance(cell, float) and math.isfinite(cell)
