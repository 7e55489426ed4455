"""The concepts nearest to a row, by a best-first search toward their centres."""

import math
from typing import NamedTuple

import numpy as np

from cobweb.kernel.category_utility import list_overlap
from cobweb.kernel.concepts import is_leaf
from cobweb.kernel.counts import count_of, table_of
from cobweb.kernel.jit.decorators import inline, routine
from cobweb.kernel.jit.intrinsics import inverse, keep_scalar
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
from cobweb.kernel.sparse_counts import ALL, SPARE, look_up, new_sparse_counts

# A concept may have rows this many of its standard deviations nearer than its centre.
OPTIMISM = 2.0
_RESOLUTION = 1e-8  # of distances, so that rounding does not decide between equal ones
_HEAP_SIZE = 4000

# The distance is to a concept's centre, and squared. The spread is its rows' variance that way.
MEASURED = np.dtype([("index", "i8"), ("distance", "f8"), ("spread", "f8"), ("priority", "f8")])


@by_address
class RequiredFeature(NamedTuple):
    """Only concepts that have this feature are found. With NONE, any is."""

    feature: int
    position: int  # NONE if it is counted
    common_slots: Ints
    only_leaves: bool


@by_address
class NeighbourSearch(NamedTuple):
    """What to look for, and the buffers that the search uses."""

    metric: PackedMetric
    required: RequiredFeature
    effort: int  # concepts measured for a row, unless more are needed to find enough
    point: Point
    siblings: Records  # MEASURED, for the children in hand
    heap: Ints  # the concepts to open, the least priority first
    priorities: Floats
    distances: Floats  # of those found, the nearest first


def new_neighbour_search(
    store: Store,
    metric: PackedMetric,
    required: RequiredFeature,
    cells: int,
    most: int,
    effort: int,
) -> NeighbourSearch:
    axes = len(metric.roots)
    counted = len(metric.counted)
    has_sets = metric.counted["is_several"].any()
    point = Point(
        sparse=new_sparse_counts(cells, len(store.slot_weight)),
        coords=np.empty(axes),
        axis_scales=np.empty(axes),
        centres=np.zeros(len(metric.positions)),
        weights=np.zeros(len(metric.positions)),
        members=np.empty(counted),
        self_overlap=np.zeros(1),
        lengths=np.empty(counted if has_sets else 0),
    )
    return NeighbourSearch(
        metric=metric,
        required=required,
        effort=effort,
        point=point,
        siblings=np.empty(MAX_CHILDREN, MEASURED),
        heap=np.empty(_HEAP_SIZE, np.int64),
        priorities=np.empty(_HEAP_SIZE),
        distances=np.empty(most),
    )


@routine
def find_neighbours(store: Store, search: NeighbourSearch, found: Ints) -> None:
    """Write the concepts nearest to `search.point`, and NONE if there are too few."""
    search.distances[:] = np.inf
    found[:] = NONE
    required = search.required
    first = ROOT
    n_waiting = 0
    n_measured = 0
    while True:
        # Siblings are measured before any is filed, so that the processor can overlap them.
        n_siblings = _measure_siblings(store, search, first)
        for sibling in search.siblings[:n_siblings]:
            index = sibling["index"]
            distance = sibling["distance"]
            # Rows that are all equally far are one neighbour, so that a tie is never cut short.
            may_be_equidistant = sibling["spread"] == 0 and not required.only_leaves
            is_candidate = is_leaf(store, index)
            if may_be_equidistant and not is_candidate:
                is_candidate = _is_equidistant(store, search, index)
            if is_candidate:
                distance += _RESOLUTION / 2 / store.concepts[index]["count"]
                farthest = search.distances[len(found) - 1]
                if distance < farthest and _has_feature(store, required, index):
                    _insert_sorted(search.distances, found, distance, index)
            else:
                _push(search, n_waiting, sibling["priority"], index)
                prefetch_children(store, index)
                n_waiting += 1
            n_measured += 1
        has_enough = n_measured >= search.effort and found[len(found) - 1] != NONE
        if n_waiting == 0 or has_enough or n_waiting + MAX_CHILDREN + 1 >= _HEAP_SIZE:
            return
        parent = search.heap[0]
        n_waiting -= 1
        _pop(search, n_waiting)
        first = NONE
        if _has_feature(store, required, parent):
            first = store.concepts[parent]["first_child"]
        prefetch_statistics_below(store, parent)


@inline
def _measure_siblings(store: Store, search: NeighbourSearch, index: int) -> int:
    """Fill `search.siblings` from this concept on, and return how many there are."""
    n_siblings = 0
    while index != NONE:
        sibling = search.siblings[n_siblings]
        distance, spread = _measure_values(store, search.point, index)
        if search.metric.measured > 0:
            farther, wider = _measure_numbers(store, search.metric, search.point, index)
            distance = distance + farther
            spread = spread + wider
        reach = math.sqrt(spread / (distance + _RESOLUTION))
        sibling["index"] = index
        sibling["distance"] = _rounded(distance)
        sibling["spread"] = spread
        sibling["priority"] = _rounded(math.sqrt(sibling["distance"]) - OPTIMISM * reach)
        n_siblings += 1
        index = store.concepts[index]["next_sibling"]
    return n_siblings


