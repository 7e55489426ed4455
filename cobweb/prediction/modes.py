"""Predicting a column that is mostly one number by a vote, since few rows hold its mean."""

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, Floats, Rows, Summaries
from cobweb.engine.parallel import in_blocks
from cobweb.model import Model
from cobweb.prediction.cache import params_for
from cobweb.prediction.neighbourhood import Neighbourhood
from cobweb.prediction.precision import levels_of
from cobweb.prediction.targets import Targets, ValueEncoding
from cobweb.schema.features import Column

MAX_CANDIDATES = 10  # the commonest numbers; all the others stand as one
_BLOCK_ROWS = 128


class _CandidateEncoding(ValueEncoding):
    """A channel for each of some numbers, which has the share of a concept's rows that hold it."""

    def __init__(self, model: Model, column: Column, candidates: Floats) -> None:
        super().__init__(model, column)
        self._candidates = candidates - model.hierarchy.origins[self.feature.position]

    def encode(self, summaries: Summaries) -> Targets:
        moments = summaries.moments[:, :, self.feature.position]
        rows = moments[:, KNOWN]
        variances = (moments[:, M2] / rows.clip(1))[:, None]
        variances = variances + (1e-9 * np.ptp(self._candidates)) ** 2
        # Cantelli's bound, which is exact for a concept of one or two distinct numbers.
        shares = variances / (variances + (moments[:, MEAN, None] - self._candidates) ** 2)
        starts = np.arange(len(rows) + 1) * len(self._candidates)
        channels = np.tile(np.arange(len(self._candidates)), len(rows))
        return Targets(rows, np.zeros(len(rows)), starts, channels, shares.ravel())


def with_modes(model: Model, column: Column, rows: Rows, predictions: Floats) -> Floats:
    """The predictions, but where most cells are one number, each row's likeliest common number."""
    levels, counts, n_cells = levels_of(model, column)
    if (
        len(levels) < 3 or counts.max() <= n_cells / 2
    ):  # of two, the likelier is the nearer to the mean
        return predictions
    candidates = levels[np.argsort(-counts, kind="stable")[:MAX_CANDIDATES]]
    encoding = _CandidateEncoding(model, column, candidates)
    params = params_for(model, column)

    def vote(block: Rows) -> Floats:
        estimate = Neighbourhood(model, params, block, encoding).krige(params.noise)
        return estimate.means[:, : len(candidates)]

    votes = np.concatenate(in_blocks(rows, _BLOCK_ROWS, vote))
    is_common = votes.max(axis=1) > 1 - votes.sum(axis=1)
    return np.where(is_common, candidates[votes.argmax(axis=1)], predictions)
