"""Rows and concepts as points under a fitted metric. `prediction/space.py` defines the axes."""

import math
from typing import Any, NamedTuple

import numpy as np

from cobweb.kernel.counts import count_of, dense_count, dense_slots, table_of
from cobweb.kernel.jit.decorators import inline, routine
from cobweb.kernel.jit.intrinsics import inverse, keep_scalar
from cobweb.kernel.jit.simd import Lanes, Span, add_up, at_least, at_most, one, picked
from cobweb.kernel.jit.structs import by_address
from cobweb.kernel.layout import (
    KNOWN,
    LIST_ROOM,
    MEAN,
    MISSING,
    NONE,
    ORIGIN,
    SLOT_BITS,
    SLOT_MASK,
    Floats,
    Ints,
    Records,
    Rows,
    Store,
)
from cobweb.kernel.sparse_counts import SparseCounts, add_cell, clear_sparse_counts

FARTHEST = 6.0  # standard deviations; a number beyond counts as this
HASHED_AXES = 16  # shared by those of a feature's values that have no axis of their own

# The rows of PackedMetric.numbers.
CENTRE = 0  # not measured from any origin
UNIT = 1  # turns a distance from CENTRE into a coordinate
POINT_MASS = 2  # the coordinate of a value at a point mass
LOW = 3  # the other coordinates are within these two
HIGH = 4
SHARE = 5  # of the distance between two random rows

COUNTED = np.dtype(
    [("weight", "f8"), ("share", "f8"), ("first_hashed", "i8"), ("is_several", "i8")]
)


@by_address
class PackedMetric(NamedTuple):
    """The axes that have a weight. The numbers' come first, and unused ones pad the end."""

    measured: int  # how many numbers; the next three are padded with zeros to a multiple of LANES
    numbers: Floats  # [CENTRE | UNIT | ... | SHARE, axis]
    positions: Ints
    sources: Ints  # for a transformed feature with point masses, its source; else its position
    counted: Records  # COUNTED
    counted_of: Ints  # by feature: its place among those, or NONE
    axis_of: Ints  # by slot, or NONE
    slots: Ints  # those that have an axis
    has_hashed: bool  # whether any other slot counts
    owners: Ints  # by axis: a place among the counted features, or NONE
    roots: Floats  # by axis: of its weight
    slopes: Floats  # [channel, axis], over those roots


@by_address
class Point(NamedTuple):
    """The row whose neighbours are sought."""

    sparse: SparseCounts
    coords: Floats  # by axis
    axis_scales: Floats  # by axis: the root of its weight, or 0 if the row lacks the feature
    centres: Floats  # by number, padded: measured from its origin
    weights: Floats  # the same; 0 if the row lacks it
    members: Floats  # by counted feature: how many values the row has
    self_overlap: Floats  # one number: the sum of `sparse.coefficients`
    lengths: Floats  # by counted feature, for scratch


