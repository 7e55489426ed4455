"""What a tree holds, when its rows have weights.

The kernel counts each row once, and has its weight as one more number. Rows of different weights
never share a leaf unless a cap pools them, so a leaf's weighted statistics are its own times its
mean weight. In a tree with no weights, every row has the weight 1.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobweb.engine.accessors import Accessors, Indexes
from cobweb.engine.arrays import (
    Hashes,
    are_mixed,
    mix_bits,
    owners_of,
    owners_of_draws,
    owners_of_rows,
    pooled,
    weighed,
)
from cobweb.kernel.layout import M2, MEAN, NONE, ORIGIN, ROOT, WEIGHT, Ints, Summaries

DRAWS_PER_ROW = 50  # on average; enough to follow fractions of a row
MOST_COUNTED_ROWS = 1_000_000  # in a frequency table; it bounds the memory that judging takes
LARGEST_COUNT = 2**53  # beyond it, every float is whole


class WeightedAccessors(Accessors):
    """The methods of `Hierarchy` that read by weight."""

    _judged: tuple[int, bool] = (NONE, False)  # a revision, and `has_counts` then

    @property
    def is_weighted(self) -> bool:
        return self.weight_position != NONE

    def mean_weights(self, indexes: Indexes) -> Any:
        if not self.is_weighted:
            return np.ones(np.shape(indexes))
        origin = self.store.scales[ORIGIN, self.weight_position]
        return self.store.moments[indexes, MEAN, self.weight_position] + origin

    def weights(self, indexes: Indexes) -> Any:
        """The total weight of each concept's rows."""
        return self.sizes(indexes) * self.mean_weights(indexes)

    def squared_weights(self, indexes: Indexes) -> Any:
        """The sum of the rows' squared weights. A count stands for so many rows of weight 1."""
        weights = self.weights(indexes)
        if not self.is_weighted or self.has_counts:
            return weights
        spread = self.store.moments[indexes, M2, self.weight_position]
        return weights * self.mean_weights(indexes) + spread

    def effective_sizes(self, indexes: Indexes) -> Any:
        """Weights that add up, over the tree, to the effective number of rows (Kish, 1965)."""
        return self.weights(indexes) * (self.weights(ROOT) / self.squared_weights(ROOT))

    def leaves_under(self, index: int) -> Ints:
        """In preorder."""
        by_row = self.sample(self.rows, index)
        return np.extract(np.diff(by_row, prepend=NONE), by_row)

    def weighted_total(self, leaves: Ints) -> Summaries:
        """One summary of these leaves, whose sizes and counts are sums of weights."""
        summaries = weighed(self.summaries(leaves), self.mean_weights(leaves))
        return pooled(summaries, np.zeros(len(leaves), np.int64), 1)

    def balanced_summaries(self, indexes: Ints, needed: Ints | None = None) -> Summaries:
        """Each concept's statistics by weight, scaled so that its rows add up to their number."""
        if not self.is_weighted or not self.heights(indexes).any():
            return self.summaries(indexes, needed)
        parts = [self.leaves_under(index) if self.heights(index) else [index] for index in indexes]
        leaves = np.concatenate(parts)
        owners = np.repeat(np.arange(len(indexes)), list(map(len, parts)))
        factors = self.mean_weights(leaves) / self.mean_weights(indexes)[owners]
        return pooled(weighed(self.summaries(leaves, needed), factors), owners, len(indexes))

    def effective_root(self) -> Summaries:
        """The summary of all rows by weight, scaled to their effective number."""
        root = self.balanced_summaries(np.array([ROOT]))
        return (
            weighed(root, self.effective_sizes([ROOT]) / root.sizes) if self.is_weighted else root
        )

    def distinct_rows(self, leaves: Ints) -> Summaries:
        """These leaves, with those joined whose rows are equal but for their carried cells.

        Any weights must be counts. A frequency table then gives what its repeated rows would.
        """
        summaries = self.summaries(leaves)
        by_slot = self.store.slot_weight > 0
        by_position = self.store.scales[WEIGHT] > 0
        if self.is_weighted:
            by_position[self.weight_position] = False
            summaries = weighed(summaries, self.mean_weights(leaves))
            summaries = summaries._replace(counts=summaries.counts.astype(np.int64))
        hashes = _salted(_numbers_by_leaf(summaries, by_position)).sum(axis=0)
        values = mix_bits(summaries.slots.astype(np.int64)) * by_slot[summaries.slots]
        np.add.at(hashes, owners_of(summaries.starts), values)
        is_pooled = are_mixed(summaries, by_slot, by_position)  # by a cap, and so like no other
        hashes[is_pooled] = np.flatnonzero(is_pooled)
        _, firsts, labels = np.unique(hashes, return_index=True, return_inverse=True)
        if len(firsts) == len(leaves):
            return summaries
        in_preorder = np.argsort(np.argsort(firsts))
        return pooled(summaries, in_preorder[labels], len(firsts))

    def draw(self, most: int, leaves: Ints) -> Ints:
        """At most this many of these leaves, each as often as its weight calls for."""
        if not self.is_weighted or not np.ptp(self.mean_weights(leaves)):
            return leaves[owners_of_rows(self.sizes(leaves), most)]
        weights = self.weights(leaves)
        if weights.sum() <= most and not (weights % 1).any():
            return leaves[owners_of_rows(weights, most)]
        draws = min(most, DRAWS_PER_ROW * int(self.sizes(leaves).sum()))
        return leaves[owners_of_draws(weights, draws)]

    def weighted_sample(self, most: int, top: int = ROOT) -> Ints:
        """Like `sample`, by weight."""
        if not self.is_weighted:
            return self.sample(most, top)
        return self.draw(most, self.leaves_under(top))

    def effective_sample(self, most: int) -> Ints:
        """The same with no more draws than there are effective rows, so that few come twice."""
        if not self.is_weighted:
            return self.sample(most)
        return self.weighted_sample(min(most, round(self.effective_sizes(ROOT))))

    @property
    def has_counts(self) -> bool:
        """Whether the weights are the counts of a frequency table, and not a survey's weights."""
        if self.is_weighted and self._judged[0] != self.revision:
            self._judged = (self.revision, self._is_frequency_table())
        return self._judged[1]

    @property
    def is_survey(self) -> bool:
        return self.is_weighted and not self.has_counts

    def _is_frequency_table(self) -> bool:
        """Whole weights, on rows that are equal far more seldom than respondents would be."""
        leaves = self.leaves()
        is_too_large = self.rows > MOST_COUNTED_ROWS or self.weights(ROOT) > LARGEST_COUNT
        if is_too_large or not len(leaves) or (self.mean_weights(leaves) % 1).any():
            return False
        summaries = self.summaries(leaves)
        by_slot = self.store.slot_weight > 0
        by_position = self.number_weights > 0
        if are_mixed(summaries, by_slot, by_position).any():  # a cap hides which rows were equal
            return False
        owners = owners_of_rows(summaries.sizes, self.rows)
        numbers = _numbers_by_leaf(summaries, by_position)[:, owners]
        values, slots = _values_by_row(summaries, self.store.slot_feature[summaries.slots])
        # A carried column may be one of the table's dimensions, or only a note on each row.
        return _lacks_equal_rows(np.vstack([values[by_slot[slots]], numbers])) or (
            not by_slot[slots].all() and _lacks_equal_rows(np.vstack([values, numbers]))
        )


