"""How much each of a row's neighbours should count, by ordinary kriging.

Near rows count for more, and rows that lie together share their say. Distances are squared, and
scaled so that two random rows are 1 apart on average.
"""

from typing import NamedTuple

import numpy as np

from cobweb.engine import Floats

_ABSENT = 1e-12  # rows, for a place that no neighbour fills


def likeness(distances: Floats) -> Floats:
    """The correlation of two rows' answers: Matérn's, of order 3/2."""
    reach = np.sqrt(3 * np.maximum(distances, 0))
    return np.asarray((1 + reach) * np.exp(-reach))


class Kriged(NamedTuple):
    weights: Floats  # [row, neighbour]; each row's add up to 1
    variances: Floats  # by row: of the error, in the squared units of the amounts


def krige(
    among: Floats, toward: Floats, rows: Floats, noise: Floats, amounts: Floats, squares: Floats
) -> Kriged:
    """`among` is the likeness [row, neighbour, neighbour], and `noise` is by row, for one witness.

    The others are [row, neighbour]: the likeness to the row, and each neighbour's rows, mean amount
    and squared deviations from that.
    """
    system, diagonal = among.copy(), np.arange(among.shape[1])
    system[:, diagonal, diagonal] = 1 + noise[:, None] / np.maximum(rows, _ABSENT)
    amounts = amounts - amounts[:, :1]
    solved = np.linalg.solve(system, np.stack([toward, np.ones_like(toward), amounts], axis=2))
    pulls, evens, slopes = solved.transpose(2, 0, 1)
    total = evens.sum(axis=1)
    rest = (1 - pulls.sum(axis=1)) / total
    weights = pulls + evens * rest[:, None]
    # How rough the amounts are around here sets the size of the error.
    roughness = (amounts * slopes).sum(axis=1) - slopes.sum(axis=1) ** 2 / total
    roughness = (roughness + squares.sum(axis=1) / noise) / np.maximum(rows.sum(axis=1) - 1, 1)
    unexplained = 1 + noise - (weights * toward).sum(axis=1) + rest
    return Kriged(weights, np.maximum(roughness, 0) * np.maximum(unexplained, noise))
