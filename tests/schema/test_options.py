import pytest
from support import frame

from cobweb import CobwebError, ConceptTree
from cobweb.schema.options import DEFAULTS, OptionKeywords


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objective": "entropy"}, "'guesses' or 'information'"),
        ({"acuity": 0}, "acuity must be"),
        ({"acuity": float("nan")}, "acuity must be"),
        ({"weights": {"a": -1}}, "the weight of 'a'"),
        ({"weights": ["a"]}, "must be a dict"),
        ({"max_concepts": 2}, "from 3"),
        ({"seed": -1}, "seed must be"),
        ({"ordinal": {"a": ["x", "x"]}}, "distinct levels"),
        ({"ordinal": {"a": {"x", "y"}}}, "a list"),
        ({"nominal": ["a"], "numeric": ["a"]}, "both nominal and numeric"),
        ({"ignore": ["a"], "carry": ["a"]}, "both ignore and carry"),
    ],
)
def test_a_bad_option(options, message):
    with pytest.raises(CobwebError, match=message):
        ConceptTree(**options)


@pytest.mark.parametrize("option", ["nominal", "numeric", "date", "carry", "ignore", "keep"])
def test_fit_names_the_nearest_column(option):
    with pytest.raises(CobwebError, match=rf"no column 'Iland'.*{option}.*nearest is 'island'"):
        ConceptTree(**{option: ["Iland"]}).fit(frame("penguins"))


def test_a_name_in_the_wrong_case_does_not_let_a_private_column_in():
    tree = ConceptTree(ignore=["Name"], carry=["comes later"])
    row = {"name": "Ann", "x": 1}
    for table in ([row], iter([row])):
        with pytest.raises(CobwebError, match="nearest is 'name'"):
            tree.learn_many(table)
    tree.learn_one(row | {"Name": "Bob"})
    assert tree.columns["name"] == "nominal"


def test_a_type_checker_is_told_of_every_option():
    assert list(OptionKeywords.__annotations__) == list(DEFAULTS)
