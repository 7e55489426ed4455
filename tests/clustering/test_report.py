"""The groups side by side, in a workbook and in a plot."""

import zipfile
from itertools import product

import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from support import frame, planted

from cobweb import Clustering, CobwebError, ConceptTree
from cobweb.cli import main
from cobweb.clustering.crosstab import Crosstab

NASTY = ["=1+1", "@SUM(A1)", "http://example.com", "<r><t>x</t></r>", "$x^{$", "{=A1}"]


@pytest.fixture(scope="module")
def penguins():
    table = frame("penguins")
    return table, ConceptTree(carry=["class"], ignore=["year"]).fit(table).arrange(3)


@pytest.fixture
def book_of(tmp_path):
    def written(clustering, **options):
        clustering.report(tmp_path / "report.xlsx", **options)
        return openpyxl.load_workbook(tmp_path / "report.xlsx")

    return written


def lines_in(sheet):
    """By column and label: the cell of all rows, and then each group's figure, mark and index."""
    lines = {}
    column = None
    for name, label, *cells in sheet.iter_rows(min_row=4):
        column = name.value or column
        if label.value is not None:
            lines[column, label.value] = cells
    return lines


def values(cells):
    return [cell.value for cell in cells]


def lines_of(clustering):
    table = Crosstab(clustering.groups)
    return table, {(x.feature.name, x.label): x for own in table.by_feature for x in own}


def test_the_figures_are_those_that_pandas_would_work_out(penguins, book_of):
    table, clustering = penguins
    book = book_of(clustering)
    assert book.sheetnames == ["Summary", "Groups", "Subgroups"]
    lines = lines_in(book["Groups"])
    groups = clustering.predict(table)
    masses = table.body_mass_g.groupby(groups).mean()
    overall, *cells = values(lines["body_mass_g", "mean"])
    assert [overall, *cells[::3]] == [round(table.body_mass_g.mean()), *masses.round()]
    assert cells[1::3] == ["▼", "▲", "▼"]
    assert cells[2::3] == (100 * masses / table.body_mass_g.mean()).round().tolist()
    on_dream = (table.island == "Dream").groupby(groups).mean()
    assert values(lines["island", "Dream"])[1::3] == on_dream.round(2).tolist()
    assert values(lines["sex", "male"])[2::3] == [None] * 3
    assert next(iter(lines))[0] == "class"


def test_the_scores_are_those_of_the_plain_tests(penguins):
    table, clustering = penguins
    _, lines = lines_of(clustering)
    is_first = clustering.predict(table) == 0
    counts = pd.crosstab(is_first, table.island == "Dream")
    g = stats.chi2_contingency(counts, correction=False, lambda_="log-likelihood").statistic
    assert lines["island", "Dream"].z_scores[0] ** 2 == pytest.approx(g)
    depths = table.bill_depth_mm.dropna()
    r = np.corrcoef(depths, is_first[depths.index])[0, 1]
    assert lines["bill_depth_mm", "mean"].z_scores[0] == pytest.approx(r * len(depths) ** 0.5)


def test_noise_is_not_marked_however_much_of_it_there_is():
    rng = np.random.default_rng(0)
    table, labels = planted(400, 4)
    noise = {f"amount{i}": rng.lognormal(0, 2, 400) for i in range(30)}
    noise |= {f"kind{i}": rng.choice(list("abc"), 400, p=[0.8, 0.17, 0.03]) for i in range(30)}
    noise["real"] = rng.normal(labels == 0, 1)
    tree = ConceptTree(carry=list(noise)).fit(table.join(pd.DataFrame(noise)))
    crosstab, lines = lines_of(tree.cut(4))
    marked = {name for (name, _), x in lines.items() for at in range(4) if crosstab.mark(x, at)}
    assert marked & set(noise) == {"real"}


def test_saved_groups_give_the_report_again_under_new_names(penguins, book_of, tmp_path):
    _, clustering = penguins
    before = lines_in(book_of(clustering)["Subgroups"])
    clustering.save(tmp_path / "groups")
    book = book_of(Clustering.load(tmp_path / "groups").rename({1: "Gentoos", "1.2": "Hens"}))
    assert {"1: Gentoos", "1.2: Hens"} <= set(values(book["Subgroups"][1]))
    assert {"Gentoos", "Hens"} <= set(values(book["Summary"]["B"]))
    after = lines_in(book["Subgroups"])
    assert list(map(values, after.values())) == list(map(values, before.values()))
    assert book_of(clustering, depth=1).sheetnames == ["Summary", "Groups"]


