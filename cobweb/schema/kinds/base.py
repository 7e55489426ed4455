"""What a kind of column does. docs/code-map.md shows how to add one."""

import functools
import typing
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from cobweb.engine import Floats
from cobweb.schema.cells import Cells, Coded, Listed
from cobweb.schema.context import Context
from cobweb.schema.values import UnusableError, Value
from cobweb.support.pickling import Keys, keys

if TYPE_CHECKING:
    from cobweb.schema.kinds.simple import Simple

# One feature's cells: a counted value each, several, or numbers with NaN for a hole.
Part = Coded | Listed | Floats

_LONGEST_SETTING = 200
_ENOUGH_VALUES = 2000
_setting_types = functools.cache(typing.get_type_hints)


@dataclass(frozen=True)
class Kind(ABC):
    """A column's kind. Its fields are its settings, which are saved with the model."""

    KEYS: ClassVar[Keys] = keys()  # of the settings
    heading: ClassVar[str]  # under which the command line lists such columns
    guessed: ClassVar[Sequence[int]] = ()  # the parts that make a value, unless they all do

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    @abstractmethod
    def parts(self) -> Mapping[str, "Simple"]:
        """The features that a column becomes, by label. Each is described by its own kind."""

    @property
    def shares(self) -> Sequence[float]:
        """How much of the column's weight each part has."""
        return [1 / (count := len(self.parts))] * count

    @abstractmethod
    def parse(self, value: Value) -> tuple[Any, ...]:
        """What each feature holds for a value that needs no context, or else UnusableError."""

    @abstractmethod
    def value_of(self, *guesses: Any) -> Value:
        """The inverse of `parse` for the `guessed` parts, as nearly as can be."""

    # Reading

    @classmethod
    def recognise(cls, cells: Cells, context: Context) -> Self | None:
        """This kind, if a column that no option declares is of it."""
        return None

    def read(self, cells: Cells, context: Context) -> tuple[Self, Sequence[Part]]:
        """Each feature's cells, and this kind with whatever they add to its settings."""
        return self, self.read_each(cells, context, self.parse)

    def read_each(
        self, cells: Cells, context: Context, parse: Callable[[Value], tuple[Any, ...]]
    ) -> list[Part]:
        """Parse each distinct value that is no hole."""
        parsed, holes = [], (None,) * len(self.parts)
        for code, value in enumerate(context.cleaned_values(cells)):
            try:
                parsed.append(holes if value is None else parse(value))
            except UnusableError as reason:
                if not context.origin.passes_unreadable:
                    cells.refuse_value(code, f"{reason}; {context.advice(self.name)}")
                context.notes.unreadable.add(value)
                parsed.append(holes)
        return [
            part.gathered([each[place] for each in parsed], cells.coded.codes)
            for place, part in enumerate(self.parts.values())
        ]

    def why_identifier(self, name: Hashable, parts: Sequence[Part]) -> str | None:
        """Why the column only names its rows, if it does."""
        return None

    def why_identified(self, name: Hashable, summaries: Sequence[Any]) -> str | None:
        """The same, as far as the summaries of all its rows can tell."""
        return None

    # Writing

    def cell_for(self, value: Value, example: Any, context: Context) -> Any:
        """A guess as a cell of the same form as `example`, which is None if there is none."""
        return value

    def as_fill(self, guess: Any, overall: Any) -> Any:
        """A guess as a value that the column could have, given its distribution over all rows."""
        return guess

    def can_fill(self, example: Any) -> bool:
        """Whether a guess could stand among cells like this one."""
        return True

    def could_hold_words(self, context: Context) -> bool:
        """Whether a word such as NA could be a real value, which no guess may then replace."""
        return False

    def array_of(self, guesses: Sequence[Any]) -> Any:
        """What `predict_column` gives, from an array of guesses for each feature."""
        values = map(self.value_of, *(array.tolist() for array in guesses))
        return typed_array(list(values))

    def as_arrow(self, parts: Sequence[Part]) -> pa.Array:
        """The values that were read."""
        rows = zip(*map(listed, parts), strict=True)
        return pa.array([None if None in row else self.value_of(*row) for row in rows])

    def sheet_decimal(self) -> str | None:
        """The decimal mark, if a spreadsheet should hold the column's bare digits as numbers."""
        return None

    def summarise(self, summaries: Sequence[Any]) -> Any:
        """The summary of a first part with no label, from those of all the parts."""
        return summaries[0]

    # Settings

    def details(self) -> list[str]:
        """How the column is read, in a few words."""
        return []

    def agrees_with(self, other: "Kind") -> bool:
        """Whether the features of both mean the same."""
        return type(other) is type(self)

    def __str__(self) -> str:
        return self.name

    def check_settings(self) -> None:
        """Raise ValueError unless the settings, which came from a file, are usable."""
        for name, value in vars(self).items():
            wanted = _setting_types(type(self))[name]
            fits = isinstance(value, tuple if typing.get_origin(wanted) is tuple else wanted)
            if isinstance(value, str):
                fits &= len(value.encode()) <= _LONGEST_SETTING and "\0" not in value
            if not fits:
                raise ValueError(f"the setting {name!r} of a {self.name} column is not valid")


def typed_array(values: Iterable[Value]) -> Any:
    """Numbers or booleans of one type get that type; anything else stays as it is."""
    values = list(values)
    return np.array(values, None if set(map(type, values)) in ({bool}, {int}, {float}) else object)


def listed(part: Any) -> list[Any]:
    """A feature's cells, with None for a hole."""
    if isinstance(part, Coded):
        return [part.values[code] if code >= 0 else None for code in part.codes.tolist()]
    return [None if number != number else number for number in part.tolist()]


def is_known(part: Part) -> Any:
    """For each cell, whether it is no hole."""
    if isinstance(part, Listed):
        return part.is_known
    if isinstance(part, Coded):
        return np.array([*(value is not None for value in part.values), False])[part.codes]
    return ~np.isnan(part)


def has_values(part: Part) -> bool:
    if isinstance(part, Coded):
        return any(value is not None for value in part.values)
    if isinstance(part, Listed):
        return bool(part.is_known.any())
    return bool(len(part) and (part[0] == part[0] or not np.isnan(part).all()))


def sample_of(values: list[Any]) -> list[Any]:
    """Enough of a column's distinct values to tell its kind by, evenly spread."""
    return values[:: len(values) // _ENOUGH_VALUES + 1]


def prevail(readable: Iterable[tuple[bool, int]]) -> bool:
    """Whether the values that a kind cannot read are mere strays. Each comes with its count.

    A column of numbers with a few words in it keeps its kind, so that reading stops at the first
    word and does not quietly make every number a name.
    """
    tally = list(readable)
    cells, strays = sum(n for _, n in tally), sum(n for is_read, n in tally if not is_read)
    words = sum(not is_read for is_read, _ in tally)
    others = len(tally) - words
    are_rare = strays <= cells / 10 or (strays == 1 and cells > 2)
    are_placeholders = words <= 3 and (others > 10 or (others > 3 * words and strays < cells / 2))
    return others > 0 and (are_rare or are_placeholders)
