"""Finding that a column is a sum or a product of others, and making predictions follow that.

A product is a sum of logarithms, so one search finds both. It is a stepwise regression
(Efroymson, 1960): forward selection picks some candidates, trimmed least squares fits them, and
backward elimination drops those that add nothing. What is left is a formula only if it is all but
exact.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import Floats, Ints
from cobweb.engine.arrays import evenly
from cobweb.model import Model
from cobweb.prediction.precision import as_cells
from cobweb.prediction.sample import MAX_LOST, MIN_BLANKS, is_whole, sample_of
from cobweb.schema.features import Column
from cobweb.schema.kinds.numeric import Numeric

FITTED_ROWS = 400
MAX_CANDIDATES = 40
MAX_FORMULAS = 3  # for one column, so that a row which lacks an input of one may use another
SPARE_ROWS = 10  # distinct ones that a fit needs, beyond two for each input
MIN_F_STATISTIC = 30  # for an input to stay
# In this share of the rows, the error is at most this share of the usual gap between the column's
# deciles. That allows for rounding and for a few typos, but not for a mere strong correlation.
MIN_AGREEMENT = 0.95
TOLERANCE = 0.1
MIN_MISSES = 5  # that blanks should have caused, for a total to be seen to leave them out
MAX_MISSES = 0.25  # of those; a ledger may lose some cells too
NARROWING_ROUNDS = 4  # the longest chain of formulas along which a range is sure to be heeded
_NEGLIGIBLE = 1e-7  # in a column's typical deviations


@dataclass(frozen=True)
class Formula:
    """`constant + sum(coefficient * input)`, or `constant * product(input ** coefficient)`."""

    is_product: bool
    inputs: Ints  # their positions
    coefficients: Floats
    constant: float
    variances: Floats  # by input: that of its term, over that of the result
    noughts: tuple[int, ...] = ()  # the positions of the terms whose blank means 0
    partial_total: int | None = None  # the position of an input that adds up only the known cells

    def __call__(self, numbers: Floats) -> Floats:
        """The result for each row of [row, position], or NaN if it has none."""
        inputs = numbers[:, self.inputs]
        with np.errstate(all="ignore"):
            if self.is_product:
                sizes = (abs(inputs) ** self.coefficients).prod(axis=1)
                results = self.constant * _signs(inputs, self.coefficients) * sizes
            else:
                results = self.constant + inputs @ self.coefficients
                sizes = abs(inputs) @ abs(self.coefficients)
                results[abs(results) < 1e-12 * sizes] = 0  # what is left where terms cancel
        return np.where(np.isfinite(results), results, np.nan)


def _signs(inputs: Floats, powers: Floats) -> Floats:
    """By row: the sign of the product of these powers."""
    return np.asarray(np.where((inputs < 0) & (powers.round() % 2 == 1), -1.0, 1.0).prod(axis=1))


def is_amount(column: Column) -> bool:
    return isinstance(column.kind, Numeric)


def amounts_in(model: Model, numbers: Floats) -> Floats:
    """A copy of [row, position] without the codes, such as -999, on which no sums can be done."""
    amounts = numbers.copy()
    for feature in model.schema.with_transform:
        if feature.transform and feature.transform.sentinels:
            is_code = np.isin(amounts[:, feature.position], feature.transform.sentinels)
            amounts[is_code, feature.position] = np.nan
    return amounts


def find_formulas(model: Model, column: Column) -> list[Formula]:
    """The formulas that give a column from others that have a weight, the most exact first."""
    others = (c for c in model.schema.columns if c is not column and c.weight > 0)
    candidates = [other.predicted[0].position for other in others if is_amount(other)]
    if not (is_amount(column) and candidates):
        return []
    position = column.predicted[0].position
    all_numbers = amounts_in(model, sample_of(model).rows.numbers)
    numbers = all_numbers[~np.isnan(all_numbers[:, position])]

    found: list[tuple[float, Formula]] = []
    while candidates and len(found) < MAX_FORMULAS:
        fits = (_fit(numbers, position, candidates, is_product) for is_product in (False, True))
        best = min(filter(None, fits), key=lambda fit: fit[0], default=None)
        if best is None:
            break
        found.append(best)
        _, formula = best
        candidates.remove(formula.inputs[formula.variances.argmax()])
    ranked = sorted(found, key=lambda fit: fit[0])
    return [_with_blanks_read(formula, position, all_numbers) for _, formula in ranked]


def _with_blanks_read(formula: Formula, position: int, numbers: Floats) -> Formula:
    """The formula with its `noughts` and its `partial_total`.

    A sum may hold with blanks taken as 0. If a term has more blanks than a loss would leave, as a
    ledger's fees have, they mean 0. Otherwise the total has only passed over what was lost.
    """
    if formula.is_product:
        return formula
    terms = np.array([position, *formula.inputs])
    blanks = np.isnan(numbers[:, terms]).sum(axis=0)
    second, most = np.sort(blanks)[-2:]
    by_chance = np.minimum(2 * np.where(blanks == most, second, most), MAX_LOST * len(numbers))
    noughts = terms[blanks > by_chance + MIN_BLANKS]
    if _holds_without(formula, position, numbers, noughts):
        formula = replace(formula, noughts=tuple(noughts.tolist()))
        numbers = with_noughts(numbers, noughts)

    added = formula.inputs[formula.coefficients > 0]  # a part is its total, less the other parts
    if len(added) == 1 and _holds_without(formula, position, numbers, np.setdiff1d(terms, added)):
        return replace(formula, partial_total=int(added[0]))
    return formula


def with_noughts(numbers: Floats, positions: Sequence[int] | Ints) -> Floats:
    """A copy of [row, position], with 0 for the blanks at these positions."""
    is_listed = np.isin(np.arange(numbers.shape[1]), positions)
    return np.where(is_listed & np.isnan(numbers), 0.0, numbers)


def _holds_without(formula: Formula, position: int, numbers: Floats, terms: Ints) -> bool:
    """Whether a sum holds with these terms' blanks taken as 0, beyond what lost zeros explain."""
    known = numbers[:, position]
    tolerance = TOLERANCE * np.median(abs(known[abs(known) > 0]))
    zeroed = with_noughts(numbers, terms)
    misses = abs(formula(zeroed) - zeroed[:, position])
    cells = numbers[~np.isnan(misses)][:, terms]
    is_blank = np.isnan(cells)
    zero_shares = (cells == 0).sum(axis=0) / (~is_blank).sum(axis=0).clip(1)
    expected = np.sum(1 - np.where(is_blank, zero_shares, 1).prod(axis=1))
    n_misses = np.sum(misses[~np.isnan(misses)][is_blank.any(axis=1)] > tolerance)
    return bool(expected >= MIN_MISSES and n_misses <= MAX_MISSES * expected)


