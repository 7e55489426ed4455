"""Writing JSON so that what is not changed stays as it was written."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any

import pyarrow as pa

from cobweb.schema.write_back import Fill, holding
from cobweb.tables.cells import ColumnPath


def _as_string(cell: object) -> str:
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_as_string)


class _Digits(str):
    """A number's own text."""


def json_text(cell: object) -> str:
    """A cell as strict JSON, in which NaN is null and an infinity is a string."""
    if isinstance(cell, float) and not math.isfinite(cell):
        return "null" if math.isnan(cell) else f'"{cell}"'
    if isinstance(cell, dict):
        members = (f"{json_text(str(key))}: {json_text(value)}" for key, value in cell.items())
        return "{" + ", ".join(members) + "}"
    if isinstance(cell, list):
        return "[" + ", ".join(map(json_text, cell)) + "]"
    return str(cell) if isinstance(cell, Decimal | _Digits) else _ENCODER.encode(cell)


def rewritten(
    records: list[Any], fills: Sequence[Fill], added: Mapping[str, pa.Array]
) -> list[str]:
    """Lines of JSON, from lines or objects, with missing values filled and members added."""
    changes: defaultdict[int, list[tuple[ColumnPath, Any]]] = defaultdict(list)
    for fill in fills:
        for row, cell in zip(fill.rows.tolist(), fill.cells, strict=True):
            changes[row].append((fill.path, cell))
    members = [
        [f"{json_text(name)}: {json_text(value)}" for value in column.to_pylist()]
        for name, column in added.items()
    ]
    lines = []
    for row, record in enumerate(records):
        if row in changes and isinstance(record, str):
            record = json.loads(record, parse_float=_Digits, parse_constant=_Digits)
        for path, cell in changes.get(row, ()):
            record = holding(record, path, cell)
        text = record.strip() if isinstance(record, str) else json_text(record)
        inside = text[1:-1]
        parts = [column[row] for column in members]
        if inside.strip():
            parts.insert(0, inside)
        lines.append("{" + ", ".join(parts) + "}")
    return lines
