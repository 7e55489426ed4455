"""Adding a column to any library's table."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cobweb.tables.cells import ObjectCells
from cobweb.tables.frames import Table, library_of


def with_column(table: Table, name: Any, cells: NDArray[Any]) -> Table:
    """The table with one more column. The caller's table is left alone."""
    match library_of(table):
        case "pandas":
            table = table.copy(deep=False)
            table[name] = cells
            return table
        case "polars":
            import polars as pl

            return table.with_columns(pl.Series(name, cells.tolist()))
        case "pyarrow":
            return table.append_column(name, pa.array(cells))
        case "cobweb":
            return replace(table, columns=[*table.columns, ObjectCells((name,), cells.tolist())])
        case "numpy":
            all_numbers = {table.dtype.kind, cells.dtype.kind} <= set("iuf")
            is_exact_as_float = all_numbers and np.abs(cells).max() < 2**53
            return np.column_stack([table, cells if is_exact_as_float else cells.astype(object)])
        case _:
            return [{**row, name: cell} for row, cell in zip(table, cells, strict=True)]
