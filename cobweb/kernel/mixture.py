"""Predictions from a mixture of the concepts that a best-first search meets.

docs/algorithm.md gives the formulas, and how the constants were chosen.
"""

import math
from typing import NamedTuple

import numpy as np

from cobweb.kernel.compiler.decorators import entry, inline, routine
from cobweb.kernel.compiler.intrinsics import log2
from cobweb.kernel.concepts import is_leaf
from cobweb.kernel.layout import (
    KNOWN,
    M2,
    MAX_CHILDREN,
    MEAN,
    NONE,
    ROOT,
    Floats,
    Ints,
    Records,
    Rows,
    Store,
)
from cobweb.kernel.likelihood import (
    Beliefs,
    Evidence,
    Smoothing,
    apart_bits,
    believe,
    load_row,
    new_beliefs,
    number_bits,
)
from cobweb.kernel.probe import SPARE, Probe, add_cell, look_up
from cobweb.kernel.warming import warm_children, warm_statistics

EXPANSIONS = 30
OPENED_WEIGHT = 0.05  # a concept whose children were met has largely been spoken for
PARENT_ROWS = 0.3  # a parent's answer counts as this many rows in its child's
LEAST_WITNESS = 3  # a smaller concept may be little but the row itself, so cannot vouch for it
MOST_MET = EXPANSIONS * MAX_CHILDREN + 2

MET = np.dtype(
    [
        ("index", "i8"),
        ("parent", "i8"),  # its parent's place among those met
        ("bits", "f8"),  # log2 P(row | concept)
        ("priority", "f8"),  # minus infinity once it is opened, or if it is a leaf
        ("opened", "i8"),
        ("known", "f8"),  # its known cells in the column being predicted
        ("own_bits", "f8"),  # log2 P(cell | concept) for the cell whose surprise is wanted
        ("weight", "f8"),
    ]
)


class Mixture(NamedTuple):
    """Concept i of those met has belief i. Place 0 is the root's prior, and place 1 the root."""

    beliefs: Beliefs
    met: Records
    tempering: Floats  # for a row of v values, likelihoods and counts get the powers v ** -these


def new_mixture(store: Store, cells: int, tempering: tuple[float, float]) -> Mixture:
    return Mixture(
        new_beliefs(store, cells, MOST_MET), np.empty(MOST_MET, MET), np.array(tempering)
    )


@inline
def _smoothing(values: int) -> Smoothing:
    # The more values a row has, the likelier that a near neighbour differs in one.
    return Smoothing(min(0.3 * max(values, 1), 8.0), 2.0, True)


@inline
def _powers(mixture: Mixture, values: int) -> tuple[float, float]:
    """Columns are not independent, so the more values a row has, the less each should count."""
    scale = math.log(max(values, 1))
    return math.exp(-mixture.tempering[0] * scale), math.exp(-mixture.tempering[1] * scale)


@routine
def _search(store: Store, evidence: Evidence, mixture: Mixture, values: int, least: int) -> int:
    """Meet concepts of at least this many rows, and return where those met end."""
    met, end, parent, child = mixture.met, 1, 0, ROOT
    smoothing, (power, _) = _smoothing(values), _powers(mixture, values)
    for expansion in range(EXPANSIONS + 1):
        while child != NONE:
            count = store.concepts[child]["count"]
            if count >= least or child == ROOT:
                bits = believe(store, evidence, smoothing, mixture.beliefs, child, parent, end)
                new = met[end]
                new["index"], new["parent"], new["bits"], new["opened"] = child, parent, bits, 0
                new["priority"] = -np.inf if is_leaf(store, child) else log2(count) + power * bits
                end += 1
            child = store.concepts[child]["next_sibling"]
        parent = 1
        for place in range(2, end):
            if met[place]["priority"] > met[parent]["priority"]:
                parent = place
        if met[parent]["priority"] == -np.inf or expansion == EXPANSIONS:
            break
        met[parent]["priority"], met[parent]["opened"] = -np.inf, 1
        warm_children(store, met[parent]["index"])
        child = sibling = store.concepts[met[parent]["index"]]["first_child"]
        while sibling != NONE:
            warm_statistics(store, sibling)
            sibling = store.concepts[sibling]["next_sibling"]
    return end


@routine
def _weigh(mixture: Mixture, end: int, values: int) -> None:
    """Set each weight to what one known cell of that concept counts for in the answer."""
    met, top, total = mixture.met, -np.inf, 0.0
    power, count_power = _powers(mixture, values)
    for place in range(1, end):
        concept = met[place]
        concept["weight"] = -np.inf
        if concept["known"] > 0:
            # The root says nothing about this row, so it answers only when nothing else can.
            discount = -100.0 if place == 1 else log2(OPENED_WEIGHT) * concept["opened"]
            concept["weight"] = (
                count_power * log2(concept["known"]) + power * concept["bits"] + discount
            )
            top = max(top, concept["weight"])
    for place in range(1, end):
        met[place]["weight"] = 2.0 ** (met[place]["weight"] - top)
        total += met[place]["weight"]
    for place in range(end - 1, 1, -1):
        met[place]["weight"] /= met[place]["known"] + PARENT_ROWS
        met[met[place]["parent"]]["weight"] += PARENT_ROWS * met[place]["weight"]
        met[place]["weight"] /= total
    met[1]["weight"] /= met[1]["known"] * total


