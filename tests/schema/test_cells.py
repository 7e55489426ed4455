"""Words, bounds, unreadable cells and units, among numbers, dates and times."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from sklearn.metrics import adjusted_rand_score

from cobweb import CellError, CobwebWarning, ConceptTree
from cobweb.clustering.profile_table import profile_rows
from cobweb.files import open_table


def weather(n_rows=240, seed=0):
    """Two kinds of day, which only a word tells apart, and a column that follows them loosely."""
    draw = np.random.default_rng(seed)
    is_trace = draw.random(n_rows) < 0.4
    rain = np.where(is_trace, "T", draw.normal(10, 2, n_rows).round(1).astype(str))
    damp = (draw.normal(size=n_rows) + 6 * is_trace).round(2)
    return pd.DataFrame({"rain": rain, "damp": damp, "wind": draw.normal(size=n_rows).round(2)})


def values_of(tmp_path, cells, name="x"):
    path = tmp_path / "t.csv"
    path.write_text(f"{name}\tother\n" + "".join(f"{cell}\tword\n" for cell in cells))
    with open_table(path) as source:
        values = [value for chunk in source.chunks() for value in chunk.values[name].to_pylist()]
        return values, source.notices


def test_a_word_is_described_and_predicts_other_columns():
    table = weather()
    tree = ConceptTree().fit(table)
    assert tree.columns["rain"] == "numeric"
    groups = tree.cut().groups
    assert len(groups) == 2
    assert sum("rain T 100%" in group.description for group in groups) == 1
    after_trace, after_rain = tree.predict_column([{"rain": "T"}, {"rain": 10}], "damp")
    assert after_trace == pytest.approx(6, abs=1)
    assert after_rain == pytest.approx(0, abs=1)


def test_a_model_with_words_is_saved():
    table = weather()
    tree = ConceptTree().fit(table[["damp"]])
    tree.learn_many(table)
    again = pickle.loads(pickle.dumps(tree))
    assert again.classify_many(table).tolist() == tree.classify_many(table).tolist()
    assert again.surprise(table).tolist() == tree.surprise(table).tolist()


def test_a_bound_has_its_limit_as_its_number(tmp_path):
    cells = ["<0,5", "> 90", "≥7", "3+", *(f"{n},5" for n in range(11))]
    assert values_of(tmp_path, cells) == ([0.5, 90, 7, 3, *(np.arange(11) + 0.5)], [])


def test_measurements_below_a_limit_keep_their_groups():
    draw = np.random.default_rng(0)
    truth = draw.integers(3, size=300)
    levels = draw.lognormal(np.log(0.5 + 6.5 * np.eye(3)[truth]), 0.4).round(2)
    table = pd.DataFrame(np.where(levels < 0.5, "<0.5", levels.astype(str)), columns=list("abc"))
    assert adjusted_rand_score(truth, ConceptTree().fit(table).cut().predict(table)) > 0.95


def test_a_group_at_a_limit_is_said_to_be_at_or_below_it():
    lead = ["<0.5"] * 60 + [f"{5 + n / 10}" for n in range(60)]
    groups = ConceptTree().fit(pd.DataFrame({"lead": lead})).cut(2).groups
    assert sum("lead ≤0.5" in group.name for group in groups) == 1


def test_a_group_that_is_usually_at_a_limit_is_said_to_be_at_or_below_it():
    others = np.random.default_rng(0).lognormal(4, 0.8, 370).clip(16).round().astype(str)
    table = pd.DataFrame({"iron": ["<15"] * 30 + list(others), "site": ["a"] * 34 + ["b"] * 366})
    tree = ConceptTree(weights={"site": 9}).fit(table)
    kind = tree.model.schema["iron"].kind
    inside = tree.cut(2)[1].distribution("iron")
    assert kind.figures(inside, tree.root.distribution("iron")) == "usually ≤15"


def test_impute_fills_only_blanks():
    table = weather(60)
    table.loc[:3, "rain"] = ["<0.5", "1o.2", None, "T"]
    with pytest.warns(CobwebWarning, match="'1o.2' in row 1 is not a number"):
        filled = ConceptTree().fit(table).impute(table)
    assert filled.rain[2] == weather(60).rain[2] == "T"
    assert filled.drop(index=2).equals(table.drop(index=2))


def test_in_a_stream_a_word_is_a_value_once_it_recurs():
    tree = ConceptTree()
    tree.learn_one({"rain": 1.5})
    for _ in range(2):
        with pytest.warns(CobwebWarning, match="'T' in row 0"):
            tree.learn_one({"rain": "T"})
    leaf = tree.learn_one({"rain": "T"}).leaf
    assert tree.classify({"rain": "t"}).leaf == leaf
    assert tree[leaf].describe().startswith("rain T")


def test_a_refused_table_leaves_no_words_behind():
    tree = ConceptTree().fit(pd.DataFrame({"rain": [1.5, 2.5], "day": ["x", "y"]}))
    saved = pickle.dumps(tree)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cobweb.schema.slots.MAX_VALUES", 3)
        with pytest.raises(ValueError, match="distinct values"):
            tree.learn_many(pd.DataFrame({"rain": ["T"] * 3, "day": list("abc")}))
    assert pickle.dumps(tree) == saved


@pytest.mark.parametrize(
    ("usual", "slip"),
    [
        ([f"2024-03-{day:02}" for day in range(1, 29)], "0000-00-00"),
        ([f"9:{minute}" for minute in range(10, 38)], "9.12"),
        ([f"{n}.5" for n in range(28)], "2,5"),
        ([f"${n}" for n in range(28)], "€5"),
        (["1 kg", *(f"{n} g" for n in range(27))], "500"),
    ],
)
def test_an_unreadable_cell_is_a_hole_and_its_line_is_named(tmp_path, usual, slip):
    values, notices = values_of(tmp_path, [*usual[:5], slip, *usual[5:]])
    assert [place for place, value in enumerate(values) if value is None] == [5]
    assert [f"{slip!r} in line 7 " in notice for notice in notices] == [True]


@pytest.mark.parametrize(("n_zeros", "n_notices"), [(4, 1), (40, 0)])
def test_a_zero_date_is_a_slip_unless_it_is_common(tmp_path, n_zeros, n_notices):
    days = pd.date_range("2024-01-01", periods=60).astype(str)
    values, notices = values_of(tmp_path, [*days, *["0000-00-00"] * n_zeros])
    assert (values.count(None), len(notices)) == (n_zeros, n_notices)


def test_a_column_of_only_words_is_not_one_of_numbers():
    with pytest.raises(CellError, match="'S' is not a number"):
        ConceptTree(numeric=["size"]).fit(pd.DataFrame({"size": list("SML") * 5}))


def test_a_heading_tells_versions_that_could_be_numbers(tmp_path):
    cells = ["1.3", "1.30", "1.31", "2"]
    assert values_of(tmp_path, cells, "k8s_version")[0] == cells


def test_many_unreadable_cells_are_refused_but_not_many_of_a_word():
    tree = ConceptTree().fit(pd.DataFrame({"x": np.arange(20) / 2}))
    with pytest.raises(CellError, match=r"row 10: 'a0' is not a number.*10 of its 20"):
        tree.classify_many(pd.DataFrame({"x": ["1.5"] * 10 + [f"a{n}" for n in range(10)]}))
    with pytest.warns(CobwebWarning, match="as do the cells in rows 11, 12, "):
        tree.classify_many(pd.DataFrame({"x": ["1.5"] * 10 + ["T"] * 10}))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["97", "34.1K", "1.1k", "1.2M", "2B"], [97, 34_100, 1100, 1.2e6, 2e9]),
        (["£1.5m", "£900", "-£2bn"], [1.5e6, 900, -2e9]),
        (["1,5 M€", "800 k€"], [1.5e6, 8e5]),
        (["500 g", "1.2kg", "2 KG", "0", "<5 g"], [0.5, 1.2, 2, 0, 0.005]),
        (["5 ft 6 in", "6 ft"], [5.5, 6]),
        (["1.75m", "180 cm"], [1.75, 1.8]),
        (["2h 04m", "45m", "1h30min", "1.5 hours", "20s"], [7440, 2700, 5400, 5400, 20]),
        (["2h04", "0h45", "1 h 30", "3h", "4min05"], [7440, 2700, 5400, 10_800, 245]),
        (["2h04", "31h59"], [7440, 115_140]),
        (["12 min", "30 min"], [12, 30]),
        (["61:05.5", "3:45"], [3665.5, 225]),
        (["3.1", "3.10", "3.9", "3.10"], ["3.1", "3.10", "3.9", "3.10"]),
        (["3.1", "3.10", "3.75"], [3.1, 3.1, 3.75]),
        (["1.2", "1.19", "1.20", "2"], ["1.2", "1.19", "1.20", "2"]),
        (["250ms", "1.2s"], [0.25, 1.2]),
        (["1.2 million", "300 thousand"], [1.2e6, 3e5]),
        (["3.10", "3.20"], [3.1, 3.2]),
        (["12A", "12B", "14K", "3C"], ["12A", "12B", "14K", "3C"]),
        (["0", "1", "2", "3+"], ["0", "1", "2", "3+"]),
        (["3M", "6M", "9M", "12M", "1Y"], ["3M", "6M", "9M", "12M", "1Y"]),
        (["20s", "30s", "40s"], ["20s", "30s", "40s"]),
    ],
)
def test_amounts_are_read_in_one_unit(tmp_path, cells, expected):
    assert values_of(tmp_path, cells) == (expected, [])


def test_a_fill_leaves_its_minutes_unmarked_where_the_column_does():
    filled = ConceptTree().fit([{"run": "2h04"}]).impute([{"run": "1h30"}, {"run": "?"}])
    assert filled[1] == {"run": "2h04"}


def test_later_rows_are_converted_to_the_models_unit_and_fills_are_in_it():
    tree = ConceptTree().fit([{"mass": "1.5 kg", "fans": "2.0K", "run": "2h 04m"}])
    assert tree.impute([dict.fromkeys(tree.columns, "?")]) == [
        {"mass": "1.5 kg", "fans": "2000", "run": "2h 4m"}
    ]
    tree.learn_one({"mass": "500 g", "fans": "1B", "run": "56 min"})
    means = [tree.root.distribution(name).mean for name in tree.columns]
    assert means == [1, 500_001_000, 5400]


def test_a_multiple_is_not_read_against_a_unit_of_the_same_letter():
    tree = ConceptTree().fit([{"x": "300 K"}, {"x": "310 K"}])
    with pytest.raises(CellError, match="M' may not be on the scale"):
        tree.learn_one({"x": "1.2 M"})


def test_codes_with_many_lettered_ones_are_categories(tmp_path):
    cells = [*map(str, range(100, 700)), *[f"V{n}" for n in range(11)] * 3]
    assert values_of(tmp_path, cells)[0] == cells


@pytest.mark.parametrize(
    ("number_format", "hours", "are_amounts"),
    [
        ("mm:ss", [0.25, 0.5], True),
        ("h:mm", [8.5, 24, 36.25, 2000], True),
        ("h:mm", [30, 36.25], True),
        ("h:mm", [0.25, 8.5], False),
    ],
)
def test_a_workbooks_format_tells_durations_from_times(tmp_path, number_format, hours, are_amounts):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(1, 1, ["who", *"abcd"[: len(hours)]])
        sheet.write(1, 2, "x")
        shown = book.add_format({"num_format": number_format})
        sheet.write_column(2, 2, [each / 24 for each in hours], shown)
    with open_table(tmp_path / "t.xlsx") as source:
        (chunk,) = source.chunks()
        if are_amounts:
            assert chunk.values["x"].to_pylist() == pytest.approx([3600 * h for h in hours])
        else:
            assert chunk.raw["x"].to_pylist() == [dt.time(0, 15), dt.time(8, 30)]


def test_the_profile_does_not_call_a_word_blank():
    rows = profile_rows(ConceptTree().fit(weather()).cut(2).groups)
    assert "blank" not in {row["statistic"] for row in rows}


def test_a_third_of_the_cells_at_a_limit_do_not_hide_a_group():
    draw = np.random.default_rng(1)
    truth = draw.integers(3, size=1000)
    levels = draw.lognormal(np.log(0.5 + 6.5 * np.eye(3)[truth]), 0.4).round(2).clip(0.5)
    assert ConceptTree().fit(levels).cut().k == 3
