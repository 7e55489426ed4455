"""A blank tick box is an answer, and what several columns say together is counted once."""

import pickle
import re
import sqlite3
from contextlib import closing
from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from cobweb import Clustering, ConceptTree
from cobweb.mixture.evidence import Evidence
from cobweb.mixture.sample import sample_leaves

HOBBIES = ["swim", "cycle", "run", "chess", "read", "paint", "game", "film", "travel"]
REGIONS = np.array(["east", "north", "south", "west"])


def hobbies(rng, rows=300):
    labels = rng.integers(3, size=rows)
    chances = np.where(np.arange(9) // 3 == labels[:, None], 0.92, 0.06)
    return pd.DataFrame(rng.random((rows, 9)) < chances, columns=HOBBIES), labels


def as_ticks(flags, tick):
    columns = {name: flags[name].map({True: tick or name}) for name in flags}
    return pd.DataFrame(columns)


def spenders(rng, rows=400):
    labels = rng.integers(3, size=rows)
    centres = np.array([[0, 0], [5, 0], [2.5, 5]])
    return pd.DataFrame(rng.normal(centres[labels]), columns=["spend", "visits"]), labels


def dummies(values, **options):
    return pd.get_dummies(pd.Series(values), **{"prefix": "region", "dtype": int} | options)


def cut_of(table, k=None, **options):
    return ConceptTree(**options).fit(table).cut(k)


def is_right(clustering, table, labels):
    index = adjusted_rand_score(labels, clustering.predict(table))
    return clustering.k == len(set(labels)) and index > 0.9


def categories_in(table):
    model = ConceptTree().fit(table).model
    sample = sample_leaves(model.hierarchy, model.hierarchy.leaves(), 1)
    members, owners = Evidence(model, sample).categories
    names = np.array([model.schema.features[member.feature].column for member in members])
    return sorted(sorted(names[owners == owner].tolist()) for owner in set(owners))


# Tick boxes


@pytest.mark.parametrize("tick", ["x", 1, "Yes", None])
def test_ticks_give_the_chances_that_yes_and_no_do(tick):
    flags, labels = hobbies(np.random.default_rng(0))
    ticks = as_ticks(flags, tick)
    words = flags.map({True: "yes", False: "no"}.get)
    clustering = cut_of(ticks)
    assert is_right(clustering, ticks, labels)
    expected = cut_of(words).predict_proba(words)
    assert clustering.predict_proba(ticks) == pytest.approx(expected, abs=1e-3)
    for group in clustering.groups:
        assert re.fullmatch(r"\w+ filled in, \w+ filled in", group.name)
        assert re.match(r"\w+ filled in \d+%, overall \d+%", group.description)


def test_ticks_that_were_typed_in_may_vary_a_little():
    rng = np.random.default_rng(0)
    flags, labels = hobbies(rng)
    ticks = pd.DataFrame(rng.choice(["x", "X"], flags.shape), columns=HOBBIES).where(flags)
    ticks.iloc[0] = "yes"
    assert is_right(cut_of(ticks), ticks, labels)


def test_merged_groups_are_described_by_their_ticks():
    flags, _ = hobbies(np.random.default_rng(0))
    assert " blank " in cut_of(as_ticks(flags, "x"), 3).merge([0, 1])[0].description


def test_a_new_rows_blanks_are_unticked():
    flags, labels = hobbies(np.random.default_rng(0))
    flags[labels == 2] = False
    ticks = as_ticks(flags.iloc[:, :6], "x")
    clustering = cut_of(ticks, 3)
    idle = clustering.predict(ticks[labels == 2])[0]
    assert clustering.predict_proba([{}])[0, idle] > 0.95
    assert "blank" in clustering[idle].name
    assert next(rule for rule in clustering.rules() if rule.group == idle).precision > 0.9


def test_ticks_that_mark_nothing_make_no_groups():
    rng = np.random.default_rng(0)
    assert cut_of(as_ticks(pd.DataFrame(rng.random((400, 9)) < 0.4, columns=HOBBIES), "x")).k == 1


def test_unticked_boxes_do_not_make_a_skipped_section_look_lost():
    rng = np.random.default_rng(0)
    table, labels = spenders(rng)
    section = pd.DataFrame(rng.normal(size=(400, 2)), columns=["q1", "q2"])[labels == 0]
    flags = pd.DataFrame(rng.random((400, 9)) < 0.2, columns=HOBBIES)
    between = {"spend": 1.5, "visits": 0}
    chances = cut_of(table.join(section).join(as_ticks(flags, "x")), 3).predict_proba([between])
    unticked = between | dict.fromkeys(HOBBIES, False)
    expected = cut_of(table.join(section).join(flags), 3).predict_proba([unticked])
    assert chances == pytest.approx(expected, abs=0.01)


# One-hot columns

SPELLINGS = {
    "noughts and ones": dummies,
    "first dropped": lambda values: dummies(values, drop_first=True),
    "true and false": lambda values: dummies(values, dtype=bool),
    "true and false, first dropped": lambda values: dummies(values, dtype=bool, drop_first=True),
    "ticks": lambda values: as_ticks(dummies(values, dtype=bool), "x"),
    "2 is on": lambda values: 1 + dummies(values),
    "1 is on": lambda values: 2 - dummies(values),
    "any two words": lambda values: dummies(values).map(["Unchecked", "Checked"].__getitem__),
    "standardised": lambda values: dummies(values).apply(lambda x: (x - x.mean()) / x.std()),
}


@pytest.mark.parametrize(
    ("spelling", "carries_groups"), [*zip(SPELLINGS, cycle([False, True])), ("ticks", True)]
)
def test_one_hot_columns_give_the_chances_that_one_column_does(spelling, carries_groups):
    rng = np.random.default_rng(1)
    table, labels = spenders(rng)
    is_own = rng.random(400) < 0.85 * carries_groups
    region = REGIONS[np.where(is_own, labels, rng.integers(4, size=400))]
    wide = table.join(SPELLINGS[spelling](region))
    narrow = table.assign(region=region)
    clustering = cut_of(wide)
    assert is_right(clustering, wide, labels)
    expected = cut_of(narrow).predict_proba(narrow)
    assert clustering.predict_proba(wide) == pytest.approx(expected, abs=1e-3)


def regional(rng, **options):
    table, labels = spenders(rng)
    region = REGIONS[np.where(rng.random(400) < 0.9, labels, 3)]
    return table.join(dummies(region, **options))


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({}, ["region east", "region north", "region south"]),
        ({"prefix": None}, ["east", "north", "south"]),
        (
            {"drop_first": True},
            ["region neither north nor south nor west", "region north", "region south"],
        ),
    ],
)
def test_a_category_is_described_as_one(options, labels):
    clustering = cut_of(regional(np.random.default_rng(0), **options), 3)
    cited = [
        [trait.tag for trait in group.features if trait.column not in ("spend", "visits")]
        for group in clustering.groups
    ]
    assert sorted(cited) == [[label] for label in labels]


