"""Rows that have weights, against the plain version: the table with its rows repeated."""

import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest

from cobweb import CellError, Clustering, CobwebError, ConceptTree, export
from cobweb.cli import main
from cobweb.errors import NotLearnedError


def survey(n=300, seed=0):
    """Two kinds of people. The second is sampled as often as the first, but weighs less."""
    rng = np.random.default_rng(seed)
    kind = rng.random(n) < 0.5
    return pd.DataFrame(
        {
            "age": np.where(rng.random(n) < 0.1, np.nan, rng.normal(30 + 30 * kind, 4).round(1)),
            "spend": np.exp(rng.normal(3 + 2 * kind, 0.6)).round(2),
            "town": np.where(kind ^ (rng.random(n) < 0.1), "Ely", "Rye"),
            "score": np.where(rng.random(n) < 0.15, 99, rng.integers(1, 6, n)),
            "vote": np.where(rng.random(n) < 0.5, "yes", "no"),
            "w": np.where(kind, rng.integers(1, 3, n), rng.integers(3, 8, n)),
        }
    )


def repeated(table):
    return table.loc[table.index.repeat(table["w"])].drop(columns="w")


def tally(items=6, n=4000, seed=0):
    """A frequency table of two latent classes, of 70% and 30%."""
    rng = np.random.default_rng(seed)
    chance = np.where(rng.random(n) < 0.7, 0.1, 0.9)
    answers = np.where(rng.random((n, items)) < chance[:, None], "yes", "no")
    people = pd.DataFrame(answers).add_prefix("q")
    return people.value_counts().rename("w").reset_index()


def fit(table, **options):
    return ConceptTree(row_weight="w", **options).fit(table)


def assert_same_figures(ours, plain, factor=1):
    for name in ("age", "spend", "score"):
        found = ours.distribution(name)
        expected = plain.distribution(name)
        assert found.count == pytest.approx(expected.count * factor)
        assert (found.mean, found.std) == pytest.approx((expected.mean, expected.std))
    for name in ("town", "vote"):
        assert dict(ours.distribution(name)) == pytest.approx(dict(plain.distribution(name)))
    votes = plain.distribution("vote").count("yes")
    assert ours.distribution("vote").count("yes") == pytest.approx(votes * factor)


@pytest.fixture(scope="module")
def copies():
    return ConceptTree(carry="vote").fit(repeated(survey()))


@pytest.mark.parametrize("factor", [1, 1000, 0.37, 1e-6])
def test_weights_give_the_figures_of_copies(copies, factor):
    table = survey()
    tree = fit(table.assign(w=table["w"] * factor), carry="vote")
    tree.check()
    assert tree.root.count == pytest.approx(copies.root.count * factor)
    assert tree.root.rows == len(table)
    assert sum(child.count for child in tree.root.children) == pytest.approx(tree.root.count)
    assert_same_figures(tree.root, copies.root, factor)
    median = copies.root.distribution("spend").centre
    assert tree.root.distribution("spend").centre == pytest.approx(median, rel=0.01)
    for ours, plain in zip(tree.cut(2).groups, copies.cut(2).groups, strict=True):
        assert ours.share == pytest.approx(plain.share)
        assert ours.size == pytest.approx(plain.size * factor)
        assert ours.name == plain.name
        assert list(ours.makeup) == ["vote"]
        assert_same_figures(ours, plain, factor)


def test_whole_weights_give_whole_counts():
    table = survey()
    tree = fit(table)
    counts = [
        tree.root.count,
        tree.root.distribution("town").count("Ely"),
        tree.cut(2).groups[0].size,
    ]
    assert set(map(type, counts)) == {int}
    assert counts[:2] == [table["w"].sum(), table["w"][table["town"] == "Ely"].sum()]


