"""What a tree calls to predict a column from the others, and to impute missing values."""

from collections.abc import Callable, Hashable
from typing import Any

from numpy.typing import NDArray

from cobweb.engine import Floats, Rows
from cobweb.engine.arrays import take
from cobweb.errors import CobwebError, no_values
from cobweb.model import Model
from cobweb.prediction.cache import params_for
from cobweb.prediction.estimators import NumberPredictor, ValuePredictor, predictor_for
from cobweb.prediction.params import LocalGPParams
from cobweb.schema.encode import encode_read
from cobweb.schema.features import Column
from cobweb.schema.inference import names_for, read_frame
from cobweb.schema.kinds.base import Measured
from cobweb.schema.write_back import Fill, example_in, fill_for, surely_missing, with_fills
from cobweb.support.validation import real
from cobweb.tables.frames import Frame, Table, copies_of, frame_of, in_memory, library_of
from cobweb.tables.read_context import ReadContext
from cobweb.values import Value
from cobweb.views.concept import describer_of

MIN_KNOWN_SHARE = 0.01  # of the learned rows; `impute` adds no rarer key to a row that lacks it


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
    """Each column's share of the variance that is explained in this one, the largest first."""
    params = params_for(model, learned_column(model, name))
    by_axis = params.explained / max(params.explained.sum(), 1e-300)
    shares = sum_by_column(model, params, by_axis)
    return dict(sorted(shares.items(), key=lambda pair: -pair[1]))


def sum_by_column(model: Model, params: LocalGPParams, by_axis: Floats) -> dict[Hashable, float]:
    """For each column that has a weight, the total over its axes."""
    totals = {column.name: 0.0 for column in model.schema.columns if column.weight > 0}
    for index, amount in zip(params.space.features, by_axis.tolist(), strict=True):
        totals[model.schema.features[index].column] += amount
    return totals


def impute(model: Model, table: Table) -> Table:
    """A copy of the table, with a prediction in place of each missing value."""
    model.require_rows()
    if library_of(table) == "scipy":
        return table.copy()  # what a sparse matrix lacks is zero, so nothing is missing
    table = list(copies_of(table)) if type(table) is list else in_memory(table)
    schema = model.schema
    frame = frame_of(table, schema.nesting, ReadContext(keeps_marks=True))
    present = names_for(schema, frame, learning=False).values()
    if type(table) is not list:
        schema.require_any_of(present)
        return with_fills(table, fills_for(model, frame))
    # Rows gain the keys that they lack, unless nearly all learned rows lack them too.
    absent = schema.by_name.keys() - present - schema.parents.keys()
    overall = describer_of(model).overall
    added = [
        column.name
        for column in schema.columns
        if column.name in absent and overall.known(column) >= MIN_KNOWN_SHARE * overall.rows
    ]
    return with_fills(table, fills_for(model, frame.with_empty(added)))


def fills_for(
    model: Model, frame: Frame, inspect: Callable[[Rows], None] = lambda rows: None
) -> list[Fill]:
    """A prediction for each missing value in a learned column, as a cell for this frame.

    `inspect` is first shown the encoded rows.
    """
    model.require_rows()
    read = read_frame(model.schema, frame, learning=False)
    rows = encode_read(model.schema, frame, read)
    inspect(rows)
    fills = []
    for cells in read:
        column = model.schema[cells.name]
        missing = surely_missing(cells, len(frame))
        if cells.name in model.schema.parents or len(missing) == 0:
            continue
        if has_learned(model, column) and column.kind.can_fill(example_in(cells)):
            predictions = predictor_for(model, column).guesses(take(rows, missing)).tolist()
            overall = describer_of(model).overall.distribution(column)
            values = [column.kind.as_fill(prediction, overall) for prediction in predictions]
            fills.append(fill_for(cells, missing, values))
    return fills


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
    if not has_learned(model, column):
        raise no_values(name)
    return column


def has_learned(model: Model, column: Column) -> bool:
    """Whether the tree holds any value of a column.

    It may not, if the rows have been forgotten, or if Ctrl-C came before the first was learned.
    """
    return all(model.hierarchy.has_learned(f.index, f.position) for f in column.predicted)
