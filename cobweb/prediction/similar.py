"""The learned rows that are most like a query."""

from collections.abc import Hashable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import NONE, Floats, Ints, Rows
from cobweb.engine.arrays import owners_of, take
from cobweb.engine.parallel import each
from cobweb.errors import CobwebError
from cobweb.model import Model
from cobweb.prediction.api import learned_column
from cobweb.prediction.cache import params_for
from cobweb.prediction.cosine_search import CosineIndex
from cobweb.prediction.neighbourhood import knn_query
from cobweb.prediction.similar_queries import Queries, read_queries
from cobweb.prediction.targets import target_encoding
from cobweb.schema.features import Column, vectors_of
from cobweb.support.validation import whole
from cobweb.values import Value
from cobweb.views.leaf_vectors import leaf_texts
from cobweb.views.profile import Profile

MAX_SIMILAR = 1000
VECTOR_BUDGET = 5000  # concepts to measure, if rows are compared by a vector and other cells too

Nearest = tuple[Ints, Floats]  # for one query: the leaves' indexes and distances, nearest first


class SimilarLeaf(NamedTuple):
    """A leaf that is near a query, as `ConceptTree.similar` lists them.

    Attributes
    ----------
    leaf : int
        The leaf's id.
    rows : int
        How many learned rows it holds.
    values : dict
        Its cells, by column, carried ones too, but no vector. Where its rows differ, this has the
        mean or the commonest value.
    distance : float
        From the query, over the cells that it has. Two random whole rows are about 1 apart. For a
        query that is only a vector, or a text that is read by its meaning, it is 1 - cosine.
    """

    leaf: int
    rows: int
    values: dict[Hashable, Value]
    distance: float


class SimilarRow(NamedTuple):
    """A row that is near a query, as `ConceptTree.similar` lists them when it is given a table.

    Attributes
    ----------
    row : int
        The row's position in the table, from 0.
    leaf : int
        The id of its leaf.
    distance : float
        As in `SimilarLeaf`.
    """

    row: int
    leaf: int
    distance: float


def similar(model: Model, given: Any, n: int, name: Hashable, leaf_ids: Ints | None) -> list[Any]:
    """The n nearest leaves to each query; or rows, given the leaf of each row of a table."""
    n = whole("n", n, 1, MAX_SIMILAR)
    has_aim = name is not None or model.schema.options.target is not None
    aim = learned_column(model, name) if has_aim else None
    queries = read_queries(model, given, (aim.name,) if aim else ())

    found = _by_cosine(model, queries, n) if name is None else {}
    has_cells = _has_cells(model, queries.rows)
    places = np.setdiff1d(np.flatnonzero(has_cells), list(found))
    if len(places):
        by_metric = _by_metric(model, take(queries.rows, places), n, aim)
        found.update(zip(places.tolist(), by_metric, strict=True))

    # With no cell to compare, every row would be at distance 0.
    nothing: Nearest = (np.empty(0, np.int64), np.empty(0))
    in_order = [found.get(place, nothing) for place in range(len(has_cells))]
    hits: list[list[Any]]
    if leaf_ids is None:
        hits = _as_leaves(model, in_order)
    else:
        hits = [_as_rows(model, nearest, leaf_ids)[:n] for nearest in in_order]
    return hits[0] if queries.is_one else hits


def _by_cosine(model: Model, queries: Queries, n: int) -> dict[int, Nearest]:
    """By place: the leaves for each query that has nothing to be compared by but one vector."""
    found: dict[int, Nearest] = {}
    for name, codes in queries.codes.items():
        column = model.schema[name]
        is_bare = codes.any(axis=1) & ~_has_cells(model, queries.rows, column)
        if is_bare.any():
            search = partial(CosineIndex.of(model, column).nearest, model, n=n)
            places = np.flatnonzero(is_bare).tolist()
            found.update(zip(places, each(search, list(codes[is_bare])), strict=True))
    return found


def _has_cells(model: Model, rows: Rows, besides: Column | None = None) -> NDArray[np.bool]:
    """By row: whether it has a cell that counts, in any column but this one."""
    schema = model.schema
    others = [f for f in schema.features if f.weight > 0 and schema[f.column] is not besides]
    positions = [feature.position for feature in others if feature.position >= 0]
    has_cells = np.asarray(np.isfinite(rows.numbers[:, positions]).any(axis=1))
    counts = np.isin(model.hierarchy.slot_features(rows.slots), [f.index for f in others])
    has_cells[owners_of(rows.starts)[counts]] = True
    return has_cells


def _by_metric(model: Model, rows: Rows, n: int, aim: Column | None) -> list[Nearest]:
    """Search the tree, in the metric by which a column is predicted or that of whole rows."""
    required = target_encoding(model, aim).required if aim else None
    query = knn_query(model, params_for(model, aim), required)
    query = query._replace(neighbours=max(n, query.neighbours), only_leaves=True)
    if model.schema.with_vectors:
        query = query._replace(effort=VECTOR_BUDGET)
    near = model.queries.near(query, rows)
    found = []
    for indexes, squared_distances in zip(near.found, near.distances, strict=True):
        order = np.argsort(squared_distances[indexes != NONE].round(9), kind="stable")[:n]
        found.append((indexes[order], squared_distances[order] ** 0.5))
    return found


def _as_leaves(model: Model, found: list[Nearest]) -> list[list[SimilarLeaf]]:
    hierarchy = model.hierarchy
    values_of = cache(partial(_values_of, model))

    def hit(index: int, distance: float) -> SimilarLeaf:
        rows = int(hierarchy.sizes(index))
        return SimilarLeaf(int(hierarchy.ids(index)), rows, dict(values_of(index)), distance)

    return [list(map(hit, indexes.tolist(), distances.tolist())) for indexes, distances in found]


def _values_of(model: Model, leaf: int) -> dict[Hashable, Value]:
    values = Profile.of(model, leaf).usual_row()
    for column in model.schema.with_vectors:
        if vectors_of(column).learned.texts:
            (text,) = leaf_texts(model, column, np.array([leaf]))
            if text is not None:
                values[column.name] = text
    return values


def _as_rows(model: Model, nearest: Nearest, leaf_ids: Ints) -> list[SimilarRow]:
    indexes, distances = nearest
    hits = []
    for leaf, distance in zip(
        model.hierarchy.ids(indexes).tolist(), distances.tolist(), strict=True
    ):
        rows = np.flatnonzero(leaf_ids == leaf)[:MAX_SIMILAR].tolist()
        if not rows:
            raise CobwebError(
                f"leaf {leaf} is among the nearest, but no row of the table is found in it; give "
                "all the rows as they were learned. Any that max_concepts has pooled are lost"
            )
        hits += [SimilarRow(row, leaf, distance) for row in rows]
    return hits
