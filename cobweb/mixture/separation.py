"""Whether groups are distinct: whether the rows thin out between them.

Any cloud of rows can be cut into slices, and a mixture fits those better than one group. What
slices never have is a valley between them, with fewer rows than lie on either side of it.
"""

from collections.abc import Iterator

import numpy as np

from cobweb.engine import Floats
from cobweb.mixture.projection import Projection

DEEP_VALLEY = 5.0  # nats
ROWS_PER_AXIS = 10  # with more axes, some line would part any groups

_EDGES = np.linspace(-0.3, 1.3, 17)  # of the bins, where two groups' centres are at 0 and 1
_PLACES = np.arange(len(_EDGES))
_WIDTHS = np.abs(_PLACES - _PLACES[:, None]).clip(1)
_IN_ORDER = (_PLACES[:, None, None] - _PLACES[:, None]) * (_PLACES[:, None] - _PLACES) > 0


def valleys(projection: Projection, resp: Floats, rows: Floats) -> Iterator[bool]:
    """For each pair of neighbouring groups, the nearest first: whether a valley parts them.

    A pair is seen along the line that best tells them apart, which is Fisher's discriminant.
    """
    points = projection.points[:, : max(2, int(rows.sum() // ROWS_PER_AXIS))]
    members = resp * rows[:, None]
    sizes = members.sum(axis=0) + 1e-9
    centres = members.T @ points / sizes[:, None]
    within = (points.T * rows @ points - centres.T * sizes @ centres) / rows.sum()
    # Or the line would follow the one column of steps that happens to part the groups.
    within += projection.graininess()[: len(within), : len(within)] + 0.002 * np.eye(len(within))
    precision = np.linalg.inv(within)
    gaps = centres[:, None] - centres
    distances = (gaps @ precision * gaps).sum(axis=2)
    for one, other in sorted(_spanning_tree(distances), key=lambda pair: distances[pair]):
        line = precision @ gaps[other, one] / max(distances[one, other], 1e-9)
        weights = members[:, one] + members[:, other]
        places = (points - centres[one]) @ line
        yield valley_depth(places, projection.blurs(line), weights) >= DEEP_VALLEY


def valley_depth(places: Floats, blurs: Floats, rows: Floats) -> float:
    """The log likelihood ratio by which some stretch has fewer rows than one on each side of it.

    Each leaf's rows lie evenly around its place, as far as its blur to either side.
    """
    below = rows @ np.clip((_EDGES - places[:, None]) / (blurs[:, None] + 1e-9), -1, 1) / 2
    counts = np.abs(below - below[:, None]) + 1e-9  # [edge, edge]
    # From here on, [far edge of a side, near edge of the valley, its other edge].
    side = counts[:, :, None]
    side_width = _WIDTHS[:, :, None]
    apart = _log_likelihood(side, side_width) + _log_likelihood(counts, _WIDTHS)
    ratios = apart - _log_likelihood(side + counts, side_width + _WIDTHS)
    is_denser = side / side_width > counts / _WIDTHS
    by_side = np.where(_IN_ORDER & is_denser, ratios, 0).max(axis=0)
    return float(np.minimum(by_side, by_side.T).max())


def _log_likelihood(counts: Floats, widths: Floats) -> Floats:
    return np.asarray(counts * np.log(counts / widths))


def _spanning_tree(distances: Floats) -> Iterator[tuple[int, int]]:
    """The edges of a minimum spanning tree, by Prim's method."""
    is_reached = np.arange(len(distances)) == 0
    while not is_reached.all():
        crossing = np.where(is_reached[:, None] & ~is_reached, distances, np.inf)
        one, other = divmod(int(crossing.argmin()), len(distances))
        is_reached[other] = True
        yield one, other
