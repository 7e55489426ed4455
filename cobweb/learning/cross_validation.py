"""How well a tree predicts its target, by cross-validation on the rows that it was given."""

from typing import Any, NamedTuple

import numpy as np

from cobweb.engine import Floats, Rows
from cobweb.engine.arrays import longest, summaries_of_rows, take
from cobweb.learning.ingest import learn_table
from cobweb.model import Model
from cobweb.prediction.duplicates import originals
from cobweb.prediction.estimators import NumberPredictor, ValuePredictor
from cobweb.prediction.targets import ValueEncoding
from cobweb.schema.features import Column

FOLDS = 4
MOST_ROWS = 10_000
LEVEL = 0.9


class Score(NamedTuple):
    rows: int
    own: float  # the share that is right, or R²
    baseline: float  # the same, for always guessing the commonest value or the mean
    covered: float | None = None  # for numbers: the share within their intervals


def cross_validated(model: Model, rows: Rows, column: Column) -> Score | None:
    """None if there is too little to go by. The rows were encoded by this model."""
    feature = column.guessed[0]
    rng = np.random.default_rng(model.schema.options.seed)
    if feature.kind.is_counted:
        answers = ValueEncoding(model, column).read(
            summaries_of_rows(rows, model.hierarchy.origins)
        )
        truths = np.full(len(rows.numbers), np.nan)
        truths[answers.rows > 0] = answers.channels
    else:
        truths = rows.numbers[:, feature.position]
    order = rng.permutation(np.flatnonzero(~np.isnan(truths)))[:MOST_ROWS]
    if len(order) < 2 * FOLDS or np.ptp(truths[order]) == 0:
        return None
    parts = []
    # A row's copies go into its fold.
    folds = np.unique(originals(take(rows, order)), return_inverse=True)[1] % FOLDS
    for number in range(FOLDS):
        held = order[folds == number]
        seen = order[folds != number]
        fold = Model(model.schema.copy(), longest(rows))
        learn_table(fold, rows, seen)
        judge = _judge_values if feature.kind.is_counted else _judge_numbers
        parts.append(
            judge(fold, fold.schema[column.name], take(rows, held), truths[held], truths[seen])
        )
    own, baseline, *covered = np.hstack(parts).mean(axis=1).tolist()
    if not covered:
        return Score(len(order), own, baseline)
    variance = float(truths[order].var())
    return Score(len(order), 1 - own / variance, 1 - baseline / variance, covered[0])


def _judge_values(model: Model, column: Column, rows: Rows, truths: Floats, seen: Floats) -> Any:
    slots, _ = ValuePredictor(model, column).likeliest_slots(rows)
    return np.array([slots == truths, np.bincount(seen.astype(int)).argmax() == truths])


def _judge_numbers(model: Model, column: Column, rows: Rows, truths: Floats, seen: Floats) -> Any:
    low, high, best, *_ = NumberPredictor(model, column).spans(rows, LEVEL)
    return np.array(
        [(best - truths) ** 2, (seen.mean() - truths) ** 2, (low <= truths) & (truths <= high)]
    )
