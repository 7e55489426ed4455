"""Levels in an order. The tree compares their ranks, and counts them in order to describe them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cobweb.parse.scales import SCALES, may_be_answer, rank_on, scale_of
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

_MOST_SPELLINGS = 40  # in the first cells of a column that is on a scale
_TYPOS = 0.03  # of the cells, in the rarest values; they need not be on the scale


@dataclass(frozen=True)
class Ordinal(Measured):
    """Its features are the measured rank and the counted level."""

    heading = "levels"
    predicted: ClassVar[Sequence[int]] = (1,)

    KEYS = keys("levels", "is_open", "scale")

    levels: tuple[Value, ...]  # lowest first
    is_open: bool = False  # no option listed the levels, so other values are counted, with no rank
    scale: str = ""  # the English scale that they are on, which can place such others

    @property
    def parts(self) -> Mapping[str, Simple]:
        return {"": self, "level": Nominal()}

    @property
    def shares(self) -> Sequence[float]:
        return 1, 0

    def parse(self, value: Value) -> tuple[Any, ...]:
        rank = self.rank_of(value)
        if rank is None and not self.is_open:
            raise UnusableError(f"is not among the column's levels, {list(self.levels)}")
        return rank, value

    def rank_of(self, value: Value) -> float | None:
        """A value's rank, if it has one. On a scale, it may lie between or beyond the levels."""
        if not self.scale:
            level_keys = list(map(key_of, self.levels))
            key = key_of(value)
            return float(level_keys.index(key)) if key in level_keys else None
        step = rank_on(self.scale, value)
        if step is None:
            return None
        steps = [rank_on(self.scale, level) or 0 for level in self.levels]
        return float(np.interp(step, steps, range(len(steps)), left=-1, right=len(steps)))

    def value_of(self, *predictions: Any) -> Value:
        level: Value = predictions[0]
        return level

    def in_own_terms(self, rank: float) -> Value:
        return self.levels[min(max(round(float(rank)), 0), len(self.levels) - 1)]

    # Reading

    @classmethod
    def recognise(cls, cells: Cells, context: ColumnContext) -> Self | None:
        """An ordered categorical type, or text on a known scale such as that of agreement."""
        if context.is_carried:
            return None
        if levels := cells.ordered_levels():
            return cls(tuple(v for v in map(plain, levels) if v is not None), is_open=True)
        if cells.numbers is not None or not context.infers_from_text(cells):
            return None
        if len(cells.head(1000).coded.values) > _MOST_SPELLINGS:
            return None
        rarest_first = sorted(context.known_values(cells), key=lambda pair: pair[1])
        if not rarest_first or not may_be_answer(rarest_first[-1][0]):
            return None
        values = [value for value, _ in rarest_first]
        cumulative = np.cumsum([count for _, count in rarest_first])
        n_typos = int(np.searchsorted(cumulative, _TYPOS * cumulative.max(initial=0), "right"))
        scale = scale_of(values) or scale_of(values[n_typos:])
        if not scale:
            return None
        by_step = {}
        for value in values:  # so that each step ends with its commonest spelling
            step = rank_on(scale, value)
            if step is not None:
                by_step[step] = value
        return cls(tuple(by_step[step] for step in sorted(by_step)), is_open=True, scale=scale)

    def read(self, cells: Cells, context: ColumnContext) -> tuple[Self, Sequence[Part]]:
        """Match each level as a category is matched, in any spelling, and look up its rank."""
        values: Sequence[Value | None]
        if self.is_open:
            level_context = replace(context, vocabularies=context.vocabularies[1:])
            _, coded = Nominal().read_values(cells, level_context)
            values = coded.values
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
        return self, [self.gather(ranks, codes), Coded(values, codes)]

    # Writing

    def cell_for(self, value: Value, example: Any, context: ColumnContext) -> Any:
        return Nominal().cell_for(value, example, context)

    def could_hold_words(self, context: ColumnContext) -> bool:
        return True  # "N/A" is a real answer to a question that has a scale

    def array_of(self, predictions: Sequence[NDArray[Any]]) -> NDArray[Any]:
        return typed_array(map(self.value_of, predictions[0].tolist()))

    def as_arrow(self, parts: Sequence[Any]) -> pa.Array:
        return Nominal().as_arrow(parts[1:])

    # Settings

    def details(self) -> list[str]:
        return [f"{word(self.levels[0])} to {word(self.levels[-1])}"] if self.is_open else []

    def agrees_with(self, other: Kind) -> bool:
        if not isinstance(other, Ordinal):
            return False
        return other.levels == self.levels and other.scale == self.scale

    def __str__(self) -> str:
        return f"ordinal {list(self.levels)}"

    def check_settings(self) -> None:
        super().check_settings()
        is_valid = self.levels and all(isinstance(level, Value) for level in self.levels)
        if not is_valid or self.scale not in ("", *SCALES):
            raise ValueError("an ordinal column's levels are not valid")

    # Describing

    def summarise(self, summaries: Sequence[Any]) -> Levels:
        ranks, shares = summaries
        return Levels(ranks.count, ranks.mean, ranks.std, shares)

    def tells_shares(self, overall: Normal) -> bool:
        return True

    def trait(
        self,
        name: Hashable,
        title: str,
        inside: Normal,
        overall: Normal,
        rows: float,
        baseline: str,
    ) -> Trait | None:
        """The levels at one end that most set the rows apart: "Agree or above 82%"."""
        trait = super().trait(name, title, inside, overall, rows, baseline)
        if trait is None or not isinstance(inside, Levels) or not isinstance(overall, Levels):
            return trait
        is_high = inside.mean > overall.mean
        ranks = {level: self.rank_of(level) for level in overall}
        ranked = {level: rank for level, rank in ranks.items() if rank is not None}
        from_the_end = sorted(ranked, key=ranked.__getitem__, reverse=is_high)
        ours = np.cumsum([inside.get(level, 0) for level in from_the_end])
        theirs = np.cumsum([overall.get(level, 0) for level in from_the_end])
        gaps = (ours - theirs).round(9)
        # Fewer levels say more, if they still set the rows nearly as far apart.
        will_do = (gaps == gaps.max()) | ((gaps >= 0.8 * gaps.max()) & (ours > 0.55))
        last = int(np.argmax(will_do))
        chosen = [level for level in from_the_end[: last + 1] if level in inside]
        if trait.tag.startswith("medium") or not chosen:
            chosen = [max(from_the_end, key=lambda level: inside.get(level, 0))]

        if len(chosen) > 2:
            words = f"{word(chosen[-1])} or {'above' if is_high else 'below'}"
            overall_share = _tidy_share(float(theirs[from_the_end.index(chosen[-1])]))
        else:
            words = " or ".join(map(word, reversed(chosen)))
            overall_share = _tidy_share(sum(overall[level] for level in chosen))
        share = _tidy_share(sum(inside[level] for level in chosen))
        tag = f"{title} {words}"
        return replace(
            trait,
            value=max(chosen, key=inside.__getitem__),
            inside=share,
            overall=overall_share,
            text=f"{tag} {percent(share)}, {baseline} {percent(overall_share)}",
            tag=tag if share >= 0.5 else f"often {tag}",
            claims=(Claim(tuple(chosen), part="level"),),
        )

    def makeup(self, summary: Normal) -> dict[str, float] | str:
        if isinstance(summary, Levels):
            return Nominal().makeup(summary.shares)
        return super().makeup(summary)

    def mean_text(self, mean: float, scale: float) -> str:
        return word(self.in_own_terms(mean))

    def spread_text(self, std: float, scale: float) -> str:
        return f"{std:.1f} levels"

    def page_terms(self, overall: Any) -> dict[str, Any]:
        return {"levels": self.levels}


def _tidy_share(total: float) -> float:
    """A sum of shares without its rounding error."""
    return min(round(total, 9), 1)
