"""What rows and concepts hold in the column that is asked for, as amounts in *channels*.

A counted feature has a channel for each slot. Otherwise, channel 0 is the first number in its even
shape and in standard deviations. The column's other numbers follow, or else the shares of the rows
whose value stands apart.
"""

from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, M2, ROOT, Floats, Ints, Summaries
from cobweb.engine.arrays import gathered, owners_of, starts_of, sums
from cobweb.model import Model
from cobweb.schema.features import Column
from cobweb.schema.kinds.base import Measured

ASIDE = 0.1  # how much a date's weekday and hour count beside the date itself
DOUBT = 0.1  # of the neighbours' say: belief that a usual number varies as it does over all rows


class Targets(NamedTuple):
    rows: Floats  # by summary: those that have an answer
    squares: Floats  # the same: of their deviations from the mean, over all channels
    starts: Ints
    channels: Ints
    amounts: Floats  # means

    def of(self, places: Ints) -> "Targets":
        starts, cells = gathered(self.starts, places)
        rows, squares, _, channels, amounts = self
        return Targets(rows[places], squares[places], starts, channels[cells], amounts[cells])

    def table(self, channels: Ints) -> Floats:
        """[summary, one of these channels], which must ascend."""
        table = np.zeros((len(self.rows), len(channels)))
        is_listed = np.isin(self.channels, channels)
        places = np.searchsorted(channels, self.channels[is_listed])
        table[owners_of(self.starts)[is_listed], places] = self.amounts[is_listed]
        return table


class ValueEncoding:
    """A nominal column, or a set."""

    def __init__(self, model: Model, column: Column) -> None:
        self._hierarchy = model.hierarchy
        self.feature = column.guessed[0]
        self._size = column.features[1] if column.is_multivalued else None
        self.wanted = self._size or self.feature

    def read(self, summaries: Summaries) -> Targets:
        cells = self._hierarchy.slot_features(summaries.slots) == self.feature.index
        owners = owners_of(summaries.starts)[cells]
        length = len(summaries.sizes)
        counts = summaries.counts[cells]
        rows = (
            summaries.moments[:, KNOWN, self._size.position]
            if self._size
            else sums(owners, counts, length)
        )
        shares = counts / np.maximum(rows[owners], 1)
        squares = sums(owners, counts * (1 - shares), length)
        return Targets(rows, squares, starts_of(owners, length), summaries.slots[cells], shares)

    def drawn(self, answers: Targets, rng: np.random.Generator) -> Targets:
        """One row's answer from each of these."""
        owners = owners_of(answers.starts)
        length = len(answers.rows)
        if self._size:
            cells = np.flatnonzero(rng.random(len(owners)) < answers.amounts)
        else:
            ends = np.cumsum(answers.amounts)
            cells = np.searchsorted(ends, np.arange(length) + rng.uniform(1e-6, 1 - 1e-6, length))
        starts = starts_of(owners[cells], length)
        ones = np.ones(length)
        return Targets(ones, 0 * ones, starts, answers.channels[cells], np.ones(len(cells)))


