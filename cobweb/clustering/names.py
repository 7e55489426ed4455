"""Names that hold for most of a group and for no other, and descriptions that do not repeat."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from cobweb.clustering.category_words import with_categories
from cobweb.clustering.group_sample import GroupSample
from cobweb.schema.distributions import Normal, Stretch, Trait
from cobweb.schema.features import Feature
from cobweb.schema.kinds.base import Measured
from cobweb.views.description import Describer, FeatureTraits
from cobweb.views.profile import Profile

CANDIDATES = 12  # of a group's strongest traits, from which its words are chosen
HIGHLIGHTS = 3  # traits in a description
SAME_LIKENESS = 0.96  # the squared correlation at which two columns say the same thing
FAINT_STRENGTH = 0.08  # nats
BEYOND_CHANCE = 4.0  # nats, over all of a group's rows
OFTEN = 0.25  # of a group's rows, for a name to say that they often have a trait
FLANK_SHARE = 0.05  # of all rows, that must lie on each side of a medium group
_COMPARED_GROUPS = 40  # the largest, among which a group may be medium


class Words(NamedTuple):
    """All that is said of one group."""

    name: str
    description: str
    traits: list[Trait]  # the strongest first
    highlights: list[Trait]  # those that the description cites


def words_for(
    describer: Describer,
    profiles: list[Profile],
    evidence: GroupSample,
    skipped: list[Feature],
    earlier: list[str],
    asked: Sequence[Collection[Feature]] = (),
) -> list[Words]:
    """Name and describe each group, against the rows of the describer, which the groups divide.

    `skipped` has the features whose missing values may set a group apart. A group keeps its
    `earlier` name if that is still true of it. `asked` has, for each segment, the features that
    its conditions name.
    """
    describer = Describer(describer.overall.with_sample(evidence.of_all), describer.baseline)
    profiles = list(map(Profile.with_sample, profiles, evidence.of_groups))
    middles = _middles(describer.features, profiles, describer.overall)
    found = [describer.found(p, middles[group], skipped) for group, p in enumerate(profiles)]
    found = [
        with_categories(traits, profile, describer, evidence.categories)
        for traits, profile in zip(found, profiles, strict=True)
    ]
    varied = [_varied(traits[:CANDIDATES], evidence) for traits in found]
    highlights = list(map(_highlights, varied, found))
    for group, features in enumerate(asked):
        news = _highlights(_news(varied[group], features), _news(found[group], features))
        highlights[group] = news or highlights[group]
    descriptions = list(map(describer.description, profiles, highlights))

    namer = _Namer(describer, profiles, evidence, varied, descriptions)
    for group, name in enumerate(earlier):
        namer.keep(group, name, found[group])
    traits = [[trait for _, trait in pairs] for pairs in found]
    return list(map(Words, namer.names(), descriptions, traits, highlights))


def _highlights(varied: FeatureTraits, found: FeatureTraits) -> list[Trait]:
    """The traits for a description: the varied ones and, if there is room, one that repeats."""
    features = {feature for feature, _ in varied}
    repeats = [pair for pair in found[:CANDIDATES] if pair[0] not in features]
    return [trait for _, trait in (varied + repeats[:1])[:HIGHLIGHTS]]


def _news(traits: FeatureTraits, asked: Collection[Feature]) -> FeatureTraits:
    """Without those that only restate a segment's conditions, as "contract monthly 100%" would."""
    return [(f, trait) for f, trait in traits if f not in asked or trait.inside not in (0, 1)]


