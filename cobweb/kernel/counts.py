"""A concept's counts of nominal values: a dense row for common slots, a table for the rest.

A leaf has only a table. A small table is a plain list, and a large one is a hash table with linear
probing.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobweb.kernel.jit.decorators import inline, routine
from cobweb.kernel.jit.intrinsics import keep_scalar
from cobweb.kernel.layout import (
    LIST_ROOM,
    NONE,
    SLOT_BITS,
    SLOT_MASK,
    DenseRow,
    Ints,
    Record,
    Store,
)


@inline
def find_entry(store: Store, index: int, slot: int) -> int:
    """Where a slot is in a concept's table, or else where it would go; NONE if a list is full."""
    concept = store.concepts[index]
    entries = store.entries
    table: int = concept["table"]
    room = int(concept["room"])
    if room <= LIST_ROOM:
        for place in range(table, table + room):
            keep_scalar()
            entry = entries[place]
            if entry & SLOT_MASK == slot or entry == 0:
                return place
        return NONE
    hashed = (int(slot) + (int(concept["salt"]) << SLOT_BITS)) * 0x2545F4914F6CDD1D
    hashed = ((hashed ^ (hashed >> 29)) * 0x2545F4914F6CDD1D) >> 32
    while True:
        place = table + (hashed & (room - 1))
        entry = entries[place]
        if entry & SLOT_MASK == slot or entry == 0:
            return place
        hashed += 1


@inline
def count_of(store: Store, index: int, slot: int) -> float:
    """How many of a concept's rows have the value in this slot."""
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
        keep_scalar()
        entry = store.entries[place]
        if entry > SLOT_MASK:
            slots[listed] = entry & SLOT_MASK
            counts[listed] = entry >> SLOT_BITS
            listed += 1
    return listed


@inline
def n_weighted_values(store: Store, index: int) -> int:
    """How many different values a concept has counted in the columns that have a weight."""
    values = 0
    concept = store.concepts[index]
    for slot in dense_slots(store, concept):
        keep_scalar()
        if dense_count(store, concept, slot) > 0 and store.slot_weight[slot] > 0:
            values += 1
    for place in table_of(store, index):
        keep_scalar()
        entry = store.entries[place]
        if entry > SLOT_MASK and store.slot_weight[entry & SLOT_MASK] > 0:
            values += 1
    return values