def _fit(
    numbers: Floats, position: int, candidates: list[int], is_product: bool
) -> tuple[float, Formula] | None:
    """The mean error and the formula, if there is one of this form."""
    positions = np.array([position, *candidates])
    scaled = _on_scale(numbers[evenly(len(numbers), FITTED_ROWS)][:, positions], is_product)
    scaled = scaled[~np.isnan(scaled[:, 0])]
    if len(scaled) < SPARE_ROWS:
        return None
    design, _, _ = _design(scaled)
    chosen = _select_forward(design)
    if not chosen:
        return None
    chosen = [chosen[place] for place in _eliminate_backward(design[:, [0, *chosen, -1]])]
    if not chosen:
        return None

    # More rows have these few columns. Equal rows are one piece of evidence.
    positions = positions[[0, *chosen]]
    numbers = numbers[~np.isnan(numbers[:, positions]).any(axis=1)]
    distinct = numbers[np.unique(numbers[:, positions], axis=0, return_index=True)[1]]
    formula = _fit_inputs(distinct[:, positions], positions[1:], is_product)
    if formula is None:
        return None
    # It must hold for all rows too, since one that it misses may be very common.
    error = max(_mean_error(formula, rows, rows[:, position]) for rows in (distinct, numbers))
    return (error, formula) if error < np.inf else None


def _on_scale(numbers: Floats, is_product: bool) -> Floats:
    return np.log(abs(np.where(numbers == 0, np.nan, numbers))) if is_product else numbers


def _design(scaled: Floats) -> tuple[Floats, Floats, Floats]:
    """The columns, standardised and then one of ones, with their centres and scales.

    Each row is shrunk by its largest cell. That keeps any exact relation, and bounds the pull of a
    wild number.
    """
    centres = _medians(scaled)
    deviations = scaled - centres
    scales = np.nan_to_num(_medians(np.where(deviations == 0, np.nan, abs(deviations))), nan=1)
    design = np.column_stack([deviations / scales, np.ones(len(scaled))])
    return design / np.fmax.reduce(abs(design), axis=1, keepdims=True), centres, scales


