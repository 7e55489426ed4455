"""The numbers that leaves hold, in their columns' own units.

A leaf that a cap has *pooled* from different rows keeps only their moments. `numbers_at` is the one
model of what those rows were. Its callers choose only the standard scores at which to read it.
"""

from collections.abc import Callable, Hashable, Sequence
from itertools import compress
from statistics import NormalDist, median

import numpy as np

from cobweb.engine import KNOWN, M2, Floats, Hierarchy, Ints
from cobweb.engine.arrays import evenly, owners_of_rows
from cobweb.model import Model
from cobweb.privacy.sharing import LEAST_ROWS, are_few
from cobweb.schema.distributions import Split
from cobweb.schema.features import Feature
from cobweb.schema.transform import RobustTransform
from cobweb.support.locks import cached
from cobweb.views.leaf_vectors import drawn_texts

Quartiles = dict[int, list[float]]  # by position

QUARTILE_ROWS = 10_000  # of more rows than this, an even sample stands for all
_SCREENED_ROWS = 200  # enough to show which value a feature might mostly have
_MOST_BLURRED = 0.02  # of some rows; if pooling hides more, the share of one value is unknown

_LEVELS = (np.arange(512) + 0.5) / 512
_NORMAL_QUANTILES = np.array([NormalDist().inv_cdf(level) for level in _LEVELS.tolist()])
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def moments_of(hierarchy: Hierarchy, leaves: Ints, feature: Feature) -> Floats:
    """[leaf, KNOWN | MEAN | M2, plain | transformed], as `numbers_at` takes them."""
    return np.stack([hierarchy.moments_at(leaves, at) for at in positions_of(feature)], axis=2)


def positions_of(feature: Feature) -> list[int]:
    """A feature's plain and transformed positions, which are the same if it has no transform."""
    return [feature.position, (feature.transformed or feature).position]


def numbers_at(
    moments: Floats,
    feature: Feature,
    origins: Floats,
    ranges: Floats | None,
    scores: Floats,
    draws: Floats | None = None,
) -> Floats:
    """[..., leaf]: a feature's plain numbers at some standard scores, or NaN where there are none.

    A leaf's numbers are normal around its mean in the transformed scale. One that would leave
    the learned `ranges`, if those are given, is that mean instead.

    `moments` are those at `positions_of` the feature, and `scores` broadcasts to [..., leaf].
    A point mass lies outside the normal. It is given where one of the `draws`, which run from 0 to
    1, is below its share of the leaf; with no draws, only where the leaf has nothing else.
    """
    origin, normal_origin = origins[positions_of(feature)]
    known, means, squares = moments[:, :, 0].T
    means = means + origin
    normal_known, normal_means, normal_squares = moments[:, :, 1].T

    numbers = np.broadcast_to(means, np.broadcast_shapes(scores.shape, means.shape))
    is_pooled = (squares > 0) & (normal_known > 0)
    if is_pooled.any():
        usual = normal_means + normal_origin
        spread = usual + scores * np.sqrt(normal_squares / np.maximum(normal_known, 1))
        if feature.transform:
            usual = feature.transform.inverse(usual)
            spread = feature.transform.inverse(spread)
        if ranges is not None:
            # Clipping would heap numbers at an end of the range, which then seems a point mass.
            low, high = ranges[:, feature.position]
            spread = np.where((low <= spread) & (spread <= high), spread, usual.clip(low, high))
        numbers = np.where(is_pooled, spread, numbers)

    if feature.transform and feature.transform.point_masses:
        masses = np.array(feature.transform.point_masses)
        nearest = masses[abs(means[:, None] - masses).argmin(axis=1)]
        is_at_mass = normal_known == 0
        if draws is not None:
            is_at_mass = draws * known < known - normal_known
        numbers = np.where(is_at_mass, nearest, numbers)
    return np.where(known > 0, numbers, np.nan)


def normal_scores(levels: Floats) -> Floats:
    """The standard normal's quantiles at some levels from 0 to 1."""
    return np.asarray(np.interp(levels, _LEVELS, _NORMAL_QUANTILES))


def even_draws(count: int) -> Floats:
    """Numbers from 0 to 1, of which any run is evenly spread."""
    return (0.5 + np.arange(count) * _GOLDEN_RATIO) % 1


def leaf_numbers(model: Model, picked: Ints, features: Sequence[Feature]) -> Floats:
    """[leaf, feature], with NaN for a missing value.

    A pooled leaf that is listed n times in a row gives n of its quantiles. If it gave its mean each
    time, that would look like one very common value. It gives a point mass only if it has nothing
    else, since transforms are fitted to this sample, and need all they can of the other numbers.
    """
    return _quantiles(model.hierarchy, picked, features, draws=None)


