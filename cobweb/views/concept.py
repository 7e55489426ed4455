"""One node of the tree, as users see it."""

from collections.abc import Hashable
from typing import cast

import numpy as np

from cobweb.engine import ROOT
from cobweb.model import Model
from cobweb.privacy.sharing import LEAST_ROWS
from cobweb.schema.distributions import Trait
from cobweb.support.text import Bar, count_text, html_table, size_text
from cobweb.views.description import Describer
from cobweb.views.graph import ConceptGraph, index_of
from cobweb.views.profile import Distribution, Profile

OVERVIEW_CONCEPTS = 12


class Concept:
    """A live view of one node of a tree, which summarises the rows below it.

    Get one from ``tree.root``, ``tree[id]`` or `ConceptTree.basic_level`. It changes as the tree
    learns. Learning can also remove the node, and using the view then raises `KeyError`.

    Attributes
    ----------
    id : int
        It stays the same for as long as the concept is in the tree. The root's is 0.
    count : int or float
        The rows at or below this concept or, if they have weights, the sum of those.
    rows : int
        The number of those rows, whatever their weights.
    parent : Concept or None
        None for the root.
    children : tuple of Concept
        The largest first.
    is_leaf : bool
        Whether it has no children. The root is never a leaf.
    path : tuple of int
        Ids, from the root down to this concept.
    distributions : dict
        The `distribution` of every stored column, by name.
    features : list of Trait
        What sets this concept apart from all rows, the strongest first. Each has a `column`, a
        `value`, figures for `inside` and `overall`, a `strength` and a `text`.

    Examples
    --------
    >>> from cobweb import ConceptTree
    >>> tree = ConceptTree().fit([{"colour": "red"}] * 3 + [{"colour": "blue"}])
    >>> concept = tree.root.children[0]
    >>> concept.count, concept.is_leaf, concept.parent == tree.root
    (3, True, True)
    >>> concept.describe()
    'colour red 100%, overall 75%'
    >>> tree.root.distribution("colour")["blue"]
    0.25
    """

    def __init__(self, model: Model, graph: ConceptGraph, concept_id: int) -> None:
        self._model = model
        self._graph = graph
        self.id = concept_id

    @property
    def count(self) -> float:
        """The rows at or below this concept or, if they have weights, the sum of those."""
        return cast(float, self._graph.nodes[self.id]["count"])

    @property
    def rows(self) -> int:
        """The number of rows at or below this concept, whatever their weights."""
        with self._model.lock:
            return int(self._model.hierarchy.sizes(index_of(self._model, self.id)))

    @property
    def parent(self) -> "Concept | None":
        """The concept above this one, or None for the root."""
        parent_id = next(iter(self._graph.pred[self.id]), None)
        return None if parent_id is None else self._view_of(parent_id)

    @property
    def children(self) -> tuple["Concept", ...]:
        """The concepts just below this one, the largest first."""
        with self._model.lock:
            children = map(self._view_of, self._graph.succ[self.id])
            return tuple(sorted(children, key=lambda child: -child.count))

    @property
    def is_leaf(self) -> bool:
        """Whether it has no children. The root is never a leaf."""
        return self.id != ROOT and not self._graph.succ[self.id]

    @property
    def path(self) -> tuple[int, ...]:
        """Ids, from the root down to this concept."""
        path = [self.id]
        with self._model.lock:
            while path[-1] != ROOT:
                (parent_id,) = self._graph.pred[path[-1]]
                path.append(parent_id)
        return tuple(reversed(path))

    @property
    def distributions(self) -> dict[Hashable, Distribution]:
        """The `distribution` of every stored column, by name."""
        with self._model.lock:
            return self._profile().distributions()

    def distribution(self, column: Hashable) -> Distribution:
        """The values that this concept's rows have in one column.

        Parameters
        ----------
        column : hashable
            The name of a stored column.

        Returns
        -------
        Shares, Normal or dict
            For a nominal column, a set or a text, a mapping from each value to its share of the
            rows, which also has `count(value)`. The shares of a set or a text are of the rows that
            have that cell. For others, an object with `count`, `mean` and `std`, in seconds for
            dates and in ranks for ordinal levels. A column of several labelled features gives a
            dict of those.
        """
        with self._model.lock:
            return self._profile().distribution(self._model.schema[column])

    @property
    def features(self) -> list[Trait]:
        """What sets this concept apart from all rows, the strongest first."""
        with self._model.lock:
            return self._describer().traits(self._profile())

    def describe(self, limit: int = 3) -> str:
        """Say in words what sets this concept apart from all rows.

        It cites only values that at least five of the concept's rows have, and a twentieth of them.
        A concept of under five rows is described in full, since to ask about it is to ask for its
        rows. Pages, pictures and the command line show no such description by default.
        It never cites a carried column, a constant or an identifier.

        Parameters
        ----------
        limit : int, default=3
            How many of the strongest `features` to cite, at most.

        Returns
        -------
        str
            One line, in which ``±`` is a standard deviation.
        """
        with self._model.lock:
            return self._describer().describe(self._profile(), limit)

    def _describer(self) -> Describer:
        return describer_of(self._model, shows_rows=self.rows < LEAST_ROWS)

    def _profile(self) -> Profile:
        return Profile.of(self._model, index_of(self._model, self.id))

    def _view_of(self, concept_id: int) -> "Concept":
        return Concept(self._model, self._graph, concept_id)

    def __index__(self) -> int:
        return self.id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Concept) and (other._model, other.id) == (self._model, self.id)

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def _size_text(self) -> str:
        with self._model.lock:
            return size_text(self.rows, self.count, self._model.hierarchy.is_survey)

    @property
    def _size_heading(self) -> str:
        return "weight" if self._model.hierarchy.is_survey else "rows"

    def __repr__(self) -> str:
        if self.id not in self._graph:
            return f"<Concept {self.id}, no longer in the tree>"
        return f"<Concept {self.id}, {self._size_text}: {self.describe()}>"

    def _repr_html_(self) -> str | None:
        with self._model.lock:
            if self.id not in self._graph:
                return None
            title = f"Concept {self.id}, {self._size_text}: {self.describe()}"
            rows = [
                (child.id, count_text(child.count), Bar(child.count / self.count), child.describe())
                for child in self.children
            ]
            header = ("child", self._size_heading, "share", "what sets it apart")
            return html_table(title, header, rows)


