"""Writing files safely: replacing them atomically, and sealing model files with a checksum.

A sealed file is a preamble, a JSON header, some bytes, and the SHA-256 of all three.
"""

import hashlib
import json
import os
import secrets
import shutil
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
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


def spare_model(path: str | os.PathLike[str]) -> None:
    """Refuse to write anything else over a model, whatever its name."""
    if Path(path).is_file() and os.access(path, os.R_OK):
        with Path(path).open("rb") as file:
            if file.read(len(MAGIC)) == MAGIC:
                raise CobwebError(f"cannot write {path}: it is a cobweb model; choose another name")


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


def write_sealed(file: BinaryIO, header: dict[str, Any], bodies: Iterable[memoryview] = ()) -> None:
    """Write a sealed file of the current format."""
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
