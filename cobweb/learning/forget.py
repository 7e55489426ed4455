"""Taking learned rows out of a model, and with them any trace of their values."""

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, ROOT
from cobweb.engine.arrays import sums
from cobweb.errors import CobwebError
from cobweb.learning import target
from cobweb.learning.masks import slot_counts
from cobweb.learning.rebuild import rebuild
from cobweb.learning.refit import fit_transforms_afresh
from cobweb.learning.row_lookup import find_leaves
from cobweb.model import Model
from cobweb.support.locks import uninterrupted
from cobweb.tables.frames import Table

SPARE_VALUES = 1000  # that a window may hold unused, beyond as many as it uses


def forget(model: Model, table: Table) -> None:
    """All of the rows, or none if this raises."""
    model.before_change()
    rows = model.query(table)
    if len(rows.numbers):
        ids, found = find_leaves(model, rows)
        if model.groups is not None and len(ids) == model.hierarchy.rows:
            raise CobwebError(
                "that would leave no rows, and so lose the model's groups; "
                "learn the new rows first, or delete the model"
            )
        # A shape starts from an edge, which is some row's own number.
        edged = [
            f
            for f in model.schema.with_transform
            if f.transform and f.transform.edge in rows.numbers[:, f.position]
        ]
        with uninterrupted():
            model.hierarchy.forget(ids, found)
            _measure_again(model)
            fit_transforms_afresh(model, edged)
            drop_unused_values(model)
            model.drop_params()
        target.focus(model)


def drop_unused_values(model: Model) -> None:
    counts = slot_counts(model)
    schema = model.schema
    emptied = []
    if model.has_unused:
        known = model.hierarchy.moments(ROOT)[KNOWN]
        cells = sums(np.array(schema.slot_feature), counts, len(schema.features))
        cells[[feature.index for feature in schema.measured]] = known[: len(schema.measured)]
        emptied = [c.name for c in schema.columns if not any(cells[f.index] for f in c.features)]
    if emptied or not counts[1:].all():
        rebuild(model, set(emptied) - schema.options.named().keys(), counts == 0)
    model.slots_in_use = len(model.schema.slot_value)
    model.has_unused = False


def drop_unused_if_stale(model: Model) -> None:
    """Keep the memory flat while ever-new values pass through a window or a cap."""
    model.before_change()
    schema = model.schema
    is_stale = len(schema.slot_value) > 2 * model.slots_in_use + SPARE_VALUES
    if model.has_unused or (schema.options.window and is_stale):
        drop_unused_values(model)


def _measure_again(model: Model) -> None:
    """The ends of a number's range, and its origin, were some rows' own numbers."""
    hierarchy = model.hierarchy
    moments = hierarchy.moments(hierarchy.leaves())
    known = moments[:, KNOWN]
    numbers = moments[:, MEAN] + hierarchy.origins
    # No number of a pooled leaf lies further from its mean than this.
    reach = np.sqrt(moments[:, M2] * (known - 1) / np.maximum(known, 1))
    lowest = np.where(known > 0, numbers - reach, np.inf).min(axis=0, initial=np.inf)
    highest = np.where(known > 0, numbers + reach, -np.inf).max(axis=0, initial=-np.inf)
    ranges = np.where(known.any(axis=0), np.clip([lowest, highest], *hierarchy.ranges), 0)
    hierarchy.rescale(ranges)
