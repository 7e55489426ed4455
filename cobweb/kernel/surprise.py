"""How surprising cells are, in a mixture of the concepts that a best-first search meets."""

import math
from typing import NamedTuple

import numpy as np

from cobweb.kernel.concepts import is_leaf
from cobweb.kernel.jit.decorators import entry, inline, routine
from cobweb.kernel.jit.intrinsics import log2
from cobweb.kernel.jit.structs import by_address
from cobweb.kernel.layout import KNOWN, M2, MAX_CHILDREN, NONE, ROOT, Floats, Records, Rows, Store
from cobweb.kernel.likelihood import (
    Beliefs,
    LikelihoodTerms,
    Smoothing,
    apart_bits,
    believe,
    load_row,
    new_beliefs,
    number_bits,
)
from cobweb.kernel.prefetch import prefetch_children, prefetch_statistics_below

EXPANSIONS = 30
TEMPERING = 0.36  # a row of v values counts as v ** (1 - this) independent ones
LEAST_WITNESS = 3  # a smaller concept may be little but the row itself, so cannot vouch for it
MOST_MET = EXPANSIONS * MAX_CHILDREN + 2

MET = np.dtype(
    [
        ("index", "i8"),
        ("bits", "f8"),  # log2 P(row | concept)
        ("priority", "f8"),  # minus infinity once it is opened, or if it is a leaf
        ("own_bits", "f8"),  # log2 P(cell | concept) for the cell whose surprise is wanted
        ("weight", "f8"),
    ]
)


@by_address
class SurpriseScratch(NamedTuple):
    """Concept i of those met has belief i. Place 0 is the root's prior, and place 1 the root."""

    beliefs: Beliefs
    met: Records


def new_surprise_scratch(store: Store, cells: int) -> SurpriseScratch:
    return SurpriseScratch(new_beliefs(store, cells, MOST_MET), np.empty(MOST_MET, MET))


@inline
def _smoothing(values: int) -> Smoothing:
    # The more values a row has, the likelier that a near neighbour differs in one.
    return Smoothing(min(0.3 * max(values, 1), 8.0), 2.0, True)


@inline
def _power(values: int) -> float:
    return math.exp(-TEMPERING * math.log(max(values, 1)))


@routine
def _search(store: Store, evidence: LikelihoodTerms, mixture: SurpriseScratch, values: int) -> int:
    """Meet concepts, and return where those met end."""
    met = mixture.met
    end = 1
    parent = 0
    child = ROOT
    smoothing = _smoothing(values)
    power = _power(values)
    for expansion in range(EXPANSIONS + 1):
        while child != NONE:
            count = store.concepts[child]["count"]
            if count >= LEAST_WITNESS or child == ROOT:
                bits = believe(store, evidence, smoothing, mixture.beliefs, child, parent, end)
                new = met[end]
                new["index"] = child
                new["bits"] = bits
                new["priority"] = -np.inf if is_leaf(store, child) else log2(count) + power * bits
                end += 1
            child = store.concepts[child]["next_sibling"]
        parent = 1
        for place in range(2, end):
            if met[place]["priority"] > met[parent]["priority"]:
                parent = place
        if met[parent]["priority"] == -np.inf or expansion == EXPANSIONS:
            break
        met[parent]["priority"] = -np.inf
        prefetch_children(store, met[parent]["index"])
        prefetch_statistics_below(store, met[parent]["index"])
        child = store.concepts[met[parent]["index"]]["first_child"]
    return end


@entry
def surprise(
    store: Store,
    evidence: LikelihoodTerms,
    mixture: SurpriseScratch,
    rows: Rows,
    by_slot: Floats,
    by_number: Floats,
) -> None:
    """Write -log2 P(cell | the row's other cells) in the shapes of Rows.slots and Rows.numbers."""
    beliefs = mixture.beliefs
    met = mixture.met
    for row in range(len(by_number)):
        values = load_row(store, evidence, beliefs, rows, row)
        end = _search(store, evidence, mixture, values)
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
                overall = store.moments[ROOT]
                unit = evidence.number_unit[column]
                floors = overall[M2, column] * unit * unit / overall[KNOWN, column]
                by_number[row, column] = max(-bits - 0.5 * log2(max(floors, 1.0)), 0.0)


@routine
def _given_the_rest(
    store: Store, mixture: SurpriseScratch, end: int, weight: float, values: int
) -> float:
    """log2 of the mean chance of one cell, weighing concepts by the row's other cells."""
    met = mixture.met
    top = -np.inf
    power = _power(values)
    for place in range(1, end):
        others = met[place]["bits"] - weight * met[place]["own_bits"]
        met[place]["weight"] = log2(store.concepts[met[place]["index"]]["count"]) + power * others
        top = max(top, met[place]["weight"])
    total = chance = 0.0
    for place in range(1, end):
        total += 2.0 ** (met[place]["weight"] - top)
        chance += 2.0 ** (met[place]["weight"] - top + met[place]["own_bits"])
    return log2(max(chance / total, 1e-300))
