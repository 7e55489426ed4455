"""A page that holds its own styles, scripts and data, and so works offline."""

import base64
import hashlib
import html
import json
import os
from collections.abc import Sequence
from importlib.resources import files
from string import Template

from cobweb.support.files import replacing
from cobweb.support.text import printable


def build_page(
    body: str, styles: Sequence[str], scripts: Sequence[str], title: str, data: object
) -> str:
    """Join the HTML, style sheets and scripts of these names in viz/ with the data."""
    style = "\n".join(_source(f"{name}.css") for name in styles)
    script = "\n".join(['"use strict";', *(_source(f"{name}.js") for name in scripts)])
    return Template(_source("frame.html")).substitute(
        title=html.escape(printable(title, 200)),
        body=_source(f"{body}.html"),
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        data=_embedded_json(data),
    )


def write_page(page: str, path: str | os.PathLike[str]) -> None:
    with replacing(path) as file:
        file.write(page.encode())


def _embedded_json(data: object) -> str:
    """JSON that cannot end the script element around it."""
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def byte_size(data: object) -> int:
    """The bytes that something adds to a list in the page, with its comma."""
    return len(_embedded_json(data).encode()) + 1


def _source(name: str) -> str:
    return (files("cobweb_viz") / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    """How a Content-Security-Policy names the one script or style that it allows."""
    digest = hashlib.sha256(source.encode()).digest()
    return "sha256-" + base64.b64encode(digest).decode()
