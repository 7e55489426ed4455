"""How many of a concept's rows lie in each group."""

from collections.abc import Sequence

import numpy as np

from cobweb.clustering import Group
from cobweb.engine import Ints
from cobweb.errors import CobwebError
from cobweb.model import Model


class Membership:
    """With the rows laid out in preorder, every concept is one run, and a group is several."""

    def __init__(self, model: Model, groups: Sequence[Group]) -> None:
        hierarchy, order = model.hierarchy, model.hierarchy.preorder()
        self.counts, self.starts = np.zeros((2, hierarchy.index_limit), np.int64)
        self.counts[order] = hierarchy.sizes(order)
        own_rows = np.where(hierarchy.heights(order) == 0, self.counts[order], 0)
        self.starts[order] = np.cumsum(own_rows) - own_rows

        ids = np.array([concept for group in groups for concept in group.concepts], np.int64)
        labels = np.repeat(np.arange(len(groups)), [len(group.concepts) for group in groups])
        by_id = order[np.argsort(hierarchy.ids(order))]
        runs = by_id[np.searchsorted(hierarchy.ids(by_id), ids).clip(max=len(by_id) - 1)]
        in_order = np.argsort(self.starts[runs])
        runs, self._labels = runs[in_order], labels[in_order]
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
    ours, theirs = model.schema, group._profile.schema
    return list(ours.by_name) == list(theirs.by_name) and ours.slot_value == theirs.slot_value
