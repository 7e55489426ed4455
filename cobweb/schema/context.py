"""What a kind is told of the table that a column comes from."""

import functools
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import NoReturn, TypeVar, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobweb.engine import Floats
from cobweb.parse.numbers import parse_number
from cobweb.parse.words import ERROR_CELLS, MISSING_MARKS, clean_value
from cobweb.schema.vectors import VectorStore
from cobweb.schema.vocabulary import Vocabulary
from cobweb.support.locks import cached
from cobweb.tables.cells import Cells
from cobweb.tables.read_context import ColumnNotes, ReadContext
from cobweb.values import Value, is_number

Convention = TypeVar("Convention")

MOST_NUMBERED_CLASSES = 30  # with more values, a column of numbers or dates is a measure


class UndecidedError(Exception):
    """The column must wait until the others have shown their conventions."""


@functools.lru_cache(maxsize=16)
def missing_marks(missing: tuple[str, ...] | None) -> frozenset[Value]:
    """The texts that mark a missing value and, since -999 also means -999.0, their numbers."""
    texts = MISSING_MARKS if missing is None else missing
    written = filter(None, map(parse_number, texts))
    numbers = [number.value(number.marks[0]) for number in written]
    return frozenset(("", *ERROR_CELLS, *texts, *numbers))


@dataclass
class ColumnContext:
    """How one column of one chunk of a table is to be read."""

    name: Hashable
    read_context: ReadContext  # of the whole table
    notes: ColumnNotes
    vocabularies: Sequence[Vocabulary]  # for each of its features; none if it is new
    learning: bool
    is_carried: bool
    is_target: bool
    made_from_file: bool  # whether the schema was
    missing: tuple[str, ...] | None  # the user's marks of a missing value; None for the usual ones
    keep_case: bool
    words: Collection[Value]  # the values of its feature of words, if it has one
    met: Counter[str]  # how often earlier rows had each word that has yet to recur
    is_kept: bool  # by the option `keep`, and so unmasked
    learned_vectors: VectorStore | None  # if it is a column of vectors that the schema has
    strays: dict[Value, str] = field(default_factory=dict)  # what its kind could not read, and why
    may_wait: bool = True  # for the other columns, by raising UndecidedError
    _cleaned: dict[Cells, list[Value | None]] = field(default_factory=dict)

    @property
    def is_file(self) -> bool:
        return self.read_context.is_file

    @property
    def is_first(self) -> bool:
        """Whether the column has had no value in an earlier chunk of this table."""
        return self.notes.kind is None

    @property
    def cleans_text(self) -> bool:
        """Whether text is cleaned as a file's is, or else is the caller's exact value."""
        return self.is_file or self.made_from_file

    @cached
    def marks(self) -> frozenset[Value]:
        return missing_marks(self.missing)

    def infers_from_text(self, cells: Cells) -> bool:
        """Whether this new column's text may show it to hold numbers or dates.

        In Python only `fit` sees enough to tell. A carried column stays as it was given, and so
        does a target whose few values may be the names of classes.
        """
        if self.is_file:
            return True
        if not self.read_context.infers_from_text or cells.numbers is not None:
            return False
        may_be_typed = not self.is_carried or (
            self.is_target and len(cells.coded.values) > MOST_NUMBERED_CLASSES
        )
        return may_be_typed and isinstance(cells.first_value(), str)

    def cleaned(self, value: Value | None) -> Value | None:
        """Text without its padding, and None for a mark of a missing value."""
        if isinstance(value, str):
            value = clean_value(value)
        elif not is_number(value):
            return value
        return None if value in self.marks else value

    def cleaned_values(self, cells: Cells) -> list[Value | None]:
        """Each of the cells' distinct values, cleaned."""
        if cells not in self._cleaned:
            self._cleaned[cells] = list(map(self.cleaned, cells.coded.values))
        return self._cleaned[cells]

    def known_values(self, cells: Cells) -> list[tuple[Value, int]]:
        """The cleaned values that are not missing, each with its number of cells."""
        pairs = zip(self.cleaned_values(cells), cells.counts, strict=True)
        return [(value, count) for value, count in pairs if value is not None]

    def known_text(self, cells: Cells) -> pa.Array | None:
        """A column of text, without padding and with null for each missing value."""
        if cells.text is None:
            return None
        text = pc.ascii_trim(cells.text, " \t")
        marks = pa.array([mark for mark in self.marks if isinstance(mark, str)], text.type)
        return pc.if_else(pc.is_in(text, marks), None, text)

    def without_sentinels(self, numbers: Floats) -> Floats:
        """The numbers, with NaN for those that the user has listed as missing, such as -999."""
        if self.missing is None:
            return numbers
        return np.where(np.isin(numbers, list(filter(is_number, self.marks))), np.nan, numbers)

    def convention(
        self, name: str, shown: Convention | None, saved: Convention | None
    ) -> Convention | None:
        """The column's convention of this name, such as its decimal mark, if it is settled yet.

        `shown` is what these cells show, and `saved` is what the model has. A table may bring its
        own convention. But rows learned in Python are one stream in any chunks, so there the saved
        one holds.
        """
        given = self.read_context.given.get(name)
        noted = self.notes.conventions.get(name)
        binding = saved if self.learning and not self.is_file else None
        for settled in (given, noted, binding):
            if settled is not None:
                return cast(Convention, settled)
        if shown is not None:
            self.notes.conventions[name] = shown
            self.read_context.shown[name].add(shown)
        return shown

    def borrow_convention(self, name: str, default: Convention | None) -> Convention | None:
        """Adopt the convention that the other columns agree on, for cells that are ambiguous."""
        if self.may_wait:
            raise UndecidedError
        others = self.read_context.shown[name]
        chosen = next(iter(others)) if len(others) == 1 else default
        self.notes.conventions[name] = chosen
        return chosen

    def refuse(self, cells: Cells, value: Value, reason: str) -> NoReturn:
        """Raise CellError for the first cell that has this value once cleaned."""
        cells.refuse_value(self.cleaned_values(cells).index(value), reason)

    def remedy(self, for_file: str, for_python: str) -> str:
        """Choose the advice that suits the caller: the command line, or Python."""
        return for_file if self.is_file else for_python

    def _way_out(self, kind: str) -> str:
        """What to do if a column of this kind is not meant to be one."""
        if self.notes.was_learned:
            ignoring = f"give --ignore {self.name!r} (the model has this column as {kind})"
            anew = f"start another model with --nominal {self.name!r}"
            for_file = anew if self.learning else ignoring
            return self.remedy(for_file, "start a tree in which the column is nominal")
        return self.remedy(
            f"give --nominal {self.name!r} to read the column as names",
            f"give nominal=[{self.name!r}] to read the column as names",
        )

    def advice(self, kind: str) -> str:
        """What to do about a cell that a column of this kind cannot hold."""
        as_missing = self.remedy("list it in --missing if it marks a hole", "give None for a hole")
        return f"correct it, {as_missing}, or {self._way_out(kind)}"
