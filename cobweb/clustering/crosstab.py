"""The figures of `profile_table` with the groups side by side, for the report and the plot.

Each figure gains an index against all rows, and a test of the group against the other rows.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from functools import partial
from itertools import chain
from statistics import NormalDist
from typing import NamedTuple, cast

import numpy as np

from cobweb.clustering.drift import g_test
from cobweb.clustering.group import Group
from cobweb.clustering.misfits import YEARS
from cobweb.clustering.outcomes import AFFIRMATIVE
from cobweb.clustering.profile_table import figures_of
from cobweb.engine import Floats
from cobweb.parse.words import spelling
from cobweb.privacy.identifiers import RARE
from cobweb.privacy.sharing import OTHER
from cobweb.schema.distributions import Circular, Normal, Uneven
from cobweb.schema.features import Feature
from cobweb.schema.kinds.base import Measured
from cobweb.schema.kinds.clock import Clock
from cobweb.schema.kinds.numeric import Numeric
from cobweb.schema.kinds.ordinal import Ordinal
from cobweb.support.text import rounded_share
from cobweb.views.profile import Profile

ALPHA = 0.05  # the chance of any false mark in one table
MAX_WORDS = 20  # lines for a text or a set, unless more are needed to have some for each group
WORDS_PER_GROUP = 3
BLANK = "(blank)"
NO_FIGURE = "\N{EN DASH}"
MARKS = {1: "▲", 0: "", -1: "▼"}


class Role(IntEnum):
    """What a column had to do with the groups. Columns are listed in this order."""

    TARGET = 0
    CARRIED = 1
    SHAPING = 2
    UNASKED = 3  # by any condition, where all the groups are segments

    @property
    def is_outcome(self) -> bool:
        return self < Role.SHAPING


class Notation(NamedTuple):
    """How a line's figures are written."""

    decimals: int = 0
    is_share: bool = False
    prefix: str = ""
    suffix: str = ""
    has_thousands: bool = False
    in_words: Callable[[float], str] | None = None  # for what is no plain number, such as a date

    def rounded(self, figure: float) -> float:
        if self.is_share:
            return rounded_share(figure, self.decimals)
        return round(float(figure), self.decimals)

    def text(self, figure: float) -> str:
        if math.isnan(figure):
            return NO_FIGURE
        if self.in_words:
            return self.in_words(figure)
        if self.is_share:
            return f"{self.rounded(figure):.{self.decimals}%}"
        number = f"{figure:z{',' if self.has_thousands else ''}.{self.decimals}f}"
        return self.prefix + number + self.suffix


class Line(NamedTuple):
    """One statistic of one feature. The arrays are by group, with NaN where there is no figure."""

    feature: Feature
    label: str  # a value, or a statistic such as "mean"
    overall: float
    figures: Floats
    indexes: Floats  # the figures, where that of all rows is 100
    z_scores: Floats  # of each group against the other rows
    effects: Floats  # the differences from all rows, in standard deviations
    notation: Notation
    is_optional: bool = False  # whether it is shown only if it has a mark


