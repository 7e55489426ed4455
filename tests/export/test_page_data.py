import copy
import pickle
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from cobweb import CobwebError, CobwebWarning, ConceptTree, LimitError, datasets, export
from cobweb.clustering.kept import keep_groups, kept_groups
from cobweb.export import page_columns, page_data
from cobweb.views.profile import Profile
from cobweb.views.sharing import SharingFilter


def test_the_page_is_returned_and_written(penguins, tmp_path):
    page = export.to_html(penguins, tmp_path / "tree.html")
    assert (tmp_path / "tree.html").read_bytes() == page.encode()
    assert "default-src 'none'" in page


def test_ignored_and_left_out_columns_appear_in_no_export():
    rows = [
        row | {"diagnosis": "private" + "ab"[number % 2], "passport": f"secret{number}"}
        for number, row in enumerate(datasets.load("iris"))
    ]
    with pytest.warns(CobwebWarning, match="left out column 'passport'"):
        tree = ConceptTree(ignore=["diagnosis"]).fit(rows)
    for write in (export.to_html, export.to_dot, export.to_json, export.to_graphml):
        text = write(tree)
        assert not [word for word in ("diagnosis", "private", "passport", "secret") if word in text]


def test_a_page_of_the_root_alone_does_not_tell_which_row_came_first():
    rows = [{"name": name, "pay": pay} for name, pay in [("Cy", 7040), ("Al", 2016), ("Bo", 512)]]
    tree = ConceptTree()
    tree.learn_many(rows)
    page = export.to_html(tree, clustering=tree.cut(1), max_depth=0, rows=True)
    assert '["Al","Bo","Cy"]' in page
    assert "7040" not in page


def test_each_concept_counts_its_rows_in_each_group(penguins, data_in):
    clustering = penguins.cut(7)
    group_of = {top: group.number for group in clustering.groups for top in group.concepts}
    expected = {concept_id: Counter() for concept_id in penguins.graph}
    for leaf in filter(lambda concept: concept.is_leaf, map(penguins.__getitem__, penguins.graph)):
        (group,) = (group_of[above] for above in leaf.path if above in group_of)
        for above in leaf.path:
            expected[above][group] += leaf.count
    concepts = data_in(export.to_html(penguins, clustering=clustering, rows=True))["concepts"]
    assert {concept["id"]: dict(concept["groups"]) for concept in concepts} == expected


@pytest.mark.parametrize("k", [1, 3])
def test_a_clustering_of_other_rows_is_refused(k):
    rows = datasets.load("iris")
    tree = ConceptTree().fit(rows)
    clustering = tree.cut(k)
    tree.learn_one(rows[0])
    for other in (tree, ConceptTree(ignore=["class"]).fit(rows)):
        with pytest.raises(CobwebError, match="cut again"):
            export.to_html(other, clustering=clustering)


def test_folding_keeps_the_largest_and_whole_sibling_sets(penguins, data_in, monkeypatch):
    monkeypatch.setattr(page_data, "MAX_PAGE_CONCEPTS", 40)
    concepts = data_in(export.to_html(penguins, clustering=penguins.cut(3), rows=True))["concepts"]
    shown = {c["id"] for c in concepts}
    opened = {c["parent"] for c in concepts[1:]}
    assert 30 < len(shown) <= 40
    assert shown == {0}.union(*(penguins.graph.succ[parent] for parent in opened))
    folded = [c["count"] for c in concepts if c["id"] not in opened and not c["leaf"]]
    assert max(folded) <= min(penguins[parent].count for parent in opened)


def test_the_named_levels_come_before_larger_concepts(arranged, data_in, monkeypatch):
    tree, clustering = arranged
    named = {0} | {group.concept for group, _ in clustering._with_nodes()}
    monkeypatch.setattr(page_data, "MAX_PAGE_CONCEPTS", len(named))
    assert {concept["id"] for concept in data_in(export.to_html(tree))["concepts"]} == named


def test_the_depth_counts_the_named_levels(arranged, data_in):
    tree, clustering = arranged
    concepts = data_in(export.to_html(tree, max_depth=1))["concepts"]
    assert [concept["id"] for concept in concepts] == [0, *(group.concept for group in clustering)]


