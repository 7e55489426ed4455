"""Choosing the number of groups: the clearest elbow in the likelihood that noise could not give."""

from dataclasses import replace

import numpy as np

from cobweb.engine import KNOWN, MEAN, Floats
from cobweb.engine.mixture import SufficientStats
from cobweb.mixture.em import NUMBER_PARAMETERS, Fit, Fitter, entropy
from cobweb.mixture.factors import Factors, leading_axes
from cobweb.mixture.latent_trait import LatentTraitModel, ResponseMatrix
from cobweb.mixture.m_step import by_chance, m_step

MOST_GROUPS = 12
CONSIDERED = MOST_GROUPS + 2  # an elbow is judged by what comes after it
SMALL_GAIN = 0.02  # nats a row
PLAIN_ELBOW = 4.0  # beyond this, sharper is no better, so the finer of two plain elbows wins
GOOD_SCORE = 1.5


def scores_by_k(fitter: Fitter, fits: list[Fit]) -> dict[int, float]:
    """For each k: how many times more the k-th group helps than any later one.

    Help is the gain in log likelihood, less one nat for each parameter. Scores lean toward more
    groups, whose gains are smaller. A k that noise could match scores 0, and if all do, 1 wins.
    """
    test = NoiseTest(fitter, fits[0])
    gains = np.zeros(CONSIDERED)
    real = np.zeros(CONSIDERED)
    for added, fit in enumerate(fits[1:], 1):
        totals = fitter.totals(fit.shares)
        counted, measured = _parameters(fitter, totals)
        gains[added] = fits[0].loss - fit.loss - added * (counted + measured) / fitter.rows
        real[added] = added < MOST_GROUPS and test.is_passed(fit, totals, counted, gains[added])
    helps = np.diff(np.maximum.accumulate(gains), prepend=0)
    scores = {}
    small = SMALL_GAIN + gains.max() / 200
    for k in range(2, min(MOST_GROUPS, len(fits)) + 1):
        elbow = min(helps[k - 1] / (helps[k:].max() + small), PLAIN_ELBOW)
        scores[k] = round(float(elbow * (k / 2) ** 0.25 * real[k - 1]), 6)
    best = max(scores, key=scores.__getitem__, default=0)
    if scores.get(best) and prefers_latent_trait(fitter, fits, best):
        scores = dict.fromkeys(scores, 0.0)
    return {1: float(not any(scores.values()))} | scores


def other_choices(scores: dict[int, float]) -> list[int]:
    """Up to three further numbers of groups that did well, the best first."""
    best, *others = sorted(scores, key=lambda k: -scores[k])
    return [k for k in others if scores[k] >= min(GOOD_SCORE, 0.8 * scores[best])][:3]


def _parameters(fitter: Fitter, totals: SufficientStats) -> tuple[float, float]:
    """What each group adds: shares, which count for less as they are shrunk, and numbers."""
    terms = fitter.terms
    free = (terms.slot_weights > 0) * (1 - terms.slot_shares)
    shares = free @ (1 - by_chance(terms, totals.counts)[:, 0]) + fitter.answers.given.shape[1] + 1
    numbers = (
        np.count_nonzero(terms.weights)
        + len(terms.circles.across)
        + len(terms.point_masses.transformed)
    )
    return float(shares), NUMBER_PARAMETERS * int(numbers)


# Whether groups tell more about the columns than it takes to name a row's group.
#
# Independent columns cannot give that, nor can slices of one cloud. The mixture's own likelihood will
# not do alone, since it also gains from long tails and from any correlation that it does not model.

LEAST_ROWS = 4.5  # in a group, or a tenth of a tiny table
DEEP_VALLEY = 5.0  # nats
DOUBT_CHARGE = 2.0  # nats that further groups must gain for each nat of doubt that they add
_AXES = 24


