"""How much one tree can hold. docs/performance.md gives the reasons."""

from cobweb.errors import LimitError

MAX_COLUMNS = 100_000
MAX_NUMERIC_COLUMNS = 10_000
MAX_VALUES = 5_000_000
MAX_NESTING = 32
MAX_CONCEPTS = 1_000_000_000
MAX_ROWS = 500_000_000_000
MAX_MAGNITUDE = 1e140  # squares of numbers are summed over rows, and must stay finite


def require_at_most(limit: int, found: float, what: str, remedy: str) -> None:
    if found > limit:
        raise LimitError(f"a tree holds at most {limit:,} {what}, not {int(found):,}; {remedy}")


def require_shallow(levels: int) -> None:
    if levels >= MAX_NESTING:
        raise LimitError(f"a column is past the limit of {MAX_NESTING} levels of nesting")
