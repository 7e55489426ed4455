"""log2 P(row | concept), with each concept's distributions smoothed toward its parent's."""

import math
from typing import NamedTuple

import numpy as np

from cobweb.kernel.jit.decorators import entry, inline, routine
from cobweb.kernel.jit.intrinsics import log2
from cobweb.kernel.jit.structs import by_address
from cobweb.kernel.layout import KNOWN, M2, MEAN, MISSING, ORIGIN, ROOT, Floats, Ints, Rows, Store
from cobweb.kernel.sparse_counts import (
    ALL,
    SPARE,
    SparseCounts,
    add_cell,
    clear_sparse_counts,
    look_up,
    new_sparse_counts,
)

LEAST_CHANCE = 1e-300
LEAST_POINT_MASS = 1e-6  # the least probability of a point mass
MAX_SQUARED_DEVIATION = 1e30
BOUND_STEP = math.sqrt(0.02)  # standard deviations; irrational, so that no end lies on a step

# The rows of Distributions.normals.
CENTRE, SPREAD, PRESENCE = range(3)  # SPREAD is a variance, in floors, without the floor itself


@by_address
class LikelihoodTerms(NamedTuple):
    """How each column counts in a likelihood. A weight of 0 leaves it out."""

    column_weight: Floats  # by column
    column_base: Floats  # by column: the chance of any one value before any row is seen
    number_weight: Floats  # by numeric column
    absence_weight: Floats  # by numeric column: that of a set's values, if this is the set's size
    source: Ints  # by numeric column: the one that it is a transform of, or else itself
    number_unit: Floats  # by numeric column: 1 / the floor on the spread
    ranges: Floats  # [lowest | highest, numeric column]; see `bound`
    row_weight: Ints  # the numeric column that has the rows' weights; empty if there is none


class Smoothing(NamedTuple):
    value_rows: float  # a parent's shares of values count as this many rows
    number_rows: float  # and its spread of numbers as this many
    heavy_tails: bool  # Student's t with 4 degrees of freedom in place of a normal


@by_address
class Distributions(NamedTuple):
    """One row, and several concepts' smoothed distributions over that row's values."""

    sparse: SparseCounts
    sources: Ints  # by cell: where it is in Rows.slots
    numbers: Floats  # the row's numbers, from the origin; 0 where unknown
    number_weights: Floats  # 0 where unknown
    absence_weights: Floats  # 0 where unknown
    point_mass_weights: Floats  # 0 but for a transformed feature at a point mass
    special: Ints  # how many columns have either of those two weights, and then which
    chances: Floats  # [distribution, cell]
    normals: Floats  # [distribution, CENTRE | SPREAD | PRESENCE, numeric column]


def new_distributions(store: Store, cells: int, n_distributions: int) -> Distributions:
    numbers = store.scales.shape[1]
    return Distributions(
        sparse=new_sparse_counts(cells, len(store.slot_weight)),
        sources=np.zeros(cells + 1, np.int64),
        numbers=np.zeros(numbers),
        number_weights=np.zeros(numbers),
        absence_weights=np.zeros(numbers),
        point_mass_weights=np.zeros(numbers),
        special=np.zeros(numbers + 1, np.int64),
        chances=np.empty((n_distributions, cells + 1)),
        normals=np.empty((n_distributions, 3, numbers)),
    )


@entry
def write_bounds(store: Store, ranges: Floats) -> None:
    """Replace each end of [lowest | highest, numeric column] by its `bound`."""
    for end in range(2):
        for column in range(ranges.shape[1]):
            ranges[end, column] = bound(store, column, ranges[end, column])


@inline
def bound(store: Store, column: int, end: float) -> float:
    """Where numbers beyond one end of a column's range are clipped, lest they outvote their row.

    It lies a little past the end, so that a page which holds it gives away no row's own number.
    """
    overall = store.moments[ROOT, :, column]
    mean = overall[MEAN] + store.scales[ORIGIN, column]
    step = BOUND_STEP * math.sqrt(overall[M2] / max(overall[KNOWN], 1.0))
    if step == 0:
        return end
    return float(mean + math.copysign(step * np.ceil(abs(end - mean) / step), end - mean))


