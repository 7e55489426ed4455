"""Predictions for rows that lie beyond what was learned."""

import pickle

import numpy as np
import pandas as pd
import pytest

from cobweb import ConceptTree
from cobweb.prediction.one_row import predict_number_one


def fitted(formula, **options):
    """With x from 0 to 10, `e` as noise that the tree never sees, and z as noise that it does."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(0, 10, 300), "z": rng.normal(size=300)})
    y = formula(table.x, rng.normal(size=300))
    return ConceptTree(target="y", **options).fit(table.assign(y=y))


def answers(tree, x, z=0.0):
    low, high = tree.predict_interval([{"x": x, "z": z}])
    return low[0], tree.predict_column([{"x": x, "z": z}])[0], high[0]


def test_a_line_is_followed_ever_less_surely():
    tree = pickle.loads(pickle.dumps(fitted(lambda x, e: 2 * x)))
    widths = []
    for x in (5.0, 12.0, -50.0, 100.0):
        low, guess, high = answers(tree, x)
        assert low <= 2 * x <= high
        assert guess == pytest.approx(2 * x, rel=0.01)
        assert predict_number_one(tree.model, {"x": x, "z": 0.0}, "y") == pytest.approx(guess)
        widths.append(high - low)
    assert widths == sorted(widths)
    assert 20 < widths[-1] < 100


def test_the_slope_is_that_at_the_nearer_end():
    tree = fitted(lambda x, e: 3 * x.clip(upper=5) + e / 4 - 5)
    assert answers(tree, 20.0)[1] == pytest.approx(10, abs=1.5)
    assert answers(tree, -10.0)[1] == pytest.approx(-35, abs=4)


def test_a_loose_line_is_followed_nearby_but_not_after_a_slip():
    tree = fitted(lambda x, e: 1000 + x + 4 * e)
    assert answers(tree, 20.0)[1] == pytest.approx(1020, abs=5)
    low, guess, high = answers(tree, 5000.0)
    assert guess < 1060
    assert low < 1005 < 6000 < high


def test_a_column_that_does_not_matter_moves_nothing():
    assert answers(fitted(lambda x, e: x + e), 5.0, z=1000.0)[1] == pytest.approx(5, abs=1)


def test_a_limit_of_the_target_is_kept_but_not_for_sure():
    low, guess, high = answers(fitted(lambda x, e: (x + e).clip(upper=8)), 50.0)
    assert low < guess == high == 8
    low, guess, high = answers(fitted(lambda x, e: 20 - x + e), 100.0)
    assert low == guess == 0 < high


def test_a_date_goes_on_but_never_past_the_calendar():
    tree = fitted(
        lambda x, e: pd.Timestamp("2020-01-01") + pd.to_timedelta((36.5 * x).round(), "D")
    )
    assert answers(tree, 105.0)[1].item().year == 2030
    assert answers(tree, 1e100)[1].item().year == 9999


def test_a_fill_stays_within_what_was_learned():
    tree = fitted(lambda x, e: x + e)
    assert tree.impute([{"x": 9e4, "z": 0.0, "y": None}])[0]["y"] < 15
