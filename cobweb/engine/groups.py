"""Scoring summaries against the groups of a mixture, adding them up by group, and k-means."""

import numpy as np

from cobweb.kernel import centroids, groups
from cobweb.kernel.groups import Centres, Scratch, Totals, add_up
from cobweb.kernel.layout import Floats, Ints, Summaries

__all__ = ["Centres", "Totals", "add_up", "k_means", "losses_of", "scattered", "shares_of"]


def losses_of(summaries: Summaries, centres: Centres) -> Floats:
    """[summary, group]: the mean loss of the summary's rows."""
    losses = np.empty((len(summaries.sizes), len(centres.base)))
    factors, columns = centres.loadings.shape
    known, leverage, gaps = np.zeros((3, columns))
    scratch = Scratch(known, np.empty((factors, columns + factors)), leverage, gaps)
    groups.write_losses(summaries, centres, scratch, losses)
    return losses


def shares_of(losses: Floats) -> tuple[Floats, Floats]:
    """[row, group]: the chances of the groups; and each row's loss under all of them."""
    shares, overall = np.empty(losses.shape), np.empty(len(losses))
    groups.write_shares(losses, shares, overall)
    return shares, overall


def scattered(points: Floats, sizes: Floats, dice: Floats) -> Floats:
    """[centre, axis]: points far apart, one for each row of dice. Points are [axis, point]."""
    centres = np.empty((len(dice), len(points)))
    centroids.scatter(points, sizes, dice, centres, np.empty((2, len(sizes))))
    return centres


def k_means(points: Floats, sizes: Floats, centres: Floats, rounds: int) -> Ints:
    """Each point's centre. The centres move to their points."""
    labels, work = np.zeros(len(sizes), np.int64), np.empty((3, max(len(sizes), len(centres))))
    centroids.settle(points, sizes, centres, rounds, labels, work)
    return labels
