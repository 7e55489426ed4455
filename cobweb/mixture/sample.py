"""The leaves among which the groups are searched for."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, MEAN, Floats, Hierarchy, Ints, Summaries
from cobweb.engine.arrays import evenly, owners_of_draws, owners_of_rows, picked

SEARCHED_ROWS = 3000


class LeafSample(NamedTuple):
    summaries: Summaries
    rows: Floats  # that each leaf stands for; with survey weights, effective ones

    @property
    def known(self) -> Floats:
        """[leaf, position]: the share of its rows that have the number."""
        return self.summaries.moments[:, KNOWN] / self.summaries.sizes[:, None]

    @property
    def means(self) -> Floats:
        return self.summaries.moments[:, MEAN]

    def subset(self, places: Ints) -> "LeafSample":
        return LeafSample(picked(self.summaries, places), self.rows[places])


def sample_leaves(
    hierarchy: Hierarchy, leaves: Ints, k: int, most: int = SEARCHED_ROWS
) -> LeafSample:
    """The distinct rows of a small tree. Of a large one, the leaves of evenly spread rows."""
    most = max(most, 4 * k)
    if hierarchy.has_counts or (len(leaves) <= most and not hierarchy.is_weighted):
        distinct = hierarchy.distinct_rows(leaves)
        places, rows = _spread(distinct.sizes, k, most, owners_of_rows)
        return LeafSample(picked(distinct, places), rows)
    draw = owners_of_draws if hierarchy.is_weighted else owners_of_rows
    places, rows = _spread(hierarchy.effective_sizes(leaves), k, most, draw)
    if hierarchy.is_weighted and len(leaves) > most:
        # A heavy row that is drawn several times is still one observation.
        rows *= most / (rows @ np.maximum(rows / hierarchy.sizes(leaves[places]), 1))
    return LeafSample(hierarchy.summaries(leaves[places]), rows)


def _spread(
    sizes: Floats, k: int, most: int, draw: Callable[[Floats, int], Ints]
) -> tuple[Ints, Floats]:
    """The places of some leaves of these sizes, and the rows that each stands for."""
    if len(sizes) <= most:
        return np.arange(len(sizes)), sizes * min(1, most / sizes.sum())
    places, times = np.unique(draw(sizes, most), return_counts=True)
    if len(places) >= 2 * k:
        return places, times.astype(float)
    places = np.union1d(places, evenly(len(sizes), 2 * k))  # a few leaves hold nearly all the rows
    return places, sizes[places] * most / sizes[places].sum()
