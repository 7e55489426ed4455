"""Dates and times, which the engine holds as seconds since 1970."""

import datetime as dt
import numbers
import re
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cobweb.engine import Floats
from cobweb.parse.dates import (
    DateReadings,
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
from cobweb.schema.kinds.base import (
    DoubtfulError,
    Kind,
    Measured,
    Part,
    Simple,
    mostly_readable,
    parse_distinct,
    sample_of,
)
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.vocabulary import number_in
from cobweb.support.text import counted
from cobweb.support.versions import keys
from cobweb.tables.cells import Cells
from cobweb.values import UnusableError, Value, date_of, is_number, seconds_of

EARLIEST = seconds_of(dt.date.min)
LATEST = seconds_of(dt.datetime.max)
_DAY = cycles.DAY
_DAY_COSINE, _DAY_SINE = cycles.circle(_DAY)
_WEEK_COSINE, _WEEK_SINE = cycles.circle(7 * _DAY, step=_DAY)
_WAVES = {
    "day across": _DAY_COSINE,
    "day up": _DAY_SINE,
    "week across": _WEEK_COSINE,
    "week up": _WEEK_SINE,
}
_UNITS = ((365.25 * _DAY, "year"), (_DAY, "day"), (3600, "hour"), (60, "minute"), (1, "second"))
_STYLE_SAMPLE = 200  # cells from which the column's spelling is taken
_DAYS_SCALE = 3 * _DAY  # from this standard deviation on, a mean is shown with no time
_BEYOND_CHANCE = 6  # nats over all the rows; a few dates always share some days or hours


@dataclass(frozen=True)
class Date(Measured):
    """Its features are the seconds, the counted weekday and hour, and those two as circles."""

    heading = "dates"
    extremes = ("early", "late")
    comparatives = ("earlier", "later")
    sides = ("before", "after")
    largest = LATEST
    may_transform = True
    predicted: ClassVar[Sequence[int]] = (0, 3, 4, 5, 6)  # the seconds and the waves

    KEYS = keys("day_first", "spelling", "offset")

    day_first: bool | None = None  # None until it has mattered
    spelling: str = ""  # for strftime; empty until a cell has been text
    offset: float = 0.0  # seconds ahead of UTC: that of the first cell with such a zone

    @property
    def parts(self) -> Mapping[str, Simple]:
        return {"": self, "weekday": Nominal(), "hour": Nominal(), **_WAVES}

    @property
    def shares(self) -> Sequence[float]:
        """The hour weighs about as much as the date, and the day of the week a little less."""
        return 1, 0, 0, 0.75, 0.75, 0.5, 0.5

    def parse(self, value: Value) -> tuple[Any, ...]:
        seconds = self._parse_seconds(value)
        offset = zone_offset(value)
        if offset and not self.offset:
            raise UnusableError("has a zone, which `read` must note")
        local = seconds + offset
        weekday = int(cycles.weekday_of(local))
        hour = int(cycles.hour_of(local))
        waves = [wave.of(local) for wave in _WAVES.values()]
        return seconds, cycles.WEEKDAYS[weekday], cycles.HOURS[hour], *waves

    def _parse_seconds(self, value: Value) -> float:
        """Parse a date, ISO 8601 text, the digits of YYYYMMDD, or else seconds since 1970."""
        if isinstance(value, str) or (type(value) is int and 1800_01_01 <= value <= 2200_12_31):
            with suppress(ValueError):
                return seconds_of(dt.datetime.fromisoformat(str(value)))
        elif isinstance(value, dt.date):
            return seconds_of(value)
        elif is_number(value) and EARLIEST <= value <= LATEST:
            return float(value)
        raise UnusableError("is not a date, in a column of dates")

    def value_of(self, *predictions: Any) -> dt.datetime:
        return date_of(predictions[0])

    # Reading

    @classmethod
    def recognise(cls, cells: Cells, context: ColumnContext) -> Self | None:
        if cells.seconds is not None:
            return cls()
        if not context.infers_from_text(cells):
            return cls() if isinstance(cells.first_value(), dt.date) else None
        readable = (
            (isinstance(value, dt.date) or parse_date(str(value)) is not None, count)
            for value, count in sample_of(context.known_values(cells))
        )
        return cls() if mostly_readable(readable) else None

    def read(self, cells: Cells, context: ColumnContext) -> tuple[Self, Sequence[Part]]:
        kind, seconds = self._read_seconds(cells, context)
        local = seconds + cells.zone_offsets()
        if not kind.offset:
            offsets = local - seconds
            zoned = np.flatnonzero(abs(offsets) >= 1)
            if len(zoned):
                kind = replace(kind, offset=float(round(offsets[zoned[0]])))
        weekdays = cycles.coded(cycles.WEEKDAYS, cycles.weekday_of(local))
        hours = cycles.coded(cycles.HOURS, cycles.hour_of(local))
        waves = [wave.of(local) for wave in _WAVES.values()]
        return kind, [seconds, weekdays, hours, *waves]

    def _read_seconds(self, cells: Cells, context: ColumnContext) -> tuple[Self, Floats]:
        """This kind with the order and spelling that the cells show, and the cells as seconds."""
        kind = self
        seconds = cells.seconds
        if seconds is None:
            kind, seconds = self._read_in_bulk(cells, context)
        if seconds is None:
            kind, seconds = self._read_one_by_one(cells, context)
        else:
            is_outside = (seconds < EARLIEST) | (seconds > LATEST)
            if is_outside.any():
                cells.refuse(int(np.argmax(is_outside)), "is outside the years 1 to 9999")
        if context.is_first and cells.seconds is None:
            first_known = np.flatnonzero(~np.isnan(seconds))[:_STYLE_SAMPLE].tolist()
            sample = [cells[index] for index in first_known]
            texts = [str(context.cleaned(cell)) for cell in sample if type(cell) is str]
            if examples := [text for text in texts if not _is_seconds(text)]:
                kind = replace(kind, spelling=date_format(examples, bool(kind.day_first)))
        return kind, seconds

    def _read_in_bulk(self, cells: Cells, context: ColumnContext) -> tuple[Self, Floats | None]:
        """Read a column of text that has one spelling. The seconds are None for any other."""
        text = context.known_text(cells)
        if text is None:
            return self, None
        seconds = iso_seconds(text)
        if seconds is not None:
            return self, seconds
        examples = text.drop_null()[:_STYLE_SAMPLE].to_pylist()
        dates = list(map(parse_date, examples))
        if None in dates:
            return self, None
        shown = shown_day_first(filter(None, dates))
        day_first = context.convention("day_first", shown, self.day_first)
        spelling = date_format(examples, bool(day_first))
        if day_first is None and spelling != date_format(examples, True):
            return self, None
        return self._with_day_first(day_first), spelled_seconds(text, spelling, bool(day_first))

    def _read_one_by_one(self, cells: Cells, context: ColumnContext) -> tuple[Self, Floats]:
        texts = [text for text, _ in context.known_values(cells) if isinstance(text, str)]
        parsed = {text: parse_date(text, terse=True) for text in texts}
        written = {text: readings for text, readings in parsed.items() if readings}
        day_first = self._day_first_for(written, cells, context)
        # In a file, a number in a column of dates is more often a spreadsheet's serial day.
        takes_seconds = context.notes.was_learned and not self.spelling

        def parse(value: Value) -> float:
            if isinstance(value, str) and value in written:
                readings = written[value]
                seconds = readings.day_first if day_first else readings.month_first
                if seconds is None:
                    order = "day" if day_first else "month"
                    hint = context.remedy(f" (--{order}-first)", "")
                    raise DoubtfulError(f"does not have the {order} first{hint}, as others do")
                return seconds
            if takes_seconds and _is_seconds(str(value)):
                return float(str(value))
            is_bare = is_number(value) and context.is_file
            return self._parse_seconds(str(value) if is_bare else value)

        by_code = parse_distinct(cells, context, parse, self.name)
        return self._with_day_first(day_first), self.gather(by_code, cells.coded.codes)

    def _day_first_for(
        self, written: dict[str, DateReadings], cells: Cells, context: ColumnContext
    ) -> bool | None:
        """Whether the day comes first, or None while that makes no difference to any cell."""
        shown = shown_day_first(written.values())
        day_first = context.convention("day_first", shown, self.day_first)
        if day_first is not None:
            return day_first
        ambiguous = [text for text, each in written.items() if each.day_first != each.month_first]
        if not ambiguous:
            return None
        day_first = context.borrow_convention("day_first", self.day_first)
        if day_first is None:
            remedy = context.remedy(
                "give --day-first or --month-first", "convert the column, or write it as 2024-01-31"
            )
            context.refuse(cells, ambiguous[0], f"could have the day or the month first; {remedy}")
        return day_first

    def _with_day_first(self, day_first: bool | None) -> Self:
        return self if day_first is None else replace(self, day_first=day_first)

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
                    zone_text = re.split("(?=[-+])", example.strip())[-1]
                    value += dt.timedelta(seconds=offset)
                    spelling = spelling.removesuffix("Z") + zone_text
                return spell_date(value if "%M" in spelling else nearest_day, spelling)
            case numbers.Real():
                digits = int(float(example))
                is_seconds = self._parse_seconds(digits) == digits
                return seconds_of(value) if is_seconds else int(spell_date(nearest_day, "%Y%m%d"))
        is_pandas_period = hasattr(example, "start_time")
        return type(example)(value, example.freq) if is_pandas_period else value

    def array_of(self, predictions: Sequence[NDArray[Any]]) -> NDArray[Any]:
        seconds, *waves = predictions
        if waves:
            seconds = cycles.at_usual_time(seconds + self.offset, *waves) - self.offset
        return np.array(list(map(date_of, seconds.tolist())), "datetime64[us]")

    def as_arrow(self, parts: Sequence[Any]) -> pa.Array:
        ticks = pa.array(np.round(parts[0] * 1e6), from_pandas=True)
        return ticks.cast(pa.int64(), safe=False).cast(pa.timestamp("us"))

    # Settings

    def details(self) -> list[str]:
        if self.day_first is None:
            return []
        return ["day first" if self.day_first else "month first"]

    def agrees_with(self, other: Kind) -> bool:
        return isinstance(other, Date)

    def check_settings(self) -> None:
        super().check_settings()
        if not abs(self.offset) <= 5 * _DAY:
            raise ValueError("a date column's zone is not valid")

    # Describing

    def summarise(self, summaries: Sequence[Any]) -> Times:
        line, weekdays, hours, day_cosine, day_sine, *_ = summaries
        hours = cycles.hours_of(hours, day_cosine, day_sine)
        return Times(line.count, line.mean, line.std, weekdays, hours, line, codes=line.codes)

    def trait(
        self,
        name: Hashable,
        title: str,
        inside: Normal,
        overall: Normal,
        rows: float,
        baseline: str,
    ) -> Trait | None:
        """A trait such as "ordered_at: weekends, around 14:00", or the dates if they tell more."""
        wording = self._kind_for_words(overall)
        of_dates = Measured.trait(
            wording, name, title, _line(inside), _line(overall), rows, baseline
        )
        if of_dates is None or not isinstance(inside, Times) or not isinstance(overall, Times):
            return of_dates
        days = cycles.usual_days(inside.weekdays, overall.weekdays)
        hours = cycles.usual_hours(inside.hours, overall.hours, inside.hours.middle)
        phrases = {}
        for part, phrase, period in (("weekday", days, 7 * _DAY), ("hour", hours, _DAY)):
            # Within one week or one day, the dates say it all.
            spans_periods = inside.std > period / 2
            if phrase and spans_periods and phrase.strength * inside.count > _BEYOND_CHANCE:
                phrases[part] = phrase
        if not phrases:
            return of_dates
        words = ", ".join(phrase.words for phrase in phrases.values())
        strength = sum(phrase.strength for phrase in phrases.values()) * inside.count / rows
        if of_dates.strength > strength / 2:
            text = f"{of_dates.text} ({words})"
            return replace(of_dates, strength=of_dates.strength + strength, text=text)
        tag = f"{title}: {words}"
        claims = tuple(Claim(phrase.values, part=part) for part, phrase in phrases.items())
        return replace(
            of_dates, strength=strength, text=tag, tag=tag, comparative=tag, claims=claims
        )

    def figures(self, inside: Normal, overall: Normal) -> str:
        return Measured.figures(self._kind_for_words(overall), _line(inside), _line(overall))

    def _kind_for_words(self, overall: Normal) -> "Date":
        """The kind whose words suit a column with this summary."""
        all_at_midnight = isinstance(overall, Times) and set(overall.hours) == {cycles.HOURS[0]}
        return WholeDays(**vars(self)) if all_at_midnight else self

    def mean_text(self, mean: float, scale: float) -> str:
        """A moment on the column's own clock. It belongs to the day in which it lies."""
        moment = date_of(round(mean + self.offset, 3))
        if scale >= _DAYS_SCALE:
            return moment.date().isoformat()
        return moment.isoformat(" ", "minutes" if scale >= 600 else "seconds")

    def exact_text(self, number: float, scale: float = 0) -> str:
        return self.mean_text(number, 0).removesuffix(":00").removesuffix(" 00:00")

    def page_terms(self, overall: Normal) -> dict[str, Any]:
        return super().page_terms(overall) | {"dayFirst": self.day_first, "offset": self.offset}

    def spread_text(self, std: float, scale: float) -> str:
        fitting = ((size, unit) for size, unit in _UNITS if std >= 2 * size)
        size, unit = next(fitting, _UNITS[-1])
        return counted(round(std / size), unit)


class WholeDays(Date):
    """Words for dates with no time, which are held as midnight but stand for the whole day."""

    def mean_text(self, mean: float, scale: float) -> str:
        if scale >= _DAYS_SCALE:
            mean += _DAY / 2
        return super().mean_text(mean, scale)


def _line(summary: Normal) -> Normal:
    """The summary of the seconds alone."""
    return summary.line if isinstance(summary, Times) else summary


def _is_seconds(text: str) -> bool:
    """Whether the text could count the seconds to a day from 1973 to 2286."""
    return 1e8 <= (number_in(text) or 0) < 1e10
