"""What guesses are worth, on tables whose right answers are known."""

import pickle

import numpy as np
import pandas as pd
import pytest
from support import frame, learned

from cobweb import CobwebError, ConceptTree
from cobweb.engine import NeighbourTargets
from cobweb.engine.arrays import summaries_of_rows
from cobweb.engine.neighbours import kriged
from cobweb.prediction.cache import params_for
from cobweb.prediction.neighbourhood import knn_query


def houses(rows, seed):
    """The price follows two of twelve columns, and its noise grows with it."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(size=(rows, 10))).add_prefix("x")
    table["area"] = rng.uniform(30, 200, rows)
    table["view"] = rng.choice(["sea", "road"], rows)
    return table.assign(
        price=table.area * np.where(table.view == "sea", 3, 2) * rng.normal(1, 0.05, rows)
    )


def likeness(distances):
    return (1 + np.sqrt(3 * distances)) * np.exp(-np.sqrt(3 * distances))


def near(tree, column, table):
    model = tree.model
    column = tree.model.schema[column]
    params = params_for(model, column)
    rows = model.query(table)
    own = params.space.points(model.hierarchy, summaries_of_rows(rows, model.hierarchy.origins))[0]
    return params, own, model.queries.near(knn_query(model, params, column.features[0]), rows)


def test_distances_and_kriging_agree_with_the_textbook():
    rng = np.random.default_rng(0)
    table = houses(1500, 0)
    table["town"] = [f"t{n}" for n in rng.integers(300, size=1500)]
    table["extras"] = [list(rng.choice(list("abcdefgh"), 3, replace=False)) for _ in range(1500)]
    table["price"] += 30 * table.extras.map(lambda extras: "a" in extras)
    tree = ConceptTree(target="price", keep="town", max_concepts=600).fit(table)
    params, own, found = near(tree, "price", table[:1])
    assert (len(params.space.hashed), len(params.space.several)) == (1, 1)
    hierarchy = tree.model.hierarchy
    gaps = params.space.points(hierarchy, hierarchy.summaries(found.found[0]))[0] - own
    assert found.distances[0] == pytest.approx(gaps**2 @ params.weights)
    assert found.rises[0] == pytest.approx(-gaps @ params.slopes)

    rows = hierarchy.sizes(found.found)
    count = len(gaps)
    among = likeness((gaps[:, None] - gaps) ** 2 @ params.weights) + np.diag(0.1 / rows[0])
    system = np.block([[among, np.ones((count, 1))], [np.ones(count), 0]])
    expected = np.linalg.solve(system, [*likeness(found.distances[0]), 1])[:count]
    assert kriged(found, 0.1, NeighbourTargets(rows, rows, rows)).weights[0] == pytest.approx(
        expected
    )


def test_the_search_finds_what_comparing_every_row_does():
    tree = ConceptTree(target="price").fit(houses(3000, 0))
    (params, own, found) = near(tree, "price", houses(50, 1))
    hierarchy = tree.model.hierarchy
    every = params.space.points(hierarchy, hierarchy.summaries(hierarchy.leaves()))[0]
    plain = np.sort((own[:, None] - every) ** 2 @ params.weights, axis=1)
    assert np.isclose(np.sort(found.distances, axis=1)[:, :5], plain[:, :5]).mean() > 0.95


@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many])
@pytest.mark.parametrize(
    "options", [{"target": "price"}, {}, {"target": "price", "max_concepts": 300}]
)
def test_a_number_comes_with_an_honest_interval(learn, options):
    tree = ConceptTree(**options)
    new = houses(1000, 1)
    learn(tree, houses(1500, 0))
    errors = tree.predict_column(new, "price") / new.price - 1
    assert errors.std() < (0.09 if "max_concepts" in options else 0.07)  # the noise is 0.05
    assert set(list(tree.relevance("price"))[:2]) == {"area", "view"}
    most = 0.98 if "max_concepts" in options else 0.95  # pooled leaves make intervals too wide
    for rows in (new, new.drop(columns="view")):
        low, high = tree.predict_interval(rows, "price")
        assert (
            0.85
            <= np.mean((low <= new.price) & (new.price <= high))
            <= (most if rows is new else 1)
        )


@pytest.mark.parametrize("learn", [ConceptTree.fit, ConceptTree.learn_many])
def test_a_target_shapes_the_tree_by_what_matters_to_it(learn):
    def spread_in_leaves(**options):
        learn(tree := ConceptTree(max_concepts=100, **options), houses(3000, 0))
        leaves = [tree[id] for id in tree.graph if tree[id].is_leaf]
        return sum(leaf.count * leaf.distribution("price").std for leaf in leaves)

    assert spread_in_leaves(target="price") < 0.7 * spread_in_leaves(carry=["price"])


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
    table = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (1500, 8)))
    table["same"] = table[0] * table[1] > 0
    tree = ConceptTree(target="same").fit(table[:1000])
    assert np.mean(tree.predict_column(table[1000:]) == table.same[1000:]) > 0.9


def test_a_curve_is_followed_without_a_target():
    x = np.random.default_rng(0).uniform(0, 2 * np.pi, 2500)
    table = pd.DataFrame({"x": x, "y": np.sin(4 * x)})
    errors = ConceptTree().fit(table[:2000]).predict_column(table[2000:], "y") - table.y[2000:]
    assert np.mean(errors**2) ** 0.5 < 0.02


def test_one_row_of_each_class_is_enough():
    rows = [dict(zip("abcdy", word, strict=True)) for word in ("ppppP", "pppqP", "ppqpP", "qqqqQ")]
    assert learned(rows).predict_column([dict(zip("abcd", "qqqp", strict=True))], "y")[0] == "Q"


def test_a_row_of_one_cell_gets_the_shares_among_its_like():
    table = frame("penguins")
    values, chances = (
        ConceptTree(target="class").fit(table).predict_column_proba([{"island": "Dream"}, {}])
    )
    for rows, found in zip((table[table.island == "Dream"], table), chances, strict=True):
        assert found == pytest.approx([np.mean(rows["class"] == v) for v in values], abs=0.07)


def test_few_answers_among_many_rows_are_found():
    table = houses(5000, 0)
    tree = ConceptTree(target="price").fit(table.assign(price=table.price.where(table.index < 100)))
    assert (tree.predict_column(table) / table.price).std() < 0.12


def test_similar_leaves_are_alike_in_what_matters():
    table = houses(1000, 0)
    tree = ConceptTree(target="price").fit(table)
    row = table.iloc[7].to_dict()
    first, *others = tree.similar(row)
    assert (first.values, first.distance, len(others)) == (pytest.approx(row), pytest.approx(0), 4)
    assert all(leaf.values["view"] == row["view"] and tree[leaf.leaf].is_leaf for leaf in others)
    assert max(abs(leaf.values["area"] - row["area"]) for leaf in others) < 20
    assert ConceptTree().fit(table).similar(row, 1)[0].values == pytest.approx(row)


@pytest.mark.parametrize("rows", [600, 6000])
def test_odd_rows_name_the_spoiled_cell_and_what_it_should_be(rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(50, 10, (rows, 1)) + rng.normal(0, 2, (rows, 12))).add_prefix(
        "x"
    )
    spoiled = {}
    truths = table.copy()
    for row in np.flatnonzero(abs(table.x0 - 50) > 3)[:20].tolist():
        spoiled[row] = name = f"x{row % 12}"
        table.loc[row, name] = 70 if table.x0[row] < 50 else 30
    found = ConceptTree().fit(table).odd_rows(table)
    assert {odd.row: odd.column for odd in found} == spoiled
    assert [odd.bits for odd in found] == sorted((odd.bits for odd in found), reverse=True)
    for row, column, value, expected, _ in found:
        assert (value, expected) == (
            table.loc[row, column],
            pytest.approx(truths.loc[row, column], abs=8),
        )


def test_a_carried_column_is_judged_only_when_asked():
    table = frame("penguins")
    table.loc[0, "class"] = "Gentoo"
    tree = ConceptTree(carry=["class"]).fit(table)
    assert "class" not in {odd.column for odd in tree.odd_rows(table)}
    assert tree.odd_rows(table, 1, carried=True)[0][:4] == (0, "class", "Gentoo", "Adelie")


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
    rng = np.random.default_rng(0)
    listed = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(900, size=600), "D")
    sold = listed + pd.to_timedelta(rng.integers(20, 40, 600), "D")
    table = pd.DataFrame({"listed": listed, "sold": sold, "x": rng.normal(size=600)})
    tree = ConceptTree(target="sold").fit(table[:400])
    assert (tree.predict_column(table[400:]) - table.sold[400:]).abs().mean().days < 7
    assert all((end == end.astype("datetime64[D]")).all() for end in tree.predict_interval(table))


@pytest.mark.parametrize("length", [800, 3000])
def test_copies_of_rows_leave_intervals_honest(length):
    table = houses(length, 0)
    new = houses(1000, 1)
    low, high = ConceptTree(target="price").fit(pd.concat([table, table])).predict_interval(new)
    assert 0.85 <= new.price.between(low, high).mean() <= 0.95


def test_a_target_of_amounts_in_words_is_a_number_and_one_of_few_digits_is_not():
    table = houses(300, 0)
    tree = ConceptTree(target="price").fit(table.assign(price=table.price.map("${:,.0f}".format)))
    assert tree.predict_column(table) == pytest.approx(table.price, rel=0.2)
    classes = table.assign(price=np.where(table.price > table.price.median(), "1", "0"))
    assert set(ConceptTree(target="price").fit(classes).predict_column(table)) == {"0", "1"}


def test_a_wild_cell_is_very_odd_and_real_claims_among_zeros_are_not():
    table = houses(1500, 0)
    draw = np.random.default_rng(0)
    table["built"] = draw.integers(1920, 2021, 1500)
    table["claim"] = np.where(draw.random(1500) < 0.1, draw.lognormal(4, 1, 1500).round(2), 0)
    table.loc[7, "built"] = 193
    tree = ConceptTree().fit(table)
    first, *others = tree.odd_rows(table)
    assert (first.row, first.column, first.bits > 15) == (7, "built", True)
    assert all(odd.bits < 15 for odd in others if odd.column == "claim")
    assert np.median(tree.predict_interval(table, "claim")[1]) < table.claim.quantile(0.98)


def test_a_late_column_is_weighed_alike_in_any_chunks():
    rows = houses(700, 0).to_dict("records")
    rows[300:] = [
        row | {"late": "ab"[row["price"] > 300], "age": row["area"] % 7} for row in rows[300:]
    ]
    single = ConceptTree(target="price")
    assert ConceptTree(target="price").learn_many(rows).tolist() == [
        single.learn_one(row).leaf for row in rows
    ]
