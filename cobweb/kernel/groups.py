"""Scoring summaries against flat groups, and adding them up by group."""

from typing import NamedTuple

from cobweb.kernel.compiler.decorators import entry
from cobweb.kernel.layout import KNOWN, M2, MEAN, Floats, Ints, Summaries
from cobweb.kernel.moments import add_moments


class Totals(NamedTuple):
    sizes: Floats  # by group
    counts: Floats  # [slot, group]
    moments: Floats  # [group, KNOWN | MEAN | M2, numeric column]


class Centres(NamedTuple):
    """A row's loss in a group is the sum of these parts. The group is the last axis of each."""

    base: Floats
    by_slot: Floats
    by_number: Floats  # for each known number
    means: Floats
    steepness: Floats  # times a known number's squared distance from the mean


@entry
def write_losses(summaries: Summaries, centres: Centres, losses: Floats) -> None:
    """Write [summary, group]: the mean loss of the summary's rows in the group."""
    for turn in range(len(summaries.sizes)):
        size, loss, moments = summaries.sizes[turn], losses[turn], summaries.moments[turn]
        for group in range(len(loss)):
            loss[group] = centres.base[group] * size
        for cell in range(summaries.starts[turn], summaries.starts[turn + 1]):
            by_group, count = centres.by_slot[summaries.slots[cell]], float(summaries.counts[cell])
            for group in range(len(loss)):
                loss[group] += by_group[group] * count
        for column in range(moments.shape[1]):
            for group in range(len(loss)):
                loss[group] += centres.by_number[column, group] * moments[KNOWN, column]
        for group in range(len(loss)):
            loss[group] /= size
        for column in range(moments.shape[1]):
            share, mean = moments[KNOWN, column] / size, moments[MEAN, column]
            variance = moments[M2, column] / size
            for group in range(len(loss)):
                gap = mean - centres.means[column, group]
                loss[group] += centres.steepness[column, group] * (share * gap * gap + variance)


@entry
def add_up(summaries: Summaries, labels: Ints, totals: Totals) -> None:
    for turn in range(len(labels)):
        group = labels[turn]
        totals.sizes[group] += summaries.sizes[turn]
        for cell in range(summaries.starts[turn], summaries.starts[turn + 1]):
            totals.counts[summaries.slots[cell], group] += summaries.counts[cell]
        add_moments(totals.moments[group], summaries.moments[turn])
