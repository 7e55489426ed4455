"""Rounding predictions to the precision that their column's own cells have."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import M2, Floats
from cobweb.model import Model
from cobweb.parse.dates import parse_clock
from cobweb.prediction.sample import sample_of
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
    steps = TIME_STEPS + DECIMAL_STEPS[2:] if kind.span else DECIMAL_STEPS
    return list(_on_steps(predictions, learned[0], steps).tolist())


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
