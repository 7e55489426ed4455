"""The values of one counted feature, found exactly or by how they are spelled."""

import math
import re
from collections.abc import Hashable, Iterable
from itertools import islice

from cobweb.schema.spelling.words import BOOLEANS, spelling
from cobweb.schema.values import Value, is_number, key_of, value_under

_NUMBER = re.compile(r"[-+]?[0-9]{1,15}(\.[0-9]{1,20})?")


def number_in(text: str) -> int | float | None:
    """What a library that types a file's columns makes of bare digits."""
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text)
    return int(number) if number.is_integer() else number


class Vocabulary:
    def __init__(self, values: Iterable[Value] = ()) -> None:
        self.slots: dict[Hashable, int] = {key_of(v): place for place, v in enumerate(values)}
        self.withheld: dict[Hashable, int] = {}  # the same for values whose slots are masked
        self.forget_spellings()

    def __contains__(self, value: Value) -> bool:
        return key_of(value) in self.slots

    def __len__(self) -> int:
        return len(self.slots)

    def relabel(self, values: dict[int, Value]) -> None:
        """Give these slots other values. The slots stay in rising order."""
        first, later = min(values, default=math.inf), []
        while self.slots and next(reversed(self.slots.values())) >= first:
            later.append(self.slots.popitem())
        for key, slot in reversed(later):
            self.slots[key_of(values[slot]) if slot in values else key] = slot
        if values:
            self.forget_spellings()

    def forget_spellings(self) -> None:
        """To be called once a value has been removed."""
        self._spellings: Spellings | None = None

    def spellings(self) -> "Spellings":
        """Indexed on demand, since most values are only ever looked up exactly."""
        index = self._spellings = self._spellings or Spellings()
        if new := len(self.slots) - index.length:
            for key in reversed(list(islice(reversed(self.slots), new))):
                index.add(value_under(key))
            index.length = len(self.slots)
        return index


class Spellings:
    def __init__(self) -> None:
        self.length = 0
        self.types: set[type] = set()
        self.exact: dict[str, Value] = {}
        self.in_any_case: dict[str, Value] = {}
        self._by_number: dict[float, Value] = {}

    @property
    def case_matters(self) -> bool:
        """Whether letter case is all that tells some two values apart."""
        return len(self.in_any_case) < len(self.exact)

    def add(self, value: Value) -> None:
        text = spelling(value)
        self.types.add(type(value))
        self.exact.setdefault(text, value)
        self.in_any_case.setdefault(text.casefold(), value)
        if text in BOOLEANS:  # pandas reads some files' booleans as 1.0 and 0.0
            self._by_number.setdefault(int(BOOLEANS[text]), value)
        elif isinstance(value, str) and (number := number_in(text)) is not None:
            self._by_number.setdefault(number, value)

    def find(self, value: Value, any_case: bool) -> Value | None:
        """The value that this one spells. A number also finds 007, 1.50 or a boolean."""
        text = spelling(value)
        found = self.exact.get(text)
        if found is None and any_case:
            found = self.in_any_case.get(text.casefold())
        return self._by_number.get(value) if found is None and is_number(value) else found
