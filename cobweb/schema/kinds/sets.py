"""Sets of values, and bags, which also say how much there is of each."""

import json
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cobweb.engine import Floats
from cobweb.engine.arrays import sums
from cobweb.parse.lists import SEPARATORS, amounts_in, parse_collection, separator_of
from cobweb.parse.words import clean_value, spelling
from cobweb.schema.context import ColumnContext, missing_marks
from cobweb.schema.kinds.base import Part, sample_of
from cobweb.schema.kinds.multivalued import Multivalued
from cobweb.schema.kinds.nominal import Nominal
from cobweb.support.versions import keys
from cobweb.tables.cells import Cells, Listed, ObjectCells, SparseCells
from cobweb.values import UnusableError, Value

NOTHING = "(nothing)"  # the one member of an empty set, so that empty sets are alike
# A member counts once more for each of these multiples of its bag's mean amount that it reaches.
# They are irrational, so that no round amounts land exactly on one.
GRADES = {" (much)": 2**0.25, " (very much)": 2**1.25, " (most)": 2**2.25}
NEGATIVE = " (negative)"


@dataclass(frozen=True)
class Sets(Multivalued):
    """Cells that are lists, sets or mappings to amounts, or text that spells those."""

    heading = "sets"
    may_identify = True

    KEYS = keys("separator")

    separator: str = ""  # in text; if there is none, each cell shows its own

    def value_of(self, *predictions: Any) -> Any:
        return [member for member in predictions[0] if self.is_member(member)]

    def is_member(self, value: Hashable) -> bool:
        """Whether a value is a real member, and not one that stands for an amount or for none."""
        return value != NOTHING and not str(value).endswith((*GRADES, NEGATIVE))

    # Reading

    def members_in(self, cell: Any) -> Iterable[Value]:
        """The members of separated text, or of a collection of texts."""
        if type(cell) is str:
            text = clean_value(cell)
            if parse_collection(text) is None and text not in missing_marks(None):
                return [member for member, _ in amounts_in(text, self.separator)] or [NOTHING]
        elif type(cell) in (list, tuple, set, frozenset) and {*map(type, cell)} <= {str}:
            return cell or [NOTHING]
        return super().members_in(cell)

    @classmethod
    def recognise(cls, cells: Cells, context: ColumnContext) -> Self | None:
        if cells.numbers is not None:
            return None
        first = cells.first_cell()
        if isinstance(first, list | tuple | set | frozenset | np.ndarray | Mapping):
            return cls() if _is_set(parse_collection(str(cells.first_value()))) else None
        if not context.infers_from_text(cells) or cells.is_categorical:
            return None
        texts = [str(value) for value, _ in sample_of(context.known_values(cells))]
        if texts and all(_is_set(parse_collection(text)) for text in texts):
            return cls()
        separator = separator_of(texts)
        return cls(separator) if separator else None

    def read(self, cells: Cells, context: ColumnContext) -> tuple[Self, Sequence[Part]]:
        if isinstance(cells, SparseCells):
            return self, self.with_sizes(_graded(cells.listed, cells.amounts))
        kind = self
        values = context.cleaned_values(cells)
        if not self.separator and not context.vocabularies and context.infers_from_text(cells):
            kind = replace(self, separator=separator_of([str(v) for v in sample_of(values) if v]))
        member_lists: list[list[Any] | None] = []
        amount_lists: list[list[float] | None] = []
        for code, value in enumerate(values):
            if value is None:
                member_lists.append(None)
                amount_lists.append(None)
                continue
            try:
                bag = amounts_in(value, kind.separator)
            except (UnusableError, OverflowError) as reason:
                cells.refuse_value(code, f"has a member that {reason}")
            member_lists.append([member for member, _ in bag])
            amount_lists.append([amount for _, amount in bag])
        members = Listed.of(member_lists, cells.coded.codes)
        listed_amounts = Listed.of(amount_lists, cells.coded.codes)
        amounts = np.array(listed_amounts.values, float)[listed_amounts.codes]
        # A member is matched as a category is, in any spelling.
        distinct = ObjectCells(cells.path, list(members.values))
        _, matched = Nominal(na_is_value=True).read_values(distinct, context)
        members = members._replace(values=[matched.values[code] for code in matched.codes.tolist()])
        return kind, self.with_sizes(_graded(members, amounts))

    # Writing

    def could_hold_words(self, context: ColumnContext) -> bool:
        return True

    def can_fill(self, example: Any) -> bool:
        """A prediction has no amounts, so it makes no bag."""
        if isinstance(example, str):
            example = parse_collection(example)
        return not isinstance(example, Mapping)

    def cell_for(self, value: Any, example: Any, context: ColumnContext) -> Any:
        if not isinstance(example, str):
            return type(example)(value) if isinstance(example, set | frozenset | tuple) else value
        if parse_collection(example) is None:
            mark = self.separator or next((mark for mark in SEPARATORS if mark in example), ";")
            joiner = f"{mark} " if f"{mark} " in example else mark
            return joiner.join(map(spelling, value))
        return (
            value
            if context.read_context.dialect == "json"
            else json.dumps(value, ensure_ascii=False)
        )

    def details(self) -> list[str]:
        return [f"separated by {self.separator!r}"] if self.separator else []

    def page_terms(self, overall: Any) -> dict[str, Any]:
        return super().page_terms(overall) | {"separators": self.separator or SEPARATORS}


def _is_set(collection: Any) -> bool:
    """Whether decoded JSON is a set, or a bag as a mapping or as pairs. Fractions are a vector."""
    if collection is None:
        return False
    if isinstance(collection, Mapping):
        return all(isinstance(amount, int | float | None) for amount in collection.values())
    types = set(map(type, collection))
    if float in types or dict in types:
        return False
    return list not in types or len(collection[0]) == 2


def _graded(listed: Listed, amounts: Floats) -> Listed:
    """Add a member for each grade that an amount reaches, and one to each empty set."""
    n_cells = len(listed.is_known)
    magnitudes = np.abs(amounts)
    n_members = np.bincount(listed.places, minlength=n_cells)
    totals = sums(listed.places, magnitudes, n_cells)
    over_mean = magnitudes * n_members[listed.places] / totals[listed.places]
    grades = {suffix: over_mean > least for suffix, least in GRADES.items()}
    grades[NEGATIVE] = amounts < 0

    values = list(listed.values)
    codes = [listed.codes]
    places = [listed.places]
    for suffix, is_reached in grades.items():
        used, renumbered = np.unique(listed.codes[is_reached], return_inverse=True)
        codes.append(len(values) + renumbered)
        places.append(listed.places[is_reached])
        members = [values[code] for code in used]
        values += [None if member is None else spelling(member) + suffix for member in members]
    empty = np.flatnonzero(listed.is_known & (n_members == 0))
    if len(empty):
        codes.append(np.full(len(empty), len(values)))
        places.append(empty)
        values.append(NOTHING)
    all_places = np.concatenate(places)
    order = np.argsort(all_places, kind="stable")
    return Listed(values, np.concatenate(codes)[order], all_places[order], listed.is_known)
