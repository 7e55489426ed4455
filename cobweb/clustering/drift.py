"""What has changed between the rows that some groups were cut from, and later ones."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cobweb.clustering.group import Group
from cobweb.clustering.misfits import MISFIT_SHARE, MisfitDetector, UsualFit, tells_time
from cobweb.clustering.new_topics import News, NewTopic, TopicWatcher
from cobweb.clustering.predictor import GroupPredictor
from cobweb.clustering.shared import profiles_of
from cobweb.engine import MISSING, NONE, Ints
from cobweb.engine.arrays import owners_of, summaries_of_rows
from cobweb.engine.mixture import SufficientStats, accumulate_stats
from cobweb.errors import CobwebError
from cobweb.privacy.identifiers import RARE
from cobweb.privacy.sharing import OTHER, are_common
from cobweb.schema.distributions import Circular, Levels, Normal, Shares, Uneven
from cobweb.schema.encode import encode_read
from cobweb.schema.features import Feature
from cobweb.schema.inference import ReadColumn, names_for, read_frame
from cobweb.schema.kinds.base import Measured, Part, word
from cobweb.schema.kinds.phrases import Phrases
from cobweb.schema.row_weights import weights_of
from cobweb.support.text import counted, percent
from cobweb.tables.cells import Coded, Listed
from cobweb.tables.frames import Frame
from cobweb.values import Value
from cobweb.views.heaps import Heaps
from cobweb.views.profile import Profile, Weighted
from cobweb.views.sharing import Filter, SharingFilter

COMMON_WORD = 0.03  # of the rows, which a new word must be in to be reported
MAX_LISTED = 5  # moves for a group, and new values for a column
FALSE_ALARM_RATE = 0.01  # the chance of any, in one family of tests
MIN_MEAN_SHIFT = 0.1  # in standard deviations
MIN_SHARE_SHIFT = 0.02


class Move(NamedTuple):
    """One way in which a column has changed within a group.

    Attributes
    ----------
    column : hashable
        The column's name.
    text : str
        The change in words, such as "spend 52 then, 61 now".
    sureness : float
        The size of the change in standard errors: a z-score.
    """

    column: Hashable
    text: str
    sureness: float


class Change(NamedTuple):
    """How one group differs between the learned rows and later ones.

    Attributes
    ----------
    group : int
        The group's number.
    name : str
        Its name.
    share_then, share_now : float
        Its share of the learned rows, and of the later ones.
    has_changed : bool
        Whether those shares differ by more than chance.
    moved : list of Move
        The changes within the group, the surest first.
    """

    group: int
    name: str
    share_then: float
    share_now: float
    has_changed: bool
    moved: list[Move]


@dataclass(frozen=True)
class Comparison:
    """What `Clustering.compare` found. Print it for a report in words.

    Shares are compared by a likelihood ratio test and means by a z test, with Bonferroni's
    correction. If nothing has changed, there is about a 1% chance of a false report that some
    group's share has, and the same for moves. Dates and years always move, and are not compared.

    Attributes
    ----------
    rows : int
        The number of later rows.
    groups : list of Change
        One for each group.
    new_values : dict
        `{column: {value: cells}}`, for categories, tags and common words that were never learned.
        Those that few rows have are counted together, as "(other values)".
    absent : list
        The learned columns that the table lacks.
    misfit_share : float
        The share of the rows that belong to no group, by `Clustering.fits`.
    has_more_misfits : bool
        Whether that is more than before, beyond chance.
    new_topics : list of NewTopic
        Where the groups rest on vectors: the topics that they lack, the largest first. Their rows
        do not count in any group's `share_now`.

    Examples
    --------
    >>> from cobweb import ConceptTree
    >>> red = {"colour": "red", "size": "S"}
    >>> blue = {"colour": "blue", "size": "L"}
    >>> clustering = ConceptTree().fit([red] * 60 + [blue] * 40).cut(2)
    >>> change = clustering.compare([red] * 20 + [blue] * 80).groups[0]
    >>> change.share_then, change.share_now, change.has_changed
    (0.6, 0.2, True)
    """

    rows: int
    groups: list[Change]
    new_values: dict[Hashable, dict[Value, int]]
    absent: list[Hashable]
    misfit_share: float
    has_more_misfits: bool
    new_topics: list[NewTopic] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [f"Compared {counted(self.rows, 'row')} with the groups."]
        for change in self.groups:
            lines.append(
                f"{change.group}: {change.name}: {percent(change.share_then)} then, "
                f"{percent(change.share_now)} now ({_verdict(change)})"
            )
            lines += [f"    {move.text}" for move in change.moved[:MAX_LISTED]]
        for name, counts in self.new_values.items():
            commonest = list(counts.items())[:MAX_LISTED]
            listed = [f"{word(value)} ({count:,})" for value, count in commonest]
            if len(counts) > MAX_LISTED:
                listed.append(f"and {len(counts) - MAX_LISTED:,} more")
            lines.append(f"New values of {word(name)}: {', '.join(listed)}")
        for topic in self.new_topics:
            lines.append(f"New topic: {topic.name} ({percent(topic.share)} of the rows)")
        if self.absent:
            lines.append(f"Not in the table, so not compared: {', '.join(map(word, self.absent))}")
        verdict = "more than before" if self.has_more_misfits else "no more than usual"
        lines.append(f"{self.misfit_share:.1%} of the rows fit no group, which is {verdict}.")
        return "\n".join(lines)


def _verdict(change: Change) -> str:
    if not change.has_changed:
        return "within chance"
    return "grew" if change.share_now > change.share_then else "shrank"


# Comparing a table with the groups


class Comparer:
    """Adds up a table's rows by group, a chunk at a time, and then compares them."""

    def __init__(
        self, groups: Sequence[Group], predictor: GroupPredictor, usual: UsualFit, shows_rows: bool
    ) -> None:
        self._shows_rows = shows_rows
        self._groups = groups
        self._predictor = predictor
        self._usual = usual
        self._detector = MisfitDetector(groups, predictor)
        self._watchers = [
            TopicWatcher(predictor.schema[name], landmarks, usual.rows)
            for name, landmarks in usual.landmarks_in(predictor.schema).items()
        ]
        k = len(groups)
        counts = np.zeros((len(predictor.schema.slot_value), k))
        moments = np.zeros((k, 3, len(predictor.origins)))
        self._stats = SufficientStats(np.zeros(k), counts, moments)
        self._weighted = groups[0]._overall.weighted
        self._by_weight = deepcopy(self._stats) if self._weighted else self._stats
        self._heaps = Heaps.empty(predictor.schema, predictor.origins)
        self._heap_counts = np.zeros((2, k, *self._heaps.counts.shape))  # by rows, and by weight
        self._squares = np.zeros(k)  # of the weights
        self._misfits = 0.0  # their weight
        # By feature and value: the cells in each group.
        self._new_values: dict[Feature, dict[Value, Ints]] = defaultdict(dict)
        # [feature, group]: the weight of the cells whose values were never learned
        self._unseen = np.zeros((len(predictor.schema.features), k))
        self._present: set[Hashable] = set()  # the table's columns

    def add(self, frame: Frame) -> None:
        predictor = self._predictor
        schema = predictor.schema
        schema.require_any_of(names_for(schema, frame, learning=False).values())
        columns = read_frame(schema, frame, learning=False)
        rows = encode_read(schema, frame, columns)
        weights = weights_of(schema, rows)
        summaries = summaries_of_rows(rows, predictor.origins)
        labels, _ = predictor.judge(rows)
        one_hot = (labels[:, None] == np.arange(len(self._groups))) & (weights[:, None] > 0)
        accumulate_stats(summaries, one_hot.astype(float), self._stats)
        self._heap_counts[0] += self._heaps.of_rows(summaries.moments, one_hot.astype(float))
        if self._weighted:
            resp = one_hot * weights[:, None]
            accumulate_stats(summaries, resp, self._by_weight)
            self._heap_counts[1] += self._heaps.of_rows(summaries.moments, resp)
        is_survey = self._weighted and not self._weighted.are_counts
        self._squares += (weights**2 if is_survey else weights) @ one_hot

        # A value that feature f never learned has the slot -1 - f.
        is_unseen = rows.slots < MISSING
        unseen_features = -1 - rows.slots[is_unseen]
        unseen_rows = owners_of(rows.starts)[is_unseen]
        np.add.at(self._unseen, (unseen_features, labels[unseen_rows]), weights[unseen_rows])

        is_misfit = ~self._detector.fits(rows, self._usual)
        self._misfits += float(weights @ is_misfit)
        for watcher in self._watchers:
            watcher.add(columns, weights, labels)
        for column in columns:
            self._present.add(column.name)
            if not isinstance(column.kind, Phrases):  # for which the topics speak
                self._note_new_values(column, np.where(weights > 0, labels, NONE))

    def result(self) -> Comparison:
        n_rows = int(self._stats.sizes.sum())
        if not n_rows:
            raise CobwebError("the table has no rows")
        later = list(map(self._later_profile, range(len(self._groups))))
        earlier = profiles_of(self._groups)
        sharing = Filter(earlier[0]) if self._shows_rows else SharingFilter(earlier + later)
        tested = [list(self._moves(i, now, sharing)) for i, now in enumerate(later)]
        move_threshold = _critical_z(sum(map(len, tested)))
        share_threshold = _critical_z(len(self._groups) + 1)  # and one test of the misfits
        changes = []
        weight = float(self._by_weight.sizes.sum())
        rows_then = earlier[0].effective_rows
        rows_now = weight**2 / self._squares.sum()
        topics, taken = self._news(weight)
        shares = (self._by_weight.sizes / weight - taken).clip(0).tolist()
        for group, share, moves in zip(self._groups, shares, tested, strict=True):
            z = g_test(group.share * rows_then, rows_then, share * rows_now, rows_now)
            moved = [move for move in moves if move.sureness > move_threshold]
            moved.sort(key=lambda move: -move.sureness)
            has_changed = z > share_threshold
            changes.append(Change(group.number, group.name, group.share, share, has_changed, moved))
        listed = {feature.column: self._listed_values(feature) for feature in self._new_values}
        new_values = {name: values for name, values in listed.items() if values}
        absent = [name for name in self._predictor.schema.by_name if name not in self._present]
        misfit_share = self._misfits / weight
        has_more = self._has_more_misfits(misfit_share, rows_now, share_threshold)
        return Comparison(n_rows, changes, new_values, absent, misfit_share, has_more, topics)

    def _news(self, weight: float) -> News:
        """Of one column of vectors, since two would mostly tell of the same rows."""
        k = len(self._groups)
        found = (watcher.news(weight, k) for watcher in self._watchers)
        return max(found, key=lambda news: len(news.topics), default=News([], np.zeros(k)))

    def _has_more_misfits(self, share: float, rows: float, threshold: float) -> bool:
        share_then = max(self._usual.misfit_share or 0, MISFIT_SHARE)
        if share <= share_then:
            return False
        rows_then = max(self._usual.rows, 1)
        return g_test(share_then * rows_then, rows_then, share * rows, rows) > threshold

    def _note_new_values(self, column: ReadColumn, labels: Ints) -> None:
        schema = self._predictor.schema
        for feature, part in zip(schema[column.name].features, column.parts, strict=False):
            if not feature.kind.may_identify:
                continue
            for value, counts in _value_counts(part, labels, len(self._groups)):
                if value is not None and value not in feature.vocabulary:
                    new = self._new_values[feature]
                    masked = schema.masked(feature, value)
                    new[masked] = new.get(masked, 0) + counts

    def _listed_values(self, feature: Feature) -> dict[Value, int]:
        """A feature's new values that may be shown, the commonest first, and then the others."""
        sizes = self._stats.sizes
        overall = self._groups[0]._overall
        # Where rare values were pooled, one is surely new only if it far outnumbers them all.
        pooled = overall.tallies.get(feature.index, {}).get(feature.slots.get(RARE, MISSING), 0)
        least = 2 * pooled / overall.rows * sizes.sum()
        listed: dict[Value, int] = {}
        others = 0
        for value, counts in self._new_values[feature].items():
            total = int(counts.sum())
            if total <= least:
                continue
            if self._shows_rows or are_common([*counts, total], [*sizes, sizes.sum()]).any():
                listed[value] = total
            else:
                others += total
        listed = dict(sorted(listed.items(), key=lambda item: -item[1]))
        return listed | {OTHER: others} if others and not pooled else listed

    def _later_profile(self, i: int) -> Profile:
        def profile_of(stats: SufficientStats, dtype: type) -> Profile:
            predictor = self._predictor
            slots = np.flatnonzero(stats.counts[:, i])
            counts: Ints = stats.counts[slots, i].astype(dtype)
            rows = dtype(stats.sizes[i])
            return Profile(
                predictor.schema, predictor.origins, rows, slots, counts, stats.moments[i]
            )

        profile = profile_of(self._stats, int)
        profile.heaps = self._heaps._replace(counts=self._heap_counts[0, i])
        if self._weighted and profile.rows:
            by_weight = profile_of(self._by_weight, float)
            by_weight.heaps = self._heaps._replace(counts=self._heap_counts[1, i])
            profile.weighted = Weighted(by_weight, self._squares[i], self._weighted.are_counts)
        return profile

    def _moves(self, i: int, later: Profile, sharing: Filter) -> Iterator[Move]:
        """Every test that is made in the i-th group. A change too small to matter scores 0."""
        schema = sharing.schema
        then = sharing.profile(self._groups[i]._profile)
        now = sharing.profile(later)
        if not now.rows:
            return
        tested = [profile.scaled(profile.effective_rows) for profile in (then, now)]
        for column in schema.columns:
            if column.name not in self._present or tells_time(column, self._predictor):
                continue
            if isinstance(column.kind, Phrases):
                continue
            indexes = [feature.index for feature in column.features]
            unseen = self._unseen[indexes, i].max() * now.effective_rows / now.weight
            for feature in column.stated:
                if then.is_withheld(feature) or now.is_withheld(feature):
                    continue
                for text, z in _feature_tests(feature, tested[0], tested[1], unseen):
                    yield Move(column.name, f"{word(feature.name)} {text}", z)


