"""Choosing each number's shape and each set's weight, and again as more cells are known."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cobweb.engine import FIRST_REVIEW, KNOWN, M2, MEAN, ROOT, Floats, Rows
from cobweb.engine.arrays import evenly, pooled_moments, ranges_of, variances_of
from cobweb.learning.weighing import weigh_by_leaves, weigh_by_table
from cobweb.model import Model
from cobweb.schema.columns import Column, Feature
from cobweb.schema.identifiers import LEAST_ROWS
from cobweb.schema.shapes import Shape, plain_shape, shapes_for
from cobweb.support.locks import uninterrupted
from cobweb.views.numbers import leaf_numbers, shaped_moments

SAMPLE = 400  # cells; far fewer would not place the core's ends well
LEAST_CHANGE = 0.03  # the share of a column's variance that a new shape must move


def shape_table(model: Model, rows: Rows) -> Rows:
    """Give shapes and weights to an empty model that is about to learn all these rows."""
    for column in _several(model):
        weigh_by_table(model, column, rows)
        size = column.features[1]
        model.hierarchy.put_off_reviews(
            [size.position], np.count_nonzero(~np.isnan(rows.numbers[:, [size.position]]), axis=0)
        )
    features = [feature for feature in model.schema.measured if model.schema.may_reshape(feature)]
    if not features or len(rows.numbers) < LEAST_ROWS:
        return rows
    positions = [feature.position for feature in features]
    columns = [column[~np.isnan(column)] for column in map(rows.numbers.T.__getitem__, positions)]
    samples = _side_by_side([np.sort(column)[evenly(len(column), SAMPLE)] for column in columns])
    ranges, variances = ranges_of(rows)[:, positions], variances_of(rows)[positions]
    for place, shape in shapes_for(samples, ranges, variances).items():
        if len(columns[place]) >= LEAST_ROWS:
            model.schema.reshape(features[place], shape)
    model.widen(0)
    model.hierarchy.put_off_reviews(positions, list(map(len, columns)))
    return rows._replace(numbers=model.schema.with_twins(rows.numbers))


def review(model: Model, features: Sequence[Feature], arriving: Floats, moments: Floats) -> bool:
    """Look at these columns again before more rows are learned, and say if any shape changed.

    `arriving` is [column, cell], a sample of those rows that has their extremes. `moments` is
    [KNOWN | MEAN | M2, column] for all of them, with the means not measured from any origin.
    """
    hierarchy, positions = model.hierarchy, [feature.position for feature in features]
    learned = hierarchy.moments(ROOT)[:, positions]
    learned[MEAN] += hierarchy.origins[positions]
    overall = pooled_moments(np.array([learned, moments]), np.zeros(2, np.int64), 1)[0]
    extremes = np.where(learned[KNOWN] > 0, hierarchy.ranges[:, positions], np.nan)
    extremes = np.hstack([extremes.T, arriving])
    ranges = np.array([np.fmin.reduce(extremes, axis=1), np.fmax.reduce(extremes, axis=1)])
    samples = np.hstack([_learned_samples(model, features, learned[KNOWN]), arriving])
    shapes = shapes_for(samples, ranges, overall[M2] / np.maximum(overall[KNOWN], 1))
    changed: dict[Feature, Shape] = {}
    for place, feature in enumerate(features):
        if place in shapes or feature.twin:
            shape = shapes.get(place) or plain_shape(*ranges[:, place].tolist())
            if _differs(feature.shape, shape, samples[place]):
                changed[feature] = shape
            elif feature.shape and shape.has_wild:
                feature.shape = replace(feature.shape, has_wild=True)
    if changed:
        _reshape(model, changed)
    # Values that are reined in may be the first of a new population, so look again soon.
    are_soon = [
        bool(f.shape and f.shape.reins_in(cells))
        for f, cells in zip(features, samples, strict=True)
    ]
    hierarchy.put_off_reviews(positions, overall[KNOWN], are_soon)
    return bool(changed)


def review_before(model: Model, numbers: Floats) -> bool:
    """Review the columns that the kernel has asked about, at the row that has these numbers."""
    for column in _several(model):
        if model.hierarchy.dues[(size := column.features[1]).position] == 0:
            weigh_by_leaves(model, column)
            model.hierarchy.put_off_reviews(
                [size.position], model.hierarchy.moments(ROOT)[KNOWN, [size.position]] + 1
            )
    if not len(positions := model.hierarchy.awaiting_review()):
        return False
    arriving = numbers[positions]
    moments = np.array([~np.isnan(arriving), np.nan_to_num(arriving), np.zeros(len(positions))])
    return review(
        model, [model.schema.measured[at] for at in positions], arriving[:, None], moments
    )


def agree_on_shapes(model: Model, other: Model, numbers: dict[Feature, Feature]) -> dict[int, int]:
    """Choose shapes for the rows of both, and give them to both. Return their position -> ours.

    `numbers` has this model's feature for each of the other's.
    """
    source, dues = other.hierarchy, model.hierarchy.dues
    moments = source.moments(ROOT)
    moments[MEAN] += source.origins
    known = model.hierarchy.moments(ROOT)[KNOWN]
    open_to_review = {
        theirs: ours
        for theirs, ours in numbers.items()
        if dues[ours.position] < np.inf
        and ours.kind.may_reshape
        and moments[KNOWN, theirs.position]
        if theirs.twin
        or ours.twin
        or known[ours.position] + moments[KNOWN, theirs.position] >= FIRST_REVIEW
    }
    if open_to_review:
        at = [feature.position for feature in open_to_review]
        sample = _learned_samples(other, list(open_to_review), moments[KNOWN, at])
        arriving = np.hstack([sample, source.ranges[:, at].T])
        review(model, list(open_to_review.values()), arriving, moments[:, at])
    if shapes := {theirs: ours.shape for theirs, ours in numbers.items() if ours.shape}:
        _reshape(other, shapes)
    twins = {
        theirs.twin: ours.twin for theirs, ours in numbers.items() if theirs.twin and ours.twin
    }
    return {theirs.position: ours.position for theirs, ours in (numbers | twins).items()}


def weigh_again(model: Model) -> None:
    for column in _several(model):
        weigh_by_leaves(model, column)


def _several(model: Model) -> list[Column]:
    return [column for column in model.schema.columns if column.features[0].kind.is_several]


def _learned_samples(model: Model, features: Sequence[Feature], known: Floats) -> Floats:
    if not model.hierarchy.rows:
        return np.empty((len(features), 0))
    rarest = max(known.min(), 1) / model.hierarchy.rows
    return leaf_numbers(model, model.hierarchy.sample(int(SAMPLE / rarest)), features).T


def _side_by_side(columns: list[Floats]) -> Floats:
    matrix = np.full((len(columns), max(1, *map(len, columns))), np.nan)
    for row, column in zip(matrix, columns, strict=True):
        row[: len(column)] = column
    return matrix


def _differs(old: Shape | None, new: Shape, sample: Floats) -> bool:
    if old is None or (old.is_needed, old.skew, old.blanks) != (
        new.is_needed,
        new.skew,
        new.blanks,
    ):
        return True
    cells = sample[~np.isnan(new(sample))]
    before, after = (shaped - shaped.mean() for shaped in (old(cells), new(cells)))
    return bool((before @ after) ** 2 < (1 - LEAST_CHANGE) * (before @ before) * (after @ after))


def _reshape(model: Model, shapes: dict[Feature, Shape]) -> None:
    """Measure every concept again in the new shapes. The tree's own shape stays."""
    hierarchy = model.hierarchy
    leaves = hierarchy.leaves()
    moments = [shaped_moments(model, leaves, feature, shape) for feature, shape in shapes.items()]
    ranges = [
        shape.over(hierarchy.ranges[:, feature.position]) for feature, shape in shapes.items()
    ]
    with uninterrupted():
        positions = [model.schema.reshape(*pair).position for pair in shapes.items()]
        model.widen(0)
        hierarchy.rewrite_numbers(positions, leaves, np.stack(moments, axis=2), np.array(ranges).T)
