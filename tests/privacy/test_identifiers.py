"""The criteria leave out what cannot help or is surely personal, alike on every way in."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from customers import SURNAMES, WHO, orders, words
from support import frame, shape_of

from cobweb import CobwebError, CobwebWarning, ConceptTree, datasets
from cobweb.privacy.headings import heading_of

IDENTIFIERS = {
    "row": np.arange(150),  # iris is sorted by class, so this goes with every column
    "filtered": np.delete(np.arange(160), np.arange(10) * 7),
    "shuffled": np.random.default_rng(0).permutation(150) + 1000,
    "c1": np.random.default_rng(1).choice(10**6, 150, replace=False),
    "order_id": np.cumsum(np.random.default_rng(2).integers(1, 9, 150)),
    "visit_id": np.arange(150) // 5 * 7,
    "c2": [f"thing {i % 140}" for i in range(150)],
    "comment": [f"Seen By The Road {i % 40} Times" for i in range(150)],
}

PEOPLE = [
    *("Mitarbeiter", "Apellidos", "ФИО", "氏名", "pt_first_name", "ptLastName", "Kundenname"),
    *("Nom du client", "Prénom", "nombre_del_paciente", "Cognome", "Achternaam", "Nazwisko"),
    *("Имя клиента", "客户姓名", "고객명", "MÜŞTERİ ADI", "Endereço", "住所", "Anschrift"),
    *("Address Line 1", "Store Manager", "id_cliente", "Kundennummer", "USERNAME", "Name"),
]
THINGS = [
    *("product name", "customer type", "type of customer", "tipo de cliente", "Produktname"),
    *("商品名", "nombre del producto", "customer_city", "address.state", "filename", "customers"),
    *("Название товара", "user_agent", "CEP55", "hotel", "cell type"),
]


def learn_singly(tree, table):
    for row in table.to_dict("records"):
        tree.learn_one(row)


def left_out(table, learn=ConceptTree.fit, **options):
    tree = ConceptTree(**options)
    with warnings.catch_warnings(action="ignore"):
        learn(tree, table)
    return list(tree.left_out)


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_fit_leaves_out_an_identifier_and_says_why(name):
    table = frame("iris").assign(**{name: IDENTIFIERS[name]})
    with pytest.warns(CobwebWarning, match=f"left out column '{name}' because it"):
        tree = ConceptTree().fit(table)
    assert shape_of(tree) == shape_of(ConceptTree().fit(frame("iris")))
    tree.learn_many(table)
    assert (list(tree.left_out), tree.columns[name]) == ([name], "ignored")
    assert ConceptTree(keep=[name]).fit(table).columns[name] != "ignored"


@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many])
@pytest.mark.parametrize("name", IDENTIFIERS)
def test_neither_the_order_of_rows_nor_any_option_but_keep_matters(learn, name):
    table = frame("iris").assign(**{name: IDENTIFIERS[name]})
    assert left_out(table.sample(frac=1, random_state=0), learn) == [name]
    assert left_out(table, learn, carry=[name]) == [name]
    assert left_out(table, learn, weights={name: 2}) == [name]


@pytest.mark.parametrize("name", datasets.NAMES)
def test_ordinary_columns_stay(name):
    assert ConceptTree().fit(datasets.load(name)).left_out == {}


@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many, learn_singly])
@pytest.mark.parametrize("relation", [np.sqrt, lambda x: abs(x - 0.5), lambda x: x > 0.7])
def test_sorted_whole_numbers_stay_if_they_go_with_another_column(learn, relation):
    rng = np.random.default_rng(0)
    numbers = np.sort(rng.choice(8 * 10**8, 300, replace=False)) + 10**8
    other = relation(numbers / 10**9 + rng.normal(0, 0.03, 300).clip(-0.1))
    assert left_out(pd.DataFrame({"c1": numbers, "c2": other}), learn) == []


def test_two_keys_do_not_vouch_for_each_other_if_one_is_a_counter():
    rising = np.cumsum(np.random.default_rng(0).integers(1, 9, 600))
    assert left_out(orders(c1=np.arange(600), c2=rising)) == ["c1", "c2"]


def test_what_is_declared_or_named_as_an_amount_may_all_differ():
    table = orders(c1=np.arange(600), year=np.arange(600) + 1400, c2=np.char.lower(words(600, 1)))
    assert left_out(table, numeric="c1", text="c2") == []
    assert left_out(table, learn_singly, numeric="c1", text="c2") == []


def test_a_repeating_key_goes_from_a_stream_unless_it_has_few_values():
    rows = np.arange(150)
    table = frame("iris").assign(visit_id=rows // 3, store_id=rows % 6 * 100, page_number=rows % 40)
    assert left_out(table, learn_singly) == left_out(table) == ["visit_id"]


def test_the_only_column_stays():
    assert ConceptTree().fit([{"x": i} for i in range(50)]).columns == {"x": "numeric"}


@pytest.mark.parametrize("name", PEOPLE)
def test_people_are_known_by_their_heading_and_a_stream_drops_them_at_once(name):
    table = orders(**{name: SURNAMES[WHO % 20]})[:30]
    assert left_out(table, nominal=[name]) == [name]
    assert left_out(table[:12], learn_singly) == [name]


@pytest.mark.parametrize("name", THINGS)
def test_other_headings_name_no_people(name):
    assert not heading_of(name).is_personal


def test_counts_and_a_few_categories_stay_under_a_heading_that_could_name_people():
    table = orders(Mitarbeiter=WHO, address=np.array(["urban", "rural"])[WHO % 2], phone=WHO % 2)
    assert left_out(table) == left_out(table, learn_singly) == []


def test_a_gene_is_no_postal_code():
    tree = ConceptTree().fit(orders(CEP55=WHO, ZIP4=WHO / 8, zip=WHO % 9 + 10_000))
    assert [tree.kinds[name] for name in ("CEP55", "ZIP4", "zip")] == ["numeric"] * 2 + ["nominal"]


def test_a_stream_that_is_handed_a_table_reads_it_as_fit_does():
    table = orders(paid=[f"${who}.50" for who in WHO], code=[f"K{who % 15:04}" for who in WHO])
    table["n"] = np.arange(600)
    expected = {"pay": "nominal", "paid": "numeric", "code": "nominal", "n": "ignored"}
    for rows in (table, table.to_dict("records")):
        tree = ConceptTree()
        with pytest.warns(CobwebWarning, match="'n'"):
            tree.learn_many(rows)
        assert tree.columns == expected


@pytest.mark.parametrize("cap", [None, 50])
def test_a_stream_leaves_out_the_same_columns_at_the_same_rows_in_any_chunks(cap):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.integers(5, size=2100), "n": np.arange(2100)})
    table["town"] = words(188, 3)[rng.integers(188, size=2100)]
    table["tag"] = [f"t{n}" for n in range(2100)]
    table["reach"] = [f"u{n}@example.org" for n in range(2100)]
    table[["key", "c1"]] = rng.choice(10**7, (2100, 2), replace=False)
    rows = table.to_dict("records")
    single, chunked = ConceptTree(max_concepts=cap), ConceptTree(max_concepts=cap)
    with warnings.catch_warnings(action="ignore"):
        learn_singly(single, table)
        for start in range(0, len(rows), 100):
            chunked = pickle.loads(pickle.dumps(chunked))
            chunked.learn_many(iter(rows[start : start + 100]))
    assert (chunked.left_out, shape_of(chunked)) == (single.left_out, shape_of(single))
    # Pooled leaves cannot show that numbers all differ.
    assert set(single.left_out) == {"n", "tag", "reach", *(() if cap else ("key", "c1"))}


@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many, learn_singly])
def test_a_target_that_would_be_left_out_is_an_error(learn):
    table = orders(surname=SURNAMES[WHO % 20])[:40]
    with pytest.raises(CobwebError, match=r"keep=\['surname'\]"):
        learn(ConceptTree(target="surname"), table)
    assert left_out(table, learn, target="surname", keep="surname") == []
