"""Which rows belong to no group: novelty detection, with thresholds from the learned rows.

A row's probabilities only rank the groups, so even the strangest row has a likeliest one. It is a
*misfit* if its cells are unlikely in every group, if one cell is unlike any that was learned, or if
the groups rest on words that it lacks, or on vectors and its own lies where none did.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cobweb.clustering.group import Group
from cobweb.clustering.predictor import GroupPredictor
from cobweb.clustering.shared import profiles_of
from cobweb.clustering.unpooling import are_pooled, unpooled
from cobweb.clustering.warm_start import profiles_by_node, with_nodes
from cobweb.engine import KNOWN, M2, MEAN, MISSING, Floats, Rows, Summaries
from cobweb.engine.arrays import owners_of, summaries_of_rows, sums
from cobweb.engine.mixture import losses_of
from cobweb.engine.parallel import for_each_block
from cobweb.mixture.novelty import LATER_STRAY_SHARE, Landmarks
from cobweb.mixture.sample import LeafSample
from cobweb.mixture.walls import numbers_of
from cobweb.privacy.sharing import LEAST_ROWS, Mask, rounded
from cobweb.schema.features import Column, vectors_of
from cobweb.schema.kinds.date import Date
from cobweb.schema.kinds.nominal import Nominal
from cobweb.schema.kinds.numeric import Numeric
from cobweb.schema.kinds.text import Text
from cobweb.schema.schema import Schema
from cobweb.views.leaf_samples import positions_of
from cobweb.views.profile import Profile
from cobweb.views.sharing import shareable_slots

MISFIT_SHARE = 0.01  # of the learned rows: those whose loss sets the threshold
OFF_TOPIC_SHARE = 0.05  # the same for texts, of which a few per cent have no common word at all
TOLD = 0.05  # of the variance of vectors, beyond chance, by groups that rest on them
LEEWAY = 30  # nats a cell, over the number of rows: groups flatter the rows that they came from
POOLED_LEEWAY = 0.5  # nats a cell: a pooled leaf has the mean of its rows' losses
YEARS = (1900, 2100)  # a column that stays between these is taken for years
DEFINING_GAP = 0.5  # between two groups' shares of a value, for its column to define them
TAIL_ROWS = 25  # at each end of a number, which show how its tail falls off
REACH = 3  # times the length of that tail, from its end to the fence
LEAST_FACTOR = 3  # between end and fence; rows may heap at a limit that moves, such as a tenure
NO_THRESHOLD = 1e300
_CELLS_PER_BLOCK = 1 << 18


class UsualFit(NamedTuple):
    """How well the learned rows fit their groups. It is saved as a list, in this order."""

    threshold: float = NO_THRESHOLD  # the loss per cell beyond which a row fits no group
    misfit_share: float | None = None  # of the learned rows; None if a cap has pooled them
    rows: float = 0  # on which that was measured
    # For each telling column: its feature's index, its threshold, and that for shared groups.
    least_support: Sequence[Sequence[float]] = ()
    fences: Sequence[Sequence[float]] = ()  # for some numbers: both positions, then both fences
    # For each column of vectors that the groups rest on: its key's index, and then its `Landmarks`.
    landmarks: Sequence[Sequence[Any]] = ()

    def landmarks_in(self, schema: Schema) -> dict[Hashable, Landmarks]:
        return {
            schema.features[index].column: Landmarks(np.array(points), least)
            for index, points, least in self.landmarks
        }

    def when_shared(self) -> "UsualFit":
        """For the same groups without their rare words."""
        return self._replace(least_support=[[i, less, less] for i, _, less in self.least_support])


class MisfitDetector:
    """Scores rows against the top mixture, so splitting or merging groups changes no score."""

    def __init__(self, groups: Sequence[Group], predictor: GroupPredictor) -> None:
        self._groups = groups
        self._predictor = predictor
        schema = predictor.schema
        profiles = profiles_by_node(predictor, with_nodes(predictor, groups, predictor.members))
        self._nodes = [node for node in predictor.top_nodes if node in profiles]
        self._sizes = np.array([profiles[node].weight for node in self._nodes])
        self._counts = np.zeros((len(schema.slot_value), len(self._nodes)))
        for place, node in enumerate(self._nodes):
            by_weight = profiles[node].scaled(profiles[node].weight)
            self._counts[by_weight.slots, place] = by_weight.counts
        self._slot_features = np.array(schema.slot_feature)
        self._telling = _telling_columns(groups)
        self._tops = [profiles[node] for node in self._nodes]

    def usual_fit(self, sample: LeafSample) -> UsualFit:
        """Set the thresholds, so that nearly all of these learned rows fit."""
        summaries, weights = sample
        losses = self._loss_per_cell(summaries)
        total = float(weights.sum())
        threshold = _quantile(losses, weights, 1 - MISFIT_SHARE) + LEEWAY / total
        threshold = min(threshold, NO_THRESHOLD)
        predictor = self._predictor
        # A pooled leaf has the mean of its rows' support, and numbers, which hides the extremes.
        single = unpooled(predictor.schema, predictor.origins, sample)
        least_support = [self._least_support(single, column) for column in self._telling]
        fences = list(self._fences(single.summaries))
        landmarks = list(self._landmarks(single))

        if weights @ are_pooled(predictor.schema, summaries) > total / 2:
            return UsualFit(
                threshold + POOLED_LEEWAY, None, total, least_support, fences, landmarks
            )
        usual = UsualFit(threshold, None, total, least_support, fences, landmarks)
        is_misfit = (losses > threshold) | self._lack_support(summaries, usual)
        share = float(weights @ is_misfit / total)
        if landmarks:  # which flatter these very rows
            share = max(share, LATER_STRAY_SHARE)
        return usual._replace(misfit_share=share)

    def _landmarks(self, sample: LeafSample) -> Iterator[list[Any]]:
        for column in _telling_vectors(self._predictor.schema, self._tops):
            has, coordinates = coordinates_of(sample.summaries, column, self._predictor.origins)
            sizes = sample.summaries.moments[has, KNOWN, column.features[0].position]
            if found := Landmarks.of(vectors_of(column).axes, coordinates, sample.rows[has], sizes):
                yield [column.features[0].index, found.points.tolist(), found.least]

    def _fences(self, rows: Summaries) -> Iterator[list[float]]:
        """A loss misses a slip of units, since a wide normal curve reaches to 0 and beyond."""
        predictor = self._predictor
        for column in predictor.schema.columns:
            is_amount = isinstance(column.kind, Numeric) and not tells_time(column, predictor)
            if not (is_amount and column.weight > 0):
                continue
            feature = column.features[0]
            plain, transformed = positions_of(feature)
            numbers = numbers_of(rows, feature, predictor.origins)
            is_judged = (numbers > 0) & (rows.moments[:, KNOWN, transformed] > 0)
            sizes = rows.sizes[is_judged]
            if sizes.sum() >= 2 * TAIL_ROWS and np.ptp(numbers[~np.isnan(numbers)]) > 0:
                yield [plain, transformed, *_fences_of(np.log(numbers[is_judged]), sizes)]

    def _least_support(self, sample: LeafSample, column: Column) -> list[float]:
        """One column's entry in `UsualFit.least_support`."""
        share = OFF_TOPIC_SHARE if isinstance(column.kind, Text) else MISFIT_SHARE
        is_shareable = shareable_slots(profiles_of(self._groups))
        entry: list[float] = [column.features[0].index]
        for counts in (self._counts, self._counts * is_shareable[:, None]):
            support = self._support(sample.summaries, column, counts)
            is_known = ~np.isnan(support)
            quantile = partial(_quantile, support[is_known], sample.rows[is_known])
            # Where many learned rows have no support at all, a lack of it shows nothing.
            entry.append(quantile(share) * (1 - 1e-9) if quantile(3 * share) > 0 else -1)
        return entry

    def fits(self, rows: Rows, usual: UsualFit) -> Mask:
        """Whether each row belongs to some group."""
        fits = np.empty(len(rows.numbers), bool)
        defining = self._defining_features()

        def task(part: Rows, block: slice) -> None:
            summaries = summaries_of_rows(part, self._predictor.origins)
            is_unlikely = self._loss_per_cell(summaries, part) > usual.threshold
            is_wild = _are_beyond(part, usual.fences)
            # A value that feature f never learned has the slot -1 - f.
            is_wild[owners_of(part.starts)[np.isin(-1 - part.slots, defining)]] = True
            fits[block] = ~(is_unlikely | is_wild | self._lack_support(summaries, usual))

        for_each_block(rows, _CELLS_PER_BLOCK, task)
        return fits

    def _defining_features(self) -> list[int]:
        """The categories that set groups apart, and in which no new value is to be expected.

        New values come about as often as values that were seen just once (Good, 1953).
        """
        overall = self._groups[0]._overall
        schema = self._predictor.schema
        gaps = np.ptp(self._counts / self._sizes, axis=1)
        rows = self._counts.sum(axis=1) * overall.effective_rows / overall.weight
        apart = self._slot_features[gaps > DEFINING_GAP]
        open_ended = self._slot_features[(rows > 0) & (rows < 1.5)]
        closed = set(apart) - set(open_ended)
        shaping = [column for column in schema.columns if column.weight > 0]
        categories = [c.features[0].index for c in shaping if isinstance(c.kind, Nominal)]
        return [index for index in categories if index in closed]

    def _loss_per_cell(self, summaries: Summaries, rows: Rows | None = None) -> Floats:
        """Each summary's loss in its best group, over the number of cells in a full row.

        A blank costs what the group's likeliest value would, so it never counts against a row.
        Outliers are not clipped. Given the `rows`, values that were never learned count too.
        """
        predictor = self._predictor
        schema = predictor.schema
        components = predictor.mixture.components
        features = self._slot_features
        ticks = predictor.mixture.sections.ticks(schema)  # whose blanks are answers

        is_single = np.array([not f.kind.is_multivalued for f in schema.features] or [False])
        is_scored = components.by_slot.any(axis=1) & is_single[features]
        least = np.full((len(is_single), predictor.mixture.k), np.inf)
        np.minimum.at(least, features[is_scored], components.by_slot[is_scored])
        is_counted = np.isfinite(least[:, 0])
        least[~is_counted] = 0
        least[[feature.index for feature in ticks]] = 0
        by_slot = np.where(is_scored[:, None], components.by_slot - least[features], 0)

        moments = summaries.moments.copy()
        is_measured = np.count_nonzero(components.half_precision, axis=0) > 0
        blank = 1 - moments[:, KNOWN] / summaries.sizes[:, None]
        blank[:, [f.position for f in ticks if not f.kind.is_counted]] = 0
        for plain, transformed in map(positions_of, schema.with_transform):
            blank[:, transformed] = blank[:, plain]  # a point mass is no blank
        for column in schema.columns:
            if column.vectors or tells_time(column, predictor):
                positions = _positions_of(column)
                moments[:, :, positions] = 0
                blank[:, positions] = 0
                is_measured[positions] = False

        summaries = summaries._replace(moments=moments)
        losses = losses_of(summaries, components._replace(by_slot=by_slot))
        losses += least.sum(axis=0) + blank @ components.by_number.T
        if rows is not None:
            # A new value costs as the worst match of a value and a group does, which is little in
            # a column that does not tell the groups apart.
            most = np.zeros(len(least))
            np.maximum.at(most, features, by_slot[:, self._nodes].max(axis=1))
            is_unseen = rows.slots < MISSING
            owners = owners_of(rows.starts)[is_unseen]
            losses += sums(owners, most[-1 - rows.slots[is_unseen]], len(losses))[:, None]
        # To be in a small group is not to be a misfit.
        best = (losses[:, self._nodes] + np.log(self._sizes / self._sizes.sum())).min(axis=1)
        return np.asarray(best / max(is_counted.sum() + is_measured.sum(), 1))

    def _lack_support(self, summaries: Summaries, usual: UsualFit) -> Mask:
        """Whether each has some of the telling columns, and too little support in all of them."""
        least = {int(index): support for index, support, _ in usual.least_support}
        has_some = np.zeros(len(summaries.sizes), bool)
        has_enough = np.zeros(len(summaries.sizes), bool)
        for column in self._telling:
            support = self._support(summaries, column, self._counts)
            has_some |= ~np.isnan(support)
            has_enough |= support > least.get(column.features[0].index, 0)
        predictor = self._predictor
        for name, landmarks in usual.landmarks_in(predictor.schema).items():
            column = predictor.schema[name]
            has, coordinates = coordinates_of(summaries, column, predictor.origins)
            has_some |= has
            has_enough[has] |= landmarks.strangeness(vectors_of(column).axes, coordinates) <= 1
        return has_some & ~has_enough

    def _support(self, summaries: Summaries, column: Column, counts: Floats) -> Floats:
        """How much each one's words speak for their best group. It is NaN for a blank.

        A word counts for more the commoner it is in the group, and the rarer in the others.
        Likelihood would not do, since a text with no known word loses nothing.
        """
        members, size = column.features[:2]
        counts = counts * (self._slot_features == members.index)[:, None]
        own_share = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
        by_slot = np.sqrt(counts / self._sizes) * own_share
        owners = owners_of(summaries.starts)
        known = summaries.moments[:, KNOWN, size.position]
        totals = [
            sums(owners, summaries.counts * each[summaries.slots], len(known)) for each in by_slot.T
        ]
        return np.asarray(np.max(totals, axis=0) / np.where(known > 0, known, np.nan))


