"""Groups and subgroups on the command line: printed, written, and kept from month to month."""

import io
import re
import shutil
import sys
from collections import Counter
from contextlib import chdir, redirect_stdout
from pathlib import Path

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import planted

from cobweb import Clustering, ConceptTree
from cobweb.cli import learn, main, terminal
from cobweb.clustering import arrange, finder, subgroups
from cobweb.clustering.kept import arranged_groups
from cobweb.schema.survey import results_among

TESTS = Path(__file__).parents[1]
LINE = re.compile(r"^ *([\d.]+)  (\S.*?)  +([\d,]+) +\S+%(?: +(\d\.\d\d))?$", re.MULTILINE)


def lines_of(text):
    """By label: the name, size and stability that an outline gives."""
    return {
        label: (name, int(size.replace(",", "")), stability)
        for label, name, size, stability in LINE.findall(text)
    }


def flattened(groups):
    for group in groups:
        yield group
        yield from flattened(group["subgroups"])


def require_paths_through_groups(cobweb, file, model="m"):
    clustering = Clustering.load(model)
    lines = cobweb(f"classify {file} --model {model} --depth 2").json_lines
    for line in lines:
        assert clustering[line["group"]].concept in line["path"]
        assert clustering[line["subgroup"]].concept in line["path"]
    return lines


def leaves_below(tree, concept):
    return {each for each in nx.dfs_preorder_nodes(tree.graph, concept) if tree[each].is_leaf}


def pipe_in(monkeypatch, path):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(path).read_bytes())))


@pytest.fixture(scope="module")
def halves_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("halves")
    table = pd.read_csv(TESTS.parent / "datasets" / "penguins.csv", dtype=str)
    table = table.sample(frac=1, random_state=0)
    with chdir(folder), redirect_stdout(io.StringIO()) as out:
        table[:240].to_csv("jan.csv", index=False)
        table[240:].to_csv("feb.csv", index=False)
        for line in (
            "cluster jan.csv -k 3 --model m --depth 2 --out first.csv",
            "rename m 0=Small 1.2=Heavy",
        ):
            assert main(line.split()) == 0
    assert "  1.2: Heavy" in out.getvalue()
    return folder


@pytest.fixture
def halves(halves_folder, folder):
    """A model of half of the penguins, with a named group and a named subgroup."""
    shutil.copytree(halves_folder, folder, dirs_exist_ok=True)


# What is printed


@pytest.mark.parametrize(("option", "levels"), [("--depth 1", 1), ("", 2), ("--depth 3", 3)])
def test_each_group_down_to_the_depth_has_a_line_with_its_stability(cobweb, option, levels):
    groups = list(flattened(cobweb(f"cluster penguins.csv --json {option}").json["groups"]))
    text = cobweb(f"cluster penguins.csv {option}").out
    assert list(lines_of(text)) == [group["label"] for group in groups]
    for group in groups:
        name, size, stability = lines_of(text)[group["label"]]
        assert (name, size) == (group["name"], group["size"])
        assert float(stability) == pytest.approx(group["stability"], abs=0.0051)
    assert max(group["label"].count(".") for group in groups) == levels - 1
    assert max(map(len, text.splitlines())) <= 80
    if levels < 3:
        assert f"give --depth {levels + 1}" in text


def test_only_the_printed_stabilities_are_worked_out(cobweb, monkeypatch):
    asked = []

    def stability_of(search, fit, labels, k, seed):
        asked.append(k)
        return np.ones(k)

    monkeypatch.setattr(finder, "stability_of", stability_of)
    monkeypatch.setattr(subgroups, "stability_of", stability_of)
    printed = lines_of(cobweb("cluster penguins.csv").out)
    assert sum(asked) == len(printed)


