"""The guard on depth: regrouping what hangs from a chain of concepts."""

import math

import numpy as np

from cobweb.kernel.category_utility import joining_loss, overlap, tolerance
from cobweb.kernel.concepts import (
    is_leaf,
    list_children,
    new_parent,
    promote_children,
    update_heights,
)
from cobweb.kernel.jit.decorators import allocating_entry, entry, inline
from cobweb.kernel.layout import MAX_CHILDREN, NONE, Extent, Floats, Ints, Store
from cobweb.kernel.workspace import table_cost


@entry
def rebalancing_room(store: Store, top: int) -> Extent:
    """The most that `rebalance` can take."""
    pieces = 0
    index = top
    while index != NONE:
        child = store.concepts[index]["first_child"]
        while child != NONE:
            pieces = pieces + 1
            child = store.concepts[child]["next_sibling"]
        index = _tallest_child(store, index)
    values = store.concepts[top]["size"] + store.dense.shape[1]
    return Extent(pieces, pieces, pieces, pieces * table_cost(values))


@allocating_entry
def rebalance(store: Store, tally: Floats, top: int) -> None:
    """Dissolve the longest path below `top`, and pair up the pieces into a shorter tree.

    Pieces of heights h fit under a height H when Σ 2^h ≤ 2^H. The shortest piece joins the most
    similar one that keeps this sum within twice the least H; the second shortest always does.
    """
    pieces = np.empty((store.concepts[top]["height"] + 1) * MAX_CHILDREN, np.int64)
    chain = _tallest_child(store, top)
    while not is_leaf(store, chain):
        following = _tallest_child(store, chain)
        promote_children(store, chain)
        chain = following
    count = list_children(store, top, pieces)
    bulk = 0.0
    for piece in pieces[:count]:
        bulk += _bulk(store, piece)
    allowed = math.ldexp(2.0, math.ceil(math.log2(bulk)))

    while count > 2:
        shortest = _take(pieces, count, _shortest(store, pieces[:count]))
        count -= 1
        spare = allowed - bulk + _bulk(store, shortest)
        place = _partner(store, tally, shortest, pieces[:count], spare, tolerance(store, top))
        partner = pieces[place]
        pieces[place] = new_parent(
            store, shortest, partner, overlap(store, tally, shortest, partner)
        )
        bulk += _bulk(store, partner) - _bulk(store, shortest)
    update_heights(store, top, store.concepts[top]["parent"], top)


@inline
def _bulk(store: Store, index: int) -> float:
    return math.ldexp(1.0, int(store.concepts[index]["height"]))


@inline
def _tallest_child(store: Store, index: int) -> int:
    child: int = store.concepts[index]["first_child"]
    while child != NONE and store.concepts[child]["height"] + 1 < store.concepts[index]["height"]:
        child = store.concepts[child]["next_sibling"]
    return child


@inline
def _shortest(store: Store, pieces: Ints) -> int:
    shortest = 0
    for place in range(len(pieces)):
        if store.concepts[pieces[place]]["height"] < store.concepts[pieces[shortest]]["height"]:
            shortest = place
    return shortest


@inline
def _take(pieces: Ints, count: int, place: int) -> int:
    taken: int = pieces[place]
    pieces[place] = pieces[count - 1]
    return taken


@inline
def _partner(
    store: Store, tally: Floats, piece: int, others: Ints, spare: float, tied: float
) -> int:
    partner = _shortest(store, others)
    least = np.inf
    for place in range(len(others)):
        if _bulk(store, others[place]) <= spare:
            loss = joining_loss(store, tally, piece, others[place])
            if loss < least - tied:
                partner = place
                least = loss
    return partner
