"""Rows that are in a table twice, as overlapping exports and joins leave them.

A copy would vouch for its original, so that guesses looked surer than they are. But where rows
have few possible values, equal rows are just what new rows will be.
"""

import numpy as np

from cobweb.engine import HOLE, M2, Ints, Rows, Summaries
from cobweb.engine.arrays import owners_of

FINE = 0.05  # the chance that two rows agree in a number, below which it is a measurement
BY_CHANCE = 0.1  # equal rows for each row


def originals(rows: Rows) -> Ints | None:
    """For each row, the first that equals it. None if rows may well be equal by chance."""
    length, slots = len(rows.numbers), np.maximum(rows.slots, HOLE)
    dice = np.random.default_rng(0).integers(2**32, size=slots.max(initial=0) + 1)
    dice[HOLE] = 0
    keys = np.c_[np.bincount(owners_of(rows.starts), dice[slots], length), rows.numbers]
    keys[np.isnan(keys)] = np.inf
    _, firsts, places = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    counts = (np.unique(each, return_counts=True)[1] for each in keys[firsts].T)
    agreeing = np.array([each @ each / len(firsts) ** 2 for each in counts])
    is_chance = agreeing[1:].min(initial=1) > FINE or agreeing.prod() * len(firsts) > BY_CHANCE
    return None if is_chance else firsts[places.ravel()]


def without_copies(rows: Rows, leaves: Summaries) -> tuple[Ints, int]:
    """For rows that stand for these leaves: the places to keep, and the most copies of a row."""
    places, firsts = np.arange(len(leaves.sizes)), originals(rows)
    if firsts is None:
        return places, 1
    # A leaf that a cap has pooled may be drawn many times, and is no copy.
    is_exact = ~leaves.moments[:, M2].any(axis=1)
    most = np.maximum(np.bincount(firsts)[firsts], leaves.sizes)[is_exact].max(initial=1)
    return places[(firsts == places) | ~is_exact], int(most)
