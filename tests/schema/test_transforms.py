"""Skewed numbers and outliers, in every way of learning."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score
from support import learned, shape_of

from cobweb import ConceptTree
from cobweb.schema.transform import RobustTransform


def make_tables():
    """Labels, three normal columns that show them, and tables with the same groups in disguise."""
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=600)
    even = np.column_stack(
        [np.roll([0, 5, 10], n)[labels] + rng.normal(size=600) for n in range(3)]
    )
    typos = even + 50
    typos[[7, 300, 597], [0, 1, 2]] = [51_000, 480_000, -60_000]
    spending = np.exp(3 + 0.8 * even).round(2)
    tables = {
        "typos": typos,
        "sentinels": np.where(rng.random(even.shape) < 0.05, -999, even),
        "high tail": spending,
        "low tail": 1e7 - spending,
        "both tails": np.array([-400, 20, 3000])[labels, None] * rng.lognormal(0, 0.4, (600, 1)),
        "stray zeros": np.where(rng.random((600, 6)) > 0.3, np.hstack([spending, spending]), 0),
        "zeros": np.where(labels[:, None] == 0, 0, np.exp(4 * labels[:, None] + even % 1)),
    }
    return labels, even, tables


LABELS, EVEN, TABLES = make_tables()
SPENDING = TABLES["high tail"]


def in_two_parts(table):
    first = ConceptTree(max_concepts=200).fit(table[:80])
    second = ConceptTree(max_concepts=200).fit(table[80:])
    return first.absorb(second)


WAYS = {
    "fit": lambda table: ConceptTree().fit(table),
    "stream": learned,
    "sorted": lambda table: learned(table[np.argsort(LABELS)]),
    "capped": lambda table: learned(table, max_concepts=100),
    "absorbed": in_two_parts,
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", TABLES)
def test_the_groups_are_found_and_the_mean_stays_plain(name, way):
    table = TABLES[name]
    tree = WAYS[way](table)
    tree.check()
    assert adjusted_rand_score(LABELS, tree.cut(3).predict(table)) > 0.95
    found = tree.root.distribution(0)
    amounts = table[table[:, 0] != -999, 0]
    assert (found.mean, found.std) == pytest.approx((amounts.mean(), amounts.std()))


@pytest.mark.parametrize("name", TABLES)
def test_the_tree_is_the_same_in_any_chunks_and_any_unit(name):
    table = TABLES[name][:400]
    chunked = ConceptTree()
    single = ConceptTree()
    for start in range(0, len(table), 37):
        chunked = pickle.loads(pickle.dumps(chunked))
        chunked.learn_many(table[start : start + 37])
    for row in table:
        single.learn_one(dict(enumerate(row)))
    converted = table * np.resize([-3.7, 1e-6, 1e9], table.shape[1])
    converted[:, 0] += 100
    assert shape_of(chunked) == shape_of(single) == shape_of(learned(table))
    assert shape_of(learned(converted)) == shape_of(single)
    assert shape_of(ConceptTree().fit(converted)) == shape_of(ConceptTree().fit(table))


def test_a_skewed_column_is_described_by_its_true_quartiles():
    table = pd.DataFrame({"spend": SPENDING[:, 0]})
    clustering = ConceptTree().fit(table).cut(3)
    for group in clustering.groups:
        cells = table["spend"][clustering.predict(table) == group.number]
        assert group.distribution("spend").quartiles == pytest.approx(
            cells.quantile([0.25, 0.5, 0.75])
        )
        assert "±" not in group.description
    assert all(group.description.startswith("spend median ") for group in clustering.groups)
    assert "medium spend" in [group.name for group in clustering.groups]


def test_humps_are_not_taken_for_skew_and_an_option_turns_it_all_off():
    rng = np.random.default_rng(1)
    humps = rng.choice([0, 8, 16], (600, 1), p=[0.8, 0.14, 0.06]) + rng.normal(size=(600, 1))
    assert ConceptTree().fit(humps).model.schema.describe() == {0: "numeric"}
    account = learned(SPENDING, plain=[0]).model.schema.describe()
    assert (account[0], account[1]) == ("numeric", "numeric, skewed, so compared by ratios")


def test_typing_errors_in_many_cells_cost_only_their_own_rows():
    is_spoiled = np.random.default_rng(1).random(EVEN.shape) < [0.08, 0.08, 0]
    table = (EVEN + 20) * np.where(is_spoiled, 100, 1)
    is_clean = ~is_spoiled.any(axis=1)
    groups = ConceptTree().fit(table).cut(3).predict(table)
    assert adjusted_rand_score(LABELS[is_clean], groups[is_clean]) > 0.95


def test_a_common_sentinel_makes_no_group_and_is_left_out_of_the_figures():
    is_blank = np.random.default_rng(1).random((600, 2)) < 0.2
    table = np.where(is_blank, -999, EVEN[:, :2])
    clustering = ConceptTree().fit(table).cut(3)
    assert adjusted_rand_score(LABELS, clustering.predict(table)) > 0.85
    assert "999" not in str(clustering)


def test_no_prediction_is_pulled_away_by_a_sentinel():
    predictions = ConceptTree().fit(TABLES["sentinels"]).predict_column(EVEN, 0)
    assert np.abs(predictions - EVEN[:, 0]).mean() < 1


def test_many_zeros_are_described_predicted_and_taken_as_evidence():
    table = pd.DataFrame({"spend": TABLES["zeros"][:, 0], "group": LABELS.astype(str)})
    tree = ConceptTree().fit(table)
    assert "spend 0 in 100%, overall 3" in str(tree.cut(3))
    assert tree.predict_column([{"spend": 0}, {"spend": 90}], "group").tolist() == ["0", "1"]
    never, some = tree.predict_column([{"group": "0"}, {"group": "1"}], "spend")
    assert 0 <= never < 0.01 * table["spend"].mean()  # a mean allows for a slight chance
    assert some == pytest.approx(90, 0.3)
    assert tree.impute([{"group": "0", "spend": None}])[0]["spend"] == 0
    odd = tree.surprise_by_cell({"spend": 0, "group": "2"})["spend"]
    usual = tree.surprise_by_cell({"spend": 0, "group": "0"})["spend"]
    assert odd > usual + 1


def test_noughts_and_ones_are_described_as_a_share():
    tree = ConceptTree().fit([{"churned": int(n < 25), "plan": "ab"[n < 25]} for n in range(100)])
    kept, lost = tree.cut(2).groups
    assert "churned 100%, overall 25%" in lost.description
    assert "not churned" in kept.name
    assert tree.impute([{"plan": "b"}])[0]["churned"] == 1


@given(st.sampled_from([-1, 0, 1, 2]), st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=9))
def test_a_transform_rises_can_be_undone_and_is_the_same_for_one_number(skew, numbers):
    transform = RobustTransform(3.0, 2.0, skew, -1.5, 4.0)
    numbers = np.sort(numbers)
    transformed = transform(numbers)
    assert (np.diff(transformed) >= 0).all()
    assert transform.inverse(transformed) == pytest.approx(numbers, rel=1e-6, abs=1e-8)
    assert list(map(transform.of_one, numbers)) == pytest.approx(transformed)


@pytest.mark.parametrize("k", [2, 3, 4])
def test_a_value_far_outside_what_was_learned_does_not_outvote_its_row(k):
    rng = np.random.default_rng(2)
    pays = np.array(["card", "cash"])[LABELS % 2]
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(31, size=600), "D")
    shops = np.where(rng.random(600) < 0.1, "web", pays)
    totals = rng.normal(4 * (LABELS % 2))
    table = pd.DataFrame({"day": days, "pay": pays, "shop": shops, "total": totals})
    tree = ConceptTree().fit(table)
    later = table.assign(day=days + pd.Timedelta(days=150))
    clustering = tree.cut(k)
    usual = np.array([next(iter(group.distribution("pay"))) for group in clustering.groups])
    assert (usual[clustering.predict(later)] == pays).all()
    assert (tree.predict_column(later, "pay") == pays)[shops != "web"].all()
    assert (tree.surprise(later) > tree.surprise(table)).all()
