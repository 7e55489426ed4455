"""What a tree calls to predict a column from the others."""

from collections.abc import Hashable
from typing import Any

from numpy.typing import NDArray

from cobweb.engine import Floats
from cobweb.errors import CobwebError, no_values, not_predictable
from cobweb.model import Model
from cobweb.prediction.estimators import NumberPredictor, ValuePredictor, predictor_for
from cobweb.prediction.importance import losses_without
from cobweb.prediction.params import LocalGPParams
from cobweb.schema.features import Column
from cobweb.schema.kinds.base import Measured
from cobweb.support.validation import real
from cobweb.tables.frames import Table
from cobweb.values import Value


def predict_column(model: Model, table: Table, name: Hashable | None) -> NDArray[Any]:
    column = learned_column(model, name)
    return predictor_for(model, column).guesses(model.query(table, skip=(column.name,)))


def predict_column_proba(
    model: Model, table: Table, name: Hashable | None
) -> tuple[list[Value], Floats]:
    column = learned_column(model, name)
    rows = model.query(table, skip=(column.name,))
    if not column.predicted[0].kind.is_counted:
        raise CobwebError(
            f"column {column.name!r} is {column.kind.name}; only nominal values have probabilities"
        )
    return ValuePredictor(model, column).predict_proba(rows)


def predict_interval(
    model: Model, table: Table, name: Hashable | None, level: float
) -> tuple[NDArray[Any], NDArray[Any]]:
    column = learned_column(model, name)
    level = real("level", level, 0.01, 0.99)
    rows = model.query(table, skip=(column.name,))
    if not has_interval(column):
        raise CobwebError(
            f"column {column.name!r} is {column.kind.name}; "
            "only numbers, levels and dates have intervals"
        )
    low, _, high = NumberPredictor(model, column).intervals(rows, level)
    return low, high


def has_interval(column: Column) -> bool:
    return isinstance(column.kind, Measured) and not column.predicted[0].kind.is_counted


def relevance(model: Model, name: Hashable | None) -> dict[Hashable, float]:
    """Each column's share of what the predictions of this one lose without it, largest first."""
    losses = losses_without(model, learned_column(model, name))
    total = sum(losses.values()) or 1.0
    return {other: losses[other] / total for other in sorted(losses, key=lambda n: -losses[n])}


def sum_by_column(model: Model, params: LocalGPParams, by_axis: Floats) -> dict[Hashable, float]:
    """For each column that has a weight, the total over its axes."""
    totals = {column.name: 0.0 for column in model.schema.columns if column.weight > 0}
    for index, amount in zip(params.space.features, by_axis.tolist(), strict=True):
        totals[model.schema.features[index].column] += amount
    return totals


def learned_column(model: Model, name: Hashable | None) -> Column:
    """The named column, or by default the target. Raise unless it can be predicted."""
    model.require_rows()
    if name is None:
        name = model.schema.options.target
    if name is None:
        raise CobwebError("name the column to predict, since the tree has no target")
    if name in model.schema.ignored:
        raise CobwebError(f"column {name!r} was not stored; carry it to make it predictable")
    column = model.schema[name]
    if column.vectors:
        raise not_predictable(name)
    if not has_learned(model, column):
        raise no_values(name)
    return column


def has_learned(model: Model, column: Column) -> bool:
    """Whether the tree holds any value of a column.

    It may not, if the rows have been forgotten, or if Ctrl-C came before the first was learned.
    """
    return all(model.hierarchy.has_learned(f.index, f.position) for f in column.predicted)
