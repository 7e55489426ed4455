"""The ways rows get into a model."""

from collections.abc import Iterable, Iterator, Sized
from itertools import islice

import numpy as np

from cobweb.assignment import Assignment
from cobweb.errors import CellError, CobwebError
from cobweb.kernel.layout import Floats, Ints, Rows
from cobweb.kernel.operators import OPERATOR_NAMES
from cobweb.limits import MAX_ROWS, require_at_most
from cobweb.model import Model
from cobweb.pooling import take
from cobweb.schema.columns import Schema
from cobweb.schema.encoding import Row, Table, cells_of, encode, longest, names_in, rows_of
from cobweb.schema.frames import frame_of, library_of
from cobweb.schema.identifiers import find_identifiers, warn_of

STREAM_CHUNK = 2048
CELLS_PER_CALL = 1 << 17  # Ctrl-C is only noticed between calls to the kernel


def learn_one(model: Model, row: Row) -> Assignment:
    rows = encode(model.schema, [row], learning=True)
    model.widen(len(rows.slots))
    hierarchy = model.hierarchy
    hierarchy.learn_rows(rows, len(rows.slots))
    steps = hierarchy.work.steps
    operators = tuple([OPERATOR_NAMES[step] for step in steps[1 : steps[0] + 1].tolist()])
    return model.assignment(rows, int(hierarchy.store.state["last_leaf"][0]), operators)


def learn_many(model: Model, table: Table) -> Ints:
    if library_of(table) is None and not isinstance(rows_of(table), Sized):
        return _learn_stream(model, iter(table))
    with model.lock:
        return _learn_encoded(model, encode(model.schema, table, learning=True))


def fit(model: Model, table: Table) -> None:
    """Replace the model by one learned from the shuffled table, unless this raises."""
    options = model.schema.options
    table = whole_table(table)
    options.require_named_in(names_in(table))
    fresh = Model(Schema(options, find_identifiers(table, options)))
    rows = encode(fresh.schema, table, learning=True)
    fresh.widen(longest(rows))
    with fresh.hierarchy.holding_scales(variances_of(rows.numbers)):
        _learn_encoded(fresh, rows, np.random.default_rng(options.seed).permutation(len(table)))
    warn_of(fresh.schema.left_out, stacklevel=3)
    with model.lock:
        model.become(fresh)


def whole_table(table: Table) -> Table:
    """A frame or a list of rows, with at least one row."""
    if library_of(table):
        frame_of(table)
    elif not isinstance(table, list):
        table = list(_copies(rows_of(table)))
    if len(table) == 0:
        raise CobwebError("the table has no rows")
    return table


def variances_of(numbers: Floats) -> Floats:
    variances = np.zeros(numbers.shape[1])
    for position, column in enumerate(numbers.T):
        known = column[~np.isnan(column)]
        variances[position] = np.var(known - known[0])
    return variances


def _learn_encoded(model: Model, rows: Rows, order: Ints | None = None) -> Ints:
    length, cells = len(rows.numbers), longest(rows)
    model.widen(cells)
    require_at_most(MAX_ROWS, model.hierarchy.rows + length, "rows", "start another")
    model.hierarchy.expect(length, len(rows.slots))
    ids = np.empty(length, np.int64)
    step = max(1, CELLS_PER_CALL // (cells + rows.numbers.shape[1] + 16))
    for start in range(0, length, step):
        part = slice(start, start + step)
        ids[part] = model.hierarchy.learn_rows(
            take(rows, part if order is None else order[part]), cells
        )
    return ids


def _learn_stream(model: Model, stream: Iterator[Row]) -> Ints:
    ids, learned, copies = [np.empty(0, np.int64)], 0, _copies(stream)
    try:
        while True:
            chunk: list[Row] = []
            try:
                chunk.extend(islice(copies, STREAM_CHUNK))
            finally:  # the rows that came before a failure of the iterator itself are learned too
                for part in _learn_until_bad(model, chunk, learned):
                    ids.append(part)
                    learned += len(part)
            if len(chunk) < STREAM_CHUNK:
                return np.concatenate(ids)
    except CellError as error:
        reason = f"{error.reason}; the {learned} rows before it were learned"
        raise CellError(error.column, error.row, error.value, reason) from None
    except CobwebError as error:
        raise type(error)(f"{error}; the {learned} rows before it were learned") from None


def _learn_until_bad(model: Model, chunk: list[Row], first_row: int) -> Iterator[Ints]:
    """Learn a chunk whole or, if it holds a bad row, row by row up to that one."""
    with model.lock:
        try:
            rows = encode(model.schema, chunk, learning=True)
        except CobwebError:
            for number, row in enumerate(chunk, first_row):
                yield _learn_encoded(
                    model, encode(model.schema, [row], learning=True, first_row=number)
                )
        else:
            yield _learn_encoded(model, rows)


def _copies(rows: Iterable[Row]) -> Iterator[Row]:
    # An iterator may hand out one dict again and again.
    return (dict(cells_of(row, number)) for number, row in enumerate(rows))
