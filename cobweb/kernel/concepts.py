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
    concept["count"] = concept["purity"] = concept["cells"] = concept["term"] = 0.0
    concept["stamp"] = concept["table"] = concept["room"] = concept["size"] = concept["height"] = 0
    concept["parent"] = concept["first_child"] = concept["next_sibling"] = NONE
    concept["dense"] = concept["id"] = NONE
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
    earlier = store.by_id[chain]
    if earlier == index:
        store.by_id[chain] = concept["next_by_id"]
    else:
        while store.concepts[earlier]["next_by_id"] != index:
            earlier = store.concepts[earlier]["next_by_id"]
        store.concepts[earlier]["next_by_id"] = concept["next_by_id"]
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
    store.concepts[child]["parent"] = parent
    store.concepts[child]["next_sibling"] = store.concepts[parent]["first_child"]
    store.concepts[parent]["first_child"] = child


@inline
def unlink(store: Store, child: int) -> None:
    concepts = store.concepts
    parent = concepts[concepts[child]["parent"]]
    following = concepts[child]["next_sibling"]
    earlier = parent["first_child"]
    if earlier == child:
        parent["first_child"] = following
    else:
        while concepts[earlier]["next_sibling"] != child:
            earlier = concepts[earlier]["next_sibling"]
        concepts[earlier]["next_sibling"] = following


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
def new_parent(store: Store, first: int, second: int, shared: float) -> int:
    """Put two siblings whose overlap is `shared` under a new concept. The second may be EMPTY."""
    index = new_concept(store)
    concept = store.concepts[index]
    give_dense_row(store, index)
    assign_id(store, index, NONE)
    link(store, store.concepts[first]["parent"], index)
    concept["purity"] = shared
    # The first table to be poured is copied whole, so the larger concept goes first.
    larger_first = store.concepts[first]["count"] >= store.concepts[second]["count"]
    for child in (first, second) if larger_first else (second, first):
        if child != EMPTY:
            unlink(store, child)
            link(store, index, child)
            add_stats(store, child, index)
            concept["purity"] += store.concepts[child]["purity"]
            concept["height"] = max(concept["height"], store.concepts[child]["height"] + 1)
    return index


@inline
def add_stats(store: Store, source: int, target: int) -> None:
    """Add one concept's rows to another's statistics, all but its purity and term."""
    giver = store.concepts[source]
    taker = store.concepts[target]
    taker["count"] += giver["count"]
    taker["cells"] += giver["cells"]
    if taker["count"] > MAX_NARROW and not taker["is_wide"] and taker["dense"] != NONE:
        widen_dense_row(store, target)
    add_counts(store, source, target, 1)
    pool_moments(store, target, source, target)


@inline
def is_leaf(store: Store, index: int) -> bool:
    return bool(store.concepts[index]["first_child"] == NONE)


@inline
def list_children(store: Store, index: int, children: Ints) -> int:
    """Write out a concept's children, and return how many there are."""
    width = 0
    child = store.concepts[index]["first_child"]
    while child != NONE:
        children[width] = child
        width = width + 1
        child = store.concepts[child]["next_sibling"]
    return width


@inline
def update_heights(store: Store, index: int, judged_from: int, highest: int) -> None:
    """Recompute heights up to the root, and note the first too tall from `judged_from` on.

    No concept above `highest` has had its children changed.
    """
    concepts = store.concepts
    too_tall = NONE
    judging = False
    is_past = False
    has_changed = True
    while index != NONE:
        concept = concepts[index]
        if has_changed or not is_past:
            has_changed = _settle_height(store, index)
        elif not _too_tall(concepts[ROOT]["height"], concept["count"]):
            break  # so neither is any concept between
        is_past |= index == highest
        judging |= index == judged_from
        if judging and _too_tall(concept["height"], concept["count"]):
            too_tall = index
            judging = False
        index = concept["parent"]
    store.state[0]["too_tall"] = too_tall


@inline
def _settle_height(store: Store, index: int) -> bool:
    """Also renew the hints. Say if the height has changed."""
    concept = store.concepts[index]
    height = 0
    place = 0
    child = concept["first_child"]
    earlier = concept["height"]
    while child != NONE:
        height = max(height, store.concepts[child]["height"] + 1)
        child = store.concepts[child]["next_sibling"]
        if place < HINTS:
            concept["hints"][place] = max(child, ROOT)
            place += 1
    concept["height"] = height
    return bool(height != earlier)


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
        if not is_leaf(store, index):
            index = concepts[index]["first_child"]
            continue
        while index != ROOT and concepts[index]["next_sibling"] == NONE:
            index = concepts[index]["parent"]
        index = concepts[index]["next_sibling"]


@entry
def find_rows(store: Store, top: int, places: Ints) -> None:
    """Replace each place among a subtree's rows, laid out in preorder, by the leaf that has it."""
    for turn in range(len(places)):
        index = top
        place = float(places[turn])
        while not is_leaf(store, index):
            index = store.concepts[index]["first_child"]
            while place >= store.concepts[index]["count"]:
                place -= store.concepts[index]["count"]
                index = store.concepts[index]["next_sibling"]
        places[turn] = index
