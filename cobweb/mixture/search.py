"""Finding the likeliest mixture: many starts get a few steps of EM, and the best go on."""

from dataclasses import replace
from typing import Self

import numpy as np

from cobweb.engine import Floats
from cobweb.mixture.em import EM, Fit
from cobweb.mixture.features import FeatureSpec
from cobweb.mixture.projection import Projection
from cobweb.mixture.sample import LeafSample
from cobweb.mixture.starts import Starts

SPARE_GROUPS = 12  # one start has this many more groups than are wanted, and merges them
ROUNDS = ((3, 2), (1, 4))  # how many starts go on, and for how many steps; more gained nothing
MANY_GROUPS = 40  # beyond this, further starts cost much and rarely win
MISFITS = 0.015  # of the rows


class Search:
    """Fits of any number of groups to one sample. A fit with a group under `min_rows` loses."""

    def __init__(self, em: EM, projection: Projection, starts: Starts, min_rows: float) -> None:
        self.em = em
        self.projection = projection
        self.starts = starts
        self.min_rows = min_rows

    @classmethod
    def of(cls, spec: FeatureSpec, sample: LeafSample, min_rows: float = 0.0) -> Self:
        projection = Projection(spec, sample)
        return cls(EM(spec, sample), projection, Starts(spec, sample, projection), min_rows)

    @property
    def has_factors(self) -> bool:
        return len(self.em.spec.correlated) > 1

    def without_factors(self) -> "Search":
        """The same search for a mixture whose columns are independent within each group."""
        spec = self.em.spec
        em = EM(replace(spec, correlated=spec.correlated[:0]), self.em.sample)
        return Search(em, self.projection, self.starts, self.min_rows)

    def reweighted(self, rows: Floats) -> "Search":
        return Search.of(self.em.spec, self.em.sample._replace(rows=rows), self.min_rows)

    def best(self, k: int) -> Fit:
        em = self.em
        if k == 1:
            return em.one_group()
        fits = [self._from_more(k)]
        if k > MANY_GROUPS:
            return em.improve(min(*fits, *self.started(k, 1), key=self.rank), 3)
        fits += self.started(k)
        for kept, max_iter in ROUNDS:
            fits = [em.improve(fit, max_iter) for fit in sorted(fits, key=self.rank)[:kept]]
        moved = self.with_misfits(em.improve(self.merged(fits[0], 1), 1))
        return min(fits[0], em.improve(moved, 3), key=self.rank)

    def quick(self, k: int) -> Fit:
        """From the starts of k groups alone."""
        return self.em.improve(min(self.started(k), key=self.rank), 3)

    def ladder(self, most: int) -> list[Fit]:
        """A quick fit for each k from 2 to `most`. Each may start from one of its neighbours."""
        fits: list[Fit] = []
        for k in range(most, 1, -1):
            merged = self.merged(fits[-1], 1) if fits else self._from_more(k)
            tries = [merged, *self.started(k)]
            fits.append(self.em.improve(min(tries, key=self.rank), 3))
        fits.reverse()
        for place in range(1, len(fits) // 2):
            grown = self.em.step(self.with_misfits(fits[place - 1]).resp)
            if self.rank(grown) < self.rank(fits[place]):
                fits[place] = self.em.improve(grown, 3)
        return fits

    def started(self, k: int, n_init: int | None = None) -> list[Fit]:
        return [self.em.start(labels, k) for labels in self.starts.labels(k, n_init)]

    def too_small(self, fit: Fit) -> int:
        """How many of its groups are empty, or under `min_rows`."""
        sizes = np.bincount(fit.labels, self.em.sample.rows, fit.k)
        return int(np.count_nonzero((sizes == 0) | (sizes < self.min_rows - 1e-9)))

    def rank(self, fit: Fit) -> tuple[int, float]:
        """Lower is better. Rounding must not decide between equal fits."""
        return self.too_small(fit), round(fit.loss, 7)

    def merged(self, fit: Fit, merges: int) -> Fit:
        """Join up to this many pairs of groups: those whose rows lose least in each other."""
        rows = fit.resp * self.em.sample.rows[:, None]
        sizes = rows.sum(axis=0) + 1e-9
        crossed = rows.T @ fit.by_group / sizes[:, None] - fit.mixture.components.base
        regrets = crossed - crossed.diagonal()[:, None]
        costs = ((regrets + regrets.T) / (1 / sizes + 1 / sizes[:, None])).round(7)
        np.fill_diagonal(costs, np.inf)
        partners = costs.argmin(axis=1)
        joined: set[int] = set()
        is_kept = np.ones(fit.k, bool)
        resp = fit.resp.copy()
        for group in np.argsort(costs.min(axis=1), kind="stable")[: 2 * merges].tolist():
            partner = int(partners[group])
            if len(joined) < 2 * merges and joined.isdisjoint((group, partner)):
                joined |= {group, partner}
                resp[:, partner] += resp[:, group]
                is_kept[group] = False
        return self.em.step(np.ascontiguousarray(resp[:, is_kept]))

    def with_misfits(self, fit: Fit) -> Fit:
        """One more group, started from the rows that fit worst. k-means overlooks so few."""
        losses = fit.losses.round(7)
        order = np.argsort(-losses)
        last = np.searchsorted(np.cumsum(self.em.sample.rows[order]), MISFITS * self.em.rows)
        resp = np.hstack([fit.resp, np.zeros((len(order), 1))])
        resp[losses >= losses[order[last]]] = np.arange(fit.k + 1) == fit.k
        return self.em.step(resp)

    def _from_more(self, k: int) -> Fit:
        """Start from too many groups, and merge them by the mixture's own measure."""
        more = max(k, min(k + max(SPARE_GROUPS, k // 3), len(self.em.sample.rows), 4 * MANY_GROUPS))
        (fit,) = self.started(more, 1)
        while fit.k > k:
            fit = self.merged(fit, max(1, (fit.k - k) // 2))
        return fit
