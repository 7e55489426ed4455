"""A page that steps through the learning of a table's first rows."""

import os
from typing import Any

from cobweb.export.document import document, written
from cobweb.export.replay_data import MOST_ROWS, replay_data
from cobweb.learning.ingest import whole_table
from cobweb.model import Model
from cobweb.privacy.identifiers import warn_of, warn_of_masks
from cobweb.schema.options import Options
from cobweb.schema.survey import find_identifiers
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
    schema.leave_out(find_identifiers(schema, frame))
    page = replay_of(model := Model(schema), frame, rows, title)
    warn_of(schema.left_out, stacklevel=2)
    warn_of_masks(model.schema.masked_columns(), stacklevel=2)
    return written(page, path)


def replay_of(model: Model, frame: Frame, rows: int, title: str | None) -> str:
    """The model must be empty, and learns the rows."""
    data = replay_data(model, frame, rows)
    return document("replay", STYLES, SCRIPTS, title or "How the tree grows", data)
