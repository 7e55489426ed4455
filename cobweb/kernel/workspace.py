"""Scratch memory for the descent, and the test of whether the store can take another item.

The kernel cannot allocate. So it is handed a `Workspace`, and it stops between items when the next
might not fit in the store.
"""

from typing import NamedTuple

import numpy as np

from cobweb.kernel.jit.decorators import entry, inline
from cobweb.kernel.jit.structs import by_address
from cobweb.kernel.layout import LIST_ROOM, MAX_CHILDREN, NONE, ROOT, Extent, Floats, Ints, Store
from cobweb.kernel.sparse_counts import SPARE, SparseCounts, new_sparse_counts

MAX_MERGES = 8  # for one item; this bounds the memory that placing it can take
MAX_STEPS = 4096  # operators that are recorded for one item

# The rows of Workspace.trials.
OVERLAP = 0  # the child's overlap with the item
JOINED = 1  # its score with the item in it
GAIN = 2  # how far that is above its score now


@by_address
class Workspace(NamedTuple):
    """The buffers that the descent writes to, and its record of the latest item's operators.

    Nothing here is part of the tree. Outside a descent, `sparse`, `children` and `tally` are
    borrowed by whatever else changes a tree.
    """

    sparse: SparseCounts  # the item's nominal values
    children: Ints  # the indexes of the current concept's children
    trials: Floats  # [OVERLAP | JOINED | GAIN, child]; column SPARE is for the merged pair
    tally: Floats  # by slot; all zeros between uses
    steps: Ints  # how many operators the latest item took, then which
    # By step: the ids of the concept and its best two children, the operator taken, and the
    # utility of each. It has no rows unless a replay asks for them.
    decisions: Floats


def new_workspace(cells: int, slots: int, decisions: int = 0) -> Workspace:
    """A workspace for items of at most `cells` values, in a store of this many slots."""
    return Workspace(
        sparse=new_sparse_counts(cells, slots),
        children=np.zeros(MAX_CHILDREN, np.int64),
        trials=np.zeros((3, SPARE + 1)),
        tally=np.zeros(slots),
        steps=np.zeros(MAX_STEPS + 1, np.int16),
        decisions=np.empty((decisions, 8)),
    )


@inline
def record_decision(
    store: Store,
    work: Workspace,
    node: int,
    operator: int,
    best: int,
    second: int,
    utilities: tuple[float, float, float, float],
) -> None:
    """Append one step to `work.steps`, and to `work.decisions` if those are kept."""
    step = work.steps[0]
    if step < MAX_STEPS:
        work.steps[0] = step + 1
        work.steps[step + 1] = operator
    if step < len(work.decisions):
        concepts = store.concepts
        decision = work.decisions[step]
        decision[0] = concepts[node]["id"]
        decision[1] = NONE if best == NONE else concepts[work.children[best]]["id"]
        decision[2] = NONE if second == NONE else concepts[work.children[second]]["id"]
        decision[3] = operator
        for each in range(4):
            decision[4 + each] = utilities[each] / concepts[node]["count"]


@inline
def table_cost(size: int) -> int:
    """The most entries a table uses up while it grows to `size`, outgrown copies included."""
    return 7 * size + 4 * LIST_ROOM


@inline
def _headroom(store: Store, work: Workspace) -> Extent:
    root = store.concepts[ROOT]
    largest_table = root["size"] + store.dense.shape[1] + len(work.sparse.slots)
    longest_path = int(root["height"]) + MAX_MERGES + 4
    return Extent(
        MAX_MERGES + 2, MAX_MERGES + 2, longest_path, longest_path * table_cost(largest_table)
    )


@entry
def headroom(store: Store, work: Workspace) -> tuple[int, int, int, int]:
    """The most that placing one item can take, as the fields of an `Extent`."""
    concepts, dense, wide, entries = _headroom(store, work)
    return concepts, dense, wide, entries


@inline
def needs_memory(store: Store, work: Workspace) -> bool:
    """Whether placing one more item might overrun an array."""
    state = store.state[0]
    concepts, dense, wide, entries = _headroom(store, work)
    return bool(
        state["concepts_used"] + concepts > len(store.concepts)
        or state["dense_used"] + dense > len(store.dense)
        or state["wide_used"] + wide > len(store.wide)
        or state["entries_used"] + entries > len(store.entries)
    )


@inline
def needs_maintenance(store: Store, work: Workspace) -> bool:
    """Whether the tree must first be rebalanced, compressed or given more memory."""
    state = store.state[0]
    is_too_tall = state["too_tall"] != NONE
    is_over_cap = state["concepts"] > state["max_concepts"]
    return bool(is_too_tall or is_over_cap or needs_memory(store, work))
