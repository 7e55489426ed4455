"""What `cobweb cluster` found, for people and as JSON."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from cobweb.cli import terminal
from cobweb.cli.assign import GroupCounts
from cobweb.cli.inputs import roles
from cobweb.cli.outline import Outline
from cobweb.clustering import Clustering, Group
from cobweb.clustering.outcomes import Outcome
from cobweb.clustering.outline import size_heading
from cobweb.files.source import Source
from cobweb.metrics import adjusted_rand_index, baseline_purity, purity
from cobweb.model import Model
from cobweb.parse.words import spelling
from cobweb.support.text import counted, percent


@dataclass(frozen=True)
class ClusterReport:
    """What `cobweb cluster` prints."""

    model: Model
    source: Source
    clustering: Clustering  # as it may be shown
    counts: GroupCounts
    depth: int
    shows_rows: bool

    @cached_property
    def _outline(self) -> Outline:
        counts = self.counts
        classes = counts.classes if self.shows_rows else counts.shared_classes()
        return Outline(self.clustering, self.depth, counts.sizes, counts.label, classes)

    def as_json(self) -> dict[str, Any]:
        clustering = self.clustering
        groups = [
            self._group_as_json(group) | {"makeup": dict(self._outline.makeup(group))}
            for group in clustering.groups
        ]
        return {
            size_heading(clustering.groups[0]): self._outline.rows,
            "columns": roles(self.model, self.source),
            "left_out": self.model.schema.left_out,
            "k": clustering.k,
            "scores": {k: round(score, 4) for k, score in clustering.scores.items()},
            "other_choices": clustering.other_choices,
            "are_distinct": clustering.are_distinct,
            "restated_column": clustering.restated_column,
            "caveats": clustering.caveats(),
            "families": [family._asdict() for family in clustering.families],
            "groups": groups,
            "agreement": self._agreement(),
        }

    def _group_as_json(self, group: Group) -> dict[str, Any]:
        size = self.counts.sizes[group.label]
        return {
            "number": group.number,
            "label": group.label,
            "size": size,
            "share": size / self._outline.rows,
            "name": group.name,
            "outcomes": list(map(_outcome_as_json, self._outline.outcomes(group))),
            **({"conditions": group.conditions} if group.conditions else {}),
            "description": group.description,
            "stability": None if group.stability is None else round(group.stability, 4),
            "subgroups": list(map(self._group_as_json, self._outline.subgroups_of(group))),
        }

    def print(self, stderr: bool) -> None:
        self._outline.print(stderr)
        if explanation := self.clustering.explain_k():
            terminal.say(explanation, stderr=stderr)
            terminal.say("Give -k to choose the number of groups yourself.", stderr=stderr)
        self._print_agreement(stderr)

    def _print_agreement(self, stderr: bool) -> None:
        agreement = self._agreement()
        if agreement is None:
            return
        say = partial(terminal.say, stderr=stderr)
        say()
        basis = f"over {counted(agreement['rows'], 'row')}" if "rows" in agreement else "by weight"
        say(f"Agreement with {agreement['label']}, which the grouping did not use, {basis}:")
        index = f"adjusted Rand index {agreement['adjusted_rand_index']:z.2f}"
        say(f"{index} (1 is a perfect match, 0 is chance)", "  ")
        share = percent(agreement["purity"])
        say(f"purity {share} (rows that have their group's commonest value)", "  ")
        baseline = percent(agreement["baseline_purity"])
        say(f"against {baseline} with no groups (the share of the commonest value)", "    ")

    def _agreement(self) -> dict[str, Any] | None:
        """How well the groups match the label, if there is one."""
        table = self.counts.contingency()
        if not table:
            return None
        return {
            "label": self.counts.label,
            size_heading(self.clustering.groups[0]): sum(map(sum, table)),
            "adjusted_rand_index": adjusted_rand_index(table),
            "purity": purity(table),
            "baseline_purity": baseline_purity(table),
        }


def _outcome_as_json(outcome: Outcome) -> dict[str, Any]:
    """Its class is spelt as in `makeup`."""
    return outcome._asdict() | {"value": None if outcome.value is None else spelling(outcome.value)}
