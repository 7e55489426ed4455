"""Rebuilding a tree under a given top, such as its groups and their subgroups.

Each leaf goes to one node of that top, its *home*. A home keeps the lower concepts that its leaves
had, without the leaves that have gone elsewhere. Category utility then pairs up whatever is left
side by side, in the homes and above them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.engine.arrays import picked, sums
from cobweb.engine.flat_tree import FlatTree, flatten, parent_places
from cobweb.engine.hierarchy import Hierarchy
from cobweb.kernel.layout import MAX_CHILDREN, NONE, ROOT, Ints

# Pairing takes quadratic time, so a concept stays whole if it has so small a share of the leaves.
KEPT_OF_HOME = 1 / 100
KEPT_OF_TREE = 1 / 2000


class _Forest(NamedTuple):
    """Concepts of the old tree, each cut down to the leaves of one home. Parents come first."""

    places: Ints  # in the old tree
    homes: Ints
    parents: Ints  # among these, or NONE
    n_leaves: Ints
    is_whole: NDArray[np.bool_]  # it has lost no leaf, and so keeps its id


def spare_concepts(hierarchy: Hierarchy, n_leaves: int) -> int:
    """How many inner concepts a top may have, under the cap."""
    return hierarchy.cap - 1 - n_leaves - n_leaves // (MAX_CHILDREN // 2 + 1)


def regroup(hierarchy: Hierarchy, n_measured: int, top_parents: Ints, homes: Ints) -> Ints:
    """Rebuild the tree, and return the id of each node of the top.

    Node 0 is the root, and any other comes after its parent and has siblings. `homes` has a
    childless node for each of `hierarchy.leaves()`.
    """
    order = hierarchy.preorder()
    forest = _forest(parent_places(hierarchy, order), homes)
    top_ids = _hang_from_top(hierarchy, order, forest, top_parents)
    for concept_id in top_ids[::-1].tolist():
        index = hierarchy.index_of(concept_id)
        if len(hierarchy.children(index)) > 2:
            hierarchy.agglomerate(index)
    if len(hierarchy) > hierarchy.cap:
        hierarchy.start_over(_within_cap(flatten(hierarchy, n_measured), hierarchy.cap, top_ids))
    return top_ids


def _forest(parents: Ints, homes: Ints) -> _Forest:
    """A home's concepts are its leaves, and the lowest common ancestors of neighbouring ones."""
    n_nodes = len(parents)
    leaves = np.flatnonzero(np.bincount(parents, minlength=n_nodes) == 0)
    # A key sorts by home, and then in preorder.
    leaf_keys = np.sort(homes * n_nodes + leaves)
    ancestors = _ancestor_keys(parents, leaf_keys)
    keys = np.sort(np.concatenate([leaf_keys, ancestors[ancestors != NONE]]))
    keys = keys[np.diff(keys, prepend=NONE) != 0]  # np.unique takes ten times as long
    parent_keys = _ancestor_keys(parents, keys)
    own_parents = np.where(parent_keys == NONE, NONE, np.searchsorted(keys, parent_keys))
    n_leaves = _count_leaves(own_parents, np.searchsorted(keys, leaf_keys))
    places = keys % n_nodes
    had_leaves = _count_leaves(np.append(NONE, parents[1:]), leaves)[places]
    return _Forest(places, keys // n_nodes, own_parents, n_leaves, n_leaves == had_leaves)


def _count_leaves(parents: Ints, leaves: Ints) -> Ints:
    counts = np.zeros(len(parents), np.int64)
    climbing = leaves
    while len(climbing):
        counts += np.bincount(climbing, minlength=len(parents))
        climbing = parents[climbing]
        climbing = climbing[climbing != NONE]
    return counts


def _ancestor_keys(parents: Ints, keys: Ints) -> Ints:
    """For each key: that of its lowest common ancestor with the one before it, in the same home."""
    homes, places = np.divmod(keys, len(parents))
    previous = np.roll(places, 1)
    is_first = np.diff(homes, prepend=NONE) != 0
    # In preorder, that is the first ancestor that does not come after the previous concept.
    climbing = np.flatnonzero(~is_first)
    while len(climbing):
        places[climbing] = parents[places[climbing]]
        climbing = climbing[places[climbing] > previous[climbing]]
    return np.where(is_first, NONE, homes * len(parents) + places)


def _hang_from_top(hierarchy: Hierarchy, order: Ints, forest: _Forest, top_parents: Ints) -> Ints:
    """Hang the forest's small concepts from the top, and return the ids of the top's nodes."""
    n_top = len(top_parents)
    is_root = forest.parents == NONE
    home_leaves = sums(forest.homes[is_root], forest.n_leaves[is_root], n_top)
    most = np.maximum(KEPT_OF_HOME * home_leaves, max(KEPT_OF_TREE * home_leaves.sum(), 1))
    is_kept = forest.n_leaves <= most[forest.homes]
    hangs = is_root | ~is_kept[forest.parents]
    parents = np.concatenate([top_parents, np.where(hangs, forest.homes, n_top + forest.parents)])
    indexes = order[np.concatenate([np.full(n_top, ROOT), forest.places])]
    is_kept = np.concatenate([np.ones(n_top, bool), is_kept])

    is_new = is_kept & np.concatenate([np.ones(n_top, bool), ~forest.is_whole])
    is_new[ROOT] = False
    ids = np.where(is_new, hierarchy.next_id + np.cumsum(is_new) - 1, hierarchy.ids(indexes))

    # A home of one leaf is that leaf.
    top_ids: Ints = ids[:n_top].copy()
    lone = n_top + np.flatnonzero(is_root & (forest.n_leaves == 1) & (forest.homes != ROOT))
    top_ids[parents[lone]] = ids[lone]
    is_kept[parents[lone]] = False
    parents[lone] = top_parents[parents[lone]]

    is_dropped = np.ones(hierarchy.index_limit, bool)
    is_dropped[indexes[is_kept & ~is_new]] = False
    # Below a concept that is whole, nothing changes.
    is_listed = is_kept & (is_new[parents] | (parents == ROOT))
    hierarchy.rehang(
        ids=ids[is_listed],
        parents=(np.cumsum(is_listed) - 1)[parents[is_listed]],
        indexes=np.where(is_new, NONE, indexes)[is_listed],
        dropped=order[is_dropped[order]],
    )
    return top_ids


def _within_cap(flat: FlatTree, cap: int, top_ids: Ints) -> FlatTree:
    """Replace the smallest inner concepts by their children, until the tree fits."""
    parents = flat.parents.tolist()
    widths = np.bincount(flat.parents[1:], minlength=len(parents))
    spare = np.flatnonzero((widths > 0) & ~np.isin(flat.ids, top_ids))
    is_kept = np.ones(len(parents), bool)

    def kept_parent(place: int) -> int:
        while not is_kept[parents[place]]:
            parents[place] = parents[parents[place]]
        return int(parents[place])

    excess = len(parents) - cap
    for place in spare[np.argsort(flat.summaries.sizes[spare], kind="stable")].tolist():
        parent = kept_parent(place)
        if excess > 0 and widths[parent] + widths[place] - 1 <= MAX_CHILDREN:
            widths[parent] += widths[place] - 1
            is_kept[place] = False
            excess -= 1
    kept = np.flatnonzero(is_kept)
    return flat._replace(
        ids=flat.ids[kept],
        parents=np.searchsorted(kept, [kept_parent(place) for place in kept.tolist()]),
        summaries=picked(flat.summaries, kept),
    )
