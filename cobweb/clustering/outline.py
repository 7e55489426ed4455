"""A clustering in words: its groups as an indented outline, and what to know about them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from cobweb.clustering.group import Group
from cobweb.clustering.outcomes import LEADING
from cobweb.mixture.walls import Walls
from cobweb.schema.features import Feature
from cobweb.support.text import Bar, count_text, counted, html_table, percent, printable, size_text
from cobweb.views.description import with_trimming
from cobweb.views.profile import Profile

SHAKY = 0.6  # a stability below which a group may be an accident of the sample
RESTATED = 0.98  # of the rows
_BEFORE_FIGURES = ("around", "<", ">=", "from")  # in a name, after a column


class Family(NamedTuple):
    """Some similar groups, where there are too many to take in one by one.

    Attributes
    ----------
    name : str
    numbers : tuple of int
        Those of its groups.
    """

    name: str
    numbers: tuple[int, ...]


class Entry(NamedTuple):
    indent: int
    item: Group | Family


def entries(groups: Sequence[Group], families: Sequence[Family], depth: int) -> Iterator[Entry]:
    """The lines of an outline with so many levels of groups, under their families if they have."""

    def within(group: Group, indent: int, levels: int) -> Iterator[Entry]:
        yield Entry(indent, group)
        if levels > 1:
            for subgroup in group.subgroups:
                yield from within(subgroup, indent + 1, levels - 1)

    for family in families:
        yield Entry(0, family)
        for number in family.numbers:
            yield from within(groups[number], 1, depth)
    if not families:
        for group in groups:
            yield from within(group, 0, depth)


def leading_outcomes(group: Group) -> list[str]:
    """Its rate or mean, and its lift, in the target or in the first carried columns."""
    if group.share == 1:
        return []
    return [outcome.text for outcome in group.outcomes.values()][:LEADING]


def is_segment(group: Group) -> bool:
    """Whether it is a top group of a tree with a target. Its name then says which rows it has."""
    return group._overall.schema.options.target is not None and "." not in group.label


def size_heading(group: Group) -> str:
    """What sizes are sums of."""
    return "weight" if group._overall.is_survey else "rows"


def total_size(groups: Sequence[Group]) -> str:
    rows = sum(group.rows for group in groups)
    return size_text(rows, sum(group.size for group in groups), groups[0]._overall.is_survey)


def line_of(entry: Entry) -> str:
    indent = "  " * entry.indent
    if isinstance(entry.item, Family):
        return f"{indent}{entry.item.name}:"
    group = entry.item
    figures = f"{group._size_text} ({percent(group.share)})"
    figures = ", ".join([figures, *leading_outcomes(group)])
    if group.stability is not None and group.share < 1:
        figures += f", stability {group.stability:.2f}"
    given_name = f"{group.name}: " if group.is_renamed or is_segment(group) else ""
    words = "; ".join([*group._unsaid, group.description])
    return f"{indent}{group.label}: {figures}, {given_name}{words}"


def outline_html(title: str, lines: Sequence[Entry], note: str) -> str:
    """The outline as a table for notebooks."""
    rows: list[tuple[object, ...]] = []
    for _, item in lines:
        if isinstance(item, Family):
            rows.append(("", "", "", "", item.name, ""))
            continue
        stability = "" if item.stability is None else f"{item.stability:.2f}"
        figures = count_text(item.size), Bar(item.share), stability
        description = "; ".join([*leading_outcomes(item), *item._unsaid, item.description])
        rows.append((item.label, *figures, item.name, description))
    size = next(size_heading(item) for _, item in lines if isinstance(item, Group))
    header = ("group", size, "share", "stability", "name", "what sets it apart")
    return html_table(title, header, rows, note)


def restated_column(groups: Sequence[Group]) -> Hashable | None:
    """The column of a few values from which nearly every row's group follows, if there is one."""
    overall = groups[0]._overall
    right: dict[int, dict[int, float]] = defaultdict(dict)  # feature -> slot -> most in one group
    for group in groups:
        for index, tally in group._profile.unweighted.tallies.items():
            for slot, count in tally.items():
                right[index][slot] = max(right[index].get(slot, 0), count)
    found = []
    for index, by_slot in sorted(right.items()):
        feature = overall.schema.features[index]
        is_few = 1 < len(groups) <= len(by_slot) <= 2 * len(groups)
        is_heeded = overall.schema[feature.column].weight > 0
        if is_few and is_heeded and not feature.label and not feature.kind.is_multivalued:
            found.append((sum(by_slot.values()), feature.column))
    rows, column = max(found, key=lambda pair: pair[0], default=(0, None))
    return column if rows >= RESTATED * overall.rows else None


def naming_columns(group: Group) -> set[Hashable]:
    """Those on which its name rests."""
    return {
        trait.column
        for trait in group.features
        if trait.tag in group.name
        or any(f", {trait.column} {words} " in f", {group.name}" for words in _BEFORE_FIGURES)
    }