@inline
def _measure_numbers(
    store: Store, metric: PackedMetric, point: Point, index: int
) -> tuple[float, float]:
    """What the numbers add to a concept's squared distance, and to its spread that way."""
    distances = zeros()
    spreads = zeros()
    for at in range(0, metric.measured, LANES):
        keep_scalar()
        span = eight(at)
        gaps, missing = number_gaps(store, metric, point, index, span)
        gradients = point.weights[span] * gaps * metric.numbers[UNIT][span]
        distances = distances + point.weights[span] * (gaps * gaps + missing)
        m2 = picked(store.moments[index, M2], metric.positions, span)
        spreads = spreads + gradients * gradients * m2
    return add_up(distances), add_up(spreads) * inverse(store.concepts[index]["count"])


@inline
def _measure_values(store: Store, point: Point, index: int) -> tuple[float, float]:
    """What the counted features add to a concept's squared distance, and to its spread."""
    concept = store.concepts[index]
    sparse = point.sparse
    per_row = inverse(concept["count"])
    distance = 0.0
    spread = 0.0
    if concept["count"] == 1 and concept["dense"] == NONE and concept["room"] <= LIST_ROOM:
        return max(point.self_overlap[0] - list_overlap(store, sparse, index), 0.0), 0.0
    looked_up = sparse.looked_up[SPARE]
    weights = sparse.weights
    look_up(store, sparse, index, looked_up)
    for cell in range(1, sparse.ends[ALL]):
        keep_scalar()
        miss = (concept["count"] - looked_up[cell]) * per_row
        gradient = 2 * weights[cell] * miss
        distance += gradient * miss
        spread += gradient * gradient * (miss * looked_up[cell])
    return distance, spread * per_row


@routine
def _is_equidistant(store: Store, search: NeighbourSearch, index: int) -> bool:
    """Whether all of a concept's rows are equally far."""
    count = store.concepts[index]["count"]
    sparse = search.point.sparse
    moments = store.moments[index]
    look_up(store, sparse, index, sparse.looked_up[SPARE])
    for matches in sparse.looked_up[SPARE, 1 : sparse.ends[ALL]]:
        if 0 < matches < count:
            return False
    for axis, position in enumerate(search.metric.positions[: search.metric.measured]):
        regular = moments[KNOWN, position]
        known = moments[KNOWN, search.metric.sources[axis]]
        is_whole = regular == count or (regular == 0 and (known == 0 or known == count))
        varies = not is_whole or moments[M2, position] > 0
        if varies and search.point.axis_scales[axis] > 0:
            return False
    return True


@inline
def _rounded(distance: float) -> float:
    return float(np.floor(distance * (1 / _RESOLUTION) + 0.37) * _RESOLUTION)


@inline
def _has_feature(store: Store, required: RequiredFeature, index: int) -> bool:
    """Whether any of a concept's rows has the required feature."""
    if required.feature == NONE:
        return True
    if required.position != NONE:
        return bool(store.moments[index, KNOWN, required.position] > 0)
    concept = store.concepts[index]
    if concept["dense"] != NONE or concept["room"] > LIST_ROOM:
        for slot in required.common_slots:
            if count_of(store, index, slot) > 0:
                return True
    for place in table_of(store, index):
        entry = store.entries[place]
        if entry > SLOT_MASK and store.slot_feature[entry & SLOT_MASK] == required.feature:
            return True
    return False


@inline
def _insert_sorted(distances: Floats, found: Ints, distance: float, index: int) -> None:
    """Put a concept among those found, in place of the farthest."""
    at = len(found) - 1
    while at > 0 and distances[at - 1] > distance:
        distances[at] = distances[at - 1]
        found[at] = found[at - 1]
        at -= 1
    distances[at] = distance
    found[at] = index


@inline
def _push(search: NeighbourSearch, at: int, priority: float, index: int) -> None:
    """Add a concept to a heap that has `at` entries."""
    while at > 0:
        above = (at - 1) // 2
        if search.priorities[above] <= priority:
            break
        search.priorities[at] = search.priorities[above]
        search.heap[at] = search.heap[above]
        at = above
    search.priorities[at] = priority
    search.heap[at] = index


@inline
def _pop(search: NeighbourSearch, last: int) -> None:
    """Remove the heap's first entry: put the last in its place, and let that sink."""
    priorities = search.priorities
    at = 0
    below = 1
    while below < last:
        # The lesser child, with no branch, since the processor cannot predict which it is.
        below += below + 1 < last and priorities[below + 1] < priorities[below]
        if priorities[below] >= priorities[last]:
            break
        priorities[at] = priorities[below]
        search.heap[at] = search.heap[below]
        at = below
        below = 2 * below + 1
    priorities[at] = priorities[last]
    search.heap[at] = search.heap[last]