def test_many_groups_stand_under_their_families(cobweb):
    planted(400, 16)[0].to_csv("t.csv", index=False)
    families = cobweb("cluster t.csv -k 16 --depth 1 --json").json["families"]
    _, *sections = re.split(r"(?m)^\d+ groups?: ", cobweb("cluster t.csv -k 16 --depth 1").out)
    assert len(families) > 1
    for family, section in zip(families, sections, strict=True):
        assert section.startswith(family["name"])
        assert list(map(int, lines_of(section))) == family["numbers"]


def test_a_restated_column_is_named(cobweb):
    found = cobweb("cluster penguins.csv -k 3 --json").json
    assert (found["are_distinct"], found["restated_column"]) == (True, "class")
    text = cobweb("cluster penguins.csv -k 3").out
    assert "only restate the column class" in text
    assert "slices" not in text


def test_slices_and_groups_that_may_be_chance_are_called_so(cobweb):
    rng = np.random.default_rng(0)
    cloud = rng.normal(size=(300, 1)) + rng.normal(size=(300, 4))
    pd.DataFrame(cloud, columns=list("abcd")).to_csv("t.csv", index=False)
    found = cobweb("cluster t.csv -k 7 --json").json
    text = " ".join(cobweb("cluster t.csv -k 7").out.split())
    assert (found["are_distinct"], found["restated_column"]) == (False, None)
    assert "slices of one cloud" in text
    shaky = [group["label"] for group in flattened(found["groups"]) if group["stability"] < 0.6]
    assert f"May be chance: groups {', '.join(shaky)}." in text


def test_the_choice_of_k_can_be_bounded(cobweb, refusal):
    assert cobweb("cluster penguins.csv --json --depth 1").json["k"] == 3
    for bound in ("--max-groups 2", "--min-share 0.3"):
        assert cobweb(f"cluster penguins.csv --json --depth 1 {bound}").json["k"] == 2
        assert "give them or -k" in refusal(f"cluster penguins.csv -k 2 {bound}")


def test_the_note_on_skewed_columns_goes_by_the_column_and_not_by_its_words(cobweb):
    Path("words.csv").write_text("a,b\n" + "usually,x\nnever,y\n" * 20)
    text = cobweb("cluster words.csv -k 2").out
    assert "a usually 100%" in text
    assert "skewed" not in text
    kinds = np.arange(400) % 2
    spend = np.exp(np.random.default_rng(0).normal(4 * kinds))
    pd.DataFrame({"kind": np.where(kinds, "x", "y"), "spend": spend}).to_csv("t.csv", index=False)
    assert "A skewed column" in cobweb("cluster t.csv -k 2").out


def test_a_long_name_wraps_beside_its_figures_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_is_terminal", lambda stderr: True)
    monkeypatch.setenv("COLUMNS", "40")
    terminal.say_beside("one two three four five six seven eight", "2.1  ", "12  40%")
    assert capsys.readouterr().out.splitlines() == [
        "2.1  one two three four five     12  40%",
        "     six seven eight",
    ]


@pytest.mark.parametrize("table", ["penguins", "vote"])
def test_the_order_of_the_rows_changes_nothing(cobweb, table):
    header, *lines = (TESTS.parent / "datasets" / f"{table}.csv").read_text().splitlines()
    answers = []
    for rows in (lines, np.random.default_rng(0).permutation(lines)):
        Path("t.csv").write_text("\n".join([header, *rows]))
        printed = cobweb("cluster t.csv --label class --depth 3 --out o.csv").out
        answers.append((printed, sorted(Path("o.csv").read_text().splitlines())))
    assert answers[0] == answers[1]


def test_show_prints_the_outline_that_cluster_did(cobweb):
    for option in ("", "--depth 3"):
        printed = cobweb(f"cluster penguins.csv -k 3 --carry year --model m --force {option}").out
        assert cobweb(f"show m {option}").out.split("\n", 2)[2] == printed


def test_show_takes_a_file_of_groups(cobweb):
    printed = cobweb("cluster penguins.csv -k 3 --carry year --model m").out
    Clustering.load("m").save("g")
    assert cobweb("show g").out == f"g: 344 rows in 3 groups\n\n{printed}"
    assert cobweb("show g --depth 0").out == "g: 344 rows in 3 groups\n"


