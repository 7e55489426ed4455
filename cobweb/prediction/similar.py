"""The learned rows that are most like a row."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from cobweb.engine import NONE
from cobweb.model import Model
from cobweb.prediction.api import learned_column
from cobweb.prediction.cache import params_for
from cobweb.prediction.neighbourhood import knn_query
from cobweb.prediction.targets import target_encoding
from cobweb.support.validation import whole
from cobweb.tables.frames import Row
from cobweb.values import Value
from cobweb.views.profile import Profile

MAX_SIMILAR = 1000


class SimilarLeaf(NamedTuple):
    """A leaf that is near a row, as `ConceptTree.similar` lists them.

    Attributes
    ----------
    leaf : int
        The leaf's id.
    rows : int
        How many learned rows it holds.
    values : dict
        Its cells, by column. Where its rows differ, this has the mean or the commonest value.
    distance : float
        From the row, over the cells that the row has. Two random whole rows are about 1 apart.
    """

    leaf: int
    rows: int
    values: dict[Hashable, Value]
    distance: float


def similar(model: Model, row: Row, n: int, name: Hashable) -> list[SimilarLeaf]:
    """The n nearest leaves, in the metric of the named column or the target, if there is one."""
    n = whole("n", n, 1, MAX_SIMILAR)
    if name is None and model.schema.options.target is None:
        rows = model.query([row])
        query = knn_query(model, params_for(model, None), None)
    else:
        column = learned_column(model, name)
        rows = model.query([row], skip=(column.name,))
        required = target_encoding(model, column).required
        query = knn_query(model, params_for(model, column), required)
    query = query._replace(neighbours=max(n, query.neighbours), only_leaves=True)
    near = model.queries.near(query, rows)

    is_found = near.found[0] != NONE
    indexes = near.found[0, is_found].tolist()
    squared_distances = near.distances[0, is_found]
    nearest = np.argsort(squared_distances.round(9), kind="stable")[:n]
    return [
        SimilarLeaf(
            leaf=int(model.hierarchy.ids(indexes[place])),
            rows=int(model.hierarchy.sizes(indexes[place])),
            values=Profile.of(model, indexes[place]).usual_row(),
            distance=float(squared_distances[place]) ** 0.5,
        )
        for place in nearest
    ]
