"""Checking what callers give and have installed, and the limits on what one tree can hold."""

import numbers
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cobweb.errors import CobwebError, LimitError

# docs/performance.md gives the reasons for these.
MAX_COLUMNS = 100_000
MAX_NUMERIC_COLUMNS = 10_000
MAX_VALUES = 5_000_000
MAX_NESTING = 32
MAX_CONCEPTS = 1_000_000_000
MAX_ROWS = 500_000_000_000
MAX_MAGNITUDE = 1e140  # squares of numbers are summed over rows, and must stay finite


def whole(what: str, number: Any, least: int, most: int) -> int:
    """Return `number` as an int, or raise CobwebError unless it is an integer in this range."""
    integral = isinstance(number, numbers.Integral) and not isinstance(number, bool)
    if not integral or not least <= number <= most:
        raise CobwebError(
            f"{what} must be a whole number from {least} to {most:,}; found {number!r}"
        )
    return int(number)


def real(what: str, number: object, least: float, most: float) -> float:
    """Return `number` as a float, or raise CobwebError unless it lies in this range."""
    if not isinstance(number, numbers.Real) or not least <= float(number) <= most:
        raise CobwebError(f"{what} must be a number from {least:g} to {most:g}; found {number!r}")
    return float(number)


def require_at_most(limit: int, found: float, what: str, remedy: str) -> None:
    """Raise LimitError if more was found than a tree can hold."""
    if found > limit:
        raise LimitError(f"a tree holds at most {limit:,} {what}, not {int(found):,}; {remedy}")


def require_shallow(levels: int) -> None:
    """Raise LimitError if a column is nested too deeply."""
    if levels >= MAX_NESTING:
        raise LimitError(f"a column is past the limit of {MAX_NESTING} levels of nesting")


@contextmanager
def importing(extra: str) -> Iterator[None]:
    """Add the command that installs this extra to any ImportError in the block."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"this needs cobweb's extra {extra!r} ({error}); "
            f'in a checkout of cobweb, run: pip install ".[{extra}]"',
            name=error.name,
        ) from error
