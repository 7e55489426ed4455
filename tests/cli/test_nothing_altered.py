"""What `--out` writes is what came in, but for the guesses and the added columns."""

import datetime as dt
import json
import os
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cobweb import CobwebError, CobwebWarning, ConceptTree, export
from cobweb.files.formula_guard import needs_guard, unguarded


def column(rows, name):
    return [row[name] for row in rows]


@pytest.mark.parametrize("others", [["EMEA", "APAC", "LATAM"], ["Europe", "Asia", "Africa"]])
def test_a_word_that_may_be_a_value_is_not_overwritten(cobweb, rows_in, others):
    regions = ["NA", *others] * 10
    lines = (f"{region},{n % 3}\n" for n, region in enumerate([*regions, ""]))
    Path("t.csv").write_text("region,x\n" + "".join(lines))
    assert "--missing '?,NA'" in cobweb("impute t.csv --out o.csv").err
    *kept, filled = column(rows_in("o.csv"), "region")
    assert (kept, filled in regions) == (regions, True)
    cobweb("impute t.csv --out o.csv --missing ?,NA")
    assert set(column(rows_in("o.csv"), "region")) == set(others)
    cobweb("learn t.csv --model m")
    frame = pd.read_csv("t.csv", keep_default_na=False)
    assert ConceptTree.load("m").impute(frame)["region"].tolist()[:-1] == regions
    assert ConceptTree.load("m").root.distribution("region").count("NA") == 10


def test_a_word_stays_in_text_though_it_marks_holes_in_numbers(cobweb, rows_in):
    Path("t.csv").write_text("spouse,years\n" + "nurse,3\nclerk,9\n" * 9 + "N/A,N/A\n")
    assert "keeps 1 cell of 'N/A'" in cobweb("impute t.csv --out o.csv").err
    assert column(rows_in("o.csv"), "spouse") == ["nurse", "clerk"] * 9 + ["N/A"]
    assert "N/A" not in column(rows_in("o.csv"), "years")


@pytest.mark.parametrize(
    "note", ["Source: ERP", "Exported by Jo,", "\n(18 rows affected)\nCompleted at noon"]
)
def test_a_footnote_needs_no_separators(cobweb, note):
    Path("t.csv").write_text("a,b\n" + "p,1\nq,9\n" * 9 + note + "\n")
    assert cobweb("cluster t.csv --json --out o.csv").json["rows"] == 18
    assert note.splitlines()[-1] in Path("o.csv").read_text()


def test_a_json_index_of_numbers_is_written_back_but_not_learned(cobweb, rows_in):
    pd.DataFrame({"a": list("pqpq")}, [100, 104, 102, 9]).to_json("t.json")
    assert cobweb("cluster t.json --json --out o.csv").json["columns"]["a"] == "nominal"
    assert column(rows_in("o.csv"), "__index_level_0__") == ["100", "104", "102", "9"]
    cobweb("learn t.json --model m")
    assert list(ConceptTree.load("m").kinds) == ["a"]


@pytest.mark.filterwarnings("ignore:Title is more than")
@pytest.mark.parametrize(("name", "written"), [("Data", "Data"), ("long" * 9, "Sheet1")])
def test_a_sheet_keeps_its_name_if_excel_allows_it(cobweb, name, written):
    pd.DataFrame({"a": list("pqpq")}).to_excel("t.xlsx", sheet_name=name, engine="openpyxl")
    cobweb("cluster t.xlsx --out o.xlsx")
    assert openpyxl.load_workbook("o.xlsx").sheetnames == [written]


def test_a_value_that_arff_declares_is_never_a_hole(cobweb, rows_in):
    values = ["NA", "null", "'?'", "a", "A"]
    rows = "".join(f"{value},{at}\n" for at, value in enumerate(values)) * 4
    header = f"@relation r\n@attribute v {{{','.join(values)}}}\n@attribute x real\n@data\n"
    Path("t.arff").write_text(header + rows + "?,0\n")
    cobweb("impute t.arff --out o.csv")
    assert column(rows_in("o.csv"), "v") == ["NA", "null", "?", "a", "A"] * 4 + ["NA"]


def test_guarded_cells_are_counted_and_read_back_as_they_were(cobweb, rows_in):
    Path("t.csv").write_text("=sign,x\n" + "+ve,1\n-ve,1\n" * 20)
    assert "81 cells got a leading" in cobweb("cluster t.csv -k 2 --model m --out o.csv").err
    written = rows_in("o.csv")
    assert column(written, "'=sign")[:2] == ["'+ve", "'-ve"]
    groups = list(map(int, column(written, "group")))
    assert column(cobweb("classify o.csv --model m").json_lines, "group") == groups
    frame = pd.read_csv("o.csv").set_axis(["=sign", "x", "g", "n", "p", "l"], axis=1)
    assert ConceptTree.load("m").cut(2).predict(frame).tolist() == groups
    assert "apostrophe" not in cobweb("impute o.csv --out bare.csv --no-guard").err
    assert column(rows_in("bare.csv"), "=sign")[:2] == ["+ve", "-ve"]


