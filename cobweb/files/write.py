"""Writing the rows that were read, with columns added or missing values filled."""

import gzip
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

import pyarrow as pa
import pyarrow.parquet as pq

from cobweb.errors import CobwebError
from cobweb.files.chunks import Chunk
from cobweb.files.csv_write import CsvSink
from cobweb.files.json_text import rewritten
from cobweb.files.sinks import Sink, json_lines_sink, parquet_sink, write_lines
from cobweb.files.source import Source, open_table
from cobweb.schema.write_back import Fill, with_fills
from cobweb.support.files import replacing
from cobweb.support.text import counted

_TEXT_EXTENSIONS = (".csv", ".tsv", ".jsonl", ".ndjson")
_GZIP_EXTENSIONS = tuple(f"{extension}.gz" for extension in _TEXT_EXTENSIONS)
_EXTENSIONS = (*_TEXT_EXTENSIONS, ".xlsx", ".parquet", *_GZIP_EXTENSIONS)


def output_format(path: str | os.PathLike[str]) -> str:
    """The extension that picks the format of `path`."""
    name = os.fspath(path)
    extension = next((known for known in _EXTENSIONS if name.lower().endswith(known)), None)
    if extension is None and name != "-":
        raise CobwebError(f"cannot write {name}: end it in .csv, .tsv, .xlsx, .parquet or .jsonl")
    return extension or ".csv"


class TableWriter:
    """Takes chunks of rows, in order. Make one with `write_table`."""

    def __init__(self, sink: Sink, source: Source, file: BinaryIO, is_same_format: bool) -> None:
        self._sink = sink
        self._source = source
        self._file = file
        self._is_same_format = is_same_format  # as the input's, nesting and all
        self._added: dict[str, pa.Field] = {}

    def write(
        self, chunk: Chunk, added: Mapping[str, Any] | None = None, fills: Sequence[Fill] = ()
    ) -> None:
        """Write a chunk's rows with any fills, and then the `added` arrays as columns."""
        columns = {}
        for name, values in (added or {}).items():
            column = pa.array(values)
            if name not in self._added:
                self._added[name] = pa.field(self._free_name(name), column.type)
            columns[self._added[name].name] = column
        if not self._is_same_format or chunk.original is None:
            self._sink(_with_columns(with_fills(chunk.raw, list(fills)), columns))
            return
        fills = [fill._replace(path=self._source.form.paths[fill.path[0]]) for fill in fills]
        if isinstance(chunk.original, pa.Table):
            self._sink(_with_columns(with_fills(chunk.original, fills), columns))
        else:
            write_lines(self._file, rewritten(chunk.original, fills, columns))

    def write_footnotes(self) -> None:
        """Write the input's footnotes. They are not learned, but one may be a record after all."""
        if (notes := self._source.form.footnotes) is not None:
            blank = {field.name: pa.nulls(len(notes), field.type) for field in self._added.values()}
            self._sink(_with_columns(notes, blank))

    def _free_name(self, name: str) -> str:
        """The name, with a number after it if it is taken in any letter case.

        Spreadsheets and databases do not tell names apart by letter case.
        """
        outer_names = [str(path[0]) for path in self._source.form.paths.values()]
        taken = [
            *self._source.columns,
            *outer_names,
            *(field.name for field in self._added.values()),
        ]
        used = {other.casefold() for other in taken}
        candidates = [name, *(f"{name}_{number}" for number in range(2, len(used) + 3))]
        return next(candidate for candidate in candidates if candidate.casefold() not in used)


def _with_columns(table: pa.Table, columns: Mapping[str, pa.Array]) -> pa.Table:
    for name, column in columns.items():
        table = table.append_column(name, column)
    return table


@contextmanager
def write_table(
    path: str | os.PathLike[str], source: Source, guard: bool = True
) -> Iterator[TableWriter]:
    """Write rows of `source` to `path`, which is replaced only if the block ends without an error.

    The extension picks the format, and `-` is CSV on standard output. Enter the block before
    starting the pass that feeds it. Without `guard`, CSV text may run as a formula.
    """
    extension = output_format(path)
    schema = source.raw_schema()
    dialect = source.read_context.dialect
    with ExitStack() as stack:
        if os.fspath(path) == "-":
            sys.stdout.flush()
            file = sys.stdout.buffer
        else:
            file = stack.enter_context(replacing(path))
        if extension.endswith(".gz"):
            compressor = gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0)
            file = cast(BinaryIO, stack.enter_context(compressor))
        if extension != ".xlsx":
            _tell_of_unhiding(source)
        is_same_format = False
        if extension == ".xlsx":
            from cobweb.files.excel_write import sheet_sink

            sink = stack.enter_context(sheet_sink(file, source))
        elif extension == ".parquet":
            is_same_format = dialect == "parquet"
            sink = stack.enter_context(parquet_sink(file, None if is_same_format else schema))
        elif "json" in extension:
            sink = json_lines_sink(file)
            is_same_format = dialect == "json"
        else:
            sink = stack.enter_context(CsvSink(file, source, os.fspath(path), guard))
        writer = TableWriter(sink, source, file, is_same_format)
        yield writer
        writer.write_footnotes()


def _tell_of_unhiding(source: Source) -> None:
    hidden = [f"column {name!r}" for name in source.form.hidden_columns]
    if source.form.hidden_rows:
        hidden.append(counted(len(source.form.hidden_rows), "row"))
    if hidden:
        source.notify(
            f"what the workbook hides is visible in the output: {', '.join(hidden)}; "
            "only .xlsx keeps it hidden"
        )


def write_own_table(path: str, rows: list[dict[str, Any]], guard: bool) -> None:
    """Write rows that came from no file. A draft stands in for one, so all formats work alike."""
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "draft.parquet")
        pq.write_table(pa.Table.from_pylist(rows), draft)
        with open_table(draft) as source, write_table(path, source, guard) as writer:
            for chunk in source.chunks():
                writer.write(chunk)
