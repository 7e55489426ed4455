"""What has changed between the rows that some groups were cut from, and later ones."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from cobweb.clustering.group import Group
from cobweb.clustering.predictor import GroupPredictor
from cobweb.engine import KNOWN, M2, MISSING, Floats, Summaries
from cobweb.engine.arrays import owners_of, summaries_of_rows, sums
from cobweb.engine.mixture import SufficientStats, accumulate_stats
from cobweb.errors import CobwebError
from cobweb.mixture.sample import LeafSample
from cobweb.privacy.identifiers import RARE, stray_mask
from cobweb.schema.distributions import Levels, Normal, Shares, Uneven
from cobweb.schema.encode import encode_read
from cobweb.schema.features import Feature
from cobweb.schema.inference import ReadColumn, names_for, read_frame
from cobweb.schema.kinds.base import Measured, Part, word
from cobweb.schema.kinds.date import Date
from cobweb.support.text import counted, percent
from cobweb.tables.cells import Coded, Listed
from cobweb.tables.frames import Frame
from cobweb.values import Value
from cobweb.views.profile import Profile

MISFITS = 0.01  # of the learned rows
LEEWAY = 0.25  # nats a cell, by which new rows may fit worse than those that were fitted
COMMON_WORD = 0.03  # of the rows
LISTED = 5  # moves for a group, and new values for a column


class UsualFit(NamedTuple):
    bar: float = 1e300  # the loss for each cell, beyond which a row fits no group
    share: float | None = None  # of the learned rows, unless a cap has pooled them
    rows: float = 0  # on which that was measured


class Move(NamedTuple):
    column: Hashable
    text: str  # "spend 52 then, 61 now"
    sureness: float  # in standard errors


class Change(NamedTuple):
    group: int
    name: str
    share_then: float
    share_now: float
    has_changed: bool  # its share, by more than chance
    moved: list[Move]  # the surest first


@dataclass(frozen=True)
class Comparison:
    rows: int
    groups: list[Change]
    new_values: dict[Hashable, dict[Value, int]]  # by column, with their cells
    absent: list[Hashable]  # the learned columns that the table lacks
    misfit_share: float  # of the rows: those that fit no group
    has_more_misfits: bool  # than chance allows

    def __str__(self) -> str:
        lines = [f"Compared {counted(self.rows, 'row')} with the groups."]
        for change in self.groups:
            verdict = "grew" if change.share_now > change.share_then else "shrank"
            verdict = verdict if change.has_changed else "within chance"
            lines.append(
                f"{change.group}: {change.name}: {percent(change.share_then)} then, "
                f"{percent(change.share_now)} now ({verdict})"
            )
            lines += [f"    {move.text}" for move in change.moved[:LISTED]]
        for name, found in self.new_values.items():
            listed = [f"{word(value)} ({cells:,})" for value, cells in list(found.items())[:LISTED]]
            listed += [f"and {len(found) - LISTED:,} more"] * (len(found) > LISTED)
            lines.append(f"New values of {word(name)}: {', '.join(listed)}")
        if self.absent:
            lines.append(f"Not in the table, so not compared: {', '.join(map(word, self.absent))}")
        verdict = "more than before" if self.has_more_misfits else "no more than usual"
        return "\n".join(
            [*lines, f"{self.misfit_share:.1%} of the rows fit no group, which is {verdict}."]
        )


def usual_fit(predictor: GroupPredictor, sample: LeafSample) -> UsualFit:
    misfits = _misfits(predictor, sample.summaries)
    (summaries, rows) = sample
    order = np.argsort(misfits)
    bar = (
        misfits[order[np.searchsorted(np.cumsum(rows[order]), (1 - MISFITS) * rows.sum())]] + LEEWAY
    )
    is_pooled = rows @ summaries.moments[:, M2].any(axis=1) > rows.sum() / 2
    share = None if is_pooled else float(rows @ (misfits > bar) / rows.sum())
    return UsualFit(float(min(bar, 1e300)) + LEEWAY * is_pooled, share, float(rows.sum()))


def _misfits(predictor: GroupPredictor, summaries: Summaries) -> Floats:
    """The loss for each cell, with no number drawn in. Later rows are bound to have later dates."""
    schema = predictor.schema
    mixture = predictor.mixture
    moments = summaries.moments.copy()
    for column in (column for column in schema.columns if isinstance(column.kind, Date)):
        line = column.features[0]
        moments[:, :, [line.position, (line.transformed or line).position]] = 0
    summaries = summaries._replace(moments=moments)
    losses = mixture.limited_losses(summaries, mixture.sections.answers(summaries))
    listed = (
        summaries.counts
        * np.count_nonzero(mixture.centres.by_slot, axis=1).clip(0, 1)[summaries.slots]
    )
    cells = sums(owners_of(summaries.starts), listed, len(losses))
    cells += moments[:, KNOWN] @ mixture.centres.half_precision.any(axis=0)
    return np.asarray(
        (losses - mixture.centres.base).min(axis=1) / np.maximum(cells / summaries.sizes, 1)
    )


class Comparer:
    """Give it a table's chunks, and then ask for the result."""

    def __init__(self, groups: Sequence[Group], predictor: GroupPredictor, usual: UsualFit) -> None:
        self._groups = groups
        self._predictor = predictor
        self._usual = usual
        counts = np.zeros((len(predictor.schema.slot_value), len(groups)))
        moments = np.zeros((len(groups), 3, len(predictor.origins)))
        self._totals = SufficientStats(np.zeros(len(groups)), counts, moments)
        self._misfits = 0
        self._new: dict[Hashable, Counter[Value]] = defaultdict(Counter)
        self._unseen = np.zeros((len(predictor.schema.features), len(groups)), int)  # cells
        self._present: set[Hashable] = set()

    def add(self, frame: Frame) -> None:
        predictor = self._predictor
        schema = self._predictor.schema
        schema.require_any_of(names_for(schema, frame, learning=False).values())
        read = read_frame(schema, frame, learning=False)
        rows = encode_read(schema, frame, read)
        summaries = summaries_of_rows(rows, predictor.origins)
        groups = predictor.judge(rows)[0]
        is_unseen = rows.slots < MISSING
        accumulate_stats(
            summaries, 1.0 * (groups[:, None] == np.arange(len(self._groups))), self._totals
        )
        np.add.at(
            self._unseen, (-1 - rows.slots[is_unseen], groups[owners_of(rows.starts)[is_unseen]]), 1
        )
        self._misfits += int((_misfits(predictor, summaries) > self._usual.bar).sum())
        self._present.update(column.name for column in read)
        for column in read:
            self._note_new_values(column)

    def result(self) -> Comparison:
        if not (rows := int(self._totals.sizes.sum())):
            raise CobwebError("the table has no rows")
        moves = [list(self._moves(group, place)) for place, group in enumerate(self._groups)]
        for_moves = bar_for(sum(map(len, moves)))
        for_shares = bar_for(len(self._groups) + 1)
        changes = []
        for group, size, found in zip(
            self._groups, self._totals.sizes.tolist(), moves, strict=True
        ):
            has_changed = sureness_of(group.size, group._overall.rows, size, rows) > for_shares
            moved = sorted((m for m in found if m.sureness > for_moves), key=lambda m: -m.sureness)
            changes.append(
                Change(group.number, group.name, group.share, size / rows, has_changed, moved)
            )
        _, share, measured = self._usual
        then = max(share or 0, MISFITS)
        measured = max(measured, 1)
        has_more = (
            self._misfits > then * rows
            and sureness_of(then * measured, measured, self._misfits, rows) > for_shares
        )
        new = {name: dict(found.most_common()) for name, found in self._new.items()}
        absent = [name for name in self._predictor.schema.by_name if name not in self._present]
        return Comparison(rows, changes, new, absent, self._misfits / rows, has_more)

    def _note_new_values(self, column: ReadColumn) -> None:
        schema = self._predictor.schema
        for feature, part in zip(schema[column.name].features, column.parts, strict=False):
            is_listed = feature.kind.may_identify and RARE not in feature.vocabulary
            for value, cells in _tallies(part) if is_listed else ():
                if cells and value is not None and value not in feature.vocabulary:
                    shown = (cells <= 2 and stray_mask(value)) or schema.masked(feature, value)
                    self._new[column.name][shown] += cells

    def _moves(self, group: Group, place: int) -> Iterator[Move]:
        """Every comparison that is made. One that is too small to matter has no sureness."""
        schema = self._predictor.schema
        (sizes, counts, moments) = self._totals
        slots = np.flatnonzero(counts[:, place])
        tallies = slots, counts[slots, place].astype(np.int64)
        now = Profile(schema, self._predictor.origins, int(sizes[place]), *tallies, moments[place])
        for column in (c for c in schema.columns if c.name in self._present and now.rows):
            for feature in column.stated * (not isinstance(column.kind, Date)):
                unseen = int(self._unseen[[f.index for f in column.features], place].max())
                for text, sureness in differences(feature, group._profile, now, unseen):
                    yield Move(column.name, f"{word(feature.name)} {text}", sureness)


