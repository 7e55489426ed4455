"""How much each of a row's neighbours should count, by ordinary kriging.

Near rows count for more, and rows that lie together share their say. Distances are squared, and
scaled so that two random rows are 1 apart on average.
"""

import math
from typing import NamedTuple

from cobweb.kernel.counts import dense_count, dense_slots, table_of
from cobweb.kernel.jit.decorators import entry, inline, routine
from cobweb.kernel.jit.intrinsics import keep_scalar
from cobweb.kernel.jit.structs import Pinned, by_address, contents_of
from cobweb.kernel.layout import KNOWN, NONE, ROOT, SLOT_BITS, SLOT_MASK, Floats, Ints, Rows, Store
from cobweb.kernel.metric import load_point, write_gaps
from cobweb.kernel.neighbours import NeighbourSearch, find_neighbours
from cobweb.kernel.simd_loops import dot

_ABSENT = 1e-12  # rows, for a place that no neighbour fills
_LEAST_PIVOT = 1e-15


@by_address
class NeighbourTargets(NamedTuple):
    """What the neighbours hold of the target. Each field is [row, neighbour]."""

    rows: Floats
    amounts: Floats  # their mean
    squares: Floats  # of their deviations from that


@by_address
class KrigingResult(NamedTuple):
    """The kriging weights of some rows, and the variances of their errors."""

    weights: Floats  # [row, neighbour]; each row's add up to 1
    variances: Floats  # by row: of the error, in the squared units of the amounts
    factor: Floats  # [neighbour + 3, neighbour], for scratch


@inline
def covariance(distance: float) -> float:
    """The correlation of two rows' answers: Matérn's, of order 3/2."""
    scaled = math.sqrt(3 * max(distance, 0.0))
    return (1 + scaled) * math.exp(-scaled)


@entry
def krige_rows(
    correlations: Floats,
    unknown: Floats,
    noise: float,
    targets: NeighbourTargets,
    result: KrigingResult,
) -> None:
    """Call `krige` for each row."""
    for row in range(len(correlations)):
        krige(correlations[row], unknown[row], noise, targets, result, row)


@routine
def krige(
    correlations: Floats,
    unknown: float,
    noise: float,
    targets: NeighbourTargets,
    result: KrigingResult,
    row: int,
) -> None:
    """Write one row's weights and the variance of its error.

    `correlations` has those between neighbours below its diagonal, and those with the row on it.
    """
    n_neighbours = len(correlations)
    rows = 0.0
    squares = 0.0
    inverse_rows = 0.0
    for i in range(n_neighbours):
        inverse_rows = inverse_rows + 1 / max(targets.rows[row, i], 1.0)
        rows = rows + targets.rows[row, i]
        squares = squares + targets.squares[row, i]
    # What the cells that a row lacks would have explained is noise too. A leaf's rows are alike in
    # those cells, so it does not average out where all the leaves are large.
    unexplained = 1 - covariance(unknown)
    noise_of_a_row = noise + unexplained * n_neighbours / inverse_rows
    noise += unexplained
    factor = result.factor
    weights = result.weights[row]
    to_row = factor[n_neighbours]
    ones = factor[n_neighbours + 1]
    amounts = factor[n_neighbours + 2]
    for i in range(n_neighbours):
        for j in range(i):
            factor[i, j] = correlations[i, j]
        factor[i, i] = 1 + noise_of_a_row / max(targets.rows[row, i], _ABSENT)
        to_row[i] = correlations[i, i]
        ones[i] = 1.0
        amounts[i] = targets.amounts[row, i] - targets.amounts[row, 0]
    _cholesky(factor)

    total = _short_dot(ones, ones, n_neighbours)
    # The Lagrange multiplier makes the weights add up to 1.
    multiplier = (1 - _short_dot(to_row, ones, n_neighbours)) / total
    for i in range(n_neighbours):
        weights[i] = to_row[i] + multiplier * ones[i]
    explained = 0.0
    for i in range(n_neighbours - 1, -1, -1):
        weights[i] /= factor[i, i]
        explained += weights[i] * correlations[i, i]
        for j in range(i):
            weights[j] -= weights[i] * factor[i, j]
    # How rough the amounts are around here sets the size of the error.
    of_mean = _short_dot(amounts, ones, n_neighbours) ** 2 / total
    roughness = _short_dot(amounts, amounts, n_neighbours) - of_mean
    between = max(roughness, 0.0) * max(1 + noise - explained + multiplier, noise)
    # The spread within neighbours is not scaled by distance, since a cap may have caused it.
    result.variances[row] = (between + squares) / max(rows - 1, 1.0)


@inline
def _cholesky(factor: Floats) -> None:
    """Factorise the square in place. The rows beyond it are solved for on the way."""
    for column in range(factor.shape[1]):
        pivot = factor[column]
        square = pivot[column] - _short_dot(pivot, pivot, column)
        pivot[column] = math.sqrt(max(square, _LEAST_PIVOT))
        inverse = 1 / pivot[column]
        for row in range(column + 1, len(factor)):
            residual = factor[row, column] - _short_dot(factor[row], pivot, column)
            factor[row, column] = residual * inverse


