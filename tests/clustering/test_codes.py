"""Numbers that label blocks of rows are not amounts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from cobweb import Clustering, ConceptTree
from cobweb.mixture.codes import possible_codes
from cobweb.mixture.sample import sample_leaves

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


# Columns that may be codes


def in_runs(rng, rows):
    return np.sort(rng.choice(2 * rows, rows, replace=False)) + np.arange(rows) // 100 * 10_000


def villages(rng, rows):
    return rng.choice(60, rows, p=rng.dirichlet(np.ones(60) * 1.5)) + 1


def scattered(rng, rows):
    return rng.choice(rng.integers(100, 9000, 40), rows)


def bell(rng, rows):
    return rng.normal(100, 8, rows).round()


def estimates(rng, rows):
    guesses = rng.integers(1, 81, rows)
    return np.where(rng.random(rows) < 0.5, guesses, -(guesses // -5) * 5)


@pytest.mark.parametrize(
    ("name", "make", "is_doubted"),
    [
        ("flight", scattered, True),
        ("main_occupation", scattered, True),
        ("tariff code", scattered, True),
        ("c1", villages, True),
        ("c1", in_runs, True),
        ("time of flight", scattered, False),
        ("heat index", bell, False),
        ("c1", estimates, False),
        ("c1", lambda rng, rows: rng.integers(1, 81, rows), False),
        ("c1", lambda rng, rows: rng.geometric(0.06, rows), False),
        ("c1", lambda rng, rows: rng.lognormal(12, 1, rows).round(), False),
    ],
)
def test_what_may_be_a_code(name, make, is_doubted):
    rng = np.random.default_rng(0)
    numbers = make(rng, 600)
    table = pd.DataFrame({name: numbers, "other": rng.normal(numbers / numbers.std(), 0.5)})
    model = ConceptTree().fit(table.sample(frac=1, random_state=0)).model
    sample = sample_leaves(model.hierarchy, model.hierarchy.leaves(), 1)
    assert possible_codes(model, sample, list(table)) == [name] * is_doubted


def test_a_name_that_rests_on_a_possible_code_says_how_to_declare_it(tmp_path):
    rng = np.random.default_rng(0)
    is_regional = np.arange(300) % 2
    table = pd.DataFrame(
        {
            "flight": rng.integers(100, 140, 300) + 4000 * is_regional,
            "miles": rng.normal(1500 - 1000 * is_regional, 100),
            "route": rng.integers(1, 9, 300),
        }
    )
    clustering = ConceptTree().fit(table).cut(2)
    clustering.save(tmp_path / "groups")
    copies = Clustering.load(tmp_path / "groups"), pickle.loads(pickle.dumps(clustering))
    for same in (clustering, *copies):
        assert "takes flight for an amount" in same.caveats()
        assert "--nominal" in same.caveats()
        assert "route" not in same.caveats()
    assert "code" not in clustering.rename({0: "long haul", 1: "short haul"}).caveats()
    for option in ("nominal", "numeric"):
        assert "code" not in ConceptTree(**{option: ["flight"]}).fit(table).cut(2).caveats()
