"""Category utility, in parts that can be cached and updated.

A concept's *score* is its rows times its expected correct guesses, or times minus its entropy. A
partition's utility is then (Σ child scores - parent score) / (children · rows).

The numeric part of a score follows from the concept's moments. The nominal part follows from its
`sum_sq_counts`, which is Σ weight · f(count), where f(c) is c² for guesses and c · log2(c) for
information. The *overlap* of two sets of rows is the cross term of that sum: what it has for both
together, beyond what it has for each. For guesses, that is 2 Σ weight · count · other count.
"""

import math

from cobweb.kernel.counts import count_of, dense_count, dense_slots, table_of
from cobweb.kernel.jit.decorators import inline, routine
from cobweb.kernel.jit.intrinsics import inverse, keep_scalar, log2
from cobweb.kernel.jit.simd import Lanes, Span, at_least, over_root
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
    DenseRow,
    Floats,
    Ints,
    Record,
    Store,
)
from cobweb.kernel.simd_loops import dot, over_columns, weighted_dot
from cobweb.kernel.sparse_counts import ALL, COMMON, SPARE, SparseCounts, look_up

TOLERANCE = 1e-12  # scores this close, per weighted cell, are tied
LARGE_TABLE = 32  # between tables larger than this, overlaps are cached


@inline
def by_information(store: Store) -> bool:
    """Whether the objective is information, as opposed to guesses.

    A tuple's length is part of its type, so each objective is compiled without the other's code.
    """
    return len(store.information) > 0


@inline
def score_from_stats(
    store: Store, count: float, sum_sq_counts: float, cells: float, first: int, second: int
) -> float:
    """The score of `count` rows, whose moments are those of two concepts together."""
    total = sum_sq_counts
    if store.scales.shape[1] > 0:
        total += _numeric_part(store, count, first, second)
    count = max(count, 1.0)
    if by_information(store):
        return total - cells * log2(count)
    return total * inverse(count)


@inline
def joined_score(store: Store, first: int, second: int, overlap: float) -> float:
    """The score of two concepts together, given their overlap."""
    one = store.concepts[first]
    other = store.concepts[second]
    return score_from_stats(
        store,
        one["count"] + other["count"],
        one["sum_sq_counts"] + other["sum_sq_counts"] + overlap,
        one["cells"] + other["cells"],
        first,
        second,
    )


@inline
def set_score(store: Store, index: int, value: float) -> None:
    """Cache a concept's score, and stamp it with the next tick of the clock."""
    store.state[0]["clock"] += 1
    store.concepts[index]["score"] = value
    store.concepts[index]["stamp"] = store.state[0]["clock"]


@inline
def score_of(store: Store, index: int) -> float:
    """A concept's cached score, recomputed first if it is stale."""
    if store.concepts[index]["stamp"] <= store.state[0]["rescaled_at"]:
        _refresh_score(store, index)
    return float(store.concepts[index]["score"])


@routine
def _refresh_score(store: Store, index: int) -> None:
    set_score(store, index, joined_score(store, index, EMPTY, 0.0))


@routine
def joining_loss(store: Store, tally: Floats, first: int, second: int) -> float:
    """How much of their scores two concepts would lose by becoming one."""
    separate = score_of(store, first) + score_of(store, second)
    overlap = concept_overlap(store, tally, first, second)
    return separate - joined_score(store, first, second, overlap)


@inline
def tolerance(store: Store, index: int) -> float:
    """The difference below which sums of scores within a concept count as equal."""
    cells = store.concepts[index]["cells"]
    complete_weight = store.state[0]["complete_weight"]
    if complete_weight > 0:
        return float(TOLERANCE * (cells + complete_weight * store.concepts[index]["count"]))
    for column in range(store.scales.shape[1]):
        cells += store.scales[WEIGHT, column] * store.moments[index, KNOWN, column]
    return float(TOLERANCE * cells)


