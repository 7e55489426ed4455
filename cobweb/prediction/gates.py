"""What a skipped question's blank says of its gate, when the gate's cell is judged.

Predictions pass over blanks. But a new customer's blank total speaks for a tenure of 0, however
much the other cells are like an old customer's.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cobweb.engine import Ints, Rows
from cobweb.model import Model
from cobweb.prediction.formulas import is_amount
from cobweb.prediction.sample import cells_in, sample_of
from cobweb.prediction.skips import Skip, skips_in
from cobweb.schema.inference import ReadColumn
from cobweb.schema.write_back import missing_in
from cobweb.values import key_of

FENCE = 1.5  # interquartile ranges beyond a quartile, as in Tukey's box plot


class Gate:
    """One skip's gate, in the rows of a table whose blanks it explains."""

    def __init__(self, model: Model, skip: Skip, rows: Rows, blanks: Ints) -> None:
        self.skip = skip
        cells = cells_in(model, rows, skip.gate)
        self._explained = set(blanks[skip.holds(cells[blanks])].tolist())
        self._wild: set[int] = set()  # such as an age of -30, which is also "at most 15"
        if self._explained and is_amount(skip.gate):
            learned = cells_in(model, sample_of(model).rows, skip.gate)
            low, high = np.nanquantile(learned[skip.holds(learned)], [0.25, 0.75])
            reach = FENCE * (high - low)
            is_outside = (cells < low - reach) | (cells > high + reach)
            self._wild = set(np.flatnonzero(is_outside & ~np.isin(cells, skip.listed)).tolist())

    def expected(self, row: int, value: Any, predicted: Any) -> Any:
        """The prediction, unless the row's blank rules it out. Then the cell is as expected."""
        if row not in self._explained or self._allows(predicted):
            return predicted
        return float(self.skip.usual_skipping) if row in self._wild else value

    def _allows(self, value: Any) -> bool:
        gate = self.skip.gate
        cell = value if is_amount(gate) else gate.predicted[0].slots.get(key_of(value))
        return bool(self.skip.holds(np.array([cell], float))[0])


def gates_in(model: Model, read: Iterable[ReadColumn], rows: Rows) -> list[Gate]:
    """Those of the columns that have blanks in these rows."""
    gates = []
    for cells in read:
        blanks = missing_in(cells, len(rows.numbers))
        if len(blanks):
            skips = skips_in(model).of(model, model.schema[cells.name])
            gates += [Gate(model, skip, rows, blanks) for skip in skips if not skip.is_everywhere]
    return gates
