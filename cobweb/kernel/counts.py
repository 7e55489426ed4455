"""A concept's counts of nominal values: a dense row for common slots, a table for the rest."""

from typing import Any

import numpy as np

from cobweb.kernel.jit.decorators import inline, routine
from cobweb.kernel.jit.intrinsics import one_at_a_time
from cobweb.kernel.layout import LIST_ROOM, NONE, SLOT_BITS, SLOT_MASK, Ints, Store


@inline
def find_entry(store: Store, index: int, slot: int) -> int:
    """Where a slot is in a concept's table, or else where it would go; NONE if a list is full."""
    concept = store.concepts[index]
    entries = store.entries
    table: int = concept["table"]
    room = int(concept["room"])
    if room <= LIST_ROOM:
        for place in range(table, table + room):
            one_at_a_time()
            entry = entries[place]
            if entry & SLOT_MASK == slot or entry == 0:
                return place
        return NONE
    step = (int(slot) + (int(concept["salt"]) << SLOT_BITS)) * 0x2545F4914F6CDD1D
    step = ((step ^ (step >> 29)) * 0x2545F4914F6CDD1D) >> 32
    while True:
        place = table + (step & (room - 1))
        entry = entries[place]
        if entry & SLOT_MASK == slot or entry == 0:
            return place
        step += 1


@inline
def count_of(store: Store, index: int, slot: int) -> float:
    concept = store.concepts[index]
    if concept["dense"] != NONE and slot < store.dense.shape[1]:
        return dense_count(store, concept, slot)
    place = find_entry(store, index, slot)
    return 0.0 if place == NONE else float(store.entries[place] >> SLOT_BITS)


@inline
def table_of(store: Store, index: int) -> range:
    """The places of a concept's entries; those of a hashed table include unused ones."""
    concept = store.concepts[index]
    length = concept["size"] if concept["room"] <= LIST_ROOM else concept["room"]
    return range(concept["table"], concept["table"] + length)


@inline
def list_counts(store: Store, index: int, slots: Ints, counts: Ints) -> int:
    """Write out a concept's slots and their counts, and return how many there are."""
    listed = 0
    concept = store.concepts[index]
    for slot in dense_slots(store, concept):
        count = dense_count(store, concept, slot)
        if count > 0:
            slots[listed] = slot
            counts[listed] = count
            listed += 1
    for place in table_of(store, index):
        one_at_a_time()
        entry = store.entries[place]
        if entry > SLOT_MASK:
            slots[listed] = entry & SLOT_MASK
            counts[listed] = entry >> SLOT_BITS
            listed += 1
    return listed


@inline
def shaping_values(store: Store, index: int) -> int:
    """How many different values a concept has counted in the columns that shape the tree."""
    values = 0
    concept = store.concepts[index]
    for slot in dense_slots(store, concept):
        one_at_a_time()
        values += dense_count(store, concept, slot) > 0 and store.slot_weight[slot] > 0
    for place in table_of(store, index):
        one_at_a_time()
        entry = store.entries[place]
        values += entry > SLOT_MASK and store.slot_weight[entry & SLOT_MASK] > 0
    return values


