"""Walking an item down from the root to its place."""

from cobweb.kernel.compiler.decorators import entry, inline, routine
from cobweb.kernel.compiler.intrinsics import one_at_a_time
from cobweb.kernel.compiler.lanes import LANES
from cobweb.kernel.compiler.pinning import Pinned, contents_of
from cobweb.kernel.concepts import (
    adopt,
    blank,
    dissolve,
    enrol,
    is_leaf,
    link,
    pour,
    release,
    settle_heights,
)
from cobweb.kernel.counts import add_to_table, count_of, reserve, shaping_values, table_of
from cobweb.kernel.layout import (
    EMPTY,
    HOLE,
    KNOWN,
    LIST_ROOM,
    M2,
    MEAN,
    NONE,
    ROOT,
    SCRATCH,
    SLOT_BITS,
    SLOT_MASK,
    WEIGHT,
    Ints,
    Rows,
    Store,
)
from cobweb.kernel.moments import follow_scales, full_weight, pool_moments, set_numbers
from cobweb.kernel.operators import (
    CREATE,
    INSERT,
    JOINED,
    MAX_STEPS,
    MERGE,
    SHARED,
    SPLIT,
    Choice,
    Work,
    choose,
)
from cobweb.kernel.probe import SPARE, drop_unseen, load_concept, look_up
from cobweb.kernel.purity import (
    LARGE_TABLE,
    by_information,
    carry_overlaps,
    overlap_with,
    purity_of_count,
)
from cobweb.kernel.room import MAX_MERGES, needs_care
from cobweb.kernel.utility import joined_term, set_term, term_of
from cobweb.kernel.watching import wants_review

Learner = Pinned[tuple[Store, Work, Ints]]  # and a window's ring of leaves
Batch = Pinned[tuple[Rows, Ints]]  # and a place for each one's leaf id


@entry
def learn_rows(learner: Learner, batch: Batch, start: int) -> int:
    """Learn rows from `start` until they end or the tree needs care; return the next to learn."""
    (store, work, _), (rows, leaf_ids) = contents_of(learner), contents_of(batch)
    for row in range(start, len(leaf_ids)):
        if needs_care(store, work) or wants_review(store, rows.numbers[row]):
            return row
        leaf = place(store, work, loose_row(store, rows, row), False)
        leaf_ids[row] = store.concepts[leaf]["id"]
    return len(leaf_ids)


@inline
def loose_row(store: Store, rows: Rows, row: int) -> int:
    index = blank(store)
    concept, slots = store.concepts[index], rows.slots[rows.starts[row] : rows.starts[row + 1]]
    present = 0
    for cell in range(len(slots)):
        one_at_a_time()
        present += slots[cell] != HOLE
    if present > 0:
        reserve(store, index, present)
    table, weights, listed, cells = store.entries[concept["table"] :], store.slot_weight, 0, 0.0
    for slot in slots:
        one_at_a_time()
        if slot != HOLE:
            cells += weights[slot]
            if present <= LIST_ROOM:
                table[listed], listed = 1 << SLOT_BITS | slot, listed + 1
            else:
                add_to_table(store, index, slot, 1)
    concept["count"], concept["size"] = 1.0, concept["size"] + listed
    concept["cells"], concept["purity"] = cells, cells * purity_of_count(store, 1.0)
    set_numbers(store, index, rows.numbers[row])
    return index


