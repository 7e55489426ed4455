"""What the mixture needs to know of the columns. It does not change while groups are fitted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.clustering.limits import Limits
from cobweb.clustering.pieces import Pieces
from cobweb.clustering.sections import Sections
from cobweb.engine import KNOWN, M2, ROOT, Floats, Ints, Summaries
from cobweb.engine.arrays import are_mixed, sums
from cobweb.engine.groups import Totals
from cobweb.model import Model
from cobweb.schema.cycles import Wave

FLOOR = 0.01  # on a variance, as a share of (acuity · the column's spread)²
MOST_CORRELATED = 1000
WILD_GAIN = 0.25  # nats a row: enough for a group, but less than most real groups gain
LEAST_WILD_GROUP = 0.0105  # of the cells, on one side
_FAR_OUT = 2.5  # of a shape's give; an ordinary tail may reach a little past its fence
NEARLY_ALWAYS = 0.8
SEARCHED_VALUES = 5000  # rarer values wait for the last rounds


class Circles(NamedTuple):
    """Times of day and days of the week."""

    across: Ints  # the position of each cosine; the sine follows it
    weights: Floats
    floors: Floats  # on the variance of the angle


class Aparts(NamedTuple):
    """Numbers whose zeros or wild values stand apart: the number is known, and its twin is not."""

    plain: Ints
    twin: Ints
    weights: Floats


@dataclass(frozen=True)
class Terms:
    slot_feature: Ints
    slot_weights: Floats
    slot_shares: Floats  # of their feature's values, over all rows
    # By position:
    is_shaping: NDArray[np.bool_]  # whether the tree heeds it
    weights: Floats  # 0 unless it is a normal number that varies
    origins: Floats
    means: Floats
    variances: Floats  # 1 for a constant
    grains: Floats  # the variance at which a number that moves in steps has the chance 1
    floors: Floats  # on the variance within a group
    correlated: Ints  # the positions that share in the factors
    circles: Circles
    aparts: Aparts
    sections: Sections
    limits: Limits

    @classmethod
    def of(cls, model: Model, pieces: Pieces) -> "Terms":
        hierarchy, schema = model.hierarchy, model.schema
        root = hierarchy.summaries(np.array([ROOT]))
        # Only ratios of weights matter. Most columns count once, as likelihood has it.
        given = sorted(column.weight for column in schema.columns if column.weight > 0) or [1.0]
        usual = given[(len(given) - 1) // 2]
        by_feature = np.array(
            [(f.weight > 0) * schema[f.column].weight / usual for f in schema.features] or [0.0]
        )
        owners = np.maximum(hierarchy.slot_features(np.arange(len(schema.slot_value))), 0)
        counts = sums(root.slots, root.counts, len(owners))

        known, means, squares = root.moments[0]
        varies = (hierarchy.precisions > 0) & (squares > 0)
        variances = np.where(varies, squares / np.maximum(known, 1), 1)
        weights = np.zeros(len(known))
        weights[: len(schema.measured)] = by_feature[[f.index for f in schema.measured]]
        is_shaping, grains = weights > 0, _grains(pieces)
        waves = np.array([f.position for f in schema.measured if isinstance(f.kind, Wave)], int)
        circles = _circles(pieces, waves[::2], weights)
        weights[waves] = 0
        aparts, fences = _aparts(model, pieces, weights)
        is_shaping[aparts.plain] = True
        weights *= varies
        by_known = np.argsort(-known, kind="stable")
        return cls(
            slot_feature=owners,
            slot_weights=by_feature[owners] * (counts > 0),
            slot_shares=counts / np.maximum(sums(owners, counts, len(by_feature)), 1)[owners],
            is_shaping=is_shaping,
            weights=weights,
            origins=hierarchy.origins,
            means=means,
            variances=variances,
            grains=grains,
            floors=np.maximum(FLOOR * schema.options.acuity**2 * variances, grains),
            correlated=np.sort(by_known[weights[by_known] >= 1][:MOST_CORRELATED]),
            circles=circles,
            aparts=aparts,
            sections=Sections.of(model, pieces),
            limits=Limits.of(pieces, weights > 0, fences),
        )

    def narrowed(self, pieces: Pieces) -> tuple["Terms", Callable[[Summaries], Summaries]]:
        """For the search: terms, and what brings summaries to them.

        A feature's values that are rare among the pieces become one, and limits are applied.
        """
        summaries = pieces.summaries
        counts = sums(summaries.slots, summaries.counts, len(self.slot_feature))
        counts *= self.slot_weights > 0
        too_rare = np.sort(counts)[-SEARCHED_VALUES] if len(counts) > SEARCHED_VALUES else 0
        keys = np.where(counts > too_rare, np.arange(len(counts)), len(counts) + self.slot_feature)
        keys[0] = 0
        _, kept, slots = np.unique(keys, return_index=True, return_inverse=True)
        terms = replace(
            self,
            slot_feature=self.slot_feature[kept],
            slot_weights=np.where(counts[kept] > too_rare, self.slot_weights[kept], 0),
            slot_shares=sums(slots, self.slot_shares, len(kept)),
            sections=self.sections._replace(slot_columns=self.sections.slot_columns[kept]),
        )
        slots = slots.astype(np.int32)
        return terms, lambda some: self.limits.apply(some)._replace(slots=slots[some.slots])

    def is_mixed(self, summaries: Summaries) -> NDArray[np.bool_]:
        """By summary: whether its rows differ in a column that counts."""
        return are_mixed(summaries, self.slot_weights > 0, self.is_shaping)

    def no_totals(self, groups: int) -> Totals:
        counts = np.zeros((len(self.slot_feature), groups))
        return Totals(np.zeros(groups), counts, np.zeros((groups, 3, len(self.weights))))

    def by_feature(self, by_slot: Floats) -> Floats:
        """[slot, group]: the sum over all the slots of each one's feature."""
        groups = by_slot.shape[1]
        cells = self.slot_feature[:, None].astype(np.int64) * groups + np.arange(groups)
        return np.asarray(sums(cells.ravel(), by_slot.ravel(), 0)[cells])


