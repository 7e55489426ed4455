"""Taking rows out of the tree: those that are named, or the oldest of a window."""

import math

from cobweb.kernel.category_utility import recompute_sums
from cobweb.kernel.cobweb import Batch, Learner, descend
from cobweb.kernel.concepts import free_concept, is_leaf, locate, new_concept, next_beside
from cobweb.kernel.counts import add_to_table, count_of, reserve, table_of
from cobweb.kernel.items import row_as_item
from cobweb.kernel.jit.decorators import entry, inline, routine
from cobweb.kernel.jit.structs import contents_of
from cobweb.kernel.layout import (
    KNOWN,
    M2,
    MEAN,
    NONE,
    ORIGIN,
    ROOT,
    SLOT_MASK,
    Floats,
    Ints,
    Store,
    Summaries,
)
from cobweb.kernel.refine import subtract_from_ancestors, withdraw
from cobweb.kernel.staleness import needs_refit
from cobweb.kernel.summaries import summary_as_item
from cobweb.kernel.workspace import Workspace, needs_maintenance

_ROUNDING = 1e-6  # relative to a number or a spread; far more than updates ever leave


@entry
def find_holders(store: Store, slots: Ints, numbers: Floats, found: Ints) -> int:
    """Write out leaves that may have all these values and numbers, until `found` is full.

    A NaN is any number. Return how many leaves were found.
    """
    n_found = 0
    index = store.concepts[ROOT]["first_child"]
    while index != NONE and n_found < len(found):
        if not _may_hold(store, index, slots, numbers):
            index = next_beside(store, index)
        elif is_leaf(store, index):
            found[n_found] = index
            n_found += 1
            index = next_beside(store, index)
        else:
            index = store.concepts[index]["first_child"]
    return n_found


@inline
def _may_hold(store: Store, index: int, slots: Ints, numbers: Floats) -> bool:
    """No cell lies further from a concept's mean than the root of its sum of squares."""
    moments = store.moments[index]
    for column in range(len(numbers)):
        origin = store.scales[ORIGIN, column]
        gap = abs(numbers[column] - origin - moments[MEAN, column])
        slack = _ROUNDING * (abs(numbers[column]) + abs(origin))
        reach = (1 + _ROUNDING) * math.sqrt(moments[M2, column]) + slack
        if gap > reach:
            return False
    for slot in slots:  # noqa: SIM110, since numba has no `all` of a generator
        if count_of(store, index, slot) == 0:
            return False
    return True


@entry
def forget_rows(store: Store, work: Workspace, leaf_ids: Ints, rows: Summaries, start: int) -> int:
    """Take each row out of its leaf, from `start` until maintenance is due; return the next."""
    for i in range(start, len(leaf_ids)):
        if needs_maintenance(store, work):
            return i
        leaf = locate(store, leaf_ids[i])
        _take_out(store, work, leaf, summary_as_item(store, rows, i))
    return len(leaf_ids)


@entry
def learn_in_window(learner: Learner, batch: Batch, start: int) -> int:
    """Like `learn_rows`, but each row pushes out the oldest of a full window.

    `recent` is a ring of the ids of the rows' leaves, with ROOT where there is no row.
    """
    store, work, recent = contents_of(learner)
    rows, leaf_ids = contents_of(batch)
    for row in range(start, len(leaf_ids)):
        if needs_maintenance(store, work) or needs_refit(store, rows.numbers[row]):
            return row
        learned = int(store.concepts[ROOT]["count"]) + store.state[0]["forgotten"]
        ring_place = learned % len(recent)
        _push_out(store, work, recent, ring_place)
        leaf = descend(store, work, row_as_item(store, rows, row), False)
        leaf_ids[row] = store.concepts[leaf]["id"]
        recent[ring_place] = leaf_ids[row]
    return len(leaf_ids)


@entry
def empty_places(store: Store, work: Workspace, recent: Ints, places: Ints, start: int) -> int:
    """Push out the rows at these places of the ring, as `forget_rows` takes out its rows."""
    for i in range(start, len(places)):
        if needs_maintenance(store, work):
            return i
        _push_out(store, work, recent, places[i])
    return len(places)


@inline
def _push_out(store: Store, work: Workspace, recent: Ints, place: int) -> None:
    if recent[place] != ROOT:
        leaf = locate(store, recent[place])
        _take_out(store, work, leaf, _one_row_of(store, leaf))
        recent[place] = ROOT


@inline
def _one_row_of(store: Store, leaf: int) -> int:
    """One of a leaf's rows as an item, or the leaf itself if it has no other.

    In a window, a leaf's rows are equal in every column.
    """
    rows = store.concepts[leaf]["count"]
    if rows == 1:
        return leaf
    index = new_concept(store)
    reserve(store, index, store.concepts[leaf]["size"] + 1)
    for at in table_of(store, leaf):
        if store.entries[at] > SLOT_MASK:
            add_to_table(store, index, store.entries[at] & SLOT_MASK, 1)
    for column in range(store.moments.shape[2]):
        store.moments[index, KNOWN, column] = min(store.moments[leaf, KNOWN, column], 1.0)
        store.moments[index, MEAN, column] = store.moments[leaf, MEAN, column]
    store.concepts[index]["count"] = 1.0
    recompute_sums(store, index)
    return index


@routine
def _take_out(store: Store, work: Workspace, leaf: int, row: int) -> None:
    """Take a row out of its leaf and all the concepts above, and free it."""
    store.state[0]["forgotten"] += 1
    if store.concepts[leaf]["count"] > 1:
        _subtract_numbers(store.moments[leaf], store.moments[row])
        subtract_from_ancestors(store, work, row, leaf)
    else:
        withdraw(store, work, leaf)
        if row != leaf:
            free_concept(store, leaf)
    free_concept(store, row)


@inline
def _subtract_numbers(moments: Floats, row: Floats) -> None:
    """Undo Welford's update of some moments by one row."""
    for column in range(moments.shape[1]):
        if row[KNOWN, column] > 0 and moments[KNOWN, column] > 0:
            left = moments[KNOWN, column] - 1
            mean = moments[MEAN, column]
            gap = row[MEAN, column] - mean if moments[M2, column] > 0 else 0.0
            moments[KNOWN, column] = left
            moments[MEAN, column] = mean - gap / left if left > 0 else 0.0
            squares = moments[M2, column] - gap * gap * (left + 1) / max(left, 1.0)
            is_spread = left > 1 and squares > 1e-12 * moments[M2, column]
            moments[M2, column] = squares if is_spread else 0.0
