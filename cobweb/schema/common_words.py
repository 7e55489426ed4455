"""Which words a column of text may store: only those that many rows share."""

import zlib
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cobweb.schema.cells import Listed
from cobweb.schema.vocabulary import Vocabulary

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
