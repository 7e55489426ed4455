"""Saying in words what sets some rows apart from all of them."""

from collections.abc import Hashable
from dataclasses import replace

from cobweb.schema.features import Feature
from cobweb.schema.kinds.simple import word
from cobweb.schema.summaries import Trait
from cobweb.support.locks import cached
from cobweb.views.profile import Profile

LEAST_STRENGTH = 0.005


class Describer:
    """Compares profiles with that of all rows."""

    def __init__(self, overall: Profile) -> None:
        self.overall = overall

    @cached
    def features(self) -> list[Feature]:
        """Those worth citing: not carried, constant or identifiers."""
        overall, rows = self.overall.summary, self.overall.rows
        weighed = [f for c in self.overall.schema.columns if c.weight > 0 for f in c.stated]
        shaping = [feature for feature in weighed if feature.kind.varies(overall(feature), rows)]
        telling = [feature for feature in shaping if not feature.kind.identifies(overall(feature))]
        return telling or [feature for feature in shaping if feature.kind.takes_numbers]

    def traits(self, profile: Profile) -> list[Trait]:
        """At most one for each column, the strongest first."""
        found = filter(None, (self._trait(profile, feature) for feature in self.features))
        strongest: dict[Hashable, Trait] = {}
        for trait in sorted(found, key=lambda trait: -round(trait.strength, 9)):
            if trait.strength >= LEAST_STRENGTH:
                strongest.setdefault(trait.column, trait)
        return list(strongest.values())

    def describe(self, profile: Profile, limit: int = 3) -> str:
        if profile.rows == self.overall.rows:
            return "all rows" if profile.rows else "no rows"
        texts = [trait.text for trait in self.traits(profile)[:limit]]
        return "; ".join(texts) or self._unremarkable(profile)

    def name(self, profile: Profile, limit: int = 2) -> str:
        tags = [trait.tag for trait in self.traits(profile)[:limit]]
        return ", ".join(tags) or self.describe(profile)

    def _unremarkable(self, profile: Profile) -> str:
        known = any(profile.known(c) for c in self.overall.schema.columns if c.weight > 0)
        return "much like all rows" if known else "nothing known"

    def _trait(self, profile: Profile, feature: Feature) -> Trait | None:
        # A bare number would run into the figures that follow it.
        title = f"column {feature.name}" if isinstance(feature.name, int) else word(feature.name)
        inside, overall = profile.summary(feature), self.overall.summary(feature)
        trait = feature.kind.trait(feature.column, title, inside, overall, profile.rows)
        weight = self.overall.schema[feature.column].weight
        return replace(trait, strength=trait.strength * weight) if trait and weight != 1 else trait
