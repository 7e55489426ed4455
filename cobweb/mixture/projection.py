"""A sample as points: its standardised numbers and one-hot values, on their principal axes."""

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import KNOWN, M2, Floats, Ints
from cobweb.engine.arrays import largest, sums, tabulated
from cobweb.mixture.factors import leading_axes
from cobweb.mixture.features import FeatureSpec
from cobweb.mixture.sample import LeafSample

MAX_AXES = 24
MAX_VALUES = 600  # the commonest
MAX_NUMBERS = 1000
SIGNIFICANT = 4.0  # standard errors
_FLAG_SCALE = 2**0.5  # makes a yes-or-no column as long as one that is one-hot


class Projection:
    """Principal component analysis of a sample's *table*, [leaf, dimension]."""

    def __init__(self, spec: FeatureSpec, sample: LeafSample) -> None:
        self._spec = spec
        self._sample = sample
        summaries = sample.summaries
        counts = sums(summaries.slots, summaries.counts, len(spec.slot_weights))
        self._slots = largest(counts * (spec.slot_weights > 0), MAX_VALUES)
        weights = spec.weights / spec.variances
        for part in (spec.circles.across, spec.circles.across + 1):
            weights[part] = spec.circles.weights * 1.5
        self._positions = largest(sample.rows @ sample.known * (weights > 0), MAX_NUMBERS)
        self._scales = np.sqrt(weights[self._positions])

        shares = sample.rows / sample.rows.sum()
        table = self._table()
        table -= shares @ table
        weighted = table * np.sqrt(shares)[:, None]
        self._covariance = weighted.T @ weighted
        self.variances, self._axes = leading_axes(self._covariance, MAX_AXES)
        self.points = table @ self._axes  # [leaf, axis]

    def has_dependent_columns(self) -> bool:
        """Whether the squared correlations between columns add up to more than chance would give.

        This is the numerator of Escoufier's RV coefficient, summed over the pairs of columns.
        """
        rows = self._spec.observations(self._sample)
        _, columns = np.unique(self._columns(), return_inverse=True)
        is_within = columns[:, None] == columns
        # A rare value is not scaled up all the way, since one coincidence would then look sure.
        variances = np.maximum(self._covariance.diagonal(), 2 / rows**0.5)
        squares = self._covariance**2 / variances / variances[:, None]
        traces = sums(columns, self._covariance.diagonal() / variances, 0)
        norms = sums(columns, squares.sum(axis=1, where=is_within), 0)
        expected = traces.sum() ** 2 - traces @ traces
        error = 2 * np.sqrt(max(norms.sum() ** 2 - norms @ norms, 0))
        found = (rows - 1) * squares.sum(where=~is_within)
        return bool(found > expected + SIGNIFICANT * error + 1e-9)

    def graininess(self) -> Floats:
        """[axis, axis]: the covariance that would blur the steps of the columns that have steps."""
        variances = self._covariance.diagonal().copy()
        numbers = slice(len(self._slots), len(self._slots) + len(self._positions))
        variances[numbers] = self._spec.grains[self._positions] * self._scales**2
        variances[numbers.stop :] *= self._is_step()
        return np.asarray(self._axes.T * variances @ self._axes)

    def blurs(self, line: Floats) -> Floats:
        """By leaf: how far from its point its rows may be taken to lie, along a line of the axes.

        That covers the largest step of any one column, and the spread within a pooled leaf.
        """
        spec = self._spec
        slopes = self._axes[:, : len(line)] @ line
        by_slot, by_number, by_flag = np.split(
            slopes, np.cumsum([len(self._slots), len(self._positions)])
        )
        by_slot = by_slot * np.sqrt(spec.slot_weights[self._slots])
        by_number = by_number * self._scales
        _, features = np.unique(spec.slot_columns[self._slots], return_inverse=True)
        highest, lowest = np.zeros((2, len(features)))
        np.maximum.at(highest, features, by_slot)
        np.minimum.at(lowest, features, by_slot)
        number_steps = by_number * np.sqrt(2 * np.pi * spec.grains[self._positions])
        flag_steps = np.where(self._is_step(), by_flag * _FLAG_SCALE, 0)
        steps = np.concatenate([highest - lowest, number_steps, flag_steps])
        moments = self._sample.summaries.moments[:, :, self._positions]
        within = moments[:, M2] / np.maximum(moments[:, KNOWN], 1) @ by_number**2
        return np.asarray(np.sqrt((0.75 * np.abs(steps).max(initial=0)) ** 2 + 9 * within))

    def _is_step(self) -> NDArray[np.bool_]:
        """By flag: whether it is a mere step, as a zero is. Outliers lie beyond a real gap."""
        spec = self._spec
        is_outlier = spec.bounds.is_fenced[:, spec.point_masses.transformed].any(axis=0)
        return np.concatenate([~is_outlier, np.ones(spec.sections.n_sections, bool)])

    def _table(self) -> Floats:
        spec = self._spec
        summaries = self._sample.summaries
        known = self._sample.known
        masses = spec.point_masses
        return np.hstack(
            [
                tabulated(summaries, self._slots) * np.sqrt(spec.slot_weights[self._slots]),
                (known * (self._sample.means - spec.means))[:, self._positions] * self._scales,
                (known[:, masses.plain] - known[:, masses.transformed]) * _FLAG_SCALE,
                spec.sections.answers(summaries).given * _FLAG_SCALE,
            ]
        )

    def _columns(self) -> Ints:
        """By dimension of the table: a number that only those of the same column share."""
        spec = self._spec
        positions = np.concatenate([self._positions, spec.point_masses.plain])
        columns = np.concatenate([spec.slot_columns[self._slots], spec.position_columns[positions]])
        sections = -1 - np.arange(spec.sections.n_sections)
        return np.concatenate([columns, sections])
