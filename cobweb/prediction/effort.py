"""How much work goes into a lens, and into each guess."""

from typing import NamedTuple

from cobweb.model import Model
from cobweb.schema.features import Column


class Effort(NamedTuple):
    sample: int  # rows, for the trend
    smoothed: int  # of those, for the weights
    tried: int  # and for the settings
    axes: int
    features: int  # that keep a weight
    neighbours: int = 32
    measured: int = 500  # concepts, in the search for them


THOROUGH = Effort(sample=2000, smoothed=500, tried=400, axes=256, features=64)
FILLING = Effort(sample=1000, smoothed=300, tried=256, axes=64, features=20)
QUICK = Effort(
    sample=500,
    smoothed=200,
    tried=100,
    axes=128,
    features=64,
    neighbours=10,
    measured=100,
)


def effort_of(model: Model, column: Column | None = None) -> Effort:
    """A column that only needs filling may be one of hundreds."""
    if model.schema.options.effort == "quick":
        return QUICK
    return FILLING if column and column.weight > 0 else THOROUGH
