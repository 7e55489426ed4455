import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from support import learned, planted

from cobweb import ConceptTree


@pytest.mark.parametrize("k", range(2, 12))
@pytest.mark.parametrize(("nominal", "numeric"), [(8, 3), (6, 0), (0, 2)])
def test_the_planted_number_is_chosen(k, nominal, numeric):
    table, _ = planted(40 * k, k, seed=k, nominal=nominal, numeric=numeric)
    clustering = ConceptTree().fit(table).cut()
    assert clustering.k == k == max(clustering.scores, key=clustering.scores.get)
    assert f"k={k} {clustering.scores[k]:.1f}" in str(clustering)


@pytest.mark.parametrize(("nominal", "numeric"), [(8, 3), (3, 0), (0, 1), (0, 5)])
@pytest.mark.parametrize("shape", ["normal", "uniform"])
def test_noise_is_one_group(nominal, numeric, shape):
    rng = np.random.default_rng(nominal + numeric)
    columns = {f"n{c}": rng.choice(list("abc"), 400) for c in range(nominal)}
    columns |= {f"x{c}": getattr(rng, shape)(size=400) for c in range(numeric)}
    clustering = ConceptTree().fit(pd.DataFrame(columns)).cut()
    assert [group.description for group in clustering.groups] == ["all rows"]


def test_a_dozen_at_most():
    assert 2 <= ConceptTree().fit(planted(1000, 20)[0]).cut().k <= 12


@pytest.mark.parametrize("rows", [[{}], [{"a": 1}] * 5, [{"a": 1}, {"a": 2}]])
def test_next_to_nothing_is_one_group(rows):
    assert learned(rows).cut().k == 1


def test_copies_of_a_few_rows():
    assert learned([{"a": v, "b": v, "c": v} for v in "pqr"] * 10).cut().k == 3


rng = np.random.default_rng(1)
SHARED = rng.normal(size=(600, 1)) + rng.normal(0, 0.5, (600, 6))
NOISES = {
    "one factor": SHARED,
    "skewed and correlated": np.exp(SHARED),
    "correlated answers": (SHARED + 3).round().clip(1, 5),
    "correlated, with holes": np.where(rng.random(SHARED.shape) < 0.2, np.nan, SHARED),
    "a walk, with more factors than are kept": rng.normal(size=(400, 150)).cumsum(axis=1),
    "skewed": rng.lognormal(size=(1000, 4)),
    "counts": rng.geometric(0.4, (2000, 10)),
    "flags": rng.integers(2, size=(600, 5)),
    "moments": pd.DataFrame({"at": pd.to_datetime(rng.integers(10**8, size=600), unit="s")}),
}


@pytest.mark.parametrize("name", NOISES)
def test_noise_of_other_kinds_is_one_group(name):
    assert ConceptTree().fit(NOISES[name]).cut().k == 1


@pytest.mark.parametrize("large", [1, 3])
@pytest.mark.parametrize("rows", [600, 8000])
def test_a_distinct_group_of_one_and_a_half_percent_is_found(large, rows):
    table, labels = planted(rows, large, nominal=4, numeric=3)
    small = np.arange(rows) < 0.015 * rows
    table.loc[small, ["n0", "n1"]] = "rare"
    table.loc[small, ["x0", "x1"]] = rng.normal(-9, 1, (small.sum(), 2))
    found = ConceptTree().fit(table).cut().predict(table)
    assert adjusted_rand_score(np.where(small, large, labels), found) > 0.99
    assert (found == large).tolist() == small.tolist()


def test_a_few_typos_are_no_group():
    table, _ = planted(600, 3, nominal=1, numeric=2)
    table.loc[[5, 9], "x0"] = 20_000
    table.loc[70, "x1"] = 90
    assert ConceptTree().fit(table).cut().k == 3


