import errno
import io
import json
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from cobweb import ConceptTree, datasets
from cobweb.metrics import adjusted_rand_index


def test_the_table_gives_each_group_in_full_within_80_columns(cobweb):
    groups = cobweb("cluster penguins.csv --label class --json").json["groups"]
    result = cobweb("cluster penguins.csv --label class")
    for group in groups:
        row = rf"^{group['number']}  {re.escape(group['name'])} +{group['size']} +\d+% +[\d.]+$"
        assert re.search(row, result.out, re.MULTILINE)
        assert all(part in result.out for part in group["description"].split("; "))
    assert f"Chose {len(groups)} groups" in result.out
    assert "by class: Gentoo 100%" in result.out
    assert "adjusted Rand index" in result.out
    assert max(map(len, (result.out + result.err).splitlines())) <= 80
    assert "categories  island, sex" in result.err
    assert "\x1b" not in result.out + result.err


def test_identifiers_are_left_out_with_the_reason_and_never_stored(cobweb, people):
    Path("people.csv").write_text(people(80))
    result = cobweb("cluster people.csv --json --label kind --model m")
    assert result.json["columns"] == {
        **dict.fromkeys(["id", "name"], "ignored"),
        **dict.fromkeys("abc", "nominal"),
        "x": "numeric",
        "kind": "carried",
    }
    assert "id, because it counts the rows" in result.err
    assert "--keep" in result.err
    assert b"person7" not in Path("m").read_bytes()
    assert cobweb("cluster people.csv --json --keep id").json["columns"]["id"] == "numeric"


@pytest.mark.parametrize("is_large", [False, True])
def test_what_is_printed_is_what_is_written(cobweb, people, rows_in, request, is_large):
    if is_large:
        request.getfixturevalue("streamed")
    Path("people.csv").write_text(people(1200, noise=0.6))
    printed = cobweb("cluster people.csv -k 5 --label kind --json --out o.csv --model m").json
    written = rows_in("o.csv")
    tree = ConceptTree.load("m")
    assert [list(row.values())[:-4] for row in written] == [
        list(row.values()) for row in rows_in("people.csv")
    ]
    assert list(written[0])[-4:] == ["group", "group_name", "probability", "leaf"]
    counts = Counter((int(row["group"]), row["kind"]) for row in written)
    table = [[counts[group, f"k{kind}"] for kind in range(4)] for group in range(5)]
    assert [group["size"] for group in printed["groups"]] == list(map(sum, table))
    assert printed["agreement"]["adjusted_rand_index"] == adjusted_rand_index(table)
    assert all(0.2 <= float(row["probability"]) <= 1 for row in written)
    assert all(tree[int(row["leaf"])].is_leaf for row in written)
    assert (len(tree.graph) <= 60) == is_large


def test_a_large_file_sorted_by_group_gives_its_groups(cobweb, people, streamed):
    Path("sorted.csv").write_text(people(3000))
    found = cobweb("cluster sorted.csv --label kind --json").json
    assert (found["rows"], found["k"], found["columns"]["name"]) == (3000, 4, "ignored")
    assert found["agreement"]["adjusted_rand_index"] > 0.95


def test_a_small_file_gives_the_tree_that_fit_and_arrange_give(cobweb):
    cobweb("cluster penguins.csv -k 1 --model m --seed 3 --acuity 0.5 --weight sex=2")
    fitted = ConceptTree(seed=3, acuity=0.5, weights={"sex": 2}).fit(datasets.load("penguins"))
    fitted.arrange(1)
    assert set(ConceptTree.load("m").graph.edges) == set(fitted.graph.edges)


def test_standard_input_is_labelled_on_standard_output(cobweb, monkeypatch):
    piped = io.TextIOWrapper(io.BytesIO(Path("penguins.csv").read_bytes()))
    monkeypatch.setattr(sys, "stdin", piped)
    result = cobweb("cluster - -k 2 --out -")
    assert len(result.out.splitlines()) == 345
    assert "rows  share  stability" in result.err


