"""Groups that rest on vectors: finding them, naming them, and noticing new ones."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from cobweb import Clustering, ConceptTree, export
from cobweb.cli import main
from cobweb.mixture.dendrogram import Dendrogram, smoothed, ward
from cobweb.parse.phrases import phrases_in

SUBJECTS = ["credit limit", "parcel", "password", "top up", "invoice", "Oracle"]
FILLERS = ["please", "today", "help", "again", "urgent", "thanks", "hello", "question", "problem"]
CENTRES = np.random.default_rng(0).normal(size=(len(SUBJECTS), 96))


def tickets(topics, each=60, seed=0):
    """With the topic of each. All vectors share a part, as those of sentence models do."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(topics, each))
    vectors = 0.5 + CENTRES[labels] + rng.normal(size=(len(labels), CENTRES.shape[1]))
    texts = [
        "{} {} about my {}, {}".format(*words[:2], SUBJECTS[label], words[2])
        for label, words in zip(labels, rng.choice(FILLERS, (len(labels), 3)), strict=True)
    ]
    return pd.DataFrame({"v": list(vectors), "text": texts}), labels


def names(groups):
    return sorted(group.name for group in groups)


@pytest.fixture(scope="module")
def earlier():
    return ConceptTree().fit(tickets(range(4))[0]).arrange()


# Finding


def test_joining_in_rounds_is_wards_method():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(80, 5))
    rows = rng.integers(1, 4, 80)
    _, costs = ward(points, rows.astype(float))
    heights = linkage(np.repeat(points, rows, axis=0), "ward")[-79:, 2]
    assert costs == pytest.approx(heights**2 / 2)


def test_a_dendrogram_has_the_clusters_of_its_smoothed_directions():
    points = np.random.default_rng(0).normal(size=(200, 8))
    dendrogram = Dendrogram(points, np.ones(200))
    labels = fcluster(linkage(smoothed(points, np.ones(200)), "ward"), 2, "maxclust")
    sizes = dendrogram.totals(np.ones(200))
    first, _ = dendrogram.parts(len(sizes) - 1)
    assert adjusted_rand_score(labels, dendrogram.members(first)) == 1
    assert sizes[first] == dendrogram.members(first).sum()


@pytest.mark.parametrize("k", [2, 6])
def test_topics_are_found_in_any_order_of_the_rows(k):
    table, labels = tickets(range(k))
    found = ConceptTree().fit(table).cut()
    assert found.are_distinct
    assert adjusted_rand_score(labels, found.predict(table)) == 1
    assert list(ConceptTree().fit(table[::-1]).cut().predict(table)) == list(found.predict(table))


@pytest.mark.parametrize("k", [None, 3])
def test_a_topic_with_most_of_the_rows_stays_whole(k):
    table, labels = tickets([0] * 15 + [1, 2], each=20)
    assert adjusted_rand_score(labels, ConceptTree().fit(table).cut(k).predict(table)) == 1


@pytest.mark.parametrize("length", [2, 3, 32, 200])
def test_a_cloud_of_vectors_has_no_topics(length):
    vectors = np.random.default_rng(0).normal(1, size=(400, length))
    assert ConceptTree().fit(pd.DataFrame({"v": list(vectors)})).cut().k == 1


@pytest.mark.parametrize("k", [None, 12])
@pytest.mark.parametrize("gap", [3, 20])
def test_topics_and_other_columns_both_have_a_say(gap, k):
    table, labels = tickets(range(6), each=80)
    rng = np.random.default_rng(1)
    segments = rng.integers(2, size=len(table))
    table = table.assign(**{name: rng.normal(gap * segments) for name in "abc"})
    found = ConceptTree().fit(table).cut(k).predict(table)
    assert adjusted_rand_score(2 * labels + segments, found) > 0.95


def test_columns_of_noise_or_a_target_do_not_hide_the_topics():
    table, labels = tickets(range(4))
    rng = np.random.default_rng(1)
    table = table.assign(a=rng.normal(size=240), b=rng.choice(list("xyz"), 240), late=labels < 2)
    assert (
        adjusted_rand_score(labels, ConceptTree(target="late").fit(table).cut().predict(table)) == 1
    )


