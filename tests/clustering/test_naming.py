import numpy as np
import pandas as pd
import pytest
from support import frame, planted

from cobweb import ConceptTree
from cobweb.clustering.group_sample import GroupSample
from cobweb.clustering.names import words_for
from cobweb.engine.arrays import pooled
from cobweb.mixture.indicators import Categories
from cobweb.views.description import Describer, shortened
from cobweb.views.leaf_samples import leaf_numbers, quartiles_of, sample_of
from cobweb.views.profile import Profile


def names_of(table, k):
    return [group.name for group in ConceptTree().fit(table).cut(k).groups]


def has(table, tag):
    """Whether each row is as a tag says, read as a user would; None if it has no plain reading."""
    first, _, rest = tag.partition(" ")
    if first in ("high", "low") and rest in table:
        column = table[rest]
        middles = column.mean(), column.median()
        return column >= min(middles) if first == "high" else column <= max(middles)
    return table[first] == rest if first in table and table[first].eq(rest).any() else None


@pytest.mark.parametrize("name", ["credit-g", "soybean", "penguins", "wine", "vote"])
@pytest.mark.parametrize("k", [2, 5, 12, 60])
def test_names_are_distinct_and_hold_for_most_of_their_groups(name, k):
    table = frame(name)
    clustering = ConceptTree().fit(table).cut(k)
    labels = clustering.predict(table)
    checked = 0
    assert len({group.name for group in clustering.groups}) == k
    for group in clustering.groups:
        parts = [part for tag in group.name.split(", ") if (part := has(table, tag)) is not None]
        checked += len(parts)
        assert not parts or np.all(parts, axis=0)[labels == group.number].mean() > 0.5, group.name
    assert checked >= sum(group.size >= 5 for group in clustering) / 2


def test_a_handful_of_lower_rows_does_not_make_a_low_group_medium():
    rng = np.random.default_rng(0)
    spend = 50 + 10 * rng.choice(3, 900, p=(0.03, 0.17, 0.8)) + rng.normal(size=900)
    assert "medium spend" not in names_of(pd.DataFrame({"spend": spend}), 3)


@pytest.mark.parametrize("shares", [(0.34, 0.33, 0.33), (0.8, 0.12, 0.08)])
def test_three_tiers_are_low_medium_and_high(shares):
    rng = np.random.default_rng(0)
    spend = 50 + 10 * rng.choice(3, 600, p=shares) + rng.normal(size=600)
    assert set(names_of(pd.DataFrame({"spend": spend}), 3)) == {
        "low spend",
        "medium spend",
        "high spend",
    }


def test_tiers_that_would_share_a_word_get_their_figures():
    rng = np.random.default_rng(0)
    names = names_of(pd.DataFrame({"x": 100 * (np.arange(600) % 4 + 1) + rng.normal(size=600)}), 4)
    assert set(names) == {"low x", "x around 200", "x around 300", "high x"}


def test_zeros_are_not_medium():
    rng = np.random.default_rng(0)
    table, labels = planted(900, 3, nominal=2, numeric=0)
    table["loss"] = rng.normal(1900, 300, 900) * (rng.random(900) < 0.15) * (labels == 0)
    groups = ConceptTree(plain=["loss"]).fit(table).cut(3).groups
    assert "medium loss" not in {trait.tag for group in groups for trait in group.features}


def words_of(table, labels, baseline="overall", **options):
    """The words for groups of the rows, by label. Rows labelled -1 are outside their parent."""
    tree = ConceptTree(plain=["label", *options.pop("plain", [])], **options)
    model = tree.fit(table.assign(label=labels)).model
    model.schema["label"].weight = 0  # it has kept the groups in separate leaves, and is not cited
    hierarchy = model.hierarchy
    leaves = hierarchy.leaves()
    leaf_labels = leaf_numbers(model, leaves, model.schema["label"].features)[:, 0].round()

    def profile(members):
        total = pooled(hierarchy.summaries(members), np.zeros(len(members), int), 1)
        quartiles = quartiles_of(model, sample_of(model, members))
        return Profile.among(model.schema, hierarchy.origins, total, 0, quartiles)

    members = [leaves[leaf_labels == label] for label in range(labels.max() + 1)]
    describer = Describer(profile(np.concatenate(members)), baseline=baseline)
    skipped = [column.features[0] for column in model.schema.columns if column.weight]
    profiles = list(map(profile, members))
    return words_for(describer, profiles, GroupSample(model, members, Categories()), skipped, [])


