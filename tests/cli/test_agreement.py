import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

from cobweb.metrics import adjusted_rand_index, baseline_purity, purity


@pytest.mark.parametrize(("rows", "k"), [(1, 1), (2, 2), (9, 1), (30, 3), (200, 7)])
def test_the_index_is_scikit_learns(rows, k):
    rng = np.random.default_rng(rows)
    groups = rng.integers(k, size=rows)
    classes = np.where(rng.random(rows) < 0.4, rng.integers(3, size=rows), groups)
    counts = contingency_matrix(groups, classes).tolist()
    assert adjusted_rand_index(counts) == pytest.approx(adjusted_rand_score(classes, groups))


def test_purity_counts_each_groups_commonest_class():
    assert purity([[3, 1], [2, 4], [0, 0]]) == 0.7
    assert baseline_purity([[3, 1], [3, 3], [0, 0]]) == 0.6
