"""Reading and writing dates, times and durations: one cell at a time, or a column by pyarrow."""

import datetime as dt
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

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
    re.compile(spelling + _TIME, re.IGNORECASE | re.ASCII)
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
    re.compile(spelling, re.IGNORECASE | re.ASCII)
    for spelling in (
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<year>\d{4})[-/](?P<month>\d\d)",
        rf"{_MONTH}[- ](?P<year>\d{{4}})",
    )
]
_CLOCK = re.compile(_TIME, re.IGNORECASE | re.ASCII)
_OFFSET = re.compile(r":\d\d[^-+]*(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?\s*$")
_DURATIONS = (
    re.compile(r"(?:(-?\d{1,9}) days?,? \+?)?(\d{1,9}):(\d{1,4}):([0-5]\d(?:\.\d+)?)", re.ASCII),
    re.compile(
        r"P(?=.*T)(?:(\d{1,9})D)?(?:T(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9}(?:\.\d+)?)S)?)?",
        re.ASCII,
    ),
)
_MINUTES_SECONDS = re.compile(r"\d{1,4}:[0-5]\d(?:\.\d+)?", re.ASCII)
_DATE_LENGTHS = range(len("1/2/24"), 80)
_CENTURY_PIVOT = 69  # as in POSIX: 69 is 1969 and 68 is 2068
_EPOCH_DAY = dt.date(1970, 1, 1).toordinal()

DATE_SPELLINGS = {  # for the page, which reads dates as `parse_date` does
    "dates": [each.pattern.replace("(?P<", "(?<") for each in _SPELLINGS + _TERSE_SPELLINGS],
    "clock": _CLOCK.pattern.replace("(?P<", "(?<"),
    "durations": [each.pattern for each in _DURATIONS],
    "shortSpan": _MINUTES_SECONDS.pattern,
    "months": _MONTHS,
    "centuryPivot": _CENTURY_PIVOT,
}


class DateReadings(NamedTuple):
    """Seconds since 1970 under each order of day and month; None where it gives no date."""

    month_first: float | None
    day_first: float | None


def parse_date(text: str, *, terse: bool = False) -> DateReadings | None:
    """Read a date under both orders of day and month, or return None if the text is no date.

    A time with no zone counts as UTC. With `terse`, 20240131 and "Jan 2024" are dates too.
    """
    if (found := _match_date(text, terse)) is None:
        return None
    parts = found.groupdict()
    clock = _microseconds(parts) if parts.get("hour") else 0
    if clock is None:
        return None
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < _CENTURY_PIVOT else 1900
    if "left" in parts:
        left = int(parts["left"])
        right = int(parts["right"])
        readings = DateReadings(
            _seconds(year, left, right, clock), _seconds(year, right, left, clock)
        )
    else:
        name = parts["month"]
        month = int(name) if name.isdigit() else _MONTHS.index(name[:3].lower()) + 1
        seconds = _seconds(year, month, int(parts.get("day", 1)), clock)
        readings = DateReadings(seconds, seconds)
    return None if readings == (None, None) else readings


def parse_clock(text: str) -> float | None:
    """Seconds since midnight, on the text's own clock. None if it is no time of day."""
    found = _CLOCK.fullmatch(f" {text}")
    if found is None:
        return None
    clock = _microseconds(found.groupdict() | {"zone": ""})
    return None if clock is None else clock / 1e6


def parse_duration(text: str) -> float | None:
    """The seconds in 3:45, 36:15:00, "1 day, 2:00:00" as Python and pandas write it, or PT1H30M."""
    if _MINUTES_SECONDS.fullmatch(text):
        text = f"0:{text}"
    found = next(filter(None, (spelling.fullmatch(text) for spelling in _DURATIONS)), None)
    if found is None or not any(found.groups()):
        return None
    return sum(
        float(part or 0) * unit
        for part, unit in zip(found.groups(), (86_400, 3600, 60, 1), strict=True)
    )


def spell_duration(seconds: float, example: str) -> str:
    """Write a duration as `example` is written."""
    minutes, second = divmod(round(seconds), 60)
    if _MINUTES_SECONDS.fullmatch(example):
        return f"{minutes}:{second:02}"
    hours, minute = divmod(minutes, 60)
    if example.startswith("P"):
        return f"PT{hours}H{minute}M{second}S"
    if "day" in example:
        days, hour = divmod(hours, 24)
        return f"{days} days {hour:02}:{minute:02}:{second:02}"
    if ":" in example:
        return f"{hours:02}:{minute:02}:{second:02}"
    if hours and "s" not in example:
        hours, minute = divmod(round(seconds / 60), 60)
        second = 0
        if "h" in example and example[-1].isdigit():
            return f"{hours}h{minute:02}"
    terms = [f"{n}{unit}" for n, unit in ((hours, "h"), (minute, "m"), (second, "s")) if n]
    return " ".join(terms) or "0s"


def zone_offset(value: object) -> float:
    """How far ahead of UTC a date's clock is, in seconds."""
    if isinstance(value, dt.datetime):
        return (value.utcoffset() or dt.timedelta()).total_seconds()
    found = _OFFSET.search(value) if isinstance(value, str) else None
    if found is None:
        return 0.0
    seconds = 60.0 * (int(found["hours"]) * 60 + int(found["minutes"] or 0))
    return -seconds if found["sign"] == "-" else seconds


