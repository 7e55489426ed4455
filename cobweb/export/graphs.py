"""A tree as a plain networkx graph, and in the file formats of graph tools."""

import io
import json

import networkx as nx
import numpy as np

from cobweb.export.arguments import deepest, require
from cobweb.tree import ConceptTree
from cobweb.views.concept import describer_of
from cobweb.views.profile import Profile

DESCRIBED = 5_000  # putting every concept of a large tree into words would take many minutes


def to_networkx(tree: ConceptTree, *, max_depth: int | None = None) -> nx.DiGraph:
    """A copy whose nodes have `count`, `depth`, `leaf` and, on the largest, `description`."""
    require("tree", tree, ConceptTree)
    model = tree.model
    last = deepest(max_depth)
    graph = nx.DiGraph()
    with model.lock:
        hierarchy = model.hierarchy
        order = model.hierarchy.preorder()
        depths = np.zeros(hierarchy.index_limit, np.int64)
        above = hierarchy.parents(order[1:])
        for _ in range(hierarchy.height):
            depths[order[1:]] = depths[above] + 1
        kept = order[depths[order] <= last]
        ids = hierarchy.ids(kept).tolist()
        counts = hierarchy.sizes(kept).astype(np.int64)
        leaves = np.isin(kept, hierarchy.leaves())
        facts = zip(ids, counts.tolist(), depths[kept].tolist(), leaves.tolist(), strict=True)
        for concept_id, count, depth, leaf in facts:
            graph.add_node(concept_id, count=count, depth=depth, leaf=leaf)
        parents = hierarchy.ids(hierarchy.parents(kept[1:])).tolist()
        graph.add_edges_from(zip(parents, ids[1:], strict=True))
        describer = describer_of(model)
        for place in np.argsort(-counts, kind="stable")[:DESCRIBED]:
            profile = Profile.of(model, kept[place])
            graph.nodes[ids[place]]["description"] = describer.describe(profile)
    return graph


def to_json(tree: ConceptTree, *, max_depth: int | None = None) -> str:
    """Node-link JSON, as `networkx.node_link_graph(data, edges="edges")` reads it."""
    data = nx.node_link_data(to_networkx(tree, max_depth=max_depth), edges="edges")
    return json.dumps(data, ensure_ascii=False) + "\n"


def to_graphml(tree: ConceptTree, *, max_depth: int | None = None) -> str:
    """GraphML, for Gephi, Cytoscape or yEd."""
    written = io.BytesIO()
    nx.write_graphml(to_networkx(tree, max_depth=max_depth), written)
    return written.getvalue().decode()
