"""Predictors of one column, which turn estimates into cells, intervals and odds."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import Floats, Ints, Rows
from cobweb.engine.arrays import summaries_of_rows, take
from cobweb.engine.parallel import each, in_blocks
from cobweb.model import Model
from cobweb.prediction.cache import ensemble_for, params_for
from cobweb.prediction.hyperparameters import MIN_STD
from cobweb.prediction.neighbourhood import Neighbourhood
from cobweb.prediction.targets import NumberEncoding, TargetEncoding, ValueEncoding, sorted_by_value
from cobweb.privacy.identifiers import RARE
from cobweb.privacy.sharing import Mask
from cobweb.schema.features import Column
from cobweb.schema.kinds.base import typed_array
from cobweb.values import Value
from cobweb.views.concept import describer_of

POOL_PRIOR_ROWS = 30  # where a cap has pooled values, one with so many rows has its share halved
_BLOCK_ROWS = 128
_BOOSTED_BLOCK_ROWS = 2048

Arrays = list[NDArray[Any]]  # of slots, numbers or sets, each with an item for each row
# Which rows must be kriged, given the ensemble's means and its share of each row's prediction.
Need = Callable[[Floats, Floats], Mask]


class Posterior(NamedTuple):
    """What kriging and the ensemble say of a block of rows."""

    channels: Ints
    means: Floats  # [row, one of those channels], with the trend
    stds: Floats  # by row: the standard error of a number
    missing_share: Floats  # by row: the share of the metric's weight that it lacks
    own: Floats | None  # like `means`: the rows' own targets, if the rows were left out
    boosted: Floats  # like `means`: what the ensemble says
    trust: Floats  # by row: a factor on the ensemble's share; 0 if there is no ensemble


def _has_a_say(boosted: Floats, shares: Floats) -> Mask:
    return shares < 1


def _always(boosted: Floats, shares: Floats) -> Mask:
    return np.ones(len(shares), bool)


def _could_overturn(boosted: Floats, shares: Floats) -> Mask:
    """Whether the ensemble's likeliest class would lose, if kriging were sure of its second."""
    if boosted.shape[1] < 2:
        return shares < 1
    second, first = np.sort(boosted, axis=1)[:, -2:].T
    return np.asarray((shares < 1) & (shares * (first - second) < 1 - shares + 1e-6))


