"""Scoring summaries against the groups of a mixture, and adding them up by group."""

import math
from typing import NamedTuple

from cobweb.kernel.jit.decorators import entry, inline, routine
from cobweb.kernel.layout import KNOWN, M2, MEAN, Floats, Summaries

NEGLIGIBLE = 12.0  # nats behind the best group, beyond which a group gets no share


class SufficientStats(NamedTuple):
    sizes: Floats  # by group
    counts: Floats  # [slot, group]
    moments: Floats  # [group, KNOWN | MEAN | M2, numeric column]


class ComponentParams(NamedTuple):
    """A row's loss in a group is the sum of these parts, less what the factors explain."""

    base: Floats  # by group
    by_slot: Floats  # [slot, group]
    by_number: Floats  # [group, numeric column]: for each known number
    means: Floats  # [group, numeric column]
    half_precision: Floats  # the same: times a known number's squared distance from the mean
    scales: Floats  # the same: 1 / the spread that the factors leave unexplained
    loadings: Floats  # [factor, numeric column], in units of that spread


class MixtureScratch(NamedTuple):
    """What `write_losses` keeps for the columns that the latest summary knows."""

    known: Floats  # by numeric column: the share of the summary's rows
    basis: Floats  # [factor, numeric column and then factor]
    leverage: Floats  # by numeric column: the part of its own distance that the factors explain
    gaps: Floats  # by numeric column


@entry
def write_losses(
    summaries: Summaries, centres: ComponentParams, scratch: MixtureScratch, losses: Floats
) -> None:
    """Write [summary, group]: the mean loss of the summary's rows in the group."""
    known, basis, leverage, gaps = scratch
    groups, columns = centres.means.shape
    widening = 0.0
    for turn in range(len(summaries.sizes)):
        each = 1 / summaries.sizes[turn]
        loss = losses[turn]
        moments = summaries.moments[turn]
        for group in range(groups):
            loss[group] = centres.base[group]
        for cell in range(summaries.starts[turn], summaries.starts[turn + 1]):
            slot = summaries.slots[cell]
            share = summaries.counts[cell] * each
            for group in range(groups):
                loss[group] += centres.by_slot[slot, group] * share
        if columns == 0:
            continue
        has_changed = turn == 0
        for column in range(columns):
            share = moments[KNOWN, column] * each
            has_changed |= share != known[column]
            known[column] = share
        if has_changed:
            widening = _condition(centres.loadings, scratch)
        for group in range(groups):
            total = widening
            for column in range(columns):
                gap = moments[MEAN, column] - centres.means[group, column]
                scale = centres.scales[group, column]
                spread = moments[M2, column] * each
                squares = known[column] * gap * gap + spread
                total += known[column] * centres.by_number[group, column]
                total += centres.half_precision[group, column] * squares
                total -= leverage[column] * (scale * spread) * scale / 2
                gaps[column] = gap * scale
            for factor in range(len(basis)):
                total -= _dot(basis, factor, gaps) ** 2 / 2
            loss[group] += total


@routine
def _condition(loadings: Floats, scratch: MixtureScratch) -> float:
    """Leave the holes out of the factors, and return half the log determinant that these add.

    By Woodbury's identity, the rest is a projection onto the rows of [loadings, identity],
    which Gram and Schmidt make orthonormal.
    """
    known, basis, leverage, _ = scratch
    factors, columns = loadings.shape
    widening = 0.0
    for factor in range(factors):
        for column in range(columns):
            basis[factor, column] = loadings[factor, column] * math.sqrt(known[column])
        for other in range(factors):
            basis[factor, columns + other] = other == factor
        for earlier in range(factor):
            overlap = _dot(basis, earlier, basis[factor])
            for place in range(columns + factors):
                basis[factor, place] -= overlap * basis[earlier, place]
        length = math.sqrt(_dot(basis, factor, basis[factor]))
        for place in range(columns + factors):
            basis[factor, place] /= length
        widening += math.log(length)
    for column in range(columns):
        leverage[column] = 0.0
        root = math.sqrt(known[column])
        for factor in range(factors):
            leverage[column] += basis[factor, column] ** 2
            basis[factor, column] *= root
    return widening


@inline
def _dot(matrix: Floats, row: int, vector: Floats) -> float:
    total = 0.0
    for place in range(len(vector)):
        total += matrix[row, place] * vector[place]
    return total


@entry
def write_resp(losses: Floats, shares: Floats, overall: Floats) -> None:
    """Write the chances of the groups for each row of losses, and its loss under all of them."""
    groups = losses.shape[1]
    for turn in range(len(losses)):
        least = math.inf
        total = 0.0
        for group in range(groups):
            least = min(least, losses[turn, group])
        for group in range(groups):
            behind = losses[turn, group] - least
            shares[turn, group] = math.exp(-behind) if behind < NEGLIGIBLE else 0.0
            total += shares[turn, group]
        for group in range(groups):
            shares[turn, group] /= total
        overall[turn] = least - math.log(total)


@entry
def accumulate_stats(summaries: Summaries, shares: Floats, totals: SufficientStats) -> None:
    """Add to each group its share, [summary, group], of each summary."""
    for turn in range(len(shares)):
        moments = summaries.moments[turn]
        for cell in range(summaries.starts[turn], summaries.starts[turn + 1]):
            slot = summaries.slots[cell]
            count = float(summaries.counts[cell])
            for group in range(len(totals.sizes)):
                totals.counts[slot, group] += shares[turn, group] * count
        for group in range(len(totals.sizes)):
            share = shares[turn, group]
            target = totals.moments[group]
            if share == 0:
                continue
            totals.sizes[group] += share * summaries.sizes[turn]
            for column in range(moments.shape[1]):
                added = share * moments[KNOWN, column]
                had = target[KNOWN, column]
                gap = moments[MEAN, column] - target[MEAN, column]
                part = added / max(had + added, 1e-300)
                target[M2, column] += share * moments[M2, column] + gap * gap * had * part
                target[MEAN, column] += gap * part
                target[KNOWN, column] = had + added
