"""Each group against each column, as figures and words that viz/charts.js only has to draw."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cobweb.clustering import Group
from cobweb.export.page_columns import LONGEST_LABEL, PageColumns, labels_of, line_of
from cobweb.schema.distributions import Hours, Levels, Members, Normal, Shares, Times, Uneven
from cobweb.schema.features import Column, Feature
from cobweb.schema.kinds.base import Measured
from cobweb.schema.kinds.cycles import HOURS, WEEKDAYS
from cobweb.schema.kinds.ordinal import Ordinal
from cobweb.support.text import percent, printable
from cobweb.values import Value
from cobweb.views.description import with_blanks
from cobweb.views.profile import Profile

MOST_COLUMNS = 60
MOST_GROUPS = 28
STACKED_VALUES = 7  # as many as have a solid colour
COMPARED_MEMBERS = 5

Chart = dict[str, Any]


def by_mattering(groups: Sequence[Group]) -> list[Column]:
    """The columns that set most rows apart come first, and carried ones last."""
    strengths: dict[Any, float] = defaultdict(float)
    for group in groups:
        for trait in group.features:
            strengths[trait.column] += group.share * trait.strength
    columns = groups[0]._overall.schema.columns
    return sorted(columns, key=lambda c: (c.weight == 0, -round(strengths[c.name], 9)))


def charts_of(groups: Sequence[Group], page: PageColumns) -> list[Chart]:
    """Each has a line for every group, and a last one for all rows."""
    profiles = [*(group._profile for group in groups[:MOST_GROUPS]), groups[0]._overall]
    ordered = by_mattering(groups)
    carried = [column for column in ordered if column.weight == 0][: MOST_COLUMNS // 10]
    shaping = [column for column in ordered if column.weight > 0][: MOST_COLUMNS - len(carried)]
    return [
        {"name": printable(feature.name, LONGEST_LABEL), "isCarried": column.weight == 0} | chart
        for column in (*shaping, *carried)
        for feature in column.stated
        for chart in _charts(feature, profiles, page)
    ]


def _charts(feature: Feature, profiles: list[Profile], page: PageColumns) -> Iterator[Chart]:
    summaries: list[Any] = [profile.summary(feature) for profile in profiles]
    overall = summaries[-1]
    kind = feature.kind
    if codes := page.codes.get(feature):
        yield _shares("stack", codes.by_group(len(profiles) - 1), codes.values[:STACKED_VALUES])
    elif isinstance(overall, Levels) and isinstance(kind, Ordinal):
        yield _shares("steps", [each.shares for each in summaries], kind.levels)
    elif isinstance(overall, Hours):
        yield _shares("strip", summaries, HOURS)
    elif isinstance(overall, Members):
        yield _shares("bars", summaries, _telling_members(summaries))
    elif isinstance(overall, Shares):
        listed = sorted(overall, key=lambda value: (-overall[value], str(value)))
        yield _shares("stack", summaries, listed[:STACKED_VALUES])
    elif isinstance(kind, Measured) and kind.is_flag(overall):
        yield _shares(
            "bars", [{"yes": each.mean if each.count else 0} for each in summaries], ["yes"]
        )
    elif isinstance(kind, Measured) and overall.count:
        yield _ranges(kind, summaries, [profile.rows for profile in profiles])
    if isinstance(overall, Times):
        for part, cycle in (("weekdays", WEEKDAYS), ("hours", HOURS)):
            if len(getattr(overall, part)) > 1:
                shares = [getattr(each, part) for each in summaries]
                yield _shares("strip", shares, cycle) | {"part": part}


def _shares(
    picture: str, summaries: Sequence[Mapping[Any, float]], values: Sequence[Value]
) -> Chart:
    """What the values leave of a line is other values, and then holes."""
    labels = labels_of(values)
    lines = []
    for summary in summaries:
        shares = [summary.get(value, 0.0) for value in values]
        other = max(sum(summary.values()) - sum(shares), 0) * (picture == "stack")
        top = max(range(len(shares)), key=shares.__getitem__, default=None)
        words = "always blank" if not any(summary.values()) else "other values"
        if top is not None and shares[top] and shares[top] >= other / 2:
            words = f"{labels[top]} {percent(shares[top])}"
        lines.append({"shares": shares, "other": round(other, 9), "words": words})
    return {"picture": picture, "labels": labels, "lines": lines}


def _telling_members(summaries: list[Members]) -> list[Value]:
    *groups, overall = summaries
    gaps = {
        value: max(abs(own.get(value, 0) - overall[value]) for own in groups)
        for value in list(overall)[:500]
    }
    return sorted(gaps, key=lambda v: (-round(gaps[v], 9), -overall[v], str(v)))[:COMPARED_MEMBERS]


def _ranges(kind: Measured, summaries: list[Normal], rows: list[int]) -> Chart:
    """A line's low end, centre and high end lie from 0 to 1, along an axis that all share."""
    spans = [_span(each) if each.count else None for each in summaries]
    low = min(s[0] for s in spans if s)
    high = max(s[2] for s in spans if s)
    lines = []
    for summary, span, length in zip(summaries, spans, rows, strict=True):
        words = kind.figures(summary, summaries[-1]) if span else "always blank"
        if span:
            words = with_blanks(words, summary.count / length)
        places = span and [(end - low) / (high - low) if high > low else 0.5 for end in span]
        lines.append({"span": places, "words": words})
    return {"picture": "range", "lines": lines}


def _span(summary: Normal) -> Sequence[float]:
    summary = line_of(summary)
    if isinstance(summary, Uneven):
        return summary.quartiles
    return summary.mean - summary.std, summary.mean, summary.mean + summary.std
