"""The quick way to encode rows whose cells need no context, as `learn_one` usually gets them."""

from array import array
from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np

from cobweb.engine import Rows
from cobweb.engine.arrays import owners_of
from cobweb.schema.cells import ObjectCells
from cobweb.schema.columns import Schema
from cobweb.schema.context import Origin, hole_marks
from cobweb.schema.features import Feature
from cobweb.schema.frames import Row, cells_of
from cobweb.schema.kinds.base import Kind
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.reading import context_for, kind_for
from cobweb.schema.spelling.words import spelling
from cobweb.schema.values import UnusableError, Value, key_of, plain
from cobweb.support.limits import MAX_MAGNITUDE


def encode_plain_rows(
    schema: Schema, rows: list[Row], learning: bool, skip: Collection[Hashable]
) -> Rows | None:
    """None if any cell needs more care. The schema may have grown even so."""
    try:
        return _encode(
            schema, rows, learning, schema.ignored.union(skip) if skip else schema.ignored
        )
    except UnusableError:
        return None


def _encode(schema: Schema, rows: list[Row], learning: bool, skip: Collection[Hashable]) -> Rows:
    starts, slots = array("q", [0]), array("i")
    number_ends, positions, numbers = array("q", [0]), array("i"), array("d")
    features = schema.sole_features
    marks = hole_marks(schema.missing) if schema.missing is not None else ()
    for number, row in enumerate(rows):
        for name, cell in cells_of(row, number):
            if (skip and name in skip) or cell is None:
                continue
            if marks and _is_marked(cell, marks):
                continue
            if (feature := features.get(name)) is None:
                for feature, part in _parts(schema, name, cell, learning):
                    if feature.position >= 0:
                        positions.append(feature.position)
                        numbers.append(part)
                    else:
                        slots.append(
                            feature.slots.get(key_of(part))
                            or _new_slot(schema, feature, part, learning)
                        )
                continue
            if type(cell) is str and (slot := feature.slots.get(cell)):  # the two usual cases
                slots.append(slot)
                continue
            is_usual = (type(cell) is float or type(cell) is int) and abs(cell) <= MAX_MAGNITUDE
            if not is_usual or not feature.kind.takes_numbers:
                if (value := plain(cell)) is None:
                    continue
                (cell,) = feature.kind.parse(value)
            if feature.position >= 0:
                positions.append(feature.position)
                numbers.append(cell)
            else:
                slots.append(
                    feature.slots.get(key_of(cell)) or _new_slot(schema, feature, cell, learning)
                )
        starts.append(len(slots))
        number_ends.append(len(numbers))

    matrix = np.empty((len(rows), len(schema.measured)))
    if matrix.size:
        matrix.fill(np.nan)
        matrix[0 if len(rows) == 1 else owners_of(np.asarray(number_ends)), positions] = numbers
        if schema.reshaped:
            schema.with_twins(matrix)
    return Rows(np.frombuffer(starts, np.int64), np.frombuffer(slots, np.int32), matrix)


def _parts(schema: Schema, name: Hashable, cell: Any, learning: bool) -> list[tuple[Feature, Any]]:
    """For a cell of a column that is new or has several features: what each of them holds."""
    if (column := schema.by_name.get(name)) is None:
        is_loose = schema.made_from_file or not learning
        if isinstance(cell, Mapping | list) or (is_loose and schema.alias(name) is not None):
            raise UnusableError
        if not learning or plain(cell) is None:
            return []
        if is_loose:
            raise UnusableError
        column = schema.add_column(name, _kind_begun_by(schema, name, cell))
    if (value := plain(cell)) is None:
        return []
    pairs = zip(column.features, column.kind.parse(value), strict=True)
    return [(feature, part) for feature, part in pairs if part is not None]


def _kind_begun_by(schema: Schema, name: Hashable, cell: Any) -> Kind:
    if type(cell) in (str, bool):  # a stream's text shows no other kind
        return schema.kind_of(name) or Nominal()
    context = context_for(schema, name, Origin(), learning=True)
    return kind_for(schema, ObjectCells((name,), [cell]), context)


def _new_slot(schema: Schema, feature: Feature, value: Value, learning: bool) -> int:
    if learning and not schema.made_from_file:
        return schema.slot_of(feature, value, learning)
    could_be_known = feature.vocabulary.spellings().find(value, any_case=True) is not None
    if learning or could_be_known or spelling(value) in hole_marks(schema.missing):
        raise UnusableError
    return schema.slot_of(feature, value, learning)


def _is_marked(cell: Any, marks: Collection[Any]) -> bool:
    value = plain(cell)
    return value is None or key_of(value) in marks
