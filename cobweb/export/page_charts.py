"""Each group against each column, as figures and words that viz/charts.js only has to draw."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from cobweb.clustering import Group
from cobweb.export.page_columns import MAX_LABEL_LENGTH, PageColumns, labels_of, without_cycles
from cobweb.privacy.sharing import OTHER
from cobweb.schema.distributions import Hours, Levels, Members, Normal, Shares, Times, Uneven
from cobweb.schema.features import Column, Feature
from cobweb.schema.kinds.base import Measured
from cobweb.schema.kinds.cycles import HOURS, WEEKDAYS
from cobweb.schema.kinds.ordinal import Ordinal
from cobweb.support.text import percent, printable
from cobweb.values import Value
from cobweb.views.description import with_blanks, with_trimming
from cobweb.views.profile import Profile

MAX_CHARTED_COLUMNS = 60
MAX_CARRIED = 6  # among those columns
MAX_GROUPS = 28
STACKED_VALUES = 7  # as many as have a solid colour
COMPARED_MEMBERS = 5  # of a set or a text
CANDIDATE_MEMBERS = 500  # the commonest, among which those are chosen

Chart = dict[str, Any]


def columns_by_importance(groups: Sequence[Group]) -> list[Column]:
    """All columns: first those that set most rows apart, and last the carried ones."""
    strengths: dict[Hashable, float] = defaultdict(float)
    for group in groups:
        for trait in group.features:
            strengths[trait.column] += group.share * trait.strength
    return sorted(
        groups[0]._overall.schema.columns,
        key=lambda column: (column.weight == 0, -round(strengths[column.name], 9)),
    )


def charts_of(groups: Sequence[Group], page: PageColumns) -> list[Chart]:
    """The page's charts. Each has a line for every group, and a last one for all rows."""
    profiles = [group._profile for group in groups[:MAX_GROUPS]]
    profiles.append(groups[0]._overall)
    ranked = columns_by_importance(groups)
    carried = groups[0]._overall.schema.carried[:MAX_CARRIED]
    room = MAX_CHARTED_COLUMNS - len(carried)
    active = [column for column in ranked if column.weight > 0][:room]
    charts = []
    for column in active + carried:
        for feature in column.stated:
            name = printable(feature.name, MAX_LABEL_LENGTH)
            for chart in _feature_charts(feature, profiles, page):
                for line, profile in zip(chart["lines"], profiles, strict=True):
                    if profile.is_withheld(feature):
                        line["words"] = "too few to show"
                    elif "part" not in chart and feature.index not in page.coded_labels:
                        line["words"] = with_trimming(line["words"], profile, feature)
                charts.append({"name": name, "isCarried": column.weight == 0} | chart)
    return charts


def _feature_charts(
    feature: Feature, profiles: list[Profile], page: PageColumns
) -> Iterator[Chart]:
    """The chart that suits a feature's kind. A date also gets its weekdays and hours."""
    # All are of one class, which the tests of `overall` tell.
    summaries: list[Any] = [profile.summary(feature) for profile in profiles]
    overall = summaries[-1]
    kind = feature.kind
    if label := page.coded_labels.get(feature.index):
        yield _share_chart("stack", label.shares(len(profiles) - 1), label.values[:STACKED_VALUES])
    elif isinstance(overall, Levels) and isinstance(kind, Ordinal):
        yield _share_chart("steps", [summary.shares for summary in summaries], kind.levels)
    elif isinstance(overall, Hours):
        yield _share_chart("strip", summaries, HOURS)
    elif isinstance(overall, Members):
        yield _share_chart("bars", summaries, _distinctive_members(summaries))
    elif isinstance(overall, Shares):
        named = [value for value in overall if value != OTHER]
        commonest = sorted(named, key=lambda value: (-overall[value], str(value)))
        yield _share_chart("stack", summaries, commonest[:STACKED_VALUES])
    elif isinstance(kind, Measured) and kind.is_flag(overall):
        shares = [{"yes": summary.mean if summary.count else 0} for summary in summaries]
        yield _share_chart("bars", shares, ["yes"])
    elif isinstance(kind, Measured) and overall.count:
        yield _range_chart(kind, summaries, [profile.filled(feature) for profile in profiles])
    if isinstance(overall, Times):
        for part, cycle in (("weekdays", WEEKDAYS), ("hours", HOURS)):
            if len(getattr(overall, part)) > 1:
                shares = [getattr(summary, part) for summary in summaries]
                yield _share_chart("strip", shares, cycle) | {"part": part}


def _share_chart(
    picture: str, summaries: Sequence[Mapping[Any, float]], values: Sequence[Value]
) -> Chart:
    """A chart of these values' shares. The rest of a stack is other values, then missing ones."""
    labels = labels_of(values)
    lines = []
    for summary in summaries:
        shares = [summary.get(value, 0.0) for value in values]
        other = 0.0
        if picture == "stack":
            other = max(sum(summary.values()) - sum(shares), 0)
        largest = max(shares, default=0)
        if largest and largest >= other / 2:
            words = f"{labels[shares.index(largest)]} {percent(largest)}"
        elif any(summary.values()):
            words = "other values"
        else:
            words = "always blank"
        lines.append({"shares": shares, "other": round(other, 9), "words": words})
    return {"picture": picture, "labels": labels, "lines": lines}


def _distinctive_members(summaries: list[Members]) -> list[Value]:
    """The members whose share in some group differs most from that in all rows."""
    *groups, overall = summaries
    gaps = {
        value: max(abs(group.get(value, 0) - overall[value]) for group in groups)
        for value in list(overall)[:CANDIDATE_MEMBERS]
    }
    ranked = sorted(gaps, key=lambda value: (-round(gaps[value], 9), -overall[value], str(value)))
    return ranked[:COMPARED_MEMBERS]


def _range_chart(kind: Measured, summaries: list[Normal], filled: list[float]) -> Chart:
    """A chart of each line's low end, centre and high end, from 0 to 1 along a shared axis."""
    spans = [_span(summary) if summary.count else None for summary in summaries]
    low = min(span[0] for span in spans if span)
    high = max(span[2] for span in spans if span)
    lines: list[dict[str, Any]] = []
    for summary, span, share in zip(summaries, spans, filled, strict=True):
        if span is None:
            lines.append({"span": None, "words": "only codes" if summary.codes else "always blank"})
            continue
        scaled = [(end - low) / (high - low) if high > low else 0.5 for end in span]
        words = with_blanks(kind.figures(summary, summaries[-1]), share)
        lines.append({"span": scaled, "words": words})
    return {"picture": "range", "lines": lines}


def _span(summary: Normal) -> Sequence[float]:
    """The quartiles of skewed numbers, or else the mean and a standard deviation either side."""
    summary = without_cycles(summary)
    if isinstance(summary, Uneven):
        return summary.quartiles
    return summary.mean - summary.std, summary.mean, summary.mean + summary.std
