"""Clusters of directions, for every number of them at once. Nothing here is random.

Each direction is first smoothed by its nearest neighbours, which draws a long or bent cluster
together. Ward's method (1963) then joins them, two clusters at a time.
"""

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import Floats, Ints
from cobweb.engine.arrays import sums
from cobweb.mixture.em import entropy
from cobweb.support.locks import cached

NEIGHBOURS = 15  # fewer, among under 400 points
SMOOTHINGS = 2
HEIGHT = 0.5  # above some points, from which their directions are taken, over their spread
THRIFT = 0.58  # the power of the clusters' entropy by which what they explain is divided
BEYOND_NORMAL = 1.3  # times what as many clusters tell of a normal cloud


def unit(points: Floats) -> Floats:
    """Each row scaled to length 1, unless it is zeros."""
    return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-12))


class Dendrogram:
    """The hierarchy of some points, [point, axis], that are measured from their mean."""

    def __init__(self, points: Floats, rows: Floats) -> None:
        # In this order, the result does not depend on that of the points.
        self._points, self._places = np.unique(points.round(9), axis=0, return_inverse=True)
        self._rows = sums(self._places, rows, 0)
        self._pairs, self._costs = ward(smoothed(self._points, self._rows), self._rows)

    def __len__(self) -> int:
        """The number of different points."""
        return len(self._points)

    def labels(self, k: int) -> Ints:
        """By point. There are fewer clusters only if there are fewer different points."""
        return self._cut(k)[self._places]

    def totals(self, values: Floats) -> Floats:
        """By cluster: the sum over its points. The different points come first, then joins."""
        totals = sums(self._places, values, 0).tolist()
        for first, second in self._joined:
            totals.append(totals[first] + totals[second])
        return np.array(totals)

    def parts(self, cluster: int) -> list[int]:
        """The two that it joins, unless it is one point."""
        return [] if cluster < len(self) else self._joined[cluster - len(self)]

    def members(self, cluster: int) -> NDArray[np.bool]:
        """By point."""
        below = [cluster]
        for each in below:  # which grows
            below += self.parts(each)
        return np.isin(self._places, below)

    @cached
    def _joined(self) -> list[list[int]]:
        """By join: its two clusters."""
        latest = list(range(len(self)))  # by a cluster's first point
        joined = []
        for cluster, (kept, other) in enumerate(self._pairs.tolist(), len(self)):
            joined.append([latest[kept], latest[other]])
            latest[kept] = cluster
        return joined

    def scores(self, most: int, min_rows: float) -> dict[int, float]:
        """For each k whose clusters all have `min_rows`: the share of the smoothed points' variance
        that they explain, over a power of the nats that it takes to name a row's cluster.
        """
        explained = np.cumsum(self._costs[::-1]) / max(self._costs.sum(), 1e-300)
        scores = {}
        for k in range(2, min(most, len(self)) + 1):
            sizes = sums(self._cut(k), self._rows, k)
            if sizes.min() >= min_rows - 1e-9:
                nats = entropy(sizes / sizes.sum())
                scores[k] = round(float(explained[k - 2] / nats**THRIFT), 6)
        return scores

    def most_beyond_chance(self, most: int, observations: int, zero: Floats) -> int:
        """The k at which the clusters tell most beyond what as many would of a normal cloud with
        the same covariance; 1 if they tell hardly more.

        This is the gap statistic (Tibshirani, Walther and Hastie, 2001), with one seeded cloud.
        Unit vectors lie on a shell around `zero`, which is no sign of clusters, so the cloud does.
        """
        weighted = self._points * np.sqrt(observations * self._rows / self._rows.sum())[:, None]
        _, spreads, axes = np.linalg.svd(weighted, full_matrices=False)
        spreads = spreads[: observations - 1]
        cloud = np.random.default_rng(0).normal(size=(observations, len(spreads)))
        cloud = np.linalg.qr(cloud - cloud.mean(axis=0))[0] * spreads @ axes[: len(spreads)]
        lengths = np.resize(np.linalg.norm(self._points - zero, axis=1), observations)
        cloud = unit(cloud - zero) * lengths[:, None]
        gains = self._gains(most)
        by_chance = Dendrogram(cloud - cloud.mean(axis=0), np.ones(observations))._gains(most)
        is_clear = gains > BEYOND_NORMAL * by_chance
        return 1 + int(np.where(is_clear, gains - by_chance, 0).argmax())

    def _gains(self, most: int) -> Floats:
        """For k from 1: the log of the points' variance, over that within k clusters."""
        finest = self._cut(most)
        _, firsts = np.unique(finest, return_index=True)
        centres = _centres(self._points, self._rows, finest)
        sizes = sums(finest, self._rows, 0)
        scatters = np.full(most, _scatter(self._points, self._rows, finest) + 1e-9)
        scatters += [_scatter(centres, sizes, self._cut(k + 1)[firsts]) for k in range(most)]
        return np.asarray(np.log(scatters[0] / scatters))

    def _cut(self, k: int) -> Ints:
        """By different point: its cluster, before the last k - 1 joins."""
        kept, joined = self._pairs[: max(len(self) - k, 0)].T
        roots = np.arange(len(self))
        roots[joined] = kept
        while not np.array_equal(roots[roots], roots):
            roots = roots[roots]
        return np.unique(roots, return_inverse=True)[1]


