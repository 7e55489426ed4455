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

import pyarrow as pa
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from cobweb.errors import LimitError
from cobweb.files.batch import as_text
from cobweb.files.excel_formats import PLAIN, Look, looks_of
from cobweb.files.sinks import Sink, same_columns
from cobweb.files.source import Source
from cobweb.tables.arrow import decoded, is_numeric

MAX_ROWS = 1_048_575  # below the header
MAX_CELL = 32_767  # UTF-16 code units
_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
_INEXACT = 10**15  # Excel keeps 15 digits


@contextmanager
def sheet_sink(file: BinaryIO, source: Source) -> Iterator[Sink]:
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
    def __init__(self, book: xlsxwriter.Workbook, source: Source) -> None:
        self._source = source
        try:
            self._sheet = book.add_worksheet(source.form.sheet)
        except xlsxwriter.exceptions.InvalidWorksheetName:  # other programs allow longer ones
            self._sheet = book.add_worksheet("Sheet1")
        self._format = functools.cache(lambda code: code and book.add_format({"num_format": code}))
        self._looks = looks_of(source.form, source.notify)
        self._is_alike = source.origin.dialect == "excel"
        self._names: list[str] = []
        self._row = 0
        self._read_as = source.names

    def write(self, table: pa.Table) -> None:
        _check_rows(self._row + len(table))
        if not self._names:
            self._names = table.column_names
            for at, name in enumerate(self._names):
                self._sheet.set_column(at, at, min(max(len(name) + 2, 12), 40))
            headings = self._source.form.headings(self._names, self._is_alike)
            for row, heading in enumerate(headings):
                self._row = row
                for at, cell in enumerate(heading):
                    self._write_cell(at, cell)
            self._sheet.freeze_panes(len(headings), 0)
        same_columns(self._names, table)
        for cells in zip(*map(self._cells, self._names, table.columns), strict=True):
            self._row += 1
            looks = chain(next(self._looks, ()), repeat(PLAIN))
            for at, (cell, look) in enumerate(zip(cells, looks, strict=False)):
                if cell is None and look.formula:
                    self._write_formula(at, look)
                else:
                    self._write_cell(at, cell, look.number_format)

    def close(self) -> None:
        """XlsxWriter leaves its file of rows open if the workbook is abandoned."""
        self._sheet.row_data_fh.close()
        self._looks.close()

    def _cells(self, name: str, column: pa.ChunkedArray) -> list[Any]:
        """Python values. A CSV file's bare digits become numbers, except in a column of names."""
        cells = decoded(column)
        if cells.type == pa.float32():
            cells = as_text(cells).cast(pa.float64())
        elif pa.types.is_timestamp(cells.type):
            cells = cells.cast(pa.timestamp("us", cells.type.tz), safe=False)
        elif pa.types.is_time64(cells.type):
            cells = cells.cast(pa.time64("us"), safe=False)
        kind = cells.type
        if (
            is_numeric(kind)
            or pa.types.is_temporal(kind)
            or pa.types.is_union(kind)
            or kind == pa.bool_()
        ):
            return list(cells.to_pylist())
        texts = as_text(cells).to_pylist()
        if len(self._source.origin.dialect) > 1:  # its format could have held a number
            return list(texts)
        notes = self._source.origin.notes.get(self._read_as.get(name))
        if notes is None or notes.kind is None:
            fraction = ""
        elif decimal := notes.kind.sheet_decimal():
            fraction = f"([{decimal}][0-9]+)?"
        else:
            return list(texts)
        bare = re.compile(f" *-?(0|[1-9][0-9]*){fraction} *")
        return [Decimal(t.replace(",", ".")) if t and bare.fullmatch(t) else t for t in texts]

    def _write_formula(self, at: int, look: Look) -> None:
        """One with no saved value. It means the same only in its own place and sheet."""
        if look.place == (self._row, at) and "!" not in look.formula:
            self._sheet.write_formula(
                self._row, at, look.formula, self._format(look.number_format), ""
            )
        else:
            self._source.notify(
                f"column {self._names[at][:60]!r} has formulas with no value, which are written "
                "as blanks; if they should have one, open the workbook and save it first"
            )

    def _write_cell(self, at: int, cell: Any, shown: str | None = None) -> None:
        if cell is None or cell == "" or cell != cell:
            return
        if isinstance(cell, bool):
            self._sheet.write_boolean(self._row, at, cell)
        elif _fits_a_number(cell) or (self._is_alike and isinstance(cell, int)):
            self._sheet.write_number(self._row, at, float(cell), self._format(shown))
        elif isinstance(cell, time | timedelta) or (isinstance(cell, date) and _fits_a_date(cell)):
            self._sheet.write_datetime(self._row, at, cell, self._format(shown or _shown_as(cell)))
        elif self._is_alike and cell in _ERRORS:
            self._sheet.write_formula(self._row, at, f"={cell}", None, cell)
        else:
            self._write_text(at, str(cell))

    def _write_text(self, at: int, text: str) -> None:
        if len(text) > MAX_CELL // 2 and len(text.encode("utf-16-le")) > 2 * MAX_CELL:
            raise LimitError(
                f"row {self._row + 1}, column {self._names[at][:60]!r}: an Excel cell holds "
                f"{MAX_CELL:,} characters; write .csv or .parquet instead"
            )
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and write it unescaped.
            self._sheet.write_rich_string(self._row, at, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(self._row, at, text)


def _shown_as(cell: date | time | timedelta) -> str:
    if not isinstance(cell, date):
        return "hh:mm:ss" if isinstance(cell, time) else "[h]:mm:ss"
    has_time = isinstance(cell, datetime) and cell.time() != datetime.min.time()
    return "yyyy-mm-dd hh:mm:ss" if has_time else "yyyy-mm-dd"


def _fits_a_date(cell: date) -> bool:
    return (cell.year, cell.month) > (1900, 2) and not getattr(cell, "tzinfo", None)


def _fits_a_number(cell: object) -> bool:
    if isinstance(cell, int | Decimal):
        return -_INEXACT < cell < _INEXACT
    return isinstance(cell, float) and math.isfinite(cell)
