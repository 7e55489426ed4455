import pickle

import numpy as np
import pandas as pd
import pytest
from support import frame, learned, planted, shape_of

from cobweb import CobwebError, CobwebWarning, ConceptTree
from cobweb.clustering.kept import keep_groups
from cobweb.learning.row_lookup import FEW_ROWS


def assert_same_statistics(tree, other):
    tree.check()
    assert tree.root.count == other.root.count
    for column in other.kinds:
        ours = tree.root.distribution(column)
        theirs = other.root.distribution(column)
        if hasattr(theirs, "mean"):
            assert (ours.count, ours.mean, ours.std) == pytest.approx(
                (theirs.count, theirs.mean, theirs.std)
            )
        else:
            assert dict(ours) == dict(theirs)


@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many])
@pytest.mark.parametrize("options", [{}, {"target": "class"}, {"objective": "information"}])
@pytest.mark.parametrize("name", ["penguins", "vote", "credit-g"])
def test_forgotten_rows_leave_the_statistics_of_the_others(name, options, learn):
    table = frame(name, seed=0)
    tree = ConceptTree(**options)
    learn(tree, table)
    tree = pickle.loads(pickle.dumps(tree)).forget(table[:120])
    assert_same_statistics(tree, learned(table[120:], **options))
    assert tree.forget(table[120:]).root.count == 0
    tree.learn_many(table[:50])
    assert_same_statistics(tree, learned(table[:50], **options))


def test_no_trace_of_a_forgotten_row_is_saved(tmp_path):
    secret = {"town": "Zennor", "note": "qq-rare", "spend": 1234.5678, "paid": 777.25}
    rows = [
        {"town": "ab"[n % 2], "note": "x", "spend": 1000.0 + n, "paid": 500.0 + n}
        for n in range(30)
    ]
    tree = learned([secret, *rows], carry=["note", "paid"])
    keep_groups(tree.model, tree.cut(2))
    tree.forget([secret]).save(tmp_path / "m")
    saved = (tmp_path / "m").read_bytes()
    traces = [b"Zennor", b"qq-rare", *(np.float64(n).tobytes() for n in (1234.5678, 777.25))]
    assert [trace for trace in traces if trace in saved] == []
    assert tree.predict_column([{"town": "a"}], "spend")[0] < 1030


@pytest.mark.parametrize(
    "change", [{"a": "new"}, {"x": 1.5}, {"x": None}, {"label": "n"}, {"label": None}, {"y": 2.5}]
)
def test_a_row_that_is_not_there_changes_nothing(change):
    rows = [{"a": "p", "x": 1.0, "label": "m", "y": y} for y in (2.0, 3.0)]
    tree = learned([*rows, {"a": "q", "x": 2.0, "label": "n", "y": 0.0}], carry=["label", "y"])
    before = pickle.dumps(tree)
    for table in ([rows[0] | change], [rows[1], rows[0] | change], [rows[0], rows[0]]):
        with pytest.raises(CobwebError, match=f"row {len(table) - 1} is not in the tree; nothing"):
            tree.forget(table)
    assert pickle.dumps(tree) == before
    assert tree.forget(rows[:1]).root.distribution("y").mean == 1.5


def test_a_row_that_a_cap_has_pooled_is_refused():
    table, _ = planted(400, 3)
    with pytest.raises(CobwebError, match="pooled"):
        learned(table, max_concepts=20).forget(table[:5])


def test_rows_of_every_kind_and_masked_ones_are_found():
    rng = np.random.default_rng(0)
    words = ["late", "parcel", "broken", "refund", "quick", "lovely", "driver", "box"]
    table = pd.DataFrame(
        {
            "at": pd.to_datetime(1.7e9 + rng.integers(10**7, size=300), unit="s"),
            "spend": rng.lognormal(3, 2, 300),
            "said": [" ".join(rng.choice(words, 6)) + f" w{n}" for n in range(300)],
            "tags": [list(rng.choice(words, 2)) for _ in range(300)],
            "via": ["Sarah Miller", "jo@example.org", *["web", "shop"] * 149],
        }
    )
    for learn in (ConceptTree.fit, ConceptTree.learn_many):
        tree = ConceptTree(text=["said"], sets=["tags"])
        with pytest.warns(CobwebWarning, match="masked"):
            learn(tree, table)
        tree = pickle.loads(pickle.dumps(tree)).forget(table[:100])
        tree.check()
        assert (tree.root.count, set(tree.root.distribution("via"))) == (200, {"web", "shop"})


