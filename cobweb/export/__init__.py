"""A tree as a web page, a picture or a graph file.

`save` writes any of them, by the file's name. `to_html`, `to_dot`, `to_json` and `to_graphml` give
the text, and `to_networkx` a graph. `to_replay` makes a page that shows a table being learned.

A page or a picture shows no single row and no rare value, unless it is given ``rows=True``. A graph
and a replay exist to show rows, so share those only with people who may see the table.
"""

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
    "to_graphml": "graphs",
    "to_html": "page",
    "to_json": "graphs",
    "to_networkx": "graphs",
    "to_replay": "replay",
}


def __getattr__(name: str) -> Any:
    if home := _HOMES.get(name):
        return getattr(import_module(f".{home}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
