"""The odd rows that a page lists."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from cobweb.clustering import Group
from cobweb.model import Model
from cobweb.prediction.anomalies import (
    MAX_REPEATS,
    OddRow,
    OddRowReport,
    format_odd_row,
    is_checkable,
    odd_rows_in,
    repeats_among,
)
from cobweb.support.text import counted, printable
from cobweb.tables.frames import Table, frame_of, in_memory
from cobweb.tables.read_context import ReadContext
from cobweb.views.profile import Profile

MAX_LISTED = 10
MAX_FOUND = 100  # rows, from which those are chosen
MAX_CHECKED_COLUMNS = 24  # each takes a tenth of a second or more
MAX_ROWS = 100_000  # of a file
MIN_BITS = 4.0  # for a row to be listed
NOT_SHOWN = "(not shown)"


def checked_columns(groups: Sequence[Group]) -> list[Hashable]:
    """The names of the columns in which odd cells are sought: those that set most rows apart."""
    strengths: dict[Hashable, float] = defaultdict(float)
    for group in groups:
        for trait in group.features:
            strengths[trait.column] += group.share * trait.strength
    columns = groups[0]._overall.schema.columns
    names = [column.name for column in columns if is_checkable(column, carried=False)]
    names.sort(key=lambda name: -round(strengths[name], 9))
    return names[:MAX_CHECKED_COLUMNS]


def check_table(model: Model, groups: Sequence[Group], table: Table) -> OddRowReport:
    """Find the odd rows of a table."""
    frame = frame_of(in_memory(table), model.schema.nesting, ReadContext(passes_unreadable=True))
    odd_rows = odd_rows_in(model, frame, MAX_FOUND, checked_columns(groups))
    return OddRowReport(odd_rows, "row", len(frame))


def check_single_rows(
    model: Model, groups: Sequence[Group], concepts: list[dict[str, Any]]
) -> OddRowReport:
    """Find the odd ones among the page's concepts of one row, whose values it shows anyway."""
    ids = [concept["id"] for concept in concepts[1:] if concept["count"] == 1]
    indexes = [model.hierarchy.index_of(concept_id) for concept_id in ids]
    rows = [Profile.of(model, index).usual_row() for index in indexes]
    odd_rows = check_table(model, groups, rows).found if rows else []
    return OddRowReport([odd._replace(row=ids[odd.row]) for odd in odd_rows], "box", len(rows))


def odd_rows_data(
    model: Model, groups: Sequence[Group], checked: OddRowReport, shows_rows: bool
) -> dict[str, Any]:
    """The odd rows in the page's terms, with words for what was searched.

    Unless it `shows_rows`, each has only its place and a column's name.
    """
    scope = counted(checked.rows, "row")
    if checked.unit == "box" and checked.rows < model.hierarchy.rows:
        verb = "has" if checked.rows == 1 else "have"
        scope = f"the {scope} that {verb} a box alone in this page"
    if len(checked_columns(groups)) == MAX_CHECKED_COLUMNS:
        scope += f", in the {MAX_CHECKED_COLUMNS} columns that matter most"
    listed: list[list[int | str]] = []
    for odd, repeats in zip(checked.found, repeats_among(checked.found), strict=True):
        if odd.bits >= MIN_BITS and repeats < MAX_REPEATS and len(listed) < MAX_LISTED:
            cells = _safely_worded(model, odd) if shows_rows else ()
            texts = [printable(text, 80) for text in (odd.column, *cells)]
            listed.append([odd.row, *texts])
    return {"unit": checked.unit, "scope": scope, "rows": listed}


def _safely_worded(model: Model, odd: OddRow) -> tuple[str, str]:
    """The cell and what was expected. A cell that the model may have masked is not shown."""
    value, expected = format_odd_row(model, odd)
    features = model.schema[odd.column].features
    is_measured = math.isfinite(odd.bits) and any(feature.position >= 0 for feature in features)
    is_held = any(odd.value in feature.vocabulary for feature in features)
    if not (is_measured or is_held):
        value = NOT_SHOWN
    return value, expected