def test_cell_text_cannot_control_or_restyle_the_terminal(cobweb):
    Path("t.csv").write_text("c\x1b[2J,d\n" + "[bold]:smile:,\x1b[31mx\n" * 5 + "plain,y\n" * 4)
    result = cobweb("cluster t.csv -k 2 --model m")
    for text in (result.out, cobweb("show m").out):
        assert "[bold]:smile:" in text
        assert r"\x1b[31mx" in text
        assert "\x1b" not in text + result.err


def test_carried_columns_of_any_kind_are_summed_up(cobweb):
    lines = [f"{'xy'[n % 2]},{n * n},2024-03-{n % 2 + 10},{'SL'[n % 2]}" for n in range(40)]
    Path("t.csv").write_text("\n".join(["a,price,day,size", *lines]))
    line = "cluster t.csv -k 2 --label price --carry day --carry size --ordinal size=s,m,l"
    result = cobweb(line)
    assert "agreement is not measured" in result.err
    assert all(t in result.out for t in ("by price: ", "around 2024-03-11", "by size: l 100%"))


def test_an_engine_warning_is_a_plain_notice(cobweb):
    Path("t.csv").write_text("a,b\nx,p\ny,q\nx,p\n")
    assert "note: made 2 groups, not 5" in cobweb("cluster t.csv -k 5 --header").err


def test_a_key_that_comes_late_can_be_the_label(cobweb, streamed):
    Path("t.jsonl").write_text('{"a": "x"}\n' * 1500 + '{"a": "y", "late": "z"}\n' * 10)
    assert cobweb("cluster t.jsonl -k 2 --label late --json").json["agreement"]["rows"] == 10


@pytest.mark.parametrize("is_large", [False, True])
def test_an_engine_error_names_the_line(refusal, people, request, is_large):
    if is_large:
        request.getfixturevalue("streamed")
    Path("t.csv").write_text(people(1000) + "1000,zed,a9,b0,c0,1,k0\n")
    assert "line 1002, column 'a': 'a9'" in refusal("cluster t.csv --ordinal a=a0,a1,a2,a3")


@pytest.mark.parametrize(
    ("option", "content", "kinds"),
    [
        ("--day-first", "a\n01/02/2024\n03/02/2024\n", {"a": "date"}),
        ("--decimal ,", 'a\n"1,234"\n"2,345"\n', {"a": "numeric"}),
        ("--missing ?,$3", "a\n" + "€1\n€2\n" * 9 + "$3\n" * 4, {"a": "numeric"}),
        ("--nominal a", "a\n" + "€1\n€2\n" * 9 + "$3\n" * 4, {"a": "nominal"}),
        ("--no-header", "1.5\n2.5\n7\n", {"column 1": "numeric"}),
    ],
)
def test_the_option_that_a_refusal_names_settles_it(cobweb, refusal, option, content, kinds):
    Path("t.csv").write_text(content)
    assert option.split()[0] in refusal("cluster t.csv")
    assert cobweb(f"cluster t.csv -k 1 --json {option}").json["columns"] == kinds


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("nowhere.csv", "cannot read nowhere.csv"),
        ("penguins.csv --label clas", "the nearest is 'class'"),
        ("penguins.csv --keep yeer", "the nearest is 'year'"),
        ("penguins.csv --ignore sex --label sex", "both ignore and carry"),
        ("penguins.csv --weight sex", "income=2"),
        ("penguins.csv --weight sex=much", "takes a number"),
        ("penguins.csv --objective luck", "'guesses' or 'information'"),
        ("penguins.csv --out o.txt", ".csv"),
        ("penguins.csv --html o.csv", ".html"),
        ("penguins.csv --model no/m", "no folder"),
        ("penguins.csv --out - --json", "standard output"),
        ("one.csv --ignore a", "no column left"),
        ("one.csv --label a", "no column left"),
    ],
)
def test_a_mistake_gets_one_line(refusal, line, cause):
    Path("one.csv").write_text("a\n1\n2\n")
    assert cause in refusal(f"cluster {line}")


def test_a_misspelt_option_gets_one_line(refusal):
    assert "--label" in refusal("cluster penguins.csv --lable class", status=2)


