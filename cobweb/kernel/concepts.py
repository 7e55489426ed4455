"""Making, naming, linking and freeing concepts."""

from cobweb.kernel.counts import add_counts, free_counts, give_dense_row, widen_dense_row
from cobweb.kernel.jit.decorators import entry, inline, routine
from cobweb.kernel.layout import EMPTY, HINTS, MAX_NARROW, NONE, ROOT, Ints, Store
from cobweb.kernel.moments import clear_moments, pool_moments

FREE_HEIGHT = 12  # a concept of n rows may be FREE_HEIGHT + 2·log2(n) tall...
MAX_HEIGHT = 56  # ...up to this


@inline
def new_concept(store: Store) -> int:
    """The index of a concept with no rows, no id and no place in the tree."""
    state = store.state[0]
    index: int = state["free_concept"]
    if index == NONE:
        index = state["concepts_used"]
        state["concepts_used"] += 1
    else:
        state["free_concept"] = store.concepts[index]["next_sibling"]
    concept = store.concepts[index]
    concept["count"] = 0.0
    concept["sum_sq_counts"] = 0.0
    concept["cells"] = 0.0
    concept["score"] = 0.0
    concept["stamp"] = 0
    concept["table"] = 0
    concept["room"] = 0
    concept["size"] = 0
    concept["height"] = 0
    concept["parent"] = NONE
    concept["first_child"] = NONE
    concept["next_sibling"] = NONE
    concept["dense"] = NONE
    concept["id"] = NONE
    concept["is_wide"] = False
    for place in range(HINTS):
        concept["hints"][place] = ROOT
    clear_moments(store.moments[index])
    return index


@inline
def assign_id(store: Store, index: int, concept_id: int) -> None:
    """Count a concept as part of the tree, under `concept_id` or, given NONE, a new id."""
    state = store.state[0]
    concept = store.concepts[index]
    if concept_id == NONE:
        concept_id = state["next_id"]
        state["next_id"] += 1
    chain = concept_id & (len(store.by_id) - 1)
    concept["id"] = concept_id
    concept["next_by_id"] = store.by_id[chain]
    store.by_id[chain] = index
    state["concepts"] += 1


@inline
def retire_id(store: Store, index: int) -> None:
    """Undo `assign_id`."""
    concept = store.concepts[index]
    chain = concept["id"] & (len(store.by_id) - 1)
    previous = store.by_id[chain]
    if previous == index:
        store.by_id[chain] = concept["next_by_id"]
    else:
        while store.concepts[previous]["next_by_id"] != index:
            previous = store.concepts[previous]["next_by_id"]
        store.concepts[previous]["next_by_id"] = concept["next_by_id"]
    concept["id"] = NONE
    store.state[0]["concepts"] -= 1


@routine
def free_concept(store: Store, index: int) -> None:
    """Free a concept that nothing links to."""
    if store.concepts[index]["id"] != NONE:
        retire_id(store, index)
    free_counts(store, index)
    store.concepts[index]["next_sibling"] = store.state[0]["free_concept"]
    store.state[0]["free_concept"] = index


@inline
def link(store: Store, parent: int, child: int) -> None:
    """Make a concept the first child of `parent`. No statistics change."""
    store.concepts[child]["parent"] = parent
    store.concepts[child]["next_sibling"] = store.concepts[parent]["first_child"]
    store.concepts[parent]["first_child"] = child


@inline
def unlink(store: Store, child: int) -> None:
    """Take a concept out of its parent's list of children. No statistics change."""
    concepts = store.concepts
    parent = concepts[concepts[child]["parent"]]
    following = concepts[child]["next_sibling"]
    previous = parent["first_child"]
    if previous == child:
        parent["first_child"] = following
    else:
        while concepts[previous]["next_sibling"] != child:
            previous = concepts[previous]["next_sibling"]
        concepts[previous]["next_sibling"] = following


@routine
def promote_children(store: Store, index: int) -> None:
    """Replace a concept by its children."""
    concept = store.concepts[index]
    unlink(store, index)
    child = concept["first_child"]
    while child != NONE:
        following = store.concepts[child]["next_sibling"]
        link(store, concept["parent"], child)
        child = following
    free_concept(store, index)


@routine
def new_parent(store: Store, first: int, second: int, overlap: float) -> int:
    """Put two siblings with this overlap under a new concept. The second may be EMPTY."""
    index = new_concept(store)
    concept = store.concepts[index]
    give_dense_row(store, index)
    assign_id(store, index, NONE)
    link(store, store.concepts[first]["parent"], index)
    concept["sum_sq_counts"] = overlap
    # The first table to be added is copied whole, so the larger concept goes first.
    larger_first = store.concepts[first]["count"] >= store.concepts[second]["count"]
    children = (first, second) if larger_first else (second, first)
    for child in children:
        if child != EMPTY:
            unlink(store, child)
            link(store, index, child)
            add_stats(store, child, index)
            concept["sum_sq_counts"] += store.concepts[child]["sum_sq_counts"]
            concept["height"] = max(concept["height"], store.concepts[child]["height"] + 1)
    return index


