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


@dataclass(frozen=True)
class Wave(Hidden):
    """One of the two coordinates on a circle: the cosine of the turns since `start`."""

    period: int = DAY
    step: int = 1  # times are rounded down to this many seconds
    start: float = 0.0

    def of(self, seconds: Any) -> Any:
        turns = (seconds // self.step * self.step % self.period) / self.period - self.start
        cos = math.cos if type(turns) is float else np.cos
        return on_grid(cos(2 * math.pi * turns))

    def page_terms(self, overall: Any) -> dict[str, Any]:
        return {"wave": vars(self)}


def circle(period: int, step: int = 1) -> tuple[Wave, Wave]:
    return Wave(period, step), Wave(period, step, 0.25)


def weekday_of(seconds: Any) -> Any:
    return (seconds // DAY + 3) % 7  # 1970 began on a Thursday


def hour_of(seconds: Any) -> Any:
    return seconds // 3600 % 24


def coded(labels: tuple[str, ...], places: Floats) -> Coded:
    """With only the labels that are in use."""
    codes = np.nan_to_num(places, nan=-1).astype(np.int64)
    used = np.bincount(codes + 1, minlength=len(labels) + 1)[1:] > 0
    return Coded(
        [label if is_used else None for label, is_used in zip(labels, used, strict=True)], codes
    )


class Phrase(NamedTuple):
    words: str
    values: tuple[str, ...]  # the days or hours that are meant
    strength: float
    inside: float  # the share of the rows that it holds for
    overall: float


def usual_days(inside: Shares, overall: Shares) -> Phrase | None:
    """Such as "weekends" or "Friday to Sunday", if that sets the rows apart."""
    if (run := _telling_run(WEEKDAYS, inside, overall, longest=5)) is None:
        return None
    (first, *others), figures = run
    words = {(5, 6): "weekends", (0, 1, 2, 3, 4): "weekdays"}.get((first, *others))
    joiner = "and" if len(others) == 1 else "to"
    days = f"{WEEKDAYS[first]} {joiner} {WEEKDAYS[others[-1]]}" if others else f"{WEEKDAYS[first]}s"
    return Phrase(words or days, tuple(WEEKDAYS[day] for day in (first, *others)), *figures)


def usual_hours(inside: Shares, overall: Shares, middle: float) -> Phrase | None:
    """Such as "around 14:00" or "09:00 to 17:00". `middle` is the mean, in seconds of the day."""
    if (run := _telling_run(HOURS, inside, overall, longest=14)) is None:
        return None
    hours, figures = run
    meant = tuple(HOURS[hour] for hour in hours)
    if len(hours) > 6:
        return Phrase(f"{HOURS[hours[0]]} to {HOURS[(hours[-1] + 1) % 24]}", meant, *figures)
    return Phrase(f"around {clock_text(round(middle / 1800) * 1800)[:5]}", meant, *figures)


def seconds_at(cosine: Any, sine: Any) -> Any:
    """The time of day in this direction from the circle's centre."""
    return np.arctan2(sine, cosine) / (2 * np.pi) % 1 * DAY


def hours_of(hours: Shares, across: Normal, up: Normal) -> Hours:
    """The counted hours, with their mean around the clock."""
    return Hours(**hours._state(), middle=float(seconds_at(across.mean, up.mean)))


def at_usual_time(seconds: Floats, *waves: Floats) -> Floats:
    """The nearest moments on the usual weekday and at the usual hour, where there is one.

    `waves` are the guessed coordinates on the day's circle, and then on the week's.
    """
    across, up, week_across, week_up = waves
    time = seconds_at(across, up).round()
    timed = np.round((seconds - time) / DAY) * DAY + time
    seconds = np.where(np.hypot(across, up) > MOST, timed, seconds)
    day = np.round(seconds_at(week_across, week_up) / DAY * 7)  # of a week that starts on Thursday
    days_on = (day - seconds // DAY + 3) % 7 - 3
    return np.asarray(seconds + DAY * days_on * (np.hypot(week_across, week_up) > MOST))


def clock_text(seconds: float) -> str:
    minutes, second = divmod(round(seconds) % DAY, 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"


def _telling_run(
    labels: tuple[str, ...], inside: Shares, overall: Shares, longest: int
) -> tuple[list[int], tuple[float, float, float]] | None:
    """The places in a row that hold most of the rows and most exceed their overall share."""
    if not inside.known or len(overall) < 2:
        return None
    ours, theirs = (
        np.cumsum([0, *map(shares.count, labels * 2)]) / shares.known
        for shares in (inside, overall)
    )
    starts = np.arange(len(labels))
    ends = starts + np.arange(1, longest + 1)[:, None]
    shares, usual = (np.minimum(sums[ends] - sums[starts], 1).round(9) for sums in (ours, theirs))
    found = np.argwhere((shares >= MOST) & (shares >= usual + 0.1)).tolist()
    if not found:
        return None
    figures = {(n, at): (float(shares[n, at]), float(usual[n, at])) for n, at in found}
    more, start = best = max(figures, key=lambda run: divergence(*figures[run]))
    places = [(start + step) % len(labels) for step in range(more + 1)]
    return places, (divergence(*figures[best]), *figures[best])
