"""Turning any table into the engine's `Rows`."""

from collections.abc import Collection, Hashable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cobweb.engine import MISSING, Floats, Ints, Rows
from cobweb.engine.arrays import starts_of
from cobweb.schema.encode_row import encode_plain_rows
from cobweb.schema.features import Column, Feature, vectors_of
from cobweb.schema.inference import ReadColumn, names_for, read_frame
from cobweb.schema.kinds.words import tell_of_unreadable
from cobweb.schema.row_weights import weights_of
from cobweb.schema.schema import Schema
from cobweb.schema.vectors import Directions
from cobweb.schema.vocabulary import Waiting, common_in_table
from cobweb.support.validation import MAX_VALUES
from cobweb.tables.cells import Coded, Listed
from cobweb.tables.frames import Frame, Table, as_learned, frame_of, in_memory, names_in
from cobweb.values import key_of, value_under

_MOST_VALUES_REMEMBERED = 50_000  # by `typed_table`
_MOST_WORDS_AWAITED = 1000  # in one column
_MOST_NUMBERS_IN_CACHE = 500_000


class _CountedCells(NamedTuple):
    feature: Feature
    coded: Coded
    rows: Ints | None  # the row of each cell; None if there is one cell for each row


class _MeasuredCells(NamedTuple):
    feature: Feature
    numbers: Floats
    rows: Ints | None


def encode(
    schema: Schema, table: Table, *, learning: bool, skip: Collection[Hashable] = ()
) -> Rows:
    """Encode a whole table. If `learning`, the schema grows, unless this raises."""
    if type(table) is not list:
        table = as_learned(in_memory(table), schema.by_name)
    is_list_of_rows = type(table) is list
    extent = schema.extent
    try:
        if learning and not schema.columns and schema.options.named():
            schema.options.refuse_near_misses(names_in(table))
        if is_list_of_rows:
            rows = encode_plain_rows(schema, table, learning, skip)
            if rows is not None:
                if learning:
                    weights_of(schema, rows)
                return rows
            if learning:
                schema.shrink_to(extent)
        frame = frame_of(table, schema.nesting)
        if not learning and not is_list_of_rows:
            schema.require_any_of(names_for(schema, frame, learning).values())
        rows = encode_read(schema, frame, read_frame(schema, frame, learning=learning, skip=skip))
        if learning:  # even if no cell was read
            weights_of(schema, rows)
        return rows
    except BaseException:
        if learning:
            schema.shrink_to(extent)
        raise


def encode_read(schema: Schema, frame: Frame, read: list[ReadColumn]) -> Rows:
    """Encode a frame whose columns have been read. If that was to learn, the schema grows."""
    learning = any(column.context.learning for column in read)
    is_first_table = not schema.columns
    counted: list[_CountedCells] = []
    measured: list[_MeasuredCells] = []
    directed: list[tuple[Column, Directions, Ints | None]] = []
    for name, cells, context, kind, parts, strays in read:
        tell_of_unreadable(cells, context)
        column = schema.by_name.get(name) or schema.add_column(name, kind)
        if strays and strays.words:
            counted.append(_CountedCells(schema.words_of(column), strays.words, cells.rows))
        if cells.parent is not None and learning:
            schema.parents[name] = cells.parent
        if isinstance(parts[0], Listed):
            listed = parts[0]
            member_feature, size_feature = column.features
            sees_many_rows = context.read_context.infers_from_text or context.is_file
            is_whole_column = sees_many_rows and not (
                context.vocabularies or context.read_context.is_stream
            )
            members, places = _members(schema, member_feature, listed, learning, is_whole_column)
            member_rows = places if cells.rows is None else cells.rows[places]
            counted.append(_CountedCells(member_feature, members, member_rows))
            sizes = np.where(listed.is_known, np.bincount(places, minlength=len(cells)), np.nan)
            measured.append(_MeasuredCells(size_feature, sizes, cells.rows))
            continue
        if isinstance(parts[0], Directions):
            directed.append((column, parts[0], cells.rows))
            parts = parts[1:]
        for feature, part in zip(
            column.features[len(column.features) - len(parts) :], parts, strict=True
        ):
            if isinstance(part, Coded):
                counted.append(_CountedCells(feature, part, cells.rows))
            else:
                measured.append(_MeasuredCells(feature, np.asarray(part), cells.rows))
    numbers = _number_matrix(schema, frame.length, measured)
    for column, directions, rows in directed:
        where = slice(None) if rows is None else rows
        numbers[where, column.features[0].position] = directions.keys
        numbers[where, column.axis_positions] = vectors_of(column).axes.coordinates(directions)
    starts, slots = _slots(schema, frame.length, counted, learning)
    if learning:
        weights_of(schema, Rows(starts, slots, numbers))  # only after this can nothing fail
        for name, _, context, kind, _, strays in read:
            column = schema[name]
            column.kind = kind
            if strays:
                has_room = len(column.met) < _MOST_WORDS_AWAITED
                column.met = strays.waiting + column.met if has_room else strays.waiting
            schema.missing = context.missing
            schema.keep_case = context.keep_case
        for column, directions, _ in directed:
            vectors_of(column).expect(directions)
        if is_first_table and frame.read_context.is_file:
            schema.made_from_file = True
    return Rows(starts, slots, schema.with_transformed(numbers))


