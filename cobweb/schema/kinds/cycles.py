"""The hour of the day and the day of the week, which wrap around.

Each is a point on a circle, so that 23:00 lies beside 01:00. Each is also counted, for the words.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cobweb.engine import Floats
from cobweb.schema.distributions import Hours, Normal, Shares, divergence
from cobweb.schema.kinds.base import Hidden
from cobweb.tables.cells import Coded
from cobweb.values import on_grid

DAY = 86_400
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
HOURS = tuple(f"{hour:02}:00" for hour in range(24))
MOST = 0.8  # of some rows, for words to hold of them
_LEAST_EXCESS = 0.1  # of that share over the share of all rows


@dataclass(frozen=True)
class Wave(Hidden):
    """One of the two coordinates on a circle: the cosine of the turns since `start`."""

    period: int = DAY
    step: int = 1  # times are rounded down to this many seconds
    start: float = 0.0

    def of(self, seconds: Any) -> Any:
        """The coordinate for a time in seconds, or for an array of them."""
        turns = (seconds // self.step * self.step % self.period) / self.period - self.start
        cos = math.cos if type(turns) is float else np.cos
        return on_grid(cos(2 * math.pi * turns))

    def page_terms(self, overall: Any) -> dict[str, Any]:
        return {"wave": vars(self)}


def circle(period: int, step: int = 1) -> tuple[Wave, Wave]:
    """The cosine and the sine of a period."""
    return Wave(period, step), Wave(period, step, 0.25)


def weekday_of(seconds: Any) -> Any:
    """The index in WEEKDAYS, for a time or an array of them."""
    return (seconds // DAY + 3) % 7  # 1970 began on a Thursday


def hour_of(seconds: Any) -> Any:
    """The index in HOURS, for a time or an array of them."""
    return seconds // 3600 % 24


def coded(labels: tuple[str, ...], indexes: Floats) -> Coded:
    """A column from indexes into the labels, or NaN. It has only the labels that are in use."""
    codes = np.nan_to_num(indexes, nan=-1).astype(np.int64)
    counts = Coded(labels, codes).counts()
    return Coded([label if n else None for label, n in zip(labels, counts, strict=True)], codes)


class Phrase(NamedTuple):
    """Words for the days or hours in which most of some rows lie."""

    words: str
    values: tuple[str, ...]  # the days or hours that are meant
    strength: float
    inside: float  # the share of the rows that it holds for
    overall: float  # the same for all rows


def usual_days(inside: Shares, overall: Shares) -> Phrase | None:
    """A phrase such as "weekends" or "Friday to Sunday", if that sets the rows apart."""
    run = _most_distinctive_run(WEEKDAYS, inside, overall, longest=5)
    if run is None:
        return None
    days = run.values
    if days == WEEKDAYS[5:]:
        words = "weekends"
    elif days == WEEKDAYS[:5]:
        words = "weekdays"
    elif len(days) == 1:
        words = f"{days[0]}s"
    elif len(days) == 2:
        words = f"{days[0]} and {days[1]}"
    else:
        words = f"{days[0]} to {days[-1]}"
    return run._replace(words=words)


def usual_hours(inside: Shares, overall: Shares, middle: float) -> Phrase | None:
    """A phrase such as "around 14:00" or "09:00 to 17:00". `middle` is the mean, in seconds."""
    run = _most_distinctive_run(HOURS, inside, overall, longest=14)
    if run is None or math.isnan(middle):  # the mean of a few rows may be withheld
        return None
    if len(run.values) > 6:
        end = HOURS[(HOURS.index(run.values[-1]) + 1) % 24]
        return run._replace(words=f"{run.values[0]} to {end}")
    nearest_half_hour = round(middle / 1800) * 1800
    return run._replace(words=f"around {clock_text(nearest_half_hour)[:5]}")


def seconds_at(cosine: Any, sine: Any) -> Any:
    """The time of day in this direction from the circle's centre."""
    return np.arctan2(sine, cosine) / (2 * np.pi) % 1 * DAY


def hours_of(hours: Shares, cosine: Normal, sine: Normal) -> Hours:
    """The counted hours, with their circular mean."""
    return Hours(**hours._state(), middle=float(seconds_at(cosine.mean, sine.mean)))


def at_usual_time(
    seconds: Floats, day_cosine: Floats, day_sine: Floats, week_cosine: Floats, week_sine: Floats
) -> Floats:
    """Move each moment to the nearest one at the predicted hour and on the predicted weekday.

    A predicted point that is not near the rim of its circle is too unsure to move anything.
    """
    time_of_day = seconds_at(day_cosine, day_sine).round()
    at_that_time = np.round((seconds - time_of_day) / DAY) * DAY + time_of_day
    seconds = np.where(np.hypot(day_cosine, day_sine) > MOST, at_that_time, seconds)
    day_of_week = np.round(seconds_at(week_cosine, week_sine) / DAY * 7)  # from Thursday
    days_ahead = (day_of_week - seconds // DAY + 3) % 7 - 3
    return np.where(np.hypot(week_cosine, week_sine) > MOST, seconds + DAY * days_ahead, seconds)


def clock_text(seconds: float) -> str:
    """Seconds since midnight, as in 14:30:00."""
    minutes, second = divmod(round(seconds) % DAY, 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"


def _most_distinctive_run(
    labels: tuple[str, ...], inside: Shares, overall: Shares, longest: int
) -> Phrase | None:
    """The consecutive labels that hold most of the rows and most exceed their overall share.

    The phrase has no words yet.
    """
    if not inside.known or len(overall) < 2:
        return None
    ours = _run_shares(labels, inside, longest)
    theirs = _run_shares(labels, overall, longest)
    runs = []
    for extra, start in np.argwhere((ours >= MOST) & (ours >= theirs + _LEAST_EXCESS)).tolist():
        share = float(ours[extra, start])
        overall_share = float(theirs[extra, start])
        values = (labels + labels)[start : start + extra + 1]
        runs.append(Phrase("", values, divergence(share, overall_share), share, overall_share))
    return max(runs, key=lambda run: run.strength, default=None)


def _run_shares(labels: tuple[str, ...], shares: Shares, longest: int) -> Floats:
    """[length - 1, start]: the share of the known cells in each run, which may wrap around."""
    cumulative = np.cumsum([0, *map(shares.count, labels + labels)]) / shares.known
    starts = np.arange(len(labels))
    ends = starts + np.arange(1, longest + 1)[:, None]
    return np.asarray(np.minimum(cumulative[ends] - cumulative[starts], 1).round(9))
