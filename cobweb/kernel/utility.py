"""Category utility, in the pieces that can be cached and updated.

A concept's *term* is its count times its expected correct guesses, or times minus its entropy. A
partition's utility is then (Σ child terms - parent term) / (children · rows). The nominal part of
a term follows from the concept's purity, and the numeric part from its moments.
"""

import math
from typing import Any

from cobweb.kernel.compiler.decorators import inline, routine
from cobweb.kernel.compiler.intrinsics import inverse, log2
from cobweb.kernel.compiler.lanes import at_least, over_root
from cobweb.kernel.layout import (
    EMPTY,
    KNOWN,
    M2,
    MEAN,
    PRECISION,
    WEIGHT,
    Floats,
    Store,
)
from cobweb.kernel.purity import by_information, overlap
from cobweb.kernel.vectors import over_columns

TOLERANCE = 1e-12  # scores this close, per weighted cell, are tied


@inline
def _joined_spread(first: Floats, second: Floats, span: Any) -> tuple[Any, Any]:
    """The known cells m of two sets of rows together, and m² times their variance."""
    known, gap = first[KNOWN][span] + second[KNOWN][span], first[MEAN][span] - second[MEAN][span]
    between = gap * first[KNOWN][span] * (gap * second[KNOWN][span])
    return known, (first[M2][span] + second[M2][span]) * known + between


@inline
def _guesses(given: tuple[Floats, Floats, Floats], span: Any) -> Any:
    """weight · m² / √(1 + r), arranged to need no other division."""
    scales, first, second = given
    known, spread = _joined_spread(first, second, span)
    square = at_least(known * known, 1.0) + spread * scales[PRECISION][span]
    return over_root(scales[WEIGHT][span] * known * (known * known), square)


@inline
def numeric_guesses(scales: Floats, first: Floats, second: Floats) -> float:
    return over_columns(_guesses, scales.shape[1], (scales, first, second))


@inline
def _full_guesses(given: tuple[Floats, Floats, Floats, float, float], span: Any) -> Any:
    scales, first, second, rows, pairs = given
    gap = first[MEAN][span] - second[MEAN][span]
    m2 = first[M2][span] + second[M2][span] + gap * pairs * gap
    return over_root(scales[WEIGHT][span], rows + m2 * scales[PRECISION][span])


@inline
def full_guesses(scales: Floats, first: Floats, second: Floats, rows: float, added: float) -> float:
    """`numeric_guesses` in fewer steps, for rows with no holes. The second has `added` of them."""
    given = scales, first, second, rows, (rows - added) * added / rows
    return rows * rows * math.sqrt(rows) * over_columns(_full_guesses, scales.shape[1], given)


@inline
def numeric_entropy(scales: Floats, first: Floats, second: Floats) -> float:
    """Σ weight · m · ½ log2(1 + r)."""
    total = 0.0
    for column in range(scales.shape[1]):
        known, spread = _joined_spread(first, second, column)
        ratio = spread * scales[PRECISION, column] / max(known * known, 1.0)
        total += scales[WEIGHT, column] * known * log2(1.0 + ratio)
    return 0.5 * total


@inline
def term(store: Store, count: float, purity: float, cells: float, first: int, second: int) -> float:
    """The term of some rows, whose moments are those of two concepts together."""
    if store.scales.shape[1] > 0:
        purity += _numeric_part(store, count, first, second)
    count = max(count, 1.0)
    return purity - cells * log2(count) if by_information(store) else purity * inverse(count)


@routine
def _numeric_part(store: Store, count: float, first: int, second: int) -> float:
    scales, one, other = store.scales, store.moments[first], store.moments[second]
    if by_information(store):
        return -numeric_entropy(scales, one, other)
    if store.state[0]["full_weight"] == 0:
        return numeric_guesses(scales, one, other)
    if count <= 1:
        return float(count * store.state[0]["full_weight"])
    return full_guesses(scales, one, other, count, store.concepts[second]["count"])


@inline
def joined_term(store: Store, first: int, second: int, shared: float) -> float:
    """The term of two concepts together, given their overlap."""
    one, other = store.concepts[first], store.concepts[second]
    return term(
        store,
        one["count"] + other["count"],
        one["purity"] + other["purity"] + shared,
        one["cells"] + other["cells"],
        first,
        second,
    )


@inline
def set_term(store: Store, index: int, value: float) -> None:
    store.state[0]["clock"] += 1
    store.concepts[index]["term"] = value
    store.concepts[index]["stamp"] = store.state[0]["clock"]


@inline
def term_of(store: Store, index: int) -> float:
    if store.concepts[index]["stamp"] <= store.state[0]["rescaled_at"]:
        _refresh_term(store, index)
    return float(store.concepts[index]["term"])


@routine
def _refresh_term(store: Store, index: int) -> None:
    set_term(store, index, joined_term(store, index, EMPTY, 0.0))


@routine
def joining_loss(store: Store, tally: Floats, first: int, second: int) -> float:
    """How much of their terms two concepts would lose by becoming one."""
    apart = term_of(store, first) + term_of(store, second)
    return apart - joined_term(store, first, second, overlap(store, tally, first, second))


@inline
def tolerance(store: Store, index: int) -> float:
    """The difference below which sums of terms within a concept count as equal."""
    cells, full_weight = store.concepts[index]["cells"], store.state[0]["full_weight"]
    if full_weight > 0:
        return float(TOLERANCE * (cells + full_weight * store.concepts[index]["count"]))
    for column in range(store.scales.shape[1]):
        cells += store.scales[WEIGHT, column] * store.moments[index, KNOWN, column]
    return float(TOLERANCE * cells)