def test_each_kind_is_in_its_own_terms(book_of):
    rows = [
        {
            "spend": f"${1000 + 3000 * (i % 2) + i:,}.25",
            "day": f"2024-0{1 + 6 * (i % 2)}-{1 + i % 28:02}",
            "view": ["Agree", "Strongly disagree", "Agree", "Neutral"][i % 4],
            "member": i % 2,
            "change": (i % 2) * 10 - 4 + i / 100,
        }
        for i in range(80)
    ]
    lines = lines_in(book_of(ConceptTree().fit(pd.DataFrame(rows)).cut(2))["Groups"])
    spend = lines["spend", "mean"][0]
    assert (spend.value, spend.number_format) == (2540, '"$"#,##0')
    assert lines["day", "mean"][0].value.startswith("2024-04-")
    assert [label for name, label in lines if name == "view"][::2] == ["Strongly disagree", "Agree"]
    assert lines["member", "share of 1s"][0].number_format == "0%"
    assert values(lines["change", "mean"])[3::3] == [None, None]


def test_text_stays_text(book_of, tmp_path):
    rows = [{name: NASTY[(i + n) % 6] for n, name in enumerate(NASTY)} for i in range(60)]
    clustering = ConceptTree(keep=NASTY).fit(rows).cut(6).rename(dict(enumerate(NASTY)))
    book = book_of(clustering, title="=2+2")
    assert set(NASTY) <= set(values(book["Summary"]["B"])) & set(values(book["Groups"]["A"]))
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    clustering.plot(ax=Figure().subplots()).figure.savefig(tmp_path / "plot.svg")


def test_what_few_rows_share_is_shown_only_on_request(tmp_path):
    rows = [
        {"town": town, "pay": pay + i} for town, pay in (("A", 0), ("B", 500)) for i in range(30)
    ]
    rows += [{"town": "Tinyville", "pay": 987_654 + i} for i in (-9, 0, 9)]
    clustering = ConceptTree().fit(rows).cut(3)
    for shows_rows in (False, True):
        clustering.report(tmp_path / "report.xlsx", rows=shows_rows)
        with zipfile.ZipFile(tmp_path / "report.xlsx") as archive:
            text = b"".join(map(archive.read, archive.namelist())).decode()
        ax = clustering.plot(ax=Figure().subplots(), rows=shows_rows)
        drawn = " ".join(each.get_text() for each in [*ax.texts, *ax.get_yticklabels()])
        found = ["Tinyville" in text, "987654" in text, "Tinyville" in drawn, "987,654" in drawn]
        assert found == [shows_rows] * 4


def test_the_plot_has_the_figures_of_the_report(penguins, book_of):
    _, clustering = penguins
    ax = clustering.plot(max_lines=30, ax=Figure().subplots())
    row = [label.get_text() for label in ax.get_yticklabels()].index("body_mass_g: mean")
    overall, *cells = values(lines_in(book_of(clustering)["Groups"])["body_mass_g", "mean"])
    expected = [f"{figure:,} {mark}" for figure, mark in zip(cells[::3], cells[1::3], strict=True)]
    drawn = [text.get_text() for text in ax.texts if text.get_position()[1] == row]
    assert drawn == [f"{overall:,}", *expected]
    labels = clustering.plot(max_lines=4, ax=Figure().subplots()).get_yticklabels()
    assert (len(labels), labels[0].get_text().split(":")[0]) == (4, "class")


def test_a_bad_name_is_refused_and_a_model_is_spared(penguins, tmp_path):
    _, clustering = penguins
    with pytest.raises(CobwebError, match=r"end it in \.xlsx"):
        clustering.report(tmp_path / "report.csv")
    clustering.save(tmp_path / "groups.xlsx")
    with pytest.raises(CobwebError, match="it is a cobweb model"):
        clustering.report(tmp_path / "groups.xlsx")


def test_survey_weights_add_no_evidence(book_of):
    table, _ = planted(200, 2)
    _, plain = lines_of(ConceptTree().fit(table).cut(2))
    clustering = ConceptTree(row_weight="w").fit(table.assign(w=1000.5)).cut(2)
    _, weighted = lines_of(clustering)
    for key, line in plain.items():
        assert sorted(weighted[key].z_scores) == pytest.approx(sorted(line.z_scores), abs=1e-5)
    assert book_of(clustering)["Groups"]["C2"].value == 200


