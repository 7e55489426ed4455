"""What nominal values add to category utility.

A concept's *purity* is Σ weight · f(count), where f(c) is c² or c · log2(c). The *overlap* of two
sets of rows is what their joint purity has beyond the sum of their own.
"""

from typing import Any

from cobweb.kernel.compiler.decorators import inline, routine
from cobweb.kernel.compiler.intrinsics import log2, one_at_a_time
from cobweb.kernel.counts import count_of, table_of
from cobweb.kernel.dense import dense_count, dense_slots
from cobweb.kernel.layout import (
    LIST_ROOM,
    NONE,
    SLOT_BITS,
    SLOT_MASK,
    Floats,
    Ints,
    Store,
)
from cobweb.kernel.probe import Probe, look_up
from cobweb.kernel.vectors import dot, weighted_dot

LARGE_TABLE = 32  # between tables larger than this, overlaps are remembered


@inline
def by_information(store: Store) -> bool:
    """A tuple's length is part of its type, so each form is compiled without the other's code."""
    return len(store.information) > 0


@inline
def _xlogx(store: Store, count: float) -> float:
    if count < len(store.xlogx):
        return float(store.xlogx[int(count)])
    return count * log2(count)


@inline
def purity_of_count(store: Store, count: float) -> float:
    return _xlogx(store, count) if by_information(store) else count * count


@inline
def _overlap_of_counts(store: Store, first: float, second: float) -> float:
    if by_information(store):
        return _xlogx(store, first + second) - _xlogx(store, first) - _xlogx(store, second)
    return 2.0 * first * second


@inline
def probe_overlap(store: Store, probe: Probe, seen: Floats) -> float:
    """The overlap of the probe with a concept whose counts have been looked up."""
    total = 0.0
    if by_information(store):
        for cell in range(1, probe.ends[1]):
            one_at_a_time()
            total += probe.weights[cell] * _overlap_of_counts(store, seen[cell], probe.counts[cell])
        return total
    for cell in range(1, probe.ends[1]):
        total += probe.weights[cell] * probe.counts[cell] * seen[cell]
    return 2.0 * total


@inline
def overlap_with(store: Store, probe: Probe, index: int, seen: Floats) -> float:
    """The probe's overlap with a concept. Only the information form is sure to fill `seen`."""
    concept = store.concepts[index]
    if not by_information(store):
        # Guesses are linear in the concept's counts, so in the usual cases one pass will do.
        if concept["dense"] == NONE:
            if concept["room"] <= LIST_ROOM:
                return pull_of_table(store, probe, index)
        elif probe.ends[0] == probe.ends[1]:
            if concept["is_wide"]:
                return _pull_of_row(probe, store.wide[concept["dense"]])
            return _pull_of_row(probe, store.dense[concept["dense"]])
    look_up(store, probe, index, seen)
    return probe_overlap(store, probe, seen)


@inline
def pull_of_table(store: Store, probe: Probe, index: int) -> float:
    """The probe's overlap, in guesses, with a concept that has only a list."""
    entries, pulls, total, other = store.entries, probe.pulls, 0.0, 0.0
    for place in table_of(store, index):
        one_at_a_time()
        pull = pulls[entries[place] & SLOT_MASK] * float(entries[place] >> SLOT_BITS)
        total, other = other, total + pull
    return float(total + other)


@inline
def _pull_of_row(probe: Probe, row: Any) -> float:
    slots, pulls, total, other = probe.slots, probe.pulls, 0.0, 0.0
    if len(row) < 8 * probe.ends[0]:  # a straight pass beats hopping about
        return dot(row, pulls)
    for cell in range(1, probe.ends[0]):
        one_at_a_time()
        total, other = other, total + pulls[slots[cell]] * float(row[slots[cell]])
    return float(total + other)


@inline
def dense_overlap(store: Store, one: Any, other: Any) -> float:
    """Of two concepts' dense rows."""
    if other["is_wide"]:
        one, other = other, one
    if other["is_wide"]:
        return _overlap_of_rows(store, store.wide[one["dense"]], store.wide[other["dense"]], True)
    if one["is_wide"]:
        return _overlap_of_rows(store, store.wide[one["dense"]], store.dense[other["dense"]], False)
    return _overlap_of_rows(store, store.dense[one["dense"]], store.dense[other["dense"]], False)


@inline
def _overlap_of_rows(store: Store, first: Any, second: Any, are_wide: bool) -> float:
    if not by_information(store):
        return 2.0 * weighted_dot(first, second, store.slot_weight)
    total = 0.0
    for slot in range(len(first)):
        one, other = float(first[slot]), float(second[slot])
        if are_wide:  # and so maybe past the table of logarithms; these are worked out as vectors
            both = log2(max(one + other, 1.0))
            shared = one * (both - log2(max(one, 1.0))) + other * (both - log2(max(other, 1.0)))
        else:
            one_at_a_time()
            shared = _overlap_of_counts(store, one, other)
        total += store.slot_weight[slot] * shared
    return total


