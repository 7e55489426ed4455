"""The limit on depth that every export takes."""

from cobweb.limits import MAX_CONCEPTS
from cobweb.schema.options import whole


def deepest(max_depth: int | None) -> int:
    """The last level to export, where the root's is 0."""
    return MAX_CONCEPTS if max_depth is None else whole("the depth", max_depth, 0, MAX_CONCEPTS)
