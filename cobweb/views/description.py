"""Saying in words what sets some rows apart from all of them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import compress, takewhile
from types import MappingProxyType
from typing import cast

import numpy as np

from cobweb.privacy import sharing
from cobweb.privacy.identifiers import RARE
from cobweb.schema.distributions import (
    Circular,
    Claim,
    Hours,
    Members,
    Normal,
    Shares,
    Split,
    Stretch,
    Summary,
    Trait,
    divergence,
)
from cobweb.schema.features import Column, Feature
from cobweb.schema.kinds.base import Measured, word
from cobweb.schema.kinds.meaning import Meaning
from cobweb.schema.kinds.phrases import Phrases
from cobweb.support.locks import cached
from cobweb.support.text import percent
from cobweb.values import Value
from cobweb.views.leaf_samples import QUARTILE_ROWS
from cobweb.views.profile import Profile
from cobweb.views.topic_traits import ALL_TEXTS, OWN_TEXTS, PhraseCounter, likeness_trait

OVERALL = "overall"
MIN_SPLIT_ROWS = 12  # among fewer, any value that is repeated would seem common
MIN_STRENGTH = 0.005  # nats; a weaker trait is not cited
WELL_FILLED = 0.75  # the share of rows that must have a column, or its blanks are mentioned

FeatureTraits = list[tuple[Feature, Trait]]


def with_blanks(words: str, filled: float) -> str:
    """The words, and the share of blanks if it is large, lest they seem true of all the rows."""
    return f"{words} ({percent(1 - filled)} blank)" if filled < WELL_FILLED else words


def with_codes(words: str, summary: Normal) -> str:
    """The same for the share of codes, which the figures leave out."""
    coded = sum(summary.codes.values()) / max(summary.known, 1)
    return f"{words} ({percent(coded)} codes)" if 1 - coded < WELL_FILLED else words


def with_trimming(words: str, profile: Profile, feature: Feature) -> str:
    """A feature's figures, worded so that they stay true if a filter has left out some cells."""
    if profile.is_withheld(feature) or not profile.is_trimmed(feature):
        return words
    if not profile.lacks_mean(feature):
        return f"{words} (trimmed)"
    usual = cast(Normal, profile.summary(feature))
    if not usual.count:
        return words
    return f"nearly always {cast(Measured, feature.kind).centre_text(usual, usual)}"


def _are_common(values: Sequence[Value], profile: Profile, feature: Feature) -> sharing.Mask:
    rows_with = cast(Shares, profile.summary(feature)).count
    return sharing.are_common(list(map(rows_with, values)), profile.rows)


