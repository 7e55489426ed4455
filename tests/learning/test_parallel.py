"""A large table is learned in parts. Here, "large" is made small."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from support import planted

from cobweb import ConceptTree
from cobweb.learning import parallel


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(parallel, "MIN_ROWS", 1000)
    monkeypatch.setattr(parallel, "PART_CONCEPTS", 40)


@pytest.mark.parametrize(
    "options", [{}, {"max_concepts": 400}, {"max_concepts": 9}, {"objective": "information"}]
)
def test_the_tree_is_whole_and_the_same_on_any_number_of_cores(options, monkeypatch):
    table, labels = planted(3000, 3)
    saved = set()
    for cores in (1, 3):
        monkeypatch.setattr("cobweb.engine.parallel.core_count", lambda cores=cores: cores)
        tree = ConceptTree(**options).fit(table)
        saved.add(pickle.dumps(tree))
    tree.check()
    assert (len(saved), tree.root.count) == (1, 3000)
    assert adjusted_rand_score(labels, tree.cut(3).predict(table)) > 0.95
    tree.learn_many(table[:500])
    tree.refine().check()


ROWS = np.arange(4000)
TABLES = {
    "constant": lambda rng: {"same": ["x"] * 4000},
    "two values": lambda rng: {"two": ROWS % 2 == 0},
    "skewed": lambda rng: {"rising": 1.01**ROWS},
    "many values": lambda rng: {
        "label": [f"v{n % 1500}" for n in ROWS],
        "x": rng.normal(size=4000),
    },
    "far from zero, and rare": lambda rng: {
        "time": 1.7e9 + rng.normal(0, 0.01, 4000),
        "late": np.where(ROWS > 3995, -ROWS, np.nan),
    },
    "large sets": lambda rng: {
        "tags": [list(map(str, rng.choice(400, 70, replace=False))) for _ in ROWS]
    },
}


@pytest.mark.parametrize("case", TABLES)
def test_the_statistics_are_those_of_one_tree_and_rows_can_be_forgotten(case, monkeypatch):
    columns = TABLES[case](np.random.default_rng(0))
    table = pd.DataFrame(columns)
    options = {"keep": list(columns)}
    parted = ConceptTree(**options).fit(table)
    monkeypatch.setattr(parallel, "MIN_ROWS", 10**9)
    whole = ConceptTree(**options).fit(table)
    parted.check()
    for name in columns:
        ours = parted.root.distribution(name)
        theirs = whole.root.distribution(name)
        if hasattr(ours, "std"):
            assert (ours.mean, ours.std) == pytest.approx((theirs.mean, theirs.std), rel=1e-9)
        else:
            assert dict(ours) == dict(theirs)
    pickle.loads(pickle.dumps(parted.forget(table[:50]))).check()


def test_a_cap_that_the_rows_cannot_reach_pools_none():
    table = planted(2000, 3)[0]
    assert ConceptTree(max_concepts=4100).fit(table).forget(table[:1500]).root.count == 500
