"""The joint classification at each level of one row's path."""

from typing import NamedTuple

import numpy as np

from cobweb.kernel.concepts import is_leaf
from cobweb.kernel.jit.decorators import entry, inline
from cobweb.kernel.jit.intrinsics import log2
from cobweb.kernel.jit.structs import Pinned, by_address, contents_of
from cobweb.kernel.layout import MAX_CHILDREN, NONE, ROOT, Ints, Records, Rows, Store
from cobweb.kernel.likelihood import Beliefs, LikelihoodTerms, Smoothing, believe, load_row

PRIOR_ROWS = 1.0
TIED = 1e-11  # joints this close, as a share of their size, are equal
CLASSIFYING_BELIEFS = 2 * MAX_CHILDREN + 1
RANKED = np.dtype([("id", "i8"), ("joint", "f8"), ("index", "i4"), ("belief", "i4")])


@by_address
class PathReport(NamedTuple):
    """Level i ranks the children of path[i], which are ranked[ends[i]:ends[i + 1]]."""

    path: Ints  # ids
    ends: Ints
    ranked: Records  # RANKED


def new_path_report(height: int) -> PathReport:
    path, ends = np.zeros((2, height + 1), np.int64)
    return PathReport(path, ends, np.empty(height * MAX_CHILDREN, RANKED))


@entry
def classify_rows(
    store: Store,
    evidence: LikelihoodTerms,
    beliefs: Beliefs,
    report: PathReport,
    rows: Rows,
    leaves: Ints,
) -> None:
    """Write the id of the leaf that each row's likeliest children lead to."""
    for row in range(len(leaves)):
        levels, _ = _follow(store, evidence, beliefs, report, rows, row, NONE)
        leaves[row] = report.path[levels]


@entry
def classify_row(
    classifier: Pinned[tuple[Store, LikelihoodTerms, Beliefs, PathReport]],
    batch: Pinned[tuple[Rows, Ints]],
    is_latest: bool,
) -> tuple[int, int]:
    """The row that `is_latest` has just been learned, and is followed to its own leaf."""
    (store, evidence, beliefs, report) = contents_of(classifier)
    (rows, _) = contents_of(batch)
    leaf = store.state[0]["last_leaf"] if is_latest else NONE
    return _follow(store, evidence, beliefs, report, rows, 0, leaf)


@inline
def _follow(
    store: Store,
    evidence: LikelihoodTerms,
    beliefs: Beliefs,
    report: PathReport,
    rows: Rows,
    row: int,
    leaf: int,
) -> tuple[int, int]:
    """Follow the path to `leaf` or, given NONE, the likeliest children.

    Returns the number of levels and the number of values used.
    """
    smoothing = Smoothing(PRIOR_ROWS, PRIOR_ROWS, False)
    used = load_row(store, evidence, beliefs, rows, row)
    if leaf != NONE:
        _write_path(store, leaf, report.path)
    parent = ROOT
    belief = CLASSIFYING_BELIEFS - 1
    level = 0
    believe(store, evidence, smoothing, beliefs, ROOT, 0, belief)
    while not is_leaf(store, parent):
        ranked = report.ranked[report.ends[level] :]
        width = 0
        child = store.concepts[parent]["first_child"]
        while child != NONE:
            own = level % 2 * MAX_CHILDREN + width
            share = store.concepts[child]["count"] / store.concepts[parent]["count"]
            joint = log2(share) + believe(store, evidence, smoothing, beliefs, child, belief, own)
            new = ranked[_make_place(ranked, width, joint, store.concepts[child]["id"])]
            new["index"] = child
            new["belief"] = own
            width = width + 1
            child = store.concepts[child]["next_sibling"]
        rank = 0
        while leaf != NONE and ranked[rank]["id"] != report.path[level + 1]:
            rank += 1
        parent = ranked[rank]["index"]
        belief = ranked[rank]["belief"]
        level = level + 1
        report.path[level] = ranked[rank]["id"]
        report.ends[level] = report.ends[level - 1] + width
    return level, used


@inline
def _write_path(store: Store, leaf: int, path: Ints) -> None:
    depth = 0
    index = leaf
    while index != ROOT:
        depth = depth + 1
        index = store.concepts[index]["parent"]
    while leaf != ROOT:
        path[depth] = store.concepts[leaf]["id"]
        depth = depth - 1
        leaf = store.concepts[leaf]["parent"]


@inline
def _make_place(ranked: Records, length: int, joint: float, child_id: int) -> int:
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
