"""Giving each column of a frame its kind, and having that kind read its cells."""

from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa

from cobweb.errors import CellError
from cobweb.schema.context import ColumnContext, UndecidedError
from cobweb.schema.kinds import kinds
from cobweb.schema.kinds.base import Kind, Part, has_values
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.kinds.sets import Sets
from cobweb.schema.schema import Schema
from cobweb.tables.arrow import Scatterer, single
from cobweb.tables.cells import Cells, SparseCells
from cobweb.tables.frames import Frame
from cobweb.tables.read_context import ColumnNotes, ReadContext


class ReadColumn(NamedTuple):
    name: Hashable  # in the schema
    cells: Cells
    context: ColumnContext
    kind: Kind  # as this table spells it
    parts: Sequence[Part]

    def as_arrow(self, length: int) -> pa.Array:
        values = self.kind.as_arrow(self.parts)
        rows = self.cells.rows
        return values if rows is None else single(Scatterer(length)(rows.tolist(), values))


def names_for(schema: Schema, frame: Frame, learning: bool) -> dict[Hashable, Hashable]:
    """The schema's name for each column. Learning in Python takes new names exactly as given."""
    if learning and not frame.origin.is_file and not schema.made_from_file:
        return {name: name for name in frame.names}
    return schema.match(frame.names)


def read_frame(
    schema: Schema, frame: Frame, *, learning: bool, skip: Collection[Hashable] = ()
) -> list[ReadColumn]:
    """Read the schema's columns and, if `learning`, any new ones that have a value.

    The schema does not change.
    """
    names = names_for(schema, frame, learning)
    wanted = [
        (cells, context_for(schema, name, frame.origin, learning))
        for cells in frame.columns
        if (name := names[cells.name]) not in schema.ignored
        and name not in skip
        and (learning or name in schema.by_name)
    ]
    read: dict[int, ReadColumn | None] = {}
    for may_wait in (True, False):
        for place, (cells, context) in enumerate(wanted):
            if place not in read:
                context.may_wait = may_wait
                with suppress(UndecidedError):
                    read[place] = _read_column(schema, cells, context)
    return [column for place in range(len(wanted)) if (column := read[place])]


def context_for(
    schema: Schema, name: Hashable, origin: ReadContext, learning: bool
) -> ColumnContext:
    column = schema.by_name.get(name)
    if name not in origin.notes:
        origin.notes[name] = ColumnNotes(was_learned=column is not None)
    return ColumnContext(
        name=name,
        origin=origin,
        notes=origin.notes[name],
        vocabularies=[feature.vocabulary for feature in column.features] if column else (),
        learning=learning,
        is_carried=(column.weight if column else schema.options.weight_of(name)) == 0,
        is_target=name == schema.options.target,
        made_from_file=schema.made_from_file,
        missing=schema.missing if origin.missing is None else origin.missing,
        keep_case=schema.keep_case or origin.keep_case,
    )


def _read_column(schema: Schema, cells: Cells, context: ColumnContext) -> ReadColumn | None:
    notes = context.notes
    kind, parts = kind_for(schema, cells, context).read(cells, context)
    if any(map(has_values, parts)):
        notes.kind = kind
    elif context.name not in schema.by_name:
        if cells.text is not None:
            notes.passed_marks.update(cells.coded.values)
        return None
    return ReadColumn(context.name, cells, context, kind, parts)


def kind_for(schema: Schema, cells: Cells, context: ColumnContext) -> Kind:
    recognised = (kind.recognise(cells, context) for kind in kinds().values())
    settled = context.notes.kind or schema.kind_of(context.name)
    if settled is None and isinstance(cells, SparseCells):
        return Sets()
    if settled is None and context.name in context.origin.as_names:
        return Nominal()
    return settled or next(filter(None, recognised), Nominal())


def count_missing(schema: Schema, frame: Frame) -> dict[Hashable, int]:
    """How many holes there are in each column that the schema does not store."""
    names = names_for(schema, frame, learning=False)
    holes = {}
    for cells in frame.columns:
        if names[cells.name] not in schema.by_name:
            context = context_for(schema, cells.name, frame.origin, learning=False)
            with suppress(CellError):  # a column that is not stored may hold anything
                holes[cells.name] = len(frame) - sum(n for _, n in context.known_values(cells))
    return holes
