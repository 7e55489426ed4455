"""Times of day with no date."""

import datetime as dt
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cobweb.parse.dates import parse_clock
from cobweb.privacy.identifiers import LEAST_ROWS
from cobweb.schema.context import ColumnContext
from cobweb.schema.distributions import Claim, Hours, Trait
from cobweb.schema.kinds import cycles
from cobweb.schema.kinds.base import Kind, Part, Simple, mostly_readable, sample_of
from cobweb.schema.kinds.nominal import Nominal
from cobweb.support.text import percent
from cobweb.tables.cells import Cells
from cobweb.values import UnusableError, Value

_COSINE, _SINE = cycles.circle(cycles.DAY)


@dataclass(frozen=True)
class Clock(Nominal):
    """Its own feature counts the hours. The tree compares the time's point on the clock face."""

    heading = "times"
    may_identify = False
    predicted = (1, 2)

    @property
    def parts(self) -> Mapping[str, Simple]:
        return {"": self, "across": _COSINE, "up": _SINE}

    @property
    def shares(self) -> Sequence[float]:
        return 0, 0.75, 0.75

    def parse(self, value: Value) -> tuple[Any, ...]:
        seconds = parse_clock(str(value))
        if seconds is None:
            raise UnusableError("is not a time of day such as 14:30")
        return cycles.HOURS[int(cycles.hour_of(seconds))], _COSINE.of(seconds), _SINE.of(seconds)

    def value_of(self, *predictions: Any) -> str:
        return cycles.clock_text(float(cycles.seconds_at(*predictions)))

    @classmethod
    def recognise(cls, cells: Cells, context: ColumnContext) -> Self | None:
        """Typed times, or many different ones in text. A few, as of shifts, are categories."""
        if cells.numbers is not None:
            return None
        if isinstance(cells.first_cell(), dt.time):
            return cls()
        if not context.infers_from_text(cells):
            return None
        known = sample_of(context.known_values(cells))
        if len(known) < LEAST_ROWS or not any(":" in str(value) for value, _ in known[:9]):
            return None
        readable = ((parse_clock(str(value)) is not None, count) for value, count in known)
        return cls() if mostly_readable(readable) else None

    def read(self, cells: Cells, context: ColumnContext) -> tuple[Self, Sequence[Part]]:
        return self, self.read_each(cells, context, self.parse)

    def could_hold_words(self, context: ColumnContext) -> bool:
        return False

    def cell_for(self, value: Value, example: Any, context: ColumnContext) -> Any:
        if isinstance(example, dt.time):
            return dt.time.fromisoformat(str(value))
        has_seconds = str(example).count(":") > 1
        return value if has_seconds else str(value)[:5]

    def array_of(self, predictions: Sequence[NDArray[Any]]) -> NDArray[Any]:
        return np.array(Kind.array_of(self, predictions), object)

    def as_arrow(self, parts: Sequence[Any]) -> pa.Array:
        return Kind.as_arrow(self, parts[1:])

    def summarise(self, summaries: Sequence[Any]) -> Hours:
        return cycles.hours_of(*summaries)

    def page_terms(self, overall: Any) -> dict[str, Any]:
        return {"isClock": True}

    def identifies(self, overall: Any) -> bool:
        return False

    def trait(
        self, name: Hashable, title: str, inside: Any, overall: Any, rows: float, baseline: str
    ) -> Trait | None:
        usual = cycles.usual_hours(inside, overall, inside.middle)
        if usual is None:
            return None
        tag = f"{title}: {usual.words}"
        return Trait(
            column=name,
            value=cycles.clock_text(inside.middle),
            inside=usual.inside,
            overall=usual.overall,
            strength=usual.strength,
            text=f"{tag} ({percent(usual.inside)}, {baseline} {percent(usual.overall)})",
            tag=tag,
            comparative=tag,
            claims=(Claim(usual.values),),
        )
