"""Writing a file so that a failure leaves the earlier one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from cobweb.errors import CobwebError

MAGIC = b"\x89COBWEB\n"  # how a model file begins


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
