"""Learning the parts of a plan from rows that no one machine holds.

Each partition divides its rows among the parts. Where a part's rows are more than its cap allows,
they are condensed to the leaves of a capped tree. So what is sent does not grow with the rows.
"""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, MEAN, MISSING, Floats, Hierarchy, Ints, Rows, Summaries
from cobweb.engine.arrays import concatenated, longest, picked, stacked, take
from cobweb.engine.partition import Subtree
from cobweb.learning import axes
from cobweb.learning.absorb import match_columns
from cobweb.learning.parallel import TOP_ROWS, Plan
from cobweb.learning.refit import fit_to_table
from cobweb.model import Model
from cobweb.schema.features import vectors_of
from cobweb.schema.kinds.words import IN_FIGURES
from cobweb.schema.schema import Schema
from cobweb.schema.transform import RobustTransform
from cobweb.schema.vectors import Axes, Directions


class PartitionSample(NamedTuple):
    """What a first pass over a partition shows."""

    schema: Schema  # its own
    rows: int
    sample: Rows  # shuffled
    extremes: Rows  # two rows, of the lowest and the highest numbers
    vectors: dict[Hashable, Directions]  # by column: those of the sample

    @classmethod
    def of(cls, schema: Schema, rows: Rows, most: int) -> "PartitionSample":
        order = np.random.default_rng(schema.options.seed).permutation(len(rows.numbers))
        sample = take(rows, order[:most])
        vectors = {}
        for column in schema.with_vectors:
            vectors[column.name] = axes.arriving(column, sample)
            vectors_of(column).expect(None)
        return cls(schema, len(order), sample, _extremes(rows.numbers), vectors)


class Numbering(NamedTuple):
    """From a partition's own slots and positions to those of the whole."""

    slots: Ints
    positions: list[int]
    width: int  # the whole's measured features
    # A number's position, that of its transformed feature, and the transform.
    transforms: list[tuple[int, int, RobustTransform]]
    # For each column that has words only in other partitions: a position, and its IN_FIGURES slot.
    figures: list[tuple[int, int]]
    axes: dict[Hashable, Axes]  # by column of vectors

    def put_on_axes(self, schema: Schema, rows: Rows) -> None:
        """Give rows that a partition's own schema has just encoded the whole's coordinates."""
        for column in schema.with_vectors:
            coordinates = self.axes[column.name].coordinates(axes.arriving(column, rows))
            rows.numbers[:, column.axis_positions] = coordinates

    def apply(self, rows: Rows) -> Rows:
        numbers = np.full((len(rows.numbers), self.width), np.nan)
        numbers[:, self.positions] = rows.numbers
        for plain, transformed, transform in self.transforms:
            numbers[:, transformed] = transform(numbers[:, plain])
        starts = rows.starts
        slots = self.slots[rows.slots]
        for position, slot in self.figures:
            slots = np.insert(
                slots, starts[1:], np.where(np.isnan(numbers[:, position]), MISSING, slot)
            )
            starts = starts + np.arange(len(starts))
        return Rows(starts, slots, numbers)


class Leaves(NamedTuple):
    """The leaves of a capped tree, and how it measured their numbers."""

    summaries: Summaries
    origins: Floats
    ranges: Floats
    steps: Floats

    @classmethod
    def of(cls, tree: Hierarchy) -> "Leaves":
        return cls(tree.summaries(tree.leaves()), tree.origins, tree.ranges, tree.reviews[0])


Batch = Rows | Leaves
Shard = list[list[Batch]]  # by part: what some partitions have for it


def unite(
    model: Model, partition_samples: Sequence[PartitionSample]
) -> tuple[list[Numbering], Rows]:
    """Give an empty model all the partitions' columns and values, and fit transforms and axes.

    Return each partition's numbering, and a sample in which each has its fair share.
    """
    schema = model.schema
    with model.editing(max(longest(partition.sample) for partition in partition_samples)):
        matches = [match_columns(schema, partition.schema) for partition in partition_samples]

    share = min(TOP_ROWS / sum(partition.rows for partition in partition_samples), 1)
    numberings = []
    samples = []
    extremes = []
    for partition, (slots, features) in zip(partition_samples, matches, strict=True):
        positions = [features[theirs].position for theirs in partition.schema.measured]
        figures = [
            (column.predicted[0].position, column.words.slots[IN_FIGURES])
            for column in schema.columns
            if column.words and column.words not in features.values()
        ]
        numbering = Numbering(slots, positions, len(schema.measured), [], figures, {})
        numberings.append(numbering)
        fair_share = take(partition.sample, slice(math.ceil(share * partition.rows)))
        samples.append(numbering.apply(fair_share))
        extremes.append(numbering.apply(partition.extremes).numbers)
    sample = stacked(samples)
    order = np.random.default_rng(schema.options.seed).permutation(len(sample.numbers))
    sample = take(sample, order)

    for partition in partition_samples:
        for name, directions in partition.vectors.items():
            vectors_of(schema[name]).arriving.add(directions)
    axes.fit_to_table(model, sample)
    if share == 1:
        fit_to_table(model, sample)
    else:
        fit_to_table(model, stacked([sample, _extremes(np.concatenate(extremes))]))
    transforms = [
        (feature.position, feature.transformed.position, feature.transform)
        for feature in schema.with_transform
        if feature.transformed and feature.transform
    ]
    width = len(schema.measured)
    fitted = {column.name: vectors_of(column).axes for column in schema.with_vectors}
    numberings = [
        each._replace(width=width, transforms=transforms, axes=fitted) for each in numberings
    ]
    return numberings, sample._replace(numbers=schema.with_transformed(sample.numbers))


