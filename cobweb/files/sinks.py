"""Writing JSON Lines and Parquet, a table at a time."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from cobweb.errors import CobwebError
from cobweb.files.batch import as_text
from cobweb.files.json_text import json_text
from cobweb.tables.arrow import decoded, is_text

Sink = Callable[[pa.Table], None]  # writes a table's rows after those that it was given before


def require_same_columns(names: list[str], table: pa.Table) -> None:
    if table.column_names != names:
        raise CobwebError("a column first appeared after the header was written; write .jsonl")


def json_lines_sink(file: BinaryIO) -> Sink:
    """A sink that writes each row as a JSON object on a line of its own."""

    def members(name: str, column: pa.ChunkedArray) -> pa.Array:
        cells = decoded(column)
        key = json.dumps(name, ensure_ascii=False) + ": "
        if is_text(cells.type) or pa.types.is_integer(cells.type):
            coded = pc.dictionary_encode(cells, null_encoding="encode")
            distinct = pa.array([key + json_text(cell) for cell in coded.dictionary.to_pylist()])
            return distinct.take(coded.indices)
        if pa.types.is_timestamp(cells.type) or cells.type in (pa.float32(), pa.binary()):
            text = as_text(cells)
            cells = text.cast(pa.float64()) if cells.type == pa.float32() else text
        return pa.array([key + json_text(cell) for cell in cells.to_pylist()])

    def write(table: pa.Table) -> None:
        body = pc.binary_join_element_wise(*map(members, table.column_names, table.columns), ", ")
        write_lines(file, pc.binary_join_element_wise("{", body, "}", "").to_pylist())

    return write


def write_lines(file: BinaryIO, lines: list[str]) -> None:
    file.write("\n".join([*lines, ""]).encode())
    file.flush()


@contextmanager
def parquet_sink(file: BinaryIO, raw_schema: pa.Schema | None) -> Iterator[Sink]:
    """A sink that writes Parquet. A column has one type, so one of mixed cells becomes text.

    With no `raw_schema`, the tables are a Parquet file's own, and keep their types.
    """
    import pyarrow.parquet

    writer = None
    settled = {field.name: field.type for field in raw_schema or () if field.type != pa.null()}

    def storable(field: pa.Field) -> pa.Field:
        dtype = settled.get(field.name, field.type)
        needs_text = pa.types.is_union(dtype) or (dtype == pa.null() and raw_schema is not None)
        return field.with_type(pa.string() if needs_text else dtype)

    def write(table: pa.Table) -> None:
        nonlocal writer
        if writer is None:
            schema = pa.schema(map(storable, table.schema), table.schema.metadata)
            writer = stack.enter_context(pyarrow.parquet.ParquetWriter(file, schema))
        require_same_columns(writer.schema.names, table)
        columns = list(map(_conform, table.columns, writer.schema))
        writer.write_table(pa.table(columns, schema=writer.schema))

    with ExitStack() as stack:
        yield write


def _conform(column: pa.ChunkedArray, field: pa.Field) -> pa.Array:
    """A column cast to the type of its field in the file."""
    try:
        if column.type == field.type:
            return column
        if pa.types.is_dictionary(field.type):
            return decoded(column).dictionary_encode().cast(field.type)
        return as_text(column) if field.type == pa.string() else column.cast(field.type)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise CobwebError(
            f"column {field.name!r} has values that Parquet cannot hold as {field.type}; "
            "write .csv or .jsonl"
        ) from error
