"""The guard on depth: regrouping what hangs from a chain of concepts."""

import math

import numpy as np

from cobweb.kernel.category_utility import concept_overlap, joining_loss, tolerance
from cobweb.kernel.concepts import (
    is_leaf,
    list_children,
    new_parent,
    promote_children,
    update_heights,
)
from cobweb.kernel.jit.decorators import allocating_entry, entry, inline
from cobweb.kernel.layout import MAX_CHILDREN, NONE, Floats, Ints, Store
from cobweb.kernel.workspace import table_cost


@entry
def rebalancing_room(store: Store, top: int) -> tuple[int, int, int, int]:
    """The most that `rebalance` can take, as the fields of an `Extent`."""
    n_subtrees = 0
    index = top
    while index != NONE:
        child = store.concepts[index]["first_child"]
        while child != NONE:
            n_subtrees += 1
            child = store.concepts[child]["next_sibling"]
        index = _tallest_child(store, index)
    values = store.concepts[top]["size"] + store.dense.shape[1]
    return n_subtrees, n_subtrees, n_subtrees, n_subtrees * table_cost(values)


@allocating_entry
def rebalance(store: Store, tally: Floats, top: int) -> None:
    """Dissolve the longest path below `top`, and pair up what hung from it into a shorter tree.

    By Kraft's inequality, subtrees of heights h fit under a height H when Σ 2^h ≤ 2^H. The shortest
    subtree joins the most similar one that keeps this sum within twice the least 2^H; the second
    shortest always does.
    """
    subtrees = np.empty((store.concepts[top]["height"] + 1) * MAX_CHILDREN, np.int64)
    chain = _tallest_child(store, top)
    while not is_leaf(store, chain):
        following = _tallest_child(store, chain)
        promote_children(store, chain)
        chain = following
    n_subtrees = list_children(store, top, subtrees)
    kraft_sum = 0.0
    for subtree in subtrees[:n_subtrees]:
        kraft_sum += _kraft_weight(store, subtree)
    allowed = math.ldexp(2.0, math.ceil(math.log2(kraft_sum)))

    while n_subtrees > 2:
        shortest = _remove(subtrees, n_subtrees, _shortest(store, subtrees[:n_subtrees]))
        n_subtrees -= 1
        spare = allowed - kraft_sum + _kraft_weight(store, shortest)
        place = _partner(
            store, tally, shortest, subtrees[:n_subtrees], spare, tolerance(store, top)
        )
        partner = subtrees[place]
        overlap = concept_overlap(store, tally, shortest, partner)
        subtrees[place] = new_parent(store, shortest, partner, overlap)
        kraft_sum += _kraft_weight(store, partner) - _kraft_weight(store, shortest)
    update_heights(store, top, store.concepts[top]["parent"], top)


@inline
def _kraft_weight(store: Store, index: int) -> float:
    return math.ldexp(1.0, int(store.concepts[index]["height"]))


@inline
def _tallest_child(store: Store, index: int) -> int:
    child: int = store.concepts[index]["first_child"]
    while child != NONE and store.concepts[child]["height"] + 1 < store.concepts[index]["height"]:
        child = store.concepts[child]["next_sibling"]
    return child


@inline
def _shortest(store: Store, subtrees: Ints) -> int:
    """The place of the shortest of these subtrees."""
    shortest = 0
    for place in range(len(subtrees)):
        if store.concepts[subtrees[place]]["height"] < store.concepts[subtrees[shortest]]["height"]:
            shortest = place
    return shortest


@inline
def _remove(subtrees: Ints, n_subtrees: int, place: int) -> int:
    """Take one of the first subtrees out, and fill its place with the last."""
    taken: int = subtrees[place]
    subtrees[place] = subtrees[n_subtrees - 1]
    return taken


@inline
def _partner(
    store: Store, tally: Floats, subtree: int, others: Ints, spare: float, tie: float
) -> int:
    """The place of the subtree that loses least by joining this one, of those that fit `spare`."""
    partner = _shortest(store, others)
    least = np.inf
    for place in range(len(others)):
        if _kraft_weight(store, others[place]) <= spare:
            loss = joining_loss(store, tally, subtree, others[place])
            if loss < least - tie:
                partner = place
                least = loss
    return partner
