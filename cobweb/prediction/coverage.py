"""Noticing that a tree has filled with something that its lens has hardly seen.

Labels may start late, and so may a column or a value. A *key* is a value's slot, or -1 less a
number's position.
"""

from typing import Any

import numpy as np

from cobweb.checkpoints import GROWTH
from cobweb.engine import KNOWN, ROOT, Floats, Ints
from cobweb.model import Model
from cobweb.prediction.params import LocalGPParams
from cobweb.schema.features import Column

LEAST_SHARE = 1 / 16  # of the rows, so that rare values that come and go do not count
LEAST_CELLS = 16


def limits_for(model: Model, column: Column | None) -> dict[str, Any]:
    """`watched` and `limits`, for a lens that is made now. Even a few more answers count."""
    keys, cells = _cells_by_key(model)
    usual = LEAST_SHARE * model.hierarchy.rows + LEAST_CELLS
    answers = [
        key
        for feature in (column.guessed if column else ())
        for key in (feature.slots.values() if feature.position < 0 else [-1 - feature.position])
    ]
    is_answer = np.isin(keys, answers)
    slack = np.where(is_answer, LEAST_SHARE * cells[is_answer].sum() + LEAST_CELLS / 4, usual)
    limits = GROWTH * cells + slack
    is_watched = (GROWTH * cells > usual) | (limits < usual)
    return {"watched": keys[is_watched], "limits": np.append(limits[is_watched], usual)}


def is_outgrown(model: Model, params: LocalGPParams) -> bool:
    keys, cells = _cells_by_key(model)
    places = np.searchsorted(params.watched, keys)
    is_watched = np.append(params.watched, 0)[places] == keys
    return bool((cells > params.limits[np.where(is_watched, places, -1)]).any())


def _cells_by_key(model: Model) -> tuple[Ints, Floats]:
    """The keys ascend."""
    root = model.hierarchy.summaries(np.array([ROOT]))
    known = root.moments[0, KNOWN]
    keys = np.concatenate([-1 - np.arange(len(known)), root.slots])
    order = np.argsort(keys)
    return keys[order], np.concatenate([known, root.counts], dtype=float)[order]
