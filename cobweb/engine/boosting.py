"""Gradient boosting (Friedman, 2001), stopped early by the loss of rows that are held out."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.kernel.boosting import (
    AXIS,
    DEPTH,
    HIGH,
    LEAVES,
    LOW,
    N_CODES,
    Codes,
    Growth,
    Values,
    add_trees,
    grow_tree,
    write_gradients,
)
from cobweb.kernel.layout import Floats

__all__ = [
    "AXIS",
    "HIGH",
    "LEAVES",
    "LOW",
    "N_CODES",
    "Booster",
    "Codes",
    "Examples",
    "Schedule",
    "fit_booster",
]

MIN_IMPROVEMENT = 1e-4  # of the held-out loss, as a share of what it was with no trees
MAX_WORK = 400_000_000  # for one booster: trees, times the rows, axes and channels of each
SCAN_ROWS = 4000  # the search for splits costs about as much as so many more rows
ROWS_PER_TREE = 4  # few rows cannot support many trees
MIN_TREES = 60  # that the budget must allow
MIN_TOTAL_RATE = 15.0  # the learning rate, times the trees that are allowed


class Examples(NamedTuple):
    """Binned rows, and what to predict for them."""

    codes: Codes  # [axis, row]
    is_ordered: NDArray[np.bool_]  # by axis
    targets: Floats  # [row, channel]
    weights: Floats  # by row
    is_softmax: bool  # whether the targets are shares of classes; if not, the loss is squared


class Schedule(NamedTuple):
    """How trees are added."""

    learning_rate: float = 0.1
    max_trees: int = 1000
    patience: int = 20  # trees that may fail to lower the held-out loss
    penalty: float = 2.0  # see `Growth`
    row_share: float = 0.8  # that each tree is grown from (Friedman, 2002)
    axis_share: float = 0.8  # that it may split on
    max_axes: int = 24

    def n_axes(self, examples: Examples) -> int:
        return min(math.ceil(self.axis_share * len(examples.codes)), self.max_axes)

    def within_budget(self, examples: Examples) -> "Schedule":
        """With fewer and bolder trees, if each is much work or the rows are few."""
        n_rows, n_channels = examples.targets.shape
        work = (n_rows + SCAN_ROWS) * self.n_axes(examples) * (n_channels + 1)
        max_trees = min(
            self.max_trees, max(min(MAX_WORK // work, n_rows // ROWS_PER_TREE), MIN_TREES)
        )
        learning_rate = max(self.learning_rate, MIN_TOTAL_RATE / max_trees)
        return self._replace(max_trees=max_trees, learning_rate=learning_rate)


class Booster(NamedTuple):
    """A sum of trees."""

    intercepts: Floats  # by channel
    splits: Codes  # [tree, node, AXIS | LOW | HIGH]
    values: Values  # [tree, leaf, channel]

    def scores(self, codes: Codes) -> Floats:
        """[row, channel]: the predictions, or for classes their logits."""
        n_rows = codes.shape[1]
        scores = np.tile(self.intercepts, (n_rows, 1))
        nodes = np.empty(n_rows, np.uint8)
        add_trees(np.ascontiguousarray(codes), self.splits, self.values, nodes, scores)
        return scores


def fit_booster(
    examples: Examples, is_held_out: NDArray[np.bool_], schedule: Schedule, seed: int
) -> Booster:
    """Fit trees to the other rows, and keep as many as suit those that are held out."""
    codes, _, targets, weights, is_softmax = examples
    rng = np.random.default_rng(seed)
    train = np.flatnonzero(~is_held_out)
    held_out = np.flatnonzero(is_held_out)
    # One more row, spread over the channels, keeps a class that is absent here possible.
    prior = 1 / targets.shape[1] if is_softmax else 0.0
    means = (weights[train] @ targets[train] + prior) / (weights[train].sum() + 1)
    intercepts = np.log(means) if is_softmax else means

    growth = _new_growth(examples, schedule)
    splits = np.empty((schedule.max_trees, LEAVES - 1, 3), np.uint8)
    values = np.empty((schedule.max_trees, LEAVES, targets.shape[1]), np.float32)
    scores = np.tile(intercepts, (len(targets), 1))
    best_loss = write_gradients(scores, targets, weights, is_softmax, held_out, growth)
    tolerance = MIN_IMPROVEMENT * best_loss
    n_trees = 0
    nodes = np.empty(len(targets), np.uint8)
    for tree in range(schedule.max_trees):
        rows = train[np.flatnonzero(rng.random(len(train)) < schedule.row_share)]
        axes = rng.permutation(len(codes))[: schedule.n_axes(examples)]
        write_gradients(scores, targets, weights, is_softmax, rows, growth)
        grow_tree(codes, axes, rows, growth, splits[tree], values[tree])
        add_trees(codes, splits[tree : tree + 1], values[tree : tree + 1], nodes, scores)
        loss = write_gradients(scores, targets, weights, is_softmax, held_out, growth)
        if loss < best_loss - tolerance:
            best_loss = loss
            n_trees = tree + 1
        elif tree + 1 - n_trees >= schedule.patience:
            break
    return Booster(intercepts, splits[:n_trees].copy(), values[:n_trees].copy())


def _new_growth(examples: Examples, schedule: Schedule) -> Growth:
    n_rows, n_channels = examples.targets.shape
    n_axes = schedule.n_axes(examples)
    return Growth(
        n_codes=examples.codes.max(axis=1).astype(np.int64) + 1,
        is_ordered=examples.is_ordered,
        penalty=schedule.penalty,
        learning_rate=schedule.learning_rate,
        gradients=np.empty((n_rows, n_channels + 1)),
        hessians=np.empty((n_rows, n_channels)),
        order=np.empty(n_rows, np.int64),
        spare=np.empty(n_rows, np.int64),
        spans=np.zeros((2 * LEAVES - 1, 2), np.int64),
        first_bins=np.zeros(n_axes + 1, np.int64),
        histograms=np.empty((DEPTH, 2, n_axes * N_CODES, n_channels + 1)),
        total=np.empty(n_channels + 1),
        running=np.empty(n_channels + 1),
        gains=np.empty(LEAVES - 1),
    )
