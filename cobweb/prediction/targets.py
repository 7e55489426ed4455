"""The column that is predicted, encoded as the outputs of a regression, which are called channels.

A counted feature is one-hot encoded, with a channel for each slot. Otherwise, channel 0 is the
column's first number, transformed and standardised. Its other numbers follow, or its cosine and
sine if it wraps around, and then an indicator for each point mass. The *continuous* part of a
number is what is not at a point mass.
"""

from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN, ROOT, Floats, Ints, Summaries
from cobweb.engine.arrays import gathered, owners_of, starts_of, sums
from cobweb.model import Model
from cobweb.schema.features import Column
from cobweb.schema.kinds.base import Measured
from cobweb.schema.transform import RobustTransform
from cobweb.values import Value

SECONDARY_WEIGHT = 0.1  # how much a date's weekday and hour count beside the date itself
# Neighbours at a point mass say nothing of the continuous part. They count for this much in favour
# of its having the variance that it has over all rows.
PRIOR_WEIGHT = 0.1
SMEARING_LEVELS = (np.arange(16) + 0.5) / 16  # the quantiles of the errors that stand for them all


class Targets(NamedTuple):
    """The encoded column of some rows or concepts, as a sparse matrix of [summary, channel]."""

    rows: Floats  # by summary: those that have the column
    squares: Floats  # by summary: the squared deviations from the means, over all channels
    starts: Ints  # summary i has channels and means [starts[i]:starts[i + 1]]
    channels: Ints
    means: Floats

    def take(self, places: Ints) -> "Targets":
        starts, cells = gathered(self.starts, places)
        return Targets(
            self.rows[places], self.squares[places], starts, self.channels[cells], self.means[cells]
        )

    def dense(self, channels: Ints) -> Floats:
        """The means as [summary, one of these channels], which must ascend."""
        matrix = np.zeros((len(self.rows), len(channels)))
        is_listed = np.isin(self.channels, channels)
        places = np.searchsorted(channels, self.channels[is_listed])
        matrix[owners_of(self.starts)[is_listed], places] = self.means[is_listed]
        return matrix


class ValueEncoding:
    """The encoding of a nominal column, or of a set."""

    def __init__(self, model: Model, column: Column) -> None:
        self._hierarchy = model.hierarchy
        self.feature = column.predicted[0]
        self._set_size = column.features[1] if column.is_multivalued else None
        self.required = self._set_size or self.feature  # what a neighbour must have
        self.slots = np.fromiter(self.feature.slots.values(), np.int64)  # that `encode` reads

    def encode(self, summaries: Summaries) -> Targets:
        length = len(summaries.sizes)
        is_ours = self._hierarchy.slot_features(summaries.slots) == self.feature.index
        owners = owners_of(summaries.starts)[is_ours]
        counts = summaries.counts[is_ours]
        if self._set_size:
            rows = summaries.moments[:, KNOWN, self._set_size.position]
        else:
            rows = sums(owners, counts, length)
        shares = counts / np.maximum(rows[owners], 1e-300)
        squares = sums(owners, counts * (1 - shares), length)
        return Targets(rows, squares, starts_of(owners, length), summaries.slots[is_ours], shares)

    def draw(self, targets: Targets, rng: np.random.Generator) -> Targets:
        """The target of one random row from each summary."""
        owners = owners_of(targets.starts)
        length = len(targets.rows)
        if self._set_size:
            cells = np.flatnonzero(rng.random(len(owners)) < targets.means)
        else:
            # Each summary's shares add up to 1, so summary i covers the stretch from i to i + 1.
            draws = np.arange(length) + rng.uniform(1e-6, 1 - 1e-6, length)
            cells = np.searchsorted(np.cumsum(targets.means), draws)
        return Targets(
            rows=np.ones(length),
            squares=np.zeros(length),
            starts=starts_of(owners[cells], length),
            channels=targets.channels[cells],
            means=np.ones(len(cells)),
        )


