"""k-means, which gives the mixture places to start from. Points are [axis, point]."""

import math

from cobweb.kernel.jit.decorators import entry, routine
from cobweb.kernel.layout import Floats, Ints


@entry
def kmeans_plusplus(
    points: Floats, sizes: Floats, uniforms: Floats, centres: Floats, work: Floats
) -> None:
    """Choose centres by greedy k-means++. `uniforms` is [centre, trial], in [0, 1)."""
    nearest = work[0]
    distances = work[1]
    for point in range(len(sizes)):
        nearest[point] = 1e30
    for centre in range(len(centres)):
        total = _inertia(sizes, nearest, nearest)
        least_inertia = math.inf
        chosen = 0
        n_trials = uniforms.shape[1] if centre > 0 else 1
        for trial in range(n_trials):
            drawn = _draw_point(sizes, nearest, uniforms[centre, trial] * total)
            _centre_on_point(points, drawn, centres[centre], distances)
            inertia = _inertia(sizes, nearest, distances)
            if inertia < least_inertia * (1 - 1e-9):
                least_inertia = inertia
                chosen = drawn
        _centre_on_point(points, chosen, centres[centre], distances)
        for point in range(len(sizes)):
            nearest[point] = min(nearest[point], distances[point])


@routine
def _draw_point(sizes: Floats, distances: Floats, remaining: float) -> int:
    """The point at which the running sum of size · distance passes `remaining`."""
    for point in range(len(sizes)):
        remaining -= sizes[point] * distances[point]
        if remaining < 0:
            return point
    return 0


@entry
def lloyd(
    points: Floats, sizes: Floats, centres: Floats, max_iter: int, labels: Ints, work: Floats
) -> None:
    """Run Lloyd's algorithm, moving `centres` and writing `labels`, until the inertia settles."""
    nearest = work[0, : len(sizes)]
    distances = work[1, : len(sizes)]
    masses = work[2]
    before = math.inf
    for _ in range(max_iter):
        for point in range(len(sizes)):
            nearest[point] = math.inf
        for centre in range(len(centres)):
            _squared_distances(points, centres[centre], distances)
            for point in range(len(sizes)):
                is_nearer = distances[point] < nearest[point] - 1e-9
                labels[point] = centre if is_nearer else labels[point]
                nearest[point] = distances[point] if is_nearer else nearest[point]
            masses[centre] = 0.0
        for point in range(len(sizes)):
            masses[labels[point]] += sizes[point]
        for centre in range(len(centres)):
            if masses[centre] != 0:  # a centre with no points stays where it is
                for axis in range(len(points)):
                    centres[centre, axis] = 0.0
        for point in range(len(sizes)):
            centre = labels[point]
            share = sizes[point] / masses[centre]
            for axis in range(len(points)):
                centres[centre, axis] += points[axis, point] * share
        after = _inertia(sizes, nearest, nearest)
        if after >= before * 0.999:
            return
        before = after


@routine
def _centre_on_point(points: Floats, point: int, centre: Floats, distances: Floats) -> None:
    """Move a centre to a point, and write its squared distances."""
    for axis in range(len(points)):
        centre[axis] = points[axis, point]
    _squared_distances(points, centre, distances)


@routine
def _squared_distances(points: Floats, centre: Floats, distances: Floats) -> None:
    for point in range(len(distances)):
        distances[point] = 0.0
    for axis in range(len(points)):
        coordinate = centre[axis]
        for point in range(len(distances)):
            distances[point] += (points[axis, point] - coordinate) ** 2


@routine
def _inertia(sizes: Floats, first: Floats, second: Floats) -> float:
    """The sum over all rows of the lesser of two squared distances."""
    total = 0.0
    for point in range(len(sizes)):
        total += sizes[point] * min(first[point], second[point])
    return total
