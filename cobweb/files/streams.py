"""From the bytes of a file or a pipe to decoded blocks of whole lines."""

import codecs
import gzip
import io
import queue
import re
import threading
import time
import zlib
from collections.abc import Iterable, Iterator

from cobweb.errors import CobwebError
from cobweb.files import options
from cobweb.files.batch import Form

BLOCK_SIZE = 4_000_000  # characters of text that make a chunk
_PIECE_SIZE = 1 << 18  # bytes that are read at a time
_TICK_SECONDS = 0.7
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_NOT_PLAIN = re.compile(rb"[\x00\x80-\xff]")
_LINE_END = re.compile(r"[\r\n]")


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


def text_blocks(pieces: Iterable[bytes], max_line: int, form: Form) -> Iterator[str]:
    """Decoded blocks that end at a line end. An empty piece flushes the lines that are whole."""
    parts: list[str] = []
    size = 0
    open_length = 0  # of the last line, whose end has not come yet
    lines_before = 0
    try:
        for text in _decode(pieces, form):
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
    except UnicodeDecodeError as error:
        valid = error.object[: error.start].decode(error.encoding, "replace")
        line = lines_before + count_lines("".join(parts) + valid) + 1
        raise CobwebError(
            f"line {line} is not {error.encoding} text like the rest; save the file as UTF-8"
        ) from error
    if rest := "".join(parts):
        yield rest if rest.endswith("\n") else rest + "\n"


def _decode(pieces: Iterable[bytes], form: Form) -> Iterator[str]:
    """Decode each piece. The first line with more than plain ASCII decides the encoding."""
    decoder = None
    undecided = b""
    for piece in pieces:
        if decoder:
            yield decoder.decode(piece)
        elif not undecided and piece.isascii() and b"\0" not in piece:
            yield piece.decode("ascii")
        else:
            undecided += piece
            if _non_ascii_lines(undecided) or len(undecided) > _PIECE_SIZE:
                decoder = _decoder_for(undecided, form)
                yield decoder.decode(undecided)
            else:
                yield ""
    if decoder:
        yield decoder.decode(b"", final=True)
    elif undecided:
        yield _decoder_for(undecided, form).decode(undecided, final=True)


def _non_ascii_lines(data: bytes) -> bytes:
    """From a little before the first byte that is not plain ASCII to the last line end after it."""
    found = _NOT_PLAIN.search(data)
    end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
    if found is None or end <= found.start():
        return b""
    return data[max(found.start() - 200, 0) : end]


def _decoder_for(data: bytes, form: Form) -> codecs.IncrementalDecoder:
    """A decoder for the encoding that the data shows, which is noted in `form`."""
    import chardet

    found = chardet.detect(_non_ascii_lines(data) or data, include_encodings=_ENCODINGS)
    form.encoding = codecs.lookup(found["encoding"] or "utf-8").name
    return codecs.getincrementaldecoder(form.encoding)()
