"""What a kind of column does. docs/code-map.md shows how to add one."""

import functools
import math
import typing
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from cobweb.engine import Floats, Ints
from cobweb.privacy.identifiers import LEAST_ROWS
from cobweb.schema.context import ColumnContext
from cobweb.schema.distributions import Claim, Normal, Stretch, Trait, Uneven, divergence
from cobweb.support.text import percent, printable
from cobweb.support.validation import MAX_MAGNITUDE
from cobweb.support.versions import Keys, keys
from cobweb.tables.cells import Cells, Coded, Listed
from cobweb.values import UnusableError, Value

if TYPE_CHECKING:
    pass  # GONE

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
    def recognise(cls, cells: Cells, context: ColumnContext) -> Self | None:
        """This kind, if a column that no option declares is of it."""
        return None

    def read(self, cells: Cells, context: ColumnContext) -> tuple[Self, Sequence[Part]]:
        """Each feature's cells, and this kind with whatever they add to its settings."""
        return self, self.read_each(cells, context, self.parse)

    def read_each(
        self, cells: Cells, context: ColumnContext, parse: Callable[[Value], tuple[Any, ...]]
    ) -> list[Part]:
        """Parse each distinct value that is no hole."""
        parsed = []
        holes = (None,) * len(self.parts)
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

    def cell_for(self, value: Value, example: Any, context: ColumnContext) -> Any:
        """A guess as a cell of the same form as `example`, which is None if there is none."""
        return value

    def as_fill(self, guess: Any, overall: Any) -> Any:
        """A guess as a value that the column could have, given its distribution over all rows."""
        return guess

    def can_fill(self, example: Any) -> bool:
        """Whether a guess could stand among cells like this one."""
        return True

    def could_hold_words(self, context: ColumnContext) -> bool:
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
    cells = sum(n for _, n in tally)
    strays = sum(n for is_read, n in tally if not is_read)
    words = sum(not is_read for is_read, _ in tally)
    others = len(tally) - words
    are_rare = strays <= cells / 10 or (strays == 1 and cells > 2)
    are_placeholders = words <= 3 and (others > 10 or (others > 3 * words and strays < cells / 2))
    return others > 0 and (are_rare or are_placeholders)


# Kinds that are one feature, of which all others are made. The engine counts it or measures it.

LONGEST_WORD = 48
_MENTIONED = 0.01  # the strength of lying tightly in the middle: enough to be said, and no more


def word(value: object) -> str:
    return printable(value, LONGEST_WORD) or '""'


@dataclass(frozen=True)
class Simple(Kind):
    """A summary is `Shares` if the kind is counted, and else a `Normal`."""

    is_counted: ClassVar[bool]
    is_multivalued: ClassVar[bool] = False  # a cell may have many values
    may_identify: ClassVar[bool] = False  # its values are the cells' own, which may be names
    takes_numbers: ClassVar[bool] = False  # `parse` leaves them as they are
    may_transform: ClassVar[bool] = False  # if it is skewed or has wild values
    largest: ClassVar[float] = MAX_MAGNITUDE

    @property
    def parts(self) -> Mapping[str, "Simple"]:
        return {"": self}

    @abstractmethod
    def gathered(self, parsed: list[Any], codes: Ints) -> Part:
        """The cells of a column, from what each distinct value was parsed to."""

    @abstractmethod
    def varies(self, overall: Any, rows: int) -> bool: ...

    @abstractmethod
    def identifies(self, overall: Any) -> bool:
        """Whether the summary of all rows is that of an identifier."""

    @abstractmethod
    def usual(self, summary: Any) -> Any:
        """The likeliest of what `parse` gives."""

    @abstractmethod
    def trait(
        self, name: Hashable, title: str, inside: Any, overall: Any, rows: int
    ) -> Trait | None:
        """What most sets these rows apart from all."""

    @abstractmethod
    def makeup(self, summary: Any) -> dict[str, int] | str:
        """The summary by itself, as counts or in words."""

    def page_terms(self, overall: Any) -> dict[str, Any]:
        """What else the page needs in order to show the feature. A tuple is one of values."""
        return {}