def test_groups_within_groups_give_both_answers():
    labels = rng.integers(4, size=800)
    table = (
        rng.normal(size=(800, 10)) + np.c_[np.outer(labels // 2, [12] * 6), 5 * np.eye(4)[labels]]
    )
    tree = ConceptTree().fit(table)
    clustering = tree.cut()
    assert (clustering.k, clustering.other_choices[:1]) == (4, [2])
    assert "Other good choices: 2" in str(clustering)
    assert np.array_equal(clustering.predict_proba(table), tree.cut(4).predict_proba(table))


def test_real_groups_are_stable_and_slices_of_noise_are_not():
    real = ConceptTree().fit(planted(600, 4)[0]).cut(4)
    sliced = ConceptTree().fit(np.random.default_rng(0).normal(size=(600, 8))).cut(4)
    assert min(group.stability for group in real.groups) > 0.95
    assert np.mean([group.stability for group in sliced.groups]) < 0.6
    assert ("May be chance" in str(real), "May be chance" in str(sliced)) == (False, True)


def test_tiers_in_one_column_are_found_beside_noise():
    labels = rng.integers(6, size=1500)
    table = np.c_[12 * labels + rng.normal(size=1500), rng.normal(size=(1500, 4))]
    assert adjusted_rand_score(labels, ConceptTree().fit(table).cut().predict(table)) > 0.99


def test_a_small_group_is_found_however_far_off_and_leaves_the_rest_plainly_named():
    table = rng.normal(50, 5, (2000, 4))
    table[:30, 0] *= 50
    clustering = ConceptTree().fit(table).cut()
    assert clustering.predict(table).tolist() == [1] * 30 + [0] * 1970
    assert [group.name for group in clustering.groups] == ["the rest", "high column 0"]


def test_a_tight_cap_makes_no_groups_of_one_cloud():
    table = rng.normal(size=(8000, 1)) + rng.normal(0, 0.5, (8000, 5))
    assert ConceptTree(max_concepts=30).fit(table).cut().k == 1


@pytest.mark.parametrize("shape", ["exponential", "lognormal", "t"])
def test_the_tail_of_a_short_table_is_no_group(shape):
    draws = [np.random.default_rng(seed) for seed in range(20)]
    tables = [
        d.standard_t(3, (100, 2)) if shape == "t" else getattr(d, shape)(size=(100, 2))
        for d in draws
    ]
    assert sum(ConceptTree().fit(table).cut().k > 1 for table in tables) <= 1


@pytest.mark.parametrize("numbers", [0, 4])
@pytest.mark.parametrize("cuts", [[0.3], [-0.5, 0.5]])
def test_answers_that_follow_one_trait_are_one_group(numbers, cuts):
    draw = np.random.default_rng(numbers)
    scores = draw.normal(size=(800, 1)) + draw.normal(0, 0.6, (800, 10))
    answers = np.array(["red", "green", "blue"])[np.digitize(scores[:, numbers:], cuts)]
    table = pd.DataFrame(answers).add_prefix("q").join(pd.DataFrame(scores[:, :numbers]))
    assert ConceptTree().fit(table).cut().k == 1


@pytest.mark.parametrize("spelling", [("no", "yes"), (0, 1), ("red", "green", "blue"), (1, 2, 3)])
@pytest.mark.parametrize(("traits", "each", "noise"), [(1, 25, 0.35), (2, 8, 0.6), (4, 6, 0.6)])
def test_answers_that_follow_traits_are_one_group_however_written(spelling, traits, each, noise):
    draw = np.random.default_rng(traits)
    scores = draw.normal(size=(800, traits)).repeat(each, axis=1)
    scores += draw.normal(0, noise, scores.shape)
    steps = np.digitize(scores, [-0.5, 0.5] if len(spelling) == 3 else [0])
    assert ConceptTree().fit(pd.DataFrame(np.array(spelling)[steps])).cut().k == 1


@pytest.mark.parametrize("spelling", [("no", "yes"), (0, 1)])
@pytest.mark.parametrize("k", [2, 3])
def test_groups_with_traits_inside_them_are_found(spelling, k):
    draw = np.random.default_rng(k)
    labels = draw.integers(k, size=1000)
    scores = draw.normal(0, 0.7, (1000, 24))
    scores += draw.normal(0, 1.5, (k, 24))[labels] + draw.normal(size=(1000, 2)) @ draw.normal(
        0, 0.6, (2, 24)
    )
    table = pd.DataFrame(np.array(spelling)[(scores > scores.mean(axis=0)) * 1])
    assert adjusted_rand_score(labels, ConceptTree().fit(table).cut().predict(table)) > 0.9


@pytest.mark.parametrize("columns", [3, 10])
def test_two_camps_of_answers_are_not_taken_for_a_trait(columns):
    draw = np.random.default_rng(columns)
    answers = (draw.integers(2, size=(800, 1)) + (draw.random((800, columns)) < 0.08)) % 2
    assert ConceptTree().fit(pd.DataFrame(np.where(answers, "yes", "no"))).cut().k == 2


@pytest.mark.parametrize("seed", range(4))
def test_nine_wild_rows_in_six_hundred_are_a_group(seed):
    table = np.random.default_rng(seed).normal(size=(600, 4))
    table[:9, 0] += 500
    assert ConceptTree().fit(table).cut().predict(table).tolist() == [1] * 9 + [0] * 591


@pytest.mark.parametrize("k", [3, 5])
def test_groups_along_one_line_are_found_through_many_holes(k):
    draw = np.random.default_rng(k)
    table = 5 * draw.integers(k, size=(800, 1)) + draw.normal(size=(800, 2))
    assert ConceptTree().fit(np.where(draw.random((800, 2)) < 0.3, np.nan, table)).cut().k == k


def test_a_cap_hides_no_groups_among_many_numbers():
    draw = np.random.default_rng(0)
    table = 1.6 * draw.integers(2, size=(6000, 1)) + draw.normal(size=(6000, 20))
    assert ConceptTree(max_concepts=150).fit(table).cut().k == 2


def test_a_narrow_group_is_told_from_a_wide_one_around_it():
    draw = np.random.default_rng(0)
    labels = np.arange(2000) % 2
    table = draw.normal(size=(2000, 4)) * np.where(labels, 8, 1)[:, None]
    assert adjusted_rand_score(labels, ConceptTree().fit(table).cut(2).predict(table)) > 0.9


def test_a_few_typos_leave_worded_answers_on_their_scale():
    draw = np.random.default_rng(0)
    steps = (draw.normal(size=(1000, 1)) + draw.normal(2, 0.7, (1000, 6))).round().clip(0, 4)
    words = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])
    tree = ConceptTree().fit(
        pd.DataFrame(words[steps.astype(int)]).mask(draw.random((1000, 6)) < 0.01, "Agrex")
    )
    assert (set(tree.kinds.values()), tree.cut().k) == ({"ordinal"}, 1)


