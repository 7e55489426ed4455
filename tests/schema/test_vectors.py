"""A column of vectors, through every front."""

import json
import pickle
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import adjusted_rand_score, r2_score
from sklearn.preprocessing import normalize
from support import embeddings, learned, shape_of

import cobweb.dask
from cobweb import Clustering, CobwebError, ConceptTree
from cobweb.cli import main
from cobweb.river import CobwebClassifier as RiverClassifier
from cobweb.river import CobwebClusterer
from cobweb.schema.vectors import SAMPLE_VECTORS, UNIT, Directions
from cobweb.sklearn import CobwebClassifier, CobwebClustering, CobwebImputer, CobwebRegressor

VECTORS, TOPICS = embeddings(300)
LATER, LATER_TOPICS = embeddings(90, seed=1)
LENGTH = VECTORS.shape[1]


def frame_of(vectors, **others):
    return pd.DataFrame({"v": list(vectors), **others})


def rows_of(vectors):
    return [{"v": vector} for vector in vectors.tolist()]


def fixed_size(vectors):
    return pa.table({"v": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])})


def stored(tree):
    return tree.model.schema["v"].vectors.learned


def saved(tree, folder):
    tree.save(folder / "m.cobweb")
    return ConceptTree.load(folder / "m.cobweb")


def agreement(tree):
    return adjusted_rand_score(LATER_TOPICS, tree.cut(3).predict(frame_of(LATER)))


# Reading


@pytest.fixture(scope="module")
def fitted():
    return ConceptTree().fit(rows_of(VECTORS))


@pytest.mark.parametrize(
    "table",
    [
        [{"v": vector} for vector in VECTORS],
        [{"v": tuple(vector)} for vector in VECTORS.astype(float) * 4],
        frame_of(VECTORS),
        frame_of(VECTORS.tolist()),
        frame_of(map(json.dumps, VECTORS.tolist())),
        fixed_size(VECTORS),
        fixed_size(VECTORS).to_pandas(types_mapper=pd.ArrowDtype),
        pa.table({"v": VECTORS.tolist()}),
        pa.table({"v": pa.FixedShapeTensorArray.from_numpy_ndarray(VECTORS)}),
        pl.DataFrame({"v": VECTORS}),
        pl.DataFrame({"v": VECTORS.tolist()}),
    ],
)
def test_every_container_gives_the_same_tree_with_no_option(table, fitted):
    tree = ConceptTree().fit(table)
    assert tree.columns == {"v": "vector"}
    assert shape_of(tree) == shape_of(fitted)
    assert list(tree.classify_many(table)) == list(fitted.classify_many(rows_of(VECTORS)))


def test_lists_of_ids_are_sets_unless_they_are_declared():
    rows = [{"v": [n % 7, n % 5 + 7, 20]} for n in range(40)]
    assert ConceptTree().fit(rows).columns == {"v": "sets"}
    assert ConceptTree(vector="v").fit(rows).columns == {"v": "vector"}


@pytest.mark.parametrize("way", ["fit", "learn_many", "learn_one"])
@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ([0.5] * 95, "has length 95, but the column's vectors have 96"),
        ([0.5] * 95 + [np.nan], "NaN"),
        ([0.5] * 95 + [None], "NaN"),
        ([0.5] * 95 + [np.inf], "infinite"),
        ([0.0] * 96, "all zeros"),
        ("hello", "not a list of numbers"),
        (0.5, "not a list of numbers"),
    ],
)
def test_a_bad_vector_is_refused_and_changes_nothing(way, cell, reason):
    tree = learned(rows_of(VECTORS[:40]))
    before = pickle.dumps(tree)
    bad = {"v": cell, "new": "value"}
    with pytest.raises(CobwebError, match=reason) as error:
        getattr(tree, way)(bad if way == "learn_one" else [*rows_of(LATER), bad])
    assert len(str(error.value)) < 300
    assert pickle.dumps(tree) == before
    with pytest.raises(CobwebError, match=reason):
        tree.classify(bad)


