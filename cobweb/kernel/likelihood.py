"""log2 P(row | concept), with each concept's distributions smoothed toward its parent's."""

import math
from typing import NamedTuple

import numpy as np

from .intrinsics import log2
from .jit import inline, routine
from .layout import HOLE, KNOWN, M2, MEAN, ORIGIN, ROOT, Floats, Rows, Store
from .probe import SPARE, Probe, add_cell, clear_probe, look_up, new_probe

PRIOR_ROWS = 1.0  # the parent's distribution counts as this many rows
LEAST_CHANCE = 1e-300
MAX_SQUARED_DEVIATION = 1e200

# The rows of Beliefs.normals.
CENTRE, SPREAD, PRESENCE = range(3)  # SPREAD is a variance, in floors, without the floor itself


class Evidence(NamedTuple):
    """How each column counts in a likelihood. A weight of 0 leaves it out."""

    column_weight: Floats  # by column
    column_base: Floats  # by column: the chance of any one value before any row is seen
    number_weight: Floats  # by numeric column
    number_unit: Floats  # by numeric column: 1 / the floor on the spread


class Beliefs(NamedTuple):
    """One row, and several concepts' smoothed distributions where they touch it."""

    probe: Probe
    numbers: Floats  # the row's numbers, from the origin; 0 where unknown
    number_weights: Floats  # 0 where unknown
    chances: Floats  # [belief, cell]
    normals: Floats  # [belief, CENTRE | SPREAD | PRESENCE, numeric column]


def new_beliefs(store: Store, cells: int, beliefs: int) -> Beliefs:
    numbers = store.scales.shape[1]
    return Beliefs(
        probe=new_probe(cells, len(store.slot_weight)),
        numbers=np.zeros(numbers),
        number_weights=np.zeros(numbers),
        chances=np.empty((beliefs, cells + 1)),
        normals=np.zeros((beliefs, 3, numbers)),
    )


@routine
def load_row(store: Store, evidence: Evidence, beliefs: Beliefs, rows: Rows, row: int) -> int:
    """Take a row in hand, make belief 0 the root's prior, and return how many values count."""
    probe, common = beliefs.probe, store.dense.shape[1]
    clear_probe(probe)
    for rare in range(2):
        for slot in rows.slots[rows.starts[row] : rows.starts[row + 1]]:
            column = -1 - slot if slot < 0 else store.slot_column[slot]
            if slot != HOLE and (slot >= common) == rare and evidence.column_weight[column] > 0:
                cell = add_cell(store, probe, max(slot, HOLE), 1.0, evidence.column_weight[column])
                beliefs.chances[0, cell] = evidence.column_base[column]
    used: int = probe.ends[1] - 1
    overall, prior = store.moments[ROOT], beliefs.normals[0]
    for column in range(rows.numbers.shape[1]):
        number, unit = rows.numbers[row, column], evidence.number_unit[column]
        known = not math.isnan(number) and evidence.number_weight[column] > 0
        beliefs.numbers[column] = number - store.scales[ORIGIN, column] if known else 0.0
        beliefs.number_weights[column] = evidence.number_weight[column] if known else 0.0
        prior[CENTRE, column] = overall[MEAN, column]
        prior[SPREAD, column] = overall[M2, column] * unit * unit / max(overall[KNOWN, column], 1.0)
        prior[PRESENCE, column] = 1.0
        used += known
    return used


@inline
def believe(
    store: Store, evidence: Evidence, beliefs: Beliefs, index: int, parent: int, belief: int
) -> float:
    """Make `belief` a concept's, smoothed toward belief `parent`; return log2 P(row | concept)."""
    probe, seen = beliefs.probe, beliefs.probe.seen[SPARE]
    look_up(store, probe, index, seen)
    per_row = 1.0 / (store.concepts[index]["count"] + PRIOR_ROWS)
    inherited, chances, total = beliefs.chances[parent], beliefs.chances[belief], 0.0
    for cell in range(1, probe.ends[1]):
        chances[cell] = max((seen[cell] + PRIOR_ROWS * inherited[cell]) * per_row, LEAST_CHANCE)
        total += probe.weights[cell] * log2(chances[cell])

    moments, above, normal = store.moments[index], beliefs.normals[parent], beliefs.normals[belief]
    for column in range(len(beliefs.numbers)):
        known, unit = moments[KNOWN, column], evidence.number_unit[column]
        own = moments[M2, column] * unit * unit
        normal[CENTRE, column] = moments[MEAN, column] if known > 0 else above[CENTRE, column]
        normal[SPREAD, column] = (own + PRIOR_ROWS * above[SPREAD, column]) / (known + PRIOR_ROWS)
        presence = (known + PRIOR_ROWS * above[PRESENCE, column]) * per_row
        normal[PRESENCE, column] = max(presence, 1e-100)
    for column in range(len(beliefs.numbers)):
        total += beliefs.number_weights[column] * number_bits(evidence, beliefs, belief, column)
    return min(total, 0.0)


@inline
def number_bits(evidence: Evidence, beliefs: Beliefs, belief: int, column: int) -> float:
    """log2 of the chance that a number is known and within half a floor of the row's."""
    normal = beliefs.normals[belief]
    variance, presence = normal[SPREAD, column] + 1.0, normal[PRESENCE, column]
    gap = (beliefs.numbers[column] - normal[CENTRE, column]) * evidence.number_unit[column]
    deviation = min(gap * gap, MAX_SQUARED_DEVIATION)
    peak = log2(presence * presence / (2 * math.pi * variance))
    return 0.5 * (peak - deviation / variance / math.log(2.0))
