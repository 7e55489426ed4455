"""Every group by every column, as the rows of a tidy table."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from cobweb.clustering.group import Group
from cobweb.parse.words import spelling
from cobweb.schema.distributions import Levels, Normal, Shares, Times, Uneven
from cobweb.schema.features import Feature
from cobweb.schema.kinds.base import Measured
from cobweb.views.profile import Profile

MOST_VALUES = 100  # of a column: the commonest

Figures = dict[tuple[str, str | None], float]  # by statistic and value


def profile_rows(groups: Sequence[Group]) -> Iterator[dict[str, Any]]:
    everyone = groups[0]._overall
    features = [feature for column in everyone.schema.columns for feature in column.stated]
    overall = [_figures(feature, everyone, everyone) for feature in features]
    for group in groups:
        lead = {"group": group.number, "group_name": group.name, "rows": group.size}
        for feature, usual in zip(features, overall, strict=True):
            for (statistic, value), figure in _figures(feature, group._profile, everyone).items():
                yield lead | {
                    "column": str(feature.name),
                    "statistic": statistic,
                    "value": value,
                    "figure": _or_none(figure),
                    "overall": _or_none(usual[statistic, value]),
                    "in_words": _in_words(feature, statistic, figure, everyone),
                }


def _figures(feature: Feature, some: Profile, everyone: Profile) -> Figures:
    own = some.summary(feature)
    usual = everyone.summary(feature)
    figures = Figures()
    if isinstance(own, Shares | Levels) and isinstance(usual, Shares | Levels):
        for value in list(usual)[:MOST_VALUES]:
            figures["share", spelling(value)] = own.get(value, 0.0)
    elif isinstance(own, Normal):
        figures["mean", None] = own.mean
        figures["std", None] = own.std
        if isinstance(usual, Uneven):
            figures["median", None] = own.centre
    if usual.known < everyone.rows:
        figures["blank", None] = 1 - own.known / some.rows
    return figures


def _in_words(feature: Feature, statistic: str, figure: float, everyone: Profile) -> str | None:
    """A date's figure is in seconds since 1970, which nobody reads."""
    usual = everyone.summary(feature)
    kind = feature.kind
    is_date = isinstance(usual, Times) and statistic == "mean" and not math.isnan(figure)
    return kind.mean_text(figure, 0) if is_date and isinstance(kind, Measured) else None


def _or_none(figure: float) -> float | None:
    return None if math.isnan(figure) else float(figure)