def test_rows_may_lack_their_vector(tmp_path):
    rows = [{"v": v if n % 4 else None, "n": n % 2} for n, v in enumerate(VECTORS)]
    for tree in (ConceptTree().fit(rows), learned(iter(rows))):
        tree = saved(tree, tmp_path)
        tree.forget(rows[1:4]).check()
        assert len(stored(tree)) == 222


# Learning


def test_a_stream_is_the_same_in_any_chunks_and_across_a_save(tmp_path):
    whole = learned(frame_of(VECTORS))
    tree = ConceptTree()
    for row in rows_of(VECTORS[:100]):
        tree.learn_one(row)
    tree = saved(tree, tmp_path)
    tree.learn_many(fixed_size(VECTORS[100:]))
    tree.check()
    assert shape_of(tree) == shape_of(whole)
    assert agreement(tree) == 1


def test_a_topic_that_comes_late_in_a_stream_gets_its_group():
    assert agreement(learned(frame_of(VECTORS[np.argsort(TOPICS)]))) == 1


@pytest.mark.parametrize("options", [{"max_concepts": 60}, {"window": 100}])
@pytest.mark.parametrize("is_stream", [False, True])
def test_a_cap_or_a_window_bounds_the_vectors_that_are_kept(options, is_stream, tmp_path):
    table = frame_of(embeddings(2 * SAMPLE_VECTORS + 1)[0])
    tree = learned(table, **options) if is_stream else ConceptTree(**options).fit(table)
    loaded = saved(tree, tmp_path)
    loaded.check()
    assert len(stored(loaded)) <= options.get("window", SAMPLE_VECTORS + 60)
    assert agreement(loaded) == 1


@pytest.mark.parametrize("cap", [None, 60])
def test_trees_that_saw_different_topics_are_absorbed(cap, tmp_path):
    tree = ConceptTree(max_concepts=cap).fit(frame_of(VECTORS[TOPICS == 0]))
    tree.absorb(ConceptTree(max_concepts=cap).fit(frame_of(VECTORS[TOPICS > 0])))
    saved(tree, tmp_path).check()
    assert (tree.root.count, agreement(tree)) == (300, 1)
    before = pickle.dumps(tree)
    with pytest.raises(CobwebError, match="length 50"):
        tree.absorb(ConceptTree().fit(frame_of(VECTORS[:, :50])))
    assert pickle.dumps(tree) == before


def test_the_file_is_smaller_than_the_vectors(tmp_path):
    vectors, _ = embeddings(1000, length=384)
    saved(ConceptTree().fit(frame_of(vectors)), tmp_path)
    assert (tmp_path / "m.cobweb").stat().st_size < 0.7 * vectors.nbytes


@pytest.mark.parametrize("way", ["fit", "stream", "window"])
def test_nothing_of_a_forgotten_vector_stays(way, tmp_path):
    """The secret alone has a last dimension, so anything that was fitted to it has one too."""
    vectors = np.pad(VECTORS, [(0, 0), (0, 1)])
    secret = vectors[0]
    secret[-1] = 30
    table = frame_of(vectors)
    if way == "window":
        tree = learned(table, window=299)
    else:
        tree = ConceptTree().fit(table) if way == "fit" else learned(table)
        tree.forget(table[:1])
    tree = saved(tree, tmp_path)
    tree.check()
    vectors = tree.model.schema["v"].vectors
    assert len(vectors.learned) == 299
    assert not vectors.learned.get(vectors.learned.keys).codes[:, -1].any()
    assert not vectors.axes.basis[:, -1].any()
    assert not vectors.axes.centre[-1]
    key = Directions.of(secret[None], np.array([True])).keys[0]
    assert key not in np.vstack([tree.model.hierarchy.origins, tree.model.hierarchy.ranges])
    with pytest.raises(CobwebError, match="not in the tree"):
        tree.forget(table[:1])


# Asking


