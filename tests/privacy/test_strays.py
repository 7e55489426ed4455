"""E-mail addresses and phone numbers are masked in a column that stays. Nothing else is."""

import pickle
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from customers import WHO, orders, words

from cobweb import CobwebWarning, ConceptTree
from cobweb.privacy.contacts import A_PHONE, mask_for
from cobweb.river import CobwebClassifier
from cobweb.sklearn import CobwebClassifier as BatchClassifier

PHONES = [
    *("+44 7700 900123", "+4915123456789", "(415) 555-0100", "415.555.0100", "1-800-555-0199"),
    *("020 7946 0958", "06 12 34 56 78", "030/12345678", "03-1234-5678", "8 (912) 345-67-89"),
    *("(11) 91234-5678", "call 415-555-0100 x12.", "07700 900123", "415-555-0100x123"),
]
DATA = [
    *("In Grace Period", "Alice Springs", "ORA-00942", "256-1024", "10.2.3.4567", "120.0.6099.109"),
    *("123456789", 4155551234, "1.234.567.890", "+33.123456789", "02134-1234", "0002-1433-80"),
    *("01.02.2020 10:30", "2024-01-15 10:30", "4000-100-2000", "978-0-306-40615-7", "3@1.50"),
    *("192.168.100.200", "10000-19999", "01-02-2020 10"),
]


def learn_singly(tree, table):
    for row in table.to_dict("records"):
        tree.learn_one(row)


LEARNERS = [ConceptTree.fit, ConceptTree.learn_many, learn_singly]


@pytest.mark.parametrize("text", PHONES)
def test_phone_numbers_of_many_countries_are_masked(text):
    assert mask_for("note", text) == A_PHONE


@pytest.mark.parametrize("value", DATA)
def test_other_values_are_data(value):
    assert mask_for("note", value) is None


def test_any_seven_digits_are_masked_under_a_heading_that_says_phone():
    assert mask_for("Telefonnummer", "555-0142") == mask_for("tel2", 5550142) == A_PHONE


@pytest.mark.parametrize("learn", LEARNERS)
def test_stray_contacts_are_masked_even_at_the_start_and_never_overwritten(learn):
    notes = words(20, 7)[WHO % 20].tolist()
    notes[:4] = ["ask jo@example.org", "al@example.org", "+44 7700 900123", "In Grace Period"]
    table = orders(note=notes)
    tree = ConceptTree()
    with pytest.warns(CobwebWarning, match="'note' are masked"):
        learn(tree, table)
    held = tree.root.distribution("note")
    counts = [held.count(value) for value in ("(an e-mail address)", A_PHONE, "In Grace Period")]
    assert counts == [2, 1, 1]
    assert not re.search(b"example|7700", pickle.dumps(tree))
    assert tree.impute(table)["note"].tolist() == notes


@pytest.mark.parametrize("learn", LEARNERS)
@pytest.mark.parametrize("option", ["weights", "nominal", "sets", "carry", "target", "keep"])
@pytest.mark.parametrize("every", [1, 9])
def test_only_keep_lets_addresses_through(learn, option, every):
    cells = ["web" if n % every else f"u{n}@example.org" for n in range(40)]
    tree = ConceptTree(**{option: {"c1": 2} if option == "weights" else "c1"})
    if option == "target":
        cells[1::2] = ["web"] * 20
    with warnings.catch_warnings(action="ignore"):
        learn(tree, orders()[:40].assign(c1=cells))
    assert (b"example.org" in pickle.dumps(tree)) == (option == "keep")


def test_the_labels_of_an_estimator_are_always_kept():
    labels = np.array(["a@example.org", "b@example.org"])[WHO % 2]
    assert BatchClassifier().fit(orders(), labels).predict(orders()).tolist() == labels.tolist()
    stream = CobwebClassifier()
    for row, label in zip(orders()[:40].to_dict("records"), labels.tolist(), strict=False):
        stream.learn_one(row, label)
    assert stream.predict_one({"pay": "cash"}) == "b@example.org"


def test_a_numbered_mask_of_an_earlier_release_fills_no_cell():
    tree = ConceptTree()
    tree.learn_many(iter([{"x": "p", "who": "(a name #3)"}, {"x": "q", "who": "web"}] * 5))
    filled = tree.impute(pd.DataFrame({"x": ["p", "q"], "who": [None, None]}))
    assert filled["who"].isna().tolist() == [True, False]
