"""Boosted trees that predict a column where it follows thresholds and interactions.

The rows are divided into folds by their cells, and one booster is fitted without each fold. A new
row gets the mean of them all. A learned row can get the one that never saw it, which is also how
the boosters are weighed against kriging.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from cobweb.checkpoints import GROWTH
from cobweb.engine import ROOT, Floats, Ints, Rows
from cobweb.engine.arrays import mix_bits, owners_of_rows, picked, sums, take
from cobweb.engine.boosting import AXIS, HIGH, LOW, Booster, Codes, Examples, Schedule, fit_booster
from cobweb.engine.parallel import each
from cobweb.model import Model
from cobweb.prediction.binning import Binning
from cobweb.prediction.coverage import MARGIN_CELLS
from cobweb.prediction.effort import effort_of
from cobweb.prediction.hyperparameters import MAX_TREND_CHANNELS, standardised_errors, typical_rows
from cobweb.prediction.neighbourhood import MUCH_MISSING, Neighbourhood
from cobweb.prediction.params import LocalGPParams
from cobweb.prediction.targets import NumberEncoding, TargetEncoding, Targets, target_encoding
from cobweb.schema.features import Column

FOLDS = 4
MIN_LEAVES = 500  # that have the column; with fewer, trees add too little to be worth their time
MAX_CELLS = 2_000_000  # of the leaves that are fitted to
VALIDATION_ROWS = 2000
OFTEN_MISSING = 0.02  # if so many rows lack a cell, the trees have learned what to do without it
SHARES = np.arange(11) / 10
STD_KNOTS = 10
NEGLIGIBLE_LOSS = 0.01  # of the best blend's; so little is not worth the search for neighbours
# With many leaves there are many rows to predict, so more is given up for ten times the speed.
MANY_LEAVES = 2500
NEGLIGIBLE_LOSS_OF_MANY = 0.03
NEGLIGIBLE_LOG_LOSS = 0.002  # for a row, in addition; both methods may be all but sure


@dataclass(frozen=True)
class Ensemble:
    """Boosters for one column, and their share of its predictions. See docs/algorithm.md."""

    binning: Binning
    boosters: list[Booster]  # by fold
    channels: Ints
    counts: Floats  # of the rows that it was fitted to: by class, or one for a number
    standard: Floats  # for a number, its `NumberEncoding.standard`; empty for classes
    reliance: Floats  # by axis: its share of the splits, or 0 if they allow for its being missing
    share: float = 1.0  # kriging has the rest
    residuals: Floats = field(default_factory=lambda: np.empty(0))  # the blend's, as in the params
    # For a number: [some predictions, ascending | kriging's mean standard error around each, knot].
    stds: Floats = field(default_factory=lambda: np.empty((2, 0)))

    def means(self, codes: Codes, leave_one_out: bool) -> Floats:
        """[row, channel]: numbers, or the probabilities of classes."""
        if leave_one_out:
            folds = folds_of(codes)
            scores = np.empty((len(folds), len(self.channels)))
            for fold, booster in enumerate(self.boosters):
                scores[folds == fold] = booster.scores(codes[:, folds == fold])
        else:
            scores = np.mean([booster.scores(codes) for booster in self.boosters], axis=0)
        if self.standard.size:
            return scores
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def trust(self, is_missing: NDArray[np.bool_]) -> Floats:
        """By row, a factor on `share`: it falls to 0 as cells that the trees rely on go missing."""
        return np.asarray((1 - self.reliance @ is_missing / MUCH_MISSING).clip(0))

    def is_stale(self, model: Model, column: Column) -> bool:
        """Whether the column has a new class, or its rows have doubled in any class."""
        channels, counts = _counts_by_channel(model, target_encoding(model, column))
        if not np.array_equal(channels, self.channels) or len(counts) != len(self.counts):
            return True
        return bool((counts > GROWTH * self.counts + MARGIN_CELLS / 4).any())


def folds_of(codes: Codes, n_folds: int = FOLDS) -> Ints:
    """By row. Equal rows are in one fold, so that no copy vouches for its original."""
    hashes = mix_bits(np.arange(len(codes))) @ codes.astype(np.uint64)
    return (mix_bits(hashes) % np.uint64(n_folds)).astype(np.int64)


def fit_ensemble(model: Model, column: Column, params: LocalGPParams) -> Ensemble | None:
    """The column's ensemble, or None if kriging is all that it needs or can have."""
    hierarchy = model.hierarchy
    if not effort_of(model).boosts or column.is_multivalued or len(hierarchy) < MIN_LEAVES:
        return None
    encoding = target_encoding(model, column)
    channels, counts = _counts_by_channel(model, encoding)
    if len(channels) > MAX_TREND_CHANNELS or counts.sum() < MIN_LEAVES:
        return None
    rows, targets, weights, leaves = _labelled_leaves(model, encoding)
    if len(weights) < MIN_LEAVES:
        return None

    means = targets.dense(channels)
    binning = Binning.of(model, rows, column, means)
    codes = binning.codes(model, rows)
    if not len(codes):
        return None
    folds = folds_of(codes)
    is_number = isinstance(encoding, NumberEncoding)
    examples = Examples(codes, binning.is_ordered, means, weights, is_softmax=not is_number)
    schedule = Schedule().within_budget(examples)
    boosters = list(
        each(lambda fold: fit_booster(examples, folds == fold, schedule, fold), range(FOLDS))
    )
    is_often_missing = binning.is_missing(model, rows, codes).mean(axis=1) >= OFTEN_MISSING
    ensemble = Ensemble(
        binning=binning,
        boosters=boosters,
        channels=channels,
        counts=counts,
        standard=encoding.standard if isinstance(encoding, NumberEncoding) else np.empty((2, 0)),
        reliance=np.where(is_often_missing, 0, _split_shares(boosters, len(codes))),
    )

    rng = np.random.default_rng(0)
    drawn = rng.permutation(owners_of_rows(weights, VALIDATION_ROWS))
    truths = encoding.draw(targets.take(drawn), rng)
    neighbourhood = Neighbourhood(model, params, take(rows, drawn), encoding, truths, channels)
    neighbourhood.leave_out_pooled(leaves[drawn])
    boosted = ensemble.means(codes[:, drawn], leave_one_out=True)
    is_large = len(weights) >= MANY_LEAVES
    return _blended(ensemble, boosted, params, encoding, neighbourhood, is_large)


