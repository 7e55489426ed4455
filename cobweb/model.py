"""Everything a tree knows: its schema and its hierarchy, kept in step under one lock."""

import copy
import math
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, Self, TypeVar, cast

import numpy as np

from cobweb.engine import KNOWN, ROOT, TRACE, Hierarchy, Rows
from cobweb.engine.arrays import longest, with_slot
from cobweb.engine.flat_tree import FlatTree, flatten
from cobweb.engine.queries import FeatureTerms, Queries
from cobweb.engine.row_buffer import RowBuffer
from cobweb.engine.storage import concept_bytes
from cobweb.errors import EmptyTreeError
from cobweb.schema.encode import encode
from cobweb.schema.encode_row import RowEncoder, Use, encode_plain_row
from cobweb.schema.features import Column, Feature, vectors_of
from cobweb.schema.kinds.multivalued import Size
from cobweb.schema.kinds.vector import Key
from cobweb.schema.kinds.words import IN_FIGURES
from cobweb.schema.row_weights import LEAST_WEIGHT, MOST_WEIGHT
from cobweb.schema.schema import Schema
from cobweb.schema.transform import RobustTransform
from cobweb.schema.vectors import Axes
from cobweb.support.locks import new_lock, uninterrupted
from cobweb.tables.frames import Row, Table
from cobweb.values import Value

Result = TypeVar("Result")

SAY_OF_ROW_WEIGHTS = 0.25  # near a cap, as a share of that of all the columns
LEAST_CAP = 20_000  # that a budget may lead to
VALUE_BYTES = 400  # about what a distinct value takes, in the schema and at each level of the tree


class LazyView(Protocol):
    """Something that reads the tree as late as it can, but before the tree changes."""

    def _settle(self) -> object: ...