def _numbers_by_leaf(leaves: Summaries, is_wanted: NDArray[np.bool_]) -> Hashes:
    """[wanted position, leaf]: hashes of the cells."""
    known, means, _ = leaves.moments[:, :, is_wanted].transpose(1, 2, 0)
    return mix_bits(np.where(known > 0, means + 0.0, np.inf))


def _salted(cells: Hashes) -> Hashes:
    """[column, row]: hashes that differ from column to column, so that a row's may be added up."""
    return mix_bits(cells + np.arange(len(cells), dtype=np.uint64)[:, None])


def _values_by_row(leaves: Summaries, features: Ints) -> tuple[Hashes, Ints]:
    """[counted feature, row]: hashes of the cells; and a slot of each of those features.

    A leaf's rows may differ in their carried cells, which are dealt out among them in turn.
    """
    _, firsts, places = np.unique(features, return_index=True, return_inverse=True)
    owners = owners_of(leaves.starts)
    order = np.lexsort((leaves.slots, places, owners))
    cells = np.repeat(order, leaves.counts[order])
    runs = owners[cells] * len(firsts) + places[cells]
    turns = np.arange(len(cells)) - np.searchsorted(runs, runs)
    sizes = leaves.sizes.astype(np.int64)
    rows = (np.cumsum(sizes) - sizes)[owners[cells]] + turns % sizes[owners[cells]]
    values = np.zeros((len(firsts), sizes.sum()), np.uint64)
    np.add.at(values, (places[cells], rows), mix_bits(leaves.slots[cells].astype(np.int64)))
    return values, leaves.slots[firsts]


def _lacks_equal_rows(cells: Hashes) -> bool:
    """Whether far fewer pairs of rows are equal than chance would give. `cells` is [column, row].

    Of the pairs that agree in all other columns, chance has as many agree in the last one as do
    among all pairs. Unlike a product over the columns, that holds for one-hot columns too.
    """

    def equal_pairs(hashes: Hashes) -> float:
        counts = np.unique(hashes, return_counts=True)[1]
        return float(counts @ (counts - 1)) / 2

    cells = cells[(cells != cells[:, :1]).any(axis=1)]
    if not len(cells):
        return False
    cells = _salted(cells)
    whole = cells.sum(axis=0)
    n_rows = len(whole)
    products = [equal_pairs(whole - column) * equal_pairs(column) for column in cells]
    expected = np.mean(products) / (n_rows * (n_rows - 1) / 2)
    # Three standard errors, or as much as a tiny table can show.
    beyond_chance = min(3 * np.sqrt(expected), n_rows / 8)
    return bool(expected - equal_pairs(whole) > max(beyond_chance, expected / 6))
