"""The one way in for rows, from Python, files, scikit-learn, river, Dask and the replay.

Every table takes the same two steps:

1. `admit` reads it, leaves out its identifiers, encodes it and masks its personal details.
2. `learn_rows` hands the encoded rows to the kernel, and stops at each checkpoint.

A *batch* is shuffled, and a *stream* is learned in order. Either way, a whole table that brings new
columns settles their kinds, and which are left out. After that, a stream's columns are judged at
rows that do not depend on how it is divided.
"""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cobweb.checkpoints import is_checkpoint, next_checkpoint
from cobweb.engine import ROOT, Ints, Rows
from cobweb.engine.arrays import after, longest, take, variances_of
from cobweb.errors import CobwebError
from cobweb.learning import axes, parallel, refit, target
from cobweb.learning.identifiers import (
    checkpoints_among,
    first_signs,
    judge_stream,
    leave_out,
    warn_of_idle_weights,
)
from cobweb.learning.prune import Usage, drop_unused_if_stale, prune, pruned_table
from cobweb.learning.refine import refine_top
from cobweb.learning.row_order import canonical_order
from cobweb.learning.row_weights import places_with_weight
from cobweb.model import Model
from cobweb.prediction.cache import target_params
from cobweb.prediction.effort import THOROUGH
from cobweb.privacy.identifiers import ColumnProfile, verdict_on, warn_of, warn_of_masks
from cobweb.schema.options import Options
from cobweb.schema.schema import Schema
from cobweb.schema.survey import TableSurvey, target_error
from cobweb.support.validation import MAX_ROWS, require_at_most
from cobweb.tables.frames import Frame, Row, Table, as_learned, frame_of, in_memory, names_in
from cobweb.tables.read_context import ReadContext

CELLS_PER_CALL = 1 << 17  # Ctrl-C is only noticed between calls to the kernel


class Admitted(NamedTuple):
    """Encoded rows, and what screening them has found."""

    rows: Rows
    left_out: Mapping[Hashable, str] = {}  # the columns that have gone, with the reasons
    judged: Collection[Hashable] = ()  # the new columns that a whole table has shown should stay
    signs: Mapping[int, set[Hashable]] = {}  # by row of a stream: the columns that it may give away
    masked: Sequence[Hashable] = ()  # the columns that have their first masked value


# Step 1: from a table to encoded rows


def admit(
    model: Model,
    table: Table,
    *,
    as_batch: bool,
    in_order: bool = False,
    judged: Collection[Hashable] = (),
) -> Admitted:
    """Screen and encode rows that are about to be learned. If this raises, nothing has changed.

    With `as_batch`, the rows are taken to show all that there is to know of any new columns. With
    `in_order` too, they are still encoded as a stream's, which may go on in any chunks. Without
    `as_batch`, the columns in `judged` are those that the whole table has shown should stay.
    """
    drop_unused_if_stale(model)
    if not model.schema.columns and model.schema.options.masks() and len(table):
        model.replace_state(Model(Schema(model.schema.options.unmasked(names_in(table)))))
    schema = model.schema
    left_out = {}
    if as_batch:
        frame = as_frame(schema, table)
        frame.read_context.is_stream = in_order
        survey = TableSurvey(schema, frame)
        left_out = survey.identifiers()
        dropped = [survey.cells[name] for name in left_out]
        table = replace(frame, columns=[cells for cells in frame.columns if cells not in dropped])
    elif schema.options.target not in judged:
        _refuse_personal_target(schema)
    n_columns, n_slots = schema.extent
    rows = model.encode_to_learn(table)
    masked = schema.masked_columns(n_slots)
    if not as_batch:
        return Admitted(rows, {}, judged, first_signs(model, rows, (n_columns, n_slots)), masked)
    if left_out:
        schema.leave_out(left_out)
    judged = {column.name for column in schema.columns[n_columns:]}
    return Admitted(rows, left_out, judged, first_signs(model, rows, (n_columns, n_slots)), masked)


def _refuse_personal_target(schema: Schema) -> None:
    """A stream cannot lose its target half way, so that is judged beforehand, by its heading."""
    name = schema.options.target
    if name is None or name in schema.by_name or name in schema.options.keep:
        return
    if verdict := verdict_on(ColumnProfile(name, cells=1, counts={"any text": 1})):
        raise target_error(name, verdict.reason)


def as_frame(schema: Schema, table: Table) -> Frame:
    """A batch's columns, whose text may show their kinds."""
    table = as_learned(in_memory(table), schema.by_name)
    return frame_of(table, schema.nesting, ReadContext(infers_from_text=True))


def whole_table(table: Table, options: Options) -> tuple[Schema, Frame]:
    """An empty schema for a table, which must have rows and every column that an option names."""
    table = in_memory(table)
    if len(table) == 0:
        raise CobwebError("the table has no rows")
    schema = Schema(options.unmasked(names_in(table)) if options.masks() else options)
    frame = as_frame(schema, table)
    schema.options.require_named_in(frame.names)
    return schema, frame


