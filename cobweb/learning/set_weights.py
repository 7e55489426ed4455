"""Weighing a set or a text so that it counts as a few columns, however many values it has.

Two groups can differ in a column by at most the variance along its main direction. So, as in
multiple factor analysis, that variance is scaled to a fixed size. The part of it that unrelated
values would also have is left out, or noise would be scaled up too.
"""

import numpy as np

from cobweb.engine import KNOWN, ROOT, Floats, Ints, Rows
from cobweb.engine.arrays import evenly, owners_of, sums, take
from cobweb.model import Model
from cobweb.privacy.identifiers import LEAST_ROWS
from cobweb.schema.features import Column

MAIN_VARIANCE = 1.5  # as three columns of two values have, if they always agree
HEAVIEST = 2.0  # for each value: as much as a column of its own
SAMPLE = 2000  # rows
_ROUNDS = 30


def weigh_by_table(model: Model, column: Column, rows: Rows) -> None:
    known = np.flatnonzero(~np.isnan(rows.numbers[:, column.features[1].position]))
    starts, slots, _ = take(rows, known[evenly(len(known), SAMPLE)])
    _weigh(model, column, starts, slots, np.ones(len(slots)))


def weigh_by_leaves(model: Model, column: Column) -> None:
    hierarchy = model.hierarchy
    if not hierarchy.moments(ROOT)[KNOWN, position := column.features[1].position]:
        return
    leaves = hierarchy.leaves()
    ends = np.cumsum(known := hierarchy.moments_at(leaves, position)[:, KNOWN])
    picked = np.searchsorted(ends, evenly(int(ends[-1]), SAMPLE), "right")
    _, starts, slots, counts, _ = hierarchy.summaries(leaves[picked])
    _weigh(model, column, starts, slots, counts / known[picked][owners_of(starts)])


def _weigh(model: Model, column: Column, starts: Ints, slots: Ints, amounts: Floats) -> None:
    feature = column.features[0]
    rows = len(starts) - 1
    own = model.hierarchy.slot_features(slots) == feature.index
    if own.any() and rows >= LEAST_ROWS:
        _, values = np.unique(slots[own], return_inverse=True)
        share = _share(owners_of(starts)[own], values, amounts[own], rows)
        # In steps, so that neither rounding nor a little more data sets off a change.
        model.set_share(feature, float(2 ** (np.round(2 * np.log2(share) + 0.1) / 2)))


def _share(owners: Ints, values: Ints, amounts: Floats, rows: int) -> float:
    """The main direction is found on half of the rows, and checked on the others."""
    rng = np.random.default_rng(0)
    width = int(values.max()) + 1
    is_held_out = rng.permutation(rows) < rows // 2
    scores = rng.normal(size=rows)
    for _ in range(_ROUNDS):
        centred = (scores - scores[~is_held_out].mean()) * ~is_held_out
        direction = sums(values, amounts * centred[owners], width)
        direction /= max(float(np.linalg.norm(direction)), 1e-9)
        scores = sums(owners, amounts * direction[values], rows)
    held = amounts * is_held_out[owners]
    means, squares = (sums(values, held**power, width) / (rows // 2) for power in (1, 2))
    related = scores[is_held_out].var() - direction**2 @ (squares - means**2)
    scaled = MAIN_VARIANCE * related / max(scores[~is_held_out].var(), related, 1e-6) ** 2
    return float(min(max(scaled, rows / amounts.sum()), HEAVIEST))
