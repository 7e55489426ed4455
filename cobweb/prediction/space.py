"""Rows and concepts as points, with an axis for each number and each value that is worth one."""

from dataclasses import dataclass, replace

import numpy as np

from cobweb.engine import (
    FARTHEST,
    HASHED_AXES,
    KNOWN,
    MEAN,
    Floats,
    Hierarchy,
    Ints,
    Summaries,
    hashed,
)
from cobweb.engine.arrays import largest, owners_of, sums, tabulated
from cobweb.model import Model
from cobweb.schema.features import Column

MOST_VALUES = 1000  # the commonest, among which a lens may then choose
MOST_HASHED = 8  # features
_APART = 4.0  # standard deviations, for a value that stands apart; others stop at half of that


@dataclass(frozen=True)
class Space:
    """The numbers' axes come first, then the values', and last the hashed ones."""

    # By number:
    positions: Ints
    sources: Ints  # for a twin with values that stand apart, its plain number; else itself
    centres: Floats  # not measured from any origin
    units: Floats
    point_masses: Floats
    slots: Ints
    hashed: Ints  # features
    features: Ints  # by axis
    several: Ints  # the features that are sets

    @classmethod
    def of(cls, model: Model, sample: Summaries, without: Column | None) -> "Space":
        """For the columns that shape the tree and that these rows have."""
        schema = model.schema
        hierarchy = model.hierarchy
        used = [f for f in schema.features if f.weight > 0 and schema[f.column] is not without]
        is_used = np.isin(np.arange(len(schema.features)), [f.index for f in used])
        known = sample.moments[:, KNOWN] > 0
        means = sample.moments[:, MEAN]
        cells = np.maximum(known.sum(axis=0), 1)
        centres = (means * known).sum(axis=0) / cells
        spreads = np.sqrt((((means - centres) * known) ** 2).sum(axis=0) / cells)
        varies = spreads > 1e-12 * np.abs(centres) + 1e-150
        sources = np.arange(len(cells))
        point_masses = np.zeros(len(cells))
        for feature in schema.with_transform:
            if (
                feature.transformed
                and (shape := feature.transform)
                and shape.point_masses
                and not shape.sentinels
            ):
                is_low = shape.point_masses[0] < hierarchy.ranges[:, feature.position].mean()
                sources[feature.transformed.position] = feature.position
                point_masses[feature.transformed.position] = -_APART if is_low else _APART
        numbers = [
            f for f in used if f.position >= 0 and (varies | (point_masses != 0))[f.position]
        ]
        at = np.array([f.position for f in numbers], np.int64)

        listed, uses = np.unique(sample.slots, return_counts=True)
        slots = listed[largest(uses * is_used[hierarchy.slot_features(listed)], MOST_VALUES)]
        return cls(
            at,
            sources[at],
            centres[at] + hierarchy.origins[at],
            varies[at] / np.where(varies, spreads, 1)[at],
            point_masses[at],
            slots.astype(np.int64),
            np.empty(0, np.int64),
            np.array([*(f.index for f in numbers), *hierarchy.slot_features(slots)], np.int64),
            np.array([f.index for f in used if f.kind.is_multivalued], np.int64),
        )

    def narrowed(self, model: Model, axes: Ints) -> "Space":
        """With only these axes, and hashed ones for the features that are left short of values."""
        count = len(self.positions)
        features = model.schema.features
        numbers = axes[axes < count]
        values = axes[axes >= count]
        counted, kept = np.unique(self.features[values], return_counts=True)
        lacking = np.array([len(features[index].slots) for index in counted], np.int64) - kept
        crowded = counted[largest(lacking * (lacking > HASHED_AXES), MOST_HASHED)]
        by_number = ("positions", "sources", "centres", "units", "point_masses")
        return replace(
            self,
            **{name: getattr(self, name)[numbers] for name in by_number},
            slots=self.slots[values - count],
            hashed=crowded,
            features=np.concatenate([self.features[axes], crowded.repeat(HASHED_AXES)]),
        )

    def points(self, hierarchy: Hierarchy, summaries: Summaries) -> tuple[Floats, Floats]:
        """[summary, axis], with holes at 0; and [summary, number], the share that are holes."""
        moments = summaries.moments
        sizes = summaries.sizes[:, None]
        usual = moments[:, KNOWN, self.positions]
        known = moments[:, KNOWN, self.sources]
        gaps = moments[:, MEAN, self.positions] - (self.centres - hierarchy.origins[self.positions])
        numbers = usual * (gaps * self.units).clip(*self.bounds())
        numbers = (numbers + (known - usual) * self.point_masses) / sizes
        if not len(self.slots):
            return numbers, 1 - known / sizes
        values = tabulated(summaries, self.slots)
        if len(self.hashed):
            values = np.hstack([values, self._hashed(hierarchy, summaries)])
        # A set counts as one value, however many members it has.
        features = self.features[len(self.positions) :]
        for feature in np.intersect1d(self.several, features):
            axes = features == feature
            values[:, axes] /= np.sqrt((values[:, axes] ** 2).sum(axis=1).clip(1))[:, None]
        return np.hstack([numbers, values]), 1 - known / sizes

    def bounds(self) -> list[Floats]:
        """By number: the lowest and highest places of the values that do not stand apart."""
        return [
            np.where(side * self.point_masses > 0, self.point_masses / 2, side * FARTHEST)
            for side in (-1, 1)
        ]

    def _hashed(self, hierarchy: Hierarchy, summaries: Summaries) -> Floats:
        features = hierarchy.slot_features(summaries.slots)
        width = HASHED_AXES * len(self.hashed)
        cells = np.flatnonzero(
            np.isin(features, self.hashed) & ~np.isin(summaries.slots, self.slots)
        )
        owners = owners_of(summaries.starts)[cells]
        axes, signs = hashed(summaries.slots[cells].astype(np.int64), HASHED_AXES)
        axes += HASHED_AXES * np.searchsorted(self.hashed, features[cells])
        shares = signs * summaries.counts[cells] / summaries.sizes[owners]
        return sums(owners * width + axes, shares, len(summaries.sizes) * width).reshape(-1, width)
