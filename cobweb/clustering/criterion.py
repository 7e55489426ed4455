"""What a row loses by being in a group.

The loss is the tangent of category utility's guesses: 0 in a group of copies of the row, and the
correct guesses it gives up in any other. Whether a cell is known is scored apart from its value,
so holes matter only where groups differ in having them.
"""

from dataclasses import dataclass, replace

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, ROOT, Floats, Ints, Summaries
from cobweb.engine.arrays import sums
from cobweb.engine.groups import Centres, Totals, add_up
from cobweb.model import Model

# On this grid sums are exact, so a leaf and its row get one loss whatever the order of their cells.
_GRID = 2.0**26
_ENTROPY_FLOOR = 0.3  # on a variance, as a share of (acuity · scale)²


@dataclass(frozen=True)
class Criterion:
    slot_feature: Ints
    slot_counts: Floats  # over all rows
    feature_weight: Floats
    set_size: Floats  # by feature: the mean number of values in a cell, or 0 if it holds just one
    moments: Floats  # over all rows
    number_weight: Floats
    precision: Floats
    source: Ints  # by position: its own, or for a twin with real values apart, its number's

    @classmethod
    def of(cls, model: Model) -> "Criterion":
        hierarchy, slots = model.hierarchy, len(model.schema.slot_value)
        root = hierarchy.summaries(np.array([ROOT]))
        weights = np.array([feature.weight for feature in model.schema.features] or [0.0])
        heaviest, set_size = weights.max() or 1.0, np.zeros(len(weights))
        for values, size in (c.features for c in model.schema.columns if c.is_several):
            mean = root.moments[0, MEAN, size.position] + hierarchy.origins[size.position]
            set_size[values.index] = max(mean, 1)
        source = np.arange(len(hierarchy.origins))
        for feature in model.schema.reshaped:
            if feature.twin and feature.shape and not feature.shape.sentinels:
                source[feature.twin.position] = feature.position
        return cls(
            slot_feature=np.maximum(hierarchy.slot_features(np.arange(slots)), 0),
            slot_counts=sums(root.slots, root.counts, slots),
            feature_weight=weights / heaviest,
            set_size=set_size,
            moments=root.moments[0],
            number_weight=hierarchy.number_weights / heaviest,
            precision=hierarchy.precisions,
            source=source,
        )

    def restricted(self, slots: Ints) -> "Criterion":
        """The criterion for summaries whose slots are places in this array."""
        return replace(
            self, slot_feature=self.slot_feature[slots], slot_counts=self.slot_counts[slots]
        )

    @property
    def cells(self) -> float:
        """The weighted number of known cells in all rows."""
        nominal = self.feature_weight[self.slot_feature] @ self.slot_counts
        return float(nominal + self.number_weight @ self.moments[KNOWN])

    def no_totals(self, groups: int) -> Totals:
        counts = np.zeros((len(self.slot_feature), groups))
        return Totals(np.zeros(groups), counts, np.zeros((groups, *self.moments.shape)))

    def totals(self, summaries: Summaries) -> Totals:
        """Each summary as a group of its own."""
        totals = self.no_totals(len(summaries.sizes))
        add_up(summaries, np.arange(len(summaries.sizes)), totals)
        return totals

    def centres(self, totals: Totals) -> Centres:
        sizes, owner = np.maximum(totals.sizes, 1), self.slot_feature
        known = self.by_column(totals.counts)
        # A group that never saw a column expects there what all rows have.
        counts = np.where(known[owner] > 0, totals.counts, self.slot_counts[:, None])
        shares = counts / np.maximum(self.by_column(counts), 1)[owner]
        # A set's values are compared by their mix, so that a long text can be like a short one.
        is_set, scale = self.set_size[:, None] > 0, np.maximum(self.set_size[:, None], 1)
        presence = known / sizes * ~is_set
        per_known = 1 / scale + self.by_column(shares**2) + ~is_set - 2 * presence
        by_slot = (self.feature_weight[:, None] * scale)[owner] * (per_known[owner] - 2 * shares)

        number_presence = totals.moments[:, KNOWN].T / sizes
        moments = np.where(totals.moments[:, :1] > 0, totals.moments, self.moments).transpose(
            1, 2, 0
        )
        weight, precision = self.number_weight[:, None], self.precision[:, None]
        spread = moments[M2] / np.maximum(moments[KNOWN], 1) * precision
        guess = 1 / np.sqrt(1 + spread)
        by_number = weight * (1 - guess - guess**3 * spread / 2 + 1 - 2 * number_presence)

        base = self.feature_weight @ presence**2 + self.number_weight @ number_presence**2
        return Centres(
            base=np.where(totals.sizes > 0, _on_grid(base), np.inf),
            by_slot=_on_grid(by_slot),
            by_number=_on_grid(by_number),
            means=np.ascontiguousarray(moments[MEAN]),
            steepness=np.ascontiguousarray(weight * guess**3 * precision / 2),
        )

    def entropy(self, totals: Totals) -> float:
        """What the information form of utility finds left to say about the rows, in nats."""
        among = np.where(self.set_size[:, None] > 0, self.by_column(totals.counts), totals.sizes)
        shares = np.maximum(totals.counts, 1) / np.maximum(among, 1)[self.slot_feature]
        nominal = self.feature_weight[self.slot_feature] @ (totals.counts * np.log(shares))
        known = totals.moments[:, KNOWN]
        spread = totals.moments[:, M2] / np.maximum(known, 1) * self.precision / _ENTROPY_FLOOR
        numeric = known * np.log1p(spread) / 2 + self.apartness(known)
        return float((numeric @ self.number_weight).sum() - nominal.sum())

    def apartness(self, known: Floats) -> Floats:
        """[group, position]: the nats it takes to say which cells stand apart, as zeros may."""
        cells = known[:, self.source]
        return xlogx(cells) - xlogx(known) - xlogx(cells - known)

    def by_column(self, by_slot: Floats) -> Floats:
        """[column, group]: the sums of [slot, group]."""
        columns, groups = len(self.feature_weight), by_slot.shape[1]
        cells = self.slot_feature[:, None].astype(np.int64) * groups + np.arange(groups)
        return sums(cells.ravel(), by_slot.ravel(), columns * groups).reshape(columns, groups)


def xlogx(counts: Floats) -> Floats:
    return counts * np.log(np.maximum(counts, 1))


def _on_grid(values: Floats) -> Floats:
    return np.ascontiguousarray(np.round(values * _GRID) / _GRID)
