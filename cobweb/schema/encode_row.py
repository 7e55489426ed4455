"""Fast paths that encode dicts without making a frame, as `learn_one` needs.

`RowEncoder` takes rows of known values, with no loop in Python over their cells. The
functions take *plain* rows, whose cells can each be read without the rest of their column. Both
give None for any other row, which must then go through `encode.encode`.
"""

import math
from array import array
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from enum import Enum, auto
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np

from cobweb.engine import Rows
from cobweb.parse.words import spelling
from cobweb.schema.context import missing_marks
from cobweb.schema.encode_members import (
    holds_members,
    may_learn_words,
    members_in,
    slots_of_set,
    slots_of_text,
)
from cobweb.schema.features import Column, Feature
from cobweb.schema.inference import context_for, kind_for
from cobweb.schema.kinds.base import Kind
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.kinds.text import Text
from cobweb.schema.kinds.vector import Vector
from cobweb.schema.kinds.words import IN_FIGURES
from cobweb.schema.schema import Schema
from cobweb.support.validation import MAX_MAGNITUDE
from cobweb.tables.cells import ObjectCells
from cobweb.tables.frames import Row, cells_of
from cobweb.tables.read_context import ReadContext
from cobweb.values import UnusableError, Value, key_of, plain

Encoded = tuple[list[int], list[float]]  # a row's slots, and its numbers by position

_Getter = Callable[[Any], Sequence[Any]]

_NUMBER_TYPES = frozenset((int, float))
_MOST_LAYOUTS = 64  # sparse rows may each have other keys


class Use(Enum):
    """What a row is encoded for."""

    QUERY = auto()
    LEARN = auto()
    LEARN_KNOWN = auto()  # and give up at any new value or column, but for a text's words


def encode_plain_rows(
    schema: Schema, rows: list[Row], learning: bool, skip: Collection[Hashable]
) -> Rows | None:
    """Encode rows, or return None if one is not plain. The schema may have grown even so."""
    starts = array("q", [0])
    slots = array("i")
    widths = array("i")
    numbers = array("d")
    skip = schema.ignored.union(skip)
    use = Use.LEARN if learning else Use.QUERY
    try:
        for number, row in enumerate(rows):
            row_slots, row_numbers = _encode(schema, cells_of(row, number), use, skip)
            slots.fromlist(row_slots)
            numbers.fromlist(row_numbers)
            starts.append(len(slots))
            widths.append(len(row_numbers))
    except UnusableError:
        return None
    matrix = np.full((len(rows), len(schema.measured)), np.nan)
    # An earlier row lacks the features that later rows brought.
    is_filled = np.arange(len(schema.measured)) < np.asarray(widths)[:, None]
    matrix[is_filled] = numbers
    return Rows(
        np.frombuffer(starts, np.int64),
        np.frombuffer(slots, np.int32),
        schema.with_transformed(matrix),
    )


def encode_plain_row(
    schema: Schema, row: Row, use: Use, skip: Collection[Hashable] = ()
) -> Encoded | None:
    """Encode one row, or return None if it is not plain."""
    skip = schema.ignored.union(skip) if skip else schema.ignored
    try:
        slots, numbers = _encode(schema, cells_of(row, 0), use, skip)
    except UnusableError:
        return None
    return slots, schema.add_transformed(numbers)


