"""Gathering rows into columns, and opening nested cells into dotted columns."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from cobweb.errors import CobwebError
from cobweb.schema import nesting
from cobweb.schema.cells import (
    Cells,
    ObjectCells,
    Path,
)
from cobweb.schema.nesting import Nesting
from cobweb.schema.spelling.lists import decoded
from cobweb.support.limits import MAX_COLUMNS, require_at_most, require_shallow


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
        if self.sees_all and nesting.are_bags(held):
            return [cells]
        require_shallow(len(cells.path))
        inner, others = Gatherer(cells.path), Gatherer(cells.path[:-1])
        for row, cell in zip(_rows_of(cells), held, strict=True):
            if isinstance(cell, Mapping) and not nesting.has_private_keys(cell):
                inner.add_row(row, cell.items())
            elif _is_known(cell):
                others.add_row(row, [(cells.path[-1], cell)])
        return others.columns() + inner.columns(opener=self)

    def _parts(self, cells: Cells) -> list[Cells]:
        raw, is_open = cells.at(np.arange(len(cells))), cells.name in self.known.parts
        held = [decoded(cell) if type(cell) is str else cell for cell in raw]
        if not is_open and not any(map(nesting.are_parts, held)):
            return [cells]
        apart = {str(name).removeprefix(f"{cells.name}.") for name in self.known.whole}
        inner, others = Gatherer(cells.path), Gatherer(cells.path[:-1])
        for row, cell, parts in zip(_rows_of(cells), raw, held, strict=True):
            is_open |= (has_parts := nesting.are_parts(parts))
            is_empty = isinstance(parts, Sized) and not len(parts)
            if has_parts or (is_empty and (is_open or self.sees_all)):
                inner.add_row(row, nesting.summary_of(parts, apart).items())
            elif _is_known(cell):
                others.add_row(row, [(cells.path[-1], cell)])
        for column in (columns := inner.columns()):
            column.parent = cells.name
        return others.columns() + columns


def _is_known(cell: Any) -> bool:
    return cell is not None and not (isinstance(cell, float) and np.isnan(cell))


def _rows_of(cells: Cells) -> Iterable[int]:
    return range(len(cells)) if cells.rows is None else list(cells.rows.tolist())
