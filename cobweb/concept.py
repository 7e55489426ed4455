"""One node of the tree, as users see it."""

from collections.abc import Hashable

import numpy as np

from .description import Describer, Feature
from .distributions import Distribution, Profile
from .graph import ConceptGraph, index_of
from .kernel.layout import ROOT
from .model import Model
from .text import counted


class Concept:
    """A live view: it follows learning, and raises KeyError once its concept is gone."""

    def __init__(self, model: Model, graph: ConceptGraph, concept_id: int) -> None:
        self._model, self._graph, self.id = model, graph, concept_id

    @property
    def count(self) -> int:
        """The rows at or below this concept."""
        return int(self._graph.nodes[self.id]["count"])

    @property
    def parent(self) -> "Concept | None":
        return next(map(self._other, self._graph.pred[self.id]), None)

    @property
    def children(self) -> tuple["Concept", ...]:
        """Largest first."""
        with self._model.lock:
            children = map(self._other, self._graph.succ[self.id])
            return tuple(sorted(children, key=lambda child: -child.count))

    @property
    def is_leaf(self) -> bool:
        return self.id != ROOT and not self._graph.succ[self.id]

    @property
    def path(self) -> tuple[int, ...]:
        """Ids, from the root down to this concept."""
        path = [self.id]
        with self._model.lock:
            while path[-1] != ROOT:
                path += self._graph.pred[path[-1]]
        return tuple(reversed(path))

    @property
    def distributions(self) -> dict[Hashable, Distribution]:
        """`Shares` for each nominal column and a `Normal` for each of the others."""
        with self._model.lock:
            return self._profile().distributions()

    def distribution(self, column: Hashable) -> Distribution:
        with self._model.lock:
            return self._profile().distribution(self._model.schema[column])

    def features(self) -> list[Feature]:
        """What sets this concept apart from all rows, the strongest first."""
        with self._model.lock:
            return describer_of(self._model).features(self._profile())

    def describe(self, limit: int = 3) -> str:
        """The strongest `limit` features, in words."""
        with self._model.lock:
            return describer_of(self._model).describe(self._profile(), limit)

    def _profile(self) -> Profile:
        return Profile.of(self._model, index_of(self._model, self.id))

    def _other(self, concept_id: int) -> "Concept":
        return Concept(self._model, self._graph, concept_id)

    def __index__(self) -> int:
        return self.id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Concept) and (other._model, other.id) == (self._model, self.id)

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        if self.id not in self._graph:
            return f"<Concept {self.id}, no longer in the tree>"
        return f"<Concept {self.id}, {counted(self.count, 'row')}: {self.describe()}>"


def describer_of(model: Model) -> Describer:
    return model.remembered("describer", lambda: Describer(Profile.of(model, ROOT)))


def most_informative(model: Model, path: tuple[int, ...]) -> int:
    """The concept below the root with the highest P(C) · (its score - the root's)."""
    indexes = np.array([index_of(model, concept_id) for concept_id in path])
    terms, counts = model.hierarchy.terms(indexes), model.hierarchy.store.concepts["count"][indexes]
    gains = terms[1:] - counts[1:] * terms[0] / counts[0]
    return path[1 + int(np.argmax(gains))]
