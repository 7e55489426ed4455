"""The explorer: one web page for looking through a tree and its groups."""

import os

from cobweb.clustering import Clustering
from cobweb.export.arguments import check_depth, check_type
from cobweb.export.document import build_page, write_page
from cobweb.export.levels import with_groups
from cobweb.export.page_data import page_data
from cobweb.export.page_odd import check_table
from cobweb.model import Model
from cobweb.prediction.anomalies import OddRowReport
from cobweb.tables.frames import Table
from cobweb.tree import ConceptTree

STYLES = ("theme", "parts", "charts", "overview", "panels", "page")
SCRIPTS = (
    *("dom", "words", "paints", "data", "reading", "derive", "classify", "mixture"),
    *("state", "address", "scales", "colours", "groups", "pictures", "maps", "charts", "odd"),
    *("overview", "details", "search", "fields", "trial", "route", "main"),
)


def to_html(
    tree: ConceptTree,
    path: str | os.PathLike[str] | None = None,
    *,
    clustering: Clustering | None = None,
    title: str | None = None,
    max_depth: int | None = None,
    table: Table | None = None,
    rows: bool = False,
) -> str:
    """Make a page for exploring a tree and its groups. It works offline, and stays under 3 MB.

    Parameters
    ----------
    tree : ConceptTree
    path : str or PathLike, optional
        Where to write the page.
    clustering : Clustering, optional
        The groups to show, on the tree as it is, from which they must have come. By default, an
        arranged tree shows its own, and any other is shown as an arranged copy.
    title : str, optional
        The page's heading.
    max_depth : int, optional
        The last level to include, where the root's is 0 and that of an arranged tree's groups
        is 1. By default, all that fits.
    table : table, optional
        The rows among which to look for odd ones. With none, a page that shows `rows` checks those
        that have a concept of their own in it.
    rows : bool, default=False
        Whether to show single rows and rare values, for your own use.

    Returns
    -------
    str
        The page's HTML.

    Examples
    --------
    >>> from cobweb import ConceptTree, export
    >>> tree = ConceptTree().fit([{"colour": "red"}, {"colour": "blue"}])
    >>> page = export.to_html(tree, clustering=tree.arrange(2), title="Colours")
    >>> "<title>Colours</title>" in page
    True
    """
    check_type("tree", tree, ConceptTree)
    check_type("clustering", clustering, Clustering, optional=True)
    with tree.model.lock:
        if clustering is None:
            tree, clustering = with_groups(tree)
        checked = None
        if clustering and table is not None:
            checked = check_table(tree.model, clustering, table)
        page = render_page(tree.model, clustering, title, max_depth, checked, rows)
    if path is not None:
        write_page(page, path)
    return page


def render_page(
    model: Model,
    clustering: Clustering | None,
    title: str | None,
    max_depth: int | None,
    checked: OddRowReport | None,
    rows: bool,
) -> str:
    """The page's HTML. `checked` has the odd rows, if a table was searched for them."""
    data = page_data(model, clustering, check_depth(max_depth), checked, rows)
    return build_page("page", STYLES, SCRIPTS, title or "Groups of similar rows", data)
