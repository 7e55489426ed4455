"""Groups that are saved, named, carried forward, compared and taken elsewhere."""

import json
import pickle
import re
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest
from support import frame, learned, planted

from cobweb import Clustering, CobwebError, ConceptTree, ModelFileError
from cobweb.support.files import write_sealed


@pytest.fixture(scope="module")
def penguins():
    table = frame("penguins")
    return table, ConceptTree(carry=["class"], ignore=["year"]).fit(table).cut(3)


def test_saved_groups_give_the_same_answers_and_hold_no_row(penguins, tmp_path):
    table, clustering = penguins
    clustering.rename({1: "Gentoos"}).save(tmp_path / "g")
    loaded = Clustering.load(tmp_path / "g")
    chances = clustering.predict_proba(table)
    assert loaded.predict_proba(table) == pytest.approx(chances, abs=1e-9)
    clustering.save(tmp_path / "own", rows=True)
    assert np.array_equal(Clustering.load(tmp_path / "own").predict_proba(table), chances)
    assert loaded.groups[1].name == "Gentoos" != clustering.groups[1].name
    assert (loaded.to_sql(), loaded.rules()[0]) == (clustering.to_sql(), clustering.rules()[0])
    assert "Gentoos" in str(loaded)
    assert (
        loaded.groups[0].typical_row == loaded.groups[0].centre != clustering.groups[0].typical_row
    )
    with pytest.raises(ModelFileError, match="only groups"):
        ConceptTree.load(tmp_path / "g")


def test_saving_groups_spares_a_tree(penguins, tmp_path):
    learned([{"x": x} for x in (1.0, 1.1, 9.0)]).save(tmp_path / "m")
    with pytest.raises(CobwebError, match="it is a cobweb model"):
        penguins[1].save(tmp_path / "m")
    with pytest.raises(ModelFileError, match="no groups"):
        Clustering.load(tmp_path / "m")


@pytest.mark.parametrize("names", [{3: "a"}, {0: ""}, {0: "a\nb"}, {0: "a", 1: "a"}, ["a"], {0: 7}])
def test_bad_names_are_refused(penguins, names):
    with pytest.raises(CobwebError):
        penguins[1].rename(names)


@pytest.mark.parametrize("is_same_tree", [True, False])
def test_groups_keep_their_numbers_and_names_as_they_overtake_each_other(is_same_tree):
    table, labels = planted(3000, 3)
    is_early = np.arange(3000) % np.array([2, 5, 20])[labels] == 0
    tree = ConceptTree().fit(table[is_early])
    earlier = tree.cut(3).rename({2: "Newcomers"})
    later = table[~is_early & (labels > 0)]
    tree.learn_many(later) if is_same_tree else tree.fit(
        pd.concat([later, table[:90]]).iloc[:, ::-1]
    )
    updated = tree.cut(like=earlier)
    assert np.array_equal(updated.predict(table), earlier.predict(table))
    assert updated.groups[2].name == "Newcomers"
    assert updated.groups[2].size > updated.groups[0].size
    assert np.array_equal(
        tree.cut(4, like=earlier).predict(table)[labels == 0], earlier.predict(table)[labels == 0]
    )


def test_a_name_that_is_still_true_is_kept(penguins):
    table = frame("penguins", seed=0)
    tree = ConceptTree(carry=["class"], ignore=["year"]).fit(table[:200])
    earlier = tree.cut(3)
    tree.learn_many(table[200:])
    assert [g.name for g in tree.cut(like=earlier).groups] == [g.name for g in earlier.groups]


def test_changes_within_chance_are_not_called_changes():
    alarms = 0
    for seed in range(10):
        table, _ = planted(2000, 4, seed)
        table["spend"] = np.random.default_rng(seed).lognormal(3, 1, 2000)
        found = ConceptTree().fit(table[:1000]).cut(4).compare(table[1000:])
        alarms += found.has_more_misfits or any(g.has_changed or g.moved for g in found.groups)
    assert alarms <= 1


def test_each_kind_of_change_is_found():
    table, _ = planted(4000, 3, nominal=4)
    clustering = ConceptTree().fit(table[:2000]).cut(3)
    later = table[2000:].copy()
    groups = clustering.predict(later)
    later.loc[groups == 1, "x0"] += 0.7
    later.loc[later.index[:30], "n0"] = "novel"
    later.loc[later.index[-150:], "x1"] += 200
    found = clustering.compare(later[(groups != 2) | (np.arange(2000) % 2 == 0)], rows=True)
    assert (found.groups[2].has_changed, found.groups[2].share_now < 0.25) == (True, True)
    assert "x0" in [move.column for move in found.groups[1].moved]
    assert (list(found.new_values), list(found.new_values["n0"])) == (["n0"], ["novel"])
    assert (found.has_more_misfits, found.misfit_share) == (True, pytest.approx(0.075, abs=0.02))
    assert "shrank" in str(found)


def test_the_profile_has_what_pandas_would_work_out(penguins):
    table, clustering = penguins
    profile = pd.DataFrame(clustering.profile()).set_index(["column", "statistic"]).sort_index()
    by_group = table.groupby(clustering.predict(table))
    masses = profile.loc["body_mass_g", "mean"]
    assert masses.figure.tolist() == pytest.approx(by_group.body_mass_g.mean().tolist())
    assert masses.overall.tolist() == pytest.approx([table.body_mass_g.mean()] * 3)
    dream = profile.loc["island", "share"].query("value == 'Dream'")
    assert dream.figure.tolist() == pytest.approx(
        by_group.island.apply(lambda c: (c == "Dream").mean()).tolist()
    )