def test_shared_groups_keep_their_chances_where_few_rows_have_a_level(tmp_path):
    rng = np.random.default_rng(0)
    table, labels = spenders(rng)
    region = labels.copy()
    region[np.flatnonzero(labels == 1)[:4]] = 3
    table = table.join(dummies(REGIONS[region], drop_first=True))
    clustering = cut_of(table, 3)
    clustering.save(tmp_path / "groups")
    between = table.assign(spend=3.75, visits=2.5)
    chances = Clustering.load(tmp_path / "groups").predict_proba(between)
    assert chances == pytest.approx(clustering.predict_proba(between), abs=0.01)


def test_categories_are_told_apart_in_any_order_and_from_other_flags():
    rng = np.random.default_rng(0)
    states = dummies(rng.integers(20, size=600), prefix="state")
    plans = dummies(rng.choice(4, 600, p=[0.2, 0.6, 0.15, 0.05]), prefix="plan", drop_first=True)
    flags = pd.DataFrame(rng.random((600, 40)) < 0.02).astype(int).add_prefix("flag")
    table = states.join(plans).join(flags).sample(frac=1, axis=1, random_state=0)
    assert categories_in(table) == [sorted(plans), sorted(states)]


@pytest.mark.parametrize("spelling", ["noughts and ones", "1 is on", "any two words"])
def test_names_and_sql_are_true_of_a_category(spelling):
    rng = np.random.default_rng(0)
    table, labels = spenders(rng)
    table = table.join(SPELLINGS[spelling](REGIONS[np.where(rng.random(400) < 0.9, labels, 3)]))
    clustering = cut_of(table, 3)
    tags = {trait.tag for group in clustering for trait in group.features}
    assert tags >= {"region east", "region north", "region south"}
    sql = clustering.to_sql()
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("t", database)
        placed = [group for (group,) in database.execute(f"SELECT {sql} FROM t")]
    assert np.mean(placed == clustering.predict(table)) > 0.98


