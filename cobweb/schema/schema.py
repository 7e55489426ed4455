"""The schema: the columns a tree has met, their kinds and features, and their values' slots."""

import reprlib
from bisect import bisect
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cobweb.engine import MISSING, Floats
from cobweb.errors import CobwebError, unknown_column
from cobweb.parse.words import loose_names
from cobweb.privacy.identifiers import RARE, is_mask, mask_for, numbered
from cobweb.schema.features import Column, Feature
from cobweb.schema.kinds import kind_from_json, kind_to_json, kinds
from cobweb.schema.kinds.base import Hidden, Kind, Simple
from cobweb.schema.kinds.multivalued import Multivalued, Size
from cobweb.schema.options import Options, column_name
from cobweb.schema.transform import RobustTransform
from cobweb.schema.vocabulary import Vocabulary, Waiting
from cobweb.support.locks import uninterrupted
from cobweb.support.validation import (
    MAX_COLUMNS,
    MAX_NUMERIC_COLUMNS,
    MAX_ROWS,
    MAX_VALUES,
    real,
    require_at_most,
    whole,
)
from cobweb.support.versions import Versioned
from cobweb.tables.nested import Nesting
from cobweb.values import Value, from_json, key_of, plain, to_json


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
        self.with_transform: list[Feature] = []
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
        shapes = (feature.transform for feature in self[name].features if feature.transform)
        return (kind or self[name].kind).details() + [d for s in shapes for d in s.details()]

    def add_column(self, name: Hashable, kind: Kind) -> Column:
        name = column_name(name)
        parts = kind.parts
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
        position = -1 if kind.is_counted else len(self.measured)
        values = Vocabulary()
        weight = share * self._weight_of(column)
        index = len(self.features)
        feature = Feature(
            column.name, label, kind, share, weight, index, position, values, values.slots
        )
        self.features.append(feature)
        if position >= 0:
            self.measured.append(feature)
        return feature

    def set_share(self, feature: Feature, share: float) -> None:
        feature.share = share
        feature.weight = share * self._weight_of(self.by_name[feature.column])

    def _weight_of(self, column: Column) -> float:
        return column.weight * self.relevance.get(column.name, 1.0)

    @property
    def nesting(self) -> Nesting:
        kinds = (*self.expected.items(), *((column.name, column.kind) for column in self.columns))
        bags = {name for name, kind in kinds if isinstance(kind, Multivalued)}
        return Nesting(self.options.named(), bags.union(self.left_out), set(self.parents.values()))

    def is_refitted(self, feature: Feature) -> bool:
        return self.may_transform(feature) or isinstance(feature.kind, Size)

    def may_transform(self, feature: Feature) -> bool:
        return feature.kind.may_transform and feature.column not in self.options.plain

    def set_transform(self, feature: Feature, shape: RobustTransform) -> Feature:
        """Give a number this shape, and return its twin."""
        if feature.transformed is None:
            column = self.by_name[feature.column]
            feature.transformed = self._add_feature(column, "reshaped", Hidden(), feature.share)
            feature.share = feature.weight = 0.0
            self.with_transform.append(feature)
        feature.transform = shape
        return feature.transformed

    def with_transformed(self, numbers: Floats) -> Floats:
        """[row, position] with each twin's numbers worked out, in place if there is room."""
        if lacking := len(self.measured) - numbers.shape[1]:
            numbers = np.hstack([numbers, np.full((len(numbers), lacking), np.nan)])
        for feature in self.with_transform:
            if feature.transformed and feature.transform:
                numbers[:, feature.transformed.position] = feature.transform(
                    numbers[:, feature.position]
                )
        return numbers

    def add_transformed(self, numbers: list[float]) -> list[float]:
        """The same for one row, which has room."""
        for feature in self.with_transform:
            if feature.transformed and feature.transform:
                numbers[feature.transformed.position] = feature.transform.of_one(
                    numbers[feature.position]
                )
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
        settled = {*self.ignored, *self.options.named()}
        options = self.options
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
        features = self.features
        owners = self.slot_feature
        values = self.slot_value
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
        for slot in range(MISSING + 1, len(self.slot_value)):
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
        other.made_from_file = self.made_from_file
        other.keep_case = self.keep_case
        other.missing = self.missing
        other.parents = dict(self.parents)
        other.relevance = self.relevance
        other.is_thinned = self.is_thinned
        other.leave_out(self.left_out)
        return other

    def copy(self) -> "Schema":
        other = self.blank()
        other.add_all([(column.name, column.kind) for column in self.columns], self.transforms())
        for ours, theirs in zip(self.features, other.features, strict=True):
            theirs.slots.update(ours.slots)
            other.set_share(theirs, ours.share)
        other.slot_feature = self.slot_feature.copy()
        other.slot_value = self.slot_value.copy()
        return other

    def transforms(self) -> dict[int, tuple[int, RobustTransform]]:
        """By each twin's index: that of its number, and the shape."""
        return {
            f.transformed.index: (f.index, f.transform)
            for f in self.with_transform
            if f.transformed and f.transform
        }

    def add_all(
        self, columns: list[tuple[Hashable, Kind]], shapes: dict[int, tuple[int, RobustTransform]]
    ) -> None:
        """Twins come between the columns, wherever they came at first."""
        for name, kind in columns:
            if name in self.by_name or not kind.agrees_with(self.expected.get(name, kind)):
                raise ValueError(f"column {name!r} is repeated, or is not of its declared kind")
            self.add_column(name, kind)
            while found := shapes.pop(len(self.features), None):
                if (
                    feature := self.features[found[0]]
                ).transformed or not feature.kind.may_transform:
                    raise ValueError(f"column {feature.column!r} cannot have that shape")
                self.set_transform(feature, found[1])
        if shapes:
            raise ValueError("a shape is misplaced")

    def _state(self) -> dict[str, Any]:
        return state_of(self)

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        schema = cls(Options.from_json(state["options"]))
        restore(schema, state)
        return schema


