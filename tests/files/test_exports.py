"""Files as survey tools, Excel, Weka and pandas write them."""

import json
import re
import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from support import run_python

from cobweb.cli import main
from cobweb.errors import LimitError
from cobweb.files import open_table

ANSWERS = "".join(
    f"{n},{'Tent' if n % 2 else ''},{'Rope' if n % 3 else ''},{20 + n}\n" for n in range(12)
)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (
            "id,Gear?,,Age\n,Own a tent,Own a rope,Response\n",
            "id|Gear?: Own a tent|Gear?: Own a rope|Age",
        ),
        ("id,Gear?,Gear?,Age\nid,tent?,rope?,years\n", "id|Gear?: tent?|Gear?: rope?|Age"),
        (",Gear,,Body\nid,kind,kind 2,kind\n", "id|Gear: kind|Gear: kind 2|Body"),
        ('ID,Q1,Q2,Q3\nWho,"A tent, too?",A rope?,How old?\n', "ID|Q1|Q2|Q3"),
        (
            "ID,Q1,Q2,Q3\nWho,a,b,c\n" + ",".join(['"{""ImportId"":""q""}"'] * 4) + "\n",
            "ID|Q1|Q2|Q3",
        ),
        ("id,Other,Other,Other.1\n", "id|Other|Other.2|Other.1"),
    ],
)
def test_headers_of_several_rows_and_repeated_names(read, save, header, names):
    table = read(header + ANSWERS)
    assert list(table) == names.split("|")
    assert list(table.values())[3] == list(range(20, 32))
    path = save(header + ANSWERS)
    out = path.with_name("o.csv")
    assert main(["cluster", str(path), "-k", "1", "--out", str(out)]) == 0
    assert list(read(out))[:4] == list(table)
    assert len(out.read_text().splitlines()) == len(path.read_text().splitlines())


def test_a_first_record_of_rare_values_is_no_header(read):
    assert len(read("a,b,c\nx,y,1\n" + "p,q,2\n" * 9)["a"]) == 10
    assert len(read("a,b\nx,y\n" + "p,q\n" * 9)["a"]) == 10


@pytest.mark.parametrize(
    "first",
    ["north,unknown,1", "north,unknown,pending", "far north,tbc,tbc", ",<0.5,>90", ",1.2K,3M"],
)
def test_a_first_record_with_a_word_for_its_numbers_is_no_header(save, first):
    records = "".join(f"{['south', 'east'][n % 2]},{n},{n / 2}\n" for n in range(20))
    for width in (2, 3):
        lines = f"region,sales,cost\n{first}\n{records}".splitlines()
        text = "\n".join(",".join(line.split(",")[:width]) for line in lines)
        with open_table(save(text)) as source:
            assert sum(map(len, source.chunks())) == 21


def test_a_first_record_that_comes_again_is_no_header(save):
    records = "".join(f"{n},{n / 2}\n" for n in range(20))
    with open_table(save(f"rain,snow\nT,T\n{records}T,T\n")) as source:
        assert sum(map(len, source.chunks())) == 22


@pytest.mark.parametrize("second", [",kg,kg", "name,kg,cm", "Where do you live?,How many,How many"])
def test_units_or_questions_above_numbers_are_a_header(save, second):
    records = "".join(f"{['south', 'east'][n % 2]},{n},{n / 2}\n" for n in range(20))
    with open_table(save(f"region,a,b\n{second}\n{records}")) as source:
        assert sum(map(len, source.chunks())) == 20


