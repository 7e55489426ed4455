"""Rebuilding the top of a tree from its groups, so that each group and subgroup is one concept."""

import heapq
import math

import numpy as np

from cobweb.clustering.cut import Request, find_groups
from cobweb.clustering.kept import keep_groups
from cobweb.clustering.outline import Family
from cobweb.clustering.result import Clustering
from cobweb.engine import ROOT
from cobweb.engine.regroup import regroup, spare_concepts
from cobweb.errors import LimitError
from cobweb.model import Model
from cobweb.support.locks import uninterrupted
from cobweb.views.description import Describer
from cobweb.views.profile import Profile

MANY_GROUPS = 12  # more are gathered in families


def arrange(model: Model, request: Request) -> Clustering:
    """Find groups and subgroups, put every leaf under its own, and keep them with the model."""
    model.require_rows()
    hierarchy = model.hierarchy
    spare = spare_concepts(hierarchy, len(hierarchy.leaves()))
    request = request._replace(room=max(spare, 1))
    clustering, leaf_nodes = find_groups(model, request, with_subgroups=True)

    # The top has the root, and then a node for each group and subgroup. A lone group is the root.
    top_parents = [ROOT]
    places: dict[str, int] = {}  # by label
    groups, holders = clustering._down_to()
    for group in groups:
        parent_label = group.label.rpartition(".")[0]
        places[group.label] = ROOT
        if parent_label or clustering.k > 1:
            places[group.label] = len(top_parents)
            top_parents.append(places.get(parent_label, ROOT))
    homes = np.array(list(places.values()))[holders[leaf_nodes]]
    n_inner = np.count_nonzero(np.bincount(homes, minlength=len(top_parents))[1:] != 1)
    if n_inner > max(spare, 0):
        raise LimitError(
            f"max_concepts leaves no room for a concept for each of {clustering.k} groups; "
            "raise it, or ask for fewer groups"
        )
    with uninterrupted():
        ids = regroup(hierarchy, len(model.schema.measured), np.array(top_parents), homes)
        for group in groups:
            group.concept = int(ids[places[group.label]])
            group._concepts = np.array([group.concept])
        keep_groups(model, clustering)
    if clustering.k > MANY_GROUPS:
        clustering.families = _families(model, clustering)
    return clustering


def _families(model: Model, clustering: Clustering) -> tuple[Family, ...]:
    """Open the concepts above the groups, those with most groups first, until there are enough."""
    hierarchy = model.hierarchy
    numbers: dict[int, list[int]] = {}  # of the groups at or below each concept, by its index
    for group in clustering.groups:
        index = hierarchy.index_of(group.concepts[0])
        while index != ROOT:
            numbers.setdefault(index, []).append(group.number)
            index = int(hierarchy.parents(index))
    queue = [(0, 0, ROOT)]
    while len(queue) < math.sqrt(clustering.k):
        for child in hierarchy.children(heapq.heappop(queue)[-1]):
            heapq.heappush(queue, (-len(numbers[child]), numbers[child][0], child))
    model = model.with_codes(clustering._predictor.schema.codes)
    describer = Describer(Profile.of(model, ROOT))
    return tuple(
        Family(describer.name(Profile.of(model, index)), tuple(numbers[index]))
        for _, _, index in sorted(queue, key=lambda entry: entry[1])
    )