@routine
def add_to_table(store: Store, index: int, slot: int, count: int) -> None:
    """Add to one count in a concept's table, which grows if it must."""
    concept = store.concepts[index]
    place = find_entry(store, index, slot)
    if place == NONE or store.entries[place] == 0:
        if concept["size"] >= _max_size(concept["room"]):
            reserve(store, index, concept["size"] * 3 // 2 + 1)
            place = find_entry(store, index, slot)
        store.entries[place] = slot
        concept["size"] += 1
    store.entries[place] += int(count) << SLOT_BITS


@inline
def add_counts(store: Store, source: int, target: int, sign: int) -> None:
    """Add one concept's counts to another's, or with a sign of -1 take them away."""
    from_concept = store.concepts[source]
    to_concept = store.concepts[target]
    if (from_concept["dense"] != NONE) | (to_concept["dense"] == NONE):
        _add_any_counts(store, source, target, sign)
    elif to_concept["is_wide"]:
        _add_leaf_counts(store, source, target, sign, store.wide[to_concept["dense"]])
    else:
        _add_leaf_counts(store, source, target, sign, store.dense[to_concept["dense"]])


@inline
def _add_leaf_counts(store: Store, source: int, target: int, sign: int, row: Any) -> None:
    """`add_counts` in the usual case: from a leaf into an inner concept with this dense row."""
    entries = store.entries
    for place in table_of(store, source):
        keep_scalar()
        slot = entries[place] & SLOT_MASK
        count = entries[place] >> SLOT_BITS
        if slot < len(row):
            row[slot] = row[slot] + sign * count
        elif count > 0:
            add_to_table(store, target, slot, sign * count)


@routine
def _add_any_counts(store: Store, source: int, target: int, sign: int) -> None:
    """`add_counts` from an inner concept, or into a leaf."""
    from_concept = store.concepts[source]
    to_concept = store.concepts[target]
    if to_concept["dense"] != NONE:
        add_dense_row(store, from_concept, to_concept, sign)
        if from_concept["room"] > to_concept["room"] == 0:
            _clone_table(store, source, target)
            return
    else:
        for slot in dense_slots(store, from_concept):
            count = int(dense_count(store, from_concept, slot))
            if count > 0:
                add_to_table(store, target, slot, sign * count)
    for place in table_of(store, source):
        keep_scalar()
        slot = store.entries[place] & SLOT_MASK
        count = store.entries[place] >> SLOT_BITS
        # Copies of a row list their values in one order, which spares a search.
        offset = place - from_concept["table"]
        same = to_concept["table"] + offset
        if offset < to_concept["room"] and store.entries[same] & SLOT_MASK == slot:
            store.entries[same] += (sign * count) << SLOT_BITS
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
    while _max_size(room) < size:
        room *= 2
    concept["table"] = _new_table(store, room)
    concept["room"] = room
    # If tables hashed alike, adding one to another would pile its entries up.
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
    """The start of an unused table, from the free list for its size if that has one."""
    table: int = store.free_tables[_size_class(room)]
    if table == NONE:
        table = store.state[0]["entries_used"]
        store.state[0]["entries_used"] += room
    else:
        store.free_tables[_size_class(room)] = store.entries[table]
    return table


@inline
def _max_size(room: int) -> int:
    """The most entries that a table may hold. A hash table needs gaps."""
    return room if room <= LIST_ROOM else room * 5 // 8


@inline
def _size_class(room: int) -> int:
    """Which free list keeps the tables that have this much room."""
    size_class = min(room, LIST_ROOM) // 4
    while room > LIST_ROOM:
        size_class += 1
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
def dense_slots(store: Store, concept: Record) -> range:
    """The common slots, or none if the concept has no dense row."""
    return range(store.dense.shape[1] if concept["dense"] != NONE else 0)


@inline
def dense_count(store: Store, concept: Record, slot: int) -> float:
    if concept["is_wide"]:
        return float(store.wide[concept["dense"], slot])
    return float(store.dense[concept["dense"], slot])


@inline
def add_dense_row(store: Store, from_concept: Record, to_concept: Record, sign: int) -> None:
    """Add one concept's dense row to another's. Either may be wide, whichever has more rows."""
    source = from_concept["dense"]
    target = to_concept["dense"]
    if from_concept["is_wide"] and to_concept["is_wide"]:
        _add(store.wide[source], store.wide[target], sign)
    elif from_concept["is_wide"]:
        _add(store.wide[source], store.dense[target], sign)
    elif to_concept["is_wide"]:
        _add(store.dense[source], store.wide[target], sign)
    else:
        _add(store.dense[source], store.dense[target], sign)


@inline
def _add(source: DenseRow, target: Any, sign: int) -> None:
    for slot in range(len(source)):
        target[slot] = target[slot] + np.int64(sign) * source[slot]


@inline
def give_dense_row(store: Store, index: int) -> None:
    """Give a dense row of zeros to a concept that has no counts yet."""
    state = store.state[0]
    row, next_free = _unused_row(store.dense, state["free_dense"], state["dense_used"])
    state["free_dense"] = next_free
    state["dense_used"] = max(state["dense_used"], row + 1)
    store.concepts[index]["dense"] = row
    cells = store.dense[row]
    for slot in range(len(cells)):
        cells[slot] = 0


@routine
def widen_dense_row(store: Store, index: int) -> None:
    """Move counts that are about to overflow their bytes into a row of floats."""
    state = store.state[0]
    concept = store.concepts[index]
    row, next_free = _unused_row(store.wide, state["free_wide"], state["wide_used"])
    state["free_wide"] = next_free
    state["wide_used"] = max(state["wide_used"], row + 1)
    source = store.dense[concept["dense"]]
    target = store.wide[row]
    for slot in range(len(source)):
        target[slot] = source[slot]
    free_dense_row(store, concept)
    concept["dense"] = row
    concept["is_wide"] = True


@inline
def free_dense_row(store: Store, concept: Record) -> None:
    state = store.state[0]
    row = concept["dense"]
    if concept["is_wide"]:
        _write_link(store.wide[row], state["free_wide"])
        state["free_wide"] = row
    else:
        _write_link(store.dense[row], state["free_dense"])
        state["free_dense"] = row


@inline
def _write_link(cells: DenseRow, following: int) -> None:
    for cell in range(_LINK_CELLS):
        cells[cell] = ((following - NONE) >> (8 * cell)) & 255


@inline
def _unused_row(rows: NDArray[Any], free: int, used: int) -> tuple[int, int]:
    """A row to use, and the head of the free list without it."""
    if free == NONE:
        return used, NONE
    following = NONE
    for cell in range(_LINK_CELLS):
        following += int(np.int64(rows[free, cell])) << (8 * cell)
    return free, following