def row_numbers(hierarchy: Hierarchy, picked: Ints, features: Sequence[Feature]) -> Floats:
    """The same as `leaf_numbers`, but each point mass has its true share of a pooled leaf."""
    return _quantiles(hierarchy, picked, features, even_draws(len(picked)))


def row_amounts(hierarchy: Hierarchy, picked: Ints, features: Sequence[Feature]) -> Floats:
    """The same as `row_numbers`, with NaN for a sentinel."""
    numbers = row_numbers(hierarchy, picked, features)
    for cells, feature in zip(numbers.T, features, strict=True):
        if feature.transform and feature.transform.sentinels:
            cells[np.isin(cells, feature.transform.sentinels)] = np.nan
    return numbers


def _quantiles(
    hierarchy: Hierarchy, picked: Ints, features: Sequence[Feature], draws: Floats | None
) -> Floats:
    positions = [feature.position for feature in features]
    if len(positions) == 1:  # with no copy of the other features' moments
        moments = hierarchy.moments_at(picked, positions[0])[:, :, None]
    else:
        moments = hierarchy.moments(picked)[:, :, positions]
    known, means, squares = moments.transpose(1, 0, 2)
    origins = hierarchy.origins
    numbers = np.where(known > 0, means + origins[positions], np.nan)
    has_masses = np.array([bool(f.transform and f.transform.point_masses) for f in features], bool)
    # Adding the origin back may round a point mass, which `numbers_at` gives exactly.
    modelled = np.flatnonzero((squares > 0).any(axis=0) | has_masses).tolist()
    if modelled:
        ranges = hierarchy.ranges
        scores = normal_scores(_levels_in_runs(picked)) if squares.any() else np.zeros(1)
        for at in modelled:
            moments = moments_of(hierarchy, picked, features[at])
            numbers[:, at] = numbers_at(moments, features[at], origins, ranges, scores, draws)
    return numbers


def _levels_in_runs(leaves: Ints) -> Floats:
    """For each run of one leaf, evenly spaced levels from 0 to 1."""
    firsts = np.flatnonzero(np.diff(leaves, prepend=-1))
    lengths = np.diff(firsts, append=len(leaves))
    ranks = np.arange(len(leaves)) - np.repeat(firsts, lengths)
    return np.asarray((ranks + 0.5) / np.repeat(lengths, lengths))


def transformed_moments(
    model: Model, leaves: Ints, feature: Feature, shape: RobustTransform
) -> Floats:
    """[leaf, KNOWN | MEAN | M2] for a feature under a new transform, `shape`.

    A pooled leaf is read one standard deviation to either side of its mean.
    """
    hierarchy = model.hierarchy
    moments = moments_of(hierarchy, leaves, feature)
    scores = np.array([[-1.0], [1.0]])
    old = feature.transform
    # From one even scale to another those two points are exact, even if they are out of range.
    is_even = old is not None and old.is_needed and not (old.is_uneven or shape.is_uneven)
    ranges = None if is_even else hierarchy.ranges
    pair = shape(numbers_at(moments, feature, hierarchy.origins, ranges, scores))
    pair = np.where(np.isnan(pair), pair[::-1], pair)  # one of the two may be a new point mass
    known = np.where(moments[:, M2, 0] > 0, moments[:, KNOWN, 1], moments[:, KNOWN, 0])
    known = np.where(np.isnan(pair[0]), 0, known)
    low, high = np.where(known > 0, pair, 0)
    return np.stack([known, (low + high) / 2, known * ((high - low) / 2) ** 2], axis=1)


def sample_of(model: Model, leaves: Ints) -> Ints:
    """The leaves of enough of these leaves' rows for their quartiles."""
    return model.hierarchy.draw(QUARTILE_ROWS, leaves)


def quartiles_of(model: Model, leaves: Ints) -> Quartiles:
    """The quartiles of each feature with a transform. A leaf is listed for each of its rows.

    A sentinel such as -999 is left out.
    """
    features = model.schema.with_transform
    if not features or not len(leaves):
        return {}
    ordered = np.sort(row_amounts(model.hierarchy, leaves, features), axis=0)
    known = np.count_nonzero(~np.isnan(ordered), axis=0)
    ranks = np.array([[0.25], [0.5], [0.75]]) * np.maximum(known - 1, 0)
    below = np.take_along_axis(ordered, np.floor(ranks).astype(int), axis=0)
    above = np.take_along_axis(ordered, np.ceil(ranks).astype(int), axis=0)
    quartiles = (below + (above - below) * (ranks % 1)).T.tolist()
    return {feature.position: quartiles[at] for at, feature in enumerate(features) if known[at]}


