"""Some of a tree's own rows, in which to look for what always holds."""

from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, MISSING, Floats, Rows, Summaries
from cobweb.engine.arrays import owners_of
from cobweb.model import Model
from cobweb.schema.features import Column

MAX_ROWS = 5000
MAX_CELLS = 2_000_000  # so that a wide table has fewer rows
# The share of its cells that a column may lose, where only some columns lose any.
MAX_LOST = 0.15
MIN_BLANKS = 5  # fewer show no pattern


class Sample(NamedTuple):
    """The leaves of some evenly spread rows."""

    leaves: Summaries
    rows: Rows  # of each leaf: the values that all its rows share, and the means that all count in


def sample_of(model: Model) -> Sample:
    return model.remembered("sample", lambda: _draw(model))


def cells_in(model: Model, rows: Rows, column: Column) -> Floats:
    """By row: the number or the slot that it has in a column of single values, or NaN."""
    feature = column.predicted[0]
    if not feature.kind.is_counted:
        return rows.numbers[:, feature.position].copy()
    cells = np.full(len(rows.numbers), np.nan)
    is_ours = model.hierarchy.slot_features(rows.slots) == feature.index
    cells[owners_of(rows.starts)[is_ours]] = rows.slots[is_ours]
    return cells


def is_whole(model: Model, position: int) -> bool:
    """Whether all of a measured feature's numbers are whole, as then a pooled leaf's sum is too."""
    hierarchy = model.hierarchy
    moments = sample_of(model).leaves.moments[:, :, position]
    # Unequal whole numbers have squared deviations of a half or more. Equal ones count once.
    counts = np.where(moments[:, M2] < 0.25, moments[:, KNOWN].clip(max=1), moments[:, KNOWN])
    totals = counts * (moments[:, MEAN] + hierarchy.origins[position])
    tolerances = 1e-13 * moments[:, KNOWN] * abs(hierarchy.ranges[:, position]).max()
    return bool(totals.any() and (abs(totals - totals.round()) <= tolerances).all())


def _draw(model: Model) -> Sample:
    hierarchy = model.hierarchy
    n_rows = min(MAX_ROWS, MAX_CELLS // len(model.schema.features))
    leaves = hierarchy.summaries(hierarchy.sample(n_rows))
    is_shared = leaves.counts == leaves.sizes[owners_of(leaves.starts)]
    is_complete = leaves.moments[:, KNOWN] == leaves.sizes[:, None]
    numbers = np.where(is_complete, leaves.moments[:, MEAN] + hierarchy.origins, np.nan)
    return Sample(leaves, Rows(leaves.starts, np.where(is_shared, leaves.slots, MISSING), numbers))
