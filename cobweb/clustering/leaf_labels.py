"""From the groups of the pieces to a group for every leaf."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, MEAN, Floats, Hierarchy, Ints, Summaries
from cobweb.engine.arrays import owners_of
from cobweb.engine.mixture import ComponentParams, SufficientStats, accumulate_stats, resp_of
from cobweb.mixture.factors import Factors
from cobweb.mixture.features import FeatureSpec
from cobweb.mixture.m_step import m_step
from cobweb.mixture.model import Mixture, likeliest

_BLOCK_LOSSES = 1 << 19
_MISMATCH = 1e4  # nats, in a group that is kept for one leaf


class Placing(NamedTuple):
    mixture: Mixture
    labels: Ints  # by leaf: its likeliest group
    losses: Floats  # by leaf: its mean loss there
    totals: SufficientStats  # of the leaves with each label


class Placer:
    def __init__(self, hierarchy: Hierarchy, leaves: Ints, terms: FeatureSpec) -> None:
        self._hierarchy = hierarchy
        self._leaves = leaves
        self._terms = terms
        self._pins = np.full(len(leaves), -1)  # by leaf: a group that it must have

    def refitted(self, mixture: Mixture, factors: Factors) -> Mixture:
        """One more round, on all the rows."""
        totals = self._terms.no_totals(mixture.k)
        answered = np.zeros(mixture.rates.shape)
        for _, summaries in self._blocks(mixture.k):
            seen = mixture.limits.apply(summaries)
            answers = mixture.sections.answers(summaries)
            shares = resp_of(mixture.limited_losses(seen, answers))[0]
            accumulate_stats(seen, shares, totals)
            answered += answers.given.T * summaries.sizes @ shares
        return m_step(self._terms, totals, factors, answered)

    def place(self, mixture: Mixture) -> Placing:
        """A group that is no leaf's likeliest is given a leaf that fits badly elsewhere."""
        placing = self._sweep(mixture)
        is_tried = np.zeros(len(self._leaves), bool)
        is_kept = np.zeros(mixture.k, bool)
        while len(empty := np.flatnonzero(placing.totals.sizes == 0)):
            sizes = self._hierarchy.sizes(self._leaves)
            worst = np.lexsort((-placing.losses.round(7), sizes, is_tried))
            is_spare = ~is_tried & ~is_kept[placing.labels]
            each_groups_best = np.unique(placing.labels[worst[::-1]], return_index=True)[1]
            is_spare[worst[::-1][each_groups_best]] = False
            if len(misfits := worst[is_spare[worst]][: len(empty)]) == 0:
                break
            groups = empty[: len(misfits)]
            is_tried[misfits] = True
            # No group can take just the rows that a cap has pooled, so such a leaf is pinned.
            is_pooled = self._terms.is_mixed(self._hierarchy.summaries(self._leaves[misfits]))
            is_kept[groups] = True
            self._pins[misfits[is_pooled]] = groups[is_pooled]
            placing = self._sweep(self._keeping(placing, misfits[~is_pooled], groups[~is_pooled]))
        return placing

    def _sweep(self, mixture: Mixture) -> Placing:
        labels = np.empty(len(self._leaves), np.int64)
        least = np.empty(len(self._leaves))
        totals = self._terms.no_totals(mixture.k)
        for block, summaries in self._blocks(mixture.k):
            losses = mixture.losses(summaries)
            labels[block] = np.where(self._pins[block] < 0, likeliest(losses), self._pins[block])
            best = np.arange(len(losses)), labels[block]
            least[block] = losses[best]
            shares = np.zeros(losses.shape)
            shares[best] = 1
            accumulate_stats(summaries, shares, totals)
        return Placing(mixture, labels, least, totals)

    def _blocks(self, k: int) -> Iterator[tuple[slice, Summaries]]:
        step = max(1, _BLOCK_LOSSES // (k + 3 * len(self._terms.weights)))
        for start in range(0, len(self._leaves), step):
            block = slice(start, start + step)
            yield block, self._hierarchy.summaries(self._leaves[block])

    def _keeping(self, placing: Placing, misfits: Ints, groups: Ints) -> Mixture:
        """The mixture in which each of these groups takes one leaf, and only rows equal to it."""
        terms = self._terms
        summaries = self._hierarchy.summaries(self._leaves[misfits])
        centres = ComponentParams(*(array.copy() for array in placing.mixture.centres))
        mixture = placing.mixture._replace(centres=centres)
        owners = owners_of(summaries.starts)
        moments = mixture.limits.apply(summaries).moments
        centres.by_slot[:, groups] = _MISMATCH
        shares = summaries.counts / summaries.sizes[owners]
        centres.by_slot[summaries.slots, groups[owners]] -= 2 * _MISMATCH * shares
        centres.by_slot[:, groups] *= terms.slot_weights[:, None] > 0
        known = moments[:, KNOWN] / summaries.sizes[:, None]
        centres.by_number[groups] = _MISMATCH * (1 - 2 * known) * terms.is_shaping
        centres.means[groups] = moments[:, MEAN]
        centres.scales[groups] = 0
        centres.half_precision[groups] = (
            _MISMATCH**3 / terms.variances * terms.is_shaping * (known > 0)
        )
        own = mixture.losses(summaries)[np.arange(len(groups)), groups]
        centres.base[groups] += placing.losses[misfits] - own - 1
        return mixture
