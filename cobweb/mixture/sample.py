"""The leaves among which the groups are searched for."""

from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, MEAN, ROOT, Floats, Hierarchy, Ints, Summaries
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
    """All the leaves of a small tree. Of a large one, those of rows evenly spread through it."""
    most = max(most, 4 * k)
    sizes = hierarchy.effective_sizes(leaves)
    if len(leaves) <= most:
        share = min(1, most / hierarchy.effective_sizes(ROOT))
        return LeafSample(hierarchy.summaries(leaves), sizes * share)
    draw = owners_of_draws if hierarchy.is_weighted else owners_of_rows
    places, times = np.unique(draw(sizes, most), return_counts=True)
    rows = times.astype(float)
    if len(places) < 2 * k:  # a few leaves hold nearly all the rows
        places = np.union1d(places, evenly(len(leaves), 2 * k))
        rows = sizes[places] * most / sizes[places].sum()
    if hierarchy.is_weighted and not hierarchy.has_counts:
        # A heavy row that is drawn several times is still one observation.
        rows *= most / (rows @ np.maximum(rows / hierarchy.sizes(leaves[places]), 1))
    return LeafSample(hierarchy.summaries(leaves[places]), rows)
