"""How well each group comes back when the rows are resampled (Hennig, 2007)."""

import numpy as np

from cobweb.engine import Floats, Ints, Summaries
from cobweb.engine.arrays import sums
from cobweb.mixture.model import likeliest
from cobweb.mixture.search import Search

RESAMPLES = 8
DRAWS = 4


def stability_of(search: Search, concepts: Summaries, labels: Ints, k: int) -> Floats:
    """By label of the pieces: its mean overlap with the most similar group that is found afresh.

    The overlap of two groups is the rows in both over the rows in either.
    """
    if k == 1:
        return np.ones(1)
    rng = np.random.default_rng(search.seed)
    pieces = search.fitter.pieces
    overlaps = []
    for _ in range(RESAMPLES):
        rows = rng.multinomial(round(search.fitter.rows), pieces.rows / pieces.rows.sum())
        again = search.reweighted(rows.astype(np.float64) + 1e-6, int(rng.integers(2**32))).best(
            k, concepts, DRAWS
        )
        found = likeliest(again.mixture.limited_losses(pieces.summaries, search.fitter.answers))
        both = sums(labels * k + found, pieces.rows, k * k).reshape(k, k)
        either = both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both
        overlaps.append((both / np.maximum(either, 1e-9)).max(axis=1))
    return np.asarray(np.mean(overlaps, axis=0))