@inline
def recompute_sums(store: Store, index: int) -> None:
    """Compute a concept's `sum_sq_counts` and `cells` from its counts. Its score goes stale."""
    concept = store.concepts[index]
    sum_sq_counts = 0.0
    cells = 0.0
    for slot in dense_slots(store, concept):
        keep_scalar()
        count = dense_count(store, concept, slot)
        sum_sq_counts += store.slot_weight[slot] * square_or_xlogx(store, count)
        cells += store.slot_weight[slot] * count
    for place in table_of(store, index):
        keep_scalar()
        slot = store.entries[place] & SLOT_MASK
        count = float(store.entries[place] >> SLOT_BITS)
        sum_sq_counts += store.slot_weight[slot] * square_or_xlogx(store, count)
        cells += store.slot_weight[slot] * count
    concept["sum_sq_counts"] = sum_sq_counts
    concept["cells"] = cells
    concept["stamp"] = 0


# Numeric columns. Below, m is a column's known cells, and r its variance times its PRECISION.


@routine
def _numeric_part(store: Store, count: float, first: int, second: int) -> float:
    """What the numbers of two concepts together add to the sum behind a score."""
    scales = store.scales
    one = store.moments[first]
    other = store.moments[second]
    if by_information(store):
        return -numeric_entropy(scales, one, other)
    if store.state[0]["complete_weight"] == 0:
        return numeric_guesses(scales, one, other)
    if count <= 1:
        return float(count * store.state[0]["complete_weight"])
    return complete_guesses(scales, one, other, count, store.concepts[second]["count"])


@inline
def _joined_spread(first: Floats, second: Floats, span: Span) -> tuple[Lanes, Lanes]:
    """The known cells m of two sets of rows together, and m² times their variance."""
    known = first[KNOWN][span] + second[KNOWN][span]
    gap = first[MEAN][span] - second[MEAN][span]
    between = gap * first[KNOWN][span] * (gap * second[KNOWN][span])
    return known, (first[M2][span] + second[M2][span]) * known + between


@inline
def _guesses(given: tuple[Floats, Floats, Floats], span: Span) -> Lanes:
    """weight · m² / √(1 + r), arranged to need no other division."""
    scales, first, second = given
    known, spread = _joined_spread(first, second, span)
    square = at_least(known * known, 1.0) + spread * scales[PRECISION][span]
    return over_root(scales[WEIGHT][span] * known * (known * known), square)


@inline
def numeric_guesses(scales: Floats, first: Floats, second: Floats) -> float:
    """Σ weight · m² / √(1 + r), for two sets of rows together."""
    return over_columns(_guesses, scales.shape[1], (scales, first, second))


@inline
def _complete_guesses(given: tuple[Floats, Floats, Floats, float, float], span: Span) -> Lanes:
    scales, first, second, rows, between_weight = given
    gap = first[MEAN][span] - second[MEAN][span]
    m2 = first[M2][span] + second[M2][span] + gap * between_weight * gap
    return over_root(scales[WEIGHT][span], rows + m2 * scales[PRECISION][span])


@inline
def complete_guesses(
    scales: Floats, first: Floats, second: Floats, rows: float, added: float
) -> float:
    """`numeric_guesses` in fewer steps, if no value is missing. The second has `added` rows."""
    between_weight = (rows - added) * added / rows
    given = (scales, first, second, rows, between_weight)
    return rows * rows * math.sqrt(rows) * over_columns(_complete_guesses, scales.shape[1], given)


@inline
def numeric_entropy(scales: Floats, first: Floats, second: Floats) -> float:
    """Σ weight · m · ½ log2(1 + r), for two sets of rows together."""
    total = 0.0
    for column in range(scales.shape[1]):
        known, spread = _joined_spread(first, second, column)
        ratio = spread * scales[PRECISION, column] / max(known * known, 1.0)
        total += scales[WEIGHT, column] * known * log2(1.0 + ratio)
    return 0.5 * total


# Nominal columns.


@inline
def _xlogx(store: Store, count: float) -> float:
    if count < len(store.xlogx):
        return float(store.xlogx[int(count)])
    return count * log2(count)


@inline
def square_or_xlogx(store: Store, count: float) -> float:
    """What one count adds to `sum_sq_counts`, before its weight."""
    return _xlogx(store, count) if by_information(store) else count * count