def _encode(
    schema: Schema, cells: Iterable[tuple[Any, Any]], use: Use, skip: Collection[Hashable]
) -> Encoded:
    """Encode a row's (name, cell) pairs, or raise UnusableError if they are not plain."""
    features = schema.sole_features
    slots = []
    numbers = [math.nan] * len(schema.measured)
    with_members = []
    if skip:
        cells = [(name, cell) for name, cell in cells if name not in skip]
    if schema.missing is not None:
        marks = missing_marks(schema.missing)
        cells = [(name, cell) for name, cell in cells if not _is_missing(cell, marks)]
    for name, cell in cells:
        if feature := features.get(name):  # the two usual cases come first
            cell_type = type(cell)
            if cell_type is str:
                if slot := feature.slots.get(cell):
                    slots.append(slot)
                    continue
            elif (
                (cell_type is float or cell_type is int)
                and feature.kind.takes_numbers
                and not abs(cell) > MAX_MAGNITUDE  # which lets NaN through
            ):
                numbers[feature.position] = cell
                continue
        if cell is None:
            continue
        column = schema.by_name.get(name) or _new_column(schema, name, cell, use)
        if column is None:
            continue
        if holds_members(schema, column) and not isinstance(cell, float):
            with_members.append((column, cell))
            continue
        for feature, part in _parts(column, cell):
            if feature.position < 0:
                slot = feature.slots.get(key_of(part))
                slots.append(slot or _new_slot(schema, feature, part, use))
            else:
                numbers += [math.nan] * (len(schema.measured) - len(numbers))
                numbers[feature.position] = part
    if with_members:
        numbers += [math.nan] * (len(schema.measured) - len(numbers))
        _add_members(schema, with_members, use, slots, numbers)
    return slots, numbers


def _new_column(schema: Schema, name: Hashable, cell: Any, use: Use) -> Column | None:
    """Add the column that a cell brings. None if the cell is to be passed over."""
    matches_loosely = schema.made_from_file or use is Use.QUERY
    if isinstance(cell, Mapping | list) or (matches_loosely and schema.alias(name) is not None):
        raise UnusableError
    if use is Use.QUERY or plain(cell) is None:
        return None
    if matches_loosely or use is Use.LEARN_KNOWN:
        raise UnusableError
    kind = _kind_from_first_cell(schema, name, cell)
    if isinstance(kind, Vector):  # whose features depend on its length
        raise UnusableError
    return schema.add_column(name, kind)


def _parts(column: Column, cell: Any) -> list[tuple[Feature, Any]]:
    """What each of a column's features holds for a cell."""
    value = plain(cell)
    if value is None:
        return []
    pairs = zip(column.features, column.kind.parse(value), strict=True)
    parts = [(feature, part) for feature, part in pairs if part is not None]
    return [*parts, (column.words, IN_FIGURES)] if column.words else parts


def _add_members(
    schema: Schema,
    cells: list[tuple[Column, Any]],
    use: Use,
    slots: list[int],
    numbers: list[float],
) -> None:
    """Add a row's sets and texts to its slots, and their sizes to its numbers.

    This comes last, and texts last of all, since nothing may fail once their words are counted.
    """
    texts: list[tuple[Column, Any]] = []
    for column, cell in cells:
        members = members_in(column, cell)
        if not isinstance(column.kind, Text):
            found = slots_of_set(schema, column, members, may_grow=use is Use.LEARN)
            numbers[column.features[1].position] = len(found)
            slots += found
        elif use is Use.QUERY or (use is Use.LEARN_KNOWN and may_learn_words(schema, column)):
            texts.append((column, members))
        else:
            raise UnusableError  # a later row of the table may yet fail
    for column, words in texts:
        found = slots_of_text(schema, column, words, learning=use is not Use.QUERY)
        numbers[column.features[1].position] = len(found)
        slots += found


def _kind_from_first_cell(schema: Schema, name: Hashable, cell: Any) -> Kind:
    if type(cell) in (str, bool):  # a stream's text shows no other kind
        return schema.kind_of(name) or Nominal()
    context = context_for(schema, name, ReadContext(), learning=True)
    return kind_for(schema, ObjectCells((name,), [cell]), context)


def _new_slot(schema: Schema, feature: Feature, value: Value, use: Use) -> int:
    """The slot of a value that the feature does not have in this spelling."""
    if use is Use.LEARN and not schema.made_from_file:
        return schema.slot_of(feature, value, learning=True)
    if use is not Use.QUERY:
        raise UnusableError
    could_be_known = feature.vocabulary.spellings().find(value, any_case=True) is not None
    if could_be_known or spelling(value) in missing_marks(schema.missing):
        raise UnusableError
    return schema.slot_of(feature, value, learning=False)


