"""The groups as one SQL expression.

For each pair of groups, a sum with a term for each column says which of the two a row prefers. The
terms are fitted by least squares to the mixture's own log odds, mostly near the pair's border.
"""

from collections.abc import Callable, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple, Self

import numpy as np

from cobweb.clustering.plain_cells import midnights, thresholds, vary
from cobweb.clustering.sql_cells import Amounts, Words, literal
from cobweb.engine import Floats, Ints
from cobweb.errors import LimitError
from cobweb.privacy.sharing import rounded, rounded_outward
from cobweb.values import date_of

MAX_SQL_GROUPS = 30
MAX_COEFFICIENTS = 700  # for each pair of groups; the least informative columns are dropped
N_KNOTS = 5  # inside a number's range; four more lie in its tails
BORDER = 3.0  # nats from a tie, within which rows count most
BYSTANDER_STEP = 11  # of the rows that are in neither group of a pair, one in so many is used
BYSTANDER_WEIGHT = 0.03  # and counts so much
RIDGE = 0.03
MIN_EFFECT = 0.03  # nats; a column that sways a pair less is left out of its sum
HELD_OUT = 0.25  # of the rows, to test the agreement


class Sql(str):
    """A SQL `CASE` expression that gives a row's group. `Clustering.to_sql` makes one.

    It is a string, for use as in `SELECT *, CASE ... END AS segment FROM birds`. It approximates
    `Clustering.predict`, and takes NULL, or a cell that it cannot read, for a missing value. It
    does not use sets, free text, parts or times of day, and `agreement` allows for that.

    Attributes
    ----------
    agreement : float
        The share of held-out rows that it puts in the same group as `predict` does.

    Examples
    --------
    >>> import sqlite3
    >>> from cobweb import ConceptTree
    >>> rows = [{"colour": "red"}] * 30 + [{"colour": "blue"}] * 20
    >>> sql = ConceptTree().fit(rows).cut(2).to_sql()
    >>> sql.agreement
    1.0
    >>> database = sqlite3.connect(":memory:")
    >>> database.execute(f"SELECT {sql} FROM (SELECT 'blue' AS colour)").fetchone()
    (1,)
    >>> database.close()
    """

    __slots__ = ("agreement",)
    agreement: float

    @classmethod
    def of(cls, text: str, agreement: float) -> Self:
        sql = cls(text)
        sql.agreement = agreement
        return sql

    @property
    def _claim(self) -> str:
        """What its opening comment says."""
        return self[self.index("/*") + 2 : self.index("*/")].strip()


class Term(NamedTuple):
    """One column's part in a sum: a linear combination of some basis functions."""

    basis: Floats  # [row, function]; all 0 where the cell is missing
    to_sql: Callable[[Floats], str]  # given a coefficient for each function


Coefficients = dict[tuple[int, int], Floats]  # by pair of groups: an intercept, then each term's


def sql_for(
    cells: list[Words | Amounts],
    losses: Floats,
    groups: list[int],
    rows: Floats,
    copy_weight: float,
) -> Sql:
    """Fit the expression to some rows, and write it.

    `losses` is [row, group], and `rows` has how many each row stands for. The cells and losses go
    on with a copy of those rows that has missing values, in which a row counts `copy_weight` times.
    The expression gives only these `groups`, and a row of any other counts against its agreement.
    """
    k = losses.shape[1]
    if k > MAX_SQL_GROUPS:
        raise LimitError(f"SQL can be written for at most {MAX_SQL_GROUPS} groups; there are {k}")
    labels = losses.argmin(axis=1)
    losses = losses[:, groups]
    k = len(groups)
    terms = _most_informative(_terms_for(cells), losses.argmin(axis=1), k)
    model = _PairwiseModel(terms, losses)

    def with_copy(weights: Floats) -> Floats:
        return np.concatenate([weights, copy_weight * weights])

    # A row may stand for several, so a random share of its weight is held out.
    n_trials = np.ceil(rows).astype(int)
    held_out = np.random.default_rng(0).binomial(n_trials, HELD_OUT) * rows / n_trials.clip(1)
    predicted = model.predict(model.fit(with_copy(rows - held_out)))
    agrees = np.take(groups, predicted) == labels
    test_weights = held_out if held_out.any() else rows
    agreement = float(np.average(agrees[: len(rows)], weights=test_weights))

    coefficients = model.fit(with_copy(rows))
    lines = [heading_of(agreement, cells)]
    for group in range(k - 1):
        wins = [f"{model.to_sql(coefficients[group, other])} >= 0" for other in range(group + 1, k)]
        lines.append("  WHEN " + "\n  AND ".join(wins) + f"\n  THEN {groups[group]}")
    if k == 1:
        lines.append("  WHEN 1 = 0 THEN 0")  # a CASE must have a WHEN
    lines += [f"  ELSE {groups[-1]}", "END"]
    return Sql.of("\n".join(lines), agreement)


