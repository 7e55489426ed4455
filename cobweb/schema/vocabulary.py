"""The values of one counted feature, found exactly or by how they are spelled."""

import math
import re
import zlib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from cobweb.parse.words import BOOLEANS, spelling
from cobweb.tables.cells import Listed
from cobweb.values import Value, is_number, key_of, value_under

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
        first = min(values, default=math.inf)
        later = []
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


# Which words a column of text may store: only those that many rows share.

LEAST_TEXTS = 5
TEXTS_PER_USE = 500  # in a long table, a word must also be in one text of so many
MOST_WAITING = 50_000


def common_in_table(words: Listed) -> NDArray[np.bool]:
    """For each word of each cell, whether it is kept, when the cells can all be seen at once."""
    assert words.vouches is not None
    uses = np.bincount(words.codes[words.vouches], minlength=len(words.values))
    return np.asarray(uses[words.codes] >= _needed(int(words.is_known.sum())))


@dataclass
class Waiting:
    """How often a stream has had each word that is not yet stored. It knows them by hash alone."""

    texts: int = 0
    uses: dict[int, int] = field(default_factory=dict)

    def admit(self, words: Listed, stored: Vocabulary) -> NDArray[np.bool]:
        """For each word of each cell, whether it is kept: from the text that makes it common on."""
        assert words.vouches is not None
        never = len(words.is_known)
        firsts = np.array([0 if word in stored else never for word in words.values], np.int64)
        texts = self.texts + np.cumsum(words.is_known)
        new = np.flatnonzero(words.vouches & (firsts[words.codes] == never))
        for code, place in zip(words.codes[new].tolist(), words.places[new].tolist(), strict=True):
            if firsts[code] == never:
                key = zlib.crc32(words.values[code].encode(errors="replace"))
                self.uses[key] = self.uses.get(key, 0) + 1
                if self.uses[key] >= _needed(texts[place]):
                    firsts[code] = place
                    del self.uses[key]
                elif len(self.uses) > MOST_WAITING:
                    self.uses.clear()
        self.texts += int(words.is_known.sum())
        return np.asarray(words.places >= firsts[words.codes])


def _needed(texts: int) -> int:
    return max(LEAST_TEXTS, texts // TEXTS_PER_USE)
