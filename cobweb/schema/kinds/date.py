"""Dates and times, which the engine holds as seconds since 1970."""

import datetime as dt
import numbers
import re
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from cobweb.engine import Floats
from cobweb.parse.dates import (
    Readings,
    date_format,
    iso_seconds,
    parse_date,
    shown_day_first,
    spell_date,
    spelled_seconds,
    zone_offset,
)
from cobweb.schema.context import ColumnContext
from cobweb.schema.distributions import Claim, Normal, Times, Trait
from cobweb.schema.kinds import cycles
from cobweb.schema.kinds.base import Measured, Part, Simple, prevail, sample_of
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.vocabulary import number_in
from cobweb.support.text import counted
from cobweb.support.versions import keys
from cobweb.tables.cells import Cells
from cobweb.values import UnusableError, Value, date_of, is_number, seconds_of

EARLIEST = seconds_of(dt.date.min)
LATEST = seconds_of(dt.datetime.max)
_DAY = cycles.DAY
_WAVES = dict(
    zip(
        ("day across", "day up", "week across", "week up"),
        (*cycles.circle(_DAY), *cycles.circle(7 * _DAY, _DAY)),
        strict=True,
    )
)
_SPANS = ((365.25 * _DAY, "year"), (_DAY, "day"), (3600, "hour"), (60, "minute"), (1, "second"))
_STYLE_SAMPLE = 200
_BEYOND_CHANCE = 6  # nats over all the rows; a few dates always share some days or hours
_NO_DATE = "is not a date, in a column of dates"


