"""When whatever was fitted to a stream is fitted again.

Transforms, the weights of sets, a target's parameters and the table of values are all fitted to the
rows so far. One rule says when such a thing is stale: what it was fitted to has doubled. The work
of refitting then adds up to twice that of the last fit, however long the stream.

A tree is changed only at fixed counts, its *checkpoints*, so that it does not depend on how its
rows were divided into chunks.
"""

from cobweb.engine import FIRST_CHECKPOINT

GROWTH = 2
LONGEST_GAP = 4096  # rows; a cap must be looked at often, or memory would grow with the stream


def stale_at(count: int) -> int:
    """The count at which something that was fitted to so many rows, cells or values is stale."""
    return GROWTH * count


def next_doubling(count: int) -> int:
    """The first of 32, 64, 128 and so on that is above this count."""
    doubling = FIRST_CHECKPOINT
    while doubling <= count:
        doubling = stale_at(doubling)
    return doubling


def is_doubling(count: int) -> bool:
    return next_doubling(count - 1) == count


def next_checkpoint(rows: int) -> int:
    """The checkpoints are 32, 64, 128 and so on up to 4,096, and then each multiple of that."""
    return min(next_doubling(rows), (rows // LONGEST_GAP + 1) * LONGEST_GAP)


def is_checkpoint(rows: int) -> bool:
    return rows % FIRST_CHECKPOINT == 0 and next_checkpoint(rows - 1) == rows