def test_streams_absorbing_and_files_keep_the_weights(copies, tmp_path):
    table = survey()
    rows = table.to_dict("records")
    tree = ConceptTree(row_weight="w")
    for row in rows[:100]:
        tree.learn_one(row)
    tree.learn_many(rows[100:200])
    tree.absorb(fit(table[200:]))
    tree.arrange(2)
    tree.save(tmp_path / "tree.cobweb")
    loaded = ConceptTree.load(tmp_path / "tree.cobweb")
    assert_same_figures(loaded.root, copies.root)
    with pytest.raises(CobwebError, match="row_weight is 'w' in this tree but None"):
        tree.absorb(copies)


def test_groups_keep_their_weights_when_saved_or_merged(copies, tmp_path):
    table = survey()
    clustering = fit(table.assign(w=table["w"] / 8)).cut(2)
    clustering.save(tmp_path / "groups.cobweb")
    for other in (
        Clustering.load(tmp_path / "groups.cobweb"),
        pickle.loads(pickle.dumps(clustering)),
    ):
        assert [g.share for g in other.groups] == [g.share for g in clustering.groups]
        assert other.groups[0].distribution("age").mean == pytest.approx(
            clustering.groups[0].distribution("age").mean
        )
        assert other.caveats() == clustering.caveats()
    assert_same_figures(clustering.merge([0, 1]).groups[0], copies.root, 1 / 8)


def test_a_window_and_forgetting_take_the_weight_out():
    table = survey()
    plain = ConceptTree().fit(repeated(table[100:])).root
    window = ConceptTree(row_weight="w", window=200)
    window.learn_many(table)
    assert_same_figures(window.root, plain)
    tree = fit(table)
    with pytest.raises(NotLearnedError):
        tree.forget(table[:1].assign(w=50))
    assert_same_figures(tree.forget(table[:100]).root, plain)


def test_equal_rows_of_different_weights_keep_their_own_carried_cells():
    rows = [{"x": "a", "y": "yes", "w": 9}, {"x": "a", "y": "no", "w": 1}] * 20
    assert fit(rows, carry="y").root.distribution("y")["yes"] == pytest.approx(0.9)


def test_a_concept_is_as_likely_as_it_is_heavy():
    tree = fit([{"x": "a", "w": 4.5}, {"x": "b", "w": 0.5}])
    assert tree.classify({"w": 0.5}).classification.conditional_probabilities == pytest.approx(
        [0.9, 0.1]
    )


def test_a_cap_pools_rows_of_about_the_same_weight():
    table = survey(2000)
    table["w"] = np.where(table["vote"] == "yes", 3, 1) * np.random.default_rng(0).uniform(
        1, 2, 2000
    )
    tree = fit(table, carry="vote", max_concepts=100)
    share = np.average(table["vote"] == "yes", weights=table["w"])
    assert tree.root.count == pytest.approx(table["w"].sum())
    assert tree.root.distribution("vote")["yes"] == pytest.approx(share, abs=0.01)


def test_a_dimension_of_a_frequency_table_may_be_carried():
    assert "taken as counts" in fit(tally(), carry=["q0", "q1", "q2"]).cut(2).caveats()


@pytest.mark.parametrize("items", [3, 6, 14])
def test_a_frequency_table_is_that_many_rows(items):
    table = tally(items)
    clustering = fit(table).cut()
    assert [group.share for group in clustering.groups] == pytest.approx([0.7, 0.3], abs=0.025)
    assert f"counts: {len(table):,} rows stand for 4,000" in clustering.caveats()


def test_a_skewed_number_in_a_frequency_table_is_scaled_as_in_its_copies():
    rng = np.random.default_rng(0)
    is_keen = rng.random(3000) < 0.4
    people = pd.DataFrame(np.where(is_keen[:, None] ^ (rng.random((3000, 2)) < 0.1), "a", "b"))
    people = people.add_prefix("q").assign(visits=rng.lognormal(1 + 1.5 * is_keen, 0.7).round())
    table = people.value_counts().rename("w").reset_index()
    assert fit(table).cut(2).outline() == ConceptTree().fit(people).cut(2).outline()


