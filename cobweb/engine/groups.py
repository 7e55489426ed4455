"""Scoring summaries against flat groups, and adding them up by group."""

import numpy as np

from cobweb.kernel.groups import Centres, Totals, add_up, write_losses
from cobweb.kernel.layout import Floats, Summaries

__all__ = ["Centres", "Totals", "add_up", "losses_of"]


def losses_of(summaries: Summaries, centres: Centres) -> Floats:
    """[summary, group]: the mean loss of the summary's rows."""
    losses = np.empty((len(summaries.sizes), len(centres.base)))
    write_losses(summaries, centres, losses)
    return losses