def _middles(
    features: list[Feature], profiles: list[Profile], overall: Profile
) -> list[dict[int, Stretch | None]]:
    """By group and feature's index: the stretch in which the group is medium, or None.

    It is medium if about as many groups lie clearly below it as above. If none does, it is medium
    if it lies near the mean of all rows, with a much wider group on both sides of it.
    """
    features = [feature for feature in features if isinstance(overall.summary(feature), Normal)]
    if not features:
        return [{} for _ in profiles]
    summaries = [[cast(Normal, p.summary(feature)) for feature in features] for p in profiles]
    figures = [
        [(s.centre, s.std, s.as_compared.mean, s.as_compared.std) for s in of_group]
        for of_group in summaries
    ]
    centres, plain_stds, means, stds = np.array(figures).transpose(2, 0, 1)  # [group, feature]
    wholes = [cast(Normal, overall.summary(feature)).as_compared for feature in features]
    overall_means = np.array([whole.mean for whole in wholes])
    overall_stds = np.array([whole.std for whole in wholes])
    rival_shares = np.array([p.weight / overall.weight for p in profiles[:_COMPARED_GROUPS]])
    rival_centres = centres[:_COMPARED_GROUPS]
    rival_means = means[:_COMPARED_GROUPS]
    rival_stds = stds[:_COMPARED_GROUPS]

    middles = []
    for centre, plain_std, mean, std in zip(centres, plain_stds, means, stds, strict=True):
        gaps = mean - rival_means  # [rival, feature]
        is_below = gaps > std + rival_stds
        is_above = -gaps > std + rival_stds
        is_around = (rival_stds > 3 * std) & (abs(gaps) < rival_stds / 5)
        n_below = is_below.sum(axis=0)
        n_above = is_above.sum(axis=0)
        is_flanked = np.minimum(rival_shares @ is_below, rival_shares @ is_above) >= FLANK_SHARE
        is_between = is_flanked & (n_below <= 2 * n_above) & (n_above <= 2 * n_below)
        is_inside = is_around.any(axis=0) & (n_below + n_above == 0) & (std > 0)
        is_near = abs(mean - overall_means) < overall_stds

        middle: dict[int, Stretch | None] = {feature.index: None for feature in features}
        for at in np.flatnonzero(is_between).tolist():
            low = rival_centres[is_below[:, at], at].max()
            high = rival_centres[is_above[:, at], at].min()
            middle[features[at].index] = (centre[at] + low) / 2, (centre[at] + high) / 2
        for at in np.flatnonzero(is_inside & is_near).tolist():
            reach = 2 * plain_std[at]
            middle[features[at].index] = centre[at] - reach, centre[at] + reach
        middles.append(middle)
    return middles


def _varied(traits: FeatureTraits, evidence: GroupSample) -> FeatureTraits:
    """Order traits by what each adds to those before it, and drop any that only repeats one."""
    if len(traits) < 2:
        return traits
    likeness = evidence.likeness(traits)
    strengths = np.array([trait.strength for _, trait in traits])
    already_said = np.zeros(len(traits))  # each trait's greatest likeness to a chosen one
    chosen = []
    while already_said.min() < SAME_LIKENESS:
        gains = np.where(already_said < SAME_LIKENESS, strengths * (1 - already_said), -1)
        best = int(gains.round(9).argmax())
        chosen.append(traits[best])
        already_said = np.maximum(already_said, likeness[best])
        already_said[best] = 1
    return chosen


def _worded_as(trait: Trait, name: str) -> Trait:
    """A topic's trait, with those phrases of an earlier name that still set it apart.

    Its weaker phrases change places with every few rows. The name must only have a strong one.
    """
    phrases = [phrase for phrase in name.split(", ") if phrase in trait.phrases]
    if set(phrases).isdisjoint(trait.tag.split(", ")):
        return trait
    return replace(trait, tag=", ".join(phrases))


