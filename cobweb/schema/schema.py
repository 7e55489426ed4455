"""The schema: the columns a tree has met, their kinds and features, and their values' slots."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from cobweb.engine import NONE, Floats
from cobweb.errors import CobwebError, not_predictable
from cobweb.schema.features import Column, Feature, vectors_of
from cobweb.schema.kinds import kind_from_json, kind_to_json, kinds
from cobweb.schema.kinds.base import MOST_WORDS, TRANSFORMED, Hidden, Kind, Simple, word
from cobweb.schema.kinds.multivalued import Multivalued, Size
from cobweb.schema.kinds.phrases import Phrases
from cobweb.schema.kinds.vector import Vector
from cobweb.schema.kinds.words import IN_FIGURES, WORDS, Words
from cobweb.schema.names import ColumnNames
from cobweb.schema.options import Options, column_name
from cobweb.schema.slots import Slots
from cobweb.schema.transform import RobustTransform
from cobweb.schema.vectors import Axes, Vectors
from cobweb.schema.vocabulary import Vocabulary, Waiting
from cobweb.support.validation import (
    MAX_COLUMNS,
    MAX_NUMERIC_COLUMNS,
    MAX_ROWS,
    real,
    require_at_most,
    whole,
)
from cobweb.support.versions import Versioned
from cobweb.tables.nested import Nesting
from cobweb.values import Value, from_json, key_of, plain, to_json

# By the index of a transformed feature: the index of its source, and the transform.
_Transforms = dict[int, tuple[int, RobustTransform]]


class Schema(ColumnNames, Slots, Versioned):
    """What a model knows of its columns, and how their values are numbered.

    Columns, features and slots are only ever added, so their numbers stay valid. The base classes
    hold the columns by name, and the features with their values.

    Parameters
    ----------
    options : Options
        The tree's options.

    Attributes
    ----------
    measured : list of Feature
        The features that are numbers, by position.
    with_transform : list of Feature
        The numbers that have a transformed feature.
    with_vectors : list of Column
        The columns of vectors.
    sole_features : dict
        By name, the feature of each column that has only one.
    expected : dict
        By name, the kinds of columns that may yet come.
    relevance : dict
        By name, a factor on the column's weight, for the target's sake.
    waiting : dict
        For each column of text, the words that are still too rare to store.
    parents : dict
        For each column that sums up a row's parts, the column of those parts.
    codes : tuple
        Only in the schema of some groups: the columns that they carry, since those are codes.
    made_from_file, keep_case, missing
        How files were read, which then holds for any table.
    has_pooled_values : bool
        Whether the user has been told that rare values were pooled. Not saved.
    """

    def __init__(self, options: Options) -> None:
        ColumnNames.__init__(self, options)
        Slots.__init__(self, options)
        self.measured: list[Feature] = []
        self.with_transform: list[Feature] = []
        self.with_vectors: list[Column] = []
        self.sole_features: dict[Hashable, Feature] = {}
        self.expected = _declared_by(options)
        self.relevance: dict[Hashable, float] = {}
        self.waiting: dict[Hashable, Waiting] = {}
        self.parents: dict[Hashable, Hashable] = {}
        self.codes: tuple[Hashable, ...] = ()
        self.made_from_file = False
        self.keep_case = False
        self.missing: tuple[str, ...] | None = None
        self.has_pooled_values = False

    # Columns

    def kind_of(self, name: Hashable) -> Kind | None:
        """The kind that a column has or is expected to have, if any."""
        return self.by_name[name].kind if name in self.by_name else self.expected.get(name)

    @property
    def carried(self) -> list[Column]:
        """The columns that the user has had carried, in order to see them in the groups."""
        shown = [c for c in self.columns if c.stated and not isinstance(c.kind, Phrases)]
        return [c for c in shown if c.weight == 0 and c.name not in self.codes]

    @property
    def weight_position(self) -> int:
        """That of the rows' weights, or NONE."""
        column = self.by_name.get(self.options.row_weight)
        return column.features[0].position if column else NONE

    def roles(self) -> dict[Hashable, str]:
        """By column: the name of its kind, or "carried", "row weight", "parts" or "ignored"."""
        used = {c.name: c.kind.name if c.weight > 0 else "carried" for c in self.columns}
        used |= {c.name: "row weight" for c in self.columns if c.weighs_rows}
        used |= {parent: "parts" for name, parent in self.parents.items() if name in used}
        return used | dict.fromkeys((*self.options.ignore, *self.left_out), "ignored")

    def describe(self) -> dict[Hashable, str]:
        """Say how each column is read, in a few words.

        Returns
        -------
        dict
            By column, a text such as "date, day first" or "ignored".
        """
        read = {c.name: ", ".join([c.kind.name, *self.details(c.name)]) for c in self.columns}
        return self.roles() | read

    def details(self, name: Hashable, kind: Kind | None = None) -> list[str]:
        """The details of a column's kind, or of `kind` in its place, its transforms and words."""
        column = self[name]
        details = (kind or column.kind).details()
        for feature in column.features:
            if feature.transform:
                details = details + feature.transform.details()
        if column.words:
            words = [word(value) for value in column.words.slots if value != IN_FIGURES]
            details = details + [f"{each} stands apart" for each in sorted(words)[:MOST_WORDS]]
        return details

    def add_column(self, name: Hashable, kind: Kind) -> Column:
        """Add a column, with a feature for each part of its kind."""
        name = column_name(name)
        if isinstance(kind, Vector) and name == self.options.target:
            raise not_predictable(name)
        parts = kind.parts
        n_features = len(self.features) + len(parts)
        n_measured = len(self.measured) + sum(not part.is_counted for part in parts.values())
        require_at_most(MAX_COLUMNS, n_features, "columns", "ignore some")
        require_at_most(MAX_NUMERIC_COLUMNS, n_measured, "numeric columns", "ignore some")
        has_no_say = name in self.codes or isinstance(kind, Phrases)
        column = Column(name, kind, 0.0 if has_no_say else self.options.weight_of(name))
        column.weighs_rows = name == self.options.row_weight
        self.columns.append(column)
        self.by_name[name] = column
        self._index_name(name)
        for (label, part), share in zip(parts.items(), kind.shares, strict=True):
            column.features.append(self._add_feature(column, label, part, share))
        if isinstance(kind, Vector):
            column.vectors = Vectors(Axes.unfitted(kind.length))
            self.with_vectors.append(column)
        self._note_if_sole(column)
        return column

    def set_axes(self, column: Column, axes: Axes) -> None:
        """Give a column of vectors these axes, and each of them its share of the weight."""
        vectors_of(column).axes = axes
        for feature, share in zip(self.measured[column.axis_positions], axes.shares, strict=True):
            self.set_share(feature, share)

    def _note_if_sole(self, column: Column) -> None:
        if len(column.features) == 1 and isinstance(column.kind, Simple):
            self.sole_features[column.name] = column.features[0]

    def words_of(self, column: Column) -> Feature:
        """The feature that counts the words among a column's numbers. It may be new."""
        if column.words is None:
            column.words = self._add_feature(column, WORDS, Words(), 1.0)
            self.sole_features.pop(column.name, None)
        return column.words

    def _worded(self) -> dict[int, Hashable]:
        """By index, the column of each feature of words."""
        return {column.words.index: column.name for column in self.columns if column.words}

    def _add_feature(self, column: Column, label: str, kind: Simple, share: float) -> Feature:
        vocabulary = Vocabulary()
        feature = Feature(
            column=column.name,
            label=label,
            kind=kind,
            share=share,
            weight=share * self._weight_of(column),
            index=len(self.features),
            position=-1 if kind.is_counted else len(self.measured),
            vocabulary=vocabulary,
            slots=vocabulary.slots,
        )
        self.features.append(feature)
        if not kind.is_counted:
            self.measured.append(feature)
        return feature

    def set_share(self, feature: Feature, share: float) -> None:
        """Give a feature this share of its column's weight."""
        feature.share = share
        feature.weight = share * self._weight_of(self.by_name[feature.column])

    def _weight_of(self, column: Column) -> float:
        return column.weight * self.relevance.get(column.name, 1.0)

    @property
    def nesting(self) -> Nesting:
        """Which nested columns are to be kept whole, read as bags, or opened into parts."""
        named_kinds = [*self.expected.items(), *self._column_kinds()]
        bags = {name for name, kind in named_kinds if isinstance(kind, Multivalued)}
        parts = set(self.parents.values())
        outer = {name.partition(".")[0] for name in self.by_name if type(name) is str}
        opened = outer - self.by_name.keys() - parts
        return Nesting(self.options.named(), bags.union(self.left_out), parts, opened)

    def _column_kinds(self) -> list[tuple[Hashable, Kind]]:
        return [(column.name, column.kind) for column in self.columns]

    def declare(self, more: Options) -> None:
        """Take what a later run says of columns yet to come: their kinds, and which to use."""
        declared = _declared_by(more)
        for name, kind in declared.items():
            own_name = self.match([name])[name]
            own_kind = self.kind_of(own_name) or kind
            role = "ignored" if own_name in self.ignored else own_kind.name
            if role != kind.name:
                raise CobwebError(
                    f"--{kind.name} {name!r} does not fit the model, where that column is {role}"
                )
            self.expected[own_name] = own_kind
        settled = {*self.ignored, *self.options.named()}
        to_ignore = self.match(more.ignore).values()
        ignore = [name for name in to_ignore if name not in settled and name not in self.by_name]
        to_keep = self.match(more.keep).values()
        keep = [name for name in to_keep if name not in {*self.ignored, *self.options.keep}]
        numeric = [n for n in self.match(more.numeric).values() if n not in self.options.numeric]
        self.options = replace(
            self.options,
            ignore=(*self.options.ignore, *ignore),
            keep=(*self.options.keep, *keep),
            numeric=(*self.options.numeric, *numeric),
        )
        self.ignored = self.ignored.union(ignore)
        self._index_names()

    def ignore(self, names: Collection[Hashable]) -> None:
        """Ignore columns that are not stored, whatever the options said of them."""
        options = self.options.without(names)
        self.options = replace(options, ignore=(*options.ignore, *names))
        self.ignored = self.ignored.union(names)
        self.expected = {name: kind for name, kind in self.expected.items() if name not in names}

    # Transforms

    def is_refitted(self, feature: Feature) -> bool:
        """Whether a number has a transform or a weight that is fitted as its cells come."""
        return self.may_transform(feature) or isinstance(feature.kind, Size)

    def may_transform(self, feature: Feature) -> bool:
        is_plain = feature.column in self.options.plain or feature.column == self.options.row_weight
        return feature.kind.may_transform and not is_plain

    def set_transform(self, feature: Feature, transform: RobustTransform) -> Feature:
        """Give a number this transform, and return its transformed feature, which may be new."""
        if feature.transformed is None:
            column = self.by_name[feature.column]
            feature.transformed = self._add_feature(column, TRANSFORMED, Hidden(), feature.share)
            feature.share = 0.0
            feature.weight = 0.0
            self.with_transform.append(feature)
        feature.transform = transform
        return feature.transformed

    def with_transformed(self, numbers: Floats) -> Floats:
        """Fill in the transformed features of [row, position], in place if there is room."""
        if lacking := len(self.measured) - numbers.shape[1]:
            numbers = np.hstack([numbers, np.full((len(numbers), lacking), np.nan)])
        if len(numbers) == 1 and self.with_transform:
            numbers[0] = self.add_transformed(numbers[0].tolist())
            return numbers
        for feature in self.with_transform:
            if feature.transformed and feature.transform:
                raw = numbers[:, feature.position]
                numbers[:, feature.transformed.position] = feature.transform(raw)
        return numbers

    def add_transformed(self, numbers: list[float]) -> list[float]:
        """Do the same for one row, which has room."""
        for feature in self.with_transform:
            if feature.transformed and feature.transform:
                raw = numbers[feature.position]
                numbers[feature.transformed.position] = feature.transform.of_one(raw)
        return numbers

    def _transforms(self) -> _Transforms:
        return {
            feature.transformed.index: (feature.index, feature.transform)
            for feature in self.with_transform
            if feature.transformed and feature.transform
        }

    # Undoing

    @property
    def extent(self) -> tuple[int, int]:
        """The numbers of columns and of slots, for `shrink_to`."""
        return len(self.columns), len(self.slot_value)

    def shrink_to(self, extent: tuple[int, int]) -> None:
        """Forget what has been added since `extent` was read."""
        n_columns, n_slots = extent
        added = zip(self.slot_feature[n_slots:], self.slot_value[n_slots:], strict=False)
        for index, value in added:
            self.features[index].slots.pop(key_of(value), None)
        for index in set(self.slot_feature[n_slots:]):
            self.features[index].vocabulary.forget_spellings()
        del self.slot_feature[n_slots:]
        del self.slot_value[n_slots:]
        if len(self.columns) > n_columns:
            for column in self.columns[n_columns:]:
                self.by_name.pop(column.name, None)
                self.sole_features.pop(column.name, None)
            del self.columns[n_columns:]
            self.features[:] = [f for f in self.features if f.column in self.by_name]
            self.measured = [f for f in self.measured if f.column in self.by_name]
            self.with_vectors = [column for column in self.columns if column.vectors]
            self._index_names()
        while self.features and _is_unused_words(self.features[-1]):
            column = self.by_name[self.features.pop().column]
            column.words = None
            self._note_if_sole(column)

    # Copying and saving

    def blank(self) -> "Schema":
        """A schema with no columns yet, which will read each as this one does."""
        other = Schema(self.options)
        other.expected = self.expected | dict(self._column_kinds())
        other.made_from_file = self.made_from_file
        other.keep_case = self.keep_case
        other.missing = self.missing
        other.parents = dict(self.parents)
        other.relevance = self.relevance
        other.has_pooled_values = self.has_pooled_values
        other.leave_out(self.left_out)
        return other

    def copy(self, codes: Iterable[Hashable] = ()) -> "Schema":
        """One with the same features and slots, and more codes, but no vectors or waiting words."""
        other = self.blank()
        other.codes = (*self.codes, *codes)
        other._add_columns(self._column_kinds(), self._transforms(), self._worded())
        for ours, theirs in zip(self.features, other.features, strict=True):
            theirs.slots.update(ours.slots)
            other.set_share(theirs, ours.share)
        for column in self.with_vectors:
            other.set_axes(other.by_name[column.name], vectors_of(column).axes)
        other.slot_feature = self.slot_feature.copy()
        other.slot_value = self.slot_value.copy()
        return other

    def _add_columns(
        self,
        columns: list[tuple[Hashable, Kind]],
        transforms: _Transforms,
        worded: dict[int, Hashable],
    ) -> None:
        """Add columns, with each feature that came later between them at the index that it had."""
        for name, kind in columns:
            if name in self.by_name or not kind.agrees_with(self.expected.get(name, kind)):
                raise ValueError(f"column {name!r} is repeated, or is not of its declared kind")
            self.add_column(name, kind)
            while True:
                index = len(self.features)
                if index in worded:
                    column = self.by_name[worded.pop(index)]
                    if column.words or column.is_multivalued:
                        raise ValueError(f"column {column.name!r} cannot have those words")
                    self.words_of(column)
                elif index in transforms:
                    source_index, transform = transforms.pop(index)
                    source = self.features[source_index]
                    if source.transformed or not source.kind.may_transform:
                        raise ValueError(f"column {source.column!r} cannot have that shape")
                    self.set_transform(source, transform)
                else:
                    break
        if transforms or worded:
            raise ValueError("a shape is misplaced, or a column's words are")

    def _state(self) -> dict[str, Any]:
        """The schema as JSON. docs/model-format.md is the specification."""
        awaited = [(name, kind) for name, kind in self.expected.items() if name not in self.by_name]
        return {
            "options": self.options.to_json(),
            "left_out": to_json(tuple(self.left_out.items())),
            "made_from_file": self.made_from_file,
            "keep_case": self.keep_case,
            "missing": to_json(self.missing),
            "columns": _kinds_to_json(self._column_kinds()),
            "expected": _kinds_to_json(awaited),
            "shapes": [
                [index, source_index, transform.to_json()]
                for index, (source_index, transform) in self._transforms().items()
            ],
            "words": to_json(tuple(self._worded().items())),
            "shares": [[f.index, f.share] for f in self.features if f.kind.is_multivalued],
            "axes": [vectors_of(column).axes.to_json() for column in self.with_vectors],
            "relevance": to_json(tuple(self.relevance.items())),
            "waiting": [
                [to_json(name), waiting.texts, list(waiting.uses.items())]
                for name, waiting in self.waiting.items()
            ],
            "parents": to_json(tuple(self.parents.items())),
            "codes": to_json(self.codes),
            "slot_features": self.slot_feature[1:],
            "slot_values": [to_json(value) for value in self.slot_value[1:]],
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        """Invert `_state`. The state may come from a damaged file, so all of it is checked."""
        schema = cls(Options.from_json(state["options"]))
        schema.leave_out({name: str(why) for name, why in from_json(state["left_out"])})
        schema.made_from_file = bool(state["made_from_file"])
        schema.keep_case = bool(state["keep_case"])
        if state["missing"] is not None:  # encoding fails for anything but valid text
            schema.missing = tuple(mark.encode().decode() for mark in state["missing"])
        schema.expected |= _kinds_from_json(state["expected"])
        for name, factor in from_json(state["relevance"]):
            schema.relevance[name] = real("a column's relevance", factor, 1e-9, 1e6)
        transforms = {
            index: (source_index, RobustTransform.from_json(transform))
            for index, source_index, transform in state["shapes"]
        }
        schema.codes = tuple(from_json(state["codes"]))
        worded = dict(from_json(state.get("words", [])))
        schema._add_columns(_kinds_from_json(state["columns"]), transforms, worded)
        for index, share in state["shares"]:
            schema.set_share(schema.features[index], real("a set's share", share, 1e-9, 1e3))
        for column, axes in zip(schema.with_vectors, state.get("axes", []), strict=True):
            schema.set_axes(column, Axes.from_json(axes, vectors_of(column).length))
        for name, texts, pairs in state["waiting"]:
            uses = {int(key): int(n_uses) for key, n_uses in pairs}
            schema.waiting[from_json(name)] = Waiting(whole("texts", texts, 0, MAX_ROWS), uses)
        schema.parents = dict(from_json(state["parents"]))
        slots = zip(state["slot_features"], state["slot_values"], strict=True)
        for slot, (index, data) in enumerate(slots, start=1):
            feature = schema.features[index]
            value = from_json(data)
            value = plain(value) if isinstance(value, Value) else None
            if value is None or feature.position >= 0 or schema.add_value(feature, value) != slot:
                raise ValueError(f"value {data!r} is repeated or misplaced")
        return schema


def _is_unused_words(feature: Feature) -> bool:
    return isinstance(feature.kind, Words) and not feature.slots


def _declared_by(options: Options) -> dict[Hashable, Kind]:
    return {name: kinds()[kind](*arguments) for name, kind, arguments in options.declared()}


def _kinds_to_json(pairs: Iterable[tuple[Hashable, Kind]]) -> list[Any]:
    return [[to_json(name), kind_to_json(kind)] for name, kind in pairs]


def _kinds_from_json(data: list[Any]) -> list[tuple[Hashable, Kind]]:
    return [(from_json(name), kind_from_json(kind)) for name, kind in data]
