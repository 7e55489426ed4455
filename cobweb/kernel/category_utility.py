"""Category utility, in the pieces that can be cached and updated.

A concept's *term* is its count times its expected correct guesses, or times minus its entropy. A
partition's utility is then (Σ child terms - parent term) / (children · rows). The nominal part of
a term follows from the concept's purity, and the numeric part from its moments.
"""

import math
from typing import Any

from cobweb.kernel.counts import count_of, dense_count, dense_slots, table_of
from cobweb.kernel.jit.decorators import inline, routine
from cobweb.kernel.jit.intrinsics import inverse, log2, one_at_a_time
from cobweb.kernel.jit.simd import at_least, over_root
from cobweb.kernel.layout import (
    EMPTY,
    KNOWN,
    LIST_ROOM,
    M2,
    MEAN,
    NONE,
    PRECISION,
    SLOT_BITS,
    SLOT_MASK,
    WEIGHT,
    Floats,
    Ints,
    Store,
)
from cobweb.kernel.probe import Probe, look_up
from cobweb.kernel.simd_loops import dot, over_columns, weighted_dot

TOLERANCE = 1e-12  # scores this close, per weighted cell, are tied


@inline
def _joined_spread(first: Floats, second: Floats, span: Any) -> tuple[Any, Any]:
    """The known cells m of two sets of rows together, and m² times their variance."""
    known = first[KNOWN][span] + second[KNOWN][span]
    gap = first[MEAN][span] - second[MEAN][span]
    between = gap * first[KNOWN][span] * (gap * second[KNOWN][span])
    return known, (first[M2][span] + second[M2][span]) * known + between


@inline
def _guesses(given: tuple[Floats, Floats, Floats], span: Any) -> Any:
    """weight · m² / √(1 + r), arranged to need no other division."""
    scales, first, second = given
    known, spread = _joined_spread(first, second, span)
    square = at_least(known * known, 1.0) + spread * scales[PRECISION][span]
    return over_root(scales[WEIGHT][span] * known * (known * known), square)


@inline
def numeric_guesses(scales: Floats, first: Floats, second: Floats) -> float:
    return over_columns(_guesses, scales.shape[1], (scales, first, second))


@inline
def _full_guesses(given: tuple[Floats, Floats, Floats, float, float], span: Any) -> Any:
    scales, first, second, rows, pairs = given
    gap = first[MEAN][span] - second[MEAN][span]
    m2 = first[M2][span] + second[M2][span] + gap * pairs * gap
    return over_root(scales[WEIGHT][span], rows + m2 * scales[PRECISION][span])


@inline
def full_guesses(scales: Floats, first: Floats, second: Floats, rows: float, added: float) -> float:
    """`numeric_guesses` in fewer steps, for rows with no holes. The second has `added` of them."""
    given = scales, first, second, rows, (rows - added) * added / rows
    return rows * rows * math.sqrt(rows) * over_columns(_full_guesses, scales.shape[1], given)


@inline
def numeric_entropy(scales: Floats, first: Floats, second: Floats) -> float:
    """Σ weight · m · ½ log2(1 + r)."""
    total = 0.0
    for column in range(scales.shape[1]):
        known, spread = _joined_spread(first, second, column)
        ratio = spread * scales[PRECISION, column] / max(known * known, 1.0)
        total += scales[WEIGHT, column] * known * log2(1.0 + ratio)
    return 0.5 * total


@inline
def term(store: Store, count: float, purity: float, cells: float, first: int, second: int) -> float:
    """The term of some rows, whose moments are those of two concepts together."""
    if store.scales.shape[1] > 0:
        purity += _numeric_part(store, count, first, second)
    count = max(count, 1.0)
    return purity - cells * log2(count) if by_information(store) else purity * inverse(count)


@routine
def _numeric_part(store: Store, count: float, first: int, second: int) -> float:
    scales = store.scales
    one = store.moments[first]
    other = store.moments[second]
    if by_information(store):
        return -numeric_entropy(scales, one, other)
    if store.state[0]["full_weight"] == 0:
        return numeric_guesses(scales, one, other)
    if count <= 1:
        return float(count * store.state[0]["full_weight"])
    return full_guesses(scales, one, other, count, store.concepts[second]["count"])


