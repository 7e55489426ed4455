"""Results on standard output; notices and progress on standard error."""

import io
import os
import shutil
import signal
import sys
import textwrap
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

import typer

from cobweb.errors import CobwebWarning
from cobweb.support.text import printable

_PIPED_WIDTH = 80


def say(
    text: str = "", lead: str = "", *, aside: bool = False, bold: bool = False, whole: bool = False
) -> None:
    """Print text after `lead`, wrapped beneath itself. `aside` is for standard error.

    In a pipe, `whole` text stays on one line, so that it can be searched for.
    """
    on_terminal = (sys.stderr if aside else sys.stdout).isatty()
    lines = [printable(text)]
    if on_terminal or not whole:
        room = _room(lead, on_terminal)
        lines = textwrap.wrap(lines[0], room, break_long_words=False, break_on_hyphens=False)
    for line in lines or [""]:
        typer.echo(printable(lead) + (typer.style(line, bold=True) if bold else line), err=aside)
        lead = "".join("│" if mark in "│├" else " " for mark in lead)


def rule(aside: bool) -> None:
    on_terminal = (sys.stderr if aside else sys.stdout).isatty()
    typer.echo("─" * min(_room("", on_terminal), _PIPED_WIDTH), err=aside)


def list_aside(items: list[str], lead: str) -> None:
    """Print a list on standard error, breaking lines only between its items."""
    room = _room(lead, sys.stderr.isatty())
    line = items[0]
    for item in items[1:]:
        if len(f"{line}, {item},") <= room:
            line += f", {item}"
        else:
            say(f"{line},", lead, aside=True)
            lead = " " * len(lead)
            line = item
    say(line, lead, aside=True)


def _room(lead: str, on_terminal: bool) -> int:
    width = shutil.get_terminal_size().columns if on_terminal else _PIPED_WIDTH
    return max(width - len(lead), 20)


def notice(text: str, kind: str = "note") -> None:
    typer.echo(f"{kind}: {printable(text)}", err=True)


@contextmanager
def progress_bar(task: str, prints: bool) -> Iterator[Callable[[float | None], None]]:
    """Yield a function that takes the share done. The bar shows only on a terminal."""
    if not sys.stderr.isatty() or (prints and sys.stdout.isatty()):
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        handle = bar.add_task(task, total=1)
        yield lambda share: bar.update(handle, completed=share)


@contextmanager
def attached() -> Iterator[None]:
    """Show warnings as notices. A file or a pipe gets UTF-8, whatever the locale."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("always", CobwebWarning)
        warnings.showwarning = lambda message, *_, **__: notice(str(message))
        yield


@contextmanager
def handling(signals: Iterable[signal.Signals], react: Callable[[], None]) -> Iterator[None]:
    """Call `react` on these signals, for the length of the block."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in signals:
                restore.callback(signal.signal, number, signal.signal(number, lambda *_: react()))
        yield


def abandon_output_if_stuck() -> None:
    """Drop output that cannot be delivered, or Python would complain of it on the way out."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
