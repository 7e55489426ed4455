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

    order = drawing_order(em.sample.rows, em.one_group().losses)
    return stability_by(found_in, em.sample.rows, order, labels, k, seed)


def drawing_order(rows: Floats, losses: Floats) -> Ints:
    """An order of the leaves by their own figures, so that the tree's shape decides no draw."""
    return np.lexsort((losses, rows.round(6)))


def stability_by(
    found_in: Callable[[Floats], Ints], rows: Floats, order: Ints, labels: Ints, k: int, seed: int
) -> Floats:
    """By label: its mean overlap with the most similar group that is found in resampled rows.

    The overlap of two groups is Jaccard's: the rows in both over the rows in either.
    """
    if k == 1:
        return np.ones(1)
    rng = np.random.default_rng(seed)
    overlaps = []
    for _ in range(RESAMPLES):
        drawn = np.empty(len(rows))
        drawn[order] = rng.multinomial(round(rows.sum()), (rows[order] / rows.sum()))
        found = found_in(drawn + 1e-6)
        both = sums(labels * k + found, rows, k * k).reshape(k, k)
        either = both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both
        overlaps.append((both / np.maximum(either, 1e-9)).max(axis=1))
    return np.asarray(np.mean(overlaps, axis=0))
