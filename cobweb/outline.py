"""A tree as flat arrays in preorder, and the rules that such arrays must obey."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cobweb.errors import InvariantError
from cobweb.hierarchy import Hierarchy
from cobweb.kernel.layout import (
    HOLE,
    KNOWN,
    M2,
    MAX_CHILDREN,
    MEAN,
    NONE,
    ROOT,
    Floats,
    Ints,
    Summaries,
)
from cobweb.limits import MAX_MAGNITUDE, MAX_ROWS
from cobweb.model import Model
from cobweb.pooling import owners_of, pooled_moments, sums
from cobweb.schema.columns import DATE_RANGE, Schema

MAX_DEPTH = 200  # far beyond the guard on height, which keeps trees under 64
_BLOCK = 1 << 16


class Outline(NamedTuple):
    ids: Ints
    parents: Ints  # places in this order; 0 for the root itself
    summaries: Summaries  # with counts for leaves only


def outline_of(model: Model) -> Outline:
    hierarchy = model.hierarchy
    nodes, order = hierarchy.store.concepts, hierarchy.preorder()
    places = np.zeros(hierarchy.store.state[0]["concepts_used"], np.int64)
    places[order] = np.arange(len(order))
    is_leaf = (nodes["first_child"][order] == NONE) & (order != ROOT)
    leaves = hierarchy.summaries(order[is_leaf])
    starts = leaves.starts[np.concatenate([[0], np.cumsum(is_leaf)])]
    moments = hierarchy.store.moments[order, :, : len(model.schema.numeric)]
    summaries = Summaries(nodes["count"][order], starts, leaves.slots, leaves.counts, moments)
    return Outline(nodes["id"][order], places[np.maximum(nodes["parent"][order], ROOT)], summaries)


def check(model: Model) -> None:
    """Raise InvariantError unless the tree obeys its laws and its caches are right."""
    hierarchy, outline = model.hierarchy, outline_of(model)
    state, order = hierarchy.store.state[0], hierarchy.preorder()
    nodes, parents = hierarchy.store.concepts[order], outline.parents[1:]
    check_outline(outline, model.schema, int(state["next_id"]))
    in_use = hierarchy.store.concepts["id"][: state["concepts_used"]] != NONE
    _require(np.count_nonzero(in_use) == len(order), "every concept hangs from the root")
    _require(len(order) <= state["max_concepts"], "the tree is within max_concepts")

    heights = np.zeros(len(order), np.int64)
    np.maximum.at(heights, parents, nodes["height"][1:] + 1)
    _require(heights == nodes["height"], "heights are current")

    blocks = [_digest(hierarchy, order[at : at + _BLOCK]) for at in range(0, len(order), _BLOCK)]
    fingerprints, purities, cells = map(np.concatenate, zip(*blocks, strict=True))
    below = np.zeros(len(order), np.uint64)
    np.add.at(below, parents, fingerprints[1:])
    _require((below == fingerprints) | (heights == 0), "value counts are the sum of the children's")
    _require(np.isclose(nodes["purity"], purities, 1e-7, 1e-7), "cached purities are current")
    _require(np.isclose(nodes["cells"], cells, 1e-7, 1e-7), "cached cell counts are current")
    stale = nodes["stamp"] <= state["rescaled_at"]
    current = np.isclose(nodes["term"], hierarchy.terms(order), 1e-5, 1e-5 * (1 + nodes["count"]))
    _require(current | stale, "cached terms are current")


def check_outline(outline: Outline, schema: Schema, next_id: int) -> None:
    """Raise InvariantError unless the kernel can safely be given this tree."""
    ids, parents, summaries = outline
    length, sizes = len(ids), summaries.sizes
    _require(length == len(parents) == len(sizes) == len(summaries.starts) - 1 > 0, "lengths agree")
    _require(ids[0] == ROOT and ids.min() >= 0 and ids.max() < next_id < 2**62, "ids are in range")
    _require(np.diff(np.sort(ids)) > 0, "ids are distinct")
    _require((parents[1:] >= 0) & (parents[1:] < np.arange(1, length)), "parents come first")
    widths = np.bincount(parents[1:], minlength=length)
    _require(widths[1:] != 1, "an inner concept has two or more children")
    _require(widths <= MAX_CHILDREN, f"no concept has more than {MAX_CHILDREN} children")
    ancestors = parents[1:]
    for _ in range(MAX_DEPTH):
        ancestors = parents[ancestors[ancestors != 0]]
    _require(len(ancestors) == 0, f"the tree is at most {MAX_DEPTH} deep")

    is_leaf = (widths == 0) & (ids != ROOT)
    _require(
        (sizes >= is_leaf) & (sizes <= MAX_ROWS) & (sizes == np.floor(sizes)), "counts are whole"
    )
    below = sums(parents[1:], sizes[1:], length)
    _require((below == sizes) | is_leaf, "a concept's count is the sum of its children's")
    _check_counts(summaries, is_leaf, schema)
    _check_moments(summaries, parents, is_leaf, schema)


def check_scales(outline: Outline, schema: Schema, origins: Floats, variances: Floats) -> None:
    _require(len(origins) == len(variances) == len(schema.numeric), "each number has a scale")
    _require(np.abs(origins) <= MAX_MAGNITUDE, "origins are in range")
    _require((variances >= 0) & (variances <= 4 * MAX_MAGNITUDE**2), "scales are in range")
    for column in schema.numeric:
        if column.kind == "date":
            means = outline.summaries.moments[:, MEAN, column.position] + origins[column.position]
            _require(np.abs(means) <= 2 * DATE_RANGE[1], "dates are in range")


def _check_counts(summaries: Summaries, is_leaf: NDArray[np.bool], schema: Schema) -> None:
    sizes, starts, slots, counts, _ = summaries
    _require(starts[0] == 0 and starts[-1] == len(slots) == len(counts), "value lists are whole")
    _require((starts >= 0) & (starts <= len(slots)), "value lists are in range")
    _require((np.diff(starts) == 0) | ((np.diff(starts) > 0) & is_leaf), "only leaves list values")
    _require((slots > HOLE) & (slots < len(schema.slot_value)), "values are known")
    _require((counts > 0) & (counts <= MAX_ROWS), "value counts are in range")
    slot_column, stride = np.array(schema.slot_column), max(len(schema.columns), 1)
    for at in range(0, len(sizes), _BLOCK):
        block = starts[at : at + _BLOCK + 1]
        cells = slice(block[0], block[-1])
        keys = owners_of(block) * stride + slot_column[slots[cells]]
        order = np.argsort(keys, kind="stable")
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        totals = np.add.reduceat(counts[cells][order].astype(float), firsts)
        rows = sizes[at + keys[order][firsts] // stride]
        _require(totals <= rows, "a column has no more values than rows")


def _check_moments(
    summaries: Summaries, parents: Ints, is_leaf: NDArray[np.bool], schema: Schema
) -> None:
    moments, sizes = summaries.moments, summaries.sizes[:, None]
    _require(moments.shape == (len(sizes), 3, len(schema.numeric)), "each number has moments")
    known, means, m2 = moments[:, KNOWN], moments[:, MEAN], moments[:, M2]
    _require((known >= 0) & (known <= sizes) & (known == np.floor(known)), "known cells are whole")
    _require(np.abs(means) <= 2 * MAX_MAGNITUDE, "means are in range")
    _require((m2 >= 0) & (m2 <= 4 * MAX_MAGNITUDE**2 * known), "spreads are in range")
    own, below = moments[~is_leaf], pooled_moments(moments[1:], parents[1:], len(sizes))[~is_leaf]
    rule = "numeric statistics are the sum of the children's"
    _require(own[:, KNOWN] == below[:, KNOWN], rule)
    spread = np.sqrt(own[:, M2] / np.maximum(own[:, KNOWN], 1))
    slack = (
        1e-9 * (np.abs(own[:, MEAN]) + np.abs(means).max(axis=0) * 1e-3) + 1e-6 * spread + 1e-150
    )
    _require(np.abs(own[:, MEAN] - below[:, MEAN]) <= slack, rule)
    _require(np.abs(spread - np.sqrt(below[:, M2] / np.maximum(own[:, KNOWN], 1))) <= slack, rule)


def _digest(hierarchy: Hierarchy, indexes: Ints) -> tuple[NDArray[np.uint64], Floats, Floats]:
    """For each concept: a linear hash of its counts, its purity and its cells."""
    summaries, store = hierarchy.summaries(indexes), hierarchy.store
    owners, counts = owners_of(summaries.starts), summaries.counts.astype(float)
    salts = np.random.default_rng(0).integers(0, 2**64, len(store.slot_weight), np.uint64)
    fingerprints = np.zeros(len(indexes), np.uint64)
    np.add.at(fingerprints, owners, salts[summaries.slots] * summaries.counts.astype(np.uint64))
    cells = store.slot_weight[summaries.slots] * counts
    purities = cells * (np.log2(counts) if store.state[0]["information"] else counts)
    return (
        fingerprints,
        sums(owners, purities, len(indexes)),
        sums(owners, cells, len(indexes)),
    )


def _require(holds: ArrayLike, rule: str) -> None:
    if not np.all(holds):
        raise InvariantError(f"the tree breaks the rule that {rule}")