def _tallies(part: Part) -> Iterable[tuple[Any, int]]:
    """Each value's cells. Of a text's words, only the common ones, since others are always new."""
    if isinstance(part, Coded):
        return zip(part.values, part.counts().tolist(), strict=True)
    if not isinstance(part, Listed):
        return ()
    counts = np.bincount(part.codes, part.vouches, len(part.values)).astype(int)
    least = 1 if part.vouches is None else max(10, COMMON_WORD * len(part.is_known))
    return zip(part.values, (counts * (counts >= least)).tolist(), strict=True)


# How surely two sets of rows differ in a column. *Sureness* is in standard errors.

FALSE_ALARMS = 0.01  # the chance of any, in one family of tests
LEAST_SHIFT, LEAST_SWING = 0.1, 0.02  # in standard deviations, and in shares


def differences(
    feature: Feature, then: Profile, now: Profile, unseen: int
) -> Iterator[tuple[str, float]]:
    """`unseen` is the later cells whose values were never learned, and so are not counted."""
    before = then.summary(feature)
    after = now.summary(feature)
    blanks = then.rows - before.known, now.rows - after.known - unseen
    yield _swing("blank", blanks[0], then.rows, blanks[1], now.rows)
    if isinstance(before, Levels) and isinstance(after, Levels):
        before = before.shares
        after = after.shares
    if isinstance(before, Shares) and isinstance(after, Shares):
        for value in dict.fromkeys([*before, *after]):
            yield _swing(
                word(value),
                before.count(value),
                before.known,
                after.count(value),
                after.known + unseen,
            )
    elif (
        isinstance(before, Normal)
        and isinstance(after, Normal)
        and isinstance(feature.kind, Measured)
    ):
        if (
            isinstance(before, Uneven)
            and isinstance(after, Uneven)
            and feature.transform
            and feature.transform.point_masses
        ):
            point_masses = [
                n for s in (before, after) for n in (s.count - s.reshaped.count, s.count)
            ]
            yield _swing(f"{feature.transform.point_masses[0]:g} in", *point_masses)
        yield _shift(feature, feature.kind, before, after)


