"""How kernel functions are compiled.

Most are compiled without numba's runtime, so they cannot allocate, and passing the store around
costs no reference counting. Whatever memory they need is handed to them. No index may be negative.
"""

import functools
import gc
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from cobweb.kernel.jit import cache
from cobweb.kernel.jit.support import reporting_unsupported_numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets loops use vector instructions. Full fast-math would also break isnan.
ARITHMETIC = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}

_log = logging.getLogger("cobweb")
_unregistered: list[tuple[Callable[..., Any], dict[str, Any]]] = []


def inline(function: Function) -> Function:
    """Compile a step of a hot loop into its callers."""
    _unregistered.append((function, ARITHMETIC | {"forceinline": True}))
    return function


def routine(function: Function) -> Function:
    """Compile a function that only other kernel functions call."""
    _unregistered.append((function, ARITHMETIC))
    return function


def entry(function: Function) -> Function:
    """Compile a function that Python calls.

    It may return only numbers, or a plain tuple of them. To make anything else numba runs Python
    code, and crashes if Ctrl-C is pending.
    """
    return _compiled(function, allocates=False)


def allocating_entry(function: Function) -> Function:
    """Compile a function that Python calls, and that makes lists or arrays of its own."""
    return _compiled(function, allocates=True)


def _compiled(function: Function, allocates: bool) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    compiled = numba.njit(_nrt=allocates, nogil=True, no_cfunc_wrapper=True, **ARITHMETIC)(function)
    cache.keep_compiled(compiled)
    # numba calls this method for each new set of argument types, and never on a later call.
    compiled.compile = reporting_unsupported_numba()(compiled.compile)
    return cast(Function, compiled)


def register_callees() -> None:
    """Tell numba of the functions that entries call. A run from the cache never needs to."""
    register = registrar()
    while _unregistered:
        register(*_unregistered.pop())


@functools.cache
def registrar() -> Callable[[Callable[..., Any], dict[str, Any]], None]:
    """How to register a callee: by `fast_compile` if that works, or else as numba documents."""
    try:
        from cobweb.kernel.jit import fast_compile

        fast_compile.try_out(ARITHMETIC)
    except Exception as error:  # a change to numba's internals may show as any error
        _log.info("compiling the slower way with numba %s: %r", numba.__version__, error)
        return register_publicly
    return fast_compile.register


def register_publicly(function: Callable[..., Any], options: dict[str, Any]) -> None:
    register_jitable(_nrt=False, **options)(function)


@functools.cache
def _announce_once() -> None:
    if cache.folder():
        advice = "each is compiled once"
    else:
        advice = (
            "to keep them for the next run, set NUMBA_CACHE_DIR to a folder that can be written"
        )
    _log.warning("cobweb is compiling the parts of its kernel that this job needs; %s.", advice)


class _Compiling(event.Listener):  # type: ignore[misc]
    """Prepares for the compile of each entry. numba compiles one at a time, under its own lock."""

    _was_collecting = False

    def on_start(self, compiling: event.Event) -> None:
        if _is_entry(compiling):
            _announce_once()
            register_callees()
            # Looking for garbage among the compiler's many objects takes a tenth of its time.
            self._was_collecting = gc.isenabled()
            gc.disable()

    def on_end(self, compiling: event.Event) -> None:
        if _is_entry(compiling) and self._was_collecting:
            gc.enable()


def _is_entry(compiling: event.Event) -> bool:
    dispatcher = compiling.data["dispatcher"]
    is_ours = str(dispatcher.py_func.__module__).startswith("cobweb.kernel.")
    return is_ours and bool(dispatcher.targetoptions.get("nogil"))


event.register("numba:compile", _Compiling())
