"""Turning any table into the engine's `Rows`."""

from collections.abc import Collection, Hashable

import numpy as np
import pyarrow as pa

from cobweb.engine import HOLE, Floats, Ints, Rows
from cobweb.engine.arrays import starts_of
from cobweb.schema.cells import Coded
from cobweb.schema.columns import Feature, Schema
from cobweb.schema.frames import (
    Frame,
    Table,
    frame_of,
    in_memory,
    names_in,
)
from cobweb.schema.plain_rows import encode_plain_rows
from cobweb.schema.reading import ReadColumn, names_for, read_frame
from cobweb.support.limits import MAX_VALUES

_VALUES_REMEMBERED = 50_000


def encode(
    schema: Schema, table: Table, *, learning: bool, skip: Collection[Hashable] = ()
) -> Rows:
    """Encode a whole table. If `learning`, the schema grows, unless this raises."""
    table = in_memory(table)
    extent, is_rows = schema.extent, type(table) is list
    try:
        if learning and not schema.columns and schema.options.named():
            schema.options.refuse_near_misses(names_in(table))
        if is_rows:
            if (rows := encode_plain_rows(schema, table, learning, skip)) is not None:
                return rows
            if learning:
                schema.shrink_to(extent)
        frame = frame_of(table, schema.options.named())
        if not learning and not is_rows:
            schema.require_any_of(names_for(schema, frame, learning).values())
        return encode_read(schema, frame, read_frame(schema, frame, learning=learning, skip=skip))
    except BaseException:
        if learning:
            schema.shrink_to(extent)
        raise


def encode_read(schema: Schema, frame: Frame, read: list[ReadColumn]) -> Rows:
    """The rows of a frame whose columns have been read. If that was to learn, the schema grows."""
    learning, is_first = any(column.context.learning for column in read), not schema.columns
    counted: list[tuple[Feature, Coded, Ints | None]] = []
    measured: list[tuple[Feature, Floats, Ints | None]] = []
    for name, cells, _, kind, parts in read:
        column = schema.by_name.get(name) or schema.add_column(name, kind)
        for feature, part in zip(column.features, parts, strict=True):
            if isinstance(part, Coded):
                counted.append((feature, part, cells.rows))
            else:
                measured.append((feature, part, cells.rows))
    matrix = np.full((frame.length, len(schema.measured)), np.nan)
    for feature, numbers, rows in measured:
        matrix[slice(None) if rows is None else rows, feature.position] = numbers
    starts, slots = _slots(schema, frame.length, counted, learning)
    if learning:  # only now can nothing fail
        for name, _, context, kind, _ in read:
            schema[name].kind = kind
            schema.missing, schema.keep_case = context.missing, context.keep_case
        schema.made_from_file |= is_first and frame.origin.is_file
    return Rows(starts, slots, matrix)


def typed_table(schema: Schema, frame: Frame) -> pa.Table:
    """A frame's values as their kinds read them. The schema learns how, but not every value."""
    read, slots = read_frame(schema, frame, learning=True), len(schema.slot_value)
    encode_read(schema, frame, read)
    if slots > _VALUES_REMEMBERED:
        schema.shrink_to((len(schema.columns), slots))
    names = [name for name in schema.match(frame.names).values() if name not in schema.ignored]
    columns = dict.fromkeys(names, pa.nulls(len(frame))) | {
        c.name: c.as_arrow(len(frame)) for c in read
    }
    return pa.table({str(name): cells for name, cells in columns.items()})


def _slots(
    schema: Schema, length: int, counted: list[tuple[Feature, Coded, Ints | None]], learning: bool
) -> tuple[Ints, Ints]:
    """Each row's slots, in the narrowest type that holds them, and where each row's start."""
    # The earliest slots are the quickest, so features of few values go first.
    counted.sort(key=lambda item: len(item[1].values))
    lookups = []
    for feature, (values, _), _ in counted:
        if learning and len(values) > MAX_VALUES and not feature.slots:
            schema.require_room(feature, len(set(values) - {None}))
        slots = [HOLE if v is None else schema.slot_of(feature, v, learning) for v in values]
        lookups.append([*slots, HOLE])
    # A lone row goes to the kernel as it is, and others through `take`.
    most = 2**31 - 1 if length == 1 else max(len(schema.features), len(schema.slot_value))
    narrow = np.min_scalar_type(-1 - most)
    columns = (
        np.array(lookup, narrow).take(coded.codes)
        for lookup, (_, coded, _) in zip(lookups, counted, strict=True)
    )
    if any(rows is not None for _, _, rows in counted):
        owners = [np.arange(length) if rows is None else rows for _, _, rows in counted]
        owner = np.concatenate(owners)
        in_order = np.argsort(owner, kind="stable")
        return starts_of(owner, length), np.concatenate(list(columns))[in_order]
    matrix = np.empty((length, len(counted)), narrow)
    for place, column in enumerate(columns):
        matrix[:, place] = column
    return np.arange(length + 1) * len(counted), matrix.ravel()
