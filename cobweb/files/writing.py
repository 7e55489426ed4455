"""Writing the rows that were read, with columns added."""

import gzip
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO, cast

import pyarrow as pa

from cobweb.errors import CobwebError
from cobweb.files.sinks import Sink, delimited_sink, json_lines_sink, parquet_sink
from cobweb.files.source import Source
from cobweb.support.atomic import replacing

_TEXT_EXTENSIONS = (".csv", ".tsv", ".jsonl", ".ndjson")
_EXTENSIONS = (*_TEXT_EXTENSIONS, ".xlsx", ".parquet", *(f"{e}.gz" for e in _TEXT_EXTENSIONS))


def output_format(path: str | os.PathLike[str]) -> str:
    """The extension that picks the format of `path`."""
    name = os.fspath(path)
    extension = next((known for known in _EXTENSIONS if name.lower().endswith(known)), None)
    if extension is None and name != "-":
        raise CobwebError(f"cannot write {name}: end it in .csv, .tsv, .xlsx, .parquet or .jsonl")
    return extension or ".csv"


class TableWriter:
    """Takes chunks of rows, in order. Make one with `write_table`."""

    def __init__(self, sink: Sink, taken: list[str]) -> None:
        self.names: dict[str, str] = {}  # the name that each added column was written under
        self._sink, self._taken = sink, taken

    def write(self, raw: pa.Table, added: Mapping[str, Any] | None = None) -> None:
        """Write raw rows, followed by the `added` columns: arrays with a value for each row."""
        if not len(raw):
            return
        for name, values in (added or {}).items():
            if name not in self.names:
                self.names[name] = _free_name(name, [*self._taken, *raw.column_names])
                self._taken.append(self.names[name])
            column = values if isinstance(values, pa.ChunkedArray) else pa.array(values)
            raw = raw.append_column(self.names[name], column)
        self._sink(raw)


def _free_name(name: str, taken: list[str]) -> str:
    # Spreadsheets and databases do not tell names apart by letter case.
    used = {other.casefold() for other in taken}
    candidates = [name, *(f"{name}_{number}" for number in range(2, len(used) + 3))]
    return next(candidate for candidate in candidates if candidate.casefold() not in used)


@contextmanager
def write_table(path: str | os.PathLike[str], source: Source) -> Iterator[TableWriter]:
    """Write rows of `source` to `path`, which is replaced only if the block ends without an error.

    The extension picks the format, and `-` is CSV on standard output. Enter the block before
    starting the pass that feeds it.
    """
    extension, schema = output_format(path), source.raw_schema()
    with ExitStack() as stack:
        if os.fspath(path) == "-":
            sys.stdout.flush()
            file = sys.stdout.buffer
        else:
            file = stack.enter_context(replacing(path))
        if extension.endswith(".gz"):
            packer = gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0)
            file = cast(BinaryIO, stack.enter_context(packer))
        if extension == ".xlsx":
            from cobweb.files.sheets import sheet_sink

            sink = stack.enter_context(sheet_sink(file, source))
        elif extension == ".parquet":
            sink = stack.enter_context(parquet_sink(file, schema))
        elif "json" in extension:
            sink = json_lines_sink(file)
        else:
            sink = delimited_sink(file, "\t" if "tsv" in extension else ",")
        yield TableWriter(sink, schema.names)
