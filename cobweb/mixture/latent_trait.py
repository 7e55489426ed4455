"""The pieces' choices: categories, and numbers of a few levels such as 0 and 1, or 1 to 5.

Groups and traits are both scored on this table, so that neither gains from how a choice is written.
A *gain* is the log likelihood for each row, over that of independent choices.
"""

from collections.abc import Iterator
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from cobweb.engine import M2, Floats
from cobweb.engine.arrays import largest, sums, tabulated
from cobweb.engine.mixture import resp_of
from cobweb.mixture.em import Fitter
from cobweb.mixture.factors import leading_axes
from cobweb.support.locks import cached

MOST_VALUES = 300  # the commonest, of the categories and again of the levels
MOST_LEVELS = 7
ROUNDS = 4


class ResponseMatrix:
    def __init__(self, fitter: Fitter) -> None:
        terms = fitter.terms
        summaries = fitter.pieces.summaries
        self.rows = fitter.pieces.rows
        varies = (terms.slot_weights > 0) & (terms.slot_shares < 1)
        slots = largest(sums(summaries.slots, summaries.counts, len(varies)) * varies, MOST_VALUES)
        parts = [
            (tabulated(summaries, slots), terms.slot_feature[slots], terms.slot_weights[slots])
        ]
        slot_weights = terms.slot_weights.copy()
        weights = terms.weights.copy()
        slot_weights[slots] = 0
        for position, levels in _levelled(fitter):
            ones = np.ones(levels.shape[1], int)
            parts.append((levels, ones * (-1 - position), ones * weights[position]))
            weights[position] = 0
        self.values, owners, self.weights = map(np.hstack, zip(*parts, strict=True))
        self._alike = (owners[:, None] == owners).astype(float)  # [value, value]
        self._weighted = self.values.T * self.rows
        self.columns = len(set(owners.tolist()))
        self.free = len(owners) - self.columns  # shares, in one group
        self.overall = self.chances(self._weighted.sum(axis=1))
        correlated = terms.correlated[weights[terms.correlated] > 0]
        self._rest = replace(
            terms, slot_weights=slot_weights, weights=weights, correlated=correlated
        )
        self._pieces = fitter.pieces

    @cached
    def rest(self) -> Fitter:
        """For all the other columns."""
        return Fitter(self._rest, self._pieces)

    def counts(self, shares: Floats) -> Floats:
        """[value, class], from [piece, class]."""
        return np.asarray(self._weighted @ shares)

    def by_column(self, by_value: Floats) -> Floats:
        """For each value, the sum over all the values of its column."""
        return np.asarray(self._alike @ by_value)

    def chances(self, odds: Floats) -> Floats:
        return odds / self.by_column(odds)

    def placed(self, chances: Floats, prior: Floats) -> tuple[Floats, float]:
        """[piece, class] and the gain, from [value, class] and the losses of all else."""
        by_value = np.log(chances / self.overall[:, None]) * self.weights[:, None]
        shares, losses = resp_of(prior - self.values @ by_value)
        return shares, -float(self.rows @ losses / self.rows.sum())

    def regrouped(self, shares: Floats) -> tuple[Floats, float]:
        """These groups, refitted with no share shrunk; and their gain in all the columns."""
        others = self.rest.step(shares).by_group - self._ungrouped_loss
        for _ in range(ROUNDS):
            chances = self.chances(self.counts(shares) + 0.1 * self.overall[:, None])
            shares, gain = self.placed(chances, others)
        return shares, gain

    @cached
    def _ungrouped_loss(self) -> float:
        return self.rest.step(np.ones((len(self.rows), 1))).loss


def _levelled(fitter: Fitter) -> Iterator[tuple[int, Floats]]:
    """Each number that has few levels, with [piece, level]. A pooled mean lies between two."""
    pieces = fitter.pieces
    room = MOST_VALUES
    known = pieces.known
    squares = pieces.summaries.moments[:, M2]
    for position in np.flatnonzero(fitter.terms.weights * fitter.terms.grains).tolist():
        means = pieces.means[:, position]
        levels = np.unique(means[(known[:, position] > 0) & (squares[:, position] == 0)])
        if len(levels) <= min(MOST_LEVELS, room):
            room = room - len(levels)
            ranks = np.arange(len(levels))
            gaps = np.abs(np.interp(means, levels, ranks)[:, None] - ranks)
            yield position, (1 - gaps).clip(0) * known[:, position, None]


