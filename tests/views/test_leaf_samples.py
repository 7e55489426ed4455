import numpy as np
import pandas as pd
import pytest

from cobweb import ConceptTree
from cobweb.clustering.unpooling import unpooled
from cobweb.engine import MEAN
from cobweb.mixture.sample import LeafSample
from cobweb.views.leaf_samples import row_numbers

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "even": rng.random(3000),
        "spend": rng.lognormal(4, 1, 3000) * (rng.random(3000) < 0.6),
        "flag": (rng.random(3000) < 0.3).astype(int),
        "visits": rng.poisson(0.6, 3000),
        **{f"noise {n}": rng.normal(size=3000) for n in range(6)},
    }
)


@pytest.fixture(scope="module")
def model():
    return ConceptTree(max_concepts=300).fit(TABLE).model


def at_quantiles(model, feature):
    return row_numbers(model.hierarchy, model.hierarchy.sample(len(TABLE)), [feature])[:, 0]


def at_random(model, feature):
    hierarchy = model.hierarchy
    leaves = hierarchy.leaves()
    sample = LeafSample(hierarchy.summaries(leaves), hierarchy.sizes(leaves))
    rows = unpooled(model.schema, hierarchy.origins, sample, hierarchy.ranges)
    return rows.summaries.moments[:, MEAN, feature.position] + hierarchy.origins[feature.position]


@pytest.mark.parametrize("read", [at_quantiles, at_random])
@pytest.mark.parametrize("name", ["even", "spend"])
def test_pooled_leaves_give_numbers_like_those_that_were_learned(model, name, read):
    numbers = read(model, model.schema[name].features[0])
    cells = TABLE[name]
    assert cells.min() - 1e-9 <= numbers.min() <= numbers.max() <= cells.max() + 1e-9
    assert np.mean(numbers == 0) == pytest.approx(np.mean(cells == 0), abs=0.03)
    levels = [0.5, 0.7, 0.9]
    assert np.quantile(numbers, levels) == pytest.approx(cells.quantile(levels), rel=0.2)


def test_refitting_to_pooled_leaves_makes_up_no_point_mass():
    tree = ConceptTree(max_concepts=40)
    for start in range(0, len(TABLE), 100):
        tree.learn_many(TABLE.drop(columns="spend")[start : start + 100])
    assert not [f.column for f in tree.model.schema.with_transform if f.transform.point_masses]