class RowSample:
    """Some rows' numbers, for what moments cannot tell: how many rows have one value.

    They are read when first needed, so the hierarchy must not change while this is in use.
    `find_leaves` gives a leaf for each sampled row.
    """

    def __init__(self, model: Model, find_leaves: Callable[[], Ints]) -> None:
        self._hierarchy = model.hierarchy
        self._schema = model.schema
        self._find_leaves = find_leaves

    @cached
    def _leaves(self) -> Ints:
        return self._find_leaves()

    def texts(self, name: Hashable, most: int) -> list[str]:
        """Those of at most so many rows, in a column that is read by its meaning."""
        drawn = self._leaves[evenly(len(self._leaves), most)]
        return drawn_texts(self._hierarchy, self._schema[name], drawn)

    def common_splits(self, features: Sequence[Feature]) -> dict[int, Split]:
        """By feature's index: the split at a value that most cells have, or at a point mass."""
        screened = self._leaves[evenly(len(self._leaves), _SCREENED_ROWS)]
        ordered = np.sort(row_amounts(self._hierarchy, screened, features), axis=0)
        known = np.count_nonzero(~np.isnan(ordered), axis=0)
        # A value that fills half of the sorted cells, or nearly, is at one of their tertiles.
        tertiles = np.take_along_axis(ordered, np.array([known // 3, 2 * known // 3]), axis=0)
        is_frequent = (ordered == tertiles[:, None]).sum(axis=1) > known / 3
        candidates = map(compress, tertiles.T.tolist(), is_frequent.T.tolist())

        common = {}
        for feature, values in zip(features, candidates, strict=True):
            masses = feature.transform.amounts_apart if feature.transform else ()
            splits = filter(
                None, (self.split(feature, value) for value in sorted({*masses, *values}))
            )
            usable = [s for s in splits if s.at > 0.5 or (s.at > 0 and s.value in masses)]
            if usable:
                common[feature.index] = max(usable, key=lambda split: split.at)
        return common

    def share_of_arc(self, feature: Feature, start: float, end: float) -> float:
        """The share of a feature's amounts from one point of a circle onward to another."""
        numbers = row_amounts(self._hierarchy, self._leaves, [feature])
        after = numbers >= start
        before = numbers <= end
        inside = after & before if start <= end else after | before
        return float(inside.sum() / max(np.count_nonzero(~np.isnan(numbers)), 1))

    def split(self, feature: Feature, value: float) -> Split | None:
        """How a feature's amounts lie around a value, or None if the leaves cannot tell."""
        ordered = self._amounts(self._leaves, feature, value)
        if ordered is None:
            return None
        split = _split(ordered, value)
        if not self._hierarchy.is_weighted:
            return split
        # A heavy row is drawn many times, which must not make its number seem a common one.
        rows = self._amounts(self._unweighted_leaves, feature, value)
        if rows is None:
            return None
        by_rows = _split(rows, value)
        is_few = are_few([(rows < value).sum(), (rows == value).sum(), (rows > value).sum()])
        if is_few[np.array([split.below, split.at, split.above]) > 0.5].any():
            return by_rows
        return split._replace(only_other=by_rows.only_other)

    @cached
    def _unweighted_leaves(self) -> Ints:
        leaves = np.unique(self._leaves)
        return leaves[owners_of_rows(self._hierarchy.sizes(leaves), QUARTILE_ROWS)]

    def _amounts(self, leaves: Ints, feature: Feature, value: float) -> Floats | None:
        """Sorted; or None if there are none, or if pooling hides how many have the value."""
        known, means, squares = self._hierarchy.moments_at(leaves, feature.position).T
        has_point_mass = feature.transform is not None and value in feature.transform.point_masses
        n_blurred = np.count_nonzero(squares)
        if n_blurred > _MOST_BLURRED * np.count_nonzero(known) and not has_point_mass:
            return None
        numbers = means[known > 0] + self._hierarchy.origins[feature.position]
        if n_blurred or (feature.transform and feature.transform.point_masses):
            numbers = row_amounts(self._hierarchy, leaves, [feature])[:, 0]
            numbers = numbers[~np.isnan(numbers)]
        return np.sort(numbers) if len(numbers) else None


def _split(ordered: Floats, value: float) -> Split:
    """The split of some sorted numbers around a value."""
    below = ordered[: ordered.searchsorted(value, "left")].tolist()
    above = ordered[ordered.searchsorted(value, "right") :].tolist()
    others = below + above
    return Split(
        value,
        below=len(below) / len(ordered),
        at=(len(ordered) - len(others)) / len(ordered),
        above=len(above) / len(ordered),
        median_below=median(below or [value]),
        median_above=median(above or [value]),
        only_other=others[0] if len(others) >= LEAST_ROWS and others[0] == others[-1] else None,
    )