@routine
def add_to_table(store: Store, index: int, slot: int, count: int) -> None:
    concept = store.concepts[index]
    place = find_entry(store, index, slot)
    if place == NONE or store.entries[place] == 0:
        if concept["size"] >= _capacity(concept["room"]):
            reserve(store, index, concept["size"] * 3 // 2 + 1)
            place = find_entry(store, index, slot)
        store.entries[place] = slot
        concept["size"] += 1
    store.entries[place] += int(count) << SLOT_BITS


@inline
def add_counts(store: Store, source: int, target: int, sign: int) -> None:
    """Add one concept's counts to another's, or with a sign of -1 take them away."""
    giver = store.concepts[source]
    taker = store.concepts[target]
    if (giver["dense"] != NONE) | (taker["dense"] == NONE):
        _pour_unusual(store, source, target, sign)
    elif taker["is_wide"]:
        _pour_table(store, source, target, sign, store.wide[taker["dense"]])
    else:
        _pour_table(store, source, target, sign, store.dense[taker["dense"]])


@inline
def _pour_table(store: Store, source: int, target: int, sign: int, row: Any) -> None:
    entries = store.entries
    for place in table_of(store, source):
        one_at_a_time()
        slot = entries[place] & SLOT_MASK
        count = entries[place] >> SLOT_BITS
        if slot < len(row):
            row[slot] = row[slot] + sign * count
        elif count > 0:
            add_to_table(store, target, slot, sign * count)


@routine
def _pour_unusual(store: Store, source: int, target: int, sign: int) -> None:
    """From an inner concept, or into a leaf."""
    giver = store.concepts[source]
    taker = store.concepts[target]
    if taker["dense"] != NONE:
        add_dense_row(store, giver, taker, sign)
        if giver["room"] > taker["room"] == 0:
            _clone_table(store, source, target)
            return
    else:
        for slot in dense_slots(store, giver):
            count = int(dense_count(store, giver, slot))
            if count > 0:
                add_to_table(store, target, slot, sign * count)
    for place in table_of(store, source):
        one_at_a_time()
        slot = store.entries[place] & SLOT_MASK
        count = store.entries[place] >> SLOT_BITS
        # Copies of a row list their values in one order, which spares a search.
        same = taker["table"] + place - giver["table"]
        if place - giver["table"] < taker["room"] and store.entries[same] & SLOT_MASK == slot:
            store.entries[same] += sign * count << SLOT_BITS
        elif count > 0:
            add_to_table(store, target, slot, sign * count)


@inline
def free_counts(store: Store, index: int) -> None:
    concept = store.concepts[index]
    if concept["dense"] != NONE:
        free_dense_row(store, concept)
    _free_table(store, concept["table"], concept["room"])


@routine
def reserve(store: Store, index: int, size: int) -> None:
    """Move a concept's entries to a table that can hold `size` of them."""
    concept = store.concepts[index]
    entries = store.entries
    old_places = table_of(store, index)
    old_room = concept["room"]
    room = (size + 3) // 4 * 4 if size <= LIST_ROOM else 2 * LIST_ROOM
    while _capacity(room) < size:
        room *= 2
    concept["table"] = _new_table(store, room)
    concept["room"] = room
    # If tables hashed alike, pouring one into another would pile its entries up.
    concept["salt"] = concept["table"] % 32749
    for place in range(concept["table"], concept["table"] + room):
        entries[place] = 0
    for place in old_places:
        if entries[place] != 0:
            entries[find_entry(store, index, entries[place] & SLOT_MASK)] = entries[place]
    _free_table(store, old_places.start, old_room)


@routine
def _clone_table(store: Store, source: int, target: int) -> None:
    original = store.concepts[source]
    clone = store.concepts[target]
    start = _new_table(store, original["room"])
    original_start = original["table"]
    clone["table"] = start
    clone["salt"] = original["salt"]
    clone["room"] = original["room"]
    clone["size"] = original["size"]
    for place in range(original["room"]):
        store.entries[start + place] = store.entries[original_start + place]


@inline
def _new_table(store: Store, room: int) -> int:
    table: int = store.free_tables[_size_class(room)]
    if table == NONE:
        table = store.state[0]["entries_used"]
        store.state[0]["entries_used"] += room
    else:
        store.free_tables[_size_class(room)] = store.entries[table]
    return table


@inline
def _capacity(room: int) -> int:
    return room if room <= LIST_ROOM else room * 5 // 8


@inline
def _size_class(room: int) -> int:
    size_class = min(room, LIST_ROOM) // 4
    while room > LIST_ROOM:
        size_class = size_class + 1
        room = room // 2
    return size_class


@inline
def _free_table(store: Store, table: int, room: int) -> None:
    if room > 0:
        store.entries[table] = store.free_tables[_size_class(room)]
        store.free_tables[_size_class(room)] = table


# Dense rows, in which inner concepts count the common slots.
#
# Most concepts are small, and a byte holds each of their counts. The others have *wide* rows.

_LINK_CELLS = 4  # a free row starts with the number of the next, a byte to a cell


@inline
def dense_slots(store: Store, concept: Any) -> range:
    """The common slots, or none if the concept has no dense row."""
    return range(store.dense.shape[1] if concept["dense"] != NONE else 0)


@inline
def dense_count(store: Store, concept: Any, slot: int) -> float:
    if concept["is_wide"]:
        return float(store.wide[concept["dense"], slot])
    return float(store.dense[concept["dense"], slot])


@inline
def add_dense_row(store: Store, giver: Any, taker: Any, sign: int) -> None:
    """Both have dense rows. One that has lost rows may be wide though it is the smaller."""
    source = giver["dense"]
    target = taker["dense"]
    if giver["is_wide"] and taker["is_wide"]:
        _add(store.wide[source], store.wide[target], sign)
    elif giver["is_wide"]:
        _add(store.wide[source], store.dense[target], sign)
    elif taker["is_wide"]:
        _add(store.dense[source], store.wide[target], sign)
    else:
        _add(store.dense[source], store.dense[target], sign)


@inline
def _add(source: Any, target: Any, sign: int) -> None:
    for slot in range(len(source)):
        target[slot] = target[slot] + np.int64(sign) * source[slot]


@inline
def give_dense_row(store: Store, index: int) -> None:
    """To a concept that has no counts yet."""
    state = store.state[0]
    row, state["free_dense"] = _unused_row(store.dense, state["free_dense"], state["dense_used"])
    state["dense_used"] = max(state["dense_used"], row + 1)
    store.concepts[index]["dense"] = row
    cells = store.dense[row]
    for slot in range(len(cells)):
        cells[slot] = 0


@routine
def widen_dense_row(store: Store, index: int) -> None:
    """Move counts that are about to overflow their bytes."""
    state = store.state[0]
    concept = store.concepts[index]
    row, state["free_wide"] = _unused_row(store.wide, state["free_wide"], state["wide_used"])
    state["wide_used"] = max(state["wide_used"], row + 1)
    source = store.dense[concept["dense"]]
    target = store.wide[row]
    for slot in range(len(source)):
        target[slot] = source[slot]
    free_dense_row(store, concept)
    concept["dense"] = row
    concept["is_wide"] = True


@inline
def free_dense_row(store: Store, concept: Any) -> None:
    state = store.state[0]
    row = concept["dense"]
    if concept["is_wide"]:
        _write_link(store.wide[row], state["free_wide"])
        state["free_wide"] = row
    else:
        _write_link(store.dense[row], state["free_dense"])
        state["free_dense"] = row


@inline
def _write_link(cells: Any, following: int) -> None:
    for cell in range(_LINK_CELLS):
        cells[cell] = (following - NONE) >> 8 * cell & 255


@inline
def _unused_row(rows: Any, free: int, used: int) -> tuple[int, int]:
    """A row to use, and the head of the free list without it."""
    if free == NONE:
        return used, NONE
    following = NONE
    for cell in range(_LINK_CELLS):
        following += int(np.int64(rows[free, cell])) << 8 * cell
    return free, following
