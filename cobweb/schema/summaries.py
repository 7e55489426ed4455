"""What some rows hold in one feature, and how that differs from all rows."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from cobweb.schema.values import Value, key_of, value_under
from cobweb.support.pickling import Versioned, VersionedFields


@dataclass(frozen=True)
class Normal(VersionedFields):
    """A measured feature's known cells. Dates are seconds since 1970, and levels their ranks."""

    count: int
    mean: float
    std: float

    @property
    def known(self) -> int:
        return self.count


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


Summary = Shares | Normal


@dataclass(frozen=True)
class Trait(VersionedFields):
    """One way in which some rows differ from all rows."""

    column: Hashable
    value: Value  # the nominal value, or the mean in the column's own terms
    inside: float  # the value's share of these rows, or their mean
    overall: float  # the same for all rows
    strength: float  # about the divergence of these rows from all, in nats
    text: str  # "island Biscoe 100%, overall 49%"
    tag: str  # "island Biscoe", "high body_mass_g"
    comparative: str  # beside siblings: "island Biscoe", "higher body_mass_g"