def _medians(matrix: Floats) -> Floats:
    """The upper median of each column's known cells; NaN if it has none."""
    middles = np.count_nonzero(~np.isnan(matrix), axis=0) // 2
    return np.asarray(np.sort(matrix, axis=0)[middles, np.arange(matrix.shape[1])])


def _select_forward(design: Floats) -> list[int]:
    """The columns that best explain the first, for as long as enough rows have them all."""
    is_known = ~np.isnan(design)
    residuals = np.nan_to_num(design)
    chosen: list[int] = []
    latest = -1  # the column of ones
    while len(chosen) < MAX_CANDIDATES:
        # Take the latest column out of each other, over the rows that have both.
        residuals = residuals[is_known[:, latest]]
        is_known = is_known[is_known[:, latest]]
        taken = residuals[:, latest]
        slopes = taken @ residuals / (taken**2 @ is_known + _NEGLIGIBLE**2)
        residuals = residuals - is_known * np.outer(taken, slopes)

        target = residuals[:, 0]
        squares = (residuals**2).sum(axis=0)
        counts = is_known.sum(axis=0)
        is_usable = (squares > _NEGLIGIBLE**2) & (counts >= 2 * len(chosen) + 2 + SPARE_ROWS)
        if not (is_usable[0] and is_usable[1:-1].any()):
            break
        explained = (target @ residuals) ** 2 / (squares * (target**2 @ is_known) + 1e-300)
        evidence = -counts * np.log((1 - explained).clip(_NEGLIGIBLE))
        latest = 1 + int(np.where(is_usable, evidence, -1)[1:-1].argmax())
        chosen.append(latest)
    return chosen


def _trimmed_fit(design: Floats) -> tuple[Floats, Floats]:
    """The first column's coefficients on the others, and the rows that are not far off that fit.

    A typo in an input can draw a fit to itself, so another starts without the rows of most
    leverage. It must be much closer to win, since those rows may be all that have a rare term.
    """

    def from_start(kept: Floats) -> tuple[float, Floats, Floats]:
        for _ in range(4):
            coefficients = np.linalg.lstsq(kept[:, 1:], kept[:, 0])[0]
            errors = abs(design[:, 0] - design[:, 1:] @ coefficients)
            typical = float(np.median(errors)) + _NEGLIGIBLE
            n_before = len(kept)
            kept = design[errors <= 5 * typical]
            if len(kept) == n_before:
                break
        return typical, np.asarray(coefficients, float), kept

    leverages = (np.linalg.qr(design[:, 1:]).Q ** 2).sum(axis=1)
    plain = from_start(design)
    guarded = from_start(design[leverages <= np.quantile(leverages, MIN_AGREEMENT)])
    _, coefficients, kept = guarded if guarded[0] < plain[0] / 2 else plain
    return coefficients, kept


def _eliminate_backward(design: Floats) -> list[int]:
    """The places, among the inputs, of those that are needed; none unless the fit is close."""
    coefficients, design = _trimmed_fit(design[~np.isnan(design).any(axis=1)])
    target = design[:, 0]
    inputs = design[:, 1:]
    places = list(range(inputs.shape[1] - 1))
    if np.std(target - inputs @ coefficients) >= TOLERANCE * np.std(target):
        return []
    while places:
        used = inputs[:, [*places, -1]]
        # With a trace of ridge, an input that follows from the others is seen to add nothing.
        inverse = np.linalg.pinv(np.vstack([used, _NEGLIGIBLE * np.eye(used.shape[1])]))
        coefficients = inverse[:, : len(used)] @ target
        freedom = max(len(used) - used.shape[1], 1)
        noise = np.sum((target - used @ coefficients) ** 2) / freedom + _NEGLIGIBLE**2
        losses = (coefficients**2 / ((inverse**2).sum(axis=1) + 1e-300))[:-1]
        if losses.min() >= MIN_F_STATISTIC * noise:
            break
        del places[losses.argmin()]
    return places


def _fit_inputs(numbers: Floats, inputs: Ints, is_product: bool) -> Formula | None:
    """The first column of these numbers from the rest."""
    scaled = _on_scale(numbers, is_product)
    scaled = scaled[~np.isnan(scaled).any(axis=1)]
    if len(scaled) < 2 * len(inputs) + SPARE_ROWS:
        return None
    design, centres, scales = _design(scaled)
    standardised, _ = _trimmed_fit(design)
    coefficients = standardised[:-1] * scales[0] / scales[1:]
    constant = centres[0] + standardised[-1] * scales[0] - coefficients @ centres[1:]
    if is_product:
        signs = np.sign(numbers[:, 0]) * _signs(numbers[:, 1:], coefficients)
        constant = np.copysign(np.exp(min(constant, 700)), signs.sum())  # more would overflow
    return Formula(is_product, inputs, coefficients, constant, standardised[:-1] ** 2)


