"""Answering a query over many rows on every core."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from cobweb.engine.arrays import take
from cobweb.kernel.layout import Rows


def for_each_block(rows: Rows, cells_per_block: int, task: Callable[[Rows, slice], None]) -> None:
    """Call `task` on consecutive blocks of rows, with where each block lies.

    The threads last only as long as the call, so a forked process is safe.
    """
    length = len(rows.numbers)
    cells = (len(rows.slots) + rows.numbers.size) // max(length, 1) + 8
    step = max(1, cells_per_block // cells)
    blocks = [slice(start, start + step) for start in range(0, length, step)]

    def run(block: slice) -> None:
        task(take(rows, block), block)

    workers = min(len(blocks), core_count())
    if workers <= 1:
        for block in blocks:
            run(block)
        return
    pool = ThreadPoolExecutor(workers)
    try:
        list(pool.map(run, blocks))
    finally:
        pool.shutdown(cancel_futures=True)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
