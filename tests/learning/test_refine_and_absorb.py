import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score
from support import frame, learned, leaves_of, planted

from cobweb import CobwebError, ConceptTree, category_utility


def root_utility(tree):
    return tree.model.hierarchy.root_gain() / len(tree.root.children)


@given(
    st.integers(0, 999),
    st.integers(1, 120),
    st.sampled_from(["guesses", "information"]),
    st.sampled_from([None, 5, 40]),
)
def test_refining_never_lowers_the_roots_utility(seed, rows, objective, cap):
    table = frame("credit-g", seed)[:rows].sort_values("duration")
    tree = learned(table, objective=objective, max_concepts=cap)
    before = root_utility(tree)
    leaves = leaves_of(tree)
    tree.refine().check()
    assert root_utility(tree) >= before - 1e-9
    if cap is None:
        assert leaves_of(tree) == leaves


def test_refining_undoes_sorted_arrival():
    table = frame("soybean").drop(columns="class")
    tree = ConceptTree()
    leaves = tree.learn_many(table)

    def utility():
        return category_utility(table, [tree[leaf].path[1] for leaf in leaves])

    before = utility()
    tree.refine()
    assert utility() > before * 1.02


def test_refining_a_deep_tree_keeps_it_valid():
    tree = learned(np.arange(5000.0)[:, None])
    before = root_utility(tree)
    tree.refine().check()
    assert root_utility(tree) >= before


@pytest.mark.parametrize("cap", [None, 30])
def test_absorbing_gives_the_statistics_of_all_rows(cap):
    table = frame("penguins")
    first = table[:150].drop(columns="sex").assign(when=1.7e9 + np.arange(150))
    second = table[150:].iloc[:, ::-1].drop(columns="year")
    second = second.assign(body_mass_g=second["body_mass_g"] * 1000, when=1.7e9 - np.arange(194))
    tree = learned(first, max_concepts=cap, keep="when")
    other = learned(second, keep="when")
    untouched = pickle.dumps(other)
    own_leaves = leaves_of(tree)
    tree.absorb(other).check()
    assert pickle.dumps(other) == untouched
    if cap is None:
        assert own_leaves <= leaves_of(tree)
    found = tree.root.distributions
    for name, expected in learned(pd.concat([first, second])).root.distributions.items():
        if tree.columns[name] == "nominal":
            assert found[name] == expected
        else:
            ours = (found[name].count, found[name].mean, found[name].std)
            theirs = (expected.count, expected.mean, expected.std)
            assert ours == pytest.approx(theirs, rel=1e-12)


def test_absorbed_trees_group_as_well_as_one():
    table, labels = planted(3000, 6)
    tree = ConceptTree(max_concepts=200)
    for part in range(3):
        tree.absorb(learned(table[labels % 3 == part], max_concepts=200))
    assert adjusted_rand_score(labels, tree.absorb(ConceptTree()).cut(6).predict(table)) > 0.99


def test_the_absorbing_trees_options_apply():
    tree = ConceptTree(ignore=["a", "x"]).absorb(learned([{"a": "p", "b": "q", "x": 1, "y": 2}]))
    assert list(tree.root.distributions) == ["b", "y"]
    assert tree.root.distribution("y").mean == 2


@pytest.mark.parametrize("options", [{}, {"ordinal": {"a": ["x", "y"]}}])
def test_conflicting_kinds_are_refused(options):
    tree = learned([{"a": 1}])
    before = copy.deepcopy(tree)
    with pytest.raises(CobwebError, match="column 'a' is numeric in this tree but"):
        tree.absorb(learned([{"new": "v", "a": "x"}], **options))
    assert pickle.dumps(tree) == pickle.dumps(before)
