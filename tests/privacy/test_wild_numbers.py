"""No shared mean has a code in it, or is ruled by a few wild numbers."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from cobweb import Clustering, ConceptTree, export
from cobweb.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::cobweb.CobwebWarning")

PLANS = ["basic", "family", "premium"]


def loans(n_rows=900):
    rng = np.random.default_rng(0)
    plan = np.arange(n_rows) % 3
    return pd.DataFrame(
        {
            "plan": np.array(PLANS)[plan],
            "tier": np.array(list("xyz"))[plan],
            "kg": rng.normal(20 + 10 * plan, 1.5),
            "lines": rng.normal(40 + 3 * plan, 5).round(1),
            "met": (rng.random(n_rows) < 0.9 - 0.3 * plan).astype(float),
            "w": rng.uniform(0.5, 2, n_rows),
        }
    )


def means_of(clustering, column):
    lines = [row for row in clustering.profile() if row["statistic"] == "mean"]
    return [row for row in lines if row["column"] == column and len(str(row["group"])) == 1]


def true_means(table, column, weights=None):
    known = table.dropna()
    return [
        np.average(rows[column], weights=rows[weights] if weights else None)
        for _, rows in known.groupby("plan")
    ]


@pytest.mark.parametrize(
    "options", [{}, {"carry": "met"}, {"carry": "met", "ignore": ["kg", "lines"]}]
)
def test_a_code_that_few_rows_have_is_in_no_mean(options):
    table = loans().drop(columns="w")
    table.loc[[3, 7], "met"] = 666
    lines = means_of(ConceptTree(**options).fit(table).cut(3), "met")
    table = table.replace(666, np.nan)
    assert sorted(row["figure"] for row in lines) == pytest.approx(sorted(true_means(table, "met")))
    assert lines[0]["overall"] == pytest.approx(table["met"].mean())


def test_nor_is_it_in_a_rate_or_a_lift(tmp_path, capsys):
    table = loans().drop(columns="w")
    table.loc[[3, 7], "met"] = 666
    table.to_csv(tmp_path / "t.csv", index=False)
    main(["cluster", str(tmp_path / "t.csv"), "--carry", "met", "-k", "3", "--depth", "1"])
    printed = capsys.readouterr().out
    table = table.replace(666, np.nan)
    for rate in true_means(table, "met"):
        assert f"met {rate:.0%}, lift {rate / table['met'].mean():.2f}" in printed


@pytest.mark.parametrize(
    "wild", [[871234], [999999] * 4, [-3e15, 52000], [5e5 + n for n in range(6)]], ids=str
)
@pytest.mark.parametrize("weights", [None, "w"])
def test_a_few_wild_numbers_are_in_no_mean(wild, weights, tmp_path):
    table = loans() if weights else loans().drop(columns="w")
    table.loc[: len(wild) - 1, "lines"] = wild
    tree = ConceptTree(carry="lines", row_weight=weights).fit(table)
    clustering = tree.arrange(3)
    table.loc[: len(wild) - 1, "lines"] = np.nan
    expected = sorted(true_means(table, "lines", weights))
    for rows in (False, True):
        clustering.save(tmp_path / f"groups{rows}", rows=rows)
        for each in (clustering, Clustering.load(tmp_path / f"groups{rows}")):
            lines = means_of(each, "lines")
            assert sorted(row["figure"] for row in lines) == pytest.approx(expected)
            assert 40 < lines[0]["overall"] < 46
    assert 40 < means_of(clustering.merge([0, 1]), "lines")[0]["figure"] < 46

    page = json.loads(re.search(r'"application/json">(.*?)</script>', export.to_html(tree))[1])
    at = [column["name"] for column in page["columns"]].index("lines")
    cells = [box["cells"][at] for box in page["concepts"] if box["cells"][at][0]]
    assert len(cells) > 10
    assert all(20 < page["columns"][at]["origin"] + cell[1] < 70 for cell in cells)


def test_five_wild_numbers_stay_but_a_sixth_elsewhere_cannot_be_had_by_subtraction():
    table = loans().drop(columns="w")
    table.loc[[0, 3, 6, 9, 12, 1], "lines"] = [51000, 62000, 73000, 84000, 95000, 77000]
    clustering = ConceptTree(carry="lines").fit(table).cut(3)
    lines = means_of(clustering, "lines")
    table.loc[1, "lines"] = np.nan
    expected = sorted(true_means(table, "lines"))
    assert sorted(row["figure"] for row in lines) == pytest.approx(expected)
    assert lines[0]["overall"] == pytest.approx(table["lines"].mean())
    own = [row["figure"] for row in clustering.profile(rows=True) if row["statistic"] == "mean"]
    assert sum(figure > 250 for figure in own) >= 2
