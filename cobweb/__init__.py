"""Incremental conceptual clustering: from a messy table to a few groups described in words."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cobweb.errors import (
    CellError,
    CobwebError,
    CobwebWarning,
    EmptyTreeError,
    LimitError,
    ModelFileError,
)
from cobweb.joint import JointClassification

if TYPE_CHECKING:
    from cobweb.assignment import Assignment
    from cobweb.clustering import Clustering, Group
    from cobweb.concept import Concept
    from cobweb.tree import ConceptTree
    from cobweb.utility import category_utility

__all__ = [
    "Assignment",
    "CellError",
    "Clustering",
    "CobwebError",
    "CobwebWarning",
    "Concept",
    "ConceptTree",
    "EmptyTreeError",
    "Group",
    "JointClassification",
    "LimitError",
    "ModelFileError",
    "category_utility",
]

# These load on first use, so that `cobweb --help` does not wait for numba.
_HOMES = {
    "Assignment": "assignment",
    "Clustering": "clustering",
    "Concept": "concept",
    "ConceptTree": "tree",
    "Group": "clustering",
    "category_utility": "utility",
}


def __getattr__(name: str) -> Any:
    if name in ("datasets", "export"):
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "datasets", "export"]
