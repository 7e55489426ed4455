"""The columns a tree has met, and the numbering of their values."""

import datetime as dt
import reprlib
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

from cobweb.errors import CobwebError, unknown_column
from cobweb.kernel.layout import HOLE
from cobweb.limits import MAX_COLUMNS, MAX_NUMERIC_COLUMNS, MAX_VALUES, require_at_most
from cobweb.schema.options import KINDS, Kind, Options, column_name
from cobweb.schema.values import (
    UnusableError,
    Value,
    date_of,
    from_json,
    key_of,
    plain,
    seconds_of,
    to_json,
)

DATE_RANGE = (seconds_of(dt.date.min), seconds_of(dt.datetime.max))


@dataclass(slots=True, eq=False)
class Column:
    name: Hashable
    kind: Kind
    weight: float  # 0 for a carried column
    index: int  # among all columns
    position: int  # among those held as numbers; -1 if nominal
    levels: tuple[Value, ...]  # of an ordinal column, lowest first
    slots: dict[Hashable, int] = field(default_factory=dict)  # of a nominal column, by `key_of`

    def number_of(self, value: Value) -> float:
        """The number that stands for a value of a numeric, ordinal or date column."""
        if self.kind == "ordinal":
            for rank, level in enumerate(self.levels):
                if key_of(level) == key_of(value):
                    return float(rank)
            raise UnusableError(f"is not among the column's levels, {list(self.levels)}")
        if self.kind == "date":
            return _seconds_in(value)
        if not isinstance(value, int | float) or isinstance(value, bool):
            raise UnusableError(
                "is not a number; convert it, give None for a hole, or make the column nominal"
            )
        return float(value)

    def value_of(self, number: float) -> Value:
        """The inverse of `number_of`, to the nearest level."""
        if self.kind == "ordinal":
            return self.levels[min(max(round(number), 0), len(self.levels) - 1)]
        return date_of(number) if self.kind == "date" else number


