"""A page that steps through the learning of a table's first rows."""

import os
from typing import Any

from cobweb.export.document import build_page, write_page
from cobweb.export.replay_data import MAX_ROWS, replay_data
from cobweb.learning.ingest import warn_of_screening, whole_table
from cobweb.model import Model
from cobweb.schema.options import Options
from cobweb.support.validation import whole
from cobweb.tables.frames import Frame, Table

STYLES = ("theme", "parts", "replay")
SCRIPTS = ("dom", "words", "paints", "replay-steps", "replay-tree", "replay-panel", "replay")


def to_replay(
    table: Table,
    path: str | os.PathLike[str] | None = None,
    *,
    rows: int = 200,
    title: str | None = None,
    **options: Any,
) -> str:
    """Make a page that steps through the learning of a table's first rows.

    At each concept on a row's way, it shows the category utility of insert, create, merge and
    split, and which of them won. It shows the rows, so share it only with people who may see them.

    Parameters
    ----------
    table : table
        Its rows are learned in order. Identifiers are left out, as they are by `ConceptTree.fit`.
    path : str or PathLike, optional
        Where to write the page.
    rows : int, default=200
        How many rows to learn, up to 1,000.
    title : str, optional
        The page's heading.
    **options
        Those of `ConceptTree`, except `max_concepts`, `window`, `target` and `row_weight`. The
        leaves are coloured by the first carried column that has at most seven values.

    Returns
    -------
    str
        The page's HTML.

    Examples
    --------
    >>> from cobweb import datasets, export
    >>> page = export.to_replay(datasets.load("vote"), rows=10, title="Votes", carry=["class"])
    >>> "<title>Votes</title>" in page
    True
    """
    rows = whole("rows", rows, 1, MAX_ROWS)
    schema, frame = whole_table(table, Options.checked(**options))
    page = render_replay(Model(schema), frame, rows, title)
    warn_of_screening(schema)
    if path is not None:
        write_page(page, path)
    return page


def render_replay(model: Model, frame: Frame, rows: int, title: str | None) -> str:
    """The page's HTML. The model must be empty, and learns the rows."""
    data = replay_data(model, frame, rows)
    return build_page("replay", STYLES, SCRIPTS, title or "How the tree grows", data)
