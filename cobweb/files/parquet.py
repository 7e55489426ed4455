"""Parquet: one file, or a folder of them that may be partitioned as in year=2024/."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from cobweb.errors import CobwebError
from cobweb.files import options
from cobweb.files.batch import CELLS_PER_BATCH, Batch, Request
from cobweb.files.json_read import flatten
from cobweb.tables.arrow import ordinary, period_starts, single


def read_parquet(
    file: BinaryIO, request: Request, report: Callable[[float], None]
) -> Iterator[Batch]:
    """`report` is told the share of the rows that has been read."""
    with _naming_damage():
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        batches = parquet.iter_batches(_rows_per_batch(parquet.metadata), use_threads=False)
        yield from _numbered(batches, parquet.metadata.num_rows, request, report)


def read_parquet_folder(
    path: str, request: Request, report: Callable[[float], None]
) -> Iterator[Batch]:
    from pyarrow.dataset import dataset

    with _naming_damage():
        found = dataset(path, format="parquet", partitioning="hive")
        if not (files := list(found.get_fragments())):
            return
        # The first file may lack a column, or have had no value to show its type.
        schemas = [found.schema, *(file.physical_schema for file in files)]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        size = min(_rows_per_batch(file.metadata) for file in files)
        batches = (
            batch
            for file in files
            for batch in file.to_batches(schema=schema, batch_size=size, use_threads=False)
        )
        yield from _numbered(batches, sum(f.metadata.num_rows for f in files), request, report)


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise CobwebError(f"the Parquet file is damaged, or is not Parquet: {cause}") from error


def _rows_per_batch(about: Any) -> int:
    options.check_width(about.num_columns)
    for group in range(about.num_row_groups):
        size = about.row_group(group).total_byte_size
        options.check_limit(size, options.MAX_ROW_GROUP, "a Parquet row group", "bytes unpacked")
    return int(CELLS_PER_BATCH // max(about.num_columns, 10))


def _numbered(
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
    """pandas' periods come as bare integers, unless it has been loaded and has claimed them."""
    about = field.metadata or {}
    if about.get(b"ARROW:extension:name") != b"pandas.period":
        return ordinary(column)
    try:
        return period_starts(single(column), json.loads(about[b"ARROW:extension:metadata"])["freq"])
    except ImportError:
        raise CobwebError(f"column {field.name!r} holds pandas' periods; install pandas") from None
