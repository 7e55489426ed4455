"""Columns that only say whether a row has something, and the categories that they spell out.

An *indicator* is on or off: a flag such as 1 or 0, or a tick box, which is off where it is blank.
Indicators that are never on together, as one-hot columns are, make one category. It has a *level*
for each of them, and one for the rows in which none is on. A tick box alone has two levels.

Custom does not tell which of 1 and 2 is on, so columns with such a *coding* are tried both ways.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cobweb.engine import KNOWN, MEAN, ROOT, Floats, Ints, Summaries
from cobweb.engine.arrays import tabulated
from cobweb.engine.mixture import ComponentParams
from cobweb.mixture.features import FeatureSpec
from cobweb.mixture.sample import LeafSample
from cobweb.model import Model
from cobweb.parse.words import spelling
from cobweb.privacy.sharing import are_few
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.kinds.numeric import Numeric

MOST_INDICATORS = 1000
BEYOND_CHANCE = 2.0  # nats, on top of those that it takes to pick one indicator out of all
LEAST_CODED = 3  # members that show which of 1 and 2 is on; two may just never both be "no"

_SWITCHES = {"false": "true", "0": "1", "no": "yes", "n": "y", "f": "t"}  # off: on


class Indicator(NamedTuple):
    feature: int  # its index
    is_tick: bool
    off_slots: tuple[int, ...] = ()
    on_slots: tuple[int, ...] = ()
    position: int = -1  # if it is a number
    off_number: float = 0.0  # measured from the origin
    on_number: float = 0.0
    rows: tuple[int, ...] = ()  # in which a number is off, and on
    coding: tuple[object, ...] = ()  # its two values, unless custom tells which is on

    @property
    def is_rare(self) -> bool:
        """Whether it is a number that too few rows have on for its losses to be shared."""
        return bool(self.rows and are_few(self.rows[1]))

    def flipped(self) -> "Indicator":
        return self._replace(
            off_slots=self.on_slots,
            on_slots=self.off_slots,
            off_number=self.on_number,
            on_number=self.off_number,
            rows=self.rows[::-1],
        )


class Categories(NamedTuple):
    """Its levels are numbered in one run: the members' first, and then each category's *none*."""

    members: tuple[Indicator, ...] = ()
    of_member: Ints = np.zeros(0, np.int64)  # its category

    @classmethod
    def of(cls, model: Model, spec: FeatureSpec, sample: LeafSample) -> "Categories":
        indicators = list(_indicators(model, spec))[:MOST_INDICATORS]
        by_coding = defaultdict(list)
        for each in indicators:
            by_coding[each.coding].append(each)
        found = [own for alike in by_coding.values() for own in _categories_of(alike, sample)]
        taken = {member.feature for own in found for member in own}
        found += [[each] for each in indicators if each.is_tick and each.feature not in taken]
        if not found:
            return cls()
        members = tuple(member for own in found for member in own)
        return cls(members, np.repeat(np.arange(len(found)), list(map(len, found))))

    @property
    def of_level(self) -> Ints:
        """Its category."""
        return np.concatenate([self.of_member, np.unique(self.of_member)])

    def shares(self, summaries: Summaries) -> Floats:
        """[summary, level]: the share of its rows that have the level."""
        on, known = _shares(self.members, summaries)
        firsts = np.unique(self.of_member, return_index=True)[1]
        none = np.minimum.reduceat(known, firsts, axis=1) - np.add.reduceat(on, firsts, axis=1)
        return np.hstack([on, np.maximum(none, 0)])

    def spread(self, by_level: Floats, components: ComponentParams, slots: Ints) -> None:
        """Give the members losses that add up to each level's, which are [level, group].

        `slots` has the components' slot for each of the schema's.
        """
        sizes = np.bincount(self.of_member)
        for level, member in enumerate(self.members):
            category = self.of_member[level]
            none = by_level[len(self.members) + category]
            off = none / sizes[category]
            on = off if member.is_rare else by_level[level] - none + off
            at = member.position
            if member.is_tick:  # a blank is no cell, so every row is charged for one
                components.base[:] += off
                on -= off
            if at < 0:
                components.by_slot[slots[list(member.off_slots)]] = off
                components.by_slot[slots[list(member.on_slots)]] = on
            elif member.is_tick:
                components.by_number[:, at] = on
            else:  # a parabola through both
                step = member.on_number - member.off_number
                components.by_number[:, at] = np.minimum(on, off)
                components.means[:, at] = np.where(on < off, member.on_number, member.off_number)
                components.half_precision[:, at] = abs(on - off) / step**2


def _indicators(model: Model, spec: FeatureSpec) -> Iterator[Indicator]:
    """Tick boxes, and the numbers and categories that have two values. The higher is on."""
    schema = model.schema
    ranges = model.hierarchy.ranges
    lows, highs = ranges - spec.origins
    # Any number between the two ends would make the variance smaller.
    is_flag = np.isclose((highs - spec.means) * (spec.means - lows) / spec.variances, 1)
    ticks = spec.sections.ticks(schema)
    known, means, _ = model.hierarchy.moments(ROOT)  # of the rows, whatever their weights
    for column in schema.columns:
        feature = column.features[0]
        is_tick = feature in ticks
        at = feature.position
        if column.weight > 0 and isinstance(column.kind, Numeric) and (is_tick or is_flag[at]):
            share = 1 if is_tick else (means[at] - lows[at]) / (highs[at] - lows[at])
            rows = round((1 - share) * known[at]), round(share * known[at])
            low, high = ranges[:, at].tolist()
            coding = () if is_tick or low <= 0 < high else (low, high)
            yield Indicator(feature.index, is_tick, (), (), at, lows[at], highs[at], rows, coding)
        elif is_tick:
            yield Indicator(feature.index, True, on_slots=tuple(feature.slots.values()))
        elif column.weight > 0 and isinstance(column.kind, Nominal) and len(feature.slots) == 2:
            words = {spelling(schema.slot_value[s]).lower(): s for s in feature.slots.values()}
            off, on = min(words), max(words)
            pair = () if _SWITCHES.get(off) == on else (off, on)
            if off != on:
                yield Indicator(feature.index, False, (words[off],), (words[on],), coding=pair)


def _categories_of(indicators: list[Indicator], sample: LeafSample) -> list[list[Indicator]]:
    """The members of each category, among indicators of one coding."""

    def exclusive(some: list[Indicator], least: int) -> list[list[Indicator]]:
        found = _exclusive_sets(*_shares(some, sample.summaries), sample.rows)
        return [[some[place] for place in places] for places in found if len(places) >= least]

    if not indicators[0].coding:
        return exclusive(indicators, 2)
    if len(indicators) < LEAST_CODED:
        return []
    flipped = [each.flipped() for each in indicators]
    either_way = exclusive(indicators, LEAST_CODED), exclusive(flipped, LEAST_CODED)
    return max(either_way, key=lambda found: sum(map(len, found)))


def _shares(indicators: Sequence[Indicator], summaries: Summaries) -> tuple[Floats, Floats]:
    """[summary, indicator]: the share of its rows in which that is on, and in which it is known."""
    is_tick = np.array([each.is_tick for each in indicators])
    positions = np.array([each.position for each in indicators])
    lows, highs = np.array([(each.off_number, each.on_number) for each in indicators]).T
    states = [each.on_slots for each in indicators] + [each.off_slots for each in indicators]
    slots = [slot for own in states for slot in own]
    state_of = np.zeros(max([summaries.slots.max(initial=0), *slots]) + 1, int)
    state_of[slots] = np.repeat(np.arange(len(states)) + 1, list(map(len, states)))
    by_state = summaries._replace(slots=state_of[summaries.slots])
    on, off = np.hsplit(tabulated(by_state, np.arange(len(states)) + 1), 2)
    known = on + off
    numbers = np.flatnonzero(positions >= 0)
    moments = summaries.moments[:, :, positions[numbers]]
    steps = (highs - lows)[numbers]
    known[:, numbers] = moments[:, KNOWN] / summaries.sizes[:, None]
    below_top = (highs[numbers] - moments[:, MEAN]) / np.where(is_tick[numbers], np.inf, steps)
    on[:, numbers] = known[:, numbers] * (1 - below_top).round(9)
    known[:, is_tick] = 1
    return on, known


def _exclusive_sets(on: Floats, known: Floats, rows: Floats) -> Iterator[list[int]]:
    """Sets of indicators that no row has two of, although by chance some would."""
    is_on = (on == 1).astype(np.float32)
    is_off = ((on == 0) & (known == 1)).astype(np.float32)
    weighted = is_on.T * rows.astype(np.float32)
    are_exclusive = weighted @ is_on == 0
    shares = rows @ on / np.maximum(rows @ known, 1e-9)
    is_free = is_on.any(axis=0)
    is_tried = ~is_free
    for seed in np.argsort(-shares.round(9), kind="stable").tolist():
        if is_tried[seed]:
            continue
        members = [seed]
        others = np.flatnonzero(are_exclusive[seed] & is_free)
        while len(others):
            # The next is the one that leaves the most rows to be covered, with itself.
            reach = are_exclusive[np.ix_(others, others)] @ shares[others] + shares[others]
            members.append(others[reach.round(9).argmax()])
            others = others[are_exclusive[members[-1], others]]
        is_tried[members] = True
        least = np.log(len(shares)) + BEYOND_CHANCE
        while len(members) > 1:
            surprises = _surprises(weighted[members] @ is_off[:, members], shares[members])
            if surprises.min() >= least:
                is_free[members] = False
                yield sorted(members)
                break
            members = np.array(members)[surprises >= least].tolist()


def _surprises(apart: Floats, shares: Floats) -> Floats:
    """By member: minus the log of the chance that its rows would miss those of all the others.

    `apart` is [member, member]: the rows in which the first is on and the second is off.
    """
    others = np.clip(shares.sum() - shares, 1e-9, 1 - 1e-9)
    return np.asarray(apart @ shares / others * -np.log1p(-others))
