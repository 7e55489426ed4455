"""Rows as items. An *item* is what the descent places: a concept that is not yet in the tree."""

from cobweb.kernel.category_utility import square_or_xlogx
from cobweb.kernel.concepts import new_concept
from cobweb.kernel.counts import add_to_table, count_of, n_weighted_values, reserve, table_of
from cobweb.kernel.jit.decorators import inline, routine
from cobweb.kernel.jit.intrinsics import keep_scalar
from cobweb.kernel.layout import (
    KNOWN,
    LIST_ROOM,
    M2,
    MEAN,
    MISSING,
    SLOT_BITS,
    SLOT_MASK,
    WEIGHT,
    Rows,
    Store,
)
from cobweb.kernel.moments import set_numbers
from cobweb.kernel.sparse_counts import ALL, look_up
from cobweb.kernel.workspace import Workspace


@inline
def row_as_item(store: Store, rows: Rows, row: int) -> int:
    """Make a concept of one row, outside the tree, and return its index."""
    index = new_concept(store)
    concept = store.concepts[index]
    slots = rows.slots[rows.starts[row] : rows.starts[row + 1]]
    n_present = 0
    for cell in range(len(slots)):
        keep_scalar()
        n_present += slots[cell] != MISSING  # no branch, since missing values come at random
    if n_present > 0:
        reserve(store, index, n_present)
    table = store.entries[concept["table"] :]
    weights = store.slot_weight
    n_listed = 0
    cells = 0.0
    for slot in slots:
        keep_scalar()
        if slot != MISSING:
            cells += weights[slot]
            if n_present <= LIST_ROOM:
                table[n_listed] = 1 << SLOT_BITS | slot
                n_listed += 1
            else:
                add_to_table(store, index, slot, 1)
    concept["count"] = 1.0
    concept["size"] += n_listed
    concept["cells"] = cells
    concept["sum_sq_counts"] = cells * square_or_xlogx(store, 1.0)
    set_numbers(store, index, rows.numbers[row])
    return index


@routine
def holds_same_row(store: Store, work: Workspace, place: int, item: int) -> bool:
    """Whether the item and the leaf `work.children[place]` hold copies of one row.

    Only columns with a weight count. In a window all do, so that its oldest row is known by its
    leaf.
    """
    leaf = work.children[place]
    in_window = store.state[0]["window"] > 0
    if in_window:
        if store.concepts[leaf]["size"] != store.concepts[item]["size"]:
            return False
        for at in table_of(store, item):
            if store.entries[at] and not count_of(store, leaf, store.entries[at] & SLOT_MASK):
                return False

    sparse = work.sparse
    leaf_rows = store.concepts[leaf]["count"]
    item_rows = store.concepts[item]["count"]
    look_up(store, sparse, leaf, sparse.looked_up[place])
    for cell in range(1, sparse.ends[ALL]):
        if sparse.looked_up[place, cell] != leaf_rows or sparse.counts[cell] != item_rows:
            return False

    for column in range(store.scales.shape[1]):
        in_leaf = store.moments[leaf, :, column]
        in_item = store.moments[item, :, column]
        known = in_leaf[KNOWN] + in_item[KNOWN]
        is_equal = (
            known == leaf_rows + item_rows
            and in_leaf[MEAN] == in_item[MEAN]
            and in_leaf[M2] + in_item[M2] == 0
        )
        matters = in_window or store.scales[WEIGHT, column] > 0
        if matters and known != 0 and not is_equal:
            return False
    return n_weighted_values(store, leaf) == n_weighted_values(store, item) == sparse.ends[ALL] - 1
