"""Finding what a column's numbers mean by convention: codes off the scale, and circles.

Neither can be told by shape alone. Eight cylinders lie beyond a gap as "don't know" does, and a
percentage may be heaped at both ends as a compass is. So each needs both the numbers that custom
gives it, and cells that would be unlikely on an ordinary scale.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import (
    CODES,
    LEAST_STEPS,
    LEAST_TOP_CODE,
    LEAST_TURN,
    MOST_TURN,
    PERIODS,
    Floats,
    Ints,
)

CODE_EVIDENCE = 11.0  # nats, against an ordinary scale
WRAP_EVIDENCE = 6.0

_NEAREST_GAPS = 5  # between the values at the end of a scale, which show the size of its steps
_SECTORS = 24
_SHOULDER = slice(1, 3)  # the sectors next to the one at an end
_LEAST_PEAK = math.sqrt(2)  # of the densest stretch of a circle, over the mean
_CUTS = (np.arange(48) + 0.5) / 48  # of a turn; none is a round number
_SHARPNESS = 40  # of the von Mises kernel with which the emptiest place is found


class Conventions(NamedTuple):
    """What is known of a column from elsewhere than its sample."""

    sentinels: tuple[float, ...] = ()
    cut: float | None = None  # of a circle


def look_like_codes(numbers: Floats) -> NDArray[np.bool]:
    """Whether custom uses each of these numbers as a code."""
    return np.asarray(CODES[CODES.searchsorted(numbers).clip(max=len(CODES) - 1)] == numbers)


def find_sentinels(cells: Floats) -> tuple[float, ...]:
    """The codes at either end of some cells, such as 98 and 99 among answers from 1 to 5."""
    values, counts = np.unique(cells, return_counts=True)
    if (np.diff(values) == 1).all():  # so none lies beyond a gap
        return ()
    is_kept = (values >= 0) | ~look_like_codes(values)
    high = _beyond_scale(values[is_kept], counts[is_kept], sign=1)
    rest = slice(len(values) - len(high))
    low = _beyond_scale(values[rest][::-1], counts[rest][::-1], sign=-1)
    return tuple(sorted(low + high))


def _beyond_scale(values: Floats, counts: Ints, sign: int) -> list[float]:
    """The last of these values, which run outward, if they are codes of this sign."""
    is_ordinary = ~look_like_codes(values) | (values * sign < 0)
    first = max(np.flatnonzero(is_ordinary).max(initial=0) + 1, 2)
    for at in range(first, len(values)):
        scale = values[:at]
        codes = values[at:]
        is_lone = counts[:at] == 1
        are_typos = at <= LEAST_STEPS and is_lone.sum() < min(counts.sum() / 100, at - 1)
        usual = scale[~is_lone] if are_typos else scale
        gaps = abs(np.diff(usual[-_NEAREST_GAPS - 1 :]))
        step = gaps.max()
        is_odd_in_sign = sign < 0 and scale[-1] >= 0
        if at > LEAST_STEPS:  # a scale of amounts
            step = np.median(gaps)  # the last few may be stragglers
            if is_odd_in_sign:
                step = min(step, 1)  # -9 is no income, however far apart incomes are
            elif abs(codes[0]) < 3 * abs(scale[-1]) and counts[at:].sum() < counts.sum() / 100:
                continue  # a rare 99999 just above the highest incomes means "or more"
        # Of 8, 9 and 999, the nearest must prove themselves.
        nearest = codes[np.log10(abs(codes)).astype(int) == int(math.log10(abs(codes[0])))]
        coded = counts[at : at + len(nearest)]
        steps = abs(nearest - scale[-1]) / step
        if steps[0] < 2 or not _suit(nearest, scale):
            continue
        # The cells at the scale's end and at the codes: separate heaps, or one geometric tail?
        as_heaps = multinomial_log_likelihood(counts[at - 1], *coded)
        as_tail = multinomial_log_likelihood(counts[at - 1] + coded.sum(), coded @ steps)
        if as_heaps - as_tail > (CODE_EVIDENCE / 2 if is_odd_in_sign else CODE_EVIDENCE):
            return list(codes.tolist())
    return []


def _suit(codes: Floats, scale: Floats) -> bool:
    """Whether custom would give this scale these codes. Both run outward."""
    if np.array_equal(-codes[::-1], scale):  # -2, -1, 1, 2 is a scale with no middle
        return False
    if abs(codes[0]) > 9:  # but prices end in 9 too
        return bool(np.mean(abs(scale[-_NEAREST_GAPS:]) // 1 % 10 == 9) <= 0.5)
    if codes[0] < 0:
        return bool(scale[-1] >= 0)
    # Not the 7 days of a week after 5, nor 8 cylinders after 6.
    is_clear = codes[-1] > LEAST_TOP_CODE or (codes[-1] == LEAST_TOP_CODE and scale[-1] <= 5)
    return bool(is_clear and (np.diff(scale) == 1).all())


def periods_of(ranges: Floats) -> Floats:
    """By column: the period that [lowest | highest, column] nearly fills, or 0 if there is none.

    A turn starts at 0, or else at minus a half, as longitudes do.
    """
    lowest, highest = ranges
    periods = np.array(PERIODS)[:, None]
    ends = periods * MOST_TURN
    is_inside = np.where(lowest < 0, np.maximum(-lowest, highest) <= ends / 2, highest <= ends)
    return np.asarray((periods * (is_inside & (highest - lowest >= LEAST_TURN * periods))).max(0))


def find_cut(cells: Floats, period: float) -> float | None:
    """Where a circle is emptiest, if these cells run on from the end of the period to its start."""
    values, counts = np.unique(cells, return_counts=True)
    if len(values) < 8:
        return None
    sector = max(np.diff(values).min(), period / _SECTORS)
    seam = period - (values[-1] - values[0])
    if seam > 1.01 * sector:
        return None
    if seam <= 0:  # on a circle, the two ends are then one place
        at_ends = counts[[0, -1]]
        beside = counts[[1, -2]]
        if _are_floor_and_ceiling(at_ends, beside, period):
            return None
        counts[[0, -1]] = np.minimum(at_ends.sum(), beside)

    from_start = np.bincount(((values - values[0]) / sector + 1e-6).astype(int), counts)
    from_end = np.bincount(((values[-1] - values) / sector + 1e-6).astype(int), counts)
    inner = from_start[: int(period / sector + 1e-6)]
    pairs = inner[1:] + inner[:-1]
    if pairs.max() < _LEAST_PEAK * pairs.mean():  # as in serial numbers with a few left out
        return None
    if _surplus(2 * min(from_start[0], from_end[0]), pairs.min()) < WRAP_EVIDENCE:
        return None
    # A seam in a valley parts low scores from high ones. Even on a circle it would divide no group.
    if all(side[_SHOULDER].mean() > side[0] for side in (from_start, from_end)):
        return None
    angles = 2 * np.pi * (values / period - _CUTS[:, None])
    return float(period * _CUTS[(np.exp(_SHARPNESS * (np.cos(angles) - 1)) @ counts).argmin()])


def _are_floor_and_ceiling(at_ends: Ints, beside: Ints, period: float) -> bool:
    """Whether a range's two ends have more cells than one place on a circle would."""
    if period == 360:  # a wind's north is 360, and its calm is 0
        return bool((at_ends > 2 * beside).all())
    return _surplus(at_ends.sum(), _LEAST_PEAK * beside.mean()) > 1


def _surplus(cells: float, others: float) -> float:
    """The evidence, in nats, that one stretch is denser than another of its length."""
    if cells <= others:
        return 0.0
    return multinomial_log_likelihood(cells, others) + (cells + others) * math.log(2)


def multinomial_log_likelihood(*counts: float) -> float:
    """Of some outcomes that came so many times each, under the chances that suit them best."""
    return sum(count * math.log(count / sum(counts)) for count in counts if count > 0)
