"""One round of gradient boosting on binned rows: the loss, a regression tree, and its scores.

The trees are grown a level at a time from histograms, by the second-order gain of Chen and Guestrin
(2016). They are complete, so node n has children 2n + 1 and 2n + 2. A leaf has a value for every
channel. `codes` is [axis, row]: a number's bin or a category's rank, and 0 if the cell is missing.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.kernel.jit.decorators import entry, inline, routine
from cobweb.kernel.jit.intrinsics import keep_scalar
from cobweb.kernel.jit.structs import by_address
from cobweb.kernel.layout import Floats, Ints

Codes = NDArray[np.uint8]
Values = NDArray[np.float32]  # of leaves; so short, since they are saved

DEPTH = 6
LEAVES = 2**DEPTH
N_CODES = 256
# The fields of a split. A row goes right if its code on the axis is from LOW to HIGH.
AXIS = 0
LOW = 1
HIGH = 2
_TIE = 1e-9  # a gain must be so much larger than the best so far, whatever the order of the sums


@by_address
class Growth(NamedTuple):
    """The rules by which trees grow, and the memory that they grow in."""

    n_codes: Ints  # by axis
    is_ordered: NDArray[np.bool_]  # by axis: whether its codes are bins of a number
    penalty: float  # added to a node's curvature; no node may have less curvature than this
    learning_rate: float
    gradients: Floats  # [row, channel], and then the row's curvature: the mean of its hessians
    hessians: Floats  # [row, channel]
    nodes: Ints  # by row
    histogram: Floats  # [node of a level, code, as in `gradients`]
    totals: Floats  # [leaf, as in `gradients`]
    running: Floats  # as one row of `gradients`
    gains: Floats  # by node: of its split


@entry
def write_gradients(
    scores: Floats, targets: Floats, weights: Floats, is_softmax: bool, rows: Ints, growth: Growth
) -> float:
    """Write these rows' gradients in their order, and return their squared error or log loss."""
    n_channels = scores.shape[1]
    loss = 0.0
    for i, row in enumerate(rows):
        predictions = growth.running
        log_total = _softmax(scores[row], predictions) if is_softmax else 0.0
        curvature = 0.0
        for channel in range(n_channels):
            keep_scalar()
            target = targets[row, channel]
            if is_softmax:
                error = predictions[channel] - target
                # Doubled, since every channel takes its step at once.
                hessian = 2 * predictions[channel] * (1 - predictions[channel])
                loss += weights[row] * target * (log_total - scores[row, channel])
            else:
                error = scores[row, channel] - target
                hessian = 1.0
                loss += weights[row] * error**2
            growth.gradients[i, channel] = weights[row] * error
            growth.hessians[i, channel] = weights[row] * hessian
            curvature += weights[row] * hessian
        growth.gradients[i, n_channels] = curvature / n_channels
    return loss


@inline
def _softmax(scores: Floats, probabilities: Floats) -> float:
    """Write the probabilities, and return the log of what they were divided by."""
    highest = scores[0]
    for channel in range(len(scores)):
        keep_scalar()
        highest = max(highest, scores[channel])
    total = 0.0
    for channel in range(len(scores)):
        keep_scalar()
        probabilities[channel] = math.exp(scores[channel] - highest)
        total += probabilities[channel]
    for channel in range(len(scores)):
        keep_scalar()
        probabilities[channel] /= total
    return float(highest + math.log(total))


@entry
def grow_tree(
    codes: Codes, axes: Ints, rows: Ints, growth: Growth, splits: Codes, values: Values
) -> None:
    """Write the tree over these axes that best follows these rows' gradients."""
    nodes = growth.nodes
    nodes[:] = 0
    growth.gains[:] = 0.0
    splits[:] = 0
    splits[:, LOW] = 1  # so that no row goes right, until a split is found
    for level in range(DEPTH):
        first = (1 << level) - 1
        for axis in axes:
            _fill_histogram(codes[axis], rows, growth, first, growth.n_codes[axis])
            for node in range(first, 2 * first + 1):
                _improve_split(growth, growth.histogram[node - first], axis, node, splits)
        for i, row in enumerate(rows):
            nodes[i] = _child(codes, splits, nodes[i], row)

    values[:] = 0.0
    growth.totals[:] = 0.0
    for i in range(len(rows)):
        leaf = nodes[i] - (LEAVES - 1)
        for channel in range(values.shape[1]):
            keep_scalar()
            values[leaf, channel] -= growth.gradients[i, channel]
            growth.totals[leaf, channel] += growth.hessians[i, channel]
    for leaf in range(LEAVES):
        for channel in range(values.shape[1]):
            keep_scalar()
            curvature = growth.totals[leaf, channel] + growth.penalty
            values[leaf, channel] *= growth.learning_rate / curvature


