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

MOST_SIMILAR = 1000


class SimilarLeaf(NamedTuple):
    leaf: int  # its id
    rows: int
    values: dict[Hashable, Value]  # of several rows, the mean or the commonest
    distance: float  # over the cells that the row has; two random whole rows are about 1 apart


def similar(model: Model, row: Row, n: int, name: Hashable) -> list[SimilarLeaf]:
    n = whole("n", n, 1, MOST_SIMILAR)
    hierarchy = model.hierarchy
    has_column = name is not None or model.schema.options.target is not None
    column = learned_column(model, name) if has_column else None
    rows = model.query([row], skip=(column.name,) if column else ())
    wanted = target_encoding(model, column).wanted if column else None
    knn = knn_query(model, params_for(model, column), wanted)
    near = model.queries.near(
        knn._replace(neighbours=max(n, knn.neighbours), only_leaves=True), rows
    )
    nearest = np.argsort(near.distances[0, near.found[0] != NONE].round(9), kind="stable")[:n]
    return [
        SimilarLeaf(
            int(hierarchy.ids(index)),
            int(hierarchy.sizes(index)),
            Profile.of(model, index).usual_row(),
            distance**0.5,
        )
        for index, distance in zip(
            near.found[0, nearest].tolist(), near.distances[0, nearest].tolist(), strict=True
        )
    ]
