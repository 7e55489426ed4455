"""Words for concepts that are shown side by side."""

from ..description import LONGEST_WORD, Describer, Feature
from ..distributions import Profile
from ..text import printable


def contrast(parent: Describer, profile: Profile) -> str:
    """A few words on how a concept differs from its parent: "higher kg, colour red".

    Set against all rows instead, siblings would mostly repeat their parent's description.
    """
    tags = [_comparative(feature, profile) for feature in parent.features(profile)[:2]]
    return ", ".join(tags) or "much like its parent"


def _comparative(feature: Feature, profile: Profile) -> str:
    kind = profile.schema[feature.column].kind
    if kind == "nominal":
        return feature.tag
    less, more = ("earlier", "later") if kind == "date" else ("lower", "higher")
    direction = more if feature.inside > feature.overall else less
    return f"{direction} {printable(feature.column, LONGEST_WORD)}"
