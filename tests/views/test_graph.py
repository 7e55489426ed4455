import copy

import networkx as nx
import pytest
from support import frame, learned

from cobweb import ConceptTree


def test_networkx_algorithms_run_on_it(tmp_path):
    tree = learned(frame("iris"))
    graph = tree.graph
    first, second, *_ = tree.root.children
    assert isinstance(graph, nx.DiGraph)
    assert nx.is_arborescence(graph)
    assert nx.descendants(graph, 0) == set(graph) - {0}
    assert nx.lowest_common_ancestor(graph, first.id, second.id) == 0
    assert list(graph.subgraph([0, first.id]).edges) == [(0, first.id)]
    nx.write_graphml(graph, tmp_path / "tree.graphml")
    assert nx.read_graphml(tmp_path / "tree.graphml").nodes["0"]["count"] == 150


def test_it_stays_current_through_growth_and_fit():
    tree = ConceptTree()
    graph = tree.graph
    tree.learn_many(frame("vote"))
    assert graph.nodes[0]["count"] == 435
    tree.fit([{"a": 1}])
    assert list(graph.edges) == [(0, 1)]


def test_it_is_read_only_and_its_copies_are_not():
    graph = learned([{"a": 1}]).graph
    assert nx.is_frozen(graph)
    with pytest.raises(nx.NetworkXError):
        graph.add_edge(1, 2)
    with pytest.raises(nx.NetworkXError):
        graph.nodes[0]["count"] = 5
    for other in (graph.copy(), copy.deepcopy(graph)):
        other.add_edge(1, 2)
        other.nodes[0]["count"] = 5
    assert (len(graph), graph.nodes[0]["count"]) == (2, 1)


@pytest.mark.parametrize("absent", [2, -1, 2**70, "0", None])
def test_an_absent_id(absent):
    tree = learned([{"a": 1}])
    assert absent not in tree.graph
    with pytest.raises(KeyError):
        tree[absent]
