"""What `similar` is asked: a row, a text or a vector, or many of one of those."""

from collections.abc import Collection, Hashable, Iterable
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cobweb.engine import Rows
from cobweb.errors import CobwebError
from cobweb.model import Model
from cobweb.schema.encode import encode_read
from cobweb.schema.features import Column, vectors_of
from cobweb.schema.inference import ReadColumn, context_for, names_for, read_frame
from cobweb.schema.kinds.meaning import Meaning
from cobweb.schema.kinds.text import Text
from cobweb.schema.kinds.vector import Vector
from cobweb.schema.schema import Schema
from cobweb.schema.vectors import Codes, Directions
from cobweb.tables.frames import Table, frame_of, in_memory, is_arrow_stream, library_of, rows_of


class Queries(NamedTuple):
    """Encoded queries."""

    rows: Rows
    codes: dict[Hashable, Codes]  # by column of vectors; zeros where a row has none
    is_one: bool  # whether a single query was given by itself


def read_queries(model: Model, given: Any, skip: tuple[Hashable, ...]) -> Queries:
    """Encode whatever was given, without the columns in `skip`."""
    schema = model.schema
    model.require_rows()
    if _is_table(given, schema):
        return Queries(*_encoded(model, given, skip), is_one=False)

    items = [given] if isinstance(given, str) or _is_row(given, schema) else _items_of(given)
    is_one = len(items) == 1 and items[0] is given
    first = next((item for item in items if item is not None), None)
    if isinstance(first, Number) and 0 in schema.by_name and not schema.with_vectors:
        return Queries(*_encoded(model, [dict(enumerate(items))], skip), is_one=True)
    if isinstance(first, Number):
        items = [items]
        is_one = True
    elif isinstance(first, str):
        if schema.with_vectors and not any(map(_reads_text, schema.columns)):
            raise CobwebError(
                "the tree was given vectors, and cannot embed a text; give the text's vector, "
                "or learn the texts with meaning="
            )
        name = _only(filter(_reads_text, schema.columns), "text").name
        return Queries(*_encoded(model, [{name: text} for text in items], skip), is_one)
    elif first is None or hasattr(first, "items"):
        return Queries(*_encoded(model, items, skip), is_one)
    return Queries(*_encoded_vectors(schema, items), is_one)


def _is_table(given: Any, schema: Schema) -> bool:
    """A 2-D array holds vectors, if the tree has a column of those."""
    if isinstance(given, np.ndarray):
        return given.ndim != 1 and not (given.ndim == 2 and schema.with_vectors)
    return library_of(given) is not None or is_arrow_stream(given)


def _is_row(given: Any, schema: Schema) -> bool:
    """A pandas Series is a row only if its index names a column, as that of a column does not."""
    if hasattr(given, "iloc") and not hasattr(given, "compute"):
        return any(name in schema.by_name for name in schema.match(given.index).values())
    return hasattr(given, "items") and not hasattr(given, "compute")


def _items_of(given: Any) -> list[Any]:
    if isinstance(given, pa.Array | pa.ChunkedArray):
        return list(given.to_pylist())
    if isinstance(given, bytes) or not isinstance(given, Iterable):
        raise CobwebError(
            f"a query is a row, a text, a vector, or many of them; found a {type(given).__name__}"
        )
    if isinstance(given, np.ndarray) and given.ndim == 1:
        return list(given.tolist())
    # An iterator may hand out one dict again and again.
    return [item.copy() if type(item) is dict else item for item in rows_of(given)]


def _reads_text(column: Column) -> bool:
    return isinstance(column.kind, Meaning | Text if column.weight > 0 else Meaning)


def _only(columns: Iterable[Column], what: str) -> Column:
    """The column that a bare text or vector is meant for."""
    columns = list(columns)
    columns = [column for column in columns if column.weight > 0] or columns
    if not columns:
        raise CobwebError(
            f"the tree compares no column of {what}; give a row, as a mapping from column names "
            "to values"
        )
    if len(columns) > 1:
        names = [column.name for column in columns]
        raise CobwebError(
            f"the tree has {what} in {', '.join(map(repr, names))}; "
            f"say which is meant, as in {{{names[0]!r}: ...}}"
        )
    return columns[0]


def _encoded(
    model: Model, table: Table, skip: tuple[Hashable, ...]
) -> tuple[Rows, dict[Hashable, Codes]]:
    schema = model.schema
    if not schema.with_vectors:
        return model.query(table, skip), {}
    frame = frame_of(in_memory(table), schema.nesting)
    if type(table) is not list:
        schema.require_any_of(names_for(schema, frame, learning=False).values())
    read = read_frame(schema, frame, learning=False, skip=skip)
    return encode_read(schema, frame, read), _codes_in(read, len(frame))


def _encoded_vectors(schema: Schema, vectors: list[Any]) -> tuple[Rows, dict[Hashable, Codes]]:
    """They are read as vectors even for a column of text, whose model they may have come from."""
    column = _only(schema.with_vectors, "vectors")
    frame = frame_of([{column.name: vector} for vector in vectors], schema.nesting)
    cells = frame.columns[0]
    context = context_for(schema, column.name, frame.read_context, learning=False)
    kind, parts = Vector(vectors_of(column).length).read(cells, context)
    read = [ReadColumn(column.name, cells, context, kind, parts)]
    return encode_read(schema, frame, read), _codes_in(read, len(frame))


def _codes_in(read: Collection[ReadColumn], n_rows: int) -> dict[Hashable, Codes]:
    codes = {}
    for column in read:
        if isinstance(directions := column.parts[0], Directions):
            rows = slice(None) if column.cells.rows is None else column.cells.rows
            codes[column.name] = np.zeros((n_rows, directions.codes.shape[1]), np.int16)
            codes[column.name][rows] = directions.codes
    return codes
