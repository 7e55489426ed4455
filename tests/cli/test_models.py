"""learn, classify, impute, show and export."""

import json
import re
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from cobweb import ConceptTree


def test_learning_goes_on_without_the_same_identifiers(cobweb, people):
    Path("monday.csv").write_text(people(80))
    Path("tuesday.csv").write_text("kind;X;name\nk1;9,5;zed\nk2;20,5;zed\n")
    cobweb("learn monday.csv --model m --carry kind")
    result = cobweb("learn tuesday.csv --model m --carry kind")
    tree = ConceptTree.load("m")
    tree.check()
    assert (tree.root.count, tree.root.distribution("x").count) == (82, 82)
    assert tree.columns["name"] == "ignored"
    assert "name, because its heading says" in result.err
    assert "Learned 2 rows; m holds 82 rows" in result.out


def test_an_identifier_that_comes_in_a_later_file_is_left_out_too(cobweb, people):
    Path("first.csv").write_text("a,x\na0,1\na1,11\n")
    Path("later.csv").write_text(people(40))
    cobweb("learn first.csv --model m")
    cobweb("learn later.csv --model m --keep id")
    tree = ConceptTree.load("m")
    assert (set(tree.kinds), list(tree.left_out)) == ({"id", "a", "b", "c", "x", "kind"}, ["name"])


@pytest.mark.parametrize("option", ["--acuity 2", "--carry x", "--keep name", "--weight x=2"])
def test_a_models_options_cannot_be_changed(cobweb, refusal, people, option):
    Path("t.csv").write_text(people(40))
    cobweb("learn t.csv --model m")
    assert option.split()[0] in refusal(f"learn t.csv --model m {option}")


def test_a_bad_file_leaves_the_model_as_it_was(cobweb, refusal, people, streamed):
    Path("t.csv").write_text(people(40))
    Path("bad.csv").write_text(people(1000) + "1,zed,a0,b0,c0,007,k0\n")
    cobweb("learn t.csv --model m")
    before = Path("m").read_bytes()
    assert "line 1002" in refusal("learn bad.csv --model m")
    assert "shares no column" in refusal("learn penguins.csv --model m")
    assert Path("m").read_bytes() == before


def test_classify_reads_a_file_as_the_model_did(cobweb):
    Path("t.csv").write_text("zip,kg\n02134,1\n90210,9\n10001,5\n")
    Path("new.csv").write_text('kg,zip,unused\n,90210,"1,234"\n5,,"1,235"\n')
    cobweb("learn t.csv --model m")
    tree = ConceptTree.load("m")
    lines = cobweb("classify new.csv --model m").json_lines
    for line, row in zip(lines, [{"zip": "90210"}, {"kg": 5}], strict=True):
        expected = tree.classify(row)
        assert (line["leaf"], tuple(line["path"])) == (expected.leaf, expected.path)
        assert [tuple(level["probabilities"]) for level in line["levels"]] == [
            level.conditional_probabilities for level in expected.levels
        ]


def test_a_model_from_python_keeps_its_own_values(cobweb):
    rows = [
        {0: True, "code": 7, "word": " Red", "mark": "?", "day": date(2024, 1, 1)},
        {0: False, "code": 8, "word": "Blue", "mark": "!", "day": date(2024, 6, 1)},
    ]
    tree = ConceptTree(nominal="code", carry="day")
    tree.learn_many(rows)
    tree.save("m")
    Path("t.csv").write_text(
        "0,code,word,mark,day\nTRUE,7,red,?,2024-01-01\nFalse,8.0,Blue,!,2024-06-01\n"
    )
    levels = [line["levels"] for line in cobweb("classify t.csv --model m").json_lines]
    assert [tuple(level[0]["log2_joint_probabilities"]) for level in levels] == [
        tree.classify(row).levels[0].log2_joint_probabilities for row in rows
    ]
    Path("holes.csv").write_text("0,code,word,day\n,,Red,\n")
    assert "true,7,Red,2024-" in cobweb("impute holes.csv --model m --out -").out
    Path("more.csv").write_text("code,word\n9,Blue\n")
    for file in ("t.csv", "t.csv", "more.csv"):
        cobweb(f"learn {file} --model m")
    root = ConceptTree.load("m").root
    assert set(root.distributions) == set(rows[0])
    assert {name: set(root.distribution(name)) for name in (0, "code", "word")} == {
        0: {True, False},
        "code": {7, 8, 9},
        "word": {" Red", "Blue"},
    }


