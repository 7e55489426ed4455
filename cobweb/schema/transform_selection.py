"""Choosing a column's shape. docs/algorithm.md explains the method.

Every step goes by ranks and ratios, so the result is the same in any unit.
"""

import math
from typing import Any

import numpy as np

from cobweb.engine import LEAST_STEPS, Floats
from cobweb.schema.transform import BOTH, RobustTransform, bent

# The thresholds are irrational, so that no table of round numbers lands exactly on one.
TAIL = 0.05  # the share of cells at each end that the core leaves out
# It leaves out this share instead if the cells between lie so many widths off, as no tier does.
LONG_TAIL = 0.15
FAR_OFF = math.sqrt(2000)
FENCE = 0.5  # values this many core widths beyond the core are drawn in
WILD = math.sqrt(15)  # core widths beyond the core
SPOILED = math.sqrt(2.1)  # times the variance that the column would have with its fences
LOPSIDED = math.sqrt(3)  # the width of the core's one end over that of the other
LEAST_GAIN = 0.1  # nats for each cell, by which a logarithm must explain the column better
SHIFTS = (0.02, 0.1, 0.4)  # quantiles of the distance from the edge, which is added to it
# A value at the end of the range stands apart if it has this share of the cells, and so many times
# the cells of any other. If it is wild, the smaller share will do.
MANY = 1 / math.sqrt(90)
DOMINANT = math.sqrt(10)
FEW = 1 / math.sqrt(9000)
BOTH_WAYS_COST = 0.4  # nats more, for a logarithm that may pick its own centre
_DENSEST = 8  # of the points
_POINTS = (np.arange(48) + 0.5) / 48


def select_transforms(
    samples: Floats, ranges: Floats, variances: Floats
) -> dict[int, RobustTransform]:
    """The shapes that columns need, by their places.

    `samples` is [column, cell], with NaN for holes. The columns' [lowest | highest, column] and
    variances are those of all their cells, since a sample may miss the few that are wild.
    """
    ordered = np.sort(samples, axis=1)
    places, cores = _cores(ordered)
    low, lower, higher, high = cores
    lowest, highest = ranges[:, places]
    may_be_wild = (highest - high > WILD * (high - low)) | (low - lowest > WILD * (high - low))
    skews = (high - higher > LOPSIDED * (lower - low)).astype(int)
    skews -= lower - low > LOPSIDED * (high - higher)
    gaps = np.diff(ordered[places], axis=1)
    fine = LEAST_STEPS * np.where(gaps > 0, gaps, np.inf).min(axis=1, initial=np.inf)
    skews *= (is_fine := high - low > fine)
    ends = (ordered[places] == end[:, None] for end in (lowest, highest))
    crowds = np.maximum(*(at_end.sum(axis=1) for at_end in ends))
    crowds = crowds / np.count_nonzero(~np.isnan(ordered[places]), axis=1)
    is_crowded = is_fine & (crowds > MANY) & (crowds < 1 - MANY)  # else it is all but a flag
    shapes = {}
    for at in np.flatnonzero(may_be_wild | is_crowded | (skews != 0)).tolist():
        place = int(places[at])
        core = cores[:, at].tolist()
        cells = ordered[place][~np.isnan(ordered[place])]
        width = high[at] - low[at]
        shape = _shape(cells, core, int(skews[at]), bool(is_fine[at]), ranges[:, place])
        fenced = np.clip(cells - low[at], -FENCE * width, (1 + FENCE) * width)
        if (
            shape.skew
            or shape.point_masses
            or (shape.has_wild and variances[place] > SPOILED * fenced.var())
        ):
            shapes[place] = shape
    return shapes


def identity_transform(lowest: float, highest: float) -> RobustTransform:
    """For a column that has turned out to need none."""
    return RobustTransform(lowest, (highest - lowest) or 1.0, 0, -WILD, 1 + WILD)


def _cores(ordered: Floats) -> tuple[Any, Floats]:
    """The columns that have a core, and [low end | lower | higher | high end, column].

    The lowest and highest values never belong to it, and no value counts for more than a tail's
    worth of cells. So however common a zero or a -999 is, the core is that of the other values.
    """
    known = np.count_nonzero(ordered == ordered, axis=1)[:, None]
    at = np.arange(ordered.shape[1])
    is_new = np.diff(ordered, axis=1, prepend=np.nan) != 0
    repeats = at - np.maximum.accumulate(is_new * at, axis=1)
    highest = np.take_along_axis(ordered, np.maximum(known - 1, 0), axis=1)
    counts = (ordered > ordered[:, :1]) & (ordered < highest) & (repeats < TAIL * known)
    lengths = counts.sum(axis=1)
    cells = ordered[counts]
    places = np.flatnonzero(lengths)
    ranks = np.array([[TAIL], [0.3], [0.7], [1 - TAIL], [LONG_TAIL], [1 - LONG_TAIL]]) * (
        lengths[places] - 1
    )
    firsts = (np.cumsum(lengths) - lengths)[places]
    below, above = (cells[firsts + whole(ranks).astype(int)] for whole in (np.floor, np.ceil))
    cores = np.array([below[0], above[1], below[2], above[3]])
    start = below[4]
    end = above[5]
    reach = np.where(end > start, FAR_OFF * (end - start), np.inf)
    cores[0] = np.where(start - cores[0] > reach, start, cores[0])
    cores[3] = np.where(cores[3] - end > reach, end, cores[3])
    # A lone value is no core, so the nearer of the two ends joins it.
    down = cores[0] - ordered[places, 0]
    up = highest[places, 0] - cores[3]
    is_lone = cores[0] == cores[3]
    cores[0] -= down * (is_lone & (down <= up))
    cores[3] += up * (is_lone & (up <= down))
    return places, cores


