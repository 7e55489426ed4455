"""One month's groups, and the next month's file."""

import sqlite3
from pathlib import Path

import pandas as pd
import pytest
from support import planted

from cobweb import Clustering, ConceptTree


@pytest.fixture
def months(cobweb):
    table, labels = planted(1500, 3, nominal=3)
    table[:600].to_csv("jan.csv", index=False)
    cobweb("cluster jan.csv -k 3 --model m --out first.csv --profile p.xlsx --sql g.sql")
    smallest = labels[pd.read_csv("first.csv").group.argmax()]
    table[600:][(labels[600:] == smallest) | (table.index[600:] % 3 == 0)].to_csv(
        "feb.csv", index=False
    )
    cobweb("rename m 2=Newcomers 0==Regulars")


@pytest.mark.usefixtures("months")
def test_numbers_and_names_last_through_learning_and_forgetting(cobweb):
    first = pd.read_csv("first.csv")
    for line in ("learn feb.csv --model m", "forget jan.csv --model m"):
        cobweb(line)
        cobweb("classify jan.csv --model m --out o.parquet")
        again = pd.read_parquet("o.parquet")
        assert again.group.tolist() == first.group.tolist()
        assert set(again.group_name[again.group == 2]) == {"Newcomers"}
    assert ConceptTree.load("m").root.count == len(pd.read_csv("feb.csv"))
    cobweb("export m page.html")
    assert "Newcomers" in Path("page.html").read_text()
    assert "'=Regulars" in cobweb("classify jan.csv --model m --out -").out


@pytest.mark.usefixtures("months")
def test_groups_alone_serve_as_a_model(cobweb, refusal):
    Clustering.load("m").save("g")
    cobweb("rename g 1=Others")
    assert {line["group_name"] for line in cobweb("classify feb.csv --model g").json_lines} == {
        "=Regulars",
        "Others",
        "Newcomers",
    }
    assert "now (grew)" in cobweb("compare feb.csv --model g").out.split("Newcomers")[1]
    assert not any(
        g["has_changed"] or g["moved"]
        for g in cobweb("compare jan.csv --model m --json").json["groups"]
    )
    assert "only groups" in refusal("learn feb.csv --model g")
    assert "0=Regulars" in refusal("rename g Regulars")


@pytest.mark.usefixtures("months")
def test_the_profile_and_the_sql_are_written():
    first = pd.read_csv("first.csv")
    means = pd.read_excel("p.xlsx", engine="openpyxl").query(
        "column == 'x0' and statistic == 'mean'"
    )
    assert means.figure.tolist() == pytest.approx(first.groupby("group").x0.mean().tolist())
    first.to_sql("t", database := sqlite3.connect(":memory:"))
    assert database.execute(
        f'SELECT avg("group" = {Path("g.sql").read_text()}) FROM t'
    ).fetchone() == (1,)


@pytest.mark.usefixtures("months")
def test_a_row_that_was_not_learned_is_named_and_nothing_is_forgotten(refusal):
    before = Path("m").read_bytes()
    pd.concat([pd.read_csv("jan.csv", dtype=str)[:3], pd.read_csv("feb.csv")[:1]]).to_csv(
        "gone.csv", index=False
    )
    assert "line 5: the row is not in the tree" in refusal("forget gone.csv --model m")
    assert "lose the model's groups" in refusal("forget jan.csv --model m")
    assert Path("m").read_bytes() == before


def test_a_window_keeps_the_last_lines_of_each_file(cobweb):
    for start in (0, 100):
        Path("t.csv").write_text("x,a\n" + "".join(f"{n}.5,p\n" for n in range(start, start + 100)))
        said = cobweb("learn t.csv --model m --window 30").out
        assert "Learned 100 rows; m holds 30 rows" in said
        assert ConceptTree.load("m").root.distribution("x").mean == start + 85
