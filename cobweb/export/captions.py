"""A few words for each of some concepts that are shown side by side."""

from cobweb.schema.distributions import Trait
from cobweb.schema.features import Column, Feature
from cobweb.schema.kinds.base import word
from cobweb.views.description import Describer, FeatureTraits
from cobweb.views.profile import Profile

MIN_GAP = 0.05  # between two shares of missing cells, to be worth a mention
MIN_COVERAGE = 0.25  # of a concept's rows, which its caption must be true of


def caption(parent: Describer, profile: Profile, traits: FeatureTraits | None = None) -> str:
    """A few words on how a concept differs from its parent: "higher kg, colour red".

    Set against all rows instead, siblings would mostly repeat their parent's description. Give
    the `traits` if the parent has already found them.
    """
    if traits is None:
        traits = parent.found(profile)
    tags = [
        trait.comparative
        for feature, trait in traits
        if _coverage(profile, feature, trait) >= MIN_COVERAGE
    ]
    return ", ".join(tags[:2]) or _by_missing(parent.overall, profile) or "much like its parent"


def _coverage(profile: Profile, feature: Feature, trait: Trait) -> float:
    """The share of the concept's rows that a trait speaks of."""
    known = profile.summary(feature).known / profile.rows
    if feature.kind.is_multivalued:
        return known * trait.inside
    return min(known, trait.inside) if feature.kind.is_counted else known


def _positions(column: Column) -> list[int]:
    return [feature.position for feature in column.stated if not feature.kind.is_counted]


def _by_missing(parent: Profile, profile: Profile) -> str:
    """A caption for rows that differ only in which cells they have. It may be empty."""
    gaps = {
        column: profile.known(column) / profile.rows - parent.known(column) / parent.rows
        for column in profile.schema.columns
        if column.weight > 0 and not profile.withheld[_positions(column)].any()
    }
    column = max(gaps, key=lambda column: abs(gaps[column]), default=None)
    if column is None or abs(gaps[column]) < MIN_GAP:
        return ""
    name = word(column.name)
    known = profile.known(column) / profile.rows
    if gaps[column] > 0:
        return f"{name} filled in" if known == 1 else f"{name} less often blank"
    return f"{name} blank" if known == 0 else f"{name} more often blank"
