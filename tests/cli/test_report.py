"""The report, and the rows that fit no group."""

from pathlib import Path

import openpyxl

from cobweb import Clustering


def cells_in(path, sheet):
    return list(openpyxl.load_workbook(path)[sheet].values)


def test_a_report_is_made_again_from_a_model_or_from_its_groups(cobweb):
    cobweb("cluster penguins.csv --label class -k 3 --model m --report first.xlsx")
    cobweb("rename m 1=Gentoos")
    cobweb("export m second.xlsx")
    Clustering.load("m").save("groups")
    cobweb("export groups third.xlsx --depth 1")
    first, second, third = (cells_in(f"{n}.xlsx", "Groups") for n in ("first", "second", "third"))
    assert first[1:] == second[1:] == third[1:]
    assert "1: Gentoos" in set(second[0]) & set(third[0]) - set(first[0])
    assert cells_in("first.xlsx", "Summary")[0][0] == "Groups in penguins.csv"


def test_a_model_with_no_groups_gives_a_report_and_stays_as_it_is(cobweb):
    cobweb("learn penguins.csv --model m")
    before = Path("m").read_bytes()
    cobweb("export m report.xlsx")
    assert cells_in("report.xlsx", "Groups")[1][2] == 344
    assert Path("m").read_bytes() == before


def test_a_bad_report_is_refused_before_any_work(refusal):
    assert "end it in .xlsx" in refusal("cluster penguins.csv --report r.csv")
    assert "same file" in refusal("cluster penguins.csv --report r.xlsx --out r.xlsx")


def test_classify_says_which_rows_fit_no_group(cobweb, rows_in):
    cobweb("cluster penguins.csv --model m")
    Clustering.load("m").save("groups")
    Path("new.csv").write_text(
        "island,bill_length_mm,body_mass_g\nDream,39,3700\nDream,90,900\n,,4000\n"
    )
    printed = cobweb("classify new.csv --model m").json_lines
    assert [line["fits"] for line in printed] == [True, False, True]
    assert "false for 1 of 3 rows" in cobweb("classify new.csv --model groups --out out.csv").err
    assert "`fits`" not in cobweb("classify penguins.csv --model groups --out o.csv").err
    assert [row["fits"].lower() for row in rows_in("out.csv")] == ["true", "false", "true"]