def noise(kind, rng):
    if kind == "numbers":
        return pd.DataFrame(rng.normal(size=(400, 4))).add_prefix("x")
    categories = pd.DataFrame(rng.choice(list("abcde"), (400, 4))).add_prefix("x")
    return pd.get_dummies(categories) if kind == "one-hot" else categories


@pytest.mark.parametrize("kind", ["numbers", "categories", "one-hot"])
def test_survey_weights_find_no_groups_in_noise_at_any_scale(kind):
    rng = np.random.default_rng(1)
    table = noise(kind, rng)
    weights = np.ceil(rng.lognormal(1, 0.8, len(table)))
    effective = weights.sum() ** 2 / (weights @ weights)
    for factor in (1, 1000):
        clustering = fit(table.assign(w=weights * factor)).cut()
        assert clustering.k == 1
        assert f"the 400 rows count as {effective:.0f}" in clustering.caveats()


def test_compare_goes_by_weight_and_by_effective_rows():
    table = survey(600)
    clustering = fit(table.assign(w=table["w"] * 1000)).cut(2)
    later = survey(600, seed=1)
    same = clustering.compare(later.assign(w=later["w"] * 1000))
    assert not any(change.has_changed or change.moved for change in same.groups)
    shifted = clustering.compare(later.assign(w=1))
    assert shifted.groups[0].has_changed
    assert shifted.groups[0].share_now == pytest.approx(0.5, abs=0.05)
    moved = clustering.compare(later.assign(w=later["w"] * np.where(later["vote"] == "yes", 4, 1)))
    assert moved.groups[0].moved[0].column == "vote"


def test_compare_takes_counts_for_rows():
    table = tally()
    clustering = fit(table).cut(2)
    assert not clustering.compare(tally(seed=1)).groups[0].has_changed
    more = table.assign(w=np.where(clustering.predict(table) == 1, 1.3, 1) * table["w"]).round()
    assert clustering.compare(more).groups[0].has_changed


def test_predictions_follow_the_weights():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.choice(["a", "b"], 600), "y": rng.choice(["no", "yes"], 600)})
    is_heavy = (table["x"] == "a") == (table["y"] == "yes")
    table["w"] = np.where(is_heavy, 9, 1) * rng.uniform(0.5, 1.5, 600)
    table["amount"] = (table["y"] == "yes") * 10 + rng.normal(size=600)
    asked = [{"x": "a"}, {"x": "b"}]
    _, chances = fit(table, target="y", ignore="amount").predict_column_proba(asked)
    assert chances[:, 1] == pytest.approx([0.9, 0.1], abs=0.04)
    amounts = fit(table, target="amount", ignore="y").predict_column(asked)
    assert amounts == pytest.approx([9, 1], abs=0.4)


def test_predictions_follow_the_weights_among_many_different_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1500, 4))).add_prefix("x")
    table["y"] = np.where(rng.random(1500) < np.where(table["x0"] > 0, 0.5, 0.1), "yes", "no")
    table["w"] = np.where(table["y"] == "yes", 4, 1)
    asked = table[table["x0"] > 0.5][:200]
    _, chances = fit(table, target="y").predict_column_proba(asked)
    assert chances[:, 1].mean() == pytest.approx(0.8, abs=0.08)


def test_a_frequency_table_predicts_as_its_copies_do():
    table = tally(4)
    asked = table.drop(columns=["w", "q0"])
    _, ours = fit(table, target="q0").predict_column_proba(asked)
    _, plain = ConceptTree(target="q0").fit(repeated(table)).predict_column_proba(asked)
    assert ours == pytest.approx(plain, abs=0.06)


