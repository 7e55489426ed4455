"""Guessing a column from the others, and filling a table's holes."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import Floats, Ints, Rows
from cobweb.engine.arrays import take
from cobweb.errors import CobwebError
from cobweb.model import Model
from cobweb.schema.context import Origin
from cobweb.schema.encoding import encode_read
from cobweb.schema.features import Column, Feature
from cobweb.schema.filling import Fill, example_in, fill_for, sure_holes, with_fills
from cobweb.schema.frames import Frame, Table, copies_of, frame_of, in_memory, library_of
from cobweb.schema.kinds.base import typed_array
from cobweb.schema.reading import names_for, read_frame
from cobweb.schema.values import Value
from cobweb.views.concept import describer_of


def predict_column(model: Model, table: Table, name: Hashable) -> NDArray[Any]:
    column = _learned_column(model, name)
    return _guesses(model, model.query(table, skip=(column.name,)), column)


def predict_column_proba(model: Model, table: Table, name: Hashable) -> tuple[list[Value], Floats]:
    column = _learned_column(model, name)
    rows = model.query(table, skip=(column.name,))
    feature, *others = column.guessed
    if others or not feature.kind.is_counted:
        raise CobwebError(
            f"column {name!r} is {column.kind.name}; only nominal values have probabilities"
        )
    slots = _slots_in_order(model, feature)
    chances = np.empty((len(rows.numbers), len(slots)))
    _chances(model, rows, feature, slots, chances.__setitem__)
    return [model.schema.slot_value[slot] for slot in slots], chances


def impute(model: Model, table: Table) -> Table:
    model.require_rows()
    if library_of(table) == "scipy":
        return table.copy()  # what it lacks is zero, so it has no holes
    table = list(copies_of(table)) if type(table) is list else in_memory(table)
    schema, is_rows = model.schema, type(table) is list
    frame = frame_of(table, schema.nesting, Origin(keeps_marks=True))
    present = names_for(schema, frame, learning=False).values()
    if not is_rows:
        schema.require_any_of(present)
        return with_fills(table, fills_for(model, frame))
    absent = (
        schema.by_name.keys() - present - schema.parents.keys()
    )  # rows gain the keys that they lack
    lacking = [column.name for column in schema.columns if column.name in absent]
    return with_fills(table, fills_for(model, frame.with_empty(lacking)))


def fills_for(
    model: Model, frame: Frame, inspect: Callable[[Rows], None] = lambda rows: None
) -> list[Fill]:
    """A guess for each hole in a learned column, as a cell for this frame."""
    model.require_rows()
    read = read_frame(model.schema, frame, learning=False)
    rows, fills = encode_read(model.schema, frame, read), []
    inspect(rows)
    for cells in read:
        column, holes = model.schema[cells.name], sure_holes(cells, len(frame))
        can_fill = cells.name not in model.schema.parents and len(holes) > 0
        if can_fill and _has_learned(model, column) and column.kind.can_fill(example_in(cells)):
            guesses = _guesses(model, take(rows, holes), column).tolist()
            overall = describer_of(model).overall.distribution(column)
            fills.append(fill_for(cells, holes, [column.kind.as_fill(g, overall) for g in guesses]))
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
    return all(model.hierarchy.has_learned(f.index, f.position) for f in column.guessed)


def _guesses(model: Model, rows: Rows, column: Column) -> NDArray[Any]:
    guesses = [
        _likeliest(model, rows, feature)
        if feature.kind.is_counted
        else _expected(model, rows, feature)
        for feature in column.guessed
    ]
    return np.asarray(column.kind.array_of(guesses))


def _expected(model: Model, rows: Rows, feature: Feature) -> Floats:
    """In an uneven column, a few huge neighbours would pull the plain mean far from all others."""
    if (
        not feature.twin
        or not feature.shape
        or not model.hierarchy.has_learned(0, feature.twin.position)
    ):
        return model.queries.means(rows, feature.position)
    guesses = feature.shape.inverse(model.queries.means(rows, feature.twin.position))
    guesses = usual = guesses.clip(*model.hierarchy.ranges[:, feature.position])
    if feature.shape.apart:
        means = model.queries.means(rows, feature.position)
        for value in feature.shape.apart:  # if most like rows have it, the plain mean lies near it
            guesses = np.where(abs(means - value) < abs(usual - value) / 3, value, guesses)
    return guesses


def _likeliest(model: Model, rows: Rows, feature: Feature) -> NDArray[Any]:
    """Each row's likeliest value or, for sets, as many of the likeliest as it should have."""
    slots = _slots_in_order(model, feature)
    values = typed_array(model.schema.slot_value[slot] for slot in slots)
    best = np.empty(len(rows.numbers), object if feature.kind.is_several else values.dtype)

    def receive(block: slice, chances: Floats) -> None:
        if not feature.kind.is_several:
            best[block] = values[chances.argmax(axis=1)]
            return
        for row, each in enumerate(chances, block.start):
            best[row] = values[np.argsort(-each, kind="stable")[: round(each.sum())]].tolist()

    _chances(model, rows, feature, slots, receive)
    return best


def _chances(
    model: Model,
    rows: Rows,
    feature: Feature,
    slots: Ints,
    receive: Callable[[slice, Floats], None],
) -> None:
    """The chances of a set's values add up to its size, not to 1."""
    if not feature.kind.is_several:
        return model.queries.chances(rows, slots, receive)
    sizes = model.queries.means(rows, model.schema[feature.column].features[1].position)
    return model.queries.chances(
        rows,
        slots,
        lambda block, shares: receive(block, np.minimum(shares * sizes[block, None], 1)),
    )


def _slots_in_order(model: Model, feature: Feature) -> Ints:
    """Sorted by value, so that ties do not depend on the order of learning."""

    def order(slot: int) -> tuple[str, Value]:
        value = model.schema.slot_value[slot]
        return ("", value) if type(value) in (int, float) else (type(value).__name__, str(value))

    return np.array(sorted(feature.slots.values(), key=order))
