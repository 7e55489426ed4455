"""The only way to the kernel and its arrays. It knows features by their numbers alone.

Start with the first four.

hierarchy   `Hierarchy`, which changes a tree by driving the kernel
accessors   its base class, which reads what a tree holds
weights     what it holds when rows have weights
queries     `Queries`: where rows go, what lies near them, and how surprising they are

storage     allocating and growing the kernel's arrays
arrays      whole-array work on `Rows` and `Summaries`
row_buffer  one row, in buffers that are used again
paths       one row's way down the tree
decisions   the utilities that were compared while a row was learned
neighbours  the concepts near rows, and their kriging weights
boosting    gradient boosting, with early stopping
mixture     the loops of EM and k-means
flat_tree   a tree as flat arrays, for saving and checking
partition   dividing rows among parts of a tree, and grafting those parts
parallel    using every core
inner_products  of one vector with many
"""

from cobweb.engine.hierarchy import Hierarchy
from cobweb.kernel.cobweb import OPERATOR_NAMES
from cobweb.kernel.customs import CODES, LEAST_TOP_CODE, LEAST_TURN, MOST_TURN, PERIODS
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
    "CODES",
    "COUNTED",
    "FARTHEST",
    "FIRST_CHECKPOINT",
    "HASHED_AXES",
    "KNOWN",
    "LANES",
    "LEAST_STEPS",
    "LEAST_TOP_CODE",
    "LEAST_TURN",
    "M2",
    "MAX_CHILDREN",
    "MEAN",
    "MISSING",
    "MOST_TURN",
    "NONE",
    "OPERATOR_NAMES",
    "PERIODS",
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
