"""Finding the columns and rows that a workbook's sheet hides, which calamine does not tell."""

import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree

from cobweb.files import options
from cobweb.files.batch import Request
from cobweb.support.text import counted

_COLUMN = re.compile(rb"<(?:\w+:)?col\s[^<>]*>")
_ROW = re.compile(rb"<(?:\w+:)?row\s[^<>]*>")
_HIDING = re.compile(rb"""\s(?:hidden=["'](?:1|true)|(?:width|ht)=["']0(?:\.0*)?)["']""")
_WHOLE_ATTRIBUTE = re.compile(rb"""\s(min|max|r)=["'](\d{1,9})["']""")
_WORKBOOK = "xl/workbook.xml"
_RELATIONSHIPS = "xl/_rels/workbook.xml.rels"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass
class Hidden:
    """What one sheet hides, or gives no width or height. Columns and rows are numbered from 1."""

    columns: list[range] = field(default_factory=list)
    rows: set[int] = field(default_factory=set)

    def find_in(self, xml: bytes) -> None:
        """Add what a piece of the sheet's XML hides."""
        if not any(mark in xml for mark in (b"hidden=", b"width=", b"ht=")):
            return
        for numbers in _hiding_tags(_COLUMN, xml):
            self.columns.append(range(numbers.get(b"min", 0), numbers.get(b"max", 0) + 1))
        self.rows.update(numbers.get(b"r", 0) for numbers in _hiding_tags(_ROW, xml))

    def note_in(self, request: Request, names: list[str]) -> None:
        """Note which of the table's own columns and rows are hidden."""
        form = request.form
        form.hidden_columns = [
            name
            for name, column in zip(names, form.sheet_columns, strict=True)
            if any(column + 1 in columns for columns in self.columns)
        ]
        form.hidden_rows = self.rows.intersection(form.sheet_rows)
        if form.hidden_rows:
            request.notify(
                f"the sheet hides or filters out {counted(len(form.hidden_rows), 'row')}; "
                "such rows are read like the others, so delete any that should not count"
            )


def _hiding_tags(tag: re.Pattern[bytes], xml: bytes) -> list[dict[bytes, int]]:
    """The numbers in each such tag that hides something, by attribute."""
    return [
        {name: int(digits) for name, digits in _WHOLE_ATTRIBUTE.findall(text)}
        for text in filter(_HIDING.search, tag.findall(xml))
    ]


def sheet_members(archive: zipfile.ZipFile) -> dict[str, str]:
    """By the name of each sheet, that of its XML in the archive. Other formats have none."""
    try:
        workbook = ElementTree.fromstring(archive.read(_WORKBOOK))
        relationships = ElementTree.fromstring(archive.read(_RELATIONSHIPS))
    except (KeyError, ElementTree.ParseError):
        return {}
    members = {
        each.get("Id"): posixpath.normpath(posixpath.join("/xl", each.get("Target", "")))[1:]
        for each in relationships
    }
    return {
        sheet.get("name", ""): members.get(value, "")
        for sheet in workbook.iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }


def hidden_in_opendocument(content: IO[bytes]) -> dict[str, Hidden]:
    """What each sheet hides, by name. One element may stand for many columns or rows alike."""
    by_sheet = {}
    hidden = Hidden()
    column = 1
    row = 1
    for _, element in ElementTree.iterparse(content):
        tag = element.tag.removeprefix(_TABLE)
        is_hidden = element.get(f"{_TABLE}visibility", "visible") != "visible"
        if tag == "table-column":
            end = column + _repeats(element, "columns")
            if is_hidden:
                hidden.columns.append(range(column, end))
            column = end
        elif tag == "table-row":
            end = row + _repeats(element, "rows")
            if is_hidden and any(map(len, element)):  # the empty rest of a sheet may be hidden too
                options.check_limit(end, options.MAX_CELLS, "a sheet", "cells")
                hidden.rows.update(range(row, end))
            row = end
            element.clear()
        elif tag == "table":
            by_sheet[element.get(f"{_TABLE}name", "")] = hidden
            hidden = Hidden()
            column = 1
            row = 1
    return by_sheet


def _repeats(element: ElementTree.Element, what: str) -> int:
    digits = element.get(f"{_TABLE}number-{what}-repeated", "")
    return int(digits[:18]) if digits.isdecimal() else 1
