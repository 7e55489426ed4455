"""How kernel functions are compiled and cached.

Most are compiled without numba's runtime, so they cannot allocate, and passing the store around
costs no reference counting. Whatever memory they need is handed to them. No index may be negative.
"""

import contextlib
import functools
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from cobweb.kernel.pipeline import Pipeline, register_internal

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets loops use vector instructions. Full fast-math would also break isnan.
_ARITHMETIC = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]


def inline(function: Function) -> Function:
    """Compile a step of a hot loop into its callers."""
    register_internal(function, _ARITHMETIC | {"forceinline": True})
    return function


def routine(function: Function) -> Function:
    """Compile a function that only other kernel functions call."""
    register_internal(function, _ARITHMETIC)
    return function


def entry(function: Function) -> Function:
    """Compile a function that Python calls."""
    return _cached(function, allocates=False)


def allocating_entry(function: Function) -> Function:
    """Compile a function that Python calls, and that makes lists or arrays of its own."""
    return _cached(function, allocates=True)


def _cached(function: Function, allocates: bool) -> Function:
    # numba's cache misses changes to a callee in another file, but does go by this name.
    function.__qualname__ += f"_{_DIGEST}"
    compiled = numba.njit(
        _nrt=allocates, nogil=True, no_cfunc_wrapper=True, pipeline_class=Pipeline, **_ARITHMETIC
    )(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable
        compiled.enable_caching()
    return cast(Function, compiled)


@functools.cache
def _announce_once() -> None:
    logging.getLogger("cobweb").warning(
        "cobweb is compiling the parts of its kernel that this job needs; each is compiled once."
    )


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, compiling: Any) -> None:
        if compiling.data["dispatcher"].py_func.__module__.startswith(__package__):
            _announce_once()

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