@inline
def add_stats(store: Store, source: int, target: int) -> None:
    """Add one concept's statistics to another's, all but `sum_sq_counts` and score."""
    from_concept = store.concepts[source]
    to_concept = store.concepts[target]
    to_concept["count"] += from_concept["count"]
    to_concept["cells"] += from_concept["cells"]
    if (
        to_concept["count"] > MAX_NARROW
        and not to_concept["is_wide"]
        and to_concept["dense"] != NONE
    ):
        widen_dense_row(store, target)
    add_counts(store, source, target, 1)
    pool_moments(store, target, source, target)


@inline
def is_leaf(store: Store, index: int) -> bool:
    return bool(store.concepts[index]["first_child"] == NONE)


@inline
def list_children(store: Store, index: int, children: Ints) -> int:
    """Write out a concept's children, and return how many there are."""
    n_children = 0
    child = store.concepts[index]["first_child"]
    while child != NONE:
        children[n_children] = child
        n_children += 1
        child = store.concepts[child]["next_sibling"]
    return n_children


@inline
def update_heights(store: Store, index: int, check_from: int, highest: int) -> None:
    """Recompute heights up to the root, and note the first too tall from `check_from` on.

    No concept above `highest` has had its children changed.
    """
    concepts = store.concepts
    too_tall = NONE
    is_checking = False
    is_above_highest = False
    has_changed = True
    while index != NONE:
        concept = concepts[index]
        if has_changed or not is_above_highest:
            has_changed = _refresh_height(store, index)
        elif not _too_tall(concepts[ROOT]["height"], concept["count"]):
            break  # so neither is any concept between
        if index == highest:
            is_above_highest = True
        if index == check_from:
            is_checking = True
        if is_checking and _too_tall(concept["height"], concept["count"]):
            too_tall = index
            is_checking = False
        index = concept["parent"]
    store.state[0]["too_tall"] = too_tall


@inline
def _refresh_height(store: Store, index: int) -> bool:
    """Recompute a concept's height and its hints, and return whether the height has changed."""
    concept = store.concepts[index]
    height = 0
    place = 0
    child = concept["first_child"]
    old_height = concept["height"]
    while child != NONE:
        height = max(height, store.concepts[child]["height"] + 1)
        child = store.concepts[child]["next_sibling"]
        if place < HINTS:
            concept["hints"][place] = max(child, ROOT)
            place += 1
    concept["height"] = height
    return bool(height != old_height)


@inline
def _too_tall(height: int, count: float) -> bool:
    excess = int(height - FREE_HEIGHT)
    return excess > 0 and (height > MAX_HEIGHT or 1 << excess > count * count)


@inline
def locate(store: Store, concept_id: int) -> int:
    """The index of the concept with this id, or NONE."""
    index: int = store.by_id[concept_id & (len(store.by_id) - 1)]
    while index != NONE and store.concepts[index]["id"] != concept_id:
        index = store.concepts[index]["next_by_id"]
    return index


@entry
def rebuild_id_index(store: Store) -> None:
    """Fill a new, empty `by_id`."""
    store.state[0]["concepts"] = 0
    for index in range(store.state[0]["concepts_used"]):
        if store.concepts[index]["id"] != NONE:
            assign_id(store, index, store.concepts[index]["id"])


@entry
def preorder(store: Store, order: Ints) -> None:
    """Write out the tree's indexes, each before its children and those in their linked order."""
    concepts = store.concepts
    index = ROOT
    for place in range(len(order)):
        order[place] = index
        index = (
            next_beside(store, index) if is_leaf(store, index) else concepts[index]["first_child"]
        )


@inline
def next_beside(store: Store, index: int) -> int:
    """The concept that follows a subtree in preorder, or NONE."""
    concepts = store.concepts
    while index != ROOT and concepts[index]["next_sibling"] == NONE:
        index = concepts[index]["parent"]
    return int(concepts[index]["next_sibling"])


@entry
def find_rows(store: Store, top: int, places: Ints) -> None:
    """Replace rising places among a subtree's rows, laid out in preorder, by their leaves."""
    concepts = store.concepts
    index = top
    start = 0.0  # the place of that concept's first row
    for i in range(len(places)):
        while True:
            if places[i] >= start + concepts[index]["count"]:
                start += concepts[index]["count"]
                index = next_beside(store, index)
            elif is_leaf(store, index):
                break
            else:
                index = concepts[index]["first_child"]
        places[i] = index
