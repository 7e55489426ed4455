"""Rows that are in a table twice, as overlapping exports and joins leave them.

A copy would vouch for its original, so that guesses looked surer than they are. But where rows
have few possible values, equal rows are just what new rows will be.
"""

import numpy as np

from cobweb.engine import M2, MISSING, Floats, Ints, Rows, Summaries
from cobweb.engine.arrays import owners_of, sums

FINE = 0.05  # the chance that two rows agree in a number, below which it is a measurement
BY_CHANCE = 0.1  # equal rows for each row


def originals(rows: Rows) -> Ints:
    """For each row, the one that it is a copy of; or itself."""
    firsts = _first_equals(rows)
    places = np.arange(len(rows.numbers))
    return places if (firsts == places).all() or _may_be_equal(rows, firsts) else firsts


def without_copies(rows: Rows, leaves: Summaries) -> tuple[Ints, int]:
    """For rows that stand for these leaves: the places to keep, and the most copies of a row."""
    firsts = _first_equals(rows)
    places = np.arange(len(rows.numbers))
    # A leaf that a cap has pooled may be drawn many times, and is no copy.
    is_exact = ~leaves.moments[:, M2].any(axis=1)
    most = np.maximum(np.bincount(firsts)[firsts], leaves.sizes)[is_exact].max(initial=1)
    if most == 1 or _may_be_equal(rows, firsts):
        return places, 1
    return places[(firsts == places) | ~is_exact], int(most)


def _first_equals(rows: Rows) -> Ints:
    bits = np.where(np.isnan(rows.numbers), np.inf, rows.numbers).view(np.uint64)
    dice = np.random.default_rng(0).integers(2**63, size=bits.shape[1], dtype=np.uint64) | 1
    keys = (bits ^ (bits >> 32)) @ dice + _categories(rows).astype(np.uint64)
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[places]


def _may_be_equal(rows: Rows, firsts: Ints) -> bool:
    """By chance, if the columns were independent."""
    distinct = np.c_[_categories(rows), rows.numbers][np.unique(firsts)]
    counts = (np.unique(column, return_counts=True)[1] for column in distinct.T)
    agreeing = np.array([each @ each / len(distinct) ** 2 for each in counts])
    return bool(agreeing[1:].min(initial=1) > FINE or agreeing.prod() * len(distinct) > BY_CHANCE)


def _categories(rows: Rows) -> Floats:
    """For each row, a whole number that stands for all of its categories together."""
    slots = np.maximum(rows.slots, MISSING)
    dice = np.random.default_rng(0).integers(2**40, size=int(slots.max(initial=0)) + 1)
    return sums(owners_of(rows.starts), dice[slots] * (slots != MISSING), len(rows.numbers))