# A rival to groups: choices that follow a few hidden numbers, as answers follow moods.
#
# These *traits* are normal, around what a row's own numbers predict. The log odds of each value are
# linear in them. This is Bock's nominal response model, fitted on a lattice of points by expectation
# and maximisation.

MOST_TRAITS = 6
MOST_NUMBERS = 8  # principal axes
RIDGE = 0.1  # on the slopes
_POINTS, _STRIDE = 127, 28  # of Korobov's lattice; this stride fills up to six axes most evenly
_QUANTILES = np.array([NormalDist().inv_cdf((i + 0.5) / _POINTS) for i in range(_POINTS)])
LATTICE = _QUANTILES[np.outer(np.arange(_POINTS), _STRIDE ** np.arange(MOST_TRAITS)) % _POINTS]


class LatentTraitModel:
    def __init__(self, choices: ResponseMatrix) -> None:
        self._choices = choices
        rows = choices.rows
        numbers = choices.rest.spread.numbers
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
        self.shares = resp_of(((self.points**2).sum(axis=1) - 1.8 * scores @ self.points.T) / 0.4)[
            0
        ]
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
        points = self.points
        rows = self._choices.rows
        if not self._numbers.size:
            return np.full((1, _POINTS), np.log(_POINTS))
        expected = self._numbers @ (self._predictor @ (self.shares @ points))
        left = np.eye(points.shape[1]) - expected.T * rows @ expected / rows.sum()
        variances, axes = np.linalg.eigh(left)
        pulls = points @ (axes / variances.clip(0.05) @ axes.T)
        losses = ((pulls - points) * points).sum(axis=1) / 2 - expected @ pulls.T
        return np.asarray(losses - resp_of(losses)[1][:, None])

    def _fit_lines(self, counts: Floats) -> None:
        """A few of Newton's steps toward these counts, [value, point]."""
        basis = self._basis
        width = self._basis.shape[1]
        totals = self._choices.by_column(counts)
        products = (basis[:, :, None] * basis[:, None]).reshape(_POINTS, -1)
        ridge = np.r_[1e-3, np.full(width - 1, RIDGE)]
        for _ in range(3):
            expected = self.chances * totals
            curvature = (expected @ products).reshape(-1, width, width) + np.diag(ridge)
            slope = (counts - expected) @ basis - self._lines * ridge
            self._lines += np.linalg.solve(curvature, slope[..., None])[..., 0].clip(-1, 1)

    def _align(self, counts: Floats) -> None:
        """Put a column's values on one line through the traits, as the steps of a scale are."""
        choices = self._choices
        count = self.points.shape[1]
        slopes = self._lines[:, 1 : 1 + count]
        overall = choices.overall[:, None]
        slopes -= choices.by_column(slopes * overall)
        scatter = choices.by_column(
            (slopes[:, :, None] * (slopes * overall)[:, None]).reshape(len(slopes), -1)
        )
        line = np.linalg.eigh(scatter.reshape(-1, count, count))[1][:, :, -1]
        slopes[:] = line * (slopes * line).sum(axis=1, keepdims=True)
        totals = choices.by_column(counts)
        for _ in range(3):
            self._lines[:, 0] += np.log(counts.sum(axis=1) / (self.chances * totals).sum(axis=1))


def _first_scores(choices: ResponseMatrix, numbers: Floats) -> Floats:
    """[piece, trait]: the principal axes that are longer than chance makes them, or the first."""
    rows = choices.rows
    overall = choices.overall
    gaps = (choices.values - choices.by_column(choices.values.T).T * overall) / np.sqrt(overall)
    gaps = np.c_[gaps, numbers]
    variances, axes = leading_axes(gaps.T * rows @ gaps / rows.sum(), MOST_TRAITS)
    edge = (1 + np.sqrt(choices.free / rows.sum())) ** 2  # Marchenko and Pastur's
    count = max(1, np.count_nonzero(variances > edge))
    return np.asarray(gaps @ axes[:, :count] / np.sqrt(variances[:count] + 1e-9))