def _fences_of(logs: Floats, rows: Floats) -> Iterator[float]:
    """The low and the high number that a tail would hardly pass, if it fell off as a power does.

    No single row's number sets a fence, so its margin is doubled until no learned row passes it.
    """
    for sign in (-1, 1):
        shares = (np.array([LEAST_ROWS, TAIL_ROWS]) - 0.5) / rows.sum()
        end, inner = -np.quantile(-sign * logs, shares, weights=rows, method="inverted_cdf")
        margin = max(REACH * (end - inner), math.log(LEAST_FACTOR))
        while (fence := float(rounded(end + margin, margin / 4))) <= (sign * logs).max():
            margin *= 2
        yield math.exp(sign * min(fence, math.log(NO_THRESHOLD)))


def _are_beyond(rows: Rows, fences: Sequence[Sequence[float]]) -> Mask:
    """Whether each row has a positive number, other than a point mass, beyond its fences."""
    plain, transformed, low, high = np.reshape(fences, (-1, 4)).T
    numbers = rows.numbers[:, plain.astype(int)]
    is_judged = (numbers > 0) & ~np.isnan(rows.numbers[:, transformed.astype(int)])
    return np.asarray((is_judged & ((numbers < low) | (numbers > high))).any(axis=1))


def _positions_of(column: Column) -> list[int]:
    if column.vectors:
        return [feature.position for feature in column.features]
    return positions_of(column.features[0])


