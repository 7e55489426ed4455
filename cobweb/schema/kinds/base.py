"""The base classes of all kinds of column. docs/code-map.md shows how to add a kind.

A `Kind` turns a column into one or more *parts*, each of which becomes a feature. A part's own kind
is `Simple`: the engine either counts its values or, if it is `Measured`, holds them as numbers.
"""

import functools
import math
import typing
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cobweb.engine import Floats, Ints
from cobweb.privacy import sharing
from cobweb.privacy.identifiers import LEAST_ROWS
from cobweb.schema.context import ColumnContext
from cobweb.schema.distributions import Claim, Normal, Split, Stretch, Trait, Uneven, divergence
from cobweb.schema.vectors import Directions
from cobweb.support.text import percent, printable
from cobweb.support.validation import MAX_MAGNITUDE
from cobweb.support.versions import Keys, keys
from cobweb.tables.cells import Cells, Coded, Listed
from cobweb.values import UnusableError, Value

# One feature's cells: a counted value each, several, or numbers with NaN for a missing one. A
# column of vectors has one part for all its features.
Part = Coded | Listed | Floats | Directions
Item = TypeVar("Item")
Parsed = TypeVar("Parsed")

TRANSFORMED = "reshaped"  # the label of a transformed feature
LONGEST_WORD = 48  # characters of a value in a description
RECURRING = 3  # cells that make a word among numbers a value of its own
MOST_WORDS = 10  # that one table may bring to such a column
FEW = 0.1  # the share of its cells that may be unreadable
_LONGEST_SETTING = 200  # bytes
_ENOUGH_VALUES = 2000  # to tell a column's kind by
_MEDIUM_STRENGTH = 0.01  # of lying tightly in the middle: enough to be said, and no more
_setting_types = functools.cache(typing.get_type_hints)


