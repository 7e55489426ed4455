"""The quickest way to encode one row: with no loop in Python over its cells."""

import math
from collections.abc import Callable, Hashable, Sequence
from operator import itemgetter
from typing import Any

from cobweb.schema.columns import Schema
from cobweb.schema.frames import Row
from cobweb.schema.plain_rows import Encoded
from cobweb.support.limits import MAX_MAGNITUDE

_NUMBERS = frozenset((int, float))


class UsualRows:
    """A usual row is a dict that has every column, with only numbers and texts that are known."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._features, self._is_possible = schema, 0, False

    def follow(self) -> None:
        """Take in any new features."""
        schema = self._schema
        if len(schema.features) == self._features:
            return
        counted = [f for f in schema.sole_features.values() if f.position < 0]
        measured = [f for f in schema.sole_features.values() if f.kind.takes_numbers]
        self._lookups = [feature.slots for feature in counted]
        self._positions = [feature.position for feature in measured]
        self._texts, self._numbers = (_getter([f.column for f in fs]) for fs in (counted, measured))
        self._is_possible = len(counted) + len(measured) == len(schema.columns)
        self._features = len(schema.features)

    def encode(self, row: Row) -> Encoded | None:
        schema = self._schema
        if type(row) is not dict or not self._is_possible or schema.missing is not None:
            return None
        extra = len(row) - len(schema.columns)
        if extra and extra != len(schema.ignored.intersection(row)):
            return None
        try:
            texts, numbers = self._texts(row), self._numbers(row)
            "".join(texts)  # or True would be taken for 1
            slots = list(map(dict.__getitem__, self._lookups, texts))
            if not numbers:
                return slots, []
            if not (
                _NUMBERS.issuperset(map(type, numbers)) and math.hypot(*numbers) <= MAX_MAGNITUDE
            ):
                return None
        except (KeyError, TypeError, OverflowError):
            return None
        if not schema.reshaped:
            return slots, list(numbers)
        placed = [math.nan] * len(schema.measured)
        for position, number in zip(self._positions, numbers, strict=True):
            placed[position] = number
        return slots, schema.add_twins(placed)


def _getter(names: list[Hashable]) -> Callable[[Any], Sequence[Any]]:
    return itemgetter(*names) if len(names) > 1 else lambda row: [row[name] for name in names]
