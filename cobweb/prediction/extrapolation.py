"""Predicting a number for a row that lies beyond the ranges that were learned.

Neighbours and trees can speak only for the nearest row within those ranges. From there the
prediction goes on in a straight line, in the columns' own units, and its error grows likewise.
A line that fits loosely levels off far out, where the cell is as likely to be a slip.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import Floats, Ints, Rows
from cobweb.model import Model
from cobweb.prediction.formulas import amounts_in
from cobweb.prediction.relevance import fit_trend
from cobweb.prediction.space import Space
from cobweb.schema.features import Column, Feature
from cobweb.schema.kinds.date import Date
from cobweb.schema.kinds.numeric import Numeric
from cobweb.schema.schema import Schema

MIN_ROWS = 5
# The rows that show the slope at one end of a range: this share of them, but no more than so many.
TAIL_SHARE = 1 / 3
MAX_TAIL_ROWS = 100
COLLINEARITY = 1e-3  # inputs that differ by less of their variance are taken to rise together
SLOPE_DOUBT = 0.1  # however straight a line has been, its slope may change by about this share
PILE_SHARE = 0.05  # so many rows at the target's lowest or highest value make that a limit
EXACT_FIT = 0.01  # a line that leaves less of the variance may take a positive target below 0
REACH = 2.0  # times an input's range: how far a line that explains nothing would be followed
_FARTHEST = 1e100  # so that no product overflows
_LEAST_UNEXPLAINED = 1e-12
_LAST_SECOND = 1e12  # of any date


class Beyond(NamedTuple):
    """How some rows lie beyond the learned ranges."""

    nearest: Rows  # within them
    shifts: Floats  # by row: what the target gains on the way from there
    stds: Floats  # by row: the standard error of that


@dataclass(frozen=True)
class Extrapolation:
    """The slopes of a number at both ends of the other numbers' ranges."""

    positions: Ints  # of those numbers, untransformed
    slopes: Floats  # [low end | high end, number]
    stds: Floats  # of those slopes
    limits: Floats  # the lowest and the highest that the target can be
    unexplained: float  # the share of the target's variance that the line leaves

    def beyond(self, model: Model, rows: Rows) -> Beyond | None:
        """None if all the rows are within the ranges."""
        ranges = model.hierarchy.ranges
        numbers = rows.numbers[:, self.positions]
        lowest, highest = ranges[:, self.positions]
        if not ((numbers < lowest) | (numbers > highest)).any():
            return None
        overshoots = np.array([np.fmin(numbers - lowest, 0), np.fmax(numbers - highest, 0)])
        overshoots = overshoots.clip(-_FARTHEST, _FARTHEST)
        reach = (REACH * (highest - lowest) / self.unexplained).clip(1 / _FARTHEST)
        followed = reach * np.tanh(overshoots / reach)
        shifts = (followed * self.slopes[:, None]).sum(axis=(0, 2))
        # The line may go on after all, so what was not followed counts as error.
        forgone = (overshoots - followed) * self.slopes[:, None]
        errors = np.hypot(overshoots * self.stds[:, None], forgone).sum(axis=0)
        stds = np.hypot.reduce(errors, axis=1, initial=0)

        nearest = rows.numbers.copy()
        for number, position in enumerate(self.positions):
            is_beyond = overshoots[:, :, number].any(axis=0)
            feature = model.schema.measured[position]
            for each in filter(None, (feature, feature.transformed)):
                cells = nearest[is_beyond, each.position]
                nearest[is_beyond, each.position] = cells.clip(*ranges[:, each.position])
        return Beyond(rows._replace(numbers=nearest), shifts, stds)

    def moved(self, numbers: Floats, shifts: Floats) -> Floats:
        """Shift some of the target's numbers, but no further past a limit than they already are."""
        lowest, highest = self.limits
        return np.asarray((numbers + shifts).clip(numbers.clip(max=lowest), numbers.clip(highest)))

    def to_json(self) -> dict[str, Any]:
        return {name: np.asarray(field).tolist() for name, field in vars(self).items()}

    @classmethod
    def from_json(cls, data: dict[str, Any], schema: Schema) -> "Extrapolation":
        """The inverse of `to_json`. Raise ValueError unless it fits the schema."""
        positions = np.array(data["positions"], np.int64).reshape(-1)
        slopes = np.array(data["slopes"], float).reshape(2, len(positions))
        stds = np.array(data["stds"], float).reshape(2, len(positions))
        limits = np.array(data["limits"], float).reshape(2)
        is_finite = all(np.isfinite(array).all() for array in (slopes, stds, limits))
        unexplained = float(data["unexplained"])
        is_known = np.isin(positions, range(len(schema.measured))).all()
        if not (is_finite and is_known and _LEAST_UNEXPLAINED <= unexplained <= 1):
            raise ValueError("its target's slopes do not fit its columns")
        return cls(positions, slopes, stds, limits, unexplained)


