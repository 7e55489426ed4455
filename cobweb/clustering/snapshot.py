"""What a `Clustering` holds: its groups by label, and the copies that are made of them."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from cobweb.clustering import serialise
from cobweb.clustering.group import Group
from cobweb.clustering.outline import (
    Family,
)
from cobweb.clustering.predictor import GroupPredictor, Nodes
from cobweb.clustering.shared import for_own_use, profiles_of, shared_groups, shared_predictor
from cobweb.clustering.surrogates import Surrogates
from cobweb.clustering.warm_start import profiles_by_node, with_nodes
from cobweb.engine import Ints
from cobweb.errors import CobwebError
from cobweb.mixture.selection import other_choices
from cobweb.privacy.sharing import OTHER
from cobweb.support.versions import Versioned
from cobweb.views.sharing import Filter, SharingFilter

DEEPEST = 1000  # levels of groups


class Snapshot(Versioned):
    """Groups, with the predictor that places rows in them."""

    def __init__(
        self,
        groups: Sequence[Group],
        predictor: GroupPredictor,
        surrogates: Surrogates,
        scores: dict[int, float],
        are_distinct: bool | None,
        possible_codes: Sequence[Hashable] = (),
    ) -> None:
        self.groups = tuple(groups)
        self.scores = scores
        self.other_choices = other_choices(scores, len(groups))
        self.are_distinct = are_distinct
        self.families: tuple[Family, ...] = ()
        self._possible_codes = tuple(possible_codes)
        self._predictor = predictor
        self._surrogates = surrogates

    @property
    def k(self) -> int:
        """The number of groups, not counting subgroups."""
        return len(self.groups)

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, label: int | str) -> Group:
        for group, _ in self._with_nodes():
            if group.label == str(label):
                return group
        raise CobwebError(
            f"there is no group {label!r}; the groups are 0 to {self.k - 1}, "
            "and `subgroups` lists the parts of each"
        )

    def __iter__(self) -> Iterator[Group]:
        return iter(self.groups)

    def _with_nodes(self) -> Iterator[tuple[Group, Nodes]]:
        return with_nodes(self._predictor, self.groups, self._predictor.members)

    def _down_to(self, depth: int = DEEPEST) -> tuple[list[Group], Ints]:
        """The groups of so many levels and, by node, the place of the deepest that holds it."""
        shown = [pair for pair in self._with_nodes() if pair[0].label.count(".") < depth]
        holders = self._predictor.holders([nodes for _, nodes in shown])
        return [group for group, _ in shown], holders

    def _recount(self, sizes: Mapping[str, float]) -> None:
        """Take the sizes, by label, that the tree's own rows get. A cap has pooled those rows."""
        total = sum(sizes.get(group.label, 0) for group in self.groups)
        if np.isclose(total, self.groups[0]._overall.weight, rtol=1e-11, atol=0):
            for group, _ in self._with_nodes():
                group.size = sizes.get(group.label, group.size)

    # Copies

    def _with_groups(self, groups: Sequence[Group], members: Sequence[Nodes]) -> Self:
        copies = [group._numbered(number) for number, group in enumerate(groups)]
        doubts = self.are_distinct, self._possible_codes
        if tuple(members) != self._predictor.members:
            predictor = replace(self._predictor, members=tuple(members))
            surrogates = self._surrogates.for_groups(predictor, copies)
            return type(self)(copies, predictor, surrogates, {}, *doubts)
        same = type(self)(copies, self._predictor, self._surrogates, self.scores, *doubts)
        same.other_choices = self.other_choices
        same.families = self.families
        return same

    def _filter(self, rows: bool, pool: str = OTHER) -> Filter:
        """What may be shown beside these groups: with `rows`, everything."""
        profiles = profiles_of(self.groups)
        if rows:
            return Filter(profiles[0])
        schema = self._predictor.schema
        landmarks = self._surrogates.usual_fit.landmarks_in(schema) if schema.with_vectors else {}
        return SharingFilter(profiles, pool, {name: of.points for name, of in landmarks.items()})

    def _through(self, sharing: Filter) -> Self:
        """The copy from which an output is made. It has only what the filter lets through."""
        shown = object.__new__(type(self))
        vars(shown).update(vars(self))
        if sharing.shows_rows:
            shown.groups = tuple(map(for_own_use, self.groups))
            return shown
        shown.groups = tuple(shared_groups(self.groups, sharing))
        shown._predictor = self._predictor_through(sharing)
        return shown

    def _predictor_through(self, sharing: Filter) -> GroupPredictor:
        if sharing.shows_rows:
            return self._predictor
        profiles = profiles_by_node(self._predictor, self._with_nodes())
        return shared_predictor(self._predictor, profiles, self.groups[0]._overall, sharing)

    def _shown(self, rows: bool) -> Self:
        return self._through(self._filter(rows))

    # As plain state

    def _to_json(self) -> dict[str, Any]:
        self._surrogates.complete()
        return serialise.to_json(self._state())

    def _state(self) -> dict[str, Any]:
        return {
            "groups": list(self.groups),
            "predictor": self._predictor.state(),
            "scores": self.scores,
            "other_choices": self.other_choices,
            "are_distinct": self.are_distinct,
            "possible_codes": self._possible_codes,
            "families": [[name, list(numbers)] for name, numbers in self.families],
            "digest": self._surrogates.state(),
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        groups = state["groups"]
        predictor = GroupPredictor.from_state(state["predictor"])
        surrogates = Surrogates(predictor, groups, None, state["digest"])
        doubts = state["are_distinct"], state["possible_codes"]
        clustering = cls(groups, predictor, surrogates, state["scores"], *doubts)
        clustering.other_choices = state["other_choices"]
        clustering.families = tuple(Family(name, tuple(n)) for name, n in state["families"])
        return clustering
