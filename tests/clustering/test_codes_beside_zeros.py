"""A column that has both a common zero and a code keeps them apart outside the tree."""

import numpy as np
import pytest

from cobweb import Clustering, ConceptTree


@pytest.mark.parametrize("row_weight", [None, "w"])
def test_saved_groups_and_later_rows_tell_the_code_from_the_zero(row_weight, tmp_path):
    rng = np.random.default_rng(0)
    gains = np.concatenate([np.zeros(500), rng.integers(1000, 15000, 88), np.full(12, 99999)])
    rows = [{"gain": gain, "w": rng.uniform(1, 2)} for gain in gains.tolist()]
    clustering = ConceptTree(row_weight=row_weight).fit(rows).cut(1)
    clustering.save(tmp_path / "groups.cobweb")
    loaded = Clustering.load(tmp_path / "groups.cobweb")
    own = clustering.groups[0].distribution("gain")
    assert list(own.codes) == [99999]
    assert loaded.groups[0].distribution("gain").mean == pytest.approx(own.mean)
    for groups in (clustering, loaded):
        assert groups.compare(rows).groups[0].moved == []
