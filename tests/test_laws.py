"""The laws of docs/algorithm.md."""

import copy
import pickle
import sys
from collections import Counter
from random import Random

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import height_of, learned, leaves_of, shape_of

from cobweb import CellError, ConceptTree
from cobweb.clustering.kept import keep_groups, kept_groups
from cobweb.learning.row_lookup import find_leaves
from cobweb.reference import Cobweb

NOMINAL = "abc"
NUMERIC = "xy"
a_row = st.fixed_dictionaries(
    {name: st.sampled_from([*"pqr"[: 2 + (name != "a")], None]) for name in NOMINAL}
    | {name: st.none() | st.integers(-20, 20).map(float) for name in NUMERIC}
)
nominal_row = st.fixed_dictionaries({name: st.sampled_from("pq") for name in "abcd"})


def lists_of(row):
    return st.integers(1, 35).flatmap(lambda n: st.lists(row, min_size=n, max_size=n))


tables = lists_of(a_row) | lists_of(nominal_row)
options = st.fixed_dictionaries(
    {
        "objective": st.sampled_from(["guesses", "information"]),
        "acuity": st.sampled_from([1.0, 0.3]),
        "weights": st.sampled_from([{}, {"a": 2.5}, {"b": 0, "y": 0}]),
    }
)
caps = st.sampled_from([None, None, 3, 12])


def fitted(rows, weights, **options):
    """`fit` refuses a weight for a column that the table lacks."""
    present = {name: weight for name, weight in weights.items() if name in rows[0]}
    return ConceptTree(weights=present, **options).fit(rows)


@given(tables, options, caps)
def test_1_a_concept_is_the_sum_of_its_children(rows, options, cap):
    tree = learned(rows, max_concepts=cap, **options)
    tree.check()
    assert nx.is_arborescence(tree.graph)
    assert (tree.root.id, tree.root.count) == (0, len(rows))
    for concept in map(tree.__getitem__, tree.graph):
        if not concept.is_leaf:
            assert concept.id == 0 or len(concept.children) >= 2
            assert concept.count == sum(child.count for child in concept.children)
    if "a" in tree.columns:
        leaves = [tree[leaf].distribution("a") for leaf in leaves_of(tree)]
        for value, count in Counter(row["a"] for row in rows if row["a"]).items():
            assert sum(shares.count(value) for shares in leaves) == count


@given(tables, options)
def test_2_every_operator_is_the_one_the_definition_takes(rows, options):
    tree = ConceptTree(**options)
    reference = Cobweb(**options)
    for row in rows:
        assignment = tree.learn_one(row)
        assert (assignment.leaf, assignment.operators) == reference.learn(row)
    assert shape_of(tree) == dict(parents_and_counts(reference.root, None))


def test_2_also_with_many_numbers_before_and_after_their_first_hole():
    rng = np.random.default_rng(1)
    cells = rng.integers(4, size=(70, 9)) + 4.0 * rng.integers(2, size=(70, 1))
    rows = [dict(zip("abcdefghi", row, strict=True)) for row in cells[np.r_[:70, :5]].tolist()]
    rows[55]["c"] = None
    tree = ConceptTree()
    reference = Cobweb()
    for row in rows:
        assignment = tree.learn_one(row)
        assert (assignment.leaf, assignment.operators) == reference.learn(row)
    assert shape_of(tree) == dict(parents_and_counts(reference.root, None))


def parents_and_counts(node, parent):
    yield node.id, (parent, len(node.rows))
    for child in node.children:
        yield from parents_and_counts(child, node.id)


@pytest.mark.parametrize("objective", ["guesses", "information"])
def test_2_also_with_hashed_tables_and_remembered_overlaps(objective):
    rng = np.random.default_rng(1)
    kinds = rng.integers(4, size=130)
    rows = [
        {"kind": f"k{kind}", "other": f"o{kind // 2}"}
        | {f"c{column}": f"v{kind * 15 + rng.integers(60)}" for column in range(8)}
        for kind in kinds
    ]
    tree = ConceptTree(objective=objective)
    reference = Cobweb(objective)
    for row in rows:
        assignment = tree.learn_one(row)
        assert (assignment.leaf, assignment.operators) == reference.learn(row)
    assert np.count_nonzero(tree.model.hierarchy.store.overlaps["second_stamp"]) > 0