def zone_offsets(text: pa.Array) -> NDArray[np.float64] | float:
    """`zone_offset` for each cell, or a single 0 if no cell has an offset."""
    has_offset = pc.match_substring_regex(text, _OFFSET.pattern).fill_null(False)
    if not has_offset.true_count:
        return 0.0
    ends = pc.utf8_slice_codeunits(pc.utf8_rtrim_whitespace(text), -len("+01:00"))
    coded = pc.if_else(has_offset, ends, "").dictionary_encode()
    offsets = [zone_offset(f":00{end}") for end in coded.dictionary.to_pylist()]
    return np.take(offsets, np.asarray(coded.indices, int))


def _match_date(text: str, terse: bool) -> re.Match[str] | None:
    if len(text) in _DATE_LENGTHS:
        spellings = _SPELLINGS + _TERSE_SPELLINGS if terse else _SPELLINGS
        for spelling in spellings:
            if found := spelling.fullmatch(text):
                return found
    return None


def _microseconds(parts: dict[str, str]) -> int | None:
    """Microseconds since midnight in UTC. None for a time that no clock shows."""
    hour = int(parts["hour"])
    minute = int(parts["minute"])
    second = int(parts["second"] or 0)
    if hour > 23 or minute > 59 or second > 60:
        return None
    if parts["half"]:
        hour %= 12
        if parts["half"].lower() == "pm":
            hour += 12
    zone = parts["zone"]
    if zone and zone[0] in "+-":
        offset = int(zone[1:3]) * 60 + int(zone[3:].lstrip(":") or 0)
        minute += offset if zone[0] == "-" else -offset
    fraction = int(parts["fraction"][1:7].ljust(6, "0")) if parts["fraction"] else 0
    return ((hour * 60 + minute) * 60 + second) * 1_000_000 + fraction


def _seconds(year: int, month: int, day: int, microseconds: int) -> float | None:
    """Seconds since 1970. None for a date that no calendar has."""
    try:
        days = dt.date(year, month, day).toordinal() - _EPOCH_DAY
    except ValueError:
        return None
    return (days * 86_400_000_000 + microseconds) / 1e6


def shown_day_first(dates: Iterable[DateReadings]) -> bool | None:
    """Whether the day comes first in most of the dates that show an order. None if none does."""
    votes = [date.month_first is None for date in dates if None in date]
    return 2 * sum(votes) >= len(votes) if votes else None


def iso_seconds(text: pa.Array) -> NDArray[np.float64] | None:
    """Parse a whole column to seconds since 1970. None unless every cell is null or ISO 8601."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            text.drop_null()[:1].cast(pa.timestamp("us", zone))  # failing on every cell is slow
            ticks = text.cast(pa.timestamp("us", zone)).cast(pa.int64())
            return np.asarray(ticks.to_numpy(zero_copy_only=False) / 1e6)
    return None


def spelled_seconds(text: pa.Array, spelling: str, day_first: bool) -> NDArray[np.float64] | None:
    """Parse a whole column to seconds since 1970. None unless every cell is null or so spelled."""
    moments = pc.strptime(text, spelling.replace("%-", "%"), "s", error_is_null=True)
    if moments.null_count > text.null_count:
        return None
    first_year = pc.min(pc.year(moments)).as_py()
    if first_year and first_year < 1000:  # strptime takes 24 for a year
        return None
    # It also takes 31 February for a day in March.
    for cell in pc.unique(text.filter(pc.less_equal(pc.day(moments), 3))).to_pylist():
        readings = parse_date(cell)
        if readings is None:
            return None
        seconds = readings.day_first if day_first else readings.month_first
        if seconds is None:
            return None
    return np.asarray(moments.cast(pa.int64()).to_numpy(zero_copy_only=False), float)


def date_format(examples: list[str], day_first: bool) -> str:
    """The strftime format that spells dates as the first of `examples` is spelled."""
    if (found := _match_date(examples[0], terse=True)) is None:
        return "%Y-%m-%dT%H:%M:%S"
    alike = [match.groupdict() for match in map(found.re.fullmatch, examples) if match]

    def lengths(*parts: str) -> set[int]:
        return {len(cell.get(part) or "") for cell in alike for part in parts}

    is_padded = 1 not in lengths("left", "right", "day", "month")
    day = "%d" if is_padded else "%-d"
    month = "%m" if is_padded else "%-m"
    longest_month = max(lengths("month"))
    if longest_month > 2:
        month = "%B" if longest_month > len("Sept") else "%b"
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
    # From right to left, so that the parts still to be replaced do not move.
    for part in sorted(found.groupdict(), key=found.start, reverse=True):
        if found[part]:
            start, end = found.span(part)
            spelled = spelled[:start] + codes.get(part, "") + spelled[end:]
    return spelled


def spell_date(moment: dt.datetime, spelling: str) -> str:
    """Write a date in a format from `date_format`."""
    # The strftime of Windows has no codes for unpadded numbers.
    return moment.strftime(
        spelling.replace("%-d", str(moment.day)).replace("%-m", str(moment.month))
    )