class Crosstab:
    """Some groups or subgroups as columns, and a line for each statistic.

    Their profiles must have been through a filter, since all that they hold may be shown.
    """

    def __init__(self, groups: Sequence[Group]) -> None:
        self.groups = groups
        self.overall = groups[0]._overall
        conditions = [group.conditions for group in groups]
        self._asked = set(chain(*conditions)) if all(conditions) else set()
        schema = self.overall.schema
        features = [f for c in schema.columns if c.name not in schema.codes for f in c.stated]
        by_feature = [list(self._lines_of(each)) for each in sorted(features, key=self.role)]
        # Bonferroni's correction counts the lines that are not shown too, as they were picked over.
        # Each role has an equal part of ALPHA, lest many shaping columns drown one carried column.
        n_tests = Counter[Role]()
        for line in chain.from_iterable(by_feature):
            n_tests[self.role(line.feature)] += int(np.isfinite(line.figures).sum())
        self._critical_z = {
            role: -NormalDist().inv_cdf(ALPHA / len(n_tests) / 2 / max(n, 1))
            for role, n in n_tests.items()
        }
        self.by_feature = [
            _in_reading_order([line for line in lines if self._is_shown(line)])
            for lines in by_feature
            if lines
        ]

    def _is_shown(self, line: Line) -> bool:
        return not line.is_optional or self.mark(line, int(line.z_scores.argmax())) > 0

    def mark(self, line: Line, place: int) -> int:
        """1 or -1 if that group lies above or below the other rows beyond chance, or else 0."""
        z_score = line.z_scores[place]
        is_beyond_chance = abs(z_score) > self._critical_z[self.role(line.feature)]
        return int(np.sign(z_score)) if is_beyond_chance else 0

    def role(self, feature: Feature) -> Role:
        schema = self.overall.schema
        if feature.column == schema.options.target:
            return Role.TARGET
        if schema[feature.column].weight == 0:
            return Role.CARRIED
        return (
            Role.UNASKED if self._asked and str(feature.column) not in self._asked else Role.SHAPING
        )

    def _lines_of(self, feature: Feature) -> Iterator[Line]:
        overall = self.overall
        if overall.is_withheld(feature):
            return
        profiles = [group._profile for group in self.groups]
        by_group = [
            {} if profile.is_withheld(feature) else figures_of(feature, profile, overall)
            for profile in profiles
        ]
        for key, everywhere in figures_of(feature, overall, overall).items():
            statistic, value = key
            figures = np.array([own.get(key, math.nan) for own in by_group])
            is_idle = statistic == "median" and not (abs(figures - everywhere) > 0).any()
            if statistic == "std" or math.isnan(everywhere) or is_idle:
                continue
            if statistic == "share":
                label = f"code {value}" if isinstance(feature.kind, Numeric) else str(value)
                is_of_known = feature.kind.is_multivalued
                if self.role(feature).is_outcome and not is_of_known:
                    is_of_known = True  # as an outcome's rate is
                    everywhere /= _known_share(overall, feature)
                    figures /= [_known_share(each, feature) or math.nan for each in profiles]
                yield self._share_line(feature, label, everywhere, figures, is_of_known)
            elif statistic in ("weekday", "hour"):
                line = self._share_line(feature, str(value), everywhere, figures, is_of_known=False)
                yield line._replace(is_optional=True)
            elif statistic == "blank":
                yield self._share_line(feature, BLANK, everywhere, figures, is_of_known=False)
            elif not cast(Measured, feature.kind).is_flag(cast(Normal, overall.summary(feature))):
                is_trimmed = any(each.is_trimmed(feature) for each in (overall, *profiles))
                label = "trimmed mean" if statistic == "mean" and is_trimmed else statistic
                yield self._number_line(feature, label, everywhere, figures)
            elif statistic == "mean":
                yield self._share_line(
                    feature, "share of 1s", everywhere, figures, is_of_known=True
                )

    def _bases(self, filled: Callable[[Profile], float]) -> tuple[Floats, Floats]:
        """By group: the cells that a test rests on, and their share of all such cells.

        `filled` gives the share of some rows that have those cells.
        """
        own = np.array([filled(group._profile) for group in self.groups])
        cells = own * [group._profile.effective_rows for group in self.groups]
        shares = own * [group.share for group in self.groups] / max(filled(self.overall), 1e-300)
        return cells, shares.round(12).clip(0, 1)

    def _share_line(
        self, feature: Feature, label: str, overall: float, figures: Floats, is_of_known: bool
    ) -> Line:
        """Each group's share is tested against that of the other rows, by a likelihood ratio."""

        def filled(profile: Profile) -> float:
            return _known_share(profile, feature) if is_of_known else 1

        cells, parts = self._bases(filled)
        figures = np.where(cells > 0, figures.clip(0, 1), math.nan)
        other_cells = (1 - parts) * filled(self.overall) * self.overall.effective_rows
        z_scores = np.zeros(len(figures))
        for at in np.flatnonzero(np.isfinite(figures) & (parts < 1)):
            others = min(max((overall - parts[at] * figures[at]) / (1 - parts[at]), 0), 1)
            z = g_test(
                figures[at] * cells[at], cells[at], others * other_cells[at], other_cells[at]
            )
            z_scores[at] = math.copysign(z, figures[at] - others)
        effects = (figures - overall) / math.sqrt(max(overall * (1 - overall), 1e-12))
        is_fine = self.role(feature).is_outcome or not (figures >= 0.02).any()
        notation = Notation(decimals=1 if is_fine else 0, is_share=True)
        indexes = 100 * figures / (overall or math.nan)
        return Line(feature, label, overall, figures, indexes, z_scores, effects, notation)

    def _number_line(self, feature: Feature, label: str, overall: float, figures: Floats) -> Line:
        """A z test of the means. A median is tested by the means of the transformed numbers."""
        whole = cast(Normal, self.overall.summary(feature))
        is_on_line = not isinstance(whole, Circular)
        is_transformed = label == "median" or not is_on_line
        # The transformed numbers leave out any point mass, such as a common 0.
        is_transformed &= math.isclose(whole.as_compared.count, whole.count)

        def tested(profile: Profile) -> Normal:
            summary = cast(Normal, profile.summary(feature))
            return summary.as_compared if is_transformed else summary

        cells, parts = self._bases(lambda profile: tested(profile).count / profile.rows)
        summaries = [tested(group._profile) for group in self.groups]
        shifts = np.array([each.mean for each in summaries]) - tested(self.overall).mean
        std = tested(self.overall).std
        # Its own spread counts where that is the wider, or a single outlier would earn it a mark.
        stds = np.maximum([each.std for each in summaries], std)
        with np.errstate(all="ignore"):
            z_scores = shifts / stds / np.sqrt((1 - parts) / cells)
            effects = shifts / std
        is_void = np.isnan(figures) | ~np.isfinite(z_scores) | (std <= 1e-12 * abs(overall))
        is_void |= is_on_line & (np.sign(figures - overall) != np.sign(z_scores))
        z_scores[is_void] = 0

        is_median = isinstance(whole, Uneven) and label == "median"
        scale = cast(Uneven, whole).resolution(overall) if is_median else whole.std
        is_amount = isinstance(feature.kind, Numeric) and is_on_line and not (figures < 0).any()
        indexes = 100 * figures / (overall if is_amount and overall > 0 else math.nan)
        notation = _notation(feature, overall, scale)
        return Line(feature, label, overall, figures, indexes, z_scores, effects, notation)


