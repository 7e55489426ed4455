"""The groups as one SQL expression.

For each pair of groups, a sum with a term for each column says which of the two a row prefers. The
terms are fitted by least squares to the mixture's own log odds, mostly near the pair's border.
"""

from collections.abc import Callable, Hashable
from itertools import combinations, pairwise
from typing import NamedTuple, Self

import numpy as np

from cobweb.clustering.plain_cells import CategoryCells, NumberCells, cuts_of, days_of
from cobweb.engine import Floats, Ints
from cobweb.errors import LimitError
from cobweb.values import Value, date_of

MOST_GROUPS = 30
MOST_TERMS = 700  # numbers to fit for each pair; the columns that tell least are dropped
KNOTS = 5
BORDER = 3.0  # nats from a tie, within which rows count most
STRANGERS, EVERY_STRANGER = 0.03, 11  # of the rows of neither group, one in so many counts so much
RIDGE = 0.03
SLIGHT = 0.03  # nats; a column that sways a pair less is left out of its sum
HELD_OUT = 0.25  # of the rows, to test the agreement


class Sql(str):
    """The expression. Its `agreement` is the share of rows that it puts where `predict` does."""

    __slots__ = ("agreement",)
    agreement: float

    @classmethod
    def of(cls, text: str, agreement: float) -> Self:
        sql = cls(text)
        sql.agreement = agreement
        return sql


class Term(NamedTuple):
    basis: Floats  # [row, part]; all 0 for a hole
    written: Callable[[Floats], str]  # given a number for each part


def sql_for(
    cells: list[CategoryCells | NumberCells],
    losses: Floats,
    rows: Floats,
    copied: float,
    ignores_case: bool,
) -> Sql:
    """`losses` is [row, group], and `rows` has how many each stands for.

    The cells and losses go on with a copy of those rows, each of which counts as `copied`.
    """
    k = losses.shape[1]
    labels = losses.argmin(axis=1)
    if k > MOST_GROUPS:
        raise LimitError(f"SQL can be written for at most {MOST_GROUPS} groups; there are {k}")
    numbers = [each for each in cells if isinstance(each, NumberCells)]
    is_wide = len(numbers) * (KNOTS + 4) > MOST_TERMS
    terms = [_by_date(each) if each.is_date else _by_number(each, is_wide) for each in numbers]
    categories = (
        each for each in cells if isinstance(each, CategoryCells) and not each.is_multivalued
    )
    terms += [_by_value(each, ignores_case) for each in categories]
    sums = _Sums(_most_telling(terms, labels, k), losses)
    whole = np.ceil(rows).astype(int)
    held = np.random.default_rng(0).binomial(whole, HELD_OUT) * rows / whole
    agrees = sums.groups(sums.fitted(np.r_[rows - held, copied * (rows - held)])) == labels
    agreement = float(np.average(agrees[: len(rows)], weights=held if held.any() else rows))
    fitted = sums.fitted(np.r_[rows, copied * rows])
    lines = [f"CASE /* agrees with cobweb on about {agreement:.1%} of rows */"]
    for group in range(k - 1):
        wins = (f"{sums.written(fitted[group, other])} >= 0" for other in range(group + 1, k))
        lines.append("  WHEN " + "\n  AND ".join(wins) + f"\n  THEN {group}")
    lines += ["  WHEN 1 = 0 THEN 0"] * (k == 1) + [f"  ELSE {k - 1}", "END"]
    return Sql.of("\n".join(lines), agreement)


Fitted = dict[tuple[int, int], Floats]  # by pair: a constant, then each term's parts


class _Sums:
    def __init__(self, terms: list[Term], losses: Floats) -> None:
        self._terms = terms
        self._losses = losses
        self._basis = np.hstack([np.ones((len(losses), 1)), *(term.basis for term in terms)])
        ends = np.cumsum([1, *(term.basis.shape[1] for term in terms)])
        self._spans = [slice(*pair) for pair in pairwise(ends)]

    def fitted(self, rows: Floats) -> Fitted:
        labels = self._losses.argmin(axis=1)
        found = Fitted()
        is_sampled = np.arange(len(rows)) % EVERY_STRANGER == 0
        for pair in combinations(range(self._losses.shape[1]), 2):
            counts = rows * np.where(np.isin(labels, pair), 1, STRANGERS * is_sampled)
            basis = self._basis[counts > 0]
            losses = self._losses[counts > 0]
            odds = (losses[:, pair[1]] - losses[:, pair[0]]).clip(-300, 300)
            weights = counts[counts > 0] / np.hypot(1, odds / BORDER) ** 1.5
            weighted = basis.T * (weights * len(rows) / max(weights.sum(), 1e-9))
            ridge = RIDGE * np.eye(len(weighted))
            found[pair] = parts = np.linalg.solve(weighted @ basis + ridge, weighted @ odds)
            for span in self._spans:
                sway = self._basis[:, span] @ parts[span]
                if sway.std() < SLIGHT:
                    parts[0] = parts[0] + sway.mean()
                    parts[span] = 0
        return found

    def groups(self, fitted: Fitted) -> Ints:
        """What the expression gives each row: the first group that beats all later ones."""
        wins = np.ones(self._losses.shape, bool)
        for (group, _), parts in fitted.items():
            wins[:, group] &= self._basis @ parts >= 0
        return np.asarray(wins.argmax(axis=1))

    def written(self, parts: Floats) -> str:
        spans = zip(self._terms, self._spans, strict=True)
        used = [term.written(parts[span]) for term, span in spans if parts[span].any()]
        return "\n    + ".join([_number(parts[0]), *used])


