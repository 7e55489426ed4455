"""What sets and text have in common: a cell has several values, and lacks all the others."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from cobweb.engine import Ints
from cobweb.parse.words import spelling
from cobweb.schema.distributions import Claim, Members, Trait, divergence
from cobweb.schema.kinds.base import Hidden, Part, Simple, word
from cobweb.support.text import percent
from cobweb.tables.cells import Listed
from cobweb.values import UnusableError, Value


@dataclass(frozen=True)
class Size(Hidden):
    """How many values a cell has. Its column's weight is reviewed as these become known."""

    def page_terms(self, overall: Any) -> dict[str, Any]:
        return {"isSize": True}


@dataclass(frozen=True)
class Multivalued(Simple):
    is_counted = is_multivalued = True
    guessed = (0,)
    cited: ClassVar[int] = 3  # values in a description

    @property
    def parts(self) -> Mapping[str, Simple]:
        return {"": self, "size": Size()}

    @property
    def shares(self) -> Sequence[float]:
        return 0.5, 0  # for each value, until `learning/weighing.py` has seen enough

    def parse(self, value: Value) -> tuple[Any, ...]:
        raise UnusableError("must be read with its column")

    def members_in(self, cell: Any) -> Iterable[Value]:
        """A cell's values if it needs no context, or else UnusableError. They may repeat."""
        raise UnusableError("must be read with its column")

    def gathered(self, parsed: list[Any], codes: Ints) -> Listed:
        """From a list of values, or None, for each distinct cell."""
        return Listed.of(parsed, codes)

    def as_arrow(self, parts: Sequence[Any]) -> pa.Array:
        listed, sizes = parts
        ends = np.concatenate([[0], np.cumsum(np.bincount(listed.places, minlength=len(sizes)))])
        texts = pa.array([None if v is None else spelling(v) for v in listed.values], pa.string())
        return pa.ListArray.from_arrays(
            ends, texts.take(listed.codes), mask=pa.array(np.isnan(sizes))
        )

    def array_of(self, guesses: Sequence[Any]) -> Any:
        return np.fromiter(map(self.value_of, guesses[0]), object)

    def summarise(self, summaries: Sequence[Any]) -> Members:
        shares, sizes = summaries
        return Members(shares._state()["counts"], sizes.count)

    def varies(self, overall: Members, rows: int) -> bool:
        return any(share < 1 for share in overall.values())

    def identifies(self, overall: Members) -> bool:
        return False

    def usual(self, summary: Members) -> list[Value]:
        return [value for value, share in summary.items() if share >= 0.5]

    def trait(
        self, name: Hashable, title: str, inside: Members, overall: Members, rows: int
    ) -> Trait | None:
        shares = ((share, overall[value], value) for value, share in inside.items())
        raised = [(round(divergence(p, q), 9), p, q, value) for p, q, value in shares if p > q]
        raised.sort(key=lambda found: (-found[0], str(found[3])))
        if not (top := [found for found in raised[: self.cited] if found[0] >= raised[0][0] / 4]):
            return None
        strengths, ours, theirs, values = zip(*top, strict=True)
        listed = ", ".join(f"{word(v)} {percent(p)}" for v, p in zip(values, ours, strict=True))
        text = f"{title}: {listed} (overall {', '.join(map(percent, theirs))})"
        tag = f"{title}: {'often ' * (ours[0] < 0.5)}{'/'.join(map(word, values[:3]))}"
        strength = sum(strengths) * inside.known / rows
        return Trait(
            name, values[0], ours[0], theirs[0], strength, text, tag, tag, (Claim(values),)
        )

    def makeup(self, summary: Members) -> str:
        commonest = list(summary.items())[: self.cited]
        return ", ".join(f"{word(value)} {percent(share)}" for value, share in commonest)

    def page_terms(self, overall: Any) -> dict[str, Any]:
        return {"isSeveral": True}

    def with_sizes(self, listed: Listed) -> list[Part]:
        sizes = np.bincount(listed.places, minlength=len(listed.is_known))
        return [listed, np.where(listed.is_known, sizes, np.nan)]
