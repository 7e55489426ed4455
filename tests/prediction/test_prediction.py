import datetime as dt
import decimal
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import frame, learned, planted

from cobweb import CobwebError, ConceptTree


@pytest.fixture(scope="module")
def penguins():
    return ConceptTree(carry=["class"]).fit(frame("penguins", seed=0)[:250])


def test_probabilities_follow_the_counts():
    tree = learned(
        [{"a": "x", "b": "p"}] * 9 + [{"a": "x", "b": "q"}] + [{"a": "y", "b": "r"}] * 10
    )
    values, probabilities = tree.predict_column_proba([{"a": "x"}, {}], "b")
    assert values == ["p", "q", "r"]
    assert probabilities[0, 0] == pytest.approx(0.9, abs=0.07)
    assert probabilities[1] == pytest.approx([0.45, 0.05, 0.5], abs=0.03)
    assert probabilities.sum(axis=1) == pytest.approx(1)


def test_a_learned_row_has_its_own_missing_value_filled():
    tree = learned([{"a": "x", "b": "p"}] * 5 + [{"a": "y", "b": "q"}] * 5 + [{"a": "x"}])
    query = [{"a": "x"}]
    assert tree.impute(query) == [{"a": "x", "b": "p"}]
    assert query == [{"a": "x"}]


def test_labels_and_numbers_of_new_rows():
    are_right = []
    errors = []
    for seed in range(3):
        table = frame("penguins", seed)
        tree = ConceptTree(carry=["class"]).fit(table[:250])
        test = table[250:].dropna()
        are_right.extend(tree.predict_column(test, "class") == test["class"])
        errors.extend(tree.predict_column(test, "body_mass_g") - test["body_mass_g"])
    assert np.mean(are_right) > 0.95
    assert np.std(errors) < 0.5 * table["body_mass_g"].std()


@pytest.mark.parametrize("column", ["island", "body_mass_g"])
def test_the_predicted_column_is_never_read(penguins, column):
    table = frame("penguins")
    expected = penguins.predict_column(table.drop(columns=column), column).tolist()
    assert penguins.predict_column(table, column).tolist() == expected
    assert penguins.predict_column(table.assign(**{column: np.inf}), column).tolist() == expected


def test_columns_that_cannot_be_predicted(penguins):
    with pytest.raises(CobwebError, match="nearest is 'island'"):
        penguins.predict_column([{}], "iland")
    with pytest.raises(CobwebError, match="only nominal"):
        penguins.predict_column_proba([{}], "year")
    with pytest.raises(CobwebError, match="carry it"):
        learned([{"a": 1, "b": 2}], ignore=["b"]).predict_column([{}], "b")


def typed_rows():
    return [
        {"k": k, "n": n, "x": n / 2, "flag": k == "p", "day": dt.datetime(2020, n, 1), "size": size}
        for k, n, size in [("p", 1, "S"), ("q", 9, "L")] * 20
    ]


@pytest.mark.parametrize(
    ("make", "rows_in"),
    [
        (list, list),
        (pd.DataFrame, lambda table: table.to_dict("records")),
        (lambda rows: pd.DataFrame(rows).convert_dtypes(), lambda t: t.to_dict("records")),
        (lambda rows: pd.DataFrame(rows).astype({"k": "category"}), lambda t: t.to_dict("records")),
        (pl.DataFrame, pl.DataFrame.to_dicts),
        (pa.Table.from_pylist, pa.Table.to_pylist),
    ],
)
@pytest.mark.parametrize("n_rows", [1, 2])
def test_imputing_keeps_the_kind_of_table_and_every_known_cell(make, rows_in, n_rows):
    rows = typed_rows()
    tree = learned(rows, ordinal={"size": ["S", "M", "L"]})
    for name, truth in rows[0].items():
        table = make([rows[0] | {name: None}, *rows[1:n_rows]])
        filled = tree.impute(table)
        assert type(filled) is type(table)
        first, *rest = rows_in(filled)
        imputed = first.pop(name)
        assert [first | {name: truth}, *rest] == rows[:n_rows]
        if name == "day":
            assert abs(imputed - truth) < dt.timedelta(days=20)
        elif name in ("n", "x"):
            assert imputed == pytest.approx(truth, abs=0.5)
        else:
            assert imputed == truth


