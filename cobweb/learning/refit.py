"""Fitting each number's transform and each set's weight, and again as more cells are known.

The kernel stops before a row at which a feature is due for a refit. Each refit schedules the next.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cobweb.checkpoints import next_doubling
from cobweb.engine import FIRST_CHECKPOINT, KNOWN, M2, MEAN, ROOT, Floats, Ints, Rows
from cobweb.engine.arrays import column_blocks, evenly, pooled_moments, ranges_of, variances_of
from cobweb.learning.set_weights import weigh_by_leaves, weigh_by_table
from cobweb.model import Model
from cobweb.prediction.cache import drop_params
from cobweb.privacy.identifiers import LEAST_ROWS
from cobweb.schema.conventions import Conventions, find_sentinels, look_like_codes
from cobweb.schema.features import Column, Feature
from cobweb.schema.transform import RobustTransform
from cobweb.schema.transform_selection import identity_transform, select_transforms
from cobweb.support.locks import uninterrupted
from cobweb.views.leaf_samples import leaf_numbers, transformed_moments

SAMPLE_CELLS = 400  # far fewer would not place a transform's fences well
OVERSAMPLING = 5  # times as many are sampled of a table, or where zeros or codes may be
COUNTED_CELLS = 2_000_000  # of a frequency table's repeated rows; of more, an even sample
MIN_CHANGE = 0.03  # the share of a column's variance, or of its cells, that a refit must move


def fit_to_table(model: Model, rows: Rows, order: Ints | None = None) -> Rows:
    """Fit the transforms and weights of an empty model that is about to learn all these rows.

    Return the rows with their transformed features. Samples follow `order`, if it is given.
    """
    schema = model.schema
    if order is None:
        order = np.arange(len(rows.numbers))
    known = np.count_nonzero(~np.isnan(rows.numbers), axis=0)
    for column in _multivalued_columns(model):
        weigh_by_table(model, column, rows, order)
        _schedule_weight_refit(model, column, known[column.features[1].position])

    features = [
        f for f in schema.measured if schema.may_transform(f) and known[f.position] >= LEAST_ROWS
    ]
    if not features:
        return rows
    positions = [feature.position for feature in features]
    variances = variances_of(rows.numbers)
    samples = _quantile_samples(rows.numbers, positions, known[positions])
    ranges = ranges_of(rows)[:, positions]
    transforms = select_transforms(samples, ranges, variances[positions], _sides(model, features))
    model.set_transforms({features[place]: transform for place, transform in transforms.items()})
    rows = rows._replace(numbers=schema.with_transformed(rows.numbers))
    variances = np.append(variances, variances_of(rows.numbers[:, len(variances) :]))
    _schedule_transform_refits(model, features, known[positions], variances)
    return rows


def fit_to_counts(model: Model) -> None:
    """Give a learned frequency table the transforms that its repeated rows would get."""
    schema = model.schema
    hierarchy = model.hierarchy
    features = [feature for feature in schema.measured if schema.may_transform(feature)]
    if not features:
        return
    repeated = hierarchy.weighted_sample(COUNTED_CELLS // len(features))
    numbers = leaf_numbers(model, repeated, features)
    known = np.count_nonzero(~np.isnan(numbers), axis=0)
    places = np.flatnonzero(known >= LEAST_ROWS).tolist()
    if not places:
        return
    features = [features[place] for place in places]
    ranges = hierarchy.ranges[:, [feature.position for feature in features]]
    samples = _quantile_samples(numbers, places, known[places])
    variances = variances_of(numbers)[places]
    selected = select_transforms(samples, ranges, variances, _sides(model, features))
    transforms = {
        feature: selected.get(place) or identity_transform(*ranges[:, place].tolist())
        for place, feature in enumerate(features)
        if selected.get(place) != feature.transform
    }
    if transforms:
        _apply_transforms(model, transforms)


def refit_before(model: Model, numbers: Floats) -> bool:
    """Refit what is due before the row that has these numbers. Say if any transform changed."""
    schema = model.schema
    hierarchy = model.hierarchy
    awaiting = [schema.measured[position] for position in hierarchy.awaiting_refit()]
    for column in _multivalued_columns(model):
        set_size = column.features[1]
        if set_size in awaiting:
            weigh_by_leaves(model, column)
            known = hierarchy.moments(ROOT)[KNOWN, set_size.position]
            _schedule_weight_refit(model, column, known + 1)

    due = [feature for feature in awaiting if feature.kind.may_transform]
    due += [f for f in schema.with_transform if f.transformed in awaiting and f not in awaiting]
    # Carried columns are refitted separately, since they must not even alter the others' sample.
    weighted = [feature for feature in due if schema[feature.column].weight != 0]
    carried = [feature for feature in due if schema[feature.column].weight == 0]
    has_changed = False
    for features in (weighted, carried):
        if features:
            arriving = numbers[[feature.position for feature in features]]
            moments = np.zeros((3, len(features)))
            moments[KNOWN] = ~np.isnan(arriving)
            moments[MEAN] = np.nan_to_num(arriving)
            has_changed |= _refit_transforms(model, features, arriving[:, None], moments, {})
    return has_changed


def fit_transforms_afresh(model: Model, features: Sequence[Feature]) -> None:
    """Fit these features' transforms to the rows that there now are, however little they change."""
    hierarchy = model.hierarchy
    transforms = {}
    for feature in features:
        positions = [feature.position]
        known = hierarchy.moments(ROOT)[KNOWN, positions]
        ranges = hierarchy.ranges[:, positions]
        selected = None
        if known[0] >= LEAST_ROWS:
            samples = _learned_samples(model, [feature], known)
            variances = hierarchy.variances[positions]
            settled = _settled(model, [feature])
            sides = _sides(model, [feature])
            selected = select_transforms(samples, ranges, variances, sides, settled).get(0)
        transforms[feature] = selected or identity_transform(*ranges[:, 0].tolist())
    if transforms:
        _apply_transforms(model, transforms)