@given(st.text("'+-=@ 1a\t", max_size=5))
def test_reading_undoes_the_guard_exactly(text):
    written = "'" * needs_guard(pa.array([text])).true_count + text
    assert unguarded(pa.array([written])).to_pylist() == [text]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("opening", ["", "sep=;\r\n"])
def test_csv_comes_back_in_its_own_dialect(cobweb, encoding, opening):
    lines = [" Straße ;Preis", *["Köln;1,5", "Zürich;9,25", "Köln;2,5", '"a;b";9'] * 9]
    Path("t.csv").write_bytes((opening + "\r\n".join(lines) + "\r\n").encode(encoding))
    cobweb("impute t.csv --out o.csv")
    assert Path("o.csv").read_bytes() == Path("t.csv").read_bytes()
    cobweb("cluster t.csv -k 2 --out o.csv")
    written = Path("o.csv").read_bytes().decode(encoding).removeprefix(opening).split("\r\n")[:-1]
    assert [line.rsplit(";", 4)[0] for line in written] == lines
    assert {line.split(";")[-2][:2] for line in written[1:]} <= {"0,", "1"}


RECORDS = [
    '{"n": 1, "tags": ["a", 2], "big": 123456789012345678901234567890, "to": {"x": 1.50, "y": {}}}',
    '{"n":2.5,"tags":[],"big":1,"to":{"x":1e3},"é":"\\u00e9"}',
    "{}",
] * 5


@pytest.mark.parametrize("name", ["t.jsonl", "t.json"])
def test_json_records_come_back_as_they_were(cobweb, name):
    Path(name).write_text("\n".join(RECORDS) if "l" in name else f"[{','.join(RECORDS)}]", "utf-8")
    cobweb(f"cluster {name} -k 2 --out o.jsonl")
    for before, line in zip(RECORDS, Path("o.jsonl").read_text("utf-8").splitlines(), strict=True):
        *own, group, _, _, _ = json.loads(line).items()
        assert (json.dumps(dict(own)), group[0]) == (json.dumps(json.loads(before)), "group")
        assert name == "t.json" or line.startswith(before[:-1])


def test_a_nested_hole_in_json_is_filled_in_its_place(cobweb):
    Path("t.jsonl").write_text('{"a": 1.10, "to": {"x": 5}}\n' * 3 + '{"a": 1.10, "to": null}\n')
    cobweb("impute t.jsonl --out o.jsonl")
    assert Path("o.jsonl").read_text() == '{"a": 1.10, "to": {"x": 5}}\n' * 4


def cells_in(path):
    sheet = openpyxl.load_workbook(path, data_only=True).active
    return [[(cell.value, cell.data_type) for cell in row] for row in sheet]


@pytest.mark.parametrize("command", ["cluster -k 2", "impute --missing nothing --ignore bad"])
def test_a_workbooks_cells_come_back_as_they_were(cobweb, command):
    book = openpyxl.Workbook()
    book.active.append(["code", "clock", "span", "when", "ok", "mixed", "bad", "long", 2019])
    for n in range(30):
        moment = dt.datetime(2024, 1, n + 1, n % 2 * 9)
        times = [dt.time(9, n % 3), dt.timedelta(hours=30 + n % 2), moment]
        mixed = ["x", 7, dt.time(1), "7"][n % 4]
        bad = "#DIV/0!" if n == 9 else 0.5
        book.active.append([str(100007 + n), *times, n < 9, mixed, bad, 2e15 + n % 2, n % 2])
    book.save("t.xlsx")
    cobweb(f"{command} t.xlsx --out o.xlsx --header --nominal mixed")
    assert [row[:9] for row in cells_in("o.xlsx")] == cells_in("t.xlsx")


def test_parquet_keeps_its_types_nesting_and_index(cobweb):
    frame = pd.DataFrame(
        {
            "to": [{"x": 1.0}, {"x": None}, {"x": 1.0}],
            "month": pd.PeriodIndex(["2024-01", None, "2024-01"], freq="M"),
            "wait": pd.to_timedelta([1, None, 1], "h"),
        },
        index=[7, 3, 5],
    )
    frame.to_parquet("t.parquet")
    result = cobweb("cluster t.parquet -k 1 --json --out o.parquet").json
    kinds = {"to.x": "numeric", "month": "date", "wait": "numeric", "__index_level_0__": "ignored"}
    assert result["columns"] == kinds
    pd.testing.assert_frame_equal(pd.read_parquet("o.parquet").iloc[:, :3], frame)
    cobweb("impute t.parquet --out o.parquet")
    assert pq.read_schema("o.parquet").types == pq.read_schema("t.parquet").types
    assert pd.read_parquet("o.parquet").loc[3].tolist() == frame.loc[7].tolist()


