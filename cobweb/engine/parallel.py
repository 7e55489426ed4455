"""Working on as many cores as the user allows."""

import functools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from cobweb.engine.arrays import slices, take
from cobweb.kernel.jit.support import allowed_threads
from cobweb.kernel.layout import Rows

Item = TypeVar("Item")
Result = TypeVar("Result")

_n_jobs: ContextVar[int] = ContextVar("n_jobs", default=-1)


def for_each_block(rows: Rows, cells_per_block: int, task: Callable[[Rows, slice], None]) -> None:
    """Call `task` on consecutive blocks of rows, with where each block lies."""
    length = len(rows.numbers)
    cells_per_row = (len(rows.slots) + rows.numbers.size) // max(length, 1) + 8
    rows_per_block = max(1, cells_per_block // cells_per_row)
    _run(length, rows_per_block, lambda block: task(take(rows, block), block))


def in_blocks(rows: Rows, length: int, task: Callable[[Rows], Result]) -> list[Result]:
    """The results of `task` on consecutive blocks of this many rows."""
    return _run(len(rows.numbers), length, lambda block: task(take(rows, block)))


def _run(length: int, step: int, task: Callable[[slice], Result]) -> list[Result]:
    return list(each(task, slices(length, step)))


def each(task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield the results of `task` in order, working on threads.

    The threads last only as long as this does, so a forked process is safe.
    """
    workers = min(len(items), core_count()) if len(items) > 1 else 1
    if workers == 1:
        yield from map(task, items)
        return
    # A task that has tasks of its own does them itself, since the cores are taken.
    pool = ThreadPoolExecutor(workers, initializer=_n_jobs.set, initargs=(1,))
    try:
        # Only a few results wait at a time, since they may be large.
        waiting = deque(pool.submit(task, item) for item in items[: 2 * workers])
        for item in items[2 * workers :]:
            yield waiting.popleft().result()
            waiting.append(pool.submit(task, item))
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def core_count() -> int:
    """How many threads to work on.

    That is one for each core, but no more than numba or numpy's BLAS may use. So whatever limits
    those limits this too: their environment variables, `threadpool_limits`, and a joblib worker.
    """
    allowed = min([allowed_threads(), *(blas.num_threads for blas in _blas().lib_controllers)])
    n_jobs = _n_jobs.get()
    if n_jobs < 0:
        n_jobs += allowed + 1
    return max(1, min(n_jobs, allowed))


@contextmanager
def limited_to(n_jobs: int) -> Iterator[None]:
    """Work on at most this many threads. As in joblib, -1 is all of them and -2 all but one."""
    token = _n_jobs.set(n_jobs)
    try:
        yield
    finally:
        _n_jobs.reset(token)


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
