"""What all the river models share: a tree with a window, and a bag for sparse features."""

from collections.abc import Hashable
from dataclasses import replace
from numbers import Real
from typing import Any

from cobweb.errors import CobwebError
from cobweb.learning.ingest import learn_one
from cobweb.learning.row_weights import start_weighing
from cobweb.model import Model
from cobweb.prediction.cache import drop_params
from cobweb.privacy.contacts import mask_for
from cobweb.river.sparse import dense_features, is_amount
from cobweb.schema.options import Options
from cobweb.schema.row_weights import MOST_WEIGHT
from cobweb.schema.schema import Schema
from cobweb.support.validation import real
from cobweb.support.versions import VersionedAttributes
from cobweb.tables.frames import Row, cells_of
from cobweb.tree import ConceptTree

DEFAULT_CAP = 20_000  # without a window, an endless stream would fill the memory
WINDOW = 2000  # rows; a stream may drift, so older ones are forgotten
SHORTEST_WINDOW = 100  # rows, after a change
WEIGHT = ("weight",)  # the column of `w`, once a row has had one other than 1
BAG = "(features)"  # the column of those features that are zero where they are absent
_JUDGED_AT = (8, 16, 32, 64)  # rows, after which a stream is searched for such features


def stream_options(max_concepts: int | None, given: dict[str, Any]) -> Options:
    """The tree's options, with a window by default unless a tight cap would pool its rows."""
    cap = Options.checked(max_concepts=max_concepts).max_concepts
    has_room = cap is None or cap > 2 * WINDOW
    window = given.get("window", WINDOW if has_room else None)
    if window and max_concepts == DEFAULT_CAP:
        max_concepts = None  # the window bounds the memory
    return Options.checked(max_concepts=max_concepts, **given | {"window": window})


def _without_secrets(schema: Schema, row: Row) -> Row:
    """A row without what the tree would not hold: ignored columns and contact details."""
    kept = {name: cell for name, cell in cells_of(row, 0) if name not in schema.ignored}
    for name, cell in kept.items():
        if type(cell) is str and name not in schema.options.keep:
            kept[name] = mask_for(name, cell) or cell
    return kept


class Stream(VersionedAttributes):
    """What all the models share: a tree, for which sparse features are gathered into one bag.

    The first rows are kept, and are learned again if they turn out to be sparse.
    """

    tree: ConceptTree
    _first_rows: list[Row] | None = None  # until they have been judged for the last time
    _dense: set[Hashable] | None = None  # if there is a bag, the features that are not in it

    def _start(self, given: dict[str, Any], checked: Options) -> None:
        # river's `clone` fails on an empty tuple.
        self.options: dict[str, Any] = {
            name: [] if isinstance(value, tuple) and not value else value
            for name, value in given.items()
        }
        self.tree = ConceptTree(**vars(checked))
        self._first_rows = []

    @property
    def _follows_changes(self) -> bool:
        """Whether the window may be shortened. One that the user chose may not."""
        return "window" not in self.options and bool(self.tree.model.schema.options.window)

    def _keep_latest(self, rows: int) -> None:
        """Drop the window's other rows, and what was fitted to them. It then fills again."""
        model = self.tree.model
        with model.editing():
            model.hierarchy.keep_latest(max(rows, SHORTEST_WINDOW))
            model.hierarchy.refresh_variances()
            drop_params(model)

    def _learn(self, row: Row, w: float) -> None:
        model = self.tree.model
        with model.lock:
            if w != 1 or model.schema.options.row_weight == WEIGHT:
                row = self._with_weight(row, w)
            is_learned = learn_one(model, row if self._dense is None else self._bagged(row))
            if self._first_rows is None or not is_learned:
                return
            rows = [*self._first_rows, _without_secrets(model.schema, row)]
            # A window's forgotten rows are not kept here either.
            is_last = len(rows) in (_JUDGED_AT[-1], self.tree.options.window)
            self._first_rows = None if is_last else rows
            if len(rows) in _JUDGED_AT:
                self._judge(rows)

    def _with_weight(self, row: Row, w: float) -> Row:
        model = self.tree.model
        name = model.schema.options.row_weight
        if name not in (None, WEIGHT):
            raise CobwebError(f"the rows have their weights in column {name!r}, so w must be 1")
        weight = real("w", w, 0, MOST_WEIGHT)
        if name is None:
            start_weighing(model, WEIGHT)
            if self._first_rows:
                self._first_rows = [{**earlier, WEIGHT: 1.0} for earlier in self._first_rows]
        return {**dict(cells_of(row, 0)), WEIGHT: weight}

    def _judge(self, rows: list[Row]) -> None:
        options = self.tree.options.without([BAG])
        dense = dense_features(rows, options.named())
        if dense == self._dense:
            return
        self._dense = dense
        if dense is not None:
            options = replace(options, sets=(*options.sets, BAG), keep=(*options.keep, BAG))
        self.tree.model.replace_state(Model(Schema(options)))
        for row in rows:
            learn_one(self.tree.model, self._bagged(row))

    def _bagged(self, row: Row) -> Row:
        """The row as the tree has it."""
        if self._dense is None:
            return row
        columns = {}
        bag: dict[str, Any] = {}
        for name, cell in cells_of(row, 0):
            if name in self._dense or not isinstance(cell, Real):
                columns[name] = cell
            elif is_amount(cell):
                bag[str(name)] = cell
        # Amounts that are all 1 add nothing, and a list is read more quickly.
        return columns | {BAG: list(bag) if set(bag.values()) <= {1} else bag}