@routine
def place(store: Store, work: Work, item: int, moving: bool) -> int:
    """Put a loose concept into the tree, and return the concept that holds its rows.

    An item that is `moving` within the tree keeps its id, and cannot split a child of the root,
    because split is scored without it and so might lower the root's utility.
    """
    last, parent, before = ROOT, ROOT, _enter_root(store, work, item)
    merges, work.steps[0], reached_leaf, regrouped = 0, 0, False, NONE
    while not reached_leaf:
        may_split = parent != ROOT or not moving
        choice = choose(store, work, parent, item, before, merges < MAX_MERGES, may_split)
        _record(store, work, parent, choice)
        if choice.operator != INSERT and regrouped == NONE:
            regrouped = parent
        if choice.operator == CREATE:
            break
        trial, child = choice.best, work.children[choice.best]
        if choice.operator == SPLIT:
            dissolve(store, child)
            continue
        reached_leaf = choice.operator == INSERT and is_leaf(store, child)
        if choice.operator == MERGE:
            child = adopt(store, child, work.children[choice.second], choice.pair_overlap)
            trial, merges = SPARE, merges + 1
        elif reached_leaf and (moving or not _same_rows(store, work, trial, item)):
            child = adopt(store, child, EMPTY, 0.0)
        elif store.concepts[child]["size"] > LARGE_TABLE:
            carry_overlaps(store, work.probe, work.children[: choice.width], trial)
        last, parent = parent, child
        before = _receive(
            store, work, child, item, work.trials[SHARED, trial], work.trials[JOINED, trial]
        )

    holder = item
    if parent != ROOT and is_leaf(store, parent):
        release(store, item)
        holder = parent
    else:
        link(store, parent, item)
        if not moving:
            enrol(store, item, NONE)
    settle_heights(store, parent, parent, last if regrouped == NONE else regrouped)
    store.state[0]["last_leaf"], store.state[0]["full_weight"] = holder, 0.0
    return holder


@inline
def _enter_root(store: Store, work: Work, item: int) -> float:
    load_concept(store, work.probe, item)
    pool_moments(store, ROOT, item, SCRATCH)
    follow_scales(store, store.moments[SCRATCH])
    if store.scales.shape[1] >= LANES and not by_information(store):  # or there is no gain
        rows = store.concepts[ROOT]["count"] + store.concepts[item]["count"]
        store.state[0]["full_weight"] = full_weight(store.scales, store.moments[SCRATCH], rows)
    shared = overlap_with(store, work.probe, ROOT, work.probe.seen[SPARE])
    return _receive(store, work, ROOT, item, shared, joined_term(store, ROOT, item, shared))


@inline
def _receive(
    store: Store, work: Work, index: int, item: int, shared: float, joined: float
) -> float:
    """Count the item in a concept, and return the term that the concept had before."""
    before = term_of(store, index)
    if work.probe.ends[1] > work.probe.ends[0]:
        drop_unseen(store, work.probe, index)
    pour(store, item, index)
    store.concepts[index]["purity"] += store.concepts[item]["purity"] + shared
    set_term(store, index, joined)
    return before


@inline
def _record(store: Store, work: Work, parent: int, choice: Choice) -> None:
    step = work.steps[0]
    if step < MAX_STEPS:
        work.steps[0], work.steps[step + 1] = step + 1, choice.operator
    if step < len(work.decisions):
        decision, concepts = work.decisions[step], store.concepts
        decision[0], decision[3] = concepts[parent]["id"], choice.operator
        decision[1] = concepts[work.children[choice.best]]["id"] if choice.width > 0 else NONE
        decision[2] = concepts[work.children[choice.second]]["id"] if choice.width > 1 else NONE
        for operator in range(4):
            decision[4 + operator] = choice.scores[operator] / concepts[parent]["count"]


@routine
def _same_rows(store: Store, work: Work, child: int, item: int) -> bool:
    """Whether a leaf and the item hold copies of one row, in the columns that shape the tree.

    In a window the carried columns count too, so that its oldest row is known by its leaf.
    """
    leaf, probe, in_window = work.children[child], work.probe, store.state[0]["window"] > 0
    leaf_rows, item_rows = store.concepts[leaf]["count"], store.concepts[item]["count"]
    if in_window:
        if store.concepts[leaf]["size"] != store.concepts[item]["size"]:
            return False
        for at in table_of(store, item):
            if store.entries[at] and not count_of(store, leaf, store.entries[at] & SLOT_MASK):
                return False
    look_up(store, probe, leaf, probe.seen[child])
    for cell in range(1, probe.ends[1]):
        if probe.seen[child, cell] != leaf_rows or probe.counts[cell] != item_rows:
            return False
    for column in range(store.scales.shape[1]):
        ours, theirs = store.moments[leaf, :, column], store.moments[item, :, column]
        unknown = ours[KNOWN] + theirs[KNOWN] == 0
        known = ours[KNOWN] + theirs[KNOWN] == leaf_rows + item_rows
        equal = known and ours[MEAN] == theirs[MEAN] and ours[M2] + theirs[M2] == 0
        if (in_window or store.scales[WEIGHT, column] > 0) and not (unknown or equal):
            return False
    return shaping_values(store, leaf) == shaping_values(store, item) == probe.ends[1] - 1
