"""However rows reach a model, its words are counted, and all other cells are in figures."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import cobweb.dask
from cobweb import CobwebWarning, ConceptTree
from cobweb.views.concept import describer_of

DRY = pd.DataFrame({"rain": [*(np.arange(39) / 4 + 1).astype(str), None], "sky": "dark"})
WET = pd.DataFrame({"rain": ["T"] * 20 + ["<0.5"] * 5 + ["2.5"] * 5, "sky": "grey"})
COUNTS = {"in figures": 49, "T": 20}


def counts_in(tree):
    tree.check()
    shares = describer_of(tree.model).overall.summary(tree.model.schema["rain"].words)
    return {value: shares.count(value) for value in shares}


def fitted(table):
    return ConceptTree(numeric=["rain"]).fit(table)


@pytest.mark.parametrize("tables", [(DRY, WET), (WET, DRY)])
@pytest.mark.parametrize("way", ["learn_many", "absorb", "dask"])
def test_words_may_come_first_or_later(tables, way):
    first, second = tables
    tree = fitted(first)
    if way == "dask":
        parts = dd.concat([dd.from_pandas(table, npartitions=1) for table in tables])
        tree = cobweb.dask.fit(parts, numeric=["rain"])
    else:
        getattr(tree, way)(fitted(second) if way == "absorb" else second)
    assert counts_in(tree) == COUNTS


def test_rows_from_before_and_after_the_first_word_are_forgotten():
    tree = fitted(DRY)
    with pytest.warns(CobwebWarning, match="counts as a hole"):
        tree.learn_one(WET.iloc[0].to_dict())
    tree.learn_many(WET[1:])
    tree.forget(DRY[:10])
    assert counts_in(tree) == COUNTS | {"in figures": 39, "T": 19}
    tree.forget(WET)
    assert tree.root.count == 30
    assert tree.model.schema["rain"].words is None


def test_a_window_lets_go_of_rows_from_before_the_first_word():
    tree = ConceptTree(numeric=["rain"], window=35)
    tree.learn_many(DRY)
    tree.learn_many(WET)
    assert counts_in(tree) == COUNTS | {"in figures": 14}


def test_a_fill_takes_the_type_of_the_numbers_and_not_of_a_word():
    table = pd.DataFrame({"rain": ["T"] * 3 + [2.5] * 4 + [None]})
    assert fitted(table).impute(table).rain.tolist() == ["T"] * 3 + [2.5] * 5