def divide(plan: Plan, rows: Rows) -> Shard:
    """Send each of a partition's rows to its part."""
    if not len(rows.numbers):
        return [[] for _ in plan.top.sizes]
    parts = plan.route(rows, np.arange(len(rows.numbers)))
    return combine(plan, [[take(rows, places)] for places in parts])


def combine(plan: Plan, *shards: Shard) -> Shard:
    """Join shards, and condense each part that then has more than its cap."""
    combined: Shard = []
    for part, cap in enumerate(plan.caps(plan.top.sizes)):
        batches = [batch for shard in shards for batch in shard[part]]
        if cap and sum(map(_length, batches)) > cap:
            batches = [Leaves.of(_learn_batches(plan, batches, cap))]
        combined.append(batches)
    return combined


def grow_branch(plan: Plan, part: int, *shards: Shard) -> Subtree | None:
    """Learn all that the shards have for one part. None if that is nothing."""
    batches = [batch for shard in shards for batch in shard[part]]
    tree = _learn_batches(plan, batches, plan.caps(plan.top.sizes)[part])
    return Subtree.of(tree) if tree.rows else None


def _learn_batches(plan: Plan, batches: list[Batch], cap: int | None) -> Hierarchy:
    """A tree of the batches, which are shuffled together, since the partitions may be sorted."""
    rng = np.random.default_rng(0)
    if row_batches := [batch for batch in batches if isinstance(batch, Rows) and _length(batch)]:
        rows = stacked(row_batches)
        tree = plan.learn_part(take(rows, rng.permutation(len(rows.numbers))), cap)
    else:
        tree = plan.new_part(cap)
    if leaf_batches := [batch for batch in batches if isinstance(batch, Leaves)]:
        leaves = _admit_leaves(tree, leaf_batches)
        tree.learn_summaries(picked(leaves, rng.permutation(len(leaves.sizes))))
    return tree


def _admit_leaves(tree: Hierarchy, batches: list[Leaves]) -> Summaries:
    """Prepare the tree for the batches' numbers. Return their leaves, measured from its origins."""
    is_known = np.array([batch.summaries.moments[:, KNOWN].any(axis=0) for batch in batches])
    positions = np.flatnonzero(is_known.any(axis=0))

    def where_known(by_batch: list[Floats]) -> Floats:
        return np.where(is_known, by_batch, np.nan)[:, positions]

    origins = np.fmin.reduce(where_known([batch.origins for batch in batches]))
    lowest = np.fmin.reduce(where_known([batch.ranges[0] for batch in batches]))
    highest = np.fmax.reduce(where_known([batch.ranges[1] for batch in batches]))
    steps = np.fmin.reduce(where_known([batch.steps for batch in batches]))
    tree.admit_numbers(positions, origins, np.array([lowest, highest]), steps)

    leaves = concatenated([batch.summaries for batch in batches])
    batch_shifts = [batch.origins - tree.origins for batch in batches]
    shifts = np.repeat(batch_shifts, list(map(_length, batches)), axis=0)
    leaves.moments[:, MEAN] += np.where(leaves.moments[:, KNOWN] > 0, shifts, 0)
    return leaves


def _length(batch: Batch) -> int:
    return len(batch.numbers if isinstance(batch, Rows) else batch.summaries.sizes)


def _extremes(numbers: Floats) -> Rows:
    """Two rows with no counted values: the lowest and the highest of each column, or NaN."""
    lowest = np.fmin.reduce(numbers, axis=0, initial=np.nan)
    highest = np.fmax.reduce(numbers, axis=0, initial=np.nan)
    return Rows(np.zeros(3, np.int64), np.empty(0, np.int32), np.array([lowest, highest]))
