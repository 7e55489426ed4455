"""Words for concepts that are shown side by side."""

from cobweb.schema.features import Feature
from cobweb.schema.kinds.simple import word
from cobweb.schema.summaries import Trait
from cobweb.views.description import Describer
from cobweb.views.profile import Profile

LEAST_GAP = 0.05  # between two shares of blank cells, to be worth a mention
LEAST_SHARE = 0.25  # of a concept's rows, which its caption must be true of


def contrast(parent: Describer, profile: Profile) -> str:
    """A few words on how a concept differs from its parent: "higher kg, colour red".

    Set against all rows instead, siblings would mostly repeat their parent's description.
    """
    found = parent.found(profile)
    tags = [t.comparative for f, t in found if _share(profile, f, t) >= LEAST_SHARE][:2]
    return ", ".join(tags) or _by_blanks(parent.overall, profile) or "much like its parent"


def _share(profile: Profile, feature: Feature, trait: Trait) -> float:
    """Of all the rows, those that the trait speaks of."""
    filled = profile.summary(feature).known / profile.rows
    if feature.kind.is_several:
        return filled * trait.inside
    return min(filled, trait.inside) if feature.kind.is_counted else filled


def _by_blanks(parent: Profile, profile: Profile) -> str:
    """For rows that differ only in which cells they have."""
    shaping = [column for column in profile.schema.columns if column.weight > 0]
    gaps = {
        column: profile.known(column) / profile.rows - parent.known(column) / parent.rows
        for column in shaping
    }
    column = max(gaps, key=lambda column: abs(gaps[column]), default=None)
    if column is None or abs(gaps[column]) < LEAST_GAP:
        return ""
    name, filled = word(column.name), profile.known(column) / profile.rows
    if gaps[column] > 0:
        return f"{name} filled in" if filled == 1 else f"{name} less often blank"
    return f"{name} blank" if filled == 0 else f"{name} more often blank"
