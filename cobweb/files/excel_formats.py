"""How a workbook shows its cells, such as 0.16 as 16%, so that they can be written back alike."""

import warnings
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, NamedTuple

from cobweb.files.batch import Form


class Look(NamedTuple):
    number_format: str | None = None
    formula: str = ""
    place: tuple[int, int] = (-1, -1)  # row and column, from 0


PLAIN = Look()


def looks_of(form: Form, notify: Callable[[str], None]) -> Generator[list[Look], None, None]:
    """Those of each row that was read, in order. There are none unless the input is a workbook."""
    if form.workbook is None:
        return
    import openpyxl

    wanted = set(form.sheet_rows)
    looks = [PLAIN] * len(form.sheet_columns)
    try:
        with warnings.catch_warnings(action="ignore"):  # about parts that are not needed here
            book = openpyxl.load_workbook(form.workbook, read_only=True, keep_links=False)
        with closing(book):
            (sheet := book[form.sheet]).reset_dimensions()
            for number, row in enumerate(sheet.iter_rows(max_row=max(wanted)), 1):
                if number in wanted:
                    cells = [row[at] if at < len(row) else None for at in form.sheet_columns]
                    yield (looks := list(map(_look, cells, looks)))
    except Exception as error:  # openpyxl reads fewer workbooks than calamine, and has no one error
        notify(f"the workbook's number formats could not be read, so are not kept ({error})")


def _look(cell: Any, above: Look) -> Look:
    if cell is None or (cell.value is None and cell.number_format in (None, "General")):
        return Look(above.number_format)  # for a guess, should one fill it
    number_format = None if cell.number_format == "General" else cell.number_format
    if cell.data_type != "f":
        return Look(number_format)
    return Look(
        number_format, getattr(cell.value, "text", cell.value), (cell.row - 1, cell.column - 1)
    )
