"""An order for a table's rows that depends on their cells alone, and not on how those are written.

Rows are sorted by a hash. Each value has a *colour*, made from how often it and the other values of
its column occur, and a row's hash is the sum of its cells' colours. A number counts as a value,
the side of its column's middle that it lies on, times its distance from there in ranks. So names,
units, signs and the order of the columns play no part.

Rows that differ but share a hash are told apart by colour refinement, as in finding a canonical
form of a graph. Spelling decides only what that leaves open, which is nearly always a choice
between rows that a renaming would swap.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from cobweb.engine import Floats, Ints, Rows
from cobweb.engine.arrays import Hashes, column_blocks, mix_bits
from cobweb.schema.features import Feature
from cobweb.schema.schema import Schema

MIN_ROUNDS = 2  # of refinement, and of rows tried in one round
MAX_ROUNDS = 16
REFINED_ROWS = 1 << 14  # the rows times the rounds, within those limits
_CELLS_PER_BLOCK = 1 << 16
_SPACING_STEPS = 10_000 * np.pi  # irrational, so that no simple fraction lies between two steps
_NO_RANK = np.iinfo(np.int32).max


def canonical_order(schema: Schema, rows: Rows) -> Ints:
    """The rows' places, sorted so that any order of the same rows gives the same sequence.

    The schema must have no transformed features yet. Carried columns only order the rows that are
    equal in all others, so that they cannot shape the tree.
    """
    weighted = [feature for feature in schema.features if schema[feature.column].weight > 0]
    carried = [feature for feature in schema.features if schema[feature.column].weight == 0]
    keys = _sort_keys(_Cells(schema, rows, weighted))
    if carried and _n_distinct(keys[-1]) < len(rows.numbers):
        keys += _sort_keys(_Cells(schema, rows, carried))
    if len(keys) == 1:
        return np.argsort(keys[0])
    return np.lexsort(keys[::-1])


def _sort_keys(cells: "_Cells") -> list[Hashes]:
    """Keys for the rows, the first of which counts most. Only equal rows share the last."""
    colours = cells.with_features(mix_bits(cells.counts) + cells.weights)
    hashes = cells.hash_rows(colours)
    n_hashes = _n_distinct(hashes)
    if n_hashes == len(hashes):
        return [hashes]
    spelled = cells.hash_rows(cells.spelled_colours())
    if n_hashes == _n_distinct(spelled):
        return [hashes]
    return [hashes, _refined(cells, colours + cells.spacing_colours(), hashes, spelled), spelled]


def _refined(cells: "_Cells", colours: Hashes, hashes: Hashes, spelled: Hashes) -> Hashes:
    """Hashes that tell more rows apart."""
    n_rounds = min(max(REFINED_ROWS // len(hashes), MIN_ROUNDS), MAX_ROUNDS)
    n_wanted = _n_distinct(spelled)
    n_hashes = _n_distinct(hashes)
    is_stuck = False
    for _ in range(n_rounds):
        if is_stuck:
            # The table looks symmetric, until one tied row is marked. Each is tried for two steps,
            # and spelling chooses only among those that lead to the same hashes.
            marks = (spelled == row for row in _tied_rows(hashes, spelled)[:n_rounds])
            trials = (_refine_once(cells, colours, hashes + mark) for mark in marks)
            trials = (_refine_once(cells, *trial) for trial in trials)
            colours, hashes = min(trials, key=lambda trial: int(mix_bits(trial[1]).sum()))
        else:
            colours, hashes = _refine_once(cells, colours, hashes)
        n_before = n_hashes
        n_hashes = _n_distinct(hashes)
        if n_hashes == n_wanted:
            break
        is_stuck = n_hashes == n_before
    return hashes


def _refine_once(cells: "_Cells", colours: Hashes, hashes: Hashes) -> tuple[Hashes, Hashes]:
    """Each value takes on the hashes of its rows, and each row the new colours of its values."""
    hashes = mix_bits(hashes)
    colours = cells.with_features(colours + cells.totals(hashes))
    return colours, hashes + cells.hash_rows(colours)


def _tied_rows(hashes: Hashes, spelled: Hashes) -> Hashes:
    """The spellings of the rows that have the lowest hash that different rows share."""
    rows, places = np.unique(spelled, return_index=True)
    distinct, counts = np.unique(hashes[places], return_counts=True)
    return np.asarray(rows[hashes[places] == distinct[np.argmax(counts > 1)]])


def _n_distinct(hashes: Hashes) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)))) + 1


class _Cells:
    """The cells of some features, as *values*: first the slots, then three sides for each number.

    Those are below the middle, on it and above it. The other features' slots, and the missing one,
    always have the colour 0, and so add nothing to a hash.
    """

    def __init__(self, schema: Schema, rows: Rows, features: Sequence[Feature]) -> None:
        self._schema = schema
        self._rows = rows
        self._measured = [feature for feature in features if feature.position >= 0]
        self._n_slots = len(schema.slot_value)
        self._ranks = np.empty((len(self._measured), len(rows.numbers)), np.int32)
        positions = [feature.position for feature in self._measured]
        for places, numbers in column_blocks(rows.numbers, positions):
            self._ranks[places] = _centred_ranks(numbers)

        # By value:
        side_features = [feature.index for feature in self._measured for _ in range(3)]
        self._feature_of = np.array(schema.slot_feature + side_features)
        self.counts = np.zeros(len(self._feature_of), np.int64)
        for block, slots, _ in self._blocks():
            self.counts[: self._n_slots] += np.bincount(slots, minlength=self._n_slots)
            ranks = self._ranks[:, block]
            known_sides = self._sides(ranks)[ranks != _NO_RANK]
            self.counts += np.bincount(known_sides, minlength=len(self.counts))
        is_ours = np.isin(self._feature_of, [feature.index for feature in features])
        self._is_used = is_ours & (self.counts > 0)
        self._is_used[0] = False
        weights = np.array([feature.weight for feature in schema.features] or [0], np.float64)
        self.weights = mix_bits(weights)[self._feature_of]

    def with_features(self, colours: Hashes) -> Hashes:
        """The values' colours, each mixed with the colours of all its feature's values."""
        colours = np.where(self._is_used, mix_bits(colours), 0)
        by_feature = np.zeros(self._feature_of.max() + 1, np.uint64)
        np.add.at(by_feature, self._feature_of, colours)
        mixed = mix_bits(colours + mix_bits(by_feature)[self._feature_of])
        return np.where(self._is_used, mixed, 0)

    def hash_rows(self, colours: Hashes) -> Hashes:
        """For each row, the sum of its cells' colours."""
        hashes = np.empty(len(self._rows.numbers), np.uint64)
        for block, slots, starts in self._blocks():
            running = np.zeros(len(slots) + 1, np.uint64)
            np.cumsum(colours.take(slots), out=running[1:])
            ranks = self._ranks[:, block]
            numbers = colours.take(self._sides(ranks)) * _distance_factors(ranks)
            hashes[block] = np.diff(running[starts]) + numbers.sum(axis=0)
        return hashes

    def totals(self, hashes: Hashes) -> Hashes:
        """For each value, the sum of the hashes of the rows that have it."""
        totals = np.zeros(len(self.counts), np.uint64)
        for block, slots, starts in self._blocks():
            np.add.at(totals, slots, np.repeat(hashes[block], np.diff(starts)))
            ranks = self._ranks[:, block]
            amounts = hashes[block] * _distance_factors(ranks)
            np.add.at(totals, self._sides(ranks).ravel(), amounts.ravel())
        return totals

    def spacing_colours(self) -> Hashes:
        """Colours for what ranks do not show: how closely the numbers crowd towards each end."""
        crowding = np.zeros(len(self.counts))
        by_side = crowding[self._n_slots :].reshape(-1, 3)
        for sides, feature in zip(by_side, self._measured, strict=True):
            numbers = self._rows.numbers[:, feature.position]
            distinct = np.unique(numbers[~np.isnan(numbers)])
            if len(distinct) > 1:
                for side, end in ((0, distinct[0]), (2, distinct[-1])):
                    sides[side] = np.sqrt(abs(distinct - end) / np.ptp(distinct)).mean()
        return np.round(crowding * _SPACING_STEPS).astype(np.uint64)

    def spelled_colours(self) -> Hashes:
        """A different colour for each value, by its spelling and that of its column."""
        schema = self._schema

        def spelling(value: int) -> str:
            feature = schema.features[self._feature_of[value]]
            written = (
                schema.slot_value[value] if feature.position < 0 else (value - self._n_slots) % 3
            )
            return ascii((feature.column, feature.label, written))

        values = sorted(np.flatnonzero(self._is_used).tolist(), key=spelling)
        colours = np.zeros(len(self.counts), np.uint64)
        colours[values] = mix_bits(np.arange(len(values)))
        return colours

    def _blocks(self) -> Iterator[tuple[slice, Ints, Ints]]:
        """A few rows at a time: their places, their slots, and where each row's slots start."""
        starts, slots, numbers = self._rows
        cells_per_row = (len(slots) + self._ranks.size) // len(numbers) + 1
        # Each block also has some work to do for every value.
        length = max(_CELLS_PER_BLOCK, len(self.counts)) // cells_per_row + 1
        for first in range(0, len(numbers), length):
            bounds = starts[first : first + length + 1]
            yield slice(first, first + length), slots[bounds[0] : bounds[-1]], bounds - bounds[0]

    def _sides(self, ranks: Ints) -> Ints:
        """The value of each of these [feature, row] ranks."""
        middles = self._n_slots + 1 + 3 * np.arange(len(ranks))
        return np.asarray(middles[:, None] + np.sign(ranks))


def _centred_ranks(numbers: Floats) -> Ints:
    """Twice each number's rank among its column's distinct ones, counted from the middle.

    `numbers` is [column, row], and is overwritten.
    """
    is_missing = np.isnan(numbers)
    numbers[is_missing] = np.inf  # NaNs would slow the sort
    order = np.argsort(numbers)
    order += np.arange(len(numbers))[:, None] * numbers.shape[1]
    ordered = numbers.take(order)
    dense = np.zeros(numbers.shape, np.int32)
    np.cumsum(ordered[:, 1:] != ordered[:, :-1], axis=1, out=dense[:, 1:])
    highest = dense[:, -1] - is_missing.any(axis=1)
    ranks = np.empty(numbers.shape, np.int32)
    ranks.put(order, 2 * dense - highest[:, None])
    ranks[is_missing] = _NO_RANK
    return ranks


def _distance_factors(ranks: Ints) -> Hashes:
    """An odd factor for each distance from the middle, and 0 for a missing number."""
    factors = mix_bits(np.abs(ranks).astype(np.int64)) | np.uint64(1)
    factors[ranks == _NO_RANK] = 0
    return factors
