"""How a concept's rows divide among the groups, and among the values of a numeric label."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cobweb.clustering import Group
from cobweb.engine import KNOWN, M2, MEAN, Floats, Ints
from cobweb.errors import CobwebError
from cobweb.model import Model
from cobweb.privacy.sharing import are_common
from cobweb.schema.distributions import Shares
from cobweb.schema.features import Feature
from cobweb.support.text import as_count

MAX_CODES = 12


class Membership:
    """Counts the rows of each group within any concept.

    With the rows laid out in preorder, every concept is one run of rows, and a group is several.

    Attributes
    ----------
    starts, counts : ndarray
        By concept index: where its run of rows starts, and how long it is.
    """

    def __init__(self, model: Model, groups: Sequence[Group]) -> None:
        hierarchy = model.hierarchy
        order = hierarchy.preorder()
        self.counts = np.zeros(hierarchy.index_limit, np.int64)
        self.counts[order] = hierarchy.sizes(order)
        leaf_rows = np.where(hierarchy.heights(order) == 0, self.counts[order], 0)
        self.starts = np.zeros(hierarchy.index_limit, np.int64)
        self.starts[order] = np.cumsum(leaf_rows) - leaf_rows
        # The weight of all the rows before each leaf, and of all.
        leaves = hierarchy.leaves()
        self._leaf_edges = np.append(self.starts[leaves], hierarchy.rows)
        self._weight_before = np.append(0, np.cumsum(hierarchy.weights(leaves)))

        # The concepts that make up the groups. An id that the tree lacks is caught below.
        ids = np.array([concept for group in groups for concept in group.concepts], np.int64)
        labels = np.repeat(np.arange(len(groups)), [len(group.concepts) for group in groups])
        by_id = order[np.argsort(hierarchy.ids(order))]
        ranks = np.searchsorted(hierarchy.ids(by_id), ids).clip(max=len(by_id) - 1)
        indexes = by_id[ranks]

        by_start = np.argsort(self.starts[indexes])
        runs = indexes[by_start]
        self._run_groups = labels[by_start]
        self._run_edges = np.append(self.starts[runs], hierarchy.rows)

        sizes = np.bincount(self._run_groups, self.counts[runs])
        subgroups = (part for group in groups for part in group._with_descendants())
        named = [part.concept for part in subgroups if part.concept is not None]
        is_current = (
            np.array_equal(hierarchy.ids(indexes), ids)
            and np.isin(named, hierarchy.ids(order)).all()
            and np.array_equal(self._run_edges, np.cumsum([0, *self.counts[runs]]))
            and sizes.tolist() == [group._profile.rows for group in groups]
            and _same_columns(model, groups[0])
        )
        if not is_current:
            raise CobwebError(
                "the clustering comes from another tree, or from before this one changed; "
                "arrange or cut again"
            )

    def groups_at(self, rows: Ints) -> Ints:
        """The group of each of these rows, which are numbered in preorder."""
        return self._run_groups[np.searchsorted(self._run_edges, rows, "right") - 1]

    def groups_in(self, index: int) -> list[tuple[int, float]]:
        """The number of each group in this concept, with its part of the rows there, by weight."""
        start = self.starts[index]
        end = start + self.counts[index]
        first = np.searchsorted(self._run_edges, start, "right") - 1
        last = np.searchsorted(self._run_edges, end)
        edges = self._run_edges[first : last + 1].clip(start, end)
        overlaps = np.diff(self._weight_before[self._leaf_edges.searchsorted(edges)])
        rows = np.bincount(self._run_groups[first:last], overlaps)
        rows *= self.counts[index] / max(rows.sum(), 1e-300)
        return [(int(group), as_count(float(rows[group]))) for group in np.flatnonzero(rows)]


def _same_columns(model: Model, group: Group) -> bool:
    ours = model.schema
    theirs = group._profile.schema
    return list(ours.by_name) == list(theirs.by_name) and ours.slot_value == theirs.slot_value


class CodedLabel:
    """A carried column of a few whole numbers, such as 1, 2 and 3, whose mean would mislead.

    The tree holds only moments for it. But nearly every leaf has a single value, so the values can
    be counted from the leaves. A leaf that mixes values is counted if there are at most three,
    since its count, mean and variance then tell how many rows have each.

    Attributes
    ----------
    values : list of int
        The commonest first.
    """

    def __init__(
        self,
        values: list[int],
        leaves: Ints,
        codes: Ints,
        rows: Ints,
        weights: Floats,
        membership: Membership,
    ) -> None:
        self.values = values
        self._membership = membership
        # By leaf, in preorder.
        self._starts = membership.starts[leaves]
        self._codes = codes  # indexes into `values`
        self._rows = rows
        self._weights = weights

    @classmethod
    def of(cls, model: Model, feature: Feature, membership: Membership) -> Self | None:
        """The feature as a coded label, or None if it is not one."""
        column = model.schema[feature.column]
        if not feature.kind.takes_numbers or column.weight > 0 or column.weighs_rows:
            return None
        hierarchy = model.hierarchy
        leaves = hierarchy.leaves()
        moments = hierarchy.moments_at(leaves, feature.position)
        is_pure = (moments[:, KNOWN] > 0) & (moments[:, M2] == 0)
        numbers = moments[is_pure, MEAN] + hierarchy.origins[feature.position]
        rows = moments[is_pure, KNOWN].astype(np.int64)
        values, codes = np.unique(numbers, return_inverse=True)
        are_few = 0 < len(values) <= min(MAX_CODES, rows.sum() / 2)
        if not are_few or (values % 1).any() or values.tolist() == [0, 1]:  # whose mean is a share
            return None
        places = np.flatnonzero(is_pure)
        if len(values) <= 3:
            mixed = np.flatnonzero(moments[:, M2] > 0)
            counts = _counts_from(moments[mixed], values - hierarchy.origins[feature.position])
            at, mixed_codes = counts.nonzero()
            places = np.append(places, mixed[at])
            codes = np.append(codes, mixed_codes)
            rows = np.append(rows, counts[at, mixed_codes])
        in_preorder = np.argsort(places, kind="stable")
        leaves = leaves[places[in_preorder]]
        codes = codes[in_preorder]
        rows = rows[in_preorder]
        weights = rows * hierarchy.mean_weights(leaves)
        commonest_first = np.argsort(-np.bincount(codes, weights), kind="stable")
        ranks = np.argsort(commonest_first)
        ranked_values = [int(value) for value in values[commonest_first]]
        return cls(ranked_values, leaves, ranks[codes], rows, weights, membership)

    def is_shareable(self, groups: Sequence[Group]) -> bool:
        """Whether every value is common in some group, and no group has only a few rows."""
        sizes = np.array([group._profile.rows for group in groups])
        counts = np.zeros((len(groups), len(self.values)))
        np.add.at(counts, (self._membership.groups_at(self._starts), self._codes), self._rows)
        has_small = any(group._profile.lacks_rows for group in groups)
        return not has_small and bool(are_common(counts, sizes[:, None]).any(axis=0).all())

    def concept_counts(self, index: int) -> list[float]:
        """The weight of the rows that have each value, in the concept at this index."""
        start = self._membership.starts[index]
        end = start + self._membership.counts[index]
        first, last = np.searchsorted(self._starts, [start, end])
        return self._counts(slice(first, last))

    def group_counts(self, number: int) -> list[float]:
        """The weight of the rows that have each value, in the group of this number."""
        return self._counts(self._membership.groups_at(self._starts) == number)

    def shares(self, number: int | None = None) -> Shares:
        """The values' shares in the group of this number, or else in all rows."""
        counts = self._counts(slice(None)) if number is None else self.group_counts(number)
        return Shares(list(zip(self.values, counts, strict=True)), sum(counts) or 1)

    def _counts(self, leaves: slice | NDArray[np.bool_]) -> list[float]:
        counts = np.bincount(self._codes[leaves], self._weights[leaves], len(self.values))
        return list(map(as_count, counts.tolist()))


def _counts_from(moments: Floats, values: Floats) -> Ints:
    """[leaf, value]: the rows that give each leaf its moments, or none if these values cannot."""
    known, mean, squares = moments.T
    power_sums = np.array([known, known * mean, squares + known * mean**2])
    powers = np.vander(values, 3, increasing=True).T
    counts = np.linalg.lstsq(powers, power_sums)[0].round().clip(0)
    is_exact = np.isclose(powers @ counts, power_sums, atol=1e-6).all(axis=0)
    return np.asarray((counts * is_exact).T, np.int64)
