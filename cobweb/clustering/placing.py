"""From the groups of the pieces to a group for every leaf."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cobweb.clustering.estimating import estimate
from cobweb.clustering.factors import Factors
from cobweb.clustering.mixture import Mixture, likeliest
from cobweb.clustering.terms import Terms
from cobweb.engine import KNOWN, MEAN, Floats, Hierarchy, Ints, Summaries
from cobweb.engine.arrays import owners_of
from cobweb.engine.groups import Centres, Totals, add_up, shares_of

_BLOCK_LOSSES = 1 << 19
_MISMATCH = 1e4  # nats, in a group that is kept for one leaf


class Placing(NamedTuple):
    mixture: Mixture
    labels: Ints  # by leaf: its likeliest group
    losses: Floats  # by leaf: its mean loss there
    totals: Totals  # of the leaves with each label


class Placer:
    def __init__(self, hierarchy: Hierarchy, leaves: Ints, terms: Terms) -> None:
        self._hierarchy, self._leaves, self._terms = hierarchy, leaves, terms
        self._pins = np.full(len(leaves), -1)  # by leaf: a group that it must have

    def refitted(self, mixture: Mixture, factors: Factors) -> Mixture:
        """One more round, on all the rows."""
        totals, answered = self._terms.no_totals(mixture.k), np.zeros(mixture.rates.shape)
        for _, summaries in self._blocks(mixture.k):
            seen, answers = mixture.limits.apply(summaries), mixture.sections.answers(summaries)
            shares = shares_of(mixture.limited_losses(seen, answers))[0]
            add_up(seen, shares, totals)
            answered += answers.given.T * summaries.sizes @ shares
        return estimate(self._terms, totals, factors, answered)

    def place(self, mixture: Mixture) -> Placing:
        """A group that is no leaf's likeliest is given a leaf that fits badly elsewhere."""
        placing, is_tried = self._sweep(mixture), np.zeros(len(self._leaves), bool)
        is_kept = np.zeros(mixture.k, bool)
        while len(empty := np.flatnonzero(placing.totals.sizes == 0)):
            sizes = self._hierarchy.sizes(self._leaves)
            worst = np.lexsort((-placing.losses.round(7), sizes, is_tried))
            is_spare = ~is_tried & ~is_kept[placing.labels]
            each_groups_best = np.unique(placing.labels[worst[::-1]], return_index=True)[1]
            is_spare[worst[::-1][each_groups_best]] = False
            if len(misfits := worst[is_spare[worst]][: len(empty)]) == 0:
                break
            groups, is_tried[misfits] = empty[: len(misfits)], True
            # No group can take just the rows that a cap has pooled, so such a leaf is pinned.
            is_pooled = self._terms.is_mixed(self._hierarchy.summaries(self._leaves[misfits]))
            is_kept[groups], self._pins[misfits[is_pooled]] = True, groups[is_pooled]
            placing = self._sweep(self._keeping(placing, misfits[~is_pooled], groups[~is_pooled]))
        return placing

    def _sweep(self, mixture: Mixture) -> Placing:
        labels, least = np.empty(len(self._leaves), np.int64), np.empty(len(self._leaves))
        totals = self._terms.no_totals(mixture.k)
        for block, summaries in self._blocks(mixture.k):
            losses = mixture.losses(summaries)
            labels[block] = np.where(self._pins[block] < 0, likeliest(losses), self._pins[block])
            best = np.arange(len(losses)), labels[block]
            least[block], shares = losses[best], np.zeros(losses.shape)
            shares[best] = 1
            add_up(summaries, shares, totals)
        return Placing(mixture, labels, least, totals)

    def _blocks(self, k: int) -> Iterator[tuple[slice, Summaries]]:
        step = max(1, _BLOCK_LOSSES // (k + 3 * len(self._terms.weights)))
        for start in range(0, len(self._leaves), step):
            block = slice(start, start + step)
            yield block, self._hierarchy.summaries(self._leaves[block])

    def _keeping(self, placing: Placing, misfits: Ints, groups: Ints) -> Mixture:
        """The mixture in which each of these groups takes one leaf, and only rows equal to it."""
        terms, summaries = self._terms, self._hierarchy.summaries(self._leaves[misfits])
        centres = Centres(*(array.copy() for array in placing.mixture.centres))
        mixture = placing.mixture._replace(centres=centres)
        owners, moments = owners_of(summaries.starts), mixture.limits.apply(summaries).moments
        centres.by_slot[:, groups] = _MISMATCH
        shares = summaries.counts / summaries.sizes[owners]
        centres.by_slot[summaries.slots, groups[owners]] -= 2 * _MISMATCH * shares
        centres.by_slot[:, groups] *= terms.slot_weights[:, None] > 0
        known = moments[:, KNOWN] / summaries.sizes[:, None]
        centres.by_number[groups] = _MISMATCH * (1 - 2 * known) * terms.is_shaping
        centres.means[groups], centres.scales[groups] = moments[:, MEAN], 0
        centres.steepness[groups] = _MISMATCH**3 / terms.variances * terms.is_shaping * (known > 0)
        own = mixture.losses(summaries)[np.arange(len(groups)), groups]
        centres.base[groups] += placing.losses[misfits] - own - 1
        return mixture
