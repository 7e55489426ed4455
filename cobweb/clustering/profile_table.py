"""Every group by every column, as the rows of a tidy table."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, cast

from cobweb.clustering.group import Group
from cobweb.clustering.outline import size_heading
from cobweb.parse.words import spelling
from cobweb.privacy.sharing import LEAST_ROWS
from cobweb.schema.distributions import Levels, Normal, Shares, Times, Uneven
from cobweb.schema.features import Feature
from cobweb.schema.kinds.base import Measured
from cobweb.schema.kinds.cycles import HOURS, WEEKDAYS
from cobweb.views.description import with_trimming
from cobweb.views.profile import Profile

MAX_VALUES = 100  # of a column: the commonest

Figures = dict[tuple[str, str | None], float]  # by statistic and, for a share, value


def profile_rows(groups: Sequence[Group]) -> Iterator[dict[str, Any]]:
    """A row for each group, feature and statistic, with the figure for all rows beside it."""
    overall = groups[0]._overall
    features = [feature for column in overall.schema.columns for feature in column.stated]
    overall_figures = {feature: figures_of(feature, overall, overall) for feature in features}
    for group in groups:
        for feature in features:
            if group._profile.is_withheld(feature):
                continue
            for (statistic, value), figure in figures_of(feature, group._profile, overall).items():
                yield {
                    "group": group.number,
                    "group_name": group.name,
                    size_heading(group): group.size,
                    "column": str(feature.name),
                    "statistic": statistic,
                    "value": value,
                    "figure": _none_if_nan(figure),
                    "overall": _none_if_nan(overall_figures[feature][statistic, value]),
                    "in_words": _in_words(feature, group._profile, overall)
                    if statistic == "mean"
                    else None,
                }


def figures_of(feature: Feature, profile: Profile, overall: Profile) -> Figures:
    """One feature's statistics in some rows. All rows decide which statistics there are."""
    summary = profile.summary(feature)
    overall_summary = overall.summary(feature)
    figures: Figures = {}
    if isinstance(summary, Shares | Levels) and isinstance(overall_summary, Shares | Levels):
        for value in list(overall_summary)[:MAX_VALUES]:
            figures["share", spelling(value)] = summary.get(value, 0.0)
    elif isinstance(summary, Normal):
        lacks_mean = profile.lacks_mean(feature)
        figures["mean", None] = math.nan if lacks_mean else summary.mean
        figures["std", None] = math.nan if lacks_mean else summary.std
        if isinstance(overall_summary, Uneven):
            figures["median", None] = summary.centre
        for code, cells in cast(Normal, overall.unweighted.summary(feature)).codes.items():
            if cells >= LEAST_ROWS:
                figures["share", f"{code:.12g}"] = summary.codes.get(code, 0) / profile.rows
    if isinstance(summary, Times) and isinstance(overall_summary, Times):
        for day in filter(overall_summary.weekdays.count, WEEKDAYS):
            figures["weekday", day] = summary.weekdays.get(day, 0.0)
        for hour in filter(overall_summary.hours.count, HOURS):
            figures["hour", hour] = summary.hours.get(hour, 0.0)
    if overall.filled(feature) < 1:
        figures["blank", None] = 1 - profile.filled(feature)
    return figures


def _in_words(feature: Feature, profile: Profile, overall: Profile) -> str | None:
    """A mean that is trimmed, or is of dates, since nobody reads seconds since 1970."""
    summary = cast(Normal, profile.summary(feature))
    kind = cast(Measured, feature.kind)
    if not summary.count:
        return None
    if isinstance(overall.summary(feature), Times):
        return with_trimming(kind.mean_text(summary.mean, 0), profile, feature)
    if profile.is_trimmed(feature):
        return with_trimming(kind.mean_text(summary.mean, summary.std), profile, feature)
    return "overall is trimmed" if overall.is_trimmed(feature) else None


def _none_if_nan(figure: float) -> float | None:
    return None if math.isnan(figure) else float(figure)
