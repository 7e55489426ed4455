"""Saying in words what sets some rows apart from all of them."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from cobweb.distributions import Normal, Profile
from cobweb.schema.columns import Column
from cobweb.schema.identifiers import LEAST_ROWS, nearly_unique
from cobweb.schema.values import Value, date_of
from cobweb.text import counted, percent, printable, rounded

LONGEST_WORD = 48
LEAST_STRENGTH = 0.005
_DAY = 86_400
_SPANS = ((365.25 * _DAY, "year"), (_DAY, "day"), (3600, "hour"), (60, "minute"), (1, "second"))


@dataclass(frozen=True)
class Feature:
    """One way in which some rows differ from all rows."""

    column: Hashable
    value: Value  # the nominal value, or the mean in the column's own terms
    inside: float  # the value's share of these rows, or their mean
    overall: float  # the same for all rows
    strength: float  # about the divergence of these rows from all, in nats
    text: str  # "island Biscoe 100%, overall 49%"
    tag: str  # "island Biscoe", "high body_mass_g"


class Describer:
    """Compares profiles with that of all rows."""

    def __init__(self, overall: Profile) -> None:
        self.overall = overall

    @cached_property
    def columns(self) -> list[Column]:
        """The columns worth citing: not carried, constant or identifiers."""
        shaping = [c for c in self.overall.schema.columns if c.weight > 0 and self._varies(c)]
        telling = [column for column in shaping if not self._identifies(column)]
        return telling or [column for column in shaping if column.kind == "numeric"]

    def features(self, profile: Profile) -> list[Feature]:
        """At most one for each column, the strongest first."""
        found = (
            self._nominal(profile, column)
            if column.kind == "nominal"
            else self._numeric(profile, column)
            for column in self.columns
        )
        strong = [feature for feature in found if feature and feature.strength >= LEAST_STRENGTH]
        return sorted(strong, key=lambda feature: -round(feature.strength, 9))

    def describe(self, profile: Profile, limit: int = 3) -> str:
        if profile.rows == self.overall.rows:
            return "all rows" if profile.rows else "no rows"
        texts = [feature.text for feature in self.features(profile)[:limit]]
        return "; ".join(texts) or self._unremarkable(profile)

    def name(self, profile: Profile, limit: int = 2) -> str:
        tags = [feature.tag for feature in self.features(profile)[:limit]]
        return ", ".join(tags) or self.describe(profile)

    def _unremarkable(self, profile: Profile) -> str:
        known = any(profile.knows(c) for c in self.overall.schema.columns if c.weight > 0)
        return "much like all rows" if known else "nothing known"

    def _varies(self, column: Column) -> bool:
        if column.kind != "nominal":
            return self.overall.normal(column).std > 0
        counts = list(self.overall.tallies.get(column.index, {}).values())
        # A lone value that most rows lack is a flag rather than a constant.
        return len(counts) > 1 or 0 < sum(counts) <= self.overall.rows / 2

    def _identifies(self, column: Column) -> bool:
        if column.kind == "nominal":
            tally = self.overall.tallies[column.index]
            return nearly_unique(len(tally), sum(tally.values()))
        normal = self.overall.normal(column)
        like_a_counter = math.isclose(normal.std**2, (normal.count**2 - 1) / 12, rel_tol=1e-9)
        return normal.count >= LEAST_ROWS and like_a_counter

    def _nominal(self, profile: Profile, column: Column) -> Feature | None:
        everywhere = self.overall.tallies[column.index]
        shares = [
            (count / profile.rows, everywhere[slot] / self.overall.rows, slot)
            for slot, count in profile.tallies.get(column.index, {}).items()
        ]
        raised = [(_divergence(p, q), p, q, slot) for p, q, slot in shares if p > q]
        if not raised:
            return None
        strength, inside, overall, slot = max(raised, key=lambda found: found[0])
        value = profile.schema.slot_value[slot]
        tag = f"{_title(column)} {_word(value)}"
        text = f"{tag} {percent(inside)}, overall {percent(overall)}"
        tag = tag if inside >= 0.5 else f"often {tag}"
        return Feature(column.name, value, inside, overall, strength * column.weight, text, tag)

    def _numeric(self, profile: Profile, column: Column) -> Feature | None:
        inside, overall = profile.normal(column), self.overall.normal(column)
        if inside.count == 0:
            return None
        shift = (inside.mean - overall.mean) / overall.std
        narrowing = max(0.0, 1 - (inside.std / overall.std) ** 2)
        # A few extreme rows can move a mean far, so the shift counts for less as spread grows.
        widening = max(1.0, inside.std / overall.std)
        strength = (shift / widening) ** 2 / 2 * (1 + narrowing) * inside.count / profile.rows
        name, everywhere = _title(column), mean_text(column, overall, overall)
        direction = (("low", "high"), ("early", "late"))[column.kind == "date"][shift > 0]
        return Feature(
            column.name,
            column.value_of(inside.mean),
            inside.mean,
            overall.mean,
            strength * column.weight,
            f"{name} {spread_text(column, inside, overall)}, overall {everywhere}",
            f"{direction} {name}",
        )


def mean_text(column: Column, normal: Normal, overall: Normal) -> str:
    """A mean in the column's own terms, as precise as the overall spread calls for."""
    if column.kind == "ordinal":
        return _word(column.value_of(normal.mean))
    if column.kind == "numeric":
        return rounded(normal.mean, overall.std)
    date = date_of(normal.mean)
    if overall.std >= 3 * _DAY:
        return date_of(normal.mean + _DAY / 2).date().isoformat()
    return date.isoformat(" ", "minutes" if overall.std >= 600 else "seconds")


def spread_text(column: Column, normal: Normal, overall: Normal) -> str:
    """The mean, and the standard deviation if there is any."""
    mean = mean_text(column, normal, overall)
    if normal.std == 0:
        return mean
    if column.kind == "ordinal":
        return f"{mean} ± {normal.std:.1f} levels"
    if column.kind == "numeric":
        return f"{mean} ± {rounded(normal.std, overall.std)}"
    span, unit = next((pair for pair in _SPANS if normal.std >= 2 * pair[0]), _SPANS[-1])
    return f"{mean} ± {counted(round(normal.std / span), unit)}"


def _divergence(share: float, overall: float) -> float:
    rest = (1 - share) * math.log((1 - share) / (1 - overall)) if share < 1 else 0.0
    return share * math.log(share / overall) + rest


def _title(column: Column) -> str:
    """A bare number would run into the figures that follow it."""
    return f"column {column.name}" if isinstance(column.name, int) else _word(column.name)


def _word(value: object) -> str:
    return printable(value, LONGEST_WORD) or '""'
