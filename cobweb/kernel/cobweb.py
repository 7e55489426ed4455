"""COBWEB, compiled. `cobweb/reference.py` is the same algorithm in plain Python: read it first.

An *item*, which is a row or a subtree, walks down from the root. At each concept one of four
operators is taken: whichever leaves the children with the highest category utility.

insert  add the item to the child that suits it best, and go on in that child
create  make the item a new child, and stop
merge   put the two best children under a new concept, and go on in that
split   replace the best child by its own children, and decide again

This file has the descent, then the choice of an operator, and then how each is applied.

Each concept caches its *score*: its rows times its expected correct guesses, or times minus its
entropy. The category utility of a concept's children is then

    (sum of the children's scores - the concept's score) / (children · rows)

References
----------
Fisher, D. H. (1987). Knowledge acquisition via incremental conceptual clustering. Machine
Learning, 2, 139-172.
"""

from typing import NamedTuple

import numpy as np

from cobweb.kernel.category_utility import (
    LARGE_TABLE,
    by_information,
    joined_score,
    merged_overlap,
    overlap_with,
    score_from_stats,
    score_of,
    set_score,
    sibling_overlap,
    tolerance,
    update_cached_overlaps,
)
from cobweb.kernel.concepts import (
    add_stats,
    assign_id,
    free_concept,
    is_leaf,
    link,
    new_parent,
    promote_children,
    update_heights,
)
from cobweb.kernel.items import holds_same_row, row_as_item
from cobweb.kernel.jit.decorators import entry, inline, routine
from cobweb.kernel.jit.intrinsics import either, inverse, keep_scalar
from cobweb.kernel.jit.simd import LANES
from cobweb.kernel.jit.structs import Pinned, contents_of
from cobweb.kernel.layout import EMPTY, MAX_CHILDREN, NONE, ROOT, SCRATCH, Ints, Rows, Store
from cobweb.kernel.moments import complete_weight, pool_moments, refresh_scales
from cobweb.kernel.prefetch import is_cold, prefetch_children, prefetch_statistics
from cobweb.kernel.sparse_counts import ALL, COMMON, SPARE, drop_unseen, load_concept
from cobweb.kernel.staleness import needs_refit
from cobweb.kernel.workspace import (
    GAIN,
    JOINED,
    MAX_MERGES,
    OVERLAP,
    Workspace,
    needs_maintenance,
    record_decision,
)

INSERT, CREATE, MERGE, SPLIT = range(4)
OPERATOR_NAMES = ("insert", "create", "merge", "split")

Learner = Pinned[tuple[Store, Workspace, Ints]]  # the last is a window's ring of leaves
Batch = Pinned[tuple[Rows, Ints]]  # the last receives the id of each row's leaf


class Choice(NamedTuple):
    """The operator chosen at one concept, and what is needed to apply it."""

    operator: int
    n_children: int
    best: int  # the two best children, as places in Workspace.children, or NONE
    second: int
    pair_overlap: float  # of those two, if a merge was tried
    utilities: tuple[float, float, float, float]  # by operator, times the rows; NaN if not allowed


# The descent.


@entry
def learn_rows(learner: Learner, batch: Batch, start: int) -> int:
    """Learn rows from `start` until they end or Python must step in; return the next to learn."""
    store, work, _ = contents_of(learner)
    rows, leaf_ids = contents_of(batch)
    for row in range(start, len(leaf_ids)):
        if needs_maintenance(store, work) or needs_refit(store, rows.numbers[row]):
            return row
        item = row_as_item(store, rows, row)
        leaf = descend(store, work, item, False)
        leaf_ids[row] = store.concepts[leaf]["id"]
    return len(leaf_ids)


@routine
def descend(store: Store, work: Workspace, item: int, is_moving: bool) -> int:
    """Walk an item down from the root, and return the concept that ends up with its rows.

    An item that `is_moving` within the tree keeps its id, and cannot split a child of the root,
    because split is scored without it and so might lower the root's utility.
    """
    score_before = _add_to_root(store, work, item)
    work.steps[0] = 0
    node = ROOT
    previous = ROOT
    first_regrouped = NONE  # the highest concept whose children have changed
    merges = 0
    reached_leaf = False
    while not reached_leaf:
        may_merge = merges < MAX_MERGES
        may_split = node != ROOT or not is_moving
        choice = choose_operator(store, work, node, item, score_before, may_merge, may_split)
        operator = choice.operator
        record_decision(store, work, node, operator, choice.best, choice.second, choice.utilities)
        if operator != INSERT and first_regrouped == NONE:
            first_regrouped = node

        if operator == CREATE:
            break
        best_child = work.children[choice.best]
        if operator == SPLIT:
            promote_children(store, best_child)
            continue
        if operator == MERGE:
            child = new_parent(store, best_child, work.children[choice.second], choice.pair_overlap)
            trial = SPARE
            merges += 1
        else:
            reached_leaf = is_leaf(store, best_child)
            child = _insertion_target(store, work, choice, item, is_moving)
            trial = choice.best

        overlap = work.trials[OVERLAP, trial]
        score_before = _add_item(store, work, child, item, overlap, work.trials[JOINED, trial])
        previous = node
        node = child

    holder = _attach(store, node, item, is_moving)
    update_heights(store, node, node, previous if first_regrouped == NONE else first_regrouped)
    store.state[0]["last_leaf"] = holder
    store.state[0]["complete_weight"] = 0.0
    return holder


