"""log2 P(row | concept), with each concept's distributions smoothed toward its parent's."""

import math
from typing import NamedTuple

import numpy as np

from cobweb.kernel.jit.decorators import entry, inline, routine
from cobweb.kernel.jit.intrinsics import log2
from cobweb.kernel.jit.structs import by_address
from cobweb.kernel.layout import KNOWN, M2, MEAN, MISSING, ORIGIN, ROOT, Floats, Ints, Rows, Store
from cobweb.kernel.probe import SPARE, Probe, add_cell, clear_probe, look_up, new_probe

LEAST_CHANCE = 1e-300
LEAST_APART = 1e-6
MAX_SQUARED_DEVIATION = 1e30
BOUND_STEP = math.sqrt(0.02)  # standard deviations; irrational, so that no end lies on a step

# The rows of Beliefs.normals.
CENTRE, SPREAD, PRESENCE = range(3)  # SPREAD is a variance, in floors, without the floor itself


@by_address
class LikelihoodTerms(NamedTuple):
    """How each column counts in a likelihood. A weight of 0 leaves it out."""

    column_weight: Floats  # by column
    column_base: Floats  # by column: the chance of any one value before any row is seen
    number_weight: Floats  # by numeric column
    absence_weight: Floats  # by numeric column: that of a set's values, if this is the set's size
    source: Ints  # by numeric column: the one that it is the twin of, or else itself
    number_unit: Floats  # by numeric column: 1 / the floor on the spread
    ranges: Floats  # [lowest | highest, numeric column]; see `bound`


class Smoothing(NamedTuple):
    value_rows: float  # a parent's shares of values count as this many rows
    number_rows: float  # and its spread of numbers as this many
    heavy_tails: bool  # Student's t with 4 degrees of freedom in place of a normal


@by_address
class Beliefs(NamedTuple):
    """One row, and several concepts' smoothed distributions where they touch it."""

    probe: Probe
    sources: Ints  # by cell: where it is in Rows.slots
    numbers: Floats  # the row's numbers, from the origin; 0 where unknown
    number_weights: Floats  # 0 where unknown
    absence_weights: Floats  # 0 where unknown
    apart_weights: Floats  # 0 but for a twin whose number is known, and stands apart
    chances: Floats  # [belief, cell]
    normals: Floats  # [belief, CENTRE | SPREAD | PRESENCE, numeric column]


def new_beliefs(store: Store, cells: int, beliefs: int) -> Beliefs:
    numbers = store.scales.shape[1]
    return Beliefs(
        probe=new_probe(cells, len(store.slot_weight)),
        sources=np.zeros(cells + 1, np.int64),
        numbers=np.zeros(numbers),
        number_weights=np.zeros(numbers),
        absence_weights=np.zeros(numbers),
        apart_weights=np.zeros(numbers),
        chances=np.empty((beliefs, cells + 1)),
        normals=np.empty((beliefs, 3, numbers)),
    )


@entry
def write_bounds(store: Store, ranges: Floats) -> None:
    for end in range(2):
        for column in range(ranges.shape[1]):
            ranges[end, column] = bound(store, column, ranges[end, column])


@inline
def bound(store: Store, column: int, end: float) -> float:
    """A number far beyond one end of a column's range counts as this, or it would outvote its row.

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
    store: Store, evidence: LikelihoodTerms, beliefs: Beliefs, rows: Rows, row: int
) -> int:
    """Take a row in hand, make belief 0 the root's prior, and return how many values count."""
    probe = beliefs.probe
    common = store.dense.shape[1]
    clear_probe(probe)
    for rare in range(2):
        for source in range(rows.starts[row], rows.starts[row + 1]):
            slot = rows.slots[source]
            column = -1 - slot if slot < 0 else store.slot_feature[slot]
            if slot != MISSING and (slot >= common) == rare and evidence.column_weight[column] > 0:
                cell = add_cell(
                    store, probe, max(slot, MISSING), 1.0, evidence.column_weight[column]
                )
                beliefs.sources[cell] = source
                beliefs.chances[0, cell] = evidence.column_base[column]
    used: int = probe.ends[1] - 1
    overall = store.moments[ROOT]
    prior = beliefs.normals[0]
    for column in range(len(beliefs.numbers)):
        number = rows.numbers[row, column] if column < rows.numbers.shape[1] else math.nan
        unit = evidence.number_unit[column]
        known = not math.isnan(number) and evidence.number_weight[column] > 0
        beliefs.absence_weights[column] = (
            0 if math.isnan(number) else evidence.absence_weight[column]
        )
        source = evidence.source[column]
        is_apart = source != column and not known and not math.isnan(rows.numbers[row, source])
        beliefs.apart_weights[column] = evidence.number_weight[column] * is_apart
        lowest = evidence.ranges[0, column]
        highest = evidence.ranges[1, column]
        if number < lowest or number > highest:
            lowest = bound(store, column, lowest)
            highest = bound(store, column, highest)
            number = min(max(number, lowest), highest)
        beliefs.numbers[column] = number - store.scales[ORIGIN, column] if known else 0.0
        beliefs.number_weights[column] = evidence.number_weight[column] if known else 0.0
        prior[CENTRE, column] = overall[MEAN, column]
        prior[SPREAD, column] = overall[M2, column] * unit * unit / max(overall[KNOWN, column], 1.0)
        prior[PRESENCE, column] = 1.0
        used += known
    return used