def typed_table(schema: Schema, frame: Frame) -> pa.Table:
    """A frame's values as their kinds read them. The schema learns how, but not every value."""
    read = read_frame(schema, frame, learning=True)
    n_slots = len(schema.slot_value)
    encode_read(schema, frame, read)
    if n_slots > _MOST_VALUES_REMEMBERED:
        schema.shrink_to((len(schema.columns), n_slots))
    names = [name for name in schema.match(frame.names).values() if name not in schema.ignored]
    arrays = dict.fromkeys(names, pa.nulls(len(frame)))
    for column in read:
        arrays[column.name] = column.as_arrow(len(frame))
    return pa.table({str(name): array for name, array in arrays.items()})


def _members(
    schema: Schema, feature: Feature, listed: Listed, learning: bool, is_whole_column: bool
) -> tuple[Coded, Ints]:
    """The members of sets or texts that count, once for each cell, and the index of that cell.

    A value that was never learned tells nothing, and so is left out.
    """
    is_kept = np.ones(len(listed.codes), bool)
    if learning and listed.is_ordinary is not None:
        waiting = schema.waiting.setdefault(feature.column, Waiting())
        if is_whole_column:
            is_kept = common_in_table(listed)
            waiting.texts += int(listed.is_known.sum())
        else:
            is_kept = waiting.admit(listed, feature.vocabulary)

    code_of_key: dict[Hashable, int] = {}
    new_codes = np.full(len(listed.values), -1)
    for code in np.flatnonzero(np.bincount(listed.codes[is_kept])).tolist():
        value = listed.values[code]
        if value not in feature.vocabulary:
            value = schema.masked(feature, value)
        if value is not None and (learning or value in feature.vocabulary):
            new_codes[code] = code_of_key.setdefault(key_of(value), len(code_of_key))
    codes = new_codes[listed.codes]

    n_values = max(len(code_of_key), 1)
    pairs = listed.places * n_values + codes
    places, codes = np.divmod(np.unique(pairs[is_kept & (codes >= 0)]), n_values)
    return Coded(list(map(value_under, code_of_key)), codes), places


def _number_matrix(schema: Schema, n_rows: int, measured: list[_MeasuredCells]) -> Floats:
    """[row, position], with NaN for a missing value."""
    # While it fits in the cache, a matrix is quickest to fill by columns and then turn.
    is_small = n_rows * len(schema.measured) <= _MOST_NUMBERS_IN_CACHE
    matrix = np.full((n_rows, len(schema.measured)), np.nan, order="F" if is_small else "C")
    for feature, numbers, rows in measured:
        matrix[slice(None) if rows is None else rows, feature.position] = numbers
    return np.ascontiguousarray(matrix)


def _slots(
    schema: Schema, n_rows: int, counted: list[_CountedCells], learning: bool
) -> tuple[Ints, Ints]:
    """Where each row's slots start, and the slots in the narrowest type that holds them."""
    # The earliest slots are the quickest, so features of few values go first.
    counted = sorted(counted, key=lambda cells: len(cells.coded.values))
    lookups = []
    for feature, (values, _), _ in counted:
        if learning and len(values) > MAX_VALUES and not feature.slots:
            schema.require_room(feature, len(set(values) - {None}))
        slots = [MISSING if v is None else schema.slot_of(feature, v, learning) for v in values]
        lookups.append([*slots, MISSING])  # the last is for the code -1
    # A single row goes to the kernel as it is, and others through `take`.
    largest = 2**31 - 1 if n_rows == 1 else max(len(schema.features), len(schema.slot_value))
    dtype = np.min_scalar_type(-1 - largest)
    columns = (
        np.array(lookup, dtype).take(cells.coded.codes)
        for lookup, cells in zip(lookups, counted, strict=True)
    )
    if any(cells.rows is not None for cells in counted):
        row_of_cell = np.concatenate(
            [np.arange(n_rows) if cells.rows is None else cells.rows for cells in counted]
        )
        by_row = np.argsort(row_of_cell, kind="stable")
        return starts_of(row_of_cell, n_rows), np.concatenate(list(columns))[by_row]
    matrix = np.empty((n_rows, len(counted)), dtype)
    for index, column in enumerate(columns):
        matrix[:, index] = column
    return np.arange(n_rows + 1) * len(counted), matrix.ravel()
