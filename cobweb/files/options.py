"""The choices that settle how a file is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cobweb.errors import CobwebError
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
