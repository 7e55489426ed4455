"""Times, levels, sets, text, parts and sparse matrices, from learning to predicting."""

import pickle
import re
import warnings
from collections import Counter

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from support import kinds_of_column, learned, shape_of

from cobweb import ConceptTree, dask
from cobweb.river import CobwebClusterer
from cobweb.sklearn import CobwebClassifier, CobwebClustering, CobwebImputer

LABELS, COLUMNS = kinds_of_column()
NOISE = np.random.default_rng(1).normal(size=len(LABELS))


def table_of(name):
    """With a column of noise, which one column of levels alone could not outweigh."""
    table = pd.DataFrame({"v": COLUMNS[name].cells, "noise": NOISE})
    return table.assign(again=table["v"]) if COLUMNS[name].kind == "ordinal" else table


def score(clustering, table):
    return adjusted_rand_score(LABELS, clustering.predict(table))


@pytest.mark.parametrize("name", COLUMNS)
def test_fit_finds_the_kind_and_the_groups_and_keeps_them_across_a_save(name):
    table = table_of(name)
    tree = ConceptTree().fit(table)
    tree.check()
    clustering = tree.cut(3)
    assert (tree.columns["v"], tree.left_out) == (COLUMNS[name].kind, {})
    assert score(clustering, table) > 0.85
    assert re.search(COLUMNS[name].words, str(clustering))
    again, kept = pickle.loads(pickle.dumps((tree, clustering)))
    assert (again.classify_many(table) == tree.classify_many(table)).all()
    assert str(kept) == str(again.cut(3)) == str(clustering)
    assert np.isfinite(tree.surprise(table)).all()
    assert len(clustering.predict([group.typical_row for group in clustering.groups])) == 3


@pytest.mark.parametrize("name", [name for name in COLUMNS if COLUMNS[name].stream is not None])
def test_a_stream_gives_the_same_tree_in_any_chunks(name):
    table = table_of(name)
    options = COLUMNS[name].stream
    whole = learned(table, **options)
    chunked = ConceptTree(**options)
    for start in range(0, len(table), 41):
        chunked = pickle.loads(pickle.dumps(chunked))
        chunked.learn_many(table[start : start + 41])
    chunked.check()
    assert shape_of(chunked) == shape_of(whole)
    assert score(whole.cut(3), table) > 0.85
    if table["v"].dtype != "category":
        river = CobwebClusterer(3, max_concepts=None, **options)
        for row in table.to_dict("records"):
            river.learn_one(row)
        assert shape_of(pickle.loads(pickle.dumps(river)).tree) == shape_of(whole)


@pytest.mark.parametrize("name", COLUMNS)
def test_partitions_are_absorbed(name):
    table = table_of(name)
    with dask.dask.config.set({"dataframe.convert-string": False, "scheduler": "sync"}):
        tree = dask.fit(dd.from_pandas(table, 3, sort=False), max_concepts=150)
    tree.check()
    assert score(tree.cut(3), table) > 0.85


@pytest.mark.parametrize("name", ["hours", "clock", "scale", "ordered", "listed", "lists"])
def test_a_missing_value_is_filled_as_the_column_is_spelled(name):
    table = table_of(name).assign(label=LABELS.astype(str))
    incomplete = table.assign(v=table["v"].where(table.index >= 30))
    filled = ConceptTree().fit(incomplete).impute(incomplete)
    assert filled["v"].dtype == table["v"].dtype
    assert {type(cell) for cell in filled["v"]} == {type(table["v"][0])}
    assert filled["v"][30:].tolist() == table["v"][30:].tolist()
    groups = ConceptTree().fit(table[["v"]]).cut(3)
    assert np.mean(groups.predict(filled[:30]) == groups.predict(table[:30])) > 0.8


def test_the_hour_is_that_of_the_cells_own_clock():
    zones = [
        f"2025-03-0{day}T09:10:00{zone}" for day, zone in enumerate(["Z", "+09:00", "-0530"], 1)
    ]
    typed = pd.to_datetime(["2025-01-04 09:30", "2025-07-05 09:30"]).tz_localize("America/Denver")
    tree = learned([{"t": cell} for cell in zones], date="t")
    tree.learn_many(pd.DataFrame({"t": zones}))
    tree.learn_many(pd.DataFrame({"t": typed}))
    found = tree.root.distribution("t")
    assert (found.hours, found.weekdays.count("Saturday")) == ({"09:00": 1}, 4)


def test_an_answer_off_the_scale_is_counted_and_has_no_rank():
    tree = ConceptTree().fit([{"q": a} for a in ["Low", "high", "Medium", "Don't know"] * 5])
    tree.learn_many([{"q": "Very high"}, {"q": "Eh?"}])
    found = tree.root.distribution("q")
    assert (found.count, found.known, found["Don't know"]) == (16, 22, 5 / 22)
    assert found.mean == pytest.approx(18 / 16)


