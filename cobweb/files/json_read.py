"""Reading JSON Lines, and the records of a JSON document. Nested objects become dotted columns."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import filterfalse, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json
from numpy.typing import NDArray

from cobweb.errors import CobwebError
from cobweb.files import options
from cobweb.files.batch import Batch, Form, Request, clean_names, column_of, idle_batch
from cobweb.files.streams import count_lines, split_lines
from cobweb.parse.words import PANDAS_INDEX
from cobweb.support.validation import MAX_NESTING, require_shallow
from cobweb.tables.arrow import Scatterer, fields_of
from cobweb.tables.nested import are_bags, has_private_keys, is_variable

_SAMPLE_LINES = 200
_NOT_SPACE = re.compile(r"\S")

LineNumbers = NDArray[np.int64]  # or those of the records, in a document
Columns = dict[tuple[str, ...], pa.Array]  # by the path of keys that leads to each


def read_json_lines(blocks: Iterable[str], request: Request) -> Iterator[Batch]:
    """A batch for each block of lines. The good lines before an error are yielded first."""
    line = 1
    form = request.form
    for block in blocks:
        lines = split_lines(block)
        numbers = line + np.flatnonzero([not text.isspace() for text in lines])
        line += len(lines)
        lines = list(filterfalse(str.isspace, lines))
        try:
            columns = _parse_exactly(lines[:_SAMPLE_LINES], numbers, form)
            if len(lines) > _SAMPLE_LINES:
                is_dense = len(columns) * len(lines) <= len(block)
                regular = _parse_quickly(block, columns, len(lines)) if is_dense else None
                columns = regular or _parse_exactly(lines, numbers, form)
        except CobwebError:
            good = _lines_before_error(lines, numbers)
            columns = _parse_exactly(good, numbers, form)
            yield _batch(columns, numbers[: len(good)], "line", good, request)
            raise
        yield _batch(columns, numbers, "line", lines, request)


def _lines_before_error(lines: list[str], numbers: LineNumbers) -> list[str]:
    """The lines before the first bad one, which a live stream must not lose."""
    good = 0
    with suppress(CobwebError):
        while good < len(lines):
            _parse_exactly(lines[good : good + 1], numbers[good:], Form())
            good += 1
    return lines[:good]


def read_json_document(blocks: Iterable[str], request: Request) -> Iterator[Batch]:
    """One batch with all the records of a document, which is read whole."""
    parts = []
    size = 0
    for block in blocks:
        parts.append(block)
        size += len(block)
        options.check_limit(size, options.MAX_DOCUMENT, "a JSON document", "characters")
        if not block:
            yield idle_batch()
    values = _decode("".join(parts), 1)
    records = _records_in(values[0]) if len(values) == 1 else values
    numbers = np.arange(len(records)) + 1
    columns = _columns(records, numbers, "record", request.form)
    yield _batch(columns, numbers, "record", records, request)


def starts_json_lines(text: str) -> bool:
    """Whether the text opens with an object on a line of its own, with another to follow."""
    return bool(re.match(r"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{", text))


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = sorted(key for key, _ in pairs)
        repeated = next(key for key, following in pairwise(keys) if key == following)
        raise ValueError(f"an object has the key {repeated!r} twice")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_object_without_repeats)


def _decode(text: str, first_line: int) -> list[Any]:
    """Every JSON value in the text."""
    values = []
    end = 0
    try:
        while found := _NOT_SPACE.search(text, end):
            value, end = _DECODER.raw_decode(text, found.start())
            values.append(value)
    except json.JSONDecodeError as error:
        line = first_line + count_lines(text[: error.pos].rstrip())
        raise CobwebError(f"line {line} is not valid JSON: {error.msg}") from error
    except ValueError as error:
        raise CobwebError(f"the JSON that starts on line {first_line}: {error}") from error
    except RecursionError:
        require_shallow(MAX_NESTING)  # always raises
    return values


def _parse_exactly(lines: list[str], numbers: LineNumbers, form: Form) -> Columns:
    """Parse each line with `json`, which takes any keys and types."""
    by_line = map(_decode, lines, numbers)
    records = [values[0] if len(values) == 1 else values for values in by_line]
    return _columns(records, numbers, "line", form)


def _parse_quickly(block: str, sample: Columns, rows: int) -> Columns | None:
    """Parse with Arrow. None unless every line has the keys and types of the sample."""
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
    table, paths = flatten(table)
    if len(table) != rows or set(paths.values()) != set(sample):
        return None
    return {path: table[name] for name, path in paths.items()}


def _nested_fields(types: dict[tuple[str, ...], pa.DataType]) -> list[pa.Field]:
    """The Arrow fields, with structs for objects, that have these types at these paths."""
    branches: dict[str, dict[tuple[str, ...], pa.DataType]] = {}
    for path, dtype in types.items():
        branches.setdefault(path[0], {})[path[1:]] = dtype
    return [
        pa.field(key, branch[()] if () in branch else pa.struct(_nested_fields(branch)))
        for key, branch in branches.items()
    ]


def flatten(
    table: pa.Table, notify: Callable[[str], None] | None = None, bags: Collection[str] = ()
) -> tuple[pa.Table, dict[str, tuple[str, ...]]]:
    """The table with nested fields as dotted columns, and the keys that lead to each column."""
    columns = zip(table.column_names, table.columns, strict=True)

    def stays_nested(path: tuple[str, ...]) -> bool:
        return ".".join(path) in bags or is_variable(path[-1])

    leaves = [leaf for name, column in columns for leaf in fields_of((name,), column, stays_nested)]
    names = clean_names([".".join(path) for path, _ in leaves], notify)
    paths = {name: path for name, (path, _) in zip(names, leaves, strict=True)}
    return pa.table([column for _, column in leaves], names), paths


def _columns(records: list[Any], numbers: LineNumbers, unit: str, form: Form) -> Columns:
    """The records' values by column, with nested objects opened."""
    _find_bags(records, form)
    cells: dict[tuple[str, ...], tuple[list[int], list[Any]]] = {}

    def spread(record: dict[str, Any], row: int, parent: tuple[str, ...]) -> None:
        require_shallow(len(parent))
        for key, value in record.items():
            path = (*parent, key)
            if (
                type(value) is dict
                and ".".join(path) not in form.bags
                and not (has_private_keys(value) or is_variable(key))
            ):
                spread(value, row, path)
                continue
            if type(value) in (list, dict):
                _check_depth(value, len(path))
            if path not in cells:
                options.check_width(len(cells) + 1)
                cells[path] = ([], [])
            rows, values = cells[path]
            rows.append(row)
            values.append(value)

    for row, record in enumerate(records):
        if not isinstance(record, dict):
            raise CobwebError(f'{unit} {numbers[row]} is not one JSON object, like {{"size": 3}}')
        spread(record, row, ())
    try:
        json.dumps(list(cells), ensure_ascii=False).encode()  # fails on half a character in a key
        scatter = Scatterer(len(records))
        columns = {path: scatter(rows, column_of(values)) for path, (rows, values) in cells.items()}
    except UnicodeEncodeError as error:
        raise CobwebError("the JSON has a \\u escape that is only half of a character") from error
    # Null in place of an object is a missing value in each of its fields, not a column of its own.
    parents = {path[:end] for path in columns for end in range(1, len(path))}
    return {
        path: column
        for path, column in columns.items()
        if path not in parents or column.type != pa.null()
    }


