"""What the mixture needs to know of the columns. It does not change while groups are fitted."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import KNOWN, M2, Floats, Ints, Summaries
from cobweb.engine.arrays import are_mixed, sums
from cobweb.engine.mixture import SufficientStats
from cobweb.mixture.bounds import WinsorBounds
from cobweb.mixture.censoring import Censoring
from cobweb.mixture.sample import LeafSample
from cobweb.mixture.sections import LEAST_ROWS, Sections
from cobweb.model import Model
from cobweb.schema.features import vectors_of
from cobweb.schema.kinds.cycles import Wave
from cobweb.schema.schema import Schema

FLOOR = 0.01  # on a variance, as a share of (acuity · the column's spread)²
MOST_CORRELATED = 1000
WILD_GAIN = 0.25  # nats a row: enough for a group, but less than most real groups gain
LEAST_WILD_GROUP = 0.0105  # of the cells, on one side
_FAR_OUT = 2.5  # of a transform's give; an ordinary tail may reach a little past its fence
NEARLY_ALWAYS = 0.8
SEARCHED_VALUES = 5000  # rarer values wait for the last rounds
BLOCK_NUMBERS = 16  # as many numbers as all the axes of a column of vectors weigh


class Block(NamedTuple):
    """A column of vectors. Its axes have one variance, which all groups share."""

    axes: slice  # of positions
    has_blanks: bool  # so many that a blank is an answer
    zero: Floats  # the coordinates of the zero vector


class Circles(NamedTuple):
    """Times of day and days of the week."""

    across: Ints  # the position of each cosine; the sine follows it
    weights: Floats
    floors: Floats  # on the variance of the angle


class PointMasses(NamedTuple):
    """Numbers with point masses or outliers, at which the transformed feature is missing."""

    plain: Ints
    transformed: Ints
    weights: Floats


@dataclass(frozen=True)
class FeatureSpec:
    slot_feature: Ints
    slot_weights: Floats
    slot_shares: Floats  # of their feature's values, over all rows
    slot_columns: Ints  # a number for each column, and for each member of a set
    # By position:
    position_columns: Ints
    is_shaping: NDArray[np.bool_]  # whether the tree heeds it
    weights: Floats  # 0 unless it is a normal number that varies
    origins: Floats
    means: Floats
    variances: Floats  # 1 for a constant
    grains: Floats  # the variance at which a number that moves in steps has the chance 1
    floors: Floats  # on the variance within a group
    correlated: Ints  # the positions that share in the factors
    blocks: tuple[Block, ...]
    circles: Circles
    point_masses: PointMasses
    censoring: Censoring  # those of the point masses that are limits
    sections: Sections
    bounds: WinsorBounds

    @classmethod
    def of(cls, model: Model, sample: LeafSample) -> "FeatureSpec":
        hierarchy = model.hierarchy
        schema = model.schema
        root = hierarchy.effective_root()
        # Only ratios of weights matter. Most columns count once, as likelihood has it.
        given = sorted(column.weight for column in schema.columns if column.weight > 0) or [1.0]
        usual = given[(len(given) - 1) // 2]
        by_feature = np.array(
            [schema[f.column].weight / usual if f.weight > 0 else 0.0 for f in schema.features]
            or [0.0]
        )
        owners = np.maximum(hierarchy.slot_features(np.arange(len(schema.slot_value))), 0)
        counts = sums(root.slots, root.counts, len(owners))

        known, means, squares = root.moments[0]
        varies = (hierarchy.precisions > 0) & (squares > 0)
        variances = np.where(varies, squares / np.maximum(known, 1e-300), 1)
        weights = np.zeros(len(known))
        weights[: len(schema.measured)] = by_feature[[f.index for f in schema.measured]]
        is_shaping = weights > 0
        grains = _grains(sample)
        waves = np.array([f.position for f in schema.measured if isinstance(f.kind, Wave)], int)
        circles = _circles(sample, waves[::2], weights)
        weights[waves] = 0
        point_masses, fences = _point_masses(model, sample, weights)
        is_shaping[point_masses.plain] = True
        weights *= varies
        is_correlated = weights >= 1
        blocks = _blocks(model, sample, weights)
        for axes, *_ in blocks:
            weights[axes] *= min(BLOCK_NUMBERS / np.count_nonzero(weights[axes]), 1)
            variances[axes] = variances[axes][varies[axes]].mean()
            grains[axes] = 0
            is_correlated[axes] = False
        slot_columns, position_columns = _column_numbers(schema, owners, len(known))
        ranges = hierarchy.ranges - hierarchy.origins
        by_known = np.argsort(-known, kind="stable")
        return cls(
            slot_feature=owners,
            slot_weights=by_feature[owners] * (counts > 0),
            slot_shares=counts / np.maximum(sums(owners, counts, len(by_feature)), 1e-300)[owners],
            slot_columns=slot_columns,
            position_columns=position_columns,
            is_shaping=is_shaping,
            weights=weights,
            origins=hierarchy.origins,
            means=means,
            variances=variances,
            grains=grains,
            floors=np.maximum(FLOOR * schema.options.acuity**2 * variances, grains),
            correlated=np.sort(by_known[is_correlated[by_known]][:MOST_CORRELATED]),
            blocks=blocks,
            circles=circles,
            point_masses=point_masses,
            censoring=Censoring.of(model),
            sections=Sections.of(model, sample),
            bounds=WinsorBounds.of(ranges, weights > 0, fences),
        )

    def narrowed(self, sample: LeafSample) -> tuple["FeatureSpec", Ints]:
        """A spec in which each feature's rare values are one, and its slot for each of ours."""
        summaries = sample.summaries
        counts = sums(summaries.slots, summaries.counts, len(self.slot_feature))
        counts *= self.slot_weights > 0
        too_rare = np.sort(counts)[-SEARCHED_VALUES] if len(counts) > SEARCHED_VALUES else 0
        keys = np.where(counts > too_rare, np.arange(len(counts)), len(counts) + self.slot_feature)
        keys[0] = 0
        _, kept, slots = np.unique(keys, return_index=True, return_inverse=True)
        spec = replace(
            self,
            slot_feature=self.slot_feature[kept],
            slot_weights=np.where(counts[kept] > too_rare, self.slot_weights[kept], 0),
            slot_shares=sums(slots, self.slot_shares, len(kept)),
            slot_columns=self.slot_columns[kept],
            sections=self.sections._replace(slot_columns=self.sections.slot_columns[kept]),
        )
        return spec, slots.astype(np.int32)

    def within(self, stats: SufficientStats) -> "FeatureSpec":
        """For dividing the one group that has these statistics. It has no factors.

        Its columns are judged by their spread in that group, but no finer than the floors allow.
        """
        known, means, squares = stats.moments[0]
        counts = stats.counts[:, 0]
        varies = squares > self.floors * known / 10
        blocks = tuple(block for block in self.blocks if varies[block.axes].any())
        for axes, *_ in blocks:
            varies[axes] = True
        return replace(
            self,
            slot_weights=np.where(counts > 0, self.slot_weights, 0),
            slot_shares=counts / np.maximum(self.by_feature(stats.counts)[:, 0], 1e-9),
            weights=np.where(varies, self.weights, 0),
            means=means,
            variances=np.where(varies, squares / np.maximum(known, 1e-9) + self.floors, 1),
            correlated=self.correlated[:0],
            blocks=blocks,
        )

    def is_mixed(self, summaries: Summaries) -> NDArray[np.bool_]:
        """By summary: whether its rows differ in a column that counts."""
        return are_mixed(summaries, self.slot_weights > 0, self.is_shaping)

    def observations(self, sample: LeafSample) -> float:
        """A pooled leaf is one, however many rows it weighs."""
        rows = sample.rows
        squares = np.where(self.is_mixed(sample.summaries), rows**2, rows)
        return float(rows.sum() ** 2 / squares.sum())

    def empty_stats(self, groups: int) -> SufficientStats:
        counts = np.zeros((len(self.slot_feature), groups))
        return SufficientStats(np.zeros(groups), counts, np.zeros((groups, 3, len(self.weights))))

    def by_feature(self, by_slot: Floats) -> Floats:
        """[slot, group]: the sum over all the slots of each one's feature."""
        groups = by_slot.shape[1]
        cells = self.slot_feature[:, None].astype(np.int64) * groups + np.arange(groups)
        return np.asarray(sums(cells.ravel(), by_slot.ravel(), 0)[cells])


