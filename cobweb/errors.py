"""What cobweb raises and warns about."""

import difflib
import inspect
import warnings
from collections.abc import Hashable, Iterable


class CobwebError(ValueError):
    """Bad input, and the base class of cobweb's other errors.

    The message names the cause. Nothing that the tree had learned is lost.
    """


class CellError(CobwebError):
    """A value that its column cannot hold.

    Attributes
    ----------
    column : hashable
        The column's name.
    row : int
        The row's position in the table, from 0.
    value : str
        The value, as the message shows it.
    reason : str
        What is wrong with it, in words that follow the value.
    """

    def __init__(self, column: Hashable, row: int, value: str, reason: str) -> None:
        super().__init__(column, row, value, reason)
        self.column = column
        self.row = row
        self.value = value
        self.reason = reason

    def __str__(self) -> str:
        return f"column {self.column!r}, row {self.row}: {self.value} {self.reason}"


class NotLearnedError(CobwebError):
    """A row to forget that the tree does not hold as such.

    Attributes
    ----------
    row : int
        The row's position in the table, from 0.
    reason : str
        The message, after the words that name the row.
    """

    def __init__(self, row: int, may_be_pooled: bool) -> None:
        super().__init__(row, may_be_pooled)
        self.row = row
        pooled = ", or max_concepts has pooled it with others" if may_be_pooled else ""
        self.reason = f"is not in the tree{pooled}; nothing was forgotten"

    def __str__(self) -> str:
        return f"row {self.row} {self.reason}"


class LimitError(CobwebError):
    """Input past one of the limits in docs/performance.md or docs/files.md."""


class EmptyTreeError(CobwebError):
    """A question put to a tree that has learned nothing."""


class ModelFileError(CobwebError):
    """A model file that is damaged, foreign or too new."""


class OnlyGroupsError(ModelFileError):
    """A file of groups alone, where a tree was asked for."""


class InvariantError(CobwebError):
    """A tree that breaks one of its own rules, as `ConceptTree.check` finds."""


class CobwebWarning(UserWarning):
    """cobweb did something other than what the call's words might suggest."""


def warn(message: str) -> None:
    """Issue a `CobwebWarning` that points at the caller's own code."""
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("cobweb."):
        frame = frame.f_back
        level += 1
    warnings.warn(message, CobwebWarning, stacklevel=level)


def unknown_column(name: Hashable, known: Iterable[Hashable], where: str) -> CobwebError:
    """The error for a column that is not in `where`, with the nearest name that is."""
    names = {str(other).casefold(): other for other in known}
    nearest = difflib.get_close_matches(str(name).casefold(), names, n=1, cutoff=0)
    hint = f"; the nearest is {names[nearest[0]]!r}" if nearest else ""
    return CobwebError(f"there is no column {name!r} in {where}{hint}")


def not_predictable(name: Hashable) -> CobwebError:
    return CobwebError(f"column {name!r} is read as vectors, which cannot be predicted")


def no_values(name: Hashable) -> CobwebError:
    """The error for a column that cannot be predicted, since no row in the tree has it."""
    return CobwebError(f"no value of column {name!r} has been learned")
