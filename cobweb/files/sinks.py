"""Writing CSV, JSON Lines and Parquet, a table at a time."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import date, time
from decimal import Decimal
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from cobweb.errors import CobwebError
from cobweb.files.cells import as_text, matches
from cobweb.support.arrow import decoded, is_text

Sink = Callable[[pa.Table], None]

_FORMULA = r"^[\t\r]|^\s*[-+=@]"
_SIGNED_NUMBER = (
    r" *[-+](?:\p{Sc} ?)?(?:[.,]?\d[\d.,'\x{2019}\p{Zs}]*(?:[eE][-+]?\d+)?"
    r"(?:%|\p{Sc}|\p{Zs}\pL+)?)? *"
)
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\x{202a}-\x{202e}\x{2066}-\x{2069}]"


def same_columns(names: list[str], table: pa.Table) -> None:
    if table.column_names != names:
        raise CobwebError("a column first appeared after the header was written; write .jsonl")


def delimited_sink(file: BinaryIO, separator: str) -> Sink:
    names: list[str] = []
    on_terminal = file.isatty()

    def fields(cells: pa.Array) -> pa.Array:
        coded = as_text(cells).fill_null("").dictionary_encode()
        text = coded.dictionary
        if on_terminal:
            text = pc.replace_substring_regex(text, _CONTROLS, "\ufffd")
        runs = pc.and_not(pc.match_substring_regex(text, _FORMULA), matches(text, _SIGNED_NUMBER))
        text = pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text)
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        # Other separators are quoted too: a spreadsheet may split on them, and free a formula.
        special = pc.match_substring_regex(text, '[",;\t\r\n]')
        return pc.if_else(special, quoted, text).take(coded.indices)

    def write(table: pa.Table) -> None:
        if not names:
            names.extend(table.column_names)
            file.write((separator.join(fields(pa.array(names)).to_pylist()) + "\n").encode())
        same_columns(names, table)
        _write_lines(file, pc.binary_join_element_wise(*map(fields, table.columns), separator))

    return write


def json_lines_sink(file: BinaryIO) -> Sink:
    def members(name: str, column: pa.ChunkedArray) -> pa.Array:
        cells, key = decoded(column), json.dumps(name, ensure_ascii=False) + ": "
        if is_text(cells.type) or pa.types.is_integer(cells.type):
            coded = pc.dictionary_encode(cells, null_encoding="encode")
            return pa.array([key + _json(c) for c in coded.dictionary.to_pylist()]).take(
                coded.indices
            )
        if pa.types.is_timestamp(cells.type) or cells.type in (pa.float32(), pa.binary()):
            text = as_text(cells)
            cells = text.cast(pa.float64()) if cells.type == pa.float32() else text
        return pa.array([key + _json(cell) for cell in cells.to_pylist()])

    def write(table: pa.Table) -> None:
        body = pc.binary_join_element_wise(*map(members, table.column_names, table.columns), ", ")
        _write_lines(file, pc.binary_join_element_wise("{", body, "}", ""))

    return write


_ENCODER = json.JSONEncoder(
    ensure_ascii=False, default=lambda c: c.isoformat() if isinstance(c, date | time) else str(c)
)


def _json(cell: object) -> str:
    if isinstance(cell, float) and not math.isfinite(cell):
        return "null" if math.isnan(cell) else f'"{cell}"'
    return str(cell) if isinstance(cell, Decimal) else _ENCODER.encode(cell)


def _write_lines(file: BinaryIO, lines: pa.Array) -> None:
    file.write(("\n".join(lines.to_pylist()) + "\n").encode())
    file.flush()


@contextmanager
def parquet_sink(file: BinaryIO, raw_schema: pa.Schema) -> Iterator[Sink]:
    """A Parquet column has one type, so a column of mixed cells is written as text."""
    import pyarrow.parquet

    writer = None
    settled = {field.name: field.type for field in raw_schema if field.type != pa.null()}

    def storable(field: pa.Field) -> pa.Field:
        kind = settled.get(field.name, field.type)
        return pa.field(
            field.name, pa.string() if pa.types.is_union(kind) or kind == pa.null() else kind
        )

    def write(table: pa.Table) -> None:
        nonlocal writer
        if writer is None:
            schema = pa.schema(map(storable, table.schema))
            writer = stack.enter_context(pyarrow.parquet.ParquetWriter(file, schema))
        same_columns(writer.schema.names, table)
        columns = list(map(_conform, table.columns, writer.schema))
        writer.write_table(pa.table(columns, schema=writer.schema))

    with ExitStack() as stack:
        yield write


def _conform(column: pa.ChunkedArray, field: pa.Field) -> pa.Array:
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
