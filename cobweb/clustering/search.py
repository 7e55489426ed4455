"""Finding good groups among a few thousand concepts that together cover the tree."""

import heapq
from collections.abc import Iterator

import numpy as np

from cobweb.clustering.criterion import Criterion
from cobweb.clustering.partition import Partition, Pieces, settle
from cobweb.engine import ROOT, Floats, Hierarchy, Ints, Summaries
from cobweb.engine.arrays import picked, renumbered
from cobweb.engine.groups import Totals, add_up, losses_of

FRONTIER = 3000  # concepts; a tree with fewer leaves is searched leaf by leaf
SEARCHED_VALUES = 10_000  # rarer values wait for the last rounds
OVERSHOOTS = (2, 4)  # the tree is first cut into this many times k groups
RESTARTS = 10
RESTARTED_GROUPS = 64  # beyond this many groups, restarts cost much and rarely win
CANDIDATES = 256
ROUNDS = 30


class Search:
    """Pieces to be grouped, with the ways of starting."""

    def __init__(self, criterion: Criterion, summaries: Summaries, seed: int) -> None:
        counts = criterion.slot_counts * (criterion.feature_weight[criterion.slot_feature] > 0)
        too_rare = np.sort(counts)[-SEARCHED_VALUES] if len(counts) > SEARCHED_VALUES else 0
        kept = np.concatenate([[0], np.flatnonzero(counts > too_rare)])
        self._new_slots = np.zeros(len(counts), np.int32)
        self._new_slots[kept] = np.arange(len(kept))
        self.criterion = criterion.restricted(kept)
        self.summaries = renumbered(summaries, self._new_slots)
        self.pieces = Pieces.of(self.summaries)
        self.seed = seed

    def shrinking(self, start: Summaries, least: int) -> Iterator[Partition]:
        """Partitions from `start` down to `least` groups, dropping those least missed."""
        totals = self.criterion.totals(renumbered(start, self._new_slots))
        while True:
            partition = settle(self.criterion, self.pieces, totals, rounds=2)
            yield partition
            groups = len(totals.sizes)
            if groups <= least:
                return
            dropped = max(1, (groups - least) // 4 if groups > 32 else 1)
            totals = self._without(partition, dropped)

    def best(self, starts: list[Summaries], k: int) -> Partition:
        """The best of several partitions into k groups that no move of one piece improves."""
        tries = []
        for start in starts:
            for partition in self.shrinking(start, k):
                last = partition
            tries.append(last.totals)
        if k <= RESTARTED_GROUPS:
            tries += self._scattered(k)
        settled = (settle(self.criterion, self.pieces, totals, ROUNDS) for totals in tries)
        # Guesses favour halving a large group over keeping a small one; entropy does so less.
        return min(
            settled, key=lambda found: np.float32(self.criterion.entropy(found.totals)).item()
        )

    def _without(self, partition: Partition, dropped: int) -> Totals:
        losses = losses_of(self.summaries, partition.centres)
        two_best = np.partition(losses, 1, axis=1)[:, :2]
        regret = (two_best[:, 1] - two_best[:, 0]) * self.summaries.sizes
        missed = np.bincount(partition.labels, regret, losses.shape[1])
        kept = np.sort(np.argsort(missed, kind="stable")[dropped:])
        totals = self.criterion.no_totals(len(kept))
        add_up(self.summaries, losses[:, kept].argmin(axis=1), totals)
        return totals

    def _scattered(self, k: int) -> Iterator[Totals]:
        """Starts from k pieces that lie far apart, as in greedy k-means++."""
        rng, sizes = np.random.default_rng(self.seed), self.summaries.sizes
        pool = rng.choice(len(sizes), min(CANDIDATES, len(sizes)), False, sizes / sizes.sum())
        centres = self.criterion.centres(self.criterion.totals(picked(self.summaries, pool)))
        losses: Floats = np.ascontiguousarray(losses_of(self.summaries, centres).T)
        own = losses[np.arange(len(pool)), pool]
        for _ in range(RESTARTS):
            chosen = [int(rng.integers(len(pool)))]
            nearest = losses[chosen[0]]
            while len(chosen) < k:
                odds = np.cumsum(np.maximum(nearest[pool] - own, 1e-300))
                drawn = np.searchsorted(odds, rng.random(3) * odds[-1])
                chosen.append(
                    drawn[(np.minimum(losses[drawn], nearest) * sizes).sum(axis=1).argmin()]
                )
                nearest = np.minimum(nearest, losses[chosen[-1]])
            totals = self.criterion.no_totals(k)
            add_up(self.summaries, losses[chosen].argmin(axis=0), totals)
            yield totals


def frontier(hierarchy: Hierarchy, size: int) -> Ints:
    """At least `size` concepts that cover the tree, or its leaves; the most mixed are opened."""
    if len(hierarchy) <= size:
        return hierarchy.leaves()
    leaves: list[int] = []
    queue = [(0.0, 0, ROOT)]
    while queue and len(queue) + len(leaves) < size:
        children = np.array(hierarchy.children(heapq.heappop(queue)[2]))
        for child, amount in zip(children, hierarchy.mixedness(children), strict=True):
            if hierarchy.heights(child) == 0:
                leaves.append(child)
            else:
                rank = -float(np.float32(amount)), int(hierarchy.ids(child))
                heapq.heappush(queue, (*rank, child))
    return np.array([*leaves, *(index for _, _, index in queue)])
