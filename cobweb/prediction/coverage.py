"""Noticing that a tree has filled with something that its fitted parameters have hardly seen.

Labels may start late, and so may a column or a value. So parameters record a limit on the number
of cells of each value and each number, and are *outgrown* once any limit is passed. A *key* names
what is counted: it is a value's slot, or -1 less a number's position.
"""

import numpy as np

from cobweb.checkpoints import GROWTH
from cobweb.engine import KNOWN, ROOT, Floats, Ints
from cobweb.model import Model
from cobweb.prediction.params import LocalGPParams
from cobweb.schema.features import Column

# A limit has a margin, so that rare values that come and go do not count.
MARGIN_SHARE = 1 / 16  # of the rows
MARGIN_CELLS = 16


def coverage_limits(model: Model, column: Column | None) -> tuple[Ints, Floats]:
    """The `coverage_keys` and `coverage_limits` of parameters that are fitted now."""
    keys, cells = _cells_by_key(model)
    default_limit = MARGIN_SHARE * model.hierarchy.rows + MARGIN_CELLS
    # The predicted column has a smaller margin, since even a few more labels count.
    is_target = np.isin(keys, _keys_of(column) if column else [])
    target_margin = MARGIN_SHARE * cells[is_target].sum() + MARGIN_CELLS / 4
    limits = GROWTH * cells + np.where(is_target, target_margin, default_limit)
    has_own_limit = (GROWTH * cells > default_limit) | (limits < default_limit)
    return keys[has_own_limit], np.append(limits[has_own_limit], default_limit)


def is_outgrown(model: Model, params: LocalGPParams) -> bool:
    keys, cells = _cells_by_key(model)
    places = np.searchsorted(params.coverage_keys, keys)
    has_own_limit = np.append(params.coverage_keys, 0)[places] == keys
    limits = params.coverage_limits[np.where(has_own_limit, places, -1)]
    return bool((cells > limits).any())


def _keys_of(column: Column) -> list[int]:
    keys: list[int] = []
    for feature in column.predicted:
        if feature.position < 0:
            keys.extend(feature.slots.values())
        else:
            keys.append(-1 - feature.position)
    return keys


def _cells_by_key(model: Model) -> tuple[Ints, Floats]:
    """Every key, in ascending order, and the number of cells that the tree has of each."""
    root = model.hierarchy.summaries(np.array([ROOT]))
    known = root.moments[0, KNOWN]
    keys = np.concatenate([-1 - np.arange(len(known)), root.slots])
    cells = np.concatenate([known, root.counts], dtype=float)
    order = np.argsort(keys)
    return keys[order], cells[order]
