"""What a sample of rows shows of a column: which features matter to it, and its linear trend.

Here, `points` is [row, axis] and `targets` is [row, channel].
"""

from typing import NamedTuple

import numpy as np

from cobweb.engine import Floats, Ints
from cobweb.engine.arrays import largest, sums
from cobweb.prediction.effort import Effort

ROUNDS = 2
KERNEL_RIDGE_PENALTY = 0.3
PRIOR_ROWS = 20  # rows' worth of belief that all features matter alike
TREND_PENALTIES = 10.0 ** np.array([-0.5, 0.5, 1.5, 2.5, 3.5, 9])


def screen_axes(points: Floats, targets: Floats, max_axes: int) -> Ints:
    """At most so many axes: those that are most correlated with the targets."""
    if points.shape[1] <= max_axes:
        return np.arange(points.shape[1])
    covariances = points.T @ (targets - targets.mean(axis=0))
    scores = (covariances**2).sum(axis=1) / (points.var(axis=0) + 2 / len(points))
    return largest(scores + 1e-300, max_axes)  # `largest` would pass over a score of 0


def fit_weights(
    points: Floats, targets: Floats, features: Ints, prior_weights: Floats, effort: Effort
) -> Floats:
    """By axis: its weight in the metric.

    A feature's weight grows with the gradient along it of a kernel ridge regression. Each round
    fits in the last one's metric, as a recursive feature machine does (Radhakrishnan and others,
    2024). So features that matter only together are found too.
    """
    variances = points.var(axis=0) + 1e-9
    power = len(points) / (len(points) + PRIOR_ROWS) / 2
    points = points[: effort.weight_rows]
    targets = _principal_components(targets[: effort.weight_rows] - targets.mean(axis=0))
    weights = prior_weights
    if points.size:
        for _ in range(ROUNDS):
            weights = normalised(weights, variances)
            explained = _mean_squared_gradients(points, targets, weights) * variances
            # All of a feature's axes get one weight.
            steepness = sums(features, explained, 0)[features]
            steepness /= sums(features, variances, 0)[features]
            if steepness.max() > 1e-20:
                weights = prior_weights * (steepness / steepness.max() + 1e-6) ** power
    strongest = largest(sums(features, weights * variances, 0), effort.max_features)
    weights = np.where(np.isin(features, strongest), weights, 0)
    return normalised(weights, variances)


def normalised(weights: Floats, variances: Floats) -> Floats:
    """The weights, scaled so that the mean squared distance between two random rows is 1."""
    return weights / max(2 * float(weights @ variances), 1e-9)


def _principal_components(targets: Floats) -> Floats:
    """Centred targets, rotated so as to need the fewest channels. Two classes need only one."""
    eigenvalues, eigenvectors = np.linalg.eigh(targets.T @ targets)
    return np.asarray(targets @ eigenvectors[:, eigenvalues > 1e-12 * eigenvalues.max()])


def _mean_squared_gradients(points: Floats, targets: Floats, weights: Floats) -> Floats:
    """By axis, for a kernel ridge regression with the Laplace kernel, at the points themselves."""
    gram = (points * weights) @ points.T
    squared_norms = gram.diagonal()
    distances = np.sqrt(np.maximum(squared_norms + squared_norms[:, None] - 2 * gram, 0))
    kernel = np.exp(-distances)
    dual_coefs = np.linalg.solve(kernel + KERNEL_RIDGE_PENALTY * np.eye(len(points)), targets)
    # The kernel has no gradient where two points meet.
    derivatives = np.where(distances > 1e-4, kernel / np.maximum(distances, 1e-4), 0)
    total = np.zeros(points.shape[1])
    for coefs in dual_coefs.T:
        gradients = derivatives @ (coefs[:, None] * points)
        gradients -= (derivatives @ coefs)[:, None] * points
        total += (gradients**2).mean(axis=0)
    return np.asarray(total * weights**2)


class Trend(NamedTuple):
    slopes: Floats  # [axis, channel]
    loo_residuals: Floats  # [row, channel], when the row is left out
    self_influence: Floats  # [row, channel]: how far the row draws its own fit toward it


def fit_trend(points: Floats, targets: Floats, weights: Floats) -> Trend:
    """Ridge regression in the metric, with the penalty of least leave-one-out error."""
    scales = np.sqrt(weights * 2 * points.shape[1])
    points = (points - points.mean(axis=0)) * scales
    targets = targets - targets.mean(axis=0)
    # In the basis of these eigenvectors, each penalty needs only a division.
    eigenvalues, eigenvectors = np.linalg.eigh(points.T @ points)
    rotated = points @ eigenvectors
    rotated_squares = rotated**2
    covariances = rotated.T @ targets

    def fit_rotated(penalty: float) -> Trend:
        slopes = covariances / (eigenvalues + penalty)[:, None]
        residuals = targets - rotated @ slopes
        leverage = rotated_squares @ (1 / (eigenvalues + penalty)) + 1 / len(points)
        loo_residuals = residuals / np.maximum(1 - leverage, 1e-3)[:, None]
        return Trend(slopes, loo_residuals, loo_residuals - residuals)

    best = min(map(fit_rotated, TREND_PENALTIES), key=lambda fit: (fit.loo_residuals**2).sum())
    return best._replace(slopes=scales[:, None] * (eigenvectors @ best.slopes))
