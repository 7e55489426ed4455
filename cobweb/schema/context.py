"""What a kind is told of the table that a column comes from."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobweb.schema.cells import Cells
from cobweb.schema.nesting import Nesting
from cobweb.schema.spelling.numbers import parse_number
from cobweb.schema.spelling.words import ERROR_CELLS, HOLES, clean_value
from cobweb.schema.values import Value, is_number
from cobweb.schema.vocabulary import Vocabulary
from cobweb.support.locks import cached

Habit = TypeVar("Habit")

MOST_NUMBERED_CLASSES = 30  # with more values, a column of numbers or dates is a measure


@dataclass
class Notes:
    """What is remembered of one column from one chunk of a table to the next."""

    was_learned: bool  # before this table
    kind: Any = None  # as this table spells it, once the column has had a value
    habits: dict[str, Any] = field(default_factory=dict)
    passed_marks: set[Value] = field(default_factory=set)  # all it held before its first value
    kept_words: Counter[str] = field(default_factory=Counter)  # by `sure_holes`
    unreadable: set[Value] = field(default_factory=set)  # passed over, as holes
    has_notified: bool = False


@dataclass
class Origin:
    """One table, which may come in many chunks. The defaults are those of a call in Python."""

    dialect: str = ""  # of a file: its separator, or the name of its format
    types_text: bool = False  # whether text may show a new column to hold numbers or dates
    keeps_marks: bool = False  # whether ? and NA must stay, as the caller's own values
    passes_unreadable: bool = False  # whether a cell such as 7o among numbers is only noted
    missing: tuple[str, ...] | None = None  # what marks a hole, in place of the usual marks
    keep_case: bool = False
    given: dict[str, Any] = field(default_factory=dict)  # habits that the user has stated
    as_names: set[Hashable] = field(default_factory=set)  # new columns that must be nominal
    as_written: frozenset[Hashable] = frozenset()  # columns whose units are not to be doubted
    nesting: Callable[[], Nesting] = Nesting  # of a file, by what its schema holds now
    notify: Callable[[str], None] = lambda notice: None
    notes: dict[Hashable, Notes] = field(default_factory=dict)
    shown: dict[str, set[Any]] = field(default_factory=lambda: defaultdict(set))  # by any column

    @property
    def is_file(self) -> bool:
        return bool(self.dialect)


class UndecidedError(Exception):
    """The column must wait until the others have shown their habits."""


@functools.lru_cache(maxsize=16)
def hole_marks(missing: tuple[str, ...] | None) -> frozenset[Any]:
    """The texts that mark a hole and, since -999 also means -999.0, their numbers."""
    marks = HOLES if missing is None else missing
    numbers = filter(None, map(parse_number, marks))
    return frozenset(
        ("", *ERROR_CELLS, *marks, *(number.value(number.marks[0]) for number in numbers))
    )


@dataclass
class Context:
    """One column of one chunk."""

    name: Hashable
    origin: Origin
    notes: Notes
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
        return hole_marks(self.missing)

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

    def habit(self, habit: str, shown: Habit | None, saved: Habit | None) -> Habit | None:
        """The column's way in some matter, such as its decimal mark, if that is settled yet.

        A table may bring its own. But rows learned in Python are one stream in any chunks, so
        there the saved way holds.
        """
        binding = saved if self.learning and not self.origin.is_file else None
        for settled in (self.origin.given.get(habit), self.notes.habits.get(habit), binding):
            if settled is not None:
                return cast(Habit, settled)
        if shown is not None:
            self.notes.habits[habit] = shown
            self.origin.shown[habit].add(shown)
        return shown

    def borrowed_habit(self, habit: str, otherwise: Habit | None) -> Habit | None:
        """For cells that could be read either way: the way that the other columns agree on."""
        if self.may_wait:
            raise UndecidedError
        others = self.origin.shown[habit]
        chosen = next(iter(others)) if len(others) == 1 else otherwise
        self.notes.habits[habit] = chosen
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
