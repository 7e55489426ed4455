"""How odd a cell is: by how many bits it is less likely than what the rest of its row predicts."""

import math
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import KNOWN, M2, Floats, Rows
from cobweb.engine.arrays import evenly, take
from cobweb.model import Model
from cobweb.prediction.estimators import Arrays, NumberPredictor, Posterior, ValuePredictor
from cobweb.prediction.precision import exact_numbers
from cobweb.prediction.sample import sample_of
from cobweb.schema.features import Column
from cobweb.schema.kinds.clock import Clock
from cobweb.schema.kinds.cycles import DAY, seconds_at

MAX_ROWS = 1000  # of those that were learned, from which the usual errors are taken
# The grid for the Student's t by which a number's error is turned into bits.
DEGREES_OF_FREEDOM = (1, 2, 3, 5, 10)
SCALES = 2 ** np.arange(-2, 1.1, 0.25)
SLIP_SHARE = 0.01  # of the errors: the worst, which may be the very mistakes that are sought
NEGLIGIBLE_ERROR = 0.075  # standard deviations; so little is not odd, however exact the rest
NEGLIGIBLE_SECONDS = 120.0  # the same, for a time of day
SHRINKAGE = 0.3  # of a standard error toward the column's usual one, as few neighbours give it
WILD_EXCESS = 5.0  # standard deviations past a fence, from which a cell's bits grow as Student's do
OUTLIER_GAP = 3.0  # times the 95th percentile of the errors: a neighbour so far out is a slip
ALIKE = 0.9  # of a prediction's distance from a value, for another to speak as much against it


class ValueJudge(ValuePredictor):
    """Judges the cells of a nominal column by their calibrated probabilities."""

    def __init__(self, model: Model, column: Column) -> None:
        super().__init__(model, column, leave_one_out=True, kriging_only=True)

    def predict_and_score(self, rows: Rows) -> tuple[NDArray[Any], Floats]:
        """The predicted cells, and the bits of the rows' own, which they must have."""

        def read(posterior: Posterior) -> Arrays:
            assert posterior.own is not None
            probabilities, unlisted = self._probabilities(posterior)
            own = np.maximum((probabilities * posterior.own).sum(axis=1), unlisted[:, 0])
            return [*self._predict_features(posterior), np.log2(probabilities.max(axis=1) / own)]

        *predictions, bits = self._map_blocks(rows, read)
        return self._to_cells(predictions), bits


class NumberJudge(NumberPredictor):
    """Judges numbers, levels and dates by Student's t, fitted to the learned rows' errors.

    Outlying neighbours are left out, or repeated slips would vouch for each other.
    """

    def __init__(self, model: Model, column: Column) -> None:
        super().__init__(model, column, leave_one_out=True, kriging_only=True)
        self._position = column.predicted[0].position
        learned = _learned_rows(model, column)
        self._learned_numbers = learned.numbers[:, self._position]
        gaps = np.diff(np.unique(exact_numbers(model, column)[0]))
        self._step = np.quantile(gaps, 0.25, method="lower") if len(gaps) else 1e-100

        def read(posterior: Posterior) -> Arrays:
            is_continuous = self._is_continuous(posterior)
            errors = self._errors(posterior)[is_continuous]
            return [errors, self._stds(posterior)[is_continuous], self._means(posterior)]

        errors, stds, self._learned_means = self._map_blocks(learned, read)
        self._usual_std = float(np.median(stds)) if len(stds) else 1.0
        self._dof, self._scale = _fit_student_t(errors / self._shrunk(stds))
        if len(errors) and not self._encoding.period:
            self._outlier_gap = OUTLIER_GAP * float(np.quantile(errors, 0.95)) + NEGLIGIBLE_ERROR

    def predict_and_score(self, rows: Rows) -> tuple[NDArray[Any], Floats]:
        """The predicted cells, and the bits of the rows' own, which they must have."""

        def read(posterior: Posterior) -> Arrays:
            typical = self._encoding.typical(posterior.means)
            others = self._encoding.secondary(posterior.means)
            return [typical, *others, self._means(posterior), self._bits(posterior)]

        *predictions, means, bits = self._map_blocks(rows, read)
        numbers = rows.numbers[:, self._position]
        return self._to_cells(predictions), self._capped(bits, numbers, means)

    def _errors(self, posterior: Posterior) -> Floats:
        assert posterior.own is not None
        return self._encoding.errors(posterior.own, posterior.means)

    def _is_continuous(self, posterior: Posterior) -> NDArray[np.bool]:
        assert posterior.own is not None
        return np.asarray(self._encoding.point_mass_probabilities(posterior.own).sum(axis=1) < 0.5)

    def _shrunk(self, stds: Floats) -> Floats:
        return stds + SHRINKAGE * (self._usual_std - stds)

    def _bits(self, posterior: Posterior) -> Floats:
        assert posterior.own is not None
        encoding = self._encoding
        stds = self._shrunk(self._stds(posterior))
        t = self._errors(posterior) / (stds * self._scale + NEGLIGIBLE_ERROR)
        bits = _student_bits(t, self._dof)
        # The transform hides how far out a wild value is.
        excess = encoding.clipped_excess(encoding.continuous_mean(posterior.own)) / WILD_EXCESS
        bits += 3 * np.log2(np.hypot(1, excess).clip(max=1e30))

        # Add the odds against the cell's being at a point mass, or against its not being at one.
        is_continuous = self._is_continuous(posterior)
        at_mass = encoding.point_mass_probabilities(posterior.means).sum(axis=1)
        at_mass = at_mass.clip(encoding.coded_share)  # anyone may answer "don't know"
        probability = np.where(is_continuous, 1 - at_mass, at_mass).clip(0.01, 0.5)
        odds_against = (1 - probability) / probability
        return np.asarray(np.where(is_continuous, bits, 0) + np.log2(odds_against))

    def _capped(self, bits: Floats, numbers: Floats, means: Floats) -> Floats:
        """For counts, flags and levels: no more bits than the learned rows can vouch for.

        A few dozen neighbours may all lack a common value by chance. So it is counted among all the
        rows whose predictions are as far from it. Each step past the first allows one more bit.
        """
        steps = abs(numbers - means) / self._step
        for row in np.flatnonzero(steps < bits):
            gap = means[row] - numbers[row]
            is_alike = (self._learned_means - numbers[row]) * gap >= ALIKE * gap**2
            hits = np.sum(abs(self._learned_numbers[is_alike] - numbers[row]) < self._step / 2)
            # The fewest that chance would allow, so that a few slips do not excuse each other.
            hits = max(hits - 2 * math.sqrt(hits), 0)
            most = math.log2((is_alike.sum() + 1) / (hits + 0.5)) + max(steps[row] - 1, 0)
            bits[row] = min(bits[row], most)
        return bits

    def _means(self, posterior: Posterior) -> Floats:
        return self._encoding.to_numbers(self._encoding.continuous_mean(posterior.means))