@inline
def _overlap_of_counts(store: Store, first: float, second: float) -> float:
    if by_information(store):
        return _xlogx(store, first + second) - _xlogx(store, first) - _xlogx(store, second)
    return 2.0 * first * second


@inline
def _looked_up_overlap(store: Store, sparse: SparseCounts, looked_up: Floats) -> float:
    """The item's overlap with a concept whose counts have been looked up."""
    total = 0.0
    if by_information(store):
        for cell in range(1, sparse.ends[ALL]):
            keep_scalar()
            overlap = _overlap_of_counts(store, looked_up[cell], sparse.counts[cell])
            total += sparse.weights[cell] * overlap
        return total
    for cell in range(1, sparse.ends[ALL]):
        total += sparse.weights[cell] * sparse.counts[cell] * looked_up[cell]
    return 2.0 * total


@inline
def overlap_with(store: Store, sparse: SparseCounts, index: int, looked_up: Floats) -> float:
    """The item's overlap with a concept. Only information is sure to fill `looked_up`."""
    concept = store.concepts[index]
    if not by_information(store):
        # Guesses are linear in the concept's counts, so in the usual cases one pass will do.
        if concept["dense"] == NONE:
            if concept["room"] <= LIST_ROOM:
                return list_overlap(store, sparse, index)
        elif sparse.ends[COMMON] == sparse.ends[ALL]:
            if concept["is_wide"]:
                return _dense_row_overlap(sparse, store.wide[concept["dense"]])
            return _dense_row_overlap(sparse, store.dense[concept["dense"]])
    look_up(store, sparse, index, looked_up)
    return _looked_up_overlap(store, sparse, looked_up)


@inline
def merged_overlap(
    store: Store, sparse: SparseCounts, first: int, second: int, summed: float
) -> float:
    """The item's overlap with two children as one, given the sum of its overlaps with each.

    The children are given as rows of `sparse.looked_up`, which `overlap_with` has filled.
    """
    if not by_information(store):
        return summed
    looked_up = sparse.looked_up
    for cell in range(sparse.ends[ALL]):
        looked_up[SPARE, cell] = looked_up[first, cell] + looked_up[second, cell]
    return _looked_up_overlap(store, sparse, looked_up[SPARE])


@inline
def list_overlap(store: Store, sparse: SparseCounts, index: int) -> float:
    """The item's overlap, for guesses, with a concept that has only a list."""
    entries = store.entries
    coefficients = sparse.coefficients
    total = 0.0
    other = 0.0
    for place in table_of(store, index):
        keep_scalar()
        product = coefficients[entries[place] & SLOT_MASK] * float(entries[place] >> SLOT_BITS)
        total, other = other, total + product  # two sums take turns, so that neither waits
    return float(total + other)


@inline
def _dense_row_overlap(sparse: SparseCounts, row: DenseRow) -> float:
    """The item's overlap, for guesses, with a dense row."""
    slots = sparse.slots
    coefficients = sparse.coefficients
    total = 0.0
    other = 0.0
    if len(row) < 8 * sparse.ends[COMMON]:  # a straight pass beats hopping about
        return dot(row, coefficients)
    for cell in range(1, sparse.ends[COMMON]):
        keep_scalar()
        total, other = other, total + coefficients[slots[cell]] * float(row[slots[cell]])
    return float(total + other)


@inline
def dense_overlap(store: Store, one: Record, other: Record) -> float:
    """The overlap of two concepts' dense rows."""
    if other["is_wide"]:
        one, other = other, one
    if other["is_wide"]:
        return _overlap_of_rows(store, store.wide[one["dense"]], store.wide[other["dense"]], True)
    if one["is_wide"]:
        return _overlap_of_rows(store, store.wide[one["dense"]], store.dense[other["dense"]], False)
    return _overlap_of_rows(store, store.dense[one["dense"]], store.dense[other["dense"]], False)