@routine
def _fill_histogram(codes: Codes, rows: Ints, growth: Growth, first: int, n_codes: int) -> None:
    """Add up the gradients by code, for the level that starts at node `first`."""
    histogram = growth.histogram
    gradients = growth.gradients
    nodes = growth.nodes
    width = gradients.shape[1]
    for node in range(first + 1):
        histogram[node, :n_codes] = 0.0
    # The commonest widths, of a number and of two classes, get loops that can be unrolled.
    if width == 2:
        _add_rows(codes, rows, nodes, first, gradients, histogram, 2)
    elif width == 3:
        _add_rows(codes, rows, nodes, first, gradients, histogram, 3)
    else:
        _add_rows(codes, rows, nodes, first, gradients, histogram, width)


@inline
def _add_rows(
    codes: Codes,
    rows: Ints,
    nodes: Ints,
    first: int,
    gradients: Floats,
    histogram: Floats,
    width: int,
) -> None:
    for i in range(len(rows)):
        node = nodes[i] - first
        code = codes[rows[i]]
        for at in range(width):
            histogram[node, code, at] += gradients[i, at]


@routine
def _improve_split(growth: Growth, histogram: Floats, axis: int, node: int, splits: Codes) -> None:
    """Try one axis at one node. Of equal splits, the first is kept."""
    n_codes = growth.n_codes[axis]
    width = histogram.shape[1]
    total = growth.totals[0]
    right = growth.running
    for at in range(width):
        keep_scalar()
        total[at] = 0.0
        for code in range(n_codes):
            keep_scalar()
            total[at] += histogram[code, at]
    if total[width - 1] < 2 * growth.penalty:
        return
    unsplit = 0.0
    for at in range(width - 1):
        keep_scalar()
        unsplit += total[at] ** 2 / (total[width - 1] + growth.penalty)

    # A category goes right by itself. A number's low bins do, with the missing cells or without.
    is_ordered = growth.is_ordered[axis]
    for start in range(2 if is_ordered and histogram[0, width - 1] > 0 else 1):
        right[:] = 0.0
        for code in range(start, n_codes):
            if histogram[code, width - 1] == 0:
                continue
            for at in range(width):
                keep_scalar()
                right[at] = histogram[code, at] + (right[at] if is_ordered else 0.0)
            gain = _split_score(right, total, growth.penalty) - unsplit
            if gain > growth.gains[node] * (1 + _TIE) + _TIE:
                growth.gains[node] = gain
                splits[node, AXIS] = axis
                splits[node, LOW] = start if is_ordered else code
                splits[node, HIGH] = code


@inline
def _split_score(right: Floats, total: Floats, penalty: float) -> float:
    """Over both sides: the squared gradients, divided by the curvature."""
    last = len(total) - 1
    left_curvature = total[last] - right[last]
    if min(left_curvature, right[last]) < penalty:
        return 0.0
    left_squares = 0.0
    right_squares = 0.0
    for at in range(last):
        keep_scalar()
        left_squares += (total[at] - right[at]) ** 2
        right_squares += right[at] ** 2
    return float(
        left_squares / (left_curvature + penalty) + right_squares / (right[last] + penalty)
    )


@inline
def _child(codes: Codes, splits: Codes, node: int, row: int) -> int:
    code = codes[splits[node, AXIS], row]
    goes_right = (splits[node, LOW] <= code) & (code <= splits[node, HIGH])
    return 2 * node + 1 + int(goes_right)


@entry
def add_trees(codes: Codes, splits: Codes, values: Values, nodes: Codes, scores: Floats) -> None:
    """Add some trees' values to the scores of all the rows. `nodes` is scratch."""
    for tree in range(len(splits)):
        nodes[:] = 0
        for node in range(LEAVES - 1):
            axis, low, high = splits[tree, node]
            _send_down(codes[axis], low, high, node, nodes)
        for channel in range(scores.shape[1]):
            for row in range(len(scores)):
                keep_scalar()
                scores[row, channel] += values[tree, nodes[row] - (LEAVES - 1), channel]


@inline
def _send_down(codes: Codes, low: int, high: int, node: int, nodes: Codes) -> None:
    """Move the rows that are at this node to its children.

    Trying every row at every node is ten times the work of following each down. But it reads bytes
    in order and has no branch, so the processor does dozens of rows at once.
    """
    here = np.uint8(node)
    for row in range(len(nodes)):
        goes_right = (low <= codes[row]) & (codes[row] <= high)
        child = np.uint8(2 * here + 1 + goes_right)
        nodes[row] = child if nodes[row] == here else nodes[row]
