"""Words for concepts that are shown side by side."""

from cobweb.description import LONGEST_WORD, Describer, Feature
from cobweb.distributions import Profile
from cobweb.schema.columns import Column
from cobweb.text import printable

LEAST_GAP = 0.05  # between two shares of blank cells, to be worth a mention


def contrast(parent: Describer, profile: Profile) -> str:
    """A few words on how a concept differs from its parent: "higher kg, colour red".

    Set against all rows instead, siblings would mostly repeat their parent's description.
    """
    tags = [_comparative(feature, profile) for feature in parent.features(profile)[:2]]
    return ", ".join(tags) or _by_blanks(parent.overall, profile) or "much like its parent"


def _by_blanks(parent: Profile, profile: Profile) -> str:
    """For rows that differ only in which cells they have."""
    shaping = [column for column in profile.schema.columns if column.weight > 0]
    gaps = {column: _filled(profile, column) - _filled(parent, column) for column in shaping}
    column = max(gaps, key=lambda column: abs(gaps[column]), default=None)
    if column is None or abs(gaps[column]) < LEAST_GAP:
        return ""
    name, filled = printable(column.name, LONGEST_WORD), _filled(profile, column)
    if gaps[column] > 0:
        return f"{name} filled in" if filled == 1 else f"{name} less often blank"
    return f"{name} blank" if filled == 0 else f"{name} more often blank"


def _filled(profile: Profile, column: Column) -> float:
    if column.kind == "nominal":
        return sum(profile.tallies.get(column.index, {}).values()) / profile.rows
    return profile.normal(column).count / profile.rows


def _comparative(feature: Feature, profile: Profile) -> str:
    kind = profile.schema[feature.column].kind
    if kind == "nominal":
        return feature.tag
    less, more = ("earlier", "later") if kind == "date" else ("lower", "higher")
    direction = more if feature.inside > feature.overall else less
    return f"{direction} {printable(feature.column, LONGEST_WORD)}"
