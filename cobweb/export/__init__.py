"""A tree as a page, a picture or a graph file. docs/explorer.md shows each."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cobweb.export.formats import SUFFIXES, save

if TYPE_CHECKING:
    from cobweb.export.graphs import to_graphml, to_json, to_networkx
    from cobweb.export.page import to_html
    from cobweb.export.picture import to_dot
    from cobweb.export.replay import to_replay

__all__ = [
    "SUFFIXES",
    "save",
    "to_dot",
    "to_graphml",
    "to_html",
    "to_json",
    "to_networkx",
    "to_replay",
]

# These load on first use, so that reading SUFFIXES does not wait for numba.
_HOMES = {
    "to_dot": "picture",
    "to_html": "page",
    "to_replay": "replay",
    **dict.fromkeys(("to_graphml", "to_json", "to_networkx"), "graphs"),
}


def __getattr__(name: str) -> Any:
    if home := _HOMES.get(name):
        return getattr(import_module(f".{home}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
