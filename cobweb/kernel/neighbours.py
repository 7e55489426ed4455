"""The concepts nearest to a row, by a best-first search toward their centres."""

import math
from typing import NamedTuple

import numpy as np

from cobweb.kernel.category_utility import pull_of_table
from cobweb.kernel.concepts import is_leaf
from cobweb.kernel.counts import dense_count, table_of
from cobweb.kernel.jit.decorators import inline, routine
from cobweb.kernel.jit.intrinsics import inverse, one_at_a_time
from cobweb.kernel.jit.simd import LANES, add_up, eight, picked, zeros
from cobweb.kernel.jit.structs import by_address
from cobweb.kernel.layout import (
    KNOWN,
    LIST_ROOM,
    M2,
    MAX_CHILDREN,
    NONE,
    ROOT,
    SLOT_MASK,
    Floats,
    Ints,
    Records,
    Store,
)
from cobweb.kernel.metric import UNIT, PackedMetric, Point, number_gaps
from cobweb.kernel.prefetch import prefetch_children, prefetch_statistics_below
from cobweb.kernel.probe import SPARE, look_up, new_probe

HOPE = 2.0  # a concept may have rows this many of its standard deviations nearer than its centre
_STEP = 1e-8  # of distances, so that rounding does not decide between equal ones
_ROOM = 4000

# The distance is to a concept's centre, and squared. The spread is its rows' variance that way.
MET = np.dtype([("index", "i8"), ("distance", "f8"), ("spread", "f8"), ("priority", "f8")])


@by_address
class Wanted(NamedTuple):
    """Only concepts that have this feature are found. With NONE, any is."""

    feature: int
    position: int  # NONE if it is counted
    common_slots: Ints
    only_leaves: bool


@by_address
class NeighbourSearch(NamedTuple):
    metric: PackedMetric
    wanted: Wanted
    effort: int  # concepts measured for a row, unless more are needed to find enough
    point: Point
    met: Records  # MET, for the children in hand
    waiting: Ints  # a heap of concepts to open
    priorities: Floats
    distances: Floats  # of those found, the nearest first


def new_neighbour_search(
    store: Store, metric: PackedMetric, wanted: Wanted, cells: int, most: int, effort: int
) -> NeighbourSearch:
    axes = len(metric.roots)
    counted = len(metric.counted)
    point = Point(
        probe=new_probe(cells, len(store.slot_weight)),
        places=np.empty(axes),
        stretches=np.empty(axes),
        centres=np.zeros(len(metric.positions)),
        weights=np.zeros(len(metric.positions)),
        members=np.empty(counted),
        pull=np.zeros(1),
        lengths=np.empty(counted * metric.counted["is_several"].any()),
    )
    heap = np.empty(_ROOM, np.int64), np.empty(_ROOM)
    return NeighbourSearch(
        metric, wanted, effort, point, np.empty(MAX_CHILDREN, MET), *heap, np.empty(most)
    )


@routine
def find_neighbours(store: Store, search: NeighbourSearch, found: Ints) -> None:
    """Write the concepts nearest to the row in hand, and NONE if there are too few."""
    search.distances[:] = np.inf
    found[:] = NONE
    wanted = search.wanted
    first = ROOT
    waiting = 0
    measured = 0
    while True:
        # Siblings are measured before any is filed, so that the processor can overlap them.
        for met in search.met[: _measure_siblings(store, search, first)]:
            index = met["index"]
            distance = met["distance"]
            # Rows that are all equally far are one witness, so that a tie is never cut short.
            may_be_even = met["spread"] == 0 and not wanted.only_leaves
            if is_leaf(store, index) or (may_be_even and _is_even(store, search, index)):
                distance += _STEP / 2 / store.concepts[index]["count"]
                if distance < search.distances[len(found) - 1] and _has(store, wanted, index):
                    _keep(search.distances, found, distance, index)
            else:
                _push(search, waiting, met["priority"], index)
                prefetch_children(store, index)
                waiting += 1
            measured += 1
        has_enough = measured >= search.effort and found[len(found) - 1] != NONE
        if waiting == 0 or has_enough or waiting + MAX_CHILDREN + 1 >= _ROOM:
            return
        parent = search.waiting[0]
        waiting -= 1
        _pop(search, waiting)
        first = store.concepts[parent]["first_child"] if _has(store, wanted, parent) else NONE
        prefetch_statistics_below(store, parent)


