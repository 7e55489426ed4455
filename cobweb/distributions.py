"""What a set of rows looks like, column by column."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cobweb.kernel.layout import KNOWN, M2, MEAN, ORIGIN, Floats, Ints, Summaries
from cobweb.model import Model
from cobweb.schema.columns import Column, Schema
from cobweb.schema.values import Value, key_of


@dataclass(frozen=True)
class Normal:
    """A numeric column's known cells. Dates are seconds since 1970, and levels their ranks."""

    count: int
    mean: float
    std: float


class Shares(Mapping[Value, float]):
    """A nominal column's values, commonest first, as shares of all rows. Holes are the rest.

    Not a dict, which could not keep True and 1 apart.
    """

    def __init__(self, counts: list[tuple[Value, int]], rows: int) -> None:
        self._counts = {key_of(value): (value, count) for value, count in counts}
        self._rows = rows

    def count(self, value: Value) -> int:
        return self._counts.get(key_of(value), (value, 0))[1]

    def __getitem__(self, value: Value) -> float:
        return self._counts[key_of(value)][1] / self._rows

    def __iter__(self) -> Iterator[Value]:
        return (value for value, _ in self._counts.values())

    def __len__(self) -> int:
        return len(self._counts)

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{value!r}: {share:.3g}" for value, share in self.items()) + "}"


Distribution = Shares | Normal


class Profile:
    """One summary with its columns' names and units put back."""

    def __init__(self, schema: Schema, summaries: Summaries, place: int, origins: Floats) -> None:
        cells = slice(summaries.starts[place], summaries.starts[place + 1])
        self.schema = schema
        self.rows = int(summaries.sizes[place])
        self.slots: Ints = summaries.slots[cells]
        self.counts: Ints = summaries.counts[cells]
        self._moments = summaries.moments[place]
        self._origins = origins

    @classmethod
    def of(cls, model: Model, index: int) -> "Profile":
        hierarchy = model.hierarchy
        origins = hierarchy.store.scales[ORIGIN].copy()
        return cls(model.schema, hierarchy.summaries(np.array([index])), 0, origins)

    @cached_property
    def tallies(self) -> dict[int, dict[int, int]]:
        """Column index -> slot -> count, commonest first."""
        tallies: dict[int, dict[int, int]] = defaultdict(dict)
        order = np.lexsort((self.slots, -self.counts))
        for slot, count in zip(
            self.slots[order].tolist(), self.counts[order].tolist(), strict=True
        ):
            tallies[self.schema.slot_column[slot]][slot] = count
        return dict(tallies)

    def knows(self, column: Column) -> bool:
        """Whether any of the rows has a value in this column."""
        return (
            column.index in self.tallies
            if column.kind == "nominal"
            else self.normal(column).count > 0
        )

    def normal(self, column: Column) -> Normal:
        if column.position >= self._moments.shape[1] or not self._moments[KNOWN, column.position]:
            return Normal(0, np.nan, np.nan)
        moments = self._moments[:, column.position]
        mean = moments[MEAN] + self._origins[column.position]
        return Normal(
            int(moments[KNOWN]), float(mean), float(np.sqrt(moments[M2] / moments[KNOWN]))
        )

    def distribution(self, column: Column) -> Distribution:
        if column.kind != "nominal":
            return self.normal(column)
        tally = self.tallies.get(column.index, {})
        return Shares([(self.schema.slot_value[slot], n) for slot, n in tally.items()], self.rows)

    def distributions(self) -> dict[Hashable, Distribution]:
        return {column.name: self.distribution(column) for column in self.schema.columns}

    def usual_row(self) -> dict[Hashable, Value]:
        """The commonest value or the mean of each column that has any."""
        row: dict[Hashable, Value] = {}
        for column in self.schema.columns:
            if column.index in self.tallies:
                row[column.name] = self.schema.slot_value[next(iter(self.tallies[column.index]))]
            elif column.kind != "nominal" and (normal := self.normal(column)).count:
                row[column.name] = column.value_of(normal.mean)
        return row
