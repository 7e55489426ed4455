"""Rows and concepts as points, as a lens sees them. `prediction/space.py` defines the axes."""

import math
from typing import Any, NamedTuple

import numpy as np

from cobweb.kernel.counts import dense_count, dense_slots, table_of
from cobweb.kernel.jit.decorators import inline, routine
from cobweb.kernel.jit.intrinsics import inverse, one_at_a_time
from cobweb.kernel.jit.simd import add_up, at_least, at_most, one, picked
from cobweb.kernel.jit.structs import by_address
from cobweb.kernel.layout import (
    KNOWN,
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
from cobweb.kernel.probe import Probe, add_cell, clear_probe

FARTHEST = 6.0  # standard deviations; a number beyond counts as this
HASHED_AXES = 16  # shared by those of a feature's values that have no axis of their own

# The rows of Ruler.numbers.
CENTRE = 0  # not measured from any origin
UNIT = 1
APART = 2  # the place of a value that stands apart
LOW, HIGH = 3, 4  # the other places are within these
SHARE = 5  # of the distance between two random rows

COUNTED = np.dtype(
    [("weight", "f8"), ("share", "f8"), ("first_hashed", "i8"), ("is_several", "i8")]
)


@by_address
class PackedMetric(NamedTuple):
    """Only what has a weight. The numbers' axes come first, and unused ones pad the end."""

    measured: int  # how many numbers; the next three are padded with zeros to a multiple of LANES
    numbers: Floats  # [CENTRE | UNIT | ... | SHARE, axis]
    positions: Ints
    sources: Ints  # for a twin with values that stand apart, its plain number; else its position
    counted: Records  # COUNTED
    counted_of: Ints  # by feature: its place among those, or NONE
    axis_of: Ints  # by slot, or NONE
    owners: Ints  # by axis: a place among the counted features, or NONE
    roots: Floats  # by axis: of its weight
    slopes: Floats  # [channel, axis], over those roots


@by_address
class Point(NamedTuple):
    """The row in hand."""

    probe: Probe
    places: Floats  # by axis
    stretches: Floats  # by axis: the root of its weight, or 0 if the row lacks the feature
    centres: Floats  # by number, padded: measured from its origin
    weights: Floats  # the same; 0 if the row lacks it
    members: Floats  # by counted feature: how many values the row has
    pull: Floats  # one number: the sum of the probe's pulls
    lengths: Floats  # by counted feature, for scratch


@inline
def hashed(keys: Any, axes: int) -> tuple[Any, Any]:
    """An axis and a sign for a key, or for each of an array of them."""
    mixed = keys * 2654435761 >> 16
    return mixed % axes, 1 - 2 * (mixed // axes % 2)


@routine
def load_point(store: Store, metric: PackedMetric, point: Point, rows: Rows, row: int) -> float:
    """Take a row in hand, and return the share of what matters that it lacks."""
    slots = rows.slots[rows.starts[row] : rows.starts[row + 1]]
    unknown = 0.0
    point.places[:] = 0.0
    point.members[:] = 0.0
    for slot in slots:
        owner = _owner(store, metric, slot)
        if owner != NONE:
            point.members[owner] += 1
            _add_value(store, metric, slot, 1.0, point.places)
    _shrink_sets(metric, point.lengths, point.places)
    clear_probe(point.probe)
    point.pull[0] = 0.0
    for rare in range(2):
        for slot in slots:
            owner = _owner(store, metric, slot)
            if owner != NONE and (slot >= store.dense.shape[1]) == rare:
                weight = metric.counted[owner]["weight"] / point.members[owner]
                add_cell(store, point.probe, slot, 1.0, weight)
                point.pull[0] += 2 * weight
    for owner in range(len(metric.counted)):
        unknown += metric.counted[owner]["share"] * (point.members[owner] == 0)
    for axis in range(metric.measured, len(metric.roots)):
        owner = metric.owners[axis]
        point.stretches[axis] = metric.roots[axis] * (owner != NONE and point.members[owner] > 0)

    for axis in range(metric.measured):
        number = metric.numbers[:, axis]
        position = metric.positions[axis]
        point.centres[axis] = number[CENTRE] - store.scales[ORIGIN, position]
        cell = rows.numbers[row, position] - store.scales[ORIGIN, position]
        place = min(max((cell - point.centres[axis]) * number[UNIT], number[LOW]), number[HIGH])
        point.places[axis] = number[APART] if math.isnan(cell) else place
        is_known = not math.isnan(rows.numbers[row, metric.sources[axis]])
        point.stretches[axis] = metric.roots[axis] * is_known
        point.weights[axis] = point.stretches[axis] ** 2
        unknown += number[SHARE] * (not is_known)
    return unknown


@inline
def number_gaps(
    store: Store, metric: PackedMetric, point: Point, index: int, span: Any
) -> tuple[Any, Any]:
    """How far a concept's means lie from the row, and the shares of its rows that have holes."""
    numbers = metric.numbers
    moments = store.moments[index]
    usual = picked(moments[KNOWN], metric.positions, span)
    known = picked(moments[KNOWN], metric.sources, span)
    gaps = picked(moments[MEAN], metric.positions, span) - point.centres[span]
    places = at_most(at_least(gaps * numbers[UNIT][span], numbers[LOW][span]), numbers[HIGH][span])
    each = inverse(store.concepts[index]["count"])
    places = (usual * places + (known - usual) * numbers[APART][span]) * each
    return places - point.places[span], 1.0 - known * each


@routine
def write_gaps(store: Store, metric: PackedMetric, point: Point, index: int, gaps: Floats) -> float:
    """The weighted way from the row to a concept. Return what its holes add to the square.

    A hole lies a standard deviation off, in a direction of its own.
    """
    concept = store.concepts[index]
    holes = 0.0
    each = 1 / concept["count"]
    gaps[:] = 0.0
    for slot in dense_slots(store, concept):
        count = dense_count(store, concept, slot)
        if count > 0:
            _add_value(store, metric, slot, count * each, gaps)
    for place in table_of(store, index):
        entry = store.entries[place]
        _add_value(store, metric, entry & SLOT_MASK, (entry >> SLOT_BITS) * each, gaps)
    _shrink_sets(metric, point.lengths, gaps)
    for axis in range(len(gaps)):
        gaps[axis] = (gaps[axis] - point.places[axis]) * point.stretches[axis]
    for axis in range(metric.measured):
        one_at_a_time()
        gap, lacking = number_gaps(store, metric, point, index, one(axis))
        gaps[axis] = add_up(gap) * point.stretches[axis]
        holes += add_up(lacking) * point.weights[axis]
    return holes


@inline
def _owner(store: Store, metric: PackedMetric, slot: int) -> int:
    if slot <= MISSING or store.slot_feature[slot] >= len(metric.counted_of):
        return NONE
    return int(np.int64(metric.counted_of[store.slot_feature[slot]]))


@inline
def _add_value(store: Store, metric: PackedMetric, slot: int, share: float, places: Floats) -> None:
    if slot < len(metric.axis_of) and metric.axis_of[slot] != NONE:
        places[metric.axis_of[slot]] += share
        return
    owner = _owner(store, metric, slot)
    if owner != NONE and metric.counted[owner]["first_hashed"] != NONE:
        axis, sign = hashed(np.int64(slot), HASHED_AXES)
        places[metric.counted[owner]["first_hashed"] + axis] += sign * share


@routine
def _shrink_sets(metric: PackedMetric, lengths: Floats, places: Floats) -> None:
    """A set counts as one value, however many members it has. With no sets, `lengths` is empty."""
    if len(lengths):
        lengths[:] = 0.0
        for axis in range(len(places)):
            if metric.owners[axis] != NONE:
                lengths[metric.owners[axis]] += places[axis] ** 2
        for axis in range(len(places)):
            owner = metric.owners[axis]
            if owner != NONE and metric.counted[owner]["is_several"]:
                places[axis] /= math.sqrt(max(lengths[owner], 1.0))
