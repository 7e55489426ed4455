"""Loops that take eight cells at a time."""

from collections.abc import Callable
from typing import TypeVar

from cobweb.kernel.jit.decorators import inline
from cobweb.kernel.jit.intrinsics import keep_scalar
from cobweb.kernel.jit.simd import LANES, Lanes, Span, add_up, eight, floats, four, one, zeros
from cobweb.kernel.layout import DenseRow, Floats

Given = TypeVar("Given")


@inline
def dot(first: DenseRow, second: Floats) -> float:
    """The dot product. The first's length is a multiple of LANES, and the second is no shorter."""
    # Two sums take turns, so that neither waits for its last addition.
    total = zeros()
    other = zeros()
    for at in range(0, len(first), LANES):
        keep_scalar()
        total, other = other, total + floats(first, eight(at)) * second[eight(at)]
    return add_up(total + other)


@inline
def weighted_dot(first: DenseRow, second: DenseRow, weights: Floats) -> float:
    """Σ first · second · weights, with lengths as for `dot`."""
    total = zeros()
    other = zeros()
    for at in range(0, len(first), LANES):
        keep_scalar()
        products = floats(first, eight(at)) * floats(second, eight(at))
        total, other = other, total + products * weights[eight(at)]
    return add_up(total + other)


@inline
def over_columns(step: Callable[[Given, Span], Lanes], width: int, given: Given) -> float:
    """Call `step(given, span)` for spans that cover so many columns, and add up its results."""
    at = 0
    total = 0.0
    if width >= LANES:
        totals = zeros()
        while at + LANES <= width:
            keep_scalar()
            totals = totals + step(given, eight(at))
            at = at + LANES
        total = add_up(totals)
    if at + 4 <= width:
        total = total + add_up(step(given, four(at)))
        at = at + 4
    while at < width:
        keep_scalar()
        total = total + add_up(step(given, one(at)))
        at += 1
    return total
