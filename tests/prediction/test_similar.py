"""Finding the learned rows that are most like a query."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics.pairwise import cosine_distances
from support import embeddings, frame, learned

from cobweb import CobwebError, ConceptTree

VECTORS, TOPICS = embeddings(600, topics=4, length=200)
QUERIES, QUERY_TOPICS = embeddings(12, topics=4, length=200, seed=1)
TABLE = pd.DataFrame({"v": list(VECTORS), "id": np.arange(600), "topic": TOPICS.astype(str)})
OPTIONS = {"carry": ["id", "topic"], "keep": "id"}


def nearest(vectors, n=10):
    return np.argsort(cosine_distances(QUERIES, vectors), kind="stable")[:, :n].tolist()


def ids_in(found):
    return [[hit.values["id"] for hit in hits] for hits in found]


def rows_in(found):
    return [[hit.row for hit in hits] for hits in found]


@pytest.fixture(scope="module")
def tree():
    return ConceptTree(**OPTIONS).fit(TABLE)


@pytest.mark.parametrize(
    "queries",
    [
        QUERIES,
        list(QUERIES),
        QUERIES.tolist(),
        pd.Series(list(QUERIES)),
        pl.Series(QUERIES),
        pa.array(QUERIES.tolist()),
        [{"v": query} for query in QUERIES],
        pd.DataFrame({"v": list(QUERIES), "topic": "1"}),
        pl.DataFrame({"v": QUERIES}),
    ],
)
def test_many_vectors_get_their_nearest_by_cosine(tree, queries):
    found = tree.similar(queries, 10)
    assert ids_in(found) == nearest(VECTORS)
    distances = np.sort(cosine_distances(QUERIES, VECTORS))[:, :10]
    assert np.allclose([[hit.distance for hit in hits] for hits in found], distances, atol=1e-4)


@pytest.mark.parametrize(
    "form",
    [np.array, list, tuple, pd.Series, lambda v: {"v": v * 8}, lambda v: pd.Series({"v": v})],
)
def test_one_query_gets_one_list(tree, form):
    hits = tree.similar(form(QUERIES[0]), 10)
    assert hits == tree.similar(QUERIES, 10)[0]
    assert [hits] == tree.similar(QUERIES[:1], 10)
    assert tree[hits[0].leaf].is_leaf


def test_a_learned_vector_is_at_no_distance_and_no_queries_get_no_lists(tree):
    (hit,) = tree.similar(VECTORS[7], 1)
    assert (hit.values["id"], hit.distance) == (7, 0)
    assert len(tree.similar(VECTORS[7], 1000)) == 600
    assert tree.similar([]) == tree.similar(TABLE[:0]) == tree.similar(QUERIES[:0]) == []


def test_vectors_that_one_byte_cannot_tell_apart_are_still_ranked():
    crowded = VECTORS.copy()
    crowded[:, 0] = 150
    tree = ConceptTree().fit(table := pd.DataFrame({"v": list(crowded)}))
    found = rows_in(tree.similar(crowded[:20], 10, table=table))
    truth = np.argsort(cosine_distances(crowded[:20].astype(float), crowded.astype(float)))[:, :10]
    assert sum(len(set(a) & set(b)) for a, b in zip(found, truth, strict=True)) >= 198


@pytest.mark.parametrize("window", [None, 150])
def test_hits_follow_a_stream_and_lose_what_is_forgotten(window, tmp_path):
    tree = ConceptTree(window=window, **OPTIONS)
    done = 0
    for end in (3, 200, 201, 202, 400, 600):
        tree.learn_many(TABLE[done:end])
        done = end
        start = max(end - (window or end), 0)
        assert (
            ids_in(tree.similar(QUERIES, 10)) == np.add(nearest(VECTORS[start:end]), start).tolist()
        )
        assert tree.similar(VECTORS[end - 1], 1)[0].values["id"] == end - 1
    first, *others = tree.similar(QUERIES[0], 10)
    tree.forget(TABLE[TABLE.id == first.values["id"]])
    assert tree.similar(QUERIES[0], 9) == others
    tree.arrange()
    assert tree.similar(QUERIES[0], 9) == others
    tree.save(tmp_path / "m.cobweb")
    assert ConceptTree.load(tmp_path / "m.cobweb").similar(QUERIES[0], 9) == others


def test_an_absorbed_tree_is_searched_too():
    tree = ConceptTree(**OPTIONS).fit(TABLE[:300])
    tree.similar(QUERIES)
    tree.absorb(ConceptTree(**OPTIONS).fit(TABLE[300:]))
    assert ids_in(tree.similar(QUERIES, 10)) == nearest(VECTORS)


def test_a_cap_gives_pooled_leaves_which_have_no_row_numbers():
    tree = ConceptTree(max_concepts=40, carry="topic").fit(TABLE[["v", "topic"]])
    assert [int(hit.values["topic"]) for (hit,) in tree.similar(QUERIES, 1)] == list(QUERY_TOPICS)
    with pytest.raises(CobwebError, match="max_concepts"):
        tree.similar(QUERIES, table=TABLE)


def test_other_cells_count_only_in_the_queries_that_have_them():
    table = TABLE[["v"]].assign(side=["left", "right"] * 300)
    tree = ConceptTree().fit(table)
    queries = [{"v": QUERIES[0]}, {"v": QUERIES[0], "side": "left"}, {"side": "right"}]
    bare, both, sided = rows_in(tree.similar(queries, 10, table=table))
    assert bare == nearest(VECTORS)[0]
    assert (set(table.side[both]), set(TOPICS[both])) == ({"left"}, {QUERY_TOPICS[0]})
    assert set(table.side[sided]) == {"right"}


def test_row_numbers_tell_equal_vectors_apart():
    table = pd.DataFrame({"v": list(VECTORS[[0, 1, 0, 2, 0]])})
    tree = ConceptTree().fit(table)
    hits = tree.similar(VECTORS[0], 4, table=table)
    assert sorted(hit.row for hit in hits[:3]) == [0, 2, 4]
    assert len(hits) == 4
    assert tree.similar(VECTORS[0], 4, table=tree.locate(table)) == hits
    with pytest.raises(CobwebError, match="no row of the table"):
        tree.similar(VECTORS[0], 4, table=table[1:2])


@pytest.mark.parametrize("name", ["penguins", "vote", "iris"])
@pytest.mark.parametrize("is_stream", [False, True])
def test_every_learned_row_is_located_in_its_own_leaf(name, is_stream):
    table = frame(name)
    tree = learned(table, carry="class") if is_stream else ConceptTree(carry="class").fit(table)
    ids = pd.Series(tree.locate(table))
    assert all(tree[leaf].rows == count for leaf, count in ids.value_counts().items())
    assert list(tree.locate(pd.concat([table, table]))[len(table) :]) == [-1] * len(table)
    found = tree.similar(table[10:30], 1, table=table)
    assert [hit.distance for (hit,) in found] == pytest.approx([0] * 20, abs=1e-3)
    assert tree.similar(table[10:30]) == [tree.similar(row) for _, row in table[10:30].iterrows()]


NOTES = [
    f"{start} {thing} {end}"
    for start in ("my new", "the old", "our spare")
    for thing in ("parcel never arrived", "password was rejected", "invoice looks wrong")
    for end in ("today", "again", "this morning", "last week")
]


@pytest.mark.parametrize("is_stream", [False, True])
def test_a_text_is_sought_by_its_words(is_stream):
    table = pd.DataFrame({"note": NOTES})
    tree = learned(iter(table.to_dict("records")), text="note")
    if not is_stream:
        tree.fit(table)
    assert (tree.locate(table) >= 0).all()
    assert all("invoice" in NOTES[hit.row] for hit in tree.similar("wrong invoice", table=table))


def test_a_text_is_sought_by_its_meaning_and_comes_back_whole():
    from cobweb.parse.sentences import embed

    tree = ConceptTree(meaning="note").fit([{"note": note} for note in NOTES])
    found = tree.similar(["lost mail", "cannot log in"], 3)
    assert [hit.values["note"].split()[2] for hits in found for hit in hits] == [
        *["parcel"] * 3,
        *["password"] * 3,
    ]
    assert tree.similar("lost mail", 3) == found[0]
    assert tree.similar(embed(["lost mail"])[0], 1)[0].values == found[0][0].values


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        (QUERIES[0, :9], "has length 9, but the column's vectors have 200"),
        (np.full(200, np.nan), "NaN"),
        (np.zeros(200), "no direction"),
        ("lost mail", "give the text's vector"),
        (3.5, "a query is"),
        (None, "a query is"),
        (np.zeros((2, 2, 200)), "two dimensions"),
        (pd.DataFrame({"other": [1]}), "column"),
    ],
)
def test_a_bad_query_is_refused(tree, query, reason):
    with pytest.raises(CobwebError, match=reason):
        tree.similar(query)


def test_a_bare_vector_needs_one_column_of_vectors():
    tree = ConceptTree().fit([{"a": v, "b": -v} for v in VECTORS[:30]])
    with pytest.raises(CobwebError, match="say which"):
        tree.similar(QUERIES[0])
    assert tree.similar({"b": -VECTORS[3]}, 1)[0].distance == 0
    with pytest.raises(CobwebError, match="no column of vectors"):
        ConceptTree().fit(frame("iris")).similar([5.0, 3.0, 1.5, 0.2])


def test_a_bare_text_needs_a_column_of_text():
    with pytest.raises(CobwebError, match="no column of text"):
        ConceptTree().fit(frame("iris")).similar("setosa")


def test_rows_of_an_array_are_asked_as_they_were_learned():
    numbers = VECTORS[:50, :4]
    tree = ConceptTree().fit(numbers)
    assert rows_in(tree.similar(numbers[:3], 1, table=numbers)) == [[0], [1], [2]]
    assert tree.similar(numbers[2]) == tree.similar(numbers[:3])[2]


@pytest.mark.parametrize("option", ["text", "meaning"])
def test_an_empty_text_has_no_hits(option):
    table = pd.DataFrame({"note": NOTES, "kind": ["a", "b"] * 18})
    tree = ConceptTree(carry="kind", **{option: "note"}).fit(table)
    for query in ("", "  ", {"note": ""}, {"note": None, "kind": "a"}):
        assert tree.similar(query) == tree.similar(query, table=table) == []
    found = tree.similar(["", NOTES[5], None], 1, table=table)
    assert rows_in(found) == [[], [5], []]


def test_a_row_with_nothing_to_compare_has_no_hits():
    tree = ConceptTree(target="body_mass_g", carry="class").fit(frame("penguins"))
    queries = [{}, {"sex": None}, {"class": "Gentoo"}, {"body_mass_g": 4000}, {"sex": "male"}]
    assert list(map(len, tree.similar(queries, 3))) == [0, 0, 0, 0, 3]
    assert tree.similar({"sex": "male"}, column="sex") == []