def _find_bags(records: list[Any], form: Form) -> None:
    """Add to `form.bags` those of the keys new to the file whose objects are bags."""
    sample = [record for record in records[:_SAMPLE_LINES] if isinstance(record, dict)]
    nested = {key for record in sample for key, value in record.items() if type(value) is dict}
    seen = {path[0] for path in form.paths.values()}
    for key in nested - seen - form.opened:
        if are_bags([record.get(key) for record in sample]):
            form.bags.add(key)


def _check_depth(value: list[Any] | dict[str, Any], depth: int) -> None:
    require_shallow(depth)
    items = value.values() if isinstance(value, dict) else value
    for item in items:
        if isinstance(item, list | dict):
            _check_depth(item, depth + 1)


def _batch(
    columns: Columns, numbers: LineNumbers, unit: str, records: list[Any], request: Request
) -> Batch:
    names = clean_names([".".join(path) for path in columns])
    request.form.paths |= zip(names, columns, strict=True)
    return Batch(pa.table(list(columns.values()), names), numbers, "json", unit, records)


# Finding the records in a JSON document, in any of the forms that pandas and others write.


def _records_in(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if {"columns", "data"} <= document.keys() <= {"columns", "data", "index"}:
        records = _split_records(document)
        if records is not None:
            return records
    values = list(document.values())
    # An object that wraps a list of records.
    wrapped = [
        value
        for value in values
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    if len(wrapped) == 1:
        return wrapped[0]
    # A single record.
    if not wrapped and not all(isinstance(value, list | dict) for value in values):
        return [document]
    # An object of objects, by row or by column.
    if values and all(
        isinstance(value, dict) and value.keys() == values[0].keys() for value in values
    ):
        rows = document if _is_by_row(document) else _transposed(document)
        return _with_index(list(rows), list(rows.values()))
    # An object of columns, each a list.
    are_columns = all(isinstance(value, list) and len(value) == len(values[0]) for value in values)
    if wrapped or not are_columns:
        raise CobwebError("cannot tell which part of the JSON is the table; give a list of objects")
    return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]


def _split_records(document: dict[str, Any]) -> list[Any] | None:
    """The records of pandas' "split" form, with names in one list and rows in another, or None."""
    names = document["columns"]
    rows = document["data"]
    if not isinstance(names, list) or not isinstance(rows, list):
        return None
    if not all(isinstance(row, list) and len(row) == len(names) for row in rows):
        return None
    names = list(map(str, names))
    if len(set(names)) < len(names):
        raise CobwebError("the JSON repeats a column's name; rename one")
    records = [dict(zip(names, row, strict=True)) for row in rows]
    labels = document.get("index")
    return _with_index(labels, records) if isinstance(labels, list) else records


def _is_by_row(document: dict[str, dict[str, Any]]) -> bool:
    """Whether the inner objects are rows.

    Rows tend to be numbered, and a column's cells to be of one type.
    """
    outer_is_numbered = "".join(document).isdigit()
    inner_is_numbered = "".join(next(iter(document.values()))).isdigit()
    if outer_is_numbered != inner_is_numbered:
        return outer_is_numbered
    across = _fraction_mixed(document)
    down = _fraction_mixed(_transposed(document))
    if across == down and not inner_is_numbered:
        raise CobwebError("cannot tell the JSON's rows from its columns; give a list of objects")
    return across > down


def _fraction_mixed(table: dict[str, dict[str, Any]]) -> float:
    """The fraction of the inner objects that hold more than one type."""
    n_mixed = 0
    for inner in table.values():
        types = {float if type(cell) is int else type(cell) for cell in inner.values()}
        if len(types - {type(None)}) > 1:
            n_mixed += 1
    return n_mixed / max(len(table), 1)


def _transposed(table: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    inner = next(iter(table.values()))
    return {key: {name: cells[key] for name, cells in table.items()} for key in inner}


def _with_index(labels: list[Any], records: list[Any]) -> list[Any]:
    """The records with their labels as a first column, unless those are just 0, 1, 2…"""
    if len(labels) != len(records) or all(
        str(label) == str(row) for row, label in enumerate(labels)
    ):
        return records
    name = "index" if "index" not in records[0] else "index_"
    if all(str(label).isdigit() for label in labels):
        name = f"{PANDAS_INDEX}0__"  # as in pandas' Parquet: written back, but never learned
    return [{name: label, **record} for label, record in zip(labels, records, strict=True)]