class Predictor(ABC):
    """Predicts a column from the other cells of each row.

    With `leave_one_out`, a row that was learned is left out of its own prediction. With
    `kriging_only`, no ensemble is fitted, and a number stays within the range that was learned.
    """

    _encoding: TargetEncoding
    _outlier_gap = 0.0  # if set, neighbours that lie further from the others are left out

    def __init__(
        self, model: Model, column: Column, leave_one_out: bool, kriging_only: bool
    ) -> None:
        self._model = model
        self._column = column
        self._params = params_for(model, column)
        self._leave_one_out = leave_one_out
        ensemble = None if kriging_only else ensemble_for(model, column)
        self._share = ensemble.share if ensemble else 0.0
        self._ensemble = ensemble if self._share > 0 else None

    def guesses(self, rows: Rows) -> NDArray[Any]:
        """The predicted cell for each row."""
        return self._to_cells(self._map_blocks(rows, self._predict_features))

    @abstractmethod
    def _predict_features(self, posterior: Posterior) -> Arrays:
        """An array for each of the column's predicted features."""

    def _to_cells(self, by_feature: Arrays) -> NDArray[Any]:
        return np.asarray(self._column.kind.array_of(by_feature))

    def _map_blocks(
        self, rows: Rows, read: Callable[[Posterior], Arrays], needs_kriging: Need = _has_a_say
    ) -> Arrays:
        """Predict the rows a block at a time, and join the arrays that `read` makes of each.

        The search for neighbours is nearly all of the work, so it is made only where it is needed.
        """
        if len(rows.numbers) == 0:
            # A row with no cells shows what types the empty arrays should have.
            numbers = np.full((1, rows.numbers.shape[1]), np.nan)
            blank = Rows(np.zeros(2, np.int64), rows.slots[:0], numbers)
            return [array[:0] for array in self._map_blocks(blank, read, needs_kriging)]
        boosted, trust = self._boost(rows)
        is_kriged = needs_kriging(boosted, self._share * trust)

        def read_block(places: Ints) -> Arrays:
            if is_kriged[places[0]]:
                return read(self._posterior(take(rows, places), boosted[places], trust[places]))
            return read(self._without_kriging(boosted[places]))

        blocks = [
            places[start : start + length]
            for places, length in [
                (np.flatnonzero(is_kriged), _BLOCK_ROWS),
                (np.flatnonzero(~is_kriged), _BOOSTED_BLOCK_ROWS),
            ]
            for start in range(0, len(places), length)
        ]
        order = slice(None) if is_kriged.all() else np.argsort(np.concatenate(blocks))
        by_block = each(read_block, blocks)
        return [np.concatenate(arrays)[order] for arrays in zip(*by_block, strict=True)]

    def _boost(self, rows: Rows) -> Arrays:
        """The ensemble's means in its own channels, and its trust."""
        ensemble = self._ensemble
        if ensemble is None:
            return [np.empty((len(rows.numbers), 0)), np.zeros(len(rows.numbers))]

        def boost(block: Rows) -> Arrays:
            codes = ensemble.binning.codes(self._model, block)
            is_missing = ensemble.binning.is_missing(self._model, block, codes)
            return [ensemble.means(codes, self._leave_one_out), ensemble.trust(is_missing)]

        by_block = in_blocks(rows, _BOOSTED_BLOCK_ROWS, boost)
        return [np.concatenate(arrays) for arrays in zip(*by_block, strict=True)]

    @property
    def _boosted_channels(self) -> Ints:
        return self._ensemble.channels if self._ensemble else np.empty(0, np.int64)

    def _without_kriging(self, boosted: Floats) -> Posterior:
        zeros = np.zeros(len(boosted))
        return Posterior(self._boosted_channels, boosted, zeros, zeros, None, boosted, zeros + 1)

    def _blend(self, posterior: Posterior, kriged: Floats, boosted: Floats | float) -> Floats:
        shares = self._share * posterior.trust[:, None]
        return np.asarray((1 - shares) * kriged + shares * boosted)

    def _posterior(self, rows: Rows, boosted: Floats, trust: Floats) -> Posterior:
        own = None
        if self._leave_one_out:
            own = self._encoding.encode(summaries_of_rows(rows, self._model.hierarchy.origins))
        params = self._params
        channels = self._boosted_channels
        neighbourhood = Neighbourhood(self._model, params, rows, self._encoding, own, channels)
        in_all_channels = np.zeros((len(boosted), len(neighbourhood.channels)))
        in_all_channels[:, np.searchsorted(neighbourhood.channels, channels)] = boosted
        if self._outlier_gap:
            neighbourhood.drop_outliers(params.noise, self._outlier_gap)
        estimate = neighbourhood.krige(params.noise, std_factor=params.std_factor)
        return Posterior(
            channels=neighbourhood.channels,
            means=estimate.means + estimate.trend,
            stds=estimate.stds,
            missing_share=neighbourhood.missing_share,
            own=neighbourhood.own,
            boosted=in_all_channels,
            trust=trust,
        )