class NoiseTest:
    """Give it the fits in order, from the fewest groups."""

    def __init__(self, fitter: Fitter, whole: Fit) -> None:
        terms = fitter.terms
        totals = fitter.totals(whole.shares)
        self._fitter = fitter
        most = int(np.clip(fitter.rows // 10, 2, _AXES))
        self._unmeasured = replace(terms, weights=np.zeros(len(terms.weights)))
        self._unmeasured_loss = self._loss_without_numbers(whole, totals)
        self._axes = leading_axes(fitter.spread.within(whole.shares, totals), most)[1]
        self._has_seen_valley = False
        self._last_passed: Fit | None = None

    def is_passed(self, fit: Fit, totals: SufficientStats, counted: float, gain: float) -> bool:
        """`counted` is the parameters that each group adds for counted features."""
        if self._only_slices(fit) or not self._beats_one_group(fit, totals, counted, gain):
            return False
        self._last_passed = fit
        return True

    def _only_slices(self, fit: Fit) -> bool:
        """Beside one real group, any slices of the rest would beat one group too."""
        if (last := self._last_passed) is None:
            return False
        doubt = self._fitter.doubt(fit) - self._fitter.doubt(last)
        return last.loss - fit.loss < DOUBT_CHARGE * doubt

    def _beats_one_group(
        self, fit: Fit, totals: SufficientStats, counted: float, gain: float
    ) -> bool:
        rows = self._fitter.rows
        charge = 1.5 * (fit.mixture.k - 1) / self._fitter.rows
        naming = float(entropy(totals.sizes / rows))
        doubt = self._fitter.doubt(fit)
        if totals.sizes.min() < min(LEAST_ROWS, rows / 10) or gain <= doubt + charge * counted / 3:
            return False
        numbers = Separation(self._fitter, self._axes, fit, totals)
        by_others = self._unmeasured_loss - self._loss_without_numbers(fit, totals) + naming
        chance = charge * (counted + self._axes.shape[1]) + 2 * (naming / rows) ** 0.5
        if (surplus := numbers.told() + by_others - naming - chance) <= 0:
            return False
        if by_others >= naming / 3:
            return True
        # A long tail can give the numbers a surplus too, though rarely a large one.
        self._has_seen_valley = self._has_seen_valley or numbers.has_valley(
            DEEP_VALLEY - 2 * surplus
        )
        return self._has_seen_valley

    def _loss_without_numbers(self, fit: Fit, totals: SufficientStats) -> float:
        """That of each row's group and other cells, for each row."""
        fitter = self._fitter
        width = len(self._unmeasured.weights)
        factors = Factors(np.zeros((0, width)), np.ones(width))
        mixture = m_step(self._unmeasured, totals, factors, fitter.answered(fit.shares))
        losses = mixture.limited_losses(fitter.pieces.summaries, fitter.answers)
        return float(fitter.pieces.rows @ (losses * fit.shares).sum(axis=1)) / fitter.rows


# What a fit's groups look like in the numbers alone, judged with one full covariance.

_EDGES = np.linspace(-0.3, 1.3, 17)  # of the bins, where two groups' centres are at 0 and 1
_AT = np.arange(len(_EDGES))
_WIDTHS = np.abs(_AT - _AT[:, None]).clip(1)
_IN_ORDER = (_AT[:, None, None] - _AT[:, None]) * (_AT[:, None] - _AT) > 0


class Separation:
    def __init__(self, fitter: Fitter, axes: Floats, fit: Fit, totals: SufficientStats) -> None:
        terms = fitter.terms
        spread = fitter.spread
        rows = fitter.pieces.rows
        self._spread = spread
        self._rows = fit.shares * rows[:, None]
        self._sizes = totals.sizes
        self._grains = (terms.grains / terms.variances)[terms.correlated]
        is_known = totals.moments[:, KNOWN, terms.correlated] > 0
        self._centres = spread.standardised(totals.moments[:, MEAN]) * is_known

        within = spread.within(fit.shares, totals)
        variances = within.diagonal().copy()
        pooled = rows @ spread.pooled**2 / fitter.rows
        # A pooled leaf keeps no correlations, so it is given those among its group's leaves.
        among = np.sqrt(np.maximum(variances - pooled, 1e-9))
        self._correlations = (within / among / among[:, None]).clip(-1, 1)
        np.fill_diagonal(self._correlations, 1)
        within += self._correlations * np.sqrt(pooled * pooled[:, None])
        np.fill_diagonal(within, np.maximum(variances, self._grains))
        variances, turns = np.linalg.eigh(axes.T @ within @ axes)
        self._whitening = axes @ turns / np.sqrt(variances.clip(0) + 0.002)

    def told(self) -> float:
        """Half the log of how far the groups shrink the numbers' volume: Wilks's lambda."""
        shares = self._sizes / self._sizes.sum()
        gaps = (self._centres - shares @ self._centres) @ self._whitening
        return float(np.linalg.slogdet(np.eye(gaps.shape[1]) + gaps.T * shares @ gaps)[1]) / 2

    def has_valley(self, depth: float) -> bool:
        """Whether the rows thin out between some group and its nearest, as a tail never does."""
        points = self._centres @ self._whitening
        distances = ((points[:, None] - points) ** 2).sum(axis=2)
        np.fill_diagonal(distances, np.inf)
        pairs = {(min(pair), max(pair)) for pair in enumerate(distances.argmin(axis=1).tolist())}
        return any(
            self._depth(*pair) >= depth for pair in sorted(pairs, key=lambda p: -distances[p])
        )

    def _depth(self, one: int, other: int) -> float:
        """Along the line that best tells two groups apart."""
        spread = self._spread
        rows = self._rows[:, one] + self._rows[:, other]
        start = self._centres[one]
        step = self._centres[other] - self._centres[one]
        line = self._whitening @ (step @ self._whitening)
        at = np.flatnonzero(rows)
        if not (len(at) and line @ step > 0):
            return 0.0
        line /= line @ step
        # Rows that lack the telling numbers would fill any valley.
        lacking = (spread.known[at] == 0) @ line**2 / (line @ line)
        at = at[lacking <= max(0.2, np.quantile(lacking, 0.25))]
        lines = (spread.known[at] > 0) * line
        lines /= np.maximum(lines @ step, 0.25)[:, None]
        # Neither the steps of a whole number nor the gaps between pooled leaves are valleys.
        variances = lines**2 @ self._grains
        pooled = spread.pooled[at] * lines
        if pooled.any():
            variances += (pooled @ self._correlations * pooled).sum(axis=1).clip(0)
        places = ((spread.numbers[at] - start) * lines).sum(axis=1)
        return valley_depth(places, np.sqrt(variances), rows[at])


def valley_depth(places: Floats, blurs: Floats, rows: Floats) -> float:
    """The log likelihood ratio by which some stretch has fewer rows than one on each side of it.

    Each piece's rows lie around its place, with its blur as their standard deviation.
    """
    below = rows @ np.tanh(0.85 * (_EDGES - places[:, None]) / (blurs[:, None] + 1e-9)) / 2
    counts = np.abs(below - below[:, None]) + 1e-9  # [edge, edge]
    # From here on, [far edge of a side, near edge of the valley, its other edge].
    side = counts[:, :, None]
    side_width = _WIDTHS[:, :, None]
    ratios = _fit(side, side_width) + _fit(counts, _WIDTHS)
    ratios -= _fit(side + counts, side_width + _WIDTHS)
    by_side = (ratios * _IN_ORDER * (side / side_width > counts / _WIDTHS)).max(axis=0)
    return float(np.minimum(by_side, by_side.T).max())


def _fit(counts: Floats, widths: Floats) -> Floats:
    return np.asarray(counts * np.log(counts / widths))


# Whether groups are only slices of one cloud of hidden traits.

LEAD = 0.01  # nats a row over the groups, which steep traits can all but copy
CHANCE = 2.5  # nats in all, times the root of the parameters: the lead that few rows need
ROUNDS = 25
JUMP_ROUNDS = 4
SETTLED = 0.002  # nats a row
TO_COME = 6  # times what a round has gained: the most that all later ones add
JUMP_CHARGE = 0.75  # nats a parameter
SMALL_JUMP = 0.05  # of what it takes to name a row's group


def prefers_latent_trait(fitter: Fitter, fits: list[Fit], k: int) -> bool:
    """Traits beat the k groups, do about as well as more groups, and gain nothing from the k."""
    choices = ResponseMatrix(fitter)
    rows = fitter.rows
    if choices.free < 3:
        return False
    shares, gain = choices.regrouped(fits[k - 1].shares)
    charge = (choices.free + 1 + NUMBER_PARAMETERS * len(choices.rest.terms.correlated)) / rows
    chosen = gain - (k - 1) * charge
    finer = (fit for fit in (fits[len(fits) // 2], fits[-1]) if fit.mixture.k > k)
    best = max(
        [chosen] + [choices.regrouped(f.shares)[1] - (f.mixture.k - 1) * charge for f in finer]
    )

    traits = LatentTraitModel(choices)
    # Enough slices copy any trait, but then they blur into each other.
    doubt = float(choices.rows @ entropy(shares)) / rows
    to_beat = gain - doubt + max(LEAD, CHANCE * choices.free**0.5 / rows)
    needed = max(to_beat, best - (best - chosen) / 10 + traits.parameters / rows)
    if (smooth := _gain(traits, needed)) < needed:
        return False

    traits.add_groups(shares)
    jumps = [traits.improve() for _ in range(JUMP_ROUNDS)][-1] - smooth
    naming = float(entropy(choices.rows @ shares / rows))
    return jumps - JUMP_CHARGE * (k - 1) * choices.free / rows < SMALL_JUMP * naming


def _gain(traits: LatentTraitModel, needed: float) -> float:
    """Improve them until they settle, or plainly will not gain what is needed."""
    gain = 0.0
    for done in range(ROUNDS):
        before = gain
        gain = traits.improve()
        if gain + TO_COME * (gain - before) < needed or (done > 2 and gain - before < SETTLED):
            break
    return gain
