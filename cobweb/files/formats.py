"""Opening the input and handing it to the reader of its format."""

import io
import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from cobweb.errors import CobwebError
from cobweb.files import options
from cobweb.files.batch import Batch, Request, idle_batch
from cobweb.files.streams import follow, read_pieces, text_blocks

_EXTENSIONS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".arff": "arff",
    ".parquet": "parquet",
    ".xlsx": "excel",
}
_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel"}
_OPENS_JSON = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*([\[{\]]|$))')
_OPENS_ARFF = re.compile(r"(?i)(?:\s*+%[^\r\n]*+)*+\s*@relation\s")


class Input:
    """A file, a folder of Parquet files, or a pipe that is either spooled or followed live."""

    def __init__(self, path: str, stop: threading.Event | None, cleanup: ExitStack) -> None:
        self.name = "standard input" if path == "-" else path
        self.progress: float | None = None
        self.format = _EXTENSIONS.get(Path(path.lower().removesuffix(".gz")).suffix)
        is_stdin = path == "-"
        self._folder = path if not is_stdin and Path(path).is_dir() else None
        is_pipe = not self._folder and (is_stdin or not Path(path).is_file())
        self._stop = stop if is_pipe else None
        self.is_live = self._stop is not None
        if self._folder:
            return
        try:
            self._file = _standard_input() if is_stdin else Path(path).open("rb")  # noqa: SIM115
        except OSError as error:
            raise CobwebError(f"cannot read {path}: {error.strerror}") from error
        if self.is_live:
            return  # closing a pipe would wait for the thread that is reading it
        if not is_stdin:
            cleanup.enter_context(self._file)
        if is_stdin or not self._file.seekable():
            spool = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(self._file, spool)
            spool.flush()
            self._file = cleanup.enter_context(open(spool.fileno(), "rb", closefd=False))  # noqa: SIM115
        self._size = os.fstat(self._file.fileno()).st_size
        self.progress = 0.0

    def batches(self, request: Request) -> Iterator[Batch]:
        """One pass over the input. While a live pipe is silent, the batches are empty."""
        format = request.options.format or self.format
        if self._folder:
            from cobweb.files.parquet import read_parquet_folder

            yield from read_parquet_folder(self._folder, request, self._set_progress)
            return
        if self._stop is not None:
            pieces = follow(_text_only(read_pieces(self._file)), self._stop)
            blocks = text_blocks(pieces, options.MAX_LINE, request)
            yield from _read_text(blocks, format, request)
            return
        self._file.seek(0)
        head = self._file.peek(100)[:100]
        format = request.options.format or _SIGNATURES.get(head[:4], format)
        if format == "parquet":
            from cobweb.files.parquet import read_parquet

            yield from read_parquet(self._file, request, self._set_progress)
        elif format == "excel":
            from cobweb.files.excel_read import read_workbook

            self._set_progress(1)
            yield from read_workbook(self._file, request)
        else:
            # A JSON document is often one long line.
            is_document = format == "json" or (not format and head.lstrip()[:1] == b"[")
            max_line = options.MAX_DOCUMENT if is_document else options.MAX_LINE
            blocks = text_blocks(_text_only(read_pieces(self._file)), max_line, request)
            for batch in _read_text(blocks, format, request):
                self._set_progress(self._file.tell() / max(self._size, 1))
                yield batch

    def _set_progress(self, fraction: float) -> None:
        self.progress = min(fraction, 1.0)


def _standard_input() -> io.BufferedReader:
    """A reader of our own: Python aborts at exit if a thread is still reading `sys.stdin`."""
    try:
        return open(sys.stdin.fileno(), "rb", closefd=False)
    except io.UnsupportedOperation:
        return io.BufferedReader(io.BytesIO(sys.stdin.buffer.read()))


def _text_only(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Pass pieces on, unless the first shows a binary format."""
    for first in pieces:
        if first[:4] in _SIGNATURES:
            raise CobwebError(
                "Parquet and Excel cannot be read gzipped or live; give the file itself"
            )
        yield first
        yield from pieces


def _read_text(blocks: Iterator[str], format: str | None, request: Request) -> Iterator[Batch]:
    """Hand text to the reader of its format, which its opening shows if `format` is None."""
    blank_lines = ""
    for first in blocks:
        if first.strip():
            break
        blank_lines += first
        options.check_limit(len(blank_lines), options.MAX_LINE, "the blank opening", "characters")
        yield idle_batch()
    else:
        return
    blocks = chain([blank_lines + first], blocks)
    if format == "arff" or (not format and _OPENS_ARFF.match(first)):
        from cobweb.files.arff import read_arff

        yield from read_arff(blocks, request)
    elif format in ("json", "jsonl") or (not format and _OPENS_JSON.match(first)):
        from cobweb.files import json_read

        opening = first.strip()
        is_one_line = opening[0] + opening[-1] == "{}" and "\n" not in opening
        by_line = (
            format == "jsonl" or json_read.starts_json_lines(first) or (is_one_line and not format)
        )
        if by_line and opening[0] != "[":
            yield from json_read.read_json_lines(blocks, request)
        else:
            yield from json_read.read_json_document(blocks, request)
    else:
        from cobweb.files.csv_read import read_delimited

        yield from read_delimited(blocks, request, "\t" if format == "tsv" else ",")
