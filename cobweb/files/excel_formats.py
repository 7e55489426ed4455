"""How a workbook shows its cells, such as 0.16 as 16%, to read and write them back alike."""

import datetime as dt
import re
import warnings
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, NamedTuple

from cobweb.files.batch import Form


class CellFormat(NamedTuple):
    """What a cell has beside its value."""

    number_format: str | None = None
    formula: str = ""
    place: tuple[int, int] = (-1, -1)  # row and column, from 0


PLAIN = CellFormat()

_LITERAL = re.compile(r'"[^"]*"|\\.|\[(?![hms]+\])[^]]*\]|am/pm', re.IGNORECASE)
_DAY_ZERO = dt.datetime(1899, 12, 31)
_LEAP_DAY = dt.datetime(1900, 3, 1)  # Excel counts a 29 February before it


def elapsed(cell: Any) -> dt.timedelta | None:
    """The time from a workbook's zero to a cell that comes as a time, or as a date in 1900."""
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(_DAY_ZERO, cell)
    elif type(cell) is dt.date:
        cell = dt.datetime.combine(cell, dt.time())
    if not isinstance(cell, dt.datetime) or cell.year > 1900:
        return None
    return cell - _DAY_ZERO + dt.timedelta(days=1 if cell >= _LEAP_DAY else 0)


def are_durations(spans: list[dt.timedelta], number_format: str | None) -> bool:
    """Whether `elapsed` times are amounts: they are shown as mm:ss, or as h:mm and pass a day."""
    days = {span.days for span in spans}
    if number_format is None:
        return min(days) == 0 < max(days)
    codes = _LITERAL.sub("", number_format).lower()
    return "d" not in codes and "y" not in codes and ("h" not in codes or max(days) > 0)


def cell_formats(
    form: Form, notify: Callable[[str], None]
) -> Generator[list[CellFormat], None, None]:
    """The formats of each row that was read, in order. Only a workbook has any."""
    if form.workbook is None:
        return
    import openpyxl

    wanted = set(form.sheet_rows)
    formats = [PLAIN] * len(form.sheet_columns)
    try:
        with warnings.catch_warnings(action="ignore"):  # about parts that are not needed here
            book = openpyxl.load_workbook(form.workbook, read_only=True, keep_links=False)
        with closing(book):
            sheet = book[form.sheet]
            sheet.reset_dimensions()
            for number, row in enumerate(sheet.iter_rows(max_row=max(wanted)), 1):
                if number in wanted:
                    cells = [
                        row[column] if column < len(row) else None for column in form.sheet_columns
                    ]
                    formats = list(map(_cell_format, cells, formats))
                    yield formats
    except Exception as error:  # openpyxl reads fewer workbooks than calamine, and has no one error
        notify(f"the workbook's number formats could not be read, so are not kept ({error})")


def _cell_format(cell: Any, above: CellFormat) -> CellFormat:
    if cell is None or (cell.value is None and cell.number_format in (None, "General")):
        return CellFormat(above.number_format)  # in case a prediction fills the cell
    number_format = None if cell.number_format == "General" else cell.number_format
    if cell.data_type != "f":
        return CellFormat(number_format)
    formula = getattr(cell.value, "text", cell.value)  # an array formula is an object
    return CellFormat(number_format, formula, (cell.row - 1, cell.column - 1))
