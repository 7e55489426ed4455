import math
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import frame, learned, planted, run_python, shape_of

from cobweb import CobwebError, ConceptTree, EmptyTreeError, datasets


@pytest.fixture(scope="module")
def penguins():
    return ConceptTree(carry=["class"]).fit(datasets.load("penguins"))


def test_the_root_exists_from_the_start():
    tree = ConceptTree()
    tree.check()
    assert (list(tree.graph), tree.root.count, tree.root.describe()) == ([0], 0, "no rows")
    assert tree.learn_many([]).tolist() == []


@pytest.mark.parametrize(
    "ask",
    [
        lambda tree: tree.classify({"a": 1}),
        lambda tree: tree.cut(2),
        lambda tree: tree.predict_column([{}], "a"),
        lambda tree: tree.impute([{}]),
        lambda tree: tree.surprise([{}]),
    ],
)
def test_an_empty_tree_says_so(ask):
    with pytest.raises(EmptyTreeError, match="empty"):
        ask(ConceptTree())


def test_a_row_with_nothing_known_is_learned_and_gets_the_shares():
    tree = learned([{"a": "x"}] * 3 + [{"a": "y"}] * 2)
    tree.learn_one({"a": None})
    assert tree.root.count == 6
    level = tree.classify({}).levels[0]
    shares = {child.id: child.count / 6 for child in tree.root.children}
    found = dict(zip(level.categories, level.conditional_probabilities, strict=True))
    assert found == pytest.approx(shares)
    assert ConceptTree().learn_one({}).path == (0, 1)


def test_joints_worked_by_hand():
    tree = learned([{"a": "x"}] * 3 + [{"a": "y"}])
    at_root = (3 + 1 / 3) / 5
    level = tree.classify({"a": "x", "unknown column": 1}).classification
    joints = [math.log2(3 / 4 * (3 + at_root) / 4), math.log2(1 / 4 * at_root / 2)]
    assert level.log2_joint_probabilities == pytest.approx(joints)
    assert level.scores == pytest.approx([joint / 2 for joint in joints])


@pytest.mark.parametrize("row", [{"island": "Atlantis"}, {"body_mass_g": 1e139}])
def test_something_never_seen_classifies_finitely_and_repeatably(penguins, row):
    assignment = penguins.classify(row)
    assert assignment == penguins.classify(row)
    for level in assignment.levels:
        assert all(-math.inf < joint <= 0 for joint in level.log2_joint_probabilities)
        assert sum(level.conditional_probabilities) == pytest.approx(1)


def test_an_assignment_follows_the_best_categories(penguins):
    assignment = penguins.classify({"island": "Biscoe", "body_mass_g": 5500})
    assert assignment.path[1:] == tuple(level.best_category for level in assignment.levels)
    assert assignment.path == penguins[assignment.leaf].path
    assert (assignment.operators, assignment.classification) == ((), assignment.levels[-1])
    assert penguins[assignment.leaf].distribution("class") == {"Gentoo": 1}


def test_most_learned_rows_classify_to_their_own_leaf():
    rows = datasets.load("wine")
    tree = ConceptTree()
    leaves = tree.learn_many(rows)
    assert np.mean(tree.classify_many(rows) == leaves) > 0.7
    assert tree.classify_many(frame("wine")).tolist() == [tree.classify(row).leaf for row in rows]


def test_printing_an_assignment():
    tree = learned([{"a": "x"}, {"a": "y"}])
    assert str(tree.learn_one({"a": "x"})) == (
        "path: 0 > 1\n  under 0: [1] 85.5%, 2 14.5%\noperators: insert"
    )


def test_separate_nan_objects_make_one_leaf():
    assert len(learned([{0: "x", 1: float("nan"), 2: 1.5} for _ in range(60)]).graph) == 2


@pytest.mark.parametrize("factor", [0.01, 1e12])
def test_iris_in_any_unit(factor):
    iris = frame("iris").drop(columns="class")
    plain = ConceptTree().fit(iris)
    scaled = ConceptTree().fit(iris * factor)
    assert shape_of(scaled) == shape_of(plain)
    expected = plain.classify(iris.iloc[0].to_dict()).levels[0].log2_joint_probabilities
    found = scaled.classify((iris.iloc[0] * factor).to_dict()).levels[0].log2_joint_probabilities
    assert found == pytest.approx(expected)


