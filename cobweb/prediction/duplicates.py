"""Finding rows that are in a table twice, as overlapping exports and joins leave them.

A copy would vouch for its original, so that predictions looked surer than they are. But where rows
have few possible values, equal rows are just what new rows will be, and are not taken for copies.
"""

import numpy as np

from cobweb.engine import M2, MISSING, Floats, Ints, Rows, Summaries
from cobweb.engine.arrays import owners_of, sums

MAX_AGREEMENT = 0.05  # the chance that two rows agree in a number, if it is a measurement
MAX_CHANCE_MATCHES = 0.1  # the equal rows that each row may expect, if copies are to be told


def originals(rows: Rows) -> Ints:
    """For each row, the one that it is a copy of; or itself."""
    first_equal = _first_equal_rows(rows)
    places = np.arange(len(rows.numbers))
    if (first_equal == places).all() or _may_match_by_chance(rows, first_equal):
        return places
    return first_equal


def without_copies(rows: Rows, leaves: Summaries) -> tuple[Ints, int]:
    """For rows that stand for these leaves: the places to keep, and the most copies of a row."""
    first_equal = _first_equal_rows(rows)
    places = np.arange(len(rows.numbers))
    # A leaf that a cap has pooled may be drawn many times, and is no copy.
    is_pooled = leaves.moments[:, M2].any(axis=1)
    copies = np.maximum(np.bincount(first_equal)[first_equal], leaves.sizes)
    max_copies = int(copies[~is_pooled].max(initial=1))
    if max_copies == 1 or _may_match_by_chance(rows, first_equal):
        return places, 1
    return places[(first_equal == places) | is_pooled], max_copies


def _first_equal_rows(rows: Rows) -> Ints:
    """For each row, the first that has the same hash."""
    bits = np.where(np.isnan(rows.numbers), np.inf, rows.numbers).view(np.uint64)
    multipliers = np.random.default_rng(0).integers(2**63, size=bits.shape[1], dtype=np.uint64) | 1
    hashes = (bits ^ (bits >> 32)) @ multipliers + _hash_of_slots(rows).astype(np.uint64)
    _, firsts, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    return firsts[inverse]


def _may_match_by_chance(rows: Rows, first_equal: Ints) -> bool:
    """Whether equal rows are to be expected, if the columns were independent."""
    # The counted features together make the first column, and the numbers follow.
    distinct = np.column_stack([_hash_of_slots(rows), rows.numbers])[np.unique(first_equal)]
    agreement = np.array([_chance_of_agreement(column) for column in distinct.T])
    has_measurement = agreement[1:].min(initial=1) <= MAX_AGREEMENT
    chance_matches = agreement.prod() * len(distinct)
    return bool(not has_measurement or chance_matches > MAX_CHANCE_MATCHES)


def _chance_of_agreement(cells: Floats) -> float:
    _, counts = np.unique(cells, return_counts=True)
    return float(counts @ counts / len(cells) ** 2)


def _hash_of_slots(rows: Rows) -> Floats:
    """For each row, a whole number that stands for all of its counted values together."""
    slots = np.maximum(rows.slots, MISSING)
    by_slot = np.random.default_rng(0).integers(2**40, size=int(slots.max(initial=0)) + 1)
    by_slot[MISSING] = 0
    return sums(owners_of(rows.starts), by_slot[slots], len(rows.numbers))
