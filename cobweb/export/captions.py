"""Words for concepts that are shown side by side."""

from cobweb.schema.kinds.simple import word
from cobweb.views.description import Describer
from cobweb.views.profile import Profile

LEAST_GAP = 0.05  # between two shares of blank cells, to be worth a mention


def contrast(parent: Describer, profile: Profile) -> str:
    """A few words on how a concept differs from its parent: "higher kg, colour red".

    Set against all rows instead, siblings would mostly repeat their parent's description.
    """
    tags = [trait.comparative for trait in parent.traits(profile)[:2]]
    return ", ".join(tags) or _by_blanks(parent.overall, profile) or "much like its parent"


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
