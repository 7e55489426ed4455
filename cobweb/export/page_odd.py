"""The odd rows that a page lists."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, cast

from cobweb.clustering import Clustering, Group
from cobweb.export.page_columns import MAX_LABEL_LENGTH, PageColumns
from cobweb.model import Model
from cobweb.parse.amounts import parse_amount
from cobweb.parse.dates import parse_duration
from cobweb.prediction.anomalies import (
    MAX_REPEATS,
    OddRow,
    OddRowReport,
    format_odd_row,
    is_checkable,
    odd_rows_in,
    repeats_among,
)
from cobweb.privacy.sharing import LEAST_ROWS
from cobweb.schema.distributions import Normal
from cobweb.schema.features import Feature
from cobweb.schema.kinds.date import Date
from cobweb.schema.kinds.numeric import Numeric
from cobweb.support.text import counted, printable
from cobweb.tables.frames import Frame, Table, frame_of, in_memory
from cobweb.tables.read_context import ReadContext
from cobweb.values import UnusableError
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


def check_table(model: Model, clustering: Clustering, table: Table) -> OddRowReport:
    """Find the odd rows of a table, and their groups."""
    frame, odd_rows = _odd_rows_of(model, clustering, table)
    numbers = clustering.predict(frame)
    groups = {odd.row: int(numbers[odd.row]) for odd in odd_rows}
    return OddRowReport(odd_rows, "row", len(frame), groups)


def check_single_rows(
    model: Model, clustering: Clustering, concepts: list[dict[str, Any]]
) -> OddRowReport:
    """Find the odd ones among the page's concepts of one row, whose values it shows anyway."""
    singles = [concept for concept in concepts[1:] if concept["count"] == 1]
    indexes = [model.hierarchy.index_of(single["id"]) for single in singles]
    rows = [Profile.of(model, index).usual_row() for index in indexes]
    odd_rows = _odd_rows_of(model, clustering, rows)[1] if rows else []
    found = [odd._replace(row=singles[odd.row]["id"]) for odd in odd_rows]
    groups = {single["id"]: single["groups"][0][0] for single in singles}
    return OddRowReport(found, "box", len(rows), groups)


def _odd_rows_of(model: Model, clustering: Clustering, table: Table) -> tuple[Frame, list[OddRow]]:
    frame = frame_of(in_memory(table), model.schema.nesting, ReadContext(passes_unreadable=True))
    return frame, odd_rows_in(model, frame, MAX_FOUND, checked_columns(clustering.groups))


def odd_rows_data(
    model: Model,
    groups: Sequence[Group],
    page: PageColumns,
    checked: OddRowReport,
    shows_rows: bool,
) -> dict[str, Any]:
    """The odd rows in the page's terms, with words for what was searched.

    Unless it `shows_rows`, none has its cell, and none is placed in a group of a few rows.
    """
    scope = counted(checked.rows, "row")
    if checked.unit == "box" and checked.rows < model.hierarchy.rows:
        verb = "has" if checked.rows == 1 else "have"
        scope = f"the {scope} that {verb} a box alone in this page"
    if len(checked_columns(groups)) == MAX_CHECKED_COLUMNS:
        scope += f", in the {MAX_CHECKED_COLUMNS} columns that matter most"
    listed: list[dict[str, Any]] = []
    for odd, repeats in zip(checked.found, repeats_among(checked.found), strict=True):
        if odd.bits >= MIN_BITS and repeats < MAX_REPEATS and len(listed) < MAX_LISTED:
            feature = model.schema[odd.column].features[0]
            group = groups[checked.groups[odd.row]]
            entry: dict[str, Any] = {
                "place": odd.row,
                "group": group.number if shows_rows or group.rows >= LEAST_ROWS else None,
                "column": printable(page.name_of(replace(feature, label="")), MAX_LABEL_LENGTH),
                "why": _why(odd, feature, page.overall),
            }
            if shows_rows:
                entry["cells"] = [printable(text, 80) for text in _safely_worded(model, odd)]
            listed.append(entry)
    return {"unit": checked.unit, "scope": scope, "rows": listed}


def _why(odd: OddRow, feature: Feature, overall: Profile) -> str:
    """What is odd about the cell, in words that do not give it."""
    if math.isinf(odd.bits):
        return "cannot be read"
    kind = feature.kind
    wraps = feature.transform and feature.transform.turn
    if isinstance(kind, Numeric | Date) and not wraps:
        gap = _number_in(odd.value, kind) - _number_in(odd.expected, kind)
        if abs(gap) > 0 and not kind.is_flag(cast(Normal, overall.summary(feature))):
            lower, higher = kind.comparatives
            return f"{higher if gap > 0 else lower} than the rest of the row suggests"
    return "does not go with the rest of the row"


def _number_in(cell: Any, kind: Numeric | Date) -> float:
    """An odd cell may be as it was written, such as 2h 04m. It is NaN for a word."""
    if isinstance(kind, Numeric) and isinstance(cell, str):
        amount = parse_amount(cell, "s" if kind.span else kind.unit, kind.has_multiples)
        if amount:
            return amount.value(kind.decimal or amount.marks[0])
        return parse_duration(cell) or math.nan
    try:
        return float(kind.parse(cell)[0])
    except UnusableError:
        return math.nan


def _safely_worded(model: Model, odd: OddRow) -> tuple[str, str]:
    """The cell and what was expected. A cell that the model may have masked is not shown."""
    value, expected = format_odd_row(model, odd)
    features = model.schema[odd.column].features
    is_measured = math.isfinite(odd.bits) and any(feature.position >= 0 for feature in features)
    is_held = any(odd.value in feature.vocabulary for feature in features)
    if not (is_measured or is_held):
        value = NOT_SHOWN
    return value, expected
