"""Personal details that stray into a column of real categories are masked."""

import pickle
import re
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from customers import GIVEN, SURNAMES, WHO, orders, words

from cobweb import CobwebWarning, ConceptTree, export
from cobweb.river import CobwebClusterer


@pytest.mark.parametrize("learn", ["fit", "learn_many"])
@pytest.mark.parametrize("name", ["note", "category"])
def test_stray_contacts_among_categories_are_masked_and_never_overwritten(learn, name):
    notes = words(20, 7)[WHO % 20].tolist()
    notes[300:303] = ["ask jo@example.org", "al@example.org", "+44 7700 900123"]
    notes[400:402] = ["555-0142", "call 555-0142."]
    table = orders(**{name: notes})
    tree = ConceptTree()
    with pytest.warns(CobwebWarning, match=f"'{name}' are masked"):
        getattr(tree, learn)(table)
    held = tree.root.distribution(name)
    assert (held.count("(an e-mail address)"), held.count("(a phone number)")) == (2, 3)
    assert not re.search(b"example|7700|555-", pickle.dumps(tree))
    assert tree.impute(table)[name].tolist() == notes


@pytest.mark.parametrize("learn", ["fit", "learn_many"])
def test_a_few_strays_of_any_form_cost_a_short_list_of_words_nothing(learn):
    channels = np.array(["Web", "Phone", "In Store", "Post"])[WHO % 4].tolist()
    channels[300:305] = ["4155551234", "555.1234", "415-555-0100", "Sarah Miller", "c/o Li Jones"]
    tree = ConceptTree()
    with pytest.warns(CobwebWarning, match="'channel' are masked"):
        getattr(tree, learn)(orders(channel=channels, staff=[f"{GIVEN[w % 5]} Lo" for w in WHO]))
    assert tree.root.distribution("channel").count("Web") > 140
    assert len(tree.root.distribution("staff")) == 5
    assert not re.search(b"555|Miller|Jones", str(tree.root.distribution("channel")).encode())


STRAYS = ["4155551234", "555.1234", "Sarah Miller", "Tom Baker", 2125550199]


def learn_singly(tree, table):
    for row in table.to_dict("records"):
        tree.learn_one(row)


@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many, learn_singly])
@pytest.mark.parametrize("plain", [["web"], ["web", "post", "shop"]])
@pytest.mark.parametrize("strays", [STRAYS[:1], STRAYS[2:3], STRAYS])
def test_strays_that_open_a_column_are_masked_too(learn, plain, strays):
    cells = [*strays, *(plain * 200)[:200], *strays]
    tree = ConceptTree()
    with pytest.warns(CobwebWarning, match="'channel' are masked"):
        learn(tree, pd.DataFrame({"channel": pd.Series(cells, dtype=object)}))
    held = tree.root.distribution("channel")
    assert {value for value in held if not str(value).startswith("(a ")} == set(plain)
    assert sum(held.count(value) for value in set(held) - set(plain)) == 2 * len(strays)
    assert not re.search(b"555|Miller|Baker", pickle.dumps(tree))


def test_opening_strays_are_masked_alike_in_any_chunks():
    cells = [*STRAYS[:4], *np.array(["web", "post"])[WHO % 2].tolist()]
    table = pd.DataFrame({"channel": cells, "x": np.arange(len(cells)) % 7})
    whole = ConceptTree()
    single = ConceptTree()
    river = CobwebClusterer(2)
    with pytest.warns(CobwebWarning, match="masked"):
        whole.learn_many(table)
    with warnings.catch_warnings(action="ignore"):
        learn_singly(single, table)
        learn_singly(river, table[:40])
    assert pickle.dumps(whole) == pickle.dumps(single)
    assert not re.search(b"555|Miller|Baker", pickle.dumps(river))


@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many])
def test_strays_in_a_set_are_masked(learn):
    cells = [["Sarah Miller", "Tom Baker"], *[["red", "blue"], ["green"]] * 50]
    tree = ConceptTree()
    with pytest.warns(CobwebWarning, match="masked"):
        learn(tree, [{"tags": cell} for cell in [*cells, cells[0]]])
    held = pickle.loads(pickle.dumps(tree)).root.distribution("tags")
    assert [held.count(value) for value in held if value.startswith("(a name")] == [2, 2]
    assert not re.search(b"Miller|Baker", pickle.dumps(tree))


