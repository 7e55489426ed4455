"""How Python's text is read."""

import datetime as dt
import decimal
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import learned

import cobweb.dask
from cobweb import CellError, CobwebError, CobwebWarning, ConceptTree, LimitError
from cobweb.parse.dates import iso_seconds, parse_date, spell_date, spelled_seconds
from cobweb.parse.numbers import NumberStyle, parse_number
from cobweb.schema import encode
from cobweb.sklearn import CobwebImputer

MARCH = dt.datetime(2024, 3, 14, tzinfo=dt.UTC).timestamp()
TABLES = {
    "rows": lambda cells: [{0: cell} for cell in cells],
    "pandas": lambda cells: pd.DataFrame({0: cells}),
    "objects": lambda cells: np.array(cells, object)[:, None],
}


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    ("cells", "kind", "mean"),
    [
        (["$1.50", "$2,000.50", None], "numeric", 1001),
        (["1.200,5 €", "2,5 €"], "numeric", 601.5),
        (["10%", "20%"], "numeric", 15),
        (["28.66", "?", "30", "N/A", ""], "numeric", 29.33),
        (["1.5", 2.5, decimal.Decimal("3.5")], "numeric", 2.5),
        (["2024-03-13", " 2024-03-15 "], "date", MARCH),
        (["13/03/2024", "15/03/2024\u00a0"], "date", MARCH),
        (["March 14, 2024", dt.date(2024, 3, 14)], "date", MARCH),
        (["1", "?", "20"], "numeric", 10.5),
        ([" 1", " 20"], "numeric", 10.5),
        (["1", "20", "-3", ""], "nominal", None),
        (["02134", "1.5"], "nominal", None),
        (["1.5", "a", "b"], "nominal", None),
    ],
)
def test_fit_reads_text_as_a_file_is_read(table, cells, kind, mean):
    tree = ConceptTree().fit(TABLES[table](cells))
    assert tree.columns == {0: kind}
    if mean is None:
        assert list(tree.root.distribution(0)) == sorted(cells)
    else:
        assert tree.root.distribution(0).mean == pytest.approx(mean, rel=1e-12)


def test_what_the_caller_chose_stays_nominal():
    cells = ["1.5", "2.5"]
    table = pd.DataFrame({"a": pd.Categorical(cells), "b": cells, "c": cells, "d": cells})
    kinds = ConceptTree(carry="b", nominal="c").fit(table).kinds
    assert kinds == {"a": "nominal", "b": "nominal", "c": "nominal", "d": "numeric"}
    assert learned(iter(table.to_dict("records"))).kinds["d"] == "nominal"  # a stream cannot tell


def test_a_callers_categories_are_learned_exactly():
    cells = ["Red", "red", " red", "?", "NA", ""]
    assert set(ConceptTree().fit([{0: cell} for cell in cells]).root.distribution(0)) == set(cells)


def test_a_declared_number_may_be_text():
    tree = ConceptTree(numeric=["x"])
    tree.learn_one({"x": "28.66"})
    tree.learn_many(pl.DataFrame({"x": ["1", "007", "n/a"]}))
    assert tree.root.distribution("x").mean == pytest.approx(36.66 / 3)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024"], "day or the month first; convert"),
        (["1,234"], "decimals or thousands; convert"),
        (["$1.5"] * 5 + ["€3"] * 4, r"row 5: '€3' is not in \$.*nominal=\[0\]"),
    ],
)
def test_unclear_text_gets_advice_for_python(cells, message):
    with pytest.raises(CellError, match=message):
        ConceptTree().fit(TABLES["rows"](cells))
    assert ConceptTree(nominal=0).fit(TABLES["rows"](cells)).root.count == len(cells)


def test_a_stream_keeps_to_the_first_order_of_day_and_month_and_asking_changes_none():
    tree = learned([{"d": "31/01/2024"}], date="d")
    saved = pickle.dumps(tree)
    tree.classify({"d": "01/31/2024"})
    with pytest.raises(CellError, match="does not have the day first"):
        tree.learn_one({"d": "01/31/2024"})
    assert pickle.dumps(tree) == saved
    assert tree[tree.learn_one({"d": "02/03/2024"}).leaf].describe().startswith("d 2024-03-02")


def test_another_unit_is_refused():
    dollars, euros = (ConceptTree().fit([{"x": f"{sign}1.50"}]) for sign in "$€")
    with pytest.raises(CellError, match="scale"):
        dollars.classify({"x": "€2"})
    with pytest.raises(CobwebError, match=r"numeric in \$ in this tree but numeric in €"):
        dollars.absorb(euros)


def test_partitions_are_read_as_the_first_rows_were():
    table = pd.DataFrame({"d": ["13/03/2024"] * 2 + ["01/03/2024"] * 2, "x": ["1,5", "2"] * 2})
    tree = cobweb.dask.fit(dd.from_pandas(table, npartitions=2))
    assert tree.root.distribution("d").mean == MARCH - 7 * 86400
    assert tree.root.distribution("x").mean == 1.75


