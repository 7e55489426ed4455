"""Writing files safely: replacing them atomically, one writer at a time, and with a checksum.

A sealed file is a preamble, a JSON header, some bytes, and the SHA-256 of all three.
"""

import hashlib
import json
import os
import secrets
import shutil
import struct
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from cobweb.errors import CobwebError, ModelFileError
from cobweb.migrations import upgrade
from cobweb.support.versions import FORMAT, require_readable

MAGIC = b"\x89COBWEB\n"  # how a model file begins
_PREAMBLE = struct.Struct("<8sIQ")  # magic, version, length of the header
_DIGEST_SIZE = hashlib.sha256().digest_size
# What reading a header of the wrong form can raise.
_INVALID = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
_held: set[tuple[int, int, Path]] = set()  # the process, thread and file of each lock that is taken


def spare_model(path: str | os.PathLike[str]) -> None:
    """Refuse to write anything else over a model, whatever its name."""
    if Path(path).is_file() and os.access(path, os.R_OK):
        with Path(path).open("rb") as file:
            if file.read(len(MAGIC)) == MAGIC:
                raise CobwebError(f"cannot write {path}: it is a cobweb model; choose another name")


def require_suffix(path: str | os.PathLike[str], suffix: str) -> None:
    if Path(path).suffix.lower() != suffix:
        raise CobwebError(f"cannot write {path}: end it in {suffix}")


@contextmanager
def replacing(path: str | os.PathLike[str], may_be_model: bool = False) -> Iterator[BinaryIO]:
    """Yield a draft that takes the place of `path` once the block ends without an error."""
    if not may_be_model:
        spare_model(path)
    if Path(path).exists() and not Path(path).is_file():
        # A pipe or a device has no earlier contents, and must not be renamed over.
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def sole_writer(path: str | os.PathLike[str], notify: Callable[[str], None]) -> Iterator[None]:
    """Be the only one that may write this model, waiting for any other. Blocks may be nested."""
    from filelock import FileLock, Timeout

    target = Path(path).resolve()
    holder = os.getpid(), threading.get_ident(), target
    if holder in _held:
        yield
        return
    lock_path = target.with_name(f".{target.name[:200]}.lock")
    waiting = f"another run is writing {path}; waiting for it to end"
    # The lock file stays, and holds nothing. Whoever comes next must be able to open it.
    lock = FileLock(lock_path, mode=0o666)
    with ExitStack() as stack:
        try:
            stack.enter_context(lock.acquire(blocking=False))
        except Timeout:
            notify(waiting)
            stack.enter_context(lock.acquire())
        except PermissionError:
            if sys.platform == "win32" or not lock_path.exists():
                raise
            stack.enter_context(_locked_read_only(lock_path, lambda: notify(waiting)))
        _held.add(holder)
        stack.callback(_held.discard, holder)
        yield


@contextmanager
def _locked_read_only(lock_path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Take filelock's lock on another user's file, which filelock would need to write to."""
    import fcntl

    if not os.access(lock_path, os.R_OK):
        raise CobwebError(f"cannot read {lock_path}; delete it, unless a run is using the model")
    with lock_path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def write_sealed(
    file: BinaryIO, header: dict[str, Any], bodies: Iterable[memoryview] = ()
) -> bytes:
    """Write a sealed file of the current format, and return its checksum."""
    try:
        text = json.dumps(header, separators=(",", ":"), allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise CobwebError(f"the tree's metadata must be plain JSON: {error}") from None
    digest = hashlib.sha256()
    parts: list[bytes | memoryview] = [_PREAMBLE.pack(MAGIC, FORMAT, len(text)), text, *bodies]
    for part in parts:
        digest.update(part)
        file.write(part)
    file.write(digest.digest())
    return digest.digest()


def checksum_of(file: BinaryIO) -> bytes:
    """The checksum with which a sealed file ends, and so what tells it from any other."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - _DIGEST_SIZE, 0))
    return file.read()


@contextmanager
def unsealed(
    file: BinaryIO, name: str, *invalid: type[Exception]
) -> Iterator[tuple[int, Any, memoryview]]:
    """Check a sealed file, and yield its stored version, its upgraded header and its bytes.

    Within the block, the errors that bad data cause, and any of the types in `invalid`, are blamed
    on the file: they become a ModelFileError that gives its `name`.
    """
    preamble = file.read(_PREAMBLE.size)
    if not preamble or not MAGIC.startswith(preamble[: len(MAGIC)]):
        hint = "; cobweb.load_pickle opens a pickle" if preamble.startswith(b"\x80") else ""
        raise ModelFileError(f"{name} is not a cobweb model{hint}")
    damaged = f"{name} is damaged: it has been truncated or altered"
    if len(preamble) < _PREAMBLE.size:
        raise ModelFileError(damaged)
    _, version, header_length = _PREAMBLE.unpack(preamble)
    require_readable(version, name)
    rest = memoryview(file.read())
    body = rest[:-_DIGEST_SIZE]
    digest = hashlib.sha256(preamble)
    digest.update(body)
    if version < 1 or digest.digest() != rest[-_DIGEST_SIZE:]:
        raise ModelFileError(damaged)
    blamed: tuple[type[Exception], ...] = (*_INVALID, *invalid)
    try:
        header = json.loads(bytes(body[:header_length]))
        yield version, upgrade("header", version, header), body[header_length:]
    except ModelFileError:
        raise
    except blamed as error:
        raise ModelFileError(f"{name} is not a valid cobweb model: {error}") from error