def caveats(
    groups: Sequence[Group],
    are_distinct: bool | None,
    possible_codes: Sequence[Hashable],
    walls: Walls | None,
) -> str:
    """What a reader might otherwise take wrongly from these groups."""
    notes = news(groups)
    overall = groups[0]._overall
    if overall.schema.options.window:
        rows = counted(overall.rows, "row")
        notes.append(f"These groups describe only the window: the last {rows}.")
    if overall.weighted:
        notes.append(_weighting(overall, overall.weighted.are_counts))
    for code in overall.schema.codes:
        notes.append(
            f"The column {printable(code)} looks like a code, so it has no say in the groups; "
            "declare it numeric if it is an amount."
        )
    shown = [part for group in groups for part in (group, *group.subgroups)]
    for code in possible_codes:
        if any(code in naming_columns(group) for group in shown):
            notes.append(
                f"A name takes {printable(code)} for an amount, but it may be a code; if so, "
                "declare it with nominal= or --nominal, or ignore it."
            )
    column = restated_column(groups)
    if walls:
        notes.append(_how_aimed(walls))
    elif column is not None:
        look = "; the subgroups say more" if any(group.subgroups for group in groups) else ""
        notes.append(f"The groups only restate the column {printable(column)}{look}.")
    elif are_distinct is False and len(groups) > 1:
        notes.append("These groups are slices of one cloud: the rows do not thin out between them.")
    return " ".join(notes)


def news(groups: Sequence[Group]) -> list[str]:
    """A sentence for each topic that the earlier groups lacked."""
    return [
        f"Group {group.label} is a new topic: {group.name}." for group in groups if group.is_new
    ]


def _how_aimed(walls: Walls) -> str:
    target = printable(walls.target)
    n_aimed = 1 + sum(question.is_aimed for question in walls.questions)
    if n_aimed == 1 and walls.k == 1:
        return f"No column was found to divide the rows by {target} beyond chance."
    if n_aimed == 1:
        return (
            f"No column tells of {target} beyond chance, so the groups were made without it, "
            "and their differences in it may be chance."
        )
    aimed = f"The groups are aimed at {target}, but a row is placed without it."
    if n_aimed == walls.k:
        return aimed
    return (
        f"{aimed} Only {n_aimed} segments differ in it beyond chance; "
        f"they were divided without it, to make {walls.k}."
    )


def _weighting(overall: Profile, are_counts: bool) -> str:
    """How the rows' weights were taken."""
    name = printable(overall.schema.options.row_weight)
    rows = counted(overall.rows, "row")
    effective = count_text(overall.effective_rows)
    if are_counts:
        return f"The weights in {name} are taken as counts: {rows} stand for {effective}."
    return (
        f"Sizes and shares go by the weights in {name}, which are taken as a survey's: "
        f"in tests of chance, the {rows} count as {effective}."
    )


def trimmed_columns(groups: Sequence[Group], features: Sequence[Feature]) -> list[str]:
    """Notes on those of the features from which a filter has left out a few numbers."""
    overall = groups[0]._overall
    notes = []
    trimmed = []
    for feature in features:
        name = printable(feature.name)
        if overall.is_withheld(feature):
            notes.append(f"The column {name} has too few numbers to show.")
        elif overall.lacks_mean(feature):
            usual = with_trimming("a code", overall, feature)
            notes.append(f"The column {name} is {usual}; its mean would give the rest away.")
        elif overall.is_trimmed(feature) or any(g._profile.is_trimmed(feature) for g in groups):
            trimmed.append(name)
    if trimmed:
        notes.append(
            f"Means of {', '.join(trimmed)} are trimmed of a few numbers that they would give "
            "away, so they and any lift or index may be far from the true ones."
        )
    return notes


def shaky_groups(groups: Sequence[Group]) -> str:
    """A segment's borders shift between near-equal questions, however real its outcome is."""
    shaky = [g for g in groups if g.stability is not None and g.stability < SHAKY]
    notes = []
    if segments := [group for group in shaky if is_segment(group)]:
        notes.append(f"The borders of {_listed(segments)} could be drawn otherwise.")
    if others := [group for group in shaky if not is_segment(group)]:
        notes.append(f"May be chance: {_listed(others)}.")
    return " ".join(notes)


def _listed(groups: Sequence[Group]) -> str:
    noun = "groups" if len(groups) > 1 else "group"
    return f"{noun} {', '.join(group.label for group in groups)}"


def choice_of_k(k: int, scores: dict[int, float], others: Sequence[int]) -> str:
    if not scores:
        return ""
    if k == 1 and len(scores) == 1:
        return "One group: the rows are too few, or the bounds allow no more."
    if k == 1:
        return (
            "One group: the columns are independent of each other, and no number has a clear gap."
        )
    nearby = [each for each in scores if each > 1 and (abs(each - k) <= 3 or each in others)]
    listed = ", ".join(f"k={each} {scores[each]:.2f}" for each in nearby)
    also = f" Nearly as good: {', '.join(map(str, others))}." if others else ""
    return f"Chose {k} groups.{also} Scores, higher is better: {listed}."