def test_columns_that_restate_another_make_no_groups():
    draw = np.random.default_rng(0)
    (table, labels) = planted(2000, 4, nominal=3, numeric=3)
    city = draw.integers(9, size=2000)
    age = draw.integers(18, 80, 2000)
    places = {
        "city": list("abcdefghi"),
        "country": list("pppqqqrrr"),
        "currency": list("sssttttttt"),
    }
    table = table.assign(**{name: np.array(values)[city] for name, values in places.items()})
    assert adjusted_rand_score(labels, ConceptTree().fit(table).cut().predict(table)) > 0.99
    bands = pd.DataFrame({"age": age, "band": np.array(list("wxyz"))[age // 20]})
    assert ConceptTree().fit(bands.assign(n=draw.poisson(4, 2000), sex=table.currency)).cut().k == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_count_is_not_split_by_its_values_beside_a_few_bulk_orders(seed):
    draw = np.random.default_rng(seed)
    is_bulk = np.arange(2000) < 32
    table = pd.DataFrame({"items": draw.poisson(3 + 60 * is_bulk), "age": draw.normal(size=2000)})
    table["amount"] = np.exp(draw.normal(4 + 3 * is_bulk, 0.5))
    table["pay"] = np.where(is_bulk, "invoice", draw.choice(["card", "cash"], 2000))
    clustering = ConceptTree().fit(table).cut()
    assert max([clustering.k, *clustering.other_choices]) <= 3


@pytest.mark.parametrize("seed", range(3))
def test_those_who_skip_the_telling_section_are_a_group_of_their_own(seed):
    draw = np.random.default_rng(seed)
    labels = draw.choice(3, 1500, p=[0.45, 0.3, 0.25])
    table = draw.normal(
        np.c_[np.full((1500, 5), 3.5), np.outer(np.array([0, 4.5, 1.6])[labels], [1] * 5)], 0.7
    )
    table = table.round().clip(1, 5)
    table[labels == 0, 5:] = np.nan
    tree = ConceptTree().fit(table)
    assert adjusted_rand_score(labels, tree.cut().predict(table)) > 0.99
    assert "% blank)" in tree.cut(2).groups[0].description
    assert (
        ConceptTree()
        .fit(np.c_[table[:, :5], table[:, 5:] * 0 + draw.normal(size=(1500, 5))])
        .cut()
        .k
        == 1
    )


@pytest.mark.parametrize("seed", range(6))
def test_a_small_real_group_lets_no_slice_of_the_other_rows_pass(seed):
    rng = np.random.default_rng(seed)
    is_bulk = np.arange(2000) < 32
    table = pd.DataFrame(
        {
            "amount": np.exp(rng.normal(4 + 3 * is_bulk, 0.5)).round(2),
            "items": rng.poisson(3 + 25 * is_bulk),
            "age": rng.normal(45, 12, 2000).round(),
            "pay": np.where(is_bulk, "invoice", rng.choice(["card", "cash"], 2000)),
            "region": rng.choice(list("NSEW"), 2000),
        }
    )
    assert ConceptTree().fit(table.mask(rng.random(table.shape) < 0.06)).cut().k == 2
