"""Giving each column of a frame its kind, and having that kind read its cells."""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, cast

import pyarrow as pa

from cobweb.errors import CellError
from cobweb.schema.context import ColumnContext, UndecidedError
from cobweb.schema.kinds import kinds
from cobweb.schema.kinds.base import Kind, Part, has_values
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.kinds.phrases import Phrases, is_prose
from cobweb.schema.kinds.sets import Sets
from cobweb.schema.kinds.text import Text
from cobweb.schema.kinds.vector import Vector
from cobweb.schema.kinds.words import Strays, read_strays
from cobweb.schema.schema import Schema
from cobweb.tables.arrow import Scatterer, contiguous
from cobweb.tables.cells import Cells, SparseCells
from cobweb.tables.frames import Frame
from cobweb.tables.read_context import ColumnNotes, ReadContext
from cobweb.values import Value


class ReadColumn(NamedTuple):
    """A column of a frame, with what its kind has made of the cells."""

    name: Hashable  # in the schema
    cells: Cells
    context: ColumnContext
    kind: Kind  # as this table spells it
    parts: Sequence[Part]  # one for each feature
    strays: Strays | None = None  # if it has words or unreadable cells

    def as_arrow(self, length: int) -> pa.Array:
        values = self.kind.as_arrow(self.parts)
        rows = self.cells.rows
        return values if rows is None else contiguous(Scatterer(length)(rows.tolist(), values))


def names_for(schema: Schema, frame: Frame, learning: bool) -> dict[Hashable, Hashable]:
    """The schema's name for each column. Learning in Python takes new names exactly as given."""
    if learning and not frame.read_context.is_file and not schema.made_from_file:
        return {name: name for name in frame.names}
    return schema.match(frame.names)


def read_frame(
    schema: Schema, frame: Frame, *, learning: bool, skip: Collection[Hashable] = ()
) -> list[ReadColumn]:
    """Read the schema's columns and, if `learning`, any new ones that have a value.

    The schema does not change.
    """
    names = names_for(schema, frame, learning)
    if learning:
        note_vectors(schema, frame, names)
    wanted = []
    for cells in frame.columns:
        name = names[cells.name]
        is_left_out = name in schema.ignored or name in skip
        if not is_left_out and (learning or name in schema.by_name):
            wanted.append((cells, context_for(schema, name, frame.read_context, learning)))
    # A column with an ambiguous convention waits for a second pass, once the others are read.
    read: dict[int, ReadColumn | None] = {}
    for may_wait in (True, False):
        for index, (cells, context) in enumerate(wanted):
            if index not in read:
                context.may_wait = may_wait
                with suppress(UndecidedError):
                    read[index] = read_column(schema, cells, context)
    in_order = (read[index] for index in range(len(wanted)))
    return [column for column in in_order if column is not None]


def note_vectors(schema: Schema, frame: Frame, names: Mapping[Hashable, Hashable]) -> None:
    """Tell the frame's new columns whether they stand beside vectors that have a say."""
    if all(map(schema.knows, names.values())):
        return
    read_context = frame.read_context
    scratch = replace(read_context, notes={})
    for cells in frame.columns:
        name = names[cells.name]
        has_say = name not in schema.ignored and schema.options.weight_of(name) > 0
        if has_say and cells.numbers is None:
            context = context_for(schema, name, scratch, learning=True)
            kind = schema.kind_of(name) or Vector.recognise(cells, context)
            read_context.has_vectors |= type(kind) is Vector


def context_for(
    schema: Schema, name: Hashable, read_context: ReadContext, learning: bool
) -> ColumnContext:
    """Gather what the schema and the table say of one column."""
    column = schema.by_name.get(name)
    if name not in read_context.notes:
        read_context.notes[name] = ColumnNotes(was_learned=column is not None)
    weight = column.weight if column else schema.options.weight_of(name)
    return ColumnContext(
        name=name,
        read_context=read_context,
        notes=read_context.notes[name],
        vocabularies=[feature.vocabulary for feature in column.features] if column else (),
        learning=learning,
        is_carried=weight == 0,
        is_target=name == schema.options.target,
        made_from_file=schema.made_from_file,
        missing=schema.missing if read_context.missing is None else read_context.missing,
        keep_case=schema.keep_case or read_context.keep_case,
        words=cast(Collection[Value], column.words.slots) if column and column.words else (),
        met=column.met if column else Counter(),
        is_kept=name in schema.options.keep,
        learned_vectors=column.vectors.learned if column and column.vectors else None,
    )


def read_column(schema: Schema, cells: Cells, context: ColumnContext) -> ReadColumn | None:
    """Read one column, or return None if it is new and has no value yet."""
    notes = context.notes
    kind, parts = kind_for(schema, cells, context).read(cells, context)
    strays = read_strays(cells, context) if context.strays or context.words else None
    notes.unreadable = strays.unreadable if strays else set()
    if context.strays or any(map(has_values, parts)):
        notes.kind = kind
    elif context.name not in schema.by_name:
        if cells.text is not None:
            notes.passed_marks.update(cells.coded.values)
        return None
    return ReadColumn(context.name, cells, context, kind, parts, strays)


def kind_for(schema: Schema, cells: Cells, context: ColumnContext) -> Kind:
    """The kind that the column already has or, if it is new, the first that recognises it.

    Text beside vectors would say what they say a second time, unless the user gives it a weight.
    """
    kind = _own_kind(schema, cells, context)
    name = context.name
    is_open = context.notes.kind is None and name not in schema.by_name
    if not (context.read_context.has_vectors and is_open):
        return kind
    if context.is_target or schema.options.weights.get(name):
        return kind
    is_undeclared = name not in schema.expected and name not in context.read_context.forced_nominal
    if type(kind) is Text or (type(kind) is Nominal and is_undeclared and is_prose(cells, context)):
        return Phrases()
    return kind


def _own_kind(schema: Schema, cells: Cells, context: ColumnContext) -> Kind:
    settled: Kind | None = context.notes.kind or schema.kind_of(context.name)
    if settled is not None:
        return settled
    if isinstance(cells, SparseCells):
        return Sets()
    if context.name in context.read_context.forced_nominal:
        return Nominal()
    for kind_class in kinds().values():
        if kind := kind_class.recognise(cells, context):
            return kind
    return Nominal()


def count_missing(schema: Schema, frame: Frame) -> dict[Hashable, int]:
    """Count the missing values in each column that the schema does not store."""
    names = names_for(schema, frame, learning=False)
    missing = {}
    for cells in frame.columns:
        if names[cells.name] not in schema.by_name:
            context = context_for(schema, cells.name, frame.read_context, learning=False)
            with suppress(CellError):  # a column that is not stored may hold anything
                known = sum(count for _, count in context.known_values(cells))
                missing[cells.name] = len(frame) - known
    return missing
