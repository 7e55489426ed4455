"""Hierarchical redistribution (Fisher, 1996): taking subtrees out and placing them again."""

from cobweb.kernel.category_utility import (
    LARGE_TABLE,
    overlap_with,
    score_of,
    update_cached_overlaps,
)
from cobweb.kernel.cobweb import descend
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
from cobweb.kernel.sparse_counts import SPARE, load_concept
from cobweb.kernel.workspace import Workspace, needs_maintenance


@entry
def redistribute(store: Store, work: Workspace, ids: Ints, start: int) -> int:
    """Move the concepts from `start` on until maintenance is due; return the next to move."""
    for i in range(start, len(ids)):
        if needs_maintenance(store, work):
            return i
        index = locate(store, ids[i])
        if index != NONE and store.concepts[index]["count"] < store.concepts[ROOT]["count"]:
            withdraw(store, work, index)
            descend(store, work, index, True)
    return len(ids)


@inline
def withdraw(store: Store, work: Workspace, index: int) -> None:
    """Take a subtree out of the tree and out of its ancestors' statistics."""
    parent = store.concepts[index]["parent"]
    unlink(store, index)
    subtract_from_ancestors(store, work, index, parent)
    if parent != ROOT and list_children(store, parent, work.children) == 1:
        only_child = work.children[0]
        promote_children(store, parent)
        parent = store.concepts[only_child]["parent"]
    update_heights(store, parent, NONE, parent)


@routine
def subtract_from_ancestors(store: Store, work: Workspace, index: int, ancestor: int) -> None:
    """Take an item's rows out of a concept and those above it. A leaf keeps its moments."""
    item = store.concepts[index]
    looked_up = work.sparse.looked_up[SPARE]
    load_concept(store, work.sparse, index)
    while ancestor != NONE:
        concept = store.concepts[ancestor]
        is_cached = concept["size"] > LARGE_TABLE and ancestor != ROOT and concept["height"] > 0
        if is_cached:
            _update_overlaps_with_siblings(store, work, ancestor)
        add_counts(store, index, ancestor, -1)
        overlap = overlap_with(store, work.sparse, ancestor, looked_up)
        concept["sum_sq_counts"] -= item["sum_sq_counts"] + overlap
        concept["count"] -= item["count"]
        concept["cells"] -= item["cells"]
        concept["stamp"] = 0
        # Subtracting moments would lose precision when the subtree holds an outlier.
        if ancestor == ROOT or not is_leaf(store, ancestor):
            clear_moments(store.moments[ancestor])
        n_children = list_children(store, ancestor, work.children)
        for child in work.children[:n_children]:
            pool_moments(store, ancestor, child, ancestor)
        if is_cached:
            score_of(store, ancestor)  # the tick that its overlaps were stamped with
        ancestor = concept["parent"]


@inline
def _update_overlaps_with_siblings(store: Store, work: Workspace, index: int) -> None:
    """Keep them current as a concept loses the item. Working them out again takes every value."""
    siblings = work.children[: list_children(store, store.concepts[index]["parent"], work.children)]
    place = 0
    while siblings[place] != index:
        place += 1
    update_cached_overlaps(store, work.sparse, siblings, place, -1.0)
