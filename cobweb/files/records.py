"""JSON and JSON Lines. Nested objects become dotted columns."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import filterfalse
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json
from numpy.typing import NDArray

from cobweb.errors import CobwebError
from cobweb.files import limits
from cobweb.files.cells import Batch, clean_names, column_of, idle_batch
from cobweb.files.streams import count_lines, split_lines
from cobweb.schema.spelling.words import clean_name
from cobweb.support.limits import MAX_NESTING, require_shallow

_SAMPLE_LINES = 200
_CELLS_AT_ONCE = 4_000_000
_SPACE = re.compile(r"\s*")

Numbers = NDArray[np.int64]  # of lines or records
Columns = dict[tuple[str, ...], pa.Array]  # by the path of keys that leads to each


def read_json_lines(blocks: Iterable[str]) -> Iterator[Batch]:
    line = 1
    for block in blocks:
        lines = split_lines(block)
        numbers = line + np.flatnonzero([not text.isspace() for text in lines])
        line += len(lines)
        lines = list(filterfalse(str.isspace, lines))
        try:
            sample = _parse_exactly(lines[:_SAMPLE_LINES], numbers)
        except CobwebError:
            yield _good_start(lines, numbers)
            raise
        # Sparse records make far more cells than their text suggests.
        step = max(_SAMPLE_LINES, _CELLS_AT_ONCE // max(len(sample), 1))
        if len(lines) <= _SAMPLE_LINES:
            yield _batch(sample, numbers, "line")
        elif len(lines) <= step and (columns := _parse_regular(block, sample, len(lines))):
            yield _batch(columns, numbers, "line")
        else:
            for start in range(0, len(lines), step):
                part = slice(start, start + step)
                try:
                    yield _batch(_parse_exactly(lines[part], numbers[part]), numbers[part], "line")
                except CobwebError:
                    yield _good_start(lines[part], numbers[part])
                    raise


def _good_start(lines: list[str], numbers: Numbers) -> Batch:
    """The rows before the first bad line, which a live stream must not lose."""
    good = 0
    with suppress(CobwebError):
        while good < len(lines):
            _parse_exactly(lines[good : good + 1], numbers[good:])
            good += 1
    return _batch(_parse_exactly(lines[:good], numbers), numbers[:good], "line")


def read_json_document(blocks: Iterable[str]) -> Iterator[Batch]:
    parts, size = [], 0
    for block in blocks:
        parts.append(block)
        size += len(block)
        limits.check_limit(size, limits.MAX_DOCUMENT, "a JSON document", "characters")
        if not block:
            yield idle_batch()
    values = _decode("".join(parts), 1)
    records = _records_in(values[0]) if len(values) == 1 else values
    numbers = np.arange(len(records)) + 1
    yield _batch(_columns(records, numbers, "record"), numbers, "record")


def starts_json_lines(text: str) -> bool:
    """Whether the text opens with an object on a line of its own, with another to follow."""
    return bool(re.match(r"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{", text))


def _records_in(document: Any) -> list[Any]:
    """The rows of a list of objects, of an object that wraps one, or of an object of columns."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    wrapped = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(wrapped) == 1:
        return wrapped[0]
    if not wrapped and not all(isinstance(value, list | dict) for value in values):
        return [document]
    if values and all(isinstance(v, dict) and v.keys() == values[0].keys() for v in values):
        values = [[v[key] for key in values[0]] if "".join(v).isdigit() else v for v in values]
    if wrapped or not all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
        raise CobwebError("cannot tell which part of the JSON is the table; give a list of objects")
    return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = sorted(key for key, _ in pairs)
        repeated = next(key for at, key in enumerate(keys) if key == keys[at + 1])
        raise ValueError(f"an object has the key {repeated!r} twice")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def _decode(text: str, first_line: int) -> list[Any]:
    """Every JSON value in the text."""
    values, at = [], 0
    try:
        while (space := _SPACE.match(text, at)) and space.end() < len(text):
            value, at = _DECODER.raw_decode(text, space.end())
            values.append(value)
    except json.JSONDecodeError as error:
        line = first_line + count_lines(text[: error.pos].rstrip())
        raise CobwebError(f"line {line} is not valid JSON: {error.msg}") from error
    except ValueError as error:
        raise CobwebError(f"the JSON that starts on line {first_line}: {error}") from error
    except RecursionError:
        require_shallow(MAX_NESTING)
    return values


def _parse_exactly(lines: list[str], numbers: Numbers) -> Columns:
    values = map(_decode, lines, numbers)
    return _columns([each[0] if len(each) == 1 else each for each in values], numbers, "line")


def _parse_regular(block: str, sample: Columns, rows: int) -> Columns | None:
    """The quick way, for lines with the keys and types of the sample. None for any others."""
    data = block.encode()
    try:
        schema = pa.schema(_nested_fields({path: cells.type for path, cells in sample.items()}))
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error"),
        )
    except pa.ArrowException:
        return None
    table = flatten(table)
    names = {path: clean_name(".".join(path)) for path in sample}
    if len(table) != rows or set(names.values()) != set(table.column_names):
        return None
    return {path: table[name] for path, name in names.items()}


def _nested_fields(types: dict[tuple[str, ...], pa.DataType]) -> list[pa.Field]:
    branches: dict[str, dict[tuple[str, ...], pa.DataType]] = {}
    for path, kind in types.items():
        branches.setdefault(path[0], {})[path[1:]] = kind
    return [
        pa.field(key, branch[()] if () in branch else pa.struct(_nested_fields(branch)))
        for key, branch in branches.items()
    ]


def flatten(table: pa.Table) -> pa.Table:
    """With the fields of nested columns as dotted columns."""
    levels = 0
    while any(map(pa.types.is_struct, table.schema.types)):
        require_shallow(levels := levels + 1)
        table = table.flatten()
    return table.rename_columns(clean_names(table.column_names))


def _columns(records: list[Any], numbers: Numbers, unit: str) -> Columns:
    cells: dict[tuple[str, ...], list[Any]] = {}

    def spread(record: dict[str, Any], row: int, parent: tuple[str, ...]) -> None:
        require_shallow(len(parent))
        for key, value in record.items():
            path = (*parent, key)
            if type(value) is dict:
                spread(value, row, path)
                continue
            if type(value) is list:
                _check_depth(value, len(path))
            if path not in cells:
                limits.check_width(len(cells) + 1)
                size = (len(cells) + 1) * len(records)
                limits.check_limit(size, limits.MAX_CELLS, "the JSON", "cells at once")
                cells[path] = [None] * len(records)
            cells[path][row] = value

    for row, record in enumerate(records):
        if not isinstance(record, dict):
            raise CobwebError(f'{unit} {numbers[row]} is not one JSON object, like {{"size": 3}}')
        spread(record, row, ())
    try:
        json.dumps(list(cells), ensure_ascii=False).encode()
        columns = {path: column_of(values) for path, values in cells.items()}
    except UnicodeEncodeError as error:
        raise CobwebError("the JSON has a \\u escape that is only half of a character") from error
    # Null in place of an object is a hole in each of its fields, not a column of its own.
    parents = {path[:end] for path in columns for end in range(1, len(path))}
    return {p: c for p, c in columns.items() if p not in parents or c.type != pa.null()}


def _check_depth(value: list[Any] | dict[str, Any], depth: int) -> None:
    require_shallow(depth)
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, list | dict):
            _check_depth(item, depth + 1)


def _batch(columns: Columns, numbers: Numbers, unit: str) -> Batch:
    names = clean_names([".".join(path) for path in columns])
    return Batch(pa.table(list(columns.values()), names), numbers, "json", unit)
