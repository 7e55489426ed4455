"""Kinds that are one feature, of which all others are made. The engine counts it or measures it."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from cobweb.engine import Floats, Ints
from cobweb.schema.identifiers import LEAST_ROWS
from cobweb.schema.kinds.base import Kind, Part
from cobweb.schema.summaries import Claim, Normal, Stretch, Trait, Uneven, divergence
from cobweb.schema.values import Value
from cobweb.support.limits import MAX_MAGNITUDE
from cobweb.support.text import percent, printable

LONGEST_WORD = 48
_MENTIONED = 0.01  # the strength of lying tightly in the middle: enough to be said, and no more


def word(value: object) -> str:
    return printable(value, LONGEST_WORD) or '""'


@dataclass(frozen=True)
class Simple(Kind):
    """A summary is `Shares` if the kind is counted, and else a `Normal`."""

    is_counted: ClassVar[bool]
    is_several: ClassVar[bool] = False  # a cell may have many values
    may_identify: ClassVar[bool] = False  # its values are the cells' own, which may be names
    takes_numbers: ClassVar[bool] = False  # `parse` leaves them as they are
    may_reshape: ClassVar[bool] = False  # if it is skewed or has wild values
    largest: ClassVar[float] = MAX_MAGNITUDE

    @property
    def parts(self) -> Mapping[str, "Simple"]:
        return {"": self}

    @abstractmethod
    def gathered(self, parsed: list[Any], codes: Ints) -> Part:
        """The cells of a column, from what each distinct value was parsed to."""

    @abstractmethod
    def varies(self, overall: Any, rows: int) -> bool: ...

    @abstractmethod
    def identifies(self, overall: Any) -> bool:
        """Whether the summary of all rows is that of an identifier."""

    @abstractmethod
    def usual(self, summary: Any) -> Any:
        """The likeliest of what `parse` gives."""

    @abstractmethod
    def trait(
        self, name: Hashable, title: str, inside: Any, overall: Any, rows: int
    ) -> Trait | None:
        """What most sets these rows apart from all."""

    @abstractmethod
    def makeup(self, summary: Any) -> dict[str, int] | str:
        """The summary by itself, as counts or in words."""

    def page_terms(self, overall: Any) -> dict[str, Any]:
        """What else the page needs in order to show the feature. A tuple is one of values."""
        return {}


@dataclass(frozen=True)
class Measured(Simple):
    """A kind whose values the engine holds as numbers."""

    is_counted = False
    extremes: ClassVar[tuple[str, str]] = ("low", "high")
    comparatives: ClassVar[tuple[str, str]] = ("lower", "higher")

    @abstractmethod
    def mean_text(self, mean: float, scale: float) -> str:
        """A mean in the column's own terms, as precise as this standard deviation calls for."""

    @abstractmethod
    def spread_text(self, std: float, scale: float) -> str: ...

    def exact_text(self, number: float) -> str:
        """A value that rows really have."""
        return self.mean_text(number, 0)

    def is_flag(self, overall: Normal) -> bool:
        """Whether the cells are noughts and ones, so that a mean is a share."""
        return False

    def gathered(self, parsed: list[Any], codes: Ints) -> Floats:
        return np.array([*parsed, None], float)[codes]

    def varies(self, overall: Normal, rows: int) -> bool:
        return overall.std > 0

    def identifies(self, overall: Normal) -> bool:
        like_a_counter = math.isclose(overall.std**2, (overall.count**2 - 1) / 12, rel_tol=1e-9)
        return overall.count >= LEAST_ROWS and like_a_counter

    def usual(self, summary: Normal) -> float:
        return summary.centre

    def trait(
        self, name: Hashable, title: str, inside: Normal, overall: Normal, rows: int
    ) -> Trait | None:
        found = [self._by_amount(name, title, inside, overall, rows)]
        if isinstance(inside, Uneven) and isinstance(overall, Uneven):
            found.append(self._by_apart(name, title, inside, overall, rows))
        return max(filter(None, found), key=lambda trait: trait.strength, default=None)

    def _by_apart(
        self, name: Hashable, title: str, inside: Uneven, overall: Uneven, rows: int
    ) -> Trait | None:
        """For rows that mostly have a value such as 0, or seldom have it."""
        share, usual, median = inside.apart_share, overall.apart_share, inside.median
        if share > max(usual, 0.5):
            figure, strength = (
                self.mean_text(median, overall.grain(median)),
                divergence(share, usual),
            )
            tag = f"no {title}" if median == 0 else f"{title} {figure}"
            text = f"{title} {figure} in {percent(share)}, overall {percent(usual)}"
            claims = Claim(), Claim(part="reshaped", is_denied=True)
        elif share < min(usual, 0.5) and usual < 1:
            tag, strength = f"some {title}", divergence(1 - share, 1 - usual)
            text = f"{title} {self.figures(inside, overall)}, overall {self._centre_text(overall)}"
            claims = Claim(), Claim(part="reshaped")
        else:
            return None
        value, strength = self.in_own_terms(median), strength * inside.count / rows
        return Trait(name, value, median, overall.median, strength, text, tag, tag, claims)

    def _by_amount(
        self, name: Hashable, title: str, inside: Normal, overall: Normal, rows: int
    ) -> Trait | None:
        ours, theirs = inside.evened, overall.evened
        if ours.count == 0 or theirs.std == 0:
            return None
        shift = (ours.mean - theirs.mean) / theirs.std
        narrowing = max(0.0, 1 - (ours.std / theirs.std) ** 2)
        # A few extreme rows can move a mean far, so the shift counts for less as spread grows.
        widening = max(1.0, ours.std / theirs.std)
        strength, tag = (shift / widening) ** 2 / 2 * (1 + narrowing), self.extremes[shift > 0]
        comparative = self.comparatives[shift > 0]
        is_tight = narrowing > 0.75 and ours.count >= LEAST_ROWS and inside.centre != 0
        if abs(shift) < 0.5 and is_tight:
            strength, tag, comparative = max(strength, _MENTIONED), "medium", "medium"
        return Trait(
            column=name,
            value=self.in_own_terms(inside.centre),
            inside=inside.centre,
            overall=overall.centre,
            strength=strength * ours.count / rows,
            text=f"{title} {self.figures(inside, overall)}, overall {self._centre_text(overall)}",
            tag=f"{tag} {title}",
            comparative=f"{comparative} {title}",
            claims=(_beyond(overall, shift > 0),),
        )

    def among_groups(
        self, trait: Trait, title: str, inside: Normal, overall: Normal, middle: Stretch | None
    ) -> Trait:
        """A group is medium just if others lie on both sides of it, in this stretch."""
        if trait.tag not in (f"{word} {title}" for word in (*self.extremes, "medium")):
            return trait
        if middle is None:
            is_high = inside.evened.mean > overall.evened.mean
            tag, claims = f"{self.extremes[is_high]} {title}", (_beyond(overall, is_high),)
            return trait if tag == trait.tag else replace(trait, tag=tag, claims=claims)
        narrowing = math.log(overall.evened.std / max(inside.evened.std, overall.evened.std / 5))
        tag, strength = f"medium {title}", max(trait.strength, narrowing / 2)
        return replace(trait, strength=strength, tag=tag, claims=(Claim((), *middle),))

    def in_own_terms(self, number: float) -> Value:
        return self.value_of(number)

    def figures(self, inside: Normal, overall: Normal) -> str:
        """Where some rows lie, as finely as all rows call for."""
        if inside.std == 0:
            return self.centre_text(inside, overall)
        if isinstance(inside, Uneven) and isinstance(overall, Uneven):
            low, median, high = (self.mean_text(n, overall.grain(n)) for n in inside.quartiles)
            if low == high:
                return f"usually {median}"
            return f"median {median}, usually {low} to {high}"
        figures = self.mean_text(inside.mean, overall.std)
        return f"{figures} ± {self.spread_text(inside.std, overall.std)}"

    def centre_text(self, some: Normal, overall: Normal) -> str:
        if some.std == 0:
            return self.exact_text(some.mean)
        scale = overall.grain(some.centre) if isinstance(overall, Uneven) else overall.std
        return self.mean_text(some.centre, scale)

    def _centre_text(self, overall: Normal) -> str:
        return self.centre_text(overall, overall)

    def makeup(self, summary: Normal) -> dict[str, int] | str:
        return f"around {self.mean_text(summary.centre, math.inf)}"

    def page_terms(self, overall: Normal) -> dict[str, Any]:
        return {"levels": ()}


def _beyond(overall: Normal, is_high: bool) -> Claim:
    return Claim(low=overall.centre) if is_high else Claim(high=overall.centre)
