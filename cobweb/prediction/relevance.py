"""What a sample of rows shows of a column: which features matter to it, and its straight trend."""

from typing import NamedTuple

import numpy as np

from cobweb.engine import Floats, Ints
from cobweb.engine.arrays import largest, sums

ROUNDS = 2
SMOOTHING = 0.3
DOUBT = 20  # rows' worth of belief that all features matter alike
PENALTIES = 10.0 ** np.array([-0.5, 0.5, 1.5, 2.5, 3.5, 9])


class Effort(NamedTuple):
    sample: int  # rows, for the trend
    smoothed: int  # of those, for the weights
    tried: int  # and for the settings
    axes: int
    features: int  # that keep a weight


def telling_axes(points: Floats, answers: Floats, most: int) -> Ints:
    """Of too many, those that go most with the answers."""
    if points.shape[1] <= most:
        return np.arange(points.shape[1])
    links = ((points.T @ (answers - answers.mean(axis=0))) ** 2).sum(axis=1)
    return largest(links / (points.var(axis=0) + 2 / len(points)) + 1e-300, most)


def weights_of(
    points: Floats, answers: Floats, features: Ints, given: Floats, effort: Effort
) -> Floats:
    """By axis: as steep as a smooth fit to the answers is along its feature.

    Each round fits in the last one's weights, as a recursive feature machine does (Radhakrishnan
    and others, 2024). So features that matter only together are found too.
    """
    variances, weights = points.var(axis=0) + 1e-9, given
    power = len(points) / (len(points) + DOUBT) / 2
    steps = np.zeros(len(given))
    is_flag = ((points == points.min(axis=0)) | (points == points.max(axis=0))).mean(axis=0) > 0.9
    if is_flag.any():
        # The smooth fit is flat at both ends of a yes-or-no axis, so the step between is added.
        steps = (trend_of(points, answers, scaled(given, variances))[0] ** 2).sum(axis=1) * is_flag
    points, answers = points[: effort.smoothed], answers[: effort.smoothed] - answers.mean(axis=0)
    for _ in range(ROUNDS * bool(points.size)):
        weights = scaled(weights, variances)
        squares = (_squared_slopes(points, answers, weights) + steps) * variances
        steepness = sums(features, squares, 0)[features] / sums(features, variances, 0)[features]
        if steepness.max() > 1e-20:
            weights = given * (steepness / steepness.max() + 1e-6) ** power
    strongest = largest(sums(features, weights * variances, 0), effort.features)
    return scaled(weights * np.isin(features, strongest), variances)


def scaled(weights: Floats, variances: Floats) -> Floats:
    """So that two random rows are 1 apart on average."""
    return weights / max(2 * float(weights @ variances), 1e-9)


def _squared_slopes(points: Floats, answers: Floats, weights: Floats) -> Floats:
    products = points * weights @ points.T
    lengths = products.diagonal()
    distances = np.sqrt(np.maximum(lengths + lengths[:, None] - 2 * products, 0))
    likeness = np.exp(-distances)
    pulls = np.linalg.solve(likeness + SMOOTHING * np.eye(len(points)), answers)
    leanings = likeness * (distances > 1e-4) / np.maximum(distances, 1e-4)
    squares = np.zeros(points.shape[1])
    for pull in pulls.T:
        slopes = leanings @ (pull[:, None] * points) - (leanings @ pull)[:, None] * points
        squares += (slopes**2).mean(axis=0)
    return np.asarray(squares * weights**2)


def trend_of(points: Floats, answers: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Ridge regression's slopes, [axis, answer], and how far each row pulls its own fit.

    The penalty is the one that does best on rows left out.
    """
    stretch = np.sqrt(weights * 2 * points.shape[1])
    points, answers = (points - points.mean(axis=0)) * stretch, answers - answers.mean(axis=0)
    variances, turns = np.linalg.eigh(points.T @ points)
    turned, tries = points @ turns, []
    squares, links = turned**2, turned.T @ answers
    for penalty in PENALTIES:
        slopes = links / (variances + penalty)[:, None]
        errors = answers - turned @ slopes
        leverage = squares @ (1 / (variances + penalty)) + 1 / len(points)
        left_out = errors / np.maximum(1 - leverage, 1e-3)[:, None]
        tries.append((float((left_out**2).sum()), slopes, left_out - errors))
    _, slopes, pulls = min(tries, key=lambda each: each[0])
    return stretch[:, None] * (turns @ slopes), pulls
