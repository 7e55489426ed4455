"""The quick way to encode rows whose cells need no context, as `learn_one` usually gets them."""

import math
from array import array
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from enum import Enum, auto
from operator import itemgetter
from typing import Any

import numpy as np

from cobweb.engine import Rows
from cobweb.parse.words import spelling
from cobweb.schema.context import missing_marks
from cobweb.schema.features import Column, Feature
from cobweb.schema.inference import context_for, kind_for
from cobweb.schema.kinds.base import Kind
from cobweb.schema.kinds.multivalued import Multivalued
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.schema import Schema
from cobweb.support.validation import MAX_MAGNITUDE
from cobweb.tables.cells import ObjectCells
from cobweb.tables.frames import Row, cells_of
from cobweb.tables.read_context import ReadContext
from cobweb.values import UnusableError, Value, key_of, plain

Encoded = tuple[list[int], list[float]]  # a row's slots, and its numbers by position


class Use(Enum):
    QUERY = auto()
    LEARN = auto()
    LEARN_KNOWN = auto()  # and give up at any new value or column


def encode_plain_rows(
    schema: Schema, rows: list[Row], learning: bool, skip: Collection[Hashable]
) -> Rows | None:
    """None if any cell needs more care. The schema may have grown even so."""
    starts = array("q", [0])
    slots = array("i")
    widths = array("i")
    numbers = array("d")
    skip = schema.ignored.union(skip)
    use = Use.LEARN if learning else Use.QUERY
    try:
        for number, row in enumerate(rows):
            its_slots, its_numbers = _encode(schema, cells_of(row, number), use, skip)
            slots.fromlist(its_slots)
            numbers.fromlist(its_numbers)
            starts.append(len(slots))
            widths.append(len(its_numbers))
    except UnusableError:
        return None
    matrix = np.full((len(rows), len(schema.measured)), np.nan)
    matrix[np.arange(len(schema.measured)) < np.asarray(widths)[:, None]] = numbers
    return Rows(
        np.frombuffer(starts, np.int64),
        np.frombuffer(slots, np.int32),
        schema.with_transformed(matrix),
    )


def encode_plain_row(
    schema: Schema, row: Row, use: Use, skip: Collection[Hashable] = ()
) -> Encoded | None:
    """None if any cell needs more care."""
    skip = schema.ignored.union(skip) if skip else schema.ignored
    try:
        slots, numbers = _encode(schema, cells_of(row, 0), use, skip)
    except UnusableError:
        return None
    return slots, schema.add_transformed(numbers)


def _encode(
    schema: Schema, cells: Iterable[tuple[Any, Any]], use: Use, skip: Collection[Hashable]
) -> Encoded:
    features = schema.sole_features
    slots = []
    numbers = [math.nan] * len(schema.measured)
    marks = missing_marks(schema.missing) if schema.missing is not None else ()
    if skip or marks:
        cells = [(n, c) for n, c in cells if n not in skip and not (marks and _is_marked(c, marks))]
    for name, cell in cells:
        if feature := features.get(name):  # the two usual cases come first
            if (held := type(cell)) is str:
                if slot := feature.slots.get(cell):
                    slots.append(slot)
                    continue
            elif (
                (held is float or held is int)
                and feature.kind.takes_numbers
                and not abs(cell) > MAX_MAGNITUDE
            ):
                numbers[feature.position] = cell
                continue
        for feature, part in _parts(schema, name, cell, use) if cell is not None else ():
            if feature.position < 0:
                slot = feature.slots.get(key_of(part))
                slots.append(slot or _new_slot(schema, feature, part, use))
            else:
                numbers += [math.nan] * (len(schema.measured) - len(numbers))
                numbers[feature.position] = part
    return slots, numbers


def _parts(schema: Schema, name: Hashable, cell: Any, use: Use) -> list[tuple[Feature, Any]]:
    """What each of a column's features holds for a cell. The column may be new."""
    if (column := schema.by_name.get(name)) is None:
        is_loose = schema.made_from_file or use is Use.QUERY
        if isinstance(cell, Mapping | list) or (is_loose and schema.alias(name) is not None):
            raise UnusableError
        if use is Use.QUERY or plain(cell) is None:
            return []
        if is_loose or use is Use.LEARN_KNOWN:
            raise UnusableError
        column = schema.add_column(name, _kind_begun_by(schema, name, cell))
    if isinstance(column.kind, Multivalued) and not isinstance(cell, float):
        if name in schema.parents.values():  # an empty list may stand for no parts
            raise UnusableError
        return _known_members(column, column.kind.members_in(cell))
    if (value := plain(cell)) is None:
        return []
    pairs = zip(column.features, column.kind.parse(value), strict=True)
    return [(feature, part) for feature, part in pairs if part is not None]


