"""Finding the columns that name rows rather than describe them."""

import re
import warnings
from collections.abc import Hashable

import numpy as np

from cobweb.errors import CobwebWarning
from cobweb.kernel.layout import Floats, Ints
from cobweb.schema.columns import Schema
from cobweb.schema.encoding import Table, encode
from cobweb.schema.frames import library_of
from cobweb.schema.options import Options
from cobweb.schema.values import Value

SAMPLE_ROWS = 100_000
LEAST_ROWS = 12  # in fewer, any column may look unique
UNIQUE_SHARE = 0.5
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index|uuid|no\.?)$|^id[\W_]|^unnamed)|[a-z](Id|ID)$")


def find_identifiers(table: Table, options: Options) -> dict[Hashable, str]:
    """The identifiers in a frame or a list of rows, each with the reason.

    A column that an option names is never one, and nothing is if no other column would be left.
    """
    head = table.iloc[:SAMPLE_ROWS] if library_of(table) == "pandas" else table[:SAMPLE_ROWS]
    schema = Schema(options)
    rows = encode(schema, head, learning=True)
    counts = np.bincount(rows.slots, minlength=len(schema.slot_value))
    named, found = options.named(), {}
    for column in schema.columns:
        reason = None
        if column.kind == "numeric":
            reason = _why_counter(column.name, rows.numbers[:, column.position])
        elif column.kind == "nominal":
            slots = list(column.slots.values())
            reason = _why_text([schema.slot_value[slot] for slot in slots], counts[slots])
        if reason and column.name not in named:
            found[column.name] = reason
    others = any(column.weight > 0 and column.name not in found for column in schema.columns)
    return found if others else {}


def warn_of(identifiers: dict[Hashable, str], stacklevel: int) -> None:
    for name, reason in identifiers.items():
        message = f"left out column {name!r} because {reason}; keep=[{name!r}] brings it back"
        if "different values" in reason:
            message += ", but convert it first if its text stands for numbers or dates"
        warnings.warn(message, CobwebWarning, stacklevel=stacklevel + 1)


def nearly_unique(values: int, known: float) -> bool:
    return known >= LEAST_ROWS and values > max(UNIQUE_SHARE * known, min(known - 1, 20))


def _why_counter(name: Hashable, numbers: Floats) -> str | None:
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) < LEAST_ROWS or (numbers % 1).any():
        return None
    distinct = len(np.unique(numbers))
    unique = distinct == len(numbers)
    consecutive = unique and np.ptp(numbers) == len(numbers) - 1
    if consecutive or (np.mean(np.diff(numbers) == 1) >= 0.9 and distinct >= LEAST_ROWS * 5):
        return "it counts the rows"
    if nearly_unique(distinct, len(numbers)) and _ID_NAME.search(str(name)):
        return "it is named like a key, and its numbers rarely repeat"
    return None


def _why_text(values: list[Value], counts: Ints) -> str | None:
    known = int(counts.sum())
    if nearly_unique(len(values), known):
        return f"it has {len(values):,} different values in {known:,} cells"
    varied = known >= LEAST_ROWS and len(values) >= max(8, 0.15 * known)
    if varied and np.mean([len(str(value).split()) for value in values]) >= 5:
        return "it is free text"
    return None