@inline
def joined_term(store: Store, first: int, second: int, shared: float) -> float:
    """The term of two concepts together, given their overlap."""
    one = store.concepts[first]
    other = store.concepts[second]
    return term(
        store,
        one["count"] + other["count"],
        one["purity"] + other["purity"] + shared,
        one["cells"] + other["cells"],
        first,
        second,
    )


@inline
def set_term(store: Store, index: int, value: float) -> None:
    store.state[0]["clock"] += 1
    store.concepts[index]["term"] = value
    store.concepts[index]["stamp"] = store.state[0]["clock"]


@inline
def term_of(store: Store, index: int) -> float:
    if store.concepts[index]["stamp"] <= store.state[0]["rescaled_at"]:
        _refresh_term(store, index)
    return float(store.concepts[index]["term"])


@routine
def _refresh_term(store: Store, index: int) -> None:
    set_term(store, index, joined_term(store, index, EMPTY, 0.0))


@routine
def joining_loss(store: Store, tally: Floats, first: int, second: int) -> float:
    """How much of their terms two concepts would lose by becoming one."""
    apart = term_of(store, first) + term_of(store, second)
    return apart - joined_term(store, first, second, overlap(store, tally, first, second))


@inline
def tolerance(store: Store, index: int) -> float:
    """The difference below which sums of terms within a concept count as equal."""
    cells = store.concepts[index]["cells"]
    full_weight = store.state[0]["full_weight"]
    if full_weight > 0:
        return float(TOLERANCE * (cells + full_weight * store.concepts[index]["count"]))
    for column in range(store.scales.shape[1]):
        cells += store.scales[WEIGHT, column] * store.moments[index, KNOWN, column]
    return float(TOLERANCE * cells)


# What nominal values add to category utility.
#
# A concept's *purity* is Σ weight · f(count), where f(c) is c² or c · log2(c). The *overlap* of two
# sets of rows is what their joint purity has beyond the sum of their own.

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
def score_of_count(store: Store, count: float) -> float:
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
    entries = store.entries
    pulls = probe.pulls
    total = 0.0
    other = 0.0
    for place in table_of(store, index):
        one_at_a_time()
        pull = pulls[entries[place] & SLOT_MASK] * float(entries[place] >> SLOT_BITS)
        total, other = other, total + pull
    return float(total + other)


@inline
def _pull_of_row(probe: Probe, row: Any) -> float:
    slots = probe.slots
    pulls = probe.pulls
    total = 0.0
    other = 0.0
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
        one = float(first[slot])
        other = float(second[slot])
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
    one = store.concepts[first]
    other = store.concepts[second]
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
    one = store.concepts[first]["stamp"]
    other = store.concepts[second]["stamp"]
    return min(one, other), max(one, other)


@inline
def sibling_overlap(store: Store, tally: Floats, first: int, second: int) -> float:
    """`overlap` for two concepts with current terms, from memory if neither has changed."""
    one = store.concepts[first]
    other = store.concepts[second]
    if one["size"] == other["size"] == 0 and min(one["dense"], other["dense"]) != NONE:
        return dense_overlap(store, one, other)
    place = _memory_of(store, first, second)
    if place == NONE:
        return overlap(store, tally, first, second)
    memory = store.overlaps[place]
    stamps = _stamps(store, first, second)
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
        memory = store.overlaps[place]
        stamps = _stamps(store, children[chosen], children[other])
        if (memory["first_stamp"], memory["second_stamp"]) == stamps:
            memory["first_stamp"] = store.concepts[children[other]]["stamp"]
            memory["second_stamp"] = store.state[0]["clock"] + 1
            look_up(store, probe, children[other], probe.seen[other])
            for cell in range(1, probe.ends[1]):
                own = probe.seen[chosen, cell]
                theirs = probe.seen[other, cell]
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
        purity += store.slot_weight[slot] * score_of_count(store, count)
        cells += store.slot_weight[slot] * count
    for place in table_of(store, index):
        one_at_a_time()
        slot = store.entries[place] & SLOT_MASK
        count = float(store.entries[place] >> SLOT_BITS)
        purity += store.slot_weight[slot] * score_of_count(store, count)
        cells += store.slot_weight[slot] * count
    concept["purity"] = purity
    concept["cells"] = cells
    concept["stamp"] = 0
