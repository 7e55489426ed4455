"""Ranking a table's cells by two quick scores, so that only the most suspect need be kriged.

Surprise finds a cell that is unusual among similar rows. A linear regression finds one that breaks
a close relation between columns, though it may be an ordinary value.
"""

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import Floats, Ints, Rows
from cobweb.engine.arrays import summaries_of_rows
from cobweb.engine.parallel import for_each_block
from cobweb.model import Model
from cobweb.prediction.sample import sample_of
from cobweb.prediction.space import Space
from cobweb.prediction.surprise import score_cells
from cobweb.schema.features import Column

RIDGE_PENALTY = 1e-3  # for each row; the axes are standardised or one-hot
MIN_VARIANCE = 0.005  # of an axis; a rarer value is left to surprise
_BLOCK_CELLS = 100_000

Scores = NDArray[np.float32]  # [column, row]; -inf where a cell has none


def suspects(model: Model, rows: Rows, limit: int) -> dict[Column, Ints]:
    """By column: at most so many rows, which the two scores take turns to name."""
    surprises = _surprises(model, rows)
    residuals = _residuals(model, rows)
    residuals[surprises == -np.inf] = -np.inf
    ranked = {}
    for column, *scores in zip(model.schema.columns, surprises, residuals, strict=True):
        first, second = (_highest(each, limit) for each in scores)
        ranked[column] = _in_turns(first, second)[:limit]
    return ranked


def _highest(scores: Scores, limit: int) -> Ints:
    order = np.argsort(-scores, kind="stable")[:limit]
    return np.asarray(order[scores[order] > -np.inf])


def _in_turns(first: Ints, second: Ints) -> Ints:
    """The rows of two rankings, by the better of their ranks."""
    ranks = np.concatenate([np.arange(len(first)), np.arange(len(second))])
    merged = np.concatenate([first, second])[np.argsort(ranks, kind="stable")]
    _, firsts = np.unique(merged, return_index=True)
    return np.asarray(merged[np.sort(firsts)])


def _no_scores(model: Model, rows: Rows) -> Scores:
    return np.full((len(model.schema.columns), len(rows.numbers)), -np.inf, np.float32)


def _surprises(model: Model, rows: Rows) -> Scores:
    scores = _no_scores(model, rows)

    def receive(block: slice, owners: Ints, places: Ints, bits: Floats) -> None:
        scores[places, block.start + owners] = bits

    score_cells(model, rows, receive)
    return scores


def _residuals(model: Model, rows: Rows) -> Scores:
    """Each cell's squared error, when its column is regressed on all the others.

    One precision matrix holds all those regressions, as it does for a multivariate normal.
    """
    schema = model.schema
    hierarchy = model.hierarchy
    leaves = sample_of(model).leaves
    space = Space.of(model, leaves, None)
    variances = space.points(hierarchy, leaves).var(axis=0)
    space = space.narrowed(model, np.flatnonzero(variances > MIN_VARIANCE))
    learned = space.points(hierarchy, leaves)
    centres = learned.mean(axis=0)
    learned -= centres
    covariances = learned.T @ learned / len(learned)
    precision = np.linalg.inv(covariances + RIDGE_PENALTY * np.eye(len(centres)))

    places = {column.name: place for place, column in enumerate(schema.columns)}
    owners = np.array([places[schema.features[index].column] for index in space.features], int)
    axes_of = {place: np.flatnonzero(owners == place) for place in np.unique(owners)}
    to_errors = np.empty(precision.shape)
    for axes in axes_of.values():
        to_errors[:, axes] = precision[:, axes] @ np.linalg.inv(precision[np.ix_(axes, axes)])
    scores = _no_scores(model, rows)

    def score_block(part: Rows, block: slice) -> None:
        points = space.points(hierarchy, summaries_of_rows(part, hierarchy.origins))
        squares = ((points - centres) @ to_errors) ** 2
        for place, axes in axes_of.items():
            scores[place, block] = squares[:, axes].sum(axis=1)

    for_each_block(rows, _BLOCK_CELLS, score_block)
    return scores
