"""Leaving out the rows of no weight, and giving weights to a model that began without."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from cobweb.engine import KNOWN, MEAN, Ints, Rows
from cobweb.learning.prune import Usage
from cobweb.model import Model
from cobweb.schema.kinds.numeric import Numeric
from cobweb.schema.row_weights import weights_of
from cobweb.support.locks import uninterrupted


def places_with_weight(model: Model, rows: Rows) -> Ints | None:
    """Those of the rows to be learned, unless all are. Values that only the others have will go."""
    if model.schema.options.row_weight is None:
        return None
    weights = weights_of(model.schema, rows)
    if weights.all():
        return None
    model.attached(Usage).is_pruned = True
    return np.flatnonzero(weights)


def start_weighing(model: Model, name: Hashable) -> None:
    """From now on, rows have their weights in this new column. Those so far have the weight 1."""
    schema = model.schema
    hierarchy = model.hierarchy
    with uninterrupted():
        with model.editing():
            schema.options = replace(schema.options, row_weight=name)
            schema.expected[name] = Numeric()
            if not hierarchy.rows:
                return
            schema.add_column(name, Numeric())
        leaves = hierarchy.leaves()
        moments = np.zeros((len(leaves), 3, 1))
        moments[:, KNOWN, 0] = hierarchy.sizes(leaves)
        moments[:, MEAN] = 1
        hierarchy.rewrite_numbers([schema.weight_position], leaves, moments, np.ones((2, 1)))
