"""How well each group comes back when the rows are resampled (Hennig, 2007)."""

from collections.abc import Callable

import numpy as np

from cobweb.engine import Floats, Ints
from cobweb.engine.arrays import sums
from cobweb.mixture.em import Fit
from cobweb.mixture.model import likeliest
from cobweb.mixture.search import Search

RESAMPLES = 8


def stability_of(
    search: Search, fit: Callable[[Search, int], Fit], labels: Ints, k: int, seed: int
) -> Floats:
    """By label of the sample: how well it comes back when a mixture is fitted afresh."""
    em = search.em

    def found_in(rows: Floats) -> Ints:
        again = fit(search.reweighted(rows), k)
        return likeliest(again.mixture.bounded_losses(em.sample.summaries, em.answers))

    return stability_by(found_in, em.sample.rows, labels, k, seed)


def stability_by(
    found_in: Callable[[Floats], Ints], rows: Floats, labels: Ints, k: int, seed: int
) -> Floats:
    """By label: its mean overlap with the most similar group that is found in resampled rows.

    The overlap of two groups is Jaccard's: the rows in both over the rows in either.
    """
    if k == 1:
        return np.ones(1)
    rng = np.random.default_rng(seed)
    overlaps = []
    for _ in range(RESAMPLES):
        drawn = rng.multinomial(round(rows.sum()), rows / rows.sum())
        found = found_in(drawn.astype(np.float64) + 1e-6)
        both = sums(labels * k + found, rows, k * k).reshape(k, k)
        either = both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both
        overlaps.append((both / np.maximum(either, 1e-9)).max(axis=1))
    return np.asarray(np.mean(overlaps, axis=0))
