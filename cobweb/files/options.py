"""The choices that settle how a file is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cobweb.errors import CobwebError, LimitError
from cobweb.support.options import Declaration, check_fields, option

FORMATS = ("csv", "tsv", "excel", "parquet", "json", "jsonl", "arff")


def _separator(_: str, given: Any) -> Any:
    given = "\t" if given in ("tab", r"\t") else given
    if given is not None and (len(given) != 1 or not given.isascii() or given in '"\r\n\0'):
        raise CobwebError(f"--separator takes one character, or tab, not {given!r}")
    return given


def _decimal(_: str, given: Any) -> Any:
    if given not in (None, ".", ","):
        raise CobwebError(f"--decimal takes '.' or ',', not {given!r}")
    return given


def _format(_: str, given: Any) -> Any:
    if given not in (None, *FORMATS):
        raise CobwebError(f"--format takes one of {', '.join(FORMATS)}, not {given!r}")
    return given


def _choice(help: str, metavar: str | None = None, **more: Any) -> Any:
    return option(None, Declaration(help, metavar, **more))


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """None leaves the choice to the file."""

    missing: Sequence[str] | None = _choice(
        "What marks a hole, in place of ?,NA,...",
        "A,B",
        typed=list[str],
        from_flag=lambda lists: [mark for marks in lists for mark in marks.split(",")],
    )
    keep_case: bool | None = _choice("Keep red and Red apart.", typed=bool)
    day_first: bool | None = _choice(
        "How to read 01/02/2024.", flag="--day-first/--month-first", typed=bool
    )
    header: bool | None = _choice(
        "Whether the first row names the columns.", flag="--header/--no-header", typed=bool
    )
    decimal: str | None = _choice("The decimal mark: . or ,", "MARK", check=_decimal)
    separator: str | None = _choice("One character, or tab.", "CHAR", check=_separator)
    sheet: str | None = _choice("The sheet of a workbook.", "NAME")
    format: str | None = _choice(
        "csv, tsv, excel, parquet, json, jsonl or arff.", "NAME", check=_format
    )

    def __post_init__(self) -> None:
        check_fields(self)


# The limits on input, as docs/files.md states them.

MAX_LINE = 4_000_000  # characters in a line, or in a row that spans lines
MAX_COLUMNS = 10_000
MAX_DOCUMENT = 200_000_000  # characters in a JSON document, which is read whole
MAX_WORKBOOK = 1_000_000_000  # unpacked bytes
MAX_SHEET_TEXT = 500_000_000  # bytes, with shared text counted each time it is used
MAX_CELLS = 50_000_000  # in a sheet
MAX_ROW_GROUP = 4_000_000_000  # unpacked bytes in a Parquet row group
MAX_GZIP_RATIO = 200  # applies past GZIP_ALLOWANCE unpacked bytes
GZIP_ALLOWANCE = 100_000_000


def check_limit(size: int, limit: int, subject: str, unit: str) -> None:
    if size > limit:
        raise LimitError(f"{subject} is past the limit of {limit:,} {unit}")


def check_width(columns: int) -> None:
    check_limit(columns, MAX_COLUMNS, "the table", "columns")
