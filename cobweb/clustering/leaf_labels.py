"""From a mixture that fits the sample to a group for every leaf."""

import math
from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, MEAN, NONE, ROOT, Floats, Hierarchy, Ints, Summaries
from cobweb.engine.arrays import owners_of, slices, sums
from cobweb.engine.mixture import ComponentParams, SufficientStats, accumulate_stats, resp_of
from cobweb.engine.parallel import each
from cobweb.mixture.evidence import Evidence
from cobweb.mixture.factors import Factors
from cobweb.mixture.m_step import m_step
from cobweb.mixture.model import Mixture, likeliest
from cobweb.mixture.sample import LeafSample
from cobweb.mixture.selection import Selection
from cobweb.mixture.walls import Walls

_BLOCK_LOSSES = 1 << 19
_MISMATCH = 1e4  # nats, in a group that is kept for one leaf


class LeafLabels(NamedTuple):
    mixture: Mixture
    leaves: Ints
    labels: Ints  # by leaf: its likeliest group
    losses: Floats  # by leaf: its mean loss there
    stats: SufficientStats  # of the leaves with each label
    weights: Floats  # by label: that of its rows


class LeafLabeller:
    """Goes through the leaves a block at a time, so that a large tree takes little memory."""

    def __init__(self, hierarchy: Hierarchy, leaves: Ints, evidence: Evidence) -> None:
        self._hierarchy = hierarchy
        self._leaves = leaves
        self._evidence = evidence
        self._spec = evidence.plain_spec
        self._pins = np.full(len(leaves), NONE)  # by leaf: a group that it must have

    def label_all(self, sample: LeafSample, selection: Selection) -> LeafLabels:
        """By a mixture like the fit's, which also heeds the values that the search passed over."""
        mixture = self._widened(sample, selection)
        if not math.isclose(sample.rows.sum(), self._hierarchy.effective_sizes(ROOT)):
            mixture = self._refitted(mixture, selection.fit.factors)
        return self._label(self._evidence.plain(mixture))

    def label_sample(self, sample: LeafSample, selection: Selection) -> Ints:
        """The same for the sampled leaves, with no pass over the others."""
        mixture = self._evidence.plain(self._widened(sample, selection))
        return likeliest(mixture.losses(sample.summaries))

    def label_within(self, sample: LeafSample, selection: Selection, walls: Walls) -> LeafLabels:
        """All the leaves, by a mixture like the fit's that has these walls."""
        mixture = self._evidence.plain(self._widened(sample, selection))
        return self.label_by(mixture._replace(walls=walls))

    def label_by(self, mixture: Mixture) -> LeafLabels:
        """All the leaves, by this mixture as it is."""
        return self._sweep(mixture, self._leaves, self._pins)

    def label_part(self, places: Ints, mixture: Mixture, narrowed_slots: Ints) -> LeafLabels:
        """The leaves at these places, by a mixture of the narrowed slots."""
        pins = np.full(len(places), NONE)
        return self._sweep(mixture, self._leaves[places], pins, narrowed_slots)

    def _widened(self, sample: LeafSample, selection: Selection) -> Mixture:
        spec = self._evidence.spec
        em = selection.search.em
        fit = selection.fit
        stats = spec.empty_stats(fit.k)
        accumulate_stats(self._evidence.of(sample.summaries), em.scaled(fit.resp), stats)
        return m_step(spec, stats, fit.factors, em.answered(fit.resp))

    def _refitted(self, mixture: Mixture, factors: Factors) -> Mixture:
        """One more round, on all the rows."""
        spec = self._evidence.spec
        stats = spec.empty_stats(mixture.k)
        answered = np.zeros(mixture.rates.shape)
        scaling = self._hierarchy.effective_sizes(self._leaves) / self._hierarchy.sizes(
            self._leaves
        )

        def e_step(block: slice) -> tuple[Summaries, Floats, Floats]:
            summaries = self._hierarchy.summaries(self._leaves[block])
            seen = self._evidence.of(summaries)
            answers = mixture.sections.answers(summaries)
            resp = resp_of(mixture.bounded_losses(seen, answers))[0] * scaling[block, None]
            return seen, resp, answers.given.T * summaries.sizes @ resp

        for seen, resp, given in each(e_step, self._blocks(len(self._leaves), mixture.k)):
            accumulate_stats(seen, resp, stats)
            answered += given
        return m_step(spec, stats, factors, answered)

    def _label(self, mixture: Mixture) -> LeafLabels:
        """A group that is no leaf's likeliest is given a leaf that fits badly elsewhere."""
        labelled = self.label_by(mixture)
        is_tried = np.zeros(len(self._leaves), bool)
        is_kept = np.zeros(mixture.k, bool)
        while len(empty := np.flatnonzero(labelled.stats.sizes == 0)):
            sizes = self._hierarchy.sizes(self._leaves)
            worst = np.lexsort((-labelled.losses.round(7), sizes, is_tried))
            is_spare = ~is_tried & ~is_kept[labelled.labels]
            each_groups_best = np.unique(labelled.labels[worst[::-1]], return_index=True)[1]
            is_spare[worst[::-1][each_groups_best]] = False
            misfits = worst[is_spare[worst]][: len(empty)]
            if len(misfits) == 0:
                break
            groups = empty[: len(misfits)]
            is_tried[misfits] = True
            # No group can take just the rows that a cap has pooled, so such a leaf is pinned.
            is_pooled = self._spec.is_mixed(self._hierarchy.summaries(self._leaves[misfits]))
            is_kept[groups] = True
            self._pins[misfits[is_pooled]] = groups[is_pooled]
            mixture = self._keeping(labelled, misfits[~is_pooled], groups[~is_pooled])
            labelled = self.label_by(mixture)
        return labelled

    def _sweep(
        self, mixture: Mixture, leaves: Ints, pins: Ints, slots: Ints | None = None
    ) -> LeafLabels:
        labels = np.empty(len(leaves), np.int64)
        least = np.empty(len(leaves))
        stats = self._spec.empty_stats(mixture.k)

        def label(block: slice) -> tuple[Summaries, Floats]:
            summaries = self._hierarchy.summaries(leaves[block])
            seen = summaries if slots is None else summaries._replace(slots=slots[summaries.slots])
            losses = mixture.losses(seen)
            labels[block] = np.where(pins[block] == NONE, likeliest(losses), pins[block])
            best = np.arange(len(losses)), labels[block]
            least[block] = losses[best]
            resp = np.zeros(losses.shape)
            resp[best] = 1
            return summaries, resp

        for summaries, resp in each(label, self._blocks(len(leaves), mixture.k)):
            accumulate_stats(summaries, resp, stats)
        weights = sums(labels, self._hierarchy.weights(leaves), mixture.k)
        return LeafLabels(mixture, leaves, labels, least, stats, weights)

    def _blocks(self, n_leaves: int, k: int) -> list[slice]:
        width = k + 3 * (len(self._spec.weights) + len(self._evidence.categories.members))
        step = max(1, _BLOCK_LOSSES // width)
        return slices(n_leaves, step)

    def _keeping(self, labelled: LeafLabels, misfits: Ints, groups: Ints) -> Mixture:
        """The mixture in which each of these groups takes one leaf, and only rows equal to it."""
        spec = self._spec
        summaries = self._hierarchy.summaries(self._leaves[misfits])
        components = ComponentParams(*(array.copy() for array in labelled.mixture.components))
        mixture = labelled.mixture._replace(components=components)
        owners = owners_of(summaries.starts)
        moments = mixture.bounds.apply(summaries).moments
        components.by_slot[:, groups] = _MISMATCH
        shares = summaries.counts / summaries.sizes[owners]
        components.by_slot[summaries.slots, groups[owners]] -= 2 * _MISMATCH * shares
        components.by_slot[:, groups] *= spec.slot_weights[:, None] > 0
        known = moments[:, KNOWN] / summaries.sizes[:, None]
        components.by_number[groups] = _MISMATCH * (1 - 2 * known) * spec.is_shaping
        components.means[groups] = moments[:, MEAN]
        components.scales[groups] = 0
        components.half_precision[groups] = (
            _MISMATCH**3 / spec.variances * spec.is_shaping * (known > 0)
        )
        own = mixture.losses(summaries)[np.arange(len(groups)), groups]
        components.base[groups] += labelled.losses[misfits] - own - 1
        return mixture