def _is_missing(cell: Any, marks: Collection[Value]) -> bool:
    value = plain(cell)
    return value is None or key_of(value) in marks


class _Layout(NamedTuple):
    """How to read the dicts that have certain keys."""

    get_texts: _Getter
    lookups: list[dict[Hashable, int]]  # for each of those texts
    get_numbers: _Getter
    by_position: _Getter | None  # of those numbers and then a NaN; None if they are in place
    with_members: list[Column]  # of sets and of text


class RowEncoder:
    """Encodes a dict that holds only numbers, known categories, sets and text."""

    def __init__(self, schema: Schema, use: Use, without: Column | None = None) -> None:
        self._schema = schema
        self._use = use
        self._without = without
        self._n_features = 0
        self._layouts: dict[tuple[Hashable, ...], _Layout | None] = {}

    def encode(self, row: Row) -> Encoded | None:
        """Encode such a row, or return None for any other."""
        schema = self._schema
        if type(row) is not dict or schema.missing is not None:
            return None
        if len(schema.features) != self._n_features:
            self._layouts.clear()
            self._n_features = len(schema.features)
        names = tuple(row)
        layout = self._layouts.get(names) or self._new_layout(names)
        if layout is None:
            return None
        get_texts, lookups, get_numbers, by_position, with_members = layout
        try:
            texts = get_texts(row)
            "".join(texts)  # raises unless all are text; True would be taken for 1
            slots = list(map(dict.__getitem__, lookups, texts))
            if not schema.measured:
                return slots, []
            numbers = get_numbers(row)
            are_numbers = _NUMBER_TYPES.issuperset(map(type, numbers))
            if not (are_numbers and math.hypot(*numbers) <= MAX_MAGNITUDE):
                return None
            if by_position is None:
                return slots, list(numbers)
            placed = list(by_position((*numbers, math.nan)))
            if with_members:
                cells = [(column, row[column.name]) for column in with_members]
                _add_members(schema, cells, self._use, slots, placed)
        except (KeyError, TypeError, OverflowError, UnusableError):
            return None
        return slots, schema.add_transformed(placed)

    def _new_layout(self, names: tuple[Hashable, ...]) -> _Layout | None:
        """None if one of these columns is new, or of some other kind."""
        if names not in self._layouts and len(self._layouts) < _MOST_LAYOUTS:
            self._layouts[names] = self._layout_of(names)
        return self._layouts.get(names)

    def _layout_of(self, names: tuple[Hashable, ...]) -> _Layout | None:
        schema = self._schema
        used = [schema.by_name.get(name) for name in names if name not in schema.ignored]
        columns = [column for column in used if column and column is not self._without]
        with_members = [column for column in columns if holds_members(schema, column)]
        sole = list(filter(None, (schema.sole_features.get(column.name) for column in columns)))
        counted = [feature for feature in sole if feature.position < 0]
        measured = [feature for feature in sole if feature.kind.takes_numbers]
        if len(counted) + len(measured) + len(with_members) < len(used):
            return None
        counted.sort(key=attrgetter("index"))
        measured.sort(key=attrgetter("index"))
        index_of = {feature.position: index for index, feature in enumerate(measured)}
        places = [index_of.get(position, -1) for position in range(len(schema.measured))]
        return _Layout(
            get_texts=_getter([feature.column for feature in counted]),
            lookups=[feature.slots for feature in counted],
            get_numbers=_getter([feature.column for feature in measured]),
            by_position=_getter(places) if -1 in places else None,
            with_members=with_members,
        )


def _getter(keys: Sequence[Hashable]) -> _Getter:
    """Like `itemgetter`, but it gives a sequence even for one key or none."""
    if len(keys) > 1:
        return itemgetter(*keys)
    if keys:
        key = keys[0]
        return lambda row: (row[key],)
    return lambda row: ()
