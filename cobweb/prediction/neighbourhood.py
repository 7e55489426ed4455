"""Kriging a column from the concepts that are nearest to some rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import M2, NONE, ROOT, Floats, Ints, NeighbourTargets, Rows
from cobweb.engine.arrays import owners_of, sums, weighed
from cobweb.engine.neighbours import KNNQuery, kriging_weights
from cobweb.model import Model
from cobweb.prediction.effort import effort_of
from cobweb.prediction.params import LocalGPParams
from cobweb.prediction.targets import NumberEncoding, TargetEncoding, Targets
from cobweb.schema.features import Feature

# A row that lacks this share of the metric's weight is as uncertain as its neighbours are varied.
MUCH_MISSING = 0.15
# An outlier is so many times as far from the median as this share of the neighbours are at most.
OUTLIER_REACH = 3.0
INLIER_SHARE = 0.75
_TOLERANCE = 1e-9  # for a squared distance


def knn_query(model: Model, params: LocalGPParams, required: Feature | None) -> KNNQuery:
    """The search for the nearest concepts that have the required feature."""
    effort = effort_of(model)
    index = required.index if required else NONE
    position = required.position if required else NONE
    return KNNQuery(params.metric, index, position, effort.neighbours, effort.search_budget)


class KrigingEstimate(NamedTuple):
    means: Floats  # [row, channel]: the weighted mean of the neighbours' targets
    trend: Floats  # [row, channel]: what the trend adds to that
    stds: Floats  # by row: the standard error of a number


class Neighbourhood:
    """The nearest concepts of some rows, and their targets, ready to be kriged with any noise.

    Given the rows' `own` targets, any row that was learned is left out of its own neighbourhood.

    Attributes
    ----------
    channels : array
        The extra ones, and those of the neighbours, the trend and the rows, ascending. Results have
        only these.
    missing_share : array
        By row: the share of the metric's weight that is on its missing cells.
    own : array or None
        The rows' own targets, as [row, channel].
    """

    def __init__(
        self,
        model: Model,
        params: LocalGPParams,
        rows: Rows,
        encoding: TargetEncoding,
        own: Targets | None = None,
        extra_channels: Ints | None = None,
    ) -> None:
        near = model.queries.near(knn_query(model, params, encoding.required), rows)
        self._near = near
        self._model = model
        self._params = params
        self._is_numeric = isinstance(encoding, NumberEncoding)
        self.missing_share = near.unknown

        # Each concept is encoded once. Where there are too few, the first stands in, with no rows.
        is_found = near.found != NONE
        neighbours = np.where(is_found, near.found, near.found[:, :1])
        distinct, inverse = np.unique(neighbours, return_inverse=True)
        hierarchy = model.hierarchy
        summaries = hierarchy.balanced_summaries(distinct, encoding.slots)
        row_weights = hierarchy.mean_weights(distinct)
        if own is not None and hierarchy.has_counts:  # only one copy of a row is left out
            summaries = weighed(summaries, row_weights)
            row_weights = np.ones(len(distinct))
        targets = encoding.encode(summaries)
        channels = [targets.channels, params.trend_channels]
        if own is not None:
            channels.append(own.channels)
        if extra_channels is not None:
            channels.append(extra_channels)
        self.channels = np.unique(np.concatenate(channels))
        self._trend_places = np.searchsorted(self.channels, params.trend_channels)
        targets = targets.take(inverse.ravel())

        # The targets are sparse. By entry: its mean, and its flat index in [row, neighbour] and in
        # [row, channel].
        shape = neighbours.shape
        self._entry_means = targets.means
        self._entry_neighbours = owners_of(targets.starts)
        entry_rows = self._entry_neighbours // shape[1]
        entry_channels = np.searchsorted(self.channels, targets.channels)
        self._entry_cells = entry_rows * len(self.channels) + entry_channels

        # These are [row, neighbour].
        self._counts = targets.rows.reshape(shape) * is_found
        self._squares = targets.squares.reshape(shape) * is_found
        self._first_channel = np.zeros(shape)
        if self._is_numeric:
            self._first_channel = targets.means[targets.starts[:-1]].reshape(shape)
        # Without the row, a neighbour's mean is mean + downdate * (mean - the row's own target).
        self._downdates = np.zeros(shape)

        self.own: Floats | None = None
        if own is not None:
            self.own = own.dense(self.channels)
            is_same = (near.distances < _TOLERANCE) & (own.rows[:, None] > 0)
            self._leave_out(self.own, is_same, params.max_copies)
        relative_weights = row_weights[inverse].reshape(shape) / hierarchy.mean_weights(ROOT)
        self._counts *= relative_weights
        self._squares *= relative_weights

    def krige(
        self, noise: float, trend_share: float = 1.0, std_factor: float = 1.0
    ) -> KrigingEstimate:
        """Weigh the neighbours by ordinary kriging.

        The standard errors are for using `trend_share` of the trend, and kriging's own are
        multiplied by `std_factor`. The trend itself is returned whole.
        """
        rises = self._near.rises  # [row, neighbour, channel]: of the trend, toward the row
        adjusted = self._first_channel
        if self._is_numeric:
            adjusted = adjusted + trend_share * rises[..., 0]
        targets = NeighbourTargets(self._counts, adjusted, self._squares)
        weights, variances, _ = kriging_weights(self._near, noise, targets)

        means = self._weighted_means(weights)
        trend = np.zeros(means.shape)
        trend[:, self._trend_places] = (weights[:, None] @ rises)[:, 0]
        stds = np.sqrt(variances) * std_factor
        if self._is_numeric:
            stds = widened_for_holes(stds, self.missing_share, weights, targets)
        return KrigingEstimate(means, trend, stds)

    def leave_out_pooled(self, leaves: Ints) -> None:
        """Leave out each row's own leaf whole, if a cap has pooled unlike rows in it.

        The row stands at that leaf's very centre, where no new row would be.
        """
        hierarchy = self._model.hierarchy
        space = self._params.space
        own = hierarchy.summaries(leaves)
        owners = owners_of(own.starts)
        is_mixed = np.isin(own.slots, space.slots) & (own.counts < own.sizes[owners])
        is_pooled = own.moments[:, M2, space.positions].sum(axis=1) > 0
        is_pooled[owners[is_mixed]] = True
        is_kept = (self._near.found != leaves[:, None]) | ~is_pooled[:, None]
        is_kept |= ~(self._counts * is_kept).any(axis=1, keepdims=True)
        self._counts *= is_kept
        self._squares *= is_kept

    def drop_outliers(self, noise: float, least_gap: float) -> None:
        """Leave out the neighbours whose numbers are far from most others', as slips are."""
        numbers = self._first_channel + self._near.rises[..., 0]
        targets = NeighbourTargets(self._counts, numbers, self._squares)
        weights, _, _ = kriging_weights(self._near, noise, targets)
        is_continuous = self._first_channel != 0  # a point mass has no place in this channel
        weights = weights.clip(0) * is_continuous
        deviations = abs(numbers - _quantiles(numbers, weights, 0.5))
        reach = OUTLIER_REACH * _quantiles(deviations, weights, INLIER_SHARE)
        is_kept = ~is_continuous | (deviations <= reach.clip(least_gap))
        is_kept |= ~weights.any(axis=1, keepdims=True)
        self._counts *= is_kept
        self._squares *= is_kept

    def _weighted_means(self, weights: Floats) -> Floats:
        """[row, channel], from weights by [row, neighbour]."""
        n_rows = len(weights)
        downdates = weights * self._downdates
        terms = (weights + downdates).ravel()[self._entry_neighbours] * self._entry_means
        means = sums(self._entry_cells, terms, n_rows * len(self.channels)).reshape(n_rows, -1)
        if self.own is not None:
            means -= downdates.sum(axis=1, keepdims=True) * self.own
        return means

    def _leave_out(self, own: Floats, is_same: NDArray[np.bool_], max_copies: int) -> None:
        """Take each row out of the first neighbour that has its other cells and could hold it."""
        counts = self._counts
        squares = self._squares
        # [row, neighbour]: the squared distance from the row's own target to the neighbour's mean.
        terms = self._entry_means * (self._entry_means - 2 * own.ravel()[self._entry_cells])
        gaps = sums(self._entry_neighbours, terms, counts.size).reshape(counts.shape)
        gaps += (own**2).sum(axis=1, keepdims=True)
        could_hold = is_same & (counts * gaps <= squares * counts + _TOLERANCE)

        if max_copies > 1:
            # A leaf of nothing but the row's copies goes whole, unless no neighbour would be left.
            is_copy = could_hold & (gaps + squares < _TOLERANCE) & (counts <= max_copies)
            is_copy &= (counts * ~is_copy).any(axis=1, keepdims=True)
            counts[is_copy] = 0
            could_hold &= ~is_copy.any(axis=1, keepdims=True)

        could_hold &= (counts > 0) & (counts.sum(axis=1, keepdims=True) > 1)
        rows = np.flatnonzero(could_hold.any(axis=1))
        holders = (rows, could_hold[rows].argmax(axis=1))
        counts[holders] -= 1
        left = counts[holders]
        downdates = np.where(left > 0, 1 / np.maximum(left, 1), 0)
        self._downdates[holders] = downdates
        squares[holders] = (squares[holders] - gaps[holders] * (1 + downdates)).clip(0)


def widened_for_holes(
    stds: Floats, missing_share: Floats, weights: Floats, targets: NeighbourTargets
) -> Floats:
    """The standard errors, raised toward the neighbours' whole spread for a row that lacks cells.

    A large leaf's rows may agree only because they share a value that the row lacks.
    """
    if not missing_share.any():
        return stds
    weights = weights.clip(0)
    weights /= weights.sum(axis=1, keepdims=True)
    between = (targets.amounts - (weights * targets.amounts).sum(axis=1, keepdims=True)) ** 2
    within = targets.squares / targets.rows.clip(1e-300)
    variances = (weights * (between + within)).sum(axis=1)
    incompleteness = np.minimum(missing_share / MUCH_MISSING, 1)
    return np.asarray(np.maximum(stds, np.sqrt(variances * incompleteness)))


def _quantiles(numbers: Floats, weights: Floats, level: float) -> Floats:
    """[row, 1]: the weighted quantile of each row of numbers."""
    order = np.argsort(numbers, axis=1)
    totals = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)
    ranks = (totals < level * totals[:, -1:]).sum(axis=1, keepdims=True)
    return np.take_along_axis(numbers, np.take_along_axis(order, ranks, axis=1), axis=1)
