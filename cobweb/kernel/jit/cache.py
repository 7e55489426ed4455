"""Keeping compiled code in the user's cache folder.

Beside the source, where numba would put it, it would outlive an uninstall and shadow the next
install, and a read-only install would compile on every run.
"""

import functools
import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs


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
