"""Hierarchical redistribution: taking subtrees out and placing them again."""

from cobweb.kernel.category_utility import overlap_with
from cobweb.kernel.cobweb import place
from cobweb.kernel.concepts import (
    is_leaf,
    list_children,
    locate,
    promote_children,
    unlink,
    update_heights,
)
from cobweb.kernel.counts import add_counts
from cobweb.kernel.jit.decorators import entry, inline, routine
from cobweb.kernel.layout import NONE, ROOT, Ints, Store
from cobweb.kernel.moments import clear_moments, pool_moments
from cobweb.kernel.probe import SPARE, load_concept
from cobweb.kernel.workspace import Workspace, needs_care


@entry
def redistribute(store: Store, work: Workspace, ids: Ints, start: int) -> int:
    """Move the concepts from `start` on until the tree needs care; return the next to move."""
    for turn in range(start, len(ids)):
        if needs_care(store, work):
            return turn
        index = locate(store, ids[turn])
        if index != NONE and store.concepts[index]["count"] < store.concepts[ROOT]["count"]:
            withdraw(store, work, index)
            place(store, work, index, True)
    return len(ids)


@inline
def withdraw(store: Store, work: Workspace, index: int) -> None:
    """Take a subtree out of the tree and out of its ancestors' statistics."""
    parent = store.concepts[index]["parent"]
    unlink(store, index)
    discount(store, work, index, parent)
    if parent != ROOT and list_children(store, parent, work.children) == 1:
        only_child = work.children[0]
        promote_children(store, parent)
        parent = store.concepts[only_child]["parent"]
    update_heights(store, parent, NONE, parent)


@routine
def discount(store: Store, work: Workspace, index: int, ancestor: int) -> None:
    """Take a loose concept's rows out of another and those above it. A leaf keeps its moments."""
    item = store.concepts[index]
    seen = work.probe.seen[SPARE]
    load_concept(store, work.probe, index)
    while ancestor != NONE:
        concept = store.concepts[ancestor]
        add_counts(store, index, ancestor, -1)
        concept["purity"] -= item["purity"] + overlap_with(store, work.probe, ancestor, seen)
        concept["count"] -= item["count"]
        concept["cells"] -= item["cells"]
        concept["stamp"] = 0
        # Subtracting moments would lose precision when the subtree holds an outlier.
        if ancestor == ROOT or not is_leaf(store, ancestor):
            clear_moments(store.moments[ancestor])
        for child in work.children[: list_children(store, ancestor, work.children)]:
            pool_moments(store, ancestor, child, ancestor)
        ancestor = concept["parent"]
