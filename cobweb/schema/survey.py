"""Judging the columns of a table that are new to a schema, on all their rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from cobweb.errors import CellError, CobwebError
from cobweb.privacy.dependence import Entries
from cobweb.privacy.identifiers import ColumnProfile, Verdict, is_counter, upheld, verdict_on
from cobweb.schema.inference import ReadColumn, context_for, names_for, read_column
from cobweb.schema.kinds.multivalued import Multivalued
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.kinds.numeric import Numeric
from cobweb.schema.kinds.text import Text
from cobweb.schema.schema import Schema
from cobweb.tables.cells import Cells, Coded, Listed, SparseCells
from cobweb.tables.frames import Frame
from cobweb.tables.read_context import ReadContext
from cobweb.values import key_of

_GROUP_RESULTS = ("group", "group_name", "probability", "leaf")
_SUBGROUP_RESULTS = ("subgroup", "subgroup_name")
_RESULT = re.compile(f"({'|'.join(_GROUP_RESULTS + _SUBGROUP_RESULTS)})(?:_[0-9]+)?")


def find_identifiers(schema: Schema, frame: Frame) -> dict[Hashable, str]:
    """The new columns that the criteria leave out, each with the reason. The target is an error."""
    options = schema.options
    names = names_for(schema, frame, learning=True)
    new = [cells for cells in frame.columns if not schema.knows(names[cells.name])]
    results = results_among(list(frame.names))
    profiles: dict[Hashable, ColumnProfile] = {}
    present = list(schema.by_name)
    scratch = replace(frame.read_context, notes={}, shown=defaultdict(set), notify=lambda _: None)

    def others(name: Hashable) -> Iterator[Entries]:
        """What all other columns hold, save those that only number the rows."""
        for cells in frame.columns:
            other = profiles.get(cells.name)
            is_skipped = cells.name == name or names[cells.name] in schema.ignored
            if not is_skipped and not (other and (other.is_result or is_counter(other))):
                with suppress(CellError):
                    if column := _read_alone(schema, scratch, names[cells.name], cells):
                        yield from _entries(column)

    for cells in new:
        name = names[cells.name]
        if name in options.keep or isinstance(cells, SparseCells):
            present.append(name)
        elif profile := _profile(schema, scratch, name, cells, len(frame)):
            profile.is_result = cells.name in results
            profile.others = partial(others, cells.name)
            profiles[cells.name] = profile
            present.append(name)
    verdicts: dict[Hashable, Verdict] = {}
    for name, profile in profiles.items():
        if verdict := verdict_on(profile):
            verdicts[name] = verdict
    found = upheld(verdicts, [name for name in present if options.weight_of(name) > 0])
    if options.target in found:
        raise target_error(options.target, found[options.target])
    return found


def target_error(name: Hashable, reason: str) -> CobwebError:
    return CobwebError(
        f"the target {name!r} would be left out, because {reason}; to predict it, "
        f"give keep=[{name!r}], or --keep {name!r} to a command"
    )


def _read_alone(
    schema: Schema, scratch: ReadContext, name: Hashable, cells: Cells
) -> ReadColumn | None:
    """Read one column, if it has values, with no heed to what others show of the conventions."""
    scratch.notes.clear()
    scratch.shown.clear()
    context = context_for(schema, name, scratch, learning=True)
    context.may_wait = False
    return read_column(schema, cells, context)


def _profile(
    schema: Schema, scratch: ReadContext, name: Hashable, cells: Cells, n_rows: int
) -> ColumnProfile | None:
    """None if the column has no values."""
    try:
        read = _read_alone(schema, scratch, name, cells)
    except CellError:  # which learning raises again, unless the cells as they stand are personal
        counts: Counter[Hashable] = Counter()
        with suppress(CellError):
            counts = _counts(cells.coded)
        return ColumnProfile(cells.name, counts.total(), counts, is_declared=True)
    if not read:
        return None
    kind = read.kind
    part = read.parts[0]
    if type(kind) is Nominal:  # so that learning need not try every kind again
        scratch.forced_nominal.add(name)  # a set that it shares with the frame's own context
    if isinstance(kind, Numeric):
        numbers = np.asarray(part)
        known = numbers[~np.isnan(numbers)]
        if cells.rows is not None:
            numbers = np.full(n_rows, np.nan)
            numbers[cells.rows] = part
        is_declared = name in schema.options.numeric
        mean = float(known.sum()) / len(known)
        return ColumnProfile(name, len(known), mean=mean, numbers=numbers, is_declared=is_declared)
    if isinstance(kind, Multivalued) and isinstance(part, Listed):
        counts = _counts(Coded(part.values, part.codes))
        members = Counter({value: n for value, n in counts.items() if kind.is_member(value)})
        is_text = isinstance(kind, Text)
        return ColumnProfile(name, members.total(), members, True, is_declared=is_text)
    if getattr(kind, "may_identify", False) and isinstance(part, Coded):
        counts = _counts(part)
        return ColumnProfile(name, counts.total(), counts)
    return ColumnProfile(name, 0)


def _counts(coded: Coded) -> Counter[Hashable]:
    counts: Counter[Hashable] = Counter()
    for value, count in zip(coded.values, coded.counts().tolist(), strict=True):
        if value is not None and count:
            counts[key_of(value)] += count
    return counts


def _entries(column: ReadColumn) -> Iterator[Entries]:
    cells = column.cells
    rows = np.arange(len(cells)) if cells.rows is None else cells.rows
    for part in column.parts:
        if isinstance(part, Listed):
            yield Entries(rows[part.places], part.codes)
        else:
            yield Entries(rows, part.codes if isinstance(part, Coded) else part)


def results_among(names: list[Hashable]) -> set[Hashable]:
    """The columns that `--out` adds, known by standing together or by three being there.

    A table may well have subgroups of its own, so those two columns are never evidence.
    """
    roles = {name: match[1] for name in names if (match := _RESULT.fullmatch(str(name)))}
    # A table's own column keeps the plain name, so ours has the longest.
    latest = {roles[name]: name for name in sorted(roles, key=lambda name: len(str(name)))}
    if "probability" not in latest and "leaf" not in latest:
        return set()  # a table may well have a group and its name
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
    return set(found)
