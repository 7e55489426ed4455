"""What a set of rows looks like, column by column."""

import math
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, Floats, Ints, Summaries
from cobweb.model import Model
from cobweb.schema.columns import Column, Feature, Schema
from cobweb.schema.summaries import Normal, Shares, Summary
from cobweb.schema.values import Value
from cobweb.support.locks import cached

Distribution = Summary | dict[str, Summary]  # by label, for a column of several features


class Profile:
    """One summary with its columns' names and units put back."""

    def __init__(
        self, schema: Schema, origins: Floats, rows: int, slots: Ints, counts: Ints, moments: Floats
    ) -> None:
        self.schema, self.origins, self.rows = schema, origins, rows
        self.slots, self.counts, self.moments = slots, counts, moments
        self._summaries: dict[int, Summary] = {}

    @classmethod
    def among(cls, schema: Schema, origins: Floats, summaries: Summaries, place: int) -> "Profile":
        sizes, starts, slots, counts, moments = summaries
        cells = slice(starts[place], starts[place + 1])
        return cls(schema, origins, int(sizes[place]), slots[cells], counts[cells], moments[place])

    @classmethod
    def of(cls, model: Model, index: int) -> "Profile":
        hierarchy = model.hierarchy
        return cls.among(model.schema, hierarchy.origins, hierarchy.summaries(np.array([index])), 0)

    def state(self) -> dict[str, Any]:
        """The arguments that make this profile again."""
        names = ("schema", "origins", "rows", "slots", "counts", "moments")
        return {name: getattr(self, name) for name in names}

    @cached
    def tallies(self) -> dict[int, dict[int, int]]:
        """Feature index -> slot -> count, commonest first."""
        tallies: dict[int, dict[int, int]] = defaultdict(dict)
        order = np.lexsort((self.slots, -self.counts))
        for slot, count in zip(
            self.slots[order].tolist(), self.counts[order].tolist(), strict=True
        ):
            tallies[self.schema.slot_feature[slot]][slot] = count
        return dict(tallies)

    def summary(self, feature: Feature) -> Summary:
        if feature.index not in self._summaries:
            make = self._shares if feature.kind.is_counted else self._normal
            self._summaries[feature.index] = make(feature)
        return self._summaries[feature.index]

    def _shares(self, feature: Feature) -> Summary:
        tally = self.tallies.get(feature.index, {})
        return Shares([(self.schema.slot_value[slot], n) for slot, n in tally.items()], self.rows)

    def _normal(self, feature: Feature) -> Summary:
        position = feature.position
        if position >= self.moments.shape[1] or not self.moments[KNOWN, position]:
            return Normal(0, np.nan, np.nan)
        known, mean, squares = self.moments[[KNOWN, MEAN, M2], position].tolist()
        return Normal(int(known), mean + float(self.origins[position]), math.sqrt(squares / known))

    def known(self, column: Column) -> int:
        """How many of the rows have a value in this column."""
        return max(self.summary(feature).known for feature in column.features)

    def distribution(self, column: Column) -> Distribution:
        by_label = {feature.label: self.summary(feature) for feature in column.features}
        return by_label.get("", by_label)

    def distributions(self) -> dict[Hashable, Distribution]:
        return {column.name: self.distribution(column) for column in self.schema.columns}

    def usual_row(self) -> dict[Hashable, Value]:
        """The commonest value or the mean of each column that has any."""
        return {
            column.name: column.kind.value_of(
                *(feature.kind.usual(self.summary(feature)) for feature in column.features)
            )
            for column in self.schema.columns
            if all(self.summary(feature).known for feature in column.features)
        }