def heading_of(agreement: float, cells: Sequence[Words | Amounts | None]) -> str:
    claim = f"agrees with cobweb on about {agreement:.1%} of rows"
    if any(isinstance(each, Words) and each.needs_text for each in cells):
        claim += ", if codes such as 3.10 are loaded as text"
    return f"CASE /* {claim} */"


class _PairwiseModel:
    """For each pair of groups, an additive model of the log odds of the first over the second."""

    def __init__(self, terms: list[Term], losses: Floats) -> None:
        self._terms = terms
        self._losses = losses
        intercept = np.ones((len(losses), 1))
        self._design = np.hstack([intercept, *(term.basis for term in terms)])
        edges = np.cumsum([1, *(term.basis.shape[1] for term in terms)])
        self._spans = [slice(start, end) for start, end in pairwise(edges)]  # each term's columns

    def fit(self, weights: Floats) -> Coefficients:
        labels = self._losses.argmin(axis=1)
        is_sampled = np.arange(len(weights)) % BYSTANDER_STEP == 0
        as_bystander = np.where(is_sampled, BYSTANDER_WEIGHT, 0)
        by_pair: Coefficients = {}
        for pair in combinations(range(self._losses.shape[1]), 2):
            pair_weights = weights * np.where(np.isin(labels, pair), 1, as_bystander)
            by_pair[pair] = self._fit_pair(pair, pair_weights)
        return by_pair

    def _fit_pair(self, pair: tuple[int, int], row_weights: Floats) -> Floats:
        """Weighted ridge regression, after which terms of little effect join the intercept."""
        first, second = pair
        is_used = row_weights > 0
        design = self._design[is_used]
        losses = self._losses[is_used]
        log_odds = (losses[:, second] - losses[:, first]).clip(-300, 300)
        weights = row_weights[is_used] / np.hypot(1, log_odds / BORDER) ** 1.5
        weighted = design.T * (weights * len(row_weights) / max(weights.sum(), 1e-9))
        ridge = RIDGE * np.eye(len(weighted))
        coefficients: Floats = np.linalg.solve(weighted @ design + ridge, weighted @ log_odds)
        for span in self._spans:
            effect = self._design[:, span] @ coefficients[span]
            if effect.std() < MIN_EFFECT:
                coefficients[0] += effect.mean()
                coefficients[span] = 0
        return coefficients

    def predict(self, by_pair: Coefficients) -> Ints:
        """What the expression gives each row: the first group that beats all later ones."""
        wins = np.ones(self._losses.shape, bool)
        for (group, _), coefficients in by_pair.items():
            wins[:, group] &= self._design @ coefficients >= 0
        return np.asarray(wins.argmax(axis=1))

    def to_sql(self, coefficients: Floats) -> str:
        """One pair's sum."""
        addends = [_number(coefficients[0])]
        for term, span in zip(self._terms, self._spans, strict=True):
            if coefficients[span].any():
                addends.append(term.to_sql(coefficients[span]))
        return "\n    + ".join(addends)


def _terms_for(cells: list[Words | Amounts]) -> list[Term]:
    """A term for each column of numbers or dates that varies, and then for each of words."""
    numeric = [each for each in cells if isinstance(each, Amounts) and vary(each.numbers)]
    is_too_wide = len(numeric) * (N_KNOTS + 4) > MAX_COEFFICIENTS
    terms = [
        _date_term(column) if column.is_date else _number_term(column, is_linear=is_too_wide)
        for column in numeric
    ]
    return terms + [_word_term(column) for column in cells if isinstance(column, Words)]


