"""How well a tree predicts its target, by cross-validation on the rows that it was given."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import Floats, Ints, Rows
from cobweb.engine.arrays import longest, owners_of_rows, summaries_of_rows, take
from cobweb.learning.folds import (
    FOLDS,
    Labels,
    blocks_of,
    folds_of,
    keys_to_leave_out,
    unlearned_cells,
)
from cobweb.learning.ingest import admit, learn_table
from cobweb.model import Model
from cobweb.prediction.api import has_interval
from cobweb.prediction.estimators import NumberPredictor, ValuePredictor
from cobweb.prediction.targets import ValueEncoding, sorted_by_value
from cobweb.schema.features import Column
from cobweb.schema.schema import Schema
from cobweb.tables.frames import Frame
from cobweb.values import Value

MAX_ROWS_SCORED = 10_000
LEVEL = 0.9  # of the intervals
MAX_CLASSES = 50  # for each to be given its probability
TOP_SHARE = 0.1  # of the rows, whose lift is measured
LEAST_R2 = 0.01  # for predictions of a number to have skill
SIGNIFICANCE = 2.0  # standard errors, for those of a class


class Ranking(NamedTuple):
    """How well the probabilities sort the rows."""

    value: Value | None  # the rarer of two classes; with more, the figures are means over all rows'
    auc: float
    lift: float  # how many times as common the class is among the likeliest tenth as among all


class Score(NamedTuple):
    rows: int
    own: float  # the accuracy, or R²
    baseline: float  # the same, for always predicting the commonest value or the mean
    has_skill: bool
    covered: float | None = None  # for numbers: the share within their intervals
    ranking: Ranking | None = None  # for up to `MAX_CLASSES` classes


class Sample(NamedTuple):
    """The rows to score, and which of them must share a fold."""

    rows: Rows
    truths: Floats
    weights: Floats
    order: Ints  # the rows that are used, shuffled
    blocks: Ints  # in that order
    keys: list[Hashable]  # the columns whose equal values share a block


def sample_of(
    model: Model, rows: Rows, column: Column, unlearned: Mapping[Hashable, Labels]
) -> Sample | None:
    """A sample of rows that this model has encoded, or None if there is too little to go by.

    `unlearned` has the rows' cells in the columns that the model lacks, among which may be keys.
    """
    rows, weights, places = _respondents(model, rows)
    truths = _truths(model, rows, column)
    rng = np.random.default_rng(model.schema.options.seed)
    order = rng.permutation(np.flatnonzero(~np.isnan(truths)))[:MAX_ROWS_SCORED]
    if len(order) < 2 * FOLDS or np.ptp(truths[order]) == 0:
        return None
    labels = {name: cells[places[order]] for name, cells in unlearned.items()}
    blocks, keys = blocks_of(model, take(rows, order), column, labels)
    return Sample(rows, truths, weights, order, blocks, keys)


def leave_out_keys(schema: Schema, frame: Frame, name: Hashable) -> None:
    """Before these rows are learned, leave out the keys that should not predict this column."""
    trial = Model(schema.copy())
    rows = admit(trial, frame, as_batch=True).rows
    column = trial.schema.by_name.get(name)
    if column is None or not can_be_scored(column):
        return
    unlearned = unlearned_cells(trial.schema, frame, np.arange(len(frame)))
    if sample := sample_of(trial, rows, column, unlearned):
        used = take(sample.rows, sample.order)
        truths = sample.truths[sample.order]
        schema.leave_out(keys_to_leave_out(trial.schema, sample.keys, used, column, truths))


def can_be_scored(column: Column) -> bool:
    return not column.is_multivalued and (has_interval(column) or len(column.predicted) == 1)


def cross_validated(model: Model, sample: Sample, column: Column) -> Score:
    """The score of trees like this one, each on the fold that it has not learned."""
    rows, truths, weights, order, blocks, _ = sample
    folds = folds_of(blocks)
    is_counted = column.predicted[0].kind.is_counted
    transform = column.predicted[0].transform
    period = transform.period if transform else 0.0
    evaluate = _evaluate_values if is_counted else partial(_evaluate_numbers, period=period)
    results = []
    tested = []
    for fold in np.unique(folds):
        test = order[folds == fold]
        train = order[folds != fold]
        trained = Model(model.schema.copy(), longest(rows))
        learn_table(trained, rows, train)
        target = trained.schema[column.name]
        results.append(evaluate(trained, target, take(rows, test), truths[test]))
        tested.append(test)
    by_row = np.hstack(results)
    order = np.concatenate(tested)
    blocks = blocks[np.argsort(folds, kind="stable")]
    truths = truths[order]
    weights = weights[order]
    means = np.average(by_row, axis=1, weights=weights).tolist()

    if is_counted:
        # By all the rows: what is commonest outside a fold tends to be rare in it.
        baseline = float(np.bincount(truths.astype(int), weights).max() / weights.sum())
        if not has_few_classes(column):
            return Score(len(order), means[0], baseline, has_skill=means[0] > baseline)
        slots = sorted_by_value(model, np.array(list(column.predicted[0].slots.values())))
        is_class = truths == slots[:, None]
        has_skill = _covary(is_class, by_row[1:], weights, blocks)
        ranking = _ranking(model, slots, is_class, by_row[1:], weights)
        return Score(len(order), means[0], baseline, has_skill, ranking=ranking)
    squared_error, coverage = means
    true_mean = _mean(truths, weights, period)
    deviations = _errors(truths, true_mean, period)
    variance = float(np.average(deviations**2, weights=weights))
    r2 = 1 - squared_error / variance
    return Score(len(order), r2, 0.0, r2 >= LEAST_R2, coverage)


def _respondents(model: Model, rows: Rows) -> tuple[Rows, Floats, Ints]:
    """The rows to score, their weights, and their places among those given.

    A frequency table's rows are repeated, since a fold should hold some of each row's people.
    """
    places = np.arange(len(rows.numbers))
    position = model.schema.weight_position
    if position < 0:
        return rows, np.ones(len(places)), places
    weights = rows.numbers[:, position]
    if np.isnan(weights).all():  # the table has no such column
        weights = np.ones(len(places))
    places = places[weights > 0]
    weights = weights[places]
    if model.hierarchy.has_counts and len(places):
        places = places[owners_of_rows(weights, MAX_ROWS_SCORED)]
        weights = np.ones(len(places))
    rows = take(rows, places)
    rows.numbers[:, position] = weights
    return rows, weights, places


def has_few_classes(column: Column) -> bool:
    return len(column.predicted[0].slots) <= MAX_CLASSES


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


def _evaluate_values(model: Model, column: Column, rows: Rows, truths: Floats) -> Floats:
    """[the prediction is right | each class's probability, row]."""
    likeliest = ValuePredictor(model, column).likeliest(rows, with_all=has_few_classes(column))
    return np.vstack([likeliest.slots == truths, likeliest.by_value.T])


def _covary(
    is_class: NDArray[np.bool], probabilities: Floats, weights: Floats, blocks: Ints
) -> bool:
    """Whether the probabilities go with the classes beyond chance. Both are by [class, row].

    Accuracy cannot tell, since a rare class may be well sorted and yet never be the likeliest.
    A block's rows err together, so the standard error is clustered (Liang and Zeger, 1986).
    """
    truths = is_class - np.average(is_class, axis=1, weights=weights, keepdims=True)
    guesses = probabilities - np.average(probabilities, axis=1, weights=weights, keepdims=True)
    products = (truths * guesses).sum(axis=0)
    covariance = np.average(products, weights=weights)
    by_block = np.bincount(blocks, weights * (products - covariance)) / weights.sum()
    return bool(covariance > SIGNIFICANCE * np.linalg.norm(by_block))


def _ranking(
    model: Model, slots: Ints, is_class: NDArray[np.bool], probabilities: Floats, weights: Floats
) -> Ranking:
    """From probabilities by [class, row]. Each class is set against all the others."""
    sizes = is_class @ weights
    classes = np.flatnonzero(sizes)
    value = None
    if len(classes) == 2:
        rarer = min(classes[::-1], key=sizes.__getitem__)  # in a tie, yes and not no
        value = model.schema.slot_value[slots[rarer]]
        classes = np.array([rarer])
    figures = [auc_and_lift(is_class[each], probabilities[each], weights) for each in classes]
    auc, lift = np.average(figures, axis=0, weights=sizes[classes]).tolist()
    return Ranking(value, auc, lift)


def auc_and_lift(
    is_positive: NDArray[np.bool], scores: Floats, weights: Floats | float = 1.0
) -> tuple[float, float]:
    """The area under the ROC curve, and the lift of the top tenth. Tied rows share their places."""
    _, ties = np.unique(-scores, return_inverse=True)

    def running_share(is_counted: NDArray[np.bool]) -> Floats:
        totals = np.cumsum([0, *np.bincount(ties, is_counted * weights)])
        return np.asarray(totals / totals[-1])

    gains = running_share(is_positive)
    false_rates = running_share(~is_positive)
    depths = running_share(np.ones(len(scores), bool))
    auc = np.diff(false_rates) @ (gains[1:] + gains[:-1]) / 2
    return float(auc), float(np.interp(TOP_SHARE, depths, gains) / TOP_SHARE)


def _evaluate_numbers(
    model: Model, column: Column, rows: Rows, truths: Floats, period: float
) -> Floats:
    """[squared error | the interval holds it, row]."""
    low, high, predicted, *_ = NumberPredictor(model, column).feature_intervals(rows, LEVEL)
    errors = _errors(truths, predicted, period)
    nearest = predicted + errors if period else truths
    is_covered = (low <= nearest) & (nearest <= high)
    return np.array([errors**2, is_covered])


def _errors(truths: Floats, predicted: Floats | float, period: float) -> Floats:
    """On a circle, they go the shorter way round."""
    errors = truths - predicted
    return errors - period * np.round(errors / period) if period else errors


def _mean(numbers: Floats, weights: Floats, period: float) -> float:
    if not period:
        return float(np.average(numbers, weights=weights))
    return float(np.angle(np.exp(2j * np.pi * numbers / period) @ weights) * period / (2 * np.pi))