def mostly(common, others, counts, size=200):
    """A table of groups, in each of which so many rows have one of the other values for x."""
    draw = np.random.default_rng(1)
    labels = np.repeat(np.arange(len(counts)), size)
    is_other = np.tile(np.arange(size), len(counts)) < np.repeat(counts, size)
    x = np.where(is_other, draw.choice(others, len(labels)), common)
    return pd.DataFrame({"x": x, "group": np.array(list("abcd"))[labels]}), labels


def trait_of_x(words):
    return next(trait for trait in words.traits if trait.column == "x")


AMOUNTS = np.random.default_rng(2).lognormal(6, 1, 500).round()


@pytest.mark.parametrize("plain", [[], ["x"]])
@pytest.mark.parametrize("others", [AMOUNTS, [1, 2, 3]], ids=["amounts", "counts"])
def test_a_column_that_is_mostly_zero_is_told_by_how_often_it_is_not(others, plain):
    words = words_of(*mostly(0, others, [80, 2, 0, 158]), plain=plain)
    some, few, none, most = map(trait_of_x, words)
    assert (few.tag, few.text) == ("no x", "x above 0 in 1%, overall 30%")
    assert (none.tag, none.text) == ("no x", "x above 0 in 0%, overall 30%")
    assert (some.tag, some.text) == ("x above 0 in 40%", "x above 0 in 40%, overall 30%")
    assert most.tag == "x above 0"
    assert most.text.startswith("x above 0 in 79% (median ")


def test_a_group_with_nothing_else_to_tell_is_named_by_that_share():
    table, labels = mostly(0, AMOUNTS, [62, 2, 0, 0])
    assert words_of(table[["x"]], labels)[0].name == "x above 0 in 31%"


def test_groups_that_both_lack_the_common_value_are_told_apart_by_their_other_values():
    table, labels = mostly(0, [20], [0, 0, 120, 140])
    table.loc[labels == 3, "x"] *= 15
    names = [words.name for words in words_of(table[["x"]], labels)]
    assert names[2:] == ["x above 0 in 60% (median 20)", "x above 0 in 70% (median 300)"]


def test_a_common_value_may_have_others_on_both_sides():
    table, labels = mostly(40, [5, 10, 20], [0, 120, 60])
    table.loc[(labels == 2) & (table["x"] != 40), "x"] += 50
    usual, short, long = map(trait_of_x, words_of(table, labels))
    assert (usual.tag, usual.text) == ("x 40", "x 40 in 100%, overall 70%")
    assert (short.tag, long.text) == ("x below 40", "x above 40 in 30%, overall 10%")


def test_the_only_other_value_is_called_by_its_name():
    words = words_of(*mostly(1, [2], [0, 0, 180]))
    assert [trait_of_x(each).text for each in words[1:]] == [
        "x 1 in 100%, overall 70%",
        "x 2 in 90%, overall 30%",
    ]


def test_a_group_is_not_high_for_the_few_rows_that_lack_a_point_mass():
    table, labels = mostly(0, AMOUNTS, [40, 200, 200])
    table.loc[labels == 0, "x"] *= 30
    assert trait_of_x(words_of(table, labels)[0]).text == "x 0 in 80%, overall 27%"


def test_shares_stay_true_when_a_cap_pools_zeros_with_amounts():
    table, labels = mostly(0, AMOUNTS, [400, 50], size=1000)
    order = np.random.default_rng(0).permutation(len(table))
    words = words_of(table.iloc[order], labels[order], max_concepts=100)
    assert [trait_of_x(each).inside for each in words] == pytest.approx([0.4, 0.05], abs=0.02)


def test_a_concept_is_described_by_the_same_shares():
    table, _ = mostly(0, [1, 2, 3], [0, 0, 100])
    tree = ConceptTree().fit(table)
    descriptions = " ".join(child.describe() for child in tree.root.children)
    assert "x above 0 in 0%, overall 17%" in descriptions
    assert "±" not in descriptions


