"""Choosing each number's shape and each set's weight, and again as more cells are known."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cobweb.checkpoints import next_doubling
from cobweb.engine import FIRST_CHECKPOINT, KNOWN, M2, MEAN, ROOT, Floats, Rows
from cobweb.engine.arrays import evenly, pooled_moments, ranges_of, variances_of
from cobweb.learning.set_weights import weigh_by_leaves, weigh_by_table
from cobweb.model import Model
from cobweb.prediction.cache import drop_params
from cobweb.privacy.identifiers import LEAST_ROWS
from cobweb.schema.features import Column, Feature
from cobweb.schema.transform import RobustTransform
from cobweb.schema.transform_selection import identity_transform, select_transforms
from cobweb.support.locks import uninterrupted
from cobweb.views.leaf_samples import leaf_numbers, shaped_moments

SAMPLE = 400  # cells; far fewer would not place the core's ends well
MOST_TIMES = 5  # as many, for a column that is nearly all zeros
LEAST_CHANGE = 0.03  # the share of a column's variance that a new shape must move, or of its cells


def fit_to_table(model: Model, rows: Rows) -> Rows:
    """Give shapes and weights to an empty model that is about to learn all these rows."""
    schema = model.schema
    known = np.count_nonzero(~np.isnan(rows.numbers), axis=0)
    for column in _several(model):
        weigh_by_table(model, column, rows)
        _put_off_weighing(model, column, known[column.features[1].position])
    features = [
        f for f in schema.measured if schema.may_transform(f) and known[f.position] >= LEAST_ROWS
    ]
    if not features:
        return rows
    positions = [feature.position for feature in features]
    ordered = (np.sort(rows.numbers[:, at])[: known[at]] for at in positions)
    samples = _side_by_side(
        [column[evenly(len(column), MOST_TIMES * SAMPLE)] for column in ordered]
    )
    shapes = select_transforms(
        samples, ranges_of(rows)[:, positions], variances_of(rows)[positions]
    )
    model.set_transforms({features[place]: shape for place, shape in shapes.items()})
    rows = rows._replace(numbers=schema.with_transformed(rows.numbers))
    _put_off(model, features, known[positions], variances_of(rows))
    return rows


def refit_transforms(
    model: Model, features: Sequence[Feature], arriving: Floats, moments: Floats
) -> bool:
    """Look at these columns again before more rows are learned, and say if any shape changed.

    `arriving` is [column, cell], a sample of those rows that has their extremes. `moments` is
    [KNOWN | MEAN | M2, column] for all of them, with the means not measured from any origin.
    """
    hierarchy = model.hierarchy
    positions = [feature.position for feature in features]
    learned = hierarchy.moments(ROOT)[:, positions]
    learned[MEAN] += hierarchy.origins[positions]
    overall = pooled_moments(np.array([learned, moments]), np.zeros(2, np.int64), 1)[0]
    extremes = np.where(learned[KNOWN] > 0, hierarchy.ranges[:, positions], np.nan)
    extremes = np.hstack([extremes.T, arriving])
    ranges = np.array([np.fmin.reduce(extremes, axis=1), np.fmax.reduce(extremes, axis=1)])
    samples = np.hstack([_learned_samples(model, features, learned[KNOWN]), arriving])
    shapes = select_transforms(samples, ranges, overall[M2] / np.maximum(overall[KNOWN], 1))
    changed: dict[Feature, RobustTransform] = {}
    for place, feature in enumerate(features):
        if place in shapes or feature.transformed:
            shape = shapes.get(place) or identity_transform(*ranges[:, place].tolist())
            if _differs(feature.transform, shape, samples[place]):
                changed[feature] = shape
            elif feature.transform and shape.has_wild:
                feature.transform = replace(feature.transform, has_wild=True)
    if changed:
        _reshape(model, changed)
    moments = hierarchy.moments(ROOT)
    moments[:, positions] = overall
    _put_off(model, features, overall[KNOWN], moments[M2] / np.maximum(moments[KNOWN], 1))
    return bool(changed)


def fit_transforms_afresh(model: Model, features: Sequence[Feature]) -> None:
    """From the rows that there now are, however little the shapes change."""
    hierarchy = model.hierarchy
    shapes = {}
    for feature in features:
        at = [feature.position]
        known = hierarchy.moments(ROOT)[KNOWN, at]
        ranges = hierarchy.ranges[:, at]
        found = {}
        if known[0] >= LEAST_ROWS:
            samples = _learned_samples(model, [feature], known)
            found = select_transforms(samples, ranges, hierarchy.variances[at])
        shapes[feature] = found.get(0) or identity_transform(*ranges[:, 0].tolist())
    if shapes:
        _reshape(model, shapes)


def refit_before(model: Model, numbers: Floats) -> bool:
    """Review the columns that the kernel has asked about, at the row that has these numbers."""
    schema = model.schema
    hierarchy = model.hierarchy
    asked = [schema.measured[position] for position in hierarchy.awaiting_refit()]
    for column in _several(model):
        if (size := column.features[1]) in asked:
            weigh_by_leaves(model, column)
            _put_off_weighing(model, column, hierarchy.moments(ROOT)[KNOWN, size.position] + 1)
    by_transformed = [
        feature
        for feature in schema.with_transform
        if feature.transformed in asked and feature not in asked
    ]
    due = [feature for feature in asked if feature.kind.may_transform] + by_transformed
    changed = False
    for is_carried in (False, True):  # apart, since a carried column must not even alter a sample
        if features := [f for f in due if (schema[f.column].weight == 0) == is_carried]:
            arriving = numbers[[feature.position for feature in features]]
            moments = np.nan_to_num([arriving == arriving, arriving, 0 * arriving])
            changed |= refit_transforms(model, features, arriving[:, None], moments)
    return changed


def _put_off(model: Model, features: Sequence[Feature], known: Floats, variances: Floats) -> None:
    """Until the known cells double, or the variance grows as it would by a wild cell.

    A transformed feature is watched too, since a new population at its fence may not show in the
    plain number's variance beside wild cells.
    """
    positions = [feature.position for feature in features]
    due = [next_doubling(int(cells)) for cells in known]
    model.hierarchy.schedule_refits(positions, due, variances[positions])
    positions = [feature.transformed.position for feature in features if feature.transformed]
    model.hierarchy.schedule_refits(positions, np.inf, variances[positions])


def _put_off_weighing(model: Model, column: Column, known: float) -> None:
    due = next_doubling(int(known))
    model.hierarchy.schedule_refits([column.features[1].position], due, np.inf)


def agree_on_transforms(
    model: Model, other: Model, numbers: dict[Feature, Feature]
) -> dict[int, int]:
    """Choose shapes for the rows of both, and give them to both. Return their position -> ours.

    `numbers` has this model's feature for each of the other's.
    """
    source = other.hierarchy
    dues = model.hierarchy.dues
    moments = source.moments(ROOT)
    moments[MEAN] += source.origins
    known = model.hierarchy.moments(ROOT)[KNOWN]
    open_to_review = {
        theirs: ours
        for theirs, ours in numbers.items()
        if dues[ours.position] < np.inf
        and ours.kind.may_transform
        and moments[KNOWN, theirs.position]
        if theirs.transformed
        or ours.transformed
        or known[ours.position] + moments[KNOWN, theirs.position] >= FIRST_CHECKPOINT
    }
    if open_to_review:
        at = [feature.position for feature in open_to_review]
        sample = _learned_samples(other, list(open_to_review), moments[KNOWN, at])
        arriving = np.hstack([sample, source.ranges[:, at].T])
        refit_transforms(model, list(open_to_review.values()), arriving, moments[:, at])
    if shapes := {theirs: ours.transform for theirs, ours in numbers.items() if ours.transform}:
        _reshape(other, shapes)
    transformed_features = {
        theirs.transformed: ours.transformed
        for theirs, ours in numbers.items()
        if theirs.transformed and ours.transformed
    }
    return {
        theirs.position: ours.position for theirs, ours in (numbers | transformed_features).items()
    }


def weigh_again(model: Model) -> None:
    for column in _several(model):
        weigh_by_leaves(model, column)


def _several(model: Model) -> list[Column]:
    return [column for column in model.schema.columns if column.is_multivalued]


def _learned_samples(model: Model, features: Sequence[Feature], known: Floats) -> Floats:
    if not model.hierarchy.rows:
        return np.empty((len(features), 0))
    rarest = max(known.min(), 1) / model.hierarchy.rows
    samples = leaf_numbers(model, model.hierarchy.sample(int(SAMPLE / rarest)), features).T
    # Where nearly all cells are at one end of the range, the sample says little of the others.
    ends = model.hierarchy.ranges[:, [feature.position for feature in features], None]
    others = np.count_nonzero((samples > ends[0]) & (samples < ends[1]), axis=1).min()
    if others < SAMPLE / MOST_TIMES and samples.shape[1] < model.hierarchy.rows:
        leaves = model.hierarchy.sample(int(MOST_TIMES * SAMPLE / rarest))
        return leaf_numbers(model, leaves, features).T
    return samples


def _side_by_side(columns: list[Floats]) -> Floats:
    matrix = np.full((len(columns), max(1, *map(len, columns))), np.nan)
    for row, column in zip(matrix, columns, strict=True):
        row[: len(column)] = column
    return matrix


def _differs(old: RobustTransform | None, new: RobustTransform, sample: Floats) -> bool:
    if old is None or old.is_needed != new.is_needed:
        return True
    cells = sample[~np.isnan(old(sample))]
    if not len(cells) or set(new.point_masses) - set(old.point_masses):
        return True
    least = LEAST_CHANGE + 4 / len(cells)  # in few cells, shapes differ by chance
    if old.share_reined_in(cells) > new.share_reined_in(cells) + least:
        return True
    before, after = (shaped - shaped.mean() for shaped in (old(cells), new(cells)))
    return bool((before @ after) ** 2 < (1 - least) * (before @ before) * (after @ after))


def _reshape(model: Model, shapes: dict[Feature, RobustTransform]) -> None:
    """Measure every concept again in the new shapes. The tree's own shape stays."""
    hierarchy = model.hierarchy
    leaves = hierarchy.leaves()
    moments = [shaped_moments(model, leaves, feature, shape) for feature, shape in shapes.items()]
    ranges = [
        shape.over(hierarchy.ranges[:, feature.position]) for feature, shape in shapes.items()
    ]
    with uninterrupted():
        positions = [feature.position for feature in model.set_transforms(shapes)]
        drop_params(model)
        hierarchy.rewrite_numbers(positions, leaves, np.stack(moments, axis=2), np.array(ranges).T)