class Describer:
    """Finds and words the traits in which a profile differs from `overall`.

    That is the profile of all rows, or of a parent. `baseline` is the word for it in figures.
    Unless it `shows_rows`, it says nothing of few rows, and cites only values that are common in
    the rows that it describes.
    """

    def __init__(self, overall: Profile, baseline: str = OVERALL, shows_rows: bool = False) -> None:
        self.shows_rows = shows_rows
        self.overall = overall
        self.baseline = baseline

    @cached
    def features(self) -> list[Feature]:
        """The features worth citing: not carried, constant or identifiers."""
        overall = self.overall
        cited = [c for c in overall.schema.columns if c.weight > 0 or isinstance(c.kind, Phrases)]
        weighted = [feature for column in cited for feature in column.stated]
        varying = [f for f in weighted if f.kind.varies(overall.summary(f), overall.rows)]
        informative = [f for f in varying if not f.kind.identifies(overall.unweighted.summary(f))]
        return informative or [f for f in varying if f.kind.takes_numbers]

    @cached
    def common(self) -> dict[int, Split]:
        """By feature's index: how all rows lie around a common value, if the feature has one."""
        overall = self.overall
        features = [
            feature
            for feature in self.features
            if isinstance(feature.kind, Measured)
            and not feature.kind.tells_shares(cast(Normal, overall.summary(feature)))
        ]
        if overall.sample is None or overall.rows < MIN_SPLIT_ROWS or not features:
            return {}
        return overall.sample.common_splits(features)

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
    ) -> FeatureTraits:
        """At most one trait for each column, the strongest first.

        For a group, `middles` has by feature's index any stretch in which it is medium. The
        `skipped` features may also be cited for how often they are missing.
        """
        if self._is_silent_on(profile.rows):
            return []
        candidates = [(f, self._trait(profile, f, middles)) for f in self.features]
        coded = [f for f in self.features if f.transform and f.transform.sentinels]
        candidates += [(f, self._sentinel_trait(profile, f)) for f in coded]
        candidates += [(f, self._missingness_trait(profile, f)) for f in skipped]
        is_named = any(trait and isinstance(f.kind, Phrases) for f, trait in candidates)
        for column in self.overall.schema.with_vectors:
            if column.weight > 0:
                candidates.append((column.features[0], self._topic(profile, column, is_named)))
        strong = [(f, trait) for f, trait in candidates if trait and trait.strength >= MIN_STRENGTH]
        strong.sort(key=lambda pair: -round(pair[1].strength, 9))
        by_column: dict[Hashable, tuple[Feature, Trait]] = {}
        for feature, trait in strong:
            by_column.setdefault(trait.column, (feature, trait))
        return list(by_column.values())

    def traits(self, profile: Profile) -> list[Trait]:
        return [trait for _, trait in self.found(profile)]

    def describe(self, profile: Profile, limit: int = 3) -> str:
        """The strongest traits, as a line of figures."""
        return self.description(profile, self.traits(profile)[:limit])

    def description(self, profile: Profile, traits: list[Trait]) -> str:
        """These traits, as a line of figures."""
        if profile.rows == self.overall.rows:
            return self._whole if profile.rows else "no rows"
        if self._is_silent_on(profile.rows):
            return sharing.TOO_FEW
        return "; ".join(trait.text for trait in traits) or self._unremarkable(profile)

    def name(self, profile: Profile, limit: int = 2) -> str:
        """The strongest traits, in a few words."""
        tags = [trait.tag for trait in self.traits(profile)[:limit]]
        return ", ".join(tags) or self.describe(profile)

    @property
    def _whole(self) -> str:
        return "all rows" if self.baseline == OVERALL else f"the whole {self.baseline}"

    def _is_silent_on(self, rows: float) -> bool:
        return not self.shows_rows and rows < sharing.LEAST_ROWS

    def _summary(self, profile: Profile, feature: Feature) -> Summary:
        if self.shows_rows or feature.kind.is_counted:
            return profile.summary(feature)
        return profile.trimmed.summary(feature)

    def _citable(self, profile: Profile, feature: Feature) -> Summary | None:
        """As much of a feature's summary as may be put in words."""
        summary = self._summary(profile, feature)
        if self.shows_rows:
            return summary
        if not isinstance(summary, Shares) or isinstance(summary, Hours):
            of_rows = profile.trimmed if not feature.kind.is_counted else profile
            plain = of_rows.unweighted.summary(feature)
            count = plain.count if isinstance(plain, Normal) else plain.known
            return None if self._is_silent_on(count) else summary
        state = summary._state()
        pairs = [pair for pair in state["counts"] if pair[0] not in (RARE, sharing.OTHER)]
        values = [value for value, _ in pairs]
        is_common = _are_common(values, profile.unweighted, feature)
        if profile.weighted and profile.weighted.are_counts:
            # A value that may be shown for all rows tells nothing of one row of a frequency table.
            is_common |= _are_common(values, self.overall.unweighted, feature)
            is_common &= _are_common(values, profile.scaled(profile.weight), feature)
        return type(summary)(list(compress(pairs, is_common)), state["rows"])

    def _unremarkable(self, profile: Profile) -> str:
        shaping = [column for column in self.overall.schema.columns if column.weight > 0]
        keys = [column.features[0] for column in shaping if column.vectors]
        known = any(map(profile.known, shaping)) or any(profile.summary(k).known for k in keys)
        return f"much like {self._whole}" if known else "nothing known"

    def _trait(
        self, profile: Profile, feature: Feature, middles: Mapping[int, Stretch | None]
    ) -> Trait | None:
        title = self.title(feature)
        kind = feature.kind
        inside = self._citable(profile, feature)
        overall = self._summary(self.overall, feature)
        trait = None
        if isinstance(inside, Circular) and isinstance(overall, Circular):
            trait = self._circular_trait(profile, feature, inside, overall)
        elif inside is not None:
            trait = kind.trait(feature.column, title, inside, overall, profile.rows, self.baseline)
            if trait and feature.index in middles and isinstance(kind, Measured):
                middle = middles[feature.index]
                trait = kind.among_groups(
                    trait, title, cast(Normal, inside), cast(Normal, overall), middle
                )
        known = profile.unweighted.summary(feature).known
        if trait and isinstance(inside, Normal) and inside.std == 0:
            trait = self._of_usual_number(profile, feature, trait, inside)
        if feature.index in self.common and not self._is_silent_on(known):
            trait = self._given_common_value(profile, feature, trait)
        if trait is None:
            return None
        column = self.overall.schema[feature.column]
        if isinstance(kind, Measured) or kind.is_multivalued:
            filled = max(map(profile.filled, column.stated))
            if filled < WELL_FILLED:
                trait = replace(trait, text=with_blanks(trait.text, filled))
        if isinstance(inside, Normal):
            trait = replace(trait, text=with_codes(trait.text, inside))
        if column.weight not in (0, 1):
            trait = replace(trait, strength=trait.strength * column.weight)
        return trait

    def _topic(self, profile: Profile, column: Column, is_named: bool) -> Trait | None:
        """What a column of vectors says of the rows, unless text beside it has named them."""
        key = column.features[0]
        known = profile.summary(key).known
        if known < profile.rows / 2:
            return self._missingness_trait(profile, key)
        if self._is_silent_on(known):
            return None
        title = self.title(replace(key, label=""))
        likeness = likeness_trait(column, title, profile, self.overall, self.baseline)
        counter = self._phrase_counters.get(column.name)
        if counter and profile.sample:
            texts = profile.sample.texts(column.name, OWN_TEXTS)
            if trait := counter.trait(
                column.name, title, texts, known, self.baseline, are_apart=bool(likeness)
            ):
                return trait
        if is_named or likeness is None:
            return None
        return self._hinted(profile) or likeness

    def _hinted(self, profile: Profile) -> Trait | None:
        """What text beside the vectors hints at, for rows that those set apart."""
        for feature in self.features:
            if isinstance(feature.kind, Phrases):
                inside = cast(Members, self._citable(profile, feature))
                overall = cast(Members, self.overall.summary(feature))
                figures = inside, overall, profile.rows, self.baseline
                return feature.kind.trait(feature.column, self.title(feature), *figures, True)
        return None

    @cached
    def _phrase_counters(self) -> dict[Hashable, PhraseCounter]:
        overall = self.overall
        return {
            column.name: PhraseCounter(
                overall.sample.texts(column.name, ALL_TEXTS),
                overall.summary(column.features[0]).known,
            )
            for column in overall.schema.with_vectors
            if isinstance(column.kind, Meaning) and overall.sample
        }

    def _of_usual_number(
        self, profile: Profile, feature: Feature, trait: Trait, cited: Normal
    ) -> Trait:
        """If a few other numbers were trimmed, the one that is left must not pass for the mean."""
        if cast(Normal, profile.summary(feature)).std == 0 and not profile.is_trimmed(feature):
            return trait
        title = self.title(feature)
        figure = cast(Measured, feature.kind).centre_text(cited, cited)
        text = trait.text.replace(f"{title} {figure},", f"{title} usually {figure},")
        return replace(trait, text=text)

    def _given_common_value(
        self, profile: Profile, feature: Feature, of_mean: Trait | None
    ) -> Trait | None:
        """The trait of a feature that has a common value.

        Where that value fills most cells, here or overall, a mean says little and shares are given.
        """
        theirs = self.common[feature.index]
        ours = profile.sample.split(feature, theirs.value) if profile.sample else None
        if ours is None:
            return None if theirs.at > 0.5 else of_mean
        inside = cast(Normal, profile.summary(feature))
        if profile.rows > QUARTILE_ROWS and inside.std > 0:
            # A sample cannot show that no row, or every row, has a value.
            ours = ours.moved_toward(theirs, 1 / QUARTILE_ROWS)
        of_split = cast(Measured, feature.kind).trait_of_split(
            feature.column,
            self.title(feature),
            inside,
            cast(Normal, self.overall.summary(feature)),
            (ours, theirs),
            profile.rows,
            self.baseline,
        )
        if of_mean is None or max(ours.at, theirs.at) > 0.5:
            return of_split
        if of_split is None or of_split.has_share:
            return of_mean
        return max(of_mean, of_split, key=lambda trait: trait.strength)

    def _circular_trait(
        self, profile: Profile, feature: Feature, inside: Circular, overall: Circular
    ) -> Trait | None:
        """That the rows gather around some point. Nothing on a circle is high or low."""
        ours = inside.reshaped
        theirs = overall.reshaped
        if not (feature.transform and ours.count > inside.count / 2 and ours.std < theirs.std):
            return None
        spread = max(ours.std / theirs.std, 0.2)
        shift = (ours.mean - theirs.mean) / theirs.std
        nats = (shift**2 + spread**2 - 1) / 2 - math.log(spread)  # of one normal from another
        reach = min(2 * spread * theirs.std, 0.25)
        ends = feature.transform.inverse(ours.mean + np.array([-reach, reach]))
        low, high = sharing.rounded(ends, overall.std / 5).tolist()
        kind = cast(Measured, feature.kind)
        title = self.title(feature)
        tag = f"{title} around {kind.centre_text(inside, overall)}"
        figures = kind.figures(inside, overall)
        if profile.sample and self.overall.sample:  # the mean of a whole circle would say nothing
            here = percent(profile.sample.share_of_arc(feature, low, high))
            everywhere = percent(self.overall.sample.share_of_arc(feature, low, high))
            arc = f"{kind.exact_text(low)} to {kind.exact_text(high)}"
            figures = f"{arc} in {here}, {self.baseline} {everywhere}"
        return Trait(
            column=feature.column,
            value=inside.mean,
            inside=inside.mean,
            overall=overall.mean,
            strength=nats * ours.count / profile.rows,
            text=f"{title} {figures}",
            tag=tag,
            comparative=tag,
            claims=(Claim(low=low, high=high),),
        )

    def _sentinel_trait(self, profile: Profile, feature: Feature) -> Trait | None:
        """That one code, or any of several, is more common than it is overall."""
        ours = cast(Normal, profile.summary(feature)).codes
        theirs = cast(Normal, self.overall.summary(feature)).codes
        plain = cast(Normal, profile.unweighted.summary(feature)).codes
        rows = [plain.get(code, 0) for code in ours]
        are_citable = sharing.are_common(rows, profile.rows) | self.shows_rows
        citable = list(compress(ours, are_citable))
        kind = cast(Measured, feature.kind)
        weight = self.overall.schema[feature.column].weight
        traits = []
        for codes in (*([code] for code in citable), citable):
            inside = sum(ours[code] for code in codes) / profile.rows
            overall = sum(theirs.get(code, 0) for code in codes) / self.overall.rows
            if not inside > overall > 0:
                continue
            words = f"{self.title(feature)} code {' or '.join(map(kind.exact_text, codes))}"
            figures = f"{words} in {percent(inside)}"
            tag = words if inside > 0.5 else figures
            traits.append(
                Trait(
                    column=feature.column,
                    value=kind.in_own_terms(codes[0]),
                    inside=inside,
                    overall=overall,
                    strength=divergence(inside, overall) * weight,
                    text=f"{figures}, {self.baseline} {percent(overall)}",
                    tag=tag,
                    comparative=tag,
                    claims=(Claim(tuple(codes)),),
                )
            )
        return max(traits, key=lambda trait: trait.strength, default=None)

    def _missingness_trait(self, profile: Profile, feature: Feature) -> Trait | None:
        """That the feature is mostly blank or mostly filled in, if it is far less so overall."""
        inside = profile.summary(feature).known / profile.rows
        overall = self.overall.summary(feature).known / self.overall.rows
        is_blank = inside < overall
        if is_blank:
            inside = 1 - inside
            overall = 1 - overall
        if inside < max(0.5, overall + 0.2):
            return None
        stated = self.overall.schema[feature.column].stated
        title = self.title(stated[0] if stated else replace(feature, label=""))
        tag = f"{title} blank" if is_blank else f"{title} filled in"
        text = f"{tag} {percent(inside)}, {self.baseline} {percent(overall)}"
        strength = divergence(inside, overall)
        claims = (Claim(is_denied=is_blank),)
        return Trait(feature.column, "", inside, overall, strength, text, tag, tag, claims)