# What is written


@pytest.mark.parametrize("option", ["", "--max-concepts 120", "--window 200"])
def test_the_printed_subgroups_are_the_written_ones(cobweb, rows_in, option):
    line = f"cluster penguins.csv -k 3 --depth 2 --out o.csv --model m {option}"
    text = cobweb(line).out
    for note in ("describe only the window: the last 200 rows", "sizes count all 344 rows"):
        assert (note in text) == ("window" in option)
    printed = lines_of(text)
    written = rows_in("o.csv")
    assert list(written[0])[-3:] == ["leaf", "subgroup", "subgroup_name"]
    sizes = Counter(label for row in written for label in {row["group"], row["subgroup"]})
    assert len(sizes) > 3
    assert {label: size for label, (_, size, _) in printed.items()} == sizes
    assert all(row["subgroup_name"] == printed[row["subgroup"]][0] for row in written)
    if "window" not in option:
        assert lines_of(cobweb("show m").out) == printed
    classified = require_paths_through_groups(cobweb, "penguins.csv")
    for row, line in zip(written, classified, strict=True):
        assert (row["subgroup"], int(row["leaf"])) == (line["subgroup"], line["leaf"])


@pytest.mark.parametrize("option", ["", "--depth 1"])
def test_no_subgroup_is_written_unless_asked_for(cobweb, rows_in, option):
    cobweb(f"cluster penguins.csv --model m --out o.csv {option}")
    cobweb(f"classify penguins.csv --model m --out c.csv {option}")
    assert list(rows_in("o.csv")[0])[-1] == "leaf"
    assert list(rows_in("c.csv")[0])[-2:] == ["probability", "fits"]


def test_a_label_such_as_2_10_stays_text(cobweb, rows_in):
    table, _ = planted(300, 12)
    table.to_csv("t.csv", index=False)
    ConceptTree().fit(table).arrange(12).merge(range(2, 12)).save("g")
    for extension in ("csv", "jsonl", "parquet", "xlsx"):
        cobweb(f"classify t.csv --model g --depth 2 --out o.{extension}")
    labels = [row["subgroup"] for row in rows_in("o.csv")]
    assert {"2.1", "2.10"} <= set(labels)
    assert pd.read_parquet("o.parquet").subgroup.tolist() == labels
    assert pd.read_json("o.jsonl", lines=True, dtype=False).subgroup.tolist() == labels
    _, *sheet = openpyxl.load_workbook("o.xlsx").active.values
    assert [str(row[-3]) for row in sheet] == labels


@pytest.mark.usefixtures("halves")
def test_written_subgroups_are_left_out_when_the_file_is_clustered_again(cobweb):
    cobweb("classify jan.csv --model m --depth 2 --out classified.csv")
    for file, n_added in (("first.csv", 6), ("classified.csv", 6)):
        left_out = cobweb(f"cluster {file} -k 2 --depth 1 --json").json["left_out"]
        assert set(left_out) == set(pd.read_csv(file).columns[-n_added:])


@pytest.mark.parametrize(
    ("names", "own"),
    [
        ("group subgroup subgroup_name probability", "group subgroup subgroup_name probability"),
        ("subgroup group group_name probability leaf", "subgroup"),
        ("subgroup group group_name probability subgroup_2 subgroup_name", "subgroup"),
        ("subgroup leaf x subgroup_name probability y group", "x y"),
    ],
)
def test_a_table_keeps_its_own_subgroups(names, own):
    results = results_among(names.split())
    assert [name for name in names.split() if name not in results] == own.split()


# From month to month


