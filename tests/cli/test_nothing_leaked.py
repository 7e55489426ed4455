"""Columns that point at people reach no model, page or graph file."""

import json
import pickle
import re
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from customers import GIVEN, PHONES, SURNAMES, WHO, orders, words
from support import shape_of

from cobweb import CobwebWarning, ConceptTree
from cobweb.cli import learn
from cobweb.river import CobwebClusterer
from cobweb.sklearn import CobwebClustering

PRIVATE = {
    "Customer Name": [f"{a} {b}" for a, b in zip(words(188, 2)[WHO], SURNAMES[WHO], strict=True)],
    "c3": [f"{SURNAMES[who % 4]}@example.org" for who in WHO],
    "c4": [f"({200 + who}) 555-{1000 + who}" for who in WHO],
    "c5": [f"+44 7700 900{who:03}" for who in WHO],
    "tel": PHONES[WHO] // 1000,
    "customer_id": WHO * 7 + 1000,
    "Kundennummer": WHO * 7 + 1000,
    "shipping_address": SURNAMES[WHO],
    "Last Name": SURNAMES[WHO % 20],
    "patient": [f"{GIVEN[who % 4]} {SURNAMES[who % 8]}" for who in WHO],
    "Address": [f"{who % 8 + 1} High Street, Leeds" for who in WHO],
    "Mitarbeiter": np.char.lower(SURNAMES[WHO]),
    "WhatsApp": PHONES[WHO] // 1000,
    "Assigned To": [f"{GIVEN[who % 15]} {SURNAMES[who % 15]}" for who in WHO],
    "Store Manager": [f"{GIVEN[who % 5]} {SURNAMES[who % 30]}" for who in WHO],
}


PUBLIC = {
    "store_id": WHO % 15,
    "code": [f"C{who:05}" for who in WHO],
    "firmware": [f"10.2{who % 3}.300.4567" for who in WHO],
    "town": words(188, 3)[WHO],
    "c1": words(150, 4)[np.random.default_rng(2).integers(150, size=600)],
    "product name": [f"{SURNAMES[who]} Pro {who % 3}" for who in WHO],
    "product": [f"P{who:04}" for who in WHO],
    "customer_type": [f"type {who % 15}" for who in WHO],
    "customers": WHO * 3,
    "revenue": np.random.default_rng(3).lognormal(19, 1, 600).round(),
    "at": 1_700_000_000 + WHO * 50_000 + np.random.default_rng(4).integers(10**6, size=600),
    "version": [f"1.{who % 4}.{who % 3}" for who in WHO],
    "address": ["urban" if who % 3 else "rural" for who in WHO],
    "diagnosis_code": [f"E{100 + who % 40}" for who in WHO],
    "market_cap": np.random.default_rng(5).integers(10**8, 5 * 10**8, 600) * (1 + WHO % 2),
    "browser version": [f"120.0.6099.1{who % 9:02}" for who in WHO],
    "run": [f"run 2024-01-1{who % 5} 10:30" for who in WHO],
    "city": words(400, 6)[np.arange(600) % 400],
    "Machine": [f"M{who % 40:04}" for who in WHO],
    "GL Account": [f"4000-100-{2000 + who % 8}" for who in WHO],
    "sensor": [f"S{who % 40:04}" for who in WHO],
    "heat_index": WHO % 60 + 50,
    "staff": np.array(["500-1000", "251-1000", "500-1999", "1-50"])[WHO % 4],
    "frequency_hz": 433_000_000 + WHO * 25,
    "odometer": np.argsort(np.argsort(WHO)) * 37 + 5,
    "Cost Centre": [f"41{who % 3}-200{who % 4}" for who in WHO],
    "weight": np.array(["0-99", "100-998", "999-1999"])[WHO % 3],
    "fault": [f"Update KB503444{who % 3} failed to install" for who in WHO],
    "year": np.arange(600) + 1400,
    "band": [f"{who % 9}0000-{who % 9}9999" for who in WHO],
}


@pytest.mark.parametrize("name", PRIVATE)
def test_what_points_at_a_person_is_left_out_unless_it_is_kept(cobweb, name):
    orders(**{name: PRIVATE[name]}).to_csv("t.csv", index=False)
    assert list(cobweb("cluster t.csv -k 2 --json").json["left_out"]) == [name]
    with pytest.warns(CobwebWarning, match="left out"):
        assert list(ConceptTree().fit(pd.read_csv("t.csv")).kinds) == ["pay"]
    assert list(cobweb("cluster t.csv -k 2 --json --nominal", name).json["left_out"]) == [name]
    assert cobweb("cluster t.csv -k 2 --json --keep", name).json["left_out"] == {}