# Short titles for columns whose long names begin alike, as a survey's questions do.

LONG_NAME = 30  # characters
MIN_PREFIX = 15  # characters that the names of a family begin with

_TOKEN = re.compile(r"[^\W_]+|[\W_]")  # a word, or any other character
_QUESTION_NUMBER = re.compile(r"^[A-Za-z]{0,2}[0-9]+(?:[._][0-9]+)*[a-z]?[.):]?[ -]+")  # as Q5_2
_PUNCTUATION = " \t\n-–—_:;,.?!/|…"  # noqa: RUF001


def shortened(names: list[str]) -> dict[str, str]:
    """For each long name that begins as others do, the words that set it apart from them."""
    families = defaultdict(list)
    for name in names:
        families[_unnumbered(name)[:MIN_PREFIX]].append(name)
    short_names: dict[str, str] = {}
    for family in families.values():
        if len(family) > 1 and max(map(len, family)) >= LONG_NAME:
            short_names |= _without_shared_ends(family)
    uses = Counter([*short_names.values(), *names])
    return {name: short for name, short in short_names.items() if uses[short] == 1}


def _unnumbered(name: str) -> str:
    return _QUESTION_NUMBER.sub("", name)


def _without_shared_ends(family: list[str]) -> dict[str, str]:
    """Each name without the words that all begin and end with, if any letter is left of it."""
    tokens = {name: _TOKEN.findall(_unnumbered(name)) for name in family}
    prefix = _common_prefix(list(tokens.values()))
    if len("".join(prefix)) < MIN_PREFIX:
        return {}
    start = len(prefix)
    suffix = _common_prefix([each[start:][::-1] for each in tokens.values()])
    middles = {
        name: "".join(each[start : len(each) - len(suffix)]).strip(_PUNCTUATION)
        for name, each in tokens.items()
    }
    # What is left may hold several families, each with a prefix of its own.
    shorter = shortened(list(middles.values()))
    middles = {name: shorter.get(middle, middle) for name, middle in middles.items()}
    return {name: middle for name, middle in middles.items() if any(map(str.isalpha, middle))}


def _common_prefix(token_lists: list[list[str]]) -> list[str]:
    by_place = zip(*token_lists, strict=False)
    return [tokens[0] for tokens in takewhile(lambda tokens: len(set(tokens)) == 1, by_place)]
