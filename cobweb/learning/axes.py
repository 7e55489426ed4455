"""Fitting the axes of each column of vectors, and again as a stream goes on.

The tree holds only a vector's key and its coordinates. The whole vectors are kept beside it, so new
axes give every leaf its exact coordinates, and no concept moves.
"""

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, Floats, Rows
from cobweb.model import Model
from cobweb.prediction.cache import drop_params
from cobweb.schema.features import Column, Feature, vectors_of
from cobweb.schema.vectors import SAMPLE_VECTORS, UNIT, Axes, Directions
from cobweb.support.locks import uninterrupted
from cobweb.views.leaf_vectors import axis_moments, exact_moments, leaf_keys

# A new topic lies off the axes until they are refitted, so that cannot wait for a doubling.
STALE_SHARE = 0.2  # of the rows, that have come since


def arriving(column: Column, rows: Rows) -> Directions:
    """The vectors of rows that have just been encoded to be learned."""
    return vectors_of(column).arriving.get(rows.numbers[:, column.features[0].position])


def keys_lacking_vectors(model: Model, column: Column) -> Floats:
    """Of leaves that were learned elsewhere, and have come without their vectors."""
    keys, _ = _keys_in_use(model, column)
    return np.setdiff1d(keys[~np.isnan(keys)], vectors_of(column).learned.keys)


def fit_to_table(model: Model, rows: Rows) -> None:
    """Fit the axes of an empty model that is about to learn these rows, and put them on those."""
    for column in model.schema.with_vectors:
        vectors = vectors_of(column)
        directions = vectors.learn(rows.numbers[:, column.features[0].position])
        vectors.expect(None)
        keys = directions.keys
        model.set_axes(column, vectors.fitted_axes(keys, np.ones(len(keys)), len(keys)))
        rows.numbers[:, column.axis_positions] = vectors.axes.coordinates(directions)


def take_in(model: Model, rows: Rows) -> None:
    """Keep the vectors of a stream's next rows, and put those rows on the latest axes."""
    for column in model.schema.with_vectors:
        vectors = vectors_of(column)
        directions = vectors.learn(rows.numbers[:, column.features[0].position])
        rows.numbers[:, column.axis_positions] = vectors.axes.coordinates(directions)


def refit_at_checkpoint(model: Model) -> None:
    """Let go of the vectors that a cap or a window has no more use for, and refit stale axes."""
    hierarchy = model.hierarchy
    if hierarchy.forgotten or model.schema.options.max_concepts:
        drop_unused_vectors(model)
    for column in model.schema.with_vectors:
        if hierarchy.learned - vectors_of(column).axes.fitted_at >= STALE_SHARE * hierarchy.rows:
            _refit(model, column)


def agree_on_axes(model: Model, other: Model, features: dict[Feature, Feature]) -> None:
    """Give this model the other's vectors, and both of them axes that are fitted to all.

    `features` has this model's feature for each of the other's.
    """
    for theirs in other.schema.with_vectors:
        if key := features.get(theirs.features[0]):
            ours = model.schema.by_name[key.column]
            their_store = vectors_of(theirs).learned
            vectors_of(ours).learned.add(their_store.get(their_store.keys))
            keys, counts = np.hstack([_keys_in_use(model, ours), _keys_in_use(other, theirs)])
            learned = model.hierarchy.learned + other.hierarchy.rows
            axes = vectors_of(ours).fitted_axes(keys, counts, learned)
            _apply_axes(model, ours, axes)
            _apply_axes(other, theirs, axes)


def erase_vectors(model: Model, gone: Floats | None) -> None:
    """Erase the vectors of rows that have gone, and fit the axes to those that are left."""
    drop_unused_vectors(model, gone)
    for column in model.schema.with_vectors:
        vectors_of(column).expect(None)
        _refit(model, column)


def drop_unused_vectors(model: Model, gone: Floats | None = None) -> None:
    """Keep only the vectors that leaves have. `gone` has the numbers of rows just forgotten.

    The leaves that a cap has spared are the odd ones, so it also keeps a fair sample for the axes.
    """
    for column in model.schema.with_vectors:
        vectors = vectors_of(column)
        keys, known = _keys_in_use(model, column)
        if known[np.isnan(keys)].any():
            sample = vectors.learned.keys[:SAMPLE_VECTORS]
            if gone is not None:
                sample = np.setdiff1d(sample, gone[:, column.features[0].position])
            keys = np.append(keys, sample)
        vectors.keep_only(keys)


def _keys_in_use(model: Model, column: Column) -> tuple[Floats, Floats]:
    return leaf_keys(model.hierarchy, column, model.hierarchy.leaves())


def _refit(model: Model, column: Column) -> None:
    keys, counts = _keys_in_use(model, column)
    axes = vectors_of(column).fitted_axes(keys, counts, model.hierarchy.learned)
    _apply_axes(model, column, axes)


def _apply_axes(model: Model, column: Column, axes: Axes) -> None:
    """Give every concept its moments on new axes."""
    hierarchy = model.hierarchy
    vectors = vectors_of(column)
    leaves = hierarchy.leaves()
    keys, known = leaf_keys(hierarchy, column, leaves)
    moments = exact_moments(axes.coordinates(vectors.learned.get(keys)), known)
    is_pooled = (known > 0) & np.isnan(keys)
    pooled = axis_moments(hierarchy, column, leaves[is_pooled])
    moments[is_pooled] = _turned(pooled, vectors.axes, axes)

    ranges = np.zeros((2, len(axes.basis)))
    if known.any():
        some = moments[known > 0]
        reaches = 2 * np.sqrt(some[:, M2] / some[:, KNOWN])
        ranges[0] = (some[:, MEAN] - reaches).min(axis=0)
        ranges[1] = (some[:, MEAN] + reaches).max(axis=0)
    positions = [feature.position for feature in model.schema.measured[column.axis_positions]]
    with uninterrupted():
        model.set_axes(column, axes)
        drop_params(model)
        hierarchy.rewrite_numbers(positions, leaves, moments, ranges)


def _turned(moments: Floats, old: Axes, new: Axes) -> Floats:
    """The moments of pooled leaves on new axes. Off the old ones, they are taken as average."""
    basis = new.basis / UNIT
    squared_cosines = np.square(old.basis / UNIT @ basis.T)
    unseen = (1 - squared_cosines.sum(axis=0)).clip(0) * new.variances
    turned = moments.copy()
    turned[:, MEAN] = (old.vectors_at(moments[:, MEAN]) - new.centre / UNIT) @ basis.T
    turned[:, M2] = moments[:, M2] @ squared_cosines + (moments[:, KNOWN] - 1) * unseen
    return turned