@pytest.mark.parametrize(
    ("weight", "message"),
    [(-1, "is negative"), (None, "is missing"), (np.nan, "is missing"), (1e80, "scale the")],
)
def test_a_bad_weight_changes_nothing(weight, message):
    good = {"x": "a", "w": 2}
    bad = {"x": "new", "z": 1, "w": weight}
    tree = fit([good] * 3)
    before = pickle.dumps(tree)
    for attempt in (
        lambda: tree.learn_one(bad),
        lambda: tree.learn_one({"x": "a", "w": weight}),
        lambda: tree.learn_many([good, bad]),
        lambda: tree.learn_many(pd.DataFrame([good, bad])),
        lambda: tree.fit([good, bad]),
        lambda: tree.forget([good, bad]),
    ):
        with pytest.raises(CellError, match=f"column 'w', row .*{message}"):
            attempt()
        assert pickle.dumps(tree) == before
    with pytest.raises(CellError, match="is missing"):
        tree.learn_one({"x": "a"})
    assert tree.predict_column([{"w": weight}], "x").tolist() == ["a"]


def test_the_weights_have_no_other_role():
    for other in ("target", "ignore", "nominal"):
        with pytest.raises(CobwebError, match=f"both row_weight and {other}"):
            ConceptTree(row_weight="w", **{other: "w"})
    table = survey().assign(w=np.arange(1, 301)).rename(columns={"w": "id"})
    assert ConceptTree(row_weight="id").fit(table).columns["id"] == "row weight"


def test_a_row_of_weight_zero_is_left_out(tmp_path):
    table = survey()
    nobody = {"age": 500.0, "town": "Nowhere", "w": 0}
    with_zero = pd.concat([pd.DataFrame([nobody]), table], ignore_index=True)
    tree = fit(with_zero)
    assert tree.root.rows == len(table)
    assert_same_figures(tree.root, fit(table).root)
    assert tree.learn_one(nobody).path == (0,)
    assert tree.learn_many([nobody, nobody | {"town": "Ely", "w": 1}]).astype(bool).tolist() == [
        0,
        1,
    ]
    assert tree.forget([nobody]).root.rows == len(table) + 1
    assert b"Nowhere" not in pickle.dumps(tree)
    with pytest.raises(CobwebError, match="every row's weight is zero"):
        fit(table.assign(w=0))


@pytest.mark.parametrize(("weight", "target"), [(5000, None), (150, "vote")])
def test_one_heavy_row_is_still_one_person(weight, target):
    table = survey()
    table.loc[0, ["town", "spend", "w"]] = ["Zennor", 8123.47, weight]
    tree = fit(table, target=target)
    for k in (1, 3):
        clustering = tree.arrange(k)
        shared = [
            export.to_html(tree),
            str(clustering),
            str(clustering.profile()),
            clustering.to_sql(),
            *map(str, clustering.rules()),
            tree.root.children[0].describe() if tree.root.children[0].rows >= 5 else "",
        ]
        for text, secret in itertools.product(shared, ["Zennor", "8123.4", "8,123.4"]):
            assert secret not in text


def test_the_command_line(tmp_path, capsys):
    table = survey().assign(w=lambda table: table["w"] / 4)
    table.loc[0, "w"] = 0
    table.to_csv(tmp_path / "survey.csv", index=False)
    main(
        [
            "cluster",
            str(tmp_path / "survey.csv"),
            *["--row-weight", "w", "--label", "vote", "-k", "2", "--json"],
        ]
    )
    report = json.loads(capsys.readouterr().out)
    expected = fit(table, carry="vote").cut(2).groups
    assert [group["share"] for group in report["groups"]] == pytest.approx(
        [g.share for g in expected]
    )
    assert report["groups"][0]["makeup"]["vote"]["yes"] == expected[0].makeup["vote"].count("yes")


def test_a_surveys_weight_is_never_called_rows(tmp_path, capsys):
    tree = fit(survey().assign(w=2.5))
    clustering = tree.cut(2)
    tree.save(tmp_path / "tree")
    clustering.save(tmp_path / "groups")
    for shown in (tree, tree.root, clustering, tree.cut(1)[0]):
        assert "300 rows of weight 750" in repr(shown)
    for name in ("tree", "groups"):
        main(["show", str(tmp_path / name)])
        assert "300 rows of weight 750" in " ".join(capsys.readouterr().out.split())
    assert "weight 750" in str(export.to_dot(tree))
    assert {row["weight"] for row in clustering.profile()} == {group.size for group in clustering}
    survey().assign(w=2.5).to_csv(tmp_path / "t.csv", index=False)
    main(["cluster", str(tmp_path / "t.csv"), "--row-weight", "w", "--label", "vote"])
    assert "750 rows" not in " ".join(capsys.readouterr().out.split())
    assert "of 4,000 rows in" in repr(fit(tally()))


