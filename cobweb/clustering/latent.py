"""A rival to groups: choices that follow a few hidden numbers, as answers follow moods.

These *traits* are normal, around what a row's own numbers predict. The log odds of each value are
linear in them. This is Bock's nominal response model, fitted on a lattice of points by expectation
and maximisation.
"""

from statistics import NormalDist

import numpy as np

from cobweb.clustering.choices import Choices
from cobweb.clustering.factors import leading_axes
from cobweb.engine import Floats
from cobweb.engine.groups import shares_of

MOST_TRAITS = 6
MOST_NUMBERS = 8  # principal axes
RIDGE = 0.1  # on the slopes
_POINTS, _STRIDE = 127, 28  # of Korobov's lattice; this stride fills up to six axes most evenly
_QUANTILES = np.array([NormalDist().inv_cdf((i + 0.5) / _POINTS) for i in range(_POINTS)])
LATTICE = _QUANTILES[np.outer(np.arange(_POINTS), _STRIDE ** np.arange(MOST_TRAITS)) % _POINTS]


class Traits:
    def __init__(self, choices: Choices) -> None:
        self._choices, rows, numbers = choices, choices.rows, choices.rest.spread.numbers
        self._numbers = numbers @ leading_axes(numbers.T * rows @ numbers, MOST_NUMBERS)[1]
        self._predictor = np.linalg.solve(
            self._numbers.T * rows @ self._numbers + np.eye(self._numbers.shape[1]),
            self._numbers.T * rows,
        )
        scores = _first_scores(choices, self._numbers)
        self.points = LATTICE[:, : scores.shape[1]]
        count = scores.shape[1]
        self.parameters = (
            choices.free + (count - 1) * choices.columns + count * self._numbers.shape[1]
        )
        # [piece, point]: each row starts near its scores.
        self.shares = shares_of(
            ((self.points**2).sum(axis=1) - 1.8 * scores @ self.points.T) / 0.4
        )[0]
        self._basis = np.c_[np.ones(_POINTS), self.points]
        self._lines = np.outer(np.log(choices.overall), np.arange(self._basis.shape[1]) == 0)

    @property
    def chances(self) -> Floats:
        """[value, point]"""
        return self._choices.chances(np.exp((self._lines @ self._basis.T).clip(-50, 50)))

    def improve(self) -> float:
        """Do one round, and return the gain."""
        counts = self._choices.counts(self.shares)
        self._fit_lines(counts)
        self._align(counts)
        self.shares, gain = self._choices.placed(self.chances, self._prior())
        return gain

    def add_groups(self, shares: Floats) -> None:
        """Let the odds also jump from one of these groups, [piece, group], to the next."""
        groups = (self.shares.T * self._choices.rows @ shares).argmax(axis=1)
        self._basis = np.c_[self._basis, np.eye(shares.shape[1])[groups]]
        self._lines = np.pad(self._lines, ((0, 0), (0, shares.shape[1])))

    def _prior(self) -> Floats:
        """[piece, point]: minus the log of its chance, given the piece's numbers."""
        points, rows = self.points, self._choices.rows
        if not self._numbers.size:
            return np.full((1, _POINTS), np.log(_POINTS))
        expected = self._numbers @ (self._predictor @ (self.shares @ points))
        left = np.eye(points.shape[1]) - expected.T * rows @ expected / rows.sum()
        variances, axes = np.linalg.eigh(left)
        pulls = points @ (axes / variances.clip(0.05) @ axes.T)
        losses = ((pulls - points) * points).sum(axis=1) / 2 - expected @ pulls.T
        return np.asarray(losses - shares_of(losses)[1][:, None])

    def _fit_lines(self, counts: Floats) -> None:
        """A few of Newton's steps toward these counts, [value, point]."""
        basis, width, totals = self._basis, self._basis.shape[1], self._choices.by_column(counts)
        products = (basis[:, :, None] * basis[:, None]).reshape(_POINTS, -1)
        ridge = np.r_[1e-3, np.full(width - 1, RIDGE)]
        for _ in range(3):
            expected = self.chances * totals
            curvature = (expected @ products).reshape(-1, width, width) + np.diag(ridge)
            slope = (counts - expected) @ basis - self._lines * ridge
            self._lines += np.linalg.solve(curvature, slope[..., None])[..., 0].clip(-1, 1)

    def _align(self, counts: Floats) -> None:
        """Put a column's values on one line through the traits, as the steps of a scale are."""
        choices, count = self._choices, self.points.shape[1]
        slopes, overall = self._lines[:, 1 : 1 + count], choices.overall[:, None]
        slopes -= choices.by_column(slopes * overall)
        scatter = choices.by_column(
            (slopes[:, :, None] * (slopes * overall)[:, None]).reshape(len(slopes), -1)
        )
        line = np.linalg.eigh(scatter.reshape(-1, count, count))[1][:, :, -1]
        slopes[:] = line * (slopes * line).sum(axis=1, keepdims=True)
        totals = choices.by_column(counts)
        for _ in range(3):
            self._lines[:, 0] += np.log(counts.sum(axis=1) / (self.chances * totals).sum(axis=1))


def _first_scores(choices: Choices, numbers: Floats) -> Floats:
    """[piece, trait]: the principal axes that are longer than chance makes them, or the first."""
    rows, overall = choices.rows, choices.overall
    gaps = (choices.values - choices.by_column(choices.values.T).T * overall) / np.sqrt(overall)
    gaps = np.c_[gaps, numbers]
    variances, axes = leading_axes(gaps.T * rows @ gaps / rows.sum(), MOST_TRAITS)
    edge = (1 + np.sqrt(choices.free / rows.sum())) ** 2  # Marchenko and Pastur's
    count = max(1, np.count_nonzero(variances > edge))
    return np.asarray(gaps @ axes[:, :count] / np.sqrt(variances[:count] + 1e-9))
