"""Guessing a column from the others, and filling a table's holes."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import Floats, Ints, Rows
from cobweb.engine.arrays import take
from cobweb.errors import CobwebError
from cobweb.model import Model
from cobweb.schema.columns import Column, Feature
from cobweb.schema.context import Origin
from cobweb.schema.encoding import encode_read
from cobweb.schema.filling import Fill, fill_for, sure_holes, with_fills
from cobweb.schema.frames import Frame, Table, copies_of, frame_of, in_memory
from cobweb.schema.kinds.base import typed_array
from cobweb.schema.reading import names_for, read_frame
from cobweb.schema.values import Value


def predict_column(model: Model, table: Table, name: Hashable) -> NDArray[Any]:
    column = _learned_column(model, name)
    return _guesses(model, model.query(table, skip=(column.name,)), column)


def predict_column_proba(model: Model, table: Table, name: Hashable) -> tuple[list[Value], Floats]:
    column = _learned_column(model, name)
    rows = model.query(table, skip=(column.name,))
    feature = model.schema.sole_features.get(column.name)
    if feature is None or not feature.kind.is_counted:
        raise CobwebError(
            f"column {name!r} is {column.kind.name}; only nominal values have probabilities"
        )
    slots = _slots_in_order(model, feature)
    chances = np.empty((len(rows.numbers), len(slots)))
    model.queries.chances(rows, slots, chances.__setitem__)
    return [model.schema.slot_value[slot] for slot in slots], chances


def impute(model: Model, table: Table) -> Table:
    model.require_rows()
    table = list(copies_of(table)) if type(table) is list else in_memory(table)
    schema, is_rows = model.schema, type(table) is list
    frame = frame_of(table, schema.options.named(), Origin(keeps_marks=True))
    present = names_for(schema, frame, learning=False).values()
    if not is_rows:
        schema.require_any_of(present)
        return with_fills(table, fills_for(model, frame))
    absent = schema.by_name.keys() - present  # rows gain the keys that they lack
    lacking = [column.name for column in schema.columns if column.name in absent]
    return with_fills(table, fills_for(model, frame.with_empty(lacking)))


def fills_for(model: Model, frame: Frame) -> list[Fill]:
    """A guess for each hole in a learned column, as a cell for this frame."""
    model.require_rows()
    read = read_frame(model.schema, frame, learning=False)
    rows, fills = encode_read(model.schema, frame, read), []
    for cells in read:
        column, holes = model.schema[cells.name], sure_holes(cells, len(frame))
        if len(holes) and _has_learned(model, column):
            guesses = _guesses(model, take(rows, holes), column).tolist()
            fills.append(fill_for(cells, holes, guesses))
    return fills


def _learned_column(model: Model, name: Hashable) -> Column:
    model.require_rows()
    if name in model.schema.ignored:
        raise CobwebError(f"column {name!r} was not stored; carry it to make it predictable")
    column = model.schema[name]
    if not _has_learned(model, column):
        raise CobwebError(f"no value of column {name!r} has been learned")
    return column


def _has_learned(model: Model, column: Column) -> bool:
    """False only where Ctrl-C came between meeting a column and learning a row that has it."""
    return all(model.hierarchy.has_learned(f.index, f.position) for f in column.features)


def _guesses(model: Model, rows: Rows, column: Column) -> NDArray[Any]:
    guesses = [
        _likeliest(model, rows, feature)
        if feature.kind.is_counted
        else model.queries.means(rows, feature.position)
        for feature in column.features
    ]
    return np.asarray(column.kind.array_of(guesses))


def _likeliest(model: Model, rows: Rows, feature: Feature) -> NDArray[Any]:
    slots, best = _slots_in_order(model, feature), np.empty(len(rows.numbers), np.int64)

    def receive(block: slice, chances: Floats) -> None:
        best[block] = chances.argmax(axis=1)

    model.queries.chances(rows, slots, receive)
    return np.asarray(typed_array(model.schema.slot_value[slot] for slot in slots)[best])


def _slots_in_order(model: Model, feature: Feature) -> Ints:
    """Sorted by value, so that ties do not depend on the order of learning."""

    def order(slot: int) -> tuple[str, Value]:
        value = model.schema.slot_value[slot]
        return ("", value) if type(value) in (int, float) else (type(value).__name__, str(value))

    return np.array(sorted(feature.slots.values(), key=order))
