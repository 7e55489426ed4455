"""Fitting a column's parameters to a sample of the tree's own rows.

The metric and the trend come first. The noise, the share of the trend to use and the calibration
are then those that best predict rows that are left out in turn.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, MEAN, MISSING, ROOT, Floats, Ints, Rows, Summaries, hashed
from cobweb.engine.arrays import owners_of, summaries_of_rows, sums, take
from cobweb.errors import no_values
from cobweb.model import Model
from cobweb.prediction.coverage import coverage_limits
from cobweb.prediction.duplicates import without_copies
from cobweb.prediction.effort import FILLING, Effort, effort_of
from cobweb.prediction.extrapolation import fit_extrapolation
from cobweb.prediction.neighbourhood import Neighbourhood
from cobweb.prediction.params import LocalGPParams
from cobweb.prediction.relevance import Trend, fit_trend, fit_weights, normalised, screen_axes
from cobweb.prediction.space import Space
from cobweb.prediction.targets import NumberEncoding, TargetEncoding, Targets, target_encoding
from cobweb.schema.features import Column

MAX_SEARCHED_ROWS = 100_000  # in search of those that have the column
MAX_TREND_CHANNELS = 32  # a column with more has no trend
MAX_WEIGHT_CHANNELS = 12  # more are hashed into so many, to fit the weights
MIN_STD = 1e-3  # added to a standard error, in the column's standard deviations
_NORMAL_90 = 1.645  # 90% of normal errors are within so many standard deviations

# The grids that are searched. In a tie, the first noise and the first share win.
NOISES = (0.1, 0.01, 1.0, 1e-4)
TREND_SHARES = (0.0, 0.5, 1.0)
FLOORS = 2.0 ** np.arange(-3, 9)  # rows' worth, spread over all the values
POWERS = (1.0, 1.25, 1.6, 2.0, 2.5)


class _Candidate(NamedTuple):
    """A point of the grid, and how it predicts the rows that are left out."""

    noise: float
    trend_share: float
    predictions: Floats  # [row, channel]
    squared_error: float


def fit_params(model: Model, column: Column) -> LocalGPParams:
    """The parameters for predicting a column."""
    encoding = target_encoding(model, column)
    effort = effort_of(model, column)
    drawn = draw_rows(model, encoding, effort.sample, np.random.default_rng(0))
    rows, targets, leaves, max_copies = drawn
    n_rows = len(targets.rows)

    params, trend = _fit_metric_and_trend(model, column, rows, targets, effort)
    params = replace(params, max_copies=max_copies)

    held_out = np.arange(min(n_rows, effort.validation_rows))
    neighbourhood = Neighbourhood(
        model, params, take(rows, held_out), encoding, targets.take(held_out)
    )
    neighbourhood.leave_out_pooled(leaves[held_out])
    truths = neighbourhood.own
    assert truths is not None
    best = _search_grid(params, trend, neighbourhood, truths)
    params = replace(params, noise=best.noise, slopes=best.trend_share * params.slopes)

    if isinstance(encoding, NumberEncoding):
        std_factor, residuals = _calibrate_intervals(encoding, neighbourhood, best, truths)
        return replace(params, std_factor=std_factor, residuals=residuals)
    if column.is_multivalued:
        return params
    n_values = len(encoding.feature.slots)
    floor, power = _calibrate_probabilities(best.predictions, truths, n_values, n_rows)
    return replace(params, floor=floor, power=power)


def unsupervised_params(model: Model) -> LocalGPParams:
    """The parameters for comparing whole rows, in which columns count as they do in the tree."""
    hierarchy = model.hierarchy
    sample = hierarchy.summaries(hierarchy.sample(FILLING.sample))
    space = Space.of(model, sample, None)
    space = space.narrowed(model, np.arange(len(space.features)))
    variances = space.points(hierarchy, sample).var(axis=0)
    weights = normalised(_column_weights(model, space), variances)
    keys, limits = coverage_limits(model, None)
    return LocalGPParams(
        space=space,
        weights=weights,
        distance_shares=2 * weights * variances,
        trend_channels=np.empty(0, np.int64),
        slopes=np.empty((len(weights), 0)),
        coverage_keys=keys,
        coverage_limits=limits,
    )


def draw_rows(
    model: Model, encoding: TargetEncoding, max_rows: int, rng: np.random.Generator
) -> tuple[Rows, Targets, Ints, int]:
    """Some rows that have the column, without copies; their leaves; the most copies of a row."""
    indexes = _sample_leaves(model, encoding, max_rows, rng)
    leaves = model.hierarchy.summaries(indexes)
    rows = typical_rows(model, leaves)
    targets = encoding.draw(encoding.encode(leaves), rng)
    kept, max_copies = without_copies(rows, leaves)
    return take(rows, kept), targets.take(kept), indexes[kept], max_copies


def _sample_leaves(
    model: Model, encoding: TargetEncoding, max_rows: int, rng: np.random.Generator
) -> Ints:
    """The leaves of some rows that have the column, shuffled."""
    hierarchy = model.hierarchy
    root = hierarchy.summaries(np.array([ROOT]))
    known = encoding.encode(root).rows[0]
    if known == 0:
        raise no_values(encoding.required.column)
    leaves = hierarchy.effective_sample(
        min(int(max_rows * hierarchy.rows / known), MAX_SEARCHED_ROWS)
    )
    sample = hierarchy.summaries(leaves, encoding.slots)
    known_shares = encoding.encode(sample).rows / sample.sizes
    places = np.flatnonzero(rng.random(len(leaves)) < known_shares)
    if len(places) == 0:  # the column is so rare that the root must stand in
        return np.array([ROOT])
    return np.asarray(leaves[rng.permutation(places)[:max_rows]])


def typical_rows(model: Model, leaves: Summaries) -> Rows:
    """A row for each leaf, with the values that most of its rows have, and its means."""
    is_majority = 2 * leaves.counts > leaves.sizes[owners_of(leaves.starts)]
    is_mostly_missing = 2 * leaves.moments[:, KNOWN] < leaves.sizes[:, None]
    numbers = leaves.moments[:, MEAN] + model.hierarchy.origins
    numbers[is_mostly_missing] = np.nan
    return Rows(leaves.starts, np.where(is_majority, leaves.slots, MISSING), numbers)


def _fit_metric_and_trend(
    model: Model, column: Column, rows: Rows, targets: Targets, effort: Effort
) -> tuple[LocalGPParams, Trend]:
    """Parameters with the default noise and calibration."""
    hierarchy = model.hierarchy
    sample = summaries_of_rows(rows, hierarchy.origins)
    narrow_targets = in_few_channels(targets)
    space = Space.of(model, sample, column)
    points = space.points(hierarchy, sample)
    axes = screen_axes(points, narrow_targets, effort.max_axes)
    space = space.narrowed(model, axes)
    points = space.points(hierarchy, sample) if len(space.hashed) else points[:, axes]
    weights = fit_weights(
        points,
        narrow_targets,
        _weighed_together(model, space),
        _column_weights(model, space),
        effort,
    )

    channels = np.unique(targets.channels).astype(np.int64)
    if len(channels) > MAX_TREND_CHANNELS:
        channels = np.empty(0, np.int64)
    trend = fit_trend(points, targets.dense(channels), weights)
    keys, limits = coverage_limits(model, column)
    params = LocalGPParams(
        space=space,
        weights=weights,
        distance_shares=2 * weights * points.var(axis=0),
        trend_channels=channels,
        slopes=trend.slopes,
        coverage_keys=keys,
        coverage_limits=limits,
        extrapolation=fit_extrapolation(model, column, rows, space, points, weights),
    )
    return params, trend


def in_few_channels(targets: Targets) -> Floats:
    """The targets as [row, channel], hashed if they have over `MAX_WEIGHT_CHANNELS`."""
    channels, places = np.unique(targets.channels, return_inverse=True)
    means = targets.means
    width = max(len(channels), 1)
    if width > MAX_WEIGHT_CHANNELS:
        width = MAX_WEIGHT_CHANNELS
        places, signs = hashed(places, width)
        means = signs * means
    n_rows = len(targets.rows)
    cells = owners_of(targets.starts) * width + places
    return sums(cells, means, n_rows * width).reshape(n_rows, width)


def _weighed_together(model: Model, space: Space) -> Ints:
    """By axis: its feature, except that all of a vector's axes count as its first."""
    firsts = np.arange(len(model.schema.features))
    for column in model.schema.with_vectors:
        axes = model.schema.measured[column.axis_positions]
        firsts[[feature.index for feature in axes]] = axes[0].index
    return firsts[space.features]