class _Namer:
    """Builds each group's name from the tags of its traits, until no two names are the same."""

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
        """Give a group its earlier name, if that is made of its tags and holds for most rows."""
        traits = [(feature, _worded_as(trait, name)) for feature, trait in traits]
        cited = [(f, trait) for f, trait in traits if f", {trait.tag}, " in f", {name}, "]
        cited.sort(key=lambda pair: name.index(pair[1].tag))
        tags = [trait.tag for _, trait in cited]
        if tags and ", ".join(tags) == name and self._evidence.holds_for_most(group, cited):
            self._used[group] = cited
            self._tags[group] = tags

    def names(self) -> list[str]:
        """Give each group two tags. Those that clash get a third, then figures, then numbers."""
        for group, traits in enumerate(self._traits):
            if not (self._used[group] or self._is_the_rest(group)):
                self._add_tag(group, traits)
                self._add_tag(group, traits)
        for clashing in self._clashes():
            for group in clashing:
                self._add_phrase(group, [other for other in clashing if other != group])
        for clashing in self._clashes():
            tags = [{trait.tag for _, trait in self._traits[group]} for group in clashing]
            shared = set.intersection(*tags)
            for group in clashing:
                own = [(f, trait) for f, trait in self._traits[group] if trait.tag not in shared]
                self._add_tag(group, own)
        for clashing in self._clashes():
            for group in clashing:
                self._give_figures(group)
        names = list(map(self._name, range(len(self._traits))))
        for clashing in self._clashes():
            for number, group in enumerate(clashing, 1):
                names[group] += f" ({number} of {len(clashing)})"
        return names

    def _add_tag(self, group: int, traits: FeatureTraits) -> None:
        """Add the first of these traits with which the name still holds for most of the group."""
        used = self._used[group]
        rows = self._profiles[group].effective_rows
        for feature, trait in traits:
            pair = feature, trait
            # A second tag, or a faint one, must be more than chance would give so few rows.
            may_be_chance = trait.strength * rows < BEYOND_CHANCE
            if pair in used or (may_be_chance and (used or trait.strength < FAINT_STRENGTH)):
                continue
            if self._evidence.holds_for_most(group, [*used, pair]):
                used.append(pair)
                self._tags[group].append(trait.tag)
                return

    def _add_phrase(self, group: int, rivals: list[int]) -> None:
        """Lengthen a topic's name by its strongest further phrase that these others lack."""
        taken = {each for rival in rivals for _, t in self._used[rival] for each in t.phrases}
        said = set(self._name(group).replace(",", "").split())
        own = [each for _, trait in self._used[group] for each in trait.phrases]
        self._tags[group] += [p for p in own if p not in taken and said.isdisjoint(p.split())][:1]

    def _give_figures(self, group: int) -> None:
        """Replace each vague tag, such as "high kg", by one such as "kg around 90"."""
        for at, (feature, trait) in enumerate(self._used[group]):
            kind = feature.kind
            if not isinstance(kind, Measured) or not any(c.is_range for c in trait.claims):
                continue
            inside = cast(Normal, self._profiles[group].summary(feature))
            overall = cast(Normal, self._describer.overall.summary(feature))
            if any(claim.is_strict for claim in trait.claims):
                self._tags[group][at] = trait.text.rpartition(f", {self._describer.baseline} ")[0]
            elif not kind.tells_shares(overall):
                figure = kind.centre_text(inside, overall)
                self._tags[group][at] = f"{self._describer.title(feature)} around {figure}"

    def _is_the_rest(self, group: int) -> bool:
        """Whether a group has so nearly all rows that it can hardly differ from them."""
        share = self._profiles[group].weight / self._describer.overall.weight
        is_faint = all(trait.strength < FAINT_STRENGTH for _, trait in self._traits[group])
        return 0.8 < share < 1 and is_faint

    def _name(self, group: int) -> str:
        """A group's tags or, if none holds for most of it, words for its strongest trait."""
        if self._is_the_rest(group):
            return "the rest"
        if self._tags[group]:
            return ", ".join(self._tags[group])
        if not self._traits[group]:
            return self._descriptions[group]
        feature, trait = self._traits[group][0]
        if trait.has_share:
            return trait.tag
        if self._evidence.share_with(group, [(feature, trait)]) < OFTEN:
            return trait.text
        if trait.strength < FAINT_STRENGTH:
            return "near the average"
        return trait.tag if "often " in trait.tag else f"often {trait.tag}"

    def _clashes(self) -> list[list[int]]:
        """The sets of groups that have one name. The order of the tags does not count."""
        by_name = defaultdict(list)
        for group, tags in enumerate(self._tags):
            by_name[frozenset(tags or [self._name(group)])].append(group)
        return [groups for groups in by_name.values() if len(groups) > 1]
