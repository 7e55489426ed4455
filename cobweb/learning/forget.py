"""Taking learned rows out of a model, and with them any trace of their values."""

import numpy as np

from cobweb.clustering.kept import kept_groups
from cobweb.engine import KNOWN, M2, MEAN
from cobweb.errors import CobwebError
from cobweb.learning import target
from cobweb.learning.prune import drop_unused_values
from cobweb.learning.refit import fit_transforms_afresh
from cobweb.learning.row_lookup import find_leaves
from cobweb.model import Model
from cobweb.prediction.cache import drop_params
from cobweb.support.locks import uninterrupted
from cobweb.tables.frames import Table


def forget(model: Model, table: Table) -> None:
    """All of the rows, or none if this raises."""
    rows = model.query(table)
    if len(rows.numbers):
        ids, found = find_leaves(model, rows)
        if kept_groups(model) is not None and len(ids) == model.hierarchy.rows:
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
            drop_params(model)
        target.refit_params(model)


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
