"""The loops of a mixture's EM: each summary's losses, its responsibilities, and sums by group."""

import math
from typing import NamedTuple

from cobweb.kernel.jit.decorators import entry, inline, routine
from cobweb.kernel.layout import KNOWN, M2, MEAN, Floats, Summaries

NEGLIGIBLE = 12.0  # nats behind the best group, beyond which a group gets no responsibility


class SufficientStats(NamedTuple):
    """The sums of the rows in each group, weighted by their responsibilities."""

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
    summaries: Summaries, params: ComponentParams, scratch: MixtureScratch, losses: Floats
) -> None:
    """Write [summary, group]: the mean loss of the summary's rows in the group."""
    known, basis, leverage, gaps = scratch
    n_groups, n_columns = params.means.shape
    half_log_det = 0.0
    for i in range(len(summaries.sizes)):
        per_row = 1 / summaries.sizes[i]
        loss = losses[i]
        moments = summaries.moments[i]
        for group in range(n_groups):
            loss[group] = params.base[group]
        for cell in range(summaries.starts[i], summaries.starts[i + 1]):
            slot = summaries.slots[cell]
            share = summaries.counts[cell] * per_row
            for group in range(n_groups):
                loss[group] += params.by_slot[slot, group] * share
        if n_columns == 0:
            continue
        has_changed = i == 0
        for column in range(n_columns):
            share = moments[KNOWN, column] * per_row
            if share != known[column]:
                has_changed = True
            known[column] = share
        if has_changed:
            half_log_det = _marginalise_missing(params.loadings, scratch)
        for group in range(n_groups):
            total = half_log_det
            for column in range(n_columns):
                gap = moments[MEAN, column] - params.means[group, column]
                scale = params.scales[group, column]
                spread = moments[M2, column] * per_row
                squares = known[column] * gap * gap + spread
                total += known[column] * params.by_number[group, column]
                total += params.half_precision[group, column] * squares
                total -= leverage[column] * (scale * spread) * scale / 2
                gaps[column] = gap * scale
            for factor in range(len(basis)):
                total -= _dot(basis, factor, gaps) ** 2 / 2
            loss[group] += total


@routine
def _marginalise_missing(loadings: Floats, scratch: MixtureScratch) -> float:
    """Leave missing values out of the factors, and return half the log determinant they add.

    By Woodbury's identity, the rest is a projection onto the rows of [loadings, identity],
    which Gram-Schmidt makes orthonormal.
    """
    known, basis, leverage, _ = scratch
    n_factors, n_columns = loadings.shape
    half_log_det = 0.0
    for factor in range(n_factors):
        for column in range(n_columns):
            basis[factor, column] = loadings[factor, column] * math.sqrt(known[column])
        for other in range(n_factors):
            basis[factor, n_columns + other] = 1.0 if other == factor else 0.0
        for earlier in range(factor):
            projection = _dot(basis, earlier, basis[factor])
            for place in range(n_columns + n_factors):
                basis[factor, place] -= projection * basis[earlier, place]
        length = math.sqrt(_dot(basis, factor, basis[factor]))
        for place in range(n_columns + n_factors):
            basis[factor, place] /= length
        half_log_det += math.log(length)
    for column in range(n_columns):
        leverage[column] = 0.0
        root = math.sqrt(known[column])
        for factor in range(n_factors):
            leverage[column] += basis[factor, column] ** 2
            basis[factor, column] *= root
    return half_log_det


@inline
def _dot(matrix: Floats, row: int, vector: Floats) -> float:
    total = 0.0
    for place in range(len(vector)):
        total += matrix[row, place] * vector[place]
    return total


@entry
def write_resp(losses: Floats, resp: Floats, overall: Floats) -> None:
    """Write P(group | row) for each row of losses, and its loss under the whole mixture."""
    n_groups = losses.shape[1]
    for i in range(len(losses)):
        least = math.inf
        total = 0.0
        for group in range(n_groups):
            least = min(least, losses[i, group])
        for group in range(n_groups):
            behind = losses[i, group] - least
            resp[i, group] = math.exp(-behind) if behind < NEGLIGIBLE else 0.0
            total += resp[i, group]
        for group in range(n_groups):
            resp[i, group] /= total
        overall[i] = least - math.log(total)


@entry
def accumulate_stats(summaries: Summaries, resp: Floats, stats: SufficientStats) -> None:
    """Add each summary to each group, weighted by `resp`, which is [summary, group]."""
    for i in range(len(resp)):
        moments = summaries.moments[i]
        for cell in range(summaries.starts[i], summaries.starts[i + 1]):
            slot = summaries.slots[cell]
            count = float(summaries.counts[cell])
            for group in range(len(stats.sizes)):
                stats.counts[slot, group] += resp[i, group] * count
        for group in range(len(stats.sizes)):
            share = resp[i, group]
            target = stats.moments[group]
            if share == 0:
                continue
            stats.sizes[group] += share * summaries.sizes[i]
            for column in range(moments.shape[1]):
                added = share * moments[KNOWN, column]
                known_before = target[KNOWN, column]
                gap = moments[MEAN, column] - target[MEAN, column]
                part = added / max(known_before + added, 1e-300)
                target[M2, column] += share * moments[M2, column] + gap * gap * known_before * part
                target[MEAN, column] += gap * part
                target[KNOWN, column] = known_before + added
