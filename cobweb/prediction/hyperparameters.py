"""Making a lens for a column. Each setting is the one that best predicts rows left out."""

from dataclasses import replace
from itertools import repeat

import numpy as np

from cobweb.engine import KNOWN, MEAN, MISSING, ROOT, Floats, Rows, Summaries, hashed
from cobweb.engine.arrays import owners_of, picked, summaries_of_rows, sums, take
from cobweb.errors import no_values
from cobweb.model import Model
from cobweb.prediction import relevance
from cobweb.prediction.coverage import limits_for
from cobweb.prediction.duplicates import without_copies
from cobweb.prediction.effort import FILLING, Effort, effort_of
from cobweb.prediction.neighbourhood import Neighbourhood
from cobweb.prediction.params import LocalGPParams
from cobweb.prediction.space import Space
from cobweb.prediction.targets import NumberEncoding, TargetEncoding, Targets, target_encoding
from cobweb.schema.features import Column

MOST_SIFTED = 100_000  # rows, in search of those that have the column
MOST_TRENDS = 32  # channels
MIXED_CHANNELS = 12  # more are hashed into so many, to see what matters
NOISES = (0.1, 0.01, 1.0, 1e-4)  # in a tie, the first
TRENDS = (0.0, 0.5, 1.0)
FLOORS = 2.0 ** np.arange(-3, 9)  # rows' worth, spread over all the values
POWERS = (1.0, 1.25, 1.6, 2.0, 2.5)
LEAST_SIZE = 1e-3  # standard deviations, for an error


def fit_params(model: Model, column: Column) -> LocalGPParams:
    question = target_encoding(model, column)
    rng = np.random.default_rng(0)
    effort = effort_of(model, column)
    sample = _sample(model, question, effort.sample, rng)
    rows = _typical_rows(model, sample)
    answers = question.drawn(question.read(sample), rng)
    kept, copies = without_copies(rows, sample)
    rows = take(rows, kept)
    answers = answers.of(kept)
    params, line = _untried(model, column, rows, answers, effort)
    params = replace(params, copies=copies, **limits_for(model, column))
    tried = np.arange(min(len(answers.rows), effort.tried))
    poll = Neighbourhood(model, params, take(rows, tried), question, answers.of(tried))
    assert poll.own is not None
    # The trend has seen these rows, so their own pull on it is taken away.
    unpulled = np.zeros(poll.own.shape)
    unpulled[:, np.searchsorted(poll.channels, params.channels)] = -line.pulls[tried]

    tries: list[tuple[float, int, float, float, Floats]] = []
    for noise in NOISES:
        amounts, trend, _ = poll.result(noise)
        for share in TRENDS if len(params.channels) else TRENDS[:1]:
            guesses = amounts + share * (trend + unpulled)
            loss = float(((guesses - poll.own) ** 2).sum())
            tries.append((round(loss, 7), len(tries), noise, share, guesses))
        tries = [min(tries)]
    loss, _, noise, share, guesses = tries[0]
    explained = _explained(params, line, loss, len(tried))
    params = replace(params, noise=noise, slopes=share * params.slopes, explained=explained)
    if isinstance(question, NumberEncoding):
        is_usual = question.apart_shares(poll.own).sum(axis=1) < 0.5
        errors = (question.usual(poll.own) - question.usual(guesses))[is_usual]

        def in_sizes(stretch: float) -> Floats:
            sizes = question.usual_sizes(guesses, poll.result(noise, share, stretch)[2])
            return np.sort(abs(errors) / (sizes[is_usual] + LEAST_SIZE))

        stretch = float(np.quantile([*in_sizes(1), 1], 0.9).clip(0.1, 10) / 1.645)  # as if normal
        return replace(params, stretch=stretch, errors=in_sizes(stretch))
    if column.is_multivalued:
        return params
    return _calibrated(params, guesses, poll.own, len(question.feature.slots), len(answers.rows))


def unsupervised_params(model: Model) -> LocalGPParams:
    """With no column to ask for, all count as they do in the tree."""
    hierarchy = model.hierarchy
    sample = hierarchy.summaries(hierarchy.sample(FILLING.sample))
    space = Space.of(model, sample, None)
    space = space.narrowed(model, np.arange(len(space.features)))
    variances = space.points(hierarchy, sample)[0].var(axis=0)
    weights = relevance.scaled(_given_weights(model, space), variances)
    nothing = np.empty((len(weights), 0))
    shares = 2 * weights * variances
    channels = np.empty(0, np.int64)
    return LocalGPParams(
        space, weights, shares, 0 * weights, channels, nothing, **limits_for(model, None)
    )


