"""Choosing a column's transform. docs/algorithm.md explains the method.

A column is judged by its *core*: the range of its values without their tails. Every step goes by
ranks and ratios, so the result is the same in any unit, but for what `conventions` finds.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType

import numpy as np

from cobweb.engine import LEAST_STEPS, Floats, Ints
from cobweb.schema.conventions import (
    Conventions,
    find_cut,
    find_sentinels,
    look_like_codes,
    periods_of,
)
from cobweb.schema.transform import BOTH_TAILS, RobustTransform, log_tails, turn_of

# The thresholds are irrational, so that no table of round numbers lands exactly on one.
TAIL = 0.05  # the share of cells at each end that the core leaves out
LONG_TAIL = 0.15  # left out instead, if the cells between the two lie FAR_OFF
FAR_OFF = math.sqrt(2000)  # widths of what remains; no real group of values is so far off
FENCE = 0.5  # core widths beyond the core, where the clipping begins
OUTLIER = math.sqrt(15)  # core widths beyond the core
INFLATION = math.sqrt(2.1)  # outliers matter if they multiply the variance by this much
LOPSIDED = math.sqrt(3)  # the width of the core's one end over that of the other
LEAST_GAIN = 0.1  # nats for each cell, by which a logarithm must explain the column better
BOTH_TAILS_COST = 0.4  # nats more, for a logarithm that may pick its own centre
SHIFTS = (0.02, 0.1, 0.4)  # quantiles of the distance from the edge, which are tried as units
# A value at the end of the range is a point mass if it has this share of the cells, and so many
# times the cells of any other. For an outlier, the smaller share will do.
MASS_SHARE = 1 / math.sqrt(90)
MASS_DOMINANCE = math.sqrt(10)
OUTLIER_MASS_SHARE = 1 / math.sqrt(9000)

_QUANTILES = (np.arange(48) + 0.5) / 48  # the points that stand for a column in a fit
_DENSEST = 8  # of those points, in the stretch from which two tails spread
_EM_STEPS = 8


def select_transforms(
    samples: Floats,
    ranges: Floats,
    variances: Floats,
    sides: Ints,
    settled: Mapping[int, Conventions] = MappingProxyType({}),
) -> dict[int, RobustTransform]:
    """Choose a transform for each column that needs one, by its index in `samples`.

    `samples` is [column, cell], with NaN for a missing value. `ranges`, which is [lowest | highest,
    column], and `variances` are those of all the cells, since a sample may miss a few outliers.
    `sides` has each column's `Kind.censored_side`.
    A sample of pooled leaves cannot show codes or a circle, so those that are `settled` stand.
    """
    ordered = np.sort(samples, axis=1)
    ranges = ranges.copy()
    variances = variances.copy()
    sentinels = {}
    for column in {*np.flatnonzero(look_like_codes(ranges).any(axis=0)).tolist(), *settled}:
        cells = _known(ordered[column])
        ends = ranges[:, column]
        codes = set(find_sentinels(np.append(cells, np.setdiff1d(ends, cells))))
        if column in settled:  # unless an amount has since come from beyond them
            low, high = np.where(look_like_codes(ends), ends, 0)
            codes |= {code for code in settled[column].sentinels if low <= code <= high}
        amounts = cells[~np.isin(cells, list(codes))]
        if codes and len(amounts):
            sentinels[column] = codes
            ordered[column] = np.nan
            ordered[column, : len(amounts)] = amounts
            ranges[:, column] = np.where(np.isin(ends, list(codes)), amounts[[0, -1]], ends)
            variances[column] = amounts.var()

    transforms = _evening_transforms(ordered, ranges, variances, sides)
    periods = periods_of(ranges)
    for column in np.flatnonzero(periods).tolist():
        period = float(periods[column])
        masses = transforms[column].point_masses if column in transforms else ()
        cells = _known(ordered[column])
        cut = find_cut(cells[~np.isin(cells, masses)], period)
        if column in settled and settled[column].cut is not None:
            cut = settled[column].cut
        if cut is not None:
            turn = turn_of(period, ranges[0, column])
            transforms[column] = replace(_linear(cut, period), point_masses=masses, turn=turn)

    for column, codes in sentinels.items():
        lowest, highest = ranges[:, column].tolist()
        transform = transforms.get(column) or _linear(lowest, highest - lowest)
        transforms[column] = replace(
            transform,
            point_masses=(*transform.point_masses, *sorted(codes)),
            sentinels=tuple(sorted({*transform.sentinels, *codes})),
        )
    return dict(sorted(transforms.items()))


def _known(cells: Floats) -> Floats:
    return np.asarray(cells[~np.isnan(cells)])


def _linear(start: float, width: float) -> RobustTransform:
    """The transform that takes a stretch to that from 0 to 1."""
    return RobustTransform(start, width or 1.0, 0, -FENCE, 1 + FENCE)


def _evening_transforms(
    ordered: Floats, ranges: Floats, variances: Floats, sides: Ints
) -> dict[int, RobustTransform]:
    """The transforms of the columns that have skew, outliers or point masses."""
    columns, cores = _cores(ordered)
    ordered = ordered[columns]
    low, lower, higher, high = cores
    widths = high - low
    lowest, highest = ranges[:, columns]

    # These cheap tests on all columns at once pick the few that are worth a fit.
    may_have_outliers = (highest - high > OUTLIER * widths) | (low - lowest > OUTLIER * widths)
    gaps = np.diff(ordered, axis=1)
    steps = np.where(gaps > 0, gaps, np.inf).min(axis=1, initial=np.inf)
    is_continuous = widths > LEAST_STEPS * steps
    skews = np.zeros(len(columns), int)
    skews[is_continuous & (high - higher > LOPSIDED * (lower - low))] = 1
    skews[is_continuous & (lower - low > LOPSIDED * (high - higher))] = -1
    at_lowest = np.count_nonzero(ordered == lowest[:, None], axis=1)
    at_highest = np.count_nonzero(ordered == highest[:, None], axis=1)
    end_shares = np.maximum(at_lowest, at_highest) / np.count_nonzero(~np.isnan(ordered), axis=1)
    # With a larger share at one end, the column is all but a flag.
    may_have_mass = is_continuous & (end_shares > MASS_SHARE) & (end_shares < 1 - MASS_SHARE)

    transforms = {}
    for at in np.flatnonzero(may_have_outliers | may_have_mass | (skews != 0)).tolist():
        column = int(columns[at])
        cells = _known(ordered[at])
        transform = _fit_transform(
            cells,
            cores[:, at].tolist(),
            int(skews[at]),
            bool(is_continuous[at]),
            ranges[:, column],
            int(sides[column]),
        )
        clipped = np.clip(cells - low[at], -FENCE * widths[at], (1 + FENCE) * widths[at])
        outliers_matter = transform.has_wild and variances[column] > INFLATION * clipped.var()
        if transform.skew or transform.point_masses or outliers_matter:
            transforms[column] = transform
    return transforms


def identity_transform(lowest: float, highest: float) -> RobustTransform:
    """A mere change of scale, for a column that has turned out to need no transform."""
    return RobustTransform(lowest, (highest - lowest) or 1.0, 0, -OUTLIER, 1 + OUTLIER)


def _cores(ordered: Floats) -> tuple[Ints, Floats]:
    """The columns that have a core, and [low end | 30% | 70% | high end, column] of each.

    The lowest and highest values never belong to it, and no value counts for more than a tail's
    worth of cells. So however common a zero or a -999 is, the core is that of the other values.
    """
    n_known = np.count_nonzero(~np.isnan(ordered), axis=1)[:, None]
    indexes = np.arange(ordered.shape[1])
    is_new_value = np.diff(ordered, axis=1, prepend=np.nan) != 0
    repeats = indexes - np.maximum.accumulate(np.where(is_new_value, indexes, 0), axis=1)
    highest = np.take_along_axis(ordered, np.maximum(n_known - 1, 0), axis=1)
    is_counted = (ordered > ordered[:, :1]) & (ordered < highest) & (repeats < TAIL * n_known)

    # The counted cells of all columns, back to back, and the two on either side of each quantile.
    cells = ordered[is_counted]
    lengths = is_counted.sum(axis=1)
    columns = np.flatnonzero(lengths)
    starts = (np.cumsum(lengths) - lengths)[columns]
    quantiles = np.array([TAIL, 0.3, 0.7, 1 - TAIL, LONG_TAIL, 1 - LONG_TAIL])
    ranks = quantiles[:, None] * (lengths[columns] - 1)
    low, _, higher, _, inner_low, _ = cells[starts + np.floor(ranks).astype(int)]
    _, lower, _, high, _, inner_high = cells[starts + np.ceil(ranks).astype(int)]

    far_off = np.where(inner_high > inner_low, FAR_OFF * (inner_high - inner_low), np.inf)
    low = np.where(inner_low - low > far_off, inner_low, low)
    high = np.where(high - inner_high > far_off, inner_high, high)

    # A single value is no core, so the nearer of the two extremes joins it.
    is_single = low == high
    gap_below = low - ordered[columns, 0]
    gap_above = highest[columns, 0] - high
    low = np.where(is_single & (gap_below <= gap_above), low - gap_below, low)
    high = np.where(is_single & (gap_above <= gap_below), high + gap_above, high)
    return columns, np.array([low, lower, higher, high])


def _fit_transform(
    cells: Floats,
    core: list[float],
    skew: int,
    is_continuous: bool,
    extremes: Floats,
    censored_side: int,
) -> RobustTransform:
    """Fit a transform to one column's sorted cells. `skew` is the side that may have a tail."""
    low, lower, higher, high = core
    edge, unit, skew = _fit_logarithm(cells, core, skew)
    if skew * censored_side == -1:
        # A limit is no natural end, and a steep logarithm would tear apart the cells beside it.
        unit = max(unit, abs((lower if skew > 0 else higher) - edge))
    ends = log_tails((np.array([low, high, *extremes]) - edge) / unit, skew)
    start, end, lowest, highest = ends.tolist()
    width = end - start
    has_low_outlier = start - lowest > OUTLIER * width
    has_high_outlier = highest - end > OUTLIER * width

    values, counts = np.unique(cells, return_counts=True)
    is_outlier = (values == extremes[0]) & has_low_outlier
    is_outlier |= (values == extremes[1]) & has_high_outlier
    is_repeated = is_outlier & (counts > max(1, OUTLIER_MASS_SHARE * len(cells)))
    runner_up = np.sort(counts[~is_outlier])[-2:][0]
    is_dominant = counts > MASS_DOMINANCE * runner_up
    if censored_side:
        is_dominant[0 if censored_side < 0 else -1] = True
    is_dominant &= counts > MASS_SHARE * len(cells)
    is_at_an_end = (values <= low) | (values >= high)
    is_point_mass = is_repeated | (is_at_an_end & is_dominant & is_continuous)
    # One that is no customary code may yet be no amount: -32768, 1e30, or the only negative value.
    is_far_off = abs(values) > FAR_OFF * max(abs(low), abs(high))
    is_sentinel = is_repeated & (look_like_codes(values) | is_far_off)
    is_sentinel[0] |= is_point_mass[0] and values[0] < 0 <= values[1]
    return RobustTransform(
        edge,
        unit,
        skew,
        low=start - FENCE * width,
        high=end + FENCE * width,
        has_wild=has_low_outlier or has_high_outlier,
        point_masses=tuple(values[is_point_mass].tolist()),
        sentinels=tuple(values[is_sentinel].tolist()),
    )


