import datetime as dt
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import frame, learned, shape_of

from cobweb import CellError, CobwebError, CobwebWarning, ConceptTree

DAY = dt.datetime(2024, 3, 1, 12)


def test_a_kind_comes_from_the_declaration_the_type_or_the_first_value():
    table = pd.DataFrame(
        {
            "zip": [1, 2],
            "grade": pd.Categorical([1, 2], categories=[0, 1, 2]),
            "flag": [True, False],
            "late": pd.Series([None, decimal.Decimal("1.5")], dtype=object),
            "when": [DAY, pd.NaT],
            "text_date": ["2024-03-01", None],
            "size": ["S", "L"],
            "band": pd.cut([1, 2], 2),
            "empty": [np.nan, np.nan],
        }
    )
    tree = learned(table, nominal="zip", date=["text_date"], ordinal={"size": ["S", "M", "L"]})
    kinds = ["nominal", "nominal", "nominal", "numeric", "date", "date", "ordinal", "ordinal"]
    assert tree.columns == dict(zip(table, kinds, strict=False))
    assert tree.root.distribution("grade") == {1: 0.5, 2: 0.5}
    assert tree.root.distribution("size").mean == 1


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, pd.NaT, np.datetime64("NaT", "s")])
def test_every_kind_of_missing_value(missing):
    known = {"a": "x", "b": 1.0, "c": DAY}
    assert len(learned([known, {}, dict.fromkeys(known, missing)]).graph) == 3


def test_one_and_one_point_nought_are_one_value_and_true_is_not():
    cells = [1, 1.0, np.int8(1), True, np.True_, "1"]
    for table in (
        [{"a": cell} for cell in cells],
        pd.DataFrame({"a": pd.Series(cells, dtype=object)}),
    ):
        shares = learned(table, nominal=["a"]).root.distribution("a")
        assert [shares.count(value) for value in (1, True, "1")] == [3, 2, 1]


def test_a_moment_is_one_number_however_it_is_held():
    zoned = DAY.replace(tzinfo=dt.UTC).astimezone(dt.timezone(dt.timedelta(hours=5)))
    tree = ConceptTree(date=["t"])
    for cell in (DAY, zoned, pd.Timestamp(DAY), np.datetime64(DAY, "ns"), zoned.isoformat()):
        tree.learn_one({"t": cell})
    for cell in (DAY, zoned):
        tree.learn_many(pd.DataFrame({"t": [cell]}))
        tree.learn_many(pa.table({"t": [cell]}))
    tree.learn_many(pl.DataFrame({"t": [DAY]}, {"t": pl.Datetime("ns")}))
    found = tree.root.distribution("t")
    assert (found.std, sorted(found.hours.values()), len(tree.graph)) == (0, [0.4, 0.6], 3)
    assert learned(pa.table({"t": [DAY.date()]})).root.distribution("t").mean == 1709251200


def test_every_kind_of_table_gives_one_tree():
    table = frame("penguins", seed=0)
    text = ["island", "sex", "class"]
    arrow = pa.Table.from_pandas(table)
    others = [
        table.convert_dtypes(),
        table.convert_dtypes(dtype_backend="pyarrow"),
        table.astype(dict.fromkeys(text, "category")),
        table.to_numpy(),
        pl.from_arrow(arrow).cast(dict.fromkeys(text, pl.Categorical)),
        pa.concat_tables([arrow[:100], arrow[100:]]),
        arrow.to_batches()[0],
    ]
    expected = shape_of(learned(table))
    assert [shape_of(learned(other)) == expected for other in others] == [True] * len(others)


def test_new_columns_and_values_may_come_at_any_time():
    tree = learned(frame("iris"))
    for number in range(200):
        tree.learn_one({f"n{number}": number, f"t{number % 9}": str(number), 7: True})
    tree.check()
    assert tree.root.distribution("n199").count == 1
    assert tree.root.distribution("t1").count("199") == 1


@pytest.mark.parametrize(
    ("bad", "shown"),
    [
        (np.inf, "inf"),
        (1e200, r"1e\+200"),
        (10**400, "1000"),
        ([1, 2], r"\[1, 2\]"),
        ("three", "'three'"),
        (DAY, ".*2024"),
    ],
    ids=["infinite", "large", "large integer", "list", "text", "date"],
)
@pytest.mark.parametrize("as_frame", [False, True])
def test_a_bad_cell_is_named_with_its_column_and_row(bad, shown, as_frame):
    cells = [1.0, 2.0, bad]
    column = pd.Series(cells, dtype=None if isinstance(bad, float) else object)
    table = pd.DataFrame({"mass": column}) if as_frame else [{"mass": cell} for cell in cells]
    refused = pytest.raises(CellError, match=f"column 'mass', row 2: {shown}")
    passed = pytest.warns(CobwebWarning, match=f"column 'mass': .*{shown}.* in row 2 ")
    with refused if isinstance(bad, int | float) else passed:
        ConceptTree().learn_many(table)


def test_a_value_outside_the_levels():
    with pytest.raises(CellError, match=r"'XL' is not among the column's levels, \['S', 'L'\]"):
        ConceptTree(ordinal={"size": ["S", "L"]}).learn_one({"size": "XL"})


def test_an_ignored_column_may_hold_anything():
    assert learned([{"a": 1, "junk": [np.inf]}], ignore=["junk"]).root.count == 1


def test_repeated_names():
    with pytest.raises(CobwebError, match="2 columns named 'a'"):
        ConceptTree().fit(pd.DataFrame([[1, 2]], columns=["a", "a"]))


def test_digits_that_spell_a_date_are_not_taken_for_seconds():
    with pytest.raises(CellError, match="20241301 is not a date"):
        learned(pd.DataFrame({"d": [20241301] * 4}), date=["d"])
    for table in ([{"d": "20240301"}], [{"d": 20240301}], pd.DataFrame({"d": [20240301]})):
        assert learned(table, date=["d"]).root.distribution("d").mean == 1709251200


def test_a_stored_pandas_index_is_no_column():
    table = pa.Table.from_pandas(pd.DataFrame({"a": [1, 2, 3]}, index=[5, 5, 1]))
    assert list(learned(table).columns) == ["a"]


def test_a_column_that_arrow_cannot_hold_may_be_ignored_or_unknown():
    table = pl.DataFrame({"a": [1, 2], "b": pl.Series([1, 2], dtype=pl.Int128)})
    assert learned(table, ignore="b").classify_many(table).tolist() == [1, 2]
    assert learned(table[["a"]]).classify_many(table).tolist() == [1, 2]


def test_a_date_that_python_cannot_hold():
    with pytest.raises(CellError, match=r"row 0: '12000-01-01.*outside the years"):
        learned(pa.table({"d": np.array(["12000-01-01"], "datetime64[s]")}))