def test_scores_go_by_weight(tmp_path, capsys):
    table = tally(3)
    table.loc[len(table)] = ["no", "no", "maybe", 0]
    table.to_csv(tmp_path / "tally.csv", index=False)
    options = ["--row-weight", "w", "--target", "q0", "--out", str(tmp_path / "out.csv")]
    assert main(["predict", str(tmp_path / "tally.csv"), *options]) == 0
    best = table.groupby(["q1", "q2"])["w"].max().sum() / 4000
    assert f"on 4,000 rows: {best:.1%}" in " ".join(capsys.readouterr().out.split())


def test_groups_that_are_aimed_have_weighted_rates():
    table = tally()
    clustering = fit(table, target="q0").cut(2)
    inside = table[clustering.predict(table) == 0]
    rate = np.average(inside["q0"] == "yes", weights=inside["w"])
    assert clustering.groups[0].outcomes["q0"].inside == pytest.approx(rate)
    assert clustering.groups[0].size == inside["w"].sum()


def test_scikit_learn():
    from cobweb.sklearn import CobwebClassifier, CobwebClustering, CobwebImputer, CobwebRegressor

    table = survey()
    weights = table.pop("w")
    model = CobwebClustering(2).fit(table, sample_weight=weights)
    assert model.clustering_.groups[0].size == weights[model.labels_ == 0].sum()
    X = np.zeros((400, 1))
    y = np.arange(400) % 2
    heavy = 1 + 8 * y
    assert CobwebClassifier().fit(X, y, heavy).predict_proba(X)[0, 1] == pytest.approx(
        0.9, abs=0.06
    )
    late = CobwebRegressor().fit(X, y).partial_fit(X, y, heavy).partial_fit(X, y)
    assert late.predict(X)[0] == pytest.approx(220 / 280)
    imputer = CobwebImputer().fit(np.column_stack([X, y + 0.5]), sample_weight=heavy)
    assert imputer.transform([[0, np.nan]])[0] == pytest.approx([0, 1.4], abs=0.11)
    with pytest.raises(ValueError, match="Negative"):
        late.partial_fit(X, y, -heavy)


def test_river():
    from cobweb.river import CobwebClassifier, CobwebClusterer, CobwebRegressor

    regressor = CobwebRegressor()
    classifier = CobwebClassifier()
    for y in [0, 1] * 50:
        regressor.learn_one({"x": "a"}, y, w=1 + 8 * y)
        classifier.learn_one({"x": "a"}, y, w=1 + 8 * y)
    assert regressor.predict_one({"x": "a"}) == pytest.approx(0.9)
    assert classifier.predict_proba_one({"x": "a"})[1] == pytest.approx(0.9, abs=0.06)
    assert classifier.predict_one({"x": "a"}) == 1
    clusterer = CobwebClusterer(2)
    clusterer.learn_one({"colour": "green"}, w=0)
    assert clusterer.predict_one({"colour": "red"}) == 0
    for colour, w in [("red", 1), ("blue", 3)] * 20:
        clusterer.learn_one({"colour": colour}, w=w)
    assert sorted(group.share for group in clusterer.groups.values()) == [0.25, 0.75]
    with pytest.raises(CobwebError, match="w must be"):
        clusterer.learn_one({"colour": "red"}, w=-1)


def test_dask(copies):
    import dask
    import dask.dataframe as dd

    import cobweb.dask

    table = survey()
    table.loc[len(table)] = [1.0, 1.0, "Nowhere", 1, "no", 0]
    with dask.config.set(scheduler="synchronous"):
        tree = cobweb.dask.fit(dd.from_pandas(table, npartitions=3), row_weight="w")
    assert_same_figures(tree.root, copies.root)