@inline
def _short_dot(first: Floats, second: Floats, length: int) -> float:
    total = 0.0
    for at in range(length):
        keep_scalar()
        total += first[at] * second[at]
    return total


# Gathering a row's neighbours: their distances to it and to each other, and their targets.


@by_address
class Neighbours(NamedTuple):
    """The neighbours of some rows: by row, and then by neighbour, the nearest first."""

    found: Ints  # indexes; NONE where there are too few, and then the others repeat the first
    distances: Floats  # squared
    correlations: Floats  # [row, neighbour, neighbour], as kriging takes it; or with no neighbours
    rises: Floats  # [row, neighbour, channel]: of the trend, from the neighbour to the row
    unknown: Floats  # by row: the share of what matters that it lacks
    gaps: Floats  # [neighbour, axis], for scratch


@by_address
class KrigingScratch(NamedTuple):
    """The buffers for predicting one feature of one row."""

    targets: NeighbourTargets
    result: KrigingResult
    place_of: Ints  # by slot: in `amounts`, or NONE for another feature's
    trended: Ints  # by channel: the same
    counts: Floats  # [neighbour, place], for scratch
    amounts: Floats


@entry
def gather_neighbours(
    pinned: Pinned[tuple[Store, NeighbourSearch, Neighbours]], batch: Pinned[tuple[Rows, Ints]]
) -> None:
    """Fill `Neighbours` for a batch of rows."""
    store, search, neighbours = contents_of(pinned)
    rows, _ = contents_of(batch)
    for row in range(len(rows.numbers)):
        _gather_row(store, search, neighbours, rows, row)


@routine
def _gather_row(
    store: Store, search: NeighbourSearch, neighbours: Neighbours, rows: Rows, row: int
) -> None:
    metric = search.metric
    found = neighbours.found[row]
    distances = neighbours.distances[row]
    gaps = neighbours.gaps
    neighbours.unknown[row] = load_point(store, metric, search.point, rows, row)
    find_neighbours(store, search, found)
    for i in range(len(found)):
        index = found[i] if found[i] != NONE else max(found[0], ROOT)
        distances[i] = write_gaps(store, metric, search.point, index, gaps[i])
        distances[i] += dot(gaps[i], gaps[i])
        for channel in range(len(metric.slopes)):
            neighbours.rises[row, i, channel] = -dot(gaps[i], metric.slopes[channel])
    for i in range(neighbours.correlations.shape[1]):
        neighbours.correlations[row, i, i] = covariance(distances[i])
        for j in range(i):
            between = distances[i] + distances[j] - 2 * dot(gaps[i], gaps[j])
            neighbours.correlations[row, i, j] = covariance(between)


@entry
def krige_row(
    pinned: Pinned[tuple[Store, NeighbourSearch, Neighbours, KrigingScratch]],
    batch: Pinned[tuple[Rows, Ints]],
    noise: float,
) -> float:
    """Write each value's weighted share and trend, and return the row's `Neighbours.unknown`."""
    store, search, neighbours, scratch = contents_of(pinned)
    rows, _ = contents_of(batch)
    _gather_row(store, search, neighbours, rows, 0)
    for i in range(neighbours.found.shape[1]):
        scratch.counts[i][:] = 0.0
        index = neighbours.found[0, i]
        position = search.required.position
        if index == NONE:  # it gets no weight, but its place is read
            neighbours.found[0, i] = neighbours.found[0, 0]
            scratch.targets.rows[0, i] = 0.0
        elif position != NONE:
            scratch.targets.rows[0, i] = store.moments[index, KNOWN, position]
        else:
            scratch.targets.rows[0, i] = _count_values(store, scratch, index, scratch.counts[i])
    krige(
        neighbours.correlations[0], neighbours.unknown[0], noise, scratch.targets, scratch.result, 0
    )
    scratch.amounts[:] = 0.0
    for i in range(neighbours.found.shape[1]):
        weight = scratch.result.weights[0, i]
        per_row = weight / max(scratch.targets.rows[0, i], 1.0)
        for place in range(len(scratch.amounts)):
            scratch.amounts[place] += per_row * scratch.counts[i, place]
        for channel in range(len(scratch.trended)):
            scratch.amounts[scratch.trended[channel]] += weight * neighbours.rises[0, i, channel]
    return float(neighbours.unknown[0])


@inline
def _count_values(store: Store, scratch: KrigingScratch, index: int, counts: Floats) -> float:
    """Write a concept's counts of the feature's values, and return their sum."""
    total = 0.0
    concept = store.concepts[index]
    for slot in dense_slots(store, concept):
        if slot < len(scratch.place_of) and scratch.place_of[slot] != NONE:
            counts[scratch.place_of[slot]] += dense_count(store, concept, slot)
            total += dense_count(store, concept, slot)
    for place in table_of(store, index):
        slot = store.entries[place] & SLOT_MASK
        count = store.entries[place] >> SLOT_BITS
        if slot < len(scratch.place_of) and scratch.place_of[slot] != NONE:
            counts[scratch.place_of[slot]] += count
            total += count
    return total
