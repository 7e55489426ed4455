"""Choosing among insert, create, merge and split at one concept."""

from typing import NamedTuple

import numpy as np

from cobweb.kernel.category_utility import (
    LARGE_TABLE,
    by_information,
    carry_overlaps,
    joined_term,
    overlap_with,
    probe_overlap,
    score_of_count,
    set_term,
    sibling_overlap,
    term,
    term_of,
    tolerance,
)
from cobweb.kernel.concepts import (
    add_stats,
    assign_id,
    free_concept,
    is_leaf,
    link,
    new_concept,
    new_parent,
    promote_children,
    update_heights,
)
from cobweb.kernel.counts import add_to_table, count_of, reserve, shaping_values, table_of
from cobweb.kernel.jit.decorators import entry, inline, routine
from cobweb.kernel.jit.intrinsics import either, inverse, one_at_a_time
from cobweb.kernel.jit.simd import LANES
from cobweb.kernel.jit.structs import Pinned, contents_of
from cobweb.kernel.layout import (
    EMPTY,
    KNOWN,
    LIST_ROOM,
    M2,
    MAX_CHILDREN,
    MEAN,
    MISSING,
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
from cobweb.kernel.prefetch import is_cold, prefetch_children, prefetch_statistics
from cobweb.kernel.probe import SPARE, drop_unseen, load_concept, look_up
from cobweb.kernel.staleness import needs_refit
from cobweb.kernel.workspace import (
    GAIN,
    JOINED,
    MAX_MERGES,
    MAX_STEPS,
    SHARED,
    Workspace,
    needs_care,
)

INSERT, CREATE, MERGE, SPLIT = range(4)
OPERATOR_NAMES = ("insert", "create", "merge", "split")


class Choice(NamedTuple):
    operator: int
    width: int  # how many of Work.children there are
    best: int  # places in Work.children
    second: int
    pair_overlap: float
    scores: tuple[float, float, float, float]  # by operator, times the rows; NaN if not allowed


@inline
def choose(
    store: Store,
    work: Workspace,
    parent: int,
    item: int,
    before: float,
    may_merge: bool,
    may_split: bool,
) -> Choice:
    """Pick the operator at a concept that already counts the item, and whose term was `before`."""
    if is_leaf(store, parent):
        return Choice(CREATE, 0, NONE, NONE, 0.0, (np.nan, 0.0, np.nan, np.nan))
    rows = store.concepts[parent]["count"]
    tied = tolerance(store, parent)
    width, total, best, second = try_children(store, work, parent, item, tied)
    cold = is_cold(store, work.children[best])
    if cold:
        prefetch_children(store, work.children[best])
    lead = total - store.concepts[parent]["term"]
    others = -store.concepts[work.children[best]]["term"]

    insert = (lead + work.trials[GAIN, best]) * inverse(width)
    operator = INSERT
    top = insert
    pair_overlap = 0.0
    create = merge = split = np.nan
    if width < MAX_CHILDREN:
        create = (lead + term_of(store, item)) * inverse(width + 1)
        if create > top + tied:
            operator = CREATE
            top = create
    if width > 2 and may_merge:
        pair_overlap = _try_merge(store, work, best, second, item)
        rest = lead + others - store.concepts[work.children[second]]["term"]
        merge = (rest + work.trials[JOINED, SPARE]) * inverse(width - 1)
        if merge > top + tied:
            operator = MERGE
            top = merge
    if may_split and not is_leaf(store, work.children[best]):
        split_width, split_total = _try_split(store, work.children[best], cold)
        if width - 1 + split_width <= MAX_CHILDREN:
            shares = (width - 1 + split_width) * (rows - store.concepts[item]["count"])
            split = (total + others + split_total - before) * rows * inverse(shares)
            if split > top + tied:
                operator = SPLIT
    return Choice(operator, width, best, second, pair_overlap, (insert, create, merge, split))


@inline
def try_children(
    store: Store, work: Workspace, parent: int, item: int, tied: float
) -> tuple[int, float, int, int]:
    """Score the item in each child.

    Return their number, the sum of their terms without it, and the places of the best two.
    """
    width = 0
    total = 0.0
    child = store.concepts[parent]["first_child"]
    best = second = NONE
    most = next_most = third_most = -np.inf
    while child != NONE:
        shared = overlap_with(store, work.probe, child, work.probe.seen[width])
        own = term_of(store, child)
        joined = joined_term(store, child, item, shared)
        gain = joined - own
        work.children[width] = child
        work.trials[SHARED, width] = shared
        work.trials[JOINED, width] = joined
        work.trials[GAIN, width] = gain
        # Which child leads cannot be foreseen, so the leaders are kept with no branch.
        second = either(gain > most, best, either(gain > next_most, width, second))
        best = either(gain > most, width, best)
        third_most = max(third_most, min(next_most, gain))
        next_most = max(next_most, min(most, gain))
        most = max(most, gain)
        width = width + 1
        total = total + own
        child = store.concepts[child]["next_sibling"]
    if (next_most >= most - tied) | ((third_most >= next_most - tied) & (width > 2)):
        best = _best_child(store, work, width, NONE, tied)
        second = _best_child(store, work, width, best, tied)
    return width, total, best, second


@routine
def _best_child(store: Store, work: Workspace, width: int, excluded: int, tied: float) -> int:
    """The child that gains most; among equals the smaller, and then the lower id."""
    most = -np.inf
    for place in range(width):
        one_at_a_time()
        if place != excluded:
            most = max(most, work.trials[GAIN, place])
    best = NONE
    best_rank = (np.inf, 0)
    for place in range(width):
        one_at_a_time()
        if place != excluded and work.trials[GAIN, place] >= most - tied:
            child = store.concepts[work.children[place]]
            if (child["count"], child["id"]) < best_rank:
                best = place
                best_rank = (child["count"], child["id"])
    return best


@inline
def _try_merge(store: Store, work: Workspace, best: int, second: int, item: int) -> float:
    """Score the item in two children taken together, and return their overlap."""
    first_index = work.children[best]
    second_index = work.children[second]
    one = store.concepts[first_index]
    other = store.concepts[second_index]
    seen = work.probe.seen
    shared = work.trials[SHARED, best] + work.trials[SHARED, second]
    if by_information(store):
        for cell in range(work.probe.ends[1]):
            seen[SPARE, cell] = seen[best, cell] + seen[second, cell]
        shared = probe_overlap(store, work.probe, seen[SPARE])
    pair_overlap = sibling_overlap(store, work.tally, first_index, second_index)
    pool_moments(store, first_index, second_index, SCRATCH)
    newcomer = store.concepts[item]
    work.trials[SHARED, SPARE] = shared
    work.trials[JOINED, SPARE] = term(
        store,
        one["count"] + other["count"] + newcomer["count"],
        one["purity"] + other["purity"] + newcomer["purity"] + pair_overlap + shared,
        one["cells"] + other["cells"] + newcomer["cells"],
        SCRATCH,
        item,
    )
    return pair_overlap


@inline
def _try_split(store: Store, index: int, cold: bool) -> tuple[int, float]:
    """How many children a concept has, and the sum of their terms."""
    width = 0
    total = 0.0
    child = store.concepts[index]["first_child"]
    while child != NONE:
        if cold:
            prefetch_statistics(store, child)
        width = width + 1
        total = total + term_of(store, child)
        child = store.concepts[child]["next_sibling"]
    return width, total


# Walking an item down from the root to its place.

Learner = Pinned[tuple[Store, Workspace, Ints]]  # and a window's ring of leaves
Batch = Pinned[tuple[Rows, Ints]]  # and a place for each one's leaf id


@entry
def learn_rows(learner: Learner, batch: Batch, start: int) -> int:
    """Learn rows from `start` until they end or the tree needs care; return the next to learn."""
    (store, work, _) = contents_of(learner)
    (rows, leaf_ids) = contents_of(batch)
    for row in range(start, len(leaf_ids)):
        if needs_care(store, work) or needs_refit(store, rows.numbers[row]):
            return row
        leaf = place(store, work, loose_row(store, rows, row), False)
        leaf_ids[row] = store.concepts[leaf]["id"]
    return len(leaf_ids)


@inline
def loose_row(store: Store, rows: Rows, row: int) -> int:
    index = new_concept(store)
    concept = store.concepts[index]
    slots = rows.slots[rows.starts[row] : rows.starts[row + 1]]
    present = 0
    for cell in range(len(slots)):
        one_at_a_time()
        present += slots[cell] != MISSING
    if present > 0:
        reserve(store, index, present)
    table = store.entries[concept["table"] :]
    weights = store.slot_weight
    listed = 0
    cells = 0.0
    for slot in slots:
        one_at_a_time()
        if slot != MISSING:
            cells += weights[slot]
            if present <= LIST_ROOM:
                table[listed] = 1 << SLOT_BITS | slot
                listed = listed + 1
            else:
                add_to_table(store, index, slot, 1)
    concept["count"], concept["size"] = 1.0, concept["size"] + listed
    concept["cells"] = cells
    concept["purity"] = cells * score_of_count(store, 1.0)
    set_numbers(store, index, rows.numbers[row])
    return index


@routine
def place(store: Store, work: Workspace, item: int, moving: bool) -> int:
    """Put a loose concept into the tree, and return the concept that holds its rows.

    An item that is `moving` within the tree keeps its id, and cannot split a child of the root,
    because split is scored without it and so might lower the root's utility.
    """
    last = ROOT
    parent = ROOT
    before = _enter_root(store, work, item)
    merges = 0
    work.steps[0] = 0
    reached_leaf = False
    regrouped = NONE
    while not reached_leaf:
        may_split = parent != ROOT or not moving
        choice = choose(store, work, parent, item, before, merges < MAX_MERGES, may_split)
        _record(store, work, parent, choice)
        if choice.operator != INSERT and regrouped == NONE:
            regrouped = parent
        if choice.operator == CREATE:
            break
        trial = choice.best
        child = work.children[choice.best]
        if choice.operator == SPLIT:
            promote_children(store, child)
            continue
        reached_leaf = choice.operator == INSERT and is_leaf(store, child)
        if choice.operator == MERGE:
            child = new_parent(store, child, work.children[choice.second], choice.pair_overlap)
            trial = SPARE
            merges = merges + 1
        elif reached_leaf and (moving or not _same_rows(store, work, trial, item)):
            child = new_parent(store, child, EMPTY, 0.0)
        elif store.concepts[child]["size"] > LARGE_TABLE:
            carry_overlaps(store, work.probe, work.children[: choice.width], trial)
        last = parent
        parent = child
        before = _receive(
            store, work, child, item, work.trials[SHARED, trial], work.trials[JOINED, trial]
        )

    holder = item
    if parent != ROOT and is_leaf(store, parent):
        free_concept(store, item)
        holder = parent
    else:
        link(store, parent, item)
        if not moving:
            assign_id(store, item, NONE)
    update_heights(store, parent, parent, last if regrouped == NONE else regrouped)
    store.state[0]["last_leaf"] = holder
    store.state[0]["full_weight"] = 0.0
    return holder


@inline
def _enter_root(store: Store, work: Workspace, item: int) -> float:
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
    store: Store, work: Workspace, index: int, item: int, shared: float, joined: float
) -> float:
    """Count the item in a concept, and return the term that the concept had before."""
    before = term_of(store, index)
    if work.probe.ends[1] > work.probe.ends[0]:
        drop_unseen(store, work.probe, index)
    add_stats(store, item, index)
    store.concepts[index]["purity"] += store.concepts[item]["purity"] + shared
    set_term(store, index, joined)
    return before