# Choosing an operator.
#
# Each utility is multiplied by the concept's rows, which are the same for all four. `surplus` is
# the sum of the children's scores, without the item, less the concept's own score, with it.


@inline
def choose_operator(
    store: Store,
    work: Workspace,
    node: int,
    item: int,
    score_before: float,
    may_merge: bool,
    may_split: bool,
) -> Choice:
    """Pick the operator with the highest utility. A tie goes to the first.

    `node` already counts the item, and `score_before` is the score that it had without it.
    """
    if is_leaf(store, node):  # the root of an empty tree
        return Choice(CREATE, 0, NONE, NONE, 0.0, (np.nan, 0.0, np.nan, np.nan))
    tie = tolerance(store, node)
    n_children, children_score, best, second = try_children(store, work, node, item, tie)
    best_child = work.children[best]
    if is_cold(store, best_child):
        prefetch_children(store, best_child)
    surplus = children_score - store.concepts[node]["score"]

    insert = insert_utility(work, best, surplus, n_children)
    create = np.nan
    if n_children < MAX_CHILDREN:
        create = create_utility(store, item, surplus, n_children)
    merge = np.nan
    pair_overlap = 0.0
    if may_merge and n_children > 2:
        pair_overlap = sibling_overlap(store, work.tally, best_child, work.children[second])
        merge = merge_utility(store, work, item, best, second, pair_overlap, surplus, n_children)
    split = np.nan
    if may_split and not is_leaf(store, best_child):
        surplus_before = children_score - score_before
        split = split_utility(store, node, item, best_child, surplus_before, n_children)

    operator = INSERT
    highest = insert
    if create > highest + tie:
        operator = CREATE
        highest = create
    if merge > highest + tie:
        operator = MERGE
        highest = merge
    if split > highest + tie:
        operator = SPLIT
    return Choice(operator, n_children, best, second, pair_overlap, (insert, create, merge, split))


@inline
def insert_utility(work: Workspace, best: int, surplus: float, n_children: int) -> float:
    """The utility with the item in the best child."""
    gain: float = work.trials[GAIN, best]
    return (surplus + gain) * inverse(n_children)


@inline
def create_utility(store: Store, item: int, surplus: float, n_children: int) -> float:
    """The utility with the item as one more child."""
    return (surplus + score_of(store, item)) * inverse(n_children + 1)


@inline
def merge_utility(
    store: Store,
    work: Workspace,
    item: int,
    best: int,
    second: int,
    pair_overlap: float,
    surplus: float,
    n_children: int,
) -> float:
    """The utility with the best two children and the item as one child.

    That child's trial is left in column SPARE of `work.trials`.
    """
    one = store.concepts[work.children[best]]
    other = store.concepts[work.children[second]]
    added = store.concepts[item]
    summed = work.trials[OVERLAP, best] + work.trials[OVERLAP, second]
    item_overlap = merged_overlap(store, work.sparse, best, second, summed)
    pool_moments(store, work.children[best], work.children[second], SCRATCH)
    sum_sq_counts = one["sum_sq_counts"] + other["sum_sq_counts"] + added["sum_sq_counts"]
    merged_score = score_from_stats(
        store,
        one["count"] + other["count"] + added["count"],
        sum_sq_counts + pair_overlap + item_overlap,
        one["cells"] + other["cells"] + added["cells"],
        SCRATCH,
        item,
    )
    work.trials[OVERLAP, SPARE] = item_overlap
    work.trials[JOINED, SPARE] = merged_score
    pair_score: float = one["score"] + other["score"]
    return (surplus - pair_score + merged_score) * inverse(n_children - 1)


@inline
def split_utility(
    store: Store, node: int, item: int, best_child: int, surplus_before: float, n_children: int
) -> float:
    """The utility with the best child's children in its place, or NaN if they would not fit.

    It is scored without the item, which is placed by the next decision.
    """
    surplus: float = surplus_before - store.concepts[best_child]["score"]
    n_after = n_children - 1
    cold = is_cold(store, best_child)
    grandchild = store.concepts[best_child]["first_child"]
    while grandchild != NONE:
        if cold:
            prefetch_statistics(store, grandchild)
        surplus += score_of(store, grandchild)
        n_after += 1
        grandchild = store.concepts[grandchild]["next_sibling"]
    if n_after > MAX_CHILDREN:
        return np.nan
    rows: float = store.concepts[node]["count"]
    rows_before = rows - store.concepts[item]["count"]
    return surplus * rows * inverse(n_after * rows_before)