def _shape(
    cells: Floats, core: list[float], skew: int, is_fine: bool, extremes: Floats
) -> RobustTransform:
    low, lower, higher, high = core
    edge = low
    unit = high - low
    if skew:
        end, width = (low, lower - low) if skew > 0 else (high, high - higher)
        # Neither the last value, which may be a zero that stands apart, nor a wild one is the edge.
        is_usual = (skew * (end - cells) <= WILD * width) & (cells > cells[0]) & (cells < cells[-1])
        nearest = float(cells[is_usual][0 if skew > 0 else -1]) if is_usual.any() else end
        distances = abs(cells[is_usual] - nearest) / unit
        if found := _best_bend(distances, 4 / len(cells)):
            centre, shift = found
            edge = nearest + skew * centre * unit
            unit = unit * shift
            skew = BOTH if centre else skew
        else:
            skew = 0
    start, end, *far = bent((np.array([low, high, *extremes]) - edge) / unit, skew).tolist()
    span = end - start
    are_wild = (start - far[0] > WILD * span, far[1] - end > WILD * span)
    values, counts = np.unique(cells, return_counts=True)
    is_wild = ((values == extremes[0]) & are_wild[0]) | ((values == extremes[1]) & are_wild[1])
    is_end = (values <= low) | (values >= high)
    is_many = (counts > MANY * len(cells)) & (counts > DOMINANT * np.sort(counts[~is_wild])[-2:][0])
    is_apart = (is_wild & (counts > max(1, FEW * len(cells)))) | (is_end & is_many & is_fine)
    fences = start - FENCE * span, end + FENCE * span
    return RobustTransform(
        edge, unit, skew, *fences, any(are_wild), tuple(values[is_apart].tolist())
    )


def _best_bend(distances: Floats, doubt: float) -> tuple[float, float] | None:
    """The centre and shift of the logarithm that explains these best, if it clearly helps.

    They are explained by three humps of one width, so that groups are not taken for skew. The
    centre is 0, unless the values spread both ways from where they are densest, as profits do.
    """
    values, counts = np.unique(distances, return_counts=True)
    values = values[1:]
    counts = np.minimum(counts[1:], math.ceil(TAIL * len(distances)))
    if len(values) < 5:
        return None
    ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
    points = np.interp(_POINTS, ranks, values).clip(max=WILD)
    bends = [(0.0, shift) for shift in np.interp(SHIFTS, ranks, values).tolist()]
    widths = points[_DENSEST:] - points[:-_DENSEST]
    if (first := int((widths / points[-1]).round(9).argmin())) >= _DENSEST and widths[first] > 0:
        bends.append((float(points[first] + widths[first] / 2), float(widths[first])))
    centres, shifts = np.array(bends).T[:, :, None]
    ratios = (points - centres) / shifts
    fits = _hump_likelihoods(np.vstack([points, bent(ratios, BOTH)]))
    slopes = -(np.log(shifts) + np.log1p(abs(ratios))).mean(axis=1)
    gains = fits[1:] + slopes - fits[0] - BOTH_WAYS_COST * (centres[:, 0] > 0)
    return bends[gains.argmax()] if gains.max() > LEAST_GAIN + doubt else None


def _hump_likelihoods(points: Floats) -> Floats:
    """For each row of rising points, the mean log density under its own three humps."""
    centres = points[:, :1, None] + np.ptp(points, axis=1)[:, None, None] * [[0.1], [0.5], [0.9]]
    spread = points.var(axis=1)[:, None, None]
    points = points[:, None]
    shares = np.full_like(centres, 1 / 3)
    variance = spread / 4
    for _ in range(8):
        densities = shares * np.exp(-((points - centres) ** 2) / (2 * variance)) + 1e-300
        total = densities.sum(axis=1, keepdims=True)
        likelihoods = np.log(total).mean(axis=(1, 2)) - np.log(variance[:, 0, 0]) / 2
        members = densities / total
        shares = members.mean(axis=2, keepdims=True)
        centres = (members * points).mean(axis=2, keepdims=True) / shares
        within = (members * (points - centres) ** 2).sum(axis=1, keepdims=True)
        variance = within.mean(axis=2, keepdims=True) + 1e-4 * spread
    return np.asarray(likelihoods)
