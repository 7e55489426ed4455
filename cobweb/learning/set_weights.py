"""Weighing a set or a text so that it counts as a few columns, however many values it has.

Two groups can differ in a column by at most the variance along its main direction. So, as in
multiple factor analysis, that variance is scaled to a fixed size. The part of it that unrelated
values would also have is left out, or noise would be scaled up too.
"""

import numpy as np

from cobweb.engine import KNOWN, ROOT, Floats, Ints, Rows
from cobweb.engine.arrays import evenly, owners_of, owners_of_rows, sums, take
from cobweb.model import Model
from cobweb.privacy.identifiers import LEAST_ROWS
from cobweb.schema.features import Column

MAIN_VARIANCE = 1.5  # as three columns of two values have, if they always agree
MAX_SHARE = 2.0  # for each value: as much as a column of its own
SAMPLE_ROWS = 2000
_POWER_ITERATIONS = 30


def weigh_by_table(model: Model, column: Column, rows: Rows, order: Ints) -> None:
    """Set the column's weight from rows that are about to be learned in this order."""
    set_sizes = rows.numbers[:, column.features[1].position]
    known = order[~np.isnan(set_sizes[order])]
    sample = take(rows, known[evenly(len(known), SAMPLE_ROWS)])
    _weigh(model, column, sample.starts, sample.slots, np.ones(len(sample.slots)))


def weigh_by_leaves(model: Model, column: Column) -> None:
    """Set the column's weight from the rows that have been learned."""
    hierarchy = model.hierarchy
    size_position = column.features[1].position
    if not hierarchy.moments(ROOT)[KNOWN, size_position]:
        return
    leaves = hierarchy.leaves()
    known = hierarchy.moments_at(leaves, size_position)[:, KNOWN]
    places = owners_of_rows(known, SAMPLE_ROWS)
    sample = hierarchy.summaries(leaves[places])
    amounts = sample.counts / known[places][owners_of(sample.starts)]
    _weigh(model, column, sample.starts, sample.slots, amounts)


def _weigh(model: Model, column: Column, starts: Ints, slots: Ints, amounts: Floats) -> None:
    """Set the weight from a sparse matrix of [row, slot], which has other columns' slots too."""
    feature = column.features[0]
    n_rows = len(starts) - 1
    is_ours = model.hierarchy.slot_features(slots) == feature.index
    if is_ours.any() and n_rows >= LEAST_ROWS:
        _, values = np.unique(slots[is_ours], return_inverse=True)
        share = _share_per_value(owners_of(starts)[is_ours], values, amounts[is_ours], n_rows)
        # In steps of √2, so that neither rounding nor a little more data sets off a change.
        steps = np.round(2 * np.log2(share) + 0.1)
        model.set_share(feature, float(2 ** (steps / 2)))


def _share_per_value(owners: Ints, values: Ints, amounts: Floats, n_rows: int) -> float:
    """Each value's share of the column's weight, for a sparse matrix of [owner, value]."""
    rng = np.random.default_rng(0)
    n_values = int(values.max()) + 1
    n_held_out = n_rows // 2
    is_held_out = rng.permutation(n_rows) < n_held_out

    # Find the first principal component of half of the rows, by power iteration.
    scores = rng.normal(size=n_rows)
    for _ in range(_POWER_ITERATIONS):
        centred = np.where(is_held_out, 0, scores - scores[~is_held_out].mean())
        direction = sums(values, amounts * centred[owners], n_values)
        direction /= max(float(np.linalg.norm(direction)), 1e-9)
        scores = sums(owners, amounts * direction[values], n_rows)

    # On the other half, see how much of the variance along it comes from values' going together.
    held_out = np.where(is_held_out[owners], amounts, 0)
    means = sums(values, held_out, n_values) / n_held_out
    variances = sums(values, held_out**2, n_values) / n_held_out - means**2
    shared_variance = scores[is_held_out].var() - direction**2 @ variances
    main_variance = max(scores[~is_held_out].var(), shared_variance, 1e-6)
    share = MAIN_VARIANCE * shared_variance / main_variance**2
    min_share = n_rows / amounts.sum()  # at which a cell of the mean size counts as one value
    return float(min(max(share, min_share), MAX_SHARE))
