"""Some rows' numbers without the wild ones, of which a few would rule a mean."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from cobweb.engine import KNOWN, M2, ROOT, Floats, Ints
from cobweb.engine.arrays import pooled_moments
from cobweb.model import Model
from cobweb.privacy.sharing import are_few
from cobweb.schema.features import Feature
from cobweb.schema.transform_selection import FENCE, OUTLIER
from cobweb.views.heaps import HeapCounter, Heaps
from cobweb.views.leaf_samples import moments_of, positions_of


class Tame(NamedTuple):
    """The statistics of some leaves, by position, without those that have a wild number there."""

    wild: Floats  # how many numbers are wild
    moments: Floats
    heap_counts: Floats

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        wild, moments, heap_counts = map(np.array, zip(*parts, strict=True))
        return cls(wild.sum(axis=0), _pooled(moments), heap_counts.sum(axis=0))


class WildFinder:
    """Finds the leaves that have wild numbers."""

    def __init__(self, model: Model) -> None:
        self._hierarchy = model.hierarchy
        self._counter = HeapCounter.of(model)
        self._bounds: dict[Feature, Floats] = {}
        for feature in model.schema.with_transform:
            bounds = _tame_range(feature)
            lowest, highest = self._hierarchy.ranges[:, feature.position]
            if lowest < bounds[0] or highest > bounds[1]:
                self._bounds[feature] = bounds

    @classmethod
    def of(cls, model: Model) -> "WildFinder":
        return model.remembered("wild", lambda: cls(model))

    def under(self, index: int, moments: Floats, heaps: Heaps) -> Tame | None:
        """The same as `among`, for the leaves of a concept."""
        if not self._bounds:
            return None
        return self.among(self._hierarchy.leaves_under(index), moments, heaps)

    def among(
        self, leaves: Ints, moments: Floats, heaps: Heaps, by_weight: bool = False
    ) -> Tame | None:
        """What is tame of some leaves, which have these moments and heaps; or None if all is."""
        tame = Tame(np.zeros(moments.shape[1]), moments.copy(), heaps.counts.copy())
        for feature in self._bounds:
            own = moments_of(self._hierarchy, leaves, feature)
            cells = self._wild_cells(feature, own)
            if not cells.any():
                continue
            is_wild = cells > 0
            if by_weight:
                own[:, [KNOWN, M2]] *= self._hierarchy.mean_weights(leaves)[:, None, None]
            both = positions_of(feature)
            tame.wild[both] = cells.sum()
            # Subtracting the wild numbers instead would round the others away.
            tame.moments[:, both] = _pooled(own[~is_wild])
            left_out = self._counter.among(leaves[is_wild], by_weight)
            tame.heap_counts[:, both] -= left_out.counts[:, both]
        return tame if tame.wild.any() else None

    def _wild_cells(self, feature: Feature, moments: Floats) -> Floats:
        """By leaf: its wild numbers. Of one that mixes numbers, Kish's (1965) effective size."""
        assert feature.transform is not None
        origin = self._hierarchy.origins[feature.position]
        bounds = self._bounds[feature] - origin
        # Codes are in no mean, and a point mass that enough rows have is shown in any case.
        in_root = moments_of(self._hierarchy, np.array([ROOT]), feature)[0, KNOWN]
        transform = feature.transform
        masses = transform.sentinels if are_few(in_root[0] - in_root[1]) else transform.point_masses
        wider = np.append(bounds, np.array(masses) - origin)
        has_mass = moments[:, KNOWN, 0] > moments[:, KNOWN, 1]
        low = np.where(has_mass, wider.min(), bounds[0])
        high = np.where(has_mass, wider.max(), bounds[1])

        known, means, m2 = moments[:, :, 0].T
        # Numbers within bounds can vary only so much (Bhatia and Davis, 2000).
        is_wild = m2 > known * ((high - means) * (means - low) + 1e-9 * (high - low) ** 2)
        distances = (means - bounds.mean())[is_wild]
        totals = known[is_wild] * distances
        cells = np.zeros(len(known))
        cells[is_wild] = np.rint(totals / (m2[is_wild] + totals * distances) * totals).clip(1)
        return cells


def _tame_range(feature: Feature) -> Floats:
    """Beyond this a number is an outlier in the column's own units, in which a mean is taken."""
    transform = feature.transform
    assert transform is not None
    if not (transform.has_wild or transform.skew) or transform.turn:
        return np.array([-np.inf, np.inf])
    low, high = transform.inverse(np.array([transform.low, transform.high]))
    reach = (high - low) * (OUTLIER - FENCE) / (1 + 2 * FENCE)
    return np.array([low - reach, high + reach])


def _pooled(moments: Floats) -> Floats:
    """[KNOWN | MEAN | M2, position], from the same by part."""
    return np.asarray(pooled_moments(moments, np.zeros(len(moments), np.int64), 1)[0])
