"""The options that settle how a file is read, and the limits on its size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cobweb.errors import CobwebError, LimitError
from cobweb.support.options import Declaration, check_fields, option

FORMATS = ("csv", "tsv", "excel", "parquet", "json", "jsonl", "arff")


def _check_separator(_: str, given: str | None) -> str | None:
    if given in ("tab", r"\t"):
        return "\t"
    if given is not None and (len(given) != 1 or not given.isascii() or given in '"\r\n\0'):
        raise CobwebError(f"--separator takes one character, or tab, not {given!r}")
    return given


def _check_decimal(_: str, given: str | None) -> str | None:
    if given not in (None, ".", ","):
        raise CobwebError(f"--decimal takes '.' or ',', not {given!r}")
    return given


def _check_encoding(_: str, given: str | None) -> str | None:
    try:
        "a".encode(given or "utf-8", "replace")
    except (LookupError, ValueError):
        raise CobwebError(
            f"--encoding takes a name such as utf-8, windows-1250 or shift-jis, not {given!r}"
        ) from None
    return given


def _check_format(_: str, given: str | None) -> str | None:
    if given not in (None, *FORMATS):
        raise CobwebError(f"--format takes one of {', '.join(FORMATS)}, not {given!r}")
    return given


def _option(help: str, metavar: str | None = None, **more: Any) -> Any:
    return option(None, Declaration(help, metavar, **more))


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Options for reading a file. Where one is None, it is worked out from the file.

    Parameters
    ----------
    missing : sequence of str, optional
        The marks for a missing value, in place of "?", "NA" and the like. An empty cell is
        always missing.
    keep_case : bool, optional
        Whether to keep "red" and "Red" as two values.
    day_first : bool, optional
        Whether 01/02/2024 is in February.
    header : bool, optional
        Whether the first row names the columns.
    decimal : {".", ","}, optional
        The decimal mark.
    separator : str, optional
        What separates the cells of delimited text: one character, or "tab".
    encoding : str, optional
        The encoding of a text file, by any name that Python knows.
    sheet : str, optional
        The name of the sheet to read from a workbook.
    format : {"csv", "tsv", "excel", "parquet", "json", "jsonl", "arff"}, optional
        The file's format.
    """

    missing: Sequence[str] | None = _option(
        "What marks a hole, in place of ?,NA,...",
        "A,B",
        typed=list[str],
        from_flag=lambda lists: [mark for marks in lists for mark in marks.split(",")],
    )
    keep_case: bool | None = _option("Keep red and Red apart.", typed=bool)
    day_first: bool | None = _option(
        "How to read 01/02/2024.", flag="--day-first/--month-first", typed=bool
    )
    header: bool | None = _option(
        "Whether the first row names the columns.", flag="--header/--no-header", typed=bool
    )
    decimal: str | None = _option("The decimal mark: . or ,", "MARK", check=_check_decimal)
    separator: str | None = _option("One character, or tab.", "CHAR", check=_check_separator)
    encoding: str | None = _option("Such as windows-1250.", "NAME", check=_check_encoding)
    sheet: str | None = _option("The sheet of a workbook.", "NAME")
    format: str | None = _option(
        "csv, tsv, excel, parquet, json, jsonl or arff.", "NAME", check=_check_format
    )

    def __post_init__(self) -> None:
        check_fields(self)


# The limits on input, as docs/files.md states them.

MAX_LINE = 4_000_000  # characters in a line, or in a row that spans lines
MAX_FILE_COLUMNS = 10_000
MAX_DOCUMENT = 200_000_000  # characters in a JSON document, which is read whole
MAX_WORKBOOK = 1_000_000_000  # unpacked bytes
MAX_SHEET_TEXT = 500_000_000  # bytes, with shared text counted each time it is used
MAX_CELLS = 50_000_000  # in a sheet
MAX_ROW_GROUP = 4_000_000_000  # unpacked bytes in a Parquet row group
MAX_GZIP_RATIO = 200  # applies past GZIP_ALLOWANCE unpacked bytes
GZIP_ALLOWANCE = 100_000_000


def check_limit(size: int, limit: int, subject: str, unit: str) -> None:
    """Raise a `LimitError` about `subject` if `size` is past `limit`."""
    if size > limit:
        raise LimitError(f"{subject} is past the limit of {limit:,} {unit}")


def check_width(columns: int) -> None:
    check_limit(columns, MAX_FILE_COLUMNS, "the table", "columns")
