"""A cap bounds the values and the columns too. Here, its limits are made small."""

import pickle

import numpy as np
import pandas as pd
import pytest
from support import shape_of

from cobweb import CobwebWarning, ConceptTree, checkpoints
from cobweb.learning import prune

pytestmark = pytest.mark.filterwarnings("ignore:to stay within max_concepts")


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(prune, "MAX_VALUES", 200)
    monkeypatch.setattr(prune, "MAX_RARE_NUMBERS", 20)
    monkeypatch.setattr(prune, "RARE_SHARE", 0.02)
    monkeypatch.setattr(checkpoints, "LONGEST_GAP", 128)
    monkeypatch.setattr(prune, "LONGEST_GAP", 128)


def orders(start, end):
    turns = np.arange(start, end)
    country = np.where(turns == 5, "Fiji", np.array(["UK", "US"])[turns % 2])
    return pd.DataFrame(
        {
            "order": [f"o{n // 3}" for n in turns],
            "country": country,
            "x": turns % 2 * 9.0 + turns % 7 / 7,
        }
    )


def capped():
    return ConceptTree(max_concepts=40, keep="order")


def test_the_model_stops_growing_and_every_cell_is_still_counted():
    tree = capped()
    sizes = []
    with pytest.warns(CobwebWarning, match="rarest values") as caught:  # noqa: PT031
        for start in range(0, 12_000, 2000):
            tree.learn_many(orders(start, start + 2000))
            sizes.append(len(pickle.dumps(tree)))
    tree.check()
    assert len(caught) == 1
    assert max(sizes) < 1.4 * sizes[1]
    held = tree.root.distribution("order")
    assert (held.known, next(iter(held))) == (12_000, "(a rare value)")
    assert tree.root.distribution("country").count("Fiji") == 1
    assert [group.size for group in tree.cut(2).groups] == [6000, 6000]
    assert tree.impute([{"country": "UK"}])[0].get("order") != "(a rare value)"


def test_chunks_make_no_difference():
    table = orders(0, 2500)
    whole = capped()
    single = capped()
    chunked = capped()
    whole.learn_many(table)
    for row in table.to_dict("records"):
        single.learn_one(row)
    for start in range(0, 2500, 333):
        chunked = pickle.loads(pickle.dumps(chunked))
        chunked.learn_many(table[start : start + 333])
    assert shape_of(whole) == shape_of(single) == shape_of(chunked)
    assert dict(whole.root.distribution("order")) == dict(single.root.distribution("order"))


def test_fit_pools_too_but_no_model_that_is_within_its_cap():
    table = orders(0, 3000)
    assert len(capped().fit(table).root.distribution("order")) <= 151
    for cap in (None, 7000):
        tree = ConceptTree(max_concepts=cap, keep="order")
        tree.learn_many(table)
        assert len(tree.root.distribution("order")) == 1000


@pytest.mark.parametrize("cell", ["yes", 1.5, ["a", "b"]])
def test_ever_new_columns_are_let_go(cell):
    tree = ConceptTree(max_concepts=40)
    for start in range(0, 3000, 500):
        tree.learn_many(
            [{"x": n % 5, "y": "ab"[n % 2], f"k{n // 3}": cell} for n in range(start, start + 500)]
        )
    tree.cut(2)
    tree = pickle.loads(pickle.dumps(tree))
    tree.check()
    assert len(tree.columns) < 260
    assert (tree.root.distribution("x").count, tree.root.distribution("y").known) == (3000, 3000)


def test_pooled_values_are_neither_news_nor_predicted():
    turns = np.arange(3000)
    table = pd.DataFrame(
        {
            "product": [f"p{n}" if n % 10 > 2 else "tea" for n in turns],
            "x": turns % 2 * 9.0 + turns % 7 / 7,
        }
    )
    tree = ConceptTree(max_concepts=40, keep="product").fit(table)
    groups = tree.cut(2)
    changes = groups.compare(table)
    assert (changes.new_values, [change.moved for change in changes.groups]) == ({}, [[], []])
    predicted = tree.predict_column(table[:200], "product").tolist()
    assert "(a rare value)" not in predicted
    assert max(predicted, key=predicted.count) == "tea"
    assert groups.groups[0].centre["product"] == "tea"


def test_a_row_gains_no_key_that_nearly_all_rows_lack():
    tree = ConceptTree()
    tree.learn_many([{"x": n % 5, "y": "ab"[n % 2], f"k{n // 2}": "yes"} for n in range(400)])
    assert set(tree.impute([{"x": 1}])[0]) == {"x", "y"}
