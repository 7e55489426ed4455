"""Dates and ordinals that have only their first feature.

No new column gets these kinds. They are those of the oldest models, whose trees have no counts for
the other features. Users see them as "date" and "ordinal".
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from cobweb.schema.context import ColumnContext
from cobweb.schema.distributions import Normal
from cobweb.schema.kinds.base import Part, Simple
from cobweb.schema.kinds.date import Date, WholeDays
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.kinds.ordinal import Ordinal
from cobweb.tables.cells import Cells, Coded
from cobweb.values import Value


class _FirstFeature(Simple):
    """A kind of several features, cut down to its first."""

    predicted: ClassVar[Sequence[int]] = (0,)

    @property
    def parts(self) -> Mapping[str, Simple]:
        return {"": self}

    @property
    def shares(self) -> Sequence[float]:
        return (1,)


@dataclass(frozen=True)
class Instant(_FirstFeature, Date):
    """A date as seconds alone, with no weekday or hour."""

    @property
    def name(self) -> str:
        return "date"

    def parse(self, value: Value) -> tuple[float]:
        return (self._parse_seconds(value),)

    def read(self, cells: Cells, context: ColumnContext) -> tuple[Self, Sequence[Part]]:
        kind, seconds = self._read_seconds(cells, context)
        return kind, [seconds]

    def _kind_for_words(self, overall: Normal) -> Date:
        return WholeDays(**vars(self))


@dataclass(frozen=True)
class Rank(_FirstFeature, Ordinal):
    """An ordinal as its rank alone, with no counts of the levels."""

    @property
    def name(self) -> str:
        return "ordinal"

    def parse(self, value: Value) -> tuple[Any, ...]:
        return super().parse(value)[:1]

    def value_of(self, *predictions: Any) -> Value:
        return self.in_own_terms(predictions[0])

    def read(self, cells: Cells, context: ColumnContext) -> tuple[Self, Sequence[Part]]:
        kind, parts = super().read(cells, context)
        return kind, parts[:1]

    def as_arrow(self, parts: Sequence[Any]) -> pa.Array:
        codes = np.nan_to_num(parts[0], nan=-1).astype(int)
        return Nominal().as_arrow([Coded(self.levels, codes)])

    def check_settings(self) -> None:
        super().check_settings()
        if self.is_open:  # a value with no rank would have no feature to hold it
            raise ValueError("an ordinal column's levels are not valid")
