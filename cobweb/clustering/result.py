"""Groups, and the snapshot that holds them."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cobweb.engine import Floats, Ints, Rows
from cobweb.engine.arrays import summaries_of_rows
from cobweb.engine.groups import Centres, losses_of
from cobweb.engine.parallel import for_each_block
from cobweb.joint import JointClassification
from cobweb.schema.columns import Schema
from cobweb.schema.encoding import encode
from cobweb.schema.frames import Row, Table
from cobweb.schema.summaries import Trait
from cobweb.schema.values import Value
from cobweb.support.display import Bar, html_table
from cobweb.support.locks import cached
from cobweb.support.pickling import Versioned
from cobweb.support.text import counted, percent
from cobweb.views.description import Describer
from cobweb.views.profile import Distribution, Profile

_CELLS_PER_BLOCK = 1 << 18
_CLEAR_SCORE = 1.5


class Group(Versioned):
    """Some of the tree's leaves, as they were when it was cut."""

    def __init__(
        self, number: int, describer: Describer, profile: Profile, typical: Profile, concepts: Ints
    ) -> None:
        self.number = number  # its place in `Clustering.groups`, and what `predict` gives
        self.size = profile.rows
        self.share = profile.rows / describer.overall.rows
        self._describer, self._profile, self._typical = describer, profile, typical
        self._concepts = concepts

    def _state(self) -> dict[str, Any]:
        profiles = (self._describer.overall, self._profile, self._typical)
        states = [profile.state() for profile in profiles]
        return {"number": self.number, "profiles": states, "concepts": self._concepts}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        overall, own, typical = (Profile(**profile) for profile in state["profiles"])
        return cls(state["number"], Describer(overall), own, typical, state["concepts"])

    @cached
    def name(self) -> str:
        """A few words: "high body_mass_g, island Biscoe"."""
        return self._describer.name(self._profile)

    @cached
    def description(self) -> str:
        return self._describer.describe(self._profile)

    @property
    def features(self) -> list[Trait]:
        """What sets the group apart, the strongest first."""
        return self._describer.traits(self._profile)

    @property
    def typical_row(self) -> dict[Hashable, Value]:
        """The learned row that fits the group best; in a capped tree, its leaf's usual values."""
        return self._typical.usual_row()

    @cached
    def concepts(self) -> tuple[int, ...]:
        """The ids of the highest concepts that lie wholly in the group, largest first."""
        return tuple(self._concepts.tolist())

    def distribution(self, column: Hashable) -> Distribution:
        """The group's make-up by any column, carried or not."""
        return self._profile.distribution(self._profile.schema[column])

    @property
    def makeup(self) -> dict[Hashable, Distribution]:
        """The group's make-up by each carried column."""
        carried = (column for column in self._profile.schema.columns if column.weight == 0)
        return {column.name: self._profile.distribution(column) for column in carried}

    def __repr__(self) -> str:
        return f"<Group {self.number}, {counted(self.size, 'row')}: {self.description}>"


@dataclass(frozen=True)
class Predictor:
    schema: Schema
    origins: Floats
    centres: Centres
    order: Ints  # each group's place in the centres
    sharpness: float  # nats of log probability for each unit of loss
    bounds: Floats  # [lowest | highest, position]: a number beyond them counts as the nearer

    def encode(self, table: Table) -> Rows:
        carried = [column.name for column in self.schema.columns if column.weight == 0]
        return encode(self.schema, table, learning=False, skip=carried)

    def judge(self, rows: Rows) -> tuple[Ints, Floats]:
        """Each row's best group, and [row, group]: log2 of their joint probability."""
        rows = rows._replace(numbers=rows.numbers.clip(*self.bounds[:, : rows.numbers.shape[1]]))
        losses = losses_of(summaries_of_rows(rows, self.origins), self.centres)
        numbers = np.zeros(losses.shape[1], np.int64)
        numbers[self.order] = np.arange(len(self.order))
        least = np.minimum(losses.min(axis=1, keepdims=True), 0)  # a set can gain a little
        bits = np.minimum(losses[:, self.order] - least, 1e290) * self.sharpness / math.log(2)
        return numbers[losses.argmin(axis=1)], -bits - math.log2(len(self.order))

    def probabilities(self, rows: Rows) -> Floats:
        best, joints = self.judge(rows)
        odds = np.exp2(joints - joints.max(axis=1, keepdims=True))
        # The group that `predict` gives stays ahead in an exact tie.
        odds[np.arange(len(odds)), best] = 1 + 1e-14
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


