"""Boosted trees, against a plain version and on tables whose answers follow thresholds."""

import base64
import pickle

import numpy as np
import pandas as pd
import pytest

from cobweb import ConceptTree
from cobweb.engine.boosting import LEAVES, Examples, Schedule, fit_booster
from cobweb.persistence.boosted_trees import ensemble_from_json, ensemble_to_json
from cobweb.prediction.cache import ensemble_for, target_ensemble
from cobweb.prediction.estimators import NumberPredictor

NOISE = 0.5


def steps(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(size=(rows, 6))).add_prefix("x")
    table["kind"] = rng.choice(list("abcdef"), rows)
    y = 5 * (table.x0 > 0.5) * (table.x1 > 0.3) + 3 * (table.kind < "c") * (table.x2 > 0.6)
    return table.assign(y=y + rng.normal(0, NOISE, rows))


def error(tree, table):
    return np.sqrt(np.mean((tree.predict_column(table, "y") - table.y) ** 2))


def coverage(tree, table):
    return table.y.between(*tree.predict_interval(table, "y")).mean()


@pytest.fixture(scope="module")
def tree():
    return ConceptTree(target="y").fit(steps(1500, 0))


def plain_tree(examples, gradients, hessians, rows, penalty, levels):
    """Each row's Newton step, by trying every split of every node."""

    def score(part):
        return (gradients[part].sum(axis=0) ** 2).sum() / (curvatures[part].sum() + penalty)

    curvatures = hessians.mean(axis=1)
    sides = []
    for codes, is_ordered in zip(examples.codes, examples.is_ordered, strict=True):
        for code in np.unique(codes[rows]):
            low = codes <= code
            sides += [low, low & (codes > 0)] if is_ordered else [codes == code]
    splits = [(rows & side, rows & ~side) for side in sides] if levels else []
    splits = [s for s in splits if min(curvatures[part].sum() for part in s) >= penalty]
    best = max(splits, key=lambda split: sum(map(score, split)), default=None)
    if best and sum(map(score, best)) > score(rows) + 1e-9:
        return sum(plain_tree(examples, gradients, hessians, p, penalty, levels - 1) for p in best)
    return -np.outer(rows, gradients[rows].sum(axis=0) / (hessians[rows].sum(axis=0) + penalty))


@pytest.mark.parametrize(("channels", "is_softmax"), [(1, False), (2, True), (3, True)])
def test_the_trees_are_those_of_a_plain_version(channels, is_softmax):
    rng = np.random.default_rng(channels)
    codes = rng.integers(5, size=(3, 200), dtype=np.uint8)
    targets = rng.random((200, channels)) + np.eye(channels)[codes[0] * codes[2] % channels]
    targets = (
        targets / targets.sum(axis=1, keepdims=True) if is_softmax else targets + codes.T[:, :1]
    )
    weights = rng.uniform(0.5, 2, 200)
    is_ordered = np.array([True, True, False])
    # The held-out rows are the same again, so that every tree is kept.
    twice = np.tile(np.arange(200), 2)
    both = Examples(codes.take(twice, 1), is_ordered, targets[twice], weights[twice], is_softmax)
    schedule = Schedule(learning_rate=0.5, max_trees=3, row_share=1, axis_share=1)
    booster = fit_booster(both, np.arange(400) >= 200, schedule, seed=0)

    examples = Examples(codes, is_ordered, targets, weights, is_softmax)
    scores = np.tile(booster.intercepts, (200, 1))
    for _ in range(3):
        means = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True) if is_softmax else scores
        hessians = weights[:, None] * (2 * means * (1 - means) if is_softmax else 1)
        gradients = weights[:, None] * (means - targets)
        depth = int(np.log2(LEAVES))
        step = plain_tree(examples, gradients, hessians, np.ones(200, bool), 2.0, depth)
        scores = scores + 0.5 * step
    assert booster.scores(codes) == pytest.approx(scores, abs=1e-5)


def test_thresholds_are_followed_with_honest_intervals(tree):
    test = steps(1000, 1)
    assert error(tree, test) < 1.35 * NOISE
    assert 0.87 < coverage(tree, test) < 0.94


def test_no_neighbours_are_sought_where_the_trees_are_as_good(tree, monkeypatch):
    test = steps(20, 1)
    expected = tree.predict_column(test)
    monkeypatch.setattr("cobweb.prediction.estimators.Neighbourhood", None)
    assert tree.predict_column(test).tolist() == expected.tolist()


def test_a_row_that_lacks_what_the_trees_rely_on_is_kriged(tree):
    test = steps(600, 1)
    holed = test.assign(x0=test.x0.where(test.index % 2 == 0))
    misses = tree.predict_column(holed) - test.y
    assert misses[::2].std() < 1.35 * NOISE
    assert abs(misses[1::2].mean()) < 0.4  # a tree would send all of them to one side
    assert coverage(tree, holed[1::2]) > 0.85


def test_a_learned_row_is_predicted_by_trees_that_never_saw_it(tree):
    table = steps(1500, 0)
    model = tree.model
    left_out = NumberPredictor(model, model.schema["y"], leave_one_out=True)
    assert error(tree, table) < NOISE < (left_out.guesses(model.query(table)) - table.y).std()


