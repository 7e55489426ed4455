"""Scoring summaries against the groups of a mixture, adding them up by group, and k-means."""

import numpy as np

from cobweb.kernel import kmeans, mixture
from cobweb.kernel.layout import Floats, Ints, Summaries
from cobweb.kernel.mixture import ComponentParams, MixtureScratch, SufficientStats, accumulate_stats

__all__ = [
    "ComponentParams",
    "SufficientStats",
    "accumulate_stats",
    "k_means",
    "losses_of",
    "resp_of",
    "scattered",
]


def losses_of(summaries: Summaries, centres: ComponentParams) -> Floats:
    """[summary, group]: the mean loss of the summary's rows."""
    losses = np.empty((len(summaries.sizes), len(centres.base)))
    factors, columns = centres.loadings.shape
    known, leverage, gaps = np.zeros((3, columns))
    scratch = MixtureScratch(known, np.empty((factors, columns + factors)), leverage, gaps)
    mixture.write_losses(summaries, centres, scratch, losses)
    return losses


def resp_of(losses: Floats) -> tuple[Floats, Floats]:
    """[row, group]: the chances of the groups; and each row's loss under all of them."""
    shares = np.empty(losses.shape)
    overall = np.empty(len(losses))
    mixture.write_resp(losses, shares, overall)
    return shares, overall


def scattered(points: Floats, sizes: Floats, dice: Floats) -> Floats:
    """[centre, axis]: points far apart, one for each row of dice. Points are [axis, point]."""
    centres = np.empty((len(dice), len(points)))
    kmeans.kmeans_plusplus(points, sizes, dice, centres, np.empty((2, len(sizes))))
    return centres


def k_means(points: Floats, sizes: Floats, centres: Floats, rounds: int) -> Ints:
    """Each point's centre. The centres move to their points."""
    labels = np.zeros(len(sizes), np.int64)
    work = np.empty((3, max(len(sizes), len(centres))))
    kmeans.lloyd(points, sizes, centres, rounds, labels, work)
    return labels
