"""Rows as small whole numbers, which is how boosted trees read them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import MISSING, NONE, Floats, Ints, Rows
from cobweb.engine.arrays import evenly, largest, owners_of, sums
from cobweb.engine.boosting import N_CODES, Codes
from cobweb.model import Model
from cobweb.prediction.targets import sorted_by_value
from cobweb.schema.features import Column

MAX_AXES = 128  # at most 256, since a split names its axis in a byte
MIN_BINS = 32
MAX_BINS = N_CODES - 1
ROWS_PER_BIN = 12  # between those limits; in a small table, finer bins would only cost time
MAX_MEMBERS = 1000  # of sets and texts: the commonest, among which the axes are then chosen
OTHER = N_CODES - 1  # the code of a category that has none of its own


@dataclass(frozen=True)
class Binning:
    """An axis for each number, then for each nominal feature, then for some members of sets.

    A missing cell has the code 0, and so has a member that a set lacks.
    """

    features: Ints  # by axis
    positions: Ints  # by number
    edges: list[Floats]  # by number: between its bins
    slots: Ints  # the values and members that have a code, ascending
    slot_axes: Ints
    slot_codes: Ints

    @classmethod
    def of(cls, model: Model, rows: Rows, without: Column, targets: Floats) -> "Binning":
        """For the columns that have a weight. Of too many axes, those that best tell `targets`."""
        schema = model.schema
        plain = {feature.transformed: feature for feature in schema.with_transform}
        used = [f for f in schema.features if f.weight > 0 and schema[f.column] is not without]
        # Trees see only the order of numbers, so they need no transform.
        numbers = [plain.get(feature, feature) for feature in used if feature.position >= 0]
        nominal = [f.index for f in used if f.position < 0 and not f.kind.is_multivalued]
        multivalued = [f.index for f in used if f.kind.is_multivalued]

        # Slots follow the order of learning, which must make no difference.
        uses = np.bincount(rows.slots[rows.slots > MISSING])
        seen = sorted_by_value(model, np.flatnonzero(uses))
        seen = seen[np.argsort(model.hierarchy.slot_features(seen), kind="stable")]
        counts = uses[seen]
        owners = model.hierarchy.slot_features(seen)
        axes = np.full(len(seen), NONE)
        codes = np.ones(len(seen), np.int64)
        for axis, index in enumerate(nominal, len(numbers)):
            values = largest(np.where(owners == index, counts, 0), OTHER - 1)
            axes[values] = axis
            codes[values] = 1 + np.arange(len(values))
        members = largest(np.where(np.isin(owners, multivalued), counts, 0), MAX_MEMBERS)
        axes[members] = len(numbers) + len(nominal) + np.arange(len(members))

        coded = np.flatnonzero(axes != NONE)
        coded = coded[np.argsort(seen[coded])]
        binning = cls(
            features=np.array([*(f.index for f in numbers), *nominal, *owners[members]], np.int64),
            positions=np.array([feature.position for feature in numbers], np.int64),
            edges=[_edges(rows.numbers[:, feature.position]) for feature in numbers],
            slots=seen[coded],
            slot_axes=axes[coded],
            slot_codes=codes[coded],
        )
        if len(binning.features) <= MAX_AXES:
            return binning
        scores = np.array([_association(axis, targets) for axis in binning.codes(model, rows)])
        return binning._narrowed(np.sort(np.argsort(-scores, kind="stable")[:MAX_AXES]))

    @property
    def is_ordered(self) -> NDArray[np.bool_]:
        return np.arange(len(self.features)) < len(self.positions)

    def _is_member(self, model: Model) -> NDArray[np.bool_]:
        """By axis: whether it is for a member of a set."""
        features = model.schema.features
        return np.array([features[index].kind.is_multivalued for index in self.features], bool)

    def codes(self, model: Model, rows: Rows) -> Codes:
        """[axis, row]."""
        codes = np.zeros((len(self.features), len(rows.numbers)), np.uint8)
        for axis, (position, edges) in enumerate(zip(self.positions, self.edges, strict=True)):
            numbers = rows.numbers[:, position]
            codes[axis] = np.where(np.isnan(numbers), 0, 1 + np.searchsorted(edges, numbers))

        is_nominal = ~self.is_ordered & ~self._is_member(model)
        axis_of_feature = np.full(len(model.schema.features), NONE)
        axis_of_feature[self.features[is_nominal]] = np.flatnonzero(is_nominal)
        owners = owners_of(rows.starts)
        axes = axis_of_feature[model.hierarchy.slot_features(rows.slots)]
        is_known = (rows.slots != MISSING) & (axes != NONE)
        codes[axes[is_known], owners[is_known]] = OTHER

        has_code = np.isin(rows.slots, self.slots)
        places = np.searchsorted(self.slots, rows.slots[has_code])
        codes[self.slot_axes[places], owners[has_code]] = self.slot_codes[places]
        return codes

    def is_missing(self, model: Model, rows: Rows, codes: Codes) -> NDArray[np.bool_]:
        """[axis, row]. A member is missing only if its whole set is."""
        is_missing: NDArray[np.bool_] = codes == 0
        for index in np.unique(self.features[self._is_member(model)]):
            _, size = model.schema[model.schema.features[index].column].features[:2]
            is_missing[self.features == index] = np.isnan(rows.numbers[:, size.position])
        return is_missing

    def _narrowed(self, axes: Ints) -> "Binning":
        numbers = axes[axes < len(self.positions)]
        is_kept = np.isin(self.slot_axes, axes)
        return Binning(
            features=self.features[axes],
            positions=self.positions[numbers],
            edges=[self.edges[axis] for axis in numbers],
            slots=self.slots[is_kept],
            slot_axes=np.searchsorted(axes, self.slot_axes[is_kept]),
            slot_codes=self.slot_codes[is_kept],
        )


def _edges(numbers: Floats) -> Floats:
    """Midway between neighbouring values: all of them, or else those at evenly spaced ranks."""
    ordered = np.sort(numbers[~np.isnan(numbers)])
    # A leaf's mean may differ from its rows' value by rounding, and must get the same bin.
    rounding = 1e-12 * abs(ordered).max(initial=0)
    steps = np.flatnonzero(np.diff(ordered) > rounding)
    n_bins = min(max(len(numbers) // ROWS_PER_BIN, MIN_BINS), MAX_BINS)
    if len(steps) >= n_bins:
        ranks = evenly(len(ordered), n_bins - 1)
        steps = np.unique(steps[np.searchsorted(steps, ranks).clip(max=len(steps) - 1)])
    return np.asarray(ordered[steps] / 2 + ordered[steps + 1] / 2)


def _association(codes: Codes, targets: Floats) -> float:
    """The targets' sum of squares between the codes, in standard deviations above chance."""
    labels = codes.astype(np.int64)
    counts = np.bincount(labels)
    centred = targets - targets.mean(axis=0)
    between = sum(sums(labels, channel, 0) ** 2 @ (1 / counts.clip(1)) for channel in centred.T)
    dof = int(np.count_nonzero(counts)) - 1
    return float((between - dof * centred.var(axis=0).sum()) / max(dof, 1) ** 0.5)
