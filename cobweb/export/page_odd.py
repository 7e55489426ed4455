"""The odd rows that a page lists."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

from cobweb.clustering import Group
from cobweb.export.page_charts import by_mattering
from cobweb.model import Model
from cobweb.prediction.anomalies import Checked, OddRow, odd_rows_in, worded
from cobweb.support.text import counted, printable
from cobweb.tables.frames import Table, frame_of, in_memory
from cobweb.tables.read_context import ReadContext
from cobweb.views.profile import Profile

LISTED = 10
MOST_COLUMNS = 24  # each takes a tenth of a second or more
MOST_ROWS = 100_000
LEAST_BITS = 4.0
NOT_SHOWN = "(not shown)"


def judged_columns(groups: Sequence[Group]) -> list[Hashable]:
    return [c.name for c in by_mattering(groups) if c.weight > 0 and not c.is_multivalued][
        :MOST_COLUMNS
    ]


def check_table(model: Model, groups: Sequence[Group], table: Table) -> Checked:
    frame = frame_of(in_memory(table), model.schema.nesting, ReadContext(passes_unreadable=True))
    return Checked(odd_rows_in(model, frame, LISTED, judged_columns(groups)), "row", len(frame))


def check_boxes(model: Model, groups: Sequence[Group], concepts: list[dict[str, Any]]) -> Checked:
    """With no table, the page's own single rows, whose values it shows anyway."""
    ids = [concept["id"] for concept in concepts[1:] if concept["count"] == 1]
    rows = [Profile.of(model, model.hierarchy.index_of(each)).usual_row() for each in ids]
    found = check_table(model, groups, rows).found if rows else []
    return Checked([odd._replace(row=ids[odd.row]) for odd in found], "box", len(rows))


def odd_terms(model: Model, groups: Sequence[Group], checked: Checked) -> dict[str, Any]:
    judged = len(judged_columns(groups))
    scope = counted(checked.rows, "row")
    if checked.unit == "box" and checked.rows < model.hierarchy.rows:
        scope = (
            f"the {scope} that {'has' if checked.rows == 1 else 'have'} a box alone in this page"
        )
    if judged == MOST_COLUMNS:
        scope += f", in the {judged} columns that matter most"
    listed = [
        [odd.row, *(printable(text, 80) for text in (odd.column, *_worded(model, odd)))]
        for odd in checked.found[:LISTED]
        if odd.bits >= LEAST_BITS
    ]
    return {"unit": checked.unit, "scope": scope, "rows": listed}


def _worded(model: Model, odd: OddRow) -> tuple[str, str]:
    """The cell comes from the table, so it may be one that the model has masked."""
    value, expected = worded(model, odd)
    features = model.schema[odd.column].features
    is_measured = math.isfinite(odd.bits) and any(f.position >= 0 for f in features)
    is_held = any(odd.value in feature.vocabulary for feature in features)
    return (value if is_measured or is_held else NOT_SHOWN), expected
