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
]


def losses_of(summaries: Summaries, params: ComponentParams) -> Floats:
    """[summary, group]: the mean loss of the summary's rows."""
    losses = np.empty((len(summaries.sizes), len(params.base)))
    factors, columns = params.loadings.shape
    scratch = MixtureScratch(
        known=np.zeros(columns),
        basis=np.empty((factors, columns + factors)),
        leverage=np.zeros(columns),
        gaps=np.zeros(columns),
    )
    mixture.write_losses(summaries, params, scratch, losses)
    return losses


def resp_of(losses: Floats) -> tuple[Floats, Floats]:
    """P(group | row) as [row, group], and each row's loss under the whole mixture."""
    resp = np.empty(losses.shape)
    overall = np.empty(len(losses))
    mixture.write_resp(losses, resp, overall)
    return resp, overall


def k_means(points: Floats, sizes: Floats, centres: Floats, rounds: int) -> Ints:
    """Run k-means from these centres, which it moves, and return each point's label."""
    labels = np.zeros(len(sizes), np.int64)
    work = np.empty((3, max(len(sizes), len(centres))))
    kmeans.lloyd(points, sizes, centres, rounds, labels, work)
    return labels