@pytest.mark.parametrize("out", ["o.csv", "o.jsonl", "o.parquet", "o.xlsx"])
@pytest.mark.parametrize(("last", "rows"), [("Unknown: pending", 21), ("Source: ERP", 20)])
def test_no_last_line_is_lost(cobweb, out, last, rows):
    Path("t.csv").write_text("status,a,b\n" + "open,1,2\nshut,3,4\n" * 10 + f"{last},,\n")
    assert cobweb(f"cluster t.csv -k 2 --json --out {out}").json["rows"] == rows
    read = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": pd.read_excel}.get(out[2:])
    written = read(out) if read else pd.read_json(out, lines=True)
    assert (written["status"].tolist()[20:], written["group"].count()) == ([last], rows)


def test_an_earlier_runs_results_are_no_evidence(cobweb):
    first = cobweb("cluster penguins.csv -k 5 --json --out o.csv").json
    cobweb("cluster o.csv -k 2 --out again.csv")
    again = cobweb("cluster again.csv -k 5 --json").json
    assert (again["groups"], len(again["left_out"])) == (first["groups"], 8)
    labelled = cobweb("cluster o.csv -k 5 --json --label group --keep group").json
    assert labelled["agreement"]["purity"] == 1
    moved = pd.read_csv("o.csv").sort_index(axis=1)
    stream = ConceptTree()
    with pytest.warns(CobwebWarning, match="a result that cobweb wrote"):
        whole = ConceptTree().fit(moved)
    with pytest.warns(CobwebWarning, match="a result that cobweb wrote"):
        stream.learn_many(moved)
    assert (
        set(whole.left_out)
        == set(stream.left_out)
        == {"group", "group_name", "probability", "leaf"}
    )
    Path("own.csv").write_text("group,x\na,1\nb,2\n")
    assert cobweb("cluster own.csv -k 1 --json").json["left_out"] == {}


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("m.csv", "cluster penguins.csv -k 2 --out m.csv"),
        ("m.html", "cluster penguins.csv -k 2 --max-concepts 20 --html m.html"),
        ("m.jsonl", "impute penguins.csv --out m.jsonl"),
        ("m.json", "export other m.json"),
    ],
)
def test_no_output_replaces_a_model(cobweb, refusal, name, line):
    for model in (name, "other"):
        cobweb(f"learn penguins.csv --model {model}")
    assert "it is a cobweb model" in refusal(line)
    with pytest.raises(CobwebError, match="it is a cobweb model"):
        export.to_html(ConceptTree.load("other"), name)
    assert ConceptTree.load(name).root.count == 344


def test_redirected_output_is_utf_8_in_any_locale():
    Path("t.csv").write_text("city,x\n" + "東京,1\nŁódź,9\n" * 5, encoding="utf-8")
    command = [sys.executable, "-m", "cobweb", "cluster", "t.csv", "-k", "2"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    text = subprocess.run(command, env=environment, capture_output=True, check=True).stdout.decode()
    assert all(part in text for part in ("city 東京", "city Łódź", "──"))


@pytest.mark.parametrize("above", ["Who,Rate us,,Colour", "Who,Rate us,,"])
def test_a_row_above_the_names_that_may_be_names_too_is_written_back(cobweb, above):
    records = "".join(f"{n},{n % 2},{n % 3},{'pq'[n % 2]}\n" for n in range(20))
    Path("t.csv").write_text(f"{above}\nID,Price,Service,Response\n{records}")
    cobweb("cluster t.csv -k 2 --out o.csv")
    pairs = zip(*(Path(f).read_text().splitlines() for f in ("t.csv", "o.csv")), strict=True)
    assert all(written.startswith(read + ",") for read, written in pairs)
    assert "group" in cobweb("cluster o.csv -k 2 --json").json["left_out"]


def test_a_workbook_keeps_its_number_formats_and_its_formulas_that_have_no_value(cobweb):
    book = openpyxl.Workbook()
    formats = ["0%", "00000", "dd/mm/yyyy", "General"]
    book.active.append(["rate", "code", "day", "twice"])
    for row in range(2, 22):
        book.active.append([row / 100, 2134 + row % 2, dt.date(2024, 1, row), f"=A{row}*2"])
        for cell, shown in zip(book.active[row], formats, strict=True):
            cell.number_format = shown
    del book.active["A9"]
    book.save("t.xlsx")
    cobweb("impute t.xlsx --out o.xlsx")
    row = openpyxl.load_workbook("o.xlsx").active[9]
    assert [cell.number_format for cell in row] == formats
    assert (0 < row[0].value < 1, row[3].value) == (True, "=A9*2")


def test_postal_codes_are_names_so_none_is_invented(cobweb, rows_in):
    Path("t.csv").write_text("ZIP Code,x\n" + "90210,1\n10001,2\n60614,1\n" * 5 + ",1\n")
    cobweb("impute t.csv --out o.csv")
    assert column(rows_in("o.csv"), "ZIP Code")[-1] in ("90210", "60614")
