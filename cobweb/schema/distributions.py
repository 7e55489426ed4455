"""What some rows hold in one feature, and how that differs from all rows."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from cobweb.support.versions import Versioned, VersionedFields, keys
from cobweb.values import Value, key_of, value_under


@dataclass(frozen=True)
class Normal(VersionedFields):
    """A measured feature's known cells. Dates are seconds since 1970, and levels their ranks."""

    KEYS = keys("count", "mean", "std")

    count: int
    mean: float
    std: float

    @property
    def known(self) -> int:
        return self.count

    @property
    def centre(self) -> float:
        return self.mean

    @property
    def evened(self) -> "Normal":
        """The cells as the tree compares them."""
        return self


@dataclass(frozen=True)
class Uneven(Normal):
    """Those of a column that is skewed or has wild values, of which the mean says little."""

    KEYS = keys(*Normal.KEYS, "quartiles", "reshaped")

    quartiles: tuple[float, ...]
    reshaped: Normal = field(repr=False)

    @property
    def median(self) -> float:
        return self.quartiles[1]

    @property
    def centre(self) -> float:
        return self.median

    @property
    def evened(self) -> Normal:
        return self.reshaped

    @property
    def apart_share(self) -> float:
        """Of the known cells: those that have a value such as 0, which stands apart."""
        return 1 - self.reshaped.count / self.count

    def grain(self, number: float) -> float:
        """The size of the differences that matter near a number."""
        usual = (self.quartiles[2] - self.quartiles[0]) or self.std
        return min(usual, abs(number)) if number else 10.0


class Shares(Mapping[Value, float], Versioned):
    """A counted feature's values, commonest first, as shares of all rows. Holes are the rest.

    Not a dict, which could not keep True and 1 apart.
    """

    def __init__(self, counts: list[tuple[Value, int]], rows: int) -> None:
        self._counts = {key_of(value): count for value, count in counts}
        self._rows = rows

    @property
    def known(self) -> int:
        return sum(self._counts.values())

    def count(self, value: Value) -> int:
        return self._counts.get(key_of(value), 0)

    def __getitem__(self, value: Value) -> float:
        return self._counts[key_of(value)] / self._rows

    def __iter__(self) -> Iterator[Value]:
        return map(value_under, self._counts)

    def __len__(self) -> int:
        return len(self._counts)

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{value!r}: {share:.3g}" for value, share in self.items()) + "}"

    def _state(self) -> dict[str, Any]:
        return {"counts": [(value, self.count(value)) for value in self], "rows": self._rows}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)


class Members(Shares):
    """The values of sets, or the words of texts, as shares of the rows whose cell is known."""

    @property
    def known(self) -> int:
        return self._rows


class Hours(Shares):
    """Times of day, by the hour in which each falls."""

    def __init__(self, counts: list[tuple[Value, int]], rows: int, middle: float) -> None:
        super().__init__(counts, rows)
        self.middle = middle  # the mean around the clock, in seconds since midnight

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"middle": self.middle}


@dataclass(frozen=True, eq=False)
class Levels(Normal, Mapping[Value, float]):
    """The ranks of ordered values. As a mapping, it has each level's share of all rows."""

    KEYS = keys(*Normal.KEYS, "shares")

    shares: Shares

    def __eq__(self, other: object) -> bool:
        return self.shares == other

    @property
    def known(self) -> int:
        return self.shares.known

    def __getitem__(self, level: Value) -> float:
        return self.shares[level]

    def __iter__(self) -> Iterator[Value]:
        return iter(self.shares)

    def __len__(self) -> int:
        return len(self.shares)


@dataclass(frozen=True)
class Times(Normal):
    """Dates, as seconds since 1970 and by their local days of the week and hours."""

    KEYS = keys(*Normal.KEYS, "weekdays", "hours", "line")

    weekdays: Shares
    hours: Hours
    line: Normal = field(repr=False)  # the seconds alone, which may be `Uneven`

    @property
    def centre(self) -> float:
        return self.line.centre

    @property
    def evened(self) -> Normal:
        return self.line.evened


Summary = Shares | Normal
Stretch = tuple[float, float]  # from one number to another


def divergence(share: float, overall: float) -> float:
    """In nats, of a share that is higher than the overall one."""
    rest = (1 - share) * math.log((1 - share) / (1 - overall)) if share < 1 else 0.0
    return share * math.log(share / overall) + rest


class Claim(NamedTuple):
    """What a tag says of a row, in a form that can be checked. By default, that a cell is known."""

    values: tuple[Value, ...] = ()  # it has one of these
    low: float = -math.inf  # its number lies from here to `high`
    high: float = math.inf
    part: str = ""  # the label of the feature that is meant, if not the one described
    is_denied: bool = False

    @property
    def is_range(self) -> bool:
        return math.isfinite(self.low) or math.isfinite(self.high)


@dataclass(frozen=True)
class Trait(VersionedFields):
    """One way in which some rows differ from all rows."""

    # Claims are needed only while groups are named.
    KEYS = keys("column", "value", "inside", "overall", "strength", "text", "tag", "comparative")

    column: Hashable
    value: Value  # the nominal value, or the mean in the column's own terms
    inside: float  # the value's share of these rows, or their mean or median
    overall: float  # the same for all rows
    strength: float  # about the divergence of these rows from all, in nats
    text: str  # "island Biscoe 100%, overall 49%"
    tag: str  # "island Biscoe", "high body_mass_g"
    comparative: str  # beside siblings: "island Biscoe", "higher body_mass_g"
    claims: tuple[Claim, ...] = field(
        default=(), repr=False, compare=False
    )  # all that the tag says
