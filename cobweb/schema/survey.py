"""Finding the columns that should be left out, among those that are new to a schema."""

import re
from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cobweb.engine import Ints
from cobweb.errors import CellError
from cobweb.privacy import identifiers
from cobweb.privacy.detectors import heading_of
from cobweb.schema.inference import ReadColumn, names_for, read_frame
from cobweb.schema.kinds.base import is_known
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.schema import Schema
from cobweb.tables.cells import Cells, SparseCells
from cobweb.tables.frames import Frame

SAMPLE_ROWS = 100_000
_ENOUGH_VALUES = 1000  # with fewer in the first rows, all of a column is looked at
_GROUP_RESULTS = ("group", "group_name", "probability", "leaf")
_SUBGROUP_RESULTS = ("subgroup", "subgroup_name")
_RESULT = re.compile(f"({'|'.join(_GROUP_RESULTS + _SUBGROUP_RESULTS)})(?:_[0-9]+)?")
_ONE_TO_ONE = 0.9


def find_identifiers(schema: Schema, frame: Frame) -> dict[Hashable, str]:
    """The identifiers, and the results of an earlier run, each with the reason.

    A column that an option names is never one. If no other column would be left, only those that
    point at people are.
    """
    names = names_for(schema, frame, learning=True)
    settled = {*schema.options.named(), *schema.expected}
    new = [cells for cells in frame.columns if not schema.knows(names[cells.name])]
    new = [cells for cells in new if not isinstance(cells, SparseCells)]
    found = {
        name: why for name, why in results_among(list(frame.names)).items() if name not in settled
    }
    read: list[ReadColumn] = []
    for cells in (cells for cells in new if names[cells.name] not in settled):
        try:
            read += _sample(schema, replace(frame, columns=[cells]))
        except CellError:  # which learning will raise again, unless the column is left out
            with suppress(CellError):
                values = list(filter(None, cells.head(SAMPLE_ROWS).coded.values))
                if reason := identifiers.why_values_are_private(cells.name, values):
                    found[cells.name] = reason
                    continue
            settled.add(cells.name)
    for column in read:
        if reason := column.kind.why_identifier(column.name, column.parts):
            found.setdefault(column.name, reason)
    found |= _tied_to_people(read, found)
    found = {cells.name: found[cells.name] for cells in new if cells.name in found}
    present = [
        *schema.by_name,
        *(c.name for c in read),
        *(c.name for c in new if c.name in settled),
    ]
    return unless_all(schema, present, found)


def unless_all(
    schema: Schema, present: list[Hashable], found: dict[Hashable, str]
) -> dict[Hashable, str]:
    if any(name not in found and schema.options.weight_of(name) > 0 for name in present):
        return found
    return {name: reason for name, reason in found.items() if reason in identifiers.PERSONAL}


def _sample(schema: Schema, frame: Frame) -> list[ReadColumn]:
    """A frame of one column, read by itself: a guess at its habits must not stick."""
    alone = replace(
        frame.read_context, notes={}, shown=defaultdict(set), notify=lambda notice: None
    )
    frame = replace(frame, read_context=alone)
    read = read_frame(schema, frame.head(SAMPLE_ROWS), learning=True)
    if len(frame) > SAMPLE_ROWS and sum(is_known(c.parts[0]).sum() for c in read) < _ENOUGH_VALUES:
        return read_frame(schema, frame, learning=True)
    return read


def results_among(names: list[Hashable]) -> dict[Hashable, str]:
    """The columns that `--out` adds, known by standing together or by three being there.

    A table may well have subgroups of its own, so those two columns are never evidence.
    """
    roles = {name: match[1] for name in names if (match := _RESULT.fullmatch(str(name)))}
    # A table's own column keeps the plain name, so ours has the longest.
    latest = {roles[name]: name for name in sorted(roles, key=lambda name: len(str(name)))}
    if "probability" not in latest and "leaf" not in latest:
        return {}  # a table may well have a group and its name
    found: list[Hashable] = []
    for name, following in pairwise(names):
        next_role = roles.get(following)
        starts_run = roles.get(name) == "group" and next_role in _GROUP_RESULTS
        if (starts_run or name in found) and next_role not in (None, "group"):
            found += [name, following]
    scattered = [latest[role] for role in _GROUP_RESULTS if role in latest]
    if len(scattered) >= 3 and len(set(found)) < 3:
        found = scattered
        if all(role in latest for role in _SUBGROUP_RESULTS):
            found += [latest[role] for role in _SUBGROUP_RESULTS]
    return dict.fromkeys(found, "it is a result that cobweb wrote")


def _tied_to_people(read: list[ReadColumn], found: dict[Hashable, str]) -> dict[Hashable, str]:
    """Text that goes one to one with a person's column names that person too."""
    people = [column for column in read if found.get(column.name) in identifiers.PERSONAL]
    return {
        column.name: f"it goes one to one with {person.name!r}"
        for column in read
        if people and column.name not in found and not heading_of(column.name).is_thing
        if type(column.kind) is Nominal
        for person in people
        if _match(column.cells, person.cells)
    }


def _match(one: Cells, other: Cells) -> bool:
    rows = [np.arange(len(cells)) if cells.rows is None else cells.rows for cells in (one, other)]
    _, here, there = np.intersect1d(rows[0], rows[1], assume_unique=True, return_indices=True)
    codes: list[Ints] = [one.coded.codes[here], other.coded.codes[there]]
    values = min(len(np.unique(each)) for each in codes)
    if values < identifiers.LEAST_ROWS:
        return False
    return bool(values >= _ONE_TO_ONE * np.unique(codes, axis=1).shape[1])
