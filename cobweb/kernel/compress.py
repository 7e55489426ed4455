"""Keeping under `max_concepts` by fusing the sibling leaves that lose least by it."""

import heapq
import math

import numpy as np

from cobweb.kernel.category_utility import concept_overlap, joining_loss
from cobweb.kernel.concepts import (
    assign_id,
    free_concept,
    is_leaf,
    list_children,
    new_parent,
    retire_id,
    update_heights,
)
from cobweb.kernel.jit.decorators import allocating_entry, entry, inline, routine
from cobweb.kernel.layout import NONE, ROOT, Floats, Store
from cobweb.kernel.workspace import Workspace, needs_memory

ROUNDING = 2.0**-28 * math.pi  # losses are rounded to this step, so that ties go by id
LOSS, DISTANCE = range(2)


@entry
def score_leaf_pairs(store: Store, work: Workspace, costs: Floats) -> None:
    """Write [index, LOSS | DISTANCE] for each concept that has two leaves among its children."""
    for index in range(store.state[0]["concepts_used"]):
        if store.concepts[index]["id"] != NONE and not is_leaf(store, index):
            _, _, loss, distance = _cheapest_pair(store, work, index)
            costs[index, LOSS] = loss
            costs[index, DISTANCE] = distance


@allocating_entry
def compress(store: Store, work: Workspace, costs: Floats, far: float, target: int) -> None:
    """Fuse leaves down to `target` concepts, or until memory runs short.

    Pairs at least `far` apart go last. `costs` comes from `score_leaf_pairs`, and is kept current.
    """
    queue = [
        (costs[index, DISTANCE] >= far, costs[index, LOSS], store.concepts[index]["id"], index)
        for index in range(len(costs))
        if costs[index, LOSS] < math.inf
    ]
    heapq.heapify(queue)
    while store.state[0]["concepts"] > target and len(queue) > 0 and not needs_memory(store, work):
        is_far, loss, _, parent = heapq.heappop(queue)
        if loss != costs[parent, LOSS] or is_far != (costs[parent, DISTANCE] >= far):
            continue  # the concept has changed since it was queued
        first, second, _, _ = _cheapest_pair(store, work, parent)
        costs[parent, LOSS] = math.inf
        changed = _fuse(store, work, first, second)
        _, _, loss, distance = _cheapest_pair(store, work, changed)
        costs[changed, LOSS] = loss
        costs[changed, DISTANCE] = distance
        if loss < math.inf:
            heapq.heappush(queue, (distance >= far, loss, store.concepts[changed]["id"], changed))


@routine
def _cheapest_pair(store: Store, work: Workspace, parent: int) -> tuple[int, int, float, float]:
    """The two leaves under `parent` that lose least by fusing, that loss, and their distance."""
    n_leaves = 0
    n_children = list_children(store, parent, work.children)
    for child in work.children[:n_children]:
        if is_leaf(store, child):
            work.children[n_leaves] = child
            n_leaves += 1
    first = NONE
    second = NONE
    least = math.inf
    distance = 0.0
    for place in range(n_leaves):
        for other in work.children[:place]:
            one = work.children[place]
            loss = _rounded(joining_loss(store, work.tally, one, other))
            if loss < least:
                first = one
                second = other
                least = loss
                distance = (
                    loss / store.concepts[one]["count"] + loss / store.concepts[other]["count"]
                )
    return first, second, least, distance


@inline
def _rounded(loss: float) -> float:
    step = ROUNDING * 1024 if loss > 1 else ROUNDING
    return (loss / step + 0.5) // 1 * step


@routine
def _fuse(store: Store, work: Workspace, first: int, second: int) -> int:
    """Make two sibling leaves one, under the larger's id, and return its parent."""
    concepts = store.concepts
    state = store.state[0]
    leaf: int = concepts[first]["parent"]
    if leaf == ROOT or list_children(store, leaf, work.children) > 2:
        leaf = new_parent(store, first, second, concept_overlap(store, work.tally, first, second))
    one = concepts[first]
    other = concepts[second]
    first_is_larger = (one["count"], -one["id"]) > (other["count"], -other["id"])
    kept_id = one["id"] if first_is_larger else other["id"]
    for child in (first, second):
        free_concept(store, child)
        if state["last_leaf"] == child:
            state["last_leaf"] = leaf
    retire_id(store, leaf)
    assign_id(store, leaf, kept_id)
    concepts[leaf]["first_child"] = NONE
    update_heights(store, leaf, NONE, ROOT)
    return int(np.int64(concepts[leaf]["parent"]))
