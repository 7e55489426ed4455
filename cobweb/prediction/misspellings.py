"""Rare values that are one slip of the hand from a common one, as "Londn" is from "London"."""

import math
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobweb.model import Model
from cobweb.privacy.identifiers import is_mask
from cobweb.schema.distributions import Levels, Shares
from cobweb.schema.features import Column
from cobweb.views.concept import describer_of

LEAST_RATIO = 8  # of the rows that have the value meant, to those that have the misspelling
MOST_REPEATS = 10  # of a spelling; one with more rows may be a value of its own, as "none" is
SPELLING_BITS = 6.0  # about one rare value in 64 lies so near a common one by chance
# Where a character may slip. Codes such as A11, XXL and "type B" differ by one on purpose.
_WORD = re.compile(r"[^\W\d_]{4,}|\b[a-z]{3}\b|(?<=[^\W\d_]{2})[ ._'-]")


class Meant(NamedTuple):
    value: str
    bits: float  # how much likelier it is than the misspelling, whatever the rest of the row


def misspellings_in(model: Model, column: Column, cells: pa.Array) -> dict[int, Meant]:
    """By row: the learned value that its cell misspells."""
    overall = describer_of(model).overall.distribution(column)
    shares = overall.shares if isinstance(overall, Levels) else overall
    if type(shares) is not Shares or not pa.types.is_dictionary(cells.type):
        return {}
    common: dict[str, str] = {}
    for value in shares:  # the commonest first
        if isinstance(value, str) and shares.count(value) >= LEAST_RATIO and not is_mask(value):
            for key in _keys(value):
                common.setdefault(key, value)

    cells = cells.dictionary_decode()
    meant = {}
    for text in pc.unique(cells).drop_null().to_pylist():
        near = sorted(common[key] for key in _keys(text) if key in common)
        best = max(near, key=shares.count, default=text)
        ratio = shares.count(best) / max(shares.count(text), 1)
        if best != text and ratio >= LEAST_RATIO:
            is_rare = shares.count(text) <= MOST_REPEATS
            meant[text] = Meant(best, math.log2(ratio) + SPELLING_BITS if is_rare else 0.0)
    rows = np.flatnonzero(pc.is_in(cells, pa.array(list(meant), cells.type)))
    return {row: meant[cells[row].as_py()] for row in rows.tolist()}


def _keys(text: str) -> set[str]:
    """The text, and what is left without any one character of a word.

    Two texts share a key if a character was added, dropped, changed or swapped with the next.
    """
    places = [place for word in _WORD.finditer(text) for place in range(*word.span())]
    shortened = (text[:place] + text[place + 1 :] for place in places)
    return {text.casefold(), *map(str.casefold, shortened)}
