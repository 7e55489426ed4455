"""The search for groups where rows have vectors. A cluster of vectors is a *topic*.

Topics are cut from a dendrogram. Any other columns are grouped as usual, apart from the vectors,
and the two groupings are crossed. One step of EM then makes a mixture of the result: further steps
would drift towards the clusters of k-means, which undoes the smoothing.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import Floats, Ints
from cobweb.engine.arrays import sums
from cobweb.mixture.dendrogram import Dendrogram
from cobweb.mixture.em import Fit
from cobweb.mixture.features import FeatureSpec
from cobweb.mixture.sample import SEARCHED_ROWS
from cobweb.mixture.search import Search
from cobweb.mixture.selection import (
    MAX_GROUPS,
    MAX_SUBGROUPS,
    MIN_ROWS,
    Selection,
    bounded,
    choose_k,
    choose_subgroups,
    fit_k,
    per_nat,
)
from cobweb.support.locks import cached

A_SAY = 0.15  # of what one grouping tells for each nat, below which the other does not count
CROSSING_ROWS = 15  # on average; fewer share too few phrases to be named by
STRAYS = 0.5  # of the rows that independence would give a crossing; with fewer it is no group


class Topics(NamedTuple):
    k: int  # not counting the rows that have no vector
    scores: dict[int, float]


class TopicSearch(Search):
    """Fits of any number of groups to a sample that has vectors."""

    @classmethod
    def like(cls, search: Search) -> "TopicSearch":
        return cls(search.em, search.projection, search.starts, search.min_rows)

    def choose(self, max_groups: int, min_share: float) -> Selection:
        """The topics that score best, crossed with the other columns' groups if both have a say."""
        min_rows = bounded(self, min_share).min_rows
        k, scores = self._topics(max_groups, min_rows)
        others = self._others and choose_k(self._others, max_groups, min_share)
        labels = self._labels(k)
        if others and self._per_nat(labels) < A_SAY * _per_nat(others):
            fit = self.fit_of(others.fit.labels)
            return Selection(self, fit, others.scores, others.are_distinct())
        if others and _are_kinds_of_row(others):
            while (crossed := self._crossed(k, others.fit, min_rows)).max() >= max_groups and k > 1:
                k -= 1
            if self._has_rows_for(crossed.max() + 1):
                labels = crossed
                scores = {}
        fit = self._merged_to(self.fit_of(labels), max_groups)
        return Selection(self, fit, scores, has_gaps=fit.k > 1)

    def choose_subgroups(self) -> Fit | None:
        """Subtopics or, if there are none, the subgroups of the other columns."""
        labels = self._labels(self._topics(MAX_SUBGROUPS, self.min_rows).k)
        if not labels.any() and self._others and (fit := choose_subgroups(self._others)):
            labels = fit.labels
        fit = self.fit_of(labels)
        return None if fit.k == 1 or self.too_small(fit) else fit

    def best(self, k: int) -> Fit:
        """The likeliest of k topics, k groups of the other columns, and a crossing of both.

        Likelihood would cut topics ever finer, so they stand alone only near their own number.
        """
        n_topics = k - self._has_blanks
        fits = [self._merged_to(self.fit_of(self._labels(max(n_topics, 1))), k)]
        if self._others and k > 1:
            others = choose_k(self._others, min(k, MAX_GROUPS), 0)
            tells = self._per_nat(fits[0].labels)
            asks_more = n_topics > self._own_k * others.fit.k**0.5  # nearer to that of crossings
            has_room = asks_more or self._has_rows_for(min(self._own_k * others.fit.k, MAX_GROUPS))
            tells_enough = _per_nat(others) > (A_SAY * tells if asks_more else tells / A_SAY)
            if tells_enough or (has_room and _are_kinds_of_row(others)):
                fits = [*([] if asks_more else fits), *self._with_others(k, others.fit)]
        if full := [fit for fit in fits if fit.k == k]:
            return min(full, key=self.rank)
        return super().best(k)  # there are too few different vectors

    # Topics

    @cached
    def _has_vector(self) -> Ints:
        """The places of the leaves that have one, and that a resample has not passed over."""
        sample = self.em.sample
        firsts = [block.axes.start for block in self.em.spec.blocks]
        return np.flatnonzero(sample.known[:, firsts].any(axis=1) & (sample.rows > 1e-5))

    @cached
    def _has_blanks(self) -> bool:
        """Whether enough rows have no vector for those to be a group."""
        sample = self.em.sample
        return bool(self.em.rows - sample.rows[self._has_vector].sum() >= MIN_ROWS - 0.1)

    @cached
    def _dendrogram(self) -> Dendrogram | None:
        if len(self._has_vector) < 2:
            return None
        sample = self.em.sample.subset(self._has_vector)
        return Dendrogram(_points_of(self.em.spec, sample.means, sample.known > 0), sample.rows)

    def _topics(self, most: int, min_rows: float) -> Topics:
        """There is one if the vectors are no more clustered than a normal cloud."""
        if self._dendrogram is None:
            return Topics(1, {})
        scores = self._dendrogram.scores(most - self._has_blanks, min_rows)
        sample = self.em.sample.subset(self._has_vector)
        observations = round(np.clip(self.em.spec.observations(sample), 2, SEARCHED_ROWS))
        zero = _zero_of(self.em.spec)
        most = self._dendrogram.most_beyond_chance(max(scores, default=1), observations, zero)
        scores = {k: score for k, score in scores.items() if k <= most}
        k = max(scores, key=scores.__getitem__, default=1)
        return Topics(k, {1: 0.0} | {n + self._has_blanks: score for n, score in scores.items()})

    @cached
    def _own_k(self) -> int:
        return self._topics(MAX_GROUPS, bounded(self, 0).min_rows).k

    def _labels(self, k: int) -> Ints:
        """By leaf: one of k topics, or one more label for having no vector."""
        labels = np.zeros(len(self.em.sample.rows), np.int64)
        if self._dendrogram:
            topics = self._dendrogram.labels(k)
            labels[:] = (topics.max() + 1) * self._has_blanks
            labels[self._has_vector] = topics
        return labels

    # Beside other columns

    @cached
    def _others(self) -> Search | None:
        """The search in which the vectors have no say, if anything else has."""
        spec = self.em.spec
        weights = spec.weights.copy()
        for block in spec.blocks:
            weights[block.axes] = 0
        if not (weights.any() or spec.slot_weights.any() or len(spec.circles.across)):
            return None
        return Search.of(replace(spec, weights=weights, blocks=()), self.em.sample, self.min_rows)

    def _has_rows_for(self, n_crossings: int) -> bool:
        return bool(self.em.rows >= CROSSING_ROWS * n_crossings)

    def _with_others(self, k: int, others: Fit) -> Iterator[Fit]:
        """k groups of the other columns alone; and the fewest topics that cross these into k."""
        assert self._others is not None
        yield self.fit_of(fit_k(self._others, k).fit.labels)
        n_topics = k - self._has_blanks
        for fewer in range(max(n_topics // others.k, 1), n_topics):
            labels = self._crossed(fewer, others, MIN_ROWS)
            if labels.max() + 1 >= k:
                yield self._merged_to(self.fit_of(labels), k)
                return

    def _crossed(self, k: int, others: Fit, min_rows: float) -> Ints:
        """A label for each of k topics in each other group. Strays join their topic's largest."""
        topics = self._labels(k)
        cells = topics * others.k + others.labels
        sizes = sums(cells, self.em.sample.rows, (topics.max() + 1) * others.k)
        sizes = sizes.reshape(-1, others.k)
        expected = np.outer(sizes.sum(axis=1), sizes.sum(axis=0)) / sizes.sum()
        is_kept = sizes >= np.maximum(STRAYS * expected, min_rows)
        largest = topics * others.k + sizes.argmax(axis=1)[topics]
        return np.unique(np.where(is_kept.ravel()[cells], cells, largest), return_inverse=True)[1]

    def _per_nat(self, labels: Ints) -> float:
        """What these groups tell of the vectors alone."""
        if not (self._others and labels.any()):
            return 0.0
        ours = self.fit_of(labels)
        theirs = self._others.em.start(labels, ours.k)
        gain = self.em.one_group().loss - ours.loss
        gain -= self._others.em.one_group().loss - theirs.loss
        return per_nat(self.em, ours, gain / ours.k**0.5)

    # From labels to a mixture

    def fit_of(self, labels: Ints) -> Fit:
        """Its responsibilities are the labels, so that a further M step changes nothing."""
        labels = np.unique(labels, return_inverse=True)[1]
        resp = (labels[:, None] == np.arange(labels.max() + 1)).astype(float)
        return self.em.step(resp)._replace(resp=resp)

    def _merged_to(self, fit: Fit, k: int) -> Fit:
        while fit.k > k:
            fit = self.merged(fit, 1)
        return fit

    def selection(self, fit: Fit) -> Selection:
        """Of a fit whose k was not chosen. A valley is hard to see among so many axes."""
        has_topics = fit.k > 1 and self._own_k > 1
        return Selection(self, fit, {}, has_gaps=has_topics or None)


def best_topics(search: Search, k: int) -> Fit:
    return TopicSearch.like(search).best(k)


def choose_subtopics(search: Search) -> Fit | None:
    return TopicSearch.like(search).choose_subgroups()


def _points_of(spec: FeatureSpec, means: Floats, is_known: NDArray[np.bool]) -> Floats:
    """[leaf, axis]: the coordinates in all columns of vectors, each scaled as it is weighed."""
    gaps = (means - spec.means) * is_known
    return np.hstack([gaps[:, axes] * _scale(spec, axes) for axes, *_ in spec.blocks])


def _zero_of(spec: FeatureSpec) -> Floats:
    """Where the zero vector lies among those points."""
    return np.hstack(
        [(zero - spec.means[axes]) * _scale(spec, axes) for axes, _, zero in spec.blocks]
    )


def _scale(spec: FeatureSpec, axes: slice) -> float:
    return float(np.sqrt(spec.weights[axes].sum() / spec.variances[axes].sum()))


def _are_kinds_of_row(groups: Selection) -> bool:
    """Whether several columns agree on them, with gaps between. A date's days are no such."""
    return groups.search.projection.has_dependent_columns() and groups.are_distinct()


def _per_nat(selection: Selection) -> float:
    fit = selection.fit
    return per_nat(selection.search.em, fit, selection.scores.get(fit.k, 0.0))
