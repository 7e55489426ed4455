import numpy as np
import pandas as pd
import pytest
from support import learned, planted

from cobweb import ConceptTree


@pytest.mark.parametrize("k", range(2, 12))
@pytest.mark.parametrize(("nominal", "numeric"), [(8, 3), (6, 0), (0, 2)])
def test_the_planted_number_is_chosen(k, nominal, numeric):
    table, _ = planted(40 * k, k, seed=k, nominal=nominal, numeric=numeric)
    clustering = ConceptTree().fit(table).cut()
    assert clustering.k == k == max(clustering.scores, key=clustering.scores.get)
    assert f"k={k} {clustering.scores[k]:.1f}" in str(clustering)


@pytest.mark.parametrize(("nominal", "numeric"), [(8, 3), (3, 0), (0, 1), (0, 5)])
@pytest.mark.parametrize("shape", ["normal", "uniform"])
def test_noise_is_one_group(nominal, numeric, shape):
    rng = np.random.default_rng(nominal + numeric)
    columns = {f"n{c}": rng.choice(list("abc"), 400) for c in range(nominal)}
    columns |= {f"x{c}": getattr(rng, shape)(size=400) for c in range(numeric)}
    clustering = ConceptTree().fit(pd.DataFrame(columns)).cut()
    assert [group.description for group in clustering.groups] == ["all rows"]


def test_a_dozen_at_most():
    assert 2 <= ConceptTree().fit(planted(1000, 20)[0]).cut().k <= 12


@pytest.mark.parametrize("rows", [[{}], [{"a": 1}] * 5, [{"a": 1}, {"a": 2}]])
def test_next_to_nothing_is_one_group(rows):
    assert learned(rows).cut().k == 1


def test_copies_of_a_few_rows():
    assert learned([{"a": v, "b": v, "c": v} for v in "pqr"] * 10).cut().k == 3
