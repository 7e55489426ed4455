"""Writing an export in the format that its file's name asks for."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from cobweb.errors import CobwebError
from cobweb.support.files import replacing

if TYPE_CHECKING:
    from cobweb.clustering import Clustering
    from cobweb.tree import ConceptTree

SUFFIXES = (".dot", ".svg", ".png", ".pdf", ".html", ".json", ".graphml")


def save(
    tree: "ConceptTree",
    path: str | os.PathLike[str],
    *,
    clustering: "Clustering | None" = None,
    depth: int | None = None,
    title: str | None = None,
) -> None:
    """Write the tree down to `depth`. If that fails, an earlier file stays whole.

    Only a page shows `clustering`, and only a page or a picture shows `title`.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise CobwebError(
            f"cannot export to {os.fspath(path)!r}: the name must end in one of "
            + ", ".join(SUFFIXES)
        )
    from cobweb.export import graphs, page, picture

    with replacing(path) as file:
        if suffix == ".html":
            file.write(
                page.to_html(tree, clustering=clustering, title=title, max_depth=depth).encode()
            )
        elif suffix == ".json":
            file.write(graphs.to_json(tree, max_depth=depth).encode())
        elif suffix == ".graphml":
            file.write(graphs.to_graphml(tree, max_depth=depth).encode())
        else:
            depth = picture.DEPTH if depth is None else depth
            source = picture.to_dot(tree, max_depth=depth, title=title)
            file.write(source.encode() if suffix == ".dot" else picture.draw(source, suffix[1:]))
