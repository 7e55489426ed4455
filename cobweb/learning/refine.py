"""Undoing the effects of the rows' order, by hierarchical redistribution (Fisher, 1996)."""

import numpy as np

from cobweb.clustering.kept import KeptGroups
from cobweb.engine import NONE, ROOT, Hierarchy
from cobweb.model import Model
from cobweb.persistence.model_file import copy_of

MAX_PASSES = 8
MIN_IMPROVEMENT = 1e-4  # a pass that raises utility by a smaller share is the last
TOP_CONCEPTS = 1024  # that `fit` places again; moving smaller ones gains little
_CONCEPTS_PER_CALL = 1024  # Ctrl-C is only noticed between calls to the kernel


def refine(model: Model) -> None:
    """Place every subtree again, largest first, until the root's partition stops improving."""
    if model.hierarchy.rows == 0:
        return
    model.attached(KeptGroups).revision = None  # the groups will no longer be concepts
    for _ in range(MAX_PASSES):
        hierarchy = model.hierarchy
        before = _root_utility(hierarchy)
        # Compression, which a move can set off, may fuse children of the root.
        fallback = copy_of(model) if model.schema.options.max_concepts else None
        ids = hierarchy.ids(hierarchy.largest_first(hierarchy.preorder()[1:]))
        for start in range(0, len(ids), _CONCEPTS_PER_CALL):
            hierarchy.redistribute(ids[start : start + _CONCEPTS_PER_CALL])
        after = _root_utility(hierarchy)
        if fallback is not None and after < before:
            model.replace_state(fallback)
        if after <= before * (1 + MIN_IMPROVEMENT):
            return


def refine_top(hierarchy: Hierarchy) -> None:
    """Place the largest subtrees again, once. The work hardly grows with the size of the tree."""
    indexes = np.arange(hierarchy.index_limit)
    indexes = indexes[(hierarchy.ids(indexes) != NONE) & (indexes != ROOT)]
    if len(indexes) > TOP_CONCEPTS:  # which spares sorting them all
        sizes = hierarchy.sizes(indexes)
        indexes = indexes[sizes >= np.partition(sizes, -TOP_CONCEPTS)[-TOP_CONCEPTS]]
    hierarchy.redistribute(hierarchy.ids(hierarchy.largest_first(indexes)[:TOP_CONCEPTS]))


def _root_utility(hierarchy: Hierarchy) -> float:
    """The category utility of the root's partition."""
    return hierarchy.root_gain() / len(hierarchy.children(ROOT))