def _aparts(model: Model, pieces: Pieces, weights: Floats) -> tuple[Aparts, Floats]:
    """With the fences, [low | high, position], beyond which a value is wild."""
    fences, origins = np.outer([-np.inf, np.inf], np.ones(len(weights))), model.hierarchy.origins
    found = []
    for feature in model.schema.reshaped:
        twin, shape = feature.twin, feature.shape
        if not (twin and shape and weights[twin.position]):
            continue
        has_zeros = bool(shape.apart) and not shape.sentinels
        if shape.has_wild and not has_zeros:
            reach = np.array([-1, 1]) * _FAR_OUT * shape.give - origins[twin.position]
            fences[:, twin.position] = reach + np.array([shape.low, shape.high])
        if (shape.has_wild or has_zeros) and not shape.sentinels:  # those say nothing
            weight = weights[twin.position]
            weight *= 1 if has_zeros else _wild_weight(pieces, twin.position, fences)
            found.append((feature.position, twin.position, weight))
    plain, twins, weighed = np.array(found).reshape(-1, 3).T
    return Aparts(plain.astype(int), twins.astype(int), weighed), fences


def _wild_weight(pieces: Pieces, position: int, fences: Floats) -> float:
    """Wild values may be typos or a group. This weight makes a group of them gain WILD_GAIN."""
    numbers, (low, high) = pieces.means[:, position], fences[:, position]
    cells = pieces.rows * pieces.known[:, position]
    sides = np.array([cells @ (numbers < low), cells @ (numbers > high)]) / max(cells.sum(), 1e-9)
    if sides.max() <= LEAST_WILD_GROUP or (share := sides.sum()) >= 1:
        return 1.0
    return float(1 - WILD_GAIN / (share * np.log(share) + (1 - share) * np.log1p(-share)))


def _grains(pieces: Pieces) -> Floats:
    """A number that nearly always has one value moves in steps of its usual distance from that."""
    moments, known = pieces.summaries.moments, pieces.known
    is_exact = (moments[:, KNOWN] > 0) & (moments[:, M2] == 0)
    steps, cells = np.zeros(moments.shape[2]), pieces.rows @ known
    # Where a cap has pooled most rows, the few exact numbers tell nothing of steps.
    for position in np.flatnonzero(2 * pieces.rows @ is_exact > cells):
        exact = is_exact[:, position]
        values, places = np.unique(pieces.means[exact, position], return_inverse=True)
        rows = sums(places, (pieces.rows * known[:, position])[exact], 0)
        gaps, beside = np.diff(values), rows[:-1] + rows[1:]
        if rows.max() > NEARLY_ALWAYS * cells[position]:
            gaps = np.abs(pieces.means[known[:, position] > 0, position] - values[rows.argmax()])
            beside = 1.0 * (gaps > 0)
        if beside.any():  # the median, by the rows on either side
            order = np.argsort(gaps, kind="stable")
            steps[position] = gaps[
                order[np.searchsorted(np.cumsum(beside[order]), beside.sum() / 2 - 1e-9)]
            ]
    return steps**2 / (2 * np.pi)


def _circles(pieces: Pieces, across: Ints, weights: Floats) -> Circles:
    points = pieces.means[:, across] + 1j * pieces.means[:, across + 1]
    distinct = np.array([len(np.unique(each.round(6))) for each in points.T])
    used = (weights[across] > 0) & (distinct > 1)
    floors = np.maximum(2 * np.pi / distinct[used] ** 2, FLOOR)
    return Circles(across[used], weights[across[used]], floors)