# Step 2: from encoded rows to concepts


def learn_rows(model: Model, rows: Rows, order: Ints | None = None) -> Ints:
    """Learn the rows, or those at the places in `order`, and return their leaves' ids."""
    hierarchy = model.hierarchy
    length = len(rows.numbers if order is None else order)
    cells = longest(rows)
    require_at_most(MAX_ROWS, hierarchy.rows + length, "rows", "start another")
    model.expect(length)
    hierarchy.expect(length, len(rows.slots) * length // max(len(rows.numbers), 1))
    ids = np.empty(length, np.int64)
    rows_per_call = max(1, CELLS_PER_CALL // (cells + rows.numbers.shape[1] + 16))
    start = 0
    while start < length:
        block_length = rows_per_call
        if _has_upkeep(model):
            if is_checkpoint(hierarchy.learned):
                _keep_up(model)
            block_length = min(block_length, next_checkpoint(hierarchy.learned) - hierarchy.learned)
        places = slice(start, start + block_length)
        block = take(rows, places if order is None else order[places])
        ids[places] = _learn_block(model, block, cells)
        start += block_length
    return ids


def _learn_block(model: Model, rows: Rows, cells: int) -> Ints:
    """The kernel stops before any row at which a column's transform or weight is stale."""
    rows = _transformed(model, rows)
    ids = [model.hierarchy.learn_rows(rows, cells)]
    while len(ids[-1]) < len(rows.numbers):
        rows = after(rows, len(ids[-1]))
        if refit.refit_before(model, rows.numbers[0]):
            rows = _transformed(model, rows)
        ids.append(model.hierarchy.learn_rows(rows, cells))
    return np.concatenate(ids)


def _transformed(model: Model, rows: Rows) -> Rows:
    """By the latest transforms and axes, which may be newer than the rows' encoding."""
    rows = rows._replace(numbers=model.schema.with_transformed(rows.numbers))
    if model.schema.with_vectors and not model.hierarchy.is_holding_scales:
        axes.take_in(model, rows)
    return rows


def _has_upkeep(model: Model) -> bool:
    options = model.schema.options
    has_vectors = bool(model.schema.with_vectors)
    return options.max_concepts is not None or options.target is not None or has_vectors


def _keep_up(model: Model) -> None:
    """What a checkpoint calls for. A whole table's target is fitted before and after it instead."""
    prune(model)
    if not model.hierarchy.is_holding_scales:
        axes.refit_at_checkpoint(model)
        target.refit_at_checkpoint(model)


# A stream


def learn_in_order(
    model: Model, admitted: Admitted, *, is_shuffled: bool = False, warns: bool = True
) -> Ints:
    """Learn a stream's next rows. A column goes at the very row that gives it away.

    Shuffled rows are not judged at checkpoints: part of a run does not look like one. A row of
    weight 0 is not learned, and has the root's id for its leaf's.
    """
    if (places := places_with_weight(model, admitted.rows)) is not None:
        signs: dict[int, set[Hashable]] = {}
        for row, names in admitted.signs.items():
            if (place := int(places.searchsorted(row))) < len(places):
                signs.setdefault(place, set()).update(names)
        weighty = admitted._replace(rows=take(admitted.rows, places), signs=signs)
        leaf_ids = np.full(len(admitted.rows.numbers), ROOT)
        leaf_ids[places] = learn_in_order(model, weighty, is_shuffled=is_shuffled, warns=warns)
        return leaf_ids
    if warns:
        _warn_of_left_out(model.schema, admitted.left_out)
    rows = admitted.rows
    checkpoints = set() if is_shuffled else set(checkpoints_among(model, len(rows.numbers)))
    ids = []
    done = 0
    for stop in sorted({*checkpoints, *admitted.signs}):
        suspects = admitted.signs.get(stop, set())
        judged = model.schema.by_name.keys() if stop in checkpoints else suspects
        due = {name for name in judged if name not in admitted.judged}
        if not due:
            continue
        if stop > done:
            ids.append(learn_rows(model, take(rows, slice(done, stop))))
        done = stop
        if reasons := judge_stream(model, take(rows, slice(stop, stop + 1)), due, suspects):
            rows = leave_out(model, reasons)(rows)
            if warns:
                _warn_of_left_out(model.schema, reasons)
    if warns:
        warn_of_masks(name for name in admitted.masked if name in model.schema.by_name)
    ids.append(learn_rows(model, take(rows, slice(done, None)) if done else rows))
    if len(rows.numbers) == 1:
        model.row_buffer.take(_transformed(model, rows))
    return np.concatenate(ids)


def learn_one(model: Model, row: Row) -> bool:
    """Learn a stream's next row, and leave it in `model.row_buffer`. The caller holds the lock.

    Most rows bring nothing new. There is then nothing to admit, and they go straight to the kernel.
    Return whether it was learned, as one of weight 0 is not.
    """
    hierarchy = model.hierarchy
    learned = hierarchy.learned
    is_due = is_checkpoint(learned) or (learned > hierarchy.cap and model.attached(Usage).is_pruned)
    if is_due or (buffer := model.encode_known(row)) is None:
        model.settle_view()
        return bool(learn_in_order(model, admit(model, [row], as_batch=False))[0] != ROOT)
    if not hierarchy.learn_buffered(buffer):
        learn_in_order(model, Admitted(buffer.rows))
    return True


# A batch


def learn_batch(
    model: Model,
    table: Table,
    judged: Collection[Hashable] | None = None,
    *,
    is_stream: bool = True,
    warns: bool = True,
) -> None:
    """Go on learning, in an order that the seed and the rows so far decide.

    The rows settle their own new columns, unless the caller says which a larger table has `judged`.
    In a stream, all other columns are judged after each batch that passes a checkpoint.
    """
    with model.editing():
        admitted = admit(model, table, as_batch=judged is None, judged=judged or ())
        order = _shuffled(model, admitted.rows, [model.schema.options.seed, model.hierarchy.rows])
        places = np.argsort(order)
        signs = {int(places[row]): names for row, names in admitted.signs.items()}
        shuffled = admitted._replace(rows=take(admitted.rows, order), signs=signs)
        checkpoints = checkpoints_among(model, len(order))
        learn_in_order(model, shuffled, is_shuffled=True, warns=warns)
        if not (is_stream and checkpoints):
            return
        if reasons := judge_stream(model, None, model.schema.by_name.keys() - admitted.judged):
            leave_out(model, reasons)
            if warns:
                _warn_of_left_out(model.schema, reasons)


def fitted(schema: Schema, frame: Frame) -> Model:
    """A model of a whole table, in a schema that has no columns yet.

    Unless there is a window, it is the same for any order of the rows.
    """
    model = Model(schema)
    rows = admit(model, frame, as_batch=True).rows
    if (places := places_with_weight(model, rows)) is not None:
        if not len(places):
            raise CobwebError("every row's weight is zero")
        rows = take(rows, places)
    if window := schema.options.window:
        rows = take(rows, slice(max(len(rows.numbers) - window, 0), None))
    rows = pruned_table(model, rows)
    axes.fit_to_table(model, rows)
    order = _shuffled(model, rows, schema.options.seed)
    if not window:
        order = canonical_order(schema, rows)[order]
    learn_table(model, refit.fit_to_table(model, rows, order), order)
    if model.hierarchy.has_counts:  # which only the learned rows can tell
        refit.fit_to_counts(model)
        target.refit_params(model)
    drop_unused_if_stale(model)
    axes.drop_unused_vectors(model)
    return model


def warn_of_screening(schema: Schema) -> None:
    """Say what a new model has left out and masked."""
    _warn_of_left_out(schema, schema.left_out)
    warn_of_masks(schema.masked_columns())


def _warn_of_left_out(schema: Schema, reasons: Mapping[Hashable, str]) -> None:
    warn_of(reasons)
    warn_of_idle_weights(schema.options, reasons)


def learn_table(model: Model, rows: Rows, order: Ints) -> None:
    """Teach an empty model these of a table's rows, and then refine the top of its tree."""
    model.expect(len(order))
    with fitted_to(model, rows, order):
        if len(order) >= parallel.MIN_ROWS and not model.schema.options.window:
            parallel.learn_in_parts(model.hierarchy, rows, order)
        else:
            learn_rows(model, rows, order)
        refine_top(model.hierarchy)


@contextmanager
def fitted_to(model: Model, rows: Rows, order: Ints) -> Iterator[None]:
    """Learn by these rows' scales. With a target, a pilot tree first weighs the columns."""
    variances = variances_of(rows.numbers)
    if model.schema.options.target is not None:
        pilot = Model(model.schema, longest(rows))
        pilot.hierarchy.set_cap(2 * THOROUGH.sample)  # it must not pool its rows
        with pilot.hierarchy.holding_scales(variances):
            learn_rows(pilot, rows, order[: THOROUGH.sample])
        target.refit_params(pilot)
        if params := target_params(pilot):
            model.set_relevance(target.relevance_in(pilot, params))
    with model.hierarchy.holding_scales(variances):
        yield
    target.refit_params(model)


def _shuffled(model: Model, rows: Rows, seed: int | list[int]) -> Ints:
    """A window needs its rows in order."""
    if model.schema.options.window:
        return np.arange(len(rows.numbers))
    return np.random.default_rng(seed).permutation(len(rows.numbers))