def test_timestamps_keep_their_precision():
    seconds = np.random.default_rng(0).integers(0, 4096, 500) / 1024
    tree = learned(1.7e9 + seconds[:, None])
    assert shape_of(tree) == shape_of(learned(seconds[:, None]))
    assert tree.root.distribution(0).std == pytest.approx(seconds.std(), rel=1e-12)


def test_a_huge_first_number_does_not_swallow_the_rest():
    tree = ConceptTree()
    leaves = tree.learn_many([{"x": 1e30}, {"x": 1.5}, {"x": 2.5}])
    assert [tree[leaf].distribution("x").mean for leaf in leaves] == [1e30, 1.5, 2.5]


def test_carried_columns_are_counted_and_never_shape_the_tree():
    table = frame("penguins", seed=0)
    without = learned(table, ignore=["class", "year"])
    assert without.columns["class"] == "ignored"
    assert "class" not in without.root.distributions
    for options in ({"carry": ["class", "year"]}, {"weights": {"class": 0, "year": 0}}):
        tree = learned(table, **options)
        assert shape_of(tree) == shape_of(without)
        assert (tree.columns["class"], tree.kinds["class"]) == ("carried", "nominal")
        assert tree.root.distribution("class").count("Gentoo") == 124
        row = {"body_mass_g": 4000, "class": "Gentoo"}
        assert tree.classify(row).path == without.classify(row).path


def test_an_iterator_is_read_in_chunks_and_may_reuse_its_dict():
    tree = ConceptTree()
    row = {}
    learned_when_pulled = []

    def stream():
        for number in range(5000):
            row["x"] = number % 7
            learned_when_pulled.append(tree.root.count)
            yield row
        raise OSError("the source broke")

    with pytest.raises(OSError, match="broke"):
        tree.learn_many(stream())
    assert learned_when_pulled[-1] > 2500
    assert tree.root.count == 5000
    assert tree.root.distribution("x").mean == pytest.approx(np.mean(np.arange(5000) % 7))


@pytest.mark.parametrize("table", ["a.csv", {"a": [1]}, 3, [1, 2], np.zeros(3), [[1, 2]]])
def test_what_is_no_table_is_refused(table):
    for call in (ConceptTree().learn_many, ConceptTree().fit):
        with pytest.raises(CobwebError, match=r"a table is|a row is|two dimensions"):
            call(table)


def test_a_frame_is_no_row():
    with pytest.raises(CobwebError, match="row 0 is a whole DataFrame"):
        ConceptTree().learn_one(frame("iris")[:1])


def test_a_frame_of_no_known_column_is_refused(penguins):
    for ask in (penguins.surprise, penguins.impute, penguins.cut(2).predict):
        with pytest.raises(CobwebError, match="shares no column"):
            ask(frame("penguins").to_numpy())


def test_threads_cannot_corrupt_a_shared_tree():
    table, _ = planted(6000, 4)
    rows = table[:300].to_dict("records")
    tree = learned(table[:10])

    def one_by_one():
        for row in rows:
            tree.learn_one(row)
            tree.classify(row)

    def in_bulk():
        for start in range(0, len(table), 500):
            tree.learn_many(table[start : start + 500])
            tree.predict_column(table[:50], "n0")

    with ThreadPoolExecutor(4) as pool:
        for future in [pool.submit(job) for job in (one_by_one, in_bulk) * 2]:
            future.result()
    tree.check()
    assert tree.root.count == 10 + 2 * (300 + 6000)


INTERRUPTED = """
import threading, time, numpy as np, cobweb
table = np.random.default_rng(0).normal(size=(2_000_000, 4))
tree = cobweb.ConceptTree(max_concepts=500)
tree.learn_many(table[:2000])
def announce():
    while tree.model.hierarchy.rows < 10_000:
        time.sleep(0.01)
    print("learning", flush=True)
threading.Thread(target=announce).start()
try:
    tree.learn_many(table)
except KeyboardInterrupt:
    tree.check()
    tree.learn_one({0: 1.0})
    print(tree.root.count)
"""


def test_ctrl_c_stops_early_and_leaves_a_valid_tree():
    def listen():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, "-c", INTERRUPTED]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=listen) as child:
        assert child.stdout.readline() == "learning\n"
        child.send_signal(signal.SIGINT)
        assert 10_000 < int(child.stdout.read()) < 1_000_000


def test_importing_cobweb_loads_no_engine():
    run_python("import sys, cobweb; assert not {'numba', 'networkx', 'pyarrow'} & set(sys.modules)")