def test_other_columns_are_predicted_and_filled_from_a_vector():
    direction = VECTORS[TOPICS == 0].mean(axis=0)
    table = frame_of(VECTORS, topic=np.array(list("abc"))[TOPICS], score=VECTORS @ direction)
    tree = ConceptTree(carry=["topic", "score"]).fit(table)
    later = frame_of(LATER, topic=None, score=np.nan)
    filled = tree.impute(later)
    assert list(filled.topic) == ["abc"[topic] for topic in LATER_TOPICS]
    assert r2_score(LATER @ direction, tree.predict_column(later, "score")) > 0.95
    assert tree.relevance("topic") == {"v": pytest.approx(1)}
    assert tree.impute([{"v": None, "topic": "a", "score": 1.0}])[0]["v"] is None
    with pytest.raises(CobwebError, match="cannot be predicted"):
        tree.predict_column(later, "v")
    with pytest.raises(CobwebError, match="cannot be predicted"):
        ConceptTree(target="v").fit(table)


def test_a_label_that_belies_its_vector_is_odd():
    table = frame_of(VECTORS, topic=np.array(list("abc"))[TOPICS])
    table.loc[7, "topic"] = "abc"[TOPICS[7] - 1]
    assert [(odd.row, odd.column) for odd in ConceptTree().fit(table).odd_rows(table)] == [
        (7, "topic")
    ]


def test_a_vector_of_no_known_topic_is_surprising(fitted):
    strangers = frame_of(embeddings(20, topics=4)[0][:, ::-1])
    assert fitted.surprise(strangers).min() > np.quantile(fitted.surprise(frame_of(LATER)), 0.9)
    assert list(fitted.surprise_by_cell({"v": LATER[0]})) == ["v"]


# Sharing


def shared_axes(groups, folder):
    groups.save(folder / "g.groups")
    return Clustering.load(folder / "g.groups")._predictor.schema["v"].vectors.axes


@pytest.mark.parametrize("rows", [3, 300])
def test_no_shared_axis_points_at_an_odd_row(rows, tmp_path):
    vectors = np.pad(VECTORS[:rows], [(0, 0), (0, 1)])
    vectors[0, -1] = 30
    axes = shared_axes(ConceptTree().fit(frame_of(vectors)).cut(2), tmp_path)
    assert np.linalg.norm(axes.basis[:, -1] / UNIT) < 0.4


def test_shared_axes_do_not_span_the_rows_of_a_small_table_but_place_rows_alike(tmp_path):
    groups = ConceptTree().fit(frame_of(VECTORS[:45])).cut(3)
    axes = shared_axes(groups, tmp_path)
    centred = normalize(normalize(VECTORS[:45]) - axes.centre / UNIT)
    assert np.square(centred @ axes.basis.T / UNIT).sum(axis=1).max() < 0.8  # all axes give 1
    loaded = Clustering.load(tmp_path / "g.groups")
    for ask in (Clustering.predict, Clustering.fits):
        assert list(ask(loaded, frame_of(LATER))) == list(ask(groups, frame_of(LATER)))


def test_a_row_cannot_be_had_by_subtracting_the_others_from_the_centre():
    axes = ConceptTree().fit(frame_of(VECTORS)).model.schema["v"].vectors.axes
    first, *others = normalize(VECTORS)
    guess = len(VECTORS) * (axes.centre / UNIT) - np.sum(others, axis=0)
    assert first @ guess / np.linalg.norm(guess) < 0.5


# Fronts