def test_rules_have_the_precision_and_coverage_that_they_state(penguins):
    table, clustering = penguins
    groups = clustering.predict(table)
    rules = clustering.rules()
    for rule in rules:
        met = np.ones(len(table), bool)
        for name, sign, value in (
            test.replace(" is not ", " != ").split() for test in rule.text.split(" and ")
        ):
            test = f"{name} {sign.replace('is', '==')} {value if sign[0] in '<>' else repr(value)}"
            met &= (table.eval(test) & table[name].notna()).to_numpy(bool)
        own = groups == rule.group
        assert (rule.precision, rule.coverage) == pytest.approx((own[met].mean(), met[own].mean()))
    firsts = {rule.group: rule for rule in reversed(rules)}
    assert [min(firsts[g].precision, firsts[g].coverage) > 0.75 for g in range(3)] == [True] * 3


def in_sqlite(table, sql):
    with sqlite3.connect(":memory:") as database:
        table.to_sql("t", database)
        return [group for (group,) in database.execute(f"SELECT {sql} FROM t")]


def in_duckdb(table, sql):
    return [
        group for (group,) in duckdb.from_df(table).query("t", f"SELECT {sql} FROM t").fetchall()
    ]


def awkward():
    table, _ = planted(900, 4, nominal=2, numeric=2)
    table["n0"] = table.n0.map(lambda value: f"O'{value}\"; --é")
    table["flag"], table["day"] = (
        table.x0 > 15,
        pd.to_datetime(19_000 + table.x1.round() * 9, unit="D"),
    )
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.1).astype(
        {"flag": "boolean"}
    )
    return table.rename(columns={"n0": 'it\'s "so"', "x0": "select", "n1": "a */ b"})


@pytest.mark.parametrize("run", [in_sqlite, in_duckdb])
@pytest.mark.parametrize(
    ("name", "k"), [("penguins", 6), ("vote", 2), ("credit-g", 4), ("wine", 1), ("", 4)]
)
def test_sql_agrees_with_predict_about_as_it_states(run, name, k):
    table = frame(name) if name else awkward()
    clustering = ConceptTree().fit(table).cut(k)
    sql = clustering.to_sql()
    agreement = np.mean(run(table, sql) == clustering.predict(table))
    assert agreement >= max(0.95, sql.agreement - 0.02)
    assert f"{sql.agreement:.1%}" in sql


def test_a_pickle_holds_no_sample_of_rows():
    clustering = pickle.loads(pickle.dumps(ConceptTree().fit(planted(200, 2)[0]).cut(2)))
    with pytest.raises(CobwebError, match="no longer have their rows"):
        clustering.rules()


def test_new_tags_and_a_missing_column_are_reported():
    table, labels = planted(600, 3)
    table["tags"] = np.array(["tent;rope", "rope;map", "map;stove;tent"])[labels]
    clustering = ConceptTree().fit(table).cut(3)
    later = table.drop(columns="x0")
    later.loc[:199, "tags"] += ";voucher"
    found = clustering.compare(later)
    assert (found.new_values, found.absent) == ({"tags": {"voucher": 200}}, ["x0"])


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data["mixture"].update(by_slot=data["mixture"]["means"]),
        lambda data: data["mixture"].update(rates=data["mixture"]["by_slot"]),
        lambda data: data["mixture"].pop("loadings"),
        lambda data: data["schema"]["slot_values"].pop(),
        lambda data: data["groups"].pop(),
        lambda data: data["groups"][0].update(highlights=[99]),
        lambda data: data["digest"]["rules"][0].__setitem__(0, 7),
    ],
)
def test_groups_that_were_edited_under_a_valid_checksum_are_refused(penguins, tmp_path, spoil):
    spoil(data := json.loads(json.dumps(penguins[1]._to_json())))
    with (tmp_path / "g").open("wb") as file:
        write_sealed(file, {"groups": data})
    with pytest.raises(ModelFileError, match="not a valid cobweb model"):
        Clustering.load(tmp_path / "g")


def test_sql_for_a_few_rows_that_repeat_states_its_full_agreement():
    assert learned([{"a": v, "b": v} for v in "pqr"] * 50).cut(3).to_sql().agreement == 1


def test_rules_from_a_capped_tree_have_about_the_figures_that_they_state():
    draw = np.random.default_rng(0)
    table = pd.DataFrame(
        draw.normal(1.2 * draw.integers(2, size=(6000, 1)), 1, (6000, 8))
    ).add_prefix("x")
    table["tint"] = np.where(table.x0 + draw.normal(size=6000) > 0.6, "dark", "light")
    clustering = ConceptTree(max_concepts=200).fit(table).cut(2)
    for rule in clustering.rules():
        met = table.eval(re.sub(r" is (\w+)", r" == '\1'", rule.text)).to_numpy()
        own = clustering.predict(table) == rule.group
        assert (rule.precision, rule.coverage) == pytest.approx(
            (own[met].mean(), met[own].mean()), abs=0.04
        )
