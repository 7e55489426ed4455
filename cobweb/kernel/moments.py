"""The statistics of numeric columns, and the scales that make their units irrelevant."""

import math

from cobweb.kernel.jit.decorators import entry, inline, routine
from cobweb.kernel.jit.simd import Lanes, Span, at_least
from cobweb.kernel.layout import (
    HIGHEST,
    KNOWN,
    LEAST_GAP,
    LOWEST,
    M2,
    MEAN,
    ORIGIN,
    PRECISION,
    ROOT,
    TRACE,
    VARIANCE,
    WEIGHT,
    Floats,
    Ints,
    Store,
)
from cobweb.kernel.simd_loops import over_columns

# The factor by which a variance may drift before the scales are refreshed. It is irrational, so
# that no table of round numbers lands exactly on the threshold.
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
    over_columns(
        _pool_columns, moments.shape[2], (moments[first], moments[second], moments[joined])
    )


@entry
def sum_upward(store: Store, preorder: Ints, moments: Floats) -> None:
    """Add the leaves' moments to their ancestors', in an array of [index, moment, column]."""
    for place in range(len(preorder) - 1, 0, -1):
        child = preorder[place]
        parent = moments[store.concepts[child]["parent"]]
        over_columns(_pool_columns, moments.shape[2], (parent, moments[child], parent))


@inline
def _pool_columns(moments: tuple[Floats, Floats, Floats], span: Span) -> Lanes:
    """Pool the moments in some columns, as Chan, Golub and LeVeque (1979) do."""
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
        moments[KNOWN, column] = 0.0
        moments[MEAN, column] = 0.0
        moments[M2, column] = 0.0


@inline
def set_numbers(store: Store, index: int, numbers: Floats) -> None:
    """Give a blank concept the numbers of one row."""
    if _changes_ranges(store, numbers):
        _update_ranges(store, numbers)
    moments = store.moments[index]
    origins = store.scales[ORIGIN]
    for column in range(len(numbers)):
        is_known = not math.isnan(numbers[column])
        moments[KNOWN, column] = is_known
        moments[MEAN, column] = numbers[column] - origins[column] if is_known else 0.0


@inline
def _changes_ranges(store: Store, numbers: Floats) -> bool:
    """Whether `_update_ranges` has work to do. With no branch, this loop takes eight at a time."""
    scales = store.scales
    found = False
    for column in range(len(numbers)):
        number = numbers[column]
        least_gap = scales[LEAST_GAP, column]
        above = number - scales[LOWEST, column]
        below = scales[HIGHEST, column] - number
        found |= ((above < least_gap) & (above != 0)) | ((below < least_gap) & (below != 0))
        found |= (store.moments[ROOT, KNOWN, column] == 0) & (not math.isnan(number))
        found |= _is_far(number, scales[ORIGIN, column])
    return found


@inline
def _is_far(number: float, origin: float) -> bool:
    """Whether a number is too far from the origin for that to be kept.

    Within a factor of two the subtraction is exact. Beyond it, no origin is needed.
    """
    gap = abs(number - origin)
    return (origin != 0) & ((gap > abs(number)) | (gap > abs(origin)))


@routine
def _update_ranges(store: Store, numbers: Floats) -> None:
    """Bring each column's origin, range and least gap up to date with one row."""
    scales = store.scales
    origins = store.scales[ORIGIN]
    for column in range(len(numbers)):
        number = numbers[column]
        origin = origins[column]
        if not math.isnan(number):
            if store.moments[ROOT, KNOWN, column] == 0:
                origins[column] = number
                scales[LOWEST, column] = number
                scales[HIGHEST, column] = number
            elif _is_far(number, origin):
                _drop_origin(store, column)
            for end in (LOWEST, HIGHEST):
                gap = abs(number - scales[end, column])
                if gap > 0:
                    scales[LEAST_GAP, column] = min(scales[LEAST_GAP, column], gap)
            scales[LOWEST, column] = min(scales[LOWEST, column], number)
            scales[HIGHEST, column] = max(scales[HIGHEST, column], number)


@inline
def complete_weight(scales: Floats, overall: Floats, rows: float) -> float:
    """The weight of the numeric columns, or 0 if any that has weight lacks one of these rows."""
    total = 0.0
    has_missing = False
    for column in range(scales.shape[1]):
        total += scales[WEIGHT, column]
        has_missing |= (overall[KNOWN, column] != rows) & (scales[WEIGHT, column] > 0)
    return 0.0 if has_missing else total


@routine
def _drop_origin(store: Store, column: int) -> None:
    """Measure all of a column's means from 0."""
    for index in range(store.state[0]["concepts_used"]):
        if store.moments[index, KNOWN, column] > 0:
            store.moments[index, MEAN, column] += store.scales[ORIGIN, column]
    store.scales[ORIGIN, column] = 0.0


@inline
def refresh_scales(store: Store, overall: Floats) -> None:
    """Refresh the scales, and so every cached score, once any column's spread has drifted."""
    state = store.state[0]
    scales = store.scales
    any_drifted = False
    weighted_drifted = False
    for column in range(overall.shape[1]):
        m2 = overall[M2, column]
        expected = scales[VARIANCE, column] * overall[KNOWN, column]
        drifted = (m2 > expected * DRIFT) | (m2 * DRIFT < expected)
        any_drifted |= drifted
        weighted_drifted |= drifted & (scales[WEIGHT, column] > TRACE)
    if any_drifted and not state["hold_scales"]:
        for column in range(overall.shape[1]):
            # A column of no weight must not even decide when the others are refreshed.
            if weighted_drifted or scales[WEIGHT, column] <= TRACE:
                scales[VARIANCE, column] = overall[M2, column] / max(overall[KNOWN, column], 1.0)
                floor = scales[VARIANCE, column] * state["acuity"] ** 2
                scales[PRECISION, column] = 1 / floor if floor > LEAST_VARIANCE else 0.0
        state["rescaled_at"] = state["clock"]
