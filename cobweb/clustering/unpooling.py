"""Rows that a cap has pooled, drawn again. A leaf's usual row is far tidier than its real ones."""

import numpy as np

from cobweb.engine import MISSING, Floats, Rows
from cobweb.engine.arrays import are_mixed, owners_of, owners_of_rows, picked, summaries_of_rows
from cobweb.mixture.sample import LeafSample
from cobweb.schema.schema import Schema


def unpooled(schema: Schema, origins: Floats, sample: LeafSample) -> LeafSample:
    """The sample itself, unless some of its leaves are pooled."""
    shapes = np.array([schema[f.column].weight > 0 for f in schema.features] or [False])
    by_position = np.zeros(len(origins), bool)
    by_position[: len(schema.measured)] = shapes[[f.index for f in schema.measured]]
    if not are_mixed(sample.summaries, shapes[schema.slot_feature], by_position).any():
        return sample
    rng = np.random.default_rng(0)
    total = round(sample.rows.sum())
    leaves = picked(sample.summaries, owners_of_rows(np.ceil(sample.rows), total))
    owners = owners_of(leaves.starts)
    features = np.array(schema.slot_feature)[leaves.slots]

    # A feature's values lie side by side from 0 to 1, and one throw picks among them.
    cells = owners * len(shapes) + features
    order = np.argsort(cells, kind="stable")
    shares = leaves.counts / leaves.sizes[owners]
    _, firsts, places = np.unique(cells[order], return_index=True, return_inverse=True)
    starts = np.cumsum(shares[order]) - shares[order]
    throws = np.empty(len(cells))
    throws[order] = rng.random(len(firsts))[places] - (starts - starts[firsts][places])
    is_multivalued = np.array([f.kind.is_multivalued for f in schema.features] or [False])[features]
    throws = np.where(is_multivalued, rng.random(len(cells)), throws)
    slots = np.where((throws >= 0) & (throws < shares), leaves.slots, MISSING)

    known, means, squares = leaves.moments.transpose(1, 0, 2)
    numbers = rng.normal(means + origins, np.sqrt(squares / np.maximum(known, 1)))
    numbers[rng.random(known.shape) * leaves.sizes[:, None] >= known] = np.nan
    for feature in schema.with_transform:
        if feature.transformed and feature.transform:
            even = numbers[:, feature.transformed.position]
            plain = numbers[:, feature.position]
            plain[:] = np.where(np.isnan(even + plain), plain, feature.transform.inverse(even))
    rows = Rows(leaves.starts, slots, schema.with_transformed(numbers[:, : len(schema.measured)]))
    return LeafSample(summaries_of_rows(rows, origins), np.ones(len(numbers)))
