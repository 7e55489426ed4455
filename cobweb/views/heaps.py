"""Counting the cells that lie off the values at which a column's numbers are heaped, such as 0.

A reader can guess such a value. So the mean of many cells at it, and of a few others, is as good as
the sum of those few.
"""

from typing import NamedTuple, Self

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, ROOT, Floats, Ints
from cobweb.model import Model
from cobweb.privacy.sharing import LEAST_ROWS, LEAST_SHARE, Mask, are_common, are_few
from cobweb.schema.schema import Schema
from cobweb.views.leaf_samples import positions_of

_SAMPLED_ROWS = 2000  # among which heaps are sought
_CELLS_PER_BLOCK = 1 << 18
_MAIN = 0  # the heap that has most of a column's cells, or is its point mass
_REST = -1  # the cells that are in no heap


class Heaps(NamedTuple):
    """How some rows' cells divide among their columns' heaps. Such counts add up."""

    values: Floats  # [heap, position], from the origin; NaN where a column has fewer heaps
    counts: Floats  # [..., each heap and then the rest, position]

    @classmethod
    def none(cls, known: Floats) -> Self:
        """For cells of which only the number is known."""
        return cls(np.full((1, len(known)), np.nan), np.array([np.zeros(len(known)), known]))

    @classmethod
    def empty(cls, schema: Schema, origins: Floats) -> Self:
        """With no cells, and heaps at just the point masses of the columns that have codes.

        A mean leaves the codes out, and so needs to know how many cells are at each.
        """
        masses = {
            feature.position: feature.transform.point_masses
            for feature in schema.with_transform
            if feature.transform and feature.transform.sentinels
        }
        values = np.full((max(map(len, masses.values()), default=1), len(origins)), np.nan)
        for position, own in masses.items():
            values[: len(own), position] = own
        return cls(values - origins, np.zeros((len(values) + 1, len(origins))))

    def only(self, values: Floats) -> Self:
        """The same cells, with heaps at just these values."""
        counts = np.zeros((len(values) + 1, values.shape[1]))
        for position in np.flatnonzero(np.isfinite(values[_MAIN])).tolist():
            counts[:_REST, position] = self.counts_at(values[:, position], position)
        counts[_REST] = self.known - counts.sum(axis=0)
        return self._replace(values=values, counts=counts)

    def of_rows(self, moments: Floats, weights: Floats) -> Floats:
        """[group, heap, position]: counts for some rows' moments, and weights by [row, group]."""
        counts = np.zeros((weights.shape[1], *self.counts.shape))
        for position in np.flatnonzero(np.isfinite(self.values[_MAIN])).tolist():
            known, means, _ = moments[:, :, position].T
            is_at = (means[:, None] == self.values[:, position]) * known[:, None]
            counts[:, :_REST, position] = weights.T @ is_at
        counts[:, _REST] = weights.T @ moments[:, KNOWN] - counts.sum(axis=1)
        return counts

    @property
    def known(self) -> Floats:
        return np.asarray(self.counts.sum(axis=-2))

    @property
    def are_exposed(self) -> Mask:
        """By position: whether the mean of these cells would give a few numbers away."""
        usual = self.counts[..., :_REST, :].max(axis=-2)
        known = self.known
        others = known - usual
        can_be_guessed = (usual > others) | (self.counts[..., _MAIN, :] > 0)
        # Cells that are in other heaps are like those of a category, whose counts are shown.
        has_rare = self.counts[..., _REST, :] > 0
        return np.asarray(are_few(known) | (are_few(others) & can_be_guessed & has_rare))

    @property
    def usual_values(self) -> Floats:
        """By position: the value of the largest heap."""
        largest = self.counts[:_REST].argmax(axis=0)
        return np.asarray(self.values[largest, np.arange(len(largest))])

    def counts_at(self, values: Floats, position: int) -> Floats:
        """The cells at each of these values, from the origin. One that is no heap has none."""
        is_at = np.isclose(values[:, None], self.values[:, position], rtol=1e-13, atol=1e-9)
        return np.asarray(is_at @ self.counts[:_REST, position])

    def trimmed(self, counts: Floats | None = None) -> Self:
        """Where cells are exposed, only those of one heap, if it has enough.

        The result has what is left of `counts`, such as the same cells' weights, if they are given.
        """
        is_kept = self.counts >= LEAST_ROWS
        is_kept |= ~self.are_exposed[..., None, :]
        return self._replace(counts=np.where(is_kept, self.counts if counts is None else counts, 0))


