"""The questions that may be asked of a sample's columns, to divide its rows in two."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cobweb.clustering.plain_cells import MAX_VALUES, midnights, thresholds, vary
from cobweb.engine import Floats, Ints
from cobweb.engine.arrays import evenly, owners_of, sums, tabulated
from cobweb.mixture.sample import LeafSample
from cobweb.mixture.walls import NO, YES, Question, numbers_of
from cobweb.privacy.identifiers import RARE, is_mask
from cobweb.privacy.sharing import LEAST_ROWS, Mask, are_common
from cobweb.schema.features import Feature
from cobweb.schema.kinds.clock import Clock
from cobweb.schema.kinds.cycles import HOURS, WEEKDAYS
from cobweb.schema.kinds.date import Date
from cobweb.schema.schema import Schema
from cobweb.values import Value

N_LIMITS = 128  # tried for a number
MAX_MEMBERS = 200  # tried for a set or a text: the commonest
TELLING_BLANKS = 0.01  # of a column's cells; if there are fewer, a missing value gives no answer
_DISTINCT_LIMITS = 16  # neighbouring limits divide the rows alike, so they count as so many tries
_SHARING_MARGIN = 1.25  # a value that is common in a sample must be common in all the rows too


class Binned(NamedTuple):
    """One column, or one member of a set, with each leaf's cell in a bin.

    A number has a bin below its first limit, and one from each limit on. A category has one for
    each of its values, and one for all others. The last bin is for missing values.
    """

    feature: Feature
    bins: Ints
    values: tuple[Value, ...]
    limits: Floats
    blanks_tell: bool
    is_cycle: bool = False  # its values are the hours or the days, in their order

    @property
    def n_bins(self) -> int:
        return len(self.values) + len(self.limits) + 2

    def sides(self, rows: Floats, scores: Floats) -> tuple[Mask, float]:
        """[question, bin]: whether it says yes. With it, the log of the number of tries.

        Both arguments are by bin. A category's values are taken in the order of their scores,
        among which lies the best division for two classes (Breiman and others, 1984).
        """
        if self.is_cycle:
            sides = _runs(len(self.values))
            tries = math.log(len(self.values) ** 2 / 2)
        elif self.values:
            sides = self._sets(rows, scores)
            tries = max(int(np.count_nonzero(rows[:-1])) - 1, 0) * math.log(2)
        else:
            sides = np.triu(np.ones((self.n_bins - 1, self.n_bins), bool))
            sides[:, -1] = False
            tries = math.log(min(max(int(np.count_nonzero(rows)) - 1, 1), _DISTINCT_LIMITS))
        if self.blanks_tell and rows[-1]:
            with_blanks = sides | (np.arange(self.n_bins) == self.n_bins - 1)
            return np.vstack([sides, with_blanks]), tries + math.log(2)
        return sides, tries

    def _sets(self, rows: Floats, scores: Floats) -> Mask:
        """The values from either end. Each must be common among them, since a name will cite it."""
        is_listed = (rows >= LEAST_ROWS) & (np.arange(self.n_bins) < len(self.values))
        ranks = np.argsort(np.argsort(scores.round(9), kind="stable"))
        ends = np.sort(ranks[is_listed])[:, None]
        sides = np.vstack([ranks >= ends, ranks <= ends]) & is_listed
        sides &= are_common(rows / _SHARING_MARGIN, (sides @ rows)[:, None])
        return np.asarray(sides[np.argsort(sides.sum(axis=1), kind="stable")])

    def question(self, side: Mask) -> Question:
        subject = self.feature.column, self.feature.label
        blank = 0
        if self.blanks_tell:
            blank = YES if side[-1] else NO
        if self.values:
            chosen = [value for value, is_in in zip(self.values, side, strict=False) if is_in]
            return Question(*subject, tuple(chosen), blank=blank)
        first = int(side.argmax())
        limit = float(self.limits[first - 1]) if first else -math.inf
        return Question(*subject, limit=limit, blank=blank)

    def halves(self, rows: Floats) -> Floats:
        """By leaf: 1 or -1, so that about half of the rows have each."""
        by_bin = sums(self.bins, rows, self.n_bins)
        below = np.cumsum(by_bin)[:-1]
        return np.where(self.bins <= abs(below - rows.sum() / 2).argmin(), 1.0, -1.0)


def binned_columns(schema: Schema, origins: Floats, sample: LeafSample) -> Iterator[Binned]:
    """Each column that has a say, and the hour and the weekday of each date."""
    for feature in schema.features:
        column = schema[feature.column]
        cycle = cycle_of(schema, feature)
        if column.weight == 0 or (feature.label and not cycle):
            continue
        if cycle:
            yield _cycle(feature, cycle, sample)
        elif feature.kind.is_multivalued:
            yield from _members(schema, feature, sample)
        elif feature.kind.is_counted:
            yield from _category(schema, feature, sample)
        else:
            yield _number(feature, numbers_of(sample.summaries, feature, origins), sample.rows)


def cycle_of(schema: Schema, feature: Feature) -> tuple[str, ...]:
    """The hours or the days in their order, if the feature counts those."""
    kind = schema[feature.column].kind
    if isinstance(kind, Date):
        return {"hour": HOURS, "weekday": WEEKDAYS}.get(feature.label, ())
    return HOURS if isinstance(kind, Clock) and not feature.label else ()


def commonest_slots(schema: Schema, feature: Feature, sample: LeafSample) -> list[int]:
    """Those that the sample has. Ties go by the values, so that the rows' order does not show."""
    summaries = sample.summaries
    scaling = (sample.rows / summaries.sizes)[owners_of(summaries.starts)]
    counts = sums(summaries.slots, summaries.counts * scaling, len(schema.slot_value)).round(6)
    slots = [slot for slot in feature.slots.values() if counts[slot]]
    return sorted(slots, key=lambda slot: (-counts[slot], repr(schema.slot_value[slot])))