class Schema:
    """Columns and values are only ever added, so their numbers stay valid."""

    def __init__(self, options: Options, left_out: dict[Hashable, str] | None = None) -> None:
        self.options = options
        self.left_out = left_out or {}  # the identifiers that `fit` found, with the reason
        self.ignored = frozenset((*options.ignore, *self.left_out))
        self.by_name: dict[Hashable, Column] = {}
        self.columns: list[Column] = []
        self.numeric: list[Column] = []  # those held as numbers, by position
        self.slot_column: list[int] = [0]  # the first slot is HOLE
        self.slot_value: list[Value] = [""]

    def __getitem__(self, name: Hashable) -> Column:
        if name not in self.by_name:
            raise unknown_column(name, self.by_name, "the tree")
        return self.by_name[name]

    @property
    def extent(self) -> tuple[int, int]:
        return len(self.columns), len(self.slot_value)

    def copy(self) -> "Schema":
        other = Schema(self.options, self.left_out)
        for column in self.columns:
            other.add_column(column.name, column.kind, column.levels).slots.update(column.slots)
        other.slot_column, other.slot_value = self.slot_column.copy(), self.slot_value.copy()
        return other

    def require_any_of(self, names: list[Hashable]) -> None:
        """Answers about a frame of none of these columns would look right and mean nothing."""
        known = any(name in self.by_name or name in self.ignored for name in names)
        if names and self.columns and not known:
            raise CobwebError(
                f"the table shares no column with the tree: it has {reprlib.repr(names)}, "
                f"and the tree has {reprlib.repr(list(self.by_name))}"
            )

    def roles(self) -> dict[Hashable, str]:
        used = {c.name: c.kind if c.weight > 0 else "carried" for c in self.columns}
        return used | dict.fromkeys((*self.options.ignore, *self.left_out), "ignored")

    def add_column(self, name: Hashable, kind: Kind, levels: tuple[Value, ...] = ()) -> Column:
        """Add a column of its declared kind, or else of this one."""
        name = column_name(name)
        kind = self.options.declared_kind(name) or kind
        require_at_most(MAX_COLUMNS, len(self.columns) + 1, "columns", "ignore some")
        position = -1 if kind == "nominal" else len(self.numeric)
        require_at_most(MAX_NUMERIC_COLUMNS, position + 1, "numeric columns", "ignore some")
        levels = self.options.ordinal.get(name, levels)
        column = Column(
            name, kind, self.options.weight_of(name), len(self.columns), position, levels
        )
        self.columns.append(column)
        self.by_name[name] = column
        if position >= 0:
            self.numeric.append(column)
        return column

    def slot_of(self, column: Column, value: Value, learning: bool) -> int:
        """A nominal value's slot. One never seen gets a new slot only while learning."""
        slot = column.slots.get(key_of(value))
        if slot is not None:
            return slot
        if not learning:
            return -1 - column.index
        slot = len(self.slot_value)
        if slot > MAX_VALUES:
            self.require_room(column, 1)
        self.slot_column.append(column.index)
        self.slot_value.append(value)
        column.slots[key_of(value)] = slot
        return slot

    def require_room(self, column: Column, new_values: int) -> None:
        found = len(self.slot_value) - 1 + new_values
        require_at_most(MAX_VALUES, found, "distinct values", f"ignore column {column.name!r}")

    def shrink_to(self, extent: tuple[int, int]) -> None:
        """Forget what has been added since `extent` was read."""
        columns, slots = extent
        for index, value in zip(self.slot_column[slots:], self.slot_value[slots:], strict=False):
            self.columns[index].slots.pop(key_of(value), None)
        del self.slot_column[slots:], self.slot_value[slots:]
        for column in self.columns[columns:]:
            self.by_name.pop(column.name, None)
        del self.columns[columns:]
        self.numeric = [column for column in self.numeric if column.index < columns]

    def values(self) -> Iterator[tuple[Column, Value]]:
        """The column and value of each slot after HOLE."""
        for slot in range(HOLE + 1, len(self.slot_value)):
            yield self.columns[self.slot_column[slot]], self.slot_value[slot]

    def to_json(self) -> dict[str, Any]:
        return {
            "options": self.options.to_json(),
            "left_out": to_json(tuple(self.left_out.items())),
            "columns": [to_json((c.name, c.kind, c.levels)) for c in self.columns],
            "slot_columns": self.slot_column[1:],
            "slot_values": [to_json(value) for value in self.slot_value[1:]],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        left_out = {name: str(reason) for name, reason in from_json(data["left_out"])}
        schema = cls(Options.from_json(data["options"]), left_out)
        for name, kind, levels in from_json(data["columns"]):
            if name in schema.by_name or kind not in KINDS or (kind == "ordinal" and not levels):
                raise ValueError(f"column {name!r} is repeated or of no known kind")
            schema.add_column(name, kind, levels)
        slots = zip(data["slot_columns"], data["slot_values"], strict=True)
        for slot, (index, saved) in enumerate(slots, start=1):
            column, value = schema.columns[index], plain(from_json(saved))
            if value is None or column.position >= 0 or schema.slot_of(column, value, True) != slot:
                raise ValueError(f"value {saved!r} is repeated or misplaced")
        return schema


def kind_of(value: Value) -> Kind:
    if isinstance(value, str | bool):
        return "nominal"
    return "date" if isinstance(value, dt.date) else "numeric"


def _seconds_in(value: Value) -> float:
    if isinstance(value, int) and 1800_01_01 <= value <= 2200_12_31:
        raise UnusableError(
            "looks like YYYYMMDD, but numbers are seconds since 1970; give it as text"
        )
    if isinstance(value, str):
        with suppress(ValueError):
            value = dt.datetime.fromisoformat(value)
    if isinstance(value, dt.date):
        value = seconds_of(value)
    if isinstance(value, str | bool) or not DATE_RANGE[0] <= value <= DATE_RANGE[1]:
        raise UnusableError("is not a date, ISO 8601 text or seconds since 1970")
    return float(value)
