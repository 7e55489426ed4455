"""Everything a tree knows: its schema and its hierarchy, kept in step under one lock."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, TypeVar, cast

from cobweb.engine import Hierarchy, Rows
from cobweb.engine.outline import Outline, outline_of
from cobweb.engine.queries import Queries
from cobweb.errors import EmptyTreeError
from cobweb.schema.columns import Schema
from cobweb.schema.encoding import encode
from cobweb.schema.frames import Table
from cobweb.support.locks import new_lock

Result = TypeVar("Result")


class Model:
    """Hold `lock` for any use of the other fields."""

    def __init__(self, schema: Schema) -> None:
        options = schema.options
        self.lock = new_lock()
        self.schema = schema
        self.hierarchy = Hierarchy(
            options.objective == "information", options.acuity, options.max_concepts
        )
        self.queries = Queries(
            self.hierarchy, lambda: [(f.weight, len(f.slots)) for f in schema.features]
        )
        self.metadata: dict[str, Any] = {}
        self.screened_numbers = 0  # measured features with enough cells to have been judged
        self._stored_extent = (0, 1)
        self._derived: dict[str, tuple[Hashable, Any]] = {}

    def become(self, other: "Model") -> None:
        """Take another model's knowledge, so that views of this one stay live."""
        vars(self).update(vars(other) | {"lock": self.lock, "metadata": self.metadata})

    def cap_at(self, max_concepts: int) -> None:
        """Give a cap to a model that has no rows."""
        self.schema.options = replace(self.schema.options, max_concepts=max_concepts)
        self.become(Model(self.schema))

    def widen(self, cells: int) -> None:
        """Give the hierarchy the schema's new features and values, for rows of this many cells."""
        schema, (columns, slots) = self.schema, self._stored_extent
        if schema.extent == self._stored_extent:
            return
        owners = schema.slot_feature[slots:]
        weights = [schema.features[owner].weight for owner in owners]
        self.hierarchy.add_slots(slots, owners, weights, cells)
        if len(schema.columns) > columns:
            self.hierarchy.weigh_numbers([feature.weight for feature in schema.measured])
        self.queries.features_changed()
        self._stored_extent = schema.extent

    def require_rows(self) -> None:
        if self.hierarchy.rows == 0:
            raise EmptyTreeError("the tree is empty: it must learn at least one row first")
        self.widen(0)  # in case Ctrl-C came between encoding and widening

    def outline(self) -> Outline:
        self.widen(0)
        return outline_of(self.hierarchy, len(self.schema.measured))

    def remembered(self, name: str, compute: Callable[[], Result]) -> Result:
        """Something derived from all rows, computed again only once more have been learned."""
        key = (self.hierarchy.rows, self.schema.extent)
        if name not in self._derived or self._derived[name][0] != key:
            self._derived[name] = key, compute()
        return cast(Result, self._derived[name][1])

    def query(self, table: Table, skip: tuple[Hashable, ...] = ()) -> Rows:
        """Encode rows that will not be learned."""
        self.require_rows()
        return encode(self.schema, table, learning=False, skip=skip)
