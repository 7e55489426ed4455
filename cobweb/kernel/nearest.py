"""The concepts nearest to a row, by a best-first search toward their centres."""

import math
from typing import NamedTuple

import numpy as np

from cobweb.kernel.compiler.addresses import by_address
from cobweb.kernel.compiler.decorators import inline, routine
from cobweb.kernel.compiler.intrinsics import one_at_a_time
from cobweb.kernel.concepts import is_leaf
from cobweb.kernel.counts import table_of
from cobweb.kernel.dense import dense_count
from cobweb.kernel.layout import KNOWN, M2, MAX_CHILDREN, NONE, ROOT, SLOT_MASK, Floats, Ints, Store
from cobweb.kernel.probe import SPARE, look_up, new_probe
from cobweb.kernel.ruler import Point, Ruler, number_gap
from cobweb.kernel.warming import warm_children, warm_statistics_below

HOPE = 2.0  # a concept may have rows this many of its standard deviations nearer than its centre
_STEP = 1e-8  # of distances, so that rounding does not decide between equal ones
_ROOM = 4000
_CACHED = 20_000  # concepts; in a larger tree, it pays to load them early


@by_address
class Wanted(NamedTuple):
    """Only concepts that have this feature are found. With NONE, any is."""

    feature: int
    position: int  # NONE if it is counted
    common_slots: Ints
    only_leaves: bool


@by_address
class Search(NamedTuple):
    ruler: Ruler
    wanted: Wanted
    effort: int  # concepts measured for a row, unless more are needed to find enough
    point: Point
    waiting: Ints  # a heap of concepts to open
    priorities: Floats
    distances: Floats  # of those found, the nearest first


def new_search(
    store: Store, ruler: Ruler, wanted: Wanted, cells: int, most: int, effort: int
) -> Search:
    axes, counted = len(ruler.roots), len(ruler.counted)
    point = Point(
        probe=new_probe(cells, len(store.slot_weight)),
        places=np.empty(axes),
        stretches=np.empty(axes),
        members=np.empty(counted),
        lengths=np.empty(counted * ruler.counted["is_several"].any()),
    )
    heap = np.empty(_ROOM, np.int64), np.empty(_ROOM)
    return Search(ruler, wanted, effort, point, *heap, np.empty(most))


@routine
def find(store: Store, search: Search, found: Ints) -> None:
    """Write the concepts nearest to the row in hand, and NONE if there are too few."""
    search.distances[:], found[:] = np.inf, NONE
    wanted, child, waiting, measured = search.wanted, ROOT, 0, 0
    while True:
        while child != NONE:
            distance, reach, is_even = _measure(store, search.ruler, search.point, child)
            # Rows that are all equally far are one witness, so that a tie is never cut short.
            if is_leaf(store, child) or (is_even and not wanted.only_leaves):
                distance += _STEP / 2 / store.concepts[child]["count"]
                if distance < search.distances[len(found) - 1] and _has(store, wanted, child):
                    _keep(search.distances, found, distance, child)
            else:
                _push(search, waiting, _stepped(math.sqrt(distance) - HOPE * reach), child)
                waiting += 1
            measured += 1
            child = NONE if child == ROOT else store.concepts[child]["next_sibling"]
        has_enough = measured >= search.effort and found[len(found) - 1] != NONE
        if waiting == 0 or has_enough or waiting + MAX_CHILDREN + 1 >= _ROOM:
            return
        parent = search.waiting[0]
        waiting -= 1
        _pop(search, waiting)
        if _has(store, wanted, parent):
            child = store.concepts[parent]["first_child"]
            if store.state[0]["concepts"] > _CACHED:
                warm_children(store, parent)
                warm_statistics_below(store, parent)


@inline
def _measure(store: Store, ruler: Ruler, point: Point, index: int) -> tuple[float, float, bool]:
    """The squared distance to a concept's centre, its spread that way, and if all are that far."""
    count, probe, moments = store.concepts[index]["count"], point.probe, store.moments[index]
    each, seen, total, spread, is_even = 1 / count, probe.seen[SPARE], 0.0, 0.0, True
    look_up(store, probe, index, seen)
    for cell in range(1, probe.ends[1]):
        one_at_a_time()
        share, weight = seen[cell] * each, 2 * probe.weights[cell]
        total += weight * (1 - share) ** 2
        spread += weight * weight * (1 - share) ** 3 * share
        is_even &= (seen[cell] == 0) | (seen[cell] == count)
    for axis in range(len(ruler.numbers)):
        one_at_a_time()
        if point.stretches[axis] > 0:
            number, (gap, holes) = ruler.numbers[axis], number_gap(store, ruler, point, index, axis)
            usual, known = moments[KNOWN, number["position"]], moments[KNOWN, number["source"]]
            squares = moments[M2, number["position"]]
            total += number["weight"] * (gap * gap + holes)
            spread += (number["weight"] * gap * number["unit"]) ** 2 * squares * each
            is_whole = (usual == count) | ((usual == 0) & ((known == 0) | (known == count)))
            is_even &= is_whole & (squares == 0)
    return _stepped(total), math.sqrt(spread / (total + _STEP)), is_even


@inline
def _stepped(distance: float) -> float:
    return float(np.floor(distance / _STEP + 0.37) * _STEP)


@inline
def _has(store: Store, wanted: Wanted, index: int) -> bool:
    if wanted.feature == NONE:
        return True
    if wanted.position != NONE:
        return bool(store.moments[index, KNOWN, wanted.position] > 0)
    concept = store.concepts[index]
    if concept["dense"] != NONE:
        for slot in wanted.common_slots:
            if dense_count(store, concept, slot) > 0:
                return True
    for place in table_of(store, index):
        entry = store.entries[place]
        if entry > SLOT_MASK and store.slot_feature[entry & SLOT_MASK] == wanted.feature:
            return True
    return False


@inline
def _keep(distances: Floats, found: Ints, distance: float, index: int) -> None:
    at = len(found) - 1
    while at > 0 and distances[at - 1] > distance:
        distances[at], found[at] = distances[at - 1], found[at - 1]
        at -= 1
    distances[at], found[at] = distance, index


@inline
def _push(search: Search, at: int, priority: float, index: int) -> None:
    while at > 0:
        above = (at - 1) // 2
        if search.priorities[above] <= priority:
            break
        search.priorities[at], search.waiting[at] = search.priorities[above], search.waiting[above]
        at = above
    search.priorities[at], search.waiting[at] = priority, index


@inline
def _pop(search: Search, last: int) -> None:
    """Put the last entry in the place of the first, and let it sink."""
    priorities, at, below = search.priorities, 0, 1
    while below < last:
        below += below + 1 < last and priorities[below + 1] < priorities[below]
        if priorities[below] >= priorities[last]:
            break
        priorities[at], search.waiting[at] = priorities[below], search.waiting[below]
        at, below = below, 2 * below + 1
    priorities[at], search.waiting[at] = priorities[last], search.waiting[last]
