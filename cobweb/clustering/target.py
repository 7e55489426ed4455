"""A target in the leaves of a sample, and how much of its variation chance would give."""

import math
from typing import NamedTuple

import numpy as np

from cobweb.clustering.questions import commonest_slots
from cobweb.engine import KNOWN, M2, Floats, Ints
from cobweb.engine.arrays import sums, tabulated
from cobweb.mixture.sample import LeafSample
from cobweb.mixture.walls import numbers_of
from cobweb.schema.features import Feature
from cobweb.schema.schema import Schema

MAX_CLASSES = 50  # rarer ones count as one
CLIPPED = 0.005  # of a numeric target's cells, at each end
LEAST_JUMPS = 20  # between a number's values, to tell whether rows repeat
REAL_JUMPS = 2  # the largest are left out, since they may be thresholds
SURE = 2.0  # standard errors


class Target(NamedTuple):
    """The target in each leaf of a sample.

    A number is scaled to lie from 0 to 1, and counts as the share of one of two classes. Its
    likelihood is then a quasi-likelihood (Wedderburn, 1974), which suits skewed amounts too.
    """

    shares: Floats  # [leaf, class]; they add up to the share of its rows that have the target
    squares: Floats  # by leaf: what the squares of its rows' shares add up to, for each row
    design_effect: float = 1.0  # how many rows it takes to make one independent observation

    @classmethod
    def of(cls, schema: Schema, origins: Floats, feature: Feature, sample: LeafSample) -> "Target":
        target = cls._independent(schema, origins, feature, sample)
        effects = [
            target._repeats(numbers_of(sample.summaries, other, origins), sample.rows)
            for other in schema.measured
            if not other.label and (other.column in schema.codes or schema[other.column].weight > 0)
        ]
        return target._replace(design_effect=max(effects, default=1.0))

    @classmethod
    def _independent(
        cls, schema: Schema, origins: Floats, feature: Feature, sample: LeafSample
    ) -> "Target":
        summaries = sample.summaries
        if feature.kind.is_counted:
            slots = np.array(commonest_slots(schema, feature, sample), int)
            shares = tabulated(summaries, slots[:MAX_CLASSES])
            if len(slots) > MAX_CLASSES:
                is_rare = np.isin(summaries.slots, slots[MAX_CLASSES:])
                pooled = summaries._replace(slots=is_rare.astype(int))
                shares = np.hstack([shares, tabulated(pooled, np.array([1]))])
            return cls(shares, shares.sum(axis=1))
        numbers = numbers_of(summaries, feature, origins)
        is_known = ~np.isnan(numbers)
        if feature.transform:
            is_known &= ~np.isin(numbers, feature.transform.sentinels)
        if not is_known.any():
            return cls(np.zeros((len(numbers), 2)), np.zeros(len(numbers)))
        low, high = np.quantile(numbers[is_known], [CLIPPED, 1 - CLIPPED])
        if low == high:
            low, high = np.quantile(numbers[is_known], [0, 1])
        width = high - low or 1.0
        scaled = np.where(is_known, (numbers - low) / width, 0).clip(0, 1)
        moments = summaries.moments[:, :, feature.position] / summaries.sizes[:, None]
        known = moments[:, KNOWN] * is_known
        shares = np.column_stack([1 - scaled, scaled])
        squares = known * (shares**2).sum(axis=1) + 2 * moments[:, M2] / width**2
        return cls(known[:, None] * shares, np.minimum(squares, known))

    def _repeats(self, numbers: Floats, rows: Floats) -> float:
        """The design effect (Kish, 1965) that one column shows, or 1 if it is not sure of any.

        Where rows repeat a person and that person's outcome, the target jumps from each height to
        the next by more than so many rows would let it. A trend does not jump so.
        """
        rows = rows * self.shares.sum(axis=1)
        is_known = ~np.isnan(numbers) & (rows > 0)
        distinct, places = np.unique(numbers[is_known], return_inverse=True)
        if len(distinct) <= LEAST_JUMPS:
            return 1.0
        rows = rows[is_known]
        known = self.shares[is_known].sum(axis=1)
        shares = self.shares[is_known] / known[:, None]
        sizes = sums(places, rows, 0)
        means = np.array([sums(places, rows * each, 0) for each in shares.T]) / sizes
        overall = means @ sizes / sizes.sum()
        variance = rows @ (self.squares[is_known] / known) / sizes.sum() - overall @ overall
        expected = max(variance, 1e-9) * (1 / sizes[1:] + 1 / sizes[:-1])
        jumps = np.sort((np.diff(means) ** 2).sum(axis=0) / expected)[:-REAL_JUMPS]
        is_sure = jumps.mean() - SURE * jumps.std() / math.sqrt(len(jumps)) > 1
        return float(jumps.mean()) if is_sure else 1.0

    def subset(self, places: Ints) -> "Target":
        return self._replace(shares=self.shares[places], squares=self.squares[places])

    def resampled(self, rows: Floats, rng: np.random.Generator) -> "Target":
        """As if so many rows had been drawn from each leaf, whose rows may differ in the target.

        For classes this is the Bayesian bootstrap (Rubin, 1981). A number varies less than those.
        """
        known = self.shares.sum(axis=1)
        explained = (self.shares**2).sum(axis=1) / np.maximum(known, 1e-9)
        varies = (self.squares - explained > 1e-9) & (rows >= 1)
        steadiness = (known - explained)[varies] / (self.squares - explained)[varies]
        drawn = rng.gamma(self.shares[varies] * (rows[varies] * steadiness)[:, None]) + 1e-300
        shares = self.shares.copy()
        shares[varies] = known[varies, None] * drawn / drawn.sum(axis=1, keepdims=True)
        return self._replace(shares=shares)

    def dispersion(self, rows: Floats) -> float:
        """The variance among these rows, over that of independent classes with the same mean."""
        counts = rows @ self.shares
        known = max(float(counts.sum()), 1e-9)
        explained = float(counts @ counts) / known
        variance = max(float(rows @ self.squares) - explained, 1e-9)
        return self.design_effect * variance / max(known - explained, 1e-9)

    def evidence(self, rows: Floats, resp: Floats) -> float:
        """The nats by which groups with these responsibilities tell more of it than one group."""
        counts = resp.T * rows @ self.shares
        gain = log_likelihood(counts).sum() - log_likelihood(counts.sum(axis=0))
        return float(gain) / self.dispersion(rows)


def log_likelihood(counts: Floats) -> Floats:
    """Of counts, [..., class], under their own shares."""
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-300)
    return np.asarray((counts * np.log(np.maximum(shares, 1e-300))).sum(axis=-1))
