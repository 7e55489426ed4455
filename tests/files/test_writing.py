import csv
import json
from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cobweb.errors import LimitError
from cobweb.files import excel_write, open_table
from cobweb.files.write import write_table
from cobweb.schema.inference import read_frame
from cobweb.schema.write_back import fill_for, missing_in, with_fills

TEXT = (
    'Group,zip,n,=note\na,007,-1.5,=1+1\nb,010,NA," x,""y""\nz"\nc,011,2,-2+3\nd,012,3,<r>&</r>\n'
)
ROWS = list(csv.reader(TEXT.splitlines(keepends=True)))


def label(path, out):
    with open_table(path) as source, write_table(out, source) as writer:
        for chunk in source.chunks():
            writer.write(chunk, {"group": [7] * len(chunk.values)})
    return out


def test_csv_changes_nothing_but_formulas(save, tmp_path):
    written = label(save(TEXT), tmp_path / "out.csv").read_text()
    formulas = ("=note", "=1+1", "-2+3")
    guarded = [[f"'{cell}" if cell in formulas else cell for cell in row] for row in ROWS]
    expected = [[*guarded[0], "group_2"], *([*row, "7"] for row in guarded[1:])]
    assert list(csv.reader(written.splitlines(keepends=True))) == expected


def test_a_dash_is_csv_on_standard_output(save, capsys):
    label(save("a;b\n-1,5;-$3\n"), "-")
    assert capsys.readouterr().out == "a;b;group\n-1,5;-$3;7\n"


def test_excel_gets_numbers_as_numbers_and_formulas_as_text(save, tmp_path):
    sheet = openpyxl.load_workbook(label(save(TEXT), tmp_path / "out.xlsx")).active
    assert [cell.value for cell in sheet[2]] == ["a", "007", -1.5, "=1+1", 7]
    assert (sheet["D2"].data_type, sheet["D5"].value) == ("s", "<r>&</r>")


@pytest.mark.parametrize("name", ["o.tsv", "o.csv.gz", "o.jsonl", "o.parquet", "o.xlsx"])
def test_every_format_reads_back(read, tmp_path, name):
    path = tmp_path / "in.parquet"
    table = {
        "ok": [True, None],
        "n": pa.array([5.1, None], pa.float32()),
        "day": [date(2024, 1, 31), None],
        "at": [datetime(2024, 1, 31, 5, 6, 7), None],
        "kind": pa.array(["a", "b"]).dictionary_encode(),
        "tags": [["x"], None],
    }
    pq.write_table(pa.table(table), path)
    assert read(label(path, tmp_path / name)) == read(path) | {"group": [7, 7]}


@pytest.mark.parametrize("name", ["o.csv", "o.jsonl", "o.parquet"])
def test_json_whose_keys_and_types_drift_is_written_whole(read, save, tmp_path, small_chunks, name):
    path = save('{"a": 1}\n' * 60 + '{"a": 1.5, "b": "x"}\n' * 30 + '{"a": "NA"}\n', "t.jsonl")
    assert read(label(path, tmp_path / name)) == read(path) | {"group": [7] * 91}


def test_json_cells_keep_their_own_types(save, tmp_path):
    out = label(save('{"a": 1}\n{"a": "NA"}\n', "t.jsonl"), tmp_path / "o.jsonl")
    assert [json.loads(line)["a"] for line in out.read_text().splitlines()] == [1, "NA"]


def test_what_excel_cannot_hold_is_refused_and_the_earlier_file_stays(save, monkeypatch):
    out = save("earlier", "out.xlsx")
    with pytest.raises(LimitError, match="32,767"):
        label(save("a,b\n1," + "x" * 32_768), out)
    monkeypatch.setattr(excel_write, "MAX_ROWS", 3)
    with pytest.raises(LimitError, match="rows"):
        label(save(TEXT), out)
    assert out.read_text() == "earlier"


def filled(path, predictions):
    with open_table(path) as source:
        (chunk,) = source.chunks()
    columns = read_frame(source.layout, chunk.frame, learning=False)
    fills = [
        fill_for(column, missing_in(column, 2), [predictions[column.name]])
        for column in columns
        if column.name in predictions
    ]
    return with_fills(chunk.raw, fills)


@pytest.mark.parametrize(
    ("known", "prediction", "spelled"),
    [
        ("1.200,50 €", 3456.789, "3.456,79 €"),
        ("$5", -2.6, "-$3"),
        (" 1.50", 2.0, "2.00"),
        ("1.5e-4", 0.000234, "0.00023"),
        ("1/31/2024", datetime(2024, 3, 4, 18), "3/5/2024"),
        ("31 Jan 2024 10:30", datetime(2024, 3, 4, 18), "04 Mar 2024 18:00"),
        ("TRUE", False, "FALSE"),
        ("red", "blue", "blue"),
    ],
)
def test_a_missing_value_is_filled_in_the_spelling_of_its_column(save, known, prediction, spelled):
    raw = filled(save(f"x;y\n{known};a\n?;NA\n"), {"x": prediction})
    assert raw.to_pydict() == {"x": [known, spelled], "y": ["a", "NA"]}


def test_filling_keeps_the_types_of_a_typed_file(tmp_path):
    table = pa.table({"n": [1, None], "x": [0.25, None], "ok": [True, None], "d": [date.min, None]})
    pq.write_table(table, tmp_path / "t.parquet")
    predictions = {"n": 2.6, "x": 1 / 3, "ok": False, "d": datetime(2024, 1, 1, 20)}
    raw = filled(tmp_path / "t.parquet", predictions)
    assert raw.schema == table.schema
    assert raw.to_pylist()[1] == {"n": 3, "x": 0.33, "ok": False, "d": date(2024, 1, 2)}