@inline
def try_children(
    store: Store, work: Workspace, node: int, item: int, tie: float
) -> tuple[int, float, int, int]:
    """Score the item in each child, filling `work.children` and `work.trials`.

    Return the number of children, the sum of their scores without the item, and the places of the
    two that gain most from it.
    """
    n_children = 0
    children_score = 0.0
    best = NONE
    second = NONE
    best_gain = -np.inf
    second_gain = -np.inf
    third_gain = -np.inf
    child = store.concepts[node]["first_child"]
    while child != NONE:
        place = n_children
        overlap = overlap_with(store, work.sparse, child, work.sparse.looked_up[place])
        score = score_of(store, child)
        joined = joined_score(store, child, item, overlap)
        gain = joined - score
        work.children[place] = child
        work.trials[OVERLAP, place] = overlap
        work.trials[JOINED, place] = joined
        work.trials[GAIN, place] = gain
        # The processor cannot predict which child leads, so the leaders are kept with no branch.
        second = either(gain > best_gain, best, either(gain > second_gain, place, second))
        best = either(gain > best_gain, place, best)
        third_gain = max(third_gain, min(second_gain, gain))
        second_gain = max(second_gain, min(best_gain, gain))
        best_gain = max(best_gain, gain)
        n_children += 1
        children_score += score
        child = store.concepts[child]["next_sibling"]

    best_is_tied = second_gain >= best_gain - tie
    second_is_tied = (third_gain >= second_gain - tie) & (n_children > 2)
    if best_is_tied | second_is_tied:  # one branch, where `or` and `and` would make three
        best = _break_tie(store, work, n_children, NONE, tie)
        second = _break_tie(store, work, n_children, best, tie)
    return n_children, children_score, best, second


@routine
def _break_tie(store: Store, work: Workspace, n_children: int, excluded: int, tie: float) -> int:
    """The place of the child that gains most; among equals the smaller, and then the older."""
    best_gain = -np.inf
    for place in range(n_children):
        keep_scalar()
        if place != excluded:
            best_gain = max(best_gain, work.trials[GAIN, place])
    best = NONE
    best_rank = (np.inf, 0)
    for place in range(n_children):
        keep_scalar()
        if place != excluded and work.trials[GAIN, place] >= best_gain - tie:
            child = store.concepts[work.children[place]]
            rank = (child["count"], child["id"])
            if rank < best_rank:
                best = place
                best_rank = rank
    return best


# Applying an operator.
#
# Merge is `new_parent` and split is `promote_children`, in concepts.py. Insert is
# `_insertion_target`, and create is `_attach`. Each concept that is entered gets `_add_item`.


@inline
def _insertion_target(
    store: Store, work: Workspace, choice: Choice, item: int, is_moving: bool
) -> int:
    """The concept that takes the item when it is inserted in the best child.

    A leaf takes only copies of its own row. Any other item becomes its sibling, under a new
    concept.
    """
    child: int = work.children[choice.best]
    if is_leaf(store, child) and (is_moving or not holds_same_row(store, work, choice.best, item)):
        return new_parent(store, child, EMPTY, 0.0)
    if store.concepts[child]["size"] > LARGE_TABLE:
        update_cached_overlaps(
            store, work.sparse, work.children[: choice.n_children], choice.best, 1.0
        )
    return child


@inline
def _attach(store: Store, node: int, item: int, is_moving: bool) -> int:
    """End the descent: make the item a child of `node`. Return the concept that has its rows."""
    if node != ROOT and is_leaf(store, node):  # a leaf of equal rows, which already counts it
        free_concept(store, item)
        return node
    link(store, node, item)
    if not is_moving:
        assign_id(store, item, NONE)
    return item


@inline
def _add_item(
    store: Store, work: Workspace, node: int, item: int, overlap: float, joined: float
) -> float:
    """Count the item in a concept, whose score becomes `joined`. Return the score that it had."""
    score_before = score_of(store, node)
    if work.sparse.ends[ALL] > work.sparse.ends[COMMON]:
        drop_unseen(store, work.sparse, node)
    add_stats(store, item, node)
    store.concepts[node]["sum_sq_counts"] += store.concepts[item]["sum_sq_counts"] + overlap
    set_score(store, node, joined)
    return score_before


@inline
def _add_to_root(store: Store, work: Workspace, item: int) -> float:
    """Start the descent: load the item, refresh the scales, and `_add_item` to the root."""
    load_concept(store, work.sparse, item)
    pool_moments(store, ROOT, item, SCRATCH)
    overall = store.moments[SCRATCH]
    refresh_scales(store, overall)
    # Only here is the shorter formula for numbers with no missing values any quicker.
    if store.scales.shape[1] >= LANES and not by_information(store):
        rows = store.concepts[ROOT]["count"] + store.concepts[item]["count"]
        store.state[0]["complete_weight"] = complete_weight(store.scales, overall, rows)
    overlap = overlap_with(store, work.sparse, ROOT, work.sparse.looked_up[SPARE])
    return _add_item(store, work, ROOT, item, overlap, joined_score(store, ROOT, item, overlap))
