"""How much each of a row's neighbours should count, by ordinary kriging.

Near rows count for more, and rows that lie together share their say. Distances are squared, and
scaled so that two random rows are 1 apart on average.
"""

import math
from typing import NamedTuple

from cobweb.kernel.compiler.addresses import by_address
from cobweb.kernel.compiler.decorators import entry, inline, routine
from cobweb.kernel.compiler.intrinsics import one_at_a_time
from cobweb.kernel.layout import Floats

_ABSENT = 1e-12  # rows, for a place that no neighbour fills
_LEAST_PIVOT = 1e-15


@by_address
class Witnesses(NamedTuple):
    """Each is [row, neighbour]."""

    rows: Floats
    amounts: Floats  # their mean
    squares: Floats  # of their deviations from that


@by_address
class Kriged(NamedTuple):
    weights: Floats  # [row, neighbour]; each row's add up to 1
    variances: Floats  # by row: of the error, in the squared units of the amounts
    factor: Floats  # [neighbour + 3, neighbour], for scratch


@inline
def likeness(distance: float) -> float:
    """The correlation of two rows' answers: Matérn's, of order 3/2."""
    reach = math.sqrt(3 * max(distance, 0.0))
    return (1 + reach) * math.exp(-reach)


@entry
def krige_rows(
    alike: Floats, unknown: Floats, noise: float, said: Witnesses, kriged: Kriged
) -> None:
    for row in range(len(alike)):
        krige(alike[row], unknown[row], noise, said, kriged, row)


@routine
def krige(
    alike: Floats, unknown: float, noise: float, said: Witnesses, kriged: Kriged, row: int
) -> None:
    """`alike` has the likenesses of neighbours below its diagonal, and those to the row on it."""
    # What the cells that a row lacks would have explained is noise too.
    noise += 1 - likeness(unknown)
    count, factor, weights = len(alike), kriged.factor, kriged.weights[row]
    toward, ones, amounts = factor[count], factor[count + 1], factor[count + 2]
    rows = squares = 0.0
    for one in range(count):
        for other in range(one):
            factor[one, other] = alike[one, other]
        factor[one, one] = 1 + noise / max(said.rows[row, one], _ABSENT)
        toward[one], ones[one] = alike[one, one], 1.0
        amounts[one] = said.amounts[row, one] - said.amounts[row, 0]
        rows, squares = rows + said.rows[row, one], squares + said.squares[row, one]
    _factorise(factor)

    total = _product(ones, ones, count)
    rest = (1 - _product(toward, ones, count)) / total
    for one in range(count):
        weights[one] = toward[one] + rest * ones[one]
    explained = 0.0
    for one in range(count - 1, -1, -1):
        weights[one] /= factor[one, one]
        explained += weights[one] * alike[one, one]
        for other in range(one):
            weights[other] -= weights[one] * factor[one, other]
    # How rough the amounts are around here sets the size of the error.
    roughness = _product(amounts, amounts, count) - _product(amounts, ones, count) ** 2 / total
    roughness = (roughness + squares / noise) / max(rows - 1, 1.0)
    kriged.variances[row] = max(roughness, 0.0) * max(1 + noise - explained + rest, noise)


@inline
def _factorise(factor: Floats) -> None:
    """Cholesky's, in place. The rows beyond the square are solved for on the way."""
    for column in range(factor.shape[1]):
        pivot = factor[column]
        pivot[column] = math.sqrt(max(pivot[column] - _product(pivot, pivot, column), _LEAST_PIVOT))
        inverse = 1 / pivot[column]
        for row in range(column + 1, len(factor)):
            factor[row, column] = (
                factor[row, column] - _product(factor[row], pivot, column)
            ) * inverse


@inline
def _product(first: Floats, second: Floats, length: int) -> float:
    total = 0.0
    for at in range(length):
        one_at_a_time()
        total += first[at] * second[at]
    return total
