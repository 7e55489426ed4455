"""The row or summary in hand, laid out for comparison with many concepts."""

from typing import Any, NamedTuple

import numpy as np

from cobweb.kernel.counts import count_of, dense_count, dense_slots, find_entry, table_of
from cobweb.kernel.jit.decorators import inline, routine
from cobweb.kernel.jit.intrinsics import one_at_a_time
from cobweb.kernel.jit.structs import by_address
from cobweb.kernel.layout import (
    LIST_ROOM,
    MAX_CHILDREN,
    NONE,
    SLOT_BITS,
    SLOT_MASK,
    Floats,
    Ints,
    Store,
    aligned_zeros,
)

SPARE = MAX_CHILDREN  # a row of Probe.seen that belongs to no child


@by_address
class Probe(NamedTuple):
    """Cell 0 is a bin for counts nobody asked about. Common slots come next, then the rest."""

    ends: Ints  # where the common cells end, and where all cells end
    slots: Ints  # by cell
    counts: Floats  # by cell
    weights: Floats  # by cell
    cell_of: Ints  # by slot; 0 for a slot that is not in the probe
    pulls: Floats  # by slot: 2 · weight · count, or 0
    seen: Floats  # [child | SPARE, cell]: a concept's counts of the probe's slots


def new_probe(cells: int, slots: int) -> Probe:
    return Probe(
        ends=np.ones(2, np.int64),
        slots=np.zeros(cells + 1, np.int32),
        counts=np.zeros(cells + 1),
        weights=np.zeros(cells + 1),
        cell_of=np.zeros(slots, np.int32),
        pulls=aligned_zeros((slots,)),
        seen=np.zeros((SPARE + 1, cells + 1)),
    )


@inline
def clear_probe(probe: Probe) -> None:
    cell_of = probe.cell_of
    pulls = probe.pulls
    for slot in probe.slots[: probe.ends[1]]:
        one_at_a_time()
        cell_of[slot] = pulls[slot] = 0
    probe.ends[0] = probe.ends[1] = 1


@inline
def add_cell(store: Store, probe: Probe, slot: int, count: float, weight: float) -> int:
    """Add a cell and return its place. Every common slot must be added before any other."""
    cell: int = probe.ends[1]
    probe.slots[cell] = slot
    probe.counts[cell] = count
    probe.weights[cell] = weight
    probe.cell_of[slot] = cell
    probe.pulls[slot] = 2 * weight * count
    probe.ends[1] = cell + 1
    if slot < store.dense.shape[1]:
        probe.ends[0] = cell + 1
    return cell


@inline
def load_concept(store: Store, probe: Probe, index: int) -> None:
    """Make the probe hold those of a concept's values that shape the tree."""
    clear_probe(probe)
    concept = store.concepts[index]
    weights = store.slot_weight
    has_rare = False
    for slot in dense_slots(store, concept):
        one_at_a_time()
        if dense_count(store, concept, slot) > 0 and weights[slot] > 0:
            add_cell(store, probe, slot, dense_count(store, concept, slot), weights[slot])
    for rare in range(2):
        for place in table_of(store, index):
            one_at_a_time()
            slot = store.entries[place] & SLOT_MASK
            count = store.entries[place] >> SLOT_BITS
            if (slot >= store.dense.shape[1]) != rare:
                has_rare = True
            elif count > 0 and weights[slot] > 0:
                add_cell(store, probe, slot, float(count), weights[slot])
        if not has_rare:
            return


@routine
def drop_unseen(store: Store, probe: Probe, index: int) -> None:
    """Drop the rare values that a concept lacks, since nothing below it can have them either."""
    for cell in range(probe.ends[1] - 1, probe.ends[0] - 1, -1):
        slot = probe.slots[cell]
        last = probe.ends[1] - 1
        if count_of(store, index, slot) == 0:
            probe.slots[cell] = probe.slots[last]
            probe.counts[cell] = probe.counts[last]
            probe.weights[cell] = probe.weights[last]
            probe.cell_of[probe.slots[last]] = cell
            probe.cell_of[slot] = probe.pulls[slot] = 0
            probe.ends[1] = last


@inline
def look_up(store: Store, probe: Probe, index: int, seen: Floats) -> None:
    """Write a concept's count of each of the probe's slots into `seen`."""
    concept = store.concepts[index]
    end = probe.ends[1]
    start = 0
    if concept["dense"] != NONE:
        start = probe.ends[0]
        if concept["is_wide"]:
            _pick(store.wide[concept["dense"]], probe.slots, seen[:start])
        else:
            _pick(store.dense[concept["dense"]], probe.slots, seen[:start])
        if start == end:
            return
    if concept["room"] <= LIST_ROOM:
        for cell in range(start, end):
            seen[cell] = 0.0
        for place in table_of(store, index):
            one_at_a_time()
            entry = store.entries[place]
            seen[probe.cell_of[entry & SLOT_MASK]] = entry >> SLOT_BITS
    else:
        for cell in range(start, end):
            place = find_entry(store, index, probe.slots[cell])
            seen[cell] = store.entries[place] >> SLOT_BITS


@inline
def _pick(row: Any, slots: Ints, seen: Floats) -> None:
    for cell in range(len(seen)):
        one_at_a_time()
        seen[cell] = row[slots[cell]]