def test_two_answers_that_are_never_both_no_are_no_category():
    absent = np.random.default_rng(0).integers(4, size=300)
    assert categories_in(pd.DataFrame({"a": 1 + (absent == 0), "b": 1 + (absent == 1)})) == []


def test_flags_that_are_never_known_together_are_no_category():
    rng = np.random.default_rng(0)
    flags = pd.DataFrame(rng.integers(2, size=(300, 2)), columns=["a", "b"])
    assert categories_in(flags.where(np.arange(300)[:, None] % 2 == [0, 1])) == []


def test_a_category_that_is_missing_is_no_skipped_section():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    table = table.join(dummies(rng.choice(REGIONS, 400))[rng.random(400) < 0.6])
    assert not len(cut_of(table)._predictor.mixture.rates)


def test_more_rows_than_are_searched_and_a_rare_level():
    rng = np.random.default_rng(0)
    table, labels = spenders(rng, 3500)
    table = table.join(dummies(rng.choice(REGIONS, 3500, p=[0.5, 0.3, 0.195, 0.005])))
    assert is_right(cut_of(table), table, labels)
    assert categories_in(table) == [[f"region_{region}" for region in REGIONS]]


@pytest.mark.parametrize("spelling", ["first dropped", "ticks"])
def test_subgroups_and_saved_groups_place_rows_alike(spelling, tmp_path):
    rng = np.random.default_rng(0)
    table, labels = spenders(rng, 600)
    region = rng.integers(4, size=600)
    table = (3 * table).assign(a=rng.normal(region % 2), b=rng.normal(region % 2))
    table = table.join(SPELLINGS[spelling](REGIONS[region]))
    tree = ConceptTree().fit(table)
    clustering = tree.arrange(3)
    placed = clustering.predict_subgroup(table)
    assert adjusted_rand_score(2 * labels + region % 2, placed) > 0.85
    clustering.save(tmp_path / "groups")
    copies = Clustering.load(tmp_path / "groups"), pickle.loads(pickle.dumps(clustering))
    for same in (*copies, tree.arrange(like=clustering)):
        assert np.array_equal(same.predict_subgroup(table), placed)


# Other columns that follow


def code_and_name(rng, rows):
    place = rng.integers(4, size=rows)
    return pd.DataFrame({"code": np.array(list("ENSW"))[place], "name": REGIONS[place]})


def number_and_dummies(rng, rows):
    years = rng.integers(8, 20, rows)
    return dummies(years // 4, prefix="level").assign(years=years)


def total_and_parts(rng, rows):
    parts = pd.DataFrame(rng.normal(50, 10, (rows, 3)).round(2)).add_prefix("part")
    return parts.assign(total=parts.sum(axis=1))


@pytest.mark.parametrize("make", [code_and_name, number_and_dummies, total_and_parts])
def test_columns_that_follow_neither_make_groups_nor_hide_them(make):
    rng = np.random.default_rng(0)
    table, labels = spenders(rng, 600)
    others = make(rng, 600)
    assert is_right(cut_of(table.join(others)), table.join(others), labels)
    noise = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"])
    assert cut_of(noise.join(others)).k == 1


@pytest.mark.parametrize("tick", [3, 0.1])
def test_sql_reads_ticks_that_are_numbers(tick):
    ticks = as_ticks(hobbies(np.random.default_rng(0))[0], tick)
    clustering = cut_of(ticks, 3)
    with closing(sqlite3.connect(":memory:")) as database:
        ticks.to_sql("ticks", database)
        found = database.execute(f"SELECT {clustering.to_sql()} FROM ticks").fetchall()
    assert np.mean(np.ravel(found) == clustering.predict(ticks)) > 0.97
