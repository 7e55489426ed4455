"""The explorer page."""

import os

from cobweb.clustering import Clustering
from cobweb.export.arguments import deepest, require
from cobweb.export.document import document, written
from cobweb.export.page_data import page_data
from cobweb.export.page_odd import check_table
from cobweb.prediction.anomalies import Checked
from cobweb.tables.frames import Table
from cobweb.tree import ConceptTree

STYLES = ("theme", "parts", "charts", "overview", "panels", "page")
SCRIPTS = (
    *("dom", "words", "paints", "data", "reading", "derive", "classify", "mixture"),
    *("state", "address", "colours", "groups", "charts", "odd", "overview", "details"),
    *("search", "fields", "trial", "route", "main"),
)


def to_html(
    tree: ConceptTree,
    path: str | os.PathLike[str] | None = None,
    *,
    clustering: Clustering | None = None,
    title: str | None = None,
    max_depth: int | None = None,
    table: Table | None = None,
) -> str:
    """The page, also written to `path` if there is one. It shows `tree.cut()` by default.

    The odd rows are sought in `table` or, with none, among the single rows in the page.
    """
    require("tree", tree, ConceptTree)
    require("clustering", clustering, Clustering, optional=True)
    with tree.model.lock:
        if clustering is None and tree.root.count:
            clustering = tree.cut()
        checked = None
        if clustering and table is not None:
            checked = check_table(tree.model, clustering.groups, table)
        return written(page_of(tree, clustering, title, max_depth, checked), path)


def page_of(
    tree: ConceptTree,
    clustering: Clustering | None,
    title: str | None,
    max_depth: int | None,
    checked: Checked | None,
) -> str:
    data = page_data(tree.model, clustering, deepest(max_depth), checked)
    return document("page", STYLES, SCRIPTS, title or "Groups of similar rows", data)
