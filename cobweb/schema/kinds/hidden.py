"""Features that shape the tree on behalf of a column, and are never shown by themselves."""

from dataclasses import dataclass
from typing import Any

from cobweb.schema.kinds.simple import Measured
from cobweb.schema.values import Value


@dataclass(frozen=True)
class Hidden(Measured):
    def parse(self, value: Value) -> tuple[Any]:
        return (value,)

    def value_of(self, *guesses: Any) -> float:
        return float(guesses[0])

    def mean_text(self, mean: float, scale: float) -> str:
        return f"{mean:.3g}"

    def spread_text(self, std: float, scale: float) -> str:
        return f"{std:.3g}"