def _mean_error(formula: Formula, numbers: Floats, truths: Floats) -> float:
    """That of the rows that follow the formula, or infinity if too few do."""
    results = formula(numbers)
    has_result = ~np.isnan(results)
    results = results[has_result]
    truths = truths[has_result]
    misses = abs(results - truths)
    errors = misses
    if formula.is_product:
        with np.errstate(all="ignore"):
            errors = np.where(misses == 0, 0, np.nan_to_num(abs(np.log(results / truths)), nan=1e9))
    levels = np.unique(_on_scale(truths, formula.is_product))
    levels = levels[~np.isnan(levels)]
    if len(levels) < 2:
        return np.inf
    gap = np.median(np.diff(np.quantile(levels, np.linspace(0, 1, 11))))
    is_close = errors <= TOLERANCE * gap
    return float(misses[is_close].mean()) if is_close.mean() >= MIN_AGREEMENT else np.inf


def reconcile(
    model: Model,
    by_column: Mapping[Column, Sequence[Formula]],
    numbers: Floats,
    is_open: NDArray[np.bool_],
) -> Counter[Column]:
    """Change the open cells of [row, position], which are predictions, to follow the formulas.

    Where a formula has several open cells, one is settled at a time, and the last follows exactly.
    Whole numbers go first, the coarsest foremost, so that the rest make up for their rounding.
    Returns how many cells of each column follow exactly.
    """
    columns = {column.predicted[0].position: column for column in by_column}
    formulas = {position: by_column[column] for position, column in columns.items()}
    whole = {position for position in columns if is_whole(model, position)}
    followed: Counter[Column] = Counter()
    stds = np.sqrt(model.hierarchy.variances)
    ranges = model.hierarchy.ranges[:, : numbers.shape[1]]

    def settle(position: int, rows: Ints, values: Floats) -> int:
        has_value = ~np.isnan(values)
        rounded = values.round() + 0.0 if position in whole else values  # never -0.0
        numbers[rows[has_value], position] = rounded[has_value]
        is_open[rows[has_value], position] = False
        return int(has_value.sum())

    def follow(position: int, formula: Formula) -> int:
        is_ready = is_open[:, position] & ~is_open[:, formula.inputs].any(axis=1)
        rows = np.flatnonzero(is_ready)
        n_settled = settle(position, rows, formula(numbers[rows]))
        followed[columns[position]] += n_settled
        return n_settled

    pairs = [(position, each) for position in formulas for each in formulas[position]]
    for position in sorted(formulas, key=lambda position: (position not in whole, stds[position])):
        while formulas[position] and sum(follow(*pair) for pair in pairs):
            pass
        rows = np.flatnonzero(is_open[:, position])
        if formulas[position] and len(rows):
            bounds = np.where(is_open[rows], ranges[:, None], numbers[rows])
            _narrow(bounds, is_open[rows], pairs)
            moved = np.full(len(rows), np.nan)
            own = numbers[rows, position]
            for formula in formulas[position]:
                # The cell takes its share of the discrepancy, by variance, as in least squares.
                share = 1 / (1 + is_open[rows][:, formula.inputs] @ formula.variances)
                step = share * (formula(numbers[rows]) - own)
                moved = np.where(np.isnan(moved), own + step, moved)
            moved = np.where(np.isnan(moved), own, moved)
            numbers[rows, position] = moved.clip(*bounds[:, :, position])
        settle(position, rows, as_cells(model, columns[position], numbers[rows, position]))
    return +followed


def _narrow(bounds: Floats, is_open: NDArray[np.bool_], pairs: list[tuple[int, Formula]]) -> None:
    """Shrink [low | high, row, position] to what leaves every open cell room within its own range.

    This is interval propagation, so a limit passes along a chain of formulas.
    """
    lows, highs = bounds
    for _ in range(NARROWING_ROUNDS):
        for position, formula in pairs:
            rises = np.isin(np.arange(lows.shape[1]), formula.inputs[formula.coefficients > 0])
            least = formula(np.where(rises, lows, highs))
            most = formula(np.where(rises, highs, lows))
            rows = is_open[:, position] & (least <= most)
            own = lows[rows, position], highs[rows, position]
            lows[rows, position] = least[rows].clip(*own)
            highs[rows, position] = most[rows].clip(*own)