CATEGORIES = {
    "size": ["S", "M", "L", "XL"],
    "age_band": ["18-24", "25-34", "55+"],
    "payment": ["Credit Card", "Bank Transfer", "Gift Card"],
    "city": ["New York", "Boston", "St Louis"],
}


@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many])
@pytest.mark.parametrize("name", CATEGORIES)
@pytest.mark.parametrize(
    "stray",
    [
        "(415) 555-0132",
        "4155550199",
        "michael miller",
        "Miller, Robert",
        "Mr. Al Miller",
        "miller@x.org",
        "miller@gmail,com",
        "Tel:4155550199",
        "James O'Miller",
        "DAVID MILLER",
        "John P. Miller",
        "Mary-Jane Miller",
        "Mrs Miller",
        "Referral - Siobhan Miller",
        "Flat 2, 9 Miller Street",
        "I live at 14 miller road",
        "ORD-55501",
        "C555012",
        "PO/24/555-01",
    ],
)
def test_one_stray_is_masked_among_any_categories_and_costs_them_nothing(learn, name, stray):
    for place in (0, 150):
        cells = (CATEGORIES[name] * 100)[:300]
        tree = ConceptTree()
        cells[place] = stray
        with pytest.warns(CobwebWarning, match="masked"):
            learn(tree, pd.DataFrame({name: cells, "x": np.arange(300) % 7}))
        assert set(CATEGORIES[name]) < set(tree.root.distribution(name))
        assert not re.search(b"(?i)555-?01|miller", pickle.dumps(tree))


@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many, learn_singly])
@pytest.mark.parametrize("order", [sorted, list, lambda cells: cells[::-1]])
@pytest.mark.parametrize(
    ("name", "real"),
    [
        ("retailer", ["Tesco", "Asda", "Aldi", "Boots", "John Lewis"]),
        ("retailer", ["Asda", "John Lewis"]),
        ("city", ["Austin", "San Diego", "Boston"]),
        ("city", ["Akron", "Ann Arbor"]),
    ],
)
def test_a_common_category_that_looks_like_a_name_keeps_every_row_beside_a_stray(
    learn, order, name, real
):
    tree = ConceptTree()
    with pytest.warns(CobwebWarning, match="masked"):
        learn(tree, pd.DataFrame({name: order([*real * 60, "Sarah Miller", "4155550199"])}))
    held = tree.root.distribution(name)
    assert [held.count(value) for value in real] == [60] * len(real)
    assert not re.search(b"Miller|555", pickle.dumps(tree))


@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many])
@pytest.mark.parametrize("form", ["u{}.miller@x.org", "{} Miller Road", "415-555-01{}"])
def test_a_few_dozen_contacts_in_a_long_column_do_not_cost_it_its_place(learn, form):
    cells = ["web", "post", "shop"] * 400
    tree = ConceptTree()
    cells[40::40] = map(form.format, range(10, 39))
    with pytest.warns(CobwebWarning, match="masked"):
        learn(tree, pd.DataFrame({"channel": cells, "x": np.arange(1200) % 7}))
    assert (tree.left_out, re.search(b"(?i)miller|555-01", pickle.dumps(tree))) == ({}, None)


@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many])
@pytest.mark.parametrize(
    "cells", [["14 Miller Road", "2 Miller Lane"], [f"Mrs Miller{s}" for s in SURNAMES[:20]] * 9]
)
def test_a_column_of_a_few_homes_or_of_titled_names_is_not_stored(learn, cells):
    tree = ConceptTree()
    with pytest.warns(CobwebWarning, match="masked|left out"):
        learn(tree, [{"x": n % 7, "for": cell} for n, cell in enumerate([None] * 50 + cells)])
    assert b"Miller" not in pickle.dumps(tree)


