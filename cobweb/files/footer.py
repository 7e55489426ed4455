"""Finding the rows of a table that are not records: footnotes, repeated headers and totals.

Excel's error cells are reported here too.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cobweb.errors import CobwebError
from cobweb.files.batch import (
    BadRowError,
    Batch,
    Request,
    as_text,
    clean_names,
    is_delimited,
    matches,
    tidy,
)
from cobweb.parse.amounts import parse_amount, shared_unit
from cobweb.parse.numbers import ParsedNumber
from cobweb.parse.words import ERROR_CELLS, clean_value
from cobweb.tables.arrow import lacks

_MAX_NOTES = 30
_ROWS_COMPARED = 1000
_NOTE_LABELS = (
    "anmerkung(?:en)?|copyright|data|date|disclaimer|exported|filters?|fonte|footnotes?|fuente"
    "|generated|hinweis|n\\.?b\\.?|notas?|notes?|quellen?|remarks?|sources?|stand|updated"
)
# "Source: ERP", "Notes:", "* estimated", "(1) revised", "(40 rows affected)"
NOTE = re.compile(
    rf"(?i)(?=[^:]{{0,30}}\b(?:{_NOTE_LABELS})\b)[^:]{{1,40}}:(\s|$)"
    r"|([*†‡©¹²³]+\s*|[(\[]?\d[)\]]\s+)\w.*\s|[*†‡©]+\s\w|\(\d+ rows?\b"
    r"|(created|downloaded|exported|generated|prepared|printed) (at|by|from|on) "
)


def without_footnotes(batches: Iterator[Batch], request: Request) -> Iterator[Batch]:
    """The batches that have rows, but for any notes under the table."""
    batches = (batch for batch in batches if len(batch.lines))
    earlier = None
    for batch in batches:
        if not _is_grid(batch):
            yield batch
            continue
        while (start := _first_note(batch, earlier)) is not None:
            # They are notes only if no record follows them.
            more = next(batches, None)
            if more is None:
                _set_aside(batch.rows(slice(start, None)), request)
                if start:
                    yield batch.rows(slice(start))
                return
            batch = _joined(batch, more)
        yield batch
        earlier = _last_rows(batch if earlier is None else _joined(earlier, batch))


def _set_aside(notes: Batch, request: Request) -> None:
    """Keep footnotes for the writer, with a notice that they are not learned."""
    first = notes.lines[0]
    last = notes.lines[-1]
    place = f"{notes.unit} {first}" if first == last else f"{notes.unit}s {first} to {last}"
    text = _texts(notes.raw[:1], 0)[0][:60]
    request.notify(f"the footnote on {place} is not grouped: {text!r}")
    request.form.footnotes = notes.raw


def refuse_repeated_header(batch: Batch) -> None:
    """Raise an error if a row repeats the column names."""
    names = batch.raw.column_names
    # A row of numbers can match names such as 0, 1, 2 by chance.
    worded = [name for name in names if re.search(r"[^\W\d]", name)]
    if not _is_grid(batch) or not worded:
        return
    alike = pc.equal(tidy(as_text(batch.raw[worded[-1]])), clean_value(worded[-1]))
    unnamed = set(clean_names([""] * len(names)))
    for row in np.flatnonzero(np.asarray(alike.fill_null(False))).tolist():
        cells = ((name, _texts(batch.raw[row : row + 1], name)[0]) for name in names)
        if all(cell == clean_value(name) or (not cell and name in unnamed) for name, cell in cells):
            place = f"{batch.unit} {batch.lines[row]}"
            raise BadRowError(
                f"{place} repeats the header, as when files are joined; remove it", row
            )


def report_error_cells(batch: Batch, request: Request) -> None:
    """Give a notice of Excel's error cells. They count as missing, but may need mending."""
    codes = pa.array(ERROR_CELLS)
    for name, column in zip(batch.raw.column_names, batch.raw.columns, strict=True):
        cells = as_text(column) if pa.types.is_union(column.type) else column
        may_have = cells.type == pa.string() and not lacks(cells, b"#")
        if may_have and pc.any(pc.is_in(cells, codes)).as_py():
            request.notify(f"column {name!r} has error cells such as #DIV/0!, which are holes")


def _first_note(batch: Batch, earlier: Batch | None) -> int | None:
    """Where the notes start, among the last rows that fill only their first cell."""
    tail = _last_rows(batch, _MAX_NOTES).raw
    n_candidates = min(len(batch.lines), _MAX_NOTES)
    for column in range(1, tail.num_columns):
        cells = _texts(tail, column)[::-1]
        n_candidates = next((row for row in range(n_candidates) if cells[row]), n_candidates)
        if not n_candidates:
            return None
    rows = _last_rows(batch if earlier is None else _joined(earlier, batch))
    texts = _texts(rows.raw, 0)
    gaps = np.diff(rows.lines) > 1
    for row in range(max(len(texts) - n_candidates, 1), len(texts)):
        follows_blank = gaps[row - 1] and not gaps[: row - 1].any()
        if _is_note(texts[row], texts[:row], bool(follows_blank)):
            return row - len(texts) + len(batch.lines)
    return None


