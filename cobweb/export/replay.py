"""A page that steps through the learning of a table's first rows."""

import os
from typing import Any

from cobweb.export.document import document, written
from cobweb.export.replay_data import MOST_ROWS, replay_data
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
    """The page, also written to `path` if there is one. `options` are those of `ConceptTree`."""
    rows = whole("rows", rows, 1, MOST_ROWS)
    schema, frame = whole_table(table, Options.checked(**options))
    page = replay_of(Model(schema), frame, rows, title)
    warn_of_screening(schema)
    return written(page, path)


def replay_of(model: Model, frame: Frame, rows: int, title: str | None) -> str:
    """The model must be empty, and learns the rows."""
    data = replay_data(model, frame, rows)
    return document("replay", STYLES, SCRIPTS, title or "How the tree grows", data)
