"""Time and memory. Memory is read from /proc, so needs Linux."""

import re
import time
from collections.abc import Callable
from pathlib import Path


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least of several times, which is the one least disturbed by other work."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def in_turns(works: dict[str, Callable[[], object]], turns: int, runs: int = 1) -> dict[str, float]:
    """The least time of each. They take turns, so that a busy spell slows all alike.

    A turn's first run pays to tidy the memory that the last work freed, so short works need two.
    """
    times = [{name: seconds(work, runs) for name, work in works.items()} for _ in range(turns)]
    return {name: min(turn[name] for turn in times) for name in works}


def megabytes(field: str = "VmRSS") -> float:
    """This process's resident memory now or, given "VmHWM", at its peak."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def added_megabytes(work: Callable[[], object]) -> float:
    """How far the work raises resident memory, at its peak."""
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes()
    work()
    return megabytes("VmHWM") - before