@routine
def load_row(
    store: Store, terms: LikelihoodTerms, dists: Distributions, rows: Rows, row: int
) -> int:
    """Load a row, make distribution 0 the root's prior, and return how many values count."""
    sparse = dists.sparse
    common = store.dense.shape[1]
    clear_sparse_counts(sparse)
    for rare in range(2):  # one pass for the common slots, then one for the rare
        for source in range(rows.starts[row], rows.starts[row + 1]):
            slot = rows.slots[source]
            column = -1 - slot if slot < 0 else store.slot_feature[slot]
            weight = terms.column_weight[column] if slot != MISSING else 0.0
            if weight > 0 and (slot >= common) == rare:
                cell = add_cell(store, sparse, max(slot, MISSING), 1.0, weight)
                dists.sources[cell] = source
                dists.chances[0, cell] = terms.column_base[column]
    used: int = sparse.ends[ALL] - 1
    overall = store.moments[ROOT]
    prior = dists.normals[0]
    dists.special[0] = 0
    for column in range(len(dists.numbers)):
        number = rows.numbers[row, column] if column < rows.numbers.shape[1] else math.nan
        weight = terms.number_weight[column]
        is_missing = math.isnan(number)
        is_used = not is_missing and weight > 0
        dists.absence_weights[column] = 0.0 if is_missing else terms.absence_weight[column]
        # At a point mass, a transformed feature is missing though its source is not.
        source = terms.source[column]
        is_point_mass = (
            source != column and not is_used and not math.isnan(rows.numbers[row, source])
        )
        dists.point_mass_weights[column] = weight if is_point_mass else 0.0
        if dists.point_mass_weights[column] > 0 or dists.absence_weights[column] > 0:
            dists.special[0] += 1
            dists.special[dists.special[0]] = column
        lowest = terms.ranges[0, column]
        highest = terms.ranges[1, column]
        if number < lowest or number > highest:
            lowest = bound(store, column, lowest)
            highest = bound(store, column, highest)
            number = min(max(number, lowest), highest)
        dists.numbers[column] = number - store.scales[ORIGIN, column] if is_used else 0.0
        dists.number_weights[column] = weight if is_used else 0.0
        unit = terms.number_unit[column]
        prior[CENTRE, column] = overall[MEAN, column]
        prior[SPREAD, column] = overall[M2, column] * unit * unit / max(overall[KNOWN, column], 1.0)
        prior[PRESENCE, column] = 1.0
        if is_used:
            used += 1
    return used


@inline
def log_likelihood(
    store: Store,
    terms: LikelihoodTerms,
    smoothing: Smoothing,
    dists: Distributions,
    index: int,
    parent: int,
    own: int,
) -> float:
    """Return log2 P(row | concept).

    The concept's distribution is smoothed toward distribution `parent`, and kept as number `own`.
    """
    sparse = dists.sparse
    looked_up = dists.sparse.looked_up[SPARE]
    look_up(store, sparse, index, looked_up)
    prior_rows = smoothing.value_rows
    per_row = 1.0 / (store.concepts[index]["count"] + prior_rows)
    inherited = dists.chances[parent]
    chances = dists.chances[own]
    total = 0.0
    for cell in range(1, sparse.ends[ALL]):
        smoothed_count = looked_up[cell] + prior_rows * inherited[cell]
        chances[cell] = max(smoothed_count * per_row, LEAST_CHANCE)
    for cell in range(1, sparse.ends[ALL]):
        total += sparse.weights[cell] * log2(chances[cell])

    moments = store.moments[index]
    parent_normal = dists.normals[parent]
    normal = dists.normals[own]
    for column in range(len(dists.numbers)):
        known = moments[KNOWN, column]
        unit = terms.number_unit[column]
        prior_m2 = smoothing.number_rows * parent_normal[SPREAD, column]
        m2 = moments[M2, column] * unit * unit + prior_m2
        centre = moments[MEAN, column] if known > 0 else parent_normal[CENTRE, column]
        normal[CENTRE, column] = centre
        normal[SPREAD, column] = m2 / (known + smoothing.number_rows)
        presence = (known + prior_rows * parent_normal[PRESENCE, column]) * per_row
        normal[PRESENCE, column] = max(presence, 1e-50)
    for column in range(len(dists.numbers)):
        bits = number_bits(terms, smoothing, dists, own, column)
        total += dists.number_weights[column] * bits
    for column in dists.special[1 : dists.special[0] + 1]:
        if dists.point_mass_weights[column] > 0:
            total += dists.point_mass_weights[column] * point_mass_bits(dists, own, column)
        elif dists.absence_weights[column] > 0:
            # Each value that a set could have had costs its chance, in nats, as in a Poisson law.
            size = normal[CENTRE, column] + store.scales[ORIGIN, column]
            total -= dists.absence_weights[column] * size * normal[PRESENCE, column] / math.log(2)
    return min(total, 0.0)


@inline
def point_mass_bits(dists: Distributions, which: int, column: int) -> float:
    """log2 of the chance that a number lies at a point mass."""
    return log2(max(1 - dists.normals[which, PRESENCE, column], LEAST_POINT_MASS))


@inline
def number_bits(
    terms: LikelihoodTerms, smoothing: Smoothing, dists: Distributions, which: int, column: int
) -> float:
    """log2 of the chance that a number is known, times its density times the floor."""
    normal = dists.normals[which]
    precision = 1.0 / (normal[SPREAD, column] + 1.0)
    presence = normal[PRESENCE, column]
    gap = (dists.numbers[column] - normal[CENTRE, column]) * terms.number_unit[column]
    deviation = min(gap * gap * precision, MAX_SQUARED_DEVIATION)
    peak = presence * presence * precision
    if smoothing.heavy_tails:
        return 0.5 * log2(peak * (3 / 8) ** 2 / (1.0 + deviation / 4) ** 5)
    return 0.5 * float(log2(peak / (2 * math.pi)) - deviation / math.log(2.0))
