"""Moving statistics out of a store and into one."""

from cobweb.kernel.category_utility import joined_score, recompute_sums
from cobweb.kernel.cobweb import descend
from cobweb.kernel.concepts import add_stats, assign_id, free_concept, link, new_concept
from cobweb.kernel.counts import add_to_table, count_of, give_dense_row, list_counts, reserve
from cobweb.kernel.jit.decorators import entry, inline
from cobweb.kernel.layout import EMPTY, KNOWN, M2, MEAN, NONE, ROOT, Floats, Ints, Store, Summaries
from cobweb.kernel.workspace import Workspace, needs_maintenance, table_cost


@entry
def write_counts(store: Store, indexes: Ints, starts: Ints, slots: Ints, counts: Ints) -> None:
    """List the counts of some concepts, one after another."""
    for i, index in enumerate(indexes):
        start = starts[i]
        starts[i + 1] = start + list_counts(store, index, slots[start:], counts[start:])


@entry
def write_counts_of(store: Store, indexes: Ints, slots: Ints, counts: Ints) -> None:
    """Write some concepts' counts of these slots only, as [concept, slot]."""
    for i, index in enumerate(indexes):
        for place, slot in enumerate(slots):
            counts[i, place] = count_of(store, index, slot)


@entry
def write_scores(store: Store, indexes: Ints, scores: Floats) -> None:
    """Write the scores of some concepts, ignoring those that are cached."""
    for i, index in enumerate(indexes):
        scores[i] = joined_score(store, index, EMPTY, 0.0)


@entry
def recompute_sums_of(store: Store, indexes: Ints) -> None:
    """Recompute some concepts' sums, after the weights of slots have changed."""
    for index in indexes:
        recompute_sums(store, index)


@entry
def learn_summaries(store: Store, work: Workspace, summaries: Summaries, start: int) -> int:
    """Learn summaries from `start` until maintenance is due; return the next to learn."""
    for i in range(start, len(summaries.sizes)):
        if needs_maintenance(store, work):
            return i
        descend(store, work, summary_as_item(store, summaries, i), False)
    return len(summaries.sizes)


@inline
def summary_as_item(store: Store, summaries: Summaries, i: int) -> int:
    """Make a concept of one summary, outside the tree, and return its index."""
    index = new_concept(store)
    _fill_leaf(store, index, summaries, i)
    _copy_moments(store, index, summaries, i)
    recompute_sums(store, index)
    return index


@entry
def restore(
    store: Store, ids: Ints, parents: Ints, indexes: Ints, saved: Summaries, start: int
) -> int:
    """Build a tree given in preorder, from its last concept back; return how many are built.

    `saved` has counts for leaves only, and an inner concept of size 0 gets the sum of its
    children's moments. `indexes` starts as NONE, with ROOT first. This stops
    early when table entries or wide rows might run out.
    """
    for built in range(start, len(ids)):
        i = len(ids) - 1 - built
        is_leaf = i > 0 and indexes[i] == NONE
        if not _has_room(store):
            return built
        if is_leaf:
            indexes[i] = new_concept(store)
            _fill_leaf(store, indexes[i], saved, i)
        index = indexes[i]
        if saved.sizes[i] > 0:
            _copy_moments(store, index, saved, i)
        recompute_sums(store, index)
        if index != ROOT:
            assign_id(store, index, ids[i])
            _add_to_parent(store, index, indexes, parents[i])
    return len(ids)


@entry
def take_apart(store: Store, inner: Ints) -> None:
    """Free these inner concepts, and leave the root with no children, for `rehang` to go on."""
    for index in inner:
        free_concept(store, index)
    store.concepts[ROOT]["first_child"] = NONE
    store.concepts[ROOT]["height"] = 0


@entry
def rehang(store: Store, ids: Ints, parents: Ints, indexes: Ints, start: int) -> int:
    """Like `restore`, but from subtrees that exist. `indexes` has NONE for each new concept."""
    for built in range(start, len(ids) - 1):
        i = len(ids) - 1 - built
        index = indexes[i]
        if not _has_room(store):
            return built
        if store.concepts[index]["id"] == NONE:
            recompute_sums(store, index)
            assign_id(store, index, ids[i])
        if parents[i] == 0:  # the root's statistics are whole already
            _hang(store, index, ROOT)
        else:
            _add_to_parent(store, index, indexes, parents[i])
    return len(ids)


@inline
def _has_room(store: Store) -> bool:
    """Whether there are table entries and wide rows enough for one more concept."""
    state = store.state[0]
    entries_needed = state["entries_used"] + 2 * table_cost(len(store.slot_weight))
    return bool(entries_needed <= len(store.entries) and state["wide_used"] < len(store.wide))


@inline
def _hang(store: Store, index: int, parent: int) -> None:
    height = store.concepts[index]["height"] + 1
    store.concepts[parent]["height"] = max(store.concepts[parent]["height"], height)
    link(store, parent, index)


@inline
def _add_to_parent(store: Store, index: int, indexes: Ints, parent_place: int) -> None:
    """Link a concept to its parent, which is made when its first child comes."""
    if indexes[parent_place] == NONE:
        indexes[parent_place] = new_concept(store)
        give_dense_row(store, indexes[parent_place])
    _hang(store, index, indexes[parent_place])
    add_stats(store, index, indexes[parent_place])


@inline
def _fill_leaf(store: Store, index: int, summaries: Summaries, i: int) -> None:
    start = summaries.starts[i]
    end = summaries.starts[i + 1]
    store.concepts[index]["count"] = summaries.sizes[i]
    if end > start:
        reserve(store, index, end - start)
    for cell in range(start, end):
        add_to_table(store, index, summaries.slots[cell], summaries.counts[cell])


@inline
def _copy_moments(store: Store, index: int, summaries: Summaries, i: int) -> None:
    for column in range(summaries.moments.shape[2]):
        for row in (KNOWN, MEAN, M2):
            store.moments[index, row, column] = summaries.moments[i, row, column]
