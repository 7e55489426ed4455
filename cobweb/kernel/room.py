"""The kernel cannot allocate, so it stops between items when the next might not fit."""

from cobweb.kernel.compiler.decorators import entry, inline
from cobweb.kernel.layout import LIST_ROOM, NONE, ROOT, Extent, Store
from cobweb.kernel.operators import Work

MAX_MERGES = 8  # for one item; this bounds the memory that placing it can take


@inline
def table_cost(size: int) -> int:
    """The most entries a table uses up while it grows to `size`, outgrown copies included."""
    return 7 * size + 4 * LIST_ROOM


@inline
def _headroom(store: Store, work: Work) -> Extent:
    root = store.concepts[ROOT]
    largest_table = root["size"] + store.dense.shape[1] + len(work.probe.slots)
    passed = int(root["height"]) + MAX_MERGES + 4
    return Extent(MAX_MERGES + 2, MAX_MERGES + 2, passed, passed * table_cost(largest_table))


@entry
def headroom(store: Store, work: Work) -> Extent:
    """The most that placing one item can take."""
    return _headroom(store, work)


@inline
def needs_memory(store: Store, work: Work) -> bool:
    state, (concepts, dense, wide, entries) = store.state[0], _headroom(store, work)
    return bool(
        state["concepts_used"] + concepts > len(store.concepts)
        or state["dense_used"] + dense > len(store.dense)
        or state["wide_used"] + wide > len(store.wide)
        or state["entries_used"] + entries > len(store.entries)
    )


@inline
def needs_care(store: Store, work: Work) -> bool:
    """Whether the tree must be rebalanced, folded or given more memory before the next item."""
    state = store.state[0]
    untidy = state["too_tall"] != NONE or state["concepts"] > state["max_concepts"]
    return bool(untidy or needs_memory(store, work))
