"""Free text, as the set of its words."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np

from cobweb.engine import Ints
from cobweb.parse.words import clean_value
from cobweb.privacy.identifiers import LEAST_ROWS
from cobweb.schema.context import ColumnContext, missing_marks
from cobweb.schema.kinds.base import Part, sample_of
from cobweb.schema.kinds.multivalued import Multivalued
from cobweb.schema.vocabulary import LEAST_TEXTS
from cobweb.tables.cells import Cells, Listed
from cobweb.values import Value

LEAST_WORDS = 4  # in the mean; shorter texts are names of things
_LINK = re.compile(r"@|://|\w\.\w")  # in a stretch with no space
# A letter with its signs, as in c++; or letters and digits, as in s3 and 2fa, but no bare number.
_WORD = re.compile(r"\b(?:[^\W\d_](?:\+\+|#(?!\w))|(?!\d+\b)[^\W_]{2,30}\b)")
_STOP_WORD_LIST = (
    "about after all also am an and any are as at be because been before being both but by can "
    "could did didn do does doesn don each for from had has have he her here him his how if in "
    "into is isn it its just ll may me more most much my of on or other our out over re she "
    "should so some such than that the their them then there these they this those through to too "
    "under until up us ve very was wasn we were what when where which while who why will with "
    "would you your"
)
STOP_WORDS = frozenset(_STOP_WORD_LIST.split())


@dataclass(frozen=True)
class Text(Multivalued):
    """Cells of prose. Only the words that many rows share are stored."""

    heading = "text"
    most_described = 5

    def value_of(self, *predictions: Any) -> str:
        return " ".join(predictions[0])

    @classmethod
    def recognise(cls, cells: Cells, context: ColumnContext) -> Self | None:
        """Varied texts of several words, some of which are common to many."""
        if cells.numbers is not None or cells.is_categorical or not context.infers_from_text(cells):
            return None
        known = context.known_values(cells)
        one_offs = sum(1 for _, count in known if count == 1)  # such as notes among stock phrases
        has_one_offs = one_offs >= max(LEAST_ROWS, len(known) / 2)
        is_varied = len(known) >= max(LEAST_ROWS, min(0.15 * sum(n for _, n in known), 200))
        if not (has_one_offs or is_varied):
            return None
        texts = [str(value) for value, _ in sample_of(known)]
        mean_words = np.mean([len(text.split()) for text in texts])
        if mean_words < (LEAST_WORDS - 1 if has_one_offs else LEAST_WORDS):
            return None
        uses = Counter(
            word for text in texts for word, is_ordinary in words_in(text).items() if is_ordinary
        )
        common = [word for word, count in uses.items() if count >= LEAST_TEXTS]
        return cls() if len(common) > 1 else None

    def read(self, cells: Cells, context: ColumnContext) -> tuple[Self, Sequence[Part]]:
        return self, self.with_sizes(self.listed(context.cleaned_values(cells), cells.coded.codes))

    def listed(self, distinct: Iterable[Any], codes: Ints) -> Listed:
        """The terms of a column's cells, from its distinct texts."""
        texts = [None if text is None else self.terms_in(str(text)) for text in distinct]
        flags = Listed.of([None if text is None else text.values() for text in texts], codes)
        is_ordinary = np.array(flags.values, bool)[flags.codes]
        return Listed.of(texts, codes)._replace(is_ordinary=is_ordinary)

    def members_in(self, cell: Any) -> Iterable[Value]:
        if type(cell) is str and (text := clean_value(cell)) not in missing_marks(None):
            return self.terms_in(text)
        return super().members_in(cell)

    def terms_in(self, text: str) -> dict[str, bool]:
        return words_in(text)

    def can_fill(self, example: Any) -> bool:
        return False

    def details(self) -> list[str]:
        return ["by the words that many rows share"]


def words_in(text: str) -> dict[str, bool]:
    """Each word in lower case, with whether it is *ordinary*: written in small letters alone."""
    words: dict[str, bool] = {}
    for word, is_ordinary in chain.from_iterable(map(_words_between_spaces, text.split())):
        if is_ordinary or word not in words:
            words[word] = is_ordinary
    return words


@functools.lru_cache(maxsize=1 << 15)
def _words_between_spaces(stretch: str) -> tuple[tuple[str, bool], ...]:
    if _LINK.search(stretch):
        return ()
    pairs = ((written.lower(), written) for written in _WORD.findall(stretch))
    return tuple(
        (word, written == word and word.isalpha())
        for word, written in pairs
        if word not in STOP_WORDS
    )
