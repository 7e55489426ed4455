"""The ways rows get into a model."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa

from cobweb.engine import Ints, Rows
from cobweb.engine.arrays import after, longest, take, variances_of
from cobweb.errors import CellError, CobwebError
from cobweb.learning import parallel, target
from cobweb.learning.forget import drop_unused_if_stale
from cobweb.learning.identifiers import Verdict, carry_out, verdicts
from cobweb.learning.masks import mask_rare_personal_values
from cobweb.learning.prune import STEP, prune_if_due, pruned_table
from cobweb.learning.rebuild import IdentifierMonitor
from cobweb.learning.refit import fit_to_table, refit_before
from cobweb.model import Model
from cobweb.prediction.effort import THOROUGH
from cobweb.privacy.identifiers import warn_of, warn_of_masks
from cobweb.schema.encode import encode
from cobweb.schema.encode_row import Use, encode_plain_row
from cobweb.schema.options import Options
from cobweb.schema.schema import Schema
from cobweb.schema.survey import SAMPLE_ROWS, find_identifiers
from cobweb.support.validation import MAX_ROWS, require_at_most
from cobweb.tables.frames import (
    Frame,
    Row,
    Table,
    as_learned,
    copies_of,
    frame_of,
    in_memory,
    is_arrow_stream,
    library_of,
    names_in,
    rows_of,
)
from cobweb.tables.read_context import ReadContext
from cobweb.views.assignment import Assignment

STREAM_CHUNK = 2048
CELLS_PER_CALL = 1 << 17  # Ctrl-C is only noticed between calls to the kernel


def learn_with_care(model: Model, row: Row) -> Rows:
    """One row, whatever it brings."""
    rows, first_new = _encoded(model, [row])
    for verdict in _screened(model, rows, first_new):
        rows = carry_out(model, verdict)(rows)
    return learn_screened(model, rows)


def learn_screened(model: Model, row: Rows) -> Rows:
    """Return the row as it was learned, after any review."""
    prune_if_due(model)
    if not len(model.hierarchy.learn_rows(row, len(row.slots))):
        row = _reviewed(model, row)
        model.hierarchy.learn_rows(row, len(row.slots))
    return row


def learn_many(model: Model, table: Table) -> Ints:
    if is_arrow_stream(table):
        return _learn_batches(model, pa.RecordBatchReader.from_stream(table))
    table = in_memory(table) if library_of(table) else table
    if library_of(table) is None and not isinstance(rows_of(table), Sized):
        return _learn_stream(model, iter(table))
    with model.lock:
        return _learn_in_order(model, *_encoded(model, table))


def _encoded(model: Model, table: Table) -> tuple[Rows, int]:
    """Rows of a stream, and the first slot that is new with them."""
    drop_unused_if_stale(model)
    schema = model.schema
    if not schema.columns and schema.options.masks() and len(table):
        model.replace_state(Model(schema := Schema(schema.options.unmasked(names_in(table)))))
    first_new = len(schema.slot_value)
    rows = encode(schema, table, learning=True)
    model.widen(longest(rows))
    return rows, first_new


def _screened(model: Model, rows: Rows, first_new: int) -> list[Verdict]:
    """Mask what is private in a stream's next rows, and say which columns must go."""
    found = verdicts(model, rows, first_new)
    masked = model.schema.masked_columns(first_new)
    if masked := masked + mask_rare_personal_values(model, rows):
        leaving = {verdict.column for verdict in found}
        warn_of_masks([name for name in dict.fromkeys(masked) if name not in leaving], stacklevel=5)
    return found


def _learn_in_order(model: Model, rows: Rows, first_new: int) -> Ints:
    """A column goes at the very row that gives it away, so chunks make no difference."""
    ids = []
    done = 0
    for verdict in _screened(model, rows, first_new):
        ids.append(_learn_encoded(model, take(rows, slice(verdict.row - done))))
        rows = take(rows, slice(verdict.row - done, None))
        done = verdict.row
        rows = carry_out(model, verdict)(rows)
    last = _learn_encoded(model, rows)
    return np.concatenate([*ids, last]) if ids else last


