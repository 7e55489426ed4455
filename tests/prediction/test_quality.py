"""What predictions are worth, on tables whose right answers are known.

A statistical claim is a rate or a mean over several runs, each with its own seed.
"""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from support import frame, learned

from cobweb import CobwebError, ConceptTree
from cobweb.engine import NeighbourTargets
from cobweb.engine.arrays import summaries_of_rows
from cobweb.engine.neighbours import kriging_weights
from cobweb.prediction.cache import params_for
from cobweb.prediction.neighbourhood import knn_query

SEEDS = range(3)
LEARNERS = (ConceptTree.fit, ConceptTree.learn_many)


def houses(rows, seed):
    """The price follows two of twelve columns, and its noise of 5% grows with it."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(size=(rows, 10))).add_prefix("x")
    table["area"] = rng.uniform(30, 200, rows)
    table["view"] = rng.choice(["sea", "road"], rows)
    return table.assign(
        price=table.area * np.where(table.view == "sea", 3, 2) * rng.normal(1, 0.05, rows)
    )


def train_and_test(rows, seed):
    table = houses(rows + 500, seed)
    return table[:rows], table[rows:]


def coverage(tree, table):
    """The share of the prices that their 90% intervals hold."""
    low, high = tree.predict_interval(table, "price")
    return table.price.between(low, high).mean()


def matern(squared_distances):
    scaled = np.sqrt(3 * squared_distances)
    return (1 + scaled) * np.exp(-scaled)


def neighbours_of(tree, name, table):
    """The column's parameters, the rows as points, and their neighbours."""
    model = tree.model
    column = model.schema[name]
    params = params_for(model, column)
    rows = model.query(table)
    points = params.space.points(model.hierarchy, summaries_of_rows(rows, model.hierarchy.origins))
    return params, points, model.queries.near(knn_query(model, params, column.features[0]), rows)


def test_distances_and_kriging_agree_with_the_textbook():
    rng = np.random.default_rng(0)
    table = houses(1500, 0)
    table["town"] = [f"t{n}" for n in rng.integers(300, size=1500)]
    table["extras"] = [list(rng.choice(list("abcdefgh"), 3, replace=False)) for _ in range(1500)]
    table["price"] += 30 * table.extras.map(lambda extras: "a" in extras)
    tree = ConceptTree(target="price", keep="town", max_concepts=600).fit(table)
    params, point, near = neighbours_of(tree, "price", table[:1])
    assert (len(params.space.hashed), len(params.space.multivalued)) == (1, 1)
    hierarchy = tree.model.hierarchy
    gaps = params.space.points(hierarchy, hierarchy.summaries(near.found[0])) - point
    assert near.distances[0] == pytest.approx(gaps**2 @ params.weights)
    assert near.rises[0] == pytest.approx(-gaps @ params.slopes)

    noise = 0.1
    rows = hierarchy.sizes(near.found)
    count = len(gaps)
    covariances = matern((gaps[:, None] - gaps) ** 2 @ params.weights) + np.diag(noise / rows[0])
    system = np.block([[covariances, np.ones((count, 1))], [np.ones(count), 0]])
    expected = np.linalg.solve(system, [*matern(near.distances[0]), 1])[:count]
    result = kriging_weights(near, noise, NeighbourTargets(rows, rows, rows))
    assert result.weights[0] == pytest.approx(expected)


def test_the_search_finds_what_comparing_every_row_does():
    tree = ConceptTree(target="price").fit(houses(3000, 0))
    params, points, near = neighbours_of(tree, "price", houses(50, 1))
    hierarchy = tree.model.hierarchy
    leaves = params.space.points(hierarchy, hierarchy.summaries(hierarchy.leaves()))
    exact = np.sort((points[:, None] - leaves) ** 2 @ params.weights, axis=1)
    assert np.isclose(np.sort(near.distances, axis=1)[:, :5], exact[:, :5]).mean() > 0.95


@pytest.mark.parametrize(
    ("option_sets", "max_error", "max_coverage"),
    [
        ([{"target": "price"}, {}], 0.07, 0.94),
        ([{"target": "price", "max_concepts": 300}], 0.09, 0.97),
    ],
)
def test_a_number_comes_with_an_honest_interval(option_sets, max_error, max_coverage):
    whole_rows = []
    without_view = []
    for seed, (options, learn) in enumerate(product(option_sets, LEARNERS)):
        train, test = train_and_test(1500, seed)
        tree = ConceptTree(**options)
        learn(tree, train)
        assert (tree.predict_column(test, "price") / test.price).std() < max_error
        assert set(list(tree.relevance("price"))[:2]) == {"area", "view"}
        whole_rows.append(coverage(tree, test))
        without_view.append(coverage(tree, test.drop(columns="view")))
    assert 0.86 <= np.mean(whole_rows) <= max_coverage
    assert np.mean(without_view) >= 0.85
    assert min(whole_rows + without_view) >= 0.8


