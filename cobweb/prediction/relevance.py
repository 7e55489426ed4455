"""What a sample of rows shows of a column: which features matter to it, and its straight trend."""

from typing import NamedTuple

import numpy as np

from cobweb.engine import Floats, Ints
from cobweb.engine.arrays import largest, sums
from cobweb.prediction.effort import Effort

ROUNDS = 2
SMOOTHING = 0.3
DOUBT = 20  # rows' worth of belief that all features matter alike
PENALTIES = 10.0 ** np.array([-0.5, 0.5, 1.5, 2.5, 3.5, 9])


def telling_axes(points: Floats, answers: Floats, most: int) -> Ints:
    """Of too many, those that go most with the answers."""
    if points.shape[1] <= most:
        return np.arange(points.shape[1])
    links = ((points.T @ (answers - answers.mean(axis=0))) ** 2).sum(axis=1)
    return largest(links / (points.var(axis=0) + 2 / len(points)) + 1e-300, most)


def weights_of(
    points: Floats, answers: Floats, features: Ints, given: Floats, effort: Effort
) -> tuple[Floats, Floats]:
    """By axis: a weight as steep as a smooth fit to the answers is, and the variance that gives.

    Each round fits in the last one's weights, as a recursive feature machine does (Radhakrishnan
    and others, 2024). So features that matter only together are found too.
    """
    variances = points.var(axis=0) + 1e-9
    weights = given
    squares = np.zeros(len(given))
    power = len(points) / (len(points) + DOUBT) / 2
    points = points[: effort.smoothed]
    answers = answers[: effort.smoothed] - answers.mean(axis=0)
    answers = _independent(answers)
    for _ in range(ROUNDS * bool(points.size)):
        weights = scaled(weights, variances)
        squares = _squared_slopes(points, answers, weights) * variances
        half_precision = (
            sums(features, squares, 0)[features] / sums(features, variances, 0)[features]
        )
        if half_precision.max() > 1e-20:
            weights = given * (half_precision / half_precision.max() + 1e-6) ** power
    strongest = largest(sums(features, weights * variances, 0), effort.features)
    return scaled(weights * np.isin(features, strongest), variances), squares


def scaled(weights: Floats, variances: Floats) -> Floats:
    """So that two random rows are 1 apart on average."""
    return weights / max(2 * float(weights @ variances), 1e-9)


def _independent(answers: Floats) -> Floats:
    """Turned so as to need the fewest channels. Two classes need only one."""
    squares, turns = np.linalg.eigh(answers.T @ answers)
    return np.asarray(answers @ turns[:, squares > 1e-12 * squares.max()])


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


class Trend(NamedTuple):
    slopes: Floats  # [axis, answer]
    errors: Floats  # [row, answer], when the row is left out
    pulls: Floats  # the same: how far the row draws its own fit toward it


def trend_of(points: Floats, answers: Floats, weights: Floats) -> Trend:
    """Ridge regression, with the penalty that does best on rows left out."""
    stretch = np.sqrt(weights * 2 * points.shape[1])
    points = (points - points.mean(axis=0)) * stretch
    answers = answers - answers.mean(axis=0)
    variances, turns = np.linalg.eigh(points.T @ points)
    turned = points @ turns
    tries = []
    squares = turned**2
    links = turned.T @ answers
    for penalty in PENALTIES:
        slopes = links / (variances + penalty)[:, None]
        errors = answers - turned @ slopes
        leverage = squares @ (1 / (variances + penalty)) + 1 / len(points)
        left_out = errors / np.maximum(1 - leverage, 1e-3)[:, None]
        tries.append((float((left_out**2).sum()), slopes, left_out, left_out - errors))
    _, slopes, errors, pulls = min(tries, key=lambda each: each[0])
    return Trend(stretch[:, None] * (turns @ slopes), errors, pulls)
