"""A tree as a plain networkx graph, and in the file formats of graph tools."""

import io
import json

import networkx as nx
import numpy as np

from cobweb.clustering import Clustering
from cobweb.clustering.kept import arranged_groups
from cobweb.export.arguments import check_depth, check_type
from cobweb.export.levels import Levels
from cobweb.model import Model
from cobweb.support.text import as_count
from cobweb.tree import ConceptTree
from cobweb.views.concept import describer_of
from cobweb.views.profile import Profile

MAX_DESCRIBED = 5_000  # describing every concept of a large tree would take many minutes


def to_networkx(
    tree: ConceptTree, *, clustering: Clustering | None = None, max_depth: int | None = None
) -> nx.DiGraph:
    """Copy a tree into a plain networkx graph.

    It describes single rows, so share it only with people who may see the table.

    Parameters
    ----------
    tree : ConceptTree
    clustering : Clustering, optional
        The groups whose concepts are named; by default, those of an arranged tree.
    max_depth : int, optional
        The last level to include, where the root's is 0. By default, all.

    Returns
    -------
    networkx.DiGraph
        Its nodes are concept ids, with the attributes `count`, `depth` and `leaf`. The 5,000
        largest also have a `description`. A group or a subgroup has its `label` and its `name`.

    Examples
    --------
    >>> from cobweb import ConceptTree, export
    >>> tree = ConceptTree().fit([{"colour": "red"}, {"colour": "blue"}])
    >>> graph = export.to_networkx(tree)
    >>> sorted(graph.nodes(data="count"))
    [(0, 2), (1, 1), (2, 1)]
    """
    check_type("tree", tree, ConceptTree)
    check_type("clustering", clustering, Clustering, optional=True)
    last_level = check_depth(max_depth)
    with tree.model.lock:
        graph = _graph_of(tree.model, last_level)
        if clustering is None:
            clustering = arranged_groups(tree.model)
        if clustering is not None:
            for box, group in Levels(tree.model, clustering, rows=True).named.items():
                if box in graph:
                    graph.add_node(box, label=group.label, name=group.name)
    return graph


def _graph_of(model: Model, last_level: int) -> nx.DiGraph:
    hierarchy = model.hierarchy
    order = hierarchy.preorder()
    below_root = order[1:]
    parents = hierarchy.parents(below_root)
    depths = np.zeros(hierarchy.index_limit, np.int64)
    for _ in range(hierarchy.height):  # each pass settles one more level
        depths[below_root] = depths[parents] + 1
    kept = order[depths[order] <= last_level]

    graph = nx.DiGraph()
    ids = hierarchy.ids(kept).tolist()
    counts = hierarchy.weights(kept)
    is_leaf = np.isin(kept, hierarchy.leaves())
    nodes = zip(
        ids, map(as_count, counts.tolist()), depths[kept].tolist(), is_leaf.tolist(), strict=True
    )
    for concept_id, count, depth, leaf in nodes:
        graph.add_node(concept_id, count=count, depth=depth, leaf=leaf)
    parent_ids = hierarchy.ids(hierarchy.parents(kept[1:])).tolist()
    graph.add_edges_from(zip(parent_ids, ids[1:], strict=True))

    describer = describer_of(model, shows_rows=True)
    for i in np.argsort(-counts, kind="stable")[:MAX_DESCRIBED]:
        graph.nodes[ids[i]]["description"] = describer.describe(Profile.of(model, kept[i]))
    return graph


def to_json(
    tree: ConceptTree, *, clustering: Clustering | None = None, max_depth: int | None = None
) -> str:
    """Write the graph of `to_networkx` as node-link JSON.

    Parameters
    ----------
    tree : ConceptTree
    clustering : Clustering, optional
        The groups whose concepts are named; by default, those of an arranged tree.
    max_depth : int, optional
        The last level to include, where the root's is 0. By default, all.

    Returns
    -------
    str
        `networkx.node_link_graph(json.loads(text), edges="edges")` reads it.
    """
    data = nx.node_link_data(
        to_networkx(tree, clustering=clustering, max_depth=max_depth), edges="edges"
    )
    return json.dumps(data, ensure_ascii=False) + "\n"


def to_graphml(
    tree: ConceptTree, *, clustering: Clustering | None = None, max_depth: int | None = None
) -> str:
    """Write the graph of `to_networkx` as GraphML, for Gephi, Cytoscape or yEd.

    Parameters
    ----------
    tree : ConceptTree
    clustering : Clustering, optional
        The groups whose concepts are named; by default, those of an arranged tree.
    max_depth : int, optional
        The last level to include, where the root's is 0. By default, all.

    Returns
    -------
    str
    """
    buffer = io.BytesIO()
    nx.write_graphml(to_networkx(tree, clustering=clustering, max_depth=max_depth), buffer)
    return buffer.getvalue().decode()