def _most_informative(terms: list[Term], labels: Ints, k: int) -> list[Term]:
    """The terms that differ most between the groups, as far as `MAX_COEFFICIENTS` goes."""
    one_hot = np.eye(k)[labels]
    sizes = np.bincount(labels, minlength=k).clip(1)

    def between_group_squares(term: Term) -> float:
        group_sums = one_hot.T @ (term.basis - term.basis.mean(axis=0))
        return float((group_sums**2 / sizes[:, None]).sum())

    terms = sorted(terms, key=between_group_squares, reverse=True)
    fits = np.cumsum([term.basis.shape[1] for term in terms]) <= MAX_COEFFICIENTS
    return terms[: np.count_nonzero(fits)]


def _word_term(cells: Words) -> Term:
    """A coefficient for each value, in any of its spellings."""

    def to_sql(coefficients: Floats) -> str:
        cases = [
            f"WHEN {spelling} THEN {_number(coefficient)}"
            for spellings, coefficient in zip(cells.spellings, coefficients, strict=True)
            for spelling in spellings
        ]
        return f"CASE {cells.subject} {' '.join(cases)} ELSE 0 END"

    return Term(cells.one_hot, to_sql)


def _number_term(cells: Amounts, is_linear: bool) -> Term:
    """A linear spline, which is flat beyond its outer knots. `is_linear` leaves it only those."""
    knots = _knots(cells.numbers)
    if is_linear:
        knots = knots[[0, -1]]

    def to_sql(heights: Floats) -> str:
        slopes = np.diff(heights) / np.diff(knots)
        limits = [_number(knot, 15) for knot in knots]
        segments = [
            f"{_number(height)} + {_number(slope)} * ({cells.subject} - {limit})"
            for limit, height, slope in zip(limits, heights, slopes, strict=False)
        ]
        return _piecewise(cells, limits, [_number(heights[0]), *segments, _number(heights[-1])])

    hats = [np.interp(cells.numbers, knots, peak) for peak in np.eye(len(knots))]
    return Term(np.nan_to_num(np.array(hats).T), to_sql)


def _knots(numbers: Floats) -> Floats:
    """Round numbers, since one near either end would otherwise be a single row's own."""
    distinct = np.unique(numbers[~np.isnan(numbers)])
    marks = distinct
    inner = np.empty(0)
    if len(distinct) > N_KNOTS:
        marks = np.nanquantile(numbers, [0.002, 0.03, 0.97, 0.998])
        inner = thresholds(numbers, N_KNOTS)
    if not np.ptp(marks):  # nearly all rows have one value
        return rounded_outward(distinct[[0, -1]])
    precision = np.minimum(abs(marks), np.ptp(marks)) / 10
    return np.unique(np.concatenate([rounded(marks, precision), inner]))


def _date_term(cells: Amounts) -> Term:
    """A step function, since databases share no arithmetic on dates."""
    knots = midnights(thresholds(cells.numbers, 3 * N_KNOTS))
    days = [literal(date_of(knot).date().isoformat()) for knot in knots]
    steps = np.searchsorted(knots, cells.numbers, "right")
    basis = np.eye(len(knots) + 1)[steps]
    basis[np.isnan(cells.numbers)] = 0

    def to_sql(heights: Floats) -> str:
        return _piecewise(cells, days, [_number(height) for height in heights])

    return Term(basis, to_sql)


def _piecewise(cells: Amounts, limits: list[str], results: list[str]) -> str:
    """SQL for the result of the first limit that a cell is below, or else for the last result."""
    cases = [
        f"WHEN {cells.subject} < {limit} THEN {result}"
        for limit, result in zip(limits, results, strict=False)
    ]
    pieces = f"CASE {' '.join(cases)} ELSE {results[-1]} END"
    return f"CASE WHEN {cells.is_readable} THEN {pieces} ELSE 0 END"


def _number(number: float, digits: int = 5) -> str:
    """A literal with an exponent, since a database may take any other for a short decimal."""
    text = f"{number:.{digits}g}"
    return text if "e" in text else f"{text}e0"
