"""One round of gradient boosting on binned rows: the loss, a regression tree, and its scores.

The trees are grown depth first from histograms, by the second-order gain of Chen and Guestrin
(2016). Of two children, only the smaller's rows are added up, and the other's histogram is what is
left of their parent's. The trees are complete, so node n has children 2n + 1 and 2n + 2. A leaf has
a value for every channel. `codes` is [axis, row]: a number's bin or a category's rank, and 0 if the
cell is missing.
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
# The fields of a span.
_START = 0
_END = 1
_TIE = 1e-9  # a gain must be so much larger than the best so far, whatever the order of the sums
_EMPTY = 1e-9  # a bin with less curvature holds only the rounding error of a subtraction


@by_address
class Growth(NamedTuple):
    """The rules by which trees grow, and the memory that they grow in."""

    n_codes: Ints  # by axis
    is_ordered: NDArray[np.bool_]  # by axis: whether its codes are bins of a number
    penalty: float  # added to a node's curvature; no node may have less curvature than this
    learning_rate: float
    gradients: Floats  # [row, channel], and then the row's curvature: the mean of its hessians
    hessians: Floats  # [row, channel]
    order: Ints  # places in `gradients`, with each node's together
    spare: Ints  # for scratch
    spans: Ints  # [node, start | end] in `order`
    first_bins: Ints  # for each of a tree's axes, and then one past the last bin
    histograms: Floats  # [level, left | right, bin, as in `gradients`]
    total: Floats  # as one row of `gradients`
    running: Floats  # the same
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
    growth.gains[:] = 0.0
    values[:] = 0.0
    splits[:] = 0
    splits[:, LOW] = 1  # so that no row goes right, until a split is found
    for place, axis in enumerate(axes):
        growth.first_bins[place + 1] = growth.first_bins[place] + growth.n_codes[axis]
    for i in range(len(rows)):
        growth.order[i] = i
    growth.spans[0, _END] = len(rows)
    _fill_histogram(codes, axes, rows, growth, 0, growth.histograms[0, _side(0)])

    node = 0
    level = 0
    while True:
        histogram = growth.histograms[level, _side(node)]
        _find_split(growth, histogram, axes, node, splits)
        left = 2 * node + 1
        if growth.gains[node] == 0:  # its rows go left all the way down
            _write_leaf(growth, node, values[((node + 1) << (DEPTH - level)) - LEAVES])
        else:
            _partition(codes[splits[node, AXIS]], rows, growth, node, splits)
            if level + 1 < DEPTH:
                level += 1
                _divide_histogram(codes, axes, rows, growth, left, histogram, level)
                node = left
                continue
            for child in range(left, left + 2):
                _write_leaf(growth, child, values[child - (LEAVES - 1)])
        # Climb to the nearest right child that is still to be grown.
        while node > 0 and _side(node) == 1:
            node = (node - 1) // 2
            level -= 1
        if node == 0:
            return
        node += 1


@inline
def _side(node: int) -> int:
    """0 for a left child, and 1 for a right one or the root."""
    return (node + 1) % 2


@routine
def _write_leaf(growth: Growth, node: int, values: Values) -> None:
    """Take one damped Newton step for a node's rows."""
    for channel in range(len(values)):
        gradient = 0.0
        curvature = growth.penalty
        for i in growth.order[growth.spans[node, _START] : growth.spans[node, _END]]:
            keep_scalar()
            gradient += growth.gradients[i, channel]
            curvature += growth.hessians[i, channel]
        values[channel] = -growth.learning_rate * gradient / curvature