class NumberPredictor(Predictor):
    """Predicts numbers, levels and dates, with conformal intervals."""

    _encoding: NumberEncoding

    def __init__(
        self, model: Model, column: Column, leave_one_out: bool = False, kriging_only: bool = False
    ) -> None:
        super().__init__(model, column, leave_one_out, kriging_only)
        standard = self._ensemble.standard if self._ensemble else None
        self._encoding = NumberEncoding(model, column, standard)
        self._extrapolation = None if kriging_only else self._params.extrapolation

    def guesses(self, rows: Rows) -> NDArray[Any]:
        extrapolation = self._extrapolation
        if not (extrapolation and (beyond := extrapolation.beyond(self._model, rows))):
            return super().guesses(rows)
        first, *others = self._map_blocks(beyond.nearest, self._predict_features)
        return self._to_cells([extrapolation.moved(first, beyond.shifts), *others])

    def intervals(self, rows: Rows, level: float) -> list[NDArray[Any]]:
        """The low ends, the predictions and the high ends, as cells."""
        low, high, first, *others = self.feature_intervals(rows, level)
        return [self._to_cells([numbers, *others]) for numbers in (low, first, high)]

    def feature_intervals(self, rows: Rows, level: float) -> list[Floats]:
        """The first feature's low ends and high ends, and then each feature's predictions."""
        read = partial(self._intervals, level=level)
        extrapolation = self._extrapolation
        if not (extrapolation and (beyond := extrapolation.beyond(self._model, rows))):
            return self._map_blocks(rows, read, _always)
        low, high, first, *others = self._map_blocks(beyond.nearest, read, _always)
        reach = NormalDist().inv_cdf((1 + level) / 2) * beyond.stds
        low, high, first = extrapolation.moved(np.array([low, high, first]), beyond.shifts)
        return [extrapolation.moved(low, -reach), extrapolation.moved(high, reach), first, *others]

    def _posterior(self, rows: Rows, boosted: Floats, trust: Floats) -> Posterior:
        posterior = super()._posterior(rows, boosted, trust)
        return posterior._replace(means=self._blend(posterior, posterior.means, posterior.boosted))

    def _intervals(self, posterior: Posterior, level: float) -> list[Floats]:
        encoding = self._encoding
        mass_probabilities = encoding.amount_probabilities(posterior.means)
        is_likely = mass_probabilities > (1 - level) / 2
        is_sure = mass_probabilities > (1 + level) / 2

        # A likely point mass is covered, which leaves less for the continuous part to cover.
        uncovered = 1 - np.where(is_likely, mass_probabilities, 0).sum(axis=1)
        levels = 1 - (1 - level) / uncovered.clip(1e-9)
        quantiles = _conformal_quantiles(self._params.residuals, levels)
        if self._ensemble:
            of_blend = _conformal_quantiles(self._ensemble.residuals, levels)
            quantiles += posterior.trust * (of_blend - quantiles)
        half_widths = quantiles * self._stds(posterior)
        centres = encoding.continuous_mean(posterior.means)
        ends = np.array([centres - half_widths, centres + half_widths])
        low, high = encoding.to_numbers(ends, may_exceed=True)
        if encoding.period:
            low, high = encoding.arc_around(centres, half_widths)

        for mass, likely, sure in zip(encoding.point_masses, is_likely.T, is_sure.T, strict=True):
            low = np.where(sure | (likely & (mass < low)), mass, low)
            high = np.where(sure | (likely & (mass > high)), mass, high)
        predictions = self._predict_features(posterior)
        return [np.minimum(low, predictions[0]), np.maximum(high, predictions[0]), *predictions]

    def _stds(self, posterior: Posterior) -> Floats:
        return self._encoding.continuous_std(posterior.means, posterior.stds) + MIN_STD

    def _predict_features(self, posterior: Posterior) -> Arrays:
        stds = posterior.stds
        if self._ensemble:  # a row that it predicts alone has no neighbours to show its error
            usual = np.interp(self._encoding.continuous_mean(posterior.means), *self._ensemble.stds)
            stds = np.where(self._share * posterior.trust < 1, stds, usual)
        residuals = (self._ensemble or self._params).residuals
        first = self._encoding.expected(posterior.means, stds, residuals)
        return [first, *self._encoding.secondary(posterior.means)]


class Likeliest(NamedTuple):
    """Each row's predicted value of a category."""

    slots: Ints
    cells: NDArray[Any]
    probabilities: Floats
    values: list[Value]  # all the column's, in order; or none, if they were not asked for
    by_value: Floats  # [row, one of those]: its probability


