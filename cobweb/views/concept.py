"""One node of the tree, as users see it."""

from collections.abc import Hashable

import numpy as np

from cobweb.engine import ROOT
from cobweb.model import Model
from cobweb.schema.distributions import Trait
from cobweb.support.text import Bar, counted, html_table
from cobweb.views.description import Describer
from cobweb.views.graph import ConceptGraph, index_of
from cobweb.views.profile import Distribution, Profile


class Concept:
    """A live view: it follows learning, and raises KeyError once its concept is gone."""

    def __init__(self, model: Model, graph: ConceptGraph, concept_id: int) -> None:
        self._model = model
        self._graph = graph
        self.id = concept_id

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

    @property
    def features(self) -> list[Trait]:
        """What sets this concept apart from all rows, the strongest first."""
        with self._model.lock:
            return describer_of(self._model).traits(self._profile())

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

    def _repr_html_(self) -> str | None:
        with self._model.lock:
            if self.id not in self._graph:
                return None
            title = f"Concept {self.id}, {counted(self.count, 'row')}: {self.describe()}"
            rows = [
                (child.id, f"{child.count:,}", Bar(child.count / self.count), child.describe())
                for child in self.children
            ]
            return html_table(title, ("child", "rows", "share", "what sets it apart"), rows)


def describer_of(model: Model) -> Describer:
    return model.remembered("describer", lambda: Describer(Profile.of(model, ROOT)))


def overview_html(root: Concept, title: str) -> str:
    rows = [
        (
            "\u2003" * (len(concept.path) - 2) + str(concept.id),
            f"{concept.count:,}",
            Bar(concept.count / root.count),
            concept.describe(),
        )
        for concept in _largest_below(root, 12)
    ]
    header = ("concept", "rows", "share", "what sets it apart")
    return html_table(
        title, header, rows, "The largest concepts, each above its children." if rows else ""
    )


def _largest_below(root: Concept, limit: int) -> list[Concept]:
    """Up to `limit` of the largest concepts below the root, each followed by those below it."""
    shown: list[Concept] = []
    waiting = list(root.children)
    while waiting and len(shown) < limit:
        shown.append(max(waiting, key=lambda concept: concept.count))
        waiting = [concept for concept in waiting if concept != shown[-1]] + [*shown[-1].children]
    rank = {concept.id: place for place, concept in enumerate(shown)}
    return sorted(shown, key=lambda concept: [rank[step] for step in concept.path[1:]])


def most_informative(model: Model, path: tuple[int, ...]) -> int:
    """The concept below the root with the highest P(C) · (its score - the root's)."""
    indexes = np.array([index_of(model, concept_id) for concept_id in path])
    terms = model.hierarchy.terms(indexes)
    counts = model.hierarchy.sizes(indexes)
    gains = terms[1:] - counts[1:] * terms[0] / counts[0]
    return path[1 + int(np.argmax(gains))]
