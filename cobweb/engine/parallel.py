"""Working on every core."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from cobweb.engine.arrays import take
from cobweb.kernel.layout import Rows

Item = TypeVar("Item")
Result = TypeVar("Result")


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
    return list(each(task, [slice(start, start + step) for start in range(0, length, step)]))


def each(task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield the results of `task` in order, working on threads.

    The threads last only as long as this does, so a forked process is safe.
    """
    workers = min(len(items), core_count()) if len(items) > 1 else 1
    if workers == 1:
        yield from map(task, items)
        return
    pool = ThreadPoolExecutor(workers)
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
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
