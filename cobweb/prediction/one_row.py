"""Guesses of a target for one row after another, as a stream asks for them.

The name of the column must be the same each time.
"""

from collections.abc import Hashable

import numpy as np

from cobweb.engine import NONE
from cobweb.engine.arrays import sums
from cobweb.engine.lone import LoneRow
from cobweb.engine.nearby import LonePoll
from cobweb.errors import no_values
from cobweb.model import Model
from cobweb.prediction.answers import Numbers
from cobweb.prediction.guesser import in_order
from cobweb.prediction.guessing import learned_column
from cobweb.prediction.lens import Lens
from cobweb.prediction.neighbours import quest_for
from cobweb.prediction.renewing import lens_for
from cobweb.schema.frames import Row
from cobweb.schema.usual_rows import UsualRows
from cobweb.schema.values import Value

_TIED = 1e-9  # of the neighbours' say


def chances_for(model: Model, row: Row, name: Hashable) -> dict[Value, float]:
    """What `predict_column_proba` gives."""
    asker = _asker_of(model, name)
    unknown, amounts = asker.ask(model, row), asker.poll.amounts.tolist()
    floor, power = asker.lens.smoothing(len(amounts), min(unknown, 1))
    odds = [(amount + floor if amount > 0 else floor) ** power for amount in amounts]
    total, spelled = sum(odds), model.schema.slot_value
    return {spelled[slot]: own / total for slot, own in zip(asker.slots, odds, strict=True)}


def value_for(model: Model, row: Row, name: Hashable) -> Value:
    """What `predict_column` gives for a column of categories. Ties go by value there too."""
    asker = _asker_of(model, name)
    asker.ask(model, row)
    amounts = asker.poll.amounts.tolist()
    place, enough = 0, max(amounts) - _TIED
    while amounts[place] < enough:
        place += 1
    return model.schema.slot_value[asker.slots[place]]


def number_for(model: Model, row: Row, name: Hashable) -> float:
    """What `predict_column` gives for a column of plain numbers."""
    asker = _asker_of(model, name)
    asker.ask(model, row)
    numbers, poll = Numbers(model, asker.column), asker.poll
    said = poll.weights @ numbers.amounts_in(model.hierarchy.moments(poll.found))
    # A window's rows may have changed so much that the lens has other channels.
    channels = np.concatenate([numbers.channels, asker.lens.channels])
    amounts = sums(channels, np.concatenate([said, poll.amounts]), 0)
    return float(numbers.guesses(amounts[None])[0][0])


class _Asker:
    """What stays the same from row to row."""

    lens: Lens
    poll: LonePoll

    def __init__(self, model: Model, name: Hashable) -> None:
        self.column = learned_column(model, name)
        self._wanted = self.column.guessed[0]
        self.slots: list[int] = []  # the column's values, in order
        self._usual, self._stored = UsualRows(model.schema, without=self.column), (0, 0)
        self._lone, self._cells = LoneRow(), -1  # the cells that the poll has room for

    def ask(self, model: Model, row: Row) -> float:
        """Fill `poll`, and return the share of what matters that the row lacks."""
        encoded = self._usual.encode(row)
        lone = self._lone.put(*encoded) if encoded else model.query_one(row, (self.column.name,))
        lens, slots = lens_for(model, self.column), self.slots
        if model.stored != self._stored:
            slots = in_order(model, np.array([*self._wanted.slots.values()])).tolist()
        if lone.cells > self._cells or lens is not self.lens or slots != self.slots:
            quest = quest_for(model, lens, self._wanted)
            self.poll = model.queries.lone_poll(quest, slots, lens.channels, lone.cells)
            self.lens, self.slots, self._cells = lens, slots, lone.cells
        self._stored = model.stored
        unknown = self.poll.ask(lone, lens.noise)
        if self.poll.found[0] == NONE:  # a window has lost the last row that had the column
            raise no_values(self.column.name)
        return unknown


def _asker_of(model: Model, name: Hashable) -> _Asker:
    asker: _Asker | None = model.hierarchy.bound.get(_Asker)
    if asker is None:
        asker = model.hierarchy.bound[_Asker] = _Asker(model, name)
    return asker
