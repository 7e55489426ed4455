"""Groups, and the snapshot that holds them."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cobweb.clustering.choosing import GOOD_SCORE
from cobweb.clustering.mixture import Mixture, likeliest
from cobweb.clustering.naming import Words
from cobweb.engine import Floats, Ints, Rows
from cobweb.engine.arrays import summaries_of_rows
from cobweb.engine.parallel import for_each_block
from cobweb.joint import JointClassification
from cobweb.schema.columns import Schema
from cobweb.schema.encoding import encode
from cobweb.schema.frames import Row, Table
from cobweb.schema.values import Value
from cobweb.support.display import Bar, html_table
from cobweb.support.locks import cached
from cobweb.support.pickling import Versioned
from cobweb.support.text import counted, percent
from cobweb.views.profile import Distribution, Profile

_CELLS_PER_BLOCK = 1 << 18
SHAKY = 0.6  # a stability below which a group may be an accident of the sample


class Group(Versioned):
    """Some of the tree's leaves, as they were when it was cut."""

    def __init__(
        self,
        number: int,
        words: Words,
        profiles: Sequence[Profile],  # of all rows, of the group, and of its typical leaf
        concepts: Ints,
        stability: Callable[[], float | None],
    ) -> None:
        self._overall, self._profile, self._typical = profiles
        self.number = number  # its place in `Clustering.groups`, and what `predict` gives
        self.size = self._profile.rows
        self.share = self.size / self._overall.rows
        self.name = words.name  # "high body_mass_g, island Biscoe"
        self.description = words.description
        self.features = words.traits  # what sets the group apart, the strongest first
        self.highlights = words.highlights  # the few that the description cites
        self._concepts, self._stability = concepts, stability

    def _state(self) -> dict[str, Any]:
        return {
            "number": self.number,
            "words": [self.name, self.description, self.features, self.highlights],
            "profiles": [each.state() for each in (self._overall, self._profile, self._typical)],
            "concepts": self._concepts,
            "stability": self.stability,
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        words, profiles = Words(*state["words"]), [Profile(**each) for each in state["profiles"]]
        stability = state["stability"]
        return cls(state["number"], words, profiles, state["concepts"], lambda: stability)

    @property
    def stability(self) -> float | None:
        """From 0 to 1: how well the group is found again when the rows are resampled.

        It is worked out when first asked for. A group from a pickle of format 1 has None.
        """
        return self._stability()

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
    mixture: Mixture
    order: Ints  # each group's place in the mixture

    def encode(self, table: Table) -> Rows:
        carried = [column.name for column in self.schema.columns if column.weight == 0]
        return encode(self.schema, table, learning=False, skip=carried)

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


class Clustering(Versioned):
    """Flat groups cut from a tree. Later learning leaves them alone."""

    def __init__(
        self, groups: list[Group], predictor: Predictor, scores: dict[int, float], others: list[int]
    ) -> None:
        self.groups = tuple(groups)  # largest first
        self.scores = scores  # for each k that `cut()` considered; empty if k was given
        self.other_choices = others  # of k that also did well, the best first
        self._predictor = predictor

    def _state(self) -> dict[str, Any]:
        return {
            "groups": list(self.groups),
            "predictor": vars(self._predictor) | {"mixture": self._predictor.mixture.state()},
            "scores": self.scores,
            "other_choices": self.other_choices,
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        mixture = Mixture.from_state(state["predictor"]["mixture"])
        predictor = Predictor(**state["predictor"] | {"mixture": mixture})
        return cls(state["groups"], predictor, state["scores"], state["other_choices"])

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
        return "\n".join(filter(None, [*lines, self.explain_stability(), self.explain_k()]))

    def _repr_html_(self) -> str:
        rows = [(g.number, f"{g.size:,}", Bar(g.share), g.name, g.description) for g in self.groups]
        header = ("group", "rows", "share", "name", "what sets it apart")
        notes = f"{self.explain_stability()} {self.explain_k()}".strip()
        return html_table(repr(self)[1:-1], header, rows, notes)

    def explain_stability(self) -> str:
        """How well the groups come back when the rows are resampled; empty for one group."""
        found = {
            group.number: each for group in self.groups if (each := group.stability) is not None
        }
        if len(found) < 2:
            return ""
        listed = ", ".join(f"{each:.2f}" for each in found.values())
        shaky = ", ".join(str(number) for number, each in found.items() if each < SHAKY)
        doubt = f" May be chance: {'groups' if ',' in shaky else 'group'} {shaky}." * bool(shaky)
        return f"Stability when rows are resampled, 1 at best: {listed}.{doubt}"

    def explain_k(self) -> str:
        """How the chosen k and those near it scored; empty if k was given."""
        if not self.scores:
            return ""
        if self.k == 1:
            return "One group: no split into more did clearly better than it would on noise."
        nearby = [
            k for k in self.scores if k > 1 and (abs(k - self.k) <= 3 or k in self.other_choices)
        ]
        listed = ", ".join(f"k={k} {self.scores[k]:.1f}" for k in nearby)
        doubt = ", though no number stands out" if self.scores[self.k] < GOOD_SCORE else ""
        others = ", ".join(map(str, self.other_choices))
        also = f" Other good choices: {others}." * bool(others)
        return f"Chose {self.k} groups{doubt}.{also} Scores, higher is clearer: {listed}."
