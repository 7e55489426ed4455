import datetime as dt

import numpy as np
import pytest
from support import frame, learned

from cobweb import ConceptTree
from cobweb.support.text import percent, rounded


def test_a_concept_in_words_and_numbers():
    table = frame("penguins")
    tree = ConceptTree(carry=["class"]).fit(table)
    gentoo = tree.basic_level({"flipper_length_mm": 220, "bill_depth_mm": 15})
    assert gentoo.parent == tree.root
    assert gentoo.distribution("class")["Gentoo"] > 0.97
    assert gentoo.describe().startswith("flipper_length_mm 217 ± ")
    assert "island Biscoe 100%, overall 49%" in gentoo.describe(limit=5)
    mass = tree.root.distributions["body_mass_g"]
    column = table["body_mass_g"]
    assert (mass.count, mass.mean, mass.std) == pytest.approx(
        (342, column.mean(), column.std(ddof=0))
    )


def test_the_basic_level_may_lie_below_the_top():
    rows = [
        {"kingdom": k, "home": k}
        | {f"trait{t}": f"{k}{kind}" for t in range(4)}
        | {"tag": str(tag)}
        for tag in range(3)
        for k in "ab"
        for kind in range(2)
    ]
    tree = learned(rows)
    assert tree.basic_level(tree.classify(rows[0])).count == 3


def test_constants_identifiers_and_carried_columns_are_never_cited():
    rows = [
        {
            "row": i,
            "name": f"n{i}",
            "same": "x",
            "one": 1,
            "label": str(i < 20),
            "kind": str(i < 20),
        }
        for i in range(40)
    ]
    rows[0]["same"] = None
    tree = learned(rows, carry=["label"])
    assert {feature.column for n in tree.graph for feature in tree[n].features} == {"kind"}


def test_dates_and_levels_are_described_in_their_own_terms():
    rows = [
        {"day": dt.date(year, 6, day), "size": size}
        for day in (1, 11, 21)
        for year, size in ((2020, "S"), (2024, "L"))
    ]
    tree = learned(rows, ordinal={"size": ["S", "M", "L"]})
    assert tree.basic_level(rows[0]).describe() == (
        "size S 100%, overall 50%; day 2020-06-11 ± 8 days, overall 2022-06-12"
    )


def test_a_description_cannot_control_a_terminal():
    tree = learned([{"a\n": "\x1b[31m\u202e"}, {"a\n": "b"}])
    assert tree[1].describe() == "a\\n \\x1b[31m\\u202e 100%, overall 50%"


@pytest.mark.parametrize(
    ("number", "resolution", "text"),
    [
        (217.2, 14, "217"),
        (0.012345, 0.002, "0.0123"),
        (-0.001, 5, "0.0"),
        (5.84e12, 8e11, "5.84e+12"),
    ],
)
def test_numbers_are_as_precise_as_their_spread(number, resolution, text):
    assert rounded(number, resolution) == text


def test_all_and_none_are_never_rounded_to():
    assert list(map(percent, np.array([0, 0.001, 0.999, 1]))) == ["0%", "<1%", "99%", "100%"]