@inline
def hashed(keys: Any, axes: int) -> tuple[Any, Any]:
    """An axis and a sign for a key, or for each of an array of them."""
    mixed = keys * 2654435761 >> 16
    return mixed % axes, 1 - 2 * (mixed // axes % 2)


@routine
def load_point(store: Store, metric: PackedMetric, point: Point, rows: Rows, row: int) -> float:
    """Load a row into `point`, and return the share of what matters that it lacks."""
    slots = rows.slots[rows.starts[row] : rows.starts[row + 1]]
    unknown = 0.0
    point.coords[:] = 0.0
    point.members[:] = 0.0
    for slot in slots:
        owner = _owner(store, metric, slot)
        if owner != NONE:
            point.members[owner] += 1
            _add_value(store, metric, slot, 1.0, point.coords)
    _shrink_sets(metric, point.lengths, point.coords)
    clear_sparse_counts(point.sparse)
    point.self_overlap[0] = 0.0
    for rare in range(2):  # one pass for the common slots, then one for the rare
        for slot in slots:
            owner = _owner(store, metric, slot)
            if owner != NONE and (slot >= store.dense.shape[1]) == rare:
                weight = metric.counted[owner]["weight"] / point.members[owner]
                add_cell(store, point.sparse, slot, 1.0, weight)
                point.self_overlap[0] += 2 * weight
    for owner in range(len(metric.counted)):
        if point.members[owner] == 0:
            unknown += metric.counted[owner]["share"]
    for axis in range(metric.measured, len(metric.roots)):
        owner = metric.owners[axis]
        is_known = owner != NONE and point.members[owner] > 0
        point.axis_scales[axis] = metric.roots[axis] if is_known else 0.0

    for axis in range(metric.measured):
        axis_params = metric.numbers[:, axis]
        position = metric.positions[axis]
        point.centres[axis] = axis_params[CENTRE] - store.scales[ORIGIN, position]
        cell = rows.numbers[row, position] - store.scales[ORIGIN, position]
        coord = (cell - point.centres[axis]) * axis_params[UNIT]
        coord = min(max(coord, axis_params[LOW]), axis_params[HIGH])
        point.coords[axis] = axis_params[POINT_MASS] if math.isnan(cell) else coord
        is_known = not math.isnan(rows.numbers[row, metric.sources[axis]])
        point.axis_scales[axis] = metric.roots[axis] if is_known else 0.0
        point.weights[axis] = point.axis_scales[axis] ** 2
        if not is_known:
            unknown += axis_params[SHARE]
    return unknown


@inline
def number_gaps(
    store: Store, metric: PackedMetric, point: Point, index: int, span: Span
) -> tuple[Lanes, Lanes]:
    """How far a concept's means lie from the row, and the shares of its rows that lack them."""
    numbers = metric.numbers
    moments = store.moments[index]
    regular = picked(moments[KNOWN], metric.positions, span)
    known = picked(moments[KNOWN], metric.sources, span)
    gaps = picked(moments[MEAN], metric.positions, span) - point.centres[span]
    coords = at_most(at_least(gaps * numbers[UNIT][span], numbers[LOW][span]), numbers[HIGH][span])
    per_row = inverse(store.concepts[index]["count"])
    coords = (regular * coords + (known - regular) * numbers[POINT_MASS][span]) * per_row
    return coords - point.coords[span], 1.0 - known * per_row


@routine
def write_gaps(store: Store, metric: PackedMetric, point: Point, index: int, gaps: Floats) -> float:
    """Write the weighted vector from the row to a concept.

    Return what the concept's missing values add to its squared length. A missing value lies a
    standard deviation off, in a direction of its own.
    """
    missing = 0.0
    _write_shares(store, metric, index, gaps)
    _shrink_sets(metric, point.lengths, gaps)
    for axis in range(len(gaps)):
        gaps[axis] = (gaps[axis] - point.coords[axis]) * point.axis_scales[axis]
    for axis in range(metric.measured):
        keep_scalar()
        gap, lacking = number_gaps(store, metric, point, index, one(axis))
        gaps[axis] = add_up(gap) * point.axis_scales[axis]
        missing += add_up(lacking) * point.weights[axis]
    return missing


@inline
def _write_shares(store: Store, metric: PackedMetric, index: int, coords: Floats) -> None:
    """Write a concept's shares of values on their axes, and 0 on the others."""
    concept = store.concepts[index]
    per_row = 1 / concept["count"]
    coords[:] = 0.0
    # In a wide table, a concept has far more values than the metric has axes for.
    if concept["room"] > LIST_ROOM and not metric.has_hashed:
        for slot in metric.slots:
            coords[metric.axis_of[slot]] = count_of(store, index, slot) * per_row
        return
    for slot in dense_slots(store, concept):
        count = dense_count(store, concept, slot)
        if count > 0:
            _add_value(store, metric, slot, count * per_row, coords)
    for place in table_of(store, index):
        entry = store.entries[place]
        _add_value(store, metric, entry & SLOT_MASK, (entry >> SLOT_BITS) * per_row, coords)


@inline
def _owner(store: Store, metric: PackedMetric, slot: int) -> int:
    """The place of a slot's feature in `metric.counted`, or NONE."""
    if slot <= MISSING or store.slot_feature[slot] >= len(metric.counted_of):
        return NONE
    return int(np.int64(metric.counted_of[store.slot_feature[slot]]))


@inline
def _add_value(store: Store, metric: PackedMetric, slot: int, share: float, coords: Floats) -> None:
    """Add a share of one value to its own axis, or else to a hashed one."""
    if slot < len(metric.axis_of) and metric.axis_of[slot] != NONE:
        coords[metric.axis_of[slot]] += share
        return
    owner = _owner(store, metric, slot)
    if owner != NONE and metric.counted[owner]["first_hashed"] != NONE:
        axis, sign = hashed(np.int64(slot), HASHED_AXES)
        coords[metric.counted[owner]["first_hashed"] + axis] += sign * share


@routine
def _shrink_sets(metric: PackedMetric, lengths: Floats, coords: Floats) -> None:
    """Scale each set to count as one value at most. With no sets, `lengths` is empty."""
    if len(lengths):
        lengths[:] = 0.0
        for axis in range(len(coords)):
            if metric.owners[axis] != NONE:
                lengths[metric.owners[axis]] += coords[axis] ** 2
        for axis in range(len(coords)):
            owner = metric.owners[axis]
            if owner != NONE and metric.counted[owner]["is_several"]:
                coords[axis] /= math.sqrt(max(lengths[owner], 1.0))
