import csv
import gzip
import io
import random
import unicodedata

import pytest

from cobweb.cli import main
from cobweb.errors import CobwebError, LimitError
from cobweb.files import open_table, options

CLEAN = "city,size,ok\nZürich,1.5,yes\nKöln,2,no\nZürich,30.25,no\n"
VALUES = {"city": ["Zürich", "Köln", "Zürich"], "size": [1.5, 2, 30.25], "ok": ["yes", "no", "no"]}
SAVED_AS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "gzipped": gzip.compress(CLEAN.encode(), mtime=0),
    "title": "Cities, by size\n\n" + CLEAN,
    "padded title": "Cities,,\nExported,today,\n,,\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("yes\n", "yes\n\n  \n,,\n") + "\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace(",no", ', "no"'),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, way):
    assert read(SAVED_AS[way]) == VALUES


@pytest.mark.parametrize("seed", range(12))
def test_cells_and_line_numbers_survive_any_chunk_boundary(save, small_chunks, seed):
    rng = random.Random(seed)
    words = ["a", "b,c", 'say "hi"', "é"]
    if seed % 2:
        words += ["two\nlines", "x\r\n\r\ny"]
    rows = [[f"r{n}", rng.choice(words), rng.choice(words)] for n in range(150)]
    text = io.StringIO(newline="")
    lines = []
    writer = csv.writer(text, lineterminator=rng.choice(["\n", "\r\n"]))
    writer.writerow(["id", "left", "right"])
    for row in rows:
        if rng.random() < 0.1:
            text.write("\n")
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow(row)
    with open_table(save(text.getvalue())) as source:
        chunks = list(source.chunks())
    assert len(chunks) > 3
    assert [list(row.values()) for chunk in chunks for row in chunk.raw.to_pylist()] == rows
    assert [line for chunk in chunks for line in chunk.lines] == lines


def test_a_quote_inside_a_cell_is_text(read):
    text = 'a,b\n5" disk,1\n"x\ny",2\nz,3\n'
    assert read(text) == {"a": ['5" disk', "x\ny", "z"], "b": [1, 2, 3]}


def test_the_first_accent_may_come_late(read, small_chunks):
    text = "name,n\n" + "plain,1\n" * 200 + "café,2\n"
    assert read(text.encode("cp1252"))["name"][-1] == "café"


TOWNS = {
    "cp1250": ["miasto", "Łódź", "Kraków", "Gdańsk"],
    "cp1251": ["город", "Москва", "Казань", "Омск"],
    "cp1252": ["ciudad", "Málaga", "Logroño", "León"],
    "cp1254": ["şehir", "İzmir", "Muğla", "Eskişehir"],
    "gbk": ["城市", "北京", "上海", "广州"],
    "shift-jis": ["都市", "東京", "大阪", "さいたま"],
}


@pytest.mark.parametrize("encoding", TOWNS)
def test_a_windows_encoding_is_found_told_and_written_back(save, capsys, encoding):
    name, *towns = TOWNS[encoding]
    lines = [f"{name},n", *(f"{town},{n % 7}" for n, town in enumerate(towns * 8))]
    path = save("\n".join([*lines, ""]).encode(encoding))
    with open_table(path) as source:
        assert next(source.chunks()).raw[name].to_pylist() == towns * 8
    out = path.with_name("out.csv")
    assert main(["cluster", str(path), "-k", "3", "--out", str(out)]) == 0
    assert "give --encoding" in capsys.readouterr().err
    written = out.read_bytes().decode(encoding).splitlines()
    assert [",".join(line.split(",")[:2]) for line in written] == lines


@pytest.mark.parametrize(
    ("encoding", "cells"),
    [
        *(("cp1252", [cell]) for cell in ("Muñoz", "naïve", "Giosuè", "£5", "25°C", "it\u2019s")),
        ("cp1251", ["Москва", "Казань", "Омск"]),
        ("gbk", ["北京", "上海", "广州"]),
        ("cp949", ["서울", "부산", "대구"]),
    ],
)
def test_a_few_cells_among_many_plain_ones_show_the_encoding(read, encoding, cells):
    names = ["Taylor", "Jenkins", "Lake Marissa"] * 200 + cells
    text = "name,n\n" + "".join(f"{name},{n}\n" for n, name in enumerate(names))
    assert read(text.encode(encoding))["name"][-len(cells) :] == cells


