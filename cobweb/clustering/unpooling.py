"""Drawing rows from leaves that a cap has pooled, whose means are far tidier than real rows."""

import numpy as np

from cobweb.engine import KNOWN, MISSING, Floats, Ints, Rows, Summaries
from cobweb.engine.arrays import (
    are_mixed,
    owners_of,
    owners_of_draws,
    owners_of_rows,
    picked,
    summaries_of_rows,
)
from cobweb.mixture.sample import LeafSample
from cobweb.privacy.sharing import Mask
from cobweb.schema.schema import Schema
from cobweb.views.leaf_samples import numbers_at, positions_of


def unpooled(
    schema: Schema, origins: Floats, sample: LeafSample, ranges: Floats | None = None
) -> LeafSample:
    """Single rows drawn from the sample's leaves, or the sample itself if none is pooled.

    The numbers are kept within the learned `ranges`, if those are given.
    """
    if not are_pooled(schema, sample.summaries).any():
        return sample
    rng = np.random.default_rng(0)
    n_rows = round(sample.rows.sum())
    places = owners_of_rows(np.ceil(sample.rows), n_rows)
    if schema.weight_position >= 0:
        places = owners_of_draws(sample.rows, n_rows)
    leaves = picked(sample.summaries, places)
    slots = _draw_slots(schema, leaves, rng)
    numbers = _draw_numbers(schema, origins, ranges, leaves, rng)
    rows = Rows(leaves.starts, slots, numbers)
    return LeafSample(summaries_of_rows(rows, origins), np.ones(len(numbers)))


def are_pooled(schema: Schema, leaves: Summaries) -> Mask:
    """By leaf: whether its rows differ in a column that is not carried."""
    is_weighted = np.array([schema[f.column].weight > 0 for f in schema.features] or [False])
    by_position = np.zeros(leaves.moments.shape[2], bool)
    by_position[: len(schema.measured)] = is_weighted[[f.index for f in schema.measured]]
    return are_mixed(leaves, is_weighted[schema.slot_feature], by_position)


def _draw_slots(schema: Schema, leaves: Summaries, rng: np.random.Generator) -> Ints:
    """The leaves' slots, with MISSING for each that the leaf's drawn row does not have."""
    owners = owners_of(leaves.starts)
    features = np.array(schema.slot_feature)[leaves.slots]
    shares = leaves.counts / leaves.sizes[owners]

    # A cell's values lie side by side from 0 to 1, and one draw picks among them.
    cells = owners * len(schema.features) + features
    order = np.argsort(cells, kind="stable")
    _, firsts, cell_of_slot = np.unique(cells[order], return_index=True, return_inverse=True)
    starts = np.cumsum(shares[order]) - shares[order]
    starts_in_cell = starts - starts[firsts][cell_of_slot]
    draws = np.empty(len(cells))
    draws[order] = rng.random(len(firsts))[cell_of_slot] - starts_in_cell

    # Each member of a set has a draw of its own.
    is_multivalued = np.array([f.kind.is_multivalued for f in schema.features], bool)
    draws = np.where(is_multivalued[features], rng.random(len(cells)), draws)
    return np.where((draws >= 0) & (draws < shares), leaves.slots, MISSING)


def _draw_numbers(
    schema: Schema,
    origins: Floats,
    ranges: Floats | None,
    leaves: Summaries,
    rng: np.random.Generator,
) -> Floats:
    """[leaf, position]: one row's numbers from each leaf, with NaN for a missing value."""
    n_rows = len(leaves.sizes)
    numbers = np.full((n_rows, len(schema.measured)), np.nan)
    derived = {feature.transformed for feature in schema.with_transform}
    for feature in schema.measured:
        if feature in derived:
            continue
        moments = leaves.moments[:, :, positions_of(feature)]
        scores = rng.standard_normal(n_rows)
        drawn = numbers_at(moments, feature, origins, ranges, scores, rng.random(n_rows))
        is_known = rng.random(n_rows) * leaves.sizes < moments[:, KNOWN, 0]
        numbers[is_known, feature.position] = drawn[is_known]
    return schema.with_transformed(numbers)
