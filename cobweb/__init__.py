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
from cobweb.migrations import upgrade
from cobweb.support.versions import require_readable

if TYPE_CHECKING:
    from cobweb.clustering import Clustering, Group
    from cobweb.metrics import category_utility
    from cobweb.migrations.pickles import load_pickle
    from cobweb.tree import ConceptTree
    from cobweb.views.assignment import Assignment
    from cobweb.views.concept import Concept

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
    "load_pickle",
]

# These load on first use, so that `cobweb --help` does not wait for numba.
_HOMES = {
    "Assignment": "views.assignment",
    "Clustering": "clustering",
    "Concept": "views.concept",
    "ConceptTree": "tree",
    "Group": "clustering",
    "category_utility": "metrics",
    "load_pickle": "migrations.pickles",
}
# Pickles know classes by these names alone, so a class may move but its name must stay.
_PICKLED = _HOMES | {
    "Options": "schema.options",
    "Schema": "schema.schema",
    **dict.fromkeys(
        ("Circular", "Hours", "Levels", "Members", "Normal", "Shares", "Times", "Trait", "Uneven"),
        "schema.distributions",
    ),
}


def __getattr__(name: str) -> Any:
    if name in ("datasets", "export"):
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def _unpickled(name: str, version: int, state: dict[str, Any]) -> Any:
    """Rebuild a `Versioned` object. Stored pickles call this, so it can never be renamed."""
    require_readable(version, f"the pickled {name}")
    module = import_module(f".{_PICKLED[name]}", __name__)
    return getattr(module, name)._from_state(upgrade(name, version, state))


def __dir__() -> list[str]:
    return [*__all__, "datasets", "export"]