def _shift(feature: Feature, kind: Measured, before: Normal, after: Normal) -> tuple[str, float]:
    """Of the mean in the column's even shape, which is shown in its own units."""
    one = before.evened
    other = after.evened
    if min(one.count, other.count) < 5:
        return "", 0.0
    gap = abs(other.mean - one.mean)
    spread = max(one.std, other.std)
    ends = np.array([one.mean, other.mean])
    lead = ""
    if isinstance(before, Uneven) and feature.transform:
        ends = feature.transform.inverse(ends)
        lead = "typically "
    first, second = (kind.mean_text(end, float(np.ptp(ends))) for end in ends.tolist())
    error = spread * math.sqrt(1 / (one.count - 3) + 1 / (other.count - 3)) + 1e-9 * abs(one.mean)
    return f"{lead}{first} then, {second} now", gap / (error or 1e-300) * (
        gap > LEAST_SHIFT * spread
    )


def _swing(
    what: str, hits: float, tries: float, later_hits: float, later_tries: float
) -> tuple[str, float]:
    if not (tries and later_tries):
        return "", 0.0
    then = hits / tries
    now = later_hits / later_tries
    sureness = sureness_of(hits, tries, later_hits, later_tries) * (abs(now - then) > LEAST_SWING)
    return f"{what} {percent(then)} then, {percent(now)} now", sureness


def sureness_of(hits: float, tries: float, later_hits: float, later_tries: float) -> float:
    """Between two shares, in standard errors: the root of the likelihood ratio test's G."""
    table = np.array([[hits, tries - hits], [later_hits, later_tries - later_hits]], float)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return math.sqrt(max(2 * (table * np.log((table + 1e-12) / (expected + 1e-12))).sum(), 0))


def bar_for(tests: int) -> float:
    """The standard errors that chance seldom passes in any of so many tests."""
    return -NormalDist().inv_cdf(FALSE_ALARMS / 2 / max(tests, 1))