def test_rare_things_that_look_a_little_like_people_or_homes_are_kept():
    rare = ["2 way radio", "500 GB hard drive", "Apple iPhone Max Pro", "MS Office", "3 @ 5.00"]
    rare += ["A320", "Office 2019", "RTX4090"]
    held = ConceptTree().fit(pd.DataFrame({"bought": ["rope", "tent"] * 99 + rare})).root
    assert set(rare) < set(held.distribution("bought"))


def test_no_save_in_the_middle_of_a_stream_holds_a_stray():
    tree = ConceptTree()
    towns = ["San Diego", "Austin", "Ann Arbor"] * 10
    with warnings.catch_warnings(action="ignore"):
        for town in [*towns, "Sarah Johnson", *towns, "Sarah Johnson"]:
            tree.learn_one({"city": town})
            assert b"Johnson" not in pickle.dumps(tree)


@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many, learn_singly])
def test_many_different_strays_in_a_long_column_do_not_cost_it_its_place(learn):
    cells = ["web", "post", "shop"] * 400
    cells[40::40] = [f"{GIVEN[0]} {surname}" for surname in SURNAMES[:29]]
    tree = ConceptTree()
    with pytest.warns(CobwebWarning, match="masked"):
        learn(tree, pd.DataFrame({"channel": cells, "x": np.arange(1200) % 7}))
    assert tree.left_out == {}
    assert b"Mary" not in pickle.dumps(tree)


def test_a_masked_value_keeps_its_rows_when_another_column_goes():
    shops = ["Asda"] * 20 + ["John Lewis"] + ["Asda"] * 20 + ["John Lewis"] * 20
    tree = ConceptTree()
    emails = [f"u{n}@example.org" if n > 22 else None for n in range(len(shops))]
    with pytest.warns(CobwebWarning, match="masked|left out"):
        learn_singly(tree, pd.DataFrame({"retailer": shops, "reach": emails}))
    assert list(tree.left_out) == ["reach"]
    assert tree.root.distribution("retailer").count("John Lewis") == 21


@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many, learn_singly])
@pytest.mark.parametrize("name", ["Account", "Customer"])
@pytest.mark.parametrize("opening", [1, 60])
@pytest.mark.parametrize("shops", [["Tesco", "Asda"], ["Tesco", "Asda", "Aldi", "Boots"]])
def test_a_list_of_shops_stays_though_it_opens_with_a_persons_name(learn, name, opening, shops):
    cells = ["John Lewis"] * opening + [*shops, "John Lewis"] * 40
    tree = ConceptTree()
    with warnings.catch_warnings(action="ignore"):
        learn(tree, pd.DataFrame({name: cells, "x": np.arange(len(cells)) % 7}))
    held = pickle.loads(pickle.dumps(tree)).root.distribution(name)
    assert {value: held.count(value) for value in held} == Counter(cells)


def test_a_stream_stores_none_of_a_few_customers_and_drops_them_at_the_sixth():
    people = ["Sarah Miller", "Xavi Okonkwo", "Tom Baker", "Mary Jones", "David Lo", "John Wu"]
    tree = ConceptTree()
    with warnings.catch_warnings(action="ignore"):
        for person in np.repeat(people, 30).tolist():
            assert tree.left_out == {} or person == people[-1]
            tree.learn_one({"customer": person, "x": 1.0})
            assert not re.search(b"Miller|Okonkwo|Baker|Jones", pickle.dumps(tree))
    assert list(tree.left_out) == ["customer"]


@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many, learn_singly])
def test_a_rare_code_among_codes_is_no_stray(learn):
    tree = ConceptTree()
    cells = ["P10001", "P10002", "P10003"] * 50 + ["P20417"]
    with warnings.catch_warnings(action="ignore"):
        learn(tree, pd.DataFrame({"line": cells}))
    assert set(tree.root.distribution("line")) == set(cells)


def test_a_page_prints_no_unreadable_cell_of_the_table_that_it_checks():
    table = pd.DataFrame({"x": WHO % 3 * 1.5, "y": WHO % 3 * 2})
    tree = ConceptTree().fit(table)
    table["x"] = ["John Brown", *table["x"][1:].astype(str)]
    page = export.to_html(tree, table=table)
    assert '[0,"x","(not shown)"' in page
    assert "Brown" not in page
