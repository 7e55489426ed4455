"""The rules that a tree must obey before the kernel, which checks no bounds, is given it."""

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import KNOWN, M2, MAX_CHILDREN, MEAN, MISSING, ROOT, Ints, Summaries
from cobweb.engine.arrays import owners_of, pooled_moments, sums
from cobweb.engine.flat_tree import FlatTree, check_caches, require
from cobweb.model import Model
from cobweb.schema.schema import Schema
from cobweb.support.validation import MAX_MAGNITUDE, MAX_ROWS

MAX_DEPTH = 200  # far beyond the guard on height, which keeps trees under 64
_BLOCK = 1 << 16  # concepts that are checked at once, to bound the memory


def check(model: Model) -> None:
    """Raise InvariantError unless the tree obeys its laws and its caches are right."""
    flat = model.flattened()
    check_flat_tree(flat, model.schema)
    check_caches(model.hierarchy, flat)


def check_flat_tree(flat: FlatTree, schema: Schema) -> None:
    """Raise InvariantError unless the kernel can safely be given this tree."""
    ids = flat.ids
    parents = flat.parents
    sizes = flat.summaries.sizes
    n_concepts = len(ids)
    lengths_agree = n_concepts == len(parents) == len(sizes) == len(flat.summaries.starts) - 1
    require(lengths_agree and n_concepts > 0, "lengths agree")
    are_in_range = ids.min() >= 0 and ids.max() < flat.next_id < 2**62
    require(ids[0] == ROOT and are_in_range, "ids are in range")
    require(np.diff(np.sort(ids)) > 0, "ids are distinct")
    require((parents[1:] >= 0) & (parents[1:] < np.arange(1, n_concepts)), "parents come first")
    n_children = np.bincount(parents[1:], minlength=n_concepts)
    require(n_children[1:] != 1, "an inner concept has two or more children")
    require(n_children <= MAX_CHILDREN, f"no concept has more than {MAX_CHILDREN} children")
    ancestors = parents[1:]
    for _ in range(MAX_DEPTH):
        ancestors = parents[ancestors[ancestors != 0]]
    require(len(ancestors) == 0, f"the tree is at most {MAX_DEPTH} deep")

    is_leaf = (n_children == 0) & (ids != ROOT)
    least_size = np.where(is_leaf, 1, 0)
    is_whole = sizes == np.floor(sizes)
    require((sizes >= least_size) & (sizes <= MAX_ROWS) & is_whole, "counts are whole")
    in_children = sums(parents[1:], sizes[1:], n_concepts)
    require((in_children == sizes) | is_leaf, "a concept's count is the sum of its children's")
    _check_counts(flat.summaries, is_leaf, schema)
    _check_moments(flat.summaries, parents, is_leaf, schema)
    _check_scales(flat, schema)
    needs_weights = schema.options.row_weight is not None and sizes[0] > 0
    require(not needs_weights or schema.weight_position >= 0, "the rows have their weights")
    _check_window(flat, is_leaf, schema.options.window or 0)


def _check_window(flat: FlatTree, is_leaf: NDArray[np.bool], window: int) -> None:
    sizes, starts, _, counts, moments = flat.summaries
    recent = flat.recent
    require(0 <= flat.forgotten < 2**62, "the forgotten rows are in range")
    require(len(recent) == min(window, sizes[0] + flat.forgotten), "the window is whole")
    if window:
        require(sizes[0] <= window, "the window has every row")
        rows = np.repeat(flat.ids[is_leaf], sizes[is_leaf].astype(int))
        require(
            np.array_equal(np.sort(rows), np.sort(recent[recent != ROOT])),
            "the window has every row",
        )
        are_equal = (counts == sizes[owners_of(starts)]).all() and not moments[is_leaf, M2].any()
        require(are_equal, "a leaf in a window holds copies of one row")


