"""Judging the columns of a table that are new to a schema, on all their rows."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from cobweb.engine import Floats
from cobweb.errors import CellError, CobwebError
from cobweb.privacy.dependence import Entries
from cobweb.privacy.identifiers import ColumnProfile, is_counter, upheld, verdict_on
from cobweb.schema.context import ColumnContext
from cobweb.schema.inference import ReadColumn, context_for, names_for, note_vectors, read_column
from cobweb.schema.kinds.meaning import Meaning
from cobweb.schema.kinds.multivalued import Multivalued
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.kinds.numeric import Numeric
from cobweb.schema.kinds.text import Text
from cobweb.schema.schema import Schema
from cobweb.schema.vectors import Directions
from cobweb.tables.cells import Coded, Listed, SparseCells
from cobweb.tables.frames import Frame
from cobweb.values import Value, key_of

_GROUP_RESULTS = ("group", "group_name", "probability", "leaf")
_SUBGROUP_RESULTS = ("subgroup", "subgroup_name")
_RESULT = re.compile(f"({'|'.join(_GROUP_RESULTS + _SUBGROUP_RESULTS)}|fits)(?:_[0-9]+)?")


class TableSurvey:
    """The profiles of a frame's new columns that have values, by the schema's names for them."""

    def __init__(self, schema: Schema, frame: Frame) -> None:
        self._schema = schema
        self._n_rows = len(frame)
        names = names_for(schema, frame, learning=True)
        note_vectors(schema, frame, names)
        self._scratch = replace(
            frame.read_context, notes={}, shown=defaultdict(set), notify=lambda notice: None
        )
        by_name = {names[cells.name]: cells for cells in frame.columns}
        self.cells = {name: cells for name, cells in by_name.items() if name not in schema.ignored}
        self.profiles: dict[Hashable, ColumnProfile] = {}
        results = results_among(list(frame.names))
        for name, cells in self.cells.items():
            if name not in schema.by_name and (profile := self._profile(name)):
                profile.is_result = cells.name in results
                profile.others = partial(self._others, name)
                self.profiles[name] = profile

    def identifiers(self) -> dict[Hashable, str]:
        """The columns that the criteria leave out, each with the reason. The target is an error."""
        options = self._schema.options
        exempt = {*options.keep, options.row_weight}
        judged = {name: p for name, p in self.profiles.items() if name not in exempt}
        verdicts = {name: verdict for name, p in judged.items() if (verdict := verdict_on(p))}
        present = (*self._schema.by_name, *self.profiles)
        found = upheld(verdicts, [name for name in present if options.weight_of(name) > 0])
        if options.target in found:
            raise target_error(options.target, found[options.target])
        return found

    def read(self, name: Hashable) -> ReadColumn | None:
        """Read one column, if it has values, with no heed to what others show of conventions."""
        self._scratch.notes.clear()
        self._scratch.shown.clear()
        return read_column(self._schema, self.cells[name], self.context(name))

    def context(self, name: Hashable) -> ColumnContext:
        context = context_for(self._schema, name, self._scratch, learning=True)
        context.may_wait = False
        return context

    def _is_embedded(self, name: Hashable) -> bool:
        """Such a column is slow to read, and its vectors show nothing that is judged here."""
        return isinstance(self._schema.kind_of(name), Meaning)

    def _others(self, name: Hashable) -> Iterator[Entries]:
        """What all other columns hold, save those that only number the rows."""
        for other_name in self.cells:
            other = self.profiles.get(other_name)
            if other_name == name or self._is_embedded(other_name):
                continue
            if not (other and (other.is_result or is_counter(other))):
                with suppress(CellError):
                    if column := self.read(other_name):
                        yield from _entries(column)

    def _profile(self, name: Hashable) -> ColumnProfile | None:
        """None if the column has no values."""
        cells = self.cells[name]
        if isinstance(cells, SparseCells) or self._is_embedded(name):
            return ColumnProfile(name, 0)
        if cells.numbers is not None and self._are_as_typed(name):
            has_values = not np.isnan(cells.numbers).all()
            return self._profile_of_numbers(name, cells.numbers) if has_values else None
        try:
            read = self.read(name)
        except CellError:  # which learning raises again, unless the raw cells are personal
            counts: dict[Hashable, int] = {}
            with suppress(CellError):
                counts = _counts(cells.coded.values, cells.counts)
            return ColumnProfile(name, sum(counts.values()), counts, is_declared=True)
        if not read:
            return None
        kind = read.kind
        part = read.parts[0]
        if type(kind) is Nominal:  # so that learning need not try every kind again
            self._scratch.forced_nominal.add(name)  # the frame's own context has the same set
        if isinstance(kind, Numeric):
            return self._profile_of_numbers(name, np.asarray(part))
        if isinstance(kind, Multivalued) and isinstance(part, Listed):
            counts = _counts(part.values, Coded(part.values, part.codes).counts().tolist())
            counts = {value: count for value, count in counts.items() if kind.is_member(value)}
            is_text = isinstance(kind, Text)
            return ColumnProfile(name, sum(counts.values()), counts, True, is_declared=is_text)
        if getattr(kind, "may_identify", False) and isinstance(part, Coded):
            is_as_coded = part.codes is cells.coded.codes
            counts = _counts(part.values, cells.counts if is_as_coded else part.counts().tolist())
            return ColumnProfile(name, sum(counts.values()), counts)
        return ColumnProfile(name, 0)

    def _are_as_typed(self, name: Hashable) -> bool:
        """Whether a column's typed numbers need no reading, since nothing says that they differ."""
        schema = self._schema
        has_marks = schema.missing is not None or self._scratch.missing is not None
        return not (self._scratch.is_file or has_marks or schema.kind_of(name))

    def _profile_of_numbers(self, name: Hashable, numbers: Floats) -> ColumnProfile:
        known = numbers[~np.isnan(numbers)]
        if not len(known):  # it has only words
            return ColumnProfile(name, 0)
        profile = ColumnProfile(name, len(known), mean=float(known.sum()) / len(known))
        profile.is_declared = name in self._schema.options.numeric
        profile.numbers = numbers
        rows = self.cells[name].rows
        if rows is not None:
            profile.numbers = np.full(self._n_rows, np.nan)
            profile.numbers[rows] = numbers
        return profile


def target_error(name: Hashable, reason: str) -> CobwebError:
    return CobwebError(
        f"the target {name!r} would be left out, because {reason}; to predict it, "
        f"give keep=[{name!r}], or --keep {name!r} to a command"
    )


def _counts(values: Sequence[Value | None], sizes: list[int]) -> dict[Hashable, int]:
    """By the key of each value, which may be listed twice."""
    counts: dict[Hashable, int] = defaultdict(int)
    for value, size in zip(values, sizes, strict=True):
        if value is not None and size:
            counts[key_of(value)] += size
    return counts


def _entries(column: ReadColumn) -> Iterator[Entries]:
    cells = column.cells
    rows = np.arange(len(cells)) if cells.rows is None else cells.rows
    for part in column.parts:
        if isinstance(part, Listed):
            yield Entries(rows[part.places], part.codes)
        elif not isinstance(part, Directions):
            yield Entries(rows, part.codes if isinstance(part, Coded) else part)


def results_among(names: list[Hashable]) -> set[Hashable]:
    """The columns that `--out` adds, known by standing together or by three being there.

    A table may well have subgroups of its own, so those two columns, like `fits`, are never
    evidence.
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
