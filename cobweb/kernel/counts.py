"""A concept's counts of nominal values: a dense row for common slots, a table for the rest."""

from cobweb.kernel.compiler.decorators import inline, routine
from cobweb.kernel.compiler.intrinsics import one_at_a_time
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
        return float(store.dense[concept["dense"], slot])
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
    listed = 0
    row = store.concepts[index]["dense"]
    if row != NONE:
        for slot in range(store.dense.shape[1]):
            if store.dense[row, slot] > 0:
                slots[listed], counts[listed] = slot, store.dense[row, slot]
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
    values, row = 0, store.concepts[index]["dense"]
    if row != NONE:
        for slot in range(store.dense.shape[1]):
            values += store.dense[row, slot] > 0 and store.slot_weight[slot] > 0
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
    giver, row = store.concepts[source], store.concepts[target]["dense"]
    if giver["dense"] != NONE:
        _pour_dense(store, giver["dense"], target, sign)
        if giver["room"] > store.concepts[target]["room"] == 0 and row != NONE:
            _clone_table(store, source, target)
            return
    common, dense = store.dense.shape[1] * (row != NONE), store.dense[max(row, 0)]
    taker = store.concepts[target]
    for place in table_of(store, source):
        one_at_a_time()
        slot, count = store.entries[place] & SLOT_MASK, store.entries[place] >> SLOT_BITS
        if slot < common:
            dense[slot] += sign * count
        elif count > 0:
            # Copies of a row list their values in one order, which spares a search.
            same = taker["table"] + place - giver["table"]
            if place - giver["table"] < taker["room"] and store.entries[same] & SLOT_MASK == slot:
                store.entries[same] += sign * count << SLOT_BITS
            else:
                add_to_table(store, target, slot, sign * count)


@routine
def _pour_dense(store: Store, row: int, target: int, sign: int) -> None:
    target_row = store.concepts[target]["dense"]
    for slot in range(store.dense.shape[1]):
        if target_row != NONE:
            store.dense[target_row, slot] += sign * store.dense[row, slot]
        elif store.dense[row, slot] > 0:
            add_to_table(store, target, slot, sign * store.dense[row, slot])


@inline
def give_dense_row(store: Store, index: int) -> None:
    """Give a dense row to a concept that has no counts yet."""
    state = store.state[0]
    row = state["free_dense"]
    if row == NONE:
        row = state["dense_used"]
        state["dense_used"] += 1
    else:
        state["free_dense"] = store.dense[row, 0]
    for slot in range(store.dense.shape[1]):
        store.dense[row, slot] = 0
    store.concepts[index]["dense"] = row


@routine
def outgrow_dense_row(store: Store, index: int) -> None:
    """Move counts that are about to overflow a dense row into the table."""
    row = store.concepts[index]["dense"]
    store.concepts[index]["dense"] = NONE
    _pour_dense(store, row, index, 1)
    _free_dense_row(store, row)


@inline
def free_counts(store: Store, index: int) -> None:
    concept = store.concepts[index]
    if concept["dense"] != NONE:
        _free_dense_row(store, concept["dense"])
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


@inline
def _free_dense_row(store: Store, row: int) -> None:
    store.dense[row, 0] = store.state[0]["free_dense"]
    store.state[0]["free_dense"] = row
