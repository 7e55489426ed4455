"""Finding the columns that settle a target by themselves, as a record of the outcome does.

The rows are sorted by a column, with ties in random order. If the target follows from it, the
target hardly changes from each row to the next. That is the idea of the runs test, and of
Chatterjee (2021), "A new coefficient of correlation". A blank counts as one more value.
"""

from collections.abc import Hashable

import numpy as np

from cobweb.engine import M2, Floats
from cobweb.model import Model
from cobweb.prediction.sample import cells_in, sample_of
from cobweb.prediction.skips import known_rows
from cobweb.schema.features import Column

SLIPS = 0.02  # of the change that a random order adds to the least possible
MIN_CONTRAST = 8  # times the least change, that a random order must give for any order to tell


def leaking_columns(model: Model, target: Column) -> list[Hashable]:
    """The columns with a say from any one of which the target all but follows."""
    if not target.is_single:
        return []
    leaves, rows = sample_of(model)
    feature = target.predicted[0]
    truths = cells_in(model, rows, target)
    if not feature.kind.is_counted:
        truths[leaves.moments[:, M2, feature.position] > 0] = np.nan
    rng = np.random.default_rng(0)
    used = rng.permutation(np.flatnonzero(~np.isnan(truths)))
    # The others' leaves mix several values of the target, so no column tells those rows apart.
    if len(used) <= (1 - SLIPS) * np.count_nonzero(known_rows(model, leaves, target)):
        return []
    ranks = np.sort(truths[used]).searchsorted(truths[used])

    def change_along(cells: Floats) -> float:
        steps = abs(np.diff(ranks[np.argsort(cells, kind="stable")]))
        return float(np.count_nonzero(steps) if feature.kind.is_counted else steps.sum())

    least = change_along(truths[used])
    by_chance = change_along(np.zeros(len(used)))
    if by_chance <= MIN_CONTRAST * least:
        return []
    found = []
    for column in model.schema.columns:
        if column is target or column.weight == 0 or not column.is_single:
            continue
        cells = cells_in(model, rows, column)[used]
        if column.is_category:  # its slots are in the order of learning, which may be the target's
            _, firsts, places = np.unique(cells, return_index=True, return_inverse=True)
            cells = firsts[places].astype(float)
        if change_along(cells) - least <= SLIPS * (by_chance - least):
            found.append(column.name)
    return found
