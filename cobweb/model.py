"""Everything a tree knows: its schema and its hierarchy, kept in step under one lock."""

import weakref
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

from cobweb.engine import TRACE, Hierarchy, Rows
from cobweb.engine.flat_tree import FlatTree, flatten
from cobweb.engine.queries import FeatureTerms, Queries
from cobweb.engine.row_buffer import RowBuffer
from cobweb.errors import EmptyTreeError
from cobweb.schema.encode import encode
from cobweb.schema.encode_row import RowEncoder, Use, encode_plain_row
from cobweb.schema.features import Feature
from cobweb.schema.kinds.multivalued import Size
from cobweb.schema.schema import Schema
from cobweb.schema.screened import Screened
from cobweb.support.locks import new_lock, uninterrupted
from cobweb.tables.frames import Row, Table

Result = TypeVar("Result")


class Model:
    """Hold `lock` for any use of the other fields."""

    def __init__(self, schema: Schema) -> None:
        options = schema.options
        self.lock = new_lock()
        self.schema = schema
        self.hierarchy = Hierarchy.new(
            options.objective == "information", options.acuity, options.max_concepts, options.window
        )
        self.queries = Queries(self.hierarchy, partial(_terms, schema))
        self.lone = RowBuffer()
        self.usual = RowEncoder(schema)
        self.unread: weakref.ref[Any] | None = None  # the latest row's Assignment
        self.metadata: dict[str, Any] = {}
        self.params: Any = None  # for predicting the target; learning keeps it up, and it is saved
        self.recent_params: dict[Hashable, Any] = {}  # those in use, by column; not saved
        self.groups: Any = None  # a Clustering that is saved with the model
        self.groups_revision: Hashable = None
        self.slots_in_use = 0  # when unused values were last dropped
        self.has_unused = False  # values or columns, which a cap has let go
        self.screened = Screened()
        self.stored = (1, 0)  # the slots and numbers that the hierarchy has
        self._derived: dict[str, tuple[Hashable, Any]] = {}

    def replace_state(self, other: "Model") -> None:
        """Take another model's knowledge, so that views of this one stay live."""
        self.before_change()
        vars(self).update(vars(other) | {"lock": self.lock, "metadata": self.metadata})

    def before_change(self) -> None:
        """Let the latest row's Assignment see the tree as it is, if anyone still holds it."""
        if self.unread and (assignment := self.unread()):
            assignment._settled()
        self.unread = None

    def cap_at(self, max_concepts: int) -> None:
        """Give a cap to a model that has no rows."""
        self.schema.options = replace(self.schema.options, max_concepts=max_concepts)
        self.replace_state(Model(self.schema))

    def widen(self, cells: int) -> None:
        """Give the hierarchy the schema's new features and values, for rows of this many cells."""
        schema = self.schema
        (slots, numbers) = self.stored
        if (len(schema.slot_value), len(schema.measured)) == self.stored:
            return
        owners = schema.slot_feature[slots:]
        weights = schema.slot_weights(range(slots, len(schema.slot_value)))
        self.hierarchy.add_slots(slots, owners, weights, cells)
        if new := schema.measured[numbers:]:
            weights = list(map(_weight_in_tree, schema.measured))
            self.hierarchy.weigh_numbers(weights, list(map(schema.is_reviewed, new)))
            transformed_features = [
                each
                for feature in schema.with_transform
                for each in (feature, feature.transformed)
                if each
            ]
            sizes = [feature for feature in new if isinstance(feature.kind, Size)]
            self.hierarchy.review_always(
                [feature.position for feature in transformed_features + sizes]
            )
        self.queries.features_changed()
        self.stored = len(schema.slot_value), len(schema.measured)

    def set_share(self, feature: Feature, share: float) -> None:
        """Give the values of a counted feature another weight."""
        if share != feature.share:
            with uninterrupted():
                self.schema.set_share(feature, share)
                slots = list(feature.slots.values())
                self.hierarchy.weigh_slots(slots, self.schema.slot_weights(slots))
                self.queries.features_changed()

    def set_relevance(self, relevance: dict[Hashable, float]) -> None:
        """Multiply the columns' weights by these, in place of any earlier factors."""
        schema = self.schema
        with uninterrupted():
            schema.relevance = relevance
            for feature in schema.features:
                schema.set_share(feature, feature.share)
            self.hierarchy.weigh_numbers(list(map(_weight_in_tree, schema.measured)), [])
            slots = list(range(1, len(schema.slot_value)))
            self.hierarchy.weigh_slots(slots, schema.slot_weights(slots))
            self.queries.features_changed()

    @property
    def revision(self) -> Hashable:
        """It changes whenever the rows, the concepts or the columns do."""
        return self.hierarchy.revision, self.hierarchy.next_id, self.schema.extent

    def keep_groups(self, groups: Any) -> None:
        self.groups = groups
        self.groups_revision = self.revision

    def drop_params(self) -> None:
        self.params = None
        self.recent_params = {}

    def require_rows(self) -> None:
        if self.hierarchy.rows == 0:
            raise EmptyTreeError("the tree is empty: it must learn at least one row first")
        self.widen(0)  # in case Ctrl-C came between encoding and widening

    def flat(self) -> FlatTree:
        self.widen(0)
        return flatten(self.hierarchy, len(self.schema.measured))

    def remembered(self, name: str, compute: Callable[[], Result]) -> Result:
        """Something derived from all rows, computed again only once those have changed."""
        key = self.revision
        if name not in self._derived or self._derived[name][0] != key:
            self._derived[name] = key, compute()
        return cast(Result, self._derived[name][1])

    def query(self, table: Table, skip: tuple[Hashable, ...] = ()) -> Rows:
        """Encode rows that will not be learned."""
        self.require_rows()
        return encode(self.schema, table, learning=False, skip=skip)

    def query_one(self, row: Row, skip: tuple[Hashable, ...] = ()) -> RowBuffer:
        """The same for one row. It lasts until the next."""
        self.require_rows()
        self.before_change()
        if encoded := encode_plain_row(self.schema, row, Use.QUERY, skip):
            return self.lone.put(*encoded)
        return self.lone.take(self.query([row], skip))


def _weight_in_tree(feature: Feature) -> float:
    """A twin has a hole for a zero that stands apart. A trace of weight on the number itself keeps
    such a row out of the leaf of one that has a real hole.
    """
    return TRACE * (feature.transformed.weight > 0) if feature.transformed else feature.weight


def _terms(schema: Schema) -> list[FeatureTerms]:
    sizes = {c.features[0]: c.features[1].position for c in schema.columns if c.is_multivalued}
    return [
        FeatureTerms(
            f.weight,
            len(f.slots),
            sizes.get(f, -1),
            f.position,
            f.transformed.position if f.transformed else -1,
        )
        for f in schema.features
    ]
