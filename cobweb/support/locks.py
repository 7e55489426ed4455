"""Locks that a forked process can still take."""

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
    """A fork waits until it is free, so the child never gets what it guards half changed."""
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

    def __get__(self, owner: Any, _: type | None = None) -> Result:
        if owner is None:
            return self  # type: ignore[return-value]
        result = vars(owner)[self._compute.__name__] = self._compute(owner)
        return result


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until a change that has several steps is whole."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    earlier = signal.signal(signal.SIGINT, lambda number, frame: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)
        if held:
            signal.raise_signal(signal.SIGINT)
