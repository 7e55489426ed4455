import datetime as dt

import numpy as np
import pandas as pd
import pytest

from cobweb import ConceptTree, export
from cobweb.prediction.anomalies import OddRow, format_odd_row, oddest


def weather(decimals):
    draw = np.random.default_rng(0)
    month = np.arange(600) % 12
    temp = 11 - 9 * np.cos(month * np.pi / 6) + draw.normal(0, 1.7, 600)
    names = [f"month {chr(65 + n)}" for n in month]
    wind = draw.gamma(4, 3, 600).round(1)
    return pd.DataFrame({"month": names, "temp": temp.round(decimals), "wind": wind})


@pytest.mark.parametrize("decimals", [0, 1])
def test_repeated_slips_do_not_hide_each_other(decimals):
    table = weather(decimals)
    slips = range(0, 96, 12)
    table.loc[slips, "temp"] = 20
    found = ConceptTree().fit(table).odd_rows(table, len(slips))
    assert {odd.row for odd in found} == set(slips)
    assert all(0 <= odd.expected == round(odd.expected, decimals) <= 4 for odd in found)


def test_a_wild_price_expects_an_ordinary_one():
    table = pd.DataFrame(
        np.random.default_rng(0).normal(20, 2, (200, 2)).round(2), columns=["a", "b"]
    )
    table.loc[5, "a"] = 90_000
    tree = ConceptTree().fit(table)
    (odd,) = tree.odd_rows(table, 1)
    assert odd.expected == round(odd.expected, 2)
    value, expected = format_odd_row(tree.model, odd)
    assert (value, float(expected.removeprefix("about "))) == ("90,000", pytest.approx(20, abs=1))


def test_times_are_expected_to_the_minute():
    draw = np.random.default_rng(0)
    is_early = np.arange(200) % 2 == 0
    minutes = np.where(is_early, 360, 1080) + draw.integers(-40, 40, 200)
    minutes[0] = 1080  # as far from midnight as 06:00 is
    clock = [f"{n // 60:02}:{n % 60:02}" for n in minutes]
    start = dt.datetime(2024, 1, 1)
    stamps = [start + dt.timedelta(minutes=int(n)) for n in draw.integers(10**5, size=200)]
    stamps[1] = dt.datetime(1999, 1, 1, 12, 30)
    table = pd.DataFrame({"is_early": is_early, "clock": clock, "stamp": stamps})
    table["lights"] = np.where(is_early, "off", "on")
    tree = ConceptTree().fit(table)
    found = {odd.row: odd for odd in tree.odd_rows(table, 2)}
    assert found[0].expected[:2] in ("05", "06")
    assert found[0].expected.endswith(":00")
    assert format_odd_row(tree.model, found[0]) == ("18:00", found[0].expected[:5])
    assert (found[1].expected.second, found[1].expected.microsecond) == (0, 0)


def test_a_common_value_is_odd_only_where_the_row_rules_it_out():
    draw = np.random.default_rng(0)
    is_adult = np.arange(800) % 2
    table = pd.DataFrame(draw.normal(size=(800, 2)), columns=["x", "y"])
    table["school"] = np.where(is_adult, "done", "pupil")
    table["work"] = np.where(is_adult, "job", "none yet")
    table["dependants"] = 1 + (draw.random(800) < np.where(table.x > 0, 0.25, 0.05))
    table["married"] = is_adult * (draw.random(800) < 0.5)
    table.loc[0, "married"] = 1
    found = ConceptTree().fit(table).odd_rows(table, 100)
    assert max(odd.bits for odd in found if odd.column == "dependants") < 7.5
    assert next(odd.bits for odd in found if odd[:4] == (0, "married", 1, 0)) > 8


def test_a_misspelt_category_expects_the_one_it_misspells():
    table = weather(1)
    table["city"] = np.random.default_rng(1).choice(["London", "Zürich", "New York"], 600)
    meant = {"Londn": "London", "Lodnon": "London", "Zurich": "Zürich", "NewYork": "New York"}
    table.loc[:4, "city"] = [*meant, "Londn"]
    table.loc[5, "month"] = "month Z"
    tree = ConceptTree().fit(table)
    assert {odd.value: odd.expected for odd in tree.odd_rows(table, 5)} == meant
    (unseen,) = tree.odd_rows([{"city": "Lonndon"}])
    assert unseen.expected == "London"