class ValuePredictor(Predictor):
    """Predicts a nominal column or a set, with calibrated probabilities."""

    def __init__(
        self, model: Model, column: Column, leave_one_out: bool = False, kriging_only: bool = False
    ) -> None:
        super().__init__(model, column, leave_one_out, kriging_only)
        encoding = ValueEncoding(model, column)
        self._encoding = encoding
        self._slots = encoding.feature.slots
        self._slot_counts: dict[int, float] = {}  # needed only if a cap has pooled rare values
        if RARE in self._slots:
            self._slot_counts = describer_of(model).overall.tallies[encoding.feature.index]

    def guesses(self, rows: Rows) -> NDArray[Any]:
        # Where there is a pool, the likeliest class is not always the best guess.
        needs_kriging = _has_a_say if self._slot_counts else _could_overturn
        return self._to_cells(self._map_blocks(rows, self._predict_features, needs_kriging))

    def likeliest(self, rows: Rows, with_all: bool = False) -> Likeliest:
        """A category's predicted values, with their probabilities and, if asked, all values'."""
        listed = self._ordered_slots() if with_all else np.empty(0, np.int64)

        def read(posterior: Posterior) -> Arrays:
            (slots,) = self._predict_features(posterior)
            by_channel, _ = self._probabilities(posterior)
            own = by_channel[np.arange(len(slots)), np.searchsorted(posterior.channels, slots)]
            return [slots, own, self._by_value(posterior, listed)]

        slots, probabilities, by_value = self._map_blocks(rows, read)
        values = [self._model.schema.slot_value[slot] for slot in listed]
        return Likeliest(slots, self._to_cells([slots]), probabilities, values, by_value)

    def predict_proba(self, rows: Rows) -> tuple[list[Value], Floats]:
        """All the values, in order, and [row, value]. Those of a set add up to its size."""
        slots = self._ordered_slots()
        (by_value,) = self._map_blocks(rows, lambda posterior: [self._by_value(posterior, slots)])
        return [self._model.schema.slot_value[slot] for slot in slots], by_value

    def _ordered_slots(self) -> Ints:
        return sorted_by_value(self._model, np.array(list(self._slots.values())))

    def _by_value(self, posterior: Posterior, slots: Ints) -> Floats:
        """[row, one of these slots]: the probabilities."""
        by_channel, unlisted = self._probabilities(posterior)
        by_value = unlisted.repeat(len(slots), axis=1)
        _, places, channels = np.intersect1d(slots, posterior.channels, True, return_indices=True)
        by_value[:, places] = by_channel[:, channels]
        return by_value

    def _probabilities(self, posterior: Posterior) -> tuple[Floats, Floats]:
        """[row, channel]; and [row, 1], for each value that is not among the channels."""
        if self._column.is_multivalued:
            return posterior.means.clip(0, 1), np.zeros((len(posterior.means), 1))
        n_values = len(self._slots)
        listed, unlisted = self._params.probabilities(
            posterior.means, n_values, posterior.missing_share
        )
        return self._blend(posterior, listed, posterior.boosted), self._blend(
            posterior, unlisted, 0
        )

    def _predict_features(self, posterior: Posterior) -> Arrays:
        channels = posterior.channels
        scores = self._ranking_scores(posterior)
        if not self._column.is_multivalued:
            return [channels[scores.argmax(axis=1)]]
        # A set has its expected size, and the likeliest members.
        sizes = posterior.means.clip(0, 1).sum(axis=1).round().astype(int)
        orders = np.argsort(-scores, axis=1)
        sets = (channels[order[:size]] for order, size in zip(orders, sizes, strict=True))
        return [np.fromiter(sets, object)]

    def _ranking_scores(self, posterior: Posterior) -> Floats:
        """[row, channel]: the higher, the better a prediction the value is."""
        channels = posterior.channels
        scores = self._probabilities(posterior)[0] if self._ensemble else posterior.means
        if pool := self._slots.get(RARE):
            # The pool is many unlikely values, and so are those that only just escaped it.
            counts = np.array([self._slot_counts.get(slot, 0) for slot in channels.tolist()])
            scores = np.where(channels == pool, -9, scores * counts / (counts + POOL_PRIOR_ROWS))
        # Ties go by value, so that they do not depend on the order of learning.
        ranks = np.argsort(np.searchsorted(channels, sorted_by_value(self._model, channels)))
        return np.asarray(scores.round(7) - 1e-8 * ranks / max(len(ranks), 1))

    def _to_cells(self, by_feature: Arrays) -> NDArray[Any]:
        values = self._model.schema.slot_value
        predicted = by_feature[0]
        if self._column.is_multivalued:
            sets = ([values[slot] for slot in slots] for slots in predicted)
            return super()._to_cells([np.fromiter(sets, object)])
        # The array's type is that of all the column's values, whichever are predicted.
        dtype = typed_array(values[slot] for slot in self._slots.values()).dtype
        return super()._to_cells([np.array([values[slot] for slot in predicted.tolist()], dtype)])


def predictor_for(
    model: Model, column: Column, leave_one_out: bool = False, kriging_only: bool = False
) -> Predictor:
    if column.predicted[0].kind.is_counted:
        return ValuePredictor(model, column, leave_one_out, kriging_only)
    return NumberPredictor(model, column, leave_one_out, kriging_only)


def _conformal_quantiles(residuals: Floats, levels: Floats) -> Floats:
    """Half-widths in standard errors. They are vast if too few rows were left out to tell."""
    residuals = np.concatenate([[0], residuals, [1e9]])
    ranks = np.ceil(levels.clip(0) * (len(residuals) - 1) - 1e-9).astype(int)
    return np.asarray(residuals[ranks])
