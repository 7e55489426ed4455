"""How a row's neighbours lie toward it and each other, and what they say of a column."""

from typing import NamedTuple

from cobweb.kernel.compiler.addresses import by_address
from cobweb.kernel.compiler.decorators import entry, inline, routine
from cobweb.kernel.compiler.pinning import Pinned, contents_of
from cobweb.kernel.counts import table_of
from cobweb.kernel.dense import dense_count, dense_slots
from cobweb.kernel.kriging import Kriged, Witnesses, krige, likeness
from cobweb.kernel.layout import KNOWN, NONE, ROOT, SLOT_BITS, SLOT_MASK, Floats, Ints, Rows, Store
from cobweb.kernel.nearest import Search, find
from cobweb.kernel.ruler import load_point, write_gaps
from cobweb.kernel.vectors import dot


@by_address
class Near(NamedTuple):
    """By row, and then by neighbour, the nearest first."""

    found: Ints  # indexes; NONE where there are too few, and then the others repeat the first
    distances: Floats  # squared
    alike: Floats  # [row, neighbour, neighbour], as kriging takes it; or with no neighbours
    rises: Floats  # [row, neighbour, channel]: of the trend, from the neighbour to the row
    unknown: Floats  # by row: the share of what matters that it lacks
    gaps: Floats  # [neighbour, axis], for scratch


@by_address
class Ballot(NamedTuple):
    """For one row and one feature."""

    said: Witnesses
    kriged: Kriged
    place_of: Ints  # by slot: in `amounts`, or NONE for another feature's
    trended: Ints  # by channel: the same
    counts: Floats  # [neighbour, place], for scratch
    amounts: Floats


@entry
def survey_rows(
    survey: Pinned[tuple[Store, Search, Near]], batch: Pinned[tuple[Rows, Ints]]
) -> None:
    (store, search, near), (rows, _) = contents_of(survey), contents_of(batch)
    for row in range(len(rows.numbers)):
        _survey(store, search, near, rows, row)


@routine
def _survey(store: Store, search: Search, near: Near, rows: Rows, row: int) -> None:
    ruler, found, distances, gaps = search.ruler, near.found[row], near.distances[row], near.gaps
    near.unknown[row] = load_point(store, ruler, search.point, rows, row)
    find(store, search, found)
    for one in range(len(found)):
        index = found[one] if found[one] != NONE else max(found[0], ROOT)
        distances[one] = write_gaps(store, ruler, search.point, index, gaps[one])
        distances[one] += dot(gaps[one], gaps[one])
        for channel in range(len(ruler.slopes)):
            near.rises[row, one, channel] = -dot(gaps[one], ruler.slopes[channel])
    for one in range(near.alike.shape[1]):
        near.alike[row, one, one] = likeness(distances[one])
        for other in range(one):
            between = distances[one] + distances[other] - 2 * dot(gaps[one], gaps[other])
            near.alike[row, one, other] = likeness(between)


@entry
def poll_row(
    poll: Pinned[tuple[Store, Search, Near, Ballot]], batch: Pinned[tuple[Rows, Ints]], noise: float
) -> float:
    """Write each value's weighted share and trend. Return what the row lacks, as in `Near`."""
    (store, search, near, ballot), (rows, _) = contents_of(poll), contents_of(batch)
    _survey(store, search, near, rows, 0)
    for one in range(near.found.shape[1]):
        ballot.counts[one][:] = 0.0
        index, position = near.found[0, one], search.wanted.position
        if index == NONE:  # it gets no weight, but its place is read
            near.found[0, one], ballot.said.rows[0, one] = near.found[0, 0], 0.0
        elif position != NONE:
            ballot.said.rows[0, one] = store.moments[index, KNOWN, position]
        else:
            ballot.said.rows[0, one] = _count(store, ballot, index, ballot.counts[one])
    krige(near.alike[0], near.unknown[0], noise, ballot.said, ballot.kriged, 0)
    ballot.amounts[:] = 0.0
    for one in range(near.found.shape[1]):
        weight = ballot.kriged.weights[0, one]
        each = weight / max(ballot.said.rows[0, one], 1.0)
        for place in range(len(ballot.amounts)):
            ballot.amounts[place] += each * ballot.counts[one, place]
        for channel in range(len(ballot.trended)):
            ballot.amounts[ballot.trended[channel]] += weight * near.rises[0, one, channel]
    return float(near.unknown[0])


@inline
def _count(store: Store, ballot: Ballot, index: int, counts: Floats) -> float:
    """Write a concept's counts of the feature's values, and return their sum."""
    total, concept = 0.0, store.concepts[index]
    for slot in dense_slots(store, concept):
        if slot < len(ballot.place_of) and ballot.place_of[slot] != NONE:
            counts[ballot.place_of[slot]] += dense_count(store, concept, slot)
            total += dense_count(store, concept, slot)
    for place in table_of(store, index):
        slot, count = store.entries[place] & SLOT_MASK, store.entries[place] >> SLOT_BITS
        if slot < len(ballot.place_of) and ballot.place_of[slot] != NONE:
            counts[ballot.place_of[slot]] += count
            total += count
    return total
