"""The explorer: one page that holds its own styles, scripts and data."""

import base64
import hashlib
import html
import os
from importlib.resources import files
from string import Template

from cobweb.clustering import Clustering
from cobweb.export.arguments import deepest, require
from cobweb.export.page_columns import embedded
from cobweb.export.page_data import page_data
from cobweb.support.atomic import replacing
from cobweb.support.text import printable
from cobweb.tree import ConceptTree

STYLES = ("theme", "page", "overview", "panels")
SCRIPTS = (
    *("dom", "words", "data", "derive", "classify", "state", "colours"),
    *("groups", "overview", "details", "search", "trial", "route", "main"),
)


def to_html(
    tree: ConceptTree,
    path: str | os.PathLike[str] | None = None,
    *,
    clustering: Clustering | None = None,
    title: str | None = None,
    max_depth: int | None = None,
) -> str:
    """The page, also written to `path` if there is one. It shows `tree.cut()` by default."""
    require("tree", tree, ConceptTree)
    require("clustering", clustering, Clustering, optional=True)
    depth = deepest(max_depth)
    with tree._model.lock:
        if clustering is None and tree.root.count:
            clustering = tree.cut()
        data = page_data(tree._model, clustering.groups if clustering else (), depth)
    style = "\n".join(_source(f"{name}.css") for name in STYLES)
    script = "\n".join(['"use strict";', *(_source(f"{name}.js") for name in SCRIPTS)])
    page = Template(_source("page.html")).substitute(
        title=html.escape(printable(title or "Groups of similar rows", 200)),
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        data=embedded(data),
    )
    if path is not None:
        with replacing(path) as file:
            file.write(page.encode())
    return page


def _source(name: str) -> str:
    return (files("cobweb_viz") / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    """How a Content-Security-Policy names the one script or style that it allows."""
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
