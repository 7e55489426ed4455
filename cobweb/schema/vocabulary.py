"""The values of one counted feature: finding them by spelling, and admitting the words of texts.

A column of text stores only the words that many rows share, since a rare word may identify a row.
"""

import re
import zlib
from collections.abc import Container, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from cobweb.parse.words import BOOLEANS, spelling
from cobweb.tables.cells import Listed
from cobweb.values import Value, is_number, key_of, value_under

_NUMBER = re.compile(r"[-+]?[0-9]{1,15}(\.[0-9]{1,20})?")

LEAST_TEXTS = 5  # that must have a word before it is stored
TEXTS_PER_USE = 500  # in a long table, a word must also be in one text of so many
# A word with a capital or a digit may be a customer's name or code, which recurs in a few rows.
ORDINARY_USE = 3  # counts as so many uses of such a word
MOST_WAITING = 50_000  # words that are counted but not yet stored


def number_in(text: str) -> int | float | None:
    """What a library that types a file's columns makes of bare digits."""
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text)
    return int(number) if number.is_integer() else number


class Vocabulary:
    """The slot of each of a feature's values, by `key_of`, in rising order."""

    def __init__(self, values: Iterable[Value] = ()) -> None:
        self.slots: dict[Hashable, int] = {key_of(v): slot for slot, v in enumerate(values)}
        self.forget_spellings()

    def __contains__(self, value: Value) -> bool:
        return key_of(value) in self.slots

    def __len__(self) -> int:
        return len(self.slots)

    def forget_spellings(self) -> None:
        """Drop the index of spellings, as is needed once a value has been removed."""
        self._spellings: Spellings | None = None

    def spellings(self) -> "Spellings":
        """Bring the index of spellings up to date, and return it. Most look-ups need none."""
        if self._spellings is None:
            self._spellings = Spellings()
        index = self._spellings
        if n_new := len(self.slots) - index.length:
            newest_first = list(islice(reversed(self.slots), n_new))
            for key in reversed(newest_first):
                index.add(value_under(key))
            index.length = len(self.slots)
        return index


class Spellings:
    """An index of a vocabulary's values by their text."""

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
        elif isinstance(value, str):
            number = number_in(text)
            if number is not None:
                self._by_number.setdefault(number, value)

    def find(self, value: Value, any_case: bool) -> Value | None:
        """The value that this one spells. A number also finds 007, 1.50 or a boolean."""
        text = spelling(value)
        found = self.exact.get(text)
        if found is None and any_case:
            found = self.in_any_case.get(text.casefold())
        if found is None and is_number(value):
            found = self._by_number.get(value)
        return found


def uses_of(words: Listed) -> NDArray[np.int64]:
    """For each word of each cell, how much it counts towards being stored."""
    assert words.is_ordinary is not None
    return np.where(words.is_ordinary, ORDINARY_USE, 1)


def common_in_table(words: Listed) -> NDArray[np.bool]:
    """For each word of each cell, whether it is kept, when the cells can all be seen at once."""
    uses = np.bincount(words.codes, uses_of(words), minlength=len(words.values))
    return np.asarray(uses[words.codes] >= _uses_needed(int(words.is_known.sum())))


@dataclass
class Waiting:
    """How often a stream has had each word that is not yet stored. It knows them by hash alone."""

    texts: int = 0
    uses: dict[int, int] = field(default_factory=dict)

    def admit(self, words: Listed, stored: Vocabulary) -> NDArray[np.bool]:
        """For each word of each cell, whether it is kept: from the text that makes it common on."""
        never = len(words.is_known)
        # For each distinct word, the first cell in which it is kept.
        kept_from = np.array([0 if word in stored else never for word in words.values], np.int64)
        texts_so_far = self.texts + np.cumsum(words.is_known)
        new = np.flatnonzero(kept_from[words.codes] == never)
        entries = np.column_stack([words.codes, words.places, uses_of(words)])
        for code, cell, uses in entries[new].tolist():
            is_waiting = kept_from[code] == never
            if is_waiting and self._count(words.values[code], uses, texts_so_far[cell]):
                kept_from[code] = cell
        self.texts += int(words.is_known.sum())
        return np.asarray(words.places >= kept_from[words.codes])

    def admit_one(self, words: Mapping[str, bool], stored: Container[Hashable]) -> list[str]:
        """The words that one more text makes common. Each comes with whether it is ordinary."""
        self.texts += 1
        return [
            word
            for word, is_ordinary in words.items()
            if word not in stored
            and self._count(word, ORDINARY_USE if is_ordinary else 1, self.texts)
        ]

    def _count(self, word: str, uses: int, texts: int) -> bool:
        """Add to a word's uses, and return whether it is now common among so many texts."""
        key = zlib.crc32(word.encode(errors="replace"))
        total = self.uses.get(key, 0) + uses
        if total >= _uses_needed(texts):
            self.uses.pop(key, None)
            return True
        self.uses[key] = total
        if len(self.uses) > MOST_WAITING:
            self.uses.clear()
        return False


def _uses_needed(texts: int) -> int:
    return ORDINARY_USE * max(LEAST_TEXTS, texts // TEXTS_PER_USE)