def _citable_slots(schema: Schema, feature: Feature, sample: LeafSample, most: int) -> list[int]:
    values = schema.slot_value
    slots = commonest_slots(schema, feature, sample)[:most]
    return [slot for slot in slots if values[slot] != RARE and not is_mask(values[slot])]


def _category(schema: Schema, feature: Feature, sample: LeafSample) -> Iterator[Binned]:
    """A leaf that a cap has pooled counts as its commonest value."""
    slots = _citable_slots(schema, feature, sample, MAX_VALUES)
    if not slots:
        return
    summaries = sample.summaries
    shares = tabulated(summaries, np.array(slots))
    own_counts = summaries.counts * np.isin(summaries.slots, list(feature.slots.values()))
    known = sums(owners_of(summaries.starts), own_counts, len(shares)) / summaries.sizes
    bins = np.column_stack([shares, known - shares.sum(axis=1), 1 - known]).argmax(axis=1)
    values = tuple(schema.slot_value[slot] for slot in slots)
    blanks_tell = _are_many(bins > len(slots), sample.rows)
    yield Binned(feature, bins, values, np.zeros(0), blanks_tell)


def _cycle(feature: Feature, cycle: tuple[str, ...], sample: LeafSample) -> Binned:
    places = np.array([place for place, value in enumerate(cycle) if value in feature.slots], int)
    slots = np.array([feature.slots[cycle[place]] for place in places], int)
    shares = np.zeros((len(sample.rows), len(cycle) + 2))
    shares[:, places] = tabulated(sample.summaries, slots)
    shares[:, -1] = 1 - shares.sum(axis=1)
    bins = shares.argmax(axis=1)
    blanks_tell = _are_many(bins > len(cycle), sample.rows)
    return Binned(feature, bins, cycle, np.zeros(0), blanks_tell, is_cycle=True)


def _runs(length: int) -> Mask:
    """[question, bin]: every run of a cycle. One that wraps around is the other side of another."""
    starts, ends = np.triu_indices(length)
    bins = np.arange(length + 2)
    return np.asarray((starts[:, None] <= bins) & (bins <= ends[:, None]))


def _members(schema: Schema, feature: Feature, sample: LeafSample) -> Iterator[Binned]:
    slots = _citable_slots(schema, feature, sample, MAX_MEMBERS)
    shares = tabulated(sample.summaries, np.array(slots, int))
    for slot, own in zip(slots, shares.T, strict=True):
        bins = np.where(own > 0.5, 0, 2)
        yield Binned(feature, bins, (schema.slot_value[slot],), np.zeros(0), True)


def _number(feature: Feature, numbers: Floats, rows: Floats) -> Binned:
    """The limits are round numbers between quantiles, so that none is a single row's own."""
    is_blank = np.isnan(numbers)
    known = np.sort(numbers[~is_blank])
    quantiles = known[evenly(len(known), N_LIMITS)]
    limits = thresholds(quantiles, N_LIMITS) if vary(quantiles) else np.zeros(0)
    if isinstance(feature.kind, Date):
        limits = midnights(limits)
    bins = np.where(is_blank, len(limits) + 1, np.searchsorted(limits, numbers, "right"))
    return Binned(feature, bins, (), limits, _are_many(is_blank, rows))


def _are_many(is_blank: Mask, rows: Floats) -> bool:
    return bool(rows @ is_blank >= max(TELLING_BLANKS * rows.sum(), LEAST_ROWS))