@pytest.mark.parametrize("write", [export.to_html, export.to_dot])
def test_by_default_a_copy_is_arranged_and_the_tree_is_left_alone(write):
    tree = ConceptTree(carry=["class"]).fit(datasets.load("iris"))
    before = pickle.dumps(tree)
    text = write(tree)
    assert pickle.dumps(tree) == before
    clustering = tree.arrange()
    assert clustering.groups[-1].name in text
    sizes = re.compile(r'\d+ rows|"size":\d+')
    assert sizes.findall(write(tree)) == sizes.findall(text)


@pytest.mark.parametrize("write", [export.to_html, export.to_dot])
def test_the_copy_is_arranged_like_the_kept_groups(write):
    rows = datasets.load("iris")
    tree = ConceptTree(carry=["class"]).fit(rows)
    kept = tree.arrange(4).rename({3: "Rare blooms"})
    keep_groups(tree.model, kept)
    tree.learn_many(rows[::10])
    assert "Rare blooms" in write(tree)
    assert kept_groups(tree.model) is kept


def test_a_clustering_from_before_another_arrangement_is_refused():
    tree = ConceptTree().fit(datasets.load("iris"))
    earlier = tree.arrange(3)
    tree.arrange(2)
    for write in (export.to_html, export.to_dot, export.to_json):
        with pytest.raises(CobwebError, match="arrange or cut again"):
            write(tree, clustering=earlier)


SCALE = 5  # the tables below, and the room for them, are so many times smaller than in use


def wide_table(rng):
    numbers = {f"x{n}": rng.normal(size=200) for n in range(400 // SCALE)}
    return numbers | {f"n{n}": rng.choice(list("abcdef"), 200) for n in range(300 // SCALE)}


def many_valued_table(rng):
    names = np.array(
        [f"<a rather long value, ünïcödé, number {n}>" for n in range(20_000 // SCALE)]
    )
    columns = {f"kind{n}": rng.permutation(names) for n in range(3)}
    return columns | {"x": rng.normal(size=len(names))}


@pytest.mark.parametrize("find", [ConceptTree.cut, ConceptTree.arrange])
@pytest.mark.parametrize("table", [wide_table, many_valued_table])
def test_the_page_stays_under_3_mb(table, find, data_in, monkeypatch):
    withheld = page_data.DATA_BYTES - page_data.DATA_BYTES // SCALE
    monkeypatch.setattr(page_data, "DATA_BYTES", page_data.DATA_BYTES // SCALE)
    monkeypatch.setattr(page_columns, "VALUE_BYTES", page_columns.VALUE_BYTES // SCALE)
    frame = pd.DataFrame(table(np.random.default_rng(0)))
    tree = ConceptTree(keep=list(frame), nominal=list(frame.select_dtypes(exclude="number")))
    tree.learn_many(frame)
    page = export.to_html(tree, clustering=find(tree, 3), rows=True)
    assert 2_800_000 < len(page.encode()) + withheld < 3_000_000
    assert data_in(page)["trial"]
    assert len(tree.root.children) < len(data_in(page)["concepts"]) < len(tree.graph)


def test_columns_that_cannot_fit_are_refused(penguins, monkeypatch):
    monkeypatch.setattr(page_data, "DATA_BYTES", 100)
    with pytest.raises(LimitError, match="ignore some columns"):
        export.to_html(penguins)


def test_values_that_read_alike_get_different_labels():
    values = [1, "1", True, "True", "", "x" * 300 + "a", "x" * 300 + "b"]
    labels = page_columns.labels_of(values)
    assert labels[:5] == ["1", '"1"', "True", '"True"', '""']
    assert len(set(labels)) == len(values)


def test_a_saved_tree_gives_the_same_page():
    tree = ConceptTree().fit(datasets.load("vote"))
    assert export.to_html(copy.deepcopy(tree)) == export.to_html(tree)


def test_a_set_whose_size_is_withheld_still_counts_among_the_filled_cells():
    tree = ConceptTree().fit([{"kit": kit} for kit in (["a", "b"], ["a"], None)] * 10)
    whole = Profile.of(tree.model, 0)
    shared = SharingFilter([whole]).profile(whole, withheld=np.array([True]))
    members, size = shared.schema["kit"].features
    assert shared.is_withheld(size)
    assert dict(shared.summary(members)) == {"a": 1, "b": 0.5}