def test_what_a_known_set_lacks_is_absent():
    rows = [{"s": ["a"], "k": "one"}, {"s": [*"abcd"], "k": "all"}, {"s": [], "k": "none"}] * 20
    tree = ConceptTree(carry="k").fit([*rows, {"k": "one"}])
    assert tree.predict_column(rows[:3], "k").tolist() == ["one", "all", "none"]
    assert tree.root.distribution("s")["a"] == pytest.approx(2 / 3)
    assert [
        tree[tree.classify(row).leaf].distribution("k").count(row["k"]) > 0 for row in rows[:3]
    ] == [True] * 3


def test_a_set_of_many_unrelated_values_does_not_drown_two_columns():
    rng = np.random.default_rng(2)
    tags = [[f"t{n}" for n in rng.choice(500, 30, replace=False)] for _ in LABELS]
    table = pd.DataFrame({"tags": tags, "a": LABELS.astype(str), "b": LABELS + NOISE / 4})
    assert score(ConceptTree().fit(table).cut(3), table) > 0.95


def test_places_are_no_sets():
    cells = ["Leeds, UK", "York, UK", "Lyon, FR", "Nice, FR"]
    assert ConceptTree().fit([{"v": cell} for cell in cells * 9]).kinds == {"v": "nominal"}


@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many])
def test_no_name_number_or_rare_word_of_a_text_is_stored(learn):
    texts = [
        f"{text} Ask 555{n % 4} or jo@example.org corp.io/okafor"
        + (" Maria Kowalski wrote of ab12" if n < 7 else "")
        + (" zebra" if n < 3 else "")
        for n, text in enumerate(COLUMNS["text"].cells)
    ]
    tree = ConceptTree(text="v")
    learn(tree, [{"v": text} for text in [*texts, *map(str.upper, texts)]])
    assert "parcel" in tree.root.distribution("v")
    assert not re.search(b"(?i)kowalski|okafor|maria|ab12|example|zebra", pickle.dumps(tree))
    assert all(word.isalpha() for word in tree.root.distribution("v"))


@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many])
def test_products_that_many_texts_name_are_words(learn):
    products = ["Oracle", "s3", "C++", "c#", "2FA"]
    rows = [{"v": f"trouble with {products[n % 5]}, since {n}"} for n in range(150)]
    tree = ConceptTree(text="v")
    learn(tree, rows)
    assert set(tree.root.distribution("v")) == {"trouble", "since", *map(str.lower, products)}
    assert len(set(tree.classify_many(rows[-5:]))) == 5


def test_the_order_of_parts_does_not_matter_but_what_goes_together_does():
    rows = [{"v": cell} for cell in COLUMNS["parts"].cells]
    assert shape_of(learned(rows)) == shape_of(learned([{"v": row["v"][::-1]} for row in rows]))
    assert shape_of(learned(pl.DataFrame(rows))) == shape_of(learned(rows))
    pairs = [("red", "blue"), ("blue", "red")] * 20
    rows = [{"v": [{"c": a, "s": "disc"}, {"c": b, "s": "cube"}]} for a, b in pairs]
    assert len(set(ConceptTree().fit(rows).cut(2).predict(rows[:2]))) == 2


def test_a_counter_is_a_bag_even_in_a_stream():
    assert learned([{"v": Counter("aab")}]).root.distribution("v") == {
        "a": 1,
        "a (much)": 1,
        "b": 1,
    }


def test_a_narrow_sparse_matrix_is_its_dense_one():
    matrix = sparse.random_array((200, 30), density=0.2, rng=0)
    assert shape_of(ConceptTree().fit(matrix)) == shape_of(ConceptTree().fit(matrix.toarray()))


def test_a_wide_sparse_matrix_in_the_tree_and_the_estimators():
    rng = np.random.default_rng(3)
    columns = (LABELS[:, None] * 100 + rng.integers(130, size=(len(LABELS), 15))).ravel()
    places = np.repeat(np.arange(len(LABELS)), 15), columns
    matrix = sparse.csr_array((rng.random(len(columns)), places), (len(LABELS), 1_000_000))
    assert adjusted_rand_score(LABELS, CobwebClustering(3).fit_predict(matrix)) > 0.95
    assert score(learned(matrix).cut(3), matrix) > 0.95
    model = (
        CobwebClassifier()
        .fit(matrix[:200], LABELS[:200])
        .partial_fit(matrix[200:300], LABELS[200:300])
    )
    assert model.score(matrix[300:], LABELS[300:]) > 0.95
    assert (model.predict(matrix[:3].toarray()) == LABELS[:3]).all()
    assert (CobwebImputer().fit_transform(matrix) != matrix).nnz == 0
    matrix.data[matrix.indptr[2]] = np.nan
    with pytest.raises(ValueError, match=r"row 2.*NaN"):
        ConceptTree().fit(matrix)


