"""Levels in an order. The tree compares their ranks, and counts them in order to describe them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from cobweb.parse.scales import SCALES, rank_on, scale_of
from cobweb.schema.context import ColumnContext
from cobweb.schema.distributions import Claim, Levels, Normal, Trait
from cobweb.schema.kinds.base import Kind, Measured, Part, Simple, typed_array, word
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.spellings import respelled
from cobweb.schema.vocabulary import Vocabulary
from cobweb.support.text import percent
from cobweb.support.versions import keys
from cobweb.tables.cells import Cells, Coded
from cobweb.values import UnusableError, Value, key_of, plain

_MOST_SPELLINGS = 40
_TYPOS = 0.03  # of the cells, in the rarest values; they need not be on the scale


@dataclass(frozen=True)
class Ordinal(Measured):
    heading = "levels"

    KEYS = keys("levels", "is_open", "scale", "counts_levels")

    levels: tuple[Value, ...]  # lowest first
    is_open: bool = False  # no option listed the levels, so other values are counted, with no rank
    scale: str = ""  # the English scale that they are on, which can place such others
    counts_levels: bool = True  # False in a model of format 1

    @property
    def parts(self) -> Mapping[str, Simple]:
        return {"": self, "level": Nominal()} if self.counts_levels else {"": self}

    @property
    def shares(self) -> Sequence[float]:
        return (1, 0)[: len(self.parts)]

    @property
    def guessed(self) -> Sequence[int]:  # type: ignore[override]
        return (len(self.parts) - 1,)

    def parse(self, value: Value) -> tuple[Any, ...]:
        rank = self._rank_of(value)
        if rank is None and not self.is_open:
            raise UnusableError(f"is not among the column's levels, {list(self.levels)}")
        return (rank, value)[: 1 + self.counts_levels]

    def _rank_of(self, value: Value) -> float | None:
        if not self.scale:
            keys = list(map(key_of, self.levels))
            return float(keys.index(key_of(value))) if key_of(value) in keys else None
        if (step := rank_on(self.scale, value)) is None:
            return None
        steps = [rank_on(self.scale, level) or 0 for level in self.levels]
        return float(np.interp(step, steps, range(len(steps)), -1, len(steps)))

    def value_of(self, *guesses: Any) -> Value:
        return guesses[0] if self.counts_levels else self.in_own_terms(guesses[0])

    def in_own_terms(self, rank: float) -> Value:
        return self.levels[min(max(round(float(rank)), 0), len(self.levels) - 1)]

    # Reading

    @classmethod
    def recognise(cls, cells: Cells, context: ColumnContext) -> Self | None:
        if context.is_carried:
            return None
        if levels := cells.ordered_levels():
            return cls(tuple(v for v in map(plain, levels) if v is not None), is_open=True)
        if cells.numbers is not None or not context.types_text(cells):
            return None
        if len(cells.head(1000).coded.values) > _MOST_SPELLINGS:
            return None
        tally = sorted(context.known_values(cells), key=lambda pair: pair[1])
        values = [value for value, _ in tally]
        seen = np.cumsum([count for _, count in tally])
        typos = int(np.searchsorted(seen, _TYPOS * seen.max(initial=0), "right"))
        if not (scale := scale_of(values) or scale_of(values[typos:])):
            return None
        ranked = {rank: v for v in values if (rank := rank_on(scale, v)) is not None}
        return cls(tuple(ranked[rank] for rank in sorted(ranked)), is_open=True, scale=scale)

    def read(self, cells: Cells, context: ColumnContext) -> tuple[Self, Sequence[Part]]:
        """A level is matched as a category is, in any spelling."""
        values: Sequence[Any]
        if self.is_open:
            known = context.vocabularies[1:]
            values = Nominal().read(cells, replace(context, vocabularies=known))[1][0].values  # type: ignore[union-attr]
        else:
            levels = Vocabulary(self.levels)
            values = respelled(cells, levels, context, lambda value: context.cleaned(value) is None)
        ranks = []
        for code, value in enumerate(values):
            try:
                ranks.append(None if value is None else self.parse(value)[0])
            except UnusableError as reason:
                cells.refuse_value(code, str(reason))
        codes = cells.coded.codes
        parts: list[Part] = [self.gathered(ranks, codes), Coded(values, codes)]
        return self, parts[: len(self.parts)]

    # Writing

    def cell_for(self, value: Value, example: Any, context: ColumnContext) -> Any:
        return Nominal().cell_for(value, example, context)

    def could_hold_words(self, context: ColumnContext) -> bool:
        return True  # "N/A" is a real answer to a question that has a scale

    def array_of(self, guesses: Sequence[Any]) -> Any:
        return typed_array(map(self.value_of, guesses[0].tolist()))

    def as_arrow(self, parts: Sequence[Any]) -> pa.Array:
        ranked = Coded(self.levels, np.nan_to_num(parts[0], nan=-1).astype(int))
        return Nominal().as_arrow([parts[1] if self.counts_levels else ranked])

    # Settings

    def details(self) -> list[str]:
        return [f"{word(self.levels[0])} to {word(self.levels[-1])}"] * self.is_open

    def agrees_with(self, other: Kind) -> bool:
        return isinstance(other, Ordinal) and (other.levels, other.scale) == (
            self.levels,
            self.scale,
        )

    def __str__(self) -> str:
        return f"ordinal {list(self.levels)}"

    def check_settings(self) -> None:
        super().check_settings()
        is_valid = self.levels and all(isinstance(level, Value) for level in self.levels)
        if not is_valid or self.scale not in ("", *SCALES) or self.is_open > self.counts_levels:
            raise ValueError("an ordinal column's levels are not valid")

    # Describing

    def summarise(self, summaries: Sequence[Any]) -> Levels:
        ranks, shares = summaries
        return Levels(ranks.count, ranks.mean, ranks.std, shares)

    def trait(
        self, name: Hashable, title: str, inside: Normal, overall: Normal, rows: int
    ) -> Trait | None:
        """The levels at one end that most set the rows apart: "Agree or above 82%"."""
        trait = super().trait(name, title, inside, overall, rows)
        if trait is None or not isinstance(inside, Levels) or not isinstance(overall, Levels):
            return trait
        is_high = inside.mean > overall.mean
        ranks = {level: rank for level in overall if (rank := self._rank_of(level)) is not None}
        order = sorted(ranks, key=ranks.__getitem__, reverse=is_high)
        ours, theirs = (
            np.cumsum([some.get(level, 0) for level in order]) for some in (inside, overall)
        )
        gaps = (ours - theirs).round(9)
        # Fewer levels say more, if they still set the rows nearly as far apart.
        end = int(np.argmax((gaps == gaps.max()) | ((gaps >= 0.8 * gaps.max()) & (ours > 0.55))))
        held = [level for level in order[: end + 1] if level in inside]
        if trait.tag.startswith("medium") or not held:
            held = [max(order, key=lambda level: inside.get(level, 0))]
        share, usual = (min(round(sum(s[v] for v in held), 9), 1) for s in (inside, overall))
        if len(held) > 2:
            levels = f"{word(held[-1])} or {'above' if is_high else 'below'}"
            usual = min(round(float(theirs[order.index(held[-1])]), 9), 1)
        else:
            levels = " or ".join(map(word, reversed(held)))
        tag = f"{title} {levels}"
        return replace(
            trait,
            value=max(held, key=inside.__getitem__),
            inside=share,
            overall=usual,
            text=f"{tag} {percent(share)}, overall {percent(usual)}",
            tag=tag if share >= 0.5 else f"often {tag}",
            claims=(Claim(tuple(held), part="level"),),
        )

    def makeup(self, summary: Normal) -> dict[str, int] | str:
        return (
            Nominal().makeup(summary.shares)
            if isinstance(summary, Levels)
            else super().makeup(summary)
        )

    def mean_text(self, mean: float, scale: float) -> str:
        return word(self.in_own_terms(mean))

    def spread_text(self, std: float, scale: float) -> str:
        return f"{std:.1f} levels"

    def page_terms(self, overall: Any) -> dict[str, Any]:
        return {"levels": self.levels}
