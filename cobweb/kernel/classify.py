"""The joint classification at each level of one row's path."""

from typing import NamedTuple

import numpy as np

from cobweb.kernel.concepts import is_leaf
from cobweb.kernel.jit.decorators import entry, inline
from cobweb.kernel.jit.intrinsics import bits_of, log2
from cobweb.kernel.jit.structs import Pinned, by_address, contents_of
from cobweb.kernel.layout import MAX_CHILDREN, MEAN, NONE, ORIGIN, ROOT, Ints, Records, Rows, Store
from cobweb.kernel.likelihood import (
    Distributions,
    LikelihoodTerms,
    Smoothing,
    load_row,
    log_likelihood,
)

PRIOR_ROWS = 1.0
TIED = 1e-11  # joints this close, as a share of their size, are equal
CLASSIFYING_DISTRIBUTIONS = 2 * MAX_CHILDREN + 1  # two levels of children, and the root
RANKED = np.dtype([("id", "i8"), ("joint", "f8"), ("index", "i4"), ("distribution", "i4")])


@by_address
class PathReport(NamedTuple):
    """Level i ranks the children of path[i], which are ranked[ends[i]:ends[i + 1]]."""

    path: Ints  # ids
    ends: Ints
    ranked: Records  # RANKED
    packed: Ints  # all of that, for Python to copy at once


def new_path_report(height: int) -> PathReport:
    return PathReport(
        path=np.zeros(height + 1, np.int64),
        ends=np.zeros(height + 1, np.int64),
        ranked=np.empty(height * MAX_CHILDREN, RANKED),
        packed=np.empty(2 * (height + 2 + height * MAX_CHILDREN), np.int64),
    )


@entry
def classify_rows(
    store: Store,
    terms: LikelihoodTerms,
    dists: Distributions,
    report: PathReport,
    rows: Rows,
    vias: Ints,
    leaves: Ints,
) -> None:
    """Write the id of the leaf at the end of each row's path through its concept in `vias`."""
    for row in range(len(leaves)):
        levels, _ = _follow_path(store, terms, dists, report, rows, row, vias[row])
        leaves[row] = report.path[levels]


@entry
def classify_row(
    classifier: Pinned[tuple[Store, LikelihoodTerms, Distributions, PathReport]],
    batch: Pinned[tuple[Rows, Ints]],
    via: int,
) -> int:
    """Pack one row's path into the report, as `engine.paths.Path` reads it, and return its length.

    That is 0 if the tree has outgrown the report.
    """
    store, terms, dists, report = contents_of(classifier)
    rows, _ = contents_of(batch)
    if store.concepts[ROOT]["height"] >= len(report.path):
        return 0
    levels, used = _follow_path(store, terms, dists, report, rows, 0, via)
    packed = report.packed
    packed[0] = used
    packed[1] = levels
    length = 2
    for level in range(levels + 1):
        packed[length] = report.path[level]
        packed[length + 1] = 2 * (levels + 2 + report.ends[level])
        length += 2
    for child in report.ranked[: report.ends[levels]]:
        packed[length] = child["id"]
        packed[length + 1] = bits_of(child["joint"])
        length += 2
    return length


@inline
def _follow_path(
    store: Store,
    terms: LikelihoodTerms,
    dists: Distributions,
    report: PathReport,
    rows: Rows,
    row: int,
    via: int,
) -> tuple[int, int]:
    """Follow the path to the concept `via`, which may be the root, and then the likeliest children.

    Returns the number of levels and the number of values used.
    """
    smoothing = Smoothing(PRIOR_ROWS, PRIOR_ROWS, False)
    used = load_row(store, terms, dists, rows, row)
    given_levels = _write_path(store, via, report.path)
    parent = ROOT
    inherited = CLASSIFYING_DISTRIBUTIONS - 1
    level = 0
    log_likelihood(store, terms, smoothing, dists, ROOT, 0, inherited)
    while not is_leaf(store, parent):
        ranked = report.ranked[report.ends[level] :]
        n_children = 0
        child = store.concepts[parent]["first_child"]
        while child != NONE:
            own = level % 2 * MAX_CHILDREN + n_children
            share = _weight(store, terms, child) / _weight(store, terms, parent)
            bits = log_likelihood(store, terms, smoothing, dists, child, inherited, own)
            joint = log2(share) + bits
            new = ranked[_insert_ranked(ranked, n_children, joint, store.concepts[child]["id"])]
            new["index"] = child
            new["distribution"] = own
            n_children += 1
            child = store.concepts[child]["next_sibling"]
        rank = 0
        while level < given_levels and ranked[rank]["id"] != report.path[level + 1]:
            rank += 1
        parent = ranked[rank]["index"]
        inherited = ranked[rank]["distribution"]
        level += 1
        report.path[level] = ranked[rank]["id"]
        report.ends[level] = report.ends[level - 1] + n_children
    return level, used


@inline
def _weight(store: Store, terms: LikelihoodTerms, index: int) -> float:
    """A concept's rows or, if they have weights, the sum of those."""
    weight: float = store.concepts[index]["count"]
    for column in terms.row_weight:
        weight *= store.moments[index, MEAN, column] + store.scales[ORIGIN, column]
    return weight


@inline
def _write_path(store: Store, index: int, path: Ints) -> int:
    """Write the ids on the way from the root to a concept, by depth, and return its depth."""
    depth = 0
    ancestor = index
    while ancestor != ROOT:
        depth += 1
        ancestor = store.concepts[ancestor]["parent"]
    for level in range(depth, 0, -1):
        path[level] = store.concepts[index]["id"]
        index = store.concepts[index]["parent"]
    return depth


@inline
def _insert_ranked(ranked: Records, length: int, joint: float, child_id: int) -> int:
    """Put a child among those already ranked, and return its rank. Ties go to the lower id."""
    for other in range(length):
        if abs(ranked[other]["joint"] - joint) <= -TIED * joint:
            joint = ranked[other]["joint"]
    rank = length
    while rank > 0 and (joint, -child_id) > (ranked[rank - 1]["joint"], -ranked[rank - 1]["id"]):
        ranked[rank] = ranked[rank - 1]
        rank -= 1
    ranked[rank]["id"] = child_id
    ranked[rank]["joint"] = joint
    return rank
