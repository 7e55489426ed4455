"""Everything a tree knows: its schema and its hierarchy, kept in step under one lock."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import numpy as np

from cobweb import storage
from cobweb.assignment import Assignment
from cobweb.errors import EmptyTreeError
from cobweb.hierarchy import Hierarchy
from cobweb.kernel.classify import CLASSIFYING_BELIEFS, classify_row, new_report
from cobweb.kernel.layout import MEAN, NONE, ORIGIN, PRECISION, ROOT, WEIGHT, Rows
from cobweb.kernel.likelihood import Evidence, new_beliefs
from cobweb.schema.columns import Schema
from cobweb.schema.encoding import Table, encode, longest

Result = TypeVar("Result")

SPREAD_FLOOR = 0.01  # when classifying, as a share of acuity · scale


class Model:
    """Hold `lock` for any use of the other fields."""

    def __init__(self, schema: Schema) -> None:
        options = schema.options
        self.lock = threading.RLock()
        self.schema = schema
        self.hierarchy = Hierarchy(
            storage.new_store(
                options.objective == "information", options.acuity, options.max_concepts
            )
        )
        self.metadata: dict[str, Any] = {}
        self._stored_extent = (0, 1)
        self._derived: dict[str, tuple[Hashable, Any]] = {}
        self._evidence: tuple[Hashable, Evidence] | None = None
        self._beliefs = new_beliefs(self.hierarchy.store, 0, CLASSIFYING_BELIEFS)
        self._report = new_report(0)

    def become(self, other: "Model") -> None:
        """Take another model's knowledge, so that views of this one stay live."""
        vars(self).update(vars(other) | {"lock": self.lock, "metadata": self.metadata})

    def widen(self, cells: int) -> None:
        """Give the store the schema's new columns and values, for rows of about this many cells."""
        schema, (columns, slots) = self.schema, self._stored_extent
        if schema.extent == self._stored_extent:
            return
        owners = schema.slot_column[slots:]
        weights = [schema.columns[owner].weight for owner in owners]
        store = storage.with_slots(self.hierarchy.store, slots, owners, weights, cells)
        if len(schema.columns) > columns:
            store = storage.with_numbers(store, [column.weight for column in schema.numeric])
        self.hierarchy.store, self._stored_extent = store, schema.extent

    def require_rows(self) -> None:
        if self.hierarchy.rows == 0:
            raise EmptyTreeError("the tree is empty: it must learn at least one row first")
        self.widen(0)  # in case Ctrl-C came between encoding and widening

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

    def evidence(self) -> Evidence:
        store, columns = self.hierarchy.store, self.schema.columns
        key = (self.schema.extent, int(store.state["rescaled_at"][0]))
        if self._evidence is None or self._evidence[0] != key:
            # A constant column has no spread to measure by, so its own size stands in.
            size = np.abs(store.scales[ORIGIN] + store.moments[ROOT, MEAN])
            unit = np.sqrt(store.scales[PRECISION])
            unit = np.where(unit > 0, unit, 1 / np.where(size > 1e-100, size, 1))
            self._evidence = (
                key,
                Evidence(
                    column_weight=np.array([column.weight for column in columns] or [0.0]),
                    column_base=np.array(
                        [1 / (len(column.slots) + 1) for column in columns] or [1.0]
                    ),
                    number_weight=store.scales[WEIGHT].copy(),
                    number_unit=unit / SPREAD_FLOOR,
                ),
            )
        return self._evidence[1]

    def assignment(
        self, rows: Rows, leaf: int = NONE, operators: tuple[str, ...] = ()
    ) -> Assignment:
        """One row's path to the leaf at this index or else through the likeliest children."""
        store, beliefs = self.hierarchy.store, self._beliefs
        cells = longest(rows)
        if (
            cells >= len(beliefs.probe.slots)
            or len(store.slot_weight) > len(beliefs.probe.cell_of)
            or store.scales.shape[1] != len(beliefs.numbers)
        ):
            cells = max(cells, len(beliefs.probe.slots) - 1)
            self._beliefs = new_beliefs(store, cells, CLASSIFYING_BELIEFS)
        if self.hierarchy.height >= len(self._report.path):
            self._report = new_report(self.hierarchy.height)
        levels, used = classify_row(store, self.evidence(), self._beliefs, self._report, rows, leaf)
        return Assignment(self._report, levels, used, operators)