def coordinates_of(summaries: Summaries, column: Column, origins: Floats) -> tuple[Mask, Floats]:
    """Which have a vector, and its coordinates."""
    moments = summaries.moments[:, :, column.axis_positions]
    has = moments[:, KNOWN, 0] > 0
    return has, moments[has, MEAN] + origins[column.axis_positions]


def _telling_vectors(schema: Schema, tops: Sequence[Profile]) -> Iterator[Column]:
    """The columns of vectors on which these groups rest."""
    shaping = [column for column in schema.columns if column.weight > 0]
    for column in shaping:
        if not column.vectors:
            continue
        moments = np.array([top.moments[:, column.axis_positions] for top in tops])
        sizes = moments[:, KNOWN, 0]
        total = max(sizes.sum(), 1)
        gaps = moments[:, MEAN] - sizes @ moments[:, MEAN] / total
        between = sizes @ np.square(gaps).sum(axis=1)
        told = between / max(between + moments[:, M2].sum(), 1e-300)
        if len(shaping) == 1 or told > TOLD + len(sizes) / total:
            yield column


def _telling_columns(groups: Sequence[Group]) -> list[Column]:
    """The texts and sets that most set the groups apart, if that is so for most rows."""
    shaping = [column for column in groups[0]._overall.schema.columns if column.weight > 0]
    worded = {column.name: column for column in shaping if column.is_multivalued}
    if len(worded) == len(shaping):
        return shaping
    led = [group for group in groups if group.features and group.features[0].column in worded]
    if sum(group.share for group in led) <= 1 / 2:
        return []
    return [worded[name] for name in dict.fromkeys(group.features[0].column for group in led)]


def tells_time(column: Column, predictor: GroupPredictor) -> bool:
    """Whether later rows are bound to have later values, as of dates and of years like 2025.08."""
    if isinstance(column.kind, Numeric):
        feature = column.features[0]
        position = (feature.transformed or feature).position
        ends = predictor.ranges[:, position]
        if feature.transform and np.isfinite(ends).all():
            ends = feature.transform.inverse(ends)
        first, last = ends
        return bool(YEARS[0] <= first and last <= YEARS[1])
    return isinstance(column.kind, Date)


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    if not len(values):
        return 0.0
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))