def test_a_frequency_table_has_the_report_of_its_rows(book_of):
    cells = pd.DataFrame(product("AB", "pqr", "stu", "vwx"), columns=list("abcd"))
    cells = cells.assign(e=cells.a, f=cells.a)
    counts = np.where(cells.a == "A", 9, 2) + np.where((cells.b == "p") & (cells.a == "A"), 8, 0)
    counted = ConceptTree(row_weight="n").fit(cells.assign(n=counts)).cut(2)
    copied = ConceptTree().fit(cells.loc[cells.index.repeat(counts)]).cut(2)
    books = [book_of(clustering, rows=True) for clustering in (counted, copied)]
    assert list(books[0]["Groups"].values)[1:] == list(books[1]["Groups"].values)[1:]


def test_a_target_comes_before_the_carried_columns(book_of):
    tree = ConceptTree(target="class", carry=["island"]).fit(frame("penguins"))
    book = book_of(tree.cut(3))
    assert list(dict.fromkeys(name for name, _ in lines_in(book["Groups"])))[:2] == [
        "class",
        "island",
    ]
    assert book["Summary"]["E4"].value == "class: commonest"


def test_an_outcome_that_is_often_blank_says_what_it_rests_on(book_of):
    rows = [{"a": "p", "b": "p", "won": "yes" if i < 10 else "no", "pay": i} for i in range(40)]
    rows += [{"a": "p", "b": "p"}] * 60
    rows += [{"a": "q", "b": "q", "won": "yes" if i < 25 else "no", "pay": i} for i in range(50)]
    clustering = ConceptTree(carry=["won", "pay"]).fit(rows).cut(2)
    sparse, full = (group.outcomes for group in clustering)
    assert sparse["won"].text == "won yes 25% in 40 rows, lift 0.64"
    assert " in 40 rows, " in sparse["pay"].text
    assert "rows" not in full["won"].text + full["pay"].text
    summary = book_of(clustering)["Summary"]
    for start in ("E", "H", "L"):
        expected = [0.25, 0.5, 0.389] if start == "E" else [40, 50, 90]
        assert values(summary[start][4:7]) == expected


def test_an_unstable_segment_is_not_called_chance():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 4)), columns=list("abcd"))
    clustering = ConceptTree(target="y").fit(table.assign(y=table.sum(axis=1))).cut(6)
    shaky = ", ".join(group.label for group in clustering if group.stability < 0.6)
    assert f"The borders of groups {shaky} could be drawn otherwise." in str(clustering)
    assert "May be chance" not in str(clustering)


def test_a_share_on_a_tie_is_rounded_one_way(book_of):
    rows = [{"a": "p", "b": "p"}] * 43 + [{"a": "q", "b": "q"}] * 157
    clustering = ConceptTree().fit(rows).cut(2)
    assert "overall 22%" in clustering.groups[1].description
    assert lines_in(book_of(clustering)["Groups"])["a", "p"][0].value == 0.22


def test_sums_of_survey_weights_are_not_called_rows(tmp_path, capsys):
    table = planted(200, 2)[0].assign(w=1000.5)
    table.to_csv(tmp_path / "t.csv", index=False)
    main(["cluster", str(tmp_path / "t.csv"), "--row-weight", "w", "-k", "2", "--depth", "1"])
    assert capsys.readouterr().out.split()[:3] == ["group", "weight", "share"]
    assert "200 rows of weight 200,100" in ConceptTree(row_weight="w").fit(table).cut(1).outline()


def test_only_the_columns_that_segments_ask_about_are_said_to_have_made_them(book_of):
    table = frame("penguins")
    clustering = ConceptTree(target="body_mass_g").fit(table).cut(3)
    names = [cell.value for cell in book_of(clustering)["Groups"]["A"] if cell.value]
    made = names.index("Columns that made the groups, and so differ by construction")
    others = names.index("Other columns, which no group's conditions ask about")
    assert set(names[made + 1 : others]) == {"class", "sex"}
    assert "island" in names[others:]


def test_a_surveys_report_heads_its_shares_as_weighted(book_of):
    table = frame("penguins").assign(w=2.5)
    book = book_of(ConceptTree(row_weight="w").fit(table).cut(3))
    assert values(book["Groups"][2])[:3] == ["Rows, unweighted", None, 344]
    assert book["Summary"]["D4"].value == "Weighted share"
