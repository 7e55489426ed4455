"""Free text, as the vector that a sentence model gives it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from cobweb.errors import CobwebError
from cobweb.parse.default_model import DEFAULT_MODEL
from cobweb.parse.sentences import embed
from cobweb.parse.words import spelling
from cobweb.privacy.contacts import without_contacts
from cobweb.schema.context import ColumnContext
from cobweb.schema.kinds.base import Kind, Part
from cobweb.schema.kinds.vector import Vector
from cobweb.schema.vectors import Directions, VectorStore, keys_of_texts
from cobweb.support.versions import keys
from cobweb.tables.cells import Cells

MOST_REMEMBERED = 1 << 27  # numbers, of two bytes each


@dataclass(frozen=True)
class Meaning(Vector):
    """Cells of prose. Each distinct text is stored beside its vector.

    A text's key is the hash of the text, and not of its vector. So a learned text is never embedded
    again, and can be forgotten on a machine that rounds differently or lacks the model.
    """

    heading = "by meaning"

    KEYS = keys("length", "model")

    length: int = field(default=0, kw_only=True)
    model: str = DEFAULT_MODEL

    def read(self, cells: Cells, context: ColumnContext) -> tuple[Self, Sequence[Part]]:
        distinct = [_text_of(value, context) for value in context.cleaned_values(cells)]
        texts = np.array([*distinct, None], object)  # the last is for the code -1
        found = keys_of_texts(texts)
        learned = context.learned_vectors or VectorStore(self.length)
        codes = learned.get(found).codes
        is_new = (learned.places(found) < 0) & ~np.isnan(found)
        if is_new.any():
            new_codes = _RECENT.directions_of(texts[is_new], self.model).codes
            if not self.length:
                codes = np.zeros((len(texts), new_codes.shape[1]), np.int16)
            elif new_codes.shape[1] != self.length:
                raise CobwebError(
                    f"the sentence model {self.model!r} gives {new_codes.shape[1]:,} numbers, but "
                    f"gave {self.length:,} when column {context.name!r} was learned"
                )
            codes[is_new] = new_codes
        places = cells.coded.codes
        directions = Directions(found[places], codes[places], texts[places])
        return replace(self, length=codes.shape[1]), [directions]

    def as_arrow(self, parts: Sequence[Any]) -> pa.Array:
        return pa.array(parts[0].texts, pa.string())

    def details(self) -> list[str]:
        return [f"as {self.model} reads it"]

    def agrees_with(self, other: Kind) -> bool:
        return (
            isinstance(other, Meaning) and other.model == self.model and super().agrees_with(other)
        )

    def __str__(self) -> str:
        return f"{self.name} by {self.model!r}"

    def check_settings(self) -> None:
        Vector(self.length).check_settings()
        if not (isinstance(self.model, str) and self.model and self.model.isprintable()):
            raise ValueError("the name of a sentence model is not valid")


def _text_of(value: Any, context: ColumnContext) -> str | None:
    """A cell as it is embedded and stored: the same from a file as from a frame."""
    if value is None:
        return None
    text = spelling(value).encode(errors="replace").decode()  # which has no lone surrogates
    return text if context.is_kept else without_contacts(text)


class _RecentVectors:
    """The vectors that this process has last made, without their texts.

    Labelling a table, or scoring it by folds, reads again what has just been learned.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._model = ""
        self._store = VectorStore(0)

    def directions_of(self, texts: Any, model: str) -> Directions:
        wanted = keys_of_texts(texts)
        with self._lock:
            store = self._store if model == self._model else VectorStore(0)
            is_new = store.places(wanted) < 0
            if is_new.any():
                vectors = embed(texts[is_new].tolist(), model)
                new = Directions.of(vectors, np.ones(len(vectors), bool))
                store = store or VectorStore(vectors.shape[1])
                store.add(new._replace(keys=wanted[is_new]))
            found = store.get(wanted)
            self._model = model
            is_full = len(store) * found.codes.shape[1] > MOST_REMEMBERED
            self._store = VectorStore(0) if is_full else store
            return found


_RECENT = _RecentVectors()
