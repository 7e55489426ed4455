import json
from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cobweb.errors import CobwebError, LimitError
from cobweb.files import open_table

NAMES = ["ok", "code", "size", "day"]
ROWS = [
    [True, 1, 5.1, date(2024, 1, 31)],
    [False, None, None, None],
    [True, 20, 2, date(2024, 2, 1)],
]
VALUES = {
    "ok": ["true", "false", "true"],
    "code": ["1", None, "20"],
    "size": [5.1, None, 2],
    "day": [datetime(2024, 1, 31), None, datetime(2024, 2, 1)],
}
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
ARFF = """% a comment
@relation r
@attribute ok {false,true}
@attribute code integer
@attribute size numeric
@attribute day date "yyyy-MM-dd"
@data
true,1,5.1,2024-01-31
{1 ?, 2 ?, 3 ?}
true,20,2,2024-02-01
"""
TEXTS = {
    "t.csv": "ok,code,size,day\nTrue,1.0,5.1,2024-01-31\nFalse,,,\nTrue,20.0,2,2024-02-01\n",
    "t.json": json.dumps(RECORDS, default=str, indent=1),
    "wrapped.json": json.dumps({"count": 3, "data": RECORDS}, default=str),
    "columns.json": json.dumps({n: [r[n] for r in RECORDS] for n in NAMES}, default=str),
    "t.jsonl": "\n".join(json.dumps(record, default=str) for record in RECORDS),
    "t.arff": ARFF,
}


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("name", TEXTS)
def test_text_formats_give_the_same_values(read, name):
    assert read(TEXTS[name], name, nominal=["code"]) == VALUES


@pytest.mark.parametrize("name", ["t.csv", "t.json", "t.jsonl", "t.arff"])
def test_the_content_tells_the_format_when_the_name_does_not(read, name):
    assert read(TEXTS[name], "t.dat", nominal=["code"]) == VALUES


def test_parquet_gives_the_same_values(read, tmp_path):
    table = pa.Table.from_pylist(RECORDS)
    table = table.set_column(2, "size", table["size"].cast(pa.float32()))
    pq.write_table(table, tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet", nominal=["code"]) == VALUES


def test_a_workbook_gives_the_same_values(read, tmp_path):
    path = save_workbook(tmp_path / "t.xlsx", data=[["Title"], [], NAMES, *ROWS], more=[["a"], [1]])
    assert read(path, nominal=["code"]) == VALUES
    assert read(path, sheet="more") == {"a": [1]}
    with pytest.raises(CobwebError, match=r"--sheet.*'more'"):
        read(path, sheet="less")


def test_a_workbook_column_may_mix_numbers_and_text(read, tmp_path):
    rows = [["a", "b"], [1.234, "x"], [], ["N/A", "y"], ["2,5", "z"]]
    assert read(save_workbook(tmp_path / "t.xlsx", data=rows))["a"] == [1.234, None, 2.5]
    with_word = save_workbook(tmp_path / "t.xlsx", data=[*rows, ["oops", "w"]])
    assert read(with_word)["a"] == [1.234, None, 2.5, None]


def test_a_sheet_with_vast_bounds_is_refused_before_loading(read, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "x"
    book.active["XFD100000"] = "x"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(LimitError, match="cells"):
        read(tmp_path / "t.xlsx")


@pytest.mark.parametrize("rows", [2, 700])
def test_nested_objects_become_dotted_columns(read, rows):
    text = '{"a": {"b": 1, "c": {"d": "x"}}, "day": "2024-01-31"}\n' * rows + '{"a": null}\n'
    assert read(text, "t.jsonl") == {
        "a.b": [1] * rows + [None],
        "a.c.d": ["x"] * rows + [None],
        "day": [datetime(2024, 1, 31)] * rows + [None],
    }


def test_json_lines_may_bring_a_key_or_a_fraction_late(read):
    values = read('{"a": 1}\n' * 700 + '{"a": 1.5, "b": [1, 2]}\n', "t.jsonl")
    assert (values["a"][-2:], values["b"][-2:]) == ([1, 1.5], [None, ["1", "2"]])


def test_a_declared_category_is_nominal(save):
    with open_table(save("@relation r\n@attribute a {1,2}\n@data\n1\n2\n", "t.arff")) as source:
        assert source.layout.describe() == {"a": "nominal"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", '{"a": 1}\n\n{"a": \n', "line 3 is not valid JSON"),
        ("t.jsonl", '{"a": 1}\n[1]\n', "line 2 is not one JSON object"),
        ("t.jsonl", '{"a": 1}\n' * 700 + '{"a": 1, "a": 2}\n', "line 701.*'a' twice"),
        ("t.jsonl", '{"a.b": 1, "a": {"b": 2}}\n', "named 'a.b'"),
        ("t.jsonl", '{"a": "\\ud800"}\n', "half of a character"),
        ("t.jsonl", '{"a":' * 40 + "1" + "}" * 40, "nesting"),
        ("t.json", "[" * 100_000, "nesting"),
        ("t.json", "[]", "no rows"),
        ("t.arff", ARFF + "maybe,1,1,?\n", "line 11 .* not a declared value"),
        ("t.parquet", "a,b\n1,2\n", "not Parquet"),
        ("t.xlsx", "a,b\n1,2\n", "workbook"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_refused_with_its_cause(read, name, content, message):
    with pytest.raises(CobwebError, match=message):
        read(content, name)


def test_a_key_that_starts_null_keeps_its_later_values(read):
    assert read('{"a": 1, "b": null}\n' * 700 + '{"a": 1, "b": 2}\n', "t.jsonl")["b"][-1] == 2
