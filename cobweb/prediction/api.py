"""Guessing a column from the others, and filling a table's holes."""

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

LEAST_FILLED = 0.01


def predict_column(model: Model, table: Table, name: Hashable | None) -> NDArray[Any]:
    column = learned_column(model, name)
    return predictor_for(model, column).guesses(model.query(table, skip=(column.name,)))


def predict_column_proba(
    model: Model, table: Table, name: Hashable | None
) -> tuple[list[Value], Floats]:
    column = learned_column(model, name)
    rows = model.query(table, skip=(column.name,))
    if not column.guessed[0].kind.is_counted:
        raise CobwebError(
            f"column {column.name!r} is {column.kind.name}; only nominal values have probabilities"
        )
    return ValuePredictor(model, column).chances(rows)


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
    return isinstance(column.kind, Measured) and not column.guessed[0].kind.is_counted


def relevance(model: Model, name: Hashable | None) -> dict[Hashable, float]:
    params = params_for(model, learned_column(model, name))
    shares = by_column(model, params, params.explained / max(params.explained.sum(), 1e-300))
    return dict(sorted(shares.items(), key=lambda pair: -pair[1]))


def by_column(model: Model, params: LocalGPParams, by_axis: Floats) -> dict[Hashable, float]:
    shares = {column.name: 0.0 for column in model.schema.columns if column.weight > 0}
    for index, share in zip(params.space.features, by_axis.tolist(), strict=True):
        shares[model.schema.features[index].column] += share
    return shares


def impute(model: Model, table: Table) -> Table:
    model.require_rows()
    if library_of(table) == "scipy":
        return table.copy()  # what it lacks is zero, so it has no holes
    table = list(copies_of(table)) if type(table) is list else in_memory(table)
    schema = model.schema
    is_rows = type(table) is list
    frame = frame_of(table, schema.nesting, ReadContext(keeps_marks=True))
    present = names_for(schema, frame, learning=False).values()
    if not is_rows:
        schema.require_any_of(present)
        return with_fills(table, fills_for(model, frame))
    # Rows gain the keys that they lack, unless nearly all learned rows lack them too.
    absent = schema.by_name.keys() - present - schema.parents.keys()
    overall = describer_of(model).overall
    lacking = [
        c.name
        for c in schema.columns
        if c.name in absent and overall.known(c) >= LEAST_FILLED * overall.rows
    ]
    return with_fills(table, fills_for(model, frame.with_empty(lacking)))


def fills_for(
    model: Model, frame: Frame, inspect: Callable[[Rows], None] = lambda rows: None
) -> list[Fill]:
    """A guess for each hole in a learned column, as a cell for this frame."""
    model.require_rows()
    read = read_frame(model.schema, frame, learning=False)
    rows = encode_read(model.schema, frame, read)
    fills = []
    inspect(rows)
    for cells in read:
        column = model.schema[cells.name]
        holes = surely_missing(cells, len(frame))
        can_fill = cells.name not in model.schema.parents and len(holes) > 0
        if can_fill and has_learned(model, column) and column.kind.can_fill(example_in(cells)):
            guesses = predictor_for(model, column).guesses(take(rows, holes)).tolist()
            overall = describer_of(model).overall.distribution(column)
            fills.append(fill_for(cells, holes, [column.kind.as_fill(g, overall) for g in guesses]))
    return fills


def learned_column(model: Model, name: Hashable | None) -> Column:
    """By default, the target."""
    model.require_rows()
    if name is None and (name := model.schema.options.target) is None:
        raise CobwebError("name the column to predict, since the tree has no target")
    if name in model.schema.ignored:
        raise CobwebError(f"column {name!r} was not stored; carry it to make it predictable")
    column = model.schema[name]
    if not has_learned(model, column):
        raise no_values(name)
    return column


def has_learned(model: Model, column: Column) -> bool:
    """False if its rows have been forgotten, or if Ctrl-C came before the first was learned."""
    return all(model.hierarchy.has_learned(f.index, f.position) for f in column.guessed)