def test_a_complaint_fades_as_it_is_repeated():
    same = [OddRow(row, "a", 2, 1, 12.0) for row in range(20)]
    others = [OddRow(row, "b", f"value {row}", "usual", 11.0) for row in range(20, 40)]
    assert [odd.column for odd in oddest(same + others, 10)] == ["a"] * 4 + ["b"] * 6
    gross = [odd._replace(bits=30.0) for odd in same]
    assert oddest(gross + others, 20) == gross


def test_numbers_that_are_all_too_high_are_one_complaint():
    high = [OddRow(row, "a", 100 + row, 50, 12.0) for row in range(20)]
    low = [OddRow(row, "a", row, 50, 11.0) for row in range(20, 23)]
    assert oddest(high + low, 7) == high[:4] + low


def test_ordinary_values_that_break_a_relation_are_found_in_a_long_table(monkeypatch):
    monkeypatch.setattr("cobweb.prediction.anomalies.FIRST_BATCH", 8)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 6))).add_prefix("x")
    table["total"] = table.sum(axis=1)
    spoiled = table.index[table.total.between(0.5, 1.5)][:12]
    table.loc[spoiled, "total"] -= 2
    found = ConceptTree().fit(table).odd_rows(table, 12)
    assert len({odd.row for odd in found} & set(spoiled)) >= 11


def test_a_page_lists_one_complaint_three_times_at_most():
    table = weather(1)
    table.loc[range(0, 96, 12), "temp"] = 20
    tree = ConceptTree().fit(table)
    page = export.to_html(tree, clustering=tree.cut(2), table=table, max_depth=0, rows=True)
    assert (page.count('"place":'), page.count('"cells":["20",')) == (10, 3)


def test_a_cell_with_units_is_shown_as_it_was_written():
    rows = [{"size": n, "weight": f"{n / 10} kg", "time": f"1h {n}m"} for n in range(10, 60)] * 3
    rows[7] = rows[7] | {"weight": "133 g"}
    rows[80] = rows[80] | {"time": "3h 29m"}
    tree = ConceptTree().fit(rows)
    shown = {odd.row: format_odd_row(tree.model, odd) for odd in tree.odd_rows(rows, n=2)}
    assert shown == {7: ("133 g", "about 1.7 kg"), 80: ("3h 29m", "about 1h 40m")}


def customers(new, long_standing):
    """The first 12 are on a plan that only old customers have, but they have had no bill yet."""
    draw = np.random.default_rng(0)
    is_old = np.arange(900) < 400
    months = np.where(is_old, draw.integers(55, 70, 900), draw.integers(20, 30, 900))
    table = pd.DataFrame(
        {
            "plan": np.where(is_old, "long", "short"),
            "fee": (np.where(is_old, 80, 40) + draw.normal(0, 5, 900)).round(1),
            "tenure": long_standing(months),
            "billed": draw.normal(500, 50, 900).round(),
        }
    )
    table.loc[:11, "tenure"] = new
    table.loc[:11, "billed"] = None
    return table


@pytest.mark.parametrize(
    ("new", "long_standing"),
    [
        (0, lambda months: months),
        ([0, 1, 2] * 4, lambda months: months),
        ("new", lambda months: np.where(months > 40, "years", "months")),
    ],
)
def test_a_cell_that_explains_its_rows_blank_is_not_odd(new, long_standing):
    table = customers(new, long_standing)
    table.loc[20, "tenure"] = table.tenure[0]  # but this one has been billed
    tree = ConceptTree().fit(table)
    assert [list(holes.rows) for holes in tree.explain_holes(table)] == [list(range(12))]
    found = [odd.row for odd in tree.odd_rows(table, 30) if odd.column == "tenure"]
    assert found[0] == 20
    assert min(found) >= 12


def test_a_blank_does_not_excuse_a_wild_cell():
    table = customers([0, 0, 1, 2] * 3, lambda months: months)
    table.loc[1, "tenure"] = -40
    assert ConceptTree().fit(table).odd_rows(table, 1)[0][:4] == (1, "tenure", -40, 0)
