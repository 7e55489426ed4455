"""Saying in words what sets some rows apart from all of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from types import MappingProxyType
from typing import cast

from cobweb.schema.distributions import Claim, Normal, Stretch, Trait, divergence
from cobweb.schema.features import Feature
from cobweb.schema.kinds.base import Measured, word
from cobweb.support.locks import cached
from cobweb.support.text import percent
from cobweb.views.profile import Profile

LEAST_STRENGTH = 0.005
WELL_FILLED = 0.75

Found = list[tuple[Feature, Trait]]


def with_blanks(words: str, filled: float) -> str:
    """A figure that few of the rows stand behind must not pass for that of all."""
    return f"{words} ({percent(1 - filled)} blank)" if filled < WELL_FILLED else words


class Describer:
    """Compares profiles with that of all rows."""

    def __init__(self, overall: Profile) -> None:
        self.overall = overall

    @cached
    def features(self) -> list[Feature]:
        """Those worth citing: not carried, constant or identifiers."""
        overall = self.overall.summary
        rows = self.overall.rows
        weighed = [f for c in self.overall.schema.columns if c.weight > 0 for f in c.stated]
        shaping = [feature for feature in weighed if feature.kind.varies(overall(feature), rows)]
        telling = [feature for feature in shaping if not feature.kind.identifies(overall(feature))]
        return telling or [feature for feature in shaping if feature.kind.takes_numbers]

    @cached
    def _short_names(self) -> dict[str, str]:
        return shortened([c.name for c in self.overall.schema.columns if isinstance(c.name, str)])

    def title(self, feature: Feature) -> str:
        """What a feature is called in a description."""
        if isinstance(feature.name, int):  # a bare number would run into the figures that follow
            return f"column {feature.name}"
        if short := self._short_names.get(str(feature.column)):
            return word(f"{short} {feature.label}".rstrip())
        return word(feature.name)

    def found(
        self,
        profile: Profile,
        middles: Mapping[int, Stretch | None] = MappingProxyType({}),
        skipped: Sequence[Feature] = (),
    ) -> Found:
        """At most one trait for each column, the strongest first.

        For a group, `middles` has by feature's index any stretch in which it is medium. The holes
        of the `skipped` features may be cited too.
        """
        found = [(f, self._trait(profile, f, middles)) for f in self.features]
        found += [(feature, self._by_holes(profile, feature)) for feature in skipped]
        telling = [(f, trait) for f, trait in found if trait and trait.strength >= LEAST_STRENGTH]
        strongest: dict[Hashable, tuple[Feature, Trait]] = {}
        for feature, trait in sorted(telling, key=lambda pair: -round(pair[1].strength, 9)):
            strongest.setdefault(trait.column, (feature, trait))
        return list(strongest.values())

    def traits(self, profile: Profile) -> list[Trait]:
        return [trait for _, trait in self.found(profile)]

    def describe(self, profile: Profile, limit: int = 3) -> str:
        return self.description(profile, self.traits(profile)[:limit])

    def description(self, profile: Profile, traits: list[Trait]) -> str:
        if profile.rows == self.overall.rows:
            return "all rows" if profile.rows else "no rows"
        return "; ".join(trait.text for trait in traits) or self._unremarkable(profile)

    def name(self, profile: Profile, limit: int = 2) -> str:
        tags = [trait.tag for trait in self.traits(profile)[:limit]]
        return ", ".join(tags) or self.describe(profile)

    def _unremarkable(self, profile: Profile) -> str:
        known = any(profile.known(c) for c in self.overall.schema.columns if c.weight > 0)
        return "much like all rows" if known else "nothing known"

    def _trait(
        self, profile: Profile, feature: Feature, middles: Mapping[int, Stretch | None]
    ) -> Trait | None:
        title = self.title(feature)
        kind = feature.kind
        inside = profile.summary(feature)
        overall = self.overall.summary(feature)
        trait = kind.trait(feature.column, title, inside, overall, profile.rows)
        if trait and feature.index in middles and isinstance(kind, Measured):
            ours = cast(Normal, inside)
            theirs = cast(Normal, overall)
            trait = kind.among_groups(trait, title, ours, theirs, middles[feature.index])
        filled = profile.known(self.overall.schema[feature.column]) / max(profile.rows, 1)
        if trait and (isinstance(kind, Measured) or kind.is_multivalued):
            trait = replace(trait, text=with_blanks(trait.text, filled))
        weight = self.overall.schema[feature.column].weight
        return replace(trait, strength=trait.strength * weight) if trait and weight != 1 else trait

    def _by_holes(self, profile: Profile, feature: Feature) -> Trait | None:
        share, usual = (some.summary(feature).known / some.rows for some in (profile, self.overall))
        is_blank = share < usual
        share, usual = (1 - share, 1 - usual) if is_blank else (share, usual)
        if share < max(0.5, usual + 0.2):
            return None
        title = self.title(self.overall.schema[feature.column].stated[0])
        tag = f"{title} {'blank' if is_blank else 'filled in'}"
        claims = (Claim(is_denied=is_blank),)
        text = f"{tag} {percent(share)}, overall {percent(usual)}"
        strength = divergence(share, usual)
        return Trait(feature.column, "", share, usual, strength, text, tag, tag, claims)


# Short titles for columns whose long names begin alike, as a survey's questions do.

LONG = 30  # characters in a name
SHARED = 15  # characters at its start

_PIECE = re.compile(r"[^\W_]+|[\W_]")
_NUMBER = re.compile(r"^[A-Za-z]{0,2}[0-9]+(?:[._][0-9]+)*[a-z]?[.):]?[ -]+")  # such as Q5_2
_MARKS = " \t\n-–—_:;,.?!/|…"  # noqa: RUF001


def shortened(names: list[str]) -> dict[str, str]:
    """For each such name, the words that set it apart from the others that begin as it does."""
    families = defaultdict(list)
    for name in names:
        families[_unnumbered(name)[:SHARED]].append(name)
    found: dict[str, str] = {}
    for family in families.values():
        if len(family) > 1 and max(map(len, family)) >= LONG:
            found |= _differing({name: _PIECE.findall(_unnumbered(name)) for name in family})
    uses = Counter([*found.values(), *names])
    return {name: short for name, short in found.items() if uses[short] == 1}


def _unnumbered(name: str) -> str:
    return _NUMBER.sub("", name)


def _differing(family: dict[str, list[str]]) -> dict[str, str]:
    start = _shared_length(list(family.values()))
    end = _shared_length([pieces[start:][::-1] for pieces in family.values()])
    rests = {name: "".join(each[start : len(each) - end]) for name, each in family.items()}
    if len("".join(next(iter(family.values()))[:start])) < SHARED:
        return {}
    found = {name: rest.strip(_MARKS) for name, rest in rests.items()}
    # What is left may hold several families, each with a start of its own.
    closer = shortened(list(found.values()))
    found = {name: closer.get(rest, rest) for name, rest in found.items()}
    return {name: rest for name, rest in found.items() if any(map(str.isalpha, rest))}


def _shared_length(lists: list[list[str]]) -> int:
    return len(list(takewhile(lambda pieces: len(set(pieces)) == 1, zip(*lists, strict=False))))
