import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score
from support import frame

from cobweb import CobwebError, category_utility, datasets
from cobweb.reference import Cobweb

TABLE = [{"colour": colour, "size": size} for colour, size in zip("rrbb", "sssl", strict=True)]


def test_the_worked_example():
    assert category_utility(TABLE, [0, 0, 1, 1]) == pytest.approx(0.3125)
    assert category_utility(TABLE, "xxyy", "information") == pytest.approx(1.311278)
    assert category_utility(TABLE, [1, 1, True, True], ignore=["size"]) == pytest.approx(0.25)


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 4), min_size=1, max_size=60))
def test_information_is_the_sum_of_mutual_informations(rows):
    *columns, labels = np.array(rows).T
    expected = sum(mutual_info_score(column, labels) for column in columns) / np.log(2)
    found = category_utility(np.array(columns).T, labels, "information", nominal=[0, 1, 2])
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("objective", "divided"), [("guesses", 1), ("information", 3)])
def test_a_mixed_table_with_holes_agrees_with_the_definition(objective, divided):
    options = {"weights": {"class": 0, "island": 2}, "acuity": 0.5}
    reference = Cobweb(objective, **options)
    for row in datasets.load("penguins"):
        known = {name: cell for name, cell in row.items() if cell is not None}
        reference.root.rows.append(
            {n: c if isinstance(c, str) else float(c) for n, c in known.items()}
        )
    reference._refresh_scales()
    table = frame("penguins")
    parts = [[r for r in reference.root.rows if r["class"] == c] for c in set(table["class"])]
    found = category_utility(table, table["class"], objective, **options)
    assert found == pytest.approx(reference.category_utility(parts) * divided)


def test_more_labels_than_a_concept_may_have_children():
    assert category_utility([{"a": str(i)} for i in range(64)], range(64), "information") == 6


@pytest.mark.parametrize(
    ("labels", "message"), [([0], "1 labels for 4"), ([0, 0, None, 1], "row 2")]
)
def test_bad_labels(labels, message):
    with pytest.raises(CobwebError, match=message):
        category_utility(TABLE, labels)
