"""How well a tree predicts its target, by cross-validation on the rows that it was given."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import Floats, Rows
from cobweb.engine.arrays import longest, summaries_of_rows, take
from cobweb.learning.ingest import learn_table
from cobweb.model import Model
from cobweb.prediction.duplicates import originals
from cobweb.prediction.estimators import NumberPredictor, ValuePredictor
from cobweb.prediction.targets import ValueEncoding
from cobweb.schema.features import Column

FOLDS = 4
MAX_ROWS_SCORED = 10_000
LEVEL = 0.9  # of the intervals


class Score(NamedTuple):
    rows: int
    own: float  # the accuracy, or R²
    baseline: float  # the same, for always predicting the commonest value or the mean
    covered: float | None = None  # for numbers: the share within their intervals


def cross_validated(model: Model, rows: Rows, column: Column) -> Score | None:
    """The score on rows that this model has encoded, or None if there is too little to go by."""
    truths = _truths(model, rows, column)
    rng = np.random.default_rng(model.schema.options.seed)
    order = rng.permutation(np.flatnonzero(~np.isnan(truths)))[:MAX_ROWS_SCORED]
    if len(order) < 2 * FOLDS or np.ptp(truths[order]) == 0:
        return None
    # A row's copies go into its fold.
    _, distinct = np.unique(originals(take(rows, order)), return_inverse=True)
    folds = distinct % FOLDS

    is_counted = column.predicted[0].kind.is_counted
    transform = column.predicted[0].transform
    period = transform.period if transform else 0.0
    evaluate = _evaluate_values if is_counted else partial(_evaluate_numbers, period=period)
    results = []
    for fold in range(FOLDS):
        test = order[folds == fold]
        train = order[folds != fold]
        trained = Model(model.schema.copy(), longest(rows))
        learn_table(trained, rows, train)
        target = trained.schema[column.name]
        results.append(evaluate(trained, target, take(rows, test), truths[test], truths[train]))
    means = np.hstack(results).mean(axis=1).tolist()

    if is_counted:
        accuracy, baseline_accuracy = means
        return Score(len(order), accuracy, baseline_accuracy)
    squared_error, baseline_error, coverage = means
    variance = float(np.mean(_errors(truths[order], _mean(truths[order], period), period) ** 2))
    return Score(len(order), 1 - squared_error / variance, 1 - baseline_error / variance, coverage)


def _truths(model: Model, rows: Rows, column: Column) -> Floats:
    """Each row's slot or number in the column, or NaN. A code is no number."""
    feature = column.predicted[0]
    if not feature.kind.is_counted:
        numbers = rows.numbers[:, feature.position]
        sentinels = feature.transform.sentinels if feature.transform else ()
        return np.where(np.isin(numbers, sentinels), np.nan, numbers)
    targets = ValueEncoding(model, column).encode(summaries_of_rows(rows, model.hierarchy.origins))
    slots = np.full(len(rows.numbers), np.nan)
    slots[targets.rows > 0] = targets.channels
    return slots


def _evaluate_values(
    model: Model, column: Column, rows: Rows, truths: Floats, train_truths: Floats
) -> NDArray[np.bool_]:
    """[the prediction is right | the baseline is right, row]."""
    predicted, _ = ValuePredictor(model, column).likeliest_slots(rows)
    commonest = np.bincount(train_truths.astype(int)).argmax()
    return np.array([predicted == truths, commonest == truths])


def _evaluate_numbers(
    model: Model, column: Column, rows: Rows, truths: Floats, train_truths: Floats, period: float
) -> Floats:
    """[squared error | the baseline's squared error | the interval holds it, row]."""
    low, high, predicted, *_ = NumberPredictor(model, column).feature_intervals(rows, LEVEL)
    errors = _errors(truths, predicted, period)
    nearest = predicted + errors if period else truths
    is_covered = (low <= nearest) & (nearest <= high)
    baseline_errors = _errors(truths, _mean(train_truths, period), period)
    return np.array([errors**2, baseline_errors**2, is_covered])


def _errors(truths: Floats, predicted: Floats | float, period: float) -> Floats:
    """On a circle, they go the shorter way round."""
    errors = truths - predicted
    return errors - period * np.round(errors / period) if period else errors


def _mean(numbers: Floats, period: float) -> float:
    if not period:
        return float(numbers.mean())
    return float(np.angle(np.exp(2j * np.pi * numbers / period).sum()) * period / (2 * np.pi))