@inline
def _measure_siblings(store: Store, search: NeighbourSearch, index: int) -> int:
    """Fill `search.met` from this concept on, and return how many there are."""
    siblings = 0
    while index != NONE:
        met = search.met[siblings]
        distance, spread = _measure_values(store, search.point, index)
        if search.metric.measured > 0:
            farther, wider = _measure_numbers(store, search.metric, search.point, index)
            distance = distance + farther
            spread = spread + wider
        reach = math.sqrt(spread / (distance + _STEP))
        met["index"] = index
        met["distance"] = _stepped(distance)
        met["spread"] = spread
        met["priority"] = _stepped(math.sqrt(met["distance"]) - HOPE * reach)
        siblings = siblings + 1
        index = store.concepts[index]["next_sibling"]
    return siblings


@inline
def _measure_numbers(
    store: Store, metric: PackedMetric, point: Point, index: int
) -> tuple[float, float]:
    """What the numbers add to a concept's squared distance, and to its spread that way."""
    distances = spreads = zeros()
    for at in range(0, metric.measured, LANES):
        one_at_a_time()
        span = eight(at)
        gaps, holes = number_gaps(store, metric, point, index, span)
        pulls = point.weights[span] * gaps * metric.numbers[UNIT][span]
        distances = distances + point.weights[span] * (gaps * gaps + holes)
        spreads = spreads + pulls * pulls * picked(store.moments[index, M2], metric.positions, span)
    return add_up(distances), add_up(spreads) * inverse(store.concepts[index]["count"])


@inline
def _measure_values(store: Store, point: Point, index: int) -> tuple[float, float]:
    """The same for the counted features."""
    concept = store.concepts[index]
    probe = point.probe
    each = inverse(concept["count"])
    distance = 0.0
    spread = 0.0
    if concept["count"] == 1 and concept["dense"] == NONE and concept["room"] <= LIST_ROOM:
        return max(point.pull[0] - pull_of_table(store, probe, index), 0.0), 0.0
    seen = probe.seen[SPARE]
    weights = probe.weights
    look_up(store, probe, index, seen)
    for cell in range(1, probe.ends[1]):
        one_at_a_time()
        miss = (concept["count"] - seen[cell]) * each
        pull = 2 * weights[cell] * miss
        distance += pull * miss
        spread += pull * pull * (miss * seen[cell])
    return distance, spread * each


@routine
def _is_even(store: Store, search: NeighbourSearch, index: int) -> bool:
    """Whether all of a concept's rows are equally far."""
    count = store.concepts[index]["count"]
    probe = search.point.probe
    moments = store.moments[index]
    look_up(store, probe, index, probe.seen[SPARE])
    for seen in probe.seen[SPARE, 1 : probe.ends[1]]:
        if 0 < seen < count:
            return False
    for axis, position in enumerate(search.metric.positions[: search.metric.measured]):
        usual = moments[KNOWN, position]
        known = moments[KNOWN, search.metric.sources[axis]]
        is_whole = usual == count or (usual == 0 and (known == 0 or known == count))
        varies = not is_whole or moments[M2, position] > 0
        if varies and search.point.stretches[axis] > 0:
            return False
    return True


@inline
def _stepped(distance: float) -> float:
    return float(np.floor(distance * (1 / _STEP) + 0.37) * _STEP)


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
        distances[at] = distances[at - 1]
        found[at] = found[at - 1]
        at -= 1
    distances[at] = distance
    found[at] = index


@inline
def _push(search: NeighbourSearch, at: int, priority: float, index: int) -> None:
    while at > 0:
        above = (at - 1) // 2
        if search.priorities[above] <= priority:
            break
        search.priorities[at] = search.priorities[above]
        search.waiting[at] = search.waiting[above]
        at = above
    search.priorities[at] = priority
    search.waiting[at] = index


@inline
def _pop(search: NeighbourSearch, last: int) -> None:
    """Put the last entry in the place of the first, and let it sink."""
    priorities = search.priorities
    at = 0
    below = 1
    while below < last:
        below += below + 1 < last and priorities[below + 1] < priorities[below]
        if priorities[below] >= priorities[last]:
            break
        priorities[at] = priorities[below]
        search.waiting[at] = search.waiting[below]
        at = below
        below = 2 * below + 1
    priorities[at] = priorities[last]
    search.waiting[at] = search.waiting[last]