class NumberEncoding:
    """A column that is guessed by one or more numbers."""

    def __init__(self, model: Model, column: Column) -> None:
        hierarchy = model.hierarchy
        self.wanted = column.guessed[0]
        self._features = column.guessed
        root = hierarchy.moments(ROOT)
        transformed = self.wanted.transformed
        self._shape = (
            self.wanted.transform if transformed and root[KNOWN, transformed.position] else None
        )
        self.point_masses = np.array(self._shape.point_masses if self._shape else ())
        self._at = [feature.position for feature in self._features]
        self._at[0] = transformed.position if transformed and self._shape else self._at[0]
        known, self._centres, squares = root[:, self._at]
        spreads = np.sqrt(squares / np.maximum(known, 1))
        self._units = np.where(spreads > 0, spreads, 1e-100)
        if isinstance(column.kind, Measured):
            self._units[1:] /= ASIDE
        self._origins = hierarchy.origins
        self._rows = root[KNOWN, self.wanted.position]
        self._range = hierarchy.ranges[:, self.wanted.position]
        self.channels = np.arange(len(self._at) + len(self.point_masses))

    def read(self, summaries: Summaries) -> Targets:
        moments = summaries.moments
        rows = moments[:, KNOWN, self.wanted.position]
        amounts = self.amounts_in(moments)
        squares = moments[:, M2, self._at[0]] / self._units[0] ** 2
        starts = np.arange(len(rows) + 1) * len(self.channels)
        return Targets(rows, squares, starts, np.tile(self.channels, len(rows)), amounts.ravel())

    def amounts_in(self, moments: Floats) -> Floats:
        """[concept, channel], from the concepts' moments."""
        rows, plain, _ = moments[:, :, self.wanted.position].T
        known, means, _ = moments[:, :, self._at].transpose(1, 0, 2)
        shares = known / np.maximum(rows, 1)[:, None]
        amounts = (np.where(known > 0, means - self._centres, 0) / self._units).clip(-1e6, 1e6)
        if not len(self.point_masses):
            return np.asarray(amounts * shares)
        gaps = plain[:, None] + self._origins[self.wanted.position] - self.point_masses
        nearest = np.abs(gaps).argmin(axis=1)[:, None] == np.arange(len(self.point_masses))
        return np.hstack([amounts * shares, nearest * (1 - shares[:, :1])])

    def drawn(self, answers: Targets, rng: np.random.Generator) -> Targets:
        spreads = np.sqrt(answers.squares / answers.rows)
        amounts = answers.amounts.copy()
        ones = np.ones(len(spreads))
        amounts[answers.starts[:-1]] += spreads * rng.choice([-1, 1], len(spreads))
        return answers._replace(rows=ones, squares=0 * ones, amounts=amounts)

    def apart_shares(self, amounts: Floats) -> Floats:
        """[row, value that stands apart], from [row, channel]."""
        return amounts[:, len(self._at) :].clip(0, 1)

    def usual(self, amounts: Floats) -> Floats:
        """Channel 0, among the rows that do not stand apart."""
        return np.asarray(
            amounts[:, 0] / np.maximum(1 - self.apart_shares(amounts).sum(axis=1), 0.2)
        )

    def usual_sizes(self, amounts: Floats, sizes: Floats) -> Floats:
        """The errors' sizes among those rows. The fewer such neighbours, the less sure."""
        if not len(self.point_masses):
            return sizes
        share = (1 - self.apart_shares(amounts).sum(axis=1)).clip(0)
        return np.asarray(np.sqrt((sizes**2 + DOUBT * (1 - share)) / (share + DOUBT * (1 - share))))

    def reined_in(self, usual: Floats) -> Floats:
        """How much further out than channel 0 a wild value really lies."""
        if not self._shape:
            return 0 * usual
        shaped = self._plain(usual, 0)
        return np.asarray((self._shape.unreined(shaped) - shaped) / self._units[0])

    def number(self, usual: Floats, may_exceed: bool = False) -> Floats:
        """Channel 0 in the column's own units. A new row may lie a little beyond all others."""
        numbers = self._plain(usual, 0)
        low, high = self._range + np.array([-1, 1]) * may_exceed * np.ptp(self._range) / self._rows
        if self._shape:
            numbers = self._shape.inverse(numbers.clip(*self._shape.over(np.array([low, high]))))
        return numbers.clip(max(low, 0) if self._range[0] >= 0 else low, high)

    def guesses(self, amounts: Floats) -> list[Floats]:
        """For each of the column's guessed features."""
        first = self.number(self.usual(amounts))
        shares = self.apart_shares(amounts)
        if len(self.point_masses):
            first = np.where(
                shares.sum(axis=1) > 0.5, self.point_masses[shares.argmax(axis=1)], first
            )
        return [first, *(self._plain(amounts[:, at], at) for at in range(1, len(self._at)))]

    def _plain(self, amounts: Floats, channel: int) -> Floats:
        origin = self._origins[self._at[channel]]
        return np.asarray(amounts * self._units[channel] + self._centres[channel] + origin)


TargetEncoding = ValueEncoding | NumberEncoding


def target_encoding(model: Model, column: Column) -> TargetEncoding:
    return (ValueEncoding if column.guessed[0].kind.is_counted else NumberEncoding)(model, column)
