"""Putting rows into groups and subgroups.

A row goes to its likeliest component of the top mixture, then to the likeliest of the mixture that
divides that component, and so on. The components of all these mixtures are the *nodes*. They are
numbered in one run: the top mixture's first, and then each division's.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import NONE, Floats, Ints, Rows, Summaries
from cobweb.engine.arrays import picked, summaries_of_rows
from cobweb.engine.parallel import for_each_block
from cobweb.mixture.model import Mixture, likeliest
from cobweb.mixture.walls import Walls
from cobweb.schema.encode import encode
from cobweb.schema.schema import Schema
from cobweb.support.locks import cached
from cobweb.tables.frames import Table

Nodes = tuple[int, ...]  # those that make up one group; several only if it was merged

_CELLS_PER_BLOCK = 1 << 18
_HUGE = 1e290  # nats; a larger loss would overflow when added to others


class Division(NamedTuple):
    node: int
    mixture: Mixture  # of that node's subgroups, in the order of their numbers


class Routes(NamedTuple):
    """Each is [summary, node]."""

    is_reached: NDArray[np.bool_]
    losses: Floats  # minus the log of the joint probability
    regrets: Floats  # the same, but that a subgroup adds only how far it lies behind the best


@dataclass(frozen=True)
class GroupPredictor:
    schema: Schema
    origins: Floats
    mixture: Mixture
    members: tuple[Nodes, ...]  # by group
    divisions: tuple[Division, ...] = ()  # a parent's comes before its children's
    # For each of the schema's slots, that of the divisions, in which rare values are one.
    narrowed_slots: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    def state(self) -> dict[str, Any]:
        return {
            "schema": self.schema,
            "origins": self.origins,
            "mixture": self.mixture.state(),
            "walls": self.mixture.walls and self.mixture.walls.state(),
            "members": [list(nodes) for nodes in self.members],
            "divisions": [[node, mixture.state()] for node, mixture in self.divisions],
            "narrowed_slots": self.narrowed_slots,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        mixture = Mixture.from_state(state["mixture"])
        if state.get("walls"):
            walls = Walls.from_state(state["walls"], state["schema"], state["origins"])
            if walls.k != mixture.k:
                raise ValueError("the groups do not fit their questions")
            mixture = mixture._replace(walls=walls)
        return cls(
            state["schema"],
            state["origins"],
            mixture,
            tuple(map(tuple, state["members"])),
            tuple(Division(node, Mixture.from_state(each)) for node, each in state["divisions"]),
            np.asarray(state["narrowed_slots"], np.int64),
        )

    @property
    def ranges(self) -> Floats:
        """[lowest | highest, position], or the fences of a column with outliers."""
        bounds = self.mixture.bounds
        return np.asarray(np.array([bounds.low, bounds.high]) + self.origins)

    @cached
    def children(self) -> dict[int, range]:
        """For each node that is divided."""
        children = {}
        first = self.mixture.k
        for node, mixture in self.divisions:
            children[node] = range(first, first + mixture.k)
            first += mixture.k
        return children

    @cached
    def parents(self) -> list[int]:
        """By node; NONE in the top mixture."""
        below = [node for node, mixture in self.divisions for _ in range(mixture.k)]
        return [NONE] * self.mixture.k + below

    @property
    def is_edited(self) -> bool:
        """Whether groups have been split or merged."""
        return any(len(nodes) > 1 or nodes[0] >= self.mixture.k for nodes in self.members)

    @cached
    def top_nodes(self) -> list[int]:
        """The top mixture's components that have rows, in the order of the groups."""
        return list({self.lineage(node)[0]: None for nodes in self.members for node in nodes})

    def lineage(self, node: int) -> list[int]:
        """The nodes on the way to this one, from the top."""
        parent = self.parents[node]
        return [node] if parent == NONE else [*self.lineage(parent), node]

    def parts_of(self, nodes: Nodes) -> Iterator[Nodes]:
        """The nodes of each of a group's subgroups."""
        parts = nodes if len(nodes) > 1 else self.children.get(nodes[0], ())
        return ((node,) for node in parts)

    def encode(self, table: Table) -> Rows:
        carried = [column.name for column in self.schema.columns if column.weight == 0]
        return encode(self.schema, table, learning=False, skip=carried)

    def narrowed(self, summaries: Summaries) -> Summaries:
        return summaries._replace(slots=self.narrowed_slots[summaries.slots].astype(np.int32))

    def routes(self, summaries: Summaries, *, to_subgroups: bool = False) -> Routes:
        """Follow some rows as far as their groups or, if asked, all the way."""
        divisions = self.divisions if to_subgroups or self.is_edited else ()
        shape = len(summaries.sizes), len(self.parents) if divisions else self.mixture.k
        rows = np.arange(shape[0])
        is_reached = np.zeros(shape, bool)
        losses = np.empty(shape)
        losses[:, : self.mixture.k] = np.minimum(self.mixture.losses(summaries), _HUGE)
        used = np.sort(self.top_nodes)
        is_reached[rows, used[likeliest(losses[:, used])]] = True
        regrets = losses.copy() if divisions else losses
        narrowed = self.narrowed(summaries) if divisions else summaries
        for node, mixture in divisions:
            children = self.children[node]
            own = np.minimum(mixture.losses(narrowed), _HUGE)
            is_reached[rows, children.start + likeliest(own)] = is_reached[:, node]
            own -= own.min(axis=1, keepdims=True)
            regrets[:, children] = regrets[:, [node]] + own
            own += np.log(np.exp(-own).sum(axis=1, keepdims=True))
            losses[:, children] = losses[:, [node]] + own
        return Routes(is_reached, losses, regrets)

    def deepest_nodes(self, summaries: Summaries) -> Ints:
        """Where `routes` ends for each. It is quicker, as a division sees only its own rows."""
        used = np.sort(self.top_nodes)
        nodes = used[likeliest(np.minimum(self.mixture.losses(summaries), _HUGE)[:, used])]
        narrowed = self.narrowed(summaries) if self.divisions else summaries
        for node, mixture in self.divisions:
            places = np.flatnonzero(nodes == node)
            if len(places):
                losses = np.minimum(mixture.losses(picked(narrowed, places)), _HUGE)
                nodes[places] = self.children[node].start + likeliest(losses)
        return np.asarray(nodes)

    def holders(self, members: Sequence[Nodes]) -> Ints:
        """By node: the place of the last of these groups that holds it, or NONE."""
        places = np.full(len(self.parents), NONE)
        for place, nodes in enumerate(members):
            places[list(nodes)] = place
        for node, parent in enumerate(self.parents):
            if places[node] == NONE and parent != NONE:
                places[node] = places[parent]
        return places

    def losses(self, summaries: Summaries) -> Floats:
        """[summary, group]. A summary's own group has the least."""
        return np.asarray(self._by_group(np.minimum, self.routes(summaries).regrets))

    def judge(self, rows: Rows) -> tuple[Ints, Floats]:
        """Each row's group, and [row, group]: log2 of their joint probability."""
        routes = self.routes(summaries_of_rows(rows, self.origins))
        groups = self._by_group(np.logical_or, routes.is_reached).argmax(axis=1)
        joints = self._by_group(np.logaddexp, -routes.losses)
        highest = joints.max(axis=1)
        # Where splitting or merging has put another group ahead, the row's own draws level.
        joints[np.arange(len(groups)), groups] = highest
        joints -= np.maximum(highest, 0)[:, None]  # a density may pass 1
        return groups, joints / math.log(2)

    def probabilities(self, rows: Rows) -> Floats:
        best, joints = self.judge(rows)
        odds = np.exp2(joints - joints.max(axis=1, keepdims=True))
        # The group that `predict` gives stays ahead in a tie.
        odds[np.arange(len(odds)), best] = 1 + 1e-14
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def _by_group(self, combine: np.ufunc, by_node: NDArray[Any]) -> Any:
        nodes = [node for group in self.members for node in group]
        if len(nodes) == len(self.members):
            return by_node[:, nodes]
        starts = np.cumsum([0, *map(len, self.members[:-1])])
        return combine.reduceat(by_node[:, nodes], starts, axis=1)

    # Many rows, a block at a time

    def predict(self, rows: Rows) -> Ints:
        groups = np.empty(len(rows.numbers), np.int64)

        def task(part: Rows, block: slice) -> None:
            groups[block] = self.judge(part)[0]

        for_each_block(rows, _CELLS_PER_BLOCK, task)
        return groups

    def predict_proba(self, rows: Rows) -> Floats:
        probabilities = np.empty((len(rows.numbers), len(self.members)))

        def task(part: Rows, block: slice) -> None:
            probabilities[block] = self.probabilities(part)

        for_each_block(rows, _CELLS_PER_BLOCK, task)
        return probabilities

    def predict_best(self, rows: Rows) -> tuple[Ints, Floats]:
        """Each row's group and that group's probability, in little memory however large k is."""
        groups = np.empty(len(rows.numbers), np.int64)
        best = np.empty(len(rows.numbers))

        def task(part: Rows, block: slice) -> None:
            probabilities = self.probabilities(part)
            groups[block] = probabilities.argmax(axis=1)
            best[block] = probabilities.max(axis=1)

        for_each_block(rows, _CELLS_PER_BLOCK * 32 // (32 + len(self.members)), task)
        return groups, best

    def predict_nodes(self, rows: Rows) -> Ints:
        """Each row's deepest node."""
        nodes = np.empty(len(rows.numbers), np.int64)

        def task(part: Rows, block: slice) -> None:
            nodes[block] = self.deepest_nodes(summaries_of_rows(part, self.origins))

        for_each_block(rows, _CELLS_PER_BLOCK, task)
        return nodes