@pytest.mark.parametrize("columns", [["opened"], ["opened", "closed"], ["priority", "rating"]])
def test_dates_and_unrelated_columns_do_not_cut_the_topics_up(columns):
    table, labels = tickets(range(4), each=120)
    rng = np.random.default_rng(1)
    days = rng.uniform(0, 7 if len(columns) == 1 else 365, len(table))
    table["opened"] = pd.Timestamp("2026-03-02") + pd.to_timedelta(days, "D")
    table["closed"] = table.opened + pd.to_timedelta(rng.uniform(0, 3, len(table)), "D")
    table["priority"] = rng.choice(["low", "normal", "high"], len(table))
    table["rating"] = rng.integers(1, 6, len(table))
    table = table[["v", *columns]]
    tree = ConceptTree().fit(table)
    for found in (tree.cut(), tree.cut(4)):
        assert adjusted_rand_score(labels, found.predict(table)) == 1
        assert min(group.stability for group in found.groups) > 0.95


def test_topics_are_not_crossed_into_groups_of_a_few_rows():
    table, labels = tickets(range(6), each=30)
    rng = np.random.default_rng(1)
    segments = rng.integers(3, size=len(table))
    table = table.assign(**{name: rng.normal(6 * segments) for name in "abc"})
    assert adjusted_rand_score(labels, ConceptTree().fit(table).cut().predict(table)) > 0.95


def test_rows_with_no_vector_are_a_group():
    table, _ = tickets(range(3))
    table.loc[:19, "v"] = None
    found = ConceptTree().fit(table).cut()
    assert (found.k, found.groups[3].name, found.groups[3].size) == (4, "v blank", 20)


@pytest.mark.parametrize("rows", [[0], [0, 1], [0] * 50, [0, 1, 2] * 20])
def test_few_different_vectors_are_no_trouble(rows):
    table, _ = tickets(range(3))
    found = ConceptTree().fit(table.iloc[rows]).arrange()
    assert found.fits(table.iloc[rows]).all()
    assert found.compare(table.iloc[rows]).new_topics == []


# Naming


@pytest.mark.parametrize("options", [{}, {"carry": "text"}, {"text": "text"}])
@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many])
def test_topics_are_named_by_their_phrases(learn, options):
    tree = ConceptTree(**options)
    learn(tree, tickets(range(6))[0])
    assert names(pickle.loads(pickle.dumps(tree)).cut().groups) == sorted(map(str.lower, SUBJECTS))


@pytest.mark.parametrize(
    ("frames", "subjects"),
    [
        (
            ["hay un problema con mi {}", "necesito ayuda con mi {} hoy", "una duda de la {}"],
            ["contraseña", "factura", "tarjeta de crédito"],
        ),
        (
            ["请帮我看看{}的问题", "{}今天又出了问题", "我想问一下关于{}"],
            ["信用卡", "包裹", "密码"],
        ),
    ],
)
def test_topics_are_named_in_other_languages(frames, subjects):
    table, labels = tickets(range(3))
    table["text"] = [f"{frames[i % 3].format(subjects[n])} {i}" for i, n in enumerate(labels)]
    found = ConceptTree().fit(table).cut()
    assert sorted(group.name.split(", ")[0] for group in found.groups) == sorted(subjects)


def test_text_beside_vectors_has_a_say_only_if_it_is_given_a_weight():
    table, _ = tickets(range(2))
    assert ConceptTree().fit(table).model.schema["text"].weight == 0
    assert ConceptTree(weights={"text": 1}).fit(table).model.schema["text"].weight == 1


def test_with_no_text_no_axis_is_cited():
    found = ConceptTree(ignore="text").fit(tickets(range(2))[0]).cut()
    assert names(found.groups) == ["alike in v (1 of 2)", "alike in v (2 of 2)"]