@entry
def load_target(store: Store, target: Probe, slots: Ints) -> None:
    """Make a new probe hold a column's slots, which must ascend."""
    for slot in slots:
        add_cell(store, target, slot, 1.0, 1.0)


@entry
def predict_values(
    store: Store, evidence: Evidence, mixture: Mixture, rows: Rows, target: Probe, chances: Floats
) -> None:
    """Add to [row, value] the chance of each of the target's values."""
    met, seen = mixture.met, target.seen[SPARE]
    for row in range(len(chances)):
        values = load_row(store, evidence, mixture.beliefs, rows, row)
        end = _search(store, evidence, mixture, values, 0)
        for place in range(1, end):
            look_up(store, target, met[place]["index"], seen)
            met[place]["known"] = 0.0
            for cell in range(1, target.ends[1]):
                met[place]["known"] += seen[cell]
        _weigh(mixture, end, values)
        for place in range(1, end):
            look_up(store, target, met[place]["index"], seen)
            for cell in range(1, target.ends[1]):
                chances[row, cell - 1] += met[place]["weight"] * seen[cell]


@entry
def predict_numbers(
    store: Store, evidence: Evidence, mixture: Mixture, rows: Rows, position: int, means: Floats
) -> None:
    """Add to each row's place the expected number in one column, measured from its origin."""
    met = mixture.met
    for row in range(len(means)):
        values = load_row(store, evidence, mixture.beliefs, rows, row)
        end = _search(store, evidence, mixture, values, 0)
        for place in range(1, end):
            met[place]["known"] = store.moments[met[place]["index"], KNOWN, position]
        _weigh(mixture, end, values)
        for place in range(1, end):
            mean = store.moments[met[place]["index"], MEAN, position]
            means[row] += met[place]["weight"] * met[place]["known"] * mean


@entry
def surprise(
    store: Store,
    evidence: Evidence,
    mixture: Mixture,
    rows: Rows,
    by_slot: Floats,
    by_number: Floats,
) -> None:
    """Write -log2 P(cell | the row's other cells) in the shapes of Rows.slots and Rows.numbers."""
    beliefs, met = mixture.beliefs, mixture.met
    for row in range(len(by_number)):
        values = load_row(store, evidence, beliefs, rows, row)
        end = _search(store, evidence, mixture, values, LEAST_WITNESS)
        for cell in range(1, beliefs.probe.ends[1]):
            for place in range(1, end):
                met[place]["own_bits"] = log2(beliefs.chances[place, cell])
            bits = _given_the_rest(store, mixture, end, beliefs.probe.weights[cell], values)
            by_slot[beliefs.sources[cell]] = max(-bits, 0.0)
        for column in range(by_number.shape[1]):
            if beliefs.apart_weights[column] > 0:
                for place in range(1, end):
                    met[place]["own_bits"] = apart_bits(beliefs, place, column)
                bits = _given_the_rest(store, mixture, end, beliefs.apart_weights[column], values)
                by_number[row, column] = max(-bits, 0.0)
            elif beliefs.number_weights[column] > 0:
                for place in range(1, end):
                    met[place]["own_bits"] = number_bits(
                        evidence, _smoothing(values), beliefs, place, column
                    )
                bits = _given_the_rest(store, mixture, end, beliefs.number_weights[column], values)
                # Numbers are told apart to one standard deviation, which makes them comparable.
                overall, unit = store.moments[ROOT], evidence.number_unit[column]
                floors = overall[M2, column] * unit * unit / overall[KNOWN, column]
                by_number[row, column] = max(-bits - 0.5 * log2(max(floors, 1.0)), 0.0)


@routine
def _given_the_rest(store: Store, mixture: Mixture, end: int, weight: float, values: int) -> float:
    """log2 of the mean chance of one cell, weighing concepts by the row's other cells."""
    met, top, (power, _) = mixture.met, -np.inf, _powers(mixture, values)
    for place in range(1, end):
        others = met[place]["bits"] - weight * met[place]["own_bits"]
        met[place]["weight"] = log2(store.concepts[met[place]["index"]]["count"]) + power * others
        top = max(top, met[place]["weight"])
    total = chance = 0.0
    for place in range(1, end):
        total += 2.0 ** (met[place]["weight"] - top)
        chance += 2.0 ** (met[place]["weight"] - top + met[place]["own_bits"])
    return log2(max(chance / total, 1e-300))
