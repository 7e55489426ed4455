"""k-means, which gives the mixture places to start from. Points are [axis, point]."""

import math

from cobweb.kernel.jit.decorators import entry, routine
from cobweb.kernel.layout import Floats, Ints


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
        after = 0.0
        for point in range(len(sizes)):
            masses[labels[point]] += sizes[point]
            after += sizes[point] * nearest[point]
        for centre in range(len(centres)):
            if masses[centre] != 0:  # a centre with no points stays where it is
                for axis in range(len(points)):
                    centres[centre, axis] = 0.0
        for point in range(len(sizes)):
            centre = labels[point]
            share = sizes[point] / masses[centre]
            for axis in range(len(points)):
                centres[centre, axis] += points[axis, point] * share
        if after >= before * 0.999:
            return
        before = after


@routine
def _squared_distances(points: Floats, centre: Floats, distances: Floats) -> None:
    for point in range(len(distances)):
        distances[point] = 0.0
    for axis in range(len(points)):
        coordinate = centre[axis]
        for point in range(len(distances)):
            distances[point] += (points[axis, point] - coordinate) ** 2
