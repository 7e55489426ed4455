import numpy as np
import pytest
from support import frame, shape_of

from cobweb import CobwebWarning, ConceptTree, datasets

IDENTIFIERS = {
    "row": np.arange(150),
    "shuffled": np.random.default_rng(0).permutation(150) + 1000,
    "customer_id": np.random.default_rng(1).choice(10**6, 150, replace=False),
    "order": np.cumsum(np.random.default_rng(2).integers(1, 9, 150)),
    "name": [f"name {i % 140}" for i in range(150)],
    "comment": [f"Seen By The Road {i % 40} Times" for i in range(150)],
}


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_fit_leaves_out_an_identifier_and_says_why(name):
    table = frame("iris").assign(**{name: IDENTIFIERS[name]})
    with pytest.warns(CobwebWarning, match=f"left out column '{name}' because it"):
        tree = ConceptTree().fit(table)
    assert shape_of(tree) == shape_of(ConceptTree().fit(frame("iris")))
    tree.learn_many(table)
    assert (list(tree.left_out), tree.columns[name]) == ([name], "ignored")
    assert ConceptTree(keep=[name]).fit(table).columns[name] != "ignored"


@pytest.mark.parametrize("name", datasets.NAMES)
def test_ordinary_columns_stay(name):
    assert ConceptTree().fit(datasets.load(name)).left_out == {}


def test_whole_numbers_that_happen_to_be_unique_stay():
    assert ConceptTree().fit(frame("iris").assign(paid=IDENTIFIERS["customer_id"])).left_out == {}


def test_the_only_column_stays():
    assert ConceptTree().fit([{"x": i} for i in range(50)]).columns == {"x": "numeric"}