def _sample(
    model: Model, question: TargetEncoding, most: int, rng: np.random.Generator
) -> Summaries:
    """The leaves of some rows that have an answer, shuffled."""
    hierarchy = model.hierarchy
    known = question.read(hierarchy.summaries(np.array([ROOT]))).rows[0]
    if known == 0:
        raise no_values(question.wanted.column)
    leaves = hierarchy.sample(min(int(most * hierarchy.rows / known), MOST_SIFTED))
    sample = hierarchy.summaries(leaves)
    chances = question.read(sample).rows / sample.sizes
    places = np.flatnonzero(rng.random(len(leaves)) < chances)
    if len(places) == 0:  # the answers are so rare that the root must stand in
        return hierarchy.summaries(np.array([ROOT]))
    return picked(sample, rng.permutation(places)[:most])


def _typical_rows(model: Model, sample: Summaries) -> Rows:
    is_usual = 2 * sample.counts > sample.sizes[owners_of(sample.starts)]
    numbers = sample.moments[:, MEAN] + model.hierarchy.origins
    numbers[2 * sample.moments[:, KNOWN] < sample.sizes[:, None]] = np.nan
    return Rows(sample.starts, np.where(is_usual, sample.slots, MISSING), numbers)


def _untried(
    model: Model, column: Column, rows: Rows, answers: Targets, effort: Effort
) -> tuple[LocalGPParams, relevance.Trend]:
    """A lens with its weights and its trend. What it explains is as yet that of the smooth fit."""
    hierarchy = model.hierarchy
    length = len(answers.rows)
    channels, places = np.unique(answers.channels, return_inverse=True)
    axes, signs = hashed(places, MIXED_CHANNELS) if len(channels) > MIXED_CHANNELS else (places, 1)
    width = max(min(len(channels), MIXED_CHANNELS), 1)
    cells = owners_of(answers.starts) * width + axes
    mixed = sums(cells, signs * answers.amounts, length * width).reshape(length, width)

    sample = summaries_of_rows(rows, hierarchy.origins)
    space = Space.of(model, sample, column)
    points, _ = space.points(hierarchy, sample)
    space = space.narrowed(model, axes := relevance.telling_axes(points, mixed, effort.axes))
    points = space.points(hierarchy, sample)[0] if len(space.hashed) else points[:, axes]
    weights, smooth = relevance.weights_of(
        points, mixed, space.features, _given_weights(model, space), effort
    )
    channels = channels[: len(channels) * (len(channels) <= MOST_TRENDS)].astype(np.int64)
    trend = relevance.trend_of(points, answers.table(channels), weights)
    variances = points.var(axis=0)
    return LocalGPParams(
        space, weights, 2 * weights * variances, smooth, channels, trend.slopes
    ), trend


def _explained(params: LocalGPParams, trend: relevance.Trend, loss: float, tried: int) -> Floats:
    """By axis: the trend's part, and a share of what the neighbours explain beyond it."""
    straight = (
        (trend.slopes**2).sum(axis=1) * params.shares / np.maximum(2 * params.weights, 1e-300)
    )
    beyond = max((trend.errors[:tried] ** 2).sum() - loss, 0) / tried if trend.errors.size else 1
    return np.asarray(straight + beyond * params.explained / max(params.explained.sum(), 1e-300))


def _given_weights(model: Model, space: Space) -> Floats:
    schema = model.schema
    return np.array([schema[schema.features[index].column].weight for index in space.features])


def _calibrated(
    params: LocalGPParams, guesses: Floats, own: Floats, values: int, rows: int
) -> LocalGPParams:
    """With the floor and power of least log loss. Few rows cannot show that a guess is sure."""
    shares = guesses.clip(0)
    owners, listed = np.nonzero(shares)
    right = (shares * own).sum(axis=1)
    others = values - np.bincount(owners, minlength=len(own))
    shares = shares[owners, listed]
    tries = list[tuple[float, float, float]]()
    by_row = np.arange(len(FLOORS))[:, None] * len(own) + owners
    for power in POWERS:
        floors = (FLOORS[:, None] / rows) ** (1 / power) / values
        totals = sums(by_row.ravel(), ((shares + floors) ** power).ravel(), len(FLOORS) * len(own))
        totals = np.log(totals.reshape(len(FLOORS), -1) + others * floors**power)
        losses = (totals - power * np.log(right + floors)).sum(axis=1)
        one_miss = totals.mean(axis=1) - power * np.log(floors[:, 0])
        losses = (losses + one_miss / 2 + 4 * (power - 1)).round(7)
        tries += zip(losses.tolist(), floors[:, 0].tolist(), repeat(power))
    _, floor, power = min(tries)
    return replace(params, floor=float(floor), power=power)
