"""The correlations among numbers within groups, as a few factors that all groups share."""

from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, Floats
from cobweb.engine.mixture import SufficientStats
from cobweb.mixture.features import FeatureSpec
from cobweb.mixture.sample import LeafSample
from cobweb.support.locks import cached

MOST_FACTORS = 12
DOUBT = 8  # rows' worth of belief that there are no correlations
_SLIGHT = 0.02  # of a piece; a group with less is passed over
_SOLVED_EXACTLY = 40  # columns


class Factors(NamedTuple):
    """A correlation matrix: loadings.T @ loadings, with `rest` added to its diagonal."""

    loadings: Floats  # [factor, position]
    rest: Floats  # by position


class Spread:
    """The pieces' correlated numbers, in standard deviations from the overall mean."""

    def __init__(self, terms: FeatureSpec, pieces: LeafSample) -> None:
        self._terms = terms
        self._columns = terms.correlated
        self._summaries = pieces.summaries
        self._units = np.sqrt(terms.variances[self._columns])
        self.known = known = pieces.known[:, self._columns]
        self._roots = np.sqrt(known * pieces.rows[:, None])
        self._pairs = np.maximum(self._roots.T @ self._roots, 1)
        self._has_holes = bool((known < 1).any())
        self.numbers = self.standardised(pieces.means) * (known > 0)
        weighted = self.numbers * self._roots
        self._scatter = weighted.T @ weighted

    @cached
    def pooled(self) -> Floats:
        """[piece, number]: the spread among the rows of a leaf that a cap has pooled."""
        summaries = self._summaries
        squares = summaries.moments[:, M2, self._columns] / summaries.sizes[:, None]
        return np.asarray(np.sqrt(squares) / self._units)

    def standardised(self, means: Floats) -> Floats:
        return (means[:, self._columns] - self._terms.means[self._columns]) / self._units

    def within(self, shares: Floats, totals: SufficientStats) -> Floats:
        """The covariance within groups, each pair's from the rows that have both numbers."""
        centres = self.standardised(totals.moments[:, MEAN])
        centres *= totals.moments[:, KNOWN, self._columns] > 0
        known, _, squares = totals.moments[:, :, self._columns].sum(axis=0)
        variances = squares / np.maximum(known, 1) / self._units**2
        if self._has_holes:
            pieces, groups = np.nonzero(shares > _SLIGHT)
            roots = self._roots[pieces] * np.sqrt(shares[pieces, groups])[:, None]
            gaps = (self.numbers[pieces] - centres[groups]) * roots
            # A pair's correlation is much surer if both spreads come from those same rows.
            squares = (gaps**2).T @ self.known[pieces] + 1e-9
            spreads = np.sqrt(squares.diagonal() / self._pairs.diagonal())
            within = gaps.T @ gaps / np.sqrt(squares * squares.T) * spreads * spreads[:, None]
        else:
            within = (self._scatter - centres.T * totals.sizes @ centres) / totals.sizes.sum()
        np.fill_diagonal(within, variances)
        return np.asarray(within)

    def factors(self, shares: Floats, totals: SufficientStats) -> Factors:
        width = len(self._terms.weights)
        columns = self._columns
        count = max(0, min(MOST_FACTORS, len(columns) - 1))
        factors = Factors(np.zeros((count, width)), np.ones(width))
        if count == 0:
            return factors
        within = self.within(shares, totals)
        floors = self._terms.floors[columns] / self._units**2
        spreads = np.sqrt(within.diagonal() + floors)
        correlations = within / spreads / spreads[:, None] * (self._pairs / (self._pairs + DOUBT))
        np.fill_diagonal(correlations, 1)
        values, axes = leading_axes(correlations, count)
        unexplained = max((len(columns) - values.sum()) / (len(columns) - count), 0)
        loadings = axes.T * np.sqrt(np.maximum(values - unexplained, 0))[:, None]
        factors.loadings[:, columns] = loadings
        least = np.maximum(floors / spreads**2, DOUBT / (self._pairs.diagonal() + DOUBT)) / 2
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
