"""The criteria by which a column is left out: it cannot help, or it is surely personal.

Each criterion judges a `ColumnProfile`, which says nothing of the order of the rows. Profiles are
made from a table by `schema/survey.py`, and from a model by `learning/identifiers.py`.
"""

import heapq
import math
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cobweb.engine import Floats
from cobweb.errors import warn
from cobweb.privacy.contacts import A_PHONE, AN_EMAIL, PHONE_DIGITS, mask_for
from cobweb.privacy.dependence import Entries, depends_on_any
from cobweb.privacy.headings import heading_of
from cobweb.support.locks import cached

RARE = "(a rare value)"  # stands for all that a cap has pooled
FREE_TEXT = "it is free text"

LEAST_ROWS = 12  # in fewer, any column may look unique
FEW_VALUES = 5  # under a heading such as "owner", so few are categories
MANY_IDS = 20  # under a heading such as "id", up to so many values are categories
_ENOUGH_CELLS = 100  # for it to mean something that none repeats, or that no relation shows
_EARLY_CELLS = 2000  # until a stream has so many, its values may yet come to repeat or to relate
_RUN_SPAN = 1.25  # numbers spanned for each cell; a counter may have lost some of its rows
_VALUES_READ = 300  # of a column, the commonest

# Stored models may hold all of these, with or without a number.
_MASK = re.compile(
    r"\((?:an e-mail address|a phone number|a rare value|a name|an address|a personal note|a key)"
    r"(?: #[0-9]+)?\)"
)


@dataclass
class ColumnProfile:
    """What the criteria know of a column."""

    name: Hashable
    cells: int  # that are not missing; for sets and text, their members and words
    counts: Mapping[Hashable, int] = field(default_factory=dict)  # of categories, members or words
    is_multivalued: bool = False
    mean: float = math.nan  # for numbers
    variance: float = math.nan
    numbers: Floats | None = None  # by row, with NaN for a missing one, if all are at hand
    is_declared: bool = False  # as numbers or as text, which may well all differ
    is_result: bool = False  # of an earlier run
    is_growing: bool = False  # more rows are to come
    others: Callable[[], Iterable[Entries]] = tuple  # the other columns, in the rows of `numbers`

    @property
    def is_early(self) -> bool:
        return self.is_growing and self.cells < _EARLY_CELLS

    @property
    def can_tell_uniqueness(self) -> bool:
        least = _ENOUGH_CELLS if self.is_growing else LEAST_ROWS
        return self.cells >= least and not self.is_declared

    @cached
    def commonest(self) -> dict[Hashable, int]:
        ranked = list(zip(self.counts.values(), map(str, self.counts), strict=True))
        return {text: count for count, text in heapq.nlargest(_VALUES_READ, ranked)}

    @cached
    def span(self) -> float | None:
        """How many whole numbers its range covers, if its own are whole and all differ."""
        if self.numbers is None:
            return None
        span = float(np.fmax.reduce(self.numbers) - np.fmin.reduce(self.numbers)) + 1
        if span < self.cells:
            return None
        known = np.sort(self.numbers)[: self.cells]
        return span if np.diff(known).all() and (known == known.round()).all() else None


def _earlier_result(column: ColumnProfile) -> str | None:
    return "it is a result that cobweb wrote" if column.is_result else None


def _contacts(column: ColumnProfile) -> str | None:
    """Most cells hold e-mail addresses or phone numbers. Where fewer do, they are masked."""
    heading = heading_of(column.name)
    if column.is_growing and column.cells < LEAST_ROWS and not heading.is_personal:
        return None  # a stray may have come first
    if heading.is_phone and column.mean >= 10 ** (PHONE_DIGITS - 1):
        return "it holds phone numbers"
    if not column.counts:
        return None
    cells = {None: 0, AN_EMAIL: 0, A_PHONE: 0}
    half = sum(column.commonest.values()) / 2
    for value, count in column.commonest.items():
        cells[mask_for(column.name, value)] += count
        if cells[None] >= half:
            return None
    are_emails = cells[AN_EMAIL] >= cells[A_PHONE]
    return "it holds e-mail addresses" if are_emails else "it holds phone numbers"


def _people(column: ColumnProfile) -> str | None:
    """The heading names people. Under any but a key's, numbers are counts or flags."""
    heading = heading_of(column.name)
    has_names = heading.is_persons_name and any(isinstance(value, str) for value in column.counts)
    if has_names or (heading.is_persons_key and column.cells):
        return "its heading names people"
    if heading.may_be_person and len(column.counts) > FEW_VALUES:
        return "its heading says that it holds names or addresses"
    return None


