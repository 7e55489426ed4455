"""Learning the parts of a plan from rows that no one machine holds.

Each partition divides its rows among the parts. Where a part's rows are more than its cap allows,
they are condensed to the leaves of a capped tree. So what is sent does not grow with the rows.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, MEAN, Floats, Hierarchy, Ints, Rows, Summaries
from cobweb.engine.arrays import concatenated, longest, picked, stacked, take
from cobweb.engine.partition import Branch
from cobweb.learning.absorb import match_columns
from cobweb.learning.parallel import TOP_ROWS, Plan
from cobweb.learning.refit import fit_to_table
from cobweb.model import Model
from cobweb.schema.schema import Schema
from cobweb.schema.transform import RobustTransform


class PartitionSample(NamedTuple):
    """What a first look at a partition shows."""

    schema: Schema  # its own
    rows: int
    sample: Rows  # shuffled
    extremes: Rows  # two rows, of the lowest and the highest numbers

    @classmethod
    def of(cls, schema: Schema, rows: Rows, most: int) -> "PartitionSample":
        order = np.random.default_rng(schema.options.seed).permutation(len(rows.numbers))
        ends = [pick.reduce(rows.numbers, axis=0, initial=np.nan) for pick in (np.fmin, np.fmax)]
        return cls(schema, len(order), take(rows, order[:most]), _only(np.array(ends)))


class Numbering(NamedTuple):
    """From a partition's own slots and positions to those of the whole."""

    slots: Ints
    positions: list[int]
    width: int
    transformed_features: list[
        tuple[int, int, RobustTransform]
    ]  # a number's position, its twin's, and the shape

    def apply(self, rows: Rows) -> Rows:
        numbers = np.full((len(rows.numbers), self.width), np.nan)
        numbers[:, self.positions] = rows.numbers
        for position, transformed, shape in self.transformed_features:
            numbers[:, transformed] = shape(numbers[:, position])
        return Rows(rows.starts, self.slots[rows.slots], numbers)


class Leaves(NamedTuple):
    """Those of a capped tree."""

    summaries: Summaries
    origins: Floats
    ranges: Floats
    steps: Floats


Shard = list[list[Rows | Leaves]]  # by part


def unite(model: Model, glimpses: Sequence[PartitionSample]) -> tuple[list[Numbering], Rows]:
    """Give an empty model all the partitions' values, and shapes. Also return a fair sample."""
    schema = model.schema
    share = min(TOP_ROWS / sum(each.rows for each in glimpses), 1)
    with model.editing(max(longest(each.sample) for each in glimpses)):
        matches = [match_columns(schema, each.schema) for each in glimpses]
    numberings = [
        Numbering(slots, [ours[f].position for f in each.schema.measured], len(schema.measured), [])
        for each, (slots, ours) in zip(glimpses, matches, strict=True)
    ]
    pairs = list(zip(glimpses, numberings, strict=True))
    sample = stacked([n.apply(take(g.sample, slice(math.ceil(share * g.rows)))) for g, n in pairs])
    sample = take(
        sample, np.random.default_rng(schema.options.seed).permutation(len(sample.numbers))
    )
    ends = np.concatenate([n.apply(g.extremes).numbers for g, n in pairs])
    ends = np.array([np.fmin.reduce(ends), np.fmax.reduce(ends)])
    fit_to_table(model, sample if share == 1 else stacked([sample, _only(ends)]))
    transformed_features = [
        (f.position, f.transformed.position, f.transform)
        for f in schema.with_transform
        if f.transformed and f.transform
    ]
    numberings = [
        n._replace(width=len(schema.measured), transformed_features=transformed_features)
        for n in numberings
    ]
    return numberings, sample._replace(numbers=schema.with_transformed(sample.numbers))


def divide(plan: Plan, rows: Rows) -> Shard:
    if not len(rows.numbers):
        return [[] for _ in plan.top.sizes]
    parts = plan.divided(rows, np.arange(len(rows.numbers)))
    return combine(plan, [[take(rows, places)] for places in parts])


def combine(plan: Plan, *shards: Shard) -> Shard:
    combined: Shard = []
    for part, cap in enumerate(plan.caps(plan.top.sizes)):
        pieces = [piece for shard in shards for piece in shard[part]]
        if cap and sum(map(_length, pieces)) > cap:
            tree = _learned(plan, pieces, cap)
            pieces = [
                Leaves(tree.summaries(tree.leaves()), tree.origins, tree.ranges, tree.reviews[0])
            ]
        combined.append(pieces)
    return combined


def grow_branch(plan: Plan, part: int, *shards: Shard) -> Branch | None:
    pieces = [piece for shard in shards for piece in shard[part]]
    tree = _learned(plan, pieces, plan.caps(plan.top.sizes)[part])
    return Branch.of(tree) if tree.rows else None


def _learned(plan: Plan, pieces: list[Rows | Leaves], cap: int | None) -> Hierarchy:
    """The partitions may be sorted, so the pieces are shuffled together."""
    rng = np.random.default_rng(0)
    loose = [p for p in pieces if isinstance(p, Rows) and _length(p)]
    tree = plan.new_part(cap)
    if loose:
        rows = stacked(loose)
        tree = plan.grown(take(rows, rng.permutation(len(rows.numbers))), cap)
    if condensed := [piece for piece in pieces if isinstance(piece, Leaves)]:
        leaves = _from_common_origins(tree, condensed)
        tree.learn_summaries(picked(leaves, rng.permutation(len(leaves.sizes))))
    return tree


def _from_common_origins(tree: Hierarchy, pieces: list[Leaves]) -> Summaries:
    """Prepare the tree for the pieces' numbers, and measure those as it does."""
    is_known = np.array([piece.summaries.moments[:, KNOWN].any(axis=0) for piece in pieces])
    at = np.flatnonzero(is_known.any(axis=0))
    origins, lows, highs, steps = (
        np.where(is_known, by_piece, np.nan)[:, at]
        for by_piece in zip(*((p.origins, *p.ranges, p.steps) for p in pieces), strict=True)
    )
    ranges = np.array([np.fmin.reduce(lows), np.fmax.reduce(highs)])
    tree.admit_numbers(at, np.fmin.reduce(origins), ranges, np.fmin.reduce(steps))
    leaves = concatenated([piece.summaries for piece in pieces])
    shifts = np.repeat(
        [p.origins - tree.origins for p in pieces], list(map(_length, pieces)), axis=0
    )
    leaves.moments[:, MEAN] += shifts * (leaves.moments[:, KNOWN] > 0)
    return leaves


def _length(piece: Rows | Leaves) -> int:
    return len(piece.numbers if isinstance(piece, Rows) else piece.summaries.sizes)


def _only(numbers: Floats) -> Rows:
    return Rows(np.zeros(len(numbers) + 1, np.int64), np.empty(0, np.int32), numbers)