def test_classes_from_holes_and_sets():
    def table(rows, seed):
        rng = np.random.default_rng(seed)
        cells = steps(rows, seed)
        tags = [list(rng.choice(200, 4).astype(str)) + ["hot"] * (x > 0.5) for x in cells.x0]
        y = np.where((cells.x0 > 0.5) & (cells.x1 > 0.3), "p", np.where(cells.x2 > 0.8, "q", "r"))
        return cells.assign(x0=tags, x2=cells.x2.where(cells.x2 <= 0.8), y=y)

    test = table(400, 1)
    tree = ConceptTree(target="y").fit(table(800, 0))
    values, probabilities = tree.predict_column_proba(test)
    assert np.mean(tree.predict_column(test) == test.y) > 0.98
    assert tree.predict_column(test).tolist() == [values[i] for i in probabilities.argmax(axis=1)]
    assert probabilities.sum(axis=1) == pytest.approx(1)

    new = test[:8].assign(y="s", x1=0.01)
    tree.learn_many(new)
    assert tree.predict_column_proba(new)[1][:, -1].mean() > 0.1


def test_a_stream_keeps_its_trees_until_a_checkpoint_and_across_a_save():
    table = steps(1030, 0)
    test = steps(200, 1)
    tree = ConceptTree(target="y")
    tree.learn_many(table[:600])
    assert target_ensemble(tree.model) is None
    unasked = pickle.loads(pickle.dumps(tree))
    assert unasked.predict_column(test).tolist() == tree.predict_column(test).tolist()
    first = target_ensemble(tree.model)

    # The target's mean moves, and that must not move what the trees say.
    tree.learn_many(table[600:1000].query("y > 2"))
    loaded = pickle.loads(pickle.dumps(tree))
    assert loaded.predict_column(test) == pytest.approx(tree.predict_column(test))
    assert tree.predict_column(test).mean() == pytest.approx(test.y.mean(), abs=0.15)
    assert target_ensemble(tree.model) is first

    tree.learn_many(table[600:])
    tree.predict_column(test)
    assert target_ensemble(tree.model) is not first


def test_a_window_forgets_and_its_trees_follow():
    tree = ConceptTree(target="y", window=600)
    tree.learn_many(steps(610, 0))
    tree.predict_column([{}])
    later = steps(700, 1).eval("y = y + 20")
    tree.learn_many(later[:500])
    assert tree.predict_column(later[500:]).mean() > 15
    assert b"boosters" not in pickle.dumps(tree)


def test_forgetting_drops_the_trees(tree):
    tree.predict_column([{}])
    copy = pickle.loads(pickle.dumps(tree))
    assert b"boosters" in pickle.dumps(copy)
    copy.forget(steps(1500, 0)[:1])
    assert b"boosters" not in pickle.dumps(copy)


def test_filling_and_odd_rows_fit_no_trees():
    table = steps(600, 0)
    tree = ConceptTree(target="y").fit(table)
    tree.impute(table[:3].assign(y=[1, None, None]))
    tree.odd_rows(table[:3], carried=True)
    assert target_ensemble(tree.model) is None


def test_saved_trees_that_would_read_out_of_bounds_are_refused(tree):
    schema = tree.model.schema
    data = ensemble_to_json(ensemble_for(tree.model, schema["y"]))
    (intercepts, splits, values), *others = data["boosters"]
    far_axis = base64.b64encode(b"\xff" + base64.b64decode(splits)[1:]).decode()
    for change in (
        {"boosters": [[intercepts, far_axis, values], *others]},
        {"boosters": [[intercepts, splits, ""], *others]},
        {"boosters": others},
        {"positions": [99] * len(data["positions"])},
    ):
        with pytest.raises(ValueError, match="do not fit"):
            ensemble_from_json(data | change, schema)


def test_the_order_of_the_rows_makes_no_difference(tree):
    test = steps(50, 1)
    backwards = ConceptTree(target="y").fit(steps(1500, 0)[::-1])
    assert backwards.predict_column(test) == pytest.approx(tree.predict_column(test))


def test_the_trees_follow_the_weights_of_rows():
    table = steps(1000, 0)
    is_heavy = table.index % 2 == 0
    table = table.assign(y=table.y + 2 * is_heavy, weight=np.where(is_heavy, 9.5, 0.5))
    tree = ConceptTree(target="y", row_weight="weight").fit(table)
    test = steps(300, 1)
    assert (tree.predict_column(test) - test.y).mean() == pytest.approx(1.9, abs=0.2)
    assert target_ensemble(tree.model).share > 0.5


def test_a_large_table_that_both_methods_get_right_needs_no_neighbours():
    table = pd.DataFrame(np.random.default_rng(0).choice(list("abc"), (3000, 12))).add_prefix("q")
    tree = ConceptTree(target="y").fit(table.assign(y=table.q0 == "a"))
    assert (tree.predict_column(table) == (table.q0 == "a")).all()
    assert target_ensemble(tree.model).share == 1
