"""Learning any table or iterator in order, a chunk at a time."""

from collections.abc import Iterable, Iterator, Sized
from itertools import islice

import numpy as np
import pyarrow as pa

from cobweb.engine import Ints
from cobweb.errors import CellError, CobwebError
from cobweb.learning.ingest import admit, learn_in_order
from cobweb.model import Model
from cobweb.tables.frames import (
    Row,
    Table,
    copies_of,
    in_memory,
    is_arrow_stream,
    library_of,
    names_in,
    rows_of,
)

STREAM_CHUNK = 2048


def learn_many(model: Model, table: Table) -> Ints:
    """Learn rows in order, and return their leaves' ids. The lock is held a chunk at a time."""
    if is_arrow_stream(table):
        return _learn_record_batches(model, pa.RecordBatchReader.from_stream(table))
    if library_of(table):
        table = in_memory(table)
    elif not isinstance(rows_of(table), Sized):
        return _learn_iterator(model, iter(table))
    with model.editing():
        as_batch = _has_new_columns(model, table)
        return learn_in_order(model, admit(model, table, as_batch=as_batch, in_order=True))


def _has_new_columns(model: Model, table: Table) -> bool:
    schema = model.schema
    unknown = {str(name) for name in names_in(table) if not schema.knows(name)}
    if not unknown:
        return False
    opened = {str(name).partition(".")[0] for name in (*schema.by_name, *schema.left_out)}
    return not unknown <= opened


def _learn_record_batches(model: Model, batches: Iterable[pa.RecordBatch]) -> Ints:
    """Learn each batch whole or not at all. An error counts rows from the start of the first."""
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


def _learn_iterator(model: Model, stream: Iterator[Row]) -> Ints:
    """Learn all the rows or, if one is bad, those before it. The error says how many they were."""
    ids = [np.empty(0, np.int64)]
    learned = 0
    copies = copies_of(stream)
    try:
        while True:
            chunk: list[Row] = []
            try:
                chunk.extend(islice(copies, STREAM_CHUNK))
            finally:  # the rows that came before a failure of the iterator itself are learned too
                for leaf_ids in _learn_until_bad(model, chunk):
                    ids.append(leaf_ids)
                    learned += len(leaf_ids)
            if len(chunk) < STREAM_CHUNK:
                return np.concatenate(ids)
    except CellError as error:
        reason = f"{error.reason}; the {learned} rows before it were learned"
        raise CellError(error.column, learned, error.value, reason) from None
    except CobwebError as error:
        raise type(error)(f"{error}; the {learned} rows before it were learned") from None


def _learn_until_bad(model: Model, chunk: list[Row]) -> Iterator[Ints]:
    """Learn a chunk whole or, if it holds a bad row, row by row up to that one."""
    with model.editing():
        try:
            admitted = admit(model, chunk, as_batch=False)
        except CobwebError:
            for row in chunk:
                yield learn_in_order(model, admit(model, [row], as_batch=False))
        else:
            yield learn_in_order(model, admitted)
