"""Times of day with no date."""

import datetime as dt
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from cobweb.parse.dates import parse_clock
from cobweb.privacy.identifiers import LEAST_ROWS
from cobweb.schema.context import ColumnContext
from cobweb.schema.distributions import Claim, Hours, Trait
from cobweb.schema.kinds import cycles
from cobweb.schema.kinds.base import Kind, Part, Simple, prevail, sample_of
from cobweb.schema.kinds.nominal import Nominal
from cobweb.support.text import percent
from cobweb.tables.cells import Cells
from cobweb.values import UnusableError, Value

_ACROSS, _UP = cycles.circle(cycles.DAY)


@dataclass(frozen=True)
class Clock(Nominal):
    """Its own feature counts the hours."""

    heading = "times"
    may_identify = False
    guessed = (1, 2)

    @property
    def parts(self) -> Mapping[str, Simple]:
        return {"": self, "across": _ACROSS, "up": _UP}

    @property
    def shares(self) -> Sequence[float]:
        return 0, 0.75, 0.75

    def parse(self, value: Value) -> tuple[Any, ...]:
        if (seconds := parse_clock(str(value))) is None:
            raise UnusableError("is not a time of day such as 14:30")
        return cycles.HOURS[int(cycles.hour_of(seconds))], _ACROSS.of(seconds), _UP.of(seconds)

    def value_of(self, *guesses: Any) -> str:
        return cycles.clock_text(float(cycles.seconds_at(*guesses)))

    @classmethod
    def recognise(cls, cells: Cells, context: ColumnContext) -> Self | None:
        """A few different times in text, such as those of shifts, are categories."""
        if cells.numbers is not None:
            return None
        if isinstance(cells.first_cell(), dt.time):
            return cls()
        known = sample_of(context.known_values(cells)) if context.types_text(cells) else []
        may_be = len(known) >= LEAST_ROWS and any(":" in str(value) for value, _ in known[:9])
        readable = ((parse_clock(str(value)) is not None, count) for value, count in known)
        return cls() if may_be and prevail(readable) else None

    def read(self, cells: Cells, context: ColumnContext) -> tuple[Self, Sequence[Part]]:
        return self, self.read_each(cells, context, self.parse)

    def why_identifier(self, name: Hashable, parts: Sequence[Any]) -> None:
        return None

    def why_identified(self, name: Hashable, summaries: Sequence[Any]) -> None:
        return None

    def could_hold_words(self, context: ColumnContext) -> bool:
        return False

    def cell_for(self, value: Value, example: Any, context: ColumnContext) -> Any:
        if isinstance(example, dt.time):
            return dt.time.fromisoformat(str(value))
        return value if str(example).count(":") > 1 else str(value)[:5]

    def array_of(self, guesses: Sequence[Any]) -> Any:
        return np.array(Kind.array_of(self, guesses), object)

    def as_arrow(self, parts: Sequence[Any]) -> pa.Array:
        return Kind.as_arrow(self, parts[1:])

    def summarise(self, summaries: Sequence[Any]) -> Hours:
        return cycles.hours_of(*summaries)

    def page_terms(self, overall: Any) -> dict[str, Any]:
        return {"isClock": True}

    def identifies(self, overall: Any) -> bool:
        return False

    def trait(
        self, name: Hashable, title: str, inside: Any, overall: Any, rows: int
    ) -> Trait | None:
        if (usual := cycles.usual_hours(inside, overall, inside.middle)) is None:
            return None
        tag = f"{title}: {usual.words}"
        text = f"{tag} ({percent(usual.inside)}, overall {percent(usual.overall)})"
        middle = cycles.clock_text(inside.middle)
        figures = usual.inside, usual.overall, usual.strength
        return Trait(name, middle, *figures, text, tag, tag, (Claim(usual.values),))
