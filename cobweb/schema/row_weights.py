"""The weights of encoded rows, which are the numbers in the column that `row_weight` names."""

import math

import numpy as np

from cobweb.engine import Floats, Rows
from cobweb.errors import CellError, CobwebError
from cobweb.schema.schema import Schema

LEAST_WEIGHT = 1e-50  # above 0; the squares of weights must stay well within a float's range
MOST_WEIGHT = 1e50


def weights_of(schema: Schema, rows: Rows) -> Floats:
    """Each row's weight, which is 1 if there is no such column. Raise unless all are usable."""
    name = schema.options.row_weight
    if name is None or not len(rows.numbers):
        return np.ones(len(rows.numbers))
    position = schema.weight_position
    weights = rows.numbers[:, position] if position >= 0 else np.full(len(rows.numbers), np.nan)
    is_usable = (weights == 0) | ((weights >= LEAST_WEIGHT) & (weights <= MOST_WEIGHT))
    if not is_usable.all():
        row = int(is_usable.argmin())
        raise _unusable(name, row, float(weights[row]))
    return weights


def _unusable(name: object, row: int, weight: float) -> CobwebError:
    advice = "give every row a weight, or 0 to leave it out"
    if math.isnan(weight):
        return CellError(name, row, "the weight", f"is missing or is not a number; {advice}")
    if weight < 0:
        return CellError(name, row, f"the weight {weight:g}", f"is negative; {advice}")
    reason = f"is not between {LEAST_WEIGHT:g} and {MOST_WEIGHT:g}; scale the weights"
    return CellError(name, row, f"the weight {weight:g}", reason)
