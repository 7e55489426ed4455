"""The groups, as a table for people and as JSON."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from cobweb.cli import terminal
from cobweb.cli.assign import Census
from cobweb.cli.inputs import roles
from cobweb.clustering import Clustering, Group
from cobweb.files.source import Source
from cobweb.metrics import adjusted_rand_index, baseline_purity, purity
from cobweb.support.text import counted, percent, printable
from cobweb.tree import ConceptTree

_CLASSES = 3


@dataclass(frozen=True)
class ClusterReport:
    tree: ConceptTree
    source: Source
    clustering: Clustering
    census: Census

    @property
    def rows(self) -> int:
        return int(self.census.sizes.sum())

    def as_json(self) -> dict[str, Any]:
        groups = [
            {
                "number": group.number,
                "size": size,
                "share": size / self.rows,
                "name": group.name,
                "description": group.description,
                "stability": group.stability and round(group.stability, 4),
                "makeup": dict(self._makeup(group)),
            }
            for group, size in self._sized_groups()
        ]
        return {
            "rows": self.rows,
            "columns": roles(self.tree, self.source),
            "left_out": self.tree.left_out,
            "k": self.clustering.k,
            "scores": {k: round(score, 4) for k, score in self.clustering.scores.items()},
            "other_choices": self.clustering.other_choices,
            "groups": groups,
            "agreement": self._agreement(),
        }

    def print(self, aside: bool) -> None:
        say = partial(terminal.say, aside=aside)
        width = max(len("rows"), len(f"{self.census.sizes.max():,}"))
        heading = f"group  {'rows':>{width}}  share  "
        say("what sets it apart", heading)
        terminal.rule(aside)
        for group, size in self._sized_groups():
            lead = f"{group.number:5}  {size:{width},}  {percent(size / self.rows):>5}  "
            say(group.name, lead, bold=True, whole=True)
            details = [trait.text for trait in group.highlights]
            details += [f"by {name}: {_in_words(part)}" for name, part in self._makeup(group)]
            for detail in details:
                say(detail, " " * (len(lead) + 2), whole=True)
            say()
        if any(group.features for group in self.clustering.groups):
            say("Figures are the group's mean ± spread, or its share; overall is for all rows.")
        if any("usually" in f.text for g in self.clustering.groups for f in g.highlights):
            say("A skewed column has its median instead, and the range of its middle half.")
        if stability := self.clustering.explain_stability():
            say(stability)
        if explanation := self.clustering.explain_k():
            say(explanation)
            say("Give -k to choose the number of groups yourself.")
        if agreement := self._agreement():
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
        return zip(self.clustering.groups, self.census.sizes.tolist(), strict=True)

    def _agreement(self) -> dict[str, Any] | None:
        if not (counts := self.census.counts()):
            return None
        return {
            "label": self.census.label,
            "rows": sum(map(sum, counts)),
            "adjusted_rand_index": adjusted_rand_index(counts),
            "purity": purity(counts),
            "baseline_purity": baseline_purity(counts),
        }

    def _makeup(self, group: Group) -> Iterator[tuple[str, dict[str, int] | str]]:
        """For each carried column, the counts of its values or else its mean in words."""
        schema = self.tree.model.schema
        for feature in (feature for column in schema.columns for feature in column.stated):
            name = str(feature.name)
            summary = group._profile.summary(feature)
            if feature.column == self.census.label and not feature.label:
                yield name, dict(self.census.classes[group.number].most_common())
            elif schema[feature.column].weight == 0:
                is_shown = summary.known or feature.kind.is_counted
                yield name, feature.kind.makeup(summary) if is_shown else "unknown"


def _in_words(makeup: dict[str, int] | str) -> str:
    if isinstance(makeup, str):
        return makeup
    counts = Counter(makeup)
    words = [
        f"{printable(value, 48)} {percent(count / counts.total())}"
        for value, count in counts.most_common(_CLASSES)
    ]
    others = len(counts) - len(words)
    return ", ".join(words + [f"and {others:,} more"] * bool(others)) or "unknown"
