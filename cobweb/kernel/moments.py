"""The statistics of numeric columns, and the scales that make their units irrelevant."""

import math
from typing import Any

from cobweb.kernel.compiler.decorators import inline, routine
from cobweb.kernel.compiler.lanes import at_least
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
from cobweb.kernel.vectors import over_columns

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
    over_columns(_join, store.moments[first], store.moments[second], store.moments[joined])


@inline
def _join(first: Floats, second: Floats, joined: Floats, span: Any) -> Any:
    known, gap = first[KNOWN][span] + second[KNOWN][span], second[MEAN][span] - first[MEAN][span]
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
    moments, scales, origins = store.moments[index], store.scales, store.scales[ORIGIN]
    for column in range(len(numbers)):
        number, origin = numbers[column], origins[column]
        if not math.isnan(number):
            # Within a factor of two the subtraction is exact. Beyond it, no origin is needed.
            if store.moments[ROOT, KNOWN, column] == 0:
                origins[column] = scales[LOWEST, column] = scales[HIGHEST, column] = number
            elif origin != 0 and not 0.5 <= number / origin <= 2:
                _drop_origin(store, column)
            for end in (LOWEST, HIGHEST):
                step = abs(number - scales[end, column])
                scales[STEP, column] = min(scales[STEP, column], step if step > 0 else math.inf)
            scales[LOWEST, column] = min(scales[LOWEST, column], number)
            scales[HIGHEST, column] = max(scales[HIGHEST, column], number)
            moments[KNOWN, column] = 1.0
            moments[MEAN, column] = number - origins[column]


@routine
def _drop_origin(store: Store, column: int) -> None:
    for index in range(store.state[0]["concepts_used"]):
        if store.moments[index, KNOWN, column] > 0:
            store.moments[index, MEAN, column] += store.scales[ORIGIN, column]
    store.scales[ORIGIN, column] = 0.0


@inline
def follow_scales(store: Store, overall: Floats) -> None:
    """Refresh the scales, and so every cached term, once any column's spread has drifted."""
    state, scales = store.state[0], store.scales
    drifted = shaping_drifted = False
    for column in range(overall.shape[1]):
        m2, expected = overall[M2, column], scales[VARIANCE, column] * overall[KNOWN, column]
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
