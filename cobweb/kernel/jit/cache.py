"""Keeping compiled code in the user's cache folder.

Beside the source, where numba would put it, it would outlive an uninstall and shadow the next
install, and a read-only install would compile on every run.
"""

import functools
import hashlib
import os
import pickle
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.serialize import dumps


@functools.cache
def folder() -> Path | None:
    """The folder for this very kernel, or None if it cannot be written."""
    # numba notices neither a change to a callee in another file, nor bounds checks.
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    home = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("cobweb", appauthor=False))
    path = home / f"kernel-{digest.hexdigest()[:12]}"
    with suppress(OSError):
        path.mkdir(parents=True, exist_ok=True)
    return path if os.access(path, os.W_OK) else None


def keep_compiled(dispatcher: Any) -> None:
    """Have a function that numba compiles keep its code in `folder`, if there is one."""
    path = folder()
    if path is None:
        return
    # The setting is read only now, and must not move the caches of other libraries.
    earlier = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(path)
    try:
        dispatcher.enable_caching()
    finally:
        numba.config.CACHE_DIR = earlier
    dispatcher._cache._cache_file = _CheckedFiles(dispatcher._cache._cache_file)


class _CheckedFiles:
    """One function's cache files, in which damaged code counts as none and is compiled again.

    Each entry has a checksum, since machine code that is damaged may load and then crash.
    """

    def __init__(self, files: Any) -> None:
        self._files = files
        self.flush = files.flush

    def save(self, key: Any, code: Any) -> None:
        data = dumps(code)
        self._files.save(key, (zlib.crc32(data), data))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # damage may show as any error
            entry = self._files.load(key)
            if entry is None:
                return None
            checksum, data = entry
            if zlib.crc32(data) == checksum:
                return pickle.loads(data)
        self.flush()  # or a damaged index would stop the new code from being saved
        return None
