"""Rounding predictions to the precision that their column's own cells have."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import M2, Floats, Ints
from cobweb.model import Model
from cobweb.parse.dates import parse_clock
from cobweb.prediction.sample import is_whole, sample_of
from cobweb.schema.features import Column
from cobweb.schema.kinds.clock import Clock
from cobweb.schema.kinds.cycles import clock_text, seconds_at
from cobweb.schema.kinds.date import Date
from cobweb.schema.kinds.numeric import Numeric

# The coarsest first.
DECIMAL_STEPS = (5.0, 1.0, 0.5, *(10.0**-places for places in range(1, 13)))
TIME_STEPS = (86400.0, 3600.0, 1800.0, 900.0, 300.0, 60.0, 1.0)  # seconds
ON_STEP = 0.9  # of the cells; the others may be slips


def at_precision(model: Model, column: Column, predictions: NDArray[Any]) -> list[Any]:
    """Predicted cells, at the coarsest step on which nearly all of the learned ones lie."""
    kind = column.kind
    if not isinstance(kind, Numeric | Date | Clock):
        return list(predictions.tolist())
    learned = exact_numbers(model, column)
    if isinstance(kind, Clock):
        seconds = np.array([parse_clock(text) for text in predictions], float)
        return list(map(clock_text, _on_steps(seconds, seconds_at(*learned), TIME_STEPS)))
    if isinstance(kind, Date):
        seconds = predictions.astype("datetime64[us]").astype(np.int64) / 1e6
        seconds = _on_steps(seconds, learned[0], TIME_STEPS)
        return list((seconds * 1e6).round().astype("datetime64[us]").tolist())
    return list(_on_steps(predictions, learned[0], _steps_of(column)).tolist())


def as_cells(model: Model, column: Column, predictions: Floats) -> Floats:
    """The nearest numbers that the column could hold: its own, if they nearly all recur."""
    levels, counts, n_cells = levels_of(model, column)
    if counts.sum() <= ON_STEP * n_cells:  # a cap has pooled too many of the cells
        is_rounded = is_whole(model, column.predicted[0].position)
        return predictions.round() + 0.0 if is_rounded else predictions
    kind = column.kind
    # As in 97 and 1.2M, or 133 g and 2.4 kg, larger numbers may have coarser steps.
    has_no_step = isinstance(kind, Numeric) and (kind.has_multiples or kind.mixes_units)
    if has_no_step or counts[counts > 1].sum() > ON_STEP * n_cells:
        nearest = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, predictions)]
        return np.where(np.isnan(predictions), np.nan, nearest)
    lowest = np.minimum(predictions, levels[0])
    highest = np.maximum(predictions, levels[-1])
    return _on_steps(predictions, levels, _steps_of(column)).clip(lowest, highest)


def levels_of(model: Model, column: Column) -> tuple[Floats, Ints, int]:
    """Some learned amounts, ascending; their counts; and the count of all, even pooled ones."""
    leaves, rows = sample_of(model)
    feature = column.predicted[0]
    numbers = rows.numbers[:, feature.position]
    codes = feature.transform.sentinels if feature.transform else ()
    is_amount = ~np.isnan(numbers) & ~np.isin(numbers, codes)
    is_exact = leaves.moments[:, M2, feature.position] == 0
    levels, counts = np.unique(numbers[is_amount & is_exact], return_counts=True)
    # A leaf holds its distance from an origin, and adding that back can change the last digit.
    digits = 14 - int(np.log10(abs(levels).max(initial=1e-290)))
    return levels.round(digits) + 0.0, counts, int(is_amount.sum())


def _steps_of(column: Column) -> tuple[float, ...]:
    is_span = isinstance(column.kind, Numeric) and column.kind.span
    return TIME_STEPS + DECIMAL_STEPS[2:] if is_span else DECIMAL_STEPS


def exact_numbers(model: Model, column: Column) -> Floats:
    """[predicted feature, row]: some learned cells, and no means of rows that a cap has pooled."""
    leaves, rows = sample_of(model)
    positions = [feature.position for feature in column.predicted]
    is_exact = (leaves.moments[:, M2, positions[0]] == 0) & ~np.isnan(rows.numbers[:, positions[0]])
    return np.asarray(rows.numbers[is_exact][:, positions].T)


def _on_steps(numbers: Floats, learned: Floats, steps: tuple[float, ...]) -> Floats:
    """Common values count once, so that a column of mostly 0 keeps its decimals."""
    distinct = np.unique(learned)
    for step in steps:
        multiples = distinct / step
        is_on_step = abs(multiples - multiples.round()) <= 1e-6 * abs(multiples).clip(max=1e2)
        if is_on_step.sum() > ON_STEP * len(distinct):
            return np.asarray(((numbers / step).round() * step).round(12) + 0.0)  # never -0
    return numbers
