"""The nominal values of one row or item, as a sparse vector to compare with many concepts."""

from typing import NamedTuple

import numpy as np

from cobweb.kernel.counts import count_of, dense_count, dense_slots, find_entry, table_of
from cobweb.kernel.jit.decorators import inline, routine
from cobweb.kernel.jit.intrinsics import keep_scalar
from cobweb.kernel.jit.structs import by_address
from cobweb.kernel.layout import (
    LIST_ROOM,
    MAX_CHILDREN,
    NONE,
    SLOT_BITS,
    SLOT_MASK,
    DenseRow,
    Floats,
    Ints,
    Store,
    aligned_zeros,
)

SPARE = MAX_CHILDREN  # a row of SparseCounts.looked_up that belongs to no child
COMMON, ALL = range(2)  # the places in SparseCounts.ends


@by_address
class SparseCounts(NamedTuple):
    """A list of cells, each a slot with its count, and an index from slots back to cells.

    Cell 0 is a bin for counts that nobody asked about. Common slots come next, then the rare ones.
    """

    ends: Ints  # where the common cells end, and where all cells end
    slots: Ints  # by cell
    counts: Floats  # by cell
    weights: Floats  # by cell
    cell_of: Ints  # by slot; 0 for a slot that is not listed
    coefficients: Floats  # by slot: 2 · weight · count, or 0; times counts, this gives an overlap
    looked_up: Floats  # [child | SPARE, cell]: a concept's counts of the listed slots


def new_sparse_counts(cells: int, slots: int) -> SparseCounts:
    return SparseCounts(
        ends=np.ones(2, np.int64),
        slots=np.zeros(cells + 1, np.int32),
        counts=np.zeros(cells + 1),
        weights=np.zeros(cells + 1),
        cell_of=np.zeros(slots, np.int32),
        coefficients=aligned_zeros((slots,)),
        looked_up=np.zeros((SPARE + 1, cells + 1)),
    )


@inline
def clear_sparse_counts(sparse: SparseCounts) -> None:
    cell_of = sparse.cell_of
    coefficients = sparse.coefficients
    for slot in sparse.slots[: sparse.ends[ALL]]:
        keep_scalar()
        cell_of[slot] = 0
        coefficients[slot] = 0
    sparse.ends[COMMON] = 1
    sparse.ends[ALL] = 1


@inline
def add_cell(store: Store, sparse: SparseCounts, slot: int, count: float, weight: float) -> int:
    """Add a cell and return its place. Every common slot must be added before any other."""
    cell: int = sparse.ends[ALL]
    sparse.slots[cell] = slot
    sparse.counts[cell] = count
    sparse.weights[cell] = weight
    sparse.cell_of[slot] = cell
    sparse.coefficients[slot] = 2 * weight * count
    sparse.ends[ALL] = cell + 1
    if slot < store.dense.shape[1]:
        sparse.ends[COMMON] = cell + 1
    return cell


@inline
def load_concept(store: Store, sparse: SparseCounts, index: int) -> None:
    """List those of a concept's values that have a weight."""
    clear_sparse_counts(sparse)
    concept = store.concepts[index]
    weights = store.slot_weight
    has_rare = False
    for slot in dense_slots(store, concept):
        keep_scalar()
        if dense_count(store, concept, slot) > 0 and weights[slot] > 0:
            add_cell(store, sparse, slot, dense_count(store, concept, slot), weights[slot])
    for rare in range(2):  # one pass for the common slots, then one for the rare
        for place in table_of(store, index):
            keep_scalar()
            slot = store.entries[place] & SLOT_MASK
            count = store.entries[place] >> SLOT_BITS
            if (slot >= store.dense.shape[1]) != rare:
                has_rare = True
            elif count > 0 and weights[slot] > 0:
                add_cell(store, sparse, slot, float(count), weights[slot])
        if not has_rare:
            return


@routine
def drop_unseen(store: Store, sparse: SparseCounts, index: int) -> None:
    """Drop the rare values that a concept lacks, since nothing below it can have them either."""
    for cell in range(sparse.ends[ALL] - 1, sparse.ends[COMMON] - 1, -1):
        slot = sparse.slots[cell]
        last = sparse.ends[ALL] - 1
        if count_of(store, index, slot) == 0:
            sparse.slots[cell] = sparse.slots[last]
            sparse.counts[cell] = sparse.counts[last]
            sparse.weights[cell] = sparse.weights[last]
            sparse.cell_of[sparse.slots[last]] = cell
            sparse.cell_of[slot] = 0
            sparse.coefficients[slot] = 0
            sparse.ends[ALL] = last


@inline
def look_up(store: Store, sparse: SparseCounts, index: int, looked_up: Floats) -> None:
    """Write a concept's count of each listed slot into `looked_up`."""
    concept = store.concepts[index]
    end = sparse.ends[ALL]
    start = 0
    if concept["dense"] != NONE:
        start = sparse.ends[COMMON]
        if concept["is_wide"]:
            _gather(store.wide[concept["dense"]], sparse.slots, looked_up[:start])
        else:
            _gather(store.dense[concept["dense"]], sparse.slots, looked_up[:start])
        if start == end:
            return
    if concept["room"] <= LIST_ROOM:
        for cell in range(start, end):
            looked_up[cell] = 0.0
        for place in table_of(store, index):
            keep_scalar()
            entry = store.entries[place]
            looked_up[sparse.cell_of[entry & SLOT_MASK]] = entry >> SLOT_BITS
    else:
        for cell in range(start, end):
            place = find_entry(store, index, sparse.slots[cell])
            looked_up[cell] = store.entries[place] >> SLOT_BITS


@inline
def _gather(row: DenseRow, slots: Ints, looked_up: Floats) -> None:
    for cell in range(len(looked_up)):
        keep_scalar()
        looked_up[cell] = row[slots[cell]]
