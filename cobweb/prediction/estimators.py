"""Guesses for one column, with how sure each is."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobweb.engine import Floats, Ints, Rows
from cobweb.engine.arrays import summaries_of_rows
from cobweb.engine.parallel import in_blocks
from cobweb.model import Model
from cobweb.prediction.cache import params_for
from cobweb.prediction.hyperparameters import LEAST_SIZE
from cobweb.prediction.neighbourhood import Neighbourhood
from cobweb.prediction.targets import NumberEncoding, TargetEncoding, ValueEncoding
from cobweb.privacy.identifiers import RARE
from cobweb.schema.features import Column
from cobweb.schema.kinds.base import typed_array
from cobweb.values import Value
from cobweb.views.concept import describer_of

FREEDOMS = (1, 2, 3, 5, 10)  # for the Student's t by which a number's error is turned into bits
UNNOTICED = 0.05  # standard deviations; an error within this is not odd, however exact the rest
WILD = 5.0  # standard deviations past a fence, from which a cell's bits grow as Student's do
POOL_DOUBT = 30  # rows of a value, at which it gets half its say in a column that a cap has pooled
_BLOCK = 128  # rows


class Result(NamedTuple):
    """For a block of rows."""

    channels: Ints
    amounts: Floats  # [row, one of those channels]
    sizes: Floats  # by row: how far off a number may well be
    unknown: Floats  # by row: the share of what matters that it lacks
    own: Any  # like `amounts`, if the rows' own answers are judged


class Predictor(ABC):
    """A row's own cell in the column is no evidence.

    With `spares_own`, a row that was learned is not its own neighbour either.
    """

    def __init__(
        self, model: Model, column: Column, asked: TargetEncoding, spares_own: bool
    ) -> None:
        self._model = model
        self._column = column
        self._asked = asked
        self._lens = params_for(model, column)
        self._spares_own = spares_own

    def guesses(self, rows: Rows) -> NDArray[Any]:
        return self._as_cells(self._joined(rows, self._best))

    def judged(self, rows: Rows) -> tuple[NDArray[Any], Floats]:
        """For rows that have the column: what it should be, and by how many bits it is less likely.

        This needs `spares_own`.
        """
        *best, bits = self._joined(rows, lambda r: [*self._best(r), self._bits(r)])
        return self._as_cells(best), bits

    @abstractmethod
    def _best(self, result: Result) -> list[Any]:
        """An array for each guessed feature."""

    @abstractmethod
    def _bits(self, result: Result) -> Floats: ...

    def _as_cells(self, best: list[Any]) -> NDArray[Any]:
        return np.asarray(self._column.kind.array_of(best))

    def _joined(self, rows: Rows, read: Callable[[Result], list[Any]]) -> list[Any]:
        def task(part: Rows) -> list[Any]:
            origins = self._model.hierarchy.origins
            own = self._asked.read(summaries_of_rows(part, origins)) if self._spares_own else None
            poll = Neighbourhood(self._model, self._lens, part, self._asked, own)
            amounts, trend, sizes = poll.result(self._lens.noise, stretch=self._lens.stretch)
            return read(Result(poll.channels, amounts + trend, sizes, poll.unknown, poll.own))

        if len(rows.numbers) == 0:
            one = Rows(
                np.zeros(2, np.int64), rows.slots[:0], np.full((1, rows.numbers.shape[1]), np.nan)
            )
            return [array[:0] for array in self._joined(one, read)]
        return [
            np.concatenate(arrays) for arrays in zip(*in_blocks(rows, _BLOCK, task), strict=True)
        ]


class NumberPredictor(Predictor):
    def __init__(self, model: Model, column: Column, spares_own: bool = False) -> None:
        self._numbers = NumberEncoding(model, column)
        super().__init__(model, column, self._numbers, spares_own)

    def intervals(self, rows: Rows, level: float) -> list[NDArray[Any]]:
        """The low ends, the guesses and the high ends."""
        low, high, *best = self.spans(rows, level)
        return [self._as_cells(ends) for ends in ([low, *best[1:]], best, [high, *best[1:]])]

    def spans(self, rows: Rows, level: float) -> list[Floats]:
        """As features hold them: the low ends, the high ends, and each feature's guesses."""

        def read(result: Result) -> list[Any]:
            numbers = self._numbers
            amounts = result.amounts
            # A value apart that is likely is covered, which leaves less for the others to cover.
            point_masses = numbers.apart_shares(amounts)
            others = 1 - (point_masses * (point_masses > (1 - level) / 2)).sum(axis=1)
            reach = self._reach(1 - (1 - level) / others.clip(1e-9)) * self._sizes(result)
            ends = numbers.usual(amounts) + np.outer([-1, 1], reach)
            (low, high) = numbers.number(ends, may_exceed=True)
            best = numbers.guesses(amounts)
            for value, shares in zip(numbers.point_masses, point_masses.T, strict=True):
                is_sure = shares > (1 + level) / 2
                is_likely = shares > (1 - level) / 2
                low = np.where(is_sure | (is_likely & (value < low)), value, low)
                high = np.where(is_sure | (is_likely & (value > high)), value, high)
            return [np.minimum(low, best[0]), np.maximum(high, best[0]), *best]

        return self._joined(rows, read)

    def _reach(self, levels: Floats) -> Floats:
        """In sizes of error: the conformal quantile, or all the way if too few rows were tried."""
        errors = np.r_[0, self._lens.errors, 1e9]
        return np.asarray(errors[np.ceil(levels.clip(0) * (len(errors) - 1) - 1e-9).astype(int)])

    def _sizes(self, result: Result) -> Floats:
        return self._numbers.usual_sizes(result.amounts, result.sizes) + LEAST_SIZE

    def _best(self, result: Result) -> list[Any]:
        return self._numbers.guesses(result.amounts)

    def _bits(self, result: Result) -> Floats:
        numbers = self._numbers
        apart, is_apart = (
            numbers.apart_shares(a).sum(axis=1) for a in (result.amounts, result.own)
        )
        freedom, scale = _student(self._lens.errors)
        own = numbers.usual(result.own)
        errors = (own - numbers.usual(result.amounts)) / (self._sizes(result) * scale + UNNOTICED)
        bits = (freedom + 1) / 2 * np.log2(1 + errors**2 / freedom)
        bits += 3 * np.log2(np.hypot(1, numbers.reined_in(own) / WILD).clip(max=1e30))
        bits *= is_apart < 0.5
        chances = np.where(is_apart < 0.5, 1 - apart, apart).clip(0.01, 0.5)
        return np.asarray(bits + np.log2((1 - chances) / chances))