def workbook(tmp_path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


def test_error_cells_are_missing_with_a_notice(read, save, tmp_path):
    rows = [["a", "b"], [1, "x"], ["#DIV/0!", "y"], ["#VALUE!", "x"], [2, "y"]]
    for path in (workbook(tmp_path, rows), save("\n".join(f"{a},{b}" for a, b in rows))):
        assert read(path)["a"] == read(path, missing=["-1"])["a"] == [1, None, None, 2]
        with open_table(path) as source:
            list(source.chunks())
            assert ["error cells" in notice for notice in source.notices] == [True]


def test_merged_cells_hold_their_value_but_titles_and_notes_stay_what_they_are(read, tmp_path):
    rows = [["Sales"], ["region", "Units", None], [None, "2023 a", "2024 a"]]
    rows += [["north", 1, 2], [None, 3, None], [None, 5, 6]] * 2 + [["Source: ERP"]]
    path = workbook(
        tmp_path, rows, ["A1:C1", "A2:A3", "B2:C2", "A4:A6", "A7:A9", "B5:C5", "A10:C10"]
    )
    assert read(path) == {
        "region": ["north"] * 6,
        "Units: 2023 a": [1, 3, 5] * 2,
        "Units: 2024 a": [2, 3, 6, 2, None, 6],
    }


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (parts | {member: change(parts[member])}).items():
            archive.writestr(name, data)


@pytest.mark.parametrize("stated", [b"A1", b"A1:B2", b"C5:D6", b"A1:XFD1048576"])
def test_a_wrong_dimension_loses_no_rows(read, tmp_path, stated):
    path = workbook(tmp_path, [["a", "b"], *([n, "x"] for n in range(30))])

    def restate(xml):
        return re.sub(rb'(dimension ref=")[^"]*', rb"\g<1>" + stated, xml)

    rewrite(path, "xl/worksheets/sheet1.xml", restate)
    assert read(path)["a"] == list(range(30))


def test_a_workbook_of_one_long_shared_text_is_refused_before_loading(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["x"] * 60_000)
    rewrite(
        tmp_path / "t.xlsx",
        "xl/sharedStrings.xml",
        lambda xml: xml.replace(b">x<", b">" + b"x" * 32_000 + b"<"),
    )
    with pytest.raises(LimitError, match="500,000,000 bytes of text"):
        read(tmp_path / "t.xlsx")


def test_json_lines_with_thousands_of_rare_keys_take_little_memory(save):
    lines = (json.dumps({"g": "b" if n % 2 else "a", f"k{n % 5000}": n % 3}) for n in range(20_000))
    path = save("\n".join(lines), "t.jsonl")
    before = pa.total_allocated_bytes()
    with open_table(path) as source:
        (chunk,) = source.chunks()
        assert pa.total_allocated_bytes() - before < 20e6
        assert sum(map(len, chunk.frame.columns)) == 40_000
        assert source.layout.describe()["k7"] == "nominal"


ARFF = """@relation 'a b' % named
@attribute 'due date' date "yy-MM-dd HH:mm"
@attribute "an integer count" integer % of things
@attribute it's { 'x, y', z } % low < 100
@attribute note string
@data
"03-04-05 06:07", 1.5, 'x, y', '100% \\'so\\'' % a remark
'99-12-31 00:00'\t2 z plain {0.5}
{1 3, 3 ?}, {2}
"""


def test_arff_as_weka_takes_it(read):
    assert read(ARFF.replace("it's", "'it\\'s'"), "t.arff") == {
        "due date": [datetime(2003, 4, 5, 6, 7), datetime(1999, 12, 31), datetime(1970, 1, 1)],
        "an integer count": [1.5, 2, 3],
        "it's": ["x, y", "z", "x, y"],
        "note": ["100% 'so'", "plain", None],
    }


FRAME = pd.DataFrame({"word": ["a", "b", "a"], "x": [1.5, 2, 3], "year": [2023, 2023, 2024]})


@pytest.mark.parametrize("orient", ["split", "index", "columns", "records"])
@pytest.mark.parametrize("index", [[0, 1, 2], ["p", "q", "r"]])
def test_json_in_the_forms_of_pandas(read, orient, index):
    table = read(FRAME.set_axis(index).to_json(orient=orient), "t.json")
    keeps_index = index != [0, 1, 2] and orient != "records"
    assert table.pop("index", None) == (index if keeps_index else None)
    assert table == FRAME.to_dict("list")


def test_a_partitioned_folder_opens_and_takes_no_output(read, tmp_path, capsys):
    folder = tmp_path / "t.parquet"
    FRAME.to_parquet(folder, partition_cols=["year"])
    assert read(folder) == FRAME.to_dict("list")
    assert main(["cluster", str(folder), "--out", str(folder / "o.parquet")]) == 1
    assert "within the input" in capsys.readouterr().err


def test_periods_are_dates_though_pandas_is_not_yet_loaded(tmp_path):
    pd.DataFrame({"q": pd.period_range("2024Q2", periods=2, freq="Q")}).to_parquet(tmp_path / "t")
    code = """
import sys, cobweb.files
with cobweb.files.open_table(sys.argv[1]) as source:
    print(*next(source.chunks()).values["q"].to_pylist())"""
    assert run_python(code, tmp_path / "t").stdout == "2024-04-01 00:00:00 2024-07-01 00:00:00\n"