def learn_batch(model: Model, table: Table) -> None:
    """Go on from `fit`, judging any column that has its first values here as `fit` would."""
    drop_unused_if_stale(model)
    schema = model.schema
    watch = IdentifierMonitor(model)
    table = as_learned(in_memory(table), schema.by_name)
    frame = frame_of(table, schema.nesting, ReadContext(types_text=True))
    found = find_identifiers(schema, frame)
    first_new = len(schema.slot_value)
    kept = replace(frame, columns=[cells for cells in frame.columns if cells.name not in found])
    rows = encode(schema, kept, learning=True)
    masked = {*schema.masked_columns(first_new), *mask_rare_personal_values(model, rows)}
    _learn_encoded(model, rows)
    schema.leave_out(found)
    warn_of_masks(masked, stacklevel=4)
    warn_of(found | watch.drop_identifiers(), stacklevel=4)


def learn_shuffled(model: Model, table: Table) -> None:
    """Go on learning, in an order that the seed and the rows so far decide, unless in a window."""
    with model.lock:
        drop_unused_if_stale(model)
        rows = encode(model.schema, table, learning=True)
        rng = np.random.default_rng([model.schema.options.seed, model.hierarchy.rows])
        mask_rare_personal_values(model, rows)
        order = None if model.schema.options.window else rng.permutation(len(rows.numbers))
        _learn_encoded(model, rows, order)


def fit(model: Model, table: Table) -> None:
    """Replace the model by one learned from the shuffled table, unless this raises."""
    schema, frame = whole_table(table, model.schema.options)
    schema.leave_out(find_identifiers(schema, frame))
    fresh = fitted(schema, frame)
    if len(frame) > SAMPLE_ROWS:
        IdentifierMonitor(fresh, every_column=True).drop_identifiers()
    warn_of(fresh.schema.left_out, stacklevel=3)
    warn_of_masks(fresh.schema.masked_columns(), stacklevel=3)
    model.replace_state(fresh)


def fitted(schema: Schema, table: Table) -> Model:
    """A model of the shuffled table, in a schema that has no columns yet."""
    model = Model(schema)
    rows = encode(schema, table, learning=True)
    model.widen(longest(rows))
    if window := schema.options.window:
        rows = take(rows, slice(max(len(rows.numbers) - window, 0), None))
    rows = fit_to_table(model, pruned_table(model, rows))
    order = np.random.default_rng(schema.options.seed).permutation(len(rows.numbers))
    learn_table(model, rows, np.sort(order) if window else order)
    drop_unused_if_stale(model)
    mask_rare_personal_values(model)
    return model


def learn_table(model: Model, rows: Rows, order: Ints) -> None:
    """Teach an empty model these of a table's rows."""
    with preparing(model, rows, order):
        if len(order) >= parallel.LEAST_ROWS and not model.schema.options.window:
            parallel.learn_in_parts(model.hierarchy, rows, order)
        else:
            _learn_all(model, rows, order)


@contextmanager
def preparing(model: Model, rows: Rows, order: Ints) -> Iterator[None]:
    """Learn by these rows' scales. With a target, a pilot first weighs the columns."""
    model.widen(longest(rows))
    variances = variances_of(rows)
    if model.schema.options.target is not None:
        pilot = Model(model.schema)
        pilot.widen(longest(rows))
        with pilot.hierarchy.holding_scales(variances):
            _learn_all(pilot, rows, order[: THOROUGH.sample])
        target.focus(pilot)
        if pilot.params:
            model.set_relevance(target.relevance_in(pilot))
    with model.hierarchy.holding_scales(variances):
        yield
    target.focus(model)


def whole_table(table: Table, options: Options) -> tuple[Schema, Frame]:
    """An empty schema, and a table that has rows and whose text may show its kinds."""
    table = in_memory(table)
    if len(table) == 0:
        raise CobwebError("the table has no rows")
    options = options.unmasked(names_in(table)) if options.masks() else options
    schema = Schema(options)
    frame = frame_of(table, schema.nesting, ReadContext(types_text=True))
    options.require_named_in(frame.names)
    return schema, frame


def _learn_encoded(model: Model, rows: Rows, order: Ints | None = None) -> Ints:
    """With a target, stop at the same milestones however the rows are chunked."""
    if model.schema.options.target is None:
        return _learn_all(model, rows, order)
    hierarchy = model.hierarchy
    ids = [np.empty(0, np.int64)]
    order = np.arange(len(rows.numbers)) if order is None else order
    end = hierarchy.learned + len(order)
    require_at_most(MAX_ROWS, hierarchy.rows + len(order), "rows", "start another")
    while len(order):
        now, order = np.split(
            order, [target.next_milestone(model, hierarchy.learned) - hierarchy.learned]
        )
        ids.append(_learn_all(model, rows, now))
        target.keep_up(model, end)
    return np.concatenate(ids)


