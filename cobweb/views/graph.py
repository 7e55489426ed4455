"""The hierarchy as a networkx graph that reads the engine as it is now."""

import functools
import numbers
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from typing import Any, NoReturn

import networkx as nx

from cobweb.engine import NONE, ROOT
from cobweb.model import Model
from cobweb.support.text import as_count


def _refuse(*args: Any, **keywords: Any) -> NoReturn:
    raise nx.NetworkXError("the concept graph is read-only; change a copy()")


class _ReadOnlyDict(dict[Any, Any]):
    """A dict that refuses writes, which would be lost. networkx insists on a real dict."""

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


_NO_ATTRIBUTES = _ReadOnlyDict()


class _ById(Mapping[int, _ReadOnlyDict]):
    """Maps each concept's id to whatever `read` makes of its index."""

    def __init__(self, model: Model, read: Callable[[int], _ReadOnlyDict]) -> None:
        self.model = model
        self._read = read

    def __getitem__(self, concept_id: int) -> _ReadOnlyDict:
        with self.model.lock:
            return self._read(index_of(self.model, concept_id))

    def __iter__(self) -> Iterator[int]:
        with self.model.lock:
            return map(int, self.model.hierarchy.every_id())

    def __len__(self) -> int:
        with self.model.lock:
            return len(self.model.hierarchy)

    def __contains__(self, concept_id: object) -> bool:
        hash(concept_id)  # networkx relies on the TypeError that a dict would raise
        try:
            with self.model.lock:
                index_of(self.model, concept_id)
        except KeyError:
            return False
        return True


def _holding_lock(method: Callable[..., Any]) -> Callable[..., Any]:
    """Keep other threads from learning while a method reads the whole graph."""

    @functools.wraps(method)
    def locked(graph: nx.DiGraph, *args: Any, **keywords: Any) -> Any:
        is_live = isinstance(graph._node, _ById)  # a copy is not
        with graph._node.model.lock if is_live else nullcontext():
            return method(graph, *args, **keywords)

    return locked


class ConceptGraph(nx.DiGraph):  # type: ignore[misc]
    """A live, read-only `networkx.DiGraph` of a tree, which is ``tree.graph``.

    The nodes are concept ids, and the root's is 0. Each has the attribute ``"count"``, the rows at
    or below it, or their total weight. An edge leads from each concept to each of its children.

    Any networkx algorithm that only reads a graph can be given this one. A change raises
    `networkx.NetworkXError`. `copy` and pickling give a snapshot that can be changed.
    """

    @classmethod
    def over(cls, model: Model) -> "ConceptGraph":
        """The graph that follows this model."""

        def edges_to(indexes: list[int]) -> _ReadOnlyDict:
            ids = model.hierarchy.ids(indexes).tolist()
            return _ReadOnlyDict(dict.fromkeys(ids, _NO_ATTRIBUTES))

        def attributes(index: int) -> _ReadOnlyDict:
            return _ReadOnlyDict(count=as_count(float(model.hierarchy.weights(index))))

        def successors(index: int) -> _ReadOnlyDict:
            return edges_to(model.hierarchy.children(index))

        def predecessors(index: int) -> _ReadOnlyDict:
            return edges_to([] if index == ROOT else [model.hierarchy.parents(index)])

        graph = cls()
        graph._node = _ById(model, attributes)
        graph._succ = _ById(model, successors)
        graph._pred = _ById(model, predecessors)
        graph.__networkx_cache__ = None  # cached results would go stale
        nx.freeze(graph)
        return graph

    copy = _holding_lock(nx.DiGraph.copy)
    reverse = _holding_lock(nx.DiGraph.reverse)
    to_directed = _holding_lock(nx.DiGraph.to_directed)
    to_undirected = _holding_lock(nx.DiGraph.to_undirected)

    @_holding_lock
    def __reduce__(self) -> tuple[Any, ...]:
        return nx.DiGraph, (nx.DiGraph(self),)


def index_of(model: Model, concept_id: object) -> int:
    """Where a concept is in the hierarchy; KeyError if the tree has none with this id."""
    if isinstance(concept_id, numbers.Integral) and 0 <= int(concept_id) < 2**63:
        index = model.hierarchy.index_of(int(concept_id))
        if index != NONE:
            return index
    raise KeyError(concept_id)