def _value_counts(part: Part, labels: Ints, k: int) -> Iterator[tuple[Value | None, Ints]]:
    """Each value's cells by group. Of a text's words, only common ones count.

    A row whose label is NONE is passed over.
    """
    least = 1.0
    if isinstance(part, Coded):
        is_counted = part.codes >= 0
    elif isinstance(part, Listed):
        labels = labels[part.places]
        is_counted = np.ones(len(part.codes), bool)
        if part.is_ordinary is not None:
            is_counted = part.is_ordinary
            least = max(10, COMMON_WORD * len(part.is_known))
    else:
        return
    is_counted = is_counted & (labels != NONE)
    cells = part.codes[is_counted].astype(np.int64) * k + labels[is_counted]
    counts = np.bincount(cells, minlength=len(part.values) * k).reshape(-1, k)
    for code in np.flatnonzero(counts.sum(axis=1) >= least).tolist():
        yield part.values[code], counts[code]


# Two-sample tests. Each gives the change in words, and its z-score.


def _feature_tests(
    feature: Feature, then: Profile, now: Profile, unseen: float
) -> Iterator[tuple[str, float]]:
    """Test a feature's share of missing cells, and then each value's share or else its mean.

    `unseen` is the later cells whose values were never learned, and so are not counted in `now`.
    """
    before = then.summary(feature)
    after = now.summary(feature)
    missing_then = round(then.rows * (1 - then.filled(feature)), 6)
    missing_now = round(now.rows * (1 - now.filled(feature)) - unseen, 6)
    yield _share_test("blank", missing_then, then.rows, missing_now, now.rows)
    if isinstance(before, Levels) and isinstance(after, Levels):
        before = before.shares
        after = after.shares
    if isinstance(before, Shares) and isinstance(after, Shares):
        known_then = before.known
        known_now = after.known + unseen
        for value in dict.fromkeys([*before, *after]):
            yield _share_test(
                word(value), before.count(value), known_then, after.count(value), known_now
            )
        return
    kind = feature.kind
    if isinstance(before, Normal) and isinstance(after, Normal) and isinstance(kind, Measured):
        if feature.transform and feature.transform.sentinels:
            coded_then = before.known - before.count
            coded_now = after.known - after.count
            yield _share_test("a code in", coded_then, before.known, coded_now, after.known)
        if feature.transform and feature.transform.amounts_apart:
            # The transformed feature is missing at a point mass.
            at_mass_then = before.count - before.as_compared.count
            at_mass_now = after.count - after.as_compared.count
            what = f"{feature.transform.amounts_apart[0]:g} in"
            yield _share_test(what, at_mass_then, before.count, at_mass_now, after.count)
        text, z = _mean_test(feature, kind, before, after)
        is_trimmed = then.is_trimmed(feature) or now.is_trimmed(feature)
        yield f"{text} (trimmed)" if is_trimmed else text, z


