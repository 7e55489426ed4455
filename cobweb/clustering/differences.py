"""How surely two sets of rows differ in a column. *Sureness* is in standard errors."""

import math
from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from cobweb.schema.features import Feature
from cobweb.schema.kinds.simple import Measured, word
from cobweb.schema.summaries import Levels, Normal, Shares, Uneven
from cobweb.support.text import percent
from cobweb.views.profile import Profile

FALSE_ALARMS = 0.01  # the chance of any, in one family of tests
LEAST_SHIFT, LEAST_SWING = 0.1, 0.02  # in standard deviations, and in shares


def differences(
    feature: Feature, then: Profile, now: Profile, unseen: int
) -> Iterator[tuple[str, float]]:
    """`unseen` is the later cells whose values were never learned, and so are not counted."""
    before, after = then.summary(feature), now.summary(feature)
    blanks = then.rows - before.known, now.rows - after.known - unseen
    yield _swing("blank", blanks[0], then.rows, blanks[1], now.rows)
    if isinstance(before, Levels) and isinstance(after, Levels):
        before, after = before.shares, after.shares
    if isinstance(before, Shares) and isinstance(after, Shares):
        for value in dict.fromkeys([*before, *after]):
            yield _swing(
                word(value),
                before.count(value),
                before.known,
                after.count(value),
                after.known + unseen,
            )
    elif (
        isinstance(before, Normal)
        and isinstance(after, Normal)
        and isinstance(feature.kind, Measured)
    ):
        if (
            isinstance(before, Uneven)
            and isinstance(after, Uneven)
            and feature.shape
            and feature.shape.apart
        ):
            aparts = [n for s in (before, after) for n in (s.count - s.reshaped.count, s.count)]
            yield _swing(f"{feature.shape.apart[0]:g} in", *aparts)
        yield _shift(feature, feature.kind, before, after)


def _shift(feature: Feature, kind: Measured, before: Normal, after: Normal) -> tuple[str, float]:
    """Of the mean in the column's even shape, which is shown in its own units."""
    one, other = before.evened, after.evened
    if min(one.count, other.count) < 5:
        return "", 0.0
    gap, spread = abs(other.mean - one.mean), max(one.std, other.std)
    ends, lead = np.array([one.mean, other.mean]), ""
    if isinstance(before, Uneven) and feature.shape:
        ends, lead = feature.shape.inverse(ends), "typically "
    first, second = (kind.mean_text(end, float(np.ptp(ends))) for end in ends.tolist())
    error = spread * math.sqrt(1 / (one.count - 3) + 1 / (other.count - 3)) + 1e-9 * abs(one.mean)
    return f"{lead}{first} then, {second} now", gap / (error or 1e-300) * (
        gap > LEAST_SHIFT * spread
    )


def _swing(
    what: str, hits: float, tries: float, later_hits: float, later_tries: float
) -> tuple[str, float]:
    if not (tries and later_tries):
        return "", 0.0
    then, now = hits / tries, later_hits / later_tries
    sureness = sureness_of(hits, tries, later_hits, later_tries) * (abs(now - then) > LEAST_SWING)
    return f"{what} {percent(then)} then, {percent(now)} now", sureness


def sureness_of(hits: float, tries: float, later_hits: float, later_tries: float) -> float:
    """Between two shares, in standard errors: the root of the likelihood ratio test's G."""
    table = np.array([[hits, tries - hits], [later_hits, later_tries - later_hits]], float)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return math.sqrt(max(2 * (table * np.log((table + 1e-12) / (expected + 1e-12))).sum(), 0))


def bar_for(tests: int) -> float:
    """The standard errors that chance seldom passes in any of so many tests."""
    return -NormalDist().inv_cdf(FALSE_ALARMS / 2 / max(tests, 1))