def smoothed(points: Floats, rows: Floats) -> Floats:
    """The direction of each point's neighbourhood: its nearest points, and those it is one of."""
    count = int(np.clip(0.75 * len(rows) ** 0.5, 1, NEIGHBOURS))
    directions = _directions(points, rows).astype(np.float32)
    nearest = np.argpartition(directions @ -directions.T, count - 1, axis=1)[:, :count]
    links = np.zeros((len(rows), len(rows)), np.float32)
    np.put_along_axis(links, nearest, 1, axis=1)
    links[nearest, np.arange(len(rows))[:, None]] += 1
    links *= rows
    links /= links.sum(axis=1, keepdims=True)
    singles = points.astype(np.float32)
    for _ in range(SMOOTHINGS):
        singles = links @ singles
    means = singles.astype(np.float64)
    return _directions(means - _middle(means, rows), rows)


def _directions(points: Floats, rows: Floats) -> Floats:
    """Unit vectors, seen from above. From zero itself, a cluster there would lie all around."""
    spread = np.average(np.square(points).sum(axis=1), weights=rows) ** 0.5
    return unit(np.column_stack([points, np.full(len(points), HEIGHT * spread)]))


def _middle(points: Floats, rows: Floats) -> Floats:
    """The place with the least sum of sixth powers of distances.

    It lies between the clusters, where the mean would lie within one that has most of the rows.
    """
    middle = np.zeros(points.shape[1])
    for _ in range(30):
        gaps = points - middle
        pulls = rows * np.einsum("ij,ij->i", gaps, gaps) ** 2 + 1e-300
        middle += pulls @ gaps / pulls.sum() / 5  # a longer step might overshoot
    return middle


def ward(points: Floats, rows: Floats) -> tuple[Ints, Floats]:
    """The joins as [join, kept | joined], and what each adds to the sum of squares, least first.

    A cluster goes by its first point. All clusters that are each other's nearest are joined in one
    round, which gives the same tree as joining the cheapest pair each time (Murtagh, 1983).
    """
    centres = points.copy()
    sizes = rows.copy()
    nearest = np.zeros(len(rows), np.int64)
    least = np.zeros(len(rows))
    alive = np.arange(len(rows))
    stale = alive  # whose nearest cluster has changed
    pairs = [np.zeros((0, 2), np.int64)]
    costs = [np.zeros(0)]
    while len(alive) > 1:
        for some in np.array_split(stale, 1 + len(stale) // 256):
            losses = _joining_losses(centres, sizes, some, alive)
            nearest[some] = alive[losses.argmin(axis=1)]
            least[some] = losses.min(axis=1)
        kept = alive[(nearest[nearest[alive]] == alive) & (alive < nearest[alive])]
        if not len(kept):  # ties have made a circle
            kept = alive[[least[alive].argmin()]]
        joined = nearest[kept]
        pairs.append(np.column_stack([kept, joined]))
        costs.append(least[kept])
        sizes[kept] += sizes[joined]
        centres[kept] += (centres[joined] - centres[kept]) * (sizes[joined] / sizes[kept])[:, None]
        alive = np.setdiff1d(alive, joined, assume_unique=True)
        stale = alive[np.isin(nearest[alive], pairs[-1])]
    order = np.argsort(np.concatenate(costs), kind="stable")
    return np.concatenate(pairs)[order], np.concatenate(costs)[order]


def _joining_losses(centres: Floats, sizes: Floats, some: Ints, others: Ints) -> Floats:
    """[one of some, one of the others]. `some` are among the `others`, which ascend."""
    squares = np.einsum("ij,ij->i", centres, centres)
    losses = (-2 * centres[some]) @ centres[others].T
    losses += squares[some, None]
    losses += squares[others]
    losses /= 1 / sizes[some, None] + 1 / sizes[others]
    losses[np.arange(len(some)), np.searchsorted(others, some)] = np.inf
    return np.asarray(losses)


def _centres(points: Floats, rows: Floats, labels: Ints) -> Floats:
    members = (labels == np.arange(labels.max() + 1)[:, None]) * rows
    return np.asarray(members @ points / members.sum(axis=1, keepdims=True))


def _scatter(points: Floats, rows: Floats, labels: Ints) -> float:
    """The sum of squares within clusters."""
    gaps = points - _centres(points, rows, labels)[labels]
    return float(rows @ (gaps**2).sum(axis=1))