def test_copies_of_rows_leave_intervals_honest():
    coverages = []
    for seed, rows in enumerate([400, 800, 2200]):  # the last are more than are sampled
        train, test = train_and_test(rows, seed)
        tree = ConceptTree(target="price").fit(pd.concat([train, train]))
        coverages.append(coverage(tree, test))
    assert 0.86 <= np.mean(coverages) <= 0.94
    assert min(coverages) >= 0.8


@pytest.mark.parametrize("learn", LEARNERS)
def test_a_target_shapes_the_tree_by_what_matters_to_it(learn):
    def spread_in_leaves(table, **options):
        tree = ConceptTree(max_concepts=100, **options)
        learn(tree, table)
        leaves = [tree[id] for id in tree.graph if tree[id].is_leaf]
        return sum(leaf.count * leaf.distribution("price").std for leaf in leaves)

    ratios = [
        spread_in_leaves(table, target="price") / spread_in_leaves(table, carry=["price"])
        for table in (houses(500, seed) for seed in SEEDS)
    ]
    assert np.mean(ratios) < 0.7


def test_a_target_gives_the_same_answers_in_any_chunks_and_across_a_save():
    table = houses(300, 0)
    new = houses(20, 1)
    whole = ConceptTree(target="price")
    parts = ConceptTree(target="price")
    whole.learn_many(table)
    for row in table[:150].to_dict("records"):
        parts.learn_one(row)
    parts.predict_column(new)
    parts = pickle.loads(pickle.dumps(parts))
    parts.learn_many(table[150:])
    parts.check()
    assert parts.predict_column(new) == pytest.approx(whole.predict_column(new))


def test_columns_that_matter_only_together_are_found():
    accuracies = []
    for seed in SEEDS:
        table = pd.DataFrame(np.random.default_rng(seed).uniform(-1, 1, (600, 8)))
        table["same"] = table[0] * table[1] > 0
        tree = ConceptTree(target="same").fit(table[:400])
        accuracies.append(np.mean(tree.predict_column(table[400:]) == table.same[400:]))
    assert np.mean(accuracies) > 0.9


def test_a_curve_is_followed_without_a_target():
    errors = []
    for seed in SEEDS:
        x = np.random.default_rng(seed).uniform(0, 2 * np.pi, 800)
        table = pd.DataFrame({"x": x, "y": np.sin(4 * x)})
        tree = ConceptTree().fit(table[:650])
        errors.extend(tree.predict_column(table[650:], "y") - table.y[650:])
    assert np.sqrt(np.mean(np.square(errors))) < 0.02


def test_one_row_of_each_class_is_enough():
    rows = [dict(zip("abcdy", word, strict=True)) for word in ("ppppP", "pppqP", "ppqpP", "qqqqQ")]
    assert learned(rows).predict_column([dict(zip("abcd", "qqqp", strict=True))], "y")[0] == "Q"


def test_a_row_of_one_cell_gets_the_shares_among_its_like():
    table = frame("penguins")
    tree = ConceptTree(target="class").fit(table)
    values, probabilities = tree.predict_column_proba([{"island": "Dream"}, {}])
    for rows, found in zip((table[table.island == "Dream"], table), probabilities, strict=True):
        assert found == pytest.approx([np.mean(rows["class"] == v) for v in values], abs=0.07)


def test_few_labels_among_many_rows_are_found():
    errors = []
    for seed in SEEDS:
        train, test = train_and_test(2500, seed)  # more than are sampled
        train = train.assign(price=train.price.where(train.index < 100))
        tree = ConceptTree(target="price").fit(train)
        errors.append((tree.predict_column(test) / test.price).std())
    assert np.mean(errors) < 0.12


def test_similar_leaves_are_alike_in_what_matters():
    table = houses(1000, 0)
    tree = ConceptTree(target="price").fit(table)
    row = table.iloc[7].to_dict()
    first, *others = tree.similar(row)
    assert (first.values, first.distance, len(others)) == (pytest.approx(row), pytest.approx(0), 4)
    assert all(leaf.values["view"] == row["view"] and tree[leaf.leaf].is_leaf for leaf in others)
    assert max(abs(leaf.values["area"] - row["area"]) for leaf in others) < 20
    assert ConceptTree().fit(table).similar(row, 1)[0].values == pytest.approx(row)


