"""Answering a query over many rows on every core."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from cobweb.engine.arrays import take
from cobweb.kernel.layout import Rows

Result = TypeVar("Result")


def for_each_block(rows: Rows, cells_per_block: int, task: Callable[[Rows, slice], None]) -> None:
    """Call `task` on consecutive blocks of rows, with where each block lies."""
    length = len(rows.numbers)
    cells = (len(rows.slots) + rows.numbers.size) // max(length, 1) + 8
    _run(length, max(1, cells_per_block // cells), lambda block: task(take(rows, block), block))


def in_blocks(rows: Rows, length: int, task: Callable[[Rows], Result]) -> list[Result]:
    return _run(len(rows.numbers), length, lambda block: task(take(rows, block)))


def _run(length: int, step: int, task: Callable[[slice], Result]) -> list[Result]:
    """The threads last only as long as the call, so a forked process is safe."""
    blocks = [slice(start, start + step) for start in range(0, length, step)]
    if len(blocks) <= 1 or (workers := min(len(blocks), core_count())) == 1:
        return list(map(task, blocks))
    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(task, blocks))
    finally:
        pool.shutdown(cancel_futures=True)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
