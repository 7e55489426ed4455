"""Evening out a number, so that neither a long tail nor a wild cell sets its column's scale."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cobweb.engine import Floats
from cobweb.values import on_grid

BOTH = 2  # the skew of a column with two long tails
SOFTNESS = 0.05  # of the width between the fences: how gently values beyond them are reined in


@dataclass(frozen=True)
class RobustTransform:
    """A rising map: perhaps a logarithm of the distance from an edge, and then two soft fences."""

    edge: float
    unit: float
    skew: int  # 1 for a long tail of high values, -1 for one of low values, BOTH, or 0
    low: float  # the fences, after any logarithm
    high: float
    has_wild: bool = False
    point_masses: tuple[
        float, ...
    ] = ()  # values such as 0 or -999, which are compared as holes are

    @property
    def is_needed(self) -> bool:
        return bool(self.skew) or self.has_wild or bool(self.point_masses)

    @property
    def sentinels(self) -> tuple[float, ...]:
        """The values apart that are far from all others, and so say nothing. A zero is real."""
        return tuple(value for value in self.point_masses if value) if self.has_wild else ()

    @property
    def give(self) -> float:
        return SOFTNESS * (self.high - self.low)

    def __call__(self, numbers: Floats) -> Floats:
        numbers = (
            np.where(np.isin(numbers, self.point_masses), np.nan, numbers)
            if self.point_masses
            else numbers
        )
        with np.errstate(over="ignore"):
            even = bent(np.clip((numbers - self.edge) / self.unit, -1e300, 1e300), self.skew)
        inside = np.clip(even, self.low, self.high)
        give = self.give
        return np.asarray(
            on_grid(inside + np.sign(even - inside) * give * np.log1p(abs(even - inside) / give))
        )

    def of_one(self, number: float) -> float:
        """The same for one number, in a tenth of the time."""
        if number in self.point_masses:
            return math.nan
        even = (number - self.edge) / self.unit
        if abs(even) > 1e300:
            even = math.copysign(1e300, even)
        if _in_tail(even, self.skew):
            even = math.copysign(math.log1p(abs(even)), even)
        if self.low <= even <= self.high:
            return float(on_grid(even))
        inside = min(max(even, self.low), self.high)
        give = self.give
        beyond = math.copysign(give * math.log1p(abs(even - inside) / give), even - inside)
        return float(on_grid(inside + beyond))

    def unreined(self, shaped: Any) -> Floats:
        """Undo the fences, but not the logarithm."""
        inside = np.clip(shaped, self.low, self.high)
        give = self.give
        with np.errstate(over="ignore"):
            beyond = give * np.expm1(abs(shaped - inside) / give)
        return np.asarray(inside + np.sign(shaped - inside) * beyond)

    def inverse(self, shaped: Any) -> Floats:
        even = self.unreined(shaped)
        with np.errstate(over="ignore"):
            even = np.where(_in_tail(even, self.skew), np.sign(even) * np.expm1(abs(even)), even)
            return np.asarray(self.edge + self.unit * even)

    def details(self) -> list[str]:
        apart = [f"{value:g} stands apart" for value in self.point_masses]
        wild = apart or ["wild values reined in"] * self.has_wild
        return ["skewed, so compared by ratios"] * bool(self.skew) + wild

    def share_reined_in(self, numbers: Floats) -> float:
        shaped = self(numbers)
        return float(np.mean((shaped < self.low) | (shaped > self.high)))

    def over(self, ends: Floats) -> Floats:
        """The range of shaped numbers, for that of plain ones."""
        shaped = replace(self, point_masses=())(ends)
        return np.where(np.isin(ends, self.point_masses), [self.low, self.high], shaped)

    def to_json(self) -> list[Any]:
        return [
            self.edge,
            self.unit,
            self.skew,
            self.low,
            self.high,
            self.has_wild,
            self.point_masses,
        ]

    @classmethod
    def from_json(cls, data: list[Any]) -> Self:
        edge, unit, skew, low, high, has_wild, apart = data
        shape = cls(
            float(edge),
            float(unit),
            int(skew),
            float(low),
            float(high),
            bool(has_wild),
            tuple(map(float, apart[:3])),
        )
        is_usable = (
            all(abs(n) < 1e141 for n in (shape.edge, *shape.point_masses))
            and 0 < shape.unit < 1e141
            and -1 <= shape.skew <= BOTH
        )
        if not is_usable or not -1e9 < shape.low < shape.high - 1e-9 < 1e9:
            raise ValueError("a column's shape is not valid")
        return shape


def bent(ratios: Floats, skew: int) -> Floats:
    """A logarithm on the side of the tail, which goes on straight on the other side."""
    return np.where(_in_tail(ratios, skew), np.sign(ratios) * np.log1p(np.abs(ratios)), ratios)


def _in_tail(ratios: Any, skew: int) -> Any:
    return skew == BOTH or ratios * skew > 0
