"""Checking what every export is given."""

from cobweb.errors import CobwebError
from cobweb.support.validation import MAX_CONCEPTS, whole


def check_depth(max_depth: int | None) -> int:
    """The last level to export, where the root's is 0."""
    return MAX_CONCEPTS if max_depth is None else whole("the depth", max_depth, 0, MAX_CONCEPTS)


def check_type(name: str, given: object, expected: type, optional: bool = False) -> None:
    if optional and given is None:
        return
    if not isinstance(given, expected):
        found = type(given).__name__
        raise CobwebError(f"{name} must be of type {expected.__name__}; found {found}")
