"""Spotting a row of totals or averages under a table, which would otherwise be learned as data."""

import math
from collections import defaultdict

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cobweb.files.cells import as_text, matches, tidy

_TOTAL = "(grand )?(totals?|sum|summe|gesamt|gesamtsumme|totale|totaal)"
_AVERAGE = "average|avg|mean|mittelwert|durchschnitt|moyenne"
_OTHER_SUMMARY = "median|min|minimum|max|maximum|count|anzahl"
_LAST_ROWS = 40  # room for other summaries and notes under the totals
_FEWEST_AVERAGED = 10


class TotalsCheck:
    """Keeps the sum and the count of each numeric column over one pass."""

    def __init__(self) -> None:
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._counts: defaultdict[str, int] = defaultdict(int)
        self._rows = 0

    def find(self, raw: pa.Table, values: pa.Table) -> tuple[int, str] | None:
        """A row near the end whose label and numbers show it to be a summary, and what it does."""
        start = max(len(raw) - _LAST_ROWS, 0)
        numbers = {
            name: column.to_numpy()
            for name, column in zip(values.column_names, values.columns, strict=True)
            if column.type == pa.float64()
        }
        self._add(numbers, 0, start)
        totals, averages, others = (
            _labelled(raw[start:], label) for label in (_TOTAL, _AVERAGE, _OTHER_SUMMARY)
        )
        for at in np.flatnonzero(totals | averages | others).tolist():
            row = len(raw) - len(totals) + at
            self._add(numbers, start, row)
            start = row
            cells = {name: c[row] for name, c in numbers.items() if not math.isnan(c[row])}
            if totals[at] and self._are_sums(cells):
                return row, "adds up"
            if averages[at] and self._are_means(cells) and _labelled(raw, _AVERAGE).sum() == 1:
                return row, "averages"
            start += 1  # one summary is no part of the next
        self._add(numbers, start, len(raw))
        return None

    def _add(self, numbers: dict[str, NDArray[np.float64]], start: int, stop: int) -> None:
        self._rows += stop - start
        for name, column in numbers.items():
            known = column[start:stop][~np.isnan(column[start:stop])]
            with np.errstate(over="ignore", invalid="ignore"):
                self._sums[name] += float(known.sum())
            self._counts[name] += len(known)

    def _are_sums(self, cells: dict[str, float]) -> bool:
        return self._rows > 1 and any(
            cell and math.isclose(cell, self._sums[name], rel_tol=2e-3)
            for name, cell in cells.items()
        )

    def _are_means(self, cells: dict[str, float]) -> bool:
        """Average is also a grade, so every number must bear the label out."""
        return bool(cells) and all(
            self._counts[name] >= _FEWEST_AVERAGED
            and math.isclose(cell, self._sums[name] / self._counts[name], rel_tol=0.01)
            for name, cell in cells.items()
        )


def _labelled(raw: pa.Table, label: str) -> NDArray[np.bool_]:
    found = np.zeros(len(raw), bool)
    for column in raw.columns[:3]:
        found |= np.asarray(matches(tidy(as_text(column)), f"(?i)({label}):?").fill_null(False))
    return found
