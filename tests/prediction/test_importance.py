"""What `relevance` says, on tables in which it is known what each column is worth."""

import numpy as np
import pandas as pd
import pytest

from cobweb import ConceptTree


def shares(formulas, seed=0, rows=400):
    """Of columns a, b, c and any that the formulas add; `e` is noise that the tree never sees."""
    table = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 4)), columns=list("abce"))
    return ConceptTree(target="y").fit(table.eval(formulas).drop(columns="e")).relevance()


@pytest.mark.parametrize("seed", range(3))
def test_independent_columns_get_their_shares_of_the_variance(seed):
    assert shares("y = 2 * a + b + e", seed) == pytest.approx(
        {"a": 0.8, "b": 0.2, "c": 0}, abs=0.07
    )


def test_columns_that_stand_in_for_each_other_divide_their_share():
    found = shares("copy = 3 * a \n y = a + b + e / 2")
    assert found["a"] + found["copy"] == pytest.approx(0.5, abs=0.1)
    assert min(found["a"], found["copy"]) > 0.1


def test_a_column_that_only_corrects_another_counts():
    assert shares("y = a + e / 4 \n a = a + b")["b"] > 0.15


def test_columns_that_matter_only_together_count():
    assert shares("y = a * b > 0") == pytest.approx({"a": 0.5, "b": 0.5, "c": 0}, abs=0.08)


@pytest.mark.parametrize("seed", range(3))
def test_nothing_matters_to_a_coin_toss(seed):
    assert shares("y = e > 0", seed) == {"a": 0, "b": 0, "c": 0}


def test_a_table_of_two_different_rows():
    rows = [{"colour": "red", "size": "S"}, {"colour": "blue", "size": "L"}] * 20
    assert ConceptTree().fit(rows).relevance("size") == {"colour": 1}