@given(tables, options, caps, st.integers(1, 9), st.randoms())
def test_3_the_same_rows_give_the_same_tree(rows, options, cap, chunk, random):
    options |= {"max_concepts": cap}
    tree = ConceptTree(**options)
    leaves = [tree.learn_one(row).leaf for row in rows]
    shuffled_keys = [dict(random.sample(list(row.items()), len(row))) for row in rows]
    frame = pd.DataFrame(rows)
    kinds = [frame, frame.astype(object), pl.DataFrame(rows), pa.Table.from_pylist(rows)]
    for table in [*kinds, iter(rows), shuffled_keys]:
        other = ConceptTree(**options)
        assert other.learn_many(table).tolist() == leaves
        assert shape_of(other) == shape_of(tree)

    resumed = ConceptTree(**options)
    for start in range(0, len(rows), chunk):
        resumed = pickle.loads(pickle.dumps(resumed))
        resumed.learn_many(rows[start : start + chunk])
    assert shape_of(resumed) == shape_of(tree)


@given(tables, st.integers(0, 9))
def test_3_fit_repeats(rows, seed):
    again = learned(rows[:3], seed=seed).fit(pd.DataFrame(rows))
    assert shape_of(again) == shape_of(ConceptTree(seed=seed).fit(rows))


@given(
    tables, options, st.sampled_from([1e-9, 0.01, -3.0, 1e12]), st.sampled_from([0, 1.7e9, 1e15])
)
def test_4_names_and_units_do_not_matter(rows, options, factor, shift):
    def changed(name, cell):
        if cell is None or name not in NUMERIC:
            return cell and {"p": "z", "q": "p", "r": "a"}[cell]
        return cell * factor if name == "x" else cell + shift

    other = [{name: changed(name, cell) for name, cell in row.items()} for row in rows]
    assert shape_of(learned(other, **options)) == shape_of(learned(rows, **options))
    assert shape_of(fitted(other, **options)) == shape_of(fitted(rows, **options))


@given(tables, st.randoms())
def test_4_nor_do_the_names_and_order_of_columns_matter_to_fit(rows, random):
    names = list(rows[0])
    renamed = dict(zip(random.sample(names, len(names)), names, strict=True))
    other = [{new: row[old] for new, old in renamed.items()} for row in rows]
    reordered = pd.DataFrame(other)[names]
    assert shape_of(ConceptTree().fit(reordered)) == shape_of(ConceptTree().fit(rows))


@given(tables, tables, caps)
def test_5_ids_are_never_reused(rows, more, cap):
    tree = ConceptTree(max_concepts=cap)
    gone = set()
    leaves = set()
    steps = [lambda row=row: tree.learn_one(row) for row in rows]
    for step in [*steps, tree.refine, lambda: tree.absorb(learned(more)), *steps[:5]]:
        before = set(tree.graph)
        step()
        assert not gone & set(tree.graph)
        assert min(set(tree.graph) - before, default=np.inf) > max(before | gone)
        gone |= before - set(tree.graph)
        assert cap or leaves <= leaves_of(tree)
        leaves = leaves_of(tree)
    tree.check()


@given(tables, a_row)
@settings(max_examples=30)
def test_6_asking_changes_nothing(rows, query):
    tree = learned(rows)
    saved = pickle.dumps(tree)
    query |= {"c": "never seen", "new column": 1}
    assignment = tree.classify(query)
    text = str(assignment)
    transformed = tree.classify(query)
    tree.cut(1).predict([query])
    tree.impute([query])
    tree.surprise([query])
    tree.basic_level(query).describe()
    assert pickle.dumps(tree) == saved
    tree.learn_many(rows)
    tree.learn_one(query)
    assert str(transformed) == text
    assert transformed == assignment


CHANGES = {
    "learn_one": lambda tree, rows: tree.learn_one(rows[0]),
    "learn_many": lambda tree, rows: tree.learn_many(rows),
    "fit": lambda tree, rows: tree.fit(rows),
    "forget": lambda tree, rows: tree.forget(rows[:1]),
    "refine": lambda tree, rows: tree.refine(),
    "absorb": lambda tree, rows: tree.absorb(tree),
    "classify": lambda tree, rows: tree.classify(rows[0]),
    "predict": lambda tree, rows: tree.impute(rows),
    "save": lambda tree, rows: pickle.dumps(tree),
}


@given(tables, st.sampled_from(list(CHANGES)), st.sampled_from([None, 5]))
def test_6_an_assignment_that_is_read_late_is_as_it_was_at_first(rows, change, window):
    window = window if change in ("learn_one", "learn_many", "save") else None
    prompt = learned(rows, window=window)
    late = learned(rows, window=window)
    expected = prompt.learn_one(rows[-1])
    unread = late.learn_one(rows[-1])
    text = str(expected)
    CHANGES[change](late, rows)
    assert (unread.leaf, str(unread), unread) == (expected.leaf, text, expected)