def _mean_test(
    feature: Feature, kind: Measured, before: Normal, after: Normal
) -> tuple[str, float]:
    """A z test of the means, after any transform. They are shown in the column's own units."""
    then = before.as_compared
    now = after.as_compared
    if min(then.count, now.count) < 5:
        return "", 0.0
    means = np.array([then.mean, now.mean])
    prefix = ""
    if isinstance(before, Uneven | Circular) and feature.transform:
        means = feature.transform.inverse(means)
        prefix = "typically "
    mean_then, mean_now = means.tolist()
    scale = abs(mean_now - mean_then)
    text = f"{prefix}{kind.mean_text(mean_then, scale)} then, {kind.mean_text(mean_now, scale)} now"

    shift = abs(now.mean - then.mean)
    std = max(then.std, now.std)
    if shift <= MIN_MEAN_SHIFT * std:
        return text, 0.0
    standard_error = std * math.sqrt(1 / (then.count - 3) + 1 / (now.count - 3))
    standard_error += 1e-9 * abs(then.mean)  # so that rounding is no change in a constant
    return text, shift / (standard_error or 1e-300)


def _share_test(
    what: str, count_then: float, total_then: float, count_now: float, total_now: float
) -> tuple[str, float]:
    if not (total_then and total_now):
        return "", 0.0
    then = count_then / total_then
    now = count_now / total_now
    text = f"{what} {percent(then)} then, {percent(now)} now"
    if abs(now - then) <= MIN_SHARE_SHIFT:
        return text, 0.0
    return text, g_test(count_then, total_then, count_now, total_now)


def g_test(count_then: float, total_then: float, count_now: float, total_now: float) -> float:
    """The z-score of the difference of two shares: the root of the likelihood ratio test's G."""
    observed = np.array(
        [[count_then, total_then - count_then], [count_now, total_now - count_now]], float
    ).clip(0)  # against rounding
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
    g = 2 * (observed * np.log((observed + 1e-12) / (expected + 1e-12))).sum()
    return math.sqrt(max(g, 0))


def _critical_z(n_tests: int) -> float:
    """The two-sided threshold for each of so many tests, by Bonferroni's correction."""
    return -NormalDist().inv_cdf(FALSE_ALARM_RATE / 2 / max(n_tests, 1))