def describer_of(model: Model, shows_rows: bool = False) -> Describer:
    """The describer that compares with all of this model's rows, as they are now."""
    if shows_rows:
        overall = describer_of(model).overall
        return model.remembered("describer of rows", lambda: Describer(overall, shows_rows=True))
    return model.remembered("describer", lambda: Describer(Profile.of(model, ROOT)))


def overview_html(root: Concept, title: str) -> str:
    """A table of the largest concepts, indented by depth, for a notebook."""
    rows = [
        (
            "\u2003" * (len(concept.path) - 2) + str(concept.id),
            count_text(concept.count),
            Bar(concept.count / root.count),
            concept.describe(),
        )
        for concept in _largest_below(root, OVERVIEW_CONCEPTS)
    ]
    header = ("concept", root._size_heading, "share", "what sets it apart")
    note = "The largest concepts, each above its children." if rows else ""
    return html_table(title, header, rows, note)


def _largest_below(root: Concept, limit: int) -> list[Concept]:
    """Up to `limit` of the largest concepts below the root, each followed by those below it."""
    shown: list[Concept] = []
    frontier = list(root.children)
    while frontier and len(shown) < limit:
        largest = max(frontier, key=lambda concept: concept.count)
        shown.append(largest)
        frontier.remove(largest)
        frontier.extend(largest.children)
    rank = {concept.id: place for place, concept in enumerate(shown)}
    return sorted(shown, key=lambda concept: [rank[step] for step in concept.path[1:]])


def most_informative(model: Model, path: tuple[int, ...]) -> int:
    """The basic level: the concept on a path with the highest P(C) · (its score - the root's)."""
    indexes = np.array([index_of(model, concept_id) for concept_id in path])
    terms = model.hierarchy.terms(indexes)
    counts = model.hierarchy.sizes(indexes)
    gains = terms[1:] - counts[1:] * terms[0] / counts[0]
    return path[1 + int(np.argmax(gains))]