def test_parts_may_follow_empty_lists_and_plain_cells():
    rows = [{"v": []}, {"v": [{"kg": 1}]}, {"v": []}, {"v": "lost"}, {"v": [{"kg": 2}, {"kg": 4}]}]
    single = ConceptTree()
    for row in rows:
        single.learn_one(row)
    assert single.root.distributions == learned(iter(rows)).root.distributions
    assert single.root.distribution("v.number of parts").mean == 1
    assert single.root.distribution("v").count("lost") == 1


def test_a_predicted_time_has_the_usual_weekday_and_hour_in_the_columns_own_zone():
    days = pd.Timestamp("2025-01-04") + pd.to_timedelta(
        np.arange(200) // 2 * 7 + np.arange(200) % 2 * 3, "D"
    )
    rows = [
        {"g": "st"[n % 2], "at": f"{day:%F}T{15 - n % 2 * 6:02}:30:00+09:00"}
        for n, day in enumerate(days)
    ]
    filled = ConceptTree().fit(rows).impute([rows[0], {"g": "s"}, {"g": "t"}])[1:]
    assert [f"{pd.Timestamp(row['at']):%a %H %z}" for row in filled] == [
        "Sat 15 +0900",
        "Tue 09 +0900",
    ]


def test_one_off_notes_among_stock_phrases_are_not_stored():
    stock = [f"customer asked about {topic}" for topic in ("price", "size", "returns")]
    rows = [{"v": stock[n % 3]} for n in range(500)]
    names = ["Mary Baker", "Tom Hill", "Ann Lee"]
    rows += [{"v": f"spoke to {names[n % 3]} today about {8842130 + n}"} for n in range(30)]
    with warnings.catch_warnings(action="ignore"):
        assert not re.search(b"(?i)baker|884213", pickle.dumps(ConceptTree().fit(rows)))


def test_a_typed_duration_is_described_in_units_and_may_come_back_as_text():
    hours = pd.to_timedelta(LABELS * 10 + 5 + NOISE / 10, "h")
    tree = ConceptTree().fit(pd.DataFrame({"wait": hours, "k": LABELS.astype(str)}))
    assert re.search(r"wait 25(\.\d)? hours ± [\d.]+ minutes", str(tree.cut(3)))
    assert tree.predict_column([{"wait": "1 days 01:00:00"}], "k")[0] == "2"


def test_counts_under_a_few_keys_are_a_bag_if_each_row_has_only_some():
    rng = np.random.default_rng(0)
    keys = ([f"k{3 * g + n}" for n in rng.choice(3, 2, replace=False)] for g in LABELS)
    rows = [{"v": {key: int(rng.integers(1, 4)) for key in pair}} for pair in keys]
    tree = ConceptTree().fit(rows)
    assert tree.columns == {"v": "sets"}
    assert score(tree.cut(3), rows) > 0.95


TAGS = [
    *(["a", "b"], ("b", "c", "b"), {"c"}, frozenset("ad"), [], None, float("nan"), ["A", "b"]),
    *("a;c", " b | d ", "a", ";", "NA", '["a", "d"]', {"a": 9, "b": 1}, [1, True], ["a", None]),
]


@pytest.mark.parametrize("window", [None, 90])
def test_sets_one_row_at_a_time_are_read_as_their_column_is(window):
    rng = np.random.default_rng(0)
    rows = [{"x": rng.normal(), "tags": TAGS[at]} for at in rng.integers(len(TAGS), size=400)]
    options = {"sets": ["tags"], "window": window}
    whole = ConceptTree(**options)
    stream = ConceptTree(**options)
    whole.learn_many(rows)
    for row in rows:
        stream.learn_one(row)
    assert shape_of(stream) == shape_of(whole)
    assert stream.root.distribution("tags") == whole.root.distribution("tags")
    assert [stream.classify(row).leaf for row in rows[:60]] == list(whole.classify_many(rows)[:60])


def test_a_set_of_known_members_needs_no_frame(monkeypatch):
    tree = learned([{"tags": ["a", "b"]}, {"tags": []}, {"tags": ["c"]}])
    tree.learn_one({"tags": ["a"]})
    monkeypatch.setattr("cobweb.schema.encode.frame_of", None)
    for cell in (["c", "a"], "a;b", set()):
        tree.learn_one({"tags": cell})
    assert tree.root.distribution("tags").count("a") == 4
