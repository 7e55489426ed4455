"""Checking what every export is given."""

from cobweb.errors import CobwebError
from cobweb.support.validation import MAX_CONCEPTS, whole


def deepest(max_depth: int | None) -> int:
    """The last level to export, where the root's is 0."""
    return MAX_CONCEPTS if max_depth is None else whole("the depth", max_depth, 0, MAX_CONCEPTS)


def require(name: str, given: object, kind: type, optional: bool = False) -> None:
    if not isinstance(given, kind) and not (optional and given is None):
        raise CobwebError(f"{name} must be of type {kind.__name__}; found {type(given).__name__}")
