"""Numbers that label blocks of rows are not amounts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from cobweb import Clustering, ConceptTree

SEEDS = range(5)


def visits(rng, first=1):
    """Eight visits of each of 60 patients, who are of two kinds."""
    kind = rng.permutation(60) % 2
    patients = pd.DataFrame(
        {
            "c1": first + np.arange(60),
            "height": rng.normal(170, 8, 60).round(),
            "mass": rng.normal(60 + 40 * kind, 5).round(1),
            "kind": kind,
        }
    )
    table = patients.loc[patients.index.repeat(8)].reset_index(drop=True)
    table["pulse"] = rng.normal(60 + 30 * table["kind"], 4)
    return table, table.pop("kind")


def schools(rng):
    """No column is constant within a school."""
    school = rng.integers(1, 41, 1200)
    level = rng.normal(0, 1, 41)[school]
    return pd.DataFrame({"c1": school, "a": rng.normal(level), "b": rng.normal(level)})


def ages_with_bands(rng):
    age = rng.integers(20, 45, 800)
    band = np.array(list("abcde"))[(age - 20) // 5]
    return pd.DataFrame({"c1": age, "band": band, "square": age**2, "pay": rng.normal(age, 5)})


def hours(rng):
    hour = rng.integers(0, 24, 2000)
    rides = rng.normal(np.sin(hour / 24 * 2 * np.pi), 0.3)
    return pd.DataFrame({"c1": hour, "is_night": hour < 6, "rides": rides})


def percentiles(rng):
    score = rng.normal(0, 1, 1000)
    return pd.DataFrame({"c1": score.argsort().argsort() // 10 + 1, "score": score})


def codes_in(table, **options):
    return ConceptTree(**options).fit(table).cut()._predictor.schema.codes


@pytest.mark.parametrize("first", [1, 4601])
def test_a_patients_number_is_a_code_and_their_height_is_not(first):
    for seed in SEEDS:
        assert codes_in(visits(np.random.default_rng(seed), first)[0]) == ("c1",)


def test_a_schools_number_is_a_code():
    assert all(codes_in(schools(np.random.default_rng(seed))) == ("c1",) for seed in SEEDS)


@pytest.mark.parametrize("make", [ages_with_bands, hours, percentiles])
def test_evenly_spread_amounts_are_not_codes(make):
    assert not any(codes_in(make(np.random.default_rng(seed))) for seed in SEEDS)


def test_a_declared_number_is_an_amount():
    assert codes_in(visits(np.random.default_rng(0))[0], numeric=["c1"]) == ()


def test_a_code_has_no_say_in_the_groups_or_their_words(tmp_path):
    table, kind = visits(np.random.default_rng(0))
    tree = ConceptTree().fit(table)
    clustering = tree.arrange()
    assert adjusted_rand_score(kind, clustering.predict(table)) == 1
    assert "c1" not in clustering.outline(depth=9) + clustering.to_sql() + str(clustering.rules())
    assert tree.columns["c1"] == "numeric"
    assert clustering[0].makeup == {}

    clustering.save(tmp_path / "groups", rows=True)
    copies = Clustering.load(tmp_path / "groups"), pickle.loads(pickle.dumps(clustering))
    for same in (clustering, *copies, tree.cut(like=clustering)):
        assert "c1 looks like a code" in same.caveats()
        renumbered = table.assign(c1=table["c1"].to_numpy()[::-1])
        assert np.array_equal(same.predict_proba(renumbered), same.predict_proba(table))
