"""Describing a category that comes as several columns as one, and a tick box by its blanks."""

import re
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from cobweb.engine import Floats, Summaries
from cobweb.mixture.indicators import Categories
from cobweb.privacy.sharing import are_common
from cobweb.schema.distributions import Claim, Trait, divergence
from cobweb.schema.features import Feature
from cobweb.support.text import percent
from cobweb.views.description import MIN_STRENGTH, Describer, FeatureTraits
from cobweb.views.profile import Profile

LEVEL = "category"  # the `part` of a claim whose one value is the number of a category's level
MOST_LISTED = 4  # levels that a row has none of

_TOKEN = re.compile(r"[A-Z]*[^\W\d_A-Z]+|[A-Z]+|\d+|.", re.DOTALL)
_SEPARATORS = " _.:=|/"


def with_categories(
    found: FeatureTraits, profile: Profile, describer: Describer, categories: Categories
) -> FeatureTraits:
    """A group's traits, with one for each category in place of those of its members."""
    if not categories.members:
        return found
    members = {member.feature for member in categories.members}
    traits = [pair for pair in found if pair[0].index not in members]
    traits += _category_traits(profile, describer, categories)
    return sorted(traits, key=lambda pair: -round(pair[1].strength, 9))


def _category_traits(
    profile: Profile, describer: Describer, categories: Categories
) -> Iterator[tuple[Feature, Trait]]:
    """For each category, the level that is most over-represented in these rows."""
    schema = describer.overall.schema
    inside = _level_shares(profile.by_weight, categories)
    overall = _level_shares(describer.overall.by_weight, categories)
    unweighted = _level_shares(profile, categories)
    is_citable = are_common((unweighted * profile.rows).round(), profile.rows)
    is_raised = is_citable & (inside > overall) & (overall > 0)
    owners = categories.of_level
    for category in np.unique(owners[is_raised]):
        levels = np.flatnonzero(owners == category).tolist()
        strengths = [divergence(inside[n], overall[n]) if is_raised[n] else 0 for n in levels]
        place = int(np.argmax(strengths))
        members = [categories.members[level] for level in levels[:-1]]
        features = [schema.features[member.feature] for member in members]
        feature = features[place % len(features)]  # the first stands for none
        strength = float(strengths[place] * schema[feature.column].weight)
        if strength < MIN_STRENGTH:
            continue
        label = _labels(list(map(describer.title, features)), members[0].is_tick)[place]
        ours = float(inside[levels[place]])
        theirs = float(overall[levels[place]])
        text = f"{label} {percent(ours)}, {describer.baseline} {percent(theirs)}"
        tag = label if ours >= 0.5 else f"often {label}"
        claims = (Claim((levels[place],), part=LEVEL),)
        yield feature, Trait(feature.column, "", ours, theirs, strength, text, tag, tag, claims)


def _level_shares(profile: Profile, categories: Categories) -> Floats:
    sizes = np.array([profile.rows], float)
    starts = np.array([0, len(profile.slots)])
    summaries = Summaries(sizes, starts, profile.slots, profile.counts, profile.moments[None])
    return np.asarray(categories.shares(summaries)[0].round(9).clip(0, 1))


def _labels(titles: list[str], are_ticks: bool) -> list[str]:
    """Words for each level and then for none, as in "region E" and "region neither E nor W"."""
    if len(titles) == 1:
        return [f"{titles[0]} filled in", f"{titles[0]} blank"]
    by_place = map(set, zip(*map(_TOKEN.findall, titles), strict=False))
    prefix = "".join(min(tokens) for tokens in takewhile(lambda own: len(own) == 1, by_place))
    levels = [title.removeprefix(prefix).strip(_SEPARATORS) for title in titles]
    name = prefix.strip(_SEPARATORS)
    if name and all(levels):
        none = f"neither {' nor '.join(levels)}" if len(levels) <= MOST_LISTED else "other"
        return [f"{name} {level}" for level in (*levels, none)]
    labels = [f"{title} filled in" for title in titles] if are_ticks else titles
    if len(titles) > MOST_LISTED:
        titles = [*titles[: MOST_LISTED - 1], "the like"]
    return [*labels, f"neither {' nor '.join(titles)}"]  # commas part the tags of a name
