"""How many of a concept's rows lie in each group."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from cobweb.clustering import Group
from cobweb.engine import KNOWN, M2, MEAN, Ints
from cobweb.errors import CobwebError
from cobweb.model import Model
from cobweb.schema.distributions import Shares, Trait
from cobweb.schema.features import Feature
from cobweb.schema.kinds.base import word
from cobweb.views.description import Describer
from cobweb.views.profile import Profile


class Membership:
    """With the rows laid out in preorder, every concept is one run, and a group is several."""

    def __init__(self, model: Model, groups: Sequence[Group]) -> None:
        hierarchy = model.hierarchy
        order = model.hierarchy.preorder()
        self.counts, self.starts = np.zeros((2, hierarchy.index_limit), np.int64)
        self.counts[order] = hierarchy.sizes(order)
        own_rows = np.where(hierarchy.heights(order) == 0, self.counts[order], 0)
        self.starts[order] = np.cumsum(own_rows) - own_rows

        ids = np.array([concept for group in groups for concept in group.concepts], np.int64)
        labels = np.repeat(np.arange(len(groups)), [len(group.concepts) for group in groups])
        by_id = order[np.argsort(hierarchy.ids(order))]
        runs = by_id[np.searchsorted(hierarchy.ids(by_id), ids).clip(max=len(by_id) - 1)]
        in_order = np.argsort(self.starts[runs])
        runs = runs[in_order]
        self._labels = labels[in_order]
        self._edges = np.append(self.starts[runs], model.hierarchy.rows)

        sizes = np.bincount(self._labels, self.counts[runs])
        if not (
            np.array_equal(hierarchy.ids(runs), ids[in_order])
            and np.array_equal(self._edges, np.cumsum([0, *self.counts[runs]]))
            and sizes.tolist() == [group._profile.rows for group in groups]
            and all(_same_columns(model, group) for group in groups[:1])
        ):
            raise CobwebError(
                "the clustering was cut from another tree, or before this one changed; cut again"
            )

    def groups_at(self, places: Ints) -> Ints:
        """The group of the row at each of these places."""
        return self._labels[np.searchsorted(self._edges, places, "right") - 1]

    def of(self, index: int) -> list[tuple[int, int]]:
        """The groups' numbers and rows, for the concept at this index."""
        start = self.starts[index]
        end = start + self.counts[index]
        first = np.searchsorted(self._edges, start, "right") - 1
        last = np.searchsorted(self._edges, end)
        overlaps = np.diff(self._edges[first : last + 1].clip(start, end))
        rows = np.bincount(self._labels[first:last], overlaps)
        return [(int(group), int(rows[group])) for group in np.flatnonzero(rows)]


def _same_columns(model: Model, group: Group) -> bool:
    ours = model.schema
    theirs = group._profile.schema
    return list(ours.by_name) == list(theirs.by_name) and ours.slot_value == theirs.slot_value


# Labels that are coded as a few numbers, such as 1, 2 and 3. Their mean would mislead.

MOST_CODES = 12


class Codes:
    """The tree holds only moments for them, but nearly every leaf has a single value."""

    def __init__(
        self, values: list[int], leaves: Ints, places: Ints, rows: Ints, runs: Membership
    ) -> None:
        self.values, self._runs = values, runs  # the commonest first
        self._starts = runs.starts[leaves]
        self._places = places
        self._rows = rows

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


# Words for concepts that are shown side by side.

LEAST_GAP = 0.05  # between two shares of blank cells, to be worth a mention
LEAST_SHARE = 0.25  # of a concept's rows, which its caption must be true of


def contrast(parent: Describer, profile: Profile) -> str:
    """A few words on how a concept differs from its parent: "higher kg, colour red".

    Set against all rows instead, siblings would mostly repeat their parent's description.
    """
    found = parent.found(profile)
    tags = [t.comparative for f, t in found if _share(profile, f, t) >= LEAST_SHARE][:2]
    return ", ".join(tags) or _by_blanks(parent.overall, profile) or "much like its parent"


def _share(profile: Profile, feature: Feature, trait: Trait) -> float:
    """Of all the rows, those that the trait speaks of."""
    filled = profile.summary(feature).known / profile.rows
    if feature.kind.is_multivalued:
        return filled * trait.inside
    return min(filled, trait.inside) if feature.kind.is_counted else filled


def _by_blanks(parent: Profile, profile: Profile) -> str:
    """For rows that differ only in which cells they have."""
    shaping = [column for column in profile.schema.columns if column.weight > 0]
    gaps = {
        column: profile.known(column) / profile.rows - parent.known(column) / parent.rows
        for column in shaping
    }
    column = max(gaps, key=lambda column: abs(gaps[column]), default=None)
    if column is None or abs(gaps[column]) < LEAST_GAP:
        return ""
    name = word(column.name)
    filled = profile.known(column) / profile.rows
    if gaps[column] > 0:
        return f"{name} filled in" if filled == 1 else f"{name} less often blank"
    return f"{name} blank" if filled == 0 else f"{name} more often blank"