def test_imputing_keeps_the_index_and_types(penguins):
    table = frame("penguins").astype({"bill_depth_mm": "float32", "body_mass_g": "Int64"})
    table.index = table.index[::-1] // 2
    filled = penguins.impute(table)
    assert filled.notna().all(axis=None)
    pd.testing.assert_frame_equal(filled.mask(table.isna().to_numpy()), table)


@pytest.mark.parametrize(
    "cell",
    [
        dt.date(2024, 1, 2),
        "2024-01-02",
        1704153600.0,
        dt.datetime(2024, 1, 2, 9, tzinfo=dt.timezone(dt.timedelta(hours=9))),
        decimal.Decimal("1.25"),
    ],
)
def test_an_imputed_cell_takes_the_form_of_its_column(cell):
    rows = [{"k": "a", "v": cell}, {"k": "a", "v": None}]
    tree = learned(rows, date=[] if isinstance(cell, decimal.Decimal) else ["v"])
    for imputed in (
        tree.impute(rows)[1]["v"],
        tree.impute(pd.DataFrame(rows))["v"].tolist()[1],
        tree.impute(pl.DataFrame(rows))["v"][1],
    ):
        assert imputed == cell
        assert isinstance(imputed, type(cell))


def test_imputing_keeps_the_categories_and_their_order():
    table = pd.DataFrame({"a": pd.cut([1, 9, 9, np.nan], 3), "k": list("abbb")})
    filled = learned(table).impute(table)["a"]
    assert (filled.dtype, filled[3]) == (table["a"].dtype, filled[2])
    levels = pl.Series(["lo", "hi", "hi", None], dtype=pl.Enum(["lo", "mid", "hi"]))
    table = pl.DataFrame({"a": levels, "k": list("abbb")})
    assert learned(table).impute(table)["a"].to_list() == ["lo", "hi", "hi", "hi"]
    assert learned(table).impute(table).schema == table.schema
    assert learned(table).impute(table.to_arrow())["a"].type == table.to_arrow()["a"].type


def test_imputing_an_array():
    array = np.array([[0.0, 0.0], [9.0, 9.0]] * 10 + [[9.0, np.nan]])
    assert learned(array).impute(array)[-1, 1] == pytest.approx(9, abs=0.5)
    assert np.isnan(array[-1, 1])


@pytest.mark.parametrize("learned_too", [False, True])
def test_surprise_finds_the_odd_row_and_its_cell(learned_too):
    table = frame("penguins").dropna().reset_index(drop=True)
    odd = table.iloc[0].to_dict() | {"flipper_length_mm": 260.0}
    both = pd.concat([table, pd.DataFrame([odd])])
    tree = ConceptTree(carry=["class"]).fit(both if learned_too else table)
    surprises = tree.surprise(both)
    cells = tree.surprise_by_cell(odd)
    assert surprises[-1] > np.quantile(surprises, 0.98)
    assert next(iter(cells)) == "flipper_length_mm"
    assert np.mean(list(cells.values())) == pytest.approx(surprises[-1])
    assert tree.surprise([{}]).tolist() == [0]


def test_a_wrong_carried_label_is_surprising(penguins):
    row = frame("penguins").iloc[0].to_dict() | {"class": "Gentoo"}
    assert next(iter(penguins.surprise_by_cell(row))) == "class"


def answers(tree, table):
    found = tree.predict_column(table, "x0"), tree.surprise(table), tree.cut(4).predict(table)
    return [array.tolist() for array in found]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_answers_are_the_same_on_one_core_from_threads_and_after_a_fork(monkeypatch):
    table, _ = planted(3000, 4)
    tree = learned(table[:500])
    monkeypatch.setattr("cobweb.engine.parallel.core_count", lambda: 1)
    expected = answers(tree, table)
    monkeypatch.setattr("cobweb.engine.parallel.core_count", lambda: 3)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(answers, [tree] * 2, [table] * 2)) == [expected] * 2
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(answers, (tree, table)).get(120) == expected


def test_a_table_with_more_values_than_a_leaf_can_list_is_predicted():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(list("abc"), (400, 80))).add_prefix("q")
    table["same"] = table.q3 == table.q7  # which no trend can tell
    table["q3 again"] = table.q3
    tree = ConceptTree(target="same", weights={"q3": 20, "q7": 20}).fit(table[:300])
    assert (tree.predict_column(table[300:]) == table.same[300:]).mean() > 0.9
    assert (tree.predict_column(table[300:], "q3 again") == table.q3[300:]).all()
