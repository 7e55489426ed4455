"""Filling a number by a vote of the neighbours, where a mean would be no true answer.

The mean of three non-smokers and a smoker is a few cigarettes, and that of two states' codes is a
third state. On a short scale, the mean of its two ends may be an answer that hardly anyone gives.
"""

from collections.abc import Callable, Hashable

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, Floats, Rows, Summaries
from cobweb.engine.parallel import in_blocks
from cobweb.mixture.codes import codes_among, possible_codes
from cobweb.mixture.dependence import MOST_VALUES
from cobweb.mixture.sample import LeafSample
from cobweb.model import Model
from cobweb.prediction.cache import params_for
from cobweb.prediction.neighbourhood import Neighbourhood
from cobweb.prediction.precision import ON_STEP, levels_of
from cobweb.prediction.sample import sample_of
from cobweb.prediction.targets import Targets, ValueEncoding
from cobweb.schema.features import Column

RARE_VOTE = 0.2  # of a majority's vote; a level with less gives way to it
_BLOCK_ROWS = 128


class _CandidateEncoding(ValueEncoding):
    """A channel for each of some numbers, which has the share of a concept's rows that hold it.

    A concept votes only for the candidate that is nearest to its mean.
    """

    def __init__(self, model: Model, column: Column, candidates: Floats) -> None:
        super().__init__(model, column)
        position = self.feature.position
        self._candidates = candidates - model.hierarchy.origins[position]
        self._rounding = 1e-9 * np.ptp(model.hierarchy.ranges[:, position]) + 1e-100

    def encode(self, summaries: Summaries) -> Targets:
        moments = summaries.moments[:, :, self.feature.position]
        rows = moments[:, KNOWN]
        midpoints = (self._candidates[1:] + self._candidates[:-1]) / 2
        nearest = np.searchsorted(midpoints, moments[:, MEAN])
        variances = moments[:, M2] / rows.clip(1) + self._rounding**2
        # Cantelli's bound, which is exact for a concept of one or two distinct numbers.
        shares = variances / (variances + (moments[:, MEAN] - self._candidates[nearest]) ** 2)
        return Targets(rows, np.zeros(len(rows)), np.arange(len(rows) + 1), nearest, shares)


def with_modes(model: Model, column: Column, rows: Rows, means: Floats) -> Floats:
    """A code's likeliest value. For an amount, the mean, unless the vote is clearly against it."""
    levels, counts, n_cells = levels_of(model, column)
    if len(levels) < 3:  # of two, the likelier is the nearer to the mean
        return means
    if column.name in model.remembered("codes", lambda: _codes(model)):
        return np.asarray(_elected(model, column, rows, levels)[0])
    if len(levels) <= MOST_VALUES and counts[counts > 1].sum() > ON_STEP * n_cells:
        means = _without_rare_answers(model, column, rows, levels, means)
    transform = column.predicted[0].transform
    common = np.union1d(levels[counts > n_cells / 2], transform.amounts_apart if transform else ())
    if not len(common):
        return means
    winners, shares = _elected(model, column, rows, common)
    return np.asarray(np.where(shares > 1 / 2, winners, means))


def _codes(model: Model) -> set[Hashable]:
    """The columns whose numbers are, or seem to be, only names."""
    leaves = sample_of(model).leaves
    sample = LeafSample(leaves, np.ones(len(leaves.sizes)))
    return {*codes_among(model, sample), *possible_codes(model, sample, model.schema.by_name)}


def _without_rare_answers(
    model: Model, column: Column, rows: Rows, levels: Floats, means: Floats
) -> Floats:
    """The means, but a majority's level where few neighbours have the one nearest to the mean."""
    votes = np.vstack(in_blocks(rows, _BLOCK_ROWS, _ballot(model, column, levels)))
    nearest = abs(means[:, None] - levels).argmin(axis=1)
    most = votes.max(axis=1)
    is_outvoted = (most > 1 / 2) & (votes[np.arange(len(means)), nearest] < RARE_VOTE * most)
    transform = column.predicted[0].transform
    is_sentinel = np.isin(means, transform.sentinels if transform else ())
    return np.where(is_outvoted & ~is_sentinel, levels[votes.argmax(axis=1)], means)


def _elected(model: Model, column: Column, rows: Rows, candidates: Floats) -> Floats:
    """[the likeliest of these ascending numbers | its share of the vote, row]."""
    vote = _ballot(model, column, candidates)

    def elect(block: Rows) -> Floats:
        votes = vote(block)
        return np.array([candidates[votes.argmax(axis=1)], votes.max(axis=1)])

    return np.hstack(in_blocks(rows, _BLOCK_ROWS, elect))


def _ballot(model: Model, column: Column, candidates: Floats) -> Callable[[Rows], Floats]:
    """A function from some rows to the shares of their neighbours' vote, by [row, candidate]."""
    encoding = _CandidateEncoding(model, column, candidates)
    params = params_for(model, column)

    def vote(block: Rows) -> Floats:
        neighbourhood = Neighbourhood(model, params, block, encoding)
        is_candidate = neighbourhood.channels < len(candidates)  # the others are the trend's
        shares = neighbourhood.krige(params.noise).means[:, is_candidate]
        votes = np.zeros((len(shares), len(candidates)))
        votes[:, neighbourhood.channels[is_candidate]] = shares
        return votes

    return vote
