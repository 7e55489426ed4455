"""A model made by the command line or in Python gives the same answers from both."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from cobweb import CellError, ConceptTree

# For each column, how the two kinds of row spell it.
SPELLINGS = {
    "flag": lambda kind, n: ("True", "False")[kind],
    "shout": lambda kind, n: ("TRUE", "FALSE")[kind],
    "price": lambda kind, n: f"${1500 * kind + n % 9 + 0.5:,.2f}",
    "off": lambda kind, n: f"{40 * kind + n % 7}%",
    "mass": lambda kind, n: f"{9 * kind + n % 5}.25 kg",
    "day": lambda kind, n: f" {n % 28 + 1:02}/{6 * kind + 1:02}/2024 ",
    "at": lambda kind, n: f"2024-0{kind + 1}-1{n % 9}T10:30:00+02:00",
    "zip": lambda kind, n: ("02134", "90210")[kind],
    "colour": lambda kind, n: (("red", "Red", "Red ")[n % 3], "blue")[kind],
    "gaps": lambda kind, n: "?" if n % 11 == 5 else f"{5 * kind + n % 3}.5",
    " padded name ": lambda kind, n: "pq"[kind],
}
READERS = {
    "pandas": pd.read_csv,
    "polars": pl.read_csv,
    "text rows": lambda path: list(csv.DictReader(Path(path).read_text().splitlines())),
}


def write(names, path="t.csv"):
    with Path(path).open("w", newline="") as file:
        rows = [[*(SPELLINGS[name](n % 2, n) for name in names), n % 2 == 1] for n in range(60)]
        csv.writer(file).writerows([[*names, "label"], *rows])


def joints(lines):
    return [
        p for line in lines for level in line["levels"] for p in level["log2_joint_probabilities"]
    ]


def assert_same_answers(cobweb, file, table):
    tree = ConceptTree.load("m")
    lines = cobweb(f"classify {file} --model m -k 2").json_lines
    clustering = tree.arrange(2)
    assert tree.classify_many(table).tolist() == [line["leaf"] for line in lines]
    chances = clustering.predict_proba(table).max(axis=1)
    assert chances == pytest.approx([line["probability"] for line in lines], abs=1e-4)
    rows = table.to_dict("records") if isinstance(table, pd.DataFrame) else table
    rows = rows.to_dicts() if isinstance(rows, pl.DataFrame) else rows
    paths = map(tree.classify, rows)
    found = [p for path in paths for level in path.levels for p in level.log2_joint_probabilities]
    assert found == pytest.approx(joints(lines))


@pytest.mark.parametrize("name", SPELLINGS)
def test_any_one_column_of_a_frame_predicts_for_a_model_of_the_file(cobweb, name):
    write([name])
    cobweb("learn t.csv --model m --carry label")
    frame = pd.read_csv("t.csv")
    known = frame[name] != "?"
    assert (ConceptTree.load("m").predict_column(frame, "label") == frame["label"])[known].all()


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("made_by", ["file", "python"])
def test_both_fronts_answer_alike(cobweb, reader, made_by):
    write(SPELLINGS)
    table = READERS[reader]("t.csv")
    if made_by == "file":
        cobweb("learn t.csv --model m")
    else:
        ConceptTree().fit(table).save("m")
    assert_same_answers(cobweb, "t.csv", table)


def test_both_fronts_find_the_same_kinds_and_tree(cobweb):
    write([name for name in SPELLINGS if name not in ("zip", "colour", " padded name ")])
    cobweb("learn t.csv --model m")
    from_file = ConceptTree.load("m")
    fitted = ConceptTree().fit(pd.read_csv("t.csv"))
    assert fitted.columns == from_file.columns
    assert set(fitted.graph.edges) == set(from_file.graph.edges)


@pytest.mark.parametrize("made_by", ["file", "python"])
def test_nested_objects_and_lists_are_read_alike(cobweb, made_by):
    rows = [
        {"to": {"city": "ab"[n % 2], "at": {"lat": n % 2 + n % 5 / 9}}, "tags": ["x"] * (n % 2)}
        for n in range(30)
    ] + [{"to": None, "tags": ["x"]}]
    Path("t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    if made_by == "file":
        cobweb("learn t.jsonl --model m")
    else:
        ConceptTree().fit(rows).save("m")
    kinds = {"to.city": "nominal", "to.at.lat": "numeric", "tags": "sets"}
    assert ConceptTree.load("m").columns == kinds
    for table in (rows, pd.read_json("t.jsonl", lines=True), pl.read_ndjson("t.jsonl")):
        assert_same_answers(cobweb, "t.jsonl", table)


def test_python_goes_on_learning_a_model_of_a_file_in_its_terms(cobweb):
    write(SPELLINGS)
    cobweb("learn t.csv --model m --missing ?,-999")
    tree = ConceptTree.load("m")
    frame = pd.read_csv("t.csv")
    before = tree.root.distributions
    tree.learn_many(frame)
    for row in frame.to_dict("records"):
        tree.learn_one(row)
    for name in ("flag", "zip", "colour", "padded name"):
        assert tree.root.distribution(name) == before[name]
    tree.learn_one({"gaps": -999, "colour": "?"})
    assert tree.root.distribution("gaps").mean == pytest.approx(before["gaps"].mean)
    assert (len(tree.root.distribution("colour")), list(tree.columns)) == (2, list(before))


def test_codes_that_a_file_holds_as_numbers_are_predicted_as_numbers(cobweb):
    Path("t.csv").write_text("word,code\n" + "a,1\nb,20\n" * 9)
    cobweb("learn t.csv --model m --nominal code")
    frame = pd.read_csv("t.csv")
    assert (ConceptTree.load("m").predict_column(frame, "code") == frame["code"]).all()


def test_both_fronts_fill_holes_alike(cobweb):
    write(["flag", "price", "off", "day", "colour"])
    frame = pd.read_csv("t.csv", dtype=str)
    frame.mask(np.eye(*frame.shape, dtype=bool)).to_csv("holes.csv", index=False)
    cobweb("learn t.csv --model m")
    cobweb("impute holes.csv --model m --out o.csv")
    filled = ConceptTree.load("m").impute(pd.read_csv("holes.csv"))
    assert filled.to_csv(index=False, lineterminator="\n") == Path("o.csv").read_text()


def test_what_python_ignored_a_file_does_not_bring_back(cobweb):
    row = {"x": 1.5, " E-mail": "ann@example.org", "home": {"street": "Elm Row"}}
    ConceptTree(ignore=[" E-mail", "home"]).fit([row]).save("m")
    Path("t.jsonl").write_text(json.dumps(row))
    cobweb("learn t.jsonl --model m")
    assert list(ConceptTree.load("m").kinds) == ["x"]


def test_a_column_ignored_for_one_run_is_neither_read_nor_filled(cobweb):
    Path("t.csv").write_text("a,x\np,1\nq,2\n")
    Path("odd.csv").write_text("a,X\np,oops\n,\nq,\n")
    cobweb("learn t.csv --model m")
    assert cobweb("impute odd.csv --model m --ignore x --out -").out == "a,X\np,oops\nq,\n"


def test_the_types_of_a_parquet_file_are_read_alike(cobweb):
    kinds = np.arange(40) % 2
    frame = pd.DataFrame({"flag": kinds == 1, "wait": pd.to_timedelta(kinds, "h"), "n": kinds})
    frame["at"] = pd.to_datetime(kinds * 9999, unit="s", utc=True).tz_convert("Asia/Tokyo")
    frame["clock"] = frame["at"].dt.time
    frame["size"] = pd.Categorical(["1", "2"] * 20)
    frame.to_parquet("t.parquet")
    cobweb("learn t.parquet --model m")
    assert_same_answers(cobweb, "t.parquet", pd.read_parquet("t.parquet"))


def test_fractions_are_not_taken_for_percentages_in_a_frame_either(cobweb):
    write(["off"])
    cobweb("learn t.csv --model m")
    tree = ConceptTree.load("m")
    with pytest.raises(CellError, match="may be a fraction"):
        tree.predict_column(pd.DataFrame({"off": [0.45, 0.02]}), "label")
    assert tree.predict_column(pd.DataFrame({"off": [45, 2]}), "label").tolist() == [True, False]


@pytest.mark.parametrize("made_by", ["file", "python"])
def test_booleans_that_pandas_reads_as_numbers(cobweb, made_by):
    rows = [{"ok": (True, False, None)[n % 3], "word": "ab"[n % 2]} for n in range(18)]
    Path("t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    frame = pd.read_json("t.jsonl", lines=True)
    assert frame["ok"].dtype == float
    if made_by == "file":
        cobweb("learn t.jsonl --model m")
    else:
        ConceptTree().fit(frame).save("m")
    assert_same_answers(cobweb, "t.jsonl", frame)


def test_the_two_fronts_models_absorb_each_other_and_answer_to_either_name(cobweb):
    write([" padded name ", "colour"])
    cobweb("learn t.csv --model m")
    tree = ConceptTree.load("m")
    frame = pd.read_csv("t.csv")
    before = tree.root.distributions
    assert tree.absorb(ConceptTree().fit(frame)).root.distributions == before
    assert (tree.predict_column(frame, " padded name ") == frame[" padded name "]).all()
