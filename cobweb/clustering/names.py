"""Names that hold for most of a group and for no other, and descriptions that do not repeat."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from cobweb.clustering.group_sample import GroupSample
from cobweb.schema.distributions import Normal, Stretch, Trait
from cobweb.schema.features import Feature
from cobweb.schema.kinds.base import Measured
from cobweb.views.description import Describer, FeatureTraits
from cobweb.views.profile import Profile

WEIGHED = 12  # of a group's strongest traits
HIGHLIGHTS = 3
SAME = 0.96  # the squared correlation at which two columns say the same thing
FAINT = 0.08  # a strength
BEYOND_CHANCE = 4.0  # a strength times the rows
_COMPARED_GROUPS = 40  # the largest


class Words(NamedTuple):
    name: str
    description: str
    traits: list[Trait]  # the strongest first
    highlights: list[Trait]


def words_for(
    describer: Describer,
    profiles: list[Profile],
    evidence: GroupSample,
    skipped: list[Feature],
    earlier: list[str],
) -> list[Words]:
    """For each group. `skipped` has the features whose holes may set a group apart.

    A group keeps its `earlier` name if that is still true of it.
    """
    middles = _middles(describer.features, profiles, describer.overall)
    found = [describer.found(p, middles[group], skipped) for group, p in enumerate(profiles)]
    varied = [_varied(traits[:WEIGHED], evidence) for traits in found]
    highlights = list(map(_highlights, varied, found))
    texts = list(map(describer.description, profiles, highlights))
    namer = _Namer(describer, profiles, evidence, varied, texts)
    for group, name in enumerate(earlier):
        namer.keep(group, name, found[group])
    names = namer.names()
    return list(map(Words, names, texts, ([t for _, t in each] for each in found), highlights))


def _highlights(varied: FeatureTraits, found: FeatureTraits) -> list[Trait]:
    """One repeat may follow if there is room."""
    repeats = [pair for pair in found[:WEIGHED] if pair not in varied]
    return [trait for _, trait in (varied + repeats[:1])[:HIGHLIGHTS]]


def _middles(
    features: list[Feature], profiles: list[Profile], overall: Profile
) -> list[dict[int, Stretch | None]]:
    """By group and feature's index: its stretch, if about as many groups lie below as above.

    A group that is much wider lies on both sides.
    """
    middles: list[dict[int, Stretch | None]] = [{} for _ in profiles]
    for feature in (f for f in features if isinstance(overall.summary(f), Normal)):
        summaries = [cast(Normal, profile.summary(feature)) for profile in profiles]
        centres, means, spreads = np.array(
            [(s.centre, s.as_compared.mean, s.as_compared.std) for s in summaries]
        ).T
        rivals = slice(_COMPARED_GROUPS)
        gaps = means[:, None] - means[rivals]
        clear = spreads[:, None] + spreads[rivals]
        is_around = (spreads[rivals] > 3 * spreads[:, None]) & (abs(gaps) < spreads[rivals] / 5)
        is_below = gaps > clear
        is_above = gaps < -clear
        below = is_below.sum(axis=1)
        above = is_above.sum(axis=1)
        is_between = (below > 0) & (below <= 2 * above) & (above <= 2 * below)
        is_inside = is_around.any(axis=1) & (below + above == 0) & (spreads > 0)
        for group, (middle, centre) in enumerate(zip(middles, centres.tolist(), strict=True)):
            middle[feature.index] = None
            if is_between[group]:
                low = centres[rivals][is_below[group]].max()
                high = centres[rivals][is_above[group]].min()
                middle[feature.index] = (centre + low) / 2, (centre + high) / 2
            elif is_inside[group]:
                reach = 2 * summaries[group].std
                middle[feature.index] = centre - reach, centre + reach
    return middles


def _varied(traits: FeatureTraits, evidence: GroupSample) -> FeatureTraits:
    """By what each adds to those before it. One that only repeats another is dropped."""
    if len(traits) < 2:
        return traits
    likeness = evidence.likeness(traits)
    strengths = np.array([t.strength for _, t in traits])
    order = []
    said = np.zeros(len(traits))
    while (is_new := said < SAME).any():
        order.append(best := int((strengths * (1 - said) * is_new).round(9).argmax()))
        said = np.maximum(said, likeness[best])
        said[best] = 1
    return [traits[place] for place in order]


class _Namer:
    def __init__(
        self,
        describer: Describer,
        profiles: list[Profile],
        evidence: GroupSample,
        traits: list[FeatureTraits],
        descriptions: list[str],
    ) -> None:
        self._describer = describer
        self._profiles = profiles
        self._evidence = evidence
        self._traits = traits
        self._descriptions = descriptions
        self._used: list[FeatureTraits] = [[] for _ in profiles]
        self._tags: list[list[str]] = [[] for _ in profiles]

    def keep(self, group: int, name: str, traits: FeatureTraits) -> None:
        cited = [pair for pair in traits if f", {pair[1].tag}, " in f", {name}, "]
        cited.sort(key=lambda pair: name.index(pair[1].tag))
        tags = [trait.tag for _, trait in cited]
        if tags and ", ".join(tags) == name and self._evidence.holds_for_most(group, cited):
            self._used[group] = cited
            self._tags[group] = tags

    def names(self) -> list[str]:
        """Two tags each. Groups that clash get a third, then figures, and at last numbers."""
        for group, traits in enumerate(self._traits):
            if not (self._used[group] or self._is_the_rest(group)):
                self._add_one(group, traits)
                self._add_one(group, traits)
        for clashing in self._clashes():
            tags = [{trait.tag for _, trait in self._traits[group]} for group in clashing]
            shared = set.intersection(*tags)
            for group in clashing:
                self._add_one(group, [p for p in self._traits[group] if p[1].tag not in shared])
        for clashing in self._clashes():
            for group in clashing:
                self._give_figures(group)
        names = list(map(self._name, range(len(self._traits))))
        for clashing in self._clashes():
            for place, group in enumerate(clashing, 1):
                names[group] += f" ({place} of {len(clashing)})"
        return names

    def _add_one(self, group: int, traits: FeatureTraits) -> None:
        used = self._used[group]
        for pair in traits:
            # A second part must be more than chance would give so few rows.
            is_real = not used or pair[1].strength * self._profiles[group].rows >= BEYOND_CHANCE
            if pair not in used and is_real and self._evidence.holds_for_most(group, [*used, pair]):
                used.append(pair)
                self._tags[group].append(pair[1].tag)
                return

    def _give_figures(self, group: int) -> None:
        for place, (feature, trait) in enumerate(self._used[group]):
            if isinstance(feature.kind, Measured) and any(c.is_range for c in trait.claims):
                summaries = (
                    p.summary(feature) for p in (self._profiles[group], self._describer.overall)
                )
                figure = feature.kind.centre_text(*cast(Iterator[Normal], summaries))
                self._tags[group][place] = f"{self._describer.title(feature)} around {figure}"

    def _is_the_rest(self, group: int) -> bool:
        """A group of nearly all rows can hardly differ from all rows."""
        share = self._profiles[group].rows / self._describer.overall.rows
        return 0.8 < share < 1 and all(t.strength < FAINT for _, t in self._traits[group])

    def _name(self, group: int) -> str:
        if self._is_the_rest(group):
            return "the rest"
        if self._tags[group] or not self._traits[group]:
            return ", ".join(self._tags[group]) or self._descriptions[group]
        tag = self._traits[group][0][1].tag
        return tag if "often " in tag else f"often {tag}"

    def _clashes(self) -> list[list[int]]:
        """The same tags in another order are the same name."""
        by_name = defaultdict(list)
        for group, tags in enumerate(self._tags):
            by_name[frozenset(tags or [self._name(group)])].append(group)
        return [groups for groups in by_name.values() if len(groups) > 1]
