"""The arrays that hold a tree.

The kernel's *columns* are the schema's features: a nominal one is counted, and a numeric one has
moments. A *slot* numbers one value of one nominal column.

An *index* is a concept's place in the arrays, and is reused; its *id* is what users see, and is
not.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cobweb.kernel.jit.structs import by_address

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Records = NDArray[Any]  # of a structured dtype
Record = Any  # one of those, whose fields numpy cannot type
DenseRow = NDArray[Any]  # counts by common slot, as bytes or as floats

NONE = -1
ROOT = 0
EMPTY = 1  # the index of a concept of no rows, outside the tree
SCRATCH = 2  # the index of a concept outside the tree, for trying a merge
MISSING = 0  # the slot of no value, which is never counted
MAX_CHILDREN = 32
HINTS = 3  # children that a concept lists for prefetching
CACHE_LINE = 64  # bytes

SLOT_BITS = 24  # a table entry is count << SLOT_BITS | slot, and 0 when unused
SLOT_MASK = (1 << SLOT_BITS) - 1
MAX_NARROW = 255  # rows; a larger concept's dense row is wide
LIST_ROOM = 64  # a table up to this size is a plain list; a larger one is hashed

# The rows of a concept's moments: known cells, their mean, and their sum of squared deviations.
KNOWN, MEAN, M2 = range(3)

# The rows of Store.scales.
WEIGHT = 0
ORIGIN = 1  # what is taken off each number, so that timestamps keep their precision
VARIANCE = 2  # the column's variance at the last refresh
PRECISION = 3  # 1 / (acuity² · VARIANCE), or 0 for a constant column
LOWEST = 4  # of the numbers that have been learned
HIGHEST = 5
LEAST_GAP = 6  # the least gap seen between a number and an end of the range; 0 to refit in any case
LAST_VARIANCE = 7  # the variance at the last check for a refit; infinity before the first
REFIT_AT = 8  # the known cells at which to refit its transform; 0 for now, infinity for never

TRACE = 1e-200  # a weight that only keeps rows that differ in the column out of one leaf
FIRST_CHECKPOINT = 32  # cells or rows; see cobweb/checkpoints.py
LEAST_STEPS = 700**0.5  # numbers that span fewer of their smallest steps are left as they are

CONCEPT = np.dtype(
    [
        ("count", "f8"),  # rows at or below the concept
        # Σ weight · count² over nominal values. For information, count · log2(count) stands for
        # the square.
        ("sum_sq_counts", "f8"),
        ("cells", "f8"),  # Σ weight · count over nominal values
        ("score", "f8"),  # cached; see category_utility.py
        ("stamp", "i8"),  # the clock when `score` was set
        ("next_sibling", "i4"),  # for a freed index, the next free one
        ("first_child", "i4"),
        ("dense", "i4"),  # its row of Store.dense or Store.wide, or NONE
        ("is_wide", "?"),
        ("height", "i2"),  # steps down to its deepest leaf
        ("room", "i4"),  # entries its table has room for
        ("size", "i4"),  # entries in use
        ("table", "i8"),  # where the table starts in Store.entries
        ("hints", "i4", HINTS),  # children it had lately, after the first, to be loaded early
        ("parent", "i4"),
        ("id", "i8"),  # NONE while it is not part of the tree
        ("next_by_id", "i4"),  # the next concept in its chain of Store.by_id
        ("salt", "i2"),  # mixed into the hash of its table
    ],
    align=True,
)

STATE = np.dtype(
    [
        ("concepts", "i8"),  # concepts in the tree
        ("next_id", "i8"),
        ("concepts_used", "i8"),  # the four high-water marks
        ("dense_used", "i8"),
        ("wide_used", "i8"),
        ("entries_used", "i8"),
        ("free_concept", "i8"),  # the heads of three free lists
        ("free_dense", "i8"),
        ("free_wide", "i8"),
        ("clock", "i8"),  # ticks whenever a score is set
        ("rescaled_at", "i8"),  # scores stamped up to here are stale
        ("too_tall", "i8"),  # a concept waiting to be rebalanced, or NONE
        ("last_leaf", "i8"),  # where the latest row ended
        ("refitted_at", "i8"),  # the rows learned at the latest refit; NONE while one is awaited
        ("forgotten", "i8"),  # rows
        ("window", "i8"),  # rows, or 0
        ("max_concepts", "i8"),
        ("acuity", "f8"),
        # While an item is placed among numbers of which none is missing, their total weight; or 0.
        ("complete_weight", "f8"),
        ("hold_scales", "?"),  # set while the scales come from a whole table
    ],
    align=True,
)

CACHED_OVERLAP = np.dtype([("first_stamp", "i8"), ("second_stamp", "i8"), ("value", "f8")])


def aligned(
    shape: tuple[int, ...], dtype: DTypeLike = float, step: int = CACHE_LINE
) -> NDArray[Any]:
    """An empty array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.empty(size + 2 * step, np.uint8)
    start = -block.ctypes.data % step
    return block[start : start + size].view(dtype).reshape(shape)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = float) -> NDArray[Any]:
    array = aligned(shape, dtype)
    array.fill(0)
    return array


@by_address
class Store(NamedTuple):
    """A whole tree. The first slots are *common*: inner concepts count them in a dense row."""

    state: Records  # one STATE
    concepts: Records  # CONCEPT by index
    moments: Floats  # [index, KNOWN | MEAN | M2, numeric column]
    dense: NDArray[np.uint8]  # [dense row, common slot]
    wide: Floats  # the same, for concepts that have had more than MAX_NARROW rows
    entries: Ints  # the tables, which hold every count that is not in a dense row
    free_tables: Ints  # the head of a free list for each size of table
    by_id: Ints  # the heads of hash chains from id to index
    slot_feature: Ints
    slot_weight: Floats
    scales: Floats  # [WEIGHT | ORIGIN | ... | REFIT_AT, numeric column]
    overlaps: Records  # the CACHED_OVERLAP of sibling pairs with large tables
    xlogx: Floats  # c · log2(c) for small counts
    information: tuple[bool, ...]  # empty for the objective "guesses"; see `by_information`


class Extent(NamedTuple):
    """An amount of room in a store."""

    concepts: int
    dense_rows: int
    wide_rows: int
    entries: int


@by_address
class Rows(NamedTuple):
    """Encoded rows. A query's value that nominal column c has never held has slot -1 - c."""

    starts: Ints  # row i has slots[starts[i]:starts[i + 1]]
    slots: Ints
    numbers: Floats  # [row, numeric column], NaN where unknown


@by_address
class Summaries(NamedTuple):
    """The statistics of some concepts, outside any store."""

    sizes: Floats  # rows in each
    starts: Ints  # summary i has slots and counts [starts[i]:starts[i + 1]]
    slots: Ints
    counts: Ints
    moments: Floats  # as in Store, with means measured from the store's ORIGIN