def test_an_encoding_may_be_given(read):
    assert read(CLEAN.encode("cp850"), encoding="cp850") == VALUES
    assert read(CLEAN.replace("city", '"city"').encode("utf-8-sig"), encoding="utf-8") == VALUES
    with pytest.raises(CobwebError, match="line 2 is not utf-8 text"):
        read(CLEAN.encode("cp1252"), encoding="utf8")
    with pytest.raises(CobwebError, match="line 1 is not utf-16 text"):
        read(b"a,b\n1,2\n", encoding="utf-16")
    with pytest.raises(CobwebError, match="--encoding takes"):
        read(CLEAN, encoding="hex")


@pytest.mark.parametrize("padding", range(55, 62))
def test_half_a_character_does_not_decide_the_encoding(read, small_chunks, padding):
    cell = "x" * padding + "東"
    assert read(f"name\n{cell}\nplain\n", header=True)["name"] == [cell, "plain"]


def test_a_single_column_is_a_table(read):
    assert read("colour\nred\nblue\n") == {"colour": ["red", "blue"]}


def test_a_file_with_no_header_is_recognised_by_its_repeats(read):
    values = read("39, State, Male\n50, Private, Male\n38, State, Female\n")
    assert values["column 1"] == [39, 50, 38]


def test_numbers_alone_could_be_names_or_data(read):
    with pytest.raises(CobwebError, match="--no-header"):
        read("1.5,2\n3,4\n")
    assert read("1.5,2\n3,4\n", header=False) == {"column 1": [1.5, 3], "column 2": [2, 4]}
    assert read("1.5,2\n3,4\n", header=True) == {"1.5": [3], "2": [4]}


def test_years_and_an_unnamed_index_make_a_header(read):
    assert list(read("land,2019,2020\nPeru,4,5\nChad,6,7\n")) == ["land", "2019", "2020"]
    assert list(read(",a\n0,x\n1,y\n")) == ["column 1", "a"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,b,c\n1,"x\ny",3\n\n4,5\n6,7,8\n', "line 5 has 2 cells"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells"),
        ("a,b\nx,y,z\nu,v,w\np,q,r\n", "line 2"),
        ('a,b\n1,x\n2,"y\n3,z\n', "quote opened on line 3"),
        ('a,b\n1,"x\n2,y\n3,"z"\n4,w\n', "quote opened on line 2"),
        ("name\nSmith, J\nLee, K\nDoe, A\n", "line 1 has too few cells"),
        ("\0" * 50, "invisible"),
        ("a,b\n", "no rows"),
        ("", "no rows"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "line 4 adds up the rows above"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(read, text, message):
    with pytest.raises(CobwebError, match=message):
        read(text)


def test_input_past_a_limit_is_refused(read, monkeypatch):
    with pytest.raises(LimitError, match="line 2"):
        read("a,b\n" + "x" * (options.MAX_LINE + 1))
    with pytest.raises(LimitError, match="columns"):
        read("\n".join([",".join(f"c{n}" for n in range(options.MAX_FILE_COLUMNS + 1))] * 2))
    monkeypatch.setattr(options, "GZIP_ALLOWANCE", 1000)
    with pytest.raises(LimitError, match="unpacked"):
        read(gzip.compress(b"a,b\n" + b"1,2\n" * 500_000))


@pytest.mark.parametrize("cell", ['"Hi" she said', '"Hi, ""you""" she said', '"A"-"B"'])
def test_a_cell_that_goes_on_after_its_quote_is_kept_as_written(read, cell):
    table = read(f'id,said,to\n1,{cell},"x, y"\n2,"plain",z\n')
    assert (table["said"], table["to"]) == ([cell, "plain"], ["x, y", "z"])