@routine
def _partition(codes: Codes, rows: Ints, growth: Growth, node: int, splits: Codes) -> None:
    """Divide a node's span between its children. `codes` are those on its split's axis."""
    order = growth.order
    start = growth.spans[node, _START]
    end = growth.spans[node, _END]
    low = splits[node, LOW]
    high = splits[node, HIGH]
    middle = start
    n_right = 0
    for at in range(start, end):
        # Each row is written to both sides, since a branch here could not be predicted.
        i = order[at]
        goes_right = int((low <= codes[rows[i]]) & (codes[rows[i]] <= high))
        order[middle] = i
        growth.spare[n_right] = i
        middle += 1 - goes_right
        n_right += goes_right
    for at in range(n_right):
        order[middle + at] = growth.spare[at]
    left = 2 * node + 1
    growth.spans[left, _START] = start
    growth.spans[left, _END] = middle
    growth.spans[left + 1, _START] = middle
    growth.spans[left + 1, _END] = end


@inline
def _divide_histogram(
    codes: Codes, axes: Ints, rows: Ints, growth: Growth, left: int, parent: Floats, level: int
) -> None:
    """Write the histograms of a left child and its sibling."""
    spans = growth.spans
    middle = spans[left, _END]
    smaller = left if middle - spans[left, _START] <= spans[left + 1, _END] - middle else left + 1
    added = growth.histograms[level, _side(smaller)]
    rest = growth.histograms[level, 1 - _side(smaller)]
    _fill_histogram(codes, axes, rows, growth, smaller, added)
    for bin_ in range(growth.first_bins[len(axes)]):
        for at in range(parent.shape[1]):
            keep_scalar()
            rest[bin_, at] = parent[bin_, at] - added[bin_, at]


@routine
def _fill_histogram(
    codes: Codes, axes: Ints, rows: Ints, growth: Growth, node: int, histogram: Floats
) -> None:
    """Add up a node's gradients by axis and code."""
    histogram[: growth.first_bins[len(axes)]] = 0.0
    places = growth.order[growth.spans[node, _START] : growth.spans[node, _END]]
    width = histogram.shape[1]
    # The commonest widths, of a number and of two classes, get loops that can be unrolled.
    if width == 2:
        _add_rows(codes, axes, rows, places, growth, histogram, 2)
    elif width == 3:
        _add_rows(codes, axes, rows, places, growth, histogram, 3)
    else:
        _add_rows(codes, axes, rows, places, growth, histogram, width)


@inline
def _add_rows(
    codes: Codes,
    axes: Ints,
    rows: Ints,
    places: Ints,
    growth: Growth,
    histogram: Floats,
    width: int,
) -> None:
    gradients = growth.gradients
    first_bins = growth.first_bins
    for i in places:
        row = rows[i]
        for place in range(len(axes)):
            bin_ = first_bins[place] + codes[axes[place], row]
            for at in range(width):
                histogram[bin_, at] += gradients[i, at]


@inline
def _find_split(growth: Growth, histogram: Floats, axes: Ints, node: int, splits: Codes) -> None:
    """Write a node's best split, if any gains. Of equal splits, the first is kept."""
    first_bins = growth.first_bins
    total = growth.total
    width = len(total)
    for at in range(width):
        keep_scalar()
        total[at] = 0.0
        for bin_ in range(first_bins[1]):
            keep_scalar()
            total[at] += histogram[bin_, at]
    if total[width - 1] >= 2 * growth.penalty:
        for place, axis in enumerate(axes):
            bins = histogram[first_bins[place] : first_bins[place + 1]]
            _improve_split(growth, bins, axis, node, splits)


@routine
def _improve_split(growth: Growth, histogram: Floats, axis: int, node: int, splits: Codes) -> None:
    """Try one axis at one node."""
    width = histogram.shape[1]
    total = growth.total
    right = growth.running
    unsplit = 0.0
    for at in range(width - 1):
        keep_scalar()
        unsplit += total[at] ** 2 / (total[width - 1] + growth.penalty)

    # A category goes right by itself. A number's low bins do, with the missing cells or without.
    is_ordered = growth.is_ordered[axis]
    for start in range(2 if is_ordered and histogram[0, width - 1] > _EMPTY else 1):
        right[:] = 0.0
        for code in range(start, len(histogram)):
            if histogram[code, width - 1] <= _EMPTY:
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
