"""Which vectors lie where no learned ones did, and which of those make new topics.

The learned vectors are summed up by *landmarks*, the directions of many small clusters. A topic's
centre would not do, since its known fringes would then pass for new. A vector's *support* is its
length along the nearest landmark, over the usual such length there. Its distance would not do: what
is new lies off the axes, and so seems close to their centre. One with little support is a *stray*.
"""

from typing import NamedTuple, Self

import numpy as np

from cobweb.engine import NONE, Floats, Ints
from cobweb.engine.arrays import sums
from cobweb.mixture.dendrogram import Dendrogram, unit
from cobweb.privacy.sharing import LEAST_ROWS, Mask, rounded
from cobweb.schema.vectors import Axes

LANDMARK_ROWS = 20  # on average
STRAY_SHARE = 0.05  # of the learned rows
LATER_STRAY_SHARE = 0.075  # of ordinary later ones, since landmarks flatter the learned rows
BEYOND_CHANCE = 16.0  # nats; strays bunch a little even where nothing is new
APART = 0.55  # of the learned variance: the squared distance between two new topics


class Landmarks(NamedTuple):
    """Where the learned vectors lie. No landmark rests on few rows, and none says on how many."""

    points: Floats  # [landmark, axis]: a direction, over the usual length along it
    least: float  # the support below which a vector is a stray

    @classmethod
    def of(cls, axes: Axes, coordinates: Floats, rows: Floats, sizes: Floats) -> Self | None:
        """For leaves of these `sizes`, which stand for so many `rows`. None if they are too few."""
        if rows.sum() < 2 * LANDMARK_ROWS:
            return None
        dendrogram = Dendrogram(coordinates, rows)
        labels = dendrogram.labels(int(rows.sum() / LANDMARK_ROWS))
        projections = axes.projections(coordinates)
        _, support = _landmarks(projections, rows, sizes, labels)
        # Strays that have already begun to bunch are known, and must not be news later.
        nats = _surprises(dendrogram, rows, support < _least(support, rows))
        for peak in _peaks(dendrogram, nats, BEYOND_CHANCE / 2):
            labels[dendrogram.members(peak)] = labels.max() + 1
        points, support = _landmarks(projections, rows, sizes, labels)
        return cls(points, _least(support, rows)) if len(points) else None

    def are_strays(self, axes: Axes, coordinates: Floats) -> Mask:
        """The axes are those of the learned vectors."""
        projections = axes.projections(coordinates)
        nearest = (projections @ unit(self.points).T).argmax(axis=1)
        return np.asarray(np.einsum("ij,ij->i", projections, self.points[nearest]) < self.least)


def new_topics(coordinates: Floats, rows: Floats, is_stray: Mask, spread: float) -> Ints:
    """By vector: its new topic, the largest first, or NONE.

    The axes must be fitted to these vectors. `spread` is the variance of the learned ones.
    """
    dendrogram = Dendrogram(coordinates, rows)
    nats = _surprises(dendrogram, rows, is_stray)

    def divided(cluster: int) -> list[Mask]:
        """Two new topics are often neighbours, since both are far from all else."""
        parts = dendrogram.parts(cluster)
        if parts and nats[parts].min() >= BEYOND_CHANCE:
            members = map(dendrogram.members, parts)
            first, second = (np.average(coordinates[each], 0, rows[each]) for each in members)
            if np.square(first - second).sum() > APART * spread:
                return divided(parts[0]) + divided(parts[1])
        return [dendrogram.members(cluster)]

    found = [each for peak in _peaks(dendrogram, nats, BEYOND_CHANCE) for each in divided(peak)]
    labels = np.full(len(rows), NONE)
    for label, members in enumerate(sorted(found, key=lambda each: -rows[each].sum())):
        labels[members] = label
    return labels


def _landmarks(
    projections: Floats, rows: Floats, sizes: Floats, labels: Ints
) -> tuple[Floats, Floats]:
    """The landmarks of these clusters, and the support of each vector.

    A vector is first taken out of its own cluster, which it would flatter.
    """
    members = labels == np.arange(labels.max() + 1)[:, None]
    totals = (members * rows) @ projections
    one_row = projections * np.minimum(rows, 1)[:, None]
    own = np.einsum("ij,ij->i", projections, unit(totals[labels] - one_row))
    lengths = projections @ unit(totals).T
    lengths[np.arange(len(rows)), labels] = own
    usual = sums(labels, rows * own, 0) / sums(labels, rows, 0).clip(1e-12)
    is_kept = (members @ sizes >= LEAST_ROWS) & (usual > 1e-6)
    if not is_kept.any():
        return totals[:0], np.zeros(len(rows))
    lengths = lengths[:, is_kept]
    usual = usual[is_kept]
    points = unit(totals[is_kept]) / usual[:, None]
    coarse = rounded(points, 0.05 / usual[:, None])
    return coarse, lengths.max(axis=1) / usual[lengths.argmax(axis=1)]


def _least(support: Floats, rows: Floats) -> float:
    """Where texts are stock phrases, all have the support 1, but for the landmarks' rounding."""
    return min(float(np.quantile(support, STRAY_SHARE, weights=rows, method="inverted_cdf")), 0.9)


def _surprises(dendrogram: Dendrogram, rows: Floats, is_stray: Mask) -> Floats:
    """By cluster: the log likelihood ratio of its strays against chance, if they are most of it.

    The highest is the scan statistic (Kulldorff, 1997).
    """
    sizes = dendrogram.totals(rows)
    shares = (dendrogram.totals(rows * is_stray) / sizes).clip(1e-9, 1 - 1e-9)
    nats = shares * np.log(shares / LATER_STRAY_SHARE)
    nats += (1 - shares) * np.log((1 - shares) / (1 - LATER_STRAY_SHARE))
    return np.where((shares >= 0.5) & (sizes >= LEAST_ROWS), sizes * nats, 0)


def _peaks(dendrogram: Dendrogram, nats: Floats, price: float) -> list[int]:
    """The clusters, none within another, that have the most nats when each costs this `price`."""
    gains: list[float] = []
    peaks: list[list[int]] = []
    for cluster, own in enumerate((nats - price).tolist()):  # which comes after its parts
        parts = dendrogram.parts(cluster)
        below = sum(gains[part] for part in parts)
        gains.append(max(own, below))
        peaks.append([cluster] if own > below else [each for part in parts for each in peaks[part]])
    return peaks[-1]
