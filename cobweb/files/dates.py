"""Dates in their usual spellings."""

import re
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cobweb.files.cells import TIMESTAMP, without

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_WEEKDAY = r"(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?P<ordinal>st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<fraction>[.,]\d+)?)?"
    "[ \u202f]?"
    r"(?P<half>[ap]m)? ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
)
# `left` and `right` are a day and a month in an order that one cell may not show.
_SPELLINGS = [
    f"(?i)^{spelling}{_TIME}$"
    for spelling in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<left>\d\d?)[-/.](?P<right>\d\d?)[-/.](?P<year>\d{4})",
        r"(?P<left>\d\d?)/(?P<right>\d\d?)/(?P<year>\d\d)",
        r"(?P<left>\d\d)[-.](?P<right>\d\d)[-.](?P<year>\d\d)",
        rf"{_WEEKDAY}{_DAY}\.?[- /]?{_MONTH},?[- /]?{_YEAR}",
        rf"{_WEEKDAY}{_MONTH}[- ]{_DAY},?[- ]{_YEAR}",
    )
]
# These could as well be numbers or codes, so they count only in a column known to hold dates.
_TERSE_SPELLINGS = [
    r"^(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)$",
    r"^(?P<year>\d{4})[-/](?P<month>\d\d)$",
    rf"(?i)^{_MONTH}[- ](?P<year>\d{{4}})$",
]
_SHORTEST = len("1/2/24")
_CENTURY_PIVOT = 69  # as in POSIX: 69 is 1969 and 68 is 2068


class DateCells:
    """A column of text, taken apart wherever a cell could be a date."""

    def __init__(self, text: pa.Array, *, terse: bool = False) -> None:
        self._size = len(text)
        self._parts: dict[str, pa.Array] = {}
        text = pc.if_else(pc.greater_equal(pc.binary_length(text), _SHORTEST), text, None)
        for spelling in _SPELLINGS + _TERSE_SPELLINGS * terse:
            if text.null_count == len(text):
                break
            found = pc.extract_regex(text, spelling)
            for field, part in zip(found.type, found.flatten(), strict=True):
                self._parts[field.name] = pc.coalesce(self._text(field.name), without(part, ()))
            text = pc.if_else(found.is_valid(), None, text)
        self._left, self._right = self._number("left"), self._number("right")

    def _text(self, part: str) -> pa.Array:
        return self._parts.get(part, pa.nulls(self._size, pa.string()))

    def _number(self, part: str, default: int = 0) -> NDArray[np.int64]:
        return _integers(self._text(part), default)

    def readable(self) -> pa.Array:
        if not self._parts:
            return pa.repeat(False, self._size)
        return pc.or_(self.values(True).is_valid(), self.values(False).is_valid())

    def shown_day_first(self) -> bool | None:
        """The order that more cells can only be read in, if any cell shows one."""
        days_first = np.count_nonzero((self._left > 12) & (self._right <= 12))
        months_first = np.count_nonzero((self._right > 12) & (self._left <= 12))
        return bool(days_first >= months_first) if days_first or months_first else None

    def order_matters(self) -> pa.Array:
        return pc.and_(pa.array(self._left != self._right), self.readable())

    def values(self, day_first: bool) -> pa.Array:
        """Timestamps, in UTC where a zone is given. Null where a cell is no date."""
        year = self._number("year")
        short = _integers(pc.utf8_length(self._text("year"))) == 2
        year = year + short * np.where(year < _CENTURY_PIVOT, 2000, 1900)
        day, month = (self._left, self._right) if day_first else (self._right, self._left)
        in_order = _integers(self._text("left").is_null()) == 1
        day = np.where(in_order, self._number("day", 1), day)
        month = np.where(in_order, self._months(), month)
        start = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        days = start.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
        microseconds, on_the_clock = self._time()
        real = (year > 0) & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == start)
        moments = days + microseconds.astype("timedelta64[us]")
        return pa.array(moments, TIMESTAMP, mask=~(real & on_the_clock))

    def _months(self) -> NDArray[np.int64]:
        month = pc.utf8_lower(pc.utf8_slice_codeunits(self._text("month"), 0, 3))
        named = pc.add(pc.index_in(month, pa.array(_MONTHS)), 1)
        return _integers(named) + _integers(pc.if_else(pc.ascii_is_decimal(month), month, None))

    def _time(self) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        hour, minute, second = (self._number(part) for part in ("hour", "minute", "second"))
        valid = (hour < 24) & (minute < 60) & (second <= 60)
        half = _integers(pc.index_in(pc.utf8_lower(self._text("half")), pa.array(["am", "pm"])), -1)
        hour = np.where(half >= 0, hour % 12 + 12 * half, hour)
        zone = self._text("zone")
        offset = _integers(pc.utf8_rpad(pc.replace_substring_regex(zone, r"\D", ""), 4, "0"))
        east = 1 - 2 * _integers(pc.starts_with(zone, "-"))
        minutes = hour * 60 + minute - east * (offset // 100 * 60 + offset % 100)
        fraction = pc.utf8_rpad(pc.utf8_slice_codeunits(self._text("fraction"), 1, 7), 6, "0")
        return (minutes * 60 + second) * 1_000_000 + _integers(fraction), valid


def _integers(cells: pa.Array, default: int = 0) -> NDArray[np.int64]:
    return np.asarray(cells.cast(pa.int64()).fill_null(default))


def date_format(examples: list[str], day_first: bool) -> str:
    """The strftime format that spells dates as the first of `examples` is spelled."""
    spellings = _SPELLINGS + _TERSE_SPELLINGS
    found = next(filter(None, (re.match(spelling, examples[0]) for spelling in spellings)))
    alike = [match.groupdict() for match in map(found.re.match, examples) if match]

    def lengths(*parts: str) -> set[int]:
        return {len(cell.get(part) or "") for cell in alike for part in parts}

    bare = "-" if 1 in lengths("left", "right", "day", "month") else ""
    day, month = f"%{bare}d", f"%{bare}m"
    if (longest := max(lengths("month"))) > 2:
        month = "%B" if longest > 4 else "%b"
    codes = {
        "year": "%Y" if len(found["year"]) == 4 else "%y",
        "month": month,
        "day": day,
        "left": day if day_first else month,
        "right": month if day_first else day,
        "weekday": "%a, ",
        "hour": "%I" if found.groupdict().get("half") else "%H",
        "minute": "%M",
        "second": "%S",
        "half": "%p",
        "zone": "Z",
    }
    spelled = found.string
    for part in sorted(found.groupdict(), key=found.start, reverse=True):
        if found[part]:
            spelled = (
                spelled[: found.start(part)] + codes.get(part, "") + spelled[found.end(part) :]
            )
    return spelled


def spell_date(moment: datetime, spelling: str) -> str:
    # The strftime of Windows has no codes for unpadded numbers.
    return moment.strftime(
        spelling.replace("%-d", str(moment.day)).replace("%-m", str(moment.month))
    )
