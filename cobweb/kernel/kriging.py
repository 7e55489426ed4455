"""How much each of a row's neighbours should count, by ordinary kriging.

Near rows count for more, and rows that lie together share their say. Distances are squared, and
scaled so that two random rows are 1 apart on average.
"""

import math
from typing import NamedTuple

from cobweb.kernel.counts import dense_count, dense_slots, table_of
from cobweb.kernel.jit.decorators import entry, inline, routine
from cobweb.kernel.jit.intrinsics import one_at_a_time
from cobweb.kernel.jit.structs import Pinned, by_address, contents_of
from cobweb.kernel.layout import KNOWN, NONE, ROOT, SLOT_BITS, SLOT_MASK, Floats, Ints, Rows, Store
from cobweb.kernel.metric import load_point, write_gaps
from cobweb.kernel.neighbours import NeighbourSearch, find_neighbours
from cobweb.kernel.simd_loops import dot

_ABSENT = 1e-12  # rows, for a place that no neighbour fills
_LEAST_PIVOT = 1e-15


@by_address
class NeighbourTargets(NamedTuple):
    """Each is [row, neighbour]."""

    rows: Floats
    amounts: Floats  # their mean
    squares: Floats  # of their deviations from that


@by_address
class KrigingResult(NamedTuple):
    weights: Floats  # [row, neighbour]; each row's add up to 1
    variances: Floats  # by row: of the error, in the squared units of the amounts
    factor: Floats  # [neighbour + 3, neighbour], for scratch


@inline
def covariance(distance: float) -> float:
    """The correlation of two rows' answers: Matérn's, of order 3/2."""
    reach = math.sqrt(3 * max(distance, 0.0))
    return (1 + reach) * math.exp(-reach)


@entry
def krige_rows(
    alike: Floats, unknown: Floats, noise: float, said: NeighbourTargets, kriged: KrigingResult
) -> None:
    for row in range(len(alike)):
        krige(alike[row], unknown[row], noise, said, kriged, row)


@routine
def krige(
    alike: Floats,
    unknown: float,
    noise: float,
    said: NeighbourTargets,
    kriged: KrigingResult,
    row: int,
) -> None:
    """`alike` has the likenesses of neighbours below its diagonal, and those to the row on it."""
    # What the cells that a row lacks would have explained is noise too.
    noise += 1 - covariance(unknown)
    count = len(alike)
    factor = kriged.factor
    weights = kriged.weights[row]
    toward = factor[count]
    ones = factor[count + 1]
    amounts = factor[count + 2]
    rows = squares = 0.0
    for one in range(count):
        for other in range(one):
            factor[one, other] = alike[one, other]
        factor[one, one] = 1 + noise / max(said.rows[row, one], _ABSENT)
        toward[one] = alike[one, one]
        ones[one] = 1.0
        amounts[one] = said.amounts[row, one] - said.amounts[row, 0]
        rows = rows + said.rows[row, one]
        squares = squares + said.squares[row, one]
    _factorise(factor)

    total = _product(ones, ones, count)
    rest = (1 - _product(toward, ones, count)) / total
    for one in range(count):
        weights[one] = toward[one] + rest * ones[one]
    explained = 0.0
    for one in range(count - 1, -1, -1):
        weights[one] /= factor[one, one]
        explained += weights[one] * alike[one, one]
        for other in range(one):
            weights[other] -= weights[one] * factor[one, other]
    # How rough the amounts are around here sets the size of the error.
    roughness = _product(amounts, amounts, count) - _product(amounts, ones, count) ** 2 / total
    roughness = (roughness + squares / noise) / max(rows - 1, 1.0)
    kriged.variances[row] = max(roughness, 0.0) * max(1 + noise - explained + rest, noise)


@inline
def _factorise(factor: Floats) -> None:
    """Cholesky's, in place. The rows beyond the square are solved for on the way."""
    for column in range(factor.shape[1]):
        pivot = factor[column]
        pivot[column] = math.sqrt(max(pivot[column] - _product(pivot, pivot, column), _LEAST_PIVOT))
        inverse = 1 / pivot[column]
        for row in range(column + 1, len(factor)):
            factor[row, column] = (
                factor[row, column] - _product(factor[row], pivot, column)
            ) * inverse