@dataclass(frozen=True)
class Date(Measured):
    heading = "dates"
    extremes = ("early", "late")
    comparatives = ("earlier", "later")
    largest = LATEST
    may_transform = True

    KEYS = keys("day_first", "spelling", "has_cycles", "offset")

    day_first: bool | None = None  # None until it has mattered
    spelling: str = ""  # for strftime; empty until a cell has been text
    has_cycles: bool = True  # False in a model of format 1
    offset: float = 0.0  # seconds ahead of UTC: that of the first cell with such a zone

    @property
    def guessed(self) -> Sequence[int]:  # type: ignore[override]
        return (0, 3, 4, 5, 6) if self.has_cycles else (0,)

    @property
    def parts(self) -> Mapping[str, Simple]:
        return (
            {"": self, "weekday": Nominal(), "hour": Nominal(), **_WAVES}
            if self.has_cycles
            else {"": self}
        )

    @property
    def shares(self) -> Sequence[float]:
        """The hour weighs about as much as the date, and the day of the week a little less."""
        return (1, 0, 0, 0.75, 0.75, 0.5, 0.5)[: len(self.parts)]

    def parse(self, value: Value) -> tuple[Any, ...]:
        (seconds,) = self._seconds(value)
        if not self.has_cycles:
            return (seconds,)
        if (offset := zone_offset(value)) and not self.offset:
            raise UnusableError("has a zone, which `read` must note")
        local = seconds + offset
        weekday = int(cycles.weekday_of(local))
        hour = int(cycles.hour_of(local))
        waves = [wave.of(local) for wave in _WAVES.values()]
        return seconds, cycles.WEEKDAYS[weekday], cycles.HOURS[hour], *waves

    def _seconds(self, value: Value) -> tuple[float]:
        """A date, ISO 8601 text, the digits of YYYYMMDD, or else seconds since 1970."""
        if isinstance(value, str) or (type(value) is int and 1800_01_01 <= value <= 2200_12_31):
            with suppress(ValueError):
                return (seconds_of(dt.datetime.fromisoformat(str(value))),)
        elif isinstance(value, dt.date):
            return (seconds_of(value),)
        elif is_number(value) and EARLIEST <= value <= LATEST:
            return (float(value),)
        raise UnusableError(_NO_DATE)

    def value_of(self, *guesses: Any) -> dt.datetime:
        return date_of(guesses[0])

    # Reading

    @classmethod
    def recognise(cls, cells: Cells, context: ColumnContext) -> Self | None:
        if cells.seconds is not None:
            return cls()
        if not context.types_text(cells):
            return cls() if isinstance(cells.first_value(), dt.date) else None
        readable = (
            (isinstance(value, dt.date) or parse_date(str(value)) is not None, count)
            for value, count in sample_of(context.known_values(cells))
        )
        return cls() if prevail(readable) else None

    def read(self, cells: Cells, context: ColumnContext) -> tuple[Self, Sequence[Part]]:
        kind = self
        seconds = cells.seconds
        if seconds is None and (text := context.known_text(cells)) is not None:
            kind, seconds = self._read_quickly(text, context)
        if seconds is None:
            kind, seconds = self._read_with_care(cells, context)
        elif (beyond := (seconds < EARLIEST) | (seconds > LATEST)).any():
            cells.refuse(int(np.argmax(beyond)), "is outside the years 1 to 9999")
        if context.is_first and cells.seconds is None:
            places = np.flatnonzero(~np.isnan(seconds))[:_STYLE_SAMPLE].tolist()
            texts = [context.cleaned(c) for c in map(cells.__getitem__, places) if type(c) is str]
            if examples := [text for text in map(str, texts) if not _is_seconds(text)]:
                kind = replace(kind, spelling=date_format(examples, bool(kind.day_first)))
        if not self.has_cycles:
            return kind, [seconds]
        local = seconds + cells.zone_offsets()
        if not kind.offset and len(zoned := np.flatnonzero(abs(local - seconds) >= 1)):
            kind = replace(kind, offset=float(round(local[zoned[0]] - seconds[zoned[0]])))
        weekdays = cycles.coded(cycles.WEEKDAYS, cycles.weekday_of(local))
        hours = cycles.coded(cycles.HOURS, cycles.hour_of(local))
        return kind, [seconds, weekdays, hours, *(wave.of(local) for wave in _WAVES.values())]

    def _read_quickly(self, text: pa.Array, context: ColumnContext) -> tuple[Self, Floats | None]:
        if (seconds := iso_seconds(text)) is not None:
            return self, seconds
        examples = text.drop_null()[:_STYLE_SAMPLE].to_pylist()
        if None in (dates := list(map(parse_date, examples))):
            return self, None
        day_first = context.convention(
            "day_first", shown_day_first(filter(None, dates)), self.day_first
        )
        spelling = date_format(examples, bool(day_first))
        if day_first is None and spelling != date_format(examples, True):
            return self, None
        return self._in_order(day_first), spelled_seconds(text, spelling, bool(day_first))

    def _in_order(self, day_first: bool | None) -> Self:
        return self if day_first is None else replace(self, day_first=day_first)

    def _read_with_care(self, cells: Cells, context: ColumnContext) -> tuple[Self, Floats]:
        texts = [text for text, _ in context.known_values(cells) if isinstance(text, str)]
        written = {text: found for text in texts if (found := parse_date(text, terse=True))}
        day_first = self._order_for(written, cells, context)
        # In a file, a number in a column of dates is more often a spreadsheet's serial day.
        takes_seconds = context.notes.was_learned and not self.spelling

        def parse(value: Value) -> tuple[float]:
            if isinstance(value, str) and value in written:
                if (seconds := written[value][bool(day_first)]) is None:
                    order = "day" if day_first else "month"
                    hint = context.remedy(f" (--{order}-first)", "")
                    raise UnusableError(f"does not have the {order} first{hint}, as others do")
                return (seconds,)
            if takes_seconds and _is_seconds(str(value)):
                return (float(str(value)),)
            is_bare = is_number(value) and context.origin.is_file
            return self._seconds(str(value) if is_bare else value)

        (seconds,) = replace(self, has_cycles=False).read_each(cells, context, parse)
        return self._in_order(day_first), np.asarray(seconds)

    def _order_for(
        self, written: dict[str, Readings], cells: Cells, context: ColumnContext
    ) -> bool | None:
        """Whether the day comes first, or None while no cell leaves that open."""
        day_first = context.convention(
            "day_first", shown_day_first(written.values()), self.day_first
        )
        unclear = (text for text, found in written.items() if found.day_first != found.month_first)
        if day_first is not None or (text := next(unclear, None)) is None:
            return day_first
        if (day_first := context.borrowed_habit("day_first", self.day_first)) is None:
            remedy = context.remedy(
                "give --day-first or --month-first", "convert the column, or write it as 2024-01-31"
            )
            context.refuse(cells, text, f"could have the day or the month first; {remedy}")
        return day_first

    # Writing

    def cell_for(self, value: Any, example: Any, context: ColumnContext) -> Any:
        # A form with no time of day drops it, so noon and later go to the next day.
        nearest_day = date_of(seconds_of(value) + _DAY / 2)
        match example:
            case dt.datetime(tzinfo=zone):
                return value.replace(tzinfo=dt.UTC).astimezone(zone) if zone else value
            case dt.date():
                return nearest_day.date()
            case str() if _is_seconds(example.strip()):
                return str(round(seconds_of(value)))
            case str():
                spelling = self.spelling or "%Y-%m-%d"
                if offset := zone_offset(example):
                    ending = re.split("(?=[-+])", example.strip())[-1]
                    value += dt.timedelta(seconds=offset)
                    spelling = spelling.removesuffix("Z") + ending
                return spell_date(value if "%M" in spelling else nearest_day, spelling)
            case numbers.Real() if self._seconds(int(float(example))) != (int(float(example)),):
                return int(spell_date(nearest_day, "%Y%m%d"))
            case numbers.Real():
                return seconds_of(value)
        # pandas' periods
        return type(example)(value, example.freq) if hasattr(example, "start_time") else value

    def array_of(self, guesses: Sequence[Any]) -> Any:
        seconds, *waves = guesses
        if waves:
            seconds = cycles.at_usual_time(seconds + self.offset, *waves) - self.offset
        return np.array(list(map(date_of, seconds.tolist())), "datetime64[us]")

    def as_arrow(self, parts: Sequence[Any]) -> pa.Array:
        ticks = pa.array(np.round(parts[0] * 1e6), from_pandas=True)
        return ticks.cast(pa.int64(), safe=False).cast(pa.timestamp("us"))

    def details(self) -> list[str]:
        return [] if self.day_first is None else ["day first" if self.day_first else "month first"]

    def check_settings(self) -> None:
        super().check_settings()
        if not abs(self.offset) <= 5 * _DAY:
            raise ValueError("a date column's zone is not valid")

    # Describing

    def summarise(self, summaries: Sequence[Any]) -> Times:
        line, weekdays, hours, across, up, *_ = summaries
        hours = cycles.hours_of(hours, across, up)
        return Times(line.count, line.mean, line.std, weekdays, hours, line)

    def trait(
        self, name: Hashable, title: str, inside: Normal, overall: Normal, rows: int
    ) -> Trait | None:
        """Such as "ordered_at: weekends, around 14:00", with the dates if those tell as much."""
        if not isinstance(inside, Times) or not isinstance(overall, Times):
            return Measured.trait(self._telling(overall), name, title, inside, overall, rows)
        dated = Measured.trait(self._telling(overall), name, title, inside.line, overall.line, rows)
        days = cycles.usual_days(inside.weekdays, overall.weekdays)
        hours = cycles.usual_hours(inside.hours, overall.hours, inside.hours.middle)
        # Within a week or a day, the dates say it all.
        phrases = {
            part: phrase
            for part, phrase, span in (("weekday", days, 7 * _DAY), ("hour", hours, _DAY))
            if phrase and inside.std > span / 2 and phrase.strength * inside.count > _BEYOND_CHANCE
        }
        if dated is None or not phrases:
            return dated
        words = ", ".join(phrase.words for phrase in phrases.values())
        strength = sum(phrase.strength for phrase in phrases.values()) * inside.count / rows
        tag = f"{title}: {words}"
        if dated.strength > strength / 2:
            return replace(
                dated, strength=dated.strength + strength, text=f"{dated.text} ({words})"
            )
        claims = tuple(Claim(phrase.values, part=part) for part, phrase in phrases.items())
        return replace(dated, strength=strength, text=tag, tag=tag, comparative=tag, claims=claims)

    def figures(self, inside: Normal, overall: Normal) -> str:
        lines = (each.line if isinstance(each, Times) else each for each in (inside, overall))
        return Measured.figures(self._telling(overall), *lines)

    def _telling(self, overall: Normal) -> "Date":
        """The kind whose words suit a column with this summary."""
        has_times = isinstance(overall, Times) and set(overall.hours) != {cycles.HOURS[0]}
        is_days = not has_times and (isinstance(overall, Times) or not self.has_cycles)
        return _Days(**vars(self)) if is_days else self

    def mean_text(self, mean: float, scale: float) -> str:
        """On the column's own clock. A moment belongs to the day in which it lies."""
        moment = date_of(round(mean + self.offset, 3))
        if scale >= 3 * _DAY:
            return moment.date().isoformat()
        return moment.isoformat(" ", "minutes" if scale >= 600 else "seconds")

    def exact_text(self, number: float) -> str:
        return self.mean_text(number, 0).removesuffix(":00").removesuffix(" 00:00")

    def page_terms(self, overall: Normal) -> dict[str, Any]:
        return super().page_terms(overall) | {"dayFirst": self.day_first, "offset": self.offset}

    def spread_text(self, std: float, scale: float) -> str:
        span, unit = next((pair for pair in _SPANS if std >= 2 * pair[0]), _SPANS[-1])
        return counted(round(std / span), unit)


class _Days(Date):
    """Dates with no time are held as their first moment, but stand for the whole day."""

    def mean_text(self, mean: float, scale: float) -> str:
        return super().mean_text(mean + _DAY / 2 * (scale >= 3 * _DAY), scale)


def _is_seconds(text: str) -> bool:
    """Whether the text could count the seconds to a day from 1973 to 2286."""
    return 1e8 <= (number_in(text) or 0) < 1e10