def test_subgroups_are_set_against_their_parent_and_only_by_what_varies_in_it():
    labels = np.repeat([0, 1, -1], [100, 100, 400])
    noise = np.random.default_rng(3).normal(size=600)
    is_outside = labels < 0
    table = pd.DataFrame(
        {
            "kg": np.where(is_outside, 90, 10 + 20 * labels) + noise,
            "debt": np.where(is_outside, 50 + noise, labels * (np.arange(600) % 10 < 6) * noise**2),
            "size": np.array(["small", "big", "big"])[labels],
            "constant": np.where(is_outside, noise, 0.1),
            "same": np.where(is_outside, "far", "near"),
            "absent": np.where(is_outside, noise, np.nan),
            "unsaid": np.where(is_outside, "yes", None),
        }
    )
    light, heavy = words_of(table, labels, baseline="parent")
    for words in (light, heavy):
        assert {trait.column for trait in words.traits} == {"kg", "debt", "size"}
        assert all(", parent " in t.text and "overall" not in t.text for t in words.traits)
    assert "high kg" in heavy.name  # though it is low among all rows
    assert "debt above 0 in 0%, parent 30%" in [trait.text for trait in light.traits]


def test_values_that_tie_give_the_same_words_in_any_order():
    table = pd.DataFrame({"pet": ["cat", "dog", "eel", "ant"] * 20})
    labels = np.array([0, 0, 1, 1] * 20)
    forward = words_of(table, labels)
    assert forward == words_of(table[::-1], labels[::-1])
    assert [words.name for words in forward] == ["often pet cat", "often pet ant"]


def test_a_name_does_not_say_often_of_what_few_rows_have():
    table = pd.DataFrame({"pet": ["eel"] * 10 + ["cat", "dog"] * 95})
    assert words_of(table, np.repeat([0, 1], 100))[0].name == "pet eel 10%, overall 5%"


def test_a_description_is_not_spent_on_columns_that_say_the_same():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=500)
    cm = 160 + 30 * labels + rng.normal(0, 4, 500)
    others = {
        "kg": 60 + 20 * labels + rng.normal(0, 7, 500),
        "age": 5 * labels + rng.normal(30, 4, 500),
    }
    table = pd.DataFrame({"cm": cm, "inches": cm / 2.54, "feet": (cm / 30.48).round(1), **others})
    for group in ConceptTree().fit(table).cut(2).groups:
        assert [trait.column for trait in group.highlights][1:] == ["kg", "age"]
        assert group.description == "; ".join(trait.text for trait in group.highlights)
        assert len(group.features) == 5


def test_long_questions_are_cut_to_the_part_that_differs():
    table, _ = planted(300, 2, nominal=0, numeric=2)
    table.columns = [f"How satisfied are you with the {s} of our shop?" for s in ("price", "speed")]
    group = ConceptTree().fit(table).cut(2).groups[0]
    assert {tag.split(" ", 1)[1] for tag in group.name.split(", ")} == {"price", "speed"}
    assert {trait.column for trait in group.features} == set(table)


@pytest.mark.parametrize(
    "names",
    [
        ["bill_length_mm", "bill_depth_mm"],
        ["How satisfied are you with us today?"],
        ["Blood pressure at visit number 1", "Blood pressure at visit number 2"],
    ],
)
def test_names_stay_whole_if_they_are_short_or_too_little_would_be_left(names):
    assert shortened(names) == {}


def test_a_short_name_is_never_that_of_another_column():
    names = ["Please rate the following things: " + thing for thing in ("price", "speed")]
    assert shortened([*names, "price"]) == {names[1]: "speed"}


@pytest.mark.parametrize("number", ["Q{}. ", "{}) ", "Q5_{} "])
def test_a_number_before_a_question_does_not_hide_what_it_shares(number):
    things = ["price", "delivery speed"]
    names = [f"{number.format(n)}How satisfied are you with the {t}?" for n, t in enumerate(things)]
    assert list(shortened(names).values()) == things


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [(2.310613, 5, "2.31"), (19.99, 900, "19.99"), (0.004, 90, "0.004")],
)
def test_a_common_value_has_the_digits_that_tell_it_apart(value, spread, text):
    rng = np.random.default_rng(0)
    rows = [{"x": value}] * 200
    rows += [{"x": value + spread * rng.uniform(0.5, 2)} for _ in range(100)]
    assert ConceptTree().fit(rows).cut(2)[0].name == f"x {text}"


def test_a_denial_in_a_merged_name_does_not_reach_the_other_part():
    rows = [{"paid": n % 2} for n in range(100)]
    name = ConceptTree().fit(rows).cut(2).merge([0, 1]).groups[0].name
    assert name in ("(not paid) or paid", "paid or (not paid)")