@pytest.mark.parametrize("options", [{}, {"target": "class"}])
@pytest.mark.parametrize("name", ["penguins", "vote"])
def test_a_window_holds_the_last_rows_in_any_chunks_and_across_a_save(name, options):
    table = frame(name, seed=0)
    whole = learned(table, window=70, **options)
    parts = learned(table[:101], window=70, **options)
    parts = pickle.loads(pickle.dumps(parts))
    for row in table[101:].to_dict("records"):
        parts.learn_one(row)
    for tree in (whole, parts, ConceptTree(window=70, **options).fit(table)):
        assert_same_statistics(tree, learned(table[-70:]))
    assert shape_of(whole) == shape_of(parts)
    whole.forget(table[-30:-20]).learn_many(table[:20])
    assert_same_statistics(whole, learned(pd.concat([table[-50:-30], table[-20:], table[:20]])))


@pytest.mark.parametrize("options", [{"target": "label"}, {"carry": ["label"]}])
def test_a_window_follows_a_swap_of_labels(options):
    table, labels = planted(5000, 4)
    table["label"] = np.array(list("abcd"))[np.where(np.arange(5000) < 3000, labels, 3 - labels)]
    tree = learned(table[:3000], window=1000, **options)
    for start in range(3000, 4200, 200):
        tree.predict_column(table[:1], "label")
        tree.learn_many(table[start : start + 200])
    assert (tree.predict_column(table[4200:], "label") == table.label[4200:]).mean() > 0.95


def test_a_window_drops_the_values_that_have_passed_through():
    tree = ConceptTree(window=50, keep=["key"])
    tree.learn_many({"key": f"k{n // 3}", "x": n % 7} for n in range(30_000))
    assert len(tree.model.schema.slot_value) < 2000
    assert b"k9000" not in pickle.dumps(tree)


def test_a_window_cannot_have_pooled_or_unordered_rows():
    with pytest.raises(CobwebError, match="needs max_concepts above 200"):
        ConceptTree(window=100, max_concepts=150)
    with pytest.raises(CobwebError, match="cannot absorb"):
        ConceptTree(window=100).absorb(learned([{"a": 1}]))


def test_a_skewed_column_keeps_no_forgotten_number_as_its_edge():
    rows = [{"total": n} for n in np.random.default_rng(0).lognormal(3, 1.5, 400).round(4).tolist()]
    tree = ConceptTree().fit(rows)
    edge = tree.model.schema.with_transform[0].transform.edge
    assert repr(edge).encode() not in pickle.dumps(tree.forget([{"total": edge}]))
    tree.forget([row for row in rows if row["total"] != edge]).check()
    assert not any(repr(row["total"]).encode() in pickle.dumps(tree) for row in rows)


def test_absorbed_numbers_are_exact_enough_to_be_forgotten():
    rng = np.random.default_rng(0)
    near = [{"x": x} for x in [1.1, *rng.uniform(1.1, 2.2, 50)]]
    far = [{"x": x} for x in [2.1, *rng.uniform(2.1, 4.2, 50)]]
    tree = learned(near, plain="x").absorb(learned(far, plain="x"))
    assert tree.forget(far).root.count == 51


@pytest.mark.parametrize("name", ["penguins", "vote"])
def test_rows_forgotten_one_by_one_leave_what_they_leave_together(name):
    table = frame(name).drop_duplicates()
    gone = table.sample(3 * FEW_ROWS, random_state=0)
    searched = ConceptTree().fit(table)
    for place in range(len(gone)):
        searched.forget(gone.iloc[[place]])
    looked_up = ConceptTree().fit(table)
    looked_up.forget(gone)
    assert searched.root.count == len(table) - len(gone)
    assert leaf_ids(searched) == leaf_ids(looked_up)


def leaf_ids(tree):
    hierarchy = tree.model.hierarchy
    return set(hierarchy.ids(hierarchy.leaves()).tolist())
