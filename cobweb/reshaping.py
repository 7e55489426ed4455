"""Changing a tree without new rows: refining it, and absorbing another."""

import numpy as np

from cobweb.errors import CobwebError
from cobweb.hierarchy import Hierarchy
from cobweb.kernel.layout import KNOWN, M2, MEAN, ORIGIN, ROOT, Floats, Ints, Summaries
from cobweb.limits import MAX_ROWS, require_at_most
from cobweb.model import Model
from cobweb.model_file import copy_of
from cobweb.pooling import pooled_moments, renumbered
from cobweb.schema.columns import Column, Schema

MAX_PASSES = 8
LEAST_IMPROVEMENT = 1e-4  # a pass that raises utility by a smaller share is the last
_BLOCK = 1024  # Ctrl-C is only noticed between calls to the kernel


def refine(model: Model) -> None:
    """Place every subtree again, largest first, until the root's partition stops improving."""
    if model.hierarchy.rows == 0:
        return
    for _ in range(MAX_PASSES):
        hierarchy = model.hierarchy
        before = _root_utility(hierarchy)
        # Folding, which a move can set off, may fuse children of the root.
        fallback = copy_of(model) if model.schema.options.max_concepts else None
        nodes = hierarchy.store.concepts[hierarchy.preorder()[1:]]
        ids = nodes["id"][np.lexsort((nodes["id"], -nodes["count"]))]
        for start in range(0, len(ids), _BLOCK):
            hierarchy.redistribute(ids[start : start + _BLOCK])
        after = _root_utility(hierarchy)
        if fallback is not None and after < before:
            model.become(fallback)
        if after <= before * (1 + LEAST_IMPROVEMENT):
            return


def _root_utility(hierarchy: Hierarchy) -> float:
    return hierarchy.root_gain() / len(hierarchy.children(ROOT))


def absorb(model: Model, other: Model) -> None:
    """Learn each leaf of `other`, which must be a private copy, as one weighted item."""
    if other.hierarchy.rows == 0:
        return
    require_at_most(MAX_ROWS, model.hierarchy.rows + other.hierarchy.rows, "rows", "keep two trees")
    slots, positions = _match_columns(model.schema, other.schema)
    source = other.hierarchy
    model.widen(int(source.summaries(np.array([ROOT])).counts.sum()) // source.rows + 1)
    hierarchy = model.hierarchy

    def translated(indexes: Ints) -> Summaries:
        given = renumbered(source.summaries(indexes), slots)
        moments = np.zeros((len(indexes), 3, hierarchy.store.scales.shape[1]))
        moments[:, :, ours] = given.moments[:, :, theirs]
        moments[:, MEAN, ours] += shifts * (moments[:, KNOWN, ours] > 0)
        return given._replace(moments=moments)

    theirs, ours = np.array(list(positions.items()), np.int64).reshape(-1, 2).T
    shifts = _align_origins(hierarchy, ours, source.store.scales[ORIGIN, theirs])
    roots = np.concatenate([hierarchy.store.moments[:1], translated(np.array([ROOT])).moments])
    overall = pooled_moments(roots, np.zeros(2, np.int64), 1)[0]
    leaves = np.random.default_rng(model.schema.options.seed).permutation(source.leaves())
    with hierarchy.holding_scales(overall[M2] / np.maximum(overall[KNOWN], 1)):
        for start in range(0, len(leaves), _BLOCK):
            hierarchy.learn_summaries(translated(leaves[start : start + _BLOCK]))


def _match_columns(schema: Schema, other: Schema) -> tuple[Ints, dict[int, int]]:
    """Extend a schema by another. Return its slot for each of theirs, and likewise positions."""
    extent = schema.extent
    try:
        columns = {
            theirs.index: _counterpart(schema, theirs)
            for theirs in other.columns
            if theirs.name not in schema.ignored
        }
        slots = [
            schema.slot_of(columns[theirs.index], value, True) if theirs.index in columns else 0
            for theirs, value in other.values()
        ]
    except BaseException:
        schema.shrink_to(extent)
        raise
    positions = {c.position: columns[c.index].position for c in other.numeric if c.index in columns}
    return np.array([0, *slots], np.int32), positions


def _counterpart(schema: Schema, theirs: Column) -> Column:
    ours = schema.by_name.get(theirs.name) or schema.add_column(
        theirs.name, theirs.kind, theirs.levels
    )
    if (ours.kind, ours.levels) != (theirs.kind, theirs.levels):
        here, there = (f"{c.kind} {list(c.levels)}" if c.levels else c.kind for c in (ours, theirs))
        raise CobwebError(f"column {ours.name!r} is {here} in this tree but {there} in the other")
    return ours


def _align_origins(hierarchy: Hierarchy, positions: Ints, their_origins: Floats) -> Floats:
    """Settle these columns' origins, and return what to add to means measured from theirs."""
    store = hierarchy.store
    origins, moments = store.scales[ORIGIN], store.moments[: store.state[0]["concepts_used"]]
    for position, theirs in zip(positions, their_origins, strict=True):
        if moments[ROOT, KNOWN, position] == 0:
            origins[position] = theirs
        elif origins[position] != 0 and not 0.5 <= theirs / origins[position] <= 2:
            moments[:, MEAN, position] += origins[position] * (moments[:, KNOWN, position] > 0)
            origins[position] = 0
    return np.asarray(their_origins - origins[positions])
