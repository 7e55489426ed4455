"""Free text, as the set of its words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cobweb.schema import personal
from cobweb.schema.cells import Cells, Listed
from cobweb.schema.common_words import LEAST_TEXTS
from cobweb.schema.context import Context
from cobweb.schema.identifiers import LEAST_ROWS
from cobweb.schema.kinds.base import Part, sample_of
from cobweb.schema.kinds.several import Several
from cobweb.schema.spelling.prose import words_in

LEAST_WORDS = 4  # in the mean; shorter texts are names of things
_WORDS_OF_AN_ADDRESS = 12


@dataclass(frozen=True)
class Text(Several):
    heading = "text"
    cited = 5

    def value_of(self, *guesses: Any) -> str:
        return " ".join(guesses[0])

    @classmethod
    def recognise(cls, cells: Cells, context: Context) -> Self | None:
        """Varied texts of several words, some of which are common to many."""
        if cells.numbers is not None or cells.is_categorical or not context.types_text(cells):
            return None
        known = context.known_values(cells)
        one_offs = sum(count == 1 for _, count in known)  # such as notes among stock phrases
        has_one_offs = one_offs >= max(LEAST_ROWS, len(known) / 2)
        is_varied = len(known) >= max(LEAST_ROWS, min(0.15 * sum(n for _, n in known), 200))
        if not (has_one_offs or is_varied):
            return None
        texts, heading = (
            [str(value) for value, _ in sample_of(known)],
            personal.heading_of(context.name),
        )
        length = np.mean([len(text.split()) for text in texts])
        is_short = length < LEAST_WORDS - (has_one_offs and not heading.is_thing)
        if is_short or heading.is_detail or heading.is_phone:
            return None
        if length < _WORDS_OF_AN_ADDRESS and personal.mostly(personal.is_address, texts, 0.5):
            return None
        uses = Counter(
            word for text in texts for word, is_usual in words_in(text).items() if is_usual
        )
        return cls() if sum(count >= LEAST_TEXTS for count in uses.values()) > 1 else None

    def read(self, cells: Cells, context: Context) -> tuple[Self, Sequence[Part]]:
        texts = [None if v is None else words_in(str(v)) for v in context.cleaned_values(cells)]
        listed = Listed.of(texts, cells.coded.codes)
        usual = Listed.of([text and text.values() for text in texts], cells.coded.codes)
        vouches = np.array(usual.values, bool)[usual.codes]
        return self, self.with_sizes(listed._replace(vouches=vouches))

    def can_fill(self, example: Any) -> bool:
        return False

    def details(self) -> list[str]:
        return ["by the words that many rows share"]