@inline
def _record(store: Store, work: Workspace, parent: int, choice: Choice) -> None:
    step = work.steps[0]
    if step < MAX_STEPS:
        work.steps[0] = step + 1
        work.steps[step + 1] = choice.operator
    if step < len(work.decisions):
        decision = work.decisions[step]
        concepts = store.concepts
        decision[0] = concepts[parent]["id"]
        decision[3] = choice.operator
        decision[1] = concepts[work.children[choice.best]]["id"] if choice.width > 0 else NONE
        decision[2] = concepts[work.children[choice.second]]["id"] if choice.width > 1 else NONE
        for operator in range(4):
            decision[4 + operator] = choice.scores[operator] / concepts[parent]["count"]


@routine
def _same_rows(store: Store, work: Workspace, child: int, item: int) -> bool:
    """Whether a leaf and the item hold copies of one row, in the columns that shape the tree.

    In a window the carried columns count too, so that its oldest row is known by its leaf.
    """
    leaf = work.children[child]
    probe = work.probe
    in_window = store.state[0]["window"] > 0
    leaf_rows = store.concepts[leaf]["count"]
    item_rows = store.concepts[item]["count"]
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
        ours = store.moments[leaf, :, column]
        theirs = store.moments[item, :, column]
        unknown = ours[KNOWN] + theirs[KNOWN] == 0
        known = ours[KNOWN] + theirs[KNOWN] == leaf_rows + item_rows
        equal = known and ours[MEAN] == theirs[MEAN] and ours[M2] + theirs[M2] == 0
        if (in_window or store.scales[WEIGHT, column] > 0) and not (unknown or equal):
            return False
    return shaping_values(store, leaf) == shaping_values(store, item) == probe.ends[1] - 1
