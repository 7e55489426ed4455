"""Choosing the number of groups: the sharpest elbow among those that noise would not give."""

import numpy as np

from ..kernel.layout import KNOWN, M2, MEAN, Floats, Summaries
from ..pooling import picked, starts_of
from .criterion import Criterion
from .partition import settle
from .search import ROUNDS, Search

MOST_GROUPS = 12
CONSIDERED = MOST_GROUPS + 2  # an elbow is judged by what comes after it
OVERSHOOT = 32
NOISE_ROWS = 1000
NOISE_MARGIN = 1.1  # groups must beat those of noise by this factor, plus 1.5 / √rows


def scores_by_k(search: Search, start: Summaries) -> dict[int, float]:
    """For each k: how many times more the k-th group helps than any later one.

    Help is the fall in log loss. A k that does no better than noise scores 0, and if all do, 1 wins.
    """
    rows = int(search.summaries.sizes.sum())
    falls = _falls(search, start)
    noise = _noise(search.criterion, min(rows, NOISE_ROWS), rows, search.seed)
    noise_search = Search(search.criterion, noise, search.seed)
    noise_falls = _falls(noise_search, picked(noise, slice(OVERSHOOT)))
    real = falls.cumsum() > noise_falls.cumsum() * (NOISE_MARGIN + 1.5 / np.sqrt(rows))
    scores = {
        k: float(falls[k - 1] / max(falls[k:].max(), 1e-3) * real[k - 1])
        for k in range(2, min(MOST_GROUPS, search.pieces.length) + 1)
    }
    return {1: float(not any(scores.values()))} | scores


def _falls(search: Search, start: Summaries) -> Floats:
    """At k - 1, how far the log of the loss falls from k - 1 groups to k."""
    losses = np.full(CONSIDERED, np.inf)
    for partition in search.shrinking(start, 1):
        if (k := len(partition.totals.sizes)) <= CONSIDERED:
            losses[k - 1] = settle(search.criterion, search.pieces, partition.totals, ROUNDS).loss
    # With nearly as many groups as rows the loss must vanish, which says nothing of the rows.
    rows = search.summaries.sizes.sum()
    freedom = rows - np.arange(1, CONSIDERED + 1)
    losses = np.where(freedom >= rows / 2, losses / np.maximum(freedom, 1), np.inf)
    if not 0 < losses[0] < np.inf:
        return np.zeros(CONSIDERED)
    logs = np.log(np.maximum(np.minimum.accumulate(losses), 0) + 1e-4 * losses[0])
    return -np.diff(logs, prepend=logs[0])


def _noise(criterion: Criterion, length: int, rows: int, seed: int) -> Summaries:
    """Rows with independent columns: the same shares of values, and numbers spread evenly.

    No shape with a single peak splits better than an even one.
    """
    rng = np.random.default_rng(seed)
    order = np.argsort(criterion.slot_column, kind="stable")
    owners, slots = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for column in np.split(order, np.flatnonzero(np.diff(criterion.slot_column[order])) + 1):
        shares = criterion.slot_counts[column].cumsum() / rows
        drawn = np.searchsorted(shares, (rng.permutation(length) + rng.random()) / length, "right")
        owners.append(np.flatnonzero(drawn < len(column)))
        slots.append(column[drawn[owners[-1]]])
    by_row = np.argsort(np.concatenate(owners), kind="stable")

    overall = criterion.moments
    moments = np.zeros((length, *overall.shape))
    shape = moments[:, KNOWN].shape
    moments[:, KNOWN] = rng.random(shape) * rows < overall[KNOWN]
    evenly = rng.permuted(np.broadcast_to(np.linspace(-1, 1, length)[:, None], shape), axis=0)
    reach = np.sqrt(3 * overall[M2] / np.maximum(overall[KNOWN], 1))
    moments[:, MEAN] = (overall[MEAN] + reach * evenly) * moments[:, KNOWN]
    return Summaries(
        sizes=np.ones(length),
        starts=starts_of(np.concatenate(owners), length),
        slots=np.concatenate(slots)[by_row].astype(np.int32),
        counts=np.ones(len(by_row), np.int64),
        moments=moments,
    )
