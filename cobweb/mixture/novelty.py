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
STRANGEST = 1.5  # the most strangeness that counts, so that a few odd rows make no topic
ALLOWANCE = 0.3  # the strangeness above which a row speaks for a new topic
BEYOND_CHANCE = 12.0  # such evidence, in sum; strays bunch a little even where nothing is new
MOST_LATER = 1.5  # rows that count, for each learned one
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
        evidence = _evidence(dendrogram, rows, _strangeness(support, _least(support, rows)))
        for peak in _peaks(dendrogram, evidence, BEYOND_CHANCE / 2):
            labels[dendrogram.members(peak)] = labels.max() + 1
        points, support = _landmarks(projections, rows, sizes, labels)
        return cls(points, _least(support, rows)) if len(points) else None

    def strangeness(self, axes: Axes, coordinates: Floats) -> Floats:
        """0 for a vector of usual support, and over 1 for a stray. The axes are the learned."""
        projections = axes.projections(coordinates)
        nearest = (projections @ unit(self.points).T).argmax(axis=1)
        return _strangeness(np.einsum("ij,ij->i", projections, self.points[nearest]), self.least)


def new_topics(
    coordinates: Floats, rows: Floats, strangeness: Floats, spread: float, n_learned: float
) -> Ints:
    """By vector: its new topic, the largest first, or NONE.

    The axes must be fitted to these vectors. `spread` is the variance of the learned ones.
    Few learned rows would lack a rare topic by chance, however many later ones show it.
    """
    rows = rows * min(MOST_LATER * n_learned / rows.sum(), 1)
    dendrogram = Dendrogram(coordinates, rows)
    evidence = _evidence(dendrogram, rows, strangeness)

    def divided(cluster: int) -> list[Mask]:
        """Two new topics are often neighbours, since both are far from all else.

        So are a new one and the fringe of a known one, which is left out.
        """
        parts = dendrogram.parts(cluster)
        if sure := [part for part in parts if evidence[part] >= BEYOND_CHANCE]:
            members = map(dendrogram.members, parts)
            first, second = (np.average(coordinates[each], 0, rows[each]) for each in members)
            if np.square(first - second).sum() > APART * spread:
                return [each for part in sure for each in divided(part)]
        return [dendrogram.members(cluster)]

    peaks = _peaks(dendrogram, evidence, BEYOND_CHANCE)
    found = [each for peak in peaks for each in divided(peak)]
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


def _strangeness(support: Floats, least: float) -> Floats:
    return np.asarray((1 - support) / (1 - least))


def _evidence(dendrogram: Dendrogram, rows: Floats, strangeness: Floats) -> Floats:
    """By cluster: its rows' strangeness beyond an allowance, as in a CUSUM test (Page, 1954).

    Many rows that are each a little strange are a known topic that has drifted.
    """
    sizes = dendrogram.totals(rows)
    totals = dendrogram.totals(rows * strangeness.clip(-1, STRANGEST))
    is_candidate = (totals >= 2 * ALLOWANCE * sizes) & (sizes >= LEAST_ROWS)
    return np.where(is_candidate, totals - ALLOWANCE * sizes, 0)


def _peaks(dendrogram: Dendrogram, evidence: Floats, price: float) -> list[int]:
    """The clusters, none within another, with the most evidence when each costs this `price`."""
    gains: list[float] = []
    peaks: list[list[int]] = []
    for cluster, own in enumerate((evidence - price).tolist()):  # which comes after its parts
        parts = dendrogram.parts(cluster)
        below = sum(gains[part] for part in parts)
        gains.append(max(own, below))
        peaks.append([cluster] if own > below else [each for part in parts for each in peaks[part]])
    return peaks[-1]
