"""Keeping shared state whole across threads, forks and Ctrl-C."""

import os
import signal
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")

_locks: "set[weakref.ref[threading.RLock]]" = set()
_forking = threading.local()


def new_lock() -> "threading.RLock":
    """Make a lock that a fork waits for, so that a child never gets a half-made change."""
    lock = threading.RLock()
    _locks.add(weakref.ref(lock, _locks.discard))
    return lock


def _take_all() -> None:
    locks = filter(None, (reference() for reference in _locks.copy()))
    _forking.held = sorted(locks, key=id)  # or two forking threads could wait for each other
    for lock in _forking.held:
        lock.acquire()


def _release_all() -> None:
    while _forking.held:
        _forking.held.pop().release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)


class cached(Generic[Result]):
    """`functools.cached_property` without its lock, which Python 3.11 shares between objects."""

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, owner: object, _: type | None = None) -> Result:
        if owner is None:
            return self  # type: ignore[return-value]
        result = self._compute(owner)
        vars(owner)[self._compute.__name__] = result
        return result


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until a change that has several steps is whole."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    interrupts: list[int] = []
    earlier_handler = signal.signal(signal.SIGINT, lambda number, frame: interrupts.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier_handler)
        if interrupts:
            signal.raise_signal(signal.SIGINT)
