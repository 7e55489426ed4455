"""The concepts nearest to a row, by a best-first search toward their centres."""

import math
from typing import NamedTuple

import numpy as np

from cobweb.kernel.compiler.decorators import entry, inline, routine
from cobweb.kernel.concepts import is_leaf
from cobweb.kernel.counts import table_of
from cobweb.kernel.layout import (
    HOLE,
    KNOWN,
    M2,
    MAX_CHILDREN,
    MEAN,
    NONE,
    ROOT,
    SLOT_MASK,
    Floats,
    Ints,
    Rows,
    Store,
)
from cobweb.kernel.probe import SPARE, Probe, add_cell, clear_probe, look_up, new_probe
from cobweb.kernel.warming import warm_children, warm_statistics

EFFORT = 500  # concepts measured for a row, unless more are needed to find enough
HOPE = 2.0  # a concept may have rows this many of its standard deviations nearer than its centre
FARTHEST = 6.0  # standard deviations; a number beyond counts as this
_STEP = 1e-8  # of distances, so that rounding does not decide between equal ones
_ROOM = 8 * EFFORT


class Ruler(NamedTuple):
    """By number that counts. A concept's place on it is (mean - centre) · unit."""

    positions: Ints
    sources: Ints  # for a twin with values that stand apart, its plain number; else itself
    centres: Floats
    units: Floats
    aparts: Floats  # the place of a value that stands apart
    weights: Floats


class Wanted(NamedTuple):
    """Only concepts that have this feature are found. With NONE, any is."""

    feature: int
    position: int  # NONE if it is counted
    common_slots: Ints
    only_leaves: bool


class Search(NamedTuple):
    probe: Probe
    waiting: Ints  # a heap of concepts to open
    priorities: Floats
    distances: Floats  # of those found, the nearest first


def new_search(store: Store, cells: int, most: int) -> Search:
    probe = new_probe(cells, len(store.slot_weight))
    return Search(probe, np.empty(_ROOM, np.int64), np.empty(_ROOM), np.empty(most))


@entry
def find_nearest(
    store: Store,
    ruler: Ruler,
    wanted: Wanted,
    search: Search,
    rows: Rows,
    cell_weights: Floats,
    found: Ints,
) -> None:
    """Write [row, rank] over NONE. `rows.numbers` has the places on the ruler."""
    for row in range(len(found)):
        clear_probe(search.probe)
        for rare in range(2):
            for cell in range(rows.starts[row], rows.starts[row + 1]):
                slot = rows.slots[cell]
                if (
                    slot > HOLE
                    and cell_weights[cell] > 0
                    and (slot >= store.dense.shape[1]) == rare
                ):
                    add_cell(store, search.probe, slot, 1.0, cell_weights[cell])
        _find(store, ruler, wanted, search, rows.numbers[row], found[row])


@routine
def _find(
    store: Store, ruler: Ruler, wanted: Wanted, search: Search, places: Floats, found: Ints
) -> None:
    search.distances[:] = np.inf
    child, waiting, measured = ROOT, 0, 0
    while True:
        while child != NONE:
            distance, reach, is_even = _measure(store, ruler, search.probe, places, child)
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
        has_enough = measured >= EFFORT and found[len(found) - 1] != NONE
        if waiting == 0 or has_enough or waiting + MAX_CHILDREN + 1 >= _ROOM:
            return
        parent = search.waiting[0]
        waiting -= 1
        _pop(search, waiting)
        if _has(store, wanted, parent):
            warm_children(store, parent)
            child = sibling = store.concepts[parent]["first_child"]
            while sibling != NONE:
                warm_statistics(store, sibling)
                sibling = store.concepts[sibling]["next_sibling"]


@inline
def _measure(
    store: Store, ruler: Ruler, probe: Probe, places: Floats, index: int
) -> tuple[float, float, bool]:
    """The squared distance to a concept's centre, its spread that way, and if all are that far."""
    count, seen, moments = store.concepts[index]["count"], probe.seen[SPARE], store.moments[index]
    each, total, spread, is_even = 1 / count, 0.0, 0.0, True
    look_up(store, probe, index, seen)
    for cell in range(1, probe.ends[1]):
        share, weight = seen[cell] * each, 2 * probe.weights[cell]
        total += weight * (1 - share) ** 2
        spread += weight * weight * (1 - share) ** 3 * share
        is_even &= (seen[cell] == 0) | (seen[cell] == count)
    for number in range(len(places)):
        if math.isnan(places[number]):
            continue
        at = ruler.positions[number]
        usual, known = moments[KNOWN, at], moments[KNOWN, ruler.sources[number]]
        place = (moments[MEAN, at] - ruler.centres[number]) * ruler.units[number]
        apart = ruler.aparts[number]
        place = max(place, apart / 2 if apart < 0 else -FARTHEST)
        place = min(place, apart / 2 if apart > 0 else FARTHEST)
        place = (usual * place + (known - usual) * apart) * each
        gap, weight = place - places[number], ruler.weights[number]
        total += weight * (gap * gap + 1 - known * each)
        spread += (weight * gap * ruler.units[number]) ** 2 * moments[M2, at] * each
        is_whole = (usual == count) | ((usual == 0) & ((known == 0) | (known == count)))
        is_even &= is_whole & (moments[M2, at] == 0)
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
    row = store.concepts[index]["dense"]
    if row != NONE:
        for slot in wanted.common_slots:
            if store.dense[row, slot] > 0:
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
