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
    text: str = "",
    prefix: str = "",
    *,
    stderr: bool = False,
    bold: bool = False,
    one_line: bool = False,
) -> None:
    """Print text after a prefix, wrapped beneath itself.

    With `one_line` it is wrapped only on a terminal, so that in a pipe it can be searched for.
    """
    on_terminal = _is_terminal(stderr)
    text = printable(text)
    lines = [text]
    if on_terminal or not one_line:
        lines = _wrapped(text, _width_after(prefix, on_terminal))
    for line in lines:
        if bold:
            line = typer.style(line, bold=True)
        typer.echo(printable(prefix) + line, err=stderr)
        # Later lines keep only the prefix's width, and the vertical strokes of a drawn tree.
        prefix = "".join("│" if mark in "│├" else " " for mark in prefix)


def say_beside(
    text: str, prefix: str, figures: str, *, stderr: bool = False, bold: bool = False
) -> None:
    """Print text after a prefix, with figures at the right end of its first line.

    As with `one_line`, the text is wrapped only on a terminal. In a pipe it pushes the figures on.
    """
    on_terminal = _is_terminal(stderr)
    taken = f"{prefix}  {figures}"
    width = min(_width_after(taken, on_terminal), _width_after(taken, on_terminal=False))
    text = printable(text)
    first, *others = _wrapped(text, width) if on_terminal else [text]
    shown = typer.style(first, bold=True) if bold else first
    padding = " " * (width - len(first))
    typer.echo(f"{prefix}{shown}{padding}  {figures}".rstrip(), err=stderr)
    for line in others:
        say(line, " " * len(prefix), stderr=stderr, bold=bold)


def rule(stderr: bool) -> None:
    """Print a horizontal line."""
    width = _width_after("", _is_terminal(stderr))
    typer.echo("─" * min(width, _PIPED_WIDTH), err=stderr)


def say_list(items: list[str], prefix: str) -> None:
    """Print a list on standard error, breaking lines only between its items."""
    width = _width_after(prefix, sys.stderr.isatty())
    line = items[0]
    for item in items[1:]:
        if len(f"{line}, {item},") <= width:
            line += f", {item}"
        else:
            say(f"{line},", prefix, stderr=True)
            prefix = " " * len(prefix)
            line = item
    say(line, prefix, stderr=True)


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False) or [""]


def _is_terminal(stderr: bool) -> bool:
    stream = sys.stderr if stderr else sys.stdout
    return stream.isatty()


def _width_after(prefix: str, on_terminal: bool) -> int:
    width = shutil.get_terminal_size().columns if on_terminal else _PIPED_WIDTH
    return max(width - len(prefix), 20)


def notice(text: str, kind: str = "note") -> None:
    """Print a line such as "note: ..." on standard error."""
    typer.echo(f"{kind}: {printable(text)}", err=True)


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
                previous = signal.signal(number, lambda *_: react())
                restore.callback(signal.signal, number, previous)
        yield


def abandon_output_if_stuck() -> None:
    """Drop output that cannot be delivered, or Python would complain of it on the way out."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