def _most_telling(terms: list[Term], labels: Ints, k: int) -> list[Term]:
    def told(term: Term) -> float:
        by_group = np.eye(k)[labels].T @ (term.basis - term.basis.mean(axis=0))
        return float((by_group**2 / np.bincount(labels, minlength=k).clip(1)[:, None]).sum())

    terms = sorted(terms, key=told, reverse=True)
    fitting = np.cumsum([term.basis.shape[1] for term in terms]) <= MOST_TERMS
    return terms[: np.count_nonzero(fitting)]


def _by_value(cells: CategoryCells, ignores_case: bool) -> Term:
    """Text, and a mix of types, is compared as text. Databases fold only ASCII letters alike."""
    subject = _quoted(cells.name)
    values = cells.values
    if len({type(value) for value in values}) > 1 or isinstance(values[0], str):
        subject = f"CAST({subject} AS VARCHAR)"
        texts = list(map(str, values))
        lowered = [text.lower() for text in texts]
        if ignores_case and "".join(texts).isascii() and len(set(lowered)) == len(texts):
            subject = f"LOWER(TRIM({subject}))"
            texts = lowered
        values = list(texts)

    def written(parts: Floats) -> str:
        cases = (
            f"WHEN {_literal(v)} THEN {_number(p)}" for v, p in zip(values, parts, strict=True)
        )
        return f"CASE {subject} {' '.join(cases)} ELSE 0 END"

    return Term(cells.held, written)


def _by_number(cells: NumberCells, is_straight: bool) -> Term:
    """Straight lines from knot to knot, and level beyond."""
    name = _quoted(cells.name)
    numbers = cells.numbers
    knots = np.unique(numbers[~np.isnan(numbers)])
    if len(knots) > KNOTS:
        ends = np.nanquantile(numbers, [0.002, 0.03, 0.97, 0.998])
        knots = np.unique(np.r_[ends, cuts_of(numbers, KNOTS)]) if np.ptp(ends) else knots[[0, -1]]
    knots = knots[[0, -1]] if is_straight else knots

    def written(parts: Floats) -> str:
        slopes = np.diff(parts) / np.diff(knots)
        lines = [
            f"{_number(part)} + {_number(slope)} * ({name} - {_number(knot, 15)})"
            for knot, part, slope in zip(knots, parts, slopes, strict=False)
        ]
        limits = [_number(knot, 15) for knot in knots]
        return _stepped(name, limits, [_number(parts[0]), *lines, _number(parts[-1])])

    basis = np.array([np.interp(numbers, knots, peak) for peak in np.eye(len(knots))]).T
    return Term(np.nan_to_num(basis), written)


def _by_date(cells: NumberCells) -> Term:
    """By steps, since databases share no arithmetic on dates."""
    knots = days_of(cuts_of(cells.numbers, 3 * KNOTS))
    days = [_literal(date_of(knot).date().isoformat()) for knot in knots]
    basis = np.eye(len(knots) + 1)[np.searchsorted(knots, cells.numbers, "right")]
    basis[np.isnan(cells.numbers)] = 0
    return Term(basis, lambda parts: _stepped(_quoted(cells.name), days, list(map(_number, parts))))


def _stepped(name: str, limits: list[str], results: list[str]) -> str:
    """The result for the first limit that a cell is below, or else the last."""
    cases = (
        f"WHEN {name} < {at} THEN {result}" for at, result in zip(limits, results, strict=False)
    )
    return f"CASE WHEN {name} IS NULL THEN 0 {' '.join(cases)} ELSE {results[-1]} END"


def _number(number: float, digits: int = 5) -> str:
    """With an exponent, since a database may take any other for a decimal of few digits."""
    text = f"{number:.{digits}g}"
    return text if "e" in text else f"{text}e0"


def _quoted(name: Hashable) -> str:
    return '"' + str(name).replace('"', '""').replace("\0", "") + '"'


def _literal(value: Value) -> str:
    if isinstance(value, bool | int | float):
        return str(value).upper()
    return "'" + str(value).replace("'", "''").replace("\0", "") + "'"
