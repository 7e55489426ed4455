"""Turning any table into the engine's `Rows`."""

from collections.abc import Collection, Hashable

import numpy as np
import pyarrow as pa

from cobweb.engine import MISSING, Floats, Ints, Rows
from cobweb.engine.arrays import starts_of
from cobweb.schema.encode_row import encode_plain_rows
from cobweb.schema.features import Feature
from cobweb.schema.inference import ReadColumn, names_for, read_frame
from cobweb.schema.schema import Schema
from cobweb.schema.vocabulary import Waiting, common_in_table
from cobweb.support.validation import MAX_VALUES
from cobweb.tables.cells import Coded, Listed
from cobweb.tables.frames import Frame, Table, as_learned, frame_of, in_memory, names_in
from cobweb.values import key_of, value_under

_VALUES_REMEMBERED = 50_000
_CACHED_NUMBERS = 500_000


def encode(
    schema: Schema, table: Table, *, learning: bool, skip: Collection[Hashable] = ()
) -> Rows:
    """Encode a whole table. If `learning`, the schema grows, unless this raises."""
    table = table if type(table) is list else as_learned(in_memory(table), schema.by_name)
    extent = schema.extent
    is_rows = type(table) is list
    try:
        if learning and not schema.columns and schema.options.named():
            schema.options.refuse_near_misses(names_in(table))
        if is_rows:
            if (rows := encode_plain_rows(schema, table, learning, skip)) is not None:
                return rows
            if learning:
                schema.shrink_to(extent)
        frame = frame_of(table, schema.nesting)
        if not learning and not is_rows:
            schema.require_any_of(names_for(schema, frame, learning).values())
        return encode_read(schema, frame, read_frame(schema, frame, learning=learning, skip=skip))
    except BaseException:
        if learning:
            schema.shrink_to(extent)
        raise


def encode_read(schema: Schema, frame: Frame, read: list[ReadColumn]) -> Rows:
    """The rows of a frame whose columns have been read. If that was to learn, the schema grows."""
    learning = any(column.context.learning for column in read)
    is_first = not schema.columns
    counted: list[tuple[Feature, Coded, Ints | None]] = []
    measured: list[tuple[Feature, Floats, Ints | None]] = []
    for name, cells, context, kind, parts in read:
        column = schema.by_name.get(name) or schema.add_column(name, kind)
        if cells.parent is not None and learning:
            schema.parents[name] = cells.parent
        if isinstance(listed := parts[0], Listed):
            is_whole = not context.vocabularies and (
                frame.origin.types_text or frame.origin.is_file
            )
            members, places = _members(schema, column.features[0], listed, learning, is_whole)
            sizes = np.where(listed.is_known, np.bincount(places, minlength=len(cells)), np.nan)
            counted.append(
                (column.features[0], members, places if cells.rows is None else cells.rows[places])
            )
            measured.append((column.features[1], sizes, cells.rows))
            continue
        for feature, part in zip(column.features, parts, strict=True):
            if isinstance(part, Coded):
                counted.append((feature, part, cells.rows))
            else:
                measured.append((feature, np.asarray(part), cells.rows))
    # While it fits in the cache, a matrix is quickest to fill by columns and then turn.
    is_small = frame.length * len(schema.measured) <= _CACHED_NUMBERS
    matrix = np.full((frame.length, len(schema.measured)), np.nan, order="F" if is_small else "C")
    for feature, numbers, rows in measured:
        matrix[slice(None) if rows is None else rows, feature.position] = numbers
    matrix = np.ascontiguousarray(matrix)
    starts, slots = _slots(schema, frame.length, counted, learning)
    if learning:  # only now can nothing fail
        for name, _, context, kind, _ in read:
            schema[name].kind = kind
            schema.missing = context.missing
            schema.keep_case = context.keep_case
        schema.made_from_file |= is_first and frame.origin.is_file
    return Rows(starts, slots, schema.with_transformed(matrix))


def _members(
    schema: Schema, feature: Feature, listed: Listed, learning: bool, is_whole: bool
) -> tuple[Coded, Ints]:
    """The entries that count, each once, and their cells. A value never learned tells nothing."""
    is_kept = np.ones(len(listed.codes), bool)
    if learning and listed.vouches is not None:
        waiting = schema.waiting.setdefault(feature.column, Waiting())
        is_kept = common_in_table(listed) if is_whole else waiting.admit(listed, feature.vocabulary)
        waiting.texts += int(listed.is_known.sum()) * is_whole
    numbering: dict[Hashable, int] = {}
    codes = np.full(len(listed.values), -1)
    for code in np.flatnonzero(np.bincount(listed.codes[is_kept])).tolist():
        value = listed.values[code]
        value = value if value in feature.vocabulary else schema.masked(feature, value)
        if value is not None and (learning or value in feature.vocabulary):
            codes[code] = numbering.setdefault(key_of(value), len(numbering))
    codes = codes[listed.codes]
    width = max(len(numbering), 1)
    entries = np.unique((listed.places * width + codes)[is_kept & (codes >= 0)])
    return Coded(list(map(value_under, numbering)), entries % width), entries // width


def typed_table(schema: Schema, frame: Frame) -> pa.Table:
    """A frame's values as their kinds read them. The schema learns how, but not every value."""
    read = read_frame(schema, frame, learning=True)
    slots = len(schema.slot_value)
    encode_read(schema, frame, read)
    if slots > _VALUES_REMEMBERED:
        schema.shrink_to((len(schema.columns), slots))
    names = [name for name in schema.match(frame.names).values() if name not in schema.ignored]
    columns = dict.fromkeys(names, pa.nulls(len(frame))) | {
        c.name: c.as_arrow(len(frame)) for c in read
    }
    return pa.table({str(name): cells for name, cells in columns.items()})


def _slots(
    schema: Schema,
    length: int,
    counted: list[tuple[Feature, Coded, Ints | None]],
    learning: bool,
) -> tuple[Ints, Ints]:
    """Each row's slots, in the narrowest type that holds them, and where each row's start."""
    # The earliest slots are the quickest, so features of few values go first.
    counted.sort(key=lambda item: len(item[1].values))
    lookups = []
    for feature, (values, _), _ in counted:
        if learning and len(values) > MAX_VALUES and not feature.slots:
            schema.require_room(feature, len(set(values) - {None}))
        slots = [MISSING if v is None else schema.slot_of(feature, v, learning) for v in values]
        lookups.append([*slots, MISSING])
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
