"""Levels in a given order, which the engine holds as their ranks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from cobweb.schema.cells import Cells, Coded
from cobweb.schema.context import Context
from cobweb.schema.kinds.base import Kind, Part
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.kinds.simple import Measured, word
from cobweb.schema.respelling import respelled
from cobweb.schema.values import UnusableError, Value, key_of
from cobweb.schema.vocabulary import Vocabulary


@dataclass(frozen=True)
class Ordinal(Measured):
    heading = "levels"

    levels: tuple[Value, ...]  # lowest first

    def parse(self, value: Value) -> tuple[float]:
        for rank, level in enumerate(self.levels):
            if key_of(level) == key_of(value):
                return (float(rank),)
        raise UnusableError(f"is not among the column's levels, {list(self.levels)}")

    def value_of(self, *guesses: Any) -> Value:
        return self.levels[min(max(round(float(guesses[0])), 0), len(self.levels) - 1)]

    def read(self, cells: Cells, context: Context) -> tuple[Self, Sequence[Part]]:
        """A level is matched as a category is, in any spelling."""
        levels = Vocabulary(self.levels)
        values = respelled(cells, levels, context, lambda value: context.cleaned(value) is None)
        ranks = []
        for code, value in enumerate(values):
            try:
                ranks.append(None if value is None else self.parse(value)[0])
            except UnusableError as reason:
                cells.refuse_value(code, str(reason))
        return self, [self.gathered(ranks, cells.coded.codes)]

    def cell_for(self, value: Value, example: Any, context: Context) -> Any:
        return Nominal().cell_for(value, example, context)

    def could_hold_words(self, context: Context) -> bool:
        return True  # "N/A" is a real answer to a question that has a scale

    def as_arrow(self, parts: Sequence[Any]) -> pa.Array:
        return Nominal().as_arrow([Coded(self.levels, np.nan_to_num(parts[0], nan=-1).astype(int))])

    def agrees_with(self, other: Kind) -> bool:
        return other == self

    def __str__(self) -> str:
        return f"ordinal {list(self.levels)}"

    def check_settings(self) -> None:
        super().check_settings()
        if not self.levels or not all(isinstance(level, Value) for level in self.levels):
            raise ValueError("an ordinal column's levels are not valid")

    def mean_text(self, mean: float, scale: float) -> str:
        return word(self.value_of(mean))

    def spread_text(self, std: float, scale: float) -> str:
        return f"{std:.1f} levels"

    def page_terms(self) -> dict[str, Sequence[Value]]:
        return {"levels": self.levels}