def spoiled_table(seed):
    """Columns that all follow one factor, with 10 cells spoiled; and what those should be."""
    rng = np.random.default_rng(seed)
    factor = rng.normal(50, 10, 300)
    table = pd.DataFrame(factor[:, None] + rng.normal(0, 2, (300, 4))).add_prefix("x")
    truths = {}
    for row in np.flatnonzero(abs(factor - 50) > 3)[:10].tolist():
        name = f"x{row % 4}"
        truths[row, name] = table.loc[row, name]
        table.loc[row, name] = 70 if factor[row] < 50 else 30
    return table, truths


@pytest.mark.parametrize("first_batch", [2000, 10], ids=["every cell", "the most suspect"])
def test_odd_rows_name_the_spoiled_cell_and_what_it_should_be(first_batch, monkeypatch):
    monkeypatch.setattr("cobweb.prediction.anomalies.FIRST_BATCH", first_batch)
    are_right = []
    for seed in SEEDS:
        table, truths = spoiled_table(seed)
        found = ConceptTree().fit(table).odd_rows(table, len(truths))
        assert len(found) == len(truths)
        assert [odd.bits for odd in found] == sorted((odd.bits for odd in found), reverse=True)
        for row, column, value, expected, _ in found:
            assert value == table.loc[row, column]
            are_right.append(abs(expected - truths.get((row, column), np.inf)) < 8)
    assert np.mean(are_right) >= 0.9


def test_a_carried_column_is_judged_only_when_asked():
    table = frame("penguins")
    table.loc[0, "class"] = "Gentoo"
    tree = ConceptTree(carry=["class"]).fit(table)
    assert "class" not in {odd.column for odd in tree.odd_rows(table)}
    assert (0, "class", "Gentoo", "Adelie") in [odd[:4] for odd in tree.odd_rows(table, 3, True)]


def test_what_cannot_be_asked():
    tree = learned([{"a": "x", "b": 1.0}, {"a": "y", "b": 2.0}])
    with pytest.raises(CobwebError, match="no target"):
        tree.predict_column([{}])
    with pytest.raises(CobwebError, match="have intervals"):
        tree.predict_interval([{}], "a")
    with pytest.raises(CobwebError, match="both the target and ignored"):
        ConceptTree(target="a", ignore=["a"])
    assert (len(tree.predict_column([], "a")), tree.odd_rows([])) == (0, [])


def test_a_date_follows_another_and_its_interval_is_in_whole_days():
    days_off = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        listed = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(900, size=300), "D")
        sold = listed + pd.to_timedelta(rng.integers(20, 40, 300), "D")
        table = pd.DataFrame({"listed": listed, "sold": sold, "x": rng.normal(size=300)})
        tree = ConceptTree(target="sold").fit(table[:200])
        test = table[200:]
        days_off.extend((tree.predict_column(test) - test.sold).abs() / pd.Timedelta(days=1))
        for ends in tree.predict_interval(test):
            assert (ends == ends.astype("datetime64[D]")).all()
    assert np.mean(days_off) < 7


def test_a_target_of_amounts_in_words_is_a_number_and_one_of_few_digits_is_not():
    table = houses(300, 0)
    tree = ConceptTree(target="price").fit(table.assign(price=table.price.map("${:,.0f}".format)))
    assert tree.predict_column(table) == pytest.approx(table.price, rel=0.2)
    classes = table.assign(price=np.where(table.price > table.price.median(), "1", "0"))
    assert set(ConceptTree(target="price").fit(classes).predict_column(table)) == {"0", "1"}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_wild_cell_is_very_odd_and_real_claims_among_zeros_are_not(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "area": rng.uniform(30, 200, 800),
            "built": rng.integers(1920, 2021, 800),
            "claim": np.where(rng.random(800) < 0.1, rng.lognormal(4, 1, 800).round(2), 0),
        }
    )
    table.loc[7, "built"] = 193
    tree = ConceptTree().fit(table)
    first, *others = tree.odd_rows(table)
    assert (first.row, first.column) == (7, "built")
    assert first.bits > 15
    assert all(odd.bits < 15 for odd in others if odd.column == "claim")
    assert np.median(tree.predict_interval(table, "claim")[1]) < table.claim.quantile(0.98)


def test_a_late_column_is_weighed_alike_in_any_chunks():
    rows = houses(700, 0).to_dict("records")
    for row in rows[300:]:
        row["late"] = "b" if row["price"] > 300 else "a"
        row["age"] = row["area"] % 7
    single = ConceptTree(target="price")
    one_by_one = [single.learn_one(row).leaf for row in rows]
    assert ConceptTree(target="price").learn_many(rows).tolist() == one_by_one
