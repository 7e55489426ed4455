"""What sets and text have in common: a cell has several values, and lacks all the others."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cobweb.engine import Ints
from cobweb.parse.words import spelling
from cobweb.schema.distributions import Claim, Members, Trait, divergence
from cobweb.schema.kinds.base import Hidden, Part, Simple, word
from cobweb.support.text import percent
from cobweb.tables.cells import Listed
from cobweb.values import UnusableError, Value


@dataclass(frozen=True)
class Size(Hidden):
    """How many values a cell has. Its column's weight is refitted as these become known."""

    def page_terms(self, overall: Any) -> dict[str, Any]:
        return {"isSize": True}


@dataclass(frozen=True)
class Multivalued(Simple):
    """Its features are the counted values, and how many of them a cell has."""

    is_counted = True
    is_multivalued = True
    predicted = (0,)
    most_described: ClassVar[int] = 3  # values

    @property
    def parts(self) -> Mapping[str, Simple]:
        return {"": self, "size": Size()}

    @property
    def shares(self) -> Sequence[float]:
        return 0.5, 0  # for each value, until the first refit

    def parse(self, value: Value) -> tuple[Any, ...]:
        raise UnusableError("must be read with its column")

    def members_in(self, cell: Any) -> Iterable[Value]:
        """A cell's values if it needs no context, or else UnusableError. They may repeat."""
        raise UnusableError("must be read with its column")

    def is_member(self, value: Hashable) -> bool:
        """Whether a counted value is one that a cell holds."""
        return True

    def gather(self, parsed: list[Any], codes: Ints) -> Listed:
        """The cells of a column, from a list of values, or None, for each distinct cell."""
        return Listed.of(parsed, codes)

    def as_arrow(self, parts: Sequence[Any]) -> pa.Array:
        listed, sizes = parts
        ends = np.concatenate([[0], np.cumsum(np.bincount(listed.places, minlength=len(sizes)))])
        texts = pa.array([None if v is None else spelling(v) for v in listed.values], pa.string())
        return pa.ListArray.from_arrays(
            ends, texts.take(listed.codes), mask=pa.array(np.isnan(sizes))
        )

    def array_of(self, predictions: Sequence[NDArray[Any]]) -> NDArray[Any]:
        return np.fromiter(map(self.value_of, predictions[0]), object)

    def summarise(self, summaries: Sequence[Any]) -> Members:
        shares, sizes = summaries
        return Members(shares._state()["counts"], sizes.known)

    def varies(self, overall: Members, rows: float) -> bool:
        return any(share < 1 for share in overall.values())

    def identifies(self, overall: Members) -> bool:
        return False

    def usual(self, summary: Members) -> list[Value]:
        return [value for value, share in summary.items() if share >= 0.5]

    def trait(
        self,
        name: Hashable,
        title: str,
        inside: Members,
        overall: Members,
        rows: float,
        baseline: str,
    ) -> Trait | None:
        """The few values that are most over-represented in these rows."""
        strengths = [
            (round(divergence(share, overall[value]), 9), value)
            for value, share in inside.items()
            if share > overall[value]
        ]
        if not strengths:
            return None
        strengths.sort(key=lambda pair: (-pair[0], str(pair[1])))
        least = strengths[0][0] / 4
        top = [pair for pair in strengths[: self.most_described] if pair[0] >= least]
        values = tuple(value for _, value in top)
        first = values[0]
        ours = ", ".join(f"{word(value)} {percent(inside[value])}" for value in values)
        theirs = ", ".join(percent(overall[value]) for value in values)
        names = "/".join(map(word, values[:3]))
        tag = f"{title}: {names}" if inside[first] >= 0.5 else f"{title}: often {names}"
        return Trait(
            column=name,
            value=first,
            inside=inside[first],
            overall=overall[first],
            strength=sum(strength for strength, _ in top) * inside.known / rows,
            text=f"{title}: {ours} ({baseline} {theirs})",
            tag=tag,
            comparative=tag,
            claims=(Claim(values),),
        )

    def makeup(self, summary: Members) -> str:
        commonest = list(summary.items())[: self.most_described]
        return ", ".join(f"{word(value)} {percent(share)}" for value, share in commonest)

    def page_terms(self, overall: Any) -> dict[str, Any]:
        return {"isSeveral": True}

    def with_sizes(self, listed: Listed) -> list[Part]:
        """Both parts of a column, given the first."""
        sizes = np.bincount(listed.places, minlength=len(listed.is_known))
        return [listed, np.where(listed.is_known, sizes, np.nan)]
