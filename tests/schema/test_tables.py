"""The less usual types of column and of table, and masks."""

import copy
import datetime as dt
import decimal
import uuid

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from support import frame, learned, shape_of

import cobweb.dask
from cobweb import CellError, CobwebError, ConceptTree, datasets
from cobweb.sklearn import CobwebClassifier, CobwebClustering, CobwebImputer

KEY = uuid.UUID(int=7)
MONTH = pd.Period("2024-03", "M")


def arrow(cell, held=None):
    return pa.table({"v": pa.array([cell, None], held), "k": ["a", "a"]})


def with_missing(cell, make=pd.DataFrame, **options):
    return make({"v": [cell, None], "k": ["a", "a"]}, **options)


@pytest.mark.parametrize(
    ("table", "kind"),
    [
        (with_missing(dt.timedelta(hours=2)), "numeric"),
        (with_missing(dt.timedelta(hours=2), dtype=object), "numeric"),
        (with_missing(dt.timedelta(hours=2), pl.DataFrame), "numeric"),
        (with_missing(dt.time(9, 30)), "clock"),
        (with_missing(dt.time(9, 30), pl.DataFrame), "clock"),
        (with_missing(MONTH), "date"),
        (with_missing(MONTH, dtype=object), "date"),
        (with_missing(KEY), "nominal"),
        (with_missing(dt.date(2024, 1, 2)).astype({"v": "date32[pyarrow]"}), "date"),
        (arrow(decimal.Decimal("1.25")).to_pandas(types_mapper=pd.ArrowDtype), "numeric"),
        (arrow(dt.date(2024, 1, 2)), "date"),
        (arrow(dt.date(2024, 1, 2), pa.date64()), "date"),
        (arrow(decimal.Decimal("1.25")), "numeric"),
        (arrow("x", pa.string_view()), "nominal"),
        (arrow(KEY.bytes, pa.uuid()), "nominal"),
        (arrow(dt.timedelta(hours=2), pa.duration("ns")), "numeric"),
        (pa.table({"v": pc.run_end_encode(pa.array(["x", None])), "k": ["a"] * 2}), "nominal"),
        (pa.table({"v": pc.run_end_encode(pa.array([1.5, None])), "k": ["a"] * 2}), "numeric"),
        (with_missing("x", pl.DataFrame, schema_overrides={"v": pl.Object}), "nominal"),
        (with_missing(2**20, pl.DataFrame, schema_overrides={"v": pl.Int128}), "numeric"),
    ],
)
def test_a_column_of_any_type_is_learned_and_filled_in_that_type(table, kind):
    tree = ConceptTree().fit(table)
    before = table["v"]
    after = tree.impute(table)["v"]
    assert tree.kinds["v"] == kind
    if isinstance(table, pa.Table):
        assert (after.type, after.to_pylist()) == (before.type, before.to_pylist()[:1] * 2)
    else:
        assert (after.dtype, list(after)) == (before.dtype, list(before)[:1] * 2)


def test_a_duration_is_its_seconds_in_a_row_too():
    tree = learned([{"v": dt.timedelta(minutes=1)}])
    tree.learn_one({"v": pd.Timedelta(minutes=3)})
    assert tree.root.distribution("v").mean == 120


PENGUINS = pa.Table.from_pylist(datasets.load("penguins"))
STREAMS = {
    "reader": lambda: PENGUINS.to_reader(100),
    "duckdb": lambda: duckdb.from_arrow(PENGUINS),
}


@pytest.mark.parametrize("stream", STREAMS.values(), ids=STREAMS)
def test_any_arrow_stream_is_a_table(stream):
    tree = ConceptTree().fit(stream())
    assert shape_of(tree) == shape_of(ConceptTree().fit(PENGUINS))
    assert shape_of(learned(stream())) == shape_of(learned(PENGUINS))
    assert tree.impute(stream()) == tree.impute(PENGUINS)
    assert (
        tree.cut(3).predict(stream()).tolist() == CobwebClustering(3).fit(stream()).labels_.tolist()
    )


def test_a_bad_cell_in_a_stream_says_what_was_learned():
    tree = ConceptTree()
    with pytest.raises(CellError, match=r"row 3: inf.*first 2 rows were learned"):
        tree.learn_many(pa.table({"x": [1, 2, 3, np.inf]}).to_reader(2))
    assert tree.root.count == 2


def test_the_estimators_take_lists_of_dicts():
    rows = datasets.load("penguins")
    labels = [row.pop("class") for row in rows]
    table = pd.DataFrame(rows)
    ragged = [{k: v for k, v in r.items() if v is not None} for r in rows]
    expected = CobwebClassifier().fit(table, labels).predict_proba(table)
    assert CobwebClassifier().fit(ragged, labels).predict_proba(ragged) == pytest.approx(expected)
    assert (
        CobwebClustering(3).fit(rows).predict(table).tolist()
        == CobwebClustering(3).fit_predict(table).tolist()
    )
    assert all(
        len(row) == 7 and None not in row.values() for row in CobwebImputer().fit_transform(ragged)
    )


@pytest.mark.parametrize("mask", [[False, False, True], np.array([False, False, True])])
def test_a_list_of_booleans_is_a_mask(mask):
    array = np.array([[1.0, 2, 3], [4, 5, 6]])
    table = pd.DataFrame(array, columns=list("abc"))
    kinds = ["numeric", "numeric", "nominal"]
    trees = [
        ConceptTree(nominal=mask).fit(array),
        copy.deepcopy(ConceptTree(nominal=mask)).fit(table),
        learned(table, nominal=mask),
        learned(iter(table.to_dict("records")), nominal=mask),
        CobwebClassifier(nominal=mask).fit(array, [0, 1]).tree_,
        CobwebImputer(nominal=mask).fit(table).tree_,
        cobweb.dask.fit(dd.from_pandas(table), nominal=mask),
    ]
    assert [list(tree.kinds.values())[:3] for tree in trees] == [kinds] * len(trees)
    with pytest.raises(CobwebError, match="mask of 3 columns, but the table has 5"):
        ConceptTree(ignore=mask).fit(frame("iris"))
