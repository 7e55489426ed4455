"""Labels that are coded as a few numbers, such as 1, 2 and 3. Their mean would mislead."""

from typing import Self

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, Ints
from cobweb.export.membership import Membership
from cobweb.model import Model
from cobweb.schema.features import Feature
from cobweb.schema.summaries import Shares

MOST_CODES = 12


class Codes:
    """The tree holds only moments for them, but nearly every leaf has a single value."""

    def __init__(
        self, values: list[int], leaves: Ints, places: Ints, rows: Ints, runs: Membership
    ) -> None:
        self.values, self._runs = values, runs  # the commonest first
        self._starts, self._places, self._rows = runs.starts[leaves], places, rows

    @classmethod
    def of(cls, model: Model, feature: Feature, runs: Membership) -> Self | None:
        if not feature.kind.takes_numbers or model.schema[feature.column].weight > 0:
            return None
        leaves = model.hierarchy.leaves()
        known, means, squares = model.hierarchy.moments_at(leaves, feature.position).T[
            [KNOWN, MEAN, M2]
        ]
        is_exact = (known > 0) & (squares == 0)
        numbers = means[is_exact] + model.hierarchy.origins[feature.position]
        values, places = np.unique(numbers, return_inverse=True)
        rows = known[is_exact].astype(np.int64)
        if not 0 < 2 * len(values) <= min(2 * MOST_CODES, rows.sum()) or (values % 1).any():
            return None
        order = np.argsort(-np.bincount(places, rows), kind="stable")
        return cls(
            list(map(int, values[order])), leaves[is_exact], np.argsort(order)[places], rows, runs
        )

    def counts(self, index: int) -> list[int]:
        """By value, for the concept at this index. The rows of a mixed leaf are not counted."""
        start = self._runs.starts[index]
        inside = slice(*np.searchsorted(self._starts, [start, start + self._runs.counts[index]]))
        return self._tally(inside)

    def group_counts(self, number: int) -> list[int]:
        return self._tally(self._runs.groups_at(self._starts) == number)

    def by_group(self, groups: int) -> list[Shares]:
        """Among the rows that are counted: for so many groups, and then for all rows."""
        tallies = [*map(self.group_counts, range(groups)), self._tally(slice(None))]
        return [
            Shares(list(zip(self.values, each, strict=True)), max(sum(each), 1)) for each in tallies
        ]

    def _tally(self, chosen: slice | Ints) -> list[int]:
        counts = np.bincount(self._places[chosen], self._rows[chosen], len(self.values))
        return list(map(int, counts))
