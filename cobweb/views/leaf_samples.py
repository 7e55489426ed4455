"""The numbers that leaves hold, in their columns' own units."""

from collections.abc import Sequence

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, Floats, Ints
from cobweb.engine.arrays import owners_of_rows
from cobweb.model import Model
from cobweb.schema.features import Feature
from cobweb.schema.transform import RobustTransform

Quartiles = dict[int, list[float]]  # by position

QUARTILE_ROWS = 10_000  # of more rows than this, an even sample stands for all


def leaf_numbers(model: Model, picked: Ints, features: Sequence[Feature]) -> Floats:
    """[leaf, feature], with NaN for a hole.

    A leaf that a cap has pooled gives its usual number or, if it is listed several times in a row,
    numbers spread around that. Else it would look like one very common value.
    """
    hierarchy = model.hierarchy
    positions = [feature.position for feature in features]
    moments = hierarchy.moments(picked)
    origins = hierarchy.origins
    ranges = hierarchy.ranges
    numbers = moments[:, MEAN, positions] + origins[positions]
    for place in np.flatnonzero((moments[:, M2, positions] > 0).any(axis=0)).tolist():
        feature = features[place]
        (low, high) = ranges[:, positions[place]]
        position = (feature.transformed or feature).position
        pooled = (moments[:, M2, feature.position] > 0) & (moments[:, KNOWN, position] > 0)
        known, means, squares = moments[pooled, :, position].T
        offsets = _fanned(picked[pooled]) * np.sqrt(squares / known)
        found = np.array([means, means + offsets]) + origins[position]
        usual, spread = feature.transform.inverse(found) if feature.transform else found
        is_possible = (low <= spread) & (spread <= high)
        numbers[pooled, place] = np.where(is_possible, spread, usual.clip(low, high))
    return np.where(moments[:, KNOWN, positions] > 0, numbers, np.nan)


def _fanned(leaves: Ints) -> Floats:
    """For each run of one leaf: evenly spaced numbers of mean 0, and of variance up to 1."""
    firsts = np.flatnonzero(np.diff(leaves, prepend=-1))
    lengths = np.diff(firsts, append=len(leaves))
    ranks = np.arange(len(leaves)) - np.repeat(firsts, lengths)
    return np.asarray(((2 * ranks + 1) / np.repeat(lengths, lengths) - 1) * 3**0.5)


def sample_of(model: Model, leaves: Ints) -> Ints:
    """The leaves of enough of these leaves' rows for their quartiles."""
    return leaves[owners_of_rows(model.hierarchy.sizes(leaves), QUARTILE_ROWS)]


def quartiles_of(model: Model, leaves: Ints) -> Quartiles:
    """For each reshaped feature that these rows have. A leaf is listed for each of its rows.

    A sentinel such as -999 is left out, unless most of the rows have it.
    """
    features = model.schema.with_transform
    if not features or not len(leaves):
        return {}
    numbers = leaf_numbers(model, leaves, features)
    for cells, feature in zip(numbers.T, features, strict=True):
        if feature.transform and feature.transform.sentinels:
            is_sentinel = np.isin(cells, feature.transform.sentinels)
            cells[is_sentinel & (2 * is_sentinel.sum() <= (cells == cells).sum())] = np.nan
    ordered = np.sort(numbers, axis=0)
    known = np.count_nonzero(ordered == ordered, axis=0)
    ranks = np.array([[0.25], [0.5], [0.75]]) * np.maximum(known - 1, 0)
    below, above = (
        np.take_along_axis(ordered, whole(ranks).astype(int), 0) for whole in (np.floor, np.ceil)
    )
    found = zip(features, known, (below + (above - below) * (ranks % 1)).T.tolist(), strict=True)
    return {feature.position: quartiles for feature, cells, quartiles in found if cells}


def transformed_moments(
    model: Model, leaves: Ints, feature: Feature, shape: RobustTransform
) -> Floats:
    """[leaf, KNOWN | MEAN | M2] for a feature in another shape.

    A pooled leaf is taken to hold two numbers, one standard deviation to either side of its usual.
    """
    hierarchy = model.hierarchy

    def two_numbers(position: int) -> tuple[Floats, Floats]:
        known, mean, squares = hierarchy.moments_at(leaves, position).T
        spread = np.sqrt(squares / np.maximum(known, 1))
        return known, np.array([mean - spread, mean + spread]) + hierarchy.origins[position]

    known, numbers = two_numbers(feature.position)
    is_pooled = numbers[0] < numbers[1]
    if feature.transformed and feature.transform:
        shaped_known, shaped = two_numbers(feature.transformed.position)
        known = np.where(is_pooled, shaped_known, known)
        numbers = np.where(is_pooled, feature.transform.inverse(shaped), numbers)
    numbers[:, is_pooled] = numbers[:, is_pooled].clip(*hierarchy.ranges[:, feature.position])
    pair = shape(numbers)
    low, high = np.where(np.isnan(pair), pair[::-1], pair)
    known = known * ~np.isnan(low)
    low, high = np.where(known > 0, [low, high], 0)
    return np.stack([known, (low + high) / 2, known * ((high - low) / 2) ** 2], axis=1)