def test_topics_with_the_same_phrases_are_told_apart_by_weaker_ones():
    table, labels = tickets(range(4))
    ends = np.where(np.arange(len(table)) % 4, "", np.array([", cash", ", wire", "", ""])[labels])
    table["text"] = np.where(labels < 2, "hidden monthly fee" + ends, table.text)
    found = names(ConceptTree().fit(table).cut().groups)
    assert found[:2] == ["hidden monthly fee, cash", "hidden monthly fee, wire"]


def test_subtopics_are_named_against_their_parent():
    table, labels = tickets(range(4))
    table["v"] = [
        vector + 2 * CENTRES[4 + n // 2] for vector, n in zip(table.v, labels, strict=True)
    ]
    table["text"] = np.where(labels < 2, "bank: ", "shop: ") + table.text
    tree = ConceptTree().fit(table)
    found = tree.arrange(2)
    tree.check()
    assert adjusted_rand_score(labels, found.predict_subgroup(table)) == 1
    nested = {group.name.split(",")[0]: names(group.subgroups) for group in found.groups}
    assert nested == {"bank": ["credit limit", "parcel"], "shop": ["password", "top up"]}


def test_no_rare_phrase_or_contact_is_stored_or_shown(tmp_path):
    table, _ = tickets(range(3))
    table["text"] += " jo@example.org 5551234"
    table.loc[:6, "text"] += " Maria Kowalski"
    table.loc[:3, "text"] += " zebra"
    tree = ConceptTree(keep="text").fit(table)
    tree.arrange().save(tmp_path / "groups.json")
    kept = [str(tree.model.schema.slot_value), export.to_html(tree)]
    for text in [*kept, (tmp_path / "groups.json").read_bytes().decode(errors="replace")]:
        assert not any(word in text.lower() for word in ("kowalski", "zebra", "jo@", "5551234"))
    assert all("parcel" in text for text in kept)


@pytest.mark.parametrize(
    ("text", "phrase", "broken"),
    [
        ("My C++ build, again", "c++ build", "build again"),
        ("la tarjeta de crédito. Hoy", "tarjeta de crédito", "crédito hoy"),
        ("我的信用卡丢了。请帮忙", "信用卡", "了请"),
        ("मेरा कार्ड खो 12 गया", "मेरा कार्ड", "खो गया"),
    ],
)
def test_phrases_end_at_punctuation_and_numbers_in_any_script(text, phrase, broken):
    assert phrase in phrases_in(text)
    assert broken not in phrases_in(text)


# New topics


@pytest.mark.parametrize("new", [[], [4], [4, 5]])
def test_compare_reports_just_the_new_topics(earlier, new, tmp_path):
    later, labels = tickets([*range(4), *new], each=30, seed=1)
    earlier.save(tmp_path / "groups.json")
    for groups in (earlier, Clustering.load(tmp_path / "groups.json")):
        found = groups.compare(later)
        assert names(found.new_topics) == [SUBJECTS[topic].lower() for topic in new]
        assert [t.share for t in found.new_topics] == pytest.approx([30 / len(later)] * len(new))
        assert [g.share_now for g in found.groups] == pytest.approx([30 / len(later)] * 4)
        assert ("New topic: invoice" in str(found)) == found.has_more_misfits == bool(new)
        assert groups.fits(later)[labels < 4].mean() > 0.8  # the axes flatter so few rows
        assert not groups.fits(later)[labels >= 4].any()


@pytest.mark.parametrize("options", [{}, {"max_concepts": 150}, {"window": 300}])
@pytest.mark.parametrize("new", [[], [4]])
def test_a_new_topic_becomes_a_group_and_the_others_stay(new, options):
    table, _ = tickets(range(4))
    tree = ConceptTree(**options).fit(table)
    before = tree.arrange().rename({0: "Mine"})
    tree.learn_many(tickets([*range(4), *new], each=30, seed=1)[0])
    after = pickle.loads(pickle.dumps(tree.arrange(like=before)))
    assert [(g.name, g.is_new) for g in after.groups] == [
        *((group.name, False) for group in before.groups),
        *[("invoice", True)] * len(new),
    ]
    assert list(after.predict(table)) == list(before.predict(table))
    assert ("Group 4 is a new topic: invoice." in str(after)) == bool(new)
    assert not any(group.is_new for group in tree.cut(like=after).groups)


def test_a_name_lasts_while_its_phrases_set_the_topic_apart():
    def with_words(table, labels, words):
        ends = np.resize(words, np.count_nonzero(labels == 1))
        table.loc[labels == 1, "text"] += ", " + ends
        return table

    tree = ConceptTree().fit(with_words(*tickets(range(4)), ["late", "late", "today"]))
    before = tree.cut()
    tree.learn_many(with_words(*tickets(range(4), each=120, seed=1), ["courier"]))
    assert "parcel, late" in names(before.groups)
    assert "parcel, courier, late" in names(tree.cut().groups)
    assert names(tree.cut(like=before).groups) == names(before.groups)


def test_merged_topics_stay_merged_beside_a_new_one(earlier):
    tree = ConceptTree().fit(tickets(range(5), seed=1)[0])
    after = tree.cut(like=earlier.merge([0, 1]))
    assert [(group.size, group.is_new) for group in after.groups] == [
        (120, False),
        (60, False),
        (60, False),
        (60, True),
    ]


def test_a_given_k_adds_no_group_and_gives_up_topics_that_came_from_too_few_rows():
    before = ConceptTree().fit(tickets([0])[0]).cut(4)
    table, labels = tickets(range(4), seed=1)
    after = ConceptTree().fit(table).cut(4, like=before)
    assert adjusted_rand_score(labels, after.predict(table)) == 1


def test_the_command_line_reports_a_new_topic(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tickets(range(4))[0].to_parquet("a.parquet")
    tickets(range(5), each=30, seed=1)[0].to_parquet("b.parquet")
    assert main(["cluster", "a.parquet", "--model", "m.cobweb"]) == 0
    capsys.readouterr()
    assert main(["compare", "b.parquet", "--model", "m.cobweb", "--json"]) == 0
    (topic,) = json.loads(capsys.readouterr().out)["new_topics"]
    assert topic == {"name": "invoice", "share": pytest.approx(0.2)}
    assert main(["learn", "b.parquet", "--model", "m.cobweb"]) == 0
    assert "Group 4 is a new topic: invoice." in capsys.readouterr().err


# By meaning, with the default sentence model


@pytest.fixture(scope="module")
def messages():
    return pd.read_csv(Path(__file__).parents[2] / "datasets" / "tickets.csv").drop(
        columns="ticket"
    )


@pytest.mark.parametrize("options", [{}, {"max_concepts": 100}])
def test_a_topic_has_a_name_and_a_typical_text_even_under_a_cap(messages, options):
    found = ConceptTree(meaning="message", ignore="class", **options).fit(messages).cut(10)
    found = pickle.loads(pickle.dumps(found))
    homes = pd.Series(found.predict(messages)).groupby(messages["class"]).agg(pd.Series.mode)
    for word in ("refund", "invoice", "password"):
        topic = found.groups[homes[word]]
        assert topic.name.startswith(word)
        assert topic.typical_row["message"] in set(messages.message[messages["class"] == word])


def test_no_single_text_is_passed_on_however_much_it_weighs(messages, tmp_path):
    table = messages.assign(weight=1.0)
    table.loc[0, ["message", "weight"]] = "my refund for the zebra", 30.5
    tree = ConceptTree(meaning="message", ignore="class", row_weight="weight").fit(table)
    found = tree.arrange()
    found.save(tmp_path / "groups.json")
    loaded = Clustering.load(tmp_path / "groups.json")
    shown = [str(found), export.to_html(tree), (tmp_path / "groups.json").read_text("latin-1")]
    assert all("refund" in text and "zebra" not in text for text in shown)
    assert not any("message" in group.typical_row for group in loaded.groups)
