"""Parquet."""

from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from cobweb.errors import CobwebError
from cobweb.files import limits
from cobweb.files.cells import Batch
from cobweb.files.records import flatten

_CELLS_PER_BATCH = 1_000_000


def read_parquet(file: BinaryIO, report: Callable[[float], None]) -> Iterator[Batch]:
    """`report` is told the share of the rows that has been read."""
    try:
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        about = parquet.metadata
        limits.check_width(about.num_columns)
        for group in range(about.num_row_groups):
            size = about.row_group(group).total_byte_size
            limits.check_limit(size, limits.MAX_ROW_GROUP, "a Parquet row group", "bytes unpacked")
        done = 0
        rows_per_batch = _CELLS_PER_BATCH // max(about.num_columns, 10)
        for rows in parquet.iter_batches(rows_per_batch, use_threads=False):
            numbers = np.arange(done, done + len(rows)) + 1
            done += len(rows)
            report(done / max(about.num_rows, 1))
            yield Batch(flatten(pa.table(rows)), numbers, "parquet", "row")
    except (pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise CobwebError(f"the Parquet file is damaged, or is not Parquet: {cause}") from error
