"""Writing an export in the format that its file's name asks for."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cobweb.errors import CobwebError
from cobweb.support.files import replacing

if TYPE_CHECKING:
    from cobweb.clustering import Clustering
    from cobweb.tree import ConceptTree

GRAPH_SUFFIXES = (".json", ".graphml")
SUFFIXES = (".dot", ".svg", ".png", ".pdf", ".html", *GRAPH_SUFFIXES)


def save(
    tree: "ConceptTree",
    path: str | os.PathLike[str],
    *,
    clustering: "Clustering | None" = None,
    depth: int | None = None,
    title: str | None = None,
    rows: bool = False,
) -> None:
    """Write a tree in the format that the file's name asks for.

    Parameters
    ----------
    tree : ConceptTree
    path : str or PathLike
        It ends in .html for the explorer page; .dot, .svg, .png or .pdf for a picture; or .json
        or .graphml for a graph. SVG, PNG and PDF need Graphviz's program `dot`. If writing fails,
        an earlier file of this name stays whole.
    clustering : Clustering, optional
        The groups to show, on the tree as it is. By default, an arranged tree shows its own. Any
        other is arranged in a private copy for a page or a picture, and left as it is for a graph.
    depth : int, optional
        The last level to include, where the root's is 0. By default a picture has as much as
        suits a screen, and otherwise there is no limit.
    title : str, optional
        The heading of a page or a picture.
    rows : bool, default=False
        Whether to show single rows and rare values, for your own use.
        A graph always shows them.

    Examples
    --------
    >>> import tempfile
    >>> from cobweb import ConceptTree, export
    >>> tree = ConceptTree().fit([{"colour": "red"}, {"colour": "blue"}])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     export.save(tree, f"{folder}/colours.html", title="Colours")
    """
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise CobwebError(
            f"cannot export to {os.fspath(path)!r}: the name must end in one of "
            + ", ".join(SUFFIXES)
        )
    from cobweb.export import graphs, page, picture  # late, since they load numba

    with replacing(path) as file:
        if suffix == ".html":
            text = page.to_html(
                tree, clustering=clustering, title=title, max_depth=depth, rows=rows
            )
        elif suffix == ".json":
            text = graphs.to_json(tree, clustering=clustering, max_depth=depth)
        elif suffix == ".graphml":
            text = graphs.to_graphml(tree, clustering=clustering, max_depth=depth)
        else:
            max_depth: int | Literal["auto"] = "auto" if depth is None else depth
            text = picture.to_dot(
                tree, clustering=clustering, max_depth=max_depth, title=title, rows=rows
            )
        if suffix in (".svg", ".png", ".pdf"):
            file.write(picture.draw(text, suffix.removeprefix(".")))
        else:
            file.write(text.encode())