@inline
def _product(first: Floats, second: Floats, length: int) -> float:
    total = 0.0
    for at in range(length):
        one_at_a_time()
        total += first[at] * second[at]
    return total


# How a row's neighbours lie toward it and each other, and what they say of a column.


@by_address
class Neighbours(NamedTuple):
    """By row, and then by neighbour, the nearest first."""

    found: Ints  # indexes; NONE where there are too few, and then the others repeat the first
    distances: Floats  # squared
    alike: Floats  # [row, neighbour, neighbour], as kriging takes it; or with no neighbours
    rises: Floats  # [row, neighbour, channel]: of the trend, from the neighbour to the row
    unknown: Floats  # by row: the share of what matters that it lacks
    gaps: Floats  # [neighbour, axis], for scratch


@by_address
class KrigingScratch(NamedTuple):
    """For one row and one feature."""

    said: NeighbourTargets
    kriged: KrigingResult
    place_of: Ints  # by slot: in `amounts`, or NONE for another feature's
    trended: Ints  # by channel: the same
    counts: Floats  # [neighbour, place], for scratch
    amounts: Floats


@entry
def gather_neighbours(
    survey: Pinned[tuple[Store, NeighbourSearch, Neighbours]], batch: Pinned[tuple[Rows, Ints]]
) -> None:
    (store, search, near) = contents_of(survey)
    (rows, _) = contents_of(batch)
    for row in range(len(rows.numbers)):
        _survey(store, search, near, rows, row)


@routine
def _survey(store: Store, search: NeighbourSearch, near: Neighbours, rows: Rows, row: int) -> None:
    metric = search.metric
    found = near.found[row]
    distances = near.distances[row]
    gaps = near.gaps
    near.unknown[row] = load_point(store, metric, search.point, rows, row)
    find_neighbours(store, search, found)
    for one in range(len(found)):
        index = found[one] if found[one] != NONE else max(found[0], ROOT)
        distances[one] = write_gaps(store, metric, search.point, index, gaps[one])
        distances[one] += dot(gaps[one], gaps[one])
        for channel in range(len(metric.slopes)):
            near.rises[row, one, channel] = -dot(gaps[one], metric.slopes[channel])
    for one in range(near.alike.shape[1]):
        near.alike[row, one, one] = covariance(distances[one])
        for other in range(one):
            between = distances[one] + distances[other] - 2 * dot(gaps[one], gaps[other])
            near.alike[row, one, other] = covariance(between)


@entry
def krige_row(
    poll: Pinned[tuple[Store, NeighbourSearch, Neighbours, KrigingScratch]],
    batch: Pinned[tuple[Rows, Ints]],
    noise: float,
) -> float:
    """Write each value's weighted share and trend. Return what the row lacks, as in `Neighbours`."""
    (store, search, near, ballot) = contents_of(poll)
    (rows, _) = contents_of(batch)
    _survey(store, search, near, rows, 0)
    for one in range(near.found.shape[1]):
        ballot.counts[one][:] = 0.0
        index = near.found[0, one]
        position = search.wanted.position
        if index == NONE:  # it gets no weight, but its place is read
            near.found[0, one] = near.found[0, 0]
            ballot.said.rows[0, one] = 0.0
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
def _count(store: Store, ballot: KrigingScratch, index: int, counts: Floats) -> float:
    """Write a concept's counts of the feature's values, and return their sum."""
    total = 0.0
    concept = store.concepts[index]
    for slot in dense_slots(store, concept):
        if slot < len(ballot.place_of) and ballot.place_of[slot] != NONE:
            counts[ballot.place_of[slot]] += dense_count(store, concept, slot)
            total += dense_count(store, concept, slot)
    for place in table_of(store, index):
        slot = store.entries[place] & SLOT_MASK
        count = store.entries[place] >> SLOT_BITS
        if slot < len(ballot.place_of) and ballot.place_of[slot] != NONE:
            counts[ballot.place_of[slot]] += count
            total += count
    return total