@routine
def overlap(store: Store, tally: Floats, first: int, second: int) -> float:
    """The overlap of two concepts. `tally` is all zeros, by slot, and is left so."""
    one, other = store.concepts[first], store.concepts[second]
    both_dense = one["dense"] != NONE and other["dense"] != NONE
    alike = both_dense or one["dense"] == other["dense"]
    if other["size"] < one["size"] if alike else one["dense"] != NONE:
        first, second, one, other = second, first, other, one
    total = 0.0
    if both_dense:
        total = dense_overlap(store, one, other)
    # Searching one list for each entry of another would be quadratic.
    tallied = alike and other["room"] <= LIST_ROOM
    if tallied:
        for place in table_of(store, second):
            one_at_a_time()
            entry = store.entries[place]
            tally[entry & SLOT_MASK] = entry >> SLOT_BITS
    for place in table_of(store, first):
        one_at_a_time()
        entry = store.entries[place]
        if entry > SLOT_MASK:
            slot = entry & SLOT_MASK
            count = tally[slot] if tallied else count_of(store, second, slot)
            shared = _overlap_of_counts(store, float(entry >> SLOT_BITS), count)
            total += store.slot_weight[slot] * shared
    if tallied:
        for place in table_of(store, second):
            one_at_a_time()
            entry = store.entries[place]
            tally[entry & SLOT_MASK] = 0.0
    return total


@inline
def _memory_of(store: Store, first: int, second: int) -> int:
    """Where the overlap of two concepts would be remembered, or NONE if it is cheap to compute."""
    if min(store.concepts[first]["size"], store.concepts[second]["size"]) <= LARGE_TABLE:
        return NONE
    mixed = (int(min(first, second)) * 0x9E3779B1 + int(max(first, second)) * 0x85EBCA77) >> 13
    return mixed & (len(store.overlaps) - 1)


@inline
def _stamps(store: Store, first: int, second: int) -> tuple[int, int]:
    one, other = store.concepts[first]["stamp"], store.concepts[second]["stamp"]
    return min(one, other), max(one, other)


@inline
def sibling_overlap(store: Store, tally: Floats, first: int, second: int) -> float:
    """`overlap` for two concepts with current terms, from memory if neither has changed."""
    one, other = store.concepts[first], store.concepts[second]
    if one["size"] == other["size"] == 0 and min(one["dense"], other["dense"]) != NONE:
        return dense_overlap(store, one, other)
    place = _memory_of(store, first, second)
    if place == NONE:
        return overlap(store, tally, first, second)
    memory, stamps = store.overlaps[place], _stamps(store, first, second)
    if (memory["first_stamp"], memory["second_stamp"]) != stamps:
        memory["first_stamp"], memory["second_stamp"] = stamps
        memory["value"] = overlap(store, tally, first, second)
    return float(memory["value"])


@routine
def carry_overlaps(store: Store, probe: Probe, children: Ints, chosen: int) -> None:
    """Update what is remembered of a child that takes in the probe at the clock's next tick."""
    look_up(store, probe, children[chosen], probe.seen[chosen])
    for other in range(len(children)):
        place = _memory_of(store, children[chosen], children[other])
        if other == chosen or place == NONE:
            continue
        memory, stamps = store.overlaps[place], _stamps(store, children[chosen], children[other])
        if (memory["first_stamp"], memory["second_stamp"]) == stamps:
            memory["first_stamp"] = store.concepts[children[other]]["stamp"]
            memory["second_stamp"] = store.state[0]["clock"] + 1
            look_up(store, probe, children[other], probe.seen[other])
            for cell in range(1, probe.ends[1]):
                own, theirs = probe.seen[chosen, cell], probe.seen[other, cell]
                after = _overlap_of_counts(store, own + probe.counts[cell], theirs)
                before = _overlap_of_counts(store, own, theirs)
                memory["value"] += probe.weights[cell] * (after - before)


@inline
def measure(store: Store, index: int) -> None:
    """Compute a concept's purity and cells from its counts, and leave its term stale."""
    concept = store.concepts[index]
    purity = cells = 0.0
    for slot in dense_slots(store, concept):
        one_at_a_time()
        count = dense_count(store, concept, slot)
        purity += store.slot_weight[slot] * purity_of_count(store, count)
        cells += store.slot_weight[slot] * count
    for place in table_of(store, index):
        one_at_a_time()
        slot, count = store.entries[place] & SLOT_MASK, float(store.entries[place] >> SLOT_BITS)
        purity += store.slot_weight[slot] * purity_of_count(store, count)
        cells += store.slot_weight[slot] * count
    concept["purity"], concept["cells"], concept["stamp"] = purity, cells, 0
