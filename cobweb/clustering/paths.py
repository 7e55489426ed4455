"""A row's path in an arranged tree, which leads through the group that `predict` gives it.

Down to its deepest subgroup, the mixtures choose the way and rank the children. Below that, the
concepts do, as in any tree.
"""

import math
from collections.abc import Sequence

import numpy as np

from cobweb.clustering.kept import arranged_groups
from cobweb.clustering.result import Clustering
from cobweb.engine import ROOT, Ints, Rows
from cobweb.engine.arrays import summaries_of_rows
from cobweb.engine.paths import Path
from cobweb.engine.row_buffer import RowBuffer
from cobweb.model import Model


def path_of(model: Model, row: RowBuffer) -> Path:
    clustering = arranged_groups(model)
    if clustering is None:
        return model.queries.path(row)
    predictor = clustering._predictor
    summaries = summaries_of_rows(row.rows, predictor.origins)
    routes = predictor.routes(summaries, to_subgroups=True)
    home = _homes(model, clustering)[np.flatnonzero(routes.is_reached[0])[-1]]
    path = model.queries.path(row, via=int(home))
    joints = _joints_in_top(model, clustering, routes.losses[0].tolist())
    levels = path.levels()
    for level, (children, _) in enumerate(levels):
        if children[0] in joints:
            pairs = sorted(((id_, joints.get(id_, -math.inf)) for id_ in children), key=_likeliest)
            levels[level] = [id_ for id_, _ in pairs], [joint for _, joint in pairs]
    return Path.of(path.ids, levels, path.values_used)


def leaves_of(model: Model, rows: Rows) -> Ints:
    """The id at the end of each row's path."""
    clustering = arranged_groups(model)
    if clustering is None:
        return model.queries.leaves(rows)
    nodes = clustering._predictor.predict_nodes(rows)
    return model.queries.leaves(rows, _homes(model, clustering)[nodes])


def _homes(model: Model, clustering: Clustering) -> Ints:
    """By node: the index of the concept of the deepest subgroup that holds it."""
    groups, holders = clustering._down_to()
    indexes = np.array([model.hierarchy.index_of(group.concepts[0]) for group in groups])
    return np.asarray(indexes[holders])


def _joints_in_top(
    model: Model, clustering: Clustering, losses: Sequence[float]
) -> dict[int, float]:
    """By id: log2 P(concept, row), which is the sum over the deepest subgroups in the concept."""
    hierarchy = model.hierarchy
    joints: dict[int, float] = {}
    for group, nodes in clustering._with_nodes():
        if group.subgroups:
            continue
        own = -losses[nodes[0]] / math.log(2)
        index = hierarchy.index_of(group.concepts[0])
        while index != ROOT:
            concept_id = int(hierarchy.ids(index))
            joints[concept_id] = float(np.logaddexp2(joints.get(concept_id, -math.inf), own))
            index = int(hierarchy.parents(index))
    highest = max([0.0, *joints.values()])  # a density may pass 1
    return {concept_id: joint - highest for concept_id, joint in joints.items()}


def _likeliest(pair: tuple[int, float]) -> tuple[float, int]:
    concept_id, joint = pair
    return -joint, concept_id
