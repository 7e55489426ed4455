"""Sending rows to the parts of a tree that are learned separately, and joining those parts."""

from cobweb.kernel.category_utility import recompute_sums, tolerance
from cobweb.kernel.cobweb import try_children
from cobweb.kernel.concepts import (
    add_stats,
    assign_id,
    free_concept,
    is_leaf,
    link,
    new_concept,
    promote_children,
    update_heights,
)
from cobweb.kernel.counts import give_dense_row
from cobweb.kernel.items import row_as_item
from cobweb.kernel.jit.decorators import entry
from cobweb.kernel.layout import NONE, ROOT, Ints, Rows, Store
from cobweb.kernel.sparse_counts import load_concept
from cobweb.kernel.workspace import Workspace


@entry
def route_rows(store: Store, work: Workspace, part_of: Ints, rows: Rows, parts: Ints) -> None:
    """Follow the children that gain most from each row, down to a concept that has a part."""
    for row in range(len(parts)):
        index = ROOT
        item = row_as_item(store, rows, row)
        load_concept(store, work.sparse, item)
        while part_of[index] == NONE:
            _, _, best, _ = try_children(store, work, index, item, tolerance(store, index))
            index = work.children[best]
        parts[row] = part_of[index]
        free_concept(store, item)


@entry
def join(store: Store, children: Ints, is_top: bool) -> int:
    """Hang detached subtrees from the empty root, or else from a new concept. Return its index."""
    index = ROOT
    if not is_top:
        index = new_concept(store)
        give_dense_row(store, index)
        assign_id(store, index, NONE)
    for child in children:
        link(store, index, child)
        add_stats(store, child, index)
    recompute_sums(store, index)
    if len(children) == 1 and not is_leaf(store, children[0]):
        promote_children(store, children[0])
    update_heights(store, index, index, index)
    return index