class ClockJudge(NumberPredictor):
    """Judges times of day by their distance round the clock from the prediction."""

    def __init__(self, model: Model, column: Column) -> None:
        super().__init__(model, column, leave_one_out=True, kriging_only=True)
        _, errors = self._predict_with_errors(_learned_rows(model, column))
        self._usual = float(np.median([*errors, NEGLIGIBLE_SECONDS])) + NEGLIGIBLE_SECONDS
        self._dof, self._scale = _fit_student_t(errors / self._usual)

    def predict_and_score(self, rows: Rows) -> tuple[NDArray[Any], Floats]:
        """The predicted cells, and the bits of the rows' own, which they must have."""
        predictions, errors = self._predict_with_errors(rows)
        t = errors / (self._usual * self._scale + NEGLIGIBLE_SECONDS)
        return self._to_cells(predictions), _student_bits(t, self._dof)

    def _predict_with_errors(self, rows: Rows) -> tuple[Arrays, Floats]:
        predictions = self._map_blocks(rows, self._predict_features)
        own = [rows.numbers[:, feature.position] for feature in self._column.predicted]
        ahead = (seconds_at(*own) - seconds_at(*predictions)) % DAY
        return predictions, np.minimum(ahead, DAY - ahead)


def judge_for(model: Model, column: Column) -> ValueJudge | NumberJudge | ClockJudge:
    if isinstance(column.kind, Clock):
        return ClockJudge(model, column)
    if column.predicted[0].kind.is_counted:
        return ValueJudge(model, column)
    return NumberJudge(model, column)


def _learned_rows(model: Model, column: Column) -> Rows:
    """Some that have the column. A pooled leaf gives one a standard deviation from its mean."""
    leaves, rows = sample_of(model)
    feature = column.predicted[0]
    positions = [each.position for each in (feature, feature.transformed) if each]
    known = np.flatnonzero(~np.isnan(rows.numbers[:, feature.position]))
    places = known[evenly(len(known), MAX_ROWS)]
    moments = leaves.moments[places][:, :, positions]
    signs = (-1) ** np.arange(len(places))[:, None]
    learned = take(rows, places)
    learned.numbers[:, positions] += signs * np.sqrt(moments[:, M2] / moments[:, KNOWN].clip(1))
    return learned


def _student_bits(t: Floats, dof: float) -> Floats:
    return np.asarray((dof + 1) / 2 * np.log2(1 + t**2 / dof))


def _fit_student_t(residuals: Floats) -> tuple[float, float]:
    """The likeliest degrees of freedom and scale. Where far-off cells are common, few are odd."""
    residuals = np.sort(residuals)[: -max(2, int(SLIP_SHARE * len(residuals)))]
    candidates = []
    for dof, scale in product(DEGREES_OF_FREEDOM, SCALES):
        log_peak = math.lgamma((dof + 1) / 2) - math.lgamma(dof / 2) - math.log(scale * dof**0.5)
        log_losses = (dof + 1) / 2 * np.log1p((residuals / scale) ** 2 / dof) - log_peak
        candidates.append((float(log_losses.sum()), dof, float(scale)))
    _, dof, scale = min(candidates)
    return dof, scale
