"""Taking learned rows out of a model, and with them any trace of their values."""

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN
from cobweb.errors import CobwebError
from cobweb.learning import aiming
from cobweb.learning.dropping import rebuild
from cobweb.learning.finding import find
from cobweb.learning.reviewing import shape_afresh
from cobweb.learning.strays import slot_counts
from cobweb.model import Model
from cobweb.schema.frames import Table
from cobweb.support.locks import uninterrupted

SPARE_VALUES = 1000  # that a window may hold unused, beyond as many as it uses


def forget(model: Model, table: Table) -> None:
    """All of the rows, or none if this raises."""
    model.before_change()
    rows = model.query(table)
    if len(rows.numbers):
        ids, found = find(model, rows)
        if model.groups is not None and len(ids) == model.hierarchy.rows:
            raise CobwebError(
                "that would leave no rows, and so lose the model's groups; "
                "learn the new rows first, or delete the model"
            )
        # A shape starts from an edge, which is some row's own number.
        edged = [
            f
            for f in model.schema.reshaped
            if f.shape and f.shape.edge in rows.numbers[:, f.position]
        ]
        with uninterrupted():
            model.hierarchy.forget(ids, found)
            _measure_again(model)
            shape_afresh(model, edged)
            drop_unused_values(model)
            model.drop_lenses()
        aiming.focus(model)


def drop_unused_values(model: Model) -> None:
    is_unused = slot_counts(model) == 0
    if is_unused[1:].any():
        rebuild(model, (), is_unused)
    model.slots_in_use = len(model.schema.slot_value)


def tidy_window(model: Model) -> None:
    """Keep the memory flat while ever-new values pass through a window."""
    schema = model.schema
    if schema.options.window and len(schema.slot_value) > 2 * model.slots_in_use + SPARE_VALUES:
        drop_unused_values(model)


def _measure_again(model: Model) -> None:
    """The ends of a number's range, and its origin, were some rows' own numbers."""
    hierarchy = model.hierarchy
    moments = hierarchy.moments(hierarchy.leaves())
    known, numbers = moments[:, KNOWN], moments[:, MEAN] + hierarchy.origins
    # No number of a pooled leaf lies further from its mean than this.
    reach = np.sqrt(moments[:, M2] * (known - 1) / np.maximum(known, 1))
    lowest = np.where(known > 0, numbers - reach, np.inf).min(axis=0, initial=np.inf)
    highest = np.where(known > 0, numbers + reach, -np.inf).max(axis=0, initial=-np.inf)
    ranges = np.where(known.any(axis=0), np.clip([lowest, highest], *hierarchy.ranges), 0)
    hierarchy.rescale(ranges)
