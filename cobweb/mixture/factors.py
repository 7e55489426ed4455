"""The correlations among numbers within groups, as a few factors that all groups share."""

from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, MEAN, Floats
from cobweb.engine.mixture import SufficientStats
from cobweb.mixture.features import FeatureSpec
from cobweb.mixture.sample import LeafSample

MOST_FACTORS = 12
PRIOR_ROWS = 8  # rows' worth of belief that there are no correlations
_SLIGHT = 0.02  # of a leaf; a group with less is passed over
_SOLVED_EXACTLY = 40  # columns


class Factors(NamedTuple):
    """A correlation matrix: loadings.T @ loadings, with `rest` added to its diagonal."""

    loadings: Floats  # [factor, position]
    rest: Floats  # by position


class FactorAnalysis:
    """Fits a sample's factors, as probabilistic PCA does (Tipping and Bishop, 1999)."""

    def __init__(self, spec: FeatureSpec, sample: LeafSample) -> None:
        self._spec = spec
        self._columns = spec.correlated
        self._units = np.sqrt(spec.variances[self._columns])
        known = sample.known[:, self._columns]
        self._known = known
        self._roots = np.sqrt(known * sample.rows[:, None])
        self._pairs = np.maximum(self._roots.T @ self._roots, 1)
        self._has_missing = bool((known < 1).any())
        self._numbers = self._standardised(sample.means) * (known > 0)
        weighted = self._numbers * self._roots
        self._scatter = weighted.T @ weighted

    def _standardised(self, means: Floats) -> Floats:
        return (means[:, self._columns] - self._spec.means[self._columns]) / self._units

    def _within(self, resp: Floats, stats: SufficientStats) -> Floats:
        """The covariance within groups, each pair's from the rows that have both numbers."""
        centres = self._standardised(stats.moments[:, MEAN])
        centres *= stats.moments[:, KNOWN, self._columns] > 0
        known, _, squares = stats.moments[:, :, self._columns].sum(axis=0)
        variances = squares / np.maximum(known, 1) / self._units**2
        if self._has_missing:
            leaves, groups = np.nonzero(resp > _SLIGHT)
            roots = self._roots[leaves] * np.sqrt(resp[leaves, groups])[:, None]
            gaps = (self._numbers[leaves] - centres[groups]) * roots
            # A pair's correlation is much surer if both spreads come from those same rows.
            squares = (gaps**2).T @ self._known[leaves] + 1e-9
            spreads = np.sqrt(squares.diagonal() / self._pairs.diagonal())
            within = gaps.T @ gaps / np.sqrt(squares * squares.T) * spreads * spreads[:, None]
        else:
            within = (self._scatter - centres.T * stats.sizes @ centres) / stats.sizes.sum()
        np.fill_diagonal(within, variances)
        return np.asarray(within)

    def fit(self, resp: Floats, stats: SufficientStats) -> Factors:
        width = len(self._spec.weights)
        columns = self._columns
        count = max(0, min(MOST_FACTORS, len(columns) - 1))
        factors = Factors(np.zeros((count, width)), np.ones(width))
        if count == 0:
            return factors
        within = self._within(resp, stats)
        floors = self._spec.floors[columns] / self._units**2
        spreads = np.sqrt(within.diagonal() + floors)
        correlations = (
            within / spreads / spreads[:, None] * (self._pairs / (self._pairs + PRIOR_ROWS))
        )
        np.fill_diagonal(correlations, 1)
        values, axes = leading_axes(correlations, count)
        if values.sum() > len(columns):
            # Pairs that come from different rows contradict each other. Taking each missing number
            # for the mean gives a true correlation matrix.
            cells = np.sqrt(self._pairs.diagonal())
            values, axes = leading_axes(correlations * self._pairs / np.outer(cells, cells), count)
        unexplained = max((len(columns) - values.sum()) / (len(columns) - count), 0)
        loadings = axes.T * np.sqrt(np.maximum(values - unexplained, 0))[:, None]
        factors.loadings[:, columns] = loadings
        least = (
            np.maximum(floors / spreads**2, PRIOR_ROWS / (self._pairs.diagonal() + PRIOR_ROWS)) / 2
        )
        factors.rest[columns] = np.maximum(1 - (loadings**2).sum(axis=0), least)
        return factors


def leading_axes(covariance: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues and their vectors, [column, axis]. Of a large matrix, nearly."""
    if len(covariance) <= max(_SOLVED_EXACTLY, 2 * count):
        values, axes = np.linalg.eigh(covariance)
    else:
        basis = covariance @ np.random.default_rng(0).normal(size=(len(covariance), 2 * count))
        for _ in range(2):
            basis = np.linalg.qr(covariance @ basis)[0]
        values, turns = np.linalg.eigh(basis.T @ covariance @ basis)
        axes = basis @ turns
    return values[::-1][:count], axes[:, ::-1][:, :count]
