"""A rival to groups: categories that all follow one hidden number, as answers follow a mood.

The number is normal, around what a row's own numbers predict. The log odds of each value are linear
in it. This is Bock's nominal response model, fitted on a grid by expectation and maximisation.
"""

from collections.abc import Iterator

import numpy as np

from cobweb.clustering.factors import leading_axes
from cobweb.clustering.fitting import Fit, Fitter
from cobweb.engine import Floats
from cobweb.engine.arrays import largest, sums, tabulated
from cobweb.engine.groups import shares_of

MOST_VALUES = 300  # the commonest
MOST_NUMBERS = 8  # principal axes
ROUNDS = 25
LEAD = 0.01  # nats a row over the groups, which a steep trait can all but copy
RIDGE = 0.1  # on the slopes
_GRID = np.linspace(-2.8, 2.8, 15)


def follows_one_trait(fitter: Fitter, fits: list[Fit], k: int, best_gain: float) -> bool:
    """Whether a trait does clearly better than 2 or k groups, and about as well as any number.

    Gains are in nats a row, and the best has been charged for its parameters.
    """
    if not fitter.terms.slot_weights.any() or (trait := LatentTrait(fitter)).parameters < 3:
        return False
    two, chosen = (
        fits[0].loss - f.loss + _lost_by_shrinking(fitter, f) for f in (fits[1], fits[k - 1])
    )
    # Enough slices copy any trait, but then they blur into each other.
    rival = max(two, chosen - fitter.doubt(fits[k - 1]))
    needed = max(
        rival + max(LEAD, 3 / fitter.rows),
        best_gain + trait.parameters / fitter.rows - max(best_gain - rival, 0) / 10,
    )
    before = 0.0
    for gain in trait.gains():
        if gain >= needed or gain + ROUNDS * (gain - before) < needed:
            break
        before = gain
    return gain >= needed


def _lost_by_shrinking(fitter: Fitter, fit: Fit) -> float:
    """The trait's shares are not shrunk, so the groups are given back what that costs theirs."""
    terms, counts = fitter.terms, fitter.totals(fit.shares).counts
    plain = -np.log((counts + 1e-12) / (terms.by_feature(counts) + 1e-12))
    excess = fit.mixture.centres.by_slot - plain * terms.slot_weights[:, None]
    return float((counts * excess).sum()) / fitter.rows


class LatentTrait:
    def __init__(self, fitter: Fitter) -> None:
        terms, summaries, self._rows = fitter.terms, fitter.pieces.summaries, fitter.pieces.rows
        varies = (terms.slot_weights > 0) & (terms.slot_shares < 1)
        slots = largest(sums(summaries.slots, summaries.counts, len(varies)) * varies, MOST_VALUES)
        self._values = tabulated(summaries, slots)  # [piece, value]
        self._weights, features = terms.slot_weights[slots], terms.slot_feature[slots]
        self._alike = (features[:, None] == features).astype(float)  # [value, value]
        numbers = fitter.spread.numbers
        scatter = numbers.T * self._rows @ numbers
        self._numbers = numbers @ leading_axes(scatter, MOST_NUMBERS)[1]
        self.parameters = len(slots) - len(np.unique(features)) + self._numbers.shape[1]

    def gains(self) -> Iterator[float]:
        """After each round: the log likelihood for each row, over that of independent columns."""
        values, numbers, rows = self._values, self._numbers, self._rows
        counts = rows @ values
        overall = counts / (self._alike @ counts)
        weighted = values.T * rows
        predictor = np.linalg.solve(
            numbers.T * rows @ numbers + np.eye(numbers.shape[1]), numbers.T * rows
        )
        lines, shares = np.c_[np.log(overall), 0 * overall], self._first_shares(overall)
        for _ in range(ROUNDS):
            lines = self._improved(lines, weighted @ shares)
            by_value = -np.log(self._chances(lines) / overall[:, None]) * self._weights[:, None]
            expected = numbers @ (predictor @ (shares @ _GRID))
            variance = max(1 - rows @ expected**2 / rows.sum(), 0.05)
            prior = (_GRID - expected[:, None]) ** 2 / (2 * variance)
            shares, losses = shares_of(values @ by_value + prior)
            yield float(rows @ (shares_of(prior)[1] - losses) / rows.sum())

    def _first_shares(self, overall: Floats) -> Floats:
        """[piece, grid point], from the values' first principal axis."""
        gaps = (self._values - self._values @ self._alike * overall) / np.sqrt(overall)
        variance, axis = leading_axes(gaps.T * self._rows @ gaps / self._rows.sum(), 1)
        scores = gaps @ axis / np.sqrt(variance + 1e-9)
        return shares_of((0.9 * scores - _GRID) ** 2 / 0.4)[0]

    def _chances(self, lines: Floats) -> Floats:
        """[value, grid point]; `lines` is [value, intercept | slope]."""
        odds = np.exp(lines[:, :1] + lines[:, 1:] * _GRID)
        return np.asarray(odds / (self._alike @ odds))

    def _improved(self, lines: Floats, counts: Floats) -> Floats:
        """A few of Newton's steps toward these counts, [value, grid point]."""
        powers, ridge = _GRID[:, None] ** np.arange(3), np.array([1e-3, RIDGE])
        for _ in range(4):
            expected = self._chances(lines) * (self._alike @ counts)
            curvature = (expected @ powers)[:, [[0, 1], [1, 2]]] + np.diag(ridge)
            slope = (counts - expected) @ powers[:, :2] - lines * ridge
            lines = lines + np.linalg.solve(curvature, slope[..., None])[..., 0].clip(-1, 1)
        return lines
