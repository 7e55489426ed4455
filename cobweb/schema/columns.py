"""The schema: the columns a tree has met, their kinds and features, and their values' slots."""

import reprlib
from bisect import bisect
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any, Self

import numpy as np

from cobweb.engine import HOLE, Floats
from cobweb.errors import CobwebError, unknown_column
from cobweb.schema import saved
from cobweb.schema.common_words import Waiting
from cobweb.schema.features import Column, Feature
from cobweb.schema.identifiers import RARE, is_mask, mask_for, numbered
from cobweb.schema.kinds import kinds
from cobweb.schema.kinds.base import Kind
from cobweb.schema.kinds.hidden import Hidden
from cobweb.schema.kinds.several import Several, Size
from cobweb.schema.kinds.simple import Simple
from cobweb.schema.nesting import Nesting
from cobweb.schema.options import Options, column_name
from cobweb.schema.shapes import Shape
from cobweb.schema.spelling.words import loose_names
from cobweb.schema.values import Value, key_of
from cobweb.schema.vocabulary import Vocabulary
from cobweb.support.limits import MAX_COLUMNS, MAX_NUMERIC_COLUMNS, MAX_VALUES, require_at_most
from cobweb.support.locks import uninterrupted
from cobweb.support.pickling import Versioned


class Schema(Versioned):
    """Columns and slots are only ever added, so their numbers stay valid."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.left_out: dict[Hashable, str] = {}  # identifiers, with the reason
        self.ignored = frozenset(options.ignore)
        self.relevance: dict[Hashable, float] = {}  # factors on weights, for the target's sake
        self.expected = _declared_by(options)  # the kinds of columns that may yet come
        self.is_thinned = False  # and the user has been told; not saved
        # How files were read, which then holds for any table.
        self.made_from_file = self.keep_case = False
        self.missing: tuple[str, ...] | None = None

        self.by_name: dict[Hashable, Column] = {}
        self.columns: list[Column] = []
        self.features: list[Feature] = []
        self.measured: list[Feature] = []  # by position
        self.reshaped: list[Feature] = []
        self.waiting: dict[Hashable, Waiting] = {}  # by column of text
        self.parents: dict[Hashable, Hashable] = {}  # for the columns that sum up a row's parts
        self.slot_feature: list[int] = [0]  # the first slot is HOLE
        self.slot_value: list[Value] = [""]
        self.withheld: dict[int, Value] = {}  # the values of masked slots; never copied or saved
        self.sole_features: dict[Hashable, Feature] = {}  # of the columns of simple kinds
        self._index_names()

    # Columns

    def __getitem__(self, name: Hashable) -> Column:
        """The column of this name, or of one that differs only in its spelling."""
        column = self.by_name.get(name) or self.by_name.get(self.alias(name))
        if column is None:
            raise unknown_column(name, self.by_name, "the tree")
        return column

    def kind_of(self, name: Hashable) -> Kind | None:
        return self.by_name[name].kind if name in self.by_name else self.expected.get(name)

    def roles(self) -> dict[Hashable, str]:
        used = {c.name: c.kind.name if c.weight > 0 else "carried" for c in self.columns}
        used |= {parent: "parts" for name, parent in self.parents.items() if name in used}
        return used | dict.fromkeys((*self.options.ignore, *self.left_out), "ignored")

    def describe(self) -> dict[Hashable, str]:
        """How each column is read, in a few words."""
        read = {c.name: ", ".join([c.kind.name, *self.details(c.name)]) for c in self.columns}
        return self.roles() | read

    def details(self, name: Hashable, kind: Kind | None = None) -> list[str]:
        """The details of a column's kind, or of that kind as one table spells it, and its shape."""
        shapes = (feature.shape for feature in self[name].features if feature.shape)
        return (kind or self[name].kind).details() + [d for s in shapes for d in s.details()]

    def add_column(self, name: Hashable, kind: Kind) -> Column:
        name, parts = column_name(name), kind.parts
        measured = len(self.measured) + [part.is_counted for part in parts.values()].count(False)
        require_at_most(MAX_COLUMNS, len(self.features) + len(parts), "columns", "ignore some")
        require_at_most(MAX_NUMERIC_COLUMNS, measured, "numeric columns", "ignore some")
        column = Column(name, kind, self.options.weight_of(name))
        self.columns.append(column)
        self.by_name[name] = column
        self._index_name(name)
        for (label, part), share in zip(parts.items(), kind.shares, strict=True):
            column.features.append(self._add_feature(column, label, part, share))
        if len(parts) == 1 and isinstance(kind, Simple):
            self.sole_features[name] = column.features[0]
        return column

    def _add_feature(self, column: Column, label: str, kind: Simple, share: float) -> Feature:
        position, values = -1 if kind.is_counted else len(self.measured), Vocabulary()
        weight, index = share * self._weight_of(column), len(self.features)
        feature = Feature(
            column.name, label, kind, share, weight, index, position, values, values.slots
        )
        self.features.append(feature)
        if position >= 0:
            self.measured.append(feature)
        return feature

    def set_share(self, feature: Feature, share: float) -> None:
        feature.share, feature.weight = share, share * self._weight_of(self.by_name[feature.column])

    def _weight_of(self, column: Column) -> float:
        return column.weight * self.relevance.get(column.name, 1.0)

    @property
    def nesting(self) -> Nesting:
        kinds = (*self.expected.items(), *((column.name, column.kind) for column in self.columns))
        bags = {name for name, kind in kinds if isinstance(kind, Several)}
        return Nesting(self.options.named(), bags.union(self.left_out), set(self.parents.values()))

    def is_reviewed(self, feature: Feature) -> bool:
        return self.may_reshape(feature) or isinstance(feature.kind, Size)

    def may_reshape(self, feature: Feature) -> bool:
        return feature.kind.may_reshape and feature.column not in self.options.plain

    def reshape(self, feature: Feature, shape: Shape) -> Feature:
        """Give a number this shape, and return its twin."""
        if feature.twin is None:
            column = self.by_name[feature.column]
            feature.twin = self._add_feature(column, "reshaped", Hidden(), feature.share)
            feature.share = feature.weight = 0.0
            self.reshaped.append(feature)
        feature.shape = shape
        return feature.twin

    def with_twins(self, numbers: Floats) -> Floats:
        """[row, position] with each twin's numbers worked out, in place if there is room."""
        if lacking := len(self.measured) - numbers.shape[1]:
            numbers = np.hstack([numbers, np.full((len(numbers), lacking), np.nan)])
        for feature in self.reshaped:
            if feature.twin and feature.shape:
                numbers[:, feature.twin.position] = feature.shape(numbers[:, feature.position])
        return numbers

    def add_twins(self, numbers: list[float]) -> list[float]:
        """The same for one row, which has room."""
        for feature in self.reshaped:
            if feature.twin and feature.shape:
                numbers[feature.twin.position] = feature.shape.of_one(numbers[feature.position])
        return numbers

    def leave_out(self, identifiers: dict[Hashable, str]) -> None:
        self.left_out = self.left_out | identifiers
        self.ignored = self.ignored.union(identifiers)
        self._index_names()

    def declare(self, more: Options) -> None:
        """Take what a later run says of columns yet to come: their kinds, and which to use."""
        for name, kind in _declared_by(more).items():
            known = self.match([name])[name]
            held = self.kind_of(known)
            role = "ignored" if known in self.ignored else (held or kind).name
            if role != kind.name:
                raise CobwebError(
                    f"--{kind.name} {name!r} does not fit the model, where that column is {role}"
                )
            self.expected[known] = held or kind
        settled, options = {*self.ignored, *self.options.named()}, self.options
        ignore, keep = (
            [name for name in self.match(names).values() if name not in settled]
            for names in (more.ignore, [*more.keep, *_declared_by(more)])
        )
        ignore = [name for name in ignore if name not in self.by_name]
        self.options = replace(
            options, ignore=(*options.ignore, *ignore), keep=(*options.keep, *keep)
        )
        self.ignored = self.ignored.union(ignore)
        self._index_names()

    def ignore(self, names: Collection[Hashable]) -> None:
        """Ignore columns that are not stored, whatever the options said of them."""
        options = self.options.without(names)
        self.options = replace(options, ignore=(*options.ignore, *names))
        self.ignored = self.ignored.union(names)
        self.expected = {name: kind for name, kind in self.expected.items() if name not in names}

    # Names

    def knows(self, name: Hashable) -> bool:
        return name in self.by_name or name in self.ignored

    def alias(self, name: Hashable) -> Hashable | None:
        """What the schema calls a column that a file or a frame has under another spelling."""
        keys = loose_names(name)
        # A field of a nested column that is ignored whole.
        parent = keys[0].partition(".")[0]
        if "." in keys[0] and self._aliases.get(parent) in self.ignored:
            return self._aliases[parent]
        return next((self._aliases[key] for key in keys if key in self._aliases), None)

    def match(self, names: Collection[Hashable]) -> dict[Hashable, Hashable]:
        """For each of a table's columns, its name here. One that is new keeps its own."""
        matched: dict[Hashable, Hashable] = {}
        taken = set(names)
        for name in names:
            alias = None if self.knows(name) or not self.columns else self.alias(name)
            is_free = alias is not None and alias not in taken
            matched[name] = alias if is_free else name
            if is_free and alias not in self.ignored:
                taken.add(alias)
        return matched

    def require_any_of(self, names: Collection[Hashable]) -> None:
        """Answers about a frame of none of these columns would look right and mean nothing."""
        if names and self.columns and not any(map(self.knows, names)):
            raise CobwebError(
                f"the table shares no column with the tree: it has {reprlib.repr(list(names))}, "
                f"and the tree has {reprlib.repr(list(self.by_name))}"
            )

    def _index_names(self) -> None:
        self._aliases: dict[str, Hashable | None] = {}
        for name in (*self.options.named(), *self.left_out, *self.by_name):
            self._index_name(name)

    def _index_name(self, name: Hashable) -> None:
        for key in loose_names(name):
            if self._aliases.setdefault(key, name) != name:
                self._aliases[key] = None  # it could mean either

    # Values

    def slot_of(self, feature: Feature, value: Value, learning: bool) -> int:
        """A counted value's slot. One never seen gets a new slot only while learning.

        Otherwise it may be among any that a cap has pooled.
        """
        if slot := feature.slots.get(key_of(value)):
            return slot
        value = self.masked(feature, value)
        if learning:
            return self.add_value(feature, value)
        return feature.slots.get(key_of(value)) or feature.slots.get(RARE, -1 - feature.index)

    def masked(self, feature: Feature, value: Any) -> Any:
        """A contact detail is learned only as being one, unless an option names its column."""
        mask = mask_for(feature.column, value) if isinstance(value, str | int) else None
        return value if mask is None or feature.column in self.options.named() else mask

    def masked_columns(self, since: int = 0) -> list[Hashable]:
        """The columns that have a mask among the slots from this one on."""
        slots = (
            at
            for at, value in enumerate(self.slot_value[since:], since)
            if is_mask(value) and value != RARE
        )
        return list({self.features[self.slot_feature[slot]].column: None for slot in slots})

    def add_value(self, feature: Feature, value: Value) -> int:
        """The slot of exactly this value, which is new if need be."""
        key = key_of(value)
        if slot := feature.slots.get(key) or feature.vocabulary.withheld.get(key):
            return slot
        slot = len(self.slot_value)
        if slot > MAX_VALUES:
            self.require_room(feature, 1)
        self.slot_feature.append(feature.index)
        self.slot_value.append(value)
        feature.slots[key] = slot
        return slot

    def slot_weights(self, slots: Iterable[int]) -> list[float]:
        """Rows do not resemble each other by having values that were pooled."""
        features, owners, values = self.features, self.slot_feature, self.slot_value
        return [features[owners[slot]].weight * (values[slot] != RARE) for slot in slots]

    def spelled(self, slot: int) -> Value:
        """A slot's value as it came, if that is still known."""
        return self.withheld.get(slot, self.slot_value[slot])

    def withhold(self, feature: Feature, masks: dict[int, str]) -> None:
        """Label these slots by their places in the column. Only learning finds them by value."""
        labels: dict[int, Value] = {}
        order = list(feature.slots.values()) if masks else []
        for slot, mask in masks.items():
            self.withheld[slot] = self.slot_value[slot]
            feature.vocabulary.withheld[key_of(self.slot_value[slot])] = slot
            numbers = count(bisect(order, slot), len(order))  # a merged tree may have the first
            labels[slot] = next(
                label for n in numbers if (label := numbered(mask, n)) not in feature.vocabulary
            )
        self._relabel(feature, labels)

    def reveal(self, feature: Feature, slots: Collection[int]) -> None:
        values = {slot: self.withheld.pop(slot) for slot in slots}
        for value in values.values():
            del feature.vocabulary.withheld[key_of(value)]
        self._relabel(feature, values)

    def _relabel(self, feature: Feature, values: dict[int, Value]) -> None:
        with uninterrupted():
            feature.vocabulary.relabel(values)
            for slot, value in values.items():
                self.slot_value[slot] = value

    def require_room(self, feature: Feature, new_values: int) -> None:
        found = len(self.slot_value) - 1 + new_values
        require_at_most(MAX_VALUES, found, "distinct values", f"ignore column {feature.column!r}")

    def values(self) -> Iterator[tuple[Feature, Value]]:
        """The feature and value of each slot after HOLE."""
        for slot in range(HOLE + 1, len(self.slot_value)):
            yield self.features[self.slot_feature[slot]], self.slot_value[slot]

    # Undoing

    @property
    def extent(self) -> tuple[int, int]:
        return len(self.columns), len(self.slot_value)

    def shrink_to(self, extent: tuple[int, int]) -> None:
        """Forget what has been added since `extent` was read."""
        columns, slots = extent
        for index, value in zip(self.slot_feature[slots:], self.slot_value[slots:], strict=False):
            self.features[index].slots.pop(key_of(value), None)
        for index in set(self.slot_feature[slots:]):
            self.features[index].vocabulary.forget_spellings()
        del self.slot_feature[slots:], self.slot_value[slots:]
        if len(self.columns) > columns:
            for column in self.columns[columns:]:
                self.by_name.pop(column.name, None)
                self.sole_features.pop(column.name, None)
            del self.columns[columns:]
            self.features[:] = [f for f in self.features if f.column in self.by_name]
            self.measured = [f for f in self.measured if f.column in self.by_name]
            self._index_names()

    # Copying and saving

    def blank(self) -> "Schema":
        """A schema with no columns yet, which will read each as this one does."""
        other = Schema(self.options)
        other.expected = self.expected | {column.name: column.kind for column in self.columns}
        other.made_from_file, other.keep_case = self.made_from_file, self.keep_case
        other.missing, other.parents = self.missing, dict(self.parents)
        other.relevance, other.is_thinned = self.relevance, self.is_thinned
        other.leave_out(self.left_out)
        return other

    def copy(self) -> "Schema":
        other = self.blank()
        other.add_all([(column.name, column.kind) for column in self.columns], self.shapes())
        for ours, theirs in zip(self.features, other.features, strict=True):
            theirs.slots.update(ours.slots)
            other.set_share(theirs, ours.share)
        other.slot_feature, other.slot_value = self.slot_feature.copy(), self.slot_value.copy()
        return other

    def shapes(self) -> dict[int, tuple[int, Shape]]:
        """By each twin's index: that of its number, and the shape."""
        return {f.twin.index: (f.index, f.shape) for f in self.reshaped if f.twin and f.shape}

    def add_all(
        self, columns: list[tuple[Hashable, Kind]], shapes: dict[int, tuple[int, Shape]]
    ) -> None:
        """Twins come between the columns, wherever they came at first."""
        for name, kind in columns:
            if name in self.by_name or not kind.agrees_with(self.expected.get(name, kind)):
                raise ValueError(f"column {name!r} is repeated, or is not of its declared kind")
            self.add_column(name, kind)
            while found := shapes.pop(len(self.features), None):
                if (feature := self.features[found[0]]).twin or not feature.kind.may_reshape:
                    raise ValueError(f"column {feature.column!r} cannot have that shape")
                self.reshape(feature, found[1])
        if shapes:
            raise ValueError("a shape is misplaced")

    def _state(self) -> dict[str, Any]:
        return saved.state_of(self)

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        schema = cls(Options.from_json(state["options"]))
        saved.restore(schema, state)
        return schema


def _declared_by(options: Options) -> dict[Hashable, Kind]:
    return {name: kinds()[kind](*arguments) for name, kind, arguments in options.declared()}
