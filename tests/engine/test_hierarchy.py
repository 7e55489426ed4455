"""Streams that wreck the textbook algorithm, and the cap on concepts."""

import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from support import height_of, learned, planted, shape_of

from cobweb import ConceptTree, LimitError
from cobweb.support import validation

OBJECTIVES = ["guesses", "information"]


def bytes_used(tree):
    store = tree.model.hierarchy.store
    state = store.state[0]
    per_concept = store.concepts.itemsize + store.moments[0].nbytes
    dense = state["dense_used"] * store.dense[0].nbytes + state["wide_used"] * store.wide[0].nbytes
    return state["concepts_used"] * per_concept + dense + state["entries_used"] * 8


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(
    "column",
    [
        np.arange(6000.0),
        1.7e9 + np.arange(6000.0),
        1.05 ** np.arange(6000.0),
        np.arange(6000.0) * (-1) ** np.arange(6000),
    ],
    ids=["rising", "timestamps", "exponential", "widening"],
)
def test_rising_numbers_make_no_chain(column, objective):
    tree = ConceptTree(objective=objective)
    leaves = tree.learn_many(column[:, None])
    tree.check()
    assert height_of(tree) <= 40
    assert len(set(leaves)) == len(column)
    assert all(leaf in tree for leaf in leaves[::100])


def test_rebalancing_does_not_depend_on_chunks_or_saving():
    column = np.arange(4000.0)[:, None]
    resumed = ConceptTree()
    for part in np.array_split(column, 7):
        resumed = copy.deepcopy(resumed)
        resumed.learn_many(part)
    assert shape_of(resumed) == shape_of(learned(column))


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_unique_text_makes_no_wide_concept(objective):
    table = pd.DataFrame({"name": [f"n{i}" for i in range(5000)]})
    tree = learned(table, objective=objective, keep=["name"])
    tree.check()
    assert max(degree for _, degree in tree.graph.out_degree) <= 32
    assert height_of(tree) <= 12


def test_sparse_rows_take_memory_for_the_values_present():
    rng = np.random.default_rng(0)
    rows = [{f"c{c}": "yes" for c in rng.choice(5000, 10, replace=False)} for _ in range(2000)]
    tree = learned(rows)
    tree.check()
    assert bytes_used(tree) < 500 * 10 * len(rows)


def test_rows_too_wide_for_a_list():
    table, labels = planted(60, 3, nominal=300, numeric=100)
    tree = learned(pd.concat([table, table]))
    tree.refine().check()
    assert adjusted_rand_score(labels, tree.cut(3).predict(table)) == 1


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_identical_rows_make_one_leaf(objective):
    table = pd.DataFrame({"a": ["x"] * 200_000, "b": 0.1})
    assert len(learned(table, objective=objective, weights={"a": 0.7}).graph) == 2


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_counts_cross_the_limit_of_a_byte_both_ways(objective):
    rows = [{"all": "same", "half": "ab"[n % 2], "x": n % 2 + n / 1e4} for n in range(520)]
    tree = ConceptTree(objective=objective)
    for count, row in enumerate(rows, start=1):
        tree.learn_one(row)
        assert tree.root.distribution("all").count("same") == count
    assert [child.distribution("all").count("same") for child in tree.root.children] == [260] * 2
    tree.forget(rows[20:])
    tree.refine().check()
    assert tree.root.distribution("half").count("a") == 10


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_counts_past_two_to_the_31st(objective):
    rows = [{"a": a, "b": b, "x": float(a == "p")} for a in "pq" for b in "rs"]
    tree = learned(rows, objective=objective)
    for _ in range(32):
        tree.absorb(tree)
    tree.learn_one(rows[0])
    tree = copy.deepcopy(tree)
    tree.check()
    assert tree.root.count == 2**34 + 1
    assert tree.root.distribution("a").count("p") == 2**33 + 1
    assert [group.size for group in tree.cut(2).groups] == [2**33 + 1, 2**33]


@pytest.mark.parametrize("cap", [3, 4, 10, 100])
def test_the_cap_holds_after_every_row(cap):
    tree = ConceptTree(max_concepts=cap)
    for count, row in enumerate(planted(400, 5)[0].to_dict("records"), start=1):
        assert tree[tree.learn_one(row).leaf].is_leaf
        assert len(tree.graph) <= cap
        assert tree.root.count == count
    tree.check()


def test_memory_stays_flat_under_a_cap():
    table, labels = planted(60_000, 6)
    tree = learned(table[:10_000], max_concepts=500)
    early = bytes_used(tree)
    store = tree.model.hierarchy.store
    tree.learn_many(table[10_000:])
    widened = 500 // 2 * store.wide[0].nbytes  # at most half of the concepts are inner ones
    assert bytes_used(tree) < early + widened
    assert adjusted_rand_score(labels, tree.cut(6).predict(table)) > 0.99


@pytest.mark.parametrize("share", [1.0, 0.05])
def test_a_new_population_gets_its_own_concepts_under_a_cap(share):
    table, labels = planted(60_000, 6)
    old = table[labels < 5]
    new = table[labels == 5]
    tree = learned(old[:40_000], max_concepts=200)
    late = pd.concat([new[:400], old[40_000:][: int(400 / share) - 400]])
    tree.learn_many(late.sample(frac=1, random_state=0))

    def leaves(rows):
        return {tree.classify(row).leaf for row in rows[-200:].to_dict("records")}

    assert not leaves(new) & leaves(old)
    assert 380 <= tree.cut(6).groups[-1].size <= 420


def test_input_past_the_limits_is_refused(monkeypatch):
    tree = ConceptTree()
    with pytest.raises(LimitError, match="at most 100,000 columns"):
        tree.learn_many(np.zeros((1, validation.MAX_COLUMNS + 1)))
    with pytest.raises(LimitError, match="at most 10,000 numeric columns"):
        tree.learn_one(dict.fromkeys(range(validation.MAX_NUMERIC_COLUMNS + 1), 1))
    monkeypatch.setattr("cobweb.schema.slots.MAX_VALUES", 5)
    with pytest.raises(LimitError, match=r"at most 5 distinct values.*ignore column 'id'"):
        tree.learn_many([{"id": str(i)} for i in range(6)])
    assert (tree.root.count, tree.columns) == (0, {})
