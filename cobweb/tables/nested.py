"""Cells that hold more than one thing: which mappings are bags, and what parts become."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cobweb.errors import CobwebError
from cobweb.parse.lists import decoded
from cobweb.privacy import detectors
from cobweb.privacy.given_names import GIVEN_NAMES
from cobweb.support.validation import MAX_COLUMNS, require_at_most, require_shallow
from cobweb.tables.cells import Cells, ObjectCells, Path
from cobweb.values import UnusableError, Value, cell_value, is_number

_LEAST_KEYS = 5
_SAMPLE = 1000


class Nesting(NamedTuple):
    """What is settled about the columns whose cells may be nested."""

    whole: Collection[Hashable] = ()  # never opened, since an option names them
    bags: Collection[Hashable] = ()  # their mappings are not opened
    parts: Collection[Hashable] = ()  # they have held parts, so an empty list means no parts


def are_bags(cells: Sequence[Any]) -> bool:
    """Whether the mappings among the cells hold amounts of many things, and each has only some."""
    mappings = [cell for cell in cells[:_SAMPLE] if isinstance(cell, Mapping)]
    keys = {key for cell in mappings for key in cell}
    entries = sum(map(len, mappings))
    if len(keys) < _LEAST_KEYS or entries > len(keys) * len(mappings) / 2:
        return False
    amounts = (amount for cell in mappings for amount in cell.values())
    return all(isinstance(amount, int | float | np.number) for amount in amounts)


def has_private_keys(cell: Mapping[Any, Any]) -> bool:
    """Such a mapping is never opened, since the names of columns cannot be left out."""
    return any(type(key) is str and detectors.is_email(key) for key in cell)


def are_parts(cell: Any) -> bool:
    is_list = isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) == 1
    return is_list and len(cell) > 0 and all(isinstance(part, Mapping) for part in cell)


def summary_of(parts: Sequence[Mapping[Any, Any]], apart: Collection[str]) -> dict[str, Any]:
    """The cells that stand for a row's parts, which are the same in any order of the parts.

    Each field gives its set of values, or its lowest, mean and highest number. What each part has
    `together` tells a red circle and a blue square from a blue circle and a red square. Fields
    that must stay `apart` are not in that.
    """
    numbers = defaultdict[str, list[float]](list)
    others = defaultdict[str, list[Value]](list)
    together = set()
    for part in parts:
        fields = sorted(_fields(part, ()), key=lambda field: field[0])
        for name, value in fields:
            (numbers if is_number(value) else others)[name].append(value)  # type: ignore[arg-type]
        words = [
            str(value) for name, value in fields if name not in apart and _is_word(name, value)
        ]
        if len(words) > 1:
            together.add(" + ".join(words))
    cells: dict[str, Any] = {"number of parts": len(parts)}
    cells |= {name: sorted(set(values), key=str) for name, values in others.items()}
    for name, found in numbers.items():
        cells[f"lowest {name}"] = min(found)
        cells[f"highest {name}"] = max(found)
        cells[f"mean {name}"] = math.fsum(found) / len(found)
    return cells | ({"together": sorted(together)} if together else {})


def _fields(part: Mapping[Any, Any], path: tuple[Hashable, ...]) -> Iterator[tuple[str, Value]]:
    require_shallow(len(path))
    for key, cell in part.items():
        for each in cell if isinstance(cell, list | tuple | set) else [cell]:
            if isinstance(each, Mapping) and not has_private_keys(each):
                yield from _fields(each, (*path, key))
                continue
            try:
                value = cell_value(each)
            except UnusableError:
                value = str(each)
            if value is not None:
                yield ".".join(map(str, (*path, key))), value


def _is_word(name: str, value: Value) -> bool:
    """Whether this could be no identifier, which another column must not give away."""
    is_plain = isinstance(value, str) and value.isalpha() and value.lower() not in GIVEN_NAMES
    return isinstance(value, bool) or (is_plain and not detectors.heading_of(name).is_person)


# Gathering rows into columns, and opening nested cells into dotted columns.


def require_distinct(names: Iterable[Hashable]) -> None:
    for name, times in Counter(names).items():
        if times > 1:
            raise CobwebError(f"the table has {times} columns named {name!r}")


class Gatherer:
    """Collects the cells of rows into columns, in which a row may have no cell."""

    def __init__(self, parent: Path = ()) -> None:
        self._parent = parent
        self._found: dict[Hashable, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))

    def add_row(self, row: int, cells: Iterable[tuple[Hashable, Any]]) -> None:
        found = self._found
        for name, cell in cells:
            rows, held = found[name]
            rows.append(row)
            held.append(cell)

    def columns(self, length: int = -1, opener: "Opener | None" = None) -> list[Cells]:
        require_at_most(MAX_COLUMNS, len(self._found), "columns", "drop some")
        columns: list[Cells] = []
        for name, (rows, held) in self._found.items():
            places = None if len(rows) == length else np.array(rows)
            cells = ObjectCells((*self._parent, name), held, places)
            columns += opener(cells) if opener else [cells]
        require_distinct(cells.name for cells in columns)
        return columns


@dataclass(frozen=True)
class Opener:
    """Turns a column into those that it holds. Cells that are not nested stay in the column."""

    known: Nesting
    sees_all: bool  # or else the rows are a stream's, which must open alike in any chunks

    def __call__(self, cells: Cells) -> list[Cells]:
        if cells.name in self.known.whole:
            return [cells]
        types = cells.types if isinstance(cells, ObjectCells) else ()
        if cells.name not in self.known.bags and any(issubclass(held, Mapping) for held in types):
            return [cells] if Counter in types else self._mappings(cells)
        return self._parts(cells) if cells.may_hold_lists() else [cells]

    def _mappings(self, cells: Cells) -> list[Cells]:
        held = cells.at(np.arange(len(cells)))
        if self.sees_all and are_bags(held):
            return [cells]
        require_shallow(len(cells.path))
        inner = Gatherer(cells.path)
        others = Gatherer(cells.path[:-1])
        for row, cell in zip(_rows_of(cells), held, strict=True):
            if isinstance(cell, Mapping) and not has_private_keys(cell):
                inner.add_row(row, cell.items())
            elif _is_known(cell):
                others.add_row(row, [(cells.path[-1], cell)])
        return others.columns() + inner.columns(opener=self)

    def _parts(self, cells: Cells) -> list[Cells]:
        raw = cells.at(np.arange(len(cells)))
        is_open = cells.name in self.known.parts
        held = [decoded(cell) if type(cell) is str else cell for cell in raw]
        if not is_open and not any(map(are_parts, held)):
            return [cells]
        apart = {str(name).removeprefix(f"{cells.name}.") for name in self.known.whole}
        inner = Gatherer(cells.path)
        others = Gatherer(cells.path[:-1])
        for row, cell, parts in zip(_rows_of(cells), raw, held, strict=True):
            is_open |= (has_parts := are_parts(parts))
            is_empty = isinstance(parts, Sized) and not len(parts)
            if has_parts or (is_empty and (is_open or self.sees_all)):
                inner.add_row(row, summary_of(parts, apart).items())
            elif _is_known(cell):
                others.add_row(row, [(cells.path[-1], cell)])
        for column in (columns := inner.columns()):
            column.parent = cells.name
        return others.columns() + columns


def _is_known(cell: Any) -> bool:
    return cell is not None and not (isinstance(cell, float) and np.isnan(cell))


def _rows_of(cells: Cells) -> Iterable[int]:
    return range(len(cells)) if cells.rows is None else list(cells.rows.tolist())
