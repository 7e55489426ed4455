"""Reading Parquet: one file, or a folder of them that may be partitioned as in year=2024/."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from cobweb.errors import CobwebError
from cobweb.files import options
from cobweb.files.batch import CELLS_PER_BATCH, Batch, Request
from cobweb.files.json_read import flatten
from cobweb.tables.arrow import contiguous, period_starts, with_plain_type


def read_parquet(
    file: BinaryIO, request: Request, report: Callable[[float], None]
) -> Iterator[Batch]:
    """Batches of one file. `report` is told the fraction of the rows that has been read."""
    with _explaining_errors():
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        batches = parquet.iter_batches(_rows_per_batch(parquet.metadata), use_threads=False)
        yield from _as_batches(batches, parquet.metadata.num_rows, request, report)


def read_parquet_folder(
    path: str, request: Request, report: Callable[[float], None]
) -> Iterator[Batch]:
    """Batches of every file in a folder, under one schema."""
    from pyarrow.dataset import dataset

    with _explaining_errors():
        folder = dataset(path, format="parquet", partitioning="hive")
        files = list(folder.get_fragments())
        if not files:
            return
        # The first file may lack a column, or have had no value to show its type.
        schemas = [folder.schema, *(file.physical_schema for file in files)]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        size = min(_rows_per_batch(file.metadata) for file in files)
        batches = (
            batch
            for file in files
            for batch in file.to_batches(schema=schema, batch_size=size, use_threads=False)
        )
        total = sum(file.metadata.num_rows for file in files)
        yield from _as_batches(batches, total, request, report)


@contextmanager
def _explaining_errors() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise CobwebError(f"the Parquet file is damaged, or is not Parquet: {cause}") from error


def _rows_per_batch(metadata: pyarrow.parquet.FileMetaData) -> int:
    """How many rows of a file to read at a time, once it is found to be within the limits."""
    options.check_width(metadata.num_columns)
    for group in range(metadata.num_row_groups):
        size = metadata.row_group(group).total_byte_size
        options.check_limit(size, options.MAX_ROW_GROUP, "a Parquet row group", "bytes unpacked")
    return int(CELLS_PER_BATCH // max(metadata.num_columns, 10))


def _as_batches(
    batches: Iterator[pa.RecordBatch], total: int, request: Request, report: Callable[[float], None]
) -> Iterator[Batch]:
    done = 0
    for rows in map(pa.table, batches):
        numbers = np.arange(done, done + len(rows)) + 1
        done += len(rows)
        report(done / max(total, 1))
        readable = pa.table(list(map(_readable, rows.schema, rows.columns)), rows.column_names)
        raw, paths = flatten(readable, request.notify, request.form.bags)
        request.form.paths |= paths
        yield Batch(raw, numbers, "parquet", "row", rows)


def _readable(field: pa.Field, column: pa.ChunkedArray) -> pa.Array:
    """A column in an ordinary type.

    pandas' periods come as bare integers, unless it has been loaded and has claimed them.
    """
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") != b"pandas.period":
        return with_plain_type(column)
    frequency = json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
    try:
        return period_starts(contiguous(column), frequency)
    except ImportError:
        raise CobwebError(f"column {field.name!r} holds pandas' periods; install pandas") from None
