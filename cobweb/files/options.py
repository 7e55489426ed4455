"""The choices that settle how a file is read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from cobweb.errors import CobwebError

FORMATS = ("csv", "tsv", "excel", "parquet", "json", "jsonl", "arff")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """One field for each command-line option. None leaves the choice to the file."""

    missing: Sequence[str] | None = None  # what marks a hole, besides an empty cell
    keep_case: bool = False
    day_first: bool | None = None  # --day-first or --month-first
    header: bool | None = None  # --header or --no-header
    decimal: str | None = None
    separator: str | None = None
    sheet: str | None = None
    format: str | None = None
    nominal: Sequence[str] = ()
    numeric: Sequence[str] = ()
    date: Sequence[str] = ()
    ignore: Sequence[str] = ()  # passed through raw and never typed

    def __post_init__(self) -> None:
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        separator = self.separator
        if separator is not None and (
            len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0'
        ):
            raise CobwebError(f"--separator takes one character, or tab, not {separator!r}")
        if self.decimal not in (None, ".", ","):
            raise CobwebError(f"--decimal takes '.' or ',', not {self.decimal!r}")
        if self.format not in (None, *FORMATS):
            raise CobwebError(f"--format takes one of {', '.join(FORMATS)}, not {self.format!r}")
        for name, count in Counter([*{*self.nominal}, *{*self.numeric}, *{*self.date}]).items():
            if count > 1:
                raise CobwebError(f"give {name!r} to only one of --nominal, --numeric and --date")

    @property
    def kinds(self) -> dict[str, str]:
        """The kind declared for each column that an option names."""
        return {
            **dict.fromkeys(self.nominal, "nominal"),
            **dict.fromkeys(self.numeric, "numeric"),
            **dict.fromkeys(self.date, "date"),
            **dict.fromkeys(self.ignore, "ignored"),
        }
