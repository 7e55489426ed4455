"""k-means, which gives the mixture places to start from. Points are [axis, point]."""

import math

from cobweb.kernel.jit.decorators import entry, routine
from cobweb.kernel.layout import Floats, Ints


@entry
def kmeans_plusplus(
    points: Floats, sizes: Floats, dice: Floats, centres: Floats, work: Floats
) -> None:
    """Choose centres far apart, as greedy k-means++ does. `dice` is [centre, try], in [0, 1)."""
    nearest = work[0]
    distances = work[1]
    for point in range(len(sizes)):
        nearest[point] = 1e30
    for centre in range(len(centres)):
        total = _nearer(sizes, nearest, nearest)
        least = math.inf
        chosen = 0
        for attempt in range(dice.shape[1] if centre else 1):
            drawn = _drawn(sizes, nearest, dice[centre, attempt] * total)
            _place(points, drawn, centres[centre], distances)
            left = _nearer(sizes, nearest, distances)
            if left < least * (1 - 1e-9):
                least = left
                chosen = drawn
        _place(points, chosen, centres[centre], distances)
        for point in range(len(sizes)):
            nearest[point] = min(nearest[point], distances[point])


@routine
def _drawn(sizes: Floats, odds: Floats, die: float) -> int:
    for point in range(len(sizes)):
        die -= sizes[point] * odds[point]
        if die < 0:
            return point
    return 0


@entry
def lloyd(
    points: Floats, sizes: Floats, centres: Floats, rounds: int, labels: Ints, work: Floats
) -> None:
    """Give each point its nearest centre and move each centre to its points, until few move."""
    nearest = work[0, : len(sizes)]
    distances = work[1, : len(sizes)]
    masses = work[2]
    before = math.inf
    for _ in range(rounds):
        for point in range(len(sizes)):
            nearest[point] = math.inf
        for centre in range(len(centres)):
            _measure(points, centres[centre], distances)
            for point in range(len(sizes)):
                is_nearer = distances[point] < nearest[point] - 1e-9
                labels[point] = centre if is_nearer else labels[point]
                nearest[point] = distances[point] if is_nearer else nearest[point]
            masses[centre] = 0.0
        for point in range(len(sizes)):
            masses[labels[point]] += sizes[point]
        for centre in range(len(centres)):
            for axis in range(len(points)):
                centres[centre, axis] *= masses[centre] == 0
        for point in range(len(sizes)):
            centre = labels[point]
            share = sizes[point] / masses[centre]
            for axis in range(len(points)):
                centres[centre, axis] += points[axis, point] * share
        after = _nearer(sizes, nearest, nearest)
        if after >= before * 0.999:
            return
        before = after


@routine
def _place(points: Floats, point: int, centre: Floats, distances: Floats) -> None:
    for axis in range(len(points)):
        centre[axis] = points[axis, point]
    _measure(points, centre, distances)


@routine
def _measure(points: Floats, centre: Floats, distances: Floats) -> None:
    for point in range(len(distances)):
        distances[point] = 0.0
    for axis in range(len(points)):
        place = centre[axis]
        for point in range(len(distances)):
            distances[point] += (points[axis, point] - place) ** 2


@routine
def _nearer(sizes: Floats, first: Floats, second: Floats) -> float:
    """The sum over all rows of the lesser distance."""
    total = 0.0
    for point in range(len(sizes)):
        total += sizes[point] * min(first[point], second[point])
    return total