def agree_on_transforms(
    model: Model, other: Model, features: dict[Feature, Feature]
) -> dict[int, int]:
    """Fit transforms to the rows of both models, and give them to both.

    `features` has this model's feature for each of the other's measured ones. Return the same for
    their positions, with those of the transformed features.
    """
    source = other.hierarchy
    their_moments = source.moments(ROOT)
    their_moments[MEAN] += source.origins
    our_known = model.hierarchy.moments(ROOT)[KNOWN]
    refit_at = model.hierarchy.refit_at

    def needs_refit(theirs: Feature, ours: Feature) -> bool:
        their_known = their_moments[KNOWN, theirs.position]
        if not (refit_at[ours.position] < np.inf and ours.kind.may_transform and their_known):
            return False
        has_enough = our_known[ours.position] + their_known >= FIRST_CHECKPOINT
        return bool(theirs.transformed or ours.transformed or has_enough)

    if due := {theirs: ours for theirs, ours in features.items() if needs_refit(theirs, ours)}:
        positions = [theirs.position for theirs in due]
        sample = _learned_samples(other, list(due), their_moments[KNOWN, positions])
        arriving = np.hstack([sample, source.ranges[:, positions].T])
        settled = _settled(other, list(due))
        _refit_transforms(model, list(due.values()), arriving, their_moments[:, positions], settled)
    transforms = {theirs: ours.transform for theirs, ours in features.items() if ours.transform}
    if transforms:
        _apply_transforms(other, transforms)

    our_positions = {theirs.position: ours.position for theirs, ours in features.items()}
    for theirs, ours in features.items():
        if theirs.transformed and ours.transformed:
            our_positions[theirs.transformed.position] = ours.transformed.position
    return our_positions


def refit_set_weights(model: Model) -> None:
    for column in _multivalued_columns(model):
        weigh_by_leaves(model, column)


def _multivalued_columns(model: Model) -> list[Column]:
    return [column for column in model.schema.columns if column.is_multivalued]


