"""Filling a number by a vote of the neighbours, where a mean would be no true answer.

The mean of three non-smokers and a smoker is a few cigarettes, and that of two states' codes is a
third state.
"""

from collections.abc import Hashable

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, Floats, Rows, Summaries
from cobweb.engine.parallel import in_blocks
from cobweb.mixture.codes import codes_among, possible_codes
from cobweb.mixture.sample import LeafSample
from cobweb.model import Model
from cobweb.prediction.cache import params_for
from cobweb.prediction.neighbourhood import Neighbourhood
from cobweb.prediction.precision import levels_of
from cobweb.prediction.sample import sample_of
from cobweb.prediction.targets import Targets, ValueEncoding
from cobweb.schema.features import Column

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
    """A code's likeliest value. For an amount, the mean, unless a common number has a majority."""
    levels, counts, n_cells = levels_of(model, column)
    if len(levels) < 3:  # of two, the likelier is the nearer to the mean
        return means
    if column.name in model.remembered("codes", lambda: _codes(model)):
        return np.asarray(_elected(model, column, rows, levels)[0])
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


def _elected(model: Model, column: Column, rows: Rows, candidates: Floats) -> Floats:
    """[the likeliest of these ascending numbers | its share of the vote, row]."""
    encoding = _CandidateEncoding(model, column, candidates)
    params = params_for(model, column)

    def vote(block: Rows) -> Floats:
        neighbourhood = Neighbourhood(model, params, block, encoding)
        is_candidate = neighbourhood.channels < len(candidates)  # the others are the trend's
        votes = neighbourhood.krige(params.noise).means[:, is_candidate]
        winners = neighbourhood.channels[votes.argmax(axis=1)]
        return np.array([candidates[winners], votes.max(axis=1)])

    return np.hstack(in_blocks(rows, _BLOCK_ROWS, vote))
