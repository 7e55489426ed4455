"""Dividing rows into *segments* that differ in a target, by questions about their other columns.

The segments are the leaves of a decision tree that is grown best first (Breiman and others, 1984).
As in CHAID (Kass, 1980), a question must tell more than chance would, given how many were tried.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cobweb.clustering.questions import Binned
from cobweb.clustering.target import Target, log_likelihood
from cobweb.engine import Floats, Ints
from cobweb.engine.arrays import sums
from cobweb.mixture.walls import NO, YES, Question
from cobweb.privacy.sharing import LEAST_ROWS, Mask

FALSE_ALARMS = 0.05  # a bound on the chance that noise divides a segment
LEAST_GAIN = 0.03  # of what the earlier questions told, for a further one if k is to be chosen
MAX_PAIRED = 200  # columns, among which an interaction is sought


class _Split(NamedTuple):
    gain: float  # in nats
    question: Question
    says_yes: Mask  # by leaf of the segment
    log_tries: float  # of the questions that it was chosen from


class Segments(NamedTuple):
    questions: tuple[Question, ...]
    answers: Ints  # [question, segment]
    labels: Ints  # by leaf


class Segmenter:
    """Divides one sample, whose leaves stand for so many `rows`."""

    def __init__(
        self, columns: Sequence[Binned], target: Target, rows: Floats, min_share: float
    ) -> None:
        self._columns = columns
        self._target = target
        self._rows = rows
        self._min_rows = max(LEAST_ROWS, min_share * rows.sum()) - 1e-9
        self._halves = np.zeros((len(rows), min(len(columns), MAX_PAIRED)))
        for place, column in enumerate(columns[:MAX_PAIRED]):
            self._halves[:, place] = column.halves(rows)

    def grow(self, k: int, *, is_exact: bool) -> Segments:
        """Up to k segments. If just k are wanted, any that the target cannot give are made up."""
        labels = np.zeros(len(self._rows), np.int64)
        questions: list[Question] = []
        answers = np.zeros((0, 1), np.int64)
        splits: dict[int, _Split | None] = {}  # by segment
        told = 0.0
        is_aimed = True
        while len(questions) + 1 < k:
            for segment in set(range(len(questions) + 1)) - splits.keys():
                places = np.flatnonzero(labels == segment)
                splits[segment] = self._aimed(places) if is_aimed else self._blind(places)
            found = [(segment, split) for segment, split in sorted(splits.items()) if split]
            if not found and is_aimed and is_exact:
                is_aimed = False
                splits.clear()
                continue
            if not found:
                break
            segment, split = max(found, key=lambda pair: round(pair[1].gain, 6))
            if not is_exact and split.gain < LEAST_GAIN * told:
                break
            told += split.gain
            questions.append(split.question._replace(is_aimed=is_aimed))
            labels[np.flatnonzero(labels == segment)[split.says_yes]] = len(questions)
            answers = np.pad(np.hstack([answers, answers[:, [segment]]]), ((0, 1), (0, 0)))
            answers[-1, [segment, -1]] = NO, YES
            del splits[segment]
        return Segments(tuple(questions), answers, labels)

    def _aimed(self, places: Ints) -> _Split | None:
        """The best question that is beyond chance, by itself or as the first of a pair."""
        rows = self._rows[places]
        shares = self._target.shares[places]
        if _freedom(shares, rows) < 1:
            return None
        dispersion = self._target.subset(places).dispersion(rows)
        alone = self._best(places, shares, self._columns, dispersion)
        paired = self._paired(places, shares, dispersion)
        return max(filter(None, [alone, paired]), key=lambda split: split.gain, default=None)

    def _paired(self, places: Ints, shares: Floats, dispersion: float) -> _Split | None:
        """A question that tells nothing until another is asked, as with an exclusive or."""
        rows = self._rows[places]
        halves = self._halves[places]
        n_columns = halves.shape[1]
        if n_columns < 2:
            return None
        halves = halves - rows @ halves / rows.sum()
        residuals = _main_axis(shares - np.outer(shares.sum(axis=1), _mean(shares, rows)), rows)
        covariances = halves.T * (rows * residuals) @ halves
        variances = halves.T**2 * rows @ halves**2
        scores = np.triu(covariances**2 / np.maximum(variances, 1e-9), 1)
        first, second = divmod(int(scores.round(9).argmax()), n_columns)

        # Within each half of the second column, the first is asked how it bears on the target.
        column = self._columns[first]
        sides = [halves[:, second] > 0, halves[:, second] <= 0]
        crossed = np.hstack([shares * side[:, None] for side in sides])
        split = self._best(places, crossed, [column], None)
        if split is None:
            return None
        gain = 0.0
        for side in sides:
            counts = np.array([rows * (side & split.says_yes), rows * (side & ~split.says_yes)])
            gain += float(_gains(*(counts @ shares)))
        freedom = 2 * _freedom(shares, rows)
        tries = 2 * math.log(n_columns) + split.log_tries
        if not _is_beyond_chance(gain / dispersion, freedom, tries):
            return None
        return split._replace(gain=gain / 3)  # it takes three questions to gain that

    def _blind(self, places: Ints) -> _Split | None:
        """The question that best follows the other columns' main axis. Large segments go first."""
        if not self._columns:
            return None
        rows = self._rows[places]
        halves = self._halves[places]
        is_high = _main_axis(halves - rows @ halves / rows.sum(), rows) > 0
        split = self._best(places, np.eye(2)[is_high.astype(int)], self._columns, None)
        return split and split._replace(gain=float(rows.sum()))

    def _best(
        self, places: Ints, shares: Floats, columns: Sequence[Binned], dispersion: float | None
    ) -> _Split | None:
        """The question that tells most of the shares. Without a dispersion, it may be chance."""
        freedom = _freedom(shares, self._rows[places])
        best = None
        for column in columns:
            counts, rows, scores = self._tally(places, column, shares)
            sides, tries = column.sides(rows, scores)
            others = ~sides
            others[:, -1] &= column.blanks_tell
            are_large = np.minimum(sides @ rows, others @ rows) >= self._min_rows
            if not are_large.any():
                continue
            gains = np.where(are_large, _gains(sides @ counts, others @ counts), -1).round(6)
            at = int(gains.argmax())
            gain = float(gains[at])
            tries += math.log(len(columns))
            if dispersion and not _is_beyond_chance(gain / dispersion, freedom, tries):
                continue
            if best is None or gain > best.gain:
                side = sides[at].copy()
                if not column.blanks_tell:  # the few blanks go with most rows for now
                    side[-1] = sides[at] @ rows > others[at] @ rows
                best = _Split(gain, column.question(sides[at]), side[column.bins[places]], tries)
        return best

    def _tally(self, places: Ints, column: Binned, shares: Floats) -> tuple[Floats, Floats, Floats]:
        """By bin: its counts of the classes, its rows, and a score that puts like bins together."""
        rows = self._rows[places]
        bins = column.bins[places]
        counts = np.array([sums(bins, rows * each, column.n_bins) for each in shares.T]).T
        scores = np.zeros(column.n_bins)
        if len(column.values) > 1:  # Coppersmith, Hong and Hosking, 1999
            known = counts.sum(axis=1)
            rates = counts / np.maximum(known, 1e-9)[:, None]
            scores = _main_axis(rates - _mean(rates, known), known)
        return counts, sums(bins, rows, column.n_bins), scores


def _freedom(shares: Floats, rows: Floats) -> int:
    """One less than the classes that these rows have."""
    return int(np.count_nonzero(rows @ shares > 1e-9)) - 1


def _mean(shares: Floats, rows: Floats) -> Floats:
    counts = rows @ shares
    return np.asarray(counts / max(counts.sum(), 1e-9))


def _main_axis(centred: Floats, rows: Floats) -> Floats:
    """Each point's place along the first principal axis."""
    axis = np.linalg.eigh(centred.T * rows @ centred)[1][:, -1]
    return np.asarray(centred @ axis * np.sign(axis[abs(axis).round(9).argmax()]))


def _gains(yes: Floats, no: Floats) -> Floats:
    return log_likelihood(yes) + log_likelihood(no) - log_likelihood(yes + no)


def _is_beyond_chance(nats: float, freedom: int, log_tries: float) -> bool:
    """By Chernoff's bound on the tail of χ², with Bonferroni's correction."""
    half = freedom / 2
    if nats <= half:
        return False
    surprise = nats - half - half * math.log(nats / half)
    return surprise > log_tries - math.log(FALSE_ALARMS)
