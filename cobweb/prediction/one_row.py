"""Predicting a target for one row after another, as a stream asks for it.

These functions give what those of `api.py` do by kriging, in reused buffers. The name of the
column must be the same each time. The buffers count every row once, so a model whose rows have
weights is handed on to `api.py`.
"""

from collections.abc import Hashable

import numpy as np

from cobweb.engine import NONE, ROOT, NeighbourTargets
from cobweb.engine.arrays import sums
from cobweb.engine.neighbours import OneRowKriging, kriging_weights
from cobweb.engine.row_buffer import RowBuffer
from cobweb.errors import no_values
from cobweb.model import Model
from cobweb.prediction.api import learned_column, predict_column, predict_column_proba
from cobweb.prediction.cache import params_for
from cobweb.prediction.estimators import POOL_PRIOR_ROWS
from cobweb.prediction.extrapolation import Beyond
from cobweb.prediction.neighbourhood import knn_query, widened_for_holes
from cobweb.prediction.params import LocalGPParams
from cobweb.prediction.targets import NumberEncoding, sorted_by_value
from cobweb.privacy.identifiers import RARE
from cobweb.schema.encode_row import RowEncoder, Use
from cobweb.tables.frames import Row
from cobweb.values import Value

_TIE_TOLERANCE = 1e-9  # between two values' shares


def predict_proba_one(model: Model, row: Row, name: Hashable) -> dict[Value, float]:
    """The probability of each value, as from `predict_column_proba`."""
    if model.hierarchy.is_weighted:
        labels, probabilities = predict_column_proba(model, [row], name)
        return dict(zip(labels, probabilities[0].tolist(), strict=True))
    predictor = _row_predictor(model, name)
    missing_share = predictor.krige(model, row)
    shares = predictor.kriging.amounts.tolist()
    floor, power = predictor.params.smoothing(len(shares), min(missing_share, 1))
    odds = [(share + floor if share > 0 else floor) ** power for share in shares]
    total = sum(odds)
    values = model.schema.slot_value
    return {values[slot]: each / total for slot, each in zip(predictor.slots, odds, strict=True)}


def predict_value_one(model: Model, row: Row, name: Hashable) -> Value:
    """The likeliest category, as from `predict_column`. Ties go by value there too."""
    if model.hierarchy.is_weighted:
        probabilities = predict_proba_one(model, row, name)
        return max(probabilities, key=lambda value: probabilities[value] * (value != RARE))
    predictor = _row_predictor(model, name)
    predictor.krige(model, row)
    shares = predictor.kriging.amounts.tolist()
    if pool := predictor.column.predicted[0].slots.get(RARE):
        shares = _discounted(model, predictor.slots, shares, pool)
    threshold = max(shares) - _TIE_TOLERANCE
    place = 0
    while shares[place] < threshold:
        place += 1
    return model.schema.slot_value[predictor.slots[place]]


def _discounted(model: Model, slots: list[int], shares: list[float], pool: int) -> list[float]:
    """Rule out the pool of rare values, and mark down those that only just escaped it."""
    root = model.hierarchy.summaries(np.array([ROOT]))
    counts = sums(root.slots, root.counts, len(model.schema.slot_value))[slots]
    discounted = counts / (counts + POOL_PRIOR_ROWS) * shares
    discounted[slots.index(pool)] = -np.inf
    return list(discounted.tolist())


def predict_number_one(model: Model, row: Row, name: Hashable) -> float:
    """The prediction for a column of plain numbers, as from `predict_column`."""
    if model.hierarchy.is_weighted:
        return float(predict_column(model, [row], name)[0])
    predictor = _row_predictor(model, name)
    predictor.krige(model, row)
    kriging = predictor.kriging
    encoding = NumberEncoding(model, predictor.column)
    params = predictor.params
    moments = model.hierarchy.moments(kriging.found)
    by_neighbour = encoding.channel_means(moments)
    means = kriging.weights @ by_neighbour
    # Add the trend by channel. A window's rows may have changed so much that it has other ones.
    channels = np.concatenate([encoding.channels, params.trend_channels])
    with_trend = sums(channels, np.concatenate([means, kriging.amounts]), 0)
    stds = np.zeros(1)
    if encoding.is_skewed:
        near = kriging.neighbours
        squares = encoding.squares(moments) * (kriging.rows > 0)
        amounts = by_neighbour[:, 0] + near.rises[..., 0]
        targets = NeighbourTargets(kriging.rows, amounts, squares)
        weights, variances, _ = kriging_weights(near, params.noise, targets)
        stds = np.sqrt(variances) * params.std_factor
        stds = widened_for_holes(stds, near.unknown, weights, targets)
    numbers = encoding.expected(with_trend[None], stds, params.residuals)
    if predictor.beyond and (extrapolation := params.extrapolation):
        numbers = extrapolation.moved(numbers, predictor.beyond.shifts)
    return float(numbers[0])


class _RowPredictor:
    """What stays the same from row to row."""

    # The first call of `krige` sets these.
    params: LocalGPParams
    kriging: OneRowKriging
    beyond: Beyond | None = None  # for the latest row

    def __init__(self, model: Model, name: Hashable) -> None:
        self.column = learned_column(model, name)
        self.slots: list[int] = []  # the column's, sorted by value
        self._feature = self.column.predicted[0]
        self._encoder = RowEncoder(model.schema, Use.QUERY, without=self.column)
        self._buffer = RowBuffer()
        self._model_width = (0, 0)  # when `slots` was last brought up to date
        self._max_cells = -1  # that `kriging` has room for

    def krige(self, model: Model, row: Row) -> float:
        """Leave the row's result in `kriging`. Return the share of the metric that it lacks."""
        if encoded := self._encoder.encode(row):
            buffer = self._buffer.put(*encoded)
        else:
            buffer = model.query_one(row, (self.column.name,))
        params = params_for(model, self.column)
        self.beyond = None
        if params.extrapolation and (beyond := params.extrapolation.beyond(model, buffer.rows)):
            self.beyond = beyond
            buffer.take(beyond.nearest)
        slots = self.slots
        if model.width != self._model_width:
            slots = sorted_by_value(model, np.array([*self._feature.slots.values()])).tolist()
        if buffer.cells > self._max_cells or params is not self.params or slots != self.slots:
            query = knn_query(model, params, self._feature)
            channels = params.trend_channels
            self.kriging = model.queries.one_row_kriging(query, slots, channels, buffer.cells)
            self.params = params
            self.slots = slots
            self._max_cells = buffer.cells
        self._model_width = model.width
        missing_share = self.kriging.ask(buffer, params.noise)
        if self.kriging.found[0] == NONE:  # a window has lost the last row that had the column
            raise no_values(self.column.name)
        return missing_share


def _row_predictor(model: Model, name: Hashable) -> _RowPredictor:
    """The model's own, which lasts as long as the hierarchy's arrays do."""
    predictor: _RowPredictor | None = model.hierarchy.bound.get(_RowPredictor)
    if predictor is None:
        predictor = _RowPredictor(model, name)
        model.hierarchy.bound[_RowPredictor] = predictor
    return predictor
