"""Arranging: every group and subgroup is one concept, and a row's path tells the same story."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score
from support import frame, learned, leaves_of, planted, shape_of

from cobweb import Clustering, CobwebError, ConceptTree, LimitError, category_utility


def nested(rows=900, seed=0):
    """Three groups of two subgroups each, and each row's subgroup from 0 to 5."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(6, rows, p=[0.25, 0.2, 0.18, 0.15, 0.12, 0.1])
    coarse = np.where(rng.random((rows, 12)) < 0.05, 3, labels[:, None] // 2)
    table = pd.DataFrame(np.array(list("abcd"))[coarse]).add_prefix("n")
    for column in range(3):
        table[f"x{column}"] = 2.4 * (labels % 2) + rng.normal(size=rows)
    return table, labels


def every_group(clustering):
    groups = list(clustering.groups)
    for group in groups:
        groups += group.subgroups
    return groups


def assert_arranged(tree, clustering):
    tree.check()
    for group in every_group(clustering):
        assert group.concepts == (group.concept,)
        assert tree[group.concept].count == group.size
        if group.subgroups:
            assert sum(subgroup.size for subgroup in group.subgroups) == group.size
        for subgroup in group.subgroups:
            assert group.concept in tree[subgroup.concept].path


def assert_paths_agree(tree, clustering, table):
    labels = clustering.predict_subgroup(table, depth=None)
    assert [int(label.split(".")[0]) for label in labels] == clustering.predict(table).tolist()
    for label, leaf in zip(labels, tree.classify_many(table).tolist(), strict=True):
        assert clustering[label].concept in tree[leaf].path


def test_groups_and_subgroups_are_found_and_are_concepts():
    table, labels = nested()
    tree = ConceptTree().fit(table)
    leaves = leaves_of(tree)
    flat = tree.cut()
    clustering = tree.arrange()
    assert_arranged(tree, clustering)
    assert leaves_of(tree) == leaves
    assert clustering.predict(table).tolist() == flat.predict(table).tolist()
    assert adjusted_rand_score(labels // 2, clustering.predict(table)) == 1
    assert adjusted_rand_score(labels, clustering.predict_subgroup(table)) > 0.9
    assert [group.label for group in clustering.groups[2].subgroups] == ["2.1", "2.2"]
    assert [(group.concept, group.subgroups) for group in flat.groups] == [(None, ())] * 3


def test_a_subgroup_is_named_by_how_it_differs_from_its_parent():
    clustering = ConceptTree().fit(nested()[0]).arrange()
    for group in clustering.groups:
        assert [subgroup.name[:5] for subgroup in group.subgroups] == ["low x", "high "]
        assert all(", parent " in subgroup.description for subgroup in group.subgroups)
    assert [line.split(":")[0] for line in clustering.outline().splitlines()][:4] == [
        "0",
        "  0.1",
        "  0.2",
        "1",
    ]
    assert len(clustering.outline(depth=1).splitlines()) == 3


def test_groups_of_independent_columns_have_no_subgroups():
    groups = [g for seed in range(5) for g in ConceptTree().fit(planted(600, 4, seed)[0]).arrange()]
    assert sum(bool(group.subgroups) for group in groups) <= 1


@pytest.mark.parametrize("name", ["penguins", "credit-g", "vote"])
def test_a_path_passes_through_the_predicted_group_whatever_is_missing(name):
    table = frame(name)
    tree = ConceptTree(carry=["class"]).fit(table)
    clustering = tree.arrange()
    assert_arranged(tree, clustering)
    sizes = pd.Series(clustering.predict_subgroup(table, depth=None)).value_counts().to_dict()
    assert sizes == {g.label: g.size for g in every_group(clustering) if not g.subgroups}
    partial = table.mask(np.random.default_rng(0).random(table.shape) < 0.6).head(200)
    assert_paths_agree(tree, clustering, partial)
    rows = partial.head(20).to_dict("records")
    for row, leaf, chances in zip(
        rows, tree.classify_many(rows), clustering.predict_proba(rows), strict=True
    ):
        assignment = tree.classify(row)
        assert assignment.leaf == leaf
        group = clustering.groups[chances.argmax()]
        chance = 1.0
        for child, level in zip(assignment.path[1:], assignment.levels, strict=True):
            chance *= level.conditional_probabilities[level.categories.index(child)]
            if child == group.concept:
                break
        assert chance == pytest.approx(chances.max())


def test_the_pairs_that_lose_least_category_utility_are_joined_first():
    table, _ = planted(500, 7, nominal=6, numeric=0)
    table["pair"] = table["n0"].str[1:].astype(int) // 2 * 1.0
    tree = ConceptTree(plain=["pair"]).fit(table)
    clustering = tree.arrange(7)
    labels = clustering.predict(table)
    parts = {(number,): group.concept for number, group in enumerate(clustering.groups)}
    while len(parts) > 2:

        def utility_after(pair, labels=labels):
            joined = np.where(np.isin(labels, pair[0] + pair[1]), pair[0][0], labels)
            return category_utility(table, joined, plain=["pair"])

        one, other = max(((a, b) for a in parts for b in parts if a < b), key=utility_after)
        parent = tree[parts.pop(one)].parent
        assert tree[parts.pop(other)].parent == parent
        labels = np.where(np.isin(labels, other), one[0], labels)
        parts[one + other] = parent.id


def test_learning_goes_on_and_cut_changes_nothing():
    table, _ = nested()
    tree = ConceptTree().fit(table.head(600))
    tree.arrange()
    shape = shape_of(tree)
    tree.cut(5)
    assert shape_of(tree) == shape
    taken = {
        step for row in table.tail(300).to_dict("records") for step in tree.learn_one(row).operators
    }
    assert taken == {"insert", "create", "merge", "split"}
    tree.check()
    tree.forget(table.head(100)).refine().check()


def test_a_refined_tree_is_no_longer_taken_for_arranged():
    table, _ = nested(300)
    tree = ConceptTree().fit(table)
    tree.arrange()
    tree.refine()
    assert (
        pickle.loads(pickle.dumps(tree)).classify_many(table).tolist()
        == tree.classify_many(table).tolist()
    )


def test_an_arranged_tree_is_saved_with_its_groups(tmp_path):
    table, _ = nested(400)
    tree = ConceptTree().fit(table)
    clustering = tree.arrange()
    tree.save(tmp_path / "tree")
    clustering.save(tmp_path / "groups")
    loaded = ConceptTree.load(tmp_path / "tree")
    assert loaded.classify({"x0": 1.0}) == tree.classify({"x0": 1.0})
    for again in (
        Clustering.load(tmp_path / "tree"),
        Clustering.load(tmp_path / "groups"),
        pickle.loads(pickle.dumps(clustering)),
    ):
        assert str(again) == str(clustering)
        assert_arranged(loaded, again)
        assert_paths_agree(loaded, again, table)


@pytest.mark.parametrize("options", [{"max_concepts": 40}, {"max_concepts": 400}, {"window": 500}])
def test_under_a_cap_and_in_a_window(options):
    table, labels = nested(2000)
    tree = learned(table, **options)
    leaves = leaves_of(tree)
    clustering = tree.arrange()
    assert_arranged(tree, clustering)
    assert leaves_of(tree) == leaves
    assert len(tree.graph) <= options.get("max_concepts", 1000)
    assert adjusted_rand_score(labels // 2, clustering.predict(table)) > 0.99
    assert_paths_agree(pickle.loads(pickle.dumps(tree)), clustering, table.head(100))
    tree.learn_many(table.head(700))
    tree.check()


def test_a_cap_that_leaves_no_room_is_an_error_that_changes_nothing():
    tree = learned([{"a": value, "b": value} for value in "pqrstu"], max_concepts=7)
    shape = shape_of(tree)
    with pytest.raises(LimitError, match="max_concepts"):
        tree.arrange(2)
    assert shape_of(tree) == shape
    assert tree.arrange().k == 1


def test_a_large_tree_keeps_its_small_concepts():
    table, labels = planted(20_000, 3)
    tree = ConceptTree().fit(table)
    before = {concept: count for concept, (_, count) in shape_of(tree).items()}
    clustering = tree.arrange()
    assert_arranged(tree, clustering)
    assert adjusted_rand_score(labels, clustering.predict(table)) == 1
    after = {concept: count for concept, (_, count) in shape_of(tree).items()}
    kept = before.keys() & after.keys()
    assert len(kept) > 0.9 * len(before)
    assert all(before[concept] == after[concept] for concept in kept)


def test_many_groups_are_shown_under_a_few_families():
    tree = ConceptTree().fit(planted(800, 20)[0])
    clustering = tree.arrange(20)
    assert 2 < len(clustering.families) < 8
    assert sorted(n for family in clustering.families for n in family.numbers) == list(range(20))
    assert clustering.outline().splitlines()[0] == f"{clustering.families[0].name}:"


def test_subgroups_keep_their_numbers_and_names_from_month_to_month():
    january, _ = nested(seed=0)
    first = ConceptTree().fit(january).arrange().rename({0: "Regulars", "2.2": "Night owls"})
    june, labels = nested(1500, seed=1)
    june = june[(labels != 0) | (np.arange(1500) % 3 == 0)]  # the sizes change their order
    tree = ConceptTree().fit(june)
    second = tree.arrange(like=first)
    assert_arranged(tree, second)
    assert np.mean(second.predict_subgroup(june) == first.predict_subgroup(june)) > 0.97
    assert second["0.1"].size < second["0.2"].size
    assert (second[0].name, second["2.2"].name) == ("Regulars", "Night owls")
    assert second["1.1"].name == first["1.1"].name


def skewed_cloud(n_rows):
    rng = np.random.default_rng(0)
    cloud = pd.DataFrame(rng.normal(size=(n_rows, 1)) + rng.exponential(size=(n_rows, 4)))
    spend = rng.lognormal(cloud[0])
    return cloud.add_prefix("x").assign(spend=spend, shop=rng.choice(list("abc"), n_rows))


def test_the_same_rows_in_another_order_give_the_same_subgroups_again():
    table = frame("credit-g")
    first = ConceptTree().fit(table).arrange()
    second = ConceptTree().fit(table[::-1]).arrange(like=first)
    assert (second.predict_subgroup(table, None) == first.predict_subgroup(table, None)).all()


@pytest.mark.parametrize("n_rows", [600, 4000])
def test_unchanged_rows_keep_groups_that_a_fresh_search_would_not_find(n_rows, tmp_path):
    cloud = skewed_cloud(n_rows)
    tree = ConceptTree().fit(cloud[:200])
    early = tree.arrange(3).rename({0: "Low"})
    tree.learn_many(cloud[200:])
    first = tree.arrange(like=early)
    expected = first.predict_subgroup(cloud, None)
    tree.save(tmp_path / "m")
    loaded = ConceptTree.load(tmp_path / "m")
    for own, like in [(tree, first), (loaded, Clustering.load(tmp_path / "m"))]:
        again = own.arrange(like=like)
        assert_arranged(own, again)
        assert (again.predict_subgroup(cloud, None) == expected).all()


def test_other_rows_with_the_same_totals_are_not_taken_for_unchanged():
    usual = [dict(enumerate(cells)) for cells in ("apxm", "bqyn")]
    crossed = [dict(enumerate(cells)) for cells in ("apxn", "bqym")]
    earlier = learned(usual * 30).arrange(2)
    later = learned(usual + crossed * 29).arrange(like=earlier)
    assert later.predict([{3: "n"}]) == later.predict([{0: "a"}])


def test_a_given_name_lasts_in_the_groups_that_a_split_makes():
    table, _ = nested()
    tree = ConceptTree().fit(table)
    finer = tree.arrange().rename({1: "Regulars"}).split(1)
    assert tree.arrange(like=finer)[3].name.endswith("(among Regulars)")


def test_split_replaces_a_group_by_its_subgroups():
    table, _ = nested()
    tree = ConceptTree().fit(table)
    clustering = tree.arrange()
    finer = clustering.split(1)
    expected = {"0": 0, "1.1": 1, "2": 2, "1.2": 3}
    labels = clustering.predict_subgroup(table)
    assert finer.predict(table).tolist() == [expected.get(s, int(s[0])) for s in labels]
    assert [group.size for group in finer] == np.bincount(finer.predict(table)).tolist()
    assert finer[3].name == f"{clustering['1.2'].name} (among {clustering[1].name})"
    together = finer.predict_proba(table)[:, [1, 3]].sum(axis=1)
    assert together == pytest.approx(clustering.predict_proba(table)[:, 1], abs=1e-3)
    assert_arranged(tree, finer)
    assert clustering.k == 3
    assert [group.name for group in clustering.split("1")] == [group.name for group in finer]
    with pytest.raises(CobwebError, match="arrange"):
        tree.cut().split(0)


def test_merge_joins_groups_and_arranging_makes_them_a_concept(tmp_path):
    table, _ = nested()
    tree = ConceptTree().fit(table)
    clustering = tree.arrange()
    coarser = clustering.merge([2, 1]).rename({1: "Others"})
    assert coarser.predict(table).tolist() == clustering.predict(table).clip(max=1).tolist()
    rows = table[coarser.predict(table) == 1]
    assert coarser[1].distribution("x0").mean == pytest.approx(rows["x0"].mean())
    assert [group.size for group in coarser[1].subgroups] == [
        clustering[1].size,
        clustering[2].size,
    ]
    assert coarser.split(1).predict(table).tolist() == clustering.predict(table).tolist()
    assert coarser.to_sql().agreement > 0.97
    coarser.save(tmp_path / "groups")
    again = tree.arrange(like=Clustering.load(tmp_path / "groups"))
    assert_arranged(tree, again)
    assert_paths_agree(tree, again, table)
    assert (again.k, again[1].name, again[1].size) == (2, "Others", coarser[1].size)
    assert clustering.merge(["2", 1])[1].size == coarser[1].size
    for bad in ([1], [0, 0], [0, "0"], [0, 7], ["0", "7"], ["0", "1.2"], 1, "01"):
        with pytest.raises(CobwebError):
            clustering.merge(bad)


cells = st.one_of(st.none(), st.sampled_from("pqr"))
numbers = st.one_of(st.none(), st.integers(-3, 30).map(float))
rows = st.fixed_dictionaries({"a": cells, "b": cells, "x": numbers})


@pytest.mark.filterwarnings("ignore:made .* not")
@given(st.lists(rows, min_size=1, max_size=60), st.sampled_from([None, 1, 2, 5]))
def test_any_tree_can_be_arranged(table, k):
    tree = learned(table)
    leaves = leaves_of(tree)
    statistics = tree.root.distributions
    clustering = tree.arrange(k)
    assert_arranged(tree, clustering)
    assert (leaves_of(tree), tree.root.distributions) == (leaves, statistics)
    assert_paths_agree(tree, clustering, table)
    assert_arranged(tree, tree.arrange(like=clustering))
    tree.learn_many(table)
    tree.check()
