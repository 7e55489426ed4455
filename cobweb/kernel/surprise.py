"""How surprising cells are, in a mixture of the concepts that a best-first search visits."""

import math
from typing import NamedTuple

import numpy as np

from cobweb.kernel.concepts import is_leaf
from cobweb.kernel.jit.decorators import entry, inline, routine
from cobweb.kernel.jit.intrinsics import log2
from cobweb.kernel.jit.structs import by_address
from cobweb.kernel.layout import KNOWN, M2, MAX_CHILDREN, NONE, ROOT, Floats, Records, Rows, Store
from cobweb.kernel.likelihood import (
    Distributions,
    LikelihoodTerms,
    Smoothing,
    load_row,
    log_likelihood,
    new_distributions,
    number_bits,
    point_mass_bits,
)
from cobweb.kernel.prefetch import prefetch_children, prefetch_statistics_below
from cobweb.kernel.sparse_counts import ALL

EXPANSIONS = 30
TEMPERING = 0.36  # a row of v values counts as v ** (1 - this) independent ones
LEAST_ROWS = 3  # a smaller concept may be little but the row itself, so cannot vouch for it
MAX_VISITED = EXPANSIONS * MAX_CHILDREN + 2

VISITED = np.dtype(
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
    """Visited concept i has distribution i. Place 0 is the root's prior, and place 1 the root."""

    dists: Distributions
    visited: Records


def new_surprise_scratch(store: Store, cells: int) -> SurpriseScratch:
    return SurpriseScratch(
        new_distributions(store, cells, MAX_VISITED), np.empty(MAX_VISITED, VISITED)
    )


@inline
def _smoothing(values: int) -> Smoothing:
    # The more values a row has, the likelier that a near neighbour differs in one.
    return Smoothing(min(0.3 * max(values, 1), 8.0), 2.0, True)


@inline
def _power(values: int) -> float:
    """The exponent that tempers the likelihood of a row of this many values."""
    return math.exp(-TEMPERING * math.log(max(values, 1)))


@routine
def _search(store: Store, terms: LikelihoodTerms, scratch: SurpriseScratch, values: int) -> int:
    """Visit concepts, expanding the likeliest first, and return where those visited end."""
    visited = scratch.visited
    end = 1
    parent = 0
    child = ROOT
    smoothing = _smoothing(values)
    power = _power(values)
    for expansion in range(EXPANSIONS + 1):
        while child != NONE:
            count = store.concepts[child]["count"]
            if count >= LEAST_ROWS or child == ROOT:
                bits = log_likelihood(store, terms, smoothing, scratch.dists, child, parent, end)
                new = visited[end]
                new["index"] = child
                new["bits"] = bits
                new["priority"] = -np.inf if is_leaf(store, child) else log2(count) + power * bits
                end += 1
            child = store.concepts[child]["next_sibling"]
        parent = 1
        for place in range(2, end):
            if visited[place]["priority"] > visited[parent]["priority"]:
                parent = place
        if visited[parent]["priority"] == -np.inf or expansion == EXPANSIONS:
            break
        visited[parent]["priority"] = -np.inf
        prefetch_children(store, visited[parent]["index"])
        prefetch_statistics_below(store, visited[parent]["index"])
        child = store.concepts[visited[parent]["index"]]["first_child"]
    return end


@entry
def surprise(
    store: Store,
    terms: LikelihoodTerms,
    scratch: SurpriseScratch,
    rows: Rows,
    by_slot: Floats,
    by_number: Floats,
) -> None:
    """Write -log2 P(cell | the row's other cells) in the shapes of Rows.slots and Rows.numbers."""
    dists = scratch.dists
    visited = scratch.visited
    for row in range(len(by_number)):
        values = load_row(store, terms, dists, rows, row)
        end = _search(store, terms, scratch, values)
        smoothing = _smoothing(values)
        for cell in range(1, dists.sparse.ends[ALL]):
            for place in range(1, end):
                visited[place]["own_bits"] = log2(dists.chances[place, cell])
            bits = _given_the_rest(store, scratch, end, dists.sparse.weights[cell], values)
            by_slot[dists.sources[cell]] = max(-bits, 0.0)
        for column in range(by_number.shape[1]):
            if dists.point_mass_weights[column] > 0:
                for place in range(1, end):
                    visited[place]["own_bits"] = point_mass_bits(dists, place, column)
                bits = _given_the_rest(
                    store, scratch, end, dists.point_mass_weights[column], values
                )
                by_number[row, column] = max(-bits, 0.0)
            elif dists.number_weights[column] > 0:
                for place in range(1, end):
                    own_bits = number_bits(terms, smoothing, dists, place, column)
                    visited[place]["own_bits"] = own_bits
                bits = _given_the_rest(store, scratch, end, dists.number_weights[column], values)
                # Numbers are told apart to one standard deviation, which makes them comparable.
                overall = store.moments[ROOT]
                unit = terms.number_unit[column]
                variance_in_floors = overall[M2, column] * unit * unit / overall[KNOWN, column]
                by_number[row, column] = max(-bits - 0.5 * log2(max(variance_in_floors, 1.0)), 0.0)


@routine
def _given_the_rest(
    store: Store, scratch: SurpriseScratch, end: int, weight: float, values: int
) -> float:
    """log2 of the mean chance of one cell, weighing concepts by the row's other cells."""
    visited = scratch.visited
    largest = -np.inf
    power = _power(values)
    for place in range(1, end):
        others = visited[place]["bits"] - weight * visited[place]["own_bits"]
        count = store.concepts[visited[place]["index"]]["count"]
        visited[place]["weight"] = log2(count) + power * others
        largest = max(largest, visited[place]["weight"])
    total = 0.0
    chance = 0.0
    for place in range(1, end):
        total += 2.0 ** (visited[place]["weight"] - largest)
        chance += 2.0 ** (visited[place]["weight"] - largest + visited[place]["own_bits"])
    return log2(max(chance / total, 1e-300))
