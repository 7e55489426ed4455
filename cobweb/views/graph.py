"""The hierarchy as a networkx graph that reads the engine as it is now."""

import functools
import numbers
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from typing import Any, NoReturn

import networkx as nx

from cobweb.engine import NONE, ROOT
from cobweb.model import Model


def _refuse(*args: Any, **keywords: Any) -> NoReturn:
    raise nx.NetworkXError("the concept graph is read-only; change a copy()")


class _Attributes(dict[Any, Any]):
    """networkx insists on a real dict, and writing to this one would change nothing."""

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


_NO_ATTRIBUTES = _Attributes()


class _ById(Mapping[int, Any]):
    """Maps each concept's id to whatever `read` makes of its index."""

    def __init__(self, model: Model, read: Callable[[int], Any]) -> None:
        self.model = model
        self._read = read

    def __getitem__(self, concept_id: int) -> Any:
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


def _at_one_moment(method: Callable[..., Any]) -> Callable[..., Any]:
    """Keep other threads from learning while a method reads the whole graph."""

    @functools.wraps(method)
    def locked(graph: Any, *args: Any, **keywords: Any) -> Any:
        with graph._node.model.lock if isinstance(graph._node, _ById) else nullcontext():
            return method(graph, *args, **keywords)

    return locked


class ConceptGraph(nx.DiGraph):  # type: ignore[misc]
    """A frozen, always current view of a tree. Its copies are ordinary graphs."""

    @classmethod
    def over(cls, model: Model) -> "ConceptGraph":
        def linked(indexes: list[int]) -> _Attributes:
            return _Attributes(dict.fromkeys(model.hierarchy.ids(indexes).tolist(), _NO_ATTRIBUTES))

        graph = cls()
        graph._node = _ById(model, lambda at: _Attributes(count=int(model.hierarchy.sizes(at))))
        graph._succ = _ById(model, lambda at: linked(model.hierarchy.children(at)))
        graph._pred = _ById(
            model, lambda at: linked([] if at == ROOT else [model.hierarchy.parents(at)])
        )
        graph.__networkx_cache__ = None
        nx.freeze(graph)
        return graph

    copy = _at_one_moment(nx.DiGraph.copy)
    reverse = _at_one_moment(nx.DiGraph.reverse)
    to_directed = _at_one_moment(nx.DiGraph.to_directed)
    to_undirected = _at_one_moment(nx.DiGraph.to_undirected)

    @_at_one_moment
    def __reduce__(self) -> tuple[Any, ...]:
        return nx.DiGraph, (nx.DiGraph(self),)


def index_of(model: Model, concept_id: object) -> int:
    """Where a concept is in the hierarchy; KeyError if the tree has none with this id."""
    if isinstance(concept_id, numbers.Integral) and 0 <= int(concept_id) < 2**63:
        index = model.hierarchy.index_of(int(concept_id))
        if index != NONE:
            return index
    raise KeyError(concept_id)
