"""Printing groups as an indented outline, and what to know when reading it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cobweb.cli import terminal
from cobweb.clustering import Clustering, Group
from cobweb.clustering.outcomes import Outcome
from cobweb.clustering.outline import Family, entries, shaky_groups, size_heading, trimmed_columns
from cobweb.privacy.sharing import TOO_FEW
from cobweb.schema.distributions import Times, Uneven
from cobweb.support.text import as_count, count_text, counted, percent, printable
from cobweb.views.description import with_trimming

DEFAULT_DEPTH = 2
_MAX_LISTED = 3  # of a carried column's values, for each group

Makeup = Mapping[str, float] | str  # the counts of a column's values, or else its mean in words


@dataclass(frozen=True)
class Outline:
    """So many levels of groups. Only their stabilities are worked out, since each takes time."""

    clustering: Clustering
    depth: int
    sizes: Mapping[str, float]  # by each group's and subgroup's label
    label: str | None = None  # a carried column whose classes were counted row by row
    classes: Sequence[Counter[str]] = ()  # those counts, by group

    @property
    def rows(self) -> float:
        return as_count(sum(self.sizes[group.label] for group in self.clustering.groups))

    @property
    def _two_valued_target(self) -> str | None:
        """Its name, if each group's rate says all that there is to say of it."""
        groups = self.clustering.groups
        target = groups[0]._overall.schema.options.target
        if not all(any(each.column == target for each in self.outcomes(g)) for g in groups):
            return None
        values = groups[0]._overall.distribution(groups[0]._overall.schema[target])
        return str(target) if isinstance(values, Mapping) and len(values) == 2 else None

    def subgroups_of(self, group: Group) -> tuple[Group, ...]:
        """Those that are within the depth."""
        level = group.label.count(".") + 1
        return group.subgroups if level < self.depth else ()

    def makeup(self, group: Group) -> Iterator[tuple[str, Makeup]]:
        """What a group has in each carried column."""
        for column in group._profile.schema.columns:
            for feature in column.stated:
                name = str(feature.name)
                if group._profile.is_withheld(feature):
                    continue
                if column.name == self.label and not feature.label:
                    yield name, _commonest_first(self.classes[group.number])
                elif column in group._profile.schema.carried:
                    summary = group._profile.scaled(group._profile.weight).summary(feature)
                    is_shown = summary.known or feature.kind.is_counted
                    makeup = feature.kind.makeup(summary) if is_shown else "unknown"
                    if isinstance(makeup, str):
                        makeup = with_trimming(makeup, group._profile, feature)
                    yield name, makeup

    def outcomes(self, group: Group) -> list[Outcome]:
        """A label's numbers stand for classes, so their mean is left out, unless it is a rate."""
        if self.sizes[group.label] == self.rows:
            return []
        has_classes = len(set().union(*self.classes)) > 2
        return [
            outcome
            for name, outcome in group.outcomes.items()
            if not (name == self.label and has_classes and outcome.value is None)
        ]

    def print(self, stderr: bool = False) -> None:
        clustering = self.clustering
        headings = self._columns(size_heading(clustering.groups[0]), "share", "stability")
        terminal.say_beside("group", "", headings, stderr=stderr)
        terminal.rule(stderr)
        for family in clustering.families:
            self._print_family(family, stderr)
        if not clustering.families:
            self._print_groups(clustering.groups, "", stderr)
        for note in self._notes():
            terminal.say(note, stderr=stderr)

    def _print_family(self, family: Family, stderr: bool) -> None:
        groups = [self.clustering.groups[number] for number in family.numbers]
        figures = self._figures(sum(self.sizes[group.label] for group in groups), None)
        heading = f"{counted(len(groups), 'group')}: {family.name}"
        terminal.say_beside(heading, "", figures, stderr=stderr, bold=True)
        terminal.say(stderr=stderr)
        self._print_groups(groups, "  ", stderr)

    def _print_groups(self, groups: Sequence[Group], indent: str, stderr: bool) -> None:
        """Each has its name, its lines of figures, and then a line for each subgroup."""
        width = len(self.clustering.groups[-1].label)
        for group in groups:
            prefix = f"{indent}{group.label:>{width}}  "
            self._print_name(group, prefix, stderr, bold=True)
            details = [outcome.text for outcome in self.outcomes(group)]
            details += group._facts
            for name, makeup in self.makeup(group):
                if name != self._two_valued_target:
                    details.append(f"by {name}: {_in_words(makeup)}")
            for detail in details:
                terminal.say(detail, " " * (len(prefix) + 2), stderr=stderr, one_line=True)
            self._print_subgroups(group, " " * len(prefix), stderr)
            terminal.say(stderr=stderr)

    def _print_subgroups(self, group: Group, indent: str, stderr: bool) -> None:
        for subgroup in self.subgroups_of(group):
            prefix = f"{indent}{subgroup.label}  "
            self._print_name(subgroup, prefix, stderr)
            for outcome in self.outcomes(subgroup):
                if outcome.column == subgroup._overall.schema.options.target:
                    terminal.say(outcome.text, " " * len(prefix), stderr=stderr, one_line=True)
            self._print_subgroups(subgroup, indent + "  ", stderr)

    def _print_name(self, group: Group, prefix: str, stderr: bool, bold: bool = False) -> None:
        stability = group.stability if self.sizes[group.label] < self.rows else None
        figures = self._figures(self.sizes[group.label], stability)
        terminal.say_beside(group.name, prefix, figures, stderr=stderr, bold=bold)

    def _figures(self, size: float, stability: float | None) -> str:
        shown = "" if stability is None else f"{stability:.2f}"
        return self._columns(count_text(size), percent(size / self.rows), shown)

    def _columns(self, size: str, share: str, stability: str) -> str:
        width = max(len(size_heading(self.clustering.groups[0])), len(count_text(self.rows)))
        return f"{size:>{width}}  {share:>5}  {stability:>9}"

    def _notes(self) -> Iterator[str]:
        """How to read the outline, and then what might be taken wrongly from it."""
        groups = self.clustering.groups
        shown = [item for _, item in entries(groups, (), self.depth) if isinstance(item, Group)]
        if any(group.highlights for group in groups):
            yield "Figures are the group's mean ± spread, or its share; overall is for all rows."
        if any(each.lift is not None for group in groups for each in self.outcomes(group)):
            yield "Lift is the group's rate or mean over that of all rows."
        if any(map(_cites_median, groups)):
            yield "A skewed column has its median instead, and the range of its middle half."
        if len(shown) > 1:
            yield "Stability is how well a group comes back when rows are resampled, 1 at best."
        if any(group.subgroups and not self.subgroups_of(group) for group in shown):
            yield f"The groups divide further: give --depth {self.depth + 1}."
        if any(group.description == TOO_FEW for group in shown):
            yield "A group of under five rows is described only if you give --rows."
        yield from filter(None, [self.clustering.caveats(), shaky_groups(shown)])
        carried = groups[0]._overall.schema.carried
        yield from trimmed_columns(shown, [each for column in carried for each in column.stated])
        if self.rows > groups[0]._overall.weight * (1 + 1e-9):
            rows = counted(self.rows, "row") if size_heading(groups[0]) == "rows" else "rows"
            yield f"The sizes count all {rows}, each in the group that suits it."