def _column_weights(model: Model, space: Space) -> Floats:
    """By axis: the weight that the options give its column."""
    schema = model.schema
    return np.array([schema[schema.features[index].column].weight for index in space.features])


def _search_grid(
    params: LocalGPParams, trend: Trend, neighbourhood: Neighbourhood, truths: Floats
) -> _Candidate:
    """The noise and the share of the trend that have the least leave-one-out squared error."""
    # The trend was fitted to these rows too, so their own influence on it is taken away.
    self_influence = np.zeros(truths.shape)
    trend_places = np.searchsorted(neighbourhood.channels, params.trend_channels)
    self_influence[:, trend_places] = trend.self_influence[: len(truths)]
    trend_shares = TREND_SHARES if len(params.trend_channels) else (0.0,)

    best: _Candidate | None = None
    for noise in NOISES:
        estimate = neighbourhood.krige(noise)
        for trend_share in trend_shares:
            predictions = estimate.means + trend_share * (estimate.trend - self_influence)
            squared_error = round(float(((predictions - truths) ** 2).sum()), 7)
            if best is None or squared_error < best.squared_error:
                best = _Candidate(noise, trend_share, predictions, squared_error)
    assert best is not None
    return best


def _calibrate_intervals(
    encoding: NumberEncoding, neighbourhood: Neighbourhood, best: _Candidate, truths: Floats
) -> tuple[float, Floats]:
    """The `std_factor` and the `residuals`."""

    def residuals(std_factor: float) -> Floats:
        estimate = neighbourhood.krige(best.noise, best.trend_share, std_factor)
        return standardised_errors(encoding, truths, best.predictions, estimate.stds)

    quantile = np.quantile([*residuals(1), 1], 0.9)  # the extra 1 serves if there are no rows
    std_factor = float(quantile.clip(0.1, 10) / _NORMAL_90)
    return std_factor, residuals(std_factor)