def _known_members(column: Column, members: Iterable[Value]) -> list[tuple[Feature, Any]]:
    """A new member may be a known one in another spelling, which only its column can tell."""
    (feature, size) = column.features
    distinct = dict.fromkeys(members)
    if not distinct.keys() <= feature.slots.keys():
        raise UnusableError
    return [*((feature, member) for member in distinct), (size, len(distinct))]


def _kind_begun_by(schema: Schema, name: Hashable, cell: Any) -> Kind:
    if type(cell) in (str, bool):  # a stream's text shows no other kind
        return schema.kind_of(name) or Nominal()
    context = context_for(schema, name, ReadContext(), learning=True)
    return kind_for(schema, ObjectCells((name,), [cell]), context)


def _new_slot(schema: Schema, feature: Feature, value: Value, use: Use) -> int:
    if use is Use.LEARN and not schema.made_from_file:
        return schema.slot_of(feature, value, learning=True)
    if use is not Use.QUERY:
        raise UnusableError
    could_be_known = feature.vocabulary.spellings().find(value, any_case=True) is not None
    if could_be_known or spelling(value) in missing_marks(schema.missing):
        raise UnusableError
    return schema.slot_of(feature, value, learning=False)


def _is_marked(cell: Any, marks: Collection[Any]) -> bool:
    value = plain(cell)
    return value is None or key_of(value) in marks


# The quickest way to encode one row: with no loop in Python over its cells.

_NUMBERS = frozenset((int, float))


class RowEncoder:
    """A usual row is a dict that has every column, with only numbers and texts that are known."""

    def __init__(self, schema: Schema, without: Column | None = None) -> None:
        self._schema = schema
        self._without = without
        self._features = 0
        self._is_possible = False

    def _take_in_features(self) -> None:
        schema = self._schema
        columns = [column for column in schema.columns if column is not self._without]
        sole = [c.features[0] for c in columns if c.name in schema.sole_features]
        counted = [feature for feature in sole if feature.position < 0]
        measured = [feature for feature in sole if feature.kind.takes_numbers]
        self._lookups = [feature.slots for feature in counted]
        # Any other place, such as a twin's, is filled from a NaN after the row's own numbers.
        places = {feature.position: place for place, feature in enumerate(measured)}
        self._placed = _getter([places.get(at, -1) for at in range(len(schema.measured))])
        self._texts, self._numbers = (_getter([f.column for f in fs]) for fs in (counted, measured))
        self._columns = len(counted) + len(measured)
        self._is_possible = self._columns == len(columns)
        self._features = len(schema.features)

    def encode(self, row: Row) -> Encoded | None:
        schema = self._schema
        if (
            type(row) is not dict
            or len(row) + 1 < len(schema.columns)
            or schema.missing is not None
        ):
            return None
        if len(schema.features) != self._features:
            self._take_in_features()
        if not self._is_possible:
            return None
        extra = len(row) - self._columns
        if extra and extra != len(schema.ignored.intersection(row)):
            return None
        try:
            texts = self._texts(row)
            numbers = self._numbers(row)
            "".join(texts)  # or True would be taken for 1
            slots = list(map(dict.__getitem__, self._lookups, texts))
            if not schema.measured:
                return slots, []
            if not (
                _NUMBERS.issuperset(map(type, numbers)) and math.hypot(*numbers) <= MAX_MAGNITUDE
            ):
                return None
        except (KeyError, TypeError, OverflowError):
            return None
        if len(numbers) == len(schema.measured):
            return slots, list(numbers)
        return slots, schema.add_transformed(list(self._placed((*numbers, math.nan))))


def _getter(names: list[Hashable]) -> Callable[[Any], Sequence[Any]]:
    return itemgetter(*names) if len(names) > 1 else lambda row: [row[name] for name in names]
