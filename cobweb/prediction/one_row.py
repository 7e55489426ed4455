"""Guesses of a target for one row after another, as a stream asks for them.

The name of the column must be the same each time.
"""

from collections.abc import Hashable

import numpy as np

from cobweb.engine import NONE
from cobweb.engine.arrays import sums
from cobweb.engine.neighbours import OneRowKriging
from cobweb.engine.row_buffer import RowBuffer
from cobweb.errors import no_values
from cobweb.model import Model
from cobweb.prediction.api import learned_column
from cobweb.prediction.cache import params_for
from cobweb.prediction.estimators import in_order
from cobweb.prediction.neighbourhood import knn_query
from cobweb.prediction.params import LocalGPParams
from cobweb.prediction.targets import NumberEncoding
from cobweb.schema.encode_row import RowEncoder
from cobweb.tables.frames import Row
from cobweb.values import Value

_TIED = 1e-9  # of the neighbours' say


def chances_for(model: Model, row: Row, name: Hashable) -> dict[Value, float]:
    """What `predict_column_proba` gives."""
    asker = _asker_of(model, name)
    unknown = asker.ask(model, row)
    amounts = asker.poll.amounts.tolist()
    floor, power = asker.params.smoothing(len(amounts), min(unknown, 1))
    odds = [(amount + floor if amount > 0 else floor) ** power for amount in amounts]
    total = sum(odds)
    spelled = model.schema.slot_value
    return {spelled[slot]: own / total for slot, own in zip(asker.slots, odds, strict=True)}


def value_for(model: Model, row: Row, name: Hashable) -> Value:
    """What `predict_column` gives for a column of categories. Ties go by value there too."""
    asker = _asker_of(model, name)
    asker.ask(model, row)
    amounts = asker.poll.amounts.tolist()
    place = 0
    enough = max(amounts) - _TIED
    while amounts[place] < enough:
        place += 1
    return model.schema.slot_value[asker.slots[place]]


def number_for(model: Model, row: Row, name: Hashable) -> float:
    """What `predict_column` gives for a column of plain numbers."""
    asker = _asker_of(model, name)
    asker.ask(model, row)
    numbers = NumberEncoding(model, asker.column)
    poll = asker.poll
    said = poll.weights @ numbers.amounts_in(model.hierarchy.moments(poll.found))
    # A window's rows may have changed so much that the lens has other channels.
    channels = np.concatenate([numbers.channels, asker.params.channels])
    amounts = sums(channels, np.concatenate([said, poll.amounts]), 0)
    return float(numbers.guesses(amounts[None])[0][0])


class _Asker:
    """What stays the same from row to row."""

    params: LocalGPParams
    poll: OneRowKriging

    def __init__(self, model: Model, name: Hashable) -> None:
        self.column = learned_column(model, name)
        self._wanted = self.column.guessed[0]
        self.slots: list[int] = []  # the column's values, in order
        self._usual = RowEncoder(model.schema, without=self.column)
        self._stored = (0, 0)
        self._lone, self._cells = RowBuffer(), -1  # the cells that the poll has room for

    def ask(self, model: Model, row: Row) -> float:
        """Fill `poll`, and return the share of what matters that the row lacks."""
        encoded = self._usual.encode(row)
        lone = self._lone.put(*encoded) if encoded else model.query_one(row, (self.column.name,))
        params = params_for(model, self.column)
        slots = self.slots
        if model.width != self._stored:
            slots = in_order(model, np.array([*self._wanted.slots.values()])).tolist()
        if lone.cells > self._cells or params is not self.params or slots != self.slots:
            knn = knn_query(model, params, self._wanted)
            self.poll = model.queries.lone_poll(knn, slots, params.channels, lone.cells)
            self.params = params
            self.slots = slots
            self._cells = lone.cells
        self._stored = model.width
        unknown = self.poll.ask(lone, params.noise)
        if self.poll.found[0] == NONE:  # a window has lost the last row that had the column
            raise no_values(self.column.name)
        return unknown


def _asker_of(model: Model, name: Hashable) -> _Asker:
    asker: _Asker | None = model.hierarchy.bound.get(_Asker)
    if asker is None:
        asker = model.hierarchy.bound[_Asker] = _Asker(model, name)
    return asker
