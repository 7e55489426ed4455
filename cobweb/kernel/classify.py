"""The joint classification at each level of one row's path."""

from typing import NamedTuple

import numpy as np

from cobweb.kernel.concepts import is_leaf
from cobweb.kernel.intrinsics import log2
from cobweb.kernel.jit import entry, inline
from cobweb.kernel.layout import MAX_CHILDREN, NONE, ROOT, Floats, Ints, Rows, Store
from cobweb.kernel.likelihood import Beliefs, Evidence, Smoothing, believe, load_row
from cobweb.kernel.references import by_reference

PRIOR_ROWS = 1.0
TIED = 1e-11  # joints this close, as a share of their size, are equal
CLASSIFYING_BELIEFS = 2 * MAX_CHILDREN + 1


@by_reference
class Report(NamedTuple):
    """Level i ranks the children of path[i], and fills `widths[i]` of its row."""

    path: Ints  # ids
    widths: Ints
    categories: Ints  # [level, rank]: ids
    joints: Floats  # [level, rank]
    indexes: Ints  # scratch, by rank
    beliefs: Ints  # scratch, by rank


def new_report(height: int) -> Report:
    return Report(
        path=np.zeros(height + 1, np.int64),
        widths=np.zeros(height, np.int64),
        categories=np.zeros((height, MAX_CHILDREN), np.int64),
        joints=np.zeros((height, MAX_CHILDREN)),
        indexes=np.zeros(MAX_CHILDREN, np.int64),
        beliefs=np.zeros(MAX_CHILDREN, np.int64),
    )


@entry
def classify_rows(
    store: Store, evidence: Evidence, beliefs: Beliefs, report: Report, rows: Rows, leaves: Ints
) -> None:
    """Write the id of the leaf that each row's likeliest children lead to."""
    for row in range(len(leaves)):
        levels, _ = _follow(store, evidence, beliefs, report, rows, row, NONE)
        leaves[row] = report.path[levels]


@entry
def classify_row(
    store: Store, evidence: Evidence, beliefs: Beliefs, report: Report, rows: Rows, leaf: int
) -> tuple[int, int]:
    return _follow(store, evidence, beliefs, report, rows, 0, leaf)


@inline
def _follow(
    store: Store,
    evidence: Evidence,
    beliefs: Beliefs,
    report: Report,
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
    parent, belief, level = ROOT, CLASSIFYING_BELIEFS - 1, 0
    believe(store, evidence, smoothing, beliefs, ROOT, 0, belief)
    while not is_leaf(store, parent):
        width, child = 0, store.concepts[parent]["first_child"]
        while child != NONE:
            own = level % 2 * MAX_CHILDREN + width
            share = store.concepts[child]["count"] / store.concepts[parent]["count"]
            joint = log2(share) + believe(store, evidence, smoothing, beliefs, child, belief, own)
            _rank(store, report, level, width, child, own, joint)
            width, child = width + 1, store.concepts[child]["next_sibling"]
        rank = 0
        while leaf != NONE and report.categories[level, rank] != report.path[level + 1]:
            rank += 1
        report.widths[level], report.path[level + 1] = width, report.categories[level, rank]
        parent, belief, level = report.indexes[rank], report.beliefs[rank], level + 1
    return level, used


@inline
def _write_path(store: Store, leaf: int, path: Ints) -> None:
    depth, index = 0, leaf
    while index != ROOT:
        depth, index = depth + 1, store.concepts[index]["parent"]
    while leaf != ROOT:
        path[depth] = store.concepts[leaf]["id"]
        depth, leaf = depth - 1, store.concepts[leaf]["parent"]


@inline
def _rank(
    store: Store, report: Report, level: int, ranked: int, child: int, belief: int, joint: float
) -> None:
    """Add a child to those already ranked. Ties go to the lower id."""
    ids, joints, rank = report.categories[level], report.joints[level], ranked
    for other in range(ranked):
        if abs(joints[other] - joint) <= -TIED * joint:
            joint = joints[other]
    child_id = store.concepts[child]["id"]
    while rank > 0 and (joint, -child_id) > (joints[rank - 1], -ids[rank - 1]):
        ids[rank], joints[rank] = ids[rank - 1], joints[rank - 1]
        report.indexes[rank], report.beliefs[rank] = (
            report.indexes[rank - 1],
            report.beliefs[rank - 1],
        )
        rank -= 1
    ids[rank], joints[rank], report.indexes[rank], report.beliefs[rank] = (
        child_id,
        joint,
        child,
        belief,
    )
