"""The map from a column's numbers to a scale on which their differences mean what they seem to."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import Floats
from cobweb.values import on_grid

BOTH_TAILS = 2  # the skew of a column with two long tails
SOFTNESS = 0.05  # of the width between the fences: how gently values beyond them are drawn in
_LARGEST_RATIO = 1e300
_LARGEST_PARAMETER = 1e141
_MOST_POINT_MASSES = 32


@dataclass(frozen=True)
class RobustTransform:
    """A rising map: a change of scale, a logarithm in any long tail, and then soft clipping.

    For numbers that wrap around, it rises from the edge all the way round the circle.
    """

    edge: float  # subtracted first; the logarithm begins here
    unit: float  # then divided by
    skew: int  # 1 for a long tail of high values, -1 for one of low values, BOTH_TAILS, or 0
    low: float  # the fences at which the clipping begins, after any logarithm
    high: float
    has_wild: bool = False  # whether the column has outliers
    point_masses: tuple[float, ...] = ()  # values such as 0 or -999, which become NaN
    sentinels: tuple[float, ...] = ()  # those of them that are codes, and no amounts
    turn: tuple[float, ...] = ()  # for a circle, whose period is the unit: where it starts and ends

    @property
    def is_needed(self) -> bool:
        """Whether it is more than a change of scale."""
        return self.is_uneven or bool(self.sentinels or self.turn)

    @property
    def is_uneven(self) -> bool:
        """Whether a mean says little of the amounts, so that quartiles describe them."""
        return bool(self.skew or self.has_wild or self.amounts_apart) and not self.turn

    @property
    def amounts_apart(self) -> tuple[float, ...]:
        """The point masses that are real amounts, as 0 is."""
        return tuple(value for value in self.point_masses if value not in self.sentinels)

    @property
    def period(self) -> float:
        """That of a circle, or else 0."""
        return self.unit if self.turn else 0.0

    @property
    def give(self) -> float:
        """The scale of the soft clipping: an excess x becomes give * log(1 + x / give)."""
        return SOFTNESS * (self.high - self.low)

    def __call__(self, numbers: Floats) -> Floats:
        for mass in self.point_masses:
            numbers = np.where(numbers == mass, np.nan, numbers)
        if self.turn:
            return np.asarray(on_grid((numbers - self.edge) % self.unit / self.unit))
        with np.errstate(over="ignore"):
            ratios = ((numbers - self.edge) / self.unit).clip(-_LARGEST_RATIO, _LARGEST_RATIO)
            unclipped = log_tails(ratios, self.skew)
        clipped = unclipped.clip(self.low, self.high)
        excess = unclipped - clipped
        softened = np.sign(excess) * self.give * np.log1p(abs(excess) / self.give)
        return np.asarray(on_grid(clipped + softened))

    def of_one(self, number: float) -> float:
        """Transform one number, in a tenth of the time that an array of one would take."""
        if number in self.point_masses:
            return math.nan
        if self.turn:
            return float(on_grid((number - self.edge) % self.unit / self.unit))
        unclipped = (number - self.edge) / self.unit
        if abs(unclipped) > _LARGEST_RATIO:
            unclipped = math.copysign(_LARGEST_RATIO, unclipped)
        if _in_tail(unclipped, self.skew):
            unclipped = math.copysign(math.log1p(abs(unclipped)), unclipped)
        if self.low <= unclipped <= self.high:
            return float(on_grid(unclipped))
        clipped = min(max(unclipped, self.low), self.high)
        excess = unclipped - clipped
        give = self.give
        softened = math.copysign(give * math.log1p(abs(excess) / give), excess)
        return float(on_grid(clipped + softened))

    def unclipped(self, transformed: Floats | float) -> Floats:
        """Undo the soft clipping, but not the logarithm."""
        clipped = np.clip(transformed, self.low, self.high)
        softened = transformed - clipped
        with np.errstate(over="ignore"):
            excess = self.give * np.expm1(abs(softened) / self.give)
        return np.asarray(clipped + np.sign(softened) * excess)

    def inverse(self, transformed: Floats | float) -> Floats:
        """Map transformed numbers back to the column's own units."""
        if self.turn:
            start = self.turn[0]
            return np.asarray((self.edge + self.unit * transformed - start) % self.unit + start)
        unclipped = self.unclipped(transformed)
        with np.errstate(over="ignore"):
            expanded = np.sign(unclipped) * np.expm1(abs(unclipped))
            ratios = np.where(_in_tail(unclipped, self.skew), expanded, unclipped)
            return np.asarray(self.edge + self.unit * ratios)

    def details(self) -> list[str]:
        """What the transform does, in a few words for users."""
        details = []
        if self.skew:
            details.append("skewed, so compared by ratios")
        if self.turn:
            details.append(f"wraps around at {self.turn[1]:.3g}")
        details += [f"{value:g} stands apart" for value in self.amounts_apart]
        if codes := [f"{value:.12g}" for value in self.sentinels]:
            *others, last = codes
            listed = f"{', '.join(others)} and {last} are codes"
            details.append(listed if others else f"{last} is a code")
        if self.has_wild and not self.point_masses:
            details.append("wild values reined in")
        return details

    def share_clipped(self, numbers: Floats) -> float:
        """The share of these numbers that lie beyond the fences."""
        transformed = self(numbers)
        return float(np.mean((transformed < self.low) | (transformed > self.high)))

    def over(self, ends: Floats) -> Floats:
        """The range of the transformed numbers, given the lowest and the highest raw one."""
        widest = np.array([self.low, self.high] if self.is_uneven else [0.0, 1.0])
        if self.turn:
            return widest
        transformed = replace(self, point_masses=())(ends)
        return np.where(np.isin(ends, self.point_masses), widest, transformed)

    def to_json(self) -> list[Any]:
        return [
            self.edge,
            self.unit,
            self.skew,
            self.low,
            self.high,
            self.has_wild,
            self.point_masses,
            self.sentinels,
            self.turn,
        ]

    @classmethod
    def from_json(cls, data: list[Any]) -> Self:
        """Invert `to_json`, or raise ValueError if the result would not be usable."""
        edge, unit, skew, low, high, has_wild, point_masses, sentinels, turn = data
        transform = cls(
            float(edge),
            float(unit),
            int(skew),
            float(low),
            float(high),
            bool(has_wild),
            tuple(map(float, point_masses[:_MOST_POINT_MASSES])),
            tuple(map(float, sentinels)),
            tuple(map(float, turn)),
        )
        is_usable = (
            all(abs(n) < _LARGEST_PARAMETER for n in (transform.edge, *transform.point_masses))
            and set(transform.sentinels) <= set(transform.point_masses)
            and transform.turn in ((), *(turn_of(transform.unit, low) for low in (0, -1)))
            and 0 < transform.unit < _LARGEST_PARAMETER
            and -1 <= transform.skew <= BOTH_TAILS
            and -1e9 < transform.low < transform.high - 1e-9 < 1e9
        )
        if not is_usable:
            raise ValueError("a column's shape is not valid")
        return transform


def turn_of(period: float, lowest: float) -> tuple[float, float]:
    """The start and the end of a circle on which this is the lowest number."""
    return (-period / 2, period / 2) if lowest < 0 else (0.0, period)


def log_tails(ratios: Floats, skew: int) -> Floats:
    """Take a signed log(1 + |x|) on the side of a long tail, and leave the other side as it is."""
    return np.where(_in_tail(ratios, skew), np.sign(ratios) * np.log1p(np.abs(ratios)), ratios)


def _in_tail(ratios: Floats | float, skew: int) -> NDArray[np.bool] | bool:
    return skew == BOTH_TAILS or ratios * skew > 0
