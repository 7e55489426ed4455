"""Sets of values, and bags, which also say how much there is of each."""

import json
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cobweb.engine import Floats
from cobweb.engine.arrays import sums
from cobweb.parse.lists import SEPARATORS, amounts_in, decoded, separator_of
from cobweb.parse.words import clean_value, spelling
from cobweb.privacy.identifiers import why_members_identify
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
    heading = "sets"
    may_identify = True

    KEYS = keys("separator")

    separator: str = ""  # in text; if there is none, each cell shows its own

    def value_of(self, *guesses: Any) -> Any:
        return [member for member in guesses[0] if self.is_member(member)]

    def is_member(self, value: Value) -> bool:
        return value != NOTHING and not str(value).endswith((*GRADES, NEGATIVE))

    # Reading

    def members_in(self, cell: Any) -> Iterable[Value]:
        """Only texts with no amounts."""
        if type(cell) is str and decoded(text := clean_value(cell)) is None:
            if text not in missing_marks(None):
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
            return cls() if _is_set(decoded(str(cells.first_value()))) else None
        if not context.types_text(cells) or cells.is_categorical:
            return None
        texts = [str(value) for value, _ in sample_of(context.known_values(cells))]
        if texts and all(_is_set(decoded(text)) for text in texts):
            return cls()
        return cls(separator) if (separator := separator_of(texts)) else None

    def read(self, cells: Cells, context: ColumnContext) -> tuple[Self, Sequence[Part]]:
        if isinstance(cells, SparseCells):
            return self, self.with_sizes(_graded(cells.listed, cells.amounts))
        kind = self
        values = context.cleaned_values(cells)
        if not self.separator and not context.vocabularies and context.types_text(cells):
            kind = replace(self, separator=separator_of([str(v) for v in sample_of(values) if v]))
        bags: list[Any] = []
        for code, value in enumerate(values):
            try:
                bags.append(None if value is None else amounts_in(value, kind.separator))
            except (UnusableError, OverflowError) as reason:
                cells.refuse_value(code, f"has a member that {reason}")
        codes = cells.coded.codes
        members = Listed.of([bag and [member for member, _ in bag] for bag in bags], codes)
        amounts = Listed.of([bag and [amount for _, amount in bag] for bag in bags], codes)
        # A member is matched as a category is, in any spelling.
        distinct = ObjectCells(cells.path, list(members.values))
        _, (spelled,) = Nominal(na_is_value=True).read(distinct, context)
        members = members._replace(values=[spelled.values[at] for at in spelled.codes.tolist()])  # type: ignore[union-attr]
        return kind, self.with_sizes(
            _graded(members, np.array(amounts.values, float)[amounts.codes])
        )

    def why_identifier(self, name: Hashable, parts: Sequence[Any]) -> str | None:
        members = [value for value in parts[0].values if self.is_member(value)]
        return why_members_identify(name, members, len(parts[0].codes))

    def why_identified(self, name: Hashable, summaries: Sequence[Any]) -> str | None:
        members = list(filter(self.is_member, summaries[0]))
        return why_members_identify(name, members, sum(map(summaries[0].count, summaries[0])))

    # Writing

    def could_hold_words(self, context: ColumnContext) -> bool:
        return True

    def can_fill(self, example: Any) -> bool:
        """A guess has no amounts, so it makes no bag."""
        return not isinstance(decoded(example) if isinstance(example, str) else example, Mapping)

    def cell_for(self, value: Any, example: Any, context: ColumnContext) -> Any:
        if not isinstance(example, str):
            return type(example)(value) if isinstance(example, set | frozenset | tuple) else value
        if decoded(example) is None:
            mark = self.separator or next((mark for mark in SEPARATORS if mark in example), ";")
            return (mark + " " * (f"{mark} " in example)).join(map(spelling, value))
        return value if context.origin.dialect == "json" else json.dumps(value, ensure_ascii=False)

    def details(self) -> list[str]:
        return [f"separated by {self.separator!r}"] * bool(self.separator)

    def page_terms(self, overall: Any) -> dict[str, Any]:
        return super().page_terms(overall) | {"separators": self.separator or SEPARATORS}


def _is_set(held: Any) -> bool:
    """A list of fractions is a vector, and one of lists or mappings is no set either."""
    if isinstance(held, Mapping):
        return all(isinstance(amount, int | float | None) for amount in held.values())
    members = Counter(map(type, held)) if held is not None else {float: 1}
    return not {float, dict} & members.keys() and (list not in members or len(held[0]) == 2)


def _graded(listed: Listed, amounts: Floats) -> Listed:
    """With a value for each grade that an amount reaches, and one for each empty set."""
    rows = len(listed.is_known)
    sizes = np.abs(amounts)
    counts = np.bincount(listed.places, minlength=rows)
    ratios = sizes * counts[listed.places] / sums(listed.places, sizes, rows)[listed.places]
    values = list(listed.values)
    codes = [listed.codes]
    places = [listed.places]
    grades = {suffix: ratios > least for suffix, least in GRADES.items()} | {NEGATIVE: amounts < 0}
    for suffix, reached in grades.items():
        used, renumbered = np.unique(listed.codes[reached], return_inverse=True)
        codes.append(len(values) + renumbered)
        places.append(listed.places[reached])
        values += [v if v is None else spelling(v) + suffix for v in map(values.__getitem__, used)]
    if len(empty := np.flatnonzero(listed.is_known & (counts == 0))):
        codes.append(np.full(len(empty), len(values)))
        places.append(empty)
        values.append(NOTHING)
    order = np.argsort(all_places := np.concatenate(places), kind="stable")
    return Listed(values, np.concatenate(codes)[order], all_places[order], listed.is_known)
