"""The groups, as a table for people and as JSON."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from cobweb.cli import terminal
from cobweb.cli.assign import GroupCounts
from cobweb.cli.inputs import roles
from cobweb.clustering import Clustering, Group
from cobweb.files.source import Source
from cobweb.metrics import adjusted_rand_index, baseline_purity, purity
from cobweb.model import Model
from cobweb.support.text import counted, percent, printable

_MAX_LISTED = 3  # of a carried column's values, for each group


@dataclass(frozen=True)
class ClusterReport:
    """What `cobweb cluster` prints."""

    model: Model
    source: Source
    clustering: Clustering
    counts: GroupCounts

    @property
    def rows(self) -> int:
        return int(self.counts.sizes.sum())

    def as_json(self) -> dict[str, Any]:
        groups = [
            {
                "number": group.number,
                "size": size,
                "share": size / self.rows,
                "name": group.name,
                "description": group.description,
                "stability": None if group.stability is None else round(group.stability, 4),
                "makeup": dict(self._makeup(group)),
            }
            for group, size in self._sized_groups()
        ]
        return {
            "rows": self.rows,
            "columns": roles(self.model, self.source),
            "left_out": self.model.schema.left_out,
            "k": self.clustering.k,
            "scores": {k: round(score, 4) for k, score in self.clustering.scores.items()},
            "other_choices": self.clustering.other_choices,
            "groups": groups,
            "agreement": self._agreement(),
        }

    def print(self, stderr: bool) -> None:
        self._print_groups(stderr)
        self._print_notes(stderr)
        self._print_agreement(stderr)

    def _print_groups(self, stderr: bool) -> None:
        say = partial(terminal.say, stderr=stderr)
        width = max(len("rows"), len(f"{self.counts.sizes.max():,}"))
        say("what sets it apart", f"group  {'rows':>{width}}  share  ")
        terminal.rule(stderr)
        for group, size in self._sized_groups():
            figures = f"{group.number:5}  {size:{width},}  {percent(size / self.rows):>5}  "
            say(group.name, figures, bold=True, one_line=True)
            details = [trait.text for trait in group.highlights]
            details += [f"by {name}: {_in_words(makeup)}" for name, makeup in self._makeup(group)]
            for detail in details:
                say(detail, " " * (len(figures) + 2), one_line=True)
            say()

    def _print_notes(self, stderr: bool) -> None:
        say = partial(terminal.say, stderr=stderr)
        groups = self.clustering.groups
        if any(group.features for group in groups):
            say("Figures are the group's mean ± spread, or its share; overall is for all rows.")
        if any("usually" in trait.text for group in groups for trait in group.highlights):
            say("A skewed column has its median instead, and the range of its middle half.")
        if stability := self.clustering.explain_stability():
            say(stability)
        if explanation := self.clustering.explain_k():
            say(explanation)
            say("Give -k to choose the number of groups yourself.")

    def _print_agreement(self, stderr: bool) -> None:
        agreement = self._agreement()
        if agreement is None:
            return
        say = partial(terminal.say, stderr=stderr)
        say()
        say(
            f"Agreement with {agreement['label']}, which the grouping did not use, over "
            f"{counted(agreement['rows'], 'row')}:"
        )
        index = f"adjusted Rand index {agreement['adjusted_rand_index']:z.2f}"
        say(f"{index} (1 is a perfect match, 0 is chance)", "  ")
        share = percent(agreement["purity"])
        say(f"purity {share} (rows that have their group's commonest value)", "  ")
        baseline = percent(agreement["baseline_purity"])
        say(f"against {baseline} with no groups (the share of the commonest value)", "    ")

    def _sized_groups(self) -> Iterator[tuple[Group, int]]:
        return zip(self.clustering.groups, self.counts.sizes.tolist(), strict=True)

    def _agreement(self) -> dict[str, Any] | None:
        """How well the groups match the label, if there is one."""
        table = self.counts.contingency()
        if not table:
            return None
        return {
            "label": self.counts.label,
            "rows": sum(map(sum, table)),
            "adjusted_rand_index": adjusted_rand_index(table),
            "purity": purity(table),
            "baseline_purity": baseline_purity(table),
        }

    def _makeup(self, group: Group) -> Iterator[tuple[str, dict[str, int] | str]]:
        """For each carried column, the counts of its values or else its mean in words."""
        for column in self.model.schema.columns:
            for feature in column.stated:
                name = str(feature.name)
                if column.name == self.counts.label and not feature.label:
                    yield name, dict(self.counts.classes[group.number].most_common())
                elif column.weight == 0:
                    summary = group._profile.summary(feature)
                    is_shown = summary.known or feature.kind.is_counted
                    yield name, feature.kind.makeup(summary) if is_shown else "unknown"


def _in_words(makeup: dict[str, int] | str) -> str:
    if isinstance(makeup, str):
        return makeup
    counts = Counter(makeup)
    words = [
        f"{printable(value, 48)} {percent(count / counts.total())}"
        for value, count in counts.most_common(_MAX_LISTED)
    ]
    if len(counts) > _MAX_LISTED:
        words.append(f"and {len(counts) - _MAX_LISTED:,} more")
    return ", ".join(words) or "unknown"