@dataclass(frozen=True)
class Measured(Simple):
    """A kind whose values the engine holds as numbers."""

    is_counted = False
    extremes: ClassVar[tuple[str, str]] = ("low", "high")
    comparatives: ClassVar[tuple[str, str]] = ("lower", "higher")

    @abstractmethod
    def mean_text(self, mean: float, scale: float) -> str:
        """A mean in the column's own terms, as precise as this standard deviation calls for."""

    @abstractmethod
    def spread_text(self, std: float, scale: float) -> str: ...

    def exact_text(self, number: float) -> str:
        """A value that rows really have."""
        return self.mean_text(number, 0)

    def is_flag(self, overall: Normal) -> bool:
        """Whether the cells are noughts and ones, so that a mean is a share."""
        return False

    def gathered(self, parsed: list[Any], codes: Ints) -> Floats:
        return np.array([*parsed, None], float)[codes]

    def varies(self, overall: Normal, rows: int) -> bool:
        return overall.std > 0

    def identifies(self, overall: Normal) -> bool:
        like_a_counter = math.isclose(overall.std**2, (overall.count**2 - 1) / 12, rel_tol=1e-9)
        return overall.count >= LEAST_ROWS and like_a_counter

    def usual(self, summary: Normal) -> float:
        return summary.centre

    def trait(
        self, name: Hashable, title: str, inside: Normal, overall: Normal, rows: int
    ) -> Trait | None:
        found = [self._by_amount(name, title, inside, overall, rows)]
        if isinstance(inside, Uneven) and isinstance(overall, Uneven):
            found.append(self._by_apart(name, title, inside, overall, rows))
        return max(filter(None, found), key=lambda trait: trait.strength, default=None)

    def _by_apart(
        self, name: Hashable, title: str, inside: Uneven, overall: Uneven, rows: int
    ) -> Trait | None:
        """For rows that mostly have a value such as 0, or seldom have it."""
        share = inside.apart_share
        usual = overall.apart_share
        median = inside.median
        if share > max(usual, 0.5):
            figure = self.mean_text(median, overall.grain(median))
            strength = divergence(share, usual)
            tag = f"no {title}" if median == 0 else f"{title} {figure}"
            text = f"{title} {figure} in {percent(share)}, overall {percent(usual)}"
            claims = Claim(), Claim(part="reshaped", is_denied=True)
        elif share < min(usual, 0.5) and usual < 1:
            tag = f"some {title}"
            strength = divergence(1 - share, 1 - usual)
            text = f"{title} {self.figures(inside, overall)}, overall {self._centre_text(overall)}"
            claims = Claim(), Claim(part="reshaped")
        else:
            return None
        value = self.in_own_terms(median)
        strength = strength * inside.count / rows
        return Trait(name, value, median, overall.median, strength, text, tag, tag, claims)

    def _by_amount(
        self, name: Hashable, title: str, inside: Normal, overall: Normal, rows: int
    ) -> Trait | None:
        ours = inside.evened
        theirs = overall.evened
        if ours.count == 0 or theirs.std == 0:
            return None
        shift = (ours.mean - theirs.mean) / theirs.std
        narrowing = max(0.0, 1 - (ours.std / theirs.std) ** 2)
        # A few extreme rows can move a mean far, so the shift counts for less as spread grows.
        widening = max(1.0, ours.std / theirs.std)
        strength = (shift / widening) ** 2 / 2 * (1 + narrowing)
        tag = self.extremes[shift > 0]
        comparative = self.comparatives[shift > 0]
        is_tight = narrowing > 0.75 and ours.count >= LEAST_ROWS and inside.centre != 0
        if abs(shift) < 0.5 and is_tight:
            strength = max(strength, _MENTIONED)
            tag = "medium"
            comparative = "medium"
        return Trait(
            column=name,
            value=self.in_own_terms(inside.centre),
            inside=inside.centre,
            overall=overall.centre,
            strength=strength * ours.count / rows,
            text=f"{title} {self.figures(inside, overall)}, overall {self._centre_text(overall)}",
            tag=f"{tag} {title}",
            comparative=f"{comparative} {title}",
            claims=(_beyond(overall, shift > 0),),
        )

    def among_groups(
        self, trait: Trait, title: str, inside: Normal, overall: Normal, middle: Stretch | None
    ) -> Trait:
        """A group is medium just if others lie on both sides of it, in this stretch."""
        if trait.tag not in (f"{word} {title}" for word in (*self.extremes, "medium")):
            return trait
        if middle is None:
            is_high = inside.evened.mean > overall.evened.mean
            tag = f"{self.extremes[is_high]} {title}"
            claims = (_beyond(overall, is_high),)
            return trait if tag == trait.tag else replace(trait, tag=tag, claims=claims)
        narrowing = math.log(overall.evened.std / max(inside.evened.std, overall.evened.std / 5))
        tag = f"medium {title}"
        strength = max(trait.strength, narrowing / 2)
        return replace(trait, strength=strength, tag=tag, claims=(Claim((), *middle),))

    def in_own_terms(self, number: float) -> Value:
        return self.value_of(number)

    def figures(self, inside: Normal, overall: Normal) -> str:
        """Where some rows lie, as finely as all rows call for."""
        if inside.std == 0:
            return self.centre_text(inside, overall)
        if isinstance(inside, Uneven) and isinstance(overall, Uneven):
            low, median, high = (self.mean_text(n, overall.grain(n)) for n in inside.quartiles)
            if low == high:
                return f"usually {median}"
            return f"median {median}, usually {low} to {high}"
        figures = self.mean_text(inside.mean, overall.std)
        return f"{figures} ± {self.spread_text(inside.std, overall.std)}"

    def centre_text(self, some: Normal, overall: Normal) -> str:
        if some.std == 0:
            return self.exact_text(some.mean)
        scale = overall.grain(some.centre) if isinstance(overall, Uneven) else overall.std
        return self.mean_text(some.centre, scale)

    def _centre_text(self, overall: Normal) -> str:
        return self.centre_text(overall, overall)

    def makeup(self, summary: Normal) -> dict[str, int] | str:
        return f"around {self.mean_text(summary.centre, math.inf)}"

    def page_terms(self, overall: Normal) -> dict[str, Any]:
        return {"levels": ()}


def _beyond(overall: Normal, is_high: bool) -> Claim:
    return Claim(low=overall.centre) if is_high else Claim(high=overall.centre)


# Features that shape the tree on behalf of a column, and are never shown by themselves.


@dataclass(frozen=True)
class Hidden(Measured):
    def parse(self, value: Value) -> tuple[Any]:
        return (value,)

    def value_of(self, *guesses: Any) -> float:
        return float(guesses[0])

    def mean_text(self, mean: float, scale: float) -> str:
        return f"{mean:.3g}"

    def spread_text(self, std: float, scale: float) -> str:
        return f"{std:.3g}"
