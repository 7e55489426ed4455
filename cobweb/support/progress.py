"""Progress bars on standard error."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console


@contextmanager
def progress_bar(task: str, is_wanted: bool) -> Iterator[Callable[[float | None], None]]:
    """Yield a function that takes the share done. The bar shows only on a terminal."""
    if not (is_wanted and sys.stderr and sys.stderr.isatty()):
        yield lambda share: None
        return
    from rich.progress import Progress

    with Progress(console=_console(), transient=True, redirect_stdout=False) as bar:
        handle = bar.add_task(task, total=1)
        yield lambda share: bar.update(handle, completed=share)


@functools.cache
def _console() -> "Console":
    """Bars stack up only if they share a console."""
    from rich.console import Console

    return Console(stderr=True)