def _refit_transforms(
    model: Model,
    features: Sequence[Feature],
    arriving: Floats,
    arriving_moments: Floats,
    arriving_settled: dict[int, Conventions],
) -> bool:
    """Fit transforms to the learned rows and some that are arriving. Say if any has changed.

    `arriving` is [feature, cell], a sample of those rows that has their extremes. The moments are
    [KNOWN | MEAN | M2, feature] for all of them, with the means not measured from any origin.
    """
    hierarchy = model.hierarchy
    positions = [feature.position for feature in features]
    learned = hierarchy.moments(ROOT)[:, positions]
    learned[MEAN] += hierarchy.origins[positions]
    overall = pooled_moments(np.array([learned, arriving_moments]), np.zeros(2, np.int64), 1)[0]
    learned_ranges = np.where(learned[KNOWN] > 0, hierarchy.ranges[:, positions], np.nan)
    extremes = np.hstack([learned_ranges.T, arriving])
    ranges = np.array([np.fmin.reduce(extremes, axis=1), np.fmax.reduce(extremes, axis=1)])
    samples = np.hstack([_learned_samples(model, features, learned[KNOWN]), arriving])
    settled = _settled(model, features)
    for place, theirs in arriving_settled.items():
        ours = settled.get(place, Conventions())
        settled[place] = Conventions(ours.sentinels + theirs.sentinels, ours.cut or theirs.cut)
    sides = _sides(model, features)
    selected = select_transforms(samples, ranges, _variances(overall), sides, settled)

    changed: dict[Feature, RobustTransform] = {}
    for place, feature in enumerate(features):
        if place in selected or feature.transformed:
            transform = selected.get(place) or identity_transform(*ranges[:, place].tolist())
            if _differs(feature.transform, transform, samples[place]):
                changed[feature] = transform
            elif feature.transform and transform.has_wild:
                feature.transform = replace(feature.transform, has_wild=True)
    if changed:
        _apply_transforms(model, changed)

    root = hierarchy.moments(ROOT)
    root[:, positions] = overall
    _schedule_transform_refits(model, features, overall[KNOWN], _variances(root))
    return bool(changed)


def _sides(model: Model, features: Sequence[Feature]) -> Ints:
    return np.array([model.schema[feature.column].kind.censored_side for feature in features])


def _settled(model: Model, features: Sequence[Feature]) -> dict[int, Conventions]:
    """By place, for features that a cap has pooled: what was found before, or exact leaves show."""
    hierarchy = model.hierarchy
    positions = [feature.position for feature in features]
    has_code_at_end = look_like_codes(hierarchy.ranges[:, positions])
    settled = {}
    for place, feature in enumerate(features):
        transform = feature.transform
        sentinels = transform.sentinels if transform else ()
        cut = transform.edge if transform and transform.turn else None
        if not (hierarchy.rows and (has_code_at_end[:, place].any() or sentinels or cut)):
            continue
        known, means, squares = hierarchy.moments_at(
            hierarchy.sample(SAMPLE_CELLS), positions[place]
        ).T
        if squares.any():
            exact = means[(known > 0) & (squares == 0)] + hierarchy.origins[feature.position]
            settled[place] = Conventions(sentinels + find_sentinels(exact), cut)
    return settled


def _variances(moments: Floats) -> Floats:
    return np.asarray(moments[M2] / np.maximum(moments[KNOWN], 1))


def _differs(old: RobustTransform | None, new: RobustTransform, sample: Floats) -> bool:
    """Whether the new transform treats the sample differently enough to be worth a change."""
    if old is None or (old.is_needed, old.turn) != (new.is_needed, new.turn):
        return True
    if old.is_uneven != new.is_uneven:
        return True
    if np.isin(list(set(old.sentinels) ^ set(new.sentinels)), sample).any():
        return True
    cells = sample[~np.isnan(old(sample))]
    if not len(cells) or set(new.point_masses) - set(old.point_masses):
        return True
    tolerance = MIN_CHANGE + 4 / len(cells)  # in few cells, transforms differ by chance
    if old.share_clipped(cells) > new.share_clipped(cells) + tolerance:
        return True
    # Whether the squared correlation of their results is below 1 - tolerance.
    before = _centred(old(cells))
    after = _centred(new(cells))
    return bool((before @ after) ** 2 < (1 - tolerance) * (before @ before) * (after @ after))


