import numpy as np
import pandas as pd
import pytest
from support import frame, planted

from cobweb import ConceptTree
from cobweb.views.description import shortened

rng = np.random.default_rng(0)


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
    assert checked >= k / 2


@pytest.mark.parametrize("shares", [(0.34, 0.33, 0.33), (0.8, 0.12, 0.08)])
def test_three_tiers_are_low_medium_and_high(shares):
    spend = 50 + 10 * rng.choice(3, 600, p=shares) + rng.normal(size=600)
    assert set(names_of(pd.DataFrame({"spend": spend}), 3)) == {
        "low spend",
        "medium spend",
        "high spend",
    }


def test_tiers_that_would_share_a_word_get_their_figures():
    names = names_of(pd.DataFrame({"x": 100 * (np.arange(600) % 4 + 1) + rng.normal(size=600)}), 4)
    assert set(names) == {"low x", "x around 200", "x around 300", "high x"}


def test_zeros_are_not_medium():
    table, labels = planted(900, 3, nominal=2, numeric=0)
    table["loss"] = rng.normal(1900, 300, 900) * (rng.random(900) < 0.15) * (labels == 0)
    groups = ConceptTree(plain=["loss"]).fit(table).cut(3).groups
    assert "medium loss" not in {trait.tag for group in groups for trait in group.features}


def test_a_description_is_not_spent_on_columns_that_say_the_same():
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
