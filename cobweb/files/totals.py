"""Spotting a row of totals or averages under a table, which would otherwise be learned as data."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cobweb.errors import CobwebError
from cobweb.files.cells import Batch, as_text, matches, tidy
from cobweb.schema.spelling.numbers import Written, parse_number, shared_unit

_TOTAL = "(grand )?(totals?|sum|summe|gesamt|gesamtsumme|totale|totaal)"
_AVERAGE = "average|avg|mean|mittelwert|durchschnitt|moyenne"
_SUMMARY = f"{_TOTAL}|{_AVERAGE}|median|min|minimum|max|maximum|count|anzahl"
_LAST_ROWS = 40  # room for other summaries and notes under the totals
_FEWEST_AVERAGED = 10


def without_totals(
    batches: Iterator[Batch], again: Callable[[], Iterator[Batch]]
) -> Iterator[Batch]:
    """The batches, unless their last rows sum up the others. `again` starts another pass."""
    held: list[Batch] = []
    for batch in batches:
        held.append(batch)
        while sum(len(later.lines) for later in held[1:]) >= _LAST_ROWS:
            yield held.pop(0)
    first_line = np.concatenate([batch.lines[-_LAST_ROWS:] for batch in held])[-_LAST_ROWS:][0]
    tails = [batch.rows(slice(np.searchsorted(batch.lines, first_line), None)) for batch in held]
    # Few tables have such a label there, so only those are read twice.
    if any(_labelled(tail.raw, f"{_TOTAL}|{_AVERAGE}").any() for tail in tails):
        _refuse_summaries(again(), first_line)
    yield from held


def _refuse_summaries(batches: Iterator[Batch], first_line: int) -> None:
    above, averages = _Sums(), 0
    for batch in batches:
        averages += int(_labelled(batch.raw, _AVERAGE).sum())
        start = 0
        is_summary = _labelled(batch.raw, _SUMMARY) & (batch.lines >= first_line)
        for at in np.flatnonzero(is_summary).tolist():
            above.add(batch.raw[start:at])
            row, start = batch.raw[at : at + 1], at + 1  # one summary is no part of the next
            does = "adds up" if _labelled(row, _TOTAL).any() and above.add_up_to(row) else ""
            if averages == 1 and _labelled(row, _AVERAGE).any() and above.average_to(row):
                does = "averages"
            if does:
                place = f"{batch.unit} {batch.lines[at]}"
                raise CobwebError(f"{place} {does} the rows above it; remove that row")
        above.add(batch.raw[start:])


class _Sums:
    """The sum and the count of each column's numbers, under either decimal mark."""

    def __init__(self) -> None:
        self._sums: defaultdict[tuple[str, str], float] = defaultdict(float)
        self._counts: Counter[tuple[str, str]] = Counter()
        self._rows = 0

    def add(self, raw: pa.Table) -> None:
        self._rows += len(raw)
        for name, number, count in _numbers_in(raw):
            for mark in number.marks:
                self._sums[name, mark] += number.value(mark) * count
                self._counts[name, mark] += count

    def add_up_to(self, row: pa.Table) -> bool:
        return self._rows > 1 and any(
            number.value(mark)
            and math.isclose(number.value(mark), self._sums[name, mark], rel_tol=2e-3)
            for name, number, _ in _numbers_in(row)
            for mark in number.marks
        )

    def average_to(self, row: pa.Table) -> bool:
        """Average is also a grade, so every number must bear the label out."""
        agreements = [
            any(self._is_mean(name, mark, number.value(mark)) for mark in number.marks)
            for name, number, _ in _numbers_in(row)
        ]
        return bool(agreements) and all(agreements)

    def _is_mean(self, name: str, mark: str, value: float) -> bool:
        count = self._counts[name, mark]
        is_enough = count >= _FEWEST_AVERAGED
        return is_enough and math.isclose(value, self._sums[name, mark] / count, rel_tol=0.01)


def _numbers_in(raw: pa.Table) -> Iterator[tuple[str, Written, int]]:
    """Each column's distinct numbers, with how many cells have each."""
    for name, column in zip(raw.column_names, raw.columns, strict=True):
        tally = pc.value_counts(tidy(as_text(column)).drop_null())
        texts = list(zip(*(part.to_pylist() for part in tally.flatten()), strict=True))
        unit = shared_unit(texts)
        yield from ((name, found, n) for text, n in texts if (found := parse_number(text, unit)))


def _labelled(raw: pa.Table, label: str) -> NDArray[np.bool_]:
    found = np.zeros(len(raw), bool)
    for column in raw.columns[:3]:
        found |= np.asarray(matches(tidy(as_text(column)), f"(?i)({label}):?").fill_null(False))
    return found
