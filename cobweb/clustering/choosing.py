"""Choosing the number of groups: the sharpest elbow among those that noise could not give."""

import numpy as np

from cobweb.clustering.criterion import Criterion, xlogx
from cobweb.clustering.partition import settle
from cobweb.clustering.search import ROUNDS, Search
from cobweb.engine import KNOWN, M2, Floats, Summaries
from cobweb.engine.groups import Totals

MOST_GROUPS = 12
CONSIDERED = MOST_GROUPS + 2  # an elbow is judged by what comes after it
OVERSHOOT = 32


def scores_by_k(search: Search, start: Summaries) -> dict[int, float]:
    """For each k: how many times more the k-th group helps than any later one.

    Help is the fall in log loss. Scores lean toward fewer groups, which decides where there is no
    clear elbow. A k that noise could match scores 0, and if all do, 1 wins.
    """
    losses, real = np.full(CONSIDERED, np.inf), np.zeros(CONSIDERED, bool)
    for rough in search.shrinking(start, 1):
        if (k := len(rough.totals.sizes)) <= CONSIDERED:
            partition = settle(search.criterion, search.pieces, rough.totals, ROUNDS)
            losses[k - 1] = partition.loss
            real[k - 1] = _beats_noise(search.criterion, partition.totals)
    falls = _falls(losses, search.summaries.sizes.sum())
    scores = {
        k: float(falls[k - 1] / max(falls[k:].max(), 1e-3) * real[k - 1] * (2 / k) ** 0.25)
        for k in range(2, min(MOST_GROUPS, search.pieces.length) + 1)
    }
    return {1: float(not any(scores.values()))} | scores


def _falls(losses: Floats, rows: float) -> Floats:
    """At k - 1, how far the log of the loss falls from k - 1 groups to k."""
    # With nearly as many groups as rows the loss must vanish, which says nothing of the rows.
    freedom = rows - np.arange(1, len(losses) + 1)
    losses = np.where(freedom >= rows / 2, losses / np.maximum(freedom, 1), np.inf)
    if not 0 < losses[0] < np.inf:
        return np.zeros(len(losses))
    logs = np.log(np.maximum(np.minimum.accumulate(losses), 0) + 1e-4 * losses[0])
    return np.asarray(-np.diff(logs, prepend=logs[0]))


def _beats_noise(criterion: Criterion, totals: Totals) -> bool:
    """Whether the groups tell more about the columns than it takes to name a row's group.

    With independent columns they cannot, nor by slicing an even or a normal spread of numbers.
    Each column is first charged for the parameters that the groups add.
    """
    sizes = totals.sizes[totals.sizes > 0]
    rows, added = sizes.sum(), len(sizes) - 1

    def spread_of(counts: Floats) -> Floats:
        known = criterion.by_column(counts)
        return np.asarray((xlogx(known) - criterion.by_column(xlogx(counts))).sum(axis=1))

    overall = totals.counts.sum(axis=1, keepdims=True)
    values = criterion.by_column(np.sign(overall))[:, 0]
    nominal = spread_of(overall) - spread_of(totals.counts) - added * np.maximum(values - 1, 0)

    varies = (criterion.number_weight > 0) & (criterion.moments[M2] > 0)
    within = totals.moments[:, M2, varies].sum(axis=0) / criterion.moments[M2, varies]
    numeric = -criterion.moments[KNOWN, varies] * np.log(within + 1e-4) / 2 - 3 * added

    whole, within = criterion.moments[None, KNOWN], totals.moments[:, KNOWN]
    apart = criterion.apartness(whole)[0] - criterion.apartness(within).sum(axis=0) - added

    told = np.maximum(np.concatenate([nominal, numeric, apart[varies]]), 0).sum()
    naming = xlogx(rows) - xlogx(sizes).sum()
    return bool(told > 1.02 * naming + 1.5 * np.sqrt(rows))
