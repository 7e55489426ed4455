"""Loops that take eight cells at a time."""

from typing import Any

from cobweb.kernel.jit.decorators import inline
from cobweb.kernel.jit.intrinsics import one_at_a_time
from cobweb.kernel.jit.simd import LANES, add_up, eight, floats, four, one, zeros
from cobweb.kernel.layout import Floats


@inline
def dot(first: Any, second: Floats) -> float:
    """The first's length is a multiple of LANES, and the second is no shorter."""
    # Two sums take turns, so that neither waits for its last addition.
    total = other = zeros()
    for at in range(0, len(first), LANES):
        one_at_a_time()
        total, other = other, total + floats(first, eight(at)) * second[eight(at)]
    return add_up(total + other)


@inline
def weighted_dot(first: Any, second: Any, weights: Floats) -> float:
    total = other = zeros()
    for at in range(0, len(first), LANES):
        one_at_a_time()
        products = floats(first, eight(at)) * floats(second, eight(at))
        total, other = other, total + products * weights[eight(at)]
    return add_up(total + other)


@inline
def over_columns(step: Any, width: int, given: Any) -> float:
    """Call `step(given, span)` for spans that cover so many columns, and add up its results."""
    at = 0
    total = 0.0
    if width >= LANES:
        totals = zeros()
        while at + LANES <= width:
            one_at_a_time()
            totals = totals + step(given, eight(at))
            at = at + LANES
        total = add_up(totals)
    if at + 4 <= width:
        total = total + add_up(step(given, four(at)))
        at = at + 4
    while at < width:
        one_at_a_time()
        total = total + add_up(step(given, one(at)))
        at = at + 1
    return total