def _is_note(text: str, above: list[str], follows_blank: bool) -> bool:
    """Whether the text reads as a note, and as none of the values above it do."""
    if NOTE.match(text) and not any(map(NOTE.match, above)):
        return True
    more_words = len(text.split()) - max(len(value.split()) for value in above)
    return more_words >= (2 if follows_blank else 5)


def _is_grid(batch: Batch) -> bool:
    """Whether the batch is several columns of a sheet or of delimited text."""
    return batch.raw.num_columns > 1 and (batch.dialect == "excel" or is_delimited(batch.dialect))


def _texts(raw: pa.Table, column: int | str) -> list[str]:
    return list(tidy(as_text(raw.column(column))).fill_null("").to_pylist())


def _last_rows(batch: Batch, count: int = _ROWS_COMPARED) -> Batch:
    return batch.rows(slice(max(len(batch.lines) - count, 0), None))


def _joined(first: Batch, second: Batch) -> Batch:
    raw = pa.concat_tables([first.raw, second.raw])
    return replace(first, raw=raw, lines=np.concatenate([first.lines, second.lines]))


# Rows of totals or averages, which would otherwise be learned as data.

_TOTAL = "(grand )?(totals?|sum|summe|gesamt|gesamtsumme|totale|totaal)"
_AVERAGE = "average|avg|mean|mittelwert|durchschnitt|moyenne"
_SUMMARY = f"{_TOTAL}|{_AVERAGE}|median|min|minimum|max|maximum|count|anzahl"
_LAST_ROWS = 40  # room for other summaries and notes under the totals
_MIN_ROWS_AVERAGED = 10


def without_totals(
    batches: Iterator[Batch], reread: Callable[[], Iterator[Batch]]
) -> Iterator[Batch]:
    """Pass the batches on, but raise an error if one of the last rows sums up the others.

    `reread` starts another pass.
    """
    pending: list[Batch] = []
    for batch in batches:
        pending.append(batch)
        while sum(len(later.lines) for later in pending[1:]) >= _LAST_ROWS:
            yield pending.pop(0)
    last_lines = np.concatenate([batch.lines[-_LAST_ROWS:] for batch in pending])
    first_line = last_lines[-_LAST_ROWS:][0]
    tails = [batch.rows(slice(np.searchsorted(batch.lines, first_line), None)) for batch in pending]
    # Few tables have such a label there, so only those are read twice.
    if any(_has_label(tail.raw, f"{_TOTAL}|{_AVERAGE}").any() for tail in tails):
        _refuse_summaries(reread(), first_line)
    yield from pending


def _refuse_summaries(batches: Iterator[Batch], first_line: int) -> None:
    """Raise an error if a row from `first_line` on is labelled as a total or a mean, and is one."""
    above = _Sums()
    n_averages = 0
    for batch in batches:
        n_averages += int(_has_label(batch.raw, _AVERAGE).sum())
        start = 0
        is_summary = _has_label(batch.raw, _SUMMARY) & (batch.lines >= first_line)
        for index in np.flatnonzero(is_summary).tolist():
            above.add(batch.raw[start:index])
            start = index + 1  # one summary is no part of the next
            row = batch.raw[index : index + 1]
            place = f"{batch.unit} {batch.lines[index]}"
            if n_averages == 1 and _has_label(row, _AVERAGE).any() and above.average_to(row):
                raise CobwebError(f"{place} averages the rows above it; remove that row")
            if _has_label(row, _TOTAL).any() and above.add_up_to(row):
                raise CobwebError(f"{place} adds up the rows above it; remove that row")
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
        """Whether any number in the row, other than zero, is the sum of its column."""
        return self._rows > 1 and any(
            number.value(mark)
            and math.isclose(number.value(mark), self._sums[name, mark], rel_tol=2e-3)
            for name, number, _ in _numbers_in(row)
            for mark in number.marks
        )

    def average_to(self, row: pa.Table) -> bool:
        """Whether every number in the row is the mean of its column.

        One would not be enough, since "Average" is also a grade.
        """
        agreements = [
            any(self._is_mean(name, mark, number.value(mark)) for mark in number.marks)
            for name, number, _ in _numbers_in(row)
        ]
        return bool(agreements) and all(agreements)

    def _is_mean(self, name: str, mark: str, value: float) -> bool:
        count = self._counts[name, mark]
        is_enough = count >= _MIN_ROWS_AVERAGED
        return is_enough and math.isclose(value, self._sums[name, mark] / count, rel_tol=0.01)


def _numbers_in(raw: pa.Table) -> Iterator[tuple[str, ParsedNumber, int]]:
    """Each column's distinct numbers, with how many cells have each."""
    for name, column in zip(raw.column_names, raw.columns, strict=True):
        tally = pc.value_counts(tidy(as_text(column)).drop_null())
        texts, counts = tally.flatten()
        counted = list(zip(texts.to_pylist(), counts.to_pylist(), strict=True))
        unit = shared_unit(counted)
        for text, count in counted:
            if number := parse_amount(text, unit):
                yield name, number, count


def _has_label(raw: pa.Table, label: str) -> NDArray[np.bool_]:
    """Which rows have this label in one of their first three cells."""
    found = np.zeros(len(raw), bool)
    for column in raw.columns[:3]:
        found |= np.asarray(matches(tidy(as_text(column)), f"(?i)({label}):?").fill_null(False))
    return found
