"""From a file's names and values to a tree's.

A file gives text. A tree made in Python may hold True, 7 or " Red" instead, in a column named 0.
"""

import datetime as dt
import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from cobweb.assignment import Assignment
from cobweb.distributions import Shares
from cobweb.errors import CellError, CobwebError
from cobweb.files import Chunk
from cobweb.files.cells import clean_name, clean_value, plain
from cobweb.schema.encoding import Table
from cobweb.schema.values import Value
from cobweb.tree import ConceptTree

_ROWS_AT_ONCE = 4096
_NUMBER = re.compile(r"[-+]?\d{1,99}(\.\d+)?")


def file_names(name: Hashable) -> list[str]:
    """What a file may call a column. An array's columns come last, as in a file with no header."""
    by_position = [f"column {name + 1}"] if type(name) is int else []
    return [clean_name(str(name)), *by_position]


def values_of(tree: ConceptTree, name: Hashable) -> list[Value]:
    """A column's levels or its nominal values, and nothing for any other."""
    if name in tree.options.ordinal:
        return list(tree.options.ordinal[name])
    if tree.columns.get(name) not in ("nominal", "carried"):
        return []
    distribution = tree.root.distribution(name)
    return list(distribution) if isinstance(distribution, Shares) else []


def spelling(value: object) -> str:
    """A value as the readers give it in a nominal column."""
    text = clean_value(str(value))
    if isinstance(value, dt.datetime):
        return text.removesuffix(" 00:00:00")
    if text.lower() in ("true", "false"):
        return text.lower()
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)


class _Vocabulary:
    """One column's values, found by their text."""

    def __init__(self, values: list[Value]) -> None:
        self._texts = {value for value in values if isinstance(value, str)}
        self._types = set(map(type, values))
        self._spelled = {spelling(value): value for value in reversed(values)}
        self._folded = {text.casefold(): value for text, value in self._spelled.items()}

    def value_for(self, text: str, join_case: bool) -> Value:
        if text in self._texts:
            return text
        if self._types == {bool} and text.lower() in ("true", "false"):
            return text.lower() == "true"
        if self._types <= {int, float} and _NUMBER.fullmatch(text):
            return float(text) if "." in text else int(text)
        if text in self._spelled:
            return self._spelled[text]
        return self._folded.get(text.casefold(), text) if join_case else text


class Translator:
    """Puts chunks in the terms of a tree, as it was when this was made."""

    def __init__(self, tree: ConceptTree) -> None:
        known = [*tree.options.named(), *tree.columns]
        self._names = {text: name for name in known for text in file_names(name)}
        self._names |= {name: name for name in known if isinstance(name, str)}
        values = {name: values_of(tree, name) for name in known}
        self._vocabularies = {name: _Vocabulary(some) for name, some in values.items() if some}

    def name(self, column: str) -> Hashable:
        return self._names.get(column, column)

    def table(self, chunk: Chunk) -> Table:
        """The chunk's own values if the tree has the same terms, else a list of rows."""
        if any(self.name(c) != c or self._changes(chunk, c) for c in chunk.values.column_names):
            return list(self.rows(chunk))
        return chunk.values

    def rows(self, chunk: Chunk) -> Iterator[dict[Hashable, Any]]:
        columns = chunk.values.column_names
        names, changes = list(map(self.name, columns)), [self._changes(chunk, c) for c in columns]
        for start in range(0, len(chunk), _ROWS_AT_ONCE):
            part = chunk.values.slice(start, _ROWS_AT_ONCE)
            cells = map(_cells, part.columns, changes)
            rows = zip(*cells, strict=True) if columns else [()] * len(part)
            yield from (dict(zip(names, row, strict=True)) for row in rows)

    def _changes(self, chunk: Chunk, column: str) -> dict[str, Value]:
        vocabulary, cells = self._vocabularies.get(self.name(column)), chunk.values[column]
        if vocabulary is None or not pa.types.is_dictionary(cells.type):
            return {}
        join_case = chunk.layout.columns[column].join_case is not False
        texts = {text for part in cells.chunks for text in part.dictionary.to_pylist()} - {None}
        values = {text: vocabulary.value_for(text, join_case) for text in texts}
        return {text: value for text, value in values.items() if value != text}


def _cells(column: pa.ChunkedArray, changes: dict[str, Value]) -> Sequence[Any]:
    cells: list[Any] = plain(column).to_pylist()
    return [changes.get(cell, cell) for cell in cells] if changes else cells


@contextmanager
def naming_lines(chunk: Chunk, first_row: int = 0) -> Iterator[None]:
    """Make the engine's complaint about a row of this chunk name its place in the file."""
    try:
        yield
    except CellError as error:
        place = f"{chunk.where(first_row + error.row)}, column {error.column!r}"
        raise CobwebError(f"{place}: {error.value} {error.reason}") from None


def assignments(tree: ConceptTree, translator: Translator, chunk: Chunk) -> Iterator[Assignment]:
    """Each row's path through the tree."""
    for number, row in enumerate(translator.rows(chunk)):
        with naming_lines(chunk, number):
            assignment = tree.classify(row)
        yield assignment
