"""A concept's counts of nominal values: a dense row for common slots, a table for the rest."""

from typing import Any

from cobweb.kernel.compiler.decorators import inline, routine
from cobweb.kernel.compiler.intrinsics import one_at_a_time
from cobweb.kernel.dense import dense_count, dense_slots, free_dense_row, pour_dense_row
from cobweb.kernel.layout import LIST_ROOM, NONE, SLOT_BITS, SLOT_MASK, Ints, Store


@inline
def find(store: Store, index: int, slot: int) -> int:
    """Where a slot is in a concept's table, or else where it would go; NONE if a list is full."""
    concept, entries = store.concepts[index], store.entries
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
    place = find(store, index, slot)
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
    listed, concept = 0, store.concepts[index]
    for slot in dense_slots(store, concept):
        count = dense_count(store, concept, slot)
        if count > 0:
            slots[listed], counts[listed] = slot, count
            listed += 1
    for place in table_of(store, index):
        one_at_a_time()
        entry = store.entries[place]
        if entry > SLOT_MASK:
            slots[listed], counts[listed] = entry & SLOT_MASK, entry >> SLOT_BITS
            listed += 1
    return listed


@inline
def shaping_values(store: Store, index: int) -> int:
    """How many different values a concept has counted in the columns that shape the tree."""
    values, concept = 0, store.concepts[index]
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
    place = find(store, index, slot)
    if place == NONE or store.entries[place] == 0:
        if concept["size"] >= _capacity(concept["room"]):
            reserve(store, index, concept["size"] * 3 // 2 + 1)
            place = find(store, index, slot)
        store.entries[place] = slot
        concept["size"] += 1
    store.entries[place] += int(count) << SLOT_BITS


@inline
def pour_counts(store: Store, source: int, target: int, sign: int) -> None:
    """Add one concept's counts to another's, or with a sign of -1 take them away."""
    giver, taker = store.concepts[source], store.concepts[target]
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
        slot, count = entries[place] & SLOT_MASK, entries[place] >> SLOT_BITS
        if slot < len(row):
            row[slot] = row[slot] + sign * count
        elif count > 0:
            add_to_table(store, target, slot, sign * count)


@routine
def _pour_unusual(store: Store, source: int, target: int, sign: int) -> None:
    """From an inner concept, or into a leaf."""
    giver, taker = store.concepts[source], store.concepts[target]
    if taker["dense"] != NONE:
        pour_dense_row(store, giver, taker, sign)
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
        slot, count = store.entries[place] & SLOT_MASK, store.entries[place] >> SLOT_BITS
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
    concept, entries = store.concepts[index], store.entries
    old_places, old_room = table_of(store, index), concept["room"]
    room = (size + 3) // 4 * 4 if size <= LIST_ROOM else 2 * LIST_ROOM
    while _capacity(room) < size:
        room *= 2
    concept["table"], concept["room"] = _new_table(store, room), room
    # If tables hashed alike, pouring one into another would pile its entries up.
    concept["salt"] = concept["table"] % 32749
    for place in range(concept["table"], concept["table"] + room):
        entries[place] = 0
    for place in old_places:
        if entries[place] != 0:
            entries[find(store, index, entries[place] & SLOT_MASK)] = entries[place]
    _free_table(store, old_places.start, old_room)


@routine
def _clone_table(store: Store, source: int, target: int) -> None:
    original, clone = store.concepts[source], store.concepts[target]
    start, original_start = _new_table(store, original["room"]), original["table"]
    clone["table"], clone["salt"] = start, original["salt"]
    clone["room"], clone["size"] = original["room"], original["size"]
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
        size_class, room = size_class + 1, room // 2
    return size_class


@inline
def _free_table(store: Store, table: int, room: int) -> None:
    if room > 0:
        store.entries[table] = store.free_tables[_size_class(room)]
        store.free_tables[_size_class(room)] = table