def test_a_model_of_an_array_reads_a_file_with_no_header(cobweb, refusal):
    array = np.array([[5.0, 7, 2], [0, 1, 9], [3, 3, 3]])
    tree = ConceptTree().fit(array)
    tree.save("m")
    np.savetxt("t.csv", array, "%g", ",")
    assert "--no-header" in refusal("classify t.csv --model m")
    lines = cobweb("classify t.csv --model m --no-header").json_lines
    assert [line["leaf"] for line in lines] == [
        tree.classify(dict(enumerate(row))).leaf for row in array
    ]


def test_impute_fills_every_hole_and_changes_nothing_else(cobweb, rows_in):
    result = cobweb("impute penguins.csv --out o.csv")
    pairs = [
        (cell, after[name])
        for before, after in zip(rows_in("penguins.csv"), rows_in("o.csv"), strict=True)
        for name, cell in before.items()
    ]
    assert all(after == before if before else after for before, after in pairs)
    assert f"Filled {sum(not before for before, _ in pairs)} holes" in result.out


def test_impute_spells_a_guess_as_its_column_is_spelled(cobweb, rows_in):
    known = "kind;price;ok;size\n" + "a;1,50 €;TRUE;S\nb;90,00 €;FALSE;L\n" * 20
    Path("t.csv").write_text(known + "b;?;NA;\n", encoding="utf-8")
    cobweb("impute t.csv --out o.csv --ordinal size=S,M,L")
    guess = rows_in("o.csv", ";")[-1]
    assert (guess["ok"], guess["size"]) == ("FALSE", "L")
    assert guess["price"][0] in "89"
    assert (guess["price"][2], guess["price"][5:]) == (",", " €")


def test_impute_fills_an_identifier_only_if_it_is_kept(cobweb, rows_in):
    lines = [f"key{n},cabin{min(n, 25)},{'xy'[n >= 25]}" for n in range(30)]
    Path("t.csv").write_text("\n".join(["key,cabin,deck", *lines, ",,y"]))
    result = cobweb("impute t.csv --out o.csv")
    assert rows_in("o.csv")[-1] == {"key": "", "cabin": "", "deck": "y"}
    assert "'cabin' keeps its 1 hole: --keep" in result.err
    cobweb("impute t.csv --out o.csv --keep cabin")
    assert rows_in("o.csv")[-1] == {"key": "", "cabin": "cabin25", "deck": "y"}


def groups_on(page):
    text = Path(page).read_text(encoding="utf-8")
    return json.loads(re.search("application/json[^>]*>(.*?)</script>", text, re.S)[1])["groups"]


@pytest.mark.parametrize("k", ["", "-k 5"])
def test_a_model_keeps_its_groups(cobweb, refusal, rows_in, k):
    cobweb(f"cluster penguins.csv {k} --model m --out o.csv --html first.html")
    lines = cobweb("classify penguins.csv --model m").json_lines
    assert [(line["group"], line["probability"]) for line in lines] == [
        (int(row["group"]), float(row["probability"])) for row in rows_in("o.csv")
    ]
    cobweb("export m again.html")
    assert groups_on("again.html") == groups_on("first.html")
    assert "classify" in refusal("cluster penguins.csv --model m")


def test_classify_gives_groups_of_a_learned_model_only_with_k(cobweb):
    cobweb("learn penguins.csv --model m")
    assert "group" not in cobweb("classify penguins.csv --model m").json_lines[0]
    lines = cobweb("classify penguins.csv --model m -k 2").json_lines
    assert {line["group"] for line in lines} == {0, 1}


def test_show_prints_the_concepts_down_to_a_depth(cobweb):
    cobweb("learn penguins.csv --model m")
    root = ConceptTree.load("m").root
    top = cobweb("show m --depth 1").out.splitlines()[1:]
    assert [line.partition("): ")[2] for line in top] == [c.describe() for c in root.children]
    below = sum(len(child.children) for child in root.children)
    assert len(cobweb("show m").out.splitlines()) == 1 + len(top) + below


def test_export_and_html_write_their_files(cobweb, refusal):
    cobweb("cluster penguins.csv -k 3 --model m --html page.html")
    cobweb("export m tree.json --depth 1")
    assert "flipper_length_mm" in Path("page.html").read_text(encoding="utf-8")
    nodes = json.loads(Path("tree.json").read_text(encoding="utf-8"))["nodes"]
    assert len(nodes) == 1 + len(ConceptTree.load("m").root.children)
    assert ".graphml" in refusal("export m tree.bmp")


@pytest.mark.parametrize("line", ["show {}", "export {} t.dot", "classify t.csv --model {}"])
def test_a_missing_or_foreign_model_is_named(refusal, line):
    for model in ("absent", "penguins.csv"):
        assert model in refusal(line.format(model))
