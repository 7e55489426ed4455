"""What a kind is told of the table that a column comes from."""

import functools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobweb.parse.numbers import parse_number
from cobweb.parse.words import ERROR_CELLS, MISSING_MARKS, clean_value
from cobweb.schema.vocabulary import Vocabulary
from cobweb.support.locks import cached
from cobweb.tables.cells import Cells
from cobweb.tables.read_context import ColumnNotes, ReadContext
from cobweb.values import Value, is_number

Convention = TypeVar("Convention")

MOST_NUMBERED_CLASSES = 30  # with more values, a column of numbers or dates is a measure


class UndecidedError(Exception):
    """The column must wait until the others have shown their habits."""


@functools.lru_cache(maxsize=16)
def missing_marks(missing: tuple[str, ...] | None) -> frozenset[Any]:
    """The texts that mark a hole and, since -999 also means -999.0, their numbers."""
    marks = MISSING_MARKS if missing is None else missing
    numbers = filter(None, map(parse_number, marks))
    return frozenset(
        ("", *ERROR_CELLS, *marks, *(number.value(number.marks[0]) for number in numbers))
    )


@dataclass
class ColumnContext:
    """One column of one chunk."""

    name: Hashable
    origin: ReadContext
    notes: ColumnNotes
    vocabularies: Sequence[Vocabulary]  # for each of its features; none if it is new
    learning: bool
    is_carried: bool
    is_target: bool
    made_from_file: bool  # the schema was
    missing: tuple[str, ...] | None
    keep_case: bool
    may_wait: bool = True
    _cleaned: dict[Cells, list[Any]] = field(default_factory=dict)

    @property
    def is_first(self) -> bool:
        """Whether the column has had no value in an earlier chunk of this table."""
        return self.notes.kind is None

    @property
    def tidies(self) -> bool:
        """Whether text is cleaned as a file's is, or else is the caller's exact value."""
        return self.origin.is_file or self.made_from_file

    @cached
    def marks(self) -> frozenset[Any]:
        return missing_marks(self.missing)

    def types_text(self, cells: Cells) -> bool:
        """Whether this new column's text may show it to hold numbers or dates.

        In Python only `fit` sees enough to tell. A carried column stays as it was given, and so
        does a target whose few values may be the names of classes.
        """
        if self.origin.is_file:
            return True
        if not self.origin.types_text or cells.numbers is not None:
            return False
        is_open = not self.is_carried or (
            self.is_target and len(cells.coded.values) > MOST_NUMBERED_CLASSES
        )
        return is_open and isinstance(cells.first_value(), str)

    def cleaned(self, value: Value | None) -> Value | None:
        """Text without its padding, and None for a mark of a hole."""
        if isinstance(value, str):
            value = clean_value(value)
        elif not is_number(value):
            return value
        return None if value in self.marks else value

    def cleaned_values(self, cells: Cells) -> list[Any]:
        """Each of the cells' distinct values, cleaned."""
        if cells not in self._cleaned:
            self._cleaned[cells] = list(map(self.cleaned, cells.coded.values))
        return self._cleaned[cells]

    def known_values(self, cells: Cells) -> list[tuple[Value, int]]:
        """The cleaned values, without the holes, each with its number of cells."""
        pairs = zip(self.cleaned_values(cells), cells.coded.counts().tolist(), strict=True)
        return [(value, count) for value, count in pairs if value is not None]

    def known_text(self, cells: Cells) -> pa.Array | None:
        """A column of text, without padding and with null for each mark of a hole."""
        if cells.text is None:
            return None
        text = pc.ascii_trim(cells.text, " \t")
        marks = pa.array([mark for mark in self.marks if isinstance(mark, str)], text.type)
        return pc.if_else(pc.is_in(text, marks), None, text)

    def without_sentinels(self, numbers: Any) -> Any:
        if self.missing is None:
            return numbers
        return np.where(np.isin(numbers, list(filter(is_number, self.marks))), np.nan, numbers)

    def convention(
        self, convention: str, shown: Convention | None, saved: Convention | None
    ) -> Convention | None:
        """The column's way in some matter, such as its decimal mark, if that is settled yet.

        A table may bring its own. But rows learned in Python are one stream in any chunks, so
        there the saved way holds.
        """
        binding = saved if self.learning and not self.origin.is_file else None
        for settled in (
            self.origin.given.get(convention),
            self.notes.conventions.get(convention),
            binding,
        ):
            if settled is not None:
                return cast(Convention, settled)
        if shown is not None:
            self.notes.conventions[convention] = shown
            self.origin.shown[convention].add(shown)
        return shown

    def borrowed_habit(self, convention: str, otherwise: Convention | None) -> Convention | None:
        """For cells that could be read either way: the way that the other columns agree on."""
        if self.may_wait:
            raise UndecidedError
        others = self.origin.shown[convention]
        chosen = next(iter(others)) if len(others) == 1 else otherwise
        self.notes.conventions[convention] = chosen
        return chosen

    def refuse(self, cells: Cells, text: str, reason: str) -> NoReturn:
        """Blame the first cell that is this text once cleaned."""
        cells.refuse_value(self.cleaned_values(cells).index(text), reason)

    def remedy(self, for_file: str, for_python: str) -> str:
        return for_file if self.origin.is_file else for_python

    def way_out(self, kind: str) -> str:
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
        as_hole = self.remedy("list it in --missing if it marks a hole", "give None for a hole")
        return f"correct it, {as_hole}, or {self.way_out(kind)}"
