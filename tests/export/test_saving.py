import json
import subprocess
import sys

import networkx as nx
import pytest

from cobweb import CobwebError, ConceptTree, export
from cobweb.views.concept import describer_of

OPENINGS = {
    ".dot": b"digraph",
    ".svg": b"<?xml",
    ".png": b"\x89PNG",
    ".pdf": b"%PDF",
    ".html": b"<!doctype html>",
    ".json": b'{"directed"',
    ".graphml": b"<?xml",
}


@pytest.mark.parametrize("suffix", export.SUFFIXES)
@pytest.mark.parametrize("rows", [0, 1, 9])
def test_the_name_chooses_the_format(suffix, rows, tmp_path, request):
    if suffix in (".svg", ".png", ".pdf"):
        request.getfixturevalue("needs_dot")
    tree = ConceptTree()
    path = tmp_path / f"tree{suffix.upper()}"
    tree.learn_many([{"size": size} for size in range(rows)])
    export.save(tree, path, title="Sizes")
    assert path.read_bytes().startswith(OPENINGS[suffix])


def test_another_suffix_is_refused(penguins, tmp_path):
    with pytest.raises(CobwebError, match=r"tree\.jpg.*\.dot, \.svg"):
        export.save(penguins, tmp_path / "tree.jpg")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".dot", ".html", ".json"])
def test_a_negative_depth_is_refused(penguins, tmp_path, suffix):
    with pytest.raises(CobwebError, match="depth must be a whole number"):
        export.save(penguins, tmp_path / f"tree{suffix}", depth=-1)


def test_a_missing_dot_is_explained_and_loses_nothing(penguins, tmp_path, monkeypatch):
    path = tmp_path / "tree.png"
    path.write_text("earlier")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CobwebError, match="apt install graphviz"):
        export.save(penguins, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_importing_is_light():
    code = "import sys, cobweb.export; print({'numba', 'networkx', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def from_json(tree, **options):
    return nx.node_link_graph(json.loads(export.to_json(tree, **options)), edges="edges")


def from_graphml(tree, **options):
    return nx.parse_graphml(export.to_graphml(tree, **options), node_type=int)


@pytest.mark.parametrize("read", [from_json, from_graphml])
class TestGraphFiles:
    def test_hold_the_whole_tree(self, read, penguins):
        graph = read(penguins)
        assert set(graph.edges) == set(penguins.graph.edges)
        describer = describer_of(penguins.model, shows_rows=True)
        for concept_id, attributes in graph.nodes(data=True):
            concept = penguins[concept_id]
            assert attributes == {
                "count": concept.count,
                "depth": len(concept.path) - 1,
                "leaf": concept.is_leaf,
                "description": describer.describe(concept._profile()),
            }

    def test_name_the_concepts_that_are_groups(self, read, edited):
        tree, clustering = edited
        graph = read(tree, clustering=clustering)
        assert set(graph.edges) == set(tree.graph.edges)
        named = {n: (d["label"], d["name"]) for n, d in graph.nodes(data=True) if "label" in d}
        groups = [group for group, _ in clustering._with_nodes() if group.concept is not None]
        assert named == {group.concept: (group.label, group.name) for group in groups}

    def test_name_an_arranged_trees_own_groups(self, read, arranged):
        tree, clustering = arranged
        labels = dict(read(tree, max_depth=2).nodes(data="label"))
        assert [labels[group.concept] for group in clustering] == ["0", "1", "2"]

    def test_stop_at_a_depth(self, read, penguins):
        assert set(read(penguins, max_depth=1)) == {0, *penguins.graph.succ[0]}

    def test_keep_text_as_text(self, read, awkward_tree, awkward_text):
        descriptions = dict(read(awkward_tree).nodes(data="description")).values()
        assert f"{awkward_text} {awkward_text} 100%, overall 50%" in descriptions
