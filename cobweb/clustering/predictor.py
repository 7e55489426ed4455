"""Putting rows into the groups of a mixture."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cobweb.engine import Floats, Ints, Rows, Summaries
from cobweb.engine.arrays import summaries_of_rows
from cobweb.mixture.model import Mixture, likeliest
from cobweb.schema.encode import encode
from cobweb.schema.schema import Schema
from cobweb.tables.frames import Table


@dataclass(frozen=True)
class GroupPredictor:
    schema: Schema
    origins: Floats
    mixture: Mixture
    order: Ints  # each group's place in the mixture

    def state(self) -> dict[str, Any]:
        return {
            "schema": self.schema,
            "origins": self.origins,
            "mixture": self.mixture.state(),
            "order": self.order,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        mixture = Mixture.from_state(state["mixture"])
        return cls(state["schema"], state["origins"], mixture, state["order"])

    def encode(self, table: Table) -> Rows:
        carried = [column.name for column in self.schema.columns if column.weight == 0]
        return encode(self.schema, table, learning=False, skip=carried)

    def losses(self, summaries: Summaries) -> Floats:
        """[summary, group], with the groups in the order of their numbers."""
        return self.mixture.losses(summaries)[:, self.order]

    def judge(self, rows: Rows) -> tuple[Ints, Floats]:
        """Each row's best group, and [row, group]: log2 of their joint probability."""
        losses = self.mixture.losses(summaries_of_rows(rows, self.origins))
        used = np.sort(self.order)
        numbers = np.argsort(self.order)[likeliest(losses[:, used])]
        losses = np.minimum(losses[:, self.order], 1e290)
        least = np.minimum(losses.min(axis=1, keepdims=True), 0)  # a density may pass 1
        return numbers, (least - losses) / math.log(2)

    def probabilities(self, rows: Rows) -> Floats:
        best, joints = self.judge(rows)
        odds = np.exp2(joints - joints.max(axis=1, keepdims=True))
        # The group that `predict` gives stays ahead in a tie.
        odds[np.arange(len(odds)), best] = 1 + 1e-14
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))
