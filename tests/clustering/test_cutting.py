import copy
import pickle
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score
from support import frame, learned, planted

from cobweb import CobwebError, CobwebWarning, ConceptTree

a_row = st.fixed_dictionaries(
    {
        "a": st.sampled_from(["p", "q", None]),
        "b": st.sampled_from(["p", "q", "r", None]),
        "x": st.sampled_from([None, 0.1, 0.2, 7.0]),
    }
)


@given(st.lists(a_row, min_size=1, max_size=40), st.integers(1, 25), st.sampled_from([1, 0.3]))
def test_exactly_k_groups_whose_sizes_are_what_predict_counts(rows, k, weight):
    distinct = len({frozenset(row.items()) for row in rows})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CobwebWarning)
        clustering = learned(rows, weights={"a": weight}).cut(k)
    assert len(clustering.groups) == min(k, distinct)
    assert any("no more distinct leaves" in str(w.message) for w in caught) == (k > distinct)
    sizes = [group.size for group in clustering.groups]
    labels = clustering.predict(rows)
    assert sizes == sorted(sizes, reverse=True) == np.bincount(labels).tolist()
    assert min(sizes) > 0
    probabilities = clustering.predict_proba(pd.DataFrame(rows).iloc[:, ::-1])
    assert probabilities.argmax(axis=1).tolist() == labels.tolist()
    joint = clustering.classify(rows[0])
    assert joint.best_category == labels[0]
    assert joint.conditional_probability(0) == pytest.approx(probabilities[0].max())


def test_a_tree_with_more_leaves_than_are_searched():
    table, labels = planted(8000, 7)
    table = table.assign(
        code=[f"c{i % 7000}" for i in range(8000)], tag=np.arange(8000).astype(str)
    )
    clustering = learned(table).cut(7)
    found = clustering.predict(table)
    assert adjusted_rand_score(labels, found) > 0.99
    assert np.bincount(found).tolist() == [group.size for group in clustering.groups]


def test_many_groups():
    table = frame("credit-g")
    assert len(set(learned(table).cut(300).predict(table))) == 300


@pytest.mark.parametrize("heavy", "ab")
def test_a_weight_decides_the_cut(heavy):
    rows = [{"a": a, "b": b} for a in "01" for b in "01"] * 10
    labels = ConceptTree(weights={heavy: 5}).fit(rows).cut(2).predict(rows)
    assert adjusted_rand_score([row[heavy] for row in rows], labels) == 1


@pytest.mark.parametrize("objective", ["guesses", "information"])
def test_sorted_rows_give_good_groups(objective):
    table = frame("wine")
    clustering = learned(table, carry=["class"], objective=objective).cut(3)
    assert adjusted_rand_score(table["class"], clustering.predict(table)) > 0.85


def test_what_a_group_says_of_itself():
    table = frame("penguins")
    tree = ConceptTree(carry=["class"]).fit(table)
    clustering = tree.cut(2)
    group = clustering.groups[1]
    assert (group.number, group.name) == (1, "high flipper_length_mm, low bill_depth_mm")
    assert group.makeup["class"]["Gentoo"] > 0.97
    island = next(feature for feature in group.features if feature.column == "island")
    assert (island.value, island.inside, island.overall) == ("Biscoe", 1, 168 / 344)
    assert group.typical_row in table.to_dict("records")
    assert clustering.predict([group.typical_row, {"body_mass_g": 5500}]).tolist() == [1, 1]
    assert sum(tree[concept].count for concept in group.concepts) == group.size
    assert not nx.descendants(tree.graph, group.concepts[0]) & set(group.concepts)


def test_a_clustering_is_a_snapshot():
    table = frame("vote")
    tree = learned(table[:200])
    clustering = tree.cut(3)
    transformed = pickle.loads(pickle.dumps(tree.cut(3)))
    later = table.assign(new=1.0, crime="maybe")
    tree.learn_many(later)
    tree.fit(frame("iris"))
    assert str(clustering) == str(transformed)
    assert np.array_equal(clustering.predict_proba(later), transformed.predict_proba(later))


def test_a_capped_and_loaded_tree_can_be_cut():
    table, labels = planted(5000, 9)
    clustering = copy.deepcopy(learned(table, max_concepts=100)).cut(9)
    assert adjusted_rand_score(labels, clustering.predict(table)) > 0.99


@pytest.mark.parametrize("k", [0, -1, 2.5, "3", True])
def test_a_bad_k(k):
    with pytest.raises(CobwebError, match="k must be a whole number"):
        learned([{"a": 1}]).cut(k)


def test_a_zero_that_stands_apart_and_a_hole_share_no_leaf():
    rng = np.random.default_rng(0)
    spend = rng.lognormal(0, 2, 400) * (rng.random(400) < 0.6)
    table = pd.DataFrame({"a": rng.choice(list("pq"), 400), "spend": spend})
    table.loc[rng.random(400) < 0.3, "spend"] = np.nan
    tree = ConceptTree().fit(table)
    leaves = [tree[leaf] for leaf in tree.graph if tree[leaf].is_leaf]
    assert all(leaf.distribution("spend").count in (0, leaf.count) for leaf in leaves)
    clustering = tree.cut(4)
    assert np.bincount(clustering.predict(table)).tolist() == [g.size for g in clustering.groups]
