"""The whole vectors of a tree's leaves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import KNOWN, M2, MEAN, Floats, Hierarchy, Ints
from cobweb.model import Model
from cobweb.schema.features import Column, vectors_of
from cobweb.schema.vectors import SAMPLE_VECTORS


class LeafVectors(NamedTuple):
    """Some leaves, and their vectors in one column."""

    leaves: Ints  # indexes
    known: Floats  # how many of each one's rows have a vector
    is_exact: NDArray[np.bool]  # whether those are all one vector
    vectors: NDArray[np.float32]  # [leaf, dimension]


def leaf_vectors(model: Model, column: Column, leaves: Ints | None = None) -> LeafVectors:
    """The unit vector of each leaf, in one of `model.schema.with_vectors`.

    Parameters
    ----------
    model : Model
    column : Column
    leaves : ndarray, optional
        Indexes, which may repeat. By default, `model.hierarchy.leaves()`.

    Returns
    -------
    LeafVectors
        In the same order. A leaf whose rows have no vector has zeros. One in which a cap has pooled
        different vectors has their mean as far as the axes tell it, scaled to length 1.
    """
    hierarchy = model.hierarchy
    if leaves is None:
        leaves = hierarchy.leaves()
    store = vectors_of(column)
    keys, known = leaf_keys(hierarchy, column, leaves)
    is_exact = ~np.isnan(keys)
    vectors = store.learned.get(keys).units
    is_pooled = (known > 0) & ~is_exact
    means = store.axes.vectors_at(axis_moments(hierarchy, column, leaves[is_pooled])[:, MEAN])
    vectors[is_pooled] = means / np.linalg.norm(means, axis=1, keepdims=True).clip(1e-12)
    return LeafVectors(leaves, known, is_exact, vectors)


def leaf_texts(model: Model, column: Column, leaves: Ints) -> list[str | None]:
    """Each leaf's text, in a column that is read by its meaning. A pooled leaf has none."""
    keys, _ = leaf_keys(model.hierarchy, column, leaves)
    return list(map(vectors_of(column).learned.texts.get, keys.tolist()))


def drawn_texts(hierarchy: Hierarchy, column: Column, drawn: Ints) -> list[str]:
    """A text for each draw of a leaf. No row gives two, or a heavy one would pass for many.

    A pooled leaf has lost its texts, and takes the nearest of the sample that the column keeps.
    """
    leaves, draws = np.unique(drawn, return_counts=True)
    keys, known = leaf_keys(hierarchy, column, leaves)
    times = np.minimum(draws, known).astype(int)
    is_pooled = np.isnan(keys) & (times > 0)
    found = np.repeat(keys[~is_pooled], times[~is_pooled])
    store = vectors_of(column)
    if is_pooled.any() and store.learned.texts:
        sample = store.learned.keys[:SAMPLE_VECTORS]
        kept = np.setdiff1d(sample, found)
        points = store.axes.coordinates(store.learned.get(kept))
        means = axis_moments(hierarchy, column, leaves[is_pooled])[:, MEAN]
        distances = np.square(points).sum(axis=1) - 2 * means @ points.T  # less a leaf's own term
        # As many as the sample has of the leaf's rows, on average.
        share = len(sample) / hierarchy.rows
        counts = np.minimum(times, np.ceil(known * share).astype(int))[is_pooled]
        nearest = [each.argsort()[:count] for each, count in zip(distances, counts, strict=True)]
        found = np.append(found, kept[np.unique(np.concatenate(nearest))])
    return list(filter(None, map(store.learned.texts.get, found.tolist())))


def leaf_keys(hierarchy: Hierarchy, column: Column, leaves: Ints) -> tuple[Floats, Floats]:
    """Each leaf's key, or NaN unless it has just one; and how many of its rows have a vector."""
    position = column.features[0].position
    return keys_in(hierarchy.moments_at(leaves, position), hierarchy.origins[position])


def keys_in(moments: Floats, origin: float) -> tuple[Floats, Floats]:
    """The same from the moments of the key, as [leaf, moment]."""
    is_exact = (moments[:, KNOWN] > 0) & (moments[:, M2] == 0)
    return np.where(is_exact, moments[:, MEAN] + origin, np.nan), moments[:, KNOWN]


def axis_moments(hierarchy: Hierarchy, column: Column, indexes: Ints) -> Floats:
    """[concept, moment, axis], with means that are measured from the axes' centre."""
    moments = hierarchy.moments(indexes)[:, :, column.axis_positions]
    moments[:, MEAN] += hierarchy.origins[column.axis_positions]
    return moments


def exact_moments(coordinates: Floats, known: Floats) -> Floats:
    """[leaf, moment, axis] for leaves of so many copies of one vector. NaN stands for none."""
    moments = np.zeros((len(known), 3, coordinates.shape[1]))
    moments[:, KNOWN] = known[:, None]
    moments[:, MEAN] = np.nan_to_num(coordinates)
    return moments
