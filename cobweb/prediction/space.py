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
from cobweb.schema.vectors import BLOCK_WEIGHT

MAX_VALUES = 1000  # the commonest, among which fitting may then choose
MAX_HASHED = 8  # features
# Where a point mass lies, in standard deviations. On its side, other values stop at half of that.
_POINT_MASS_OFFSET = 4.0


@dataclass(frozen=True)
class Space:
    """The inputs of the Gaussian process.

    The standardised numbers' axes come first, and then the one-hot values'. A feature with too many
    values for that has `HASHED_AXES` more, which come last, and its other values are hashed there.
    """

    # By number:
    positions: Ints
    sources: Ints  # for a transformed feature with a point mass, its plain number; else itself
    centres: Floats  # not measured from any origin
    inverse_scales: Floats
    point_masses: Floats  # where on the axis the point mass lies; 0 if there is none

    slots: Ints  # the values that have an axis
    hashed: Ints  # the features that have hashed axes
    features: Ints  # by axis
    multivalued: Ints  # the features that are sets

    @classmethod
    def of(cls, model: Model, sample: Summaries, without: Column | None) -> "Space":
        """The space of the columns that have a weight and that these rows have."""
        schema = model.schema
        hierarchy = model.hierarchy
        own = schema[without.features[0].column] if without else None  # it may be a column's words
        used = [f for f in schema.features if f.weight > 0 and schema[f.column] is not own]

        is_known = sample.moments[:, KNOWN] > 0
        means = sample.moments[:, MEAN]
        cells = np.maximum(is_known.sum(axis=0), 1)
        centres = (means * is_known).sum(axis=0) / cells
        stds = np.sqrt((((means - centres) * is_known) ** 2).sum(axis=0) / cells)
        varies = stds > 1e-12 * np.abs(centres) + 1e-150
        inverse_scales = np.divide(1, stds, out=np.zeros_like(stds), where=varies)
        for column in schema.with_vectors:  # whose axes share one scale
            axes = column.axis_positions
            inverse_scales[axes] = np.sqrt(BLOCK_WEIGHT / max(stds[axes] @ stds[axes], 1e-12))
        sources, point_masses = _place_point_masses(model, len(cells))
        has_axis = varies | (point_masses != 0)
        numbers = [f for f in used if f.position >= 0 and has_axis[f.position]]
        positions = np.array([f.position for f in numbers], np.int64)

        seen, uses = np.unique(sample.slots, return_counts=True)
        is_used = np.isin(hierarchy.slot_features(seen), [f.index for f in used])
        slots = seen[largest(np.where(is_used, uses, 0), MAX_VALUES)]
        features = [*(f.index for f in numbers), *hierarchy.slot_features(slots)]
        return cls(
            positions=positions,
            sources=sources[positions],
            centres=centres[positions] + hierarchy.origins[positions],
            inverse_scales=inverse_scales[positions],
            point_masses=point_masses[positions],
            slots=slots.astype(np.int64),
            hashed=np.empty(0, np.int64),
            features=np.array(features, np.int64),
            multivalued=np.array([f.index for f in used if f.kind.is_multivalued], np.int64),
        )

    def narrowed(self, model: Model, axes: Ints) -> "Space":
        """With only these axes, and hashed ones for the features that are left short of values."""
        first_value = len(self.positions)
        numbers = axes[axes < first_value]
        values = axes[axes >= first_value]
        counted, kept = np.unique(self.features[values], return_counts=True)
        sizes = [len(model.schema.features[index].slots) for index in counted]
        left_out = np.array(sizes, np.int64) - kept
        to_hash = counted[largest(np.where(left_out > HASHED_AXES, left_out, 0), MAX_HASHED)]
        return replace(
            self,
            positions=self.positions[numbers],
            sources=self.sources[numbers],
            centres=self.centres[numbers],
            inverse_scales=self.inverse_scales[numbers],
            point_masses=self.point_masses[numbers],
            slots=self.slots[values - first_value],
            hashed=to_hash,
            features=np.concatenate([self.features[axes], to_hash.repeat(HASHED_AXES)]),
        )

    def points(self, hierarchy: Hierarchy, summaries: Summaries) -> Floats:
        """[summary, axis]: the mean of each summary's rows, with missing values at 0."""
        numbers = self._number_axes(hierarchy, summaries)
        if not len(self.slots):
            return numbers
        values = tabulated(summaries, self.slots)
        if len(self.hashed):
            values = np.hstack([values, self._hashed_axes(hierarchy, summaries)])
        # A set counts as one value, however many members it has.
        features = self.features[len(self.positions) :]
        for feature in np.intersect1d(self.multivalued, features):
            axes = features == feature
            norms = np.sqrt((values[:, axes] ** 2).sum(axis=1).clip(1))
            values[:, axes] /= norms[:, None]
        return np.hstack([numbers, values])

    def bounds(self) -> tuple[Floats, Floats]:
        """By number: the lowest and highest coordinates of values that are not at a point mass."""
        halfway = self.point_masses / 2
        return np.where(halfway < 0, halfway, -FARTHEST), np.where(halfway > 0, halfway, FARTHEST)

    def _number_axes(self, hierarchy: Hierarchy, summaries: Summaries) -> Floats:
        moments = summaries.moments
        centres = self.centres - hierarchy.origins[self.positions]
        standardised = (moments[:, MEAN, self.positions] - centres) * self.inverse_scales
        continuous_rows = moments[:, KNOWN, self.positions]
        point_mass_rows = moments[:, KNOWN, self.sources] - continuous_rows
        totals = continuous_rows * standardised.clip(*self.bounds())
        return np.asarray((totals + point_mass_rows * self.point_masses) / summaries.sizes[:, None])

    def _hashed_axes(self, hierarchy: Hierarchy, summaries: Summaries) -> Floats:
        features = hierarchy.slot_features(summaries.slots)
        is_hashed = np.isin(features, self.hashed) & ~np.isin(summaries.slots, self.slots)
        owners = owners_of(summaries.starts)[is_hashed]
        axes, signs = hashed(summaries.slots[is_hashed].astype(np.int64), HASHED_AXES)
        axes += HASHED_AXES * np.searchsorted(self.hashed, features[is_hashed])
        shares = signs * summaries.counts[is_hashed] / summaries.sizes[owners]
        width = HASHED_AXES * len(self.hashed)
        return sums(owners * width + axes, shares, len(summaries.sizes) * width).reshape(-1, width)


def _place_point_masses(model: Model, width: int) -> tuple[Ints, Floats]:
    """`Space.sources` and `Space.point_masses`, for every position."""
    sources = np.arange(width)
    offsets = np.zeros(width)
    for feature in model.schema.with_transform:
        transform = feature.transform
        if feature.transformed and transform and transform.amounts_apart:
            midrange = model.hierarchy.ranges[:, feature.position].mean()
            is_low = transform.amounts_apart[0] < midrange
            position = feature.transformed.position
            sources[position] = feature.position
            offsets[position] = -_POINT_MASS_OFFSET if is_low else _POINT_MASS_OFFSET
    return sources, offsets
