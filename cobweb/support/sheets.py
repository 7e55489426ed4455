"""Writing styled cells into a worksheet, where text stays text."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import xlsxwriter

from cobweb.support.text import printable

Style = dict[str, Any]

NAVY = "#1F3A5F"
FONT = {"font_name": "Arial", "font_size": 10}
TITLE: Style = {"bold": True, "font_size": 16, "font_color": NAVY}
HEAD: Style = {"bold": True, "bg_color": NAVY, "font_color": "#FFFFFF", "text_wrap": True}
BAND: Style = {"bold": True, "bg_color": "#E4E9F0", "font_color": NAVY}
QUIET: Style = {"font_color": "#666666"}
LEFT: Style = {"align": "left"}
RIGHT: Style = {"align": "right"}
CENTRED: Style = {"align": "center"}
INDENTED: Style = LEFT | {"indent": 1}
WRAPPED: Style = LEFT | {"text_wrap": True}
RULED: Style = {"top": 1, "top_color": "#C8CED6"}
FENCED: Style = {"left": 1, "left_color": "#C8CED6"}
WHOLE: Style = {"num_format": "#,##0"}
PERCENT: Style = {"num_format": "0.0%"}

_LONGEST_TEXT = 2000


def write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    """Write to an XlsxWriter sheet. The text becomes no formula, link or markup."""
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and write it unescaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *filter(None, [style]))
    else:
        sheet.write_string(row, column, text, style)


class Sheet:
    """A worksheet that is set up for printing. Styles are dicts of XlsxWriter's properties."""

    def __init__(self, book: xlsxwriter.Workbook, name: str) -> None:
        self._book = book
        self._formats: dict[frozenset[Any], Any] = {}
        self.widths: list[float] = []
        self.last_row = 0
        self._lines: dict[int, int] = defaultdict(lambda: 1)  # by row
        self.sheet = book.add_worksheet(name)
        self.sheet.hide_gridlines(2)
        self.sheet.set_landscape()
        self.sheet.set_paper(9)  # A4
        self.sheet.set_margins(0.4, 0.4, 0.5, 0.7)
        self.sheet.set_footer("&L&A&RPage &P of &N")
        self.sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})

    def set_widths(self, widths: list[float]) -> None:
        self.widths = widths
        for column, width in enumerate(widths):
            self.sheet.set_column(column, column, width)

    def write(
        self, row: int, column: int, cell: str | float | list[str], style: Style, across: int = 1
    ) -> None:
        """Write a number, a text, or a list of lines."""
        key = frozenset(style.items())
        if key not in self._formats:
            self._formats[key] = self._book.add_format({"valign": "vcenter"} | style)
        cell_format = self._formats[key]
        self.last_row = max(self.last_row, row)
        if across > 1:
            self.sheet.merge_range(row, column, row, column + across - 1, "", cell_format)
        if cell == "":
            self.sheet.write_blank(row, column, None, cell_format)
        elif isinstance(cell, str | list):
            lines = [cell] if isinstance(cell, str) else cell
            lines = [printable(line, _LONGEST_TEXT) for line in lines]
            write_text(self.sheet, row, column, "\n".join(lines), cell_format)
            if style.get("text_wrap"):
                self._make_room(row, lines, sum(self.widths[column : column + across]), style)
        else:
            self.sheet.write_number(row, column, cell, cell_format)

    def _make_room(self, row: int, lines: list[str], width: float, style: Style) -> None:
        """Spreadsheets do not reliably fit a row to its wrapped text."""
        letters = max(int(width * (0.9 if style.get("bold") else 1.05)), 1)
        n_lines = sum(len(textwrap.wrap(line, letters)) for line in lines)
        if n_lines > self._lines[row]:
            self._lines[row] = n_lines
            self.sheet.set_row(row, min(13 * n_lines + 5, 400))

    def notes(self, heading: str, notes: Sequence[str]) -> None:
        """Add a heading and some paragraphs, if there are any."""
        row = self.last_row + 2
        if notes:
            self.write(row, 0, heading, BAND, len(self.widths))
        for at, note in enumerate(notes, row + 1):
            self.write(at, 0, note, WRAPPED, len(self.widths))