def essential(lines: list[Line]) -> list[Line]:
    """Of a feature's lines: a number's mean, the yes or the rarer of two values, or else all."""
    values = [line for line in lines if line.label != BLANK] or lines
    if not values[0].notation.is_share:
        return values[:1]
    if len(values) == 2 and not values[0].feature.kind.is_multivalued:
        return values[:1] if values[0].label.lower() in AFFIRMATIVE else values[1:]
    return values


def _known_share(profile: Profile, feature: Feature) -> float:
    return profile.summary(feature).known / profile.rows


def _notation(feature: Feature, overall: float, scale: float) -> Notation:
    """In the column's unit, with enough decimals for differences of a tenth of `scale`."""
    kind = cast(Measured, feature.kind)
    if isinstance(kind, Numeric) and overall > scale / 100:
        scale = min(scale, overall)  # a long tail must not round the usual amounts away
    size = scale or abs(overall) or 1
    if not isinstance(kind, Numeric) or kind.span or size < 1e-7 or max(size, abs(overall)) > 1e12:
        return Notation(in_words=partial(kind.mean_text, scale=scale))
    decimals = max(0, 1 - math.floor(math.log10(size)))
    is_year = YEARS[0] <= overall <= YEARS[1] and size < YEARS[1] - YEARS[0]
    return Notation(decimals, False, kind.prefix, kind.suffix, has_thousands=not is_year)


def _in_reading_order(lines: list[Line]) -> list[Line]:
    """A scale's levels go in their order. Of many words, only those that tell most are kept."""
    kind = lines[0].feature.kind
    last = [line for label in (OTHER, RARE, BLANK) for line in lines if line.label == label]
    values = [line for line in lines if line.label not in (OTHER, RARE, BLANK)]
    if isinstance(kind, Ordinal):
        ranks = {spelling(level): rank for rank, level in enumerate(kind.levels)}
        values.sort(key=lambda line: ranks.get(line.label, math.inf))
    elif isinstance(kind, Clock):
        values.sort(key=lambda line: line.label)
    elif kind.is_multivalued and len(values) > MAX_WORDS:
        z_scores = np.array([line.z_scores for line in values])
        per_group = max(WORDS_PER_GROUP, MAX_WORDS // z_scores.shape[1])
        best = np.argsort(-z_scores, axis=0, kind="stable")[:per_group]
        values = [values[place] for place in dict.fromkeys(best.T.ravel().tolist())]
    if len(values) == 1 and last and last[0].label == OTHER:  # such as a rare outcome
        last[0] = last[0]._replace(label=f"(not {values[0].label})")
    return values + last
