"""What `cut()` chooses on generated tables. Each claim is a rate over several seeds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from support import learned, planted

from cobweb import CobwebError, ConceptTree

SEEDS = range(5)
LEAST_RIGHT = 4  # of those


def categories(rng, rows, columns):
    return pd.DataFrame(rng.choice(list("abc"), (rows, columns))).add_prefix("n")


def one_factor(rng, rows=600, columns=6):
    return rng.normal(size=(rows, 1)) + rng.normal(0, 0.5, (rows, columns))


def with_holes(rng, table, share):
    return pd.DataFrame(table).mask(rng.random(table.shape) < share)


def answers(rng, spelling, traits, each, noise):
    scores = rng.normal(size=(600, traits)).repeat(each, axis=1)
    scores += rng.normal(0, noise, scores.shape)
    steps = np.digitize(scores, [-0.5, 0.5] if len(spelling) == 3 else [0])
    return pd.DataFrame(np.array(spelling)[steps])


def age_bands(rng):
    age = rng.integers(18, 80, 1000)
    band = np.array(list("wxyz"))[age // 20]
    return categories(rng, 1000, 1).assign(age=age, band=band, n=rng.poisson(4, 1000))


INDEPENDENT = {
    "mixed": lambda rng: categories(rng, 400, 8).join(pd.DataFrame(rng.normal(size=(400, 3)))),
    "categories": lambda rng: categories(rng, 400, 3),
    "one number": lambda rng: rng.normal(size=(400, 1)),
    "even numbers": lambda rng: rng.uniform(size=(400, 5)),
    "skewed": lambda rng: rng.lognormal(size=(1000, 4)),
    "short, with a tail": lambda rng: rng.exponential(size=(100, 2)),
    "short, with two tails": lambda rng: rng.standard_t(3, (100, 2)),
    "counts": lambda rng: rng.geometric(0.4, (1000, 10)),
    "flags": lambda rng: rng.integers(2, size=(600, 5)),
    "holes": lambda rng: with_holes(rng, categories(rng, 600, 6), 0.2),
    "times": lambda rng: pd.DataFrame(
        {"at": pd.to_datetime(rng.integers(10**8, size=600), unit="s")}
    ),
    "a band beside its number": age_bands,
}
CLOUDS = {
    "one factor": one_factor,
    "skewed": lambda rng: np.exp(one_factor(rng)),
    "ratings": lambda rng: (one_factor(rng) + 3).round().clip(1, 5),
    "holes": lambda rng: with_holes(rng, one_factor(rng), 0.2),
    "yes or no": lambda rng: answers(rng, ("no", "yes"), 1, 10, 1.0),
    "noughts and ones": lambda rng: answers(rng, (0, 1), 2, 8, 1.0),
    "three answers": lambda rng: answers(rng, ("red", "green", "blue"), 4, 6, 0.8),
}


def with_a_small_group(rng, large):
    table, labels = planted(600, large, seed=rng, nominal=4, numeric=3)
    table.loc[:8, ["n0", "n1"]] = "rare"
    table.loc[:8, ["x0", "x1"]] = rng.normal(-9, 1, (9, 2))
    labels[:9] = large
    return table, labels


def with_typos(rng):
    table, labels = planted(600, 3, seed=rng, nominal=1, numeric=2)
    table.loc[[5, 9], "x0"] = 20_000
    table.loc[70, "x1"] = 90
    return table, labels


def tiers(rng):
    labels = rng.integers(6, size=1000)
    return np.c_[12 * labels + rng.normal(size=1000), rng.normal(size=(1000, 4))], labels


def far_off(rng):
    labels = np.arange(600) < 9
    return rng.normal(size=(600, 4)) + np.outer(labels, [500, 0, 0, 0]), labels


def traits_inside(rng):
    labels = rng.integers(3, size=1000)
    scores = rng.normal(0, 1.5, (3, 24))[labels] + rng.normal(0, 0.7, (1000, 24))
    scores += rng.normal(size=(1000, 2)) @ rng.normal(0, 0.6, (2, 24))
    return pd.DataFrame(np.where(scores > scores.mean(axis=0), "yes", "no")), labels


def two_camps(rng):
    labels = rng.integers(2, size=800)
    flipped = rng.random((800, 10)) < 0.08
    return pd.DataFrame(np.where(flipped == labels[:, None], "yes", "no")), labels


def long_and_thin(rng):
    labels = rng.integers(2, size=600)
    across = 8 * labels + rng.normal(size=600)
    along = rng.normal(0, 12, (600, 1)) + rng.normal(size=(600, 3))
    return along + np.outer(across, [1, -1, 0]), labels


def beside_places(rng):
    table, labels = planted(1000, 4, seed=rng, nominal=3, numeric=3)
    city = rng.integers(9, size=1000)
    places = {"city": "abcdefghi", "country": "pppqqqrrr", "currency": "ssstttttt"}
    return table.assign(
        **{name: np.array(list(each))[city] for name, each in places.items()}
    ), labels


def bulk_orders(rng):
    labels = np.arange(2000) < 32
    table = pd.DataFrame(
        {
            "amount": np.exp(rng.normal(4 + 3 * labels, 0.5)).round(2),
            "items": rng.poisson(3 + 25 * labels),
            "age": rng.normal(45, 12, 2000).round(),
            "pay": np.where(labels, "invoice", rng.choice(["card", "cash"], 2000)),
            "region": rng.choice(list("NSEW"), 2000),
        }
    )
    return with_holes(rng, table, 0.06), labels


def skipped_section(rng):
    labels = rng.choice(3, 1000, p=[0.45, 0.3, 0.25])
    means = np.c_[np.full((1000, 5), 3.5), np.outer(np.array([0, 4.5, 1.6])[labels], [1] * 5)]
    table = rng.normal(means, 0.7).round().clip(1, 5)
    table[labels == 0, 5:] = np.nan
    return table, labels


def prototypes(rng, k):
    labels = rng.integers(k, size=40 * k)
    codes = rng.integers(5, size=(k, 16))[labels]
    codes = np.where(rng.random(codes.shape) < 0.2, rng.integers(5, size=codes.shape), codes)
    numbers = rng.normal(0, 3, (k, 4))[labels] + rng.normal(size=(len(labels), 4))
    table = pd.DataFrame(np.array(list("abcde"))[codes]).add_prefix("n")
    return table.join(pd.DataFrame(numbers)), labels


GROUPED = {
    "2 mixed": lambda rng: planted(80, 2, seed=rng),
    "5 nominal": lambda rng: planted(200, 5, seed=rng, nominal=6, numeric=0),
    "7 in two numbers": lambda rng: planted(280, 7, seed=rng, nominal=0, numeric=2),
    "11 mixed": lambda rng: planted(440, 11, seed=rng),
    "20": lambda rng: prototypes(rng, 20),
    "45": lambda rng: prototypes(rng, 45),
    "a small one beside one": lambda rng: with_a_small_group(rng, 1),
    "a small one beside three": lambda rng: with_a_small_group(rng, 3),
    "typos": with_typos,
    "tiers in one column": tiers,
    "nine rows far off": far_off,
    "traits inside": traits_inside,
    "two camps": two_camps,
    "long and thin": long_and_thin,
    "beside columns that restate": beside_places,
    "bulk orders": bulk_orders,
    "a skipped section": skipped_section,
}


def cuts_of(make, **options):
    return [ConceptTree(**options).fit(make(np.random.default_rng(seed))).cut() for seed in SEEDS]


@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_columns_are_one_group(name):
    ks = [clustering.k for clustering in cuts_of(INDEPENDENT[name])]
    assert ks.count(1) >= LEAST_RIGHT, ks


@pytest.mark.parametrize("name", CLOUDS)
def test_a_cloud_is_sliced_and_said_to_be(name):
    found = [(each.k, "slices" in each.caveats()) for each in cuts_of(CLOUDS[name])]
    assert sum(k > 1 and are_slices for k, are_slices in found) >= LEAST_RIGHT, found


@pytest.mark.parametrize("name", GROUPED)
def test_planted_groups_are_found_and_are_distinct(name):
    found = []
    for seed in SEEDS:
        table, labels = GROUPED[name](np.random.default_rng(seed))
        clustering = ConceptTree().fit(table).cut()
        index = round(adjusted_rand_score(labels, clustering.predict(table)), 2)
        found.append((clustering.k - len(set(labels)), index, clustering.are_distinct))
    right = [extra == 0 and index > 0.85 and are_distinct for extra, index, are_distinct in found]
    assert sum(right) >= LEAST_RIGHT, found


def test_slices_lie_along_the_trait_and_are_stable():
    for seed in SEEDS:
        table = one_factor(np.random.default_rng(seed))
        clustering = ConceptTree().fit(table).cut(3)
        means = pd.Series(table.mean(axis=1)).groupby(clustering.predict(table))
        assert means.transform("mean").var() > 0.75 * table.mean(axis=1).var()
        assert min(group.stability for group in clustering.groups) > 0.75


def test_real_groups_are_stable_and_slices_of_noise_are_not():
    real = ConceptTree().fit(planted(600, 4)[0]).cut(4)
    sliced = ConceptTree().fit(np.random.default_rng(0).normal(size=(600, 8))).cut(4)
    assert min(group.stability for group in real.groups) > 0.95
    assert np.mean([group.stability for group in sliced.groups]) < 0.6
    assert ("May be chance" in str(real), "May be chance" in str(sliced)) == (False, True)


def test_a_cap_neither_makes_groups_of_noise_nor_hides_real_ones():
    noise = cuts_of(lambda rng: rng.normal(size=(3000, 5)), max_concepts=60)
    cloud = cuts_of(lambda rng: one_factor(rng, 3000), max_concepts=60)
    real = cuts_of(lambda rng: planted(3000, 3, seed=rng)[0], max_concepts=60)
    assert [each.k for each in noise].count(1) >= LEAST_RIGHT
    assert [each.are_distinct for each in cloud].count(False) >= LEAST_RIGHT
    assert [(each.k, each.are_distinct) for each in real].count((3, True)) >= LEAST_RIGHT


def test_a_narrow_group_is_told_from_a_wide_one_around_it():
    labels = np.arange(2000) % 2
    table = np.random.default_rng(0).normal(size=(2000, 4)) * np.where(labels, 8, 1)[:, None]
    assert adjusted_rand_score(labels, ConceptTree().fit(table).cut(2).predict(table)) > 0.9


def test_a_small_group_leaves_the_rest_plainly_named():
    table, _ = far_off(np.random.default_rng(0))
    groups = ConceptTree().fit(table).cut().groups
    assert [group.name for group in groups] == ["the rest", "high column 0"]


def test_the_chosen_k_has_the_best_score_and_the_groups_of_that_k():
    table, _ = planted(300, 5)
    tree = ConceptTree().fit(table)
    clustering = tree.cut()
    assert clustering.k == max(clustering.scores, key=clustering.scores.get) == 5
    assert f"k=5 {clustering.scores[5]:.2f}" in str(clustering)
    assert np.array_equal(clustering.predict_proba(table), tree.cut(5).predict_proba(table))


def test_bounds_on_the_choice():
    table, _ = prototypes(np.random.default_rng(0), 20)
    tree = ConceptTree().fit(table)
    assert 2 <= tree.cut(max_groups=6).k <= 6
    assert tree.cut(max_groups=1).k == tree.cut(min_share=0.6).k == 1
    large = tree.cut(min_share=0.12)
    assert large.k > 1
    assert min(group.share for group in large.groups) >= 0.12
    for bad in ({"max_groups": 0}, {"min_share": 2}, {"k": 3, "max_groups": 5}):
        with pytest.raises(CobwebError, match=r"max_groups|min_share"):
            tree.cut(**bad)


@pytest.mark.parametrize("rows", [[{}], [{"a": 1}] * 5, [{"a": 1}, {"a": 2}]])
def test_next_to_nothing_is_one_group(rows):
    assert learned(rows).cut().k == 1


def test_copies_of_a_few_rows():
    assert learned([{"a": v, "b": v, "c": v} for v in "pqr"] * 10).cut().k == 3


def test_groups_that_only_restate_a_column_say_so():
    table, labels = planted(600, 3)
    assert ConceptTree().fit(table).cut().restated_column is None
    clustering = ConceptTree().fit(table.assign(plan=np.array(list("xyz"))[labels])).cut()
    assert clustering.restated_column == "plan"
    assert "only restate the column plan" in str(clustering)
