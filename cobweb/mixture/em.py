"""Expectation and maximisation: shares of pieces give a mixture, which gives better shares."""

from typing import NamedTuple

import numpy as np

from cobweb.engine import Floats, Ints
from cobweb.engine.mixture import SufficientStats, accumulate_stats, resp_of
from cobweb.mixture.factors import Factors, Spread
from cobweb.mixture.features import FeatureSpec
from cobweb.mixture.m_step import m_step
from cobweb.mixture.model import Mixture
from cobweb.mixture.sample import LeafSample
from cobweb.mixture.sections import skipping_losses

# Without this extra weight, rows that skip a section fit any other group as well as their own.
SKIP_BONUS = 0.35
MISFITS = 0.015  # of the rows
SETTLED = 1.5e-3  # nats a row
NUMBER_PARAMETERS = 1.3  # a mean and a shrunk variance, which partly stand in for a factor


def entropy(shares: Floats) -> Floats:
    return np.asarray(-(shares * np.log(np.maximum(shares, 1e-300))).sum(axis=-1))


class Fit(NamedTuple):
    mixture: Mixture
    factors: Factors
    by_group: Floats  # [piece, group]: the loss
    shares: Floats  # the same: P(group | piece)
    losses: Floats  # by piece: minus the log likelihood
    loss: float  # their mean over the rows
    is_settled: bool

    @property
    def unused(self) -> int:
        """How many groups are no piece's likeliest."""
        return self.mixture.k - int(np.count_nonzero(np.bincount(self.shares.argmax(axis=1))))


class Fitter:
    """For pieces that are within the limits of the terms."""

    def __init__(self, terms: FeatureSpec, pieces: LeafSample) -> None:
        self.terms = terms
        self.pieces = pieces
        self.rows = float(pieces.rows.sum())
        self.spread = Spread(terms, pieces)
        self.answers = terms.sections.answers(pieces.summaries)
        self._scaling = (pieces.rows / pieces.summaries.sizes)[:, None]

    def scaled(self, shares: Floats) -> Floats:
        """So that each piece counts as the rows that it stands for."""
        return shares * self._scaling

    def totals(self, shares: Floats) -> SufficientStats:
        totals = self.terms.no_totals(shares.shape[1])
        accumulate_stats(self.pieces.summaries, self.scaled(shares), totals)
        return totals

    def answered(self, shares: Floats) -> Floats:
        return np.asarray(self.answers.given.T * self.pieces.rows @ shares)

    def doubt(self, fit: Fit) -> float:
        """The entropy of a row's group, given its cells."""
        return float(self.pieces.rows @ entropy(fit.shares)) / self.rows

    def step(self, shares: Floats, before: float = np.inf) -> Fit:
        totals = self.totals(shares)
        factors = self.spread.factors(shares, totals)
        mixture = m_step(self.terms, totals, factors, self.answered(shares))
        by_group = mixture.limited_losses(self.pieces.summaries, self.answers)
        if len(mixture.rates):
            by_group += SKIP_BONUS * skipping_losses(self.answers, mixture.rates)
        shares, losses = resp_of(by_group)
        loss = float(self.pieces.rows @ losses) / self.rows
        return Fit(mixture, factors, by_group, shares, losses, loss, abs(before - loss) < SETTLED)

    def start(self, labels: Ints, k: int) -> Fit:
        return self.step((labels[:, None] == np.arange(k)).astype(float))

    def merged(self, fit: Fit, merges: int) -> Fit:
        """Join up to this many pairs of groups: those whose rows lose least in each other."""
        shares = fit.shares * self.pieces.rows[:, None]
        sizes = shares.sum(axis=0) + 1e-9
        crossed = shares.T @ fit.by_group / sizes[:, None] - fit.mixture.centres.base
        regrets = crossed - crossed.diagonal()[:, None]
        costs = (regrets + regrets.T) / (1 / sizes + 1 / sizes[:, None])
        np.fill_diagonal(costs, np.inf)
        partners = costs.argmin(axis=1)
        joined = set[int]()
        is_kept = np.ones(len(sizes), bool)
        shares = fit.shares.copy()
        for group in np.argsort(costs.min(axis=1), kind="stable")[: 2 * merges].tolist():
            pair = {group, partner := int(partners[group])}
            if len(joined) < 2 * merges and joined.isdisjoint(pair):
                joined |= pair
                shares[:, partner] += shares[:, group]
                is_kept[group] = False
        return self.step(np.ascontiguousarray(shares[:, is_kept]))

    def with_misfits(self, fit: Fit) -> Fit:
        """One more group, started from the rows that fit worst. k-means overlooks so few."""
        order = np.argsort(-fit.losses.round(7), kind="stable")
        worst = order[
            : 1 + np.searchsorted(np.cumsum(self.pieces.rows[order]), MISFITS * self.rows)
        ]
        shares = np.hstack([fit.shares, np.zeros((len(order), 1))])
        shares[worst] = np.arange(shares.shape[1]) == fit.mixture.k
        return self.step(shares)

    def improve(self, fit: Fit, rounds: int, keeps_groups: bool = True) -> Fit:
        """With more groups than the rows call for, the likelihood would let some die out."""
        unused = fit.unused if keeps_groups else 0
        for _ in range(rounds):
            if fit.is_settled:
                break
            better = self.step(fit.shares, fit.loss)
            if keeps_groups and better.unused > unused:
                return fit._replace(is_settled=True)
            fit = better
        return fit