class Clustering(Versioned):
    """Flat groups cut from a tree. Later learning leaves them alone."""

    def __init__(self, groups: list[Group], predictor: Predictor, scores: dict[int, float]) -> None:
        self.groups = tuple(groups)  # largest first
        self.scores = scores  # for each k that `cut()` considered; empty if k was given
        self._predictor = predictor

    def _state(self) -> dict[str, Any]:
        predictor = vars(self._predictor) | {"centres": self._predictor.centres._asdict()}
        return {"groups": list(self.groups), "predictor": predictor, "scores": self.scores}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        # Arrays that come from a read-only buffer would make the kernel compile again.
        arrays = {name: np.array(array) for name, array in state["predictor"]["centres"].items()}
        predictor = Predictor(**state["predictor"] | {"centres": Centres(**arrays)})
        return cls(state["groups"], predictor, state["scores"])

    @property
    def k(self) -> int:
        return len(self.groups)

    def __len__(self) -> int:
        return len(self.groups)

    def predict(self, table: Table) -> Ints:
        """Each row's group, from 0 to k - 1."""
        rows = self._predictor.encode(table)
        groups = np.empty(len(rows.numbers), np.int64)

        def task(part: Rows, block: slice) -> None:
            groups[block] = self._predictor.judge(part)[0]

        for_each_block(rows, _CELLS_PER_BLOCK, task)
        return groups

    def predict_proba(self, table: Table) -> Floats:
        """[row, group]: P(group | row)."""
        rows = self._predictor.encode(table)
        probabilities = np.empty((len(rows.numbers), self.k))

        def task(part: Rows, block: slice) -> None:
            probabilities[block] = self._predictor.probabilities(part)

        for_each_block(rows, _CELLS_PER_BLOCK, task)
        return probabilities

    def _best(self, rows: Rows) -> tuple[Ints, Floats]:
        """Each row's group and that group's probability, in little memory however large k is.

        The rows are those of the tree as it was when it was cut.
        """
        groups, best = np.empty(len(rows.numbers), np.int64), np.empty(len(rows.numbers))

        def task(part: Rows, block: slice) -> None:
            probabilities = self._predictor.probabilities(part)
            groups[block], best[block] = probabilities.argmax(axis=1), probabilities.max(axis=1)

        for_each_block(rows, _CELLS_PER_BLOCK * 32 // (32 + self.k), task)
        return groups, best

    def classify(self, row: Row) -> JointClassification[int]:
        """The groups' numbers, ranked for one row."""
        (best,), (joints,) = self._predictor.judge(self._predictor.encode([row]))
        ranked = sorted(range(self.k), key=lambda group: (-joints[group], group != best))
        return JointClassification(ranked, joints[ranked])

    def __repr__(self) -> str:
        rows = sum(group.size for group in self.groups)
        return f"<Clustering of {counted(rows, 'row')} in {counted(self.k, 'group')}>"

    def __str__(self) -> str:
        lines = [
            f"{g.number}: {counted(g.size, 'row')} ({percent(g.share)}), {g.description}"
            for g in self.groups
        ]
        return "\n".join([*lines, self.explain_k()] if self.scores else lines)

    def _repr_html_(self) -> str:
        rows = [(g.number, f"{g.size:,}", Bar(g.share), g.name, g.description) for g in self.groups]
        header = ("group", "rows", "share", "name", "what sets it apart")
        return html_table(repr(self)[1:-1], header, rows, self.explain_k())

    def explain_k(self) -> str:
        """How the chosen k and those near it scored; empty if k was given."""
        if not self.scores:
            return ""
        if self.k == 1:
            return "One group: no split into more did clearly better than it would on noise."
        nearby = [k for k in self.scores if k > 1 and abs(k - self.k) <= 3]
        listed = ", ".join(f"k={k} {self.scores[k]:.1f}" for k in nearby)
        doubt = ", though no number stands out" if self.scores[self.k] < _CLEAR_SCORE else ""
        return f"Chose {self.k} groups{doubt}. Scores, higher is clearer: {listed}."