class Model:
    """A schema, which turns cells into features, and a hierarchy of those features.

    Read a model while holding its `lock`, and change it within `editing`. The methods here that add
    to the schema also give the hierarchy room for what they add.

    Parameters
    ----------
    schema : Schema
        It becomes the model's own.
    cells : int, default=0
        About how many counted values a row has, if the schema already has some.

    Attributes
    ----------
    schema : Schema
    hierarchy : Hierarchy
        The concepts.
    queries : Queries
        Answers questions about encoded rows.
    row_buffer : RowBuffer
        The latest row that was learned or asked about by itself.
    lazy_view : callable
        A weak reference to the latest row's assignment.
    metadata : dict
        The user's own JSON data.
    budget : int or None
        The bytes of memory from which the cap is derived, if no one chose it.
    """

    def __init__(self, schema: Schema, cells: int = 0) -> None:
        options = schema.options
        self.lock = new_lock()
        self.schema = schema
        self.hierarchy = Hierarchy.new(
            options.objective == "information", options.acuity, options.max_concepts, options.window
        )
        self.queries = Queries(self.hierarchy, partial(_feature_terms, schema))
        self.row_buffer = RowBuffer()
        self.metadata: dict[str, Any] = {}
        self.budget: int | None = None
        self.width = (1, 0)  # the slots and measured features that the hierarchy has room for
        self._say_of_row_weights = TRACE  # which keeps unequal weights in different leaves
        self._row_encoder = RowEncoder(schema, Use.LEARN_KNOWN)
        self.lazy_view: Callable[[], LazyView | None] = _no_view
        self._attached: dict[type, object] = {}
        self._derived: dict[str, tuple[Hashable, object]] = {}
        self._sync(cells)

    @classmethod
    def restored(cls, schema: Schema, flat: FlatTree) -> Self:
        """A model of these concepts, which must be valid for the schema."""
        rows = max(flat.summaries.sizes[0], 1)
        model = cls(schema, math.ceil(flat.summaries.counts.sum() / rows))
        model.hierarchy.restore(flat)
        model.expect(0)
        return model

    # Changing

    @contextmanager
    def editing(self, cells: int = 0) -> Iterator[None]:
        """Hold the lock for a change. What the schema gains is for rows of so many cells."""
        with self.lock:
            self.settle_view()
            try:
                yield
            finally:
                self._sync(cells)

    def encode_to_learn(self, table: Table) -> Rows:
        """Encode rows, and take in their new columns and values unless this raises."""
        rows = encode(self.schema, table, learning=True)
        self._sync(longest(rows))
        return rows

    def encode_known(self, row: Row) -> RowBuffer | None:
        """Put a row that is to be learned in `row_buffer`, unless it brings something new."""
        self.settle_view()
        schema = self.schema
        encoded = self._row_encoder.encode(row) or encode_plain_row(schema, row, Use.LEARN_KNOWN)
        if not encoded or not schema.columns:
            return None
        slots, numbers = encoded
        position = self.hierarchy.weight_position
        if position >= 0 and not LEAST_WEIGHT <= numbers[position] <= MOST_WEIGHT:
            return None
        if (len(schema.slot_value), len(numbers)) != self.width:  # a word has become common
            self._sync(len(slots))
        return self.row_buffer.put(slots, numbers)

    def add_value(self, feature: Feature, value: Value) -> int:
        """The value's slot, which is new if need be."""
        with self.editing():
            return self.schema.add_value(feature, value)

    def set_transforms(self, transforms: dict[Feature, RobustTransform]) -> list[Feature]:
        """Return the transformed features. The caller gives any concepts their moments."""
        with self.editing():
            return [self.schema.set_transform(*pair) for pair in transforms.items()]

    def set_share(self, feature: Feature, share: float) -> None:
        """Give the values of a counted feature another share of their column's weight."""
        if share != feature.share:
            with uninterrupted():
                self.schema.set_share(feature, share)
                self._weigh_slots(list(feature.slots.values()))

    def set_axes(self, column: Column, axes: Axes) -> None:
        """The caller gives any concepts their moments on these axes."""
        with self.editing():
            self.schema.set_axes(column, axes)
            self.hierarchy.weigh_numbers(self._number_weights(), [])
            self.queries.features_changed()

    def set_relevance(self, relevance: dict[Hashable, float]) -> None:
        """Multiply the columns' weights by these, in place of any earlier factors."""
        schema = self.schema
        with uninterrupted():
            schema.relevance = relevance
            for feature in schema.features:
                schema.set_share(feature, feature.share)
            self.hierarchy.weigh_numbers(self._number_weights(), [])
            self._weigh_slots(list(range(1, len(schema.slot_value))))

    def expect(self, rows: int) -> None:
        """Prepare to learn so many more rows.

        A pooled leaf gives all its rows their mean weight. So as a cap draws near, the weights get
        a say in the tree, and the rows that are pooled are of about the same weight.
        """
        hierarchy = self.hierarchy
        is_near_cap = 4 * (hierarchy.rows + rows) > hierarchy.cap and not self.schema.options.window
        if hierarchy.is_weighted and is_near_cap and self._say_of_row_weights == TRACE:
            total = sum(column.weight for column in self.schema.columns)
            self._say_of_row_weights = SAY_OF_ROW_WEIGHTS * total or 1.0
            self.set_relevance(self.schema.relevance)

    def set_budget(self, budget: int, least_cap: int = 0) -> None:
        """Have the cap that so many bytes allow. It is lowered as the rows turn out to be wider."""
        self.budget = budget
        self._set_cap(max(self._cap_within(budget), least_cap))

    def keep_to_budget(self) -> None:
        """Lower the cap, if the columns and values have outgrown the budget that it came from."""
        if self.budget is not None:
            self._set_cap(min(self._cap_within(self.budget), self.hierarchy.cap))

    def _cap_within(self, budget: int) -> int:
        counted_cells = self.hierarchy.summaries(np.array([ROOT])).counts.sum()
        each = concept_bytes(len(self.schema.measured), counted_cells / max(self.hierarchy.rows, 1))
        # A code for each leaf, and there are hardly more leaves than three concepts in four.
        each += sum(0.75 * vectors_of(column).bytes_each for column in self.schema.with_vectors)
        concepts = int((budget - VALUE_BYTES * len(self.schema.slot_value)) / each)
        return max(int(float(f"{concepts:.2g}")), LEAST_CAP)  # round, and so seldom changed

    def _set_cap(self, cap: int) -> None:
        if cap != self.hierarchy.cap:
            with uninterrupted():
                self.schema.options = replace(self.schema.options, max_concepts=cap)
                self.hierarchy.set_cap(cap)

    def replace_state(self, other: "Model") -> None:
        """Take another model's knowledge, so that views of this one stay live."""
        self.settle_view()
        own = {"lock": self.lock, "metadata": self.metadata, "budget": self.budget}
        vars(self).update(vars(other) | own)

    # Asking

    def require_rows(self) -> None:
        if self.hierarchy.rows == 0:
            raise EmptyTreeError("the tree is empty: it must learn at least one row first")
        self._sync(0)  # in case Ctrl-C cut a change short

    def query(self, table: Table, skip: tuple[Hashable, ...] = ()) -> Rows:
        """Encode rows that will not be learned, without the columns in `skip`."""
        self.require_rows()
        return encode(self.schema, table, learning=False, skip=skip)

    def query_one(self, row: Row, skip: tuple[Hashable, ...] = ()) -> RowBuffer:
        """The same for one row. It lasts until the next."""
        self.require_rows()
        self.settle_view()
        if encoded := encode_plain_row(self.schema, row, Use.QUERY, skip):
            return self.row_buffer.put(*encoded)
        return self.row_buffer.take(self.query([row], skip))

    def with_codes(self, codes: Collection[Hashable]) -> "Model":
        """A view of the same concepts, for reading only, in which these columns are carried."""
        view = copy.copy(self)
        view.schema = self.schema.copy(codes)
        for column in self.schema.with_vectors:
            view.schema[column.name].vectors = column.vectors
        return view

    def flattened(self) -> FlatTree:
        self._sync(0)
        return flatten(self.hierarchy, len(self.schema.measured))

    @property
    def revision(self) -> Hashable:
        """It changes whenever the rows, the concepts or the columns do."""
        return self.hierarchy.revision, self.hierarchy.next_id, self.schema.extent

    # What higher layers keep here

    def attached(self, kind: type[Result]) -> Result:
        """This model's own instance of a class, made on first use. `replace_state` replaces it."""
        if kind not in self._attached:
            self._attached[kind] = kind()
        return cast(Result, self._attached[kind])

    def remembered(self, name: str, compute: Callable[[], Result]) -> Result:
        """Something derived from all rows, computed again only once those have changed."""
        key = self.revision
        if name not in self._derived or self._derived[name][0] != key:
            self._derived[name] = key, compute()
        return cast(Result, self._derived[name][1])

    def settle_view(self) -> None:
        """Let `lazy_view` read the tree, which is about to change."""
        if (view := self.lazy_view()) is not None:
            view._settle()

    def _number_weights(self) -> list[float]:
        weights = list(map(_weight_in_tree, self.schema.measured))
        if self.schema.weight_position >= 0:
            weights[self.schema.weight_position] = self._say_of_row_weights
        return weights

    def _weigh_slots(self, slots: list[int]) -> None:
        self.hierarchy.weigh_slots(slots, self.schema.slot_weights(slots))
        self.queries.features_changed()

    def _sync(self, cells: int) -> None:
        """Give the hierarchy the schema's new features and values, for rows of this many cells."""
        schema = self.schema
        width = len(schema.slot_value), len(schema.measured)
        if width == self.width:
            return
        slots, numbers = self.width
        weights = schema.slot_weights(range(slots, len(schema.slot_value)))
        self.hierarchy.add_slots(slots, schema.slot_feature[slots:], weights, cells)
        if new := schema.measured[numbers:]:
            self.keep_to_budget()  # first, since every concept is about to grow
            weights = self._number_weights()
            self.hierarchy.weight_position = schema.weight_position
            self.hierarchy.weigh_numbers(weights, list(map(schema.is_refitted, new)))
            refitted = [feature for feature in new if isinstance(feature.kind, Size)]
            for feature in schema.with_transform:
                refitted += [each for each in (feature, feature.transformed) if each]
            self.hierarchy.refit_always([feature.position for feature in refitted])
        self.queries.features_changed()
        self.width = width
        for slot in range(slots, len(schema.slot_value)):
            if schema.slot_value[slot] == IN_FIGURES:
                self._count_as_figures(slot)

    def _count_as_figures(self, slot: int) -> None:
        """Give this new slot to the rows that had a number before their column had a word."""
        feature = self.schema.features[self.schema.slot_feature[slot]]
        column = self.schema.by_name[feature.column]
        position = column.predicted[0].position
        if feature is not column.words or position < 0 or not self.hierarchy.rows:
            return
        flat = flatten(self.hierarchy, len(self.schema.measured))
        is_leaf = np.bincount(flat.parents[1:], minlength=len(flat.ids)) == 0
        counts = np.where(is_leaf, flat.summaries.moments[:, KNOWN, position], 0)
        with uninterrupted():
            self.hierarchy.start_over(
                flat._replace(summaries=with_slot(flat.summaries, slot, counts))
            )


def _no_view() -> None:
    """As a weak reference to a view that no one holds."""


def _weight_in_tree(feature: Feature) -> float:
    """A transformed feature is missing at a point mass, such as a common zero. A trace of weight on
    the plain number keeps such a row out of the leaf of one whose cell is really missing. A trace
    on a vector's key gives each vector a leaf of its own.
    """
    if isinstance(feature.kind, Key):
        return TRACE
    if feature.transformed is None:
        return feature.weight
    return TRACE if feature.transformed.weight > 0 else 0.0


def _feature_terms(schema: Schema) -> list[FeatureTerms]:
    size_positions = {
        column.features[0]: column.features[1].position
        for column in schema.columns
        if column.is_multivalued
    }
    return [
        FeatureTerms(
            feature.weight,
            len(feature.slots),
            size_positions.get(feature, -1),
            feature.position,
            feature.transformed.position if feature.transformed else -1,
        )
        for feature in schema.features
    ]
