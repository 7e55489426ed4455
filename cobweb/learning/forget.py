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
    """Take out all of the rows, or none if this raises."""
    rows = model.query(table)
    if len(rows.numbers) == 0:
        return
    leaf_ids, as_counted = find_leaves(model, rows)
    if kept_groups(model) is not None and len(leaf_ids) == model.hierarchy.rows:
        raise CobwebError(
            "that would leave no rows, and so lose the model's groups; "
            "learn the new rows first, or delete the model"
        )
    # A transform starts from an edge, which is some row's own number.
    losing_edge = [
        feature
        for feature in model.schema.with_transform
        if feature.transform and feature.transform.edge in rows.numbers[:, feature.position]
    ]
    with uninterrupted():
        model.hierarchy.forget(leaf_ids, as_counted)
        _reset_ranges(model)
        fit_transforms_afresh(model, losing_edge)
        drop_unused_values(model)
        drop_params(model)
    target.refit_params(model)


def _reset_ranges(model: Model) -> None:
    """Take each number's range from the leaves, and drop its origin: both were rows' own cells."""
    hierarchy = model.hierarchy
    moments = hierarchy.moments(hierarchy.leaves())
    known = moments[:, KNOWN]
    means = moments[:, MEAN] + hierarchy.origins
    # No number of a pooled leaf lies further from its mean than this (Samuelson's inequality).
    reach = np.sqrt(moments[:, M2] * (known - 1) / np.maximum(known, 1))
    lowest = np.where(known > 0, means - reach, np.inf).min(axis=0, initial=np.inf)
    highest = np.where(known > 0, means + reach, -np.inf).max(axis=0, initial=-np.inf)
    ranges = np.where(known.any(axis=0), np.clip([lowest, highest], *hierarchy.ranges), 0)
    hierarchy.rescale(ranges)