def test_mistaken_options_are_explained(refusal):
    assert refusal("cluster penguins.csv -k 0", status=2).endswith(". See --help.")
    for option in ("--ignore", "--carry"):
        assert "repeat the option" in refusal(f"cluster penguins.csv {option} sex,island")


@pytest.mark.parametrize("line", ["--help", "cluster --help"])
def test_help_shows_no_value_for_a_flag(cobweb, line):
    text = cobweb(line).out
    assert "Show this message" in text
    assert "bool" not in text


def test_a_label_of_a_few_numbers_is_a_category_unless_declared(cobweb):
    Path("t.csv").write_text(
        "x,kind\n" + "".join(f"{n % 3 * 50 + n % 7},{n % 3}\n" for n in range(90))
    )
    cobweb("cluster t.csv -k 3 --label kind --model m")
    assert dict(ConceptTree.load("m").root.distribution("kind")) == dict.fromkeys(range(3), 1 / 3)
    cobweb("cluster t.csv -k 3 --label kind --numeric kind --model m --force")
    assert ConceptTree.load("m").root.distribution("kind").mean == pytest.approx(1)


def test_the_page_has_the_printed_sizes_of_a_capped_tree_and_the_lines_to_check(cobweb):
    table = pd.read_csv(Path(__file__).parents[2] / "datasets" / "penguins.csv")
    table.loc[7, "flipper_length_mm"] = 19.5
    table.to_csv("t.csv", index=False)
    printed = json.loads(
        cobweb("cluster t.csv -k 7 --max-concepts 12 --json --html a.html --model m").out
    )
    cobweb("export m b.html")
    first, second = (
        json.loads(re.search(r'"application/json">(.*?)</script>', Path(name).read_text())[1])
        for name in ("a.html", "b.html")
    )
    sizes = [group["size"] for group in printed["groups"]]
    assert [g["size"] for g in first["groups"]] == [g["size"] for g in second["groups"]] == sizes
    assert [group["count"] for group in first["groups"]] != sizes
    cobweb("cluster t.csv --html a.html")
    first = r'"rows":\[{"place":9,"group":\d,"column":"flipper_length_mm","why":"[a-z ]+"}'
    assert re.search(first, Path("a.html").read_text())
    cobweb("cluster t.csv --html a.html --rows")
    assert '"cells":["19.5","about 1' in Path("a.html").read_text()


def test_replay_writes_a_page_of_the_first_rows(cobweb, refusal):
    shutil.copy(Path(__file__).parents[2] / "datasets" / "iris.csv", "t.csv")
    assert "the first 30 rows" in cobweb("replay t.csv r.html --rows 30 --label class").out
    assert "setosa" in Path("r.html").read_text()
    assert "end it in .html" in refusal("replay t.csv r.txt")
    assert not re.search("--(window|target|max-concepts|row-weight)", cobweb("replay --help").out)


def fail_with_a_full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("had_files", [True, False])
@pytest.mark.parametrize("step", ["saving", "renaming"])
def test_out_and_model_are_both_replaced_or_neither(cobweb, monkeypatch, step, had_files):
    line = "cluster penguins.csv --out rows.csv --model m --force -k"
    if had_files:
        cobweb(line, "2")
    rename = Path.replace

    def rename_all_but_the_model(draft, target):
        return fail_with_a_full_disk() if target == Path("m").resolve() else rename(draft, target)

    def files():
        return {path: path.read_bytes() for path in Path().iterdir() if path.suffix != ".lock"}

    before = files()
    with monkeypatch.context() as patch:
        if step == "saving":
            patch.setattr(ConceptTree, "save", fail_with_a_full_disk)
        else:
            patch.setattr(Path, "replace", rename_all_but_the_model)
        assert "cannot write m: No space left" in cobweb(line, "3", status=1).err
    assert files() == before
    cobweb(line, "3")
    assert pd.read_csv("rows.csv")["group"].nunique() == 3
    assert len(cobweb("compare penguins.csv --model m --json").json["groups"]) == 3
