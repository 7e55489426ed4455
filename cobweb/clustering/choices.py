"""The pieces' choices: categories, and numbers of a few levels such as 0 and 1, or 1 to 5.

Groups and traits are both scored on this table, so that neither gains from how a choice is written.
A *gain* is the log likelihood for each row, over that of independent choices.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cobweb.clustering.fitting import Fitter
from cobweb.engine import M2, Floats
from cobweb.engine.arrays import largest, sums, tabulated
from cobweb.engine.groups import shares_of
from cobweb.support.locks import cached

MOST_VALUES = 300  # the commonest, of the categories and again of the levels
MOST_LEVELS = 7
ROUNDS = 4


class Choices:
    def __init__(self, fitter: Fitter) -> None:
        terms, summaries, self.rows = fitter.terms, fitter.pieces.summaries, fitter.pieces.rows
        varies = (terms.slot_weights > 0) & (terms.slot_shares < 1)
        slots = largest(sums(summaries.slots, summaries.counts, len(varies)) * varies, MOST_VALUES)
        parts = [
            (tabulated(summaries, slots), terms.slot_feature[slots], terms.slot_weights[slots])
        ]
        slot_weights, weights = terms.slot_weights.copy(), terms.weights.copy()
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
        shares, losses = shares_of(prior - self.values @ by_value)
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
    pieces, room = fitter.pieces, MOST_VALUES
    known, squares = pieces.known, pieces.summaries.moments[:, M2]
    for position in np.flatnonzero(fitter.terms.weights * fitter.terms.grains).tolist():
        means = pieces.means[:, position]
        levels = np.unique(means[(known[:, position] > 0) & (squares[:, position] == 0)])
        if len(levels) <= min(MOST_LEVELS, room):
            room, ranks = room - len(levels), np.arange(len(levels))
            gaps = np.abs(np.interp(means, levels, ranks)[:, None] - ranks)
            yield position, (1 - gaps).clip(0) * known[:, position, None]