@pytest.mark.parametrize("flag", ["--weight c3=2", "--nominal c3", "--sets c3", "--label c3"])
@pytest.mark.parametrize("every", [1, 9])
def test_naming_a_column_lets_no_addresses_through(cobweb, flag, every):
    cells = np.where(WHO % every, "web", PRIVATE["c3"])
    orders(x=WHO % 5, c3=cells).to_csv("t.csv", index=False)
    said = cobweb(f"cluster t.csv -k 2 --model m --html m.html {flag}")
    assert "--keep" in said.err
    for text in (said.out.encode(), Path("m").read_bytes(), Path("m.html").read_bytes()):
        assert b"example.org" not in text


def test_real_categories_stay_beside_people_and_no_export_has_the_people(cobweb):
    alias = words(188, 5)[WHO]
    orders(**PUBLIC, mail=[f"{a}@example.org" for a in alias], Apellidos=alias).to_csv(
        "t.csv", index=False
    )
    found = cobweb("cluster t.csv -k 3 --max-concepts 100 --json --model m --html m.html").json[
        "left_out"
    ]
    assert list(found) == ["mail", "Apellidos"]
    cobweb("export m m.json")
    cobweb("export m m.graphml")
    secrets = set(alias) - set(" ".join(map(str, np.concatenate(list(PUBLIC.values())))).split())
    for path in ("m", "m.html", "m.json", "m.graphml"):
        text = Path(path).read_bytes().decode(errors="replace")
        assert [secret for secret in secrets if secret in text] == []


def late_lines(every, value):
    rows = [
        {"a": "pq"[n % 2]} | ({"late": value(n)} if n > 1500 and n % every == 0 else {})
        for n in range(6000)
    ]
    return "\n".join(map(json.dumps, rows)) + "\n"


@pytest.mark.parametrize("every", [1, 200])
@pytest.mark.parametrize("value", ["secret{}@example.org".format, "secret {}".format])
@pytest.mark.parametrize("file", ["t.jsonl", "-"])
def test_a_column_is_judged_when_its_values_arrive(
    cobweb, streamed, monkeypatch, every, value, file
):
    Path("t.jsonl").write_text(late_lines(every, value))
    monkeypatch.setattr(learn, "OPENING_ROWS", 10)
    with Path("t.jsonl").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert "left out" in cobweb(f"learn {file} --model m").err
    tree = ConceptTree.load("m")
    tree.check()
    assert (tree.root.count, list(tree.left_out)) == (6000, ["late"])
    assert b"secret" not in Path("m").read_bytes()


@pytest.mark.parametrize("file", ["t.jsonl", "-"])
def test_a_weight_on_a_column_that_goes_is_reported(cobweb, streamed, monkeypatch, file):
    Path("t.jsonl").write_text("".join(f'{{"a": {n % 2}, "n": {n}}}\n' for n in range(300)))
    monkeypatch.setattr(learn, "OPENING_ROWS", 10)
    with Path("t.jsonl").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        told = cobweb(f"learn {file} --model m --weight n=2 --weight a=3").err
    assert re.findall(r"weight of column '(.)' has no effect", told) == ["n"]
    assert "--keep 'n'" in " ".join(told.split())
    assert "no effect" not in cobweb("learn t.jsonl --model kept --weight n=2 --keep n").err


@pytest.mark.parametrize("method", ["fit", "learn_many"])
@pytest.mark.parametrize("given_as", [list, iter])
def test_python_warns_of_a_weight_on_a_column_that_goes(method, given_as):
    rows = given_as([{"a": n % 2, "n": n} for n in range(200)])
    with pytest.warns(CobwebWarning) as caught:
        getattr(ConceptTree(weights={"n": 2}), method)(rows)
    assert re.search(r"weight of column 'n' has no effect.*keep=\['n'\]", str(caught[-1].message))


def test_a_key_that_a_few_rows_could_not_show_goes_once_more_have_come(cobweb, people):
    for first in (0, 8, 16):
        Path("t.csv").write_text(people(8, first))
        cobweb("learn t.csv --model m")
    assert set(ConceptTree.load("m").left_out) == {"id", "name"}
    assert b"person" not in Path("m").read_bytes()


def test_a_later_file_brings_no_contacts_into_a_stored_column_unasked(cobweb):
    orders(note=np.array(["ok", "late"])[WHO % 2]).to_csv("first.csv", index=False)
    orders(note=PRIVATE["c3"]).to_csv("later.csv", index=False)
    cobweb("learn first.csv --model m")
    assert "column 'note' are masked" in cobweb("learn later.csv --model m").err
    assert b"example.org" not in Path("m").read_bytes()
    cobweb("learn later.csv --model m --keep note")
    assert b"example.org" in Path("m").read_bytes()


