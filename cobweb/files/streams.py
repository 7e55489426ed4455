"""From the bytes of a file or a pipe to decoded blocks of whole lines."""

import codecs
import gzip
import io
import queue
import re
import threading
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator

from cobweb.errors import CobwebError
from cobweb.files import options
from cobweb.files.batch import Request

BLOCK_SIZE = 4_000_000  # characters of text that make a chunk
_PIECE_SIZE = 1 << 18  # bytes that are read at a time
_TICK_SECONDS = 0.7
# Unicode, and what Windows saves as "CSV" in each part of the world.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "cp949", "gb18030", "big5hkscs"),
]
_LINE_END = re.compile(r"[\r\n]")
_CELL_END = re.compile(rb'[,;"\t\r\n]+')


def read_pieces(stream: io.BufferedReader) -> Iterator[bytes]:
    """The stream's bytes as they come, unpacked if it is gzipped."""
    if stream.peek(2)[:2] != b"\x1f\x8b":
        yield from iter(lambda: stream.read1(_PIECE_SIZE), b"")
        return
    try:
        with gzip.GzipFile(fileobj=stream) as unpacked:
            while piece := unpacked.read1(_PIECE_SIZE):
                if unpacked.tell() > options.GZIP_ALLOWANCE and stream.seekable():
                    ratio = unpacked.tell() // stream.tell()
                    subject = "the unpacked input"
                    options.check_limit(ratio, options.MAX_GZIP_RATIO, subject, "times its size")
                yield piece
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise CobwebError(f"the gzipped input is damaged or cut short: {error}") from error


class StoppedError(Exception):
    """A live stream was stopped. Unlike its end, that does not make a last half line a row."""


def follow(pieces: Iterator[bytes], stop: threading.Event) -> Iterator[bytes]:
    """Pass pieces on as they arrive, with an empty one at every tick of the clock.

    Once `stop` is set, what arrives within one more tick is still passed on.
    """
    arrivals: queue.Queue[bytes | Exception | None] = queue.Queue(maxsize=16)

    def receive() -> None:
        try:
            for piece in pieces:
                arrivals.put(piece)
            arrivals.put(None)
        except Exception as error:
            arrivals.put(error)

    threading.Thread(target=receive, daemon=True).start()
    is_last = False
    while not is_last:
        is_last = stop.is_set()
        deadline = time.monotonic() + _TICK_SECONDS
        while (wait := deadline - time.monotonic()) > 0:
            try:
                arrival = arrivals.get(timeout=wait)
            except queue.Empty:
                break
            if isinstance(arrival, bytes):
                yield arrival
                continue
            yield b""
            if stop.is_set():  # Ctrl-C also ends the writer, wherever it has got to
                raise StoppedError
            if arrival is None:
                return
            raise arrival
        yield b""
    raise StoppedError


def count_lines(text: str) -> int:
    """The number of line ends in `text`, of any of the three kinds."""
    count = text.count("\n")
    if "\r" in text:
        count += text.count("\r") - text.count("\r\n")
    return count


def split_lines(text: str) -> list[str]:
    """Lines with their ends. `str.splitlines` would also break at form feeds and the like."""
    return io.StringIO(text, newline="").readlines()


def text_blocks(pieces: Iterable[bytes], max_line: int, request: Request) -> Iterator[str]:
    """Decoded blocks that end at a line end. An empty piece flushes the lines that are whole."""
    parts: list[str] = []
    size = 0
    open_length = 0  # of the last line, whose end has not come yet
    lines_before = 0
    try:
        for text in _decode(pieces, request):
            end = _LINE_END.search(text)
            if open_length + (end.start() if end else len(text)) > max_line:
                line = lines_before + count_lines("".join(parts)) + 1
                options.check_limit(max_line + 1, max_line, f"line {line}", "characters")
            last_end = max(text.rfind("\n"), text.rfind("\r"))
            open_length = len(text) - last_end - 1 if end else open_length + len(text)
            parts.append(text)
            size += len(text)
            if not text or (end and size >= BLOCK_SIZE):
                buffered = "".join(parts)
                # A final carriage return may be the first half of a Windows line end.
                cut = max(buffered.rfind("\n"), buffered.rfind("\r", 0, -1)) + 1
                parts = [buffered[cut:]]
                size = len(buffered) - cut
                lines_before += count_lines(buffered[:cut])
                yield buffered[:cut]
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):  # and not a missing byte order mark
            parts.append(error.object[: error.start].decode(request.form.encoding, "replace"))
        line = lines_before + count_lines("".join(parts)) + 1
        raise CobwebError(
            f"line {line} is not {request.form.encoding} text; give the file's own --encoding, "
            "or save it as UTF-8"
        ) from error
    if rest := "".join(parts):
        yield rest if rest.endswith("\n") else rest + "\n"


def _decode(pieces: Iterable[bytes], request: Request) -> Iterator[str]:
    """Decode each piece. The first lines with more than plain ASCII show the encoding."""
    decoder = None
    held = b""
    for piece in pieces:
        held += piece
        if decoder is None and (request.options.encoding or not held.isascii() or b"\0" in held):
            if not held[-1:].isascii() and len(held) <= 2 * _PIECE_SIZE:
                yield ""  # half a character would mislead
                continue
            decoder = _decoder_for(held, request)
        yield decoder.decode(held) if decoder else held.decode()
        held = b""
    if decoder or held:
        yield (decoder or _decoder_for(held, request)).decode(held, final=True)


def _decoder_for(data: bytes, request: Request) -> codecs.IncrementalDecoder:
    """A decoder for the encoding that is given, or else that the data shows."""
    import chardet

    name = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else request.options.encoding
    if name is None:
        sample = data if b"\0" in data else _telling_cells(data)  # UTF-16 must stay in step
        found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample))
        name = found["encoding"] or "utf-8"
        if not name.lower().startswith("utf"):
            request.notify(f"the text is read as {name}; if letters look wrong, give --encoding")
    request.form.encoding = codecs.lookup(name).name
    return codecs.getincrementaldecoder(name)()


def _telling_cells(data: bytes) -> bytes:
    """The cells with more than ASCII, at most twice each, as a small table. The rest drowns them.

    Its English heading is a prior for Windows-1252, since one "ñ" or "£" could be anything.
    """
    cells = Counter(_CELL_END.sub(b",0\n", data).splitlines(keepends=True))
    rows = [cell * min(count, 2) for cell, count in cells.items() if not cell.isascii()]
    return b"".join([b"the other cells of the table,0\n", *rows])