def _declared_by(options: Options) -> dict[Hashable, Kind]:
    return {name: kinds()[kind](*arguments) for name, kind, arguments in options.declared()}


# A schema as JSON, and back. docs/model-format.md is the specification.

if TYPE_CHECKING:
    pass  # GONE


def state_of(schema: "Schema") -> dict[str, Any]:
    awaited = [pair for pair in schema.expected.items() if pair[0] not in schema.by_name]
    return {
        "options": schema.options.to_json(),
        "left_out": to_json(tuple(schema.left_out.items())),
        "made_from_file": schema.made_from_file,
        "keep_case": schema.keep_case,
        "missing": to_json(schema.missing),
        "columns": _kinds_to_json((column.name, column.kind) for column in schema.columns),
        "expected": _kinds_to_json(awaited),
        "shapes": [
            [transformed, at, shape.to_json()]
            for transformed, (at, shape) in schema.transforms().items()
        ],
        "shares": [[f.index, f.share] for f in schema.features if f.kind.is_multivalued],
        "relevance": to_json(tuple(schema.relevance.items())),
        "waiting": [
            [to_json(name), w.texts, list(w.uses.items())] for name, w in schema.waiting.items()
        ],
        "parents": to_json(tuple(schema.parents.items())),
        "slot_features": schema.slot_feature[1:],
        "slot_values": [to_json(value) for value in schema.slot_value[1:]],
    }


def restore(schema: "Schema", state: dict[str, Any]) -> None:
    """Fill a schema that has only its options."""
    schema.leave_out({name: str(why) for name, why in from_json(state["left_out"])})
    schema.made_from_file = bool(state["made_from_file"])
    schema.keep_case = bool(state["keep_case"])
    if state["missing"] is not None:
        schema.missing = tuple(mark.encode().decode() for mark in state["missing"])
    schema.expected |= _kinds_from_json(state["expected"])
    for name, factor in from_json(state["relevance"]):
        schema.relevance[name] = real("a column's relevance", factor, 1e-9, 1e6)
    shapes = {
        transformed: (at, RobustTransform.from_json(shape))
        for transformed, at, shape in state["shapes"]
    }
    schema.add_all(_kinds_from_json(state["columns"]), shapes)
    for index, share in state["shares"]:
        schema.set_share(schema.features[index], real("a set's share", share, 1e-9, 1e3))
    for name, texts, uses in state["waiting"]:
        waiting = Waiting(
            whole("texts", texts, 0, MAX_ROWS), {int(key): int(count) for key, count in uses}
        )
        schema.waiting[from_json(name)] = waiting
    schema.parents = dict(from_json(state["parents"]))
    slots = zip(state["slot_features"], state["slot_values"], strict=True)
    for slot, (index, data) in enumerate(slots, start=1):
        feature = schema.features[index]
        value = from_json(data)
        value = plain(value) if isinstance(value, Value) else None
        if value is None or feature.position >= 0 or schema.add_value(feature, value) != slot:
            raise ValueError(f"value {data!r} is repeated or misplaced")


def _kinds_to_json(pairs: Iterable[tuple[Hashable, Kind]]) -> list[Any]:
    return [[to_json(name), kind_to_json(kind)] for name, kind in pairs]


def _kinds_from_json(data: list[Any]) -> list[tuple[Hashable, Kind]]:
    return [(from_json(name), kind_from_json(kind)) for name, kind in data]