def test_a_missing_value_in_text_is_filled_with_text_and_a_callers_word_stays():
    table = pd.DataFrame({"price": ["$1,000.50", "?", None], "region": ["EU", "NA", "EU"]})
    filled = CobwebImputer().fit(table[:1]).transform(table)
    assert filled.to_dict("list") == {"price": ["$1,000.50"] * 3, "region": ["EU", "NA", "EU"]}


@pytest.mark.parametrize(
    ("make", "rows_in"),
    [
        (list, list),
        (pd.DataFrame, lambda table: table.to_dict("records")),
        (pl.DataFrame, pl.DataFrame.to_dicts),
        (pa.Table.from_pylist, pa.Table.to_pylist),
    ],
)
def test_a_nested_missing_value_is_filled_in_its_place(make, rows_in):
    whole = {"to": {"city": "a", "km": 2.0}, "k": "p"}
    rows = [whole, {"to": {"city": None, "km": 2.0}, "k": "p"}, {"to": None, "k": "p"}]
    assert rows_in(learned([whole]).impute(make(rows))) == [whole] * 3
    assert rows[1]["to"]["city"] is None


def test_nesting_that_cannot_be_flattened_is_refused():
    with pytest.raises(CobwebError, match=r"2 columns named 'a\.b'"):
        learned([{"a.b": "x", "a": {"b": "y"}}])
    endless = {}
    endless["a"] = endless
    with pytest.raises(LimitError, match="nesting"):
        learned([endless])


CELLS = {
    "a": st.sampled_from(["x", "X", " x", "?", "1", 1, 1.0, True, "true", None, np.nan]),
    "x": st.sampled_from([1, 2.5, np.float32(3), "4.5", "?", None, np.nan]),
    "d": st.sampled_from([dt.date(2024, 1, 2), "2024-01-03T04:05", "31 Jan 2024", 20240105, 1e9]),
    "o": st.sampled_from(["lo", "HI", "hi", None, "?"]),
}
ROWS = st.lists(st.fixed_dictionaries({}, optional=CELLS), min_size=1, max_size=4)


@given(ROWS, ROWS)
def test_the_quick_way_for_rows_agrees_with_the_careful_one(rows, queries):
    def answers():
        tree = ConceptTree(nominal="a", numeric="x", date="d", ordinal={"o": ["lo", "hi"]})
        leaves = [tree.learn_one(row).leaf for row in rows]
        return leaves, [str(tree.classify(row)) for row in queries], repr(tree.root.distributions)

    quick = answers()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encode, "encode_plain_rows", lambda *_: None)
        assert answers() == quick


@given(
    st.integers(-(10**12), 10**12),
    st.sampled_from([(".", ""), (".", ","), (",", "."), (",", " "), (".", "'")]),
    st.sampled_from([("", ""), ("$", ""), ("", " €"), ("", "%")]),
)
def test_a_number_is_read_as_it_was_spelled(cents, marks, unit):
    style = NumberStyle(*marks, *unit, places=2)
    text = style.spell(cents / 100)
    assert parse_number(text).value(marks[0]) == cents / 100
    assert style.read_all(pa.array([text])).tolist() == [cents / 100]


@given(st.datetimes(dt.datetime(1800, 1, 1), dt.datetime(2200, 1, 1)), st.integers(-700, 700))
def test_both_date_parsers_agree_with_python(moment, minutes):
    zoned = moment.replace(tzinfo=dt.timezone(dt.timedelta(minutes=minutes)))
    expected = pytest.approx(zoned.timestamp(), abs=1e-5)
    assert parse_date(zoned.isoformat()).day_first == expected
    assert iso_seconds(pa.array([zoned.isoformat()]))[0] == expected


@given(
    st.datetimes(dt.datetime(1970, 1, 1), dt.datetime(2068, 1, 1)),
    st.sampled_from(["%d/%m/%Y", "%-d/%-m/%y %H:%M", "%d %b %Y %I:%M:%S %p", "%a, %B %d, %Y"]),
)
def test_a_date_is_read_alike_by_itself_and_in_bulk(moment, spelling):
    text = spell_date(moment, spelling)
    assert spelled_seconds(pa.array([text]), spelling, True)[0] == parse_date(text).day_first


@pytest.mark.parametrize("odd", ["31/02/2024", "31/04/2024", "13/01/202", "13/01/2024 junk"])
def test_a_day_that_does_not_exist_is_a_hole_far_down_a_column(odd):
    with pytest.warns(CobwebWarning, match="row 500"):
        ConceptTree().fit(pa.table({"d": ["13/01/2024"] * 500 + [odd]}))


def test_a_short_year_far_down_a_column_is_in_this_century():
    tree = ConceptTree().fit(pa.table({"d": ["14/03/2024"] * 500 + ["14/03/24"]}))
    assert tree.root.distribution("d").mean == MARCH


def test_a_prediction_is_spelled_where_no_cell_shows_how_and_rounded_to_a_decimal_type():
    tree = ConceptTree().fit([{"x": "$1.239"}])
    assert tree.impute([{"x": "?"}]) == [{"x": "$1.239"}]
    filled = tree.impute(pa.table({"x": [decimal.Decimal("1.25"), None]}))
    assert filled["x"][1].as_py() == decimal.Decimal("1.24")