def _check_scales(flat: FlatTree, schema: Schema) -> None:
    origins = flat.origins
    variances = flat.variances
    require(len(origins) == len(variances) == len(schema.measured), "each number has a scale")
    require(np.abs(origins) <= MAX_MAGNITUDE, "origins are in range")
    require((variances >= 0) & (variances <= 4 * MAX_MAGNITUDE**2), "scales are in range")
    require(flat.ranges.shape == (2, len(origins)), "each number has a range")
    require(np.abs(flat.ranges) <= MAX_MAGNITUDE, "ranges are in range")
    require(flat.ranges[0] <= flat.ranges[1], "ranges are in order")
    require(
        flat.reviews.shape == (3, len(origins)) and (flat.reviews >= 0).all(),
        "reviews are in range",
    )
    transformed_features = {feature.transformed for feature in schema.with_transform}
    for feature in schema.measured:
        is_watched = schema.is_refitted(feature) or feature in transformed_features
        require(
            is_watched or (flat.reviews[1:, feature.position] == np.inf).all(),
            "reviews are of the right kinds",
        )
        means = flat.summaries.moments[:, MEAN, feature.position] + origins[feature.position]
        require(np.abs(means) <= 2 * feature.kind.largest, "numbers are in range for their kind")


def _check_counts(summaries: Summaries, is_leaf: NDArray[np.bool], schema: Schema) -> None:
    sizes, starts, slots, counts, _ = summaries
    require(starts[0] == 0 and starts[-1] == len(slots) == len(counts), "value lists are whole")
    require((starts >= 0) & (starts <= len(slots)), "value lists are in range")
    require((np.diff(starts) == 0) | ((np.diff(starts) > 0) & is_leaf), "only leaves list values")
    require((slots > MISSING) & (slots < len(schema.slot_value)), "values are known")
    require((counts > 0) & (counts <= MAX_ROWS), "value counts are in range")
    slot_feature = np.array(schema.slot_feature)
    n_features = max(len(schema.features), 1)
    is_multivalued = np.array([feature.kind.is_multivalued for feature in schema.features], bool)
    for first in range(0, len(sizes), _BLOCK):
        block_starts = starts[first : first + _BLOCK + 1]
        entries = slice(block_starts[0], block_starts[-1])
        concepts = first + owners_of(block_starts)
        # Sort the entries by concept and feature, and total the counts of each such pair.
        pairs = concepts.astype(np.int64) * n_features + slot_feature[slots[entries]]
        order = np.argsort(pairs, kind="stable")
        pair_starts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
        totals = np.add.reduceat(counts[entries][order].astype(float), pair_starts)
        pair_concepts, pair_features = np.divmod(pairs[order][pair_starts], n_features)
        fits = (totals <= sizes[pair_concepts]) | is_multivalued[pair_features]
        require(fits, "a column has no more values than rows")
        require(counts[entries] <= sizes[concepts], "no value is in more rows than all")


def _check_moments(
    summaries: Summaries, parents: Ints, is_leaf: NDArray[np.bool], schema: Schema
) -> None:
    moments = summaries.moments
    sizes = summaries.sizes[:, None]
    require(moments.shape == (len(sizes), 3, len(schema.measured)), "each number has moments")
    known = moments[:, KNOWN]
    means = moments[:, MEAN]
    m2 = moments[:, M2]
    require((known >= 0) & (known <= sizes) & (known == np.floor(known)), "known cells are whole")
    require(np.abs(means) <= 2 * MAX_MAGNITUDE, "means are in range")
    require((m2 >= 0) & (m2 <= 4 * MAX_MAGNITUDE**2 * known), "spreads are in range")
    own = moments[~is_leaf]
    pooled = pooled_moments(moments[1:], parents[1:], len(sizes))[~is_leaf]
    rule = "numeric statistics are the sum of the children's"
    require(own[:, KNOWN] == pooled[:, KNOWN], rule)
    cells = np.maximum(own[:, KNOWN], 1)
    own_std = np.sqrt(own[:, M2] / cells)
    pooled_std = np.sqrt(pooled[:, M2] / cells)
    magnitude = np.abs(own[:, MEAN]) + np.abs(means).max(axis=0) * 1e-3
    tolerance = 1e-9 * magnitude + 1e-6 * own_std + 1e-150
    require(np.abs(own[:, MEAN] - pooled[:, MEAN]) <= tolerance, rule)
    require(np.abs(own_std - pooled_std) <= tolerance, rule)
