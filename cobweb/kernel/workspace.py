"""The kernel cannot allocate, so it stops between items when the next might not fit."""

from typing import NamedTuple

import numpy as np

from cobweb.kernel.jit.decorators import entry, inline
from cobweb.kernel.jit.structs import by_address
from cobweb.kernel.layout import LIST_ROOM, MAX_CHILDREN, NONE, ROOT, Extent, Floats, Ints, Store
from cobweb.kernel.probe import SPARE, Probe, new_probe

MAX_MERGES = 8  # for one item; this bounds the memory that placing it can take


MAX_STEPS = 4096

# The rows of Work.trials.
SHARED = 0  # the child's overlap with the item
JOINED = 1  # its term with the item in it
GAIN = 2  # how far that is above its term now


@by_address
class Workspace(NamedTuple):
    """Scratch memory for placing an *item*: a row or a subtree, held as a loose concept."""

    probe: Probe
    children: Ints
    trials: Floats  # [SHARED | JOINED | GAIN, child]; column SPARE is for the merged pair
    tally: Floats  # zeros, by slot
    steps: Ints  # how many operators the latest item took, then which
    # If it has any rows, by step: the ids of the concept and its best two children, the operator
    # taken, and the utility of each.
    decisions: Floats


def new_workspace(cells: int, slots: int, decisions: int = 0) -> Workspace:
    return Workspace(
        probe=new_probe(cells, slots),
        children=np.zeros(MAX_CHILDREN, np.int64),
        trials=np.zeros((3, SPARE + 1)),
        tally=np.zeros(slots),
        steps=np.zeros(MAX_STEPS + 1, np.int16),
        decisions=np.empty((decisions, 8)),
    )


@inline
def table_cost(size: int) -> int:
    """The most entries a table uses up while it grows to `size`, outgrown copies included."""
    return 7 * size + 4 * LIST_ROOM


@inline
def _headroom(store: Store, work: Workspace) -> Extent:
    root = store.concepts[ROOT]
    largest_table = root["size"] + store.dense.shape[1] + len(work.probe.slots)
    passed = int(root["height"]) + MAX_MERGES + 4
    return Extent(MAX_MERGES + 2, MAX_MERGES + 2, passed, passed * table_cost(largest_table))


@entry
def headroom(store: Store, work: Workspace) -> Extent:
    """The most that placing one item can take."""
    return _headroom(store, work)


@inline
def needs_memory(store: Store, work: Workspace) -> bool:
    state = store.state[0]
    (concepts, dense, wide, entries) = _headroom(store, work)
    return bool(
        state["concepts_used"] + concepts > len(store.concepts)
        or state["dense_used"] + dense > len(store.dense)
        or state["wide_used"] + wide > len(store.wide)
        or state["entries_used"] + entries > len(store.entries)
    )


@inline
def needs_care(store: Store, work: Workspace) -> bool:
    """Whether the tree must be rebalanced, folded or given more memory before the next item."""
    state = store.state[0]
    untidy = state["too_tall"] != NONE or state["concepts"] > state["max_concepts"]
    return bool(untidy or needs_memory(store, work))
