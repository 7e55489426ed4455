"""Rows of a sheet or of delimited text that are not records: footnotes and repeated headers."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobweb.files.cells import BadRowError, Batch, Request, as_text, clean_names, tidy
from cobweb.schema.spelling.words import ERROR_CELLS, clean_value
from cobweb.support.arrow import lacks

_MOST_NOTES = 30
_ROWS_COMPARED = 1000
_LABELS = (
    "anmerkung(?:en)?|copyright|data|date|disclaimer|exported|filters?|fonte|footnotes?|fuente"
    "|generated|hinweis|n\\.?b\\.?|notas?|notes?|quellen?|remarks?|sources?|stand|updated"
)
# "Source: ERP", "Notes:", "* estimated", "(1) revised", "(40 rows affected)"
NOTE = re.compile(
    rf"(?i)(?=[^:]{{0,30}}\b(?:{_LABELS})\b)[^:]{{1,40}}:(\s|$)"
    r"|([*†‡©¹²³]+\s*|[(\[]?\d[)\]]\s+)\w.*\s|[*†‡©]+\s\w|\(\d+ rows?\b"
    r"|(created|downloaded|exported|generated|prepared|printed) (at|by|from|on) "
)


def without_footnotes(batches: Iterator[Batch], request: Request) -> Iterator[Batch]:
    """The batches that have rows, but for any notes under the table."""
    batches, earlier = (batch for batch in batches if len(batch.lines)), None
    for batch in batches:
        if not _is_grid(batch):
            yield batch
            continue
        while (start := _first_note(batch, earlier)) is not None:
            if (more := next(batches, None)) is None:
                first, last = batch.lines[[start, -1]]
                text = _texts(batch.raw[start : start + 1], 0)[0][:60]
                place = f" {first}" if first == last else f"s {first} to {last}"
                request.notify(f"the footnote on {batch.unit}{place} is not grouped: {text!r}")
                request.form.footnotes = batch.raw[start:]
                if start:
                    yield batch.rows(slice(start))
                return
            batch = _joined(batch, more)
        yield batch
        earlier = _last_rows(batch if earlier is None else _joined(earlier, batch))


def refuse_repeated_header(batch: Batch) -> None:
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


def tell_of_errors(batch: Batch, request: Request) -> None:
    """Excel's error cells are holes, but someone may want to mend them."""
    codes = pa.array(ERROR_CELLS)
    for name, column in zip(batch.raw.column_names, batch.raw.columns, strict=True):
        cells = as_text(column) if pa.types.is_union(column.type) else column
        may_have = cells.type == pa.string() and not lacks(cells, b"#")
        if may_have and pc.any(pc.is_in(cells, codes)).as_py():
            request.notify(f"column {name!r} has error cells such as #DIV/0!, which are holes")


def _first_note(batch: Batch, earlier: Batch | None) -> int | None:
    """Where the notes start, among the last rows that fill only their first cell."""
    tail, lone = _last_rows(batch, _MOST_NOTES).raw, min(len(batch.lines), _MOST_NOTES)
    for column in range(1, tail.num_columns):
        cells = _texts(tail, column)[::-1]
        lone = next((at for at in range(lone) if cells[at]), lone)
        if not lone:
            return None
    rows = _last_rows(batch if earlier is None else _joined(earlier, batch))
    texts, gaps = _texts(rows.raw, 0), np.diff(rows.lines) > 1
    for at in range(max(len(texts) - lone, 1), len(texts)):
        is_apart = gaps[at - 1] and not gaps[: at - 1].any()
        if _is_note(texts[at], texts[:at], bool(is_apart)):
            return at - len(texts) + len(batch.lines)
    return None


def _is_note(text: str, above: list[str], is_apart: bool) -> bool:
    """Whether the text reads as a note, and as none of the values above it do."""
    if NOTE.match(text) and not any(map(NOTE.match, above)):
        return True
    more_words = len(text.split()) - max(len(value.split()) for value in above)
    return more_words >= (2 if is_apart else 5)


def _is_grid(batch: Batch) -> bool:
    return batch.raw.num_columns > 1 and (batch.dialect == "excel" or len(batch.dialect) == 1)


def _texts(raw: pa.Table, column: int | str) -> list[str]:
    return list(tidy(as_text(raw.column(column))).fill_null("").to_pylist())


def _last_rows(batch: Batch, count: int = _ROWS_COMPARED) -> Batch:
    return batch.rows(slice(max(len(batch.lines) - count, 0), None))


def _joined(first: Batch, second: Batch) -> Batch:
    raw = pa.concat_tables([first.raw, second.raw])
    return replace(first, raw=raw, lines=np.concatenate([first.lines, second.lines]))
