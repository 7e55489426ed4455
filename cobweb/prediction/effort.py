"""How much work goes into fitting a column's parameters, and into each prediction."""

from typing import NamedTuple

from cobweb.model import Model
from cobweb.schema.features import Column


class Effort(NamedTuple):
    sample: int  # rows that are sampled; the trend is fitted to all of them
    weight_rows: int  # of those, the ones that the metric's weights are fitted to
    validation_rows: int  # and the ones that are left out in turn, to choose the other parameters
    max_axes: int
    max_features: int  # that keep a weight
    neighbours: int = 32
    search_budget: int = 500  # concepts that are measured in the search for the neighbours
    boosts: bool = True  # whether a large tree may blend boosted trees into its predictions


THOROUGH = Effort(sample=2000, weight_rows=500, validation_rows=400, max_axes=256, max_features=64)
FILLING = Effort(sample=1000, weight_rows=300, validation_rows=256, max_axes=64, max_features=20)
QUICK = Effort(
    sample=500,
    weight_rows=200,
    validation_rows=100,
    max_axes=128,
    max_features=64,
    neighbours=10,
    search_budget=100,
    boosts=False,
)


def effort_of(model: Model, column: Column | None = None) -> Effort:
    """The effort to spend on a column."""
    if model.schema.options.effort == "quick":
        return QUICK
    # A column that is not carried is predicted to fill or check it, and may be one of hundreds.
    return FILLING if column and column.weight > 0 else THOROUGH
