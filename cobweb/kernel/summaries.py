"""Moving statistics out of a store and into one."""

from cobweb.kernel.category_utility import joined_term, measure
from cobweb.kernel.cobweb import place
from cobweb.kernel.concepts import add_stats, assign_id, link, new_concept
from cobweb.kernel.counts import add_to_table, give_dense_row, list_counts, reserve
from cobweb.kernel.jit.decorators import entry, inline
from cobweb.kernel.layout import EMPTY, KNOWN, M2, MEAN, NONE, ROOT, Floats, Ints, Store, Summaries
from cobweb.kernel.workspace import Workspace, needs_care, table_cost


@entry
def write_counts(store: Store, indexes: Ints, starts: Ints, slots: Ints, counts: Ints) -> None:
    """List the counts of some concepts, one after another."""
    for turn, index in enumerate(indexes):
        start = starts[turn]
        starts[turn + 1] = start + list_counts(store, index, slots[start:], counts[start:])


@entry
def write_terms(store: Store, indexes: Ints, terms: Floats) -> None:
    for turn, index in enumerate(indexes):
        terms[turn] = joined_term(store, index, EMPTY, 0.0)


@entry
def measure_again(store: Store, indexes: Ints) -> None:
    for index in indexes:
        measure(store, index)


@entry
def learn_summaries(store: Store, work: Workspace, summaries: Summaries, start: int) -> int:
    """Learn summaries from `start` until the tree needs care; return the next to learn."""
    for turn in range(start, len(summaries.sizes)):
        if needs_care(store, work):
            return turn
        place(store, work, loose_summary(store, summaries, turn), False)
    return len(summaries.sizes)


@inline
def loose_summary(store: Store, summaries: Summaries, turn: int) -> int:
    index = new_concept(store)
    _fill_leaf(store, index, summaries, turn)
    _copy_moments(store, index, summaries, turn)
    measure(store, index)
    return index


@entry
def restore(
    store: Store, ids: Ints, parents: Ints, indexes: Ints, saved: Summaries, start: int
) -> int:
    """Build a tree given in preorder, from its last concept back; return how many are built.

    `saved` has counts for leaves only. `indexes` starts as NONE, with ROOT first. This stops
    early when table entries or wide rows might run out.
    """
    for built in range(start, len(ids)):
        turn = len(ids) - 1 - built
        leaf = turn > 0 and indexes[turn] == NONE
        entries = store.state[0]["entries_used"] + 2 * table_cost(len(store.slot_weight))
        if entries > len(store.entries) or store.state[0]["wide_used"] == len(store.wide):
            return built
        if leaf:
            indexes[turn] = new_concept(store)
            _fill_leaf(store, indexes[turn], saved, turn)
        index = indexes[turn]
        _copy_moments(store, index, saved, turn)
        measure(store, index)
        if index != ROOT:
            assign_id(store, index, ids[turn])
            _hang(store, index, indexes, parents[turn])
    return len(ids)


@inline
def _hang(store: Store, index: int, indexes: Ints, parent_turn: int) -> None:
    if indexes[parent_turn] == NONE:
        indexes[parent_turn] = new_concept(store)
        give_dense_row(store, indexes[parent_turn])
    parent = store.concepts[indexes[parent_turn]]
    parent["height"] = max(parent["height"], store.concepts[index]["height"] + 1)
    link(store, indexes[parent_turn], index)
    add_stats(store, index, indexes[parent_turn])


@inline
def _fill_leaf(store: Store, index: int, summaries: Summaries, turn: int) -> None:
    start = summaries.starts[turn]
    end = summaries.starts[turn + 1]
    store.concepts[index]["count"] = summaries.sizes[turn]
    if end > start:
        reserve(store, index, end - start)
    for cell in range(start, end):
        add_to_table(store, index, summaries.slots[cell], summaries.counts[cell])


@inline
def _copy_moments(store: Store, index: int, summaries: Summaries, turn: int) -> None:
    for column in range(summaries.moments.shape[2]):
        for row in (KNOWN, MEAN, M2):
            store.moments[index, row, column] = summaries.moments[turn, row, column]