@pytest.mark.parametrize("name", PRIVATE)
def test_a_stream_leaves_people_out_at_the_same_row_in_any_chunks(name):
    table = orders(x=WHO % 7, **{name: PRIVATE[name]})
    whole = ConceptTree()
    single = ConceptTree()
    river = CobwebClusterer(2)
    with pytest.warns(CobwebWarning, match=f"column '{name}'"):
        whole.learn_many(iter(table.to_dict("records")))
    with warnings.catch_warnings(action="ignore"):
        for row in table.to_dict("records"):
            single.learn_one(row)
            river.learn_one(row)
    whole.check()
    assert (whole.left_out, shape_of(whole)) == (single.left_out, shape_of(single))
    assert name in whole.left_out
    secrets = {str(cell).encode() for cell in PRIVATE[name] if len(str(cell)) > 5}
    assert not any(secret in pickle.dumps((whole, river)) for secret in secrets)


def test_a_stream_leaves_out_a_column_of_contacts_under_any_heading():
    tree = ConceptTree()
    with pytest.warns(CobwebWarning):
        tree.learn_many({"x": n % 3, "reach": f"u{n}@example.org"} for n in range(40))
    assert tree.left_out == {"reach": "it holds e-mail addresses"}


def test_a_stream_keeps_real_categories_and_leaves_out_unique_text():
    tree = ConceptTree()
    with warnings.catch_warnings(action="error"):
        tree.learn_many(iter(orders(**PUBLIC).drop(columns="city").to_dict("records")))
    assert tree.left_out == {}
    items = np.random.default_rng(0).integers(600, size=3000)
    with pytest.warns(CobwebWarning, match="different values"):
        tree.learn_many({"tag": f"{n} t", "item": f"{item} i"} for n, item in enumerate(items))
    assert list(tree.left_out) == ["tag"]


@pytest.mark.parametrize("name", ["patient", "shipping_address"])
def test_people_whom_a_later_file_brings_into_a_stored_column_are_left_out(cobweb, name):
    orders(**{name: "Walk-in"}).to_csv("first.csv", index=False)
    orders(**{name: PRIVATE[name]}).to_csv("later.csv", index=False)
    cobweb("learn first.csv --model m")
    assert f"left out    {name}" in cobweb("learn later.csv --model m").err
    assert PRIVATE[name][0].encode() not in Path("m").read_bytes()


def test_no_person_gets_in_by_a_list_a_part_or_a_key(cobweb):
    rows = [
        {"x": n % 2, "guest": [name], "at": [{"user": name, "as": "buyer"}], "votes": {mail: "yes"}}
        for n, (name, mail) in enumerate(zip(SURNAMES[WHO].tolist(), PRIVATE["c3"], strict=True))
    ]
    Path("t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    cobweb("learn t.jsonl --model m")
    fitted = ConceptTree()
    river = CobwebClusterer()
    with warnings.catch_warnings(action="ignore"):
        fitted.fit(rows)
        for row in rows:
            river.learn_one(row)
    for stored in (Path("m").read_bytes(), pickle.dumps(fitted), pickle.dumps(river)):
        assert not re.search("|".join([*SURNAMES, "example"]).encode(), stored)


def test_python_judges_late_columns_too():
    table = orders(late=[None] * 300 + [f"key {n}" for n in range(300)])
    with pytest.warns(CobwebWarning, match="'late'"):
        assert list(ConceptTree().fit(table).kinds) == ["pay"]
    model = CobwebClustering(2).partial_fit(table[:300])
    with pytest.warns(CobwebWarning, match="'late'"):
        assert list(model.partial_fit(table[300:]).tree_.kinds) == ["pay"]
    stream = ConceptTree(keep="kept")
    stream.learn_one({"x": 1})
    with pytest.warns(CobwebWarning, match="'mail' because it holds e-mail"):
        stream.learn_one({"x": 2, "mail": "a@example.org", "kept": "b@example.org"})
    assert list(stream.kinds) == ["x", "kept"]


def test_ignoring_a_column_that_the_model_holds_is_refused_or_for_good(cobweb, refusal):
    orders(x=WHO, email=PRIVATE["c3"], y=WHO % 3).to_csv("t.csv", index=False)
    cobweb("learn t.csv --model m --carry email --keep email")
    before = Path("m").read_bytes()
    means = ConceptTree.load("m").root.distribution("y")
    assert "--force" in refusal("learn t.csv --model m --ignore email")
    assert Path("m").read_bytes() == before
    cobweb("learn t.csv --model m --ignore email --ignore x --force")
    cobweb("learn t.csv --model m")
    tree = ConceptTree.load("m")
    tree.check()
    assert (list(tree.kinds), tree.root.count) == (["pay", "y"], 1800)
    assert tree.root.distribution("y").mean == pytest.approx(means.mean)
    assert b"example.org" not in Path("m").read_bytes()