def _centred(numbers: Floats) -> Floats:
    return numbers - float(numbers.mean())


def _apply_transforms(model: Model, transforms: dict[Feature, RobustTransform]) -> None:
    """Give every concept its moments under the new transforms. No concept moves."""
    hierarchy = model.hierarchy
    leaves = hierarchy.leaves()
    moments = []
    ranges = []
    for feature, transform in transforms.items():
        moments.append(transformed_moments(model, leaves, feature, transform))
        plain_ends = hierarchy.ranges[:, feature.position]
        ends = transform.over(plain_ends)
        means = moments[-1][moments[-1][:, KNOWN] > 0, MEAN]
        if len(means):  # behind a sentinel, only the leaves tell where the scale ends
            is_hidden = np.isin(plain_ends, transform.sentinels) & (not transform.turn)
            ends = np.where(is_hidden, [means.min(), means.max()], ends)
        ranges.append(ends)
    with uninterrupted():
        positions = [feature.position for feature in model.set_transforms(transforms)]
        drop_params(model)
        hierarchy.rewrite_numbers(positions, leaves, np.stack(moments, axis=2), np.array(ranges).T)


# Scheduling


def _schedule_transform_refits(
    model: Model, features: Sequence[Feature], known: Floats, variances: Floats
) -> None:
    """Refit once the known cells double, or the variance grows as it would by a wild cell.

    A transformed feature's variance is watched too, since a new population at its fence may not
    show in the plain number's variance beside wild cells.
    """
    plain = [feature.position for feature in features]
    due = [next_doubling(int(cells)) for cells in known]
    model.hierarchy.schedule_refits(plain, due, variances[plain])
    transformed = [feature.transformed.position for feature in features if feature.transformed]
    model.hierarchy.schedule_refits(transformed, np.inf, variances[transformed])


def _schedule_weight_refit(model: Model, column: Column, known: float) -> None:
    """Refit once the known cells double, which the kernel counts by the set's size."""
    due = next_doubling(int(known))
    model.hierarchy.schedule_refits([column.features[1].position], due, np.inf)


# Sampling


def _quantile_samples(numbers: Floats, positions: list[int], known: Ints) -> Floats:
    """[position, cell]: evenly spread quantiles of the `known` numbers, and then NaNs."""
    samples = np.full((len(positions), min(known.max(), OVERSAMPLING * SAMPLE_CELLS)), np.nan)
    for places, block in column_blocks(numbers, positions):
        block.sort()
        for sample, ordered, count in zip(samples[places], block, known[places], strict=True):
            ranks = evenly(count, len(sample))
            sample[: len(ranks)] = ordered[ranks]
    return samples


def _learned_samples(model: Model, features: Sequence[Feature], known: Floats) -> Floats:
    """[feature, cell]: a sample of the learned rows, with enough cells of the rarest feature."""
    hierarchy = model.hierarchy
    if not hierarchy.rows:
        return np.empty((len(features), 0))
    known_share = max(known.min(), 1) / hierarchy.rows

    def sample_of(cells: int) -> Floats:
        return leaf_numbers(model, hierarchy.sample(int(cells / known_share)), features).T

    samples = sample_of(SAMPLE_CELLS)
    # Where nearly all cells are at one end of the range, the sample says little of the others.
    ends = hierarchy.ranges[:, [feature.position for feature in features], None]
    lowest, highest = ends
    interior = np.count_nonzero((samples > lowest) & (samples < highest), axis=1).min()
    # Nor does it show a rare code.
    is_thin = interior < SAMPLE_CELLS / OVERSAMPLING or look_like_codes(ends).any()
    if is_thin and samples.shape[1] < hierarchy.rows:
        return sample_of(OVERSAMPLING * SAMPLE_CELLS)
    return samples
