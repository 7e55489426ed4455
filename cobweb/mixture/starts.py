"""First guesses at the groups: the tree's top concepts, and k-means on a small map of the rows."""

import heapq
from collections.abc import Iterator

import numpy as np

from cobweb.engine import KNOWN, MEAN, ROOT, Floats, Hierarchy, Ints, Summaries
from cobweb.engine.arrays import largest, sums, tabulated
from cobweb.engine.mixture import k_means, scattered
from cobweb.mixture.factors import leading_axes
from cobweb.mixture.features import FeatureSpec
from cobweb.mixture.sample import LeafSample

AXES = 24
MAPPED_VALUES = 600  # the commonest
MAPPED_NUMBERS = 1000
WHITENING = 0.6  # the variance below which an axis is no longer stretched
ROUNDS = 10
CLUMPY = 0.3  # nats; an even spread has 0.18


class PCAInit:
    """The pieces along the principal axes of their standardised numbers and one-hot values."""

    def __init__(self, terms: FeatureSpec, pieces: LeafSample) -> None:
        self._terms = terms
        summaries = pieces.summaries
        commonness = sums(summaries.slots, summaries.counts, len(terms.slot_weights))
        self._slots = largest(commonness * (terms.slot_weights > 0), MAPPED_VALUES)
        weights = terms.weights / terms.variances
        for side in (0, 1):
            weights[terms.circles.across + side] = terms.circles.weights * 1.5
        self._positions = largest(pieces.rows @ pieces.known * (weights > 0), MAPPED_NUMBERS)
        self._scales = np.sqrt(weights[self._positions])

        table = self._table(summaries)
        rows = pieces.rows / pieces.rows.sum()
        self._middle = rows @ table
        table -= self._middle
        weighted = table * np.sqrt(rows)[:, None]
        variances, self._axes = leading_axes(weighted.T @ weighted, AXES)
        self._points = np.ascontiguousarray((table @ self._axes).T)  # [axis, piece]
        self._whitened = self._points / np.sqrt(variances + WHITENING)[:, None]
        self._clumpy = _clumpiest(terms, pieces)

    def place(self, summaries: Summaries) -> Floats:
        """[summary, axis]."""
        return np.asarray((self._table(summaries) - self._middle) @ self._axes)

    def around(self, centres: Floats, rows: Floats) -> Ints:
        """Each piece's nearest centre, once the centres have moved to their pieces."""
        return k_means(self._points, rows, centres, 2)

    def drawn(self, k: int, rows: Floats, rng: np.random.Generator, draws: int) -> Iterator[Ints]:
        """k-means from pieces that lie far apart.

        Every other draw is on the whitened map, which finds long, thin groups. Some more are on
        the clumpiest numbers alone, since noise beside them would hide their gaps.
        """
        views = [(self._points, self._whitened)[draw % 2] for draw in range(draws)]
        for points in views + [self._clumpy] * (len(self._clumpy) > 0) * -(-draws // 5):
            yield k_means(points, rows, scattered(points, rows, rng.random((k, 3))), ROUNDS)

    def _table(self, summaries: Summaries) -> Floats:
        terms = self._terms
        means = summaries.moments[:, MEAN]
        known = summaries.moments[:, KNOWN] / summaries.sizes[:, None]
        parts = [
            tabulated(summaries, self._slots) * np.sqrt(terms.slot_weights[self._slots]),
            (known * (means - terms.means))[:, self._positions] * self._scales,
            (known[:, terms.point_masses.plain] - known[:, terms.point_masses.transformed])
            * np.sqrt(2),
            terms.sections.answers(summaries).given * np.sqrt(2),
        ]
        return np.hstack(parts)


def _clumpiest(terms: FeatureSpec, pieces: LeafSample) -> Floats:
    """[axis, piece]: the numbers whose entropy lies far below a bell's, stretched by how far."""
    at = terms.correlated
    bins = 200
    weights = pieces.known[:, at] * pieces.rows[:, None]
    numbers = (pieces.means - terms.means)[:, at] / np.sqrt(terms.variances[at]) * (weights > 0)
    widths = np.sqrt(2 * np.pi * terms.grains / terms.variances)[at].clip(0.1)
    places = (numbers / widths + bins / 2).astype(int).clip(0, bins - 1) + bins * np.arange(len(at))
    counts = sums(places.ravel(), weights.ravel(), bins * len(at)).reshape(-1, bins)
    cells = np.maximum(counts.sum(axis=1), 1)
    entropies = -(counts * np.log(np.maximum(counts, 1e-9) / cells[:, None])).sum(axis=1) / cells
    by_chance = np.count_nonzero(counts, axis=1) / cells
    lacks = np.log(2 * np.pi * np.e) / 2 - np.log(widths) - entropies - by_chance
    chosen = largest(lacks * (lacks > CLUMPY), 3)
    return np.ascontiguousarray((numbers[:, chosen] * np.exp(2 * lacks[chosen])).T)


def frontier(hierarchy: Hierarchy, size: int) -> Ints:
    """At least `size` concepts that cover the tree, or its leaves; the most mixed are opened."""
    leaves: list[int] = []
    queue = [(0.0, 0, ROOT)]
    while queue and len(queue) + len(leaves) < max(size, 2):
        children = np.array(hierarchy.children(heapq.heappop(queue)[2]))
        for child, amount in zip(children, hierarchy.mixedness(children), strict=True):
            if hierarchy.heights(child) == 0:
                leaves.append(child)
            else:
                rank = -float(np.float32(amount)), int(hierarchy.ids(child))
                heapq.heappush(queue, (*rank, child))
    return np.array([*leaves, *(index for _, _, index in queue)])
