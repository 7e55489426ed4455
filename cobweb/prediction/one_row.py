"""The chances of a nominal target's values for one row after another, as a stream asks for them."""

from collections.abc import Hashable

import numpy as np

from cobweb.engine.nearby import ValuePoll
from cobweb.model import Model
from cobweb.prediction.guesser import in_order
from cobweb.prediction.guessing import learned_column
from cobweb.prediction.lens import Lens
from cobweb.prediction.neighbours import quest_for
from cobweb.prediction.tuning import lens_for
from cobweb.schema.frames import Row
from cobweb.schema.usual_rows import UsualRows
from cobweb.schema.values import Value


def chances_for(model: Model, row: Row, name: Hashable) -> dict[Value, float]:
    """What `predict_column_proba` gives. The name must be the same each time."""
    model.before_change()  # of the row in hand
    voter: _Voter | None = model.hierarchy.bound.get(_Voter)
    if voter is None or voter.stored != model.stored:
        voter = model.hierarchy.bound[_Voter] = _Voter(model, name)
    encoded = voter.usual.encode(row)
    lone = model.lone.put(*encoded) if encoded else model.query_one(row, skip=(voter.column.name,))
    lens = lens_for(model, voter.column)
    amounts, unknown = voter.poll_for(model, lens, lone.cells).ask(lone, lens.noise)
    floor, power = lens.smoothing(len(amounts), min(unknown, 1))
    odds = [(amount + floor if amount > 0 else floor) ** power for amount in amounts]
    total, spelled = sum(odds), model.schema.slot_value
    return {spelled[slot]: own / total for slot, own in zip(voter.slots, odds, strict=True)}


class _Voter:
    """What stays the same from row to row."""

    def __init__(self, model: Model, name: Hashable) -> None:
        self.column, self.stored = learned_column(model, name), model.stored
        self.usual = UsualRows(model.schema, without=self.column)
        self.slots: list[int] = in_order(
            model, np.array([*self.column.guessed[0].slots.values()])
        ).tolist()
        self._lens: Lens | None = None

    def poll_for(self, model: Model, lens: Lens, cells: int) -> ValuePoll:
        if lens is not self._lens or cells > self._poll.cells:
            quest = quest_for(model, lens, self.column.guessed[0])
            self._poll: ValuePoll = model.queries.value_poll(
                quest, np.array(self.slots), lens.channels, cells
            )
            self._lens = lens
        return self._poll