def standardised_errors(
    encoding: NumberEncoding, truths: Floats, predictions: Floats, stds: Floats
) -> Floats:
    """Of the rows that are not at a point mass: the errors in standard errors, ascending."""
    is_continuous = encoding.point_mass_probabilities(truths).sum(axis=1) < 0.5
    errors = encoding.errors(truths, predictions)
    stds = encoding.continuous_std(predictions, stds) + MIN_STD
    return np.sort(errors[is_continuous] / stds[is_continuous])


def _calibrate_probabilities(
    predictions: Floats, truths: Floats, n_values: int, n_sampled: int
) -> tuple[float, float]:
    """The `floor` and the `power` of least penalised log loss."""
    n_rows = len(truths)
    shares = predictions.clip(0)
    true_shares = (shares * truths).sum(axis=1)
    # Most shares are 0, so only the others are listed.
    owners, channels = np.nonzero(shares)
    listed_shares = shares[owners, channels]
    unlisted = n_values - np.bincount(owners, minlength=n_rows)
    cells = (np.arange(len(FLOORS))[:, None] * n_rows + owners).ravel()  # in [floor, row]

    candidates: list[tuple[float, float, float]] = []
    for power in POWERS:
        floors = (FLOORS[:, None] / n_sampled) ** (1 / power) / n_values
        odds = (listed_shares + floors) ** power
        totals = sums(cells, odds.ravel(), len(FLOORS) * n_rows).reshape(len(FLOORS), -1)
        log_totals = np.log(totals + unlisted * floors**power)
        log_losses = (log_totals - power * np.log(true_shares + floors)).sum(axis=1)
        # Few rows cannot show that a prediction is sure. So half a row is added whose value no
        # neighbour has, and a higher power costs something.
        loss_of_a_miss = log_totals.mean(axis=1) - power * np.log(floors[:, 0])
        losses = (log_losses + loss_of_a_miss / 2 + 4 * (power - 1)).round(7)
        for loss, floor in zip(losses.tolist(), floors[:, 0].tolist(), strict=True):
            candidates.append((loss, floor, power))
    _, floor, power = min(candidates)
    return floor, power