@inline
def believe(
    store: Store,
    evidence: LikelihoodTerms,
    smoothing: Smoothing,
    beliefs: Beliefs,
    index: int,
    parent: int,
    belief: int,
) -> float:
    """Make `belief` a concept's, smoothed toward belief `parent`; return log2 P(row | concept)."""
    probe = beliefs.probe
    seen = beliefs.probe.seen[SPARE]
    look_up(store, probe, index, seen)
    borrowed = smoothing.value_rows
    per_row = 1.0 / (store.concepts[index]["count"] + borrowed)
    inherited = beliefs.chances[parent]
    chances = beliefs.chances[belief]
    total = 0.0
    for cell in range(1, probe.ends[1]):
        chances[cell] = max((seen[cell] + borrowed * inherited[cell]) * per_row, LEAST_CHANCE)
    for cell in range(1, probe.ends[1]):
        total += probe.weights[cell] * log2(chances[cell])

    moments = store.moments[index]
    above = beliefs.normals[parent]
    normal = beliefs.normals[belief]
    for column in range(len(beliefs.numbers)):
        known = moments[KNOWN, column]
        unit = evidence.number_unit[column]
        m2 = moments[M2, column] * unit * unit + smoothing.number_rows * above[SPREAD, column]
        normal[CENTRE, column] = moments[MEAN, column] if known > 0 else above[CENTRE, column]
        normal[SPREAD, column] = m2 / (known + smoothing.number_rows)
        normal[PRESENCE, column] = max(
            (known + borrowed * above[PRESENCE, column]) * per_row, 1e-50
        )
    for column in range(len(beliefs.numbers)):
        bits = number_bits(evidence, smoothing, beliefs, belief, column)
        total += beliefs.number_weights[column] * bits
    for column in range(len(beliefs.numbers)):
        if beliefs.apart_weights[column] > 0:
            total += beliefs.apart_weights[column] * apart_bits(beliefs, belief, column)
        elif beliefs.absence_weights[column] > 0:
            # Each value that a set could have had costs its chance, in nats, as in a Poisson law.
            size = normal[CENTRE, column] + store.scales[ORIGIN, column]
            total -= beliefs.absence_weights[column] * size * normal[PRESENCE, column] / math.log(2)
    return min(total, 0.0)


@inline
def apart_bits(beliefs: Beliefs, belief: int, column: int) -> float:
    return log2(max(1 - beliefs.normals[belief, PRESENCE, column], LEAST_APART))


@inline
def number_bits(
    evidence: LikelihoodTerms, smoothing: Smoothing, beliefs: Beliefs, belief: int, column: int
) -> float:
    """log2 of the chance that a number is known, times its density times the floor."""
    normal = beliefs.normals[belief]
    precision = 1.0 / (normal[SPREAD, column] + 1.0)
    presence = normal[PRESENCE, column]
    gap = (beliefs.numbers[column] - normal[CENTRE, column]) * evidence.number_unit[column]
    deviation = min(gap * gap * precision, MAX_SQUARED_DEVIATION)
    peak = presence * presence * precision
    if smoothing.heavy_tails:
        return 0.5 * log2(peak * (3 / 8) ** 2 / (1.0 + deviation / 4) ** 5)
    return 0.5 * float(log2(peak / (2 * math.pi)) - deviation / math.log(2.0))
