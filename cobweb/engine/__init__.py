"""The only way to the kernel and its arrays. It knows features by their numbers alone.

hierarchy  changing a tree; `Hierarchy` also has all the methods of `reading`
reading    what a tree holds
queries    where rows go, and what lies near them
lone       one row, in buffers that are used again
paths      its way down
decisions  what was weighed on that way
nearby     the concepts near rows
groups     scoring summaries against flat groups
routing    dividing rows among the parts of a tree
branches   grafting those parts
outline    a tree as flat arrays, for saving and checking
arrays     whole-array work on `Rows` and `Summaries`
storage    allocating and growing the kernel's arrays
parallel   using every core
"""

from cobweb.engine.hierarchy import Hierarchy
from cobweb.kernel.jit.cache import folder as cache_folder
from cobweb.kernel.jit.simd import LANES
from cobweb.kernel.kriging import NeighbourTargets
from cobweb.kernel.layout import (
    FIRST_CHECKPOINT,
    KNOWN,
    LEAST_STEPS,
    M2,
    MAX_CHILDREN,
    MEAN,
    MISSING,
    NONE,
    ROOT,
    TRACE,
    Extent,
    Floats,
    Ints,
    Rows,
    Store,
    Summaries,
)
from cobweb.kernel.metric import COUNTED, FARTHEST, HASHED_AXES, PackedMetric, hashed

__all__ = [
    "COUNTED",
    "FARTHEST",
    "FIRST_CHECKPOINT",
    "HASHED_AXES",
    "KNOWN",
    "LANES",
    "LEAST_STEPS",
    "M2",
    "MAX_CHILDREN",
    "MEAN",
    "MISSING",
    "NONE",
    "ROOT",
    "TRACE",
    "Extent",
    "Floats",
    "Hierarchy",
    "Ints",
    "NeighbourTargets",
    "PackedMetric",
    "Rows",
    "Store",
    "Summaries",
    "cache_folder",
    "hashed",
]