def _counts_by_channel(model: Model, encoding: TargetEncoding) -> tuple[Ints, Floats]:
    """An ensemble's `channels` and `counts`, if it were fitted now."""
    root = encoding.encode(model.hierarchy.summaries(np.array([ROOT])))
    if isinstance(encoding, NumberEncoding):
        return encoding.channels, root.rows
    order = np.argsort(root.channels)
    return root.channels[order].astype(np.int64), (root.rows * root.means)[order]


def _labelled_leaves(model: Model, encoding: TargetEncoding) -> tuple[Rows, Targets, Floats, Ints]:
    """Leaves that have the column: a row for each, its mean target, a weight, and its index."""
    hierarchy = model.hierarchy
    root = hierarchy.summaries(np.array([ROOT]))
    cells_per_row = root.counts.sum() / root.sizes[0] + len(model.schema.measured)
    sample = hierarchy.sample(int(MAX_CELLS / max(cells_per_row, 20)))
    # Leaves are put in the order of their ids, which loading a tree does not change.
    _, firsts, draws = np.unique(hierarchy.ids(sample), return_index=True, return_counts=True)
    indexes = sample[firsts]
    leaves = hierarchy.summaries(indexes)
    targets = encoding.encode(leaves)
    weights = draws * hierarchy.mean_weights(indexes) * targets.rows / leaves.sizes
    labelled = np.flatnonzero(weights)
    weights = weights[labelled] * len(labelled) / max(weights.sum(), 1e-300)
    rows = typical_rows(model, picked(leaves, labelled))
    return rows, targets.take(labelled), weights, indexes[labelled]


def _split_shares(boosters: list[Booster], n_axes: int) -> Floats:
    """By axis: its share of the trees' splits, each counted by the spread of its tree's values."""
    splits = np.concatenate([booster.splits for booster in boosters])
    spreads = np.concatenate([(booster.values**2).sum(axis=(1, 2)) for booster in boosters])
    levels = np.log2(1 + np.arange(splits.shape[1])).astype(int)
    is_real = splits[..., LOW] <= splits[..., HIGH]
    amounts = spreads[:, None] * 0.5**levels * is_real
    by_axis = sums(splits[..., AXIS].ravel().astype(np.int64), amounts.ravel(), n_axes)
    return np.asarray(by_axis / max(by_axis.sum(), 1e-300))


def _blended(
    ensemble: Ensemble,
    boosted: Floats,
    params: LocalGPParams,
    encoding: TargetEncoding,
    neighbourhood: Neighbourhood,
    is_large: bool,
) -> Ensemble:
    """The ensemble with the share that has the least loss on rows that both methods leave out."""
    truths = neighbourhood.own
    assert truths is not None
    estimate = neighbourhood.krige(params.noise, std_factor=params.std_factor)
    kriged = estimate.means + estimate.trend
    wide = np.zeros(kriged.shape)
    wide[:, np.searchsorted(neighbourhood.channels, ensemble.channels)] = boosted
    if not isinstance(encoding, NumberEncoding):
        n_values = len(encoding.feature.slots)
        kriged, _ = params.probabilities(kriged, n_values, neighbourhood.missing_share)
    blends = kriged + SHARES[:, None, None] * (wide - kriged)
    if isinstance(encoding, NumberEncoding):
        losses = ((blends - truths) ** 2).sum(axis=(1, 2))
    else:
        losses = -np.log((blends * truths).sum(axis=2).clip(1e-12)).sum(axis=1)
    negligible = (NEGLIGIBLE_LOSS_OF_MANY if is_large else NEGLIGIBLE_LOSS) * losses.min()
    if is_large and not isinstance(encoding, NumberEncoding):
        negligible += NEGLIGIBLE_LOG_LOSS * len(truths)
    best = -1 if losses[-1] <= losses.min() + negligible else losses.argmin()
    ensemble = replace(ensemble, share=float(SHARES[best]))
    if ensemble.share == 0:
        return replace(ensemble, boosters=[])
    if not isinstance(encoding, NumberEncoding):
        return ensemble
    residuals = standardised_errors(encoding, truths, blends[best], estimate.stds)
    centres = encoding.continuous_mean(blends[best])
    bands = np.array_split(np.argsort(centres), STD_KNOTS)
    stds = np.array([[centres[band].mean(), estimate.stds[band].mean()] for band in bands]).T
    return replace(ensemble, residuals=residuals, stds=stds)