def write(vectors, path):
    topics = np.array(list("abc"))[TOPICS[: len(vectors)]]
    table = fixed_size(vectors).append_column("topic", [topics])
    if path.endswith(".parquet"):
        pq.write_table(table, path)
    elif path.endswith(".csv"):
        pd.DataFrame(table.to_pylist()).to_csv(path, index=False)
    else:
        Path(path).write_text("\n".join(map(json.dumps, table.to_pylist())))


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl"])
def test_rows_that_one_kind_of_file_taught_are_forgotten_from_another(
    suffix, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    write(VECTORS[:90], f"t.{suffix}")
    write(VECTORS[:10], "few.csv")
    assert main(f"learn t.{suffix} --model m.cobweb".split()) == 0
    assert main(["forget", "few.csv", "--model", "m.cobweb"]) == 0
    assert len(stored(ConceptTree.load("m.cobweb"))) == 80

    before = Path("m.cobweb").read_bytes()
    write(VECTORS[:10, :50], f"short.{suffix}")
    assert main(f"learn short.{suffix} --model m.cobweb".split()) == 1
    assert "has length 50" in capsys.readouterr().err
    assert Path("m.cobweb").read_bytes() == before


def test_every_command_takes_vectors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(VECTORS[:90], "t.parquet")
    for command in [
        "cluster t.parquet --vector v --carry topic --model m.cobweb --out o.csv --html p.html",
        "classify t.parquet --model m.cobweb",
        "compare t.parquet --model m.cobweb",
        "show m.cobweb",
        "export m.cobweb e.json",
        "export m.cobweb e.xlsx",
        "predict t.parquet --column topic --out p.csv",
        "impute t.parquet --out i.parquet",
        "odd t.parquet",
        "replay t.parquet r.html",
    ]:
        assert main(command.split()) == 0, command
    labelled = pd.read_csv("o.csv")
    assert adjusted_rand_score(TOPICS[:90], labelled.group) == 1
    assert np.array_equal(list(map(json.loads, labelled.v)), VECTORS[:90])
    assert pq.read_table("i.parquet").equals(pq.read_table("t.parquet"))


def test_scikit_learn():
    table = frame_of(VECTORS)
    later = frame_of(LATER)
    assert adjusted_rand_score(TOPICS, CobwebClustering().fit_predict(table)) == 1
    assert CobwebClassifier().fit(table, TOPICS).score(later, LATER_TOPICS) == 1
    assert CobwebRegressor().fit(table, TOPICS * 1.5).score(later, LATER_TOPICS * 1.5) > 0.95
    in_parts = CobwebClustering(3, vector=["v"])
    for start in range(0, 300, 100):
        in_parts.partial_fit(table[start : start + 100])
    assert adjusted_rand_score(LATER_TOPICS, in_parts.predict(later)) == 1
    filled = CobwebImputer().fit(table.assign(n=TOPICS * 1.5)).transform(later.assign(n=np.nan))
    assert np.allclose(np.asarray(filled)[:, 1].astype(float), LATER_TOPICS * 1.5, atol=0.3)


def test_river():
    clusterer = CobwebClusterer(3)
    classifier = RiverClassifier()
    for row, topic in zip(rows_of(VECTORS[:140]), TOPICS.tolist(), strict=False):
        clusterer.predict_one(row)
        clusterer.learn_one(row)
        classifier.predict_one(row)
        classifier.learn_one(row, topic)
    later = rows_of(LATER)
    assert adjusted_rand_score(LATER_TOPICS, list(map(clusterer.predict_one, later))) == 1
    assert list(map(classifier.predict_one, later)) == list(LATER_TOPICS)


@pytest.mark.parametrize("cap", [None, 60])
@pytest.mark.parametrize("source", ["parquet", "lists", "arrays"])
def test_dask(source, cap, tmp_path):
    if source == "parquet":
        pq.write_table(fixed_size(VECTORS), tmp_path / "t.parquet", row_group_size=100)
        frame = dd.read_parquet(tmp_path / "t.parquet", split_row_groups=True)
    else:
        frame = dd.from_pandas(frame_of(VECTORS.tolist() if source == "lists" else VECTORS), 3)
    tree = saved(cobweb.dask.fit(frame, max_concepts=cap), tmp_path)
    tree.check()
    assert (tree.columns, agreement(tree)) == ({"v": "vector"}, 1)
    if not cap:
        assert len(stored(tree)) == 300
