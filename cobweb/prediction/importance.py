"""What the predictions of one column lose without each other column.

Boosted trees predict rows that they have not seen, and a column is taken away by giving it the
cells of other rows. Taken away alone, it loses its permutation importance (Breiman, 2001). That is
little if others can stand in for it, so the columns are also taken away one after another, in
random orders. The mean loss at a column's turn is its Shapley value (Covert and others, 2020). A
column gets the larger of the two.
"""

from collections.abc import Hashable

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import Floats, Ints
from cobweb.engine.boosting import Booster, Codes, Examples, Schedule, fit_booster
from cobweb.engine.parallel import each
from cobweb.model import Model
from cobweb.prediction.binning import Binning
from cobweb.prediction.ensemble import folds_of
from cobweb.prediction.hyperparameters import draw_rows, in_few_channels
from cobweb.prediction.targets import target_encoding
from cobweb.schema.features import Column

FOLDS = 5
MAX_ROWS = 10_000  # that are sampled; if there are fewer, each is tried several times
MAX_REPEATS = 50
MIN_DISTINCT_ROWS = 100  # if there are fewer, new rows will repeat them, so equal rows may be split
SIGNIFICANCE = 2.0  # standard errors; a smaller loss counts as none
OVERALL_SIGNIFICANCE = 2.5  # the same, for the loss without all the columns
# Each tree sees only half the axes, so columns that say the same thing are all used.
SCHEDULE = Schedule(max_trees=150, axis_share=0.5)


def losses_without(model: Model, column: Column) -> dict[Hashable, float]:
    """For each other column that has a weight: how much the squared error rises without it."""
    schema = model.schema
    losses = {
        other.name: 0.0 for other in schema.columns if other.weight > 0 and other is not column
    }
    rng = np.random.default_rng(0)
    rows, targets, *_ = draw_rows(model, target_encoding(model, column), MAX_ROWS, rng)
    means = in_few_channels(targets)
    binning = Binning.of(model, rows, column, means)
    codes = binning.codes(model, rows)
    if not len(codes) or len(means) < FOLDS:
        return losses
    owners = [schema.features[index].column for index in binning.features]
    names = list(dict.fromkeys(owners))
    columns = np.array([names.index(name) for name in owners])

    folds = folds_of(codes, FOLDS)
    if np.unique(codes, axis=1).shape[1] < MIN_DISTINCT_ROWS:
        folds = np.arange(len(means)) % FOLDS
    repeats = min(MAX_ROWS // len(means), MAX_REPEATS)

    def rises_in(fold: int) -> Floats:
        """The next fold stops the boosting, or these rows would flatter what suits them."""
        seen = np.flatnonzero(folds != fold)
        weights = np.ones(len(seen))
        examples = Examples(codes.take(seen, 1), binning.is_ordered, means[seen], weights, False)
        is_held_out = folds[seen] == (fold + 1) % FOLDS
        booster = fit_booster(examples, is_held_out, SCHEDULE.within_budget(examples), fold)
        unseen = np.flatnonzero(folds == fold).repeat(repeats)
        rng = np.random.default_rng(fold)
        donors = codes[:, rng.permutation(unseen)]
        rises = _rises(booster, codes[:, unseen], donors, means[unseen], columns, rng)
        return np.asarray(rises.reshape(2, len(names), -1, repeats).mean(axis=3))

    alone, in_turn = np.concatenate(list(each(rises_in, np.unique(folds).tolist())), axis=2)
    if not _beyond_chance(in_turn.sum(axis=0), OVERALL_SIGNIFICANCE):
        return losses
    larger = np.maximum(_beyond_chance(alone, SIGNIFICANCE), _beyond_chance(in_turn, SIGNIFICANCE))
    return losses | dict(zip(names, larger.tolist(), strict=True))


def _beyond_chance(rises: Floats, significance: float) -> Floats:
    """The means over the last axis, or 0 for those under so many standard errors."""
    means = rises.mean(axis=-1)
    return np.where(means > significance * rises.std(axis=-1) / rises.shape[-1] ** 0.5, means, 0.0)


def _rises(
    booster: Booster,
    codes: Codes,
    donors: Codes,
    targets: Floats,
    columns: Ints,
    rng: np.random.Generator,
) -> Floats:
    """[taken away alone | in its turn, column, row]. `columns` has each axis's column."""

    def errors(is_taken: NDArray[np.bool_]) -> Floats:
        predictions = booster.scores(np.where(is_taken, donors, codes))
        return np.asarray(((predictions - targets) ** 2).sum(axis=1))

    n_columns = columns.max() + 1
    intact = errors(np.zeros(1, bool))
    alone = [errors(columns[:, None] == column) - intact for column in range(n_columns)]
    turns = rng.random((n_columns, len(targets))).argsort(axis=0)
    by_turn = [intact, *(errors(turns[columns] <= turn) for turn in range(n_columns))]
    return np.array([alone, np.take_along_axis(np.diff(by_turn, axis=0), turns, axis=0)])