def _column_numbers(schema: Schema, slot_feature: Ints, width: int) -> tuple[Ints, Ints]:
    """By slot and by position. A set's members are as good as columns of their own."""
    numbers = {column.name: number for number, column in enumerate(schema.columns)}
    by_feature = np.array([numbers[feature.column] for feature in schema.features] or [0])
    is_member = np.array([feature.kind.is_multivalued for feature in schema.features] or [False])
    members = len(numbers) + np.arange(len(slot_feature))
    by_position = np.zeros(width, np.int64)
    by_position[: len(schema.measured)] = by_feature[[f.index for f in schema.measured]]
    return np.where(is_member[slot_feature], members, by_feature[slot_feature]), by_position


def _blocks(model: Model, sample: LeafSample, weights: Floats) -> tuple[Block, ...]:
    """The columns of vectors that have a say."""
    blocks = []
    for column in model.schema.with_vectors:
        axes = column.axis_positions
        if weights[axes].any():
            blanks = sample.rows @ (1 - sample.known[:, axes.start])
            zero = vectors_of(column).axes.coordinates_at(np.zeros(1))
            zero -= model.hierarchy.origins[axes]
            blocks.append(Block(axes, bool(blanks >= LEAST_ROWS), zero))
    return tuple(blocks)


def _point_masses(model: Model, sample: LeafSample, weights: Floats) -> tuple[PointMasses, Floats]:
    """With the fences, [low | high, position], beyond which a value is wild."""
    fences = np.outer([-np.inf, np.inf], np.ones(len(weights)))
    origins = model.hierarchy.origins
    found = []
    for feature in model.schema.with_transform:
        transformed = feature.transformed
        transform = feature.transform
        if not (transformed and transform and weights[transformed.position]):
            continue
        weight = weights[transformed.position]
        if transform.point_masses:
            found.append((feature.position, transformed.position, weight))
        elif transform.has_wild:
            reach = np.array([-1, 1]) * _FAR_OUT * transform.give - origins[transformed.position]
            fences[:, transformed.position] = reach + np.array([transform.low, transform.high])
            weight *= _wild_weight(sample, transformed.position, fences)
            found.append((feature.position, transformed.position, weight))
    plain, transformed_features, weighed = np.array(found).reshape(-1, 3).T
    return PointMasses(plain.astype(int), transformed_features.astype(int), weighed), fences


