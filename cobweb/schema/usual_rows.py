"""The quickest way to encode one row: with no loop in Python over its cells."""

import math
from collections.abc import Callable, Hashable, Sequence
from operator import itemgetter
from typing import Any

from cobweb.schema.columns import Schema
from cobweb.schema.features import Column
from cobweb.schema.frames import Row
from cobweb.schema.plain_rows import Encoded
from cobweb.support.limits import MAX_MAGNITUDE

_NUMBERS = frozenset((int, float))


class UsualRows:
    """A usual row is a dict that has every column, with only numbers and texts that are known."""

    def __init__(self, schema: Schema, without: Column | None = None) -> None:
        self._schema, self._without = schema, without
        self._features, self._is_possible = 0, False

    def _take_in_features(self) -> None:
        schema = self._schema
        columns = [column for column in schema.columns if column is not self._without]
        sole = [c.features[0] for c in columns if c.name in schema.sole_features]
        counted = [feature for feature in sole if feature.position < 0]
        measured = [feature for feature in sole if feature.kind.takes_numbers]
        self._lookups = [feature.slots for feature in counted]
        # Any other place, such as a twin's, is filled from a NaN after the row's own numbers.
        places = {feature.position: place for place, feature in enumerate(measured)}
        self._placed = _getter([places.get(at, -1) for at in range(len(schema.measured))])
        self._texts, self._numbers = (_getter([f.column for f in fs]) for fs in (counted, measured))
        self._columns = len(counted) + len(measured)
        self._is_possible = self._columns == len(columns)
        self._features = len(schema.features)

    def encode(self, row: Row) -> Encoded | None:
        schema = self._schema
        if (
            type(row) is not dict
            or len(row) + 1 < len(schema.columns)
            or schema.missing is not None
        ):
            return None
        if len(schema.features) != self._features:
            self._take_in_features()
        if not self._is_possible:
            return None
        extra = len(row) - self._columns
        if extra and extra != len(schema.ignored.intersection(row)):
            return None
        try:
            texts, numbers = self._texts(row), self._numbers(row)
            "".join(texts)  # or True would be taken for 1
            slots = list(map(dict.__getitem__, self._lookups, texts))
            if not schema.measured:
                return slots, []
            if not (
                _NUMBERS.issuperset(map(type, numbers)) and math.hypot(*numbers) <= MAX_MAGNITUDE
            ):
                return None
        except (KeyError, TypeError, OverflowError):
            return None
        if len(numbers) == len(schema.measured):
            return slots, list(numbers)
        return slots, schema.add_twins(list(self._placed((*numbers, math.nan))))


def _getter(names: list[Hashable]) -> Callable[[Any], Sequence[Any]]:
    return itemgetter(*names) if len(names) > 1 else lambda row: [row[name] for name in names]