@given(tables, tables, st.sampled_from([np.inf, 1e200]))
def test_7_bad_input_leaves_the_tree_as_it_was(rows, more, bad):
    tree = learned([*rows, {"x": 1.0}])
    saved = pickle.dumps(tree)
    batch = [*more, {"new": "value"}, {"also": 1, "x": bad}]
    calls = [(tree.learn_one, batch[-1]), (tree.learn_many, batch), (tree.fit, [{"x": 0}, *batch])]
    for call, argument in [*calls, (tree.learn_many, pd.DataFrame(batch))]:
        with pytest.raises(CellError):
            call(argument)
        assert pickle.dumps(tree) == saved

    expected = copy.deepcopy(tree)
    expected.learn_many(iter(batch[:-1]))
    with pytest.raises(CellError, match=f"the {len(batch) - 1} rows before it were learned"):
        tree.learn_many(iter(batch))
    assert pickle.dumps(tree) == pickle.dumps(expected)


@pytest.mark.parametrize("growth", [1.003, 1.004, 1.005])
def test_8_nothing_recurses_by_depth(growth):
    def deepest_call(tree):
        depth = deepest = 0

        def watch(frame, event, argument):
            nonlocal depth, deepest
            depth += {"call": 1, "return": -1}.get(event, 0)
            deepest = max(deepest, depth)

        sys.setprofile(watch)
        try:
            tree.check()
            copy.deepcopy(tree).refine().cut(2)
            assert tree[tree.classify({0: 1.0}).leaf].path[0] == 0
        finally:
            sys.setprofile(None)
        return deepest

    deep = learned(growth ** np.arange(10_000.0)[:, None])
    assert height_of(deep) >= 20
    deepest_call(deep)  # compiling and importing do recurse
    assert deepest_call(deep) < 20


def totals_of(concept, names):
    """For each column that has cells: its counts, or its count, mean and spread."""
    found = {name: concept.distribution(name) for name in names}
    return {
        name: pytest.approx((d.count, d.mean, d.std), abs=1e-6) if hasattr(d, "mean") else dict(d)
        for name, d in found.items()
        if d.known
    }


def exactly(totals):
    return {name: getattr(each, "expected", each) for name, each in totals.items()}


def assert_holds(tree, rows):
    tree.check()
    assert tree.root.count == len(rows)
    if rows:
        other = learned(rows)
        assert exactly(totals_of(tree.root, tree.kinds)) == totals_of(other.root, other.kinds)


@given(tables, options, st.randoms())
def test_9_forgotten_rows_are_as_if_never_counted(rows, options, random):
    tree = learned(rows, **options)
    shuffled = random.sample(rows, len(rows))
    gone = random.randint(0, len(rows))
    assert_holds(tree.forget(shuffled[:gone]), shuffled[gone:])


@given(tables, options, st.integers(1, 12))
def test_10_a_window_holds_just_the_last_rows(rows, options, window):
    assert_holds(learned(rows, window=window, **options), rows[-window:])


@given(tables, options, caps, st.integers(0, 9), st.randoms())
@example([{"a": "p", "y": y} for y in (1.0, 0.0, 0.0)], {"weights": {"y": 0}}, None, 0, Random(0))
def test_11_fit_grows_the_same_tree_from_any_order_of_the_rows(rows, options, cap, seed, random):
    options = options | {"max_concepts": cap, "seed": seed}
    tree = fitted(rows, **options)
    other = fitted(random.sample(rows, len(rows)), **options)
    assert shape_of(other) == shape_of(tree)
    for leaf in leaves_of(tree):
        assert totals_of(other[leaf], tree.kinds) == exactly(totals_of(tree[leaf], tree.kinds))
    if cap is None:
        assert leaf_of_each(rows, other) == leaf_of_each(rows, tree)


def leaf_of_each(rows, tree):
    return find_leaves(tree.model, tree.model.query(rows), (), np.arange(len(rows)))[0].tolist()


@given(tables, tables, st.integers(1, 4))
@settings(max_examples=40)
def test_any_groups_can_be_kept_compared_and_carried_forward(rows, more, k):
    tree = learned(rows)
    keep_groups(tree.model, earlier := tree.cut(min(k, len(leaves_of(tree)))))
    kept = kept_groups(pickle.loads(pickle.dumps(tree)).model)
    assert kept.predict(more).tolist() == earlier.predict(more).tolist()
    assert (kept.to_sql(), kept.profile()) == (earlier.to_sql(), earlier.profile())
    assert not any(group.has_changed or group.moved for group in kept.compare(rows).groups)
    tree.learn_many(more)
    assert tree.cut(like=kept).k == earlier.k
