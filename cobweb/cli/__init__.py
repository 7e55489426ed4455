"""The command line. Nothing here loads the engine or pyarrow until a command runs."""

import atexit
import gc
import signal
import sys
from collections.abc import Sequence

import typer

from cobweb.cli import terminal
from cobweb.cli.commands import app
from cobweb.errors import CobwebError

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
    atexit.register(gc.freeze)  # or the last collection walks all of numba for a quarter second
    try:
        # Leaving by an exception, unlike being killed, removes half-written drafts.
        with terminal.attached(), terminal.handling([signal.SIGTERM], _terminate):
            return app(arguments or ["--help"], "cobweb", standalone_mode=False) or 0
    except typer.TyperException as error:
        return _fail(_with_help_hint(error.format_message()), status=2)
    except (CobwebError, ImportError) as error:  # the second for a numba that does not work
        return _fail(str(error))
    except OSError as error:
        reason = error.strerror or str(error)
        return _fail(f"{error.filename}: {reason}" if error.filename else reason)
    except MemoryError:
        return _fail("out of memory; give a smaller --max-concepts, or --ignore some columns")


def _with_help_hint(message: str) -> str:
    if not message.rstrip(")").endswith((".", "?")):
        message += "."
    return f"{message} See --help."


def _terminate() -> None:
    raise SystemExit(128 + signal.SIGTERM)


def _fail(message: str, status: int = 1) -> int:
    terminal.notice(message, "error")
    terminal.abandon_output_if_stuck()
    return status
