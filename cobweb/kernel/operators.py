"""Choosing among insert, create, merge and split at one concept."""

from typing import NamedTuple

import numpy as np

from cobweb.kernel.compiler.addresses import by_address
from cobweb.kernel.compiler.decorators import inline, routine
from cobweb.kernel.compiler.intrinsics import either, inverse, one_at_a_time
from cobweb.kernel.concepts import is_leaf
from cobweb.kernel.layout import MAX_CHILDREN, NONE, SCRATCH, Floats, Ints, Store
from cobweb.kernel.moments import pool_moments
from cobweb.kernel.probe import SPARE, Probe, new_probe
from cobweb.kernel.purity import by_information, overlap_with, probe_overlap, sibling_overlap
from cobweb.kernel.utility import joined_term, term, term_of, tolerance
from cobweb.kernel.warming import is_cold, warm_children, warm_statistics

INSERT, CREATE, MERGE, SPLIT = range(4)
OPERATOR_NAMES = ("insert", "create", "merge", "split")
MAX_STEPS = 4096

# The rows of Work.trials.
SHARED = 0  # the child's overlap with the item
JOINED = 1  # its term with the item in it
GAIN = 2  # how far that is above its term now


@by_address
class Work(NamedTuple):
    """Scratch memory for placing an *item*: a row or a subtree, held as a loose concept."""

    probe: Probe
    children: Ints
    trials: Floats  # [SHARED | JOINED | GAIN, child]; column SPARE is for the merged pair
    tally: Floats  # zeros, by slot
    steps: Ints  # how many operators the latest item took, then which
    # If it has any rows, by step: the ids of the concept and its best two children, the operator
    # taken, and the utility of each.
    decisions: Floats


class Choice(NamedTuple):
    operator: int
    width: int  # how many of Work.children there are
    best: int  # places in Work.children
    second: int
    pair_overlap: float
    scores: tuple[float, float, float, float]  # by operator, times the rows; NaN if not allowed


def new_work(cells: int, slots: int, decisions: int = 0) -> Work:
    return Work(
        probe=new_probe(cells, slots),
        children=np.zeros(MAX_CHILDREN, np.int64),
        trials=np.zeros((3, SPARE + 1)),
        tally=np.zeros(slots),
        steps=np.zeros(MAX_STEPS + 1, np.int16),
        decisions=np.empty((decisions, 8)),
    )


@inline
def choose(
    store: Store,
    work: Work,
    parent: int,
    item: int,
    before: float,
    may_merge: bool,
    may_split: bool,
) -> Choice:
    """Pick the operator at a concept that already counts the item, and whose term was `before`."""
    if is_leaf(store, parent):
        return Choice(CREATE, 0, NONE, NONE, 0.0, (np.nan, 0.0, np.nan, np.nan))
    rows, tied = store.concepts[parent]["count"], tolerance(store, parent)
    width, total, best, second = try_children(store, work, parent, item, tied)
    cold = is_cold(store, work.children[best])
    if cold:
        warm_children(store, work.children[best])
    lead = total - store.concepts[parent]["term"]
    others = -store.concepts[work.children[best]]["term"]

    insert = (lead + work.trials[GAIN, best]) * inverse(width)
    operator, top, pair_overlap = INSERT, insert, 0.0
    create = merge = split = np.nan
    if width < MAX_CHILDREN:
        create = (lead + term_of(store, item)) * inverse(width + 1)
        if create > top + tied:
            operator, top = CREATE, create
    if width > 2 and may_merge:
        pair_overlap = _try_merge(store, work, best, second, item)
        rest = lead + others - store.concepts[work.children[second]]["term"]
        merge = (rest + work.trials[JOINED, SPARE]) * inverse(width - 1)
        if merge > top + tied:
            operator, top = MERGE, merge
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
    store: Store, work: Work, parent: int, item: int, tied: float
) -> tuple[int, float, int, int]:
    """Score the item in each child.

    Return their number, the sum of their terms without it, and the places of the best two.
    """
    width, total, child = 0, 0.0, store.concepts[parent]["first_child"]
    best = second = NONE
    most = next_most = third_most = -np.inf
    while child != NONE:
        shared = overlap_with(store, work.probe, child, work.probe.seen[width])
        own, joined = term_of(store, child), joined_term(store, child, item, shared)
        gain = joined - own
        work.children[width], work.trials[SHARED, width] = child, shared
        work.trials[JOINED, width], work.trials[GAIN, width] = joined, gain
        # Which child leads cannot be foreseen, so the leaders are kept with no branch.
        second = either(gain > most, best, either(gain > next_most, width, second))
        best = either(gain > most, width, best)
        third_most = max(third_most, min(next_most, gain))
        next_most, most = max(next_most, min(most, gain)), max(most, gain)
        width, total, child = width + 1, total + own, store.concepts[child]["next_sibling"]
    if (next_most >= most - tied) | ((third_most >= next_most - tied) & (width > 2)):
        best = _best_child(store, work, width, NONE, tied)
        second = _best_child(store, work, width, best, tied)
    return width, total, best, second


@routine
def _best_child(store: Store, work: Work, width: int, excluded: int, tied: float) -> int:
    """The child that gains most; among equals the smaller, and then the lower id."""
    most = -np.inf
    for place in range(width):
        one_at_a_time()
        if place != excluded:
            most = max(most, work.trials[GAIN, place])
    best, best_rank = NONE, (np.inf, 0)
    for place in range(width):
        one_at_a_time()
        if place != excluded and work.trials[GAIN, place] >= most - tied:
            child = store.concepts[work.children[place]]
            if (child["count"], child["id"]) < best_rank:
                best, best_rank = place, (child["count"], child["id"])
    return best


@inline
def _try_merge(store: Store, work: Work, best: int, second: int, item: int) -> float:
    """Score the item in two children taken together, and return their overlap."""
    first_index, second_index = work.children[best], work.children[second]
    one, other, seen = store.concepts[first_index], store.concepts[second_index], work.probe.seen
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
    width, total, child = 0, 0.0, store.concepts[index]["first_child"]
    while child != NONE:
        if cold:
            warm_statistics(store, child)
        width, total = width + 1, total + term_of(store, child)
        child = store.concepts[child]["next_sibling"]
    return width, total