class HeapCounter:
    """Finds the heaps of a tree's columns, and counts them in its leaves."""

    def __init__(self, model: Model) -> None:
        hierarchy = model.hierarchy
        self._hierarchy = hierarchy
        self._ranges = hierarchy.ranges - hierarchy.origins
        width = len(hierarchy.origins)
        # By position: that of the transformed feature, if it lacks just the main heap's cells.
        self._without_main = np.full(width, -1)
        # By position: whether the main heap's value is only a guess, which no figure may state.
        self._is_guessed = np.zeros(width, bool)
        sample = hierarchy.sample(_SAMPLED_ROWS)
        found: dict[int, list[float]] = {}
        for feature in model.schema.measured:
            if not feature.kind.may_transform:
                continue
            plain, transformed = positions_of(feature)
            for position in {plain, transformed}:
                found[position] = self._find(hierarchy.moments_at(sample, position), position)
            if feature.transform and len(feature.transform.point_masses) == 1:
                mass = feature.transform.point_masses[0] - hierarchy.origins[plain]
                found[plain] = [mass, *(value for value in found[plain] if value != mass)]
                self._without_main[plain] = transformed
            elif feature.transform and feature.transform.sentinels:
                masses = np.array(feature.transform.point_masses) - hierarchy.origins[plain]
                found[plain] += [mass for mass in masses.tolist() if mass not in found[plain]]
        self._values = np.full((max(map(len, found.values()), default=1), width), np.nan)
        for position, values in found.items():
            self._values[: len(values), position] = values
        self._heaped = np.flatnonzero(np.isfinite(self._values).any(axis=0))

    @classmethod
    def of(cls, model: Model) -> "HeapCounter":
        return model.remembered("heaps", lambda: cls(model))

    def _find(self, sampled: Floats, position: int) -> list[float]:
        """One feature's heaps, the main one first. `sampled` has the leaves' moments, by row."""
        hierarchy = self._hierarchy
        overall = hierarchy.moments_at(np.array([ROOT]), position)[0]
        ends = self._ranges[:, position]
        if _is_common_flag(overall, ends):
            return [np.nan]
        numbers = sampled[(sampled[:, KNOWN] > 0) & (sampled[:, M2] == 0), MEAN]
        if len(numbers) < LEAST_ROWS and overall[KNOWN] >= LEAST_ROWS:
            # Leaves that mix their numbers do not say what those are, so the likely ones are tried.
            likely = np.array([-hierarchy.origins[position], *ends]).clip(*ends)
            others = _least_cells_off(overall[:, None], likely, ends)
            if others.min() > LEAST_SHARE * overall[KNOWN]:
                return [np.nan]
            value = likely[others.argmin()]
            # A leaf that has just one cell off the value bears it out.
            known, means, m2 = sampled[sampled[:, M2] > 0].T
            has_one_off = np.isclose(m2, known * (known - 1) * (means - value) ** 2, 1e-9, 0)
            self._is_guessed[position] = not has_one_off.any()
            return [value]
        values, counts = np.unique(numbers, return_counts=True)
        is_common = are_common(counts, len(numbers))
        is_main = is_common & (2 * counts > len(numbers))
        return [*(values[is_main].tolist() or [np.nan]), *values[is_common & ~is_main].tolist()]

    def under(self, indexes: Ints) -> Heaps:
        """Those of all the rows of some concepts, of which none is above another."""
        hierarchy = self._hierarchy
        if not (len(self._heaped) and len(indexes)):
            counts = np.zeros((len(self._values) + 1, self._values.shape[1]))
            counts[_REST] = hierarchy.moments(indexes)[:, KNOWN].sum(axis=0)
            return Heaps(self._values, counts)
        is_leaf = hierarchy.heights(indexes) == 0
        by_row = [hierarchy.sample(hierarchy.rows, index) for index in indexes[~is_leaf]]
        leaves = np.concatenate([indexes[is_leaf], *by_row])
        return self.among(np.unique(leaves))

    def among(self, leaves: Ints, by_weight: bool = False) -> Heaps:
        """Those of some leaves. Of one that mixes numbers, only the main heap can be told."""
        heaped = self._heaped
        values = self._values[:, heaped]
        without_main = self._without_main[heaped]
        counts = np.zeros((len(values) + 1, self._values.shape[1]))
        step = max(_CELLS_PER_BLOCK // max(self._values.size, 1), 1)
        for start in range(0, len(leaves), step):
            moments = self._hierarchy.moments(leaves[start : start + step])
            weights = np.ones((len(moments), 1))
            if by_weight:
                weights = self._hierarchy.mean_weights(leaves[start : start + step])[:, None]
            own = moments[:, :, heaped].transpose(1, 0, 2)
            is_mixed = own[M2] > 0
            is_at = own[MEAN] == values[:, None]
            in_heaps = np.einsum("hlp,lp->hp", is_at, np.where(is_mixed, 0, own[KNOWN] * weights))
            if is_mixed.any():
                least = _least_cells_off(own, values[_MAIN], self._ranges[:, heaped])
                others = np.where(without_main >= 0, moments[:, KNOWN, without_main], least)
                in_heaps[_MAIN] += np.nansum(
                    (own[KNOWN] - others) * weights, axis=0, where=is_mixed
                )
            counts[:_REST, heaped] += in_heaps
            counts[_REST] += (moments[:, KNOWN] * weights).sum(axis=0)
        counts[_REST] -= counts[:_REST].sum(axis=0)
        counts[_MAIN, self._is_guessed] = 0
        return Heaps(self._values, counts)


def _least_cells_off(moments: Floats, value: Floats, ends: Floats) -> Floats:
    """The fewest cells that can lie off a value, given [KNOWN | MEAN | M2, ...] and their range.

    One bound is Kish's (1965) effective size, which is exact if those cells are equal. The other is
    for cells on both sides, whose distances cancel.
    """
    known, means, m2 = moments
    total = known * (means - value)
    squares = m2 + total * (means - value)
    reach = np.maximum(value - ends[0], ends[1] - value)
    with np.errstate(all="ignore"):
        least = np.maximum(total**2 / squares, squares / reach**2)
    return np.asarray(np.ceil(least * (1 - 1e-9)).clip(0, known))


def _is_common_flag(overall: Floats, ends: Floats) -> bool:
    """Whether a column has just two values, and enough rows have each for it to be a category."""
    known, mean, m2 = overall
    below, above = abs(ends - mean)
    has_two = np.isclose(m2, known * below * above, rtol=1e-9, atol=0)  # the most that it can be
    return bool(has_two and known * min(below, above) > (LEAST_ROWS - 0.5) * (below + above))