def _learn_all(model: Model, rows: Rows, order: Ints | None) -> Ints:
    length = len(rows.numbers if order is None else order)
    cells = longest(rows)
    model.widen(cells)
    require_at_most(MAX_ROWS, model.hierarchy.rows + length, "rows", "start another")
    model.hierarchy.expect(length, len(rows.slots) * length // max(len(rows.numbers), 1))
    ids = np.empty(length, np.int64)
    step = max(1, CELLS_PER_CALL // (cells + rows.numbers.shape[1] + 16))
    start = 0
    while start < length:
        prune_if_due(model)
        due = STEP - model.hierarchy.learned % STEP if model.schema.options.max_concepts else step
        block = slice(start, start + min(step, due))
        part = take(rows, block if order is None else order[block])
        part = part._replace(
            numbers=model.schema.with_transformed(part.numbers)
        )  # shapes may be new
        while True:
            done = model.hierarchy.learn_rows(part, cells)
            ids[start : start + len(done)] = done
            start += len(done)
            if len(done) == len(part.numbers):
                break
            part = _reviewed(model, after(part, len(done)))
    return ids


def _reviewed(model: Model, rows: Rows) -> Rows:
    """Hold the review that the first of these rows has called for."""
    if not refit_before(model, rows.numbers[0]):
        return rows
    return rows._replace(numbers=model.schema.with_transformed(rows.numbers))


def _learn_batches(model: Model, batches: Iterable[pa.RecordBatch]) -> Ints:
    ids = [np.empty(0, np.int64)]
    learned = 0
    for batch in batches:
        try:
            ids.append(learn_many(model, batch))
        except CellError as error:
            reason = f"{error.reason}; the first {learned} rows were learned"
            raise CellError(error.column, learned + error.row, error.value, reason) from None
        learned += len(batch)
    return np.concatenate(ids)


def _learn_stream(model: Model, stream: Iterator[Row]) -> Ints:
    ids = [np.empty(0, np.int64)]
    learned = 0
    copies = copies_of(stream)
    try:
        while True:
            chunk: list[Row] = []
            try:
                chunk.extend(islice(copies, STREAM_CHUNK))
            finally:  # the rows that came before a failure of the iterator itself are learned too
                for part in _learn_until_bad(model, chunk):
                    ids.append(part)
                    learned += len(part)
            if len(chunk) < STREAM_CHUNK:
                return np.concatenate(ids)
    except CellError as error:
        reason = f"{error.reason}; the {learned} rows before it were learned"
        raise CellError(error.column, learned, error.value, reason) from None
    except CobwebError as error:
        raise type(error)(f"{error}; the {learned} rows before it were learned") from None


def _learn_until_bad(model: Model, chunk: list[Row]) -> Iterator[Ints]:
    """Learn a chunk whole or, if it holds a bad row, row by row up to that one."""
    with model.lock:
        try:
            encoded = _encoded(model, chunk)
        except CobwebError:
            for row in chunk:
                yield _learn_in_order(model, *_encoded(model, [row]))
        else:
            yield _learn_in_order(model, *encoded)


# Learning one row. Most bring nothing new, and need few of the checks that a table gets.


def learn_one(model: Model, row: Row) -> Assignment:
    add_one(model, row)
    return Assignment._of_latest(model)


def add_one(model: Model, row: Row) -> None:
    """With no report. The row is left in `model.lone`."""
    if model.unread:
        model.before_change()
    schema = model.schema
    hierarchy = model.hierarchy
    encoded = _is_settled(model) and (
        model.usual.encode(row) or encode_plain_row(schema, row, Use.LEARN_KNOWN)
    )
    if encoded:
        lone = model.lone.put(*encoded)
        if model.screened.suspects:
            warn_of_masks(mask_rare_personal_values(model, lone.rows), stacklevel=4)
        if not hierarchy.learn_buffered(lone):
            lone.take(learn_screened(model, lone.rows))
    else:
        learned = learn_with_care(model, row)  # which may replace all the model's parts
        model.lone.take(learned)
    if schema.options.target is not None:
        target.keep_up(model, model.hierarchy.learned)


def _is_settled(model: Model) -> bool:
    """Whether a row that brings nothing new can go straight to the kernel."""
    schema = model.schema
    (slots, numbers) = model.stored
    if schema.options.max_concepts and (model.has_unused or model.hierarchy.learned % STEP == 0):
        return False
    is_stored = len(schema.slot_value) == slots and len(schema.measured) == numbers
    return is_stored and bool(schema.columns) and model.screened.is_current(slots, numbers)
