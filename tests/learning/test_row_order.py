"""`fit` learns the same from any order of a table's rows."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from support import frame, kinds_of_column, planted, shape_of

from cobweb import CobwebWarning, ConceptTree, datasets
from cobweb.cli import main
from cobweb.learning import ingest, parallel, prune, row_order


def fit_in_two_orders(table, **options):
    """Two trees, which have the same structure and ids."""
    tree = ConceptTree(**options).fit(table)
    other = ConceptTree(**options).fit(table.sample(frac=1, random_state=1, ignore_index=True))
    assert shape_of(other) == shape_of(tree)
    return tree, other


@pytest.mark.parametrize("name", datasets.NAMES)
def test_real_tables_get_the_same_leaves_and_groups(name):
    table = frame(name)
    tree, other = fit_in_two_orders(table, weights={"class": 0})
    assert other.classify_many(table).tolist() == tree.classify_many(table).tolist()
    assert other.cut().predict(table).tolist() == tree.cut().predict(table).tolist()


@pytest.mark.parametrize("name", kinds_of_column()[1])
def test_every_kind_of_column(name):
    table = pd.DataFrame({"v": kinds_of_column()[1][name].cells})
    tree, other = fit_in_two_orders(table)
    assert other.classify_many(table).tolist() == tree.classify_many(table).tolist()


def test_a_set_is_weighed_by_the_same_sample():
    rng = np.random.default_rng(0)
    baskets = [rng.choice(12, 3) + 2 * rng.integers(3) for _ in range(40)]
    table = pd.DataFrame({"v": [[f"item {n}" for n in basket] for basket in baskets]})
    trees = [ConceptTree().fit(table.sample(frac=1, random_state=seed)) for seed in range(10)]
    assert len({tree.model.schema["v"].features[0].share for tree in trees}) == 1


@pytest.mark.parametrize("name", ["penguins", "vote"])
def test_a_target_weighs_the_columns_alike(name):
    tree, other = fit_in_two_orders(frame(name), target="class")
    assert other.model.schema.relevance == tree.model.schema.relevance != {}


@pytest.mark.parametrize("name", ["credit-g", "soybean", "vote"])
def test_a_cap_fuses_the_same_leaves(name):
    fit_in_two_orders(frame(name), max_concepts=60)


def test_a_cap_pools_the_same_values(monkeypatch):
    monkeypatch.setattr(prune, "MAX_VALUES", 100)
    table, _ = planted(600, 3)
    table["shop"] = [f"s{n}" for n in np.random.default_rng(0).integers(250, size=600)]
    with pytest.warns(CobwebWarning, match="rarest values"):
        tree, other = fit_in_two_orders(table, max_concepts=40, keep=["shop"])
    assert dict(other.root.distribution("shop")) == dict(tree.root.distribution("shop"))


def test_learning_in_parts(monkeypatch):
    monkeypatch.setattr(parallel, "MIN_ROWS", 1000)
    monkeypatch.setattr(row_order, "_CELLS_PER_BLOCK", 1000)
    fit_in_two_orders(planted(3000, 5)[0])[0].check()


def test_rows_that_only_spelling_tells_apart():
    table = pd.DataFrame({"key": [f"k{n}" for n in range(200)], "side": list("ab") * 100})
    tree, other = fit_in_two_orders(table, keep=["key"])
    for leaf in filter(lambda n: tree[n].is_leaf, tree.graph):
        assert dict(other[leaf].distribution("key")) == dict(tree[leaf].distribution("key"))


@pytest.mark.parametrize(
    "cells",
    [
        [(a, b, (a + b) % 3) for a, b in product(range(3), repeat=2)],
        [(n, (n + step) % 7) for n in range(7) for step in (0, 1)],
        [(0, 0, 0), (0, 1, 0), (0, 1, 1), *[(0, 0, 1), (1, 0, 1)] * 2, *[(1, 1, 0)] * 3],
    ],
    ids=["latin square", "ring", "even counts"],
)
def test_renaming_does_not_change_the_tree_of_a_symmetric_table(cells):
    rng = np.random.default_rng(0)
    tables = [rng.permutation(list("pqrstuv"))[np.array(cells)].tolist() for _ in range(8)]
    first, *others = (shape_of(ConceptTree().fit(pd.DataFrame(table))) for table in tables)
    assert all(other == first for other in others)


def test_a_carried_column_does_not_shape_the_tree():
    table = frame("vote")
    carrying = ConceptTree(weights={"class": 0}).fit(table)
    assert shape_of(carrying) == shape_of(ConceptTree(ignore=["class"]).fit(table))


def test_copies_of_a_row_are_learned_apart(monkeypatch):
    learned = []
    monkeypatch.setattr(ingest, "learn_table", lambda model, rows, order: learned.extend(order))
    ConceptTree().fit([{"v": n // 10} for n in range(500)])
    assert np.mean(np.diff(np.array(learned) // 10) == 0) < 0.1


def test_the_seed_still_matters():
    first, second = (ConceptTree(seed=seed).fit(frame("iris")) for seed in range(2))
    assert shape_of(first) != shape_of(second)


def test_the_command_line(tmp_path):
    shapes = []
    for seed in range(2):
        path = tmp_path / f"{seed}.csv"
        frame("penguins", seed).to_csv(path, index=False)
        assert main(["cluster", str(path), "--model", str(tmp_path / f"{seed}.cobweb")]) == 0
        shapes.append(shape_of(ConceptTree.load(tmp_path / f"{seed}.cobweb")))
    assert shapes[0] == shapes[1]


@pytest.mark.parametrize("name", ["credit-g", "soybean"])
def test_fit_mends_the_top_of_the_tree(name, monkeypatch):
    def utility():
        hierarchy = ConceptTree().fit(frame(name)).model.hierarchy
        return hierarchy.root_gain() / len(hierarchy.children(0))

    refined = utility()
    monkeypatch.setattr(ingest, "refine_top", lambda hierarchy: None)
    assert refined > utility()
