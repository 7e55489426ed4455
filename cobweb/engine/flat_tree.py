"""A tree as flat arrays in preorder, and whether the kernel's caches agree with them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cobweb.engine.accessors import Accessors
from cobweb.engine.arrays import owners_of, sums
from cobweb.errors import InvariantError
from cobweb.kernel.layout import NONE, ROOT, Floats, Ints, Summaries

_BLOCK = 1 << 16
_NO_WINDOW = np.zeros(0, np.int64)


class FlatTree(NamedTuple):
    """All that must be saved of a tree, with its concepts in preorder."""

    ids: Ints
    parents: Ints  # places in this order; 0 for the root itself
    summaries: Summaries  # with counts for leaves only
    origins: Floats
    variances: Floats
    ranges: Floats  # [lowest | highest, numeric feature]
    reviews: Floats  # [LEAST_GAP | LAST_VARIANCE | REFIT_AT, numeric feature]
    next_id: int
    forgotten: int = 0  # rows
    recent: Ints = _NO_WINDOW  # as in the hierarchy, as far as it has been filled
    erased: int = 0  # these two are as in the hierarchy
    rounding: Mapping[int, float] = {}

    def with_numbers(self, positions: list[int]) -> "FlatTree":
        """The same tree with only these numeric features."""
        return self._replace(
            summaries=self.summaries._replace(moments=self.summaries.moments.take(positions, 2)),
            origins=self.origins[positions],
            variances=self.variances[positions],
            ranges=self.ranges[:, positions],
            reviews=self.reviews[:, positions],
            rounding={
                new: self.rounding[old] for new, old in enumerate(positions) if old in self.rounding
            },
        )


def flatten(hierarchy: Accessors, numbers: int, top: Ints | None = None) -> FlatTree:
    """Flatten a tree that has this many numeric features, or only some concepts at its top."""
    nodes = hierarchy.store.concepts
    order = hierarchy.preorder()
    if top is not None:
        order = order[np.isin(order, top)]
    parents = parent_places(hierarchy, order)
    is_leaf = np.bincount(parents, minlength=len(order)) == 0
    leaves = hierarchy.summaries(order[is_leaf])
    starts = leaves.starts[np.concatenate([[0], np.cumsum(is_leaf)])]
    moments = hierarchy.store.moments[order, :, :numbers]
    return FlatTree(
        ids=nodes["id"][order],
        parents=parents,
        summaries=Summaries(nodes["count"][order], starts, leaves.slots, leaves.counts, moments),
        origins=hierarchy.origins[:numbers],
        variances=hierarchy.variances[:numbers],
        ranges=hierarchy.ranges[:, :numbers],
        reviews=hierarchy.reviews[:, :numbers],
        next_id=hierarchy.next_id,
        forgotten=hierarchy.forgotten,
        recent=hierarchy.recent[: hierarchy.learned],
        erased=hierarchy.erased,
        rounding=hierarchy.rounding,
    )


def parent_places(hierarchy: Accessors, order: Ints) -> Ints:
    """The place of each of these concepts' parents among them. The root is its own."""
    places = np.zeros(hierarchy.index_limit, np.int64)
    places[order] = np.arange(len(order))
    return np.asarray(places[np.maximum(hierarchy.store.concepts["parent"][order], ROOT)])


def check_caches(hierarchy: Accessors, flat: FlatTree) -> None:
    """Raise InvariantError unless all that the kernel keeps beyond the flat tree is right."""
    state = hierarchy.store.state[0]
    order = hierarchy.preorder()
    nodes = hierarchy.store.concepts[order]
    parents = flat.parents[1:]
    in_use = hierarchy.store.concepts["id"][: hierarchy.index_limit] != NONE
    require(np.count_nonzero(in_use) == len(order), "every concept hangs from the root")
    require(len(order) <= state["max_concepts"], "the tree is within max_concepts")

    heights = np.zeros(len(order), np.int64)
    np.maximum.at(heights, parents, nodes["height"][1:] + 1)
    require(heights == nodes["height"], "heights are current")

    blocks = [
        _recomputed(hierarchy, order[at : at + _BLOCK]) for at in range(0, len(order), _BLOCK)
    ]
    fingerprints, sum_sq_counts, cells = map(np.concatenate, zip(*blocks, strict=True))
    below = np.zeros(len(order), np.uint64)
    np.add.at(below, parents, fingerprints[1:])
    require((below == fingerprints) | (heights == 0), "value counts are the sum of the children's")
    require(
        np.isclose(nodes["sum_sq_counts"], sum_sq_counts, 1e-7, 1e-7), "cached purities are current"
    )
    require(np.isclose(nodes["cells"], cells, 1e-7, 1e-7), "cached cell counts are current")
    stale = nodes["stamp"] <= state["rescaled_at"]
    current = np.isclose(nodes["score"], hierarchy.terms(order), 1e-5, 1e-5 * (1 + nodes["count"]))
    require(current | stale, "cached terms are current")


def _recomputed(hierarchy: Accessors, indexes: Ints) -> tuple[NDArray[np.uint64], Floats, Floats]:
    """For each concept: a linear hash of its counts, its `sum_sq_counts` and its `cells`."""
    summaries = hierarchy.summaries(indexes)
    store = hierarchy.store
    owners = owners_of(summaries.starts)
    counts = summaries.counts.astype(float)
    salts = np.random.default_rng(0).integers(0, 2**64, len(store.slot_weight), np.uint64)
    fingerprints = np.zeros(len(indexes), np.uint64)
    np.add.at(fingerprints, owners, salts[summaries.slots] * summaries.counts.astype(np.uint64))
    cells = store.slot_weight[summaries.slots] * counts
    sum_sq_counts = cells * (np.log2(counts) if store.information else counts)
    return (
        fingerprints,
        sums(owners, sum_sq_counts, len(indexes)),
        sums(owners, cells, len(indexes)),
    )


def require(holds: ArrayLike, rule: str) -> None:
    """Raise InvariantError, naming the rule, unless it holds everywhere."""
    if not np.all(holds):
        raise InvariantError(f"the tree breaks the rule that {rule}")