def _fit_logarithm(cells: Floats, core: list[float], skew: int) -> tuple[float, float, int]:
    """The transform's edge, unit and skew. The skew is 0 unless a logarithm clearly helps."""
    low, lower, higher, high = core
    width = high - low
    if skew == 0:
        return low, width, 0
    if skew > 0:
        short_end = low
        end_width = lower - low
    else:
        short_end = high
        end_width = high - higher
    # Neither an extreme value, which may be a point mass at zero, nor an outlier is the edge.
    is_inner = (cells > cells[0]) & (cells < cells[-1])
    usual = cells[is_inner & (skew * (short_end - cells) <= OUTLIER * end_width)]
    edge = short_end
    if len(usual):
        edge = float(usual[0] if skew > 0 else usual[-1])
    best = _best_logarithm(abs(usual - edge) / width, small_sample_cost=4 / len(cells))
    if best is None:
        return low, width, 0
    centre, shift = best
    return edge + skew * centre * width, width * shift, BOTH_TAILS if centre else skew


def _best_logarithm(distances: Floats, small_sample_cost: float) -> tuple[float, float] | None:
    """The centre and shift of the logarithm that explains these best, if it clearly helps.

    They are explained by a mixture of three normals, so that groups are not taken for skew. The
    centre is 0, unless the values spread both ways from where they are densest, as profits do.
    """
    values, counts = np.unique(distances, return_counts=True)
    values = values[1:]
    counts = np.minimum(counts[1:], math.ceil(TAIL * len(distances)))
    if len(values) < 5:
        return None
    ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
    points = np.interp(_QUANTILES, ranks, values).clip(max=OUTLIER)

    candidates = [(0.0, shift) for shift in np.interp(SHIFTS, ranks, values).tolist()]
    widths = points[_DENSEST:] - points[:-_DENSEST]
    densest = int((widths / points[-1]).round(9).argmin())
    if densest >= _DENSEST and widths[densest] > 0:
        candidates.append((float(points[densest] + widths[densest] / 2), float(widths[densest])))

    centres, shifts = np.array(candidates).T[:, :, None]
    ratios = (points - centres) / shifts
    likelihoods = _mixture_log_likelihoods(np.vstack([points, log_tails(ratios, BOTH_TAILS)]))
    log_jacobians = -(np.log(shifts) + np.log1p(abs(ratios))).mean(axis=1)
    costs = np.where(centres[:, 0] > 0, BOTH_TAILS_COST, 0.0)
    gains = likelihoods[1:] + log_jacobians - likelihoods[0] - costs
    return candidates[gains.argmax()] if gains.max() > LEAST_GAIN + small_sample_cost else None


def _mixture_log_likelihoods(points: Floats) -> Floats:
    """For each row of rising points, the mean log density under three normals of one variance.

    They are fitted by EM, in arrays of [row, component, point]. Constant terms are left out.
    """
    n_points = points.shape[1]
    points = points - points.mean(axis=1, keepdims=True)
    powers = np.stack([np.ones(points.shape), points], axis=2)
    means = points[:, :1, None] + np.ptp(points, axis=1)[:, None, None] * [[0.1], [0.5], [0.9]]
    total_variance = points.var(axis=1)[:, None, None]
    points = points[:, None]
    weights = np.full_like(means, 1 / 3)
    variance = total_variance / 4
    for step in range(_EM_STEPS, 0, -1):
        densities = weights * np.exp(np.square(points - means) / (-2 * variance)) + 1e-300
        total = densities.sum(axis=1, keepdims=True)
        if step > 1:
            sums = densities / total @ powers / n_points
            weights = sums[:, :, :1]
            means = sums[:, :, 1:] / weights
            between = means.transpose(0, 2, 1) @ sums[:, :, 1:]
            variance = (1 + 1e-4) * total_variance - between
    return np.asarray(np.log(total).mean(axis=(1, 2)) - np.log(variance[:, 0, 0]) / 2)