@pytest.mark.usefixtures("halves")
def test_subgroups_keep_their_numbers_and_names_and_stay_concepts(cobweb):
    first = pd.read_csv("first.csv", dtype=str).subgroup
    for line in ("learn feb.csv --model m", "forget feb.csv --model m"):
        cobweb(line)
        again = pd.DataFrame(require_paths_through_groups(cobweb, "jan.csv"))
        assert (again.subgroup == first).mean() > 0.95
        assert set(again.subgroup_name[again.subgroup == "1.2"]) == {"Heavy"}
        shown = lines_of(cobweb("show m").out)
        assert (shown["0"][0], shown["1.2"][0]) == ("Small", "Heavy")


@pytest.mark.usefixtures("halves")
def test_a_stream_is_arranged_for_every_save(cobweb, monkeypatch, streamed):
    saved = []

    def save_tree(tree, path):
        tree.save(path)
        saved.append(arranged_groups(ConceptTree.load(path).model)["1.2"].name)

    monkeypatch.setattr(learn, "save_tree", save_tree)
    pipe_in(monkeypatch, "penguins.csv")
    cobweb("learn - --model m --save-every 0")
    assert len(saved) > 1
    assert set(saved) == {"Heavy"}
    require_paths_through_groups(cobweb, "feb.csv")


@pytest.mark.usefixtures("halves")
def test_a_stream_is_saved_even_if_arranging_fails(cobweb, monkeypatch):
    def fail(tree):
        raise MemoryError

    monkeypatch.setattr(learn, "rearrange", fail)
    pipe_in(monkeypatch, "feb.csv")
    cobweb("learn - --model m", status=1)
    assert ConceptTree.load("m").root.count == 344
    assert Clustering.load("m")["1.2"].name == "Heavy"


def test_groups_are_cut_where_a_cap_leaves_no_room_to_arrange(cobweb, monkeypatch):
    monkeypatch.setattr(arrange, "spare_concepts", lambda hierarchy, n_leaves: 0)
    assert "no room" in cobweb("cluster penguins.csv -k 3 --model m").err
    assert "no room" not in cobweb("learn penguins.csv --model m").err  # it is said once
    clustering = Clustering.load("m")
    assert [group.concept for group in clustering] == [None] * 3
    assert sum(group.size for group in clustering) == 688


@pytest.mark.usefixtures("halves")
def test_another_k_is_arranged_but_not_saved(cobweb):
    before = Path("m").read_bytes()
    classified = cobweb("classify jan.csv --model m -k 5")
    for run in (classified, cobweb("export m page.html -k 5"), cobweb("export m g.json -k 5")):
        assert "an id that m lacks" in run.err
    assert "an id" not in cobweb("export m page.html").err
    assert Path("m").read_bytes() == before
    saved = ConceptTree.load("m")
    tree = ConceptTree.load("m")
    clustering = tree.arrange(5)
    assert all(clustering[line["group"]].concept in line["path"] for line in classified.json_lines)
    for concept in set(tree.graph) & set(saved.graph):
        assert leaves_below(tree, concept) == leaves_below(saved, concept)


@pytest.mark.usefixtures("halves")
def test_a_mistaken_label_is_refused(refusal):
    assert "no group '1.9'" in refusal("rename m 1.9=Light")
    assert "2.1=Students" in refusal("rename m 1.=Light")


def test_groups_of_format_2_stay_as_they_are_until_they_learn(cobweb):
    shutil.copy(TESTS / "stored" / "format-2" / "orders.cobweb", "m")
    shutil.copy(TESTS / "stored" / "format-2" / "later.csv", "later.csv")
    before = cobweb("classify later.csv --model m --depth 2")
    assert "no subgroups" in before.err
    assert all(line["subgroup"] == str(line["group"]) for line in before.json_lines)
    cobweb("rename m 0=First")
    after = cobweb("classify later.csv --model m").json_lines
    for key in ("group", "probability", "path"):
        assert [line[key] for line in after] == [line[key] for line in before.json_lines]
    cobweb("learn later.csv --model m")
    assert arranged_groups(ConceptTree.load("m").model)[0].name == "First"
    require_paths_through_groups(cobweb, "later.csv")
