"""Taking rows out of the tree: those that are named, or the oldest of a window."""

from cobweb.kernel.category_utility import measure
from cobweb.kernel.cobweb import Batch, Learner, loose_row, place
from cobweb.kernel.concepts import free_concept, locate, new_concept
from cobweb.kernel.counts import add_to_table, reserve, table_of
from cobweb.kernel.jit.decorators import entry, inline, routine
from cobweb.kernel.jit.structs import contents_of
from cobweb.kernel.layout import KNOWN, M2, MEAN, ROOT, SLOT_MASK, Floats, Ints, Store, Summaries
from cobweb.kernel.refine import discount, withdraw
from cobweb.kernel.staleness import needs_refit
from cobweb.kernel.summaries import loose_summary
from cobweb.kernel.workspace import Workspace, needs_care


@entry
def forget_rows(store: Store, work: Workspace, leaf_ids: Ints, rows: Summaries, start: int) -> int:
    """Take each row out of its leaf, from `start` until the tree needs care; return the next."""
    for turn in range(start, len(leaf_ids)):
        if needs_care(store, work):
            return turn
        _take_out(store, work, locate(store, leaf_ids[turn]), loose_summary(store, rows, turn))
    return len(leaf_ids)


@entry
def learn_in_window(learner: Learner, batch: Batch, start: int) -> int:
    """Like `learn_rows`. `recent` is a ring of the rows' leaves, with ROOT where there is none."""
    (store, work, recent) = contents_of(learner)
    (rows, leaf_ids) = contents_of(batch)
    for row in range(start, len(leaf_ids)):
        if needs_care(store, work) or needs_refit(store, rows.numbers[row]):
            return row
        turn = (int(store.concepts[ROOT]["count"]) + store.state[0]["forgotten"]) % len(recent)
        if recent[turn] != ROOT:
            oldest = locate(store, recent[turn])
            _take_out(store, work, oldest, _one_row_of(store, oldest))
        leaf = place(store, work, loose_row(store, rows, row), False)
        leaf_ids[row] = recent[turn] = store.concepts[leaf]["id"]
    return len(leaf_ids)


@inline
def _one_row_of(store: Store, leaf: int) -> int:
    """A loose concept, or the leaf itself. In a window, a leaf's rows are equal in every column."""
    rows = store.concepts[leaf]["count"]
    if rows == 1:
        return leaf
    index = new_concept(store)
    reserve(store, index, store.concepts[leaf]["size"] + 1)
    for at in table_of(store, leaf):
        if store.entries[at] > SLOT_MASK:
            add_to_table(store, index, store.entries[at] & SLOT_MASK, 1)
    for column in range(store.moments.shape[2]):
        store.moments[index, KNOWN, column] = store.moments[leaf, KNOWN, column] > 0
        store.moments[index, MEAN, column] = store.moments[leaf, MEAN, column]
    store.concepts[index]["count"] = 1.0
    measure(store, index)
    return index


@routine
def _take_out(store: Store, work: Workspace, leaf: int, row: int) -> None:
    store.state[0]["forgotten"] += 1
    if store.concepts[leaf]["count"] > 1:
        _subtract_numbers(store.moments[leaf], store.moments[row])
        discount(store, work, row, leaf)
    else:
        withdraw(store, work, leaf)
        if row != leaf:
            free_concept(store, leaf)
    free_concept(store, row)


@inline
def _subtract_numbers(moments: Floats, row: Floats) -> None:
    for column in range(moments.shape[1]):
        if row[KNOWN, column] > 0 and moments[KNOWN, column] > 0:
            left = moments[KNOWN, column] - 1
            mean = moments[MEAN, column]
            gap = (row[MEAN, column] - mean) * (moments[M2, column] > 0)
            moments[KNOWN, column] = left
            moments[MEAN, column] = mean - gap / left if left > 0 else 0.0
            squares = moments[M2, column] - gap * gap * (left + 1) / max(left, 1.0)
            is_spread = left > 1 and squares > 1e-12 * moments[M2, column]
            moments[M2, column] = squares if is_spread else 0.0