@dataclass(frozen=True)
class Kind(ABC):
    """A column's kind. Its fields are its settings, which are saved with the model."""

    KEYS: ClassVar[Keys] = keys()  # of the settings
    heading: ClassVar[str]  # under which the command line lists such columns
    predicted: ClassVar[Sequence[int]] = ()  # the parts that make a predicted value, unless all do

    @property
    def name(self) -> str:
        """What users call the kind."""
        return type(self).__name__.lower()

    @property
    @abstractmethod
    def parts(self) -> Mapping[str, "Simple"]:
        """The features that a column becomes, by label. Each is described by its own kind."""

    @property
    def shares(self) -> Sequence[float]:
        """How much of the column's weight each part has."""
        n_parts = len(self.parts)
        return [1 / n_parts] * n_parts

    @property
    def censored_side(self) -> int:
        """-1 if the lowest number stands for all below it, as <0.5 does, 1 if the highest, or 0."""
        return 0

    @abstractmethod
    def parse(self, value: Value) -> tuple[Any, ...]:
        """What each feature holds for a value that needs no context, or else UnusableError."""

    @abstractmethod
    def value_of(self, *predictions: Any) -> Value:
        """The inverse of `parse` for the `predicted` parts, as nearly as can be."""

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
        """Read a column by parsing each of its distinct values once."""
        parsed = parse_distinct(cells, context, parse, self.name)
        return [
            part.gather([None if row is None else row[index] for row in parsed], cells.coded.codes)
            for index, part in enumerate(self.parts.values())
        ]

    # Writing

    def cell_for(self, value: Value, example: Any, context: ColumnContext) -> Any:
        """A prediction as a cell of the same form as `example`, which may be None."""
        return value

    def as_fill(self, prediction: Any, overall: Any) -> Any:
        """A prediction as a value that the column could have, given its overall distribution."""
        return prediction

    def can_fill(self, example: Any) -> bool:
        """Whether a prediction could stand among cells like this one."""
        return True

    def could_hold_words(self, context: ColumnContext) -> bool:
        """Whether a word such as NA could be a real value, which must then not be filled."""
        return False

    def array_of(self, predictions: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """What `predict_column` gives, from an array of predictions for each feature."""
        values = map(self.value_of, *(array.tolist() for array in predictions))
        return typed_array(list(values))

    def as_arrow(self, parts: Sequence[Part]) -> pa.Array:
        """The values that were read, as one column."""
        rows = zip(*map(_cells_as_list, parts), strict=True)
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
            if fits and isinstance(value, str):
                fits = len(value.encode()) <= _LONGEST_SETTING and "\0" not in value
            if not fits:
                raise ValueError(f"the setting {name!r} of a {self.name} column is not valid")


@dataclass(frozen=True)
class Simple(Kind):
    """A kind that can be one feature. All other kinds are made of these.

    Its summary, the distribution over some rows, is `Shares` if it is counted, and else a `Normal`.
    """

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
    def gather(self, parsed: list[Any], codes: Ints) -> Part:
        """The cells of a column, from what each distinct value was parsed to."""

    @abstractmethod
    def varies(self, overall: Any, rows: float) -> bool:
        """Whether the rows differ in this feature, given the summary of them all."""

    @abstractmethod
    def identifies(self, overall: Any) -> bool:
        """Whether the summary of all rows is that of an identifier."""

    @abstractmethod
    def usual(self, summary: Any) -> Any:
        """The likeliest of what `parse` gives."""

    @abstractmethod
    def trait(
        self, name: Hashable, title: str, inside: Any, overall: Any, rows: float, baseline: str
    ) -> Trait | None:
        """What most sets some rows apart from all.

        `title` is the column's name as it is shown, `inside` is the summary of those rows, and
        `rows` is their number. `baseline` is the word for the rows that `overall` sums up.
        """

    @abstractmethod
    def makeup(self, summary: Any) -> dict[str, float] | str:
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
    sides: ClassVar[tuple[str, str]] = ("below", "above")

    @abstractmethod
    def mean_text(self, mean: float, scale: float) -> str:
        """A mean in the column's own terms, as precise as this standard deviation calls for."""

    @abstractmethod
    def spread_text(self, std: float, scale: float) -> str:
        """The same for a standard deviation."""

    def exact_text(self, number: float, scale: float = 0) -> str:
        """A number that rows really have, told apart from those that lie `scale` away."""
        return self.mean_text(number, 0)

    def sign_at(self, *, is_low: bool, is_high: bool) -> str:
        """≤ or ≥, if a common value at that end also stands for the numbers beyond it."""
        return ""

    def is_flag(self, overall: Normal) -> bool:
        """Whether the cells are noughts and ones, so that a mean is a share."""
        return False

    def tells_shares(self, overall: Normal) -> bool:
        """Whether `trait` already says how many rows have a value, so that no `Split` is needed."""
        return self.is_flag(overall)

    def gather(self, parsed: list[Any], codes: Ints) -> Floats:
        return np.array([*parsed, None], float)[codes]

    def varies(self, overall: Normal, rows: float) -> bool:
        return overall.std > 0

    def identifies(self, overall: Normal) -> bool:
        like_a_counter = math.isclose(overall.std**2, (overall.count**2 - 1) / 12, rel_tol=1e-9)
        return overall.count >= LEAST_ROWS and like_a_counter

    def usual(self, summary: Normal) -> float:
        return summary.centre

    def trait(
        self,
        name: Hashable,
        title: str,
        inside: Normal,
        overall: Normal,
        rows: float,
        baseline: str,
    ) -> Trait | None:
        """The trait of rows whose numbers are high, low, or tightly in the middle."""
        ours = inside.as_compared
        theirs = overall.as_compared
        # The transformed numbers leave out point masses, and may then speak for few of the rows.
        if ours.count <= inside.count / 2 or theirs.std == 0:
            return None
        shift = (ours.mean - theirs.mean) / theirs.std
        narrowing = max(0.0, 1 - (ours.std / theirs.std) ** 2)
        # A few extreme rows can move a mean far, so the shift counts for less as spread grows.
        widening = max(1.0, ours.std / theirs.std)
        strength = (shift / widening) ** 2 / 2 * (1 + narrowing)
        is_high = shift > 0
        is_tight = narrowing > 0.75 and ours.count >= LEAST_ROWS and inside.centre != 0
        if abs(shift) < 0.5 and is_tight:
            strength = max(strength, _MEDIUM_STRENGTH)
            adjective = "medium"
            comparative = "medium"
        else:
            adjective = _pick(self.extremes, is_high)
            comparative = _pick(self.comparatives, is_high)
        overall_centre = self.centre_text(overall, overall)
        return Trait(
            column=name,
            value=self.in_own_terms(inside.centre),
            inside=inside.centre,
            overall=overall.centre,
            strength=strength * ours.count / rows,
            text=f"{title} {self.figures(inside, overall)}, {baseline} {overall_centre}",
            tag=f"{adjective} {title}",
            comparative=f"{comparative} {title}",
            claims=(_claim_of_side(overall, is_high),),
        )

    def trait_of_split(
        self,
        name: Hashable,
        title: str,
        inside: Normal,
        overall: Normal,
        splits: tuple[Split, Split],
        rows: float,
        baseline: str,
    ) -> Trait | None:
        """The trait of rows that are unusually often below, at or above a common value such as 0.

        `splits` has the split of these rows and that of all.
        """
        ours, theirs = splits
        value = ours.value
        neighbours = (theirs.median_below, theirs.median_above)
        gap = min([overall.std, *(abs(n - value) for n in neighbours if abs(n - value) > 0)])
        figure = self.exact_text(value, gap)
        below, above = (f"{title} {side} {figure}" for side in self.sides)
        if theirs.only_other is not None:
            below = f"{title} {self.exact_text(theirs.only_other, gap)}"
            above = below
        sign = self.sign_at(is_low=not theirs.below, is_high=not theirs.above)
        parts = [
            _Part(below, ours.below, theirs.below, Claim(high=value, is_strict=True)),
            _Part(f"{title} {sign}{figure}", ours.at, theirs.at, Claim((value,))),
            _Part(above, ours.above, theirs.above, Claim(low=value, is_strict=True)),
        ]
        raised = [part for part in parts if part.inside > part.overall > 0]
        if not raised:
            return None
        part = max(raised, key=lambda part: divergence(part.inside, part.overall))
        is_at = part is parts[1]
        typical = (ours.median_below, value, ours.median_above)[parts.index(part)]

        cited = part
        others = [other for other in parts[::2] if other.overall > 0]
        if is_at and theirs.at > 0.5 and len(others) == 1 and theirs.only_other is None:
            cited = others[0]  # the exceptions are the news
        figures = f"{cited.words} in {percent(cited.inside)}"
        has_share = part.inside <= 0.5
        if not (is_at or has_share) and theirs.only_other is None:
            scale = min(overall.std, abs(typical - value))
            median = float(sharing.rounded(typical, sharing.FINE * min(scale, abs(typical))))
            figures += f" (median {self.mean_text(median, scale)})"

        if has_share:
            tag = figures
        elif is_at and value == 0:
            tag = f"no {title}"
        else:
            tag = part.words
        return Trait(
            column=name,
            value=self.in_own_terms(typical),
            inside=cited.inside,
            overall=cited.overall,
            strength=divergence(part.inside, part.overall) * inside.count / rows,
            text=f"{figures}, {baseline} {percent(cited.overall)}",
            tag=tag,
            comparative=tag,
            claims=(part.claim,),
        )

    def among_groups(
        self, trait: Trait, title: str, inside: Normal, overall: Normal, middle: Stretch | None
    ) -> Trait:
        """Reword a group's trait: it is medium only in a `middle` that has groups on both sides."""
        if trait.tag not in (f"{adjective} {title}" for adjective in (*self.extremes, "medium")):
            return trait
        if middle is None:
            is_high = inside.as_compared.mean > overall.as_compared.mean
            tag = f"{_pick(self.extremes, is_high)} {title}"
            claims = (_claim_of_side(overall, is_high),)
            return trait if tag == trait.tag else replace(trait, tag=tag, claims=claims)
        narrowing = math.log(
            overall.as_compared.std / max(inside.as_compared.std, overall.as_compared.std / 5)
        )
        strength = max(trait.strength, narrowing / 2)
        low, high = middle
        claims = (Claim(low=low, high=high),)
        return replace(trait, strength=strength, tag=f"medium {title}", claims=claims)

    def in_own_terms(self, number: float) -> Value:
        """The value that a number of the engine's stands for."""
        return self.value_of(number)

    def figures(self, inside: Normal, overall: Normal) -> str:
        """Where some rows lie, as finely as all rows call for."""
        if inside.std == 0:
            return self.centre_text(inside, overall)
        if isinstance(inside, Uneven) and isinstance(overall, Uneven):
            quartiles = sharing.rounded_quartiles(inside.quartiles)
            low, median, high = [self.mean_text(q, overall.resolution(q)) for q in quartiles]
            if low == high:
                first, _, third = overall.quartiles
                sign = self.sign_at(is_low=inside.centre <= first, is_high=inside.centre >= third)
                return f"usually {sign}{median}"
            return f"median {median}, usually {low} to {high}"
        mean = self.mean_text(inside.mean, overall.std)
        return f"{mean} ± {self.spread_text(inside.std, overall.std)}"

    def centre_text(self, some: Normal, overall: Normal) -> str:
        """The mean or median of some rows, as finely as all rows call for."""
        scale = overall.resolution(some.centre) if isinstance(overall, Uneven) else overall.std
        if some.std == 0:
            return self.exact_text(some.mean, scale)
        return self.mean_text(_stated_centre(some), scale)

    def makeup(self, summary: Normal) -> dict[str, float] | str:
        return f"around {self.mean_text(_stated_centre(summary), math.inf)}"

    def page_terms(self, overall: Normal) -> dict[str, Any]:
        return {"levels": ()}


class _Part(NamedTuple):
    """The cells below, at or above a common value, and their share of some rows and of all."""

    words: str
    inside: float
    overall: float
    claim: Claim


def _stated_centre(summary: Normal) -> float:
    """Words are passed on, so a median in them is rounded as the sharing filter rounds it."""
    if isinstance(summary, Uneven):
        return sharing.rounded_quartiles(summary.quartiles)[1]
    return summary.centre


def _pick(low_and_high: tuple[str, str], is_high: bool) -> str:
    low, high = low_and_high
    return high if is_high else low


def _claim_of_side(overall: Normal, is_high: bool) -> Claim:
    return Claim(low=overall.centre) if is_high else Claim(high=overall.centre)


@dataclass(frozen=True)
class Hidden(Measured):
    """A feature that shapes the tree on behalf of a column, and is never shown by itself."""

    def parse(self, value: Value) -> tuple[Any]:
        return (value,)

    def value_of(self, *predictions: Any) -> float:
        return float(predictions[0])

    def mean_text(self, mean: float, scale: float) -> str:
        return f"{mean:.3g}"

    def spread_text(self, std: float, scale: float) -> str:
        return f"{std:.3g}"


# Helpers for the kinds


class DoubtfulError(UnusableError):
    """A cell that casts doubt on how the others were read, and so cannot be passed over."""


def parse_distinct(
    cells: Cells, context: ColumnContext, parse: Callable[[Value], Parsed], kind_name: str
) -> list[Parsed | None]:
    """Parse each distinct value of a column, with None for a missing one.

    A value that cannot be parsed is noted in `context.strays`.
    """
    parsed: list[Parsed | None] = []
    for value in context.cleaned_values(cells):
        if value is None:
            parsed.append(None)
            continue
        try:
            parsed.append(parse(value))
        except UnusableError as error:
            reason = f"{error}; {context.advice(kind_name)}"
            if isinstance(error, DoubtfulError) and not context.read_context.passes_unreadable:
                context.refuse(cells, value, reason)
            context.strays[value] = reason
            parsed.append(None)
    return parsed


def typed_array(values: Iterable[Value]) -> NDArray[Any]:
    """An array of the values' type if all are booleans, integers or floats, or else of objects."""
    values = list(values)
    is_uniform = set(map(type, values)) in ({bool}, {int}, {float})
    return np.array(values, None if is_uniform else object)


def _cells_as_list(part: Part) -> list[Any]:
    """A feature's cells, with None for a missing one."""
    if isinstance(part, Coded):
        return [part.values[code] if code >= 0 else None for code in part.codes.tolist()]
    return [None if math.isnan(number) else number for number in np.asarray(part).tolist()]


def is_known(part: Part) -> NDArray[np.bool]:
    """For each cell, whether it is not missing."""
    if isinstance(part, Listed):
        return part.is_known
    if isinstance(part, Coded):
        by_code = [value is not None for value in part.values]
        return np.array([*by_code, False])[part.codes]  # the last is for the code -1
    return np.asarray(~np.isnan(part.keys if isinstance(part, Directions) else part))


def has_values(part: Part) -> bool:
    """Whether any cell is known."""
    if isinstance(part, Coded):
        return any(value is not None for value in part.values)
    if isinstance(part, Listed | Directions):
        return bool(is_known(part).any())
    if len(part) > 0 and not math.isnan(part[0]):  # the usual case needs no pass over the column
        return True
    return not np.isnan(part).all()


def sample_of(values: list[Item]) -> list[Item]:
    """Enough of a column's distinct values to tell its kind by, evenly spread."""
    return values[:: len(values) // _ENOUGH_VALUES + 1]


def mostly_readable(readable: Iterable[tuple[bool, int]]) -> bool:
    """Whether a kind fits a column, given (can it be read, number of cells) for each value.

    It does if few cells cannot be read, or if those are a few words among many more numbers. Many
    different ones that recur, as V57 and E888 do among diagnoses, make it a column of codes.
    """
    tally = list(readable)
    cells = sum(count for _, count in tally)
    bad_counts = [count for is_readable, count in tally if not is_readable]
    word_counts = [count for count in bad_counts if count >= RECURRING]
    bad_cells = sum(bad_counts)
    good_values = len(tally) - len(bad_counts)
    if not good_values or len(word_counts) > MOST_WORDS:
        return False
    if bad_cells <= FEW * cells or (bad_cells == 1 and cells > 2):
        return True
    is_minority = bad_cells < cells / 2
    if good_values <= MOST_WORDS:
        return is_minority and good_values > 3 * len(bad_counts)
    return len(bad_counts) <= 3 or (is_minority and bad_cells - sum(word_counts) <= FEW * cells)


def word(value: object) -> str:
    """A value as it is shown in a description."""
    return printable(value, LONGEST_WORD) or '""'