class ValuePredictor(Predictor):
    def __init__(self, model: Model, column: Column, spares_own: bool = False) -> None:
        super().__init__(model, column, values := ValueEncoding(model, column), spares_own)
        self._slots = values.feature.slots
        is_pooled = RARE in self._slots
        self._counts = (
            describer_of(model).overall.tallies[values.feature.index] if is_pooled else {}
        )

    def likeliest(self, rows: Rows) -> tuple[NDArray[Any], Floats]:
        """The guesses, and the chance of each."""
        best, chances = self.likeliest_slots(rows)
        return self._as_cells([best]), chances

    def likeliest_slots(self, rows: Rows) -> list[Any]:
        return self._joined(rows, lambda r: [*self._best(r), self._chances(r)[0].max(axis=1)])

    def chances(self, rows: Rows) -> tuple[list[Value], Floats]:
        """All the values, in order, and [row, value]. Those of a set add up to its size."""
        slots = in_order(self._model, np.array(list(self._slots.values())))
        ascending = np.argsort(slots)

        def read(result: Result) -> list[Any]:
            chances, other = self._chances(result)
            every = other.repeat(len(slots), axis=1)
            every[:, ascending[np.searchsorted(slots, result.channels, sorter=ascending)]] = chances
            return [every]

        return [self._model.schema.slot_value[slot] for slot in slots], self._joined(rows, read)[0]

    def _chances(self, result: Result) -> tuple[Floats, Floats]:
        """[row, channel], and [row, 1] for each value that no neighbour has."""
        if self._column.is_multivalued:
            return result.amounts.clip(0, 1), np.zeros((len(result.amounts), 1))
        floor, power = self._lens.smoothing(len(self._slots), result.unknown.clip(0, 1)[:, None])
        odds = (result.amounts.clip(0) + floor) ** power
        other = floor**power
        total = odds.sum(axis=1, keepdims=True) + other * (len(self._slots) - len(result.channels))
        return odds / total, other / total

    def _best(self, result: Result) -> list[Any]:
        if not self._column.is_multivalued:
            return [result.channels[self._ranked(result).argmax(axis=1)]]
        sizes = result.amounts.clip(0, 1).sum(axis=1).round().astype(int)
        orders = np.argsort(-self._ranked(result), axis=1)
        sets = (result.channels[order[:size]] for order, size in zip(orders, sizes, strict=True))
        return [np.fromiter(sets, object)]

    def _ranked(self, result: Result) -> Floats:
        """Ties go by value, so that they do not depend on the order of learning."""
        ranks = np.argsort(np.searchsorted(result.channels, in_order(self._model, result.channels)))
        amounts = result.amounts
        if pool := self._slots.get(RARE):
            # The pool is many unlikely values, and so are those that only just escaped it.
            counts = np.array([self._counts.get(slot, 0) for slot in result.channels.tolist()])
            amounts = np.where(
                result.channels == pool, -9, amounts * counts / (counts + POOL_DOUBT)
            )
        return np.asarray(amounts.round(7) - 1e-8 * ranks / max(len(ranks), 1))

    def _bits(self, result: Result) -> Floats:
        chances, other = self._chances(result)
        own = np.maximum((chances * result.own).sum(axis=1), other[:, 0])
        return np.asarray(np.log2(chances.max(axis=1) / own))

    def _as_cells(self, best: list[Any]) -> NDArray[Any]:
        values = self._model.schema.slot_value
        if self._column.is_multivalued:
            sets = ([values[slot] for slot in slots] for slots in best[0])
            return super()._as_cells([np.fromiter(sets, object)])
        # The array's type is that of all the column's values, whichever are guessed.
        like = typed_array(values[slot] for slot in self._slots.values())
        return super()._as_cells(
            [np.array([values[slot] for slot in best[0].tolist()], like.dtype)]
        )


def in_order(model: Model, slots: Ints) -> Ints:
    """By their values."""

    def order(slot: int) -> tuple[str, Value]:
        value = model.schema.slot_value[slot]
        return ("", value) if type(value) in (int, float) else (type(value).__name__, str(value))

    return np.array(sorted(slots.tolist(), key=order), np.int64)


def _student(errors: Floats) -> tuple[float, float]:
    """The likeliest degrees of freedom and scale. Where far-off cells are common, few are odd."""
    tries, errors = [], errors[:-2]  # the worst may be the very slips that are sought
    for freedom, scale in product(FREEDOMS, 2 ** np.arange(-2, 1.1, 0.25)):
        peak = (
            math.lgamma((freedom + 1) / 2)
            - math.lgamma(freedom / 2)
            - math.log(scale * freedom**0.5)
        )
        losses = (freedom + 1) / 2 * np.log1p((errors / scale) ** 2 / freedom) - peak
        tries.append((float(losses.sum()), freedom, float(scale)))
    return min(tries)[1:]


def predictor_for(model: Model, column: Column, spares_own: bool = False) -> Predictor:
    return (ValuePredictor if column.guessed[0].kind.is_counted else NumberPredictor)(
        model, column, spares_own
    )