def _nearly_unique_text(column: ColumnProfile) -> str | None:
    """Over half of the cells have a value of their own, so most new rows would match nothing."""
    if not column.can_tell_uniqueness or 2 * len(column.counts) <= column.cells:
        return None
    singles = sum(count == 1 for count in column.counts.values())
    # Members of sets are often rare, and so is any value at the start of a stream.
    share = 0.99 if column.is_multivalued or column.is_early else 0.5
    if nearly_unique(singles, column.cells, share):
        return f"it has {len(column.counts):,} different values in {column.cells:,} cells"
    return None


def _free_text(column: ColumnProfile) -> str | None:
    """Varied sentences that were not read as text, since they have no common words."""
    if not column.can_tell_uniqueness or column.is_multivalued:
        return None
    least = _ENOUGH_CELLS if column.is_growing else 8
    if len(column.counts) < max(least, 0.15 * column.cells):
        return None
    words = np.mean([len(str(value).split()) for value in column.commonest])
    return FREE_TEXT if words >= 5 else None


def _counter(column: ColumnProfile) -> str | None:
    """A run of numbers, whatever it goes with: the table may have been sorted and then numbered."""
    if not column.can_tell_uniqueness or heading_of(column.name).is_amount:
        return None
    if column.numbers is None:
        is_run = math.isclose(column.variance, (column.cells**2 - 1) / 12, rel_tol=1e-9)
    else:
        is_run = column.span is not None and column.span <= _RUN_SPAN * column.cells
    return "it counts the rows" if is_run else None


def _key(column: ColumnProfile) -> str | None:
    """Whole numbers that all differ, and are called a key or say nothing of any other column."""
    heading = heading_of(column.name)
    if column.numbers is None or not column.can_tell_uniqueness or column.span is None:
        return None
    if heading.is_key:
        return "it is named like a key, and its numbers all differ"
    may_mean_something = heading.is_amount or column.is_early or column.cells < _ENOUGH_CELLS
    if may_mean_something or depends_on_any(column.numbers, column.others()):
        return None
    return "its whole numbers all differ, and say nothing about any other column"


def _repeating_key(column: ColumnProfile) -> str | None:
    """Many values under a heading such as "id". The groups would follow whose rows they are."""
    if column.is_declared or not heading_of(column.name).is_id:
        return None
    n_values = len(column.counts)
    if column.numbers is not None:
        numbers = np.unique(column.numbers[~np.isnan(column.numbers)])
        n_values = 0 if (numbers % 1).any() else len(numbers)
    return "it is named like a key, and has many values" if n_values > MANY_IDS else None


class Criterion(NamedTuple):
    """A test that gives the reason to leave a column out, or else None."""

    judge: Callable[[ColumnProfile], str | None]
    is_personal: bool = False  # such a column goes even if no other would be left


# The first that applies gives the reason.
CRITERIA = {
    "contacts": Criterion(_contacts, is_personal=True),
    "people": Criterion(_people, is_personal=True),
    "earlier result": Criterion(_earlier_result),
    "nearly unique text": Criterion(_nearly_unique_text),
    "free text": Criterion(_free_text),
    "counter": Criterion(_counter),
    "key": Criterion(_key),
    "repeating key": Criterion(_repeating_key),
}


class Verdict(NamedTuple):
    """Why a column should be left out."""

    reason: str
    is_personal: bool


def verdict_on(column: ColumnProfile) -> Verdict | None:
    for judge, is_personal in CRITERIA.values():
        if reason := judge(column):
            return Verdict(reason, is_personal)
    return None


def is_counter(column: ColumnProfile) -> bool:
    return _counter(column) is not None


def upheld(
    verdicts: Mapping[Hashable, Verdict], weighted: Collection[Hashable]
) -> dict[Hashable, str]:
    """The reason for each column that goes. If no weighted one would stay, only the personal go."""
    any_stays = any(name not in verdicts for name in weighted)
    return {name: why for name, (why, is_personal) in verdicts.items() if is_personal or any_stays}


def nearly_unique(values: int, known: float, share: float = 0.5) -> bool:
    return known >= LEAST_ROWS and values > max(share * known, min(known - 1, 20))


def is_mask(value: Hashable) -> bool:
    """Whether it stands for other values, and so is no value that a cell could be given."""
    return isinstance(value, str) and bool(_MASK.fullmatch(value))


def warn_of(identifiers: Mapping[Hashable, str]) -> None:
    for name, reason in identifiers.items():
        option = "text" if reason == FREE_TEXT else "keep"
        message = f"left out column {name!r} because {reason}; {option}=[{name!r}] brings it back"
        if "different values" in reason:
            message += f", or numeric=[{name!r}] for numbers, or text=[{name!r}] for sentences"
        warn(message)


def warn_of_masks(names: Iterable[Hashable]) -> None:
    for name in names:
        message = f"the personal details in column {name!r} are masked; keep=[{name!r}] stores them"
        warn(message)