class NumberEncoding:
    """The encoding of a column that is predicted by one or more numbers.

    The `means` that the methods take are [row, channel]. `standard` is [centre | scale, number].
    It follows the rows that are learned, unless an earlier encoding's is given.
    """

    def __init__(self, model: Model, column: Column, standard: Floats | None = None) -> None:
        hierarchy = model.hierarchy
        root = hierarchy.moments(ROOT)
        first = column.predicted[0]
        self.required = first  # what a neighbour must have
        self.slots = np.empty(0, np.int64)  # that `encode` reads
        self._positions = [feature.position for feature in column.predicted]
        self._transform: RobustTransform | None = None
        if first.transform and first.transformed and root[KNOWN, first.transformed.position]:
            self._transform = first.transform
            self._positions[0] = first.transformed.position
        self.point_masses = np.array(self._transform.point_masses if self._transform else ())
        sentinels = self._transform.sentinels if self._transform else ()
        self._is_amount = ~np.isin(self.point_masses, sentinels)
        self.period = self._transform.period if self._transform else 0.0
        self.is_skewed = bool(self._transform and self._transform.skew and not self.period)
        self._first_mass = len(self._positions) + (2 if self.period else 0)
        self.channels = np.arange(self._first_mass + len(self.point_masses))

        known, self._centres, squares = root[:, self._positions]
        stds = np.sqrt(squares / np.maximum(known, 1))
        self._scales = np.where(stds > 0, stds, 1e-100)
        if isinstance(column.kind, Measured):
            self._scales[1:] /= SECONDARY_WEIGHT
        if standard is not None:
            self._centres, self._scales = standard
        self._origins = hierarchy.origins
        self._rows = root[KNOWN, first.position]
        self._range = hierarchy.ranges[:, first.position]
        self.coded_share = 0.0
        if self._transform and sentinels:
            if not self._is_amount.any():
                self.coded_share = 1 - known[0] / self._rows
            scale = self._transform.inverse(hierarchy.ranges[:, self._positions[0]]).round(6)
            scale = np.array(self._transform.turn or scale)
            self._range = np.where(np.isin(self._range, sentinels), scale, self._range)

    @property
    def standard(self) -> Floats:
        return np.array([self._centres, self._scales])

    def encode(self, summaries: Summaries) -> Targets:
        moments = summaries.moments
        length = len(moments)
        return Targets(
            rows=moments[:, KNOWN, self.required.position],
            squares=self.squares(moments),
            starts=np.arange(length + 1) * len(self.channels),
            channels=np.tile(self.channels, length),
            means=self.channel_means(moments).ravel(),
        )

    def squares(self, moments: Floats) -> Floats:
        """By concept: the squared deviations in channel 0."""
        return np.asarray(moments[:, M2, self._positions[0]] / self._scales[0] ** 2)

    def channel_means(self, moments: Floats) -> Floats:
        """[concept, channel], from the concepts' moments."""
        position = self.required.position
        known = moments[:, KNOWN, self._positions]
        known_shares = known / np.maximum(moments[:, KNOWN, position], 1e-300)[:, None]
        centred = np.where(known > 0, moments[:, MEAN, self._positions] - self._centres, 0)
        means: Floats = (centred / self._scales).clip(-1e6, 1e6) * known_shares
        if self.period:
            angles = 2 * np.pi * centred[:, :1]
            means = np.hstack(
                [means, np.hstack([np.cos(angles), np.sin(angles)]) * known_shares[:, :1]]
            )
        if not len(self.point_masses):
            return means
        # A row at a point mass lacks the transformed feature. The plain mean tells which mass.
        gaps = moments[:, MEAN, position, None] + self._origins[position] - self.point_masses
        is_nearest = np.abs(gaps).argmin(axis=1)[:, None] == np.arange(len(self.point_masses))
        return np.hstack([means, is_nearest * (1 - known_shares[:, :1])])

    def draw(self, targets: Targets, rng: np.random.Generator) -> Targets:
        """The target of one random row from each summary, if its rows are normal.

        Among n rows, one's squared distance from their mean follows a beta law (Thompson, 1935).
        """
        length = len(targets.rows)
        others = (targets.rows - 1).clip(0)
        shares = rng.beta(0.5, ((others - 1) / 2).clip(1e-9))
        deviations = np.sqrt(targets.squares / targets.rows * others * shares)
        means = targets.means.copy()
        means[targets.starts[:-1]] += deviations * rng.choice([-1, 1], length)
        return targets._replace(rows=np.ones(length), squares=np.zeros(length), means=means)

    def point_mass_probabilities(self, means: Floats) -> Floats:
        """[row, point mass]."""
        return means[:, self._first_mass :].clip(0, 1)

    def amount_probabilities(self, means: Floats) -> Floats:
        """The same, given that the cell is no sentinel. A code is never predicted."""
        probabilities = self.point_mass_probabilities(means)
        coded = probabilities[:, ~self._is_amount].sum(axis=1, keepdims=True)
        return np.asarray(probabilities * self._is_amount / np.maximum(1 - coded, 0.2))

    def continuous_mean(self, means: Floats) -> Floats:
        """Channel 0, given that the row is not at a point mass. On a circle, the mean direction."""
        if self.period:
            cosines, sines = means[:, self._first_mass - 2 : self._first_mass].T
            return np.asarray(np.arctan2(sines, cosines) / (2 * np.pi * self._scales[0]))
        return np.asarray(means[:, 0] / np.maximum(self._continuous_share(means), 0.2))

    def errors(self, truths: Floats, means: Floats) -> Floats:
        """The distances between two sets of `continuous_mean`. On a circle, the shorter way."""
        errors = abs(self.continuous_mean(truths) - self.continuous_mean(means))
        return np.minimum(errors, abs(1 / self._scales[0] - errors)) if self.period else errors

    def continuous_std(self, means: Floats, stds: Floats) -> Floats:
        """The standard error of `continuous_mean`, from that of channel 0."""
        if not len(self.point_masses):
            return stds
        share = self._continuous_share(means).clip(0)
        prior = PRIOR_WEIGHT * (1 - share)
        return np.asarray(np.sqrt((stds**2 + prior) / (share + prior)))

    def clipped_excess(self, standardised: Floats) -> Floats:
        """How much further out than channel 0 says a value lies, before the soft clipping."""
        if not self._transform or self.period:
            return np.zeros_like(standardised)
        transformed = self._unstandardise(standardised, 0)
        return np.asarray((self._transform.unclipped(transformed) - transformed) / self._scales[0])

    def to_numbers(self, standardised: Floats, may_exceed: bool = False) -> Floats:
        """Channel 0 in the column's own units, within the range that was learned.

        With `may_exceed`, the range is wider by the mean gap between rows, as a new row may be.
        """
        low, high = self._range
        if may_exceed:
            mean_gap = (high - low) / self._rows
            low -= mean_gap
            high += mean_gap
        numbers = self._unstandardise(standardised, 0)
        if self._transform and self.period:
            # Between the last value and the first, the nearer one is taken.
            start = (low + high - self.period) / 2
            numbers = (self._transform.inverse(numbers) - start) % self.period + start
        elif self._transform:
            transformed_range = self._transform.over(np.array([low, high]))
            numbers = self._transform.inverse(numbers.clip(*transformed_range))
        if self._range[0] >= 0:
            low = max(low, 0)
        return numbers.clip(low, high)

    def arc_around(self, centres: Floats, half_widths: Floats) -> Floats:
        """[low | high, row] on a circle. An end may lie past the wrap, as -10 does for 350."""
        reach = np.minimum(half_widths * self._scales[0], 0.5) * self.period
        return np.asarray(self.to_numbers(centres) + np.array([-reach, reach]))

    def typical(self, means: Floats) -> Floats:
        """The first feature's likeliest point mass, or else its median, in its own units."""
        numbers = self.to_numbers(self.continuous_mean(means))
        if not len(self.point_masses):
            return numbers
        probabilities = self.amount_probabilities(means)
        likeliest = self.point_masses[probabilities.argmax(axis=1)]
        return np.where(probabilities.sum(axis=1) > 0.5, likeliest, numbers)

    def expected(self, means: Floats, stds: Floats, residuals: Floats) -> Floats:
        """The first feature's mean, in its own units. Only a skewed one needs the errors.

        Undoing a logarithm gives a median. So the usual errors are added to it first, and the
        results are averaged, which is Duan's (1983) smearing.
        """
        centres = self.continuous_mean(means)
        if self.is_skewed and len(residuals):
            errors = residuals[(SMEARING_LEVELS * len(residuals)).astype(int), None]
            errors = errors * self.continuous_std(means, stds)
            numbers = self.to_numbers(centres + np.vstack([errors, -errors])).mean(axis=0)
        else:
            numbers = self.to_numbers(centres)
        if not len(self.point_masses):
            return np.asarray(numbers)
        probabilities = self.amount_probabilities(means)
        probabilities /= probabilities.sum(axis=1, keepdims=True).clip(1)
        continuous_share = (1 - probabilities.sum(axis=1)).clip(0)
        return np.asarray(probabilities @ self.point_masses + continuous_share * numbers)

    def secondary(self, means: Floats) -> list[Floats]:
        """The predictions for the column's other features, in their own units."""
        others = range(1, len(self._positions))
        return [self._unstandardise(means[:, channel], channel) for channel in others]

    def _continuous_share(self, means: Floats) -> Floats:
        return np.asarray(1 - self.point_mass_probabilities(means).sum(axis=1))

    def _unstandardise(self, standardised: Floats, channel: int) -> Floats:
        origin = self._origins[self._positions[channel]]
        return np.asarray(standardised * self._scales[channel] + self._centres[channel] + origin)


TargetEncoding = ValueEncoding | NumberEncoding


def target_encoding(model: Model, column: Column) -> TargetEncoding:
    if column.predicted[0].kind.is_counted:
        return ValueEncoding(model, column)
    return NumberEncoding(model, column)


def sorted_by_value(model: Model, slots: Ints) -> Ints:
    """The slots in the order of their values: numbers first, and then the others by type."""

    def sort_key(slot: int) -> tuple[str, Value]:
        value = model.schema.slot_value[slot]
        return ("", value) if type(value) in (int, float) else (type(value).__name__, str(value))

    return np.array(sorted(slots.tolist(), key=sort_key), np.int64)
