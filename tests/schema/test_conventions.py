"""Codes such as 98 and 99, and numbers that wrap around, in every way of learning."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from support import learned

from cobweb import ConceptTree
from cobweb.learning.cross_validation import cross_validated, sample_of
from cobweb.schema.conventions import find_cut

ROWS = 450
LABELS = np.arange(ROWS) % 3


def survey(codes, share=0.12):
    rng = np.random.default_rng(0)
    centres = np.array([np.roll([1.3, 3, 4.7], n) for n in range(6)]).T[LABELS]
    answers = rng.normal(centres, 0.5).round().clip(1, 5)
    coded = np.where(rng.random(answers.shape) < share, rng.choice(codes, answers.shape), answers)
    return pd.DataFrame(coded).add_prefix("q")


def weather(period, start=0, decimals=0):
    """One group lies across the end of the period."""
    rng = np.random.default_rng(0)
    turns = rng.normal(LABELS / 3, 0.04)
    angles = (turns * period).round(decimals) % period + start
    return pd.DataFrame({"angle": angles, "speed": rng.normal(5 * LABELS)})


def in_two_parts(table):
    return ConceptTree().fit(table[:60]).absorb(ConceptTree(max_concepts=150).fit(table[60:]))


def forgotten_from(table):
    others = table[:9].assign(other=np.arange(9) ** 2 / 7)
    tree = ConceptTree().fit(pd.concat([table, others], ignore_index=True))
    tree.forget(others)
    return pickle.loads(pickle.dumps(tree))


WAYS = {
    "fit": lambda table: ConceptTree().fit(table),
    "stream": learned,
    "capped": lambda table: learned(table, max_concepts=100),
    "absorbed": in_two_parts,
    "forgotten": forgotten_from,
}


def details_of(cells):
    table = pd.DataFrame({"x": np.random.default_rng(0).permutation(cells)})
    return ConceptTree(numeric=["x"]).fit(table).model.schema.describe()["x"]


def heaped(counts):
    return np.repeat(list(counts), list(counts.values())).astype(float)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("codes", [(98, 99), (77,), (8, 9), (-1,)])
def test_codes_are_in_no_group_mean_or_prediction(codes, way):
    table = survey(codes)
    tree = WAYS[way](table)
    tree.check()
    clustering = tree.cut()
    assert clustering.k == 3
    assert adjusted_rand_score(LABELS, clustering.predict(table)) > 0.95

    answers = table.q0[table.q0.between(1, 5)]
    found = tree.root.distribution("q0")
    tolerance = 0.05 if way in ("capped", "absorbed") else 1e-9
    assert (found.mean, found.std) == pytest.approx(
        (answers.mean(), answers.std(ddof=0)), tolerance
    )
    assert found.known == ROWS
    if way not in ("capped", "absorbed"):
        assert found.codes == {code: (table.q0 == code).sum() for code in codes}
    predictions = tree.predict_column(table[:60], "q0")
    assert 1 <= predictions.min() < 2 < 4 < predictions.max() <= 5


def test_those_who_give_a_code_are_named_for_it_and_still_predicted_an_answer():
    table = survey((98,), 0.05)
    table.loc[LABELS == 0, ["q0", "q1", "q2"]] = 99
    tree = ConceptTree().fit(table)
    assert tree.model.schema.describe()["q0"] == "numeric, 98 and 99 are codes"
    clustering = tree.cut(3)
    group = clustering.groups[clustering.predict(table[:1])[0]]
    assert "code 99 in 100%, overall 33%" in group.description
    assert "q0" not in group.centre
    assert tree.predict_column(table[:30], "q0").max() <= 5


def test_a_skewed_amount_keeps_its_zeros_in_the_mean_and_not_its_codes():
    rng = np.random.default_rng(0)
    amounts = rng.lognormal(9, 1, 500).round() * (rng.random(500) < 0.7)
    cells = np.concatenate([amounts, heaped({-9: 20, -8: 10, 9999999: 25})])
    found = ConceptTree().fit(cells[:, None]).root.distribution(0)
    assert found.codes == {-9: 20, -8: 10, 9999999: 25}
    assert (found.mean, found.std, found.median) == pytest.approx(
        (amounts.mean(), amounts.std(), np.median(amounts))
    )


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ({1: 200, 2: 150, 7: 1, 9: 20}, "7 and 9 are codes"),
        ({-1: 9, 1: 50, 2: 50, 3: 50, 99: 3}, "-1 and 99 are codes"),
        (dict.fromkeys(range(11), 20) | {88: 9, 99: 9}, "88 and 99 are codes"),
        (dict.fromkeys(range(18, 86), 5) | {99: 9}, "99 is a code"),
        (dict.fromkeys(range(18, 66), 5) | {68: 1, 86: 1, 99: 9}, "99 is a code"),
        ({1: 50, 2: 50, 3: 50, 4: 50, 5: 50, 55: 1, 98: 9, 99: 9}, "98 and 99 are codes"),
    ],
)
def test_codes_of_other_scales(counts, words):
    assert details_of(heaped(counts)).endswith(words)


@pytest.mark.parametrize(
    "counts",
    [
        {0: 200, 1: 150, 2: 90, 3: 40, 4: 15, 5: 6, 8: 4, 9: 3},  # children
        {0: 90, 1: 70, 2: 50, 3: 30, 8: 12, 9: 12, 10: 9},  # visits
        {3: 4, 4: 200, 5: 3, 6: 80, 8: 100},  # cylinders
        {1: 50, 2: 50, 3: 50, 4: 50, 5: 90, 7: 60},  # days a week
        {1: 50, 2: 50, 4: 50, 8: 50},  # cores
        {-2: 50, -1: 50, 1: 50, 2: 50},  # a scale with no middle
        {-1: 50, 0: 50, 1: 50, 2: 50},
        {99: 50, 199: 50, 299: 50, 499: 50, 999: 50},  # prices
    ],
)
def test_a_real_scale_with_a_gap_keeps_all_its_values(counts):
    assert "code" not in details_of(heaped(counts))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("period", "start", "decimals"), [(360, 0, 0), (24, 0, 0), (360, -180, 1)])
def test_a_group_across_the_wrap_is_one_group_and_is_predicted(period, start, decimals, way):
    table = weather(period, start, decimals)
    tree = WAYS[way](table)
    tree.check()
    clustering = tree.cut()
    assert clustering.k == 3
    assert adjusted_rand_score(LABELS, clustering.predict(table)) > 0.95

    predictions = tree.predict_column(table[:90:3], "angle")
    mean = clustering.groups[clustering.predict(table[:1])[0]].distribution("angle").mean
    angles = np.append(predictions, mean) - start
    assert 0 <= angles.min() <= angles.max() <= period
    errors = np.minimum(angles, period - angles) / period
    assert max(np.quantile(errors, 0.75), 5 * errors[-1]) < 0.05


def test_nothing_on_a_circle_is_high_or_low():
    table = weather(360)
    tree = ConceptTree().fit(table)
    assert tree.model.schema.describe()["angle"] == "numeric, wraps around at 360"
    clustering = tree.cut(3)
    for label, number in enumerate(clustering.predict(table[:3])):
        group = clustering.groups[number]
        centre = float(re.search(r"angle around (\d+)", group.name)[1])
        assert abs((centre - 120 * label + 180) % 360 - 180) < 4
        figures = re.search(r"angle (\d+) to (\d+) in (\d+)%, overall (\d+)%", group.description)
        start, end, inside, overall = map(int, figures.groups())
        holds = (table.angle - start) % 360 <= (end - start) % 360
        shares = 100 * holds[label == LABELS].mean(), 100 * holds.mean()
        assert (inside, overall) == pytest.approx(shares, abs=1)
        assert inside > 90


def test_a_circle_may_have_a_code():
    cells = np.append(weather(360).angle, [999] * 20)
    assert details_of(cells) == "numeric, wraps around at 360, 999 is a code"


def test_a_range_that_only_happens_to_be_a_turn_does_not_wrap():
    rng = np.random.default_rng(0)
    ends = rng.choice([1, 23], 600) + 3 * rng.normal(size=600)
    for cells in (
        ends.clip(0, 24).round(),  # a score with a floor and a ceiling
        100 * rng.beta(0.5, 0.5, 600),
        np.append(rng.exponential(3, 600).round().clip(max=22), 23),
        rng.uniform(0, 360, 600),
        rng.normal(12, 4, 600).round().clip(0, 23),
    ):
        assert "wraps" not in details_of(cells)


@pytest.mark.parametrize("period", [24, 360])
def test_low_and_high_scores_do_not_wrap_but_a_night_shift_does(period):
    found = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        is_high = rng.random(600) < 0.5
        marks = rng.binomial(24, np.where(is_high, 0.9, 0.1))
        clipped = rng.normal(np.where(is_high, 22, 2), 2).clip(0, 24)
        shifts = rng.normal(np.where(is_high, 0, 9), 1.5) % 24
        columns = [(cells * period / 24).round() for cells in (marks, clipped, shifts)]
        found.append([find_cut(cells, period) is not None for cells in columns])
    assert np.mean(found, axis=0) == pytest.approx([0, 0, 1], abs=0.1)


def test_an_unsure_direction_is_not_drawn_along_the_circle_from_its_cut():
    table = weather(360)
    table["speed"] = np.random.default_rng(1).normal(2.5 * (LABELS == 0))
    tree = ConceptTree().fit(table)
    predictions = tree.predict_column(pd.DataFrame({"speed": [1.5, 1.8, 2.1, 3]}), "angle")
    assert np.minimum(predictions, 360 - predictions).max() < 25


def orders(start, old_share=0.0):
    """A month's rows, with the time as a decimal year. Some may be far older."""
    rng = np.random.default_rng(0)
    ages = np.where(rng.random(ROWS) < old_share, rng.uniform(0.5, 3, ROWS), 0)
    table = pd.DataFrame(rng.normal(5 * np.eye(3)[LABELS])).add_prefix("x")
    return table.assign(year=(start + rng.random(ROWS) / 12 - ages).round(3))


@pytest.mark.parametrize("old_share", [0, 0.02])
def test_a_later_decimal_year_neither_picks_a_group_nor_counts_as_a_change(old_share):
    clustering = ConceptTree().fit(orders(2025, old_share)).cut()
    june = orders(2025.42)
    assert adjusted_rand_score(LABELS, clustering.predict(june)) > 0.95
    comparison = clustering.compare(june)
    assert comparison.misfit_share < 0.05
    assert not any(change.moved for change in comparison.groups)


@pytest.mark.parametrize(("table", "name"), [(survey((98, 99)), "q0"), (weather(360), "angle")])
def test_a_score_leaves_codes_out_and_measures_the_shorter_way_round(table, name):
    model = ConceptTree().fit(table).model
    column = model.schema[name]
    score = cross_validated(model, sample_of(model, model.query(table), column, {}), column)
    assert score.own > 0.75
    assert 0.8 < score.covered < 0.97
