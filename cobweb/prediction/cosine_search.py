"""The leaves whose vectors are nearest to a query by cosine, exactly.

A scan of every vector, at one byte a number, bounds each cosine. Only the few leaves that those
bounds cannot rule out are then measured in full. A scan is limited by the speed of memory, so this
takes a quarter of the time of one over floats.

References
----------
Weber, Schek and Blott (1998), "A quantitative analysis and performance study for similarity-search
methods in high-dimensional spaces", VLDB.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import Floats, Ints
from cobweb.engine.inner_products import inner_products
from cobweb.model import Model
from cobweb.schema.features import Column, vectors_of
from cobweb.schema.vectors import UNIT, Codes, VectorStore, blocks_of
from cobweb.views.leaf_vectors import leaf_keys, leaf_vectors

_LARGEST_BYTE = 127
_LATE_SHARE = 0.02  # a store is quantised again once it has grown by this much


class _Quantised(NamedTuple):
    """Unit vectors, each rounded to whole steps of its own."""

    multiples: NDArray[np.int8]  # [vector, dimension]
    steps: NDArray[np.float32]

    @classmethod
    def of(cls, vectors: NDArray[Any], length: float) -> Self:
        """From vectors that all have this length."""
        multiples = np.empty(vectors.shape, np.int8)
        steps = np.empty(len(vectors), np.float32)
        for block in blocks_of(vectors):
            units = vectors[block].astype(np.float32) / length
            steps[block] = abs(units).max(axis=1).clip(1e-12) / _LARGEST_BYTE
            multiples[block] = np.rint(units / steps[block, None])
        return cls(multiples, steps)

    def cosines(self, query: Codes) -> NDArray[np.float32]:
        return inner_products(self.multiples, query).astype(np.float32) * self.steps / UNIT


class _QuantisedStores(dict[Hashable, tuple[VectorStore, _Quantised]]):
    """By column, attached to a model. A store only grows, so these outlast the tree's changes."""

    def of(self, column: Column) -> _Quantised:
        """The column's vectors in the store's order, but for a few of the latest."""
        store = vectors_of(column).learned
        if column.name in self:
            source, quantised = self[column.name]
            if source is store and len(store) <= (1 + _LATE_SHARE) * len(quantised.steps):
                return quantised
        self[column.name] = store, _Quantised.of(store.codes, UNIT)
        return self[column.name][1]


class CosineIndex(NamedTuple):
    """The leaves that have a vector in one column. It is good until the tree changes."""

    column: Column
    ids: Ints  # first of those whose vectors are in `stored`, and then the `others`
    stored: _Quantised
    places: Ints  # in `stored`
    others: _Quantised  # of pooled leaves, and of the latest
    largest_step: float

    @classmethod
    def of(cls, model: Model, column: Column) -> Self:
        name = f"cosine index {column.features[0].index}"
        return model.remembered(name, lambda: cls._built(model, column))

    @classmethod
    def _built(cls, model: Model, column: Column) -> Self:
        stored = model.attached(_QuantisedStores).of(column)
        leaves = model.hierarchy.leaves()
        keys, known = leaf_keys(model.hierarchy, column, leaves)
        places = vectors_of(column).learned.places(keys)
        is_stored = (places >= 0) & (places < len(stored.steps))
        rest = leaves[(known > 0) & ~is_stored]
        others = _Quantised.of(leaf_vectors(model, column, rest).vectors, 1)
        ids = model.hierarchy.ids(np.concatenate([leaves[is_stored], rest]))
        largest_step = float(max(stored.steps.max(initial=0), others.steps.max(initial=0)))
        return cls(column, ids, stored, places[is_stored], others, largest_step)

    def nearest(self, model: Model, query: Codes, n: int) -> tuple[Ints, Floats]:
        """The indexes of the n nearest leaves, and 1 minus their cosines. Ties go by id."""
        ids = self.ids
        unit = query / UNIT
        if n < len(ids):
            cosines = np.append(self.stored.cosines(query)[self.places], self.others.cosines(query))
            # Each number is within half a step, both in the nth nearest and in any rival.
            doubt = float(self.largest_step * abs(unit).sum())
            ids = ids[cosines >= np.partition(cosines, -n)[-n] - doubt]
        leaves = np.array(list(map(model.hierarchy.index_of, ids.tolist())), np.int64)
        gaps = leaf_vectors(model, self.column, leaves).vectors - unit
        distances = (np.einsum("ij,ij->i", gaps, gaps) / 2).round(12)
        order = np.lexsort((ids, distances))[:n]
        return leaves[order], distances[order]