@inline
def _overlap_of_rows(store: Store, first: DenseRow, second: DenseRow, are_wide: bool) -> float:
    if not by_information(store):
        return 2.0 * weighted_dot(first, second, store.slot_weight)
    total = 0.0
    for slot in range(len(first)):
        one = float(first[slot])
        other = float(second[slot])
        if are_wide:  # and so maybe past the table of logarithms; these are worked out as vectors
            both = log2(max(one + other, 1.0))
            overlap = one * (both - log2(max(one, 1.0))) + other * (both - log2(max(other, 1.0)))
        else:
            keep_scalar()
            overlap = _overlap_of_counts(store, one, other)
        total += store.slot_weight[slot] * overlap
    return total


@routine
def concept_overlap(store: Store, tally: Floats, first: int, second: int) -> float:
    """The overlap of two concepts. `tally` is all zeros, by slot, and is left so."""
    one = store.concepts[first]
    other = store.concepts[second]
    both_dense = one["dense"] != NONE and other["dense"] != NONE
    same_layout = both_dense or one["dense"] == other["dense"]
    # The first's table is walked, so it should be a leaf's, or else the shorter.
    should_swap = other["size"] < one["size"] if same_layout else one["dense"] != NONE
    if should_swap:
        first, second = second, first
        one, other = other, one
    total = 0.0
    if both_dense:
        total = dense_overlap(store, one, other)
    # Searching one list for each entry of another would be quadratic.
    uses_tally = same_layout and other["room"] <= LIST_ROOM
    if uses_tally:
        for place in table_of(store, second):
            keep_scalar()
            entry = store.entries[place]
            tally[entry & SLOT_MASK] = entry >> SLOT_BITS
    for place in table_of(store, first):
        keep_scalar()
        entry = store.entries[place]
        if entry > SLOT_MASK:
            slot = entry & SLOT_MASK
            count = tally[slot] if uses_tally else count_of(store, second, slot)
            overlap = _overlap_of_counts(store, float(entry >> SLOT_BITS), count)
            total += store.slot_weight[slot] * overlap
    if uses_tally:
        for place in table_of(store, second):
            keep_scalar()
            entry = store.entries[place]
            tally[entry & SLOT_MASK] = 0.0
    return total


# The cache of overlaps between large siblings, which scoring a merge needs again and again.


@inline
def _cache_place(store: Store, first: int, second: int) -> int:
    """Where the overlap of two concepts would be cached, or NONE if it is cheap to compute."""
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
    """The overlap of two concepts with current scores, from the cache if neither has changed."""
    one = store.concepts[first]
    other = store.concepts[second]
    if one["size"] == other["size"] == 0 and min(one["dense"], other["dense"]) != NONE:
        return dense_overlap(store, one, other)
    place = _cache_place(store, first, second)
    if place == NONE:
        return concept_overlap(store, tally, first, second)
    cached = store.overlaps[place]
    stamps = _stamps(store, first, second)
    if (cached["first_stamp"], cached["second_stamp"]) != stamps:
        cached["first_stamp"] = stamps[0]
        cached["second_stamp"] = stamps[1]
        cached["value"] = concept_overlap(store, tally, first, second)
    return float(cached["value"])


@routine
def update_cached_overlaps(
    store: Store, sparse: SparseCounts, children: Ints, chosen: int, sign: float
) -> None:
    """Update the cached overlaps of a child that gains or loses the item at the next tick."""
    look_up(store, sparse, children[chosen], sparse.looked_up[chosen])
    for other in range(len(children)):
        place = _cache_place(store, children[chosen], children[other])
        if other == chosen or place == NONE:
            continue
        cached = store.overlaps[place]
        stamps = _stamps(store, children[chosen], children[other])
        if (cached["first_stamp"], cached["second_stamp"]) == stamps:
            cached["first_stamp"] = store.concepts[children[other]]["stamp"]
            cached["second_stamp"] = store.state[0]["clock"] + 1
            look_up(store, sparse, children[other], sparse.looked_up[other])
            for cell in range(1, sparse.ends[ALL]):
                own = sparse.looked_up[chosen, cell]
                theirs = sparse.looked_up[other, cell]
                after = _overlap_of_counts(store, own + sign * sparse.counts[cell], theirs)
                before = _overlap_of_counts(store, own, theirs)
                cached["value"] += sparse.weights[cell] * (after - before)
