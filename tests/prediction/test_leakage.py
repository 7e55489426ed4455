"""Columns that settle a target by themselves."""

import numpy as np
import pandas as pd
import pytest

from cobweb import ConceptTree
from cobweb.prediction.leakage import leaking_columns


def leaks(table, **options):
    model = ConceptTree(target="y", **options).fit(table).model
    return leaking_columns(model, model.schema["y"])


@pytest.mark.parametrize("classes", [(0, 1), ("stayed", "left")])
def test_a_record_of_a_class_leaks_and_a_good_predictor_does_not(classes):
    draw = np.random.default_rng(0)
    score = draw.normal(size=400)
    left = score > 0.8
    columns = {
        "flag": 1 - left,
        "score": score.round(4),
        "reason": np.where(left, draw.choice(["price", "moved"], 400), None),
        "refund": np.where(left, draw.gamma(3, 9, 400).round(2), np.nan),
        "good": (score + draw.normal(0, 0.3, 400)).round(2),
        "noise": draw.choice(list("abc"), 400),
        "y": np.where(left, classes[1], classes[0]),
    }
    table = pd.DataFrame(columns)
    assert leaks(table) == ["flag", "score", "reason", "refund"]
    assert leaks(table, carry=["flag", "reason"]) == ["score", "refund"]


def test_a_number_leaks_through_a_function_of_it_and_not_through_its_terms():
    a, b = np.random.default_rng(0).normal(size=(2, 300)).round(3)
    table = pd.DataFrame({"a": a, "b": b, "grown": np.exp(2 * a + b), "y": 2 * a + b})
    assert leaks(table) == ["grown"]


def test_nothing_leaks_by_chance_or_by_the_order_of_the_rows():
    draw = np.random.default_rng(0)
    table = pd.DataFrame({"name": [f"n{n}" for n in range(200)], "x": np.arange(200.0) ** 2})
    assert leaks(table[["name"]].assign(y=["a"] * 100 + ["b"] * 100), keep="name") == []
    assert leaks(table[["x"]].assign(y=["a"] * 199 + ["b"]), keep="x") == []
    shop = draw.choice(list("abcd"), 200)
    mostly = np.where(np.isin(shop, ["a", "b"]), shop, draw.choice(["a", "b"], 200))
    assert leaks(pd.DataFrame({"shop": shop, "y": mostly})) == []
