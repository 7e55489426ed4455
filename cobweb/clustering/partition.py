"""Moving pieces of the tree to their best group until few move."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cobweb.clustering.criterion import Criterion
from cobweb.engine import Floats, Ints, Summaries
from cobweb.engine.arrays import picked
from cobweb.engine.groups import Centres, Totals, add_up, losses_of

LEAST_IMPROVEMENT = 1e-4
_BLOCK_LOSSES = 1 << 19


class Pieces(NamedTuple):
    """Summaries that may be too many to hold at once."""

    length: int
    fetch: Callable[[slice | Ints], Summaries]

    @classmethod
    def of(cls, summaries: Summaries) -> "Pieces":
        return cls(len(summaries.sizes), lambda selection: picked(summaries, selection))


class Partition(NamedTuple):
    centres: Centres
    labels: Ints  # by piece: its best group under `centres`
    losses: Floats  # by piece: its mean loss there
    totals: Totals  # of the pieces with each label
    loss: float  # over all rows


def settle(criterion: Criterion, pieces: Pieces, totals: Totals, rounds: int) -> Partition:
    """Improve groups for at most this many rounds, and more while an empty one can be filled."""
    partition, refills = _sweep(criterion, pieces, totals), 2 * len(totals.sizes)
    while True:
        refilled = _refilled(criterion, pieces, partition) if refills else None
        if refilled is None and rounds <= 1:
            return partition
        earlier = partition.loss
        partition = _sweep(criterion, pieces, refilled or partition.totals)
        if refilled is not None:
            refills -= 1
        else:
            rounds = 0 if partition.loss >= earlier * (1 - LEAST_IMPROVEMENT) else rounds - 1


def _sweep(criterion: Criterion, pieces: Pieces, totals: Totals) -> Partition:
    groups = len(totals.sizes)
    centres, new_totals = criterion.centres(totals), criterion.no_totals(groups)
    labels, losses, loss = np.empty(pieces.length, np.int64), np.empty(pieces.length), 0.0
    step = max(1, _BLOCK_LOSSES // (groups + criterion.moments.size))
    for start in range(0, pieces.length, step):
        block = slice(start, start + step)
        summaries = pieces.fetch(block)
        by_group = losses_of(summaries, centres)
        labels[block] = by_group.argmin(axis=1)
        losses[block] = by_group[np.arange(len(by_group)), labels[block]]
        add_up(summaries, labels[block], new_totals)
        loss += float((losses[block] * summaries.sizes).sum())
    return Partition(centres, labels, losses, new_totals, loss)


def _refilled(criterion: Criterion, pieces: Pieces, partition: Partition) -> Totals | None:
    """Totals in which empty groups start from the worst-fitting pieces, if there are both.

    A piece fits a group made from itself better than any other, so it will move there.
    """
    empty = np.flatnonzero(partition.totals.sizes == 0)
    if len(empty) == 0:
        return None
    shared = np.bincount(partition.labels)[partition.labels] > 1
    misfits = np.flatnonzero(shared & (partition.losses > 0))
    if len(misfits) == 0:
        return None
    worst = misfits[np.argsort(-partition.losses[misfits], kind="stable")[: len(empty)]]
    seeds, empty = criterion.totals(pieces.fetch(worst)), empty[: len(worst)]
    totals = Totals(*(array.copy() for array in partition.totals))
    totals.sizes[empty], totals.counts[:, empty], totals.moments[empty] = seeds
    return totals