def _wild_weight(sample: LeafSample, position: int, fences: Floats) -> float:
    """Wild values may be typos or a group. This weight makes a group of them gain WILD_GAIN."""
    numbers = sample.means[:, position]
    low, high = fences[:, position]
    cells = sample.rows * sample.known[:, position]
    sides = np.array([cells @ (numbers < low), cells @ (numbers > high)]) / max(cells.sum(), 1e-9)
    share = sides.sum()
    if sides.max() <= LEAST_WILD_GROUP or share >= 1:
        return 1.0
    return float(1 - WILD_GAIN / (share * np.log(share) + (1 - share) * np.log1p(-share)))


def _grains(sample: LeafSample) -> Floats:
    """A number that nearly always has one value moves in steps of its usual distance from that."""
    moments = sample.summaries.moments
    known = sample.known
    is_exact = (moments[:, KNOWN] > 0) & (moments[:, M2] == 0)
    steps = np.zeros(moments.shape[2])
    cells = sample.rows @ known
    # Where a cap has pooled most rows, the few exact numbers tell nothing of steps.
    for position in np.flatnonzero(2 * sample.rows @ is_exact > cells):
        exact = is_exact[:, position]
        values, places = np.unique(sample.means[exact, position], return_inverse=True)
        rows = sums(places, (sample.rows * known[:, position])[exact], 0)
        gaps = np.diff(values)
        beside = rows[:-1] + rows[1:]
        if rows.max() > NEARLY_ALWAYS * cells[position]:
            gaps = np.abs(sample.means[known[:, position] > 0, position] - values[rows.argmax()])
            beside = (gaps > 0).astype(float)
        if beside.any():  # the median, by the rows on either side
            order = np.argsort(gaps, kind="stable")
            steps[position] = gaps[
                order[np.searchsorted(np.cumsum(beside[order]), beside.sum() / 2 - 1e-9)]
            ]
    return steps**2 / (2 * np.pi)


def _circles(sample: LeafSample, across: Ints, weights: Floats) -> Circles:
    points = sample.means[:, across] + 1j * sample.means[:, across + 1]
    distinct = np.array([len(np.unique(each.round(6))) for each in points.T])
    used = (weights[across] > 0) & (distinct > 1)
    floors = np.maximum(2 * np.pi / distinct[used] ** 2, FLOOR)
    return Circles(across[used], weights[across[used]], floors)