def fit_extrapolation(
    model: Model, column: Column, rows: Rows, space: Space, points: Floats, weights: Floats
) -> Extrapolation | None:
    """From rows, their points in a space and its metric's weights. None if nothing can rise."""
    schema = model.schema
    target = column.predicted[0]
    plain = {feature.transformed: feature for feature in schema.with_transform}
    numbers = [plain.get(schema.measured[at], schema.measured[at]) for at in space.positions]
    axes = [axis for axis, feature in enumerate(numbers) if _is_open(feature) and weights[axis]]
    if not (axes and _is_open(target)):
        return None
    amounts = amounts_in(model, rows.numbers).clip(-_FARTHEST, _FARTHEST)
    is_labelled = ~np.isnan(amounts[:, target.position])
    targets = amounts[is_labelled, target.position]
    if len(targets) < MIN_ROWS or not targets.std() > 0:
        return None

    positions = np.array([numbers[axis].position for axis in axes], np.int64)
    inputs = amounts[is_labelled][:, positions]
    is_known = ~np.isnan(inputs)
    inputs = _deviations(inputs, is_known)
    scales = inputs.std(axis=0).clip(1 / _FARTHEST)
    inputs /= scales
    points = points[is_labelled]
    points[:, axes] = inputs
    trend = fit_trend(points, targets[:, None] / targets.std(), weights)
    residuals = trend.loo_residuals

    # The slope at an end is that of all rows, plus the slope that the residuals have there.
    # Only the part of an input that the others do not explain counts, or each would get their bend.
    gram = inputs.T @ inputs + COLLINEARITY * len(inputs) * np.eye(len(axes))
    own_parts = inputs @ np.linalg.inv(gram) * len(inputs)
    _, overall_stds = _slopes(inputs, inputs, residuals, is_known)
    overall = _shrunk(trend.slopes[axes, 0], overall_stds)
    tail_share = min(TAIL_SHARE, MAX_TAIL_ROWS / len(inputs))
    low, high = np.quantile(inputs, [tail_share, 1 - tail_share], axis=0)
    slopes = []
    stds = []
    for is_tail in (inputs <= low, inputs >= high):
        bends, bend_stds = _slopes(inputs, own_parts, residuals, is_known & is_tail)
        bends = _shrunk(bends, bend_stds)
        slopes.append(overall + bends)
        doubts = [np.maximum(overall_stds, bend_stds), bends, SLOPE_DOUBT * slopes[-1]]
        stds.append(np.linalg.norm(doubts, axis=0))
    units = targets.std() / scales
    unexplained = float((residuals**2).mean().clip(_LEAST_UNEXPLAINED, 1))
    return Extrapolation(
        positions=positions,
        slopes=units * np.array(slopes),
        stds=units * np.array(stds),
        limits=_limits(target, targets, is_exact=unexplained < EXACT_FIT),
        unexplained=unexplained,
    )


def _is_open(feature: Feature) -> bool:
    """Whether a number can go on past its range, as levels and angles cannot."""
    wraps = feature.transform and feature.transform.period
    return isinstance(feature.kind, Numeric | Date) and not wraps


def _deviations(numbers: Floats, is_used: NDArray[np.bool_]) -> Floats:
    """[row, column]: from the mean of the column's used cells, and 0 in the others."""
    means = np.where(is_used, numbers, 0).sum(axis=0) / is_used.sum(axis=0).clip(1)
    return np.where(is_used, numbers - means, 0)


def _slopes(
    inputs: Floats, instruments: Floats, residuals: Floats, is_used: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """By input: the residuals' slope over the used rows, and its standard error (White, 1980)."""
    instruments = _deviations(instruments, is_used)
    products = instruments * _deviations(residuals, is_used)
    covariances = (instruments * inputs).sum(axis=0)
    inverses = np.divide(1, covariances, out=np.zeros_like(covariances), where=covariances > 1e-6)
    # The error is measured about a slope of 0, so that one far-off row cannot vouch for its own.
    return products.sum(axis=0) * inverses, np.linalg.norm(products, axis=0) * inverses


def _shrunk(slopes: Floats, stds: Floats) -> Floats:
    """Slopes within two standard errors of 0 become 0, and those far from it are hardly changed."""
    return np.asarray(slopes * (1 - (2 * stds) ** 2 / (slopes**2).clip(1e-300)).clip(0))


def _limits(feature: Feature, targets: Floats, is_exact: bool) -> Floats:
    widest = _LAST_SECOND if isinstance(feature.kind, Date) else _FARTHEST
    limits = np.array([-widest, widest])
    if targets.min() >= 0 and isinstance(feature.kind, Numeric) and not is_exact:
        limits[0] = 0
    if is_exact:
        return limits
    ends = np.array([targets.min(), targets.max()])
    piles = (targets[:, None] == ends).sum(axis=0)
    return np.where(piles >= max(PILE_SHARE * len(targets), MIN_ROWS), ends, limits)
