"""The statistics of numeric columns, and the scales that make their units irrelevant."""

import math
from typing import Any

from cobweb.kernel.jit.decorators import inline, routine
from cobweb.kernel.jit.simd import at_least
from cobweb.kernel.layout import (
    HIGHEST,
    KNOWN,
    LOWEST,
    M2,
    MEAN,
    ORIGIN,
    PRECISION,
    ROOT,
    STEP,
    TRACE,
    VARIANCE,
    WEIGHT,
    Floats,
    Store,
)
from cobweb.kernel.simd_loops import over_columns

# Irrational, so that no table of round numbers lands exactly on the threshold.
DRIFT = 2**0.25
LEAST_VARIANCE = 1e-280


@inline
def pool_moments(store: Store, first: int, second: int, joined: int) -> None:
    """Give `joined`, which may be the first, the moments of two concepts' rows together."""
    if store.scales.shape[1] > 0:
        _pool_moments(store, first, second, joined)


@routine
def _pool_moments(store: Store, first: int, second: int, joined: int) -> None:
    moments = store.moments
    over_columns(_join, moments.shape[2], (moments[first], moments[second], moments[joined]))


@inline
def _join(moments: tuple[Floats, Floats, Floats], span: Any) -> Any:
    first, second, joined = moments
    known = first[KNOWN][span] + second[KNOWN][span]
    gap = second[MEAN][span] - first[MEAN][span]
    share = second[KNOWN][span] / at_least(known, 1.0)
    between = gap * gap * first[KNOWN][span] * share
    joined[M2][span] = first[M2][span] + second[M2][span] + between
    joined[MEAN][span] = first[MEAN][span] + gap * share
    joined[KNOWN][span] = known
    return known


@inline
def clear_moments(moments: Floats) -> None:
    for column in range(moments.shape[1]):
        moments[KNOWN, column] = moments[MEAN, column] = moments[M2, column] = 0.0


@inline
def set_numbers(store: Store, index: int, numbers: Floats) -> None:
    """Give a blank concept the numbers of one row."""
    if _stretches_ranges(store, numbers):
        _follow_ranges(store, numbers)
    moments = store.moments[index]
    origins = store.scales[ORIGIN]
    for column in range(len(numbers)):
        is_known = not math.isnan(numbers[column])
        moments[KNOWN, column] = is_known
        moments[MEAN, column] = numbers[column] - origins[column] if is_known else 0.0


@inline
def _stretches_ranges(store: Store, numbers: Floats) -> bool:
    """Whether `_follow_ranges` has work to do. With no branch, this loop takes eight at a time."""
    scales = store.scales
    found = False
    for column in range(len(numbers)):
        number = numbers[column]
        step = scales[STEP, column]
        above = number - scales[LOWEST, column]
        below = scales[HIGHEST, column] - number
        found |= ((above < step) & (above != 0)) | ((below < step) & (below != 0))
        found |= (store.moments[ROOT, KNOWN, column] == 0) & (number == number)
        found |= _is_far(number, scales[ORIGIN, column])
    return found


@inline
def _is_far(number: float, origin: float) -> bool:
    """Within a factor of two the subtraction is exact. Beyond it, no origin is needed."""
    gap = abs(number - origin)
    return (origin != 0) & ((gap > abs(number)) | (gap > abs(origin)))


@routine
def _follow_ranges(store: Store, numbers: Floats) -> None:
    scales = store.scales
    origins = store.scales[ORIGIN]
    for column in range(len(numbers)):
        number = numbers[column]
        origin = origins[column]
        if not math.isnan(number):
            if store.moments[ROOT, KNOWN, column] == 0:
                origins[column] = scales[LOWEST, column] = scales[HIGHEST, column] = number
            elif _is_far(number, origin):
                _drop_origin(store, column)
            for end in (LOWEST, HIGHEST):
                step = abs(number - scales[end, column])
                scales[STEP, column] = min(scales[STEP, column], step if step > 0 else math.inf)
            scales[LOWEST, column] = min(scales[LOWEST, column], number)
            scales[HIGHEST, column] = max(scales[HIGHEST, column], number)


@inline
def full_weight(scales: Floats, overall: Floats, rows: float) -> float:
    """The weight of the numeric columns, or 0 if any that has weight lacks one of these rows."""
    total = 0.0
    has_holes = False
    for column in range(scales.shape[1]):
        total += scales[WEIGHT, column]
        has_holes |= (overall[KNOWN, column] != rows) & (scales[WEIGHT, column] > 0)
    return 0.0 if has_holes else total


@routine
def _drop_origin(store: Store, column: int) -> None:
    for index in range(store.state[0]["concepts_used"]):
        if store.moments[index, KNOWN, column] > 0:
            store.moments[index, MEAN, column] += store.scales[ORIGIN, column]
    store.scales[ORIGIN, column] = 0.0


@inline
def follow_scales(store: Store, overall: Floats) -> None:
    """Refresh the scales, and so every cached term, once any column's spread has drifted."""
    state = store.state[0]
    scales = store.scales
    drifted = shaping_drifted = False
    for column in range(overall.shape[1]):
        m2 = overall[M2, column]
        expected = scales[VARIANCE, column] * overall[KNOWN, column]
        moved = (m2 > expected * DRIFT) | (m2 * DRIFT < expected)
        drifted |= moved
        shaping_drifted |= moved & (scales[WEIGHT, column] > TRACE)
    if drifted and not state["hold_scales"]:
        for column in range(overall.shape[1]):
            # A carried column must not even set the moment when the others are refreshed.
            if shaping_drifted or scales[WEIGHT, column] <= TRACE:
                scales[VARIANCE, column] = overall[M2, column] / max(overall[KNOWN, column], 1.0)
                floor = scales[VARIANCE, column] * state["acuity"] ** 2
                scales[PRECISION, column] = 1 / floor if floor > LEAST_VARIANCE else 0.0
        state["rescaled_at"] = state["clock"]