def tell_of_new_ids(model_path: str) -> None:
    """For an output that gives the ids of a tree that was arranged only in memory."""
    terminal.notice(
        f"an id that {model_path} lacks is of a concept made for this run alone, "
        "and may go to another once the model learns or is arranged"
    )


def _cites_median(group: Group) -> bool:
    """Whether one of the group's lines of figures gives a skewed column's quartiles."""
    for trait in group.highlights:
        for feature in group._profile.schema[trait.column].stated:
            summary = group._profile.summary(feature)
            if isinstance(summary, Times):
                summary = summary.line
            if isinstance(summary, Uneven) and summary.std > 0 and summary.median == trait.inside:
                return True
    return False


def _commonest_first(counts: Mapping[str, int]) -> dict[str, int]:
    """Ties go by name, so that the order of the rows does not show."""
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _in_words(makeup: Makeup) -> str:
    if isinstance(makeup, str):
        return makeup
    counts = sorted(makeup.items(), key=lambda item: -item[1])
    words = [
        f"{printable(value, 48)} {percent(count / sum(makeup.values()))}"
        for value, count in counts[:_MAX_LISTED]
    ]
    if len(counts) > _MAX_LISTED:
        words.append(f"and {len(counts) - _MAX_LISTED:,} more")
    return ", ".join(words) or "unknown"
