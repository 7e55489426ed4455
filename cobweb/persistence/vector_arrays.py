"""Vectors in the model file. Their coordinates follow from them, and so are not written."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import KNOWN, Floats, Ints
from cobweb.engine.arrays import pooled_moments
from cobweb.engine.flat_tree import FlatTree, require
from cobweb.persistence.validation import MAX_DEPTH
from cobweb.schema.features import Column, vectors_of
from cobweb.schema.kinds.meaning import Meaning
from cobweb.schema.schema import Schema
from cobweb.schema.vectors import UNIT, Codes, Directions, keys_of, keys_of_texts
from cobweb.views.leaf_vectors import exact_moments, keys_in

Arrays = dict[str, NDArray[Any]]


def vector_arrays(schema: Schema, flat: FlatTree) -> Arrays:
    """The arrays that a model with vectors adds to its file, and its moments without the axes."""
    if not schema.with_vectors:
        return {}
    moments = flat.summaries.moments
    codes = []
    texts = []
    pooled = []
    for column in schema.with_vectors:
        store = vectors_of(column).learned
        codes += [_count_as_codes(len(store)), store.get(store.keys).codes.ravel()]
        texts.append([store.texts[key] for key in sorted(store.texts)])
        leaves, keys, known = _leaves_of(flat, moments, column)
        pooled.append(
            moments[leaves[(known > 0) & np.isnan(keys)], :, column.axis_positions].ravel()
        )
    return {
        "moments": moments[:, :, _is_written(schema)],
        "vectors": np.concatenate(codes),
        "texts": np.frombuffer(json.dumps(texts, ensure_ascii=False).encode(), np.uint8),
        "pooled_axes": np.concatenate(pooled),
    }


def with_vectors(flat: FlatTree, schema: Schema, arrays: Arrays) -> FlatTree:
    """Invert `vector_arrays`: give the schema its vectors, and the tree its moments on the axes."""
    if not schema.with_vectors:
        return flat
    written = flat.summaries.moments
    is_written = _is_written(schema)
    require(written.shape == (len(flat.parents), 3, is_written.sum()), "each number has moments")
    require(len(flat.origins) == len(is_written), "each number has a scale")
    levels = _levels(flat.parents)
    moments = np.zeros((len(written), 3, len(is_written)))
    moments[:, :, is_written] = written
    codes = arrays["vectors"]
    pooled = arrays["pooled_axes"]
    all_texts = json.loads(arrays["texts"].tobytes())
    for column, texts in zip(schema.with_vectors, all_texts, strict=True):
        vectors = vectors_of(column)
        count = int(codes[:2].view("<u4")[0])
        own, codes = np.split(codes[2:], [count * vectors.length])
        own = own.reshape(count, vectors.length)
        lengths = np.sqrt(np.einsum("ij,ij->i", own, own, dtype=np.float64))
        require(abs(lengths - UNIT) <= vectors.length**0.5, "vectors have length 1")
        vectors.learned.add(_directions_of(column, own, texts))

        leaves, keys, known = _leaves_of(flat, moments, column)
        directions = vectors.learned.get(keys)
        require(np.isnan(directions.keys) == np.isnan(keys), "each leaf has its vector")
        coordinates = vectors.axes.coordinates(directions) - flat.origins[column.axis_positions]
        on_axes = moments[:, :, column.axis_positions]
        on_axes[leaves] = exact_moments(coordinates, known)
        pooled_leaves = leaves[(known > 0) & np.isnan(keys)]
        own_pooled, pooled = np.split(pooled, [on_axes[pooled_leaves].size])
        on_axes[pooled_leaves] = own_pooled.reshape(on_axes[pooled_leaves].shape)
        require(on_axes[leaves, KNOWN] == known[:, None], "a vector has all its coordinates")
        require(np.isfinite(own_pooled), "means are in range")
        for level in levels:
            parents, labels = np.unique(flat.parents[level], return_inverse=True)
            on_axes[parents] = pooled_moments(on_axes[level], labels, len(parents))
    require(len(codes) == len(pooled) == 0, "each vector belongs to a column")
    return flat._replace(summaries=flat.summaries._replace(moments=moments))


def _directions_of(column: Column, codes: Codes, texts: list[Any]) -> Directions:
    if not isinstance(column.kind, Meaning):
        return Directions(keys_of(codes), codes)
    require([type(text) for text in texts] == [str] * len(codes), "each vector has its text")
    as_array = np.array(texts, object)
    return Directions(keys_of_texts(as_array), codes, as_array)


def _count_as_codes(count: int) -> NDArray[np.int16]:
    return np.array([count], "<u4").view("<i2")


def _is_written(schema: Schema) -> NDArray[np.bool]:
    """By position."""
    is_written = np.ones(len(schema.measured), bool)
    for column in schema.with_vectors:
        is_written[column.axis_positions] = False
    return is_written


def _leaves_of(flat: FlatTree, moments: Floats, column: Column) -> tuple[Ints, Floats, Floats]:
    """The leaves' places, their keys, and how many of their rows have a vector."""
    leaves = np.flatnonzero(np.bincount(flat.parents, minlength=len(flat.parents)) == 0)
    position = column.features[0].position
    return leaves, *keys_in(moments[leaves, :, position], flat.origins[position])


def _levels(parents: Ints) -> list[Ints]:
    """The places of the concepts at each depth below the root, deepest first."""
    places = np.arange(len(parents))
    require((parents >= 0) & (parents < places.clip(1)), "parents come first")
    levels = [places[:1]]
    while len(levels[-1]):
        require(len(levels) <= MAX_DEPTH + 2, f"the tree is at most {MAX_DEPTH} deep")
        levels.append(1 + np.flatnonzero(np.isin(parents[1:], levels[-1])))
    return levels[-2:0:-1]
